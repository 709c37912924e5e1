"""A model whose parameters vary from row to row."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from _likecore.compose import regression
from _likecore.family import Family
from likecore.covariates.designs import Terms, from_formula, from_matrix, require_full_rank
from likecore.domains import REAL, Domain
from likecore.families.base import Distribution
from likecore.frozen import FrozenDict, read_only
from likecore.inputs import Doubles, Numbers, Ragged, Shape, as_doubles, column, require_all, suggestion
from likecore.layout import Layout
from likecore.model import Model, Structure
from likecore.samples import Samples


@dataclass(frozen=True)
class Part:
    """What varies in one parameter."""

    terms: Terms | None = None
    offset: Any = None  # a column name, or True for numbers
    exposure: Any = None

    def coefficients(self, name: str) -> list[str]:
        return [f"{name}.{term}" for term in self.terms.names] if self.terms else []

    def columns(self, name: str) -> list[str]:
        """Its known constants, in the core's order."""
        extras = [f"the offset of {name}"] * (self.offset is not None) + ["exposure"] * (self.exposure is not None)
        return [f"the column {label}" for label in self.coefficients(name)] + extras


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
            _row_cost=32 * model._row_cost,
            _values=FrozenDict(values | {name: model._values[name] for name in model._constants}),
        )

    def fix(self, **values: object) -> Self:
        """Copy the model with other values. None frees a parameter."""
        self._require_names(values)
        own = {name: values.pop(name) for name in list(values) if name not in self.model._values}
        checked = {name: None if value is None else REAL.check(value, name) for name, value in own.items()}
        return type(self)(self.model.fix(**values), self._parts, self._columns, {**self._values, **checked})

    def given(
        self, data: Any = None, *, predictors: Mapping[str, Any] | None = None, offset: Any = None, exposure: Any = None
    ) -> Any:
        """The distribution of each row of new data. The arguments are those of `Fit.predict`."""
        self._require_values(self._parameters)
        columns: dict[str, Doubles] = {}
        for name in predictors or ():
            if name not in self._parts or self._parts[name].terms is None:
                raise ValueError(f"{name} was fitted without predictors")
        for name, part in self._parts.items():
            arrays = list(part.terms.apply(name, data, (predictors or {}).get(name))) if part.terms else []
            if part.offset is not None:
                arrays.append(
                    _read(
                        _again(offset.get(name) if isinstance(offset, Mapping) else offset, part.offset, data, 0),
                        data,
                        "offset",
                    )
                )
            if part.exposure is not None:
                arrays.append(_read(_again(exposure, part.exposure, data, 1), data, "exposure"))
            columns |= zip(part.columns(name), arrays, strict=True)
        for label, values in columns.items():
            require_all(~np.isnan(values), values, label, "known")
        named = {name: value for name in self._constants if isinstance(value := self._values[name], str)}
        return self._rows(columns).fix(**{name: column(value, data, name) for name, value in named.items()})

    def _rows(self, columns: Mapping[str, Doubles]) -> Any:
        values = {}
        value: Any
        for name, part in self._parts.items():
            value, labels = self._values.get(name), part.columns(name)
            if part.terms:
                predictor = sum(
                    self._values[each] * columns[label]
                    for each, label in zip(part.coefficients(name), labels, strict=False)
                )
                value = _invert_link(self.model._parameters[name], predictor + columns.get(f"the offset of {name}", 0))
            if labels:
                values[name] = value * columns["exposure"] if part.exposure is not None else value
        return self.model.fix(**values)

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
        kept = {
            label: values[complete] if values.ndim and complete.ndim else values for label, values in columns.items()
        }
        return self._rows(kept)._with_known(
            {label: values for label, values in kept.items() if label not in self._columns}
        )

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
        for name, part in self._parts.items():
            free = [each for each in part.coefficients(name) if self._values[each] is None]
            design = np.array([samples.known[f"the column {each}"] for each in free])
            if free and design.ndim == 2:
                require_full_rank(free, design[:, usable if usable.ndim == 1 else usable.any(axis=0)])

    def _key(self) -> tuple[object, ...]:
        return self.model, *super()._key(), *(values.tobytes() for values in self._columns.values())

    def __repr__(self) -> str:
        varying = [
            f"{name} ~ {len(part.terms.names)} term{'s' * (len(part.terms.names) > 1)}"
            for name, part in self._parts.items()
            if part.terms
        ]
        extras = [
            kind
            for kind in ("offset", "exposure")
            if any(getattr(part, kind) is not None for part in self._parts.values())
        ]
        return f"{self.model!r} with {', '.join(varying + extras)}"


