"""A model whose parameters vary from row to row."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import compress
from typing import NamedTuple, Self, TypeVar, cast

import numpy as np

from _likecore.criteria.clustered import Clustered
from _likecore.model.family import Family
from _likecore.regression import regression
from likecore._base.checks import require_all
from likecore._base.types import Data, Doubles, Frame, Mask, Shape, Value, Values
from likecore._data.alignment import require_one_order, row_indexes
from likecore._data.blocks import Block
from likecore._data.designs import as_new_data
from likecore._data.formulas.groupings import Grouping
from likecore._data.inputs import Ragged, column
from likecore._models.categorical import as_shown, cuts_of, has_free_cuts, spread_designs
from likecore._models.covariates.links import Link, LinkName
from likecore._models.covariates.parts import CLUSTER, EXPOSURE, Part, offset_label, read_exposure, read_offset
from likecore._models.covariates.rank import require_full_rank
from likecore._models.distribution import Distribution, as_distribution
from likecore._models.domains import NONNEGATIVE, REAL
from likecore._models.kinds import Composed
from likecore._models.layout import Arrangement
from likecore._models.model import Model, constants_of, event_shape_of, values_of, with_known
from likecore._models.specification import Composition, Parameter, Role, Specification

_Model = TypeVar("_Model", bound=Model)
_Predictor = tuple[tuple[str, ...], tuple[Block, ...], bool, bool]  # coefficients, blocks, has offset, has exposure
_NODES = 16  # as many as a cluster usually takes
_WALL_ROUNDING = 1e-9  # of the largest predictor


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
        predictors = tuple(
            (tuple(part.coefficients(name)), part.blocks, part.offset is not None, part.exposure is not None)
            for name, part in parts.items()
        )
        links = tuple(part.link for part in parts.values())
        deviations = tuple(part.deviation(name) for name, part in parts.items())
        specification = _specify(model.specification, event_shape_of(model), predictors, links, deviations)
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
        data, matrices, offsets = (
            as_new_data(data),
            spread_designs(self.model, predictors or {}),
            self._new_offsets(offset),
        )
        has_rows = data is not None or exposure is not None or bool(matrices or offsets)
        require_one_order(row_indexes({"data": data, "predictors": matrices, "offset": offset, "exposure": exposure}))
        for name in matrices:
            if name not in self._parts or self._parts[name].terms is None:
                raise ValueError(f"{name} was fitted without predictors")
        if exposure is not None and EXPOSURE not in self._columns:
            raise ValueError("the model was fitted without exposure")
        columns: dict[str, Doubles] = {}
        for name, part in self._parts.items():
            arrays = list(part.terms.apply(name, data, matrices.get(name))) if part.terms else []
            if part.offset is not None:
                arrays.append(read_offset(part.offset.again(offsets.get(name), data, has_rows, "offset", 0), data))
            if part.exposure is not None:
                arrays.append(read_exposure(part.exposure.again(exposure, data, has_rows, "exposure", 1), data))
            columns |= zip(part.columns(name), arrays, strict=True)
            if part.grouping is not None:
                columns[CLUSTER] = part.grouping.codes_in(data)
        _require_complete(columns)
        return self.fix(**self._new_constants(data)), columns

    def _new_offsets(self, offset: Data) -> dict[str, Data]:
        shifted = [name for name, part in self._parts.items() if part.offset is not None]
        if offset is None:
            return {}
        if not isinstance(offset, Mapping):
            if len(shifted) != 1:
                raise ValueError(f"the model was fitted with {len(shifted)} offsets, so it cannot take one unnamed")
            return {shifted[0]: offset}
        for name in offset.keys() - shifted:
            raise ValueError(f"{name} was fitted without an offset")
        return dict(offset)

    def _new_constants(self, data: Frame) -> dict[str, Data]:
        constants = constants_of(self)
        trials = self.specification.columns_with(Role.TRIALS, constants)
        for name, value in constants.items():
            if isinstance(value, Ragged) or np.ndim(value):
                raise ValueError(
                    f"{name} has a value for each fitted row, and none for new rows; "
                    f"fit with {name} as the name of a column, which the new data also have"
                    + (", or give predict trials=, as 1 for a probability" if name in trials else "")
                )
        return {name: column(value, data, name) for name, value in constants.items()}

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


def walled_parameters(model: Model) -> list[str]:
    """Those whose link can leave their range."""
    return [name for name in varying_parts(model) if link_of(model, name).has_walls]


def require_within_walls(model: Model) -> None:
    """Refuses coefficients whose link takes one of the model's rows out of the parameter's range."""
    for name in varying_parts(model):
        if (link := link_of(model, name)).has_walls:
            predictor, (least, greatest) = predictor_of(model, name, columns_of(model)), link.walls
            rounding = _WALL_ROUNDING * max(np.max(abs(predictor)), link.name == "log")
            if (beyond := np.ravel((predictor < least - rounding) | (predictor > greatest + rounding))).any():
                value = link.image.from_link_scale(np.ravel(predictor)[row := int(np.argmax(beyond))])
                raise ValueError(
                    f"the {link.name} link makes {name} {value:g} in the row at position {row}, but it must be "
                    f"{link.domain.rule}; leave out that row, or use a link that covers the range"
                )


def predicted_together(model: Model) -> dict[str, list[str]]:
    """The parameters that have terms, under the name that those were given by. A multinomial's log-odds share p's."""
    terms = {name: part.terms for name, part in varying_parts(model).items() if part.terms}
    names = list(terms)
    if terms and all(each is terms[names[0]] for each in terms.values()):
        joint = names[0].partition("[")[0]
        if list(spread_designs(family_of(model), {joint: None})) == names:
            return {joint: names}
    return {name: [name] for name in names}


class RandomIntercept(NamedTuple):
    parameter: str  # of each row's model
    deviation: str  # the name of its standard deviation
    grouping: Grouping


def random_intercept_of(model: Model) -> RandomIntercept | None:
    for name, part in varying_parts(model).items():
        if part.grouping is not None:
            return RandomIntercept(name, str(part.deviation(name)), part.grouping)
    return None


def with_effects(model: _Model, effects: Value) -> _Model:
    """The model without its random intercept, whose rows have these values of it in their offset."""
    if not (isinstance(model, Regression) and (intercept := random_intercept_of(model))):
        return model
    name, columns = intercept.parameter, {label: each for label, each in model._columns.items() if label != CLUSTER}
    columns[offset_label(name)] = columns.get(offset_label(name), 0) + np.asarray(effects, dtype=np.float64)
    parts = {**model._parts, name: replace(model._parts[name], grouping=None)}
    return type(model)(model.model, parts, columns, values_of(model))


def require_independent_rows(model: Model, purpose: str, cure: str) -> None:
    if intercept := random_intercept_of(model):
        raise ValueError(f"{purpose} needs independent rows, but (1 | {intercept.grouping.name}) ties them; {cure}")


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


def complete_rows(model: Model, columns: Mapping[str, Doubles]) -> Mask:
    return np.asarray(~np.isnan(sum(columns[label] for label in columns_of(model))))


def with_fitted_rows(model: Model, columns: Mapping[str, Doubles]) -> Model:
    """At these known columns. Rows with a missing covariate have no distribution, and are left out."""
    own, complete = columns_of(model), complete_rows(model, columns)
    if not complete.all():
        columns = {label: values[complete] if values.ndim else values for label, values in columns.items()}
    constants = {label: values for label, values in columns.items() if label not in own}
    return with_columns(with_known(model, constants), {label: columns[label] for label in own})


def distribution_given(model: Model, columns: Mapping[str, Doubles]) -> Composed:
    require_independent_rows(model, "this", "see the distribution and the residuals of one fit")
    return rows_of(with_fitted_rows(model, columns))


def are_estimated(model: Model, name: str) -> list[bool]:
    """For each coefficient of a parameter, whether a fit moves it. Free cuts move the intercept that they stand for."""
    is_free = [values_of(model)[each] is None for each in varying_parts(model)[name].coefficients(name)]
    return [True, *is_free[1:]] if has_free_cuts(family_of(model)) else is_free


def _lost_intercepts(family: Model, parts: Mapping[str, Part]) -> list[str]:
    """Beside cuts, a design keeps its intercept, so that factors are coded as usual. Its coefficient is 0."""
    return [part.coefficients(name)[0] for name, part in parts.items() if part.terms] if cuts_of(family) else []


def require_identified(model: Model, columns: Mapping[str, Doubles], rows: Mask | slice) -> None:
    """Refuses free coefficients whose columns are collinear over these rows."""
    for name, part in varying_parts(model).items():
        is_free = are_estimated(model, name)
        free = list(compress(part.coefficients(name), is_free))
        design = part.design(name, columns).only(is_free)
        if free and all(each.ndim == 1 for each in design.arrays):  # or else each sample has its own
            terms = part.terms.fitted.terms() if part.terms and part.terms.fitted else []
            require_full_rank(free, design.over(rows), list(compress(terms, is_free)))


def require_family(model: object) -> None:
    if isinstance(model, Regression):
        raise ValueError(f"{model!r} belongs to the rows of one fit; give {model.model!r} and its covariates again")


@lru_cache(maxsize=64)
def _specify(
    inner: Specification,
    shape: Shape | None,
    predictors: tuple[_Predictor, ...],
    links: tuple[LinkName | None, ...],
    deviations: tuple[str | None, ...],
) -> Specification:
    parameters: list[Parameter] = []
    constant = list(inner.constant_names)
    for each, (coefficients, _, offset, exposure) in zip(inner.parameters, predictors, strict=True):
        parameters += [Parameter(name, REAL) for name in coefficients] or [each]
        if not (coefficients or offset or exposure):
            constant.append(each.name)
    widths = [np.size(slots) for slots in inner.layout(shape or ()).slots.values()]  # the cuts are several numbers
    sizes = [each[1:] for each, width in zip(predictors, widths, strict=True) for _ in range(width)]
    chosen = {sum(widths[:index]): link for index, link in enumerate(links) if link}
    random = [sum(widths[:index]) for index, name in enumerate(deviations) if name]
    parameters += [Parameter(name, NONNEGATIVE, regular_edges=(0,)) for name in deviations if name]

    def kernel(family: Family) -> Family:
        fixed = regression.Regression(family, sizes, chosen)
        return Clustered(fixed, *random) if random else fixed

    enclosed = inner.enclosed(Composition.REGRESSION)
    return replace(
        enclosed,
        name="Regression",
        parameters=tuple(parameters),
        support=inner.support.bounded_only_by(constant)._replace(shape=shape),
        kernel=kernel,
        row_cost=enclosed.row_cost * (_NODES if random else 1),
        arrange=partial(_arrange, inner, parameters) if inner.has_levels and inner.arrange else None,
        no_mle=inner.no_mle if inner.has_levels else None,
        find_roles=None,
    )


def _arrange(inner: Specification, parameters: list[Parameter]) -> Arrangement:
    """The inner family's one vector comes first, and keeps its slots."""
    first, *others = (each.name for each in parameters)
    vector = inner.layout().slots[first]
    return Arrangement({first: vector, **{name: slot for slot, name in enumerate(others, np.size(vector))}})


def _require_complete(columns: Mapping[str, Doubles]) -> None:
    lengths = {label: values.shape[-1] for label, values in columns.items() if values.size > 1}
    if len(set(lengths.values())) > 1:
        raise ValueError("the lengths differ: " + ", ".join(f"{label} has {size}" for label, size in lengths.items()))
    for label, values in columns.items():
        require_all(~np.isnan(values), values, label, "known")
