"""A model whose parameters vary from row to row."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Self, TypeVar, cast

from likecore._base.types import Data, Doubles, Frame, Value, Values
from likecore._data.designs import as_new_data
from likecore._models.categorical import as_shown, cuts_of, spread_designs
from likecore._models.covariates.links import Link
from likecore._models.covariates.new_rows import new_columns, new_constants
from likecore._models.covariates.parts import EXPOSURE, Part, offset_label
from likecore._models.covariates.specifying import specify
from likecore._models.distribution import Distribution, as_distribution
from likecore._models.kinds import Composed
from likecore._models.model import Model, values_of

_Model = TypeVar("_Model", bound=Model)


class Regression(Model):
    """What `fit` makes of a model with ``predictors``, ``offset`` or ``exposure``.

    Its parameters are the coefficients, such as ``mu.Intercept``, and the model's other parameters.
    The function of `Fit.derive` receives one, with the values filled in.

    Attributes
    ----------
    model : Model
        The family of each row.

    Examples
    --------
    >>> fit = lc.fit(lc.Poisson(), [2, 4, 8], predictors={"mu": [[1, 0], [1, 1], [1, 2]]})
    >>> round(fit.derive(lambda m: np.exp(m.parameters["mu.1"])).estimate, 6)
    2.0
    """

    _inner: tuple[Composed]
    _parts: Mapping[str, Part]
    _columns: Mapping[str, Doubles]

    def __init__(
        self, model: Distribution, parts: Mapping[str, Part], columns: Mapping[str, Doubles], coefficients: Values
    ) -> None:
        specification = specify(model, parts)
        values = {**coefficients, **dict.fromkeys(_lost_intercepts(model, parts), 0.0), **values_of(model)}
        self.__dict__.update(specification=specification, _inner=(model,), _parts=parts, _columns=columns)
        self._keep({name: values.get(name) for name in specification.names})

    @property
    def model(self) -> Composed:
        return self._inner[0]

    def fix(self, **values: object) -> Self:
        """Copy the model with other values. None frees a parameter.

        Examples
        --------
        >>> model = lc.fit(lc.Poisson(), [2, 4, 8], predictors={"mu": [[1, 0], [1, 1], [1, 2]]}).model
        >>> model.fix(**{"mu.1": 0}).free
        ('mu.0',)
        """
        self._require_names(values)
        own = {name: values.pop(name) for name in list(values) if name not in values_of(self.model)}
        checked = {name: None if each is None else self.specification.check(name, each) for name, each in own.items()}
        return type(self)(self.model.fix(**values), self._parts, self._columns, {**self._values, **checked})

    if not TYPE_CHECKING:  # which would then accept any name

        def __getattr__(self, name):
            is_of_rows = not name.startswith("_") and "_inner" in vars(self) and hasattr(type(self.model), name)
            cure = f"give it rows, as in d.given(new_data).{name}" if is_of_rows else "see .parameters and .given"
            raise AttributeError(f"a regression has no attribute {name!r}; {cure}")

    def given(
        self,
        data: Frame = None,
        *,
        predictors: Mapping[str, Data] | None = None,
        offset: Data = None,
        exposure: Data = None,
    ) -> Composed:
        """The distribution of each row of new data. The arguments are those of `Fit.predict`. A random intercept is 0.

        Where a link would take a parameter out of its range, it is held at the end.

        Examples
        --------
        >>> fit = lc.fit(lc.Poisson(), [2, 9], exposure=[1, 4.5])
        >>> round(fit.derive(lambda m: m.given(exposure=3).mean()).estimate, 6)
        6.0
        """
        model, columns = self._new_rows(data, predictors, offset, exposure)
        return model._rows(columns)

    def _new_rows(
        self, data: Frame, predictors: Mapping[str, Data] | None, offset: Data, exposure: Data
    ) -> tuple[Self, dict[str, Doubles]]:
        self._require_values(self.specification.domains)
        data = as_new_data(data)
        columns = new_columns(self.model, self._parts, data, predictors, offset, exposure)
        return self.fix(**new_constants(self, data)), columns

    def _rows(self, columns: Mapping[str, Doubles]) -> Composed:
        """One distribution, whose parameters are arrays over the rows."""
        values: dict[str, Value] = {}
        for name, part in self._parts.items():
            if part.terms:
                values[name] = link_of(self, name).inverse(predictor_of(self, name, columns))
            if part.exposure is not None:
                values[name] = (values if part.terms else self._values)[name] * columns[EXPOSURE]
        return as_shown(self.model.fix(**values))

    def _key(self) -> tuple[object, ...]:
        links = (f"{part.link}({name})" for name, part in self._parts.items() if part.link)
        return self.model, *super()._key(), *(values.tobytes() for values in self._columns.values()), *links

    def __reduce__(self) -> tuple[object, ...]:
        # The columns go as state, which makes them read-only again.
        return Regression, (self.model, self._parts, {}, self._values), {"_columns": dict(self._columns)}

    def __repr__(self) -> str:
        parts = {title: self._parts[names[0]] for title, names in predicted_together(self).items()}
        shown = [part.formula(name) for name, part in parts.items()]
        if any(part.offset is not None for part in self._parts.values()):
            shown.append("offset")
        if EXPOSURE in self._columns:
            shown.append(EXPOSURE)
        return f"{self.model!r} with {', '.join(shown)}"


def family_of(model: Model) -> Distribution:
    """The model of each row."""
    return model.model if isinstance(model, Regression) else as_distribution(model)


def all_parts(model: Regression) -> Mapping[str, Part]:
    """One for each parameter of each row's model. It is empty if the parameter does not vary."""
    return model._parts