def with_covariates(
    model: Any,
    predictors: Mapping[str, Any] | None,
    offset: Any,
    exposure: Any,
    data: Any,
    rows: int | None = None,
    usable: NDArray[np.bool_] | None = None,
    omit_missing: bool = False,
) -> Regression:
    """`rows` and `usable` describe the response, where there is one."""
    if predictors is not None and not isinstance(predictors, Mapping):
        raise TypeError(
            f"predictors must map a parameter to its formula or design, as in {{{model.free[0]!r}: '~ age'}}"
        )
    if (
        not isinstance(model, Distribution)
        or model._event_shape() is None
        or model._layout(model._event_shape() or ()).groups
        or any(np.ndim(slot) for slot in model._structure(model._event_shape() or ())[1].values())
    ):
        raise ValueError(f"covariates go on scalar parameters, so {model!r} cannot take them")
    designs = dict(predictors or {})
    main = next(iter(designs)) if len(designs) == 1 else model._mean_parameter()
    offsets = {} if offset is None else dict(offset) if isinstance(offset, Mapping) else {main: offset}
    for name in (*designs, *offsets):
        if name not in model.free:
            raise ValueError(
                f"{model!r} has no free parameter {name!r} to take covariates; {suggestion(name, model.free)}"
            )
    scaled = None if exposure is None else model._mean_parameter()
    if exposure is not None and (scaled is None or model._parameters[scaled].high < math.inf):
        raise ValueError(
            f"exposure multiplies a mean, and no parameter of {model!r} scales it; use offset= on a link scale"
        )
    extras = {f"the offset of {name}": _read(values, data, "offset") for name, values in offsets.items()}
    extras |= {} if exposure is None else {"exposure": _read(exposure, data, "exposure")}
    for label, values in extras.items():
        if usable is not None and values.shape == usable.shape and omit_missing:
            usable = usable & ~np.isnan(values)
        extras[label] = values if values.ndim or rows is None else np.full(rows, values)
    parts = {}
    columns: dict[str, Doubles] = {}
    for name in model._parameters:
        design, terms, arrays = designs.get(name, "1" if name in offsets else None), None, []
        if design is not None:
            terms, matrix = (
                from_formula(name, design, data, rows, usable, omit_missing)
                if isinstance(design, str)
                else from_matrix(name, design)
            )
            arrays = list(read_only(matrix))
        parts[name] = Part(terms, _source(offsets.get(name)), _source(exposure) if name == scaled else None)
        labels = parts[name].columns(name)
        columns |= zip(labels, [*arrays, *(extras[label] for label in labels[len(arrays) :])], strict=True)
    return Regression(model, parts, columns, {})


def _source(values: Any) -> Any:
    return values if values is None or isinstance(values, str) else True


def _again(values: Any, source: Any, data: Any, neutral: float) -> Any:
    """What was given now, or else the column that the fit used, or else no adjustment."""
    return values if values is not None else source if isinstance(source, str) and data is not None else neutral


def _read(values: Any, data: Any, name: str) -> Doubles:
    array = as_doubles(column(values, data, name), name)
    valid = (array > 0) & (array < math.inf) if name == "exposure" else np.isfinite(array)
    require_all(valid | np.isnan(array), array, name, "positive and finite" if name == "exposure" else "finite")
    return read_only(array.copy())


def _invert_link(domain: Domain, predictor: Any) -> Any:
    if domain.low == -math.inf:
        return predictor if domain.high == math.inf else domain.high - np.exp(np.clip(-predictor, -708, 709))
    if domain.high == math.inf:
        return domain.low + np.exp(np.clip(predictor, -708, 709))
    return domain.low + (domain.high - domain.low) * np.exp(-np.logaddexp(0, -predictor))
