"""A model whose parameters vary from row to row."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np

from _likecore.compose import regression
from _likecore.family import Family
from likecore._base.frozen import FrozenDict
from likecore._data.inputs import Doubles, Numbers, Ragged, Shape, column, require_all
from likecore._engine.samples import Samples
from likecore._models.covariates.links import invert_link
from likecore._models.covariates.parts import EXPOSURE, Part, column_label, offset_label, read_exposure, read_offset
from likecore._models.covariates.rank import require_full_rank
from likecore._models.domains import REAL, Domain
from likecore._models.layout import Layout
from likecore._models.model import Model, Structure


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

    model: Any
    _parts: Mapping[str, Part]
    _columns: Mapping[str, Doubles]
    _no_mle = (
        "the likelihood has no maximum: some combination of the covariates separates the data or fits them "
        "exactly, or is the same in every row"
    )

    def __init__(
        self, model: Any, parts: Mapping[str, Part], columns: Mapping[str, Doubles], coefficients: Mapping[str, Any]
    ) -> None:
        domains: dict[str, Domain] = {}
        for name, domain in model._parameters.items():
            domains |= dict.fromkeys(parts[name].coefficients(name), REAL) or {name: domain}
        values = {name: model._values[name] if name in model._values else coefficients.get(name) for name in domains}
        self.__dict__.update(
            model=model,
            _parts=parts,
            _columns=columns,
            _parameters=domains,
            _constants=model._constants,
            _event_ndim=model._event_ndim,
            _counts_trials=model._counts_trials,
            _row_cost=32 * model._row_cost,
            _values=FrozenDict(values | {name: model._values[name] for name in model._constants}),
        )
        self.__dict__.update({name: value for name, value in self._values.items() if not hasattr(self, name)})

    def fix(self, **values: object) -> Self:
        """Copy the model with other values. None frees a parameter.

        Examples
        --------
        >>> model = lc.fit(lc.Poisson(), [2, 4, 8], predictors={"mu": [[1, 0], [1, 1], [1, 2]]}).model
        >>> model.fix(**{"mu.1": 0}).free
        ('mu.0',)
        """
        self._require_names(values)
        own = {name: values.pop(name) for name in list(values) if name not in self.model._values}
        checked = {name: None if value is None else REAL.check(value, name) for name, value in own.items()}
        return type(self)(self.model.fix(**values), self._parts, self._columns, {**self._values, **checked})

    def given(
        self, data: Any = None, *, predictors: Mapping[str, Any] | None = None, offset: Any = None, exposure: Any = None
    ) -> Any:
        """The distribution of each row of new data. The arguments are those of `Fit.predict`.

        Examples
        --------
        >>> fit = lc.fit(lc.Poisson(), [2, 9], exposure=[1, 4.5])
        >>> round(fit.derive(lambda m: m.given(exposure=3).mean()).estimate, 6)
        6.0
        """
        self._require_values(self._parameters)
        matrices, offsets = dict(predictors or {}), self._new_offsets(offset)
        for name in matrices:
            if name not in self._parts or self._parts[name].terms is None:
                raise ValueError(f"{name} was fitted without predictors")
        if exposure is not None and EXPOSURE not in self._columns:
            raise ValueError("the model was fitted without exposure")
        columns: dict[str, Doubles] = {}
        for name, part in self._parts.items():
            arrays = list(part.terms.apply(name, data, matrices.get(name))) if part.terms else []
            if part.offset is not None:
                arrays.append(read_offset(_again(offsets.get(name), part.offset, data, 0), data))
            if part.exposure is not None:
                arrays.append(read_exposure(_again(exposure, part.exposure, data, 1), data))
            columns |= zip(part.columns(name), arrays, strict=True)
        _require_complete(columns)
        return self.fix(**self._new_constants(data))._rows(columns)

    def _new_offsets(self, offset: Any) -> dict[str, Any]:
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

    def _new_constants(self, data: Any) -> dict[str, Any]:
        constants = {name: self._values[name] for name in self._constants}
        for name, value in constants.items():
            if isinstance(value, Ragged) or np.ndim(value):
                raise ValueError(
                    f"{name} has a value for each fitted row, and none for new rows; "
                    f"fit with {name} as the name of a column, which the new data also have"
                )
        return {name: column(value, data, name) for name, value in constants.items()}

    def _rows(self, columns: Mapping[str, Doubles]) -> Any:
        """One distribution, whose parameters are arrays over the rows."""
        values: dict[str, Any] = {}
        for name, part in self._parts.items():
            if part.terms:
                terms = (self._values[each] * columns[column_label(each)] for each in part.coefficients(name))
                values[name] = invert_link(self.model._parameters[name], sum(terms, columns.get(offset_label(name), 0)))
            if part.exposure is not None:
                values[name] = (values if part.terms else self._values)[name] * columns[EXPOSURE]
        return self.model.fix(**values)

    def _with_columns(self, columns: Mapping[str, Doubles]) -> Self:
        return type(self)(self.model, self._parts, columns, self._values)

    def _check(self, name: str, value: Any) -> Any:
        return self.model._check(name, value)

    def _event_shape(self) -> Shape | None:
        return self.model._event_shape()  # type: ignore[no-any-return]

    def _structure(self, event_shape: Shape) -> Structure:
        slots = {name: slot for slot, name in enumerate(self._parameters)}
        return self._around(self.model._structure(event_shape)[0]), slots, ()

    def _around(self, inner: Family) -> Family:
        shapes = [
            (len(part.coefficients(name)), part.offset is not None, part.exposure is not None)
            for name, part in self._parts.items()
        ]
        return regression.Regression(inner, shapes)

    def _observed_layout(self, observe: Callable[[Family], Family]) -> Layout:
        return replace(self._layout(), family=self._around(observe(self.model._structure(())[0])))

    def _known_columns(self, constants: Mapping[str, Any], x: Numbers | Ragged | None) -> dict[str, Any]:
        return dict(self.model._known_columns(constants, x))

    def _with_known(self, columns: Mapping[str, Doubles]) -> Any:
        """Rows with a missing covariate have no distribution, and are left out."""
        complete = ~np.isnan(sum(columns[label] for label in self._columns))
        if not complete.all():
            columns = {label: values[complete] if values.ndim else values for label, values in columns.items()}
        constants = {label: values for label, values in columns.items() if label not in self._columns}
        return type(self)(self.model._with_known(constants), self._parts, self._columns, self._values)._rows(columns)

    def _log_constants(self, x: Doubles, known: Doubles) -> Doubles:
        return np.asarray(self.model._log_constants(x, known))

    def _has_regular_edge(self, name: str, value: float) -> bool:
        return bool(self.model._has_regular_edge(name, value))

    def _require_tails(self, purpose: str) -> None:
        self.model._require_tails(purpose)

    def _explain_failure(self, samples: Samples) -> None:
        if samples.offsets is not None:
            return
        usable: Any = ~samples.incomplete() & (True if samples.weights is None else samples.weights > 0)
        if usable.any():
            self._require_full_rank(samples.known, np.atleast_2d(usable).any(axis=0))

    def _require_full_rank(self, columns: Mapping[str, Doubles], rows: Any) -> None:
        for name, part in self._parts.items():
            free = [each for each in part.coefficients(name) if self._values[each] is None]
            design = np.array([columns[column_label(each)] for each in free])
            if design.ndim == 2:  # or else there is none, or each sample has its own
                require_full_rank(free, design[:, rows])

    def _key(self) -> tuple[object, ...]:
        return self.model, *super()._key(), *(values.tobytes() for values in self._columns.values())

    def __repr__(self) -> str:
        shown = [f"{name} ~ {part.terms}" for name, part in self._parts.items() if part.terms]
        if any(part.offset is not None for part in self._parts.values()):
            shown.append("offset")
        if EXPOSURE in self._columns:
            shown.append(EXPOSURE)
        return f"{self.model!r} with {', '.join(shown)}"


def family_of(model: Any) -> Any:
    """The model of each row."""
    return model.model if isinstance(model, Regression) else model


def require_family(model: Any) -> None:
    if isinstance(model, Regression):
        raise ValueError(f"{model!r} belongs to the rows of one fit; give {model.model!r} and its covariates again")


def _again(values: Any, source: str | bool, data: Any, neutral: float) -> Any:
    """What was given now, or else the column that the fit used, or else no adjustment."""
    if values is not None:
        return values
    return source if isinstance(source, str) and data is not None else neutral


def _require_complete(columns: Mapping[str, Doubles]) -> None:
    lengths = {label: values.shape[-1] for label, values in columns.items() if values.size > 1}
    if len(set(lengths.values())) > 1:
        raise ValueError("the lengths differ: " + ", ".join(f"{label} has {size}" for label, size in lengths.items()))
    for label, values in columns.items():
        require_all(~np.isnan(values), values, label, "known")