def varying_parts(model: Model) -> dict[str, Part]:
    """Of the parameters that vary from row to row."""
    parts = model._parts if isinstance(model, Regression) else {}
    return {name: part for name, part in parts.items() if part.columns(name)}


def link_of(model: Model, name: str) -> Link:
    """Of a parameter of each row's model."""
    return Link(family_of(model).specification.domains[name], varying_parts(model).get(name, Part()).link)


def predictor_of(model: Model, name: str, columns: Mapping[str, Doubles]) -> Doubles:
    """The linear predictor of rows with these known columns, with its offset."""
    part, values = varying_parts(model)[name], values_of(model)
    coefficients = [values[each] for each in part.coefficients(name)]
    return part.design(name, columns).times(coefficients, columns.get(offset_label(name), 0))


def predicted_together(model: Model) -> dict[str, list[str]]:
    """The parameters that have terms, under the name that those were given by. A multinomial's log-odds share p's."""
    terms = {name: part.terms for name, part in varying_parts(model).items() if part.terms}
    names = list(terms)
    if terms and all(each is terms[names[0]] for each in terms.values()):
        joint = names[0].partition("[")[0]
        if list(spread_designs(family_of(model), {joint: None})) == names:
            return {joint: names}
    return {name: [name] for name in names}


def columns_of(model: Model) -> Mapping[str, Doubles]:
    """The covariates, offsets and exposure, by label. In the core they follow the family's own known columns."""
    return model._columns if isinstance(model, Regression) else {}


def with_columns(model: _Model, columns: Mapping[str, Doubles]) -> _Model:
    return type(model)(model.model, model._parts, columns, values_of(model)) if isinstance(model, Regression) else model


def with_part(model: Model, name: str, part: Part, design: Sequence[Doubles], known: Mapping[str, Doubles]) -> Model:
    """With another design for one parameter, whose coefficients keep their names. The other columns are `known`."""
    assert isinstance(model, Regression)
    parts, known = {**model._parts, name: part}, {**known, **dict(zip(part.design_labels(name), design, strict=True))}
    columns = {label: known[label] for each, own in parts.items() for label in own.columns(each)}
    return Regression(model.model, parts, columns, values_of(model))


def rows_of(model: Model) -> Composed:
    """One distribution, whose parameters are arrays over any rows that the model has."""
    return model._rows(model._columns) if isinstance(model, Regression) else cast("Composed", as_distribution(model))


def with_new_rows(
    model: Model, data: Frame, predictors: Mapping[str, Data] | None, offset: Data, exposure: Data
) -> Model:
    """The same coefficients, with the columns and known constants of other rows."""
    if not (isinstance(model, Regression) and varying_parts(model)):
        raise ValueError("this fit has no covariates, so every row has fit.distribution")
    return with_columns(*model._new_rows(data, predictors, offset, exposure))


def _lost_intercepts(family: Model, parts: Mapping[str, Part]) -> list[str]:
    """Beside cuts, a design keeps its intercept, so that factors are coded as usual. Its coefficient is 0."""
    return [part.coefficients(name)[0] for name, part in parts.items() if part.terms] if cuts_of(family) else []


def require_family(model: object) -> None:
    if isinstance(model, Regression):
        raise ValueError(f"{model!r} belongs to the rows of one fit; give {model.model!r} and its covariates again")
