"""A sweep's covariates and censoring, and their repetition to each sample size."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from likecore._data.inputs import Doubles, as_doubles, column, require_all, suggestion
from likecore._engine.sources import MOST_VALUES
from likecore._models.covariates.building import by_parameter, with_covariates
from likecore._models.covariates.regression import Regression, require_family
from likecore._models.distribution import Distribution
from likecore._models.identity import describe, digest
from likecore._models.model import Model
from likecore._models.univariate import Univariate

Censoring = Doubles | Distribution | None


@dataclass(frozen=True)
class Design:
    """As the user wrote it. Each array has `rows` values, or one."""

    models: Mapping[Model, Any]  # from each model of the sweep to itself with its covariates
    censoring: Censoring
    rows: int

    def adapt(self, model: Model) -> Any:
        return self.models[model]

    def repeated(self, nobs: int) -> "Repeated":
        if nobs > MOST_VALUES:
            raise ValueError(f"n must be at most {MOST_VALUES:,} with a design, not {nobs:,}")
        if nobs % self.rows:
            raise ValueError(f"n must be a multiple of the design's {self.rows:,} rows, not {nobs:,}")
        return Repeated(self, nobs)

    def fingerprint(self) -> str:
        return digest(describe([[(each.free, each) for each in self.models.values()], self.censoring]))


@dataclass(frozen=True)
class Repeated:
    """A design whose rows follow one another, again and again, until there are `nobs`."""

    design: Design
    nobs: int

    @property
    def censoring(self) -> Censoring:
        times = self.design.censoring
        return self._repeat(times) if isinstance(times, np.ndarray) and times.ndim else times

    def adapt(self, model: Model) -> Any:
        adapted = self.design.adapt(model)
        adapted = adapted.fix(**{name: self._repeat(values) for name, values in _constants(adapted).items()})
        if not isinstance(adapted, Regression):
            return adapted
        return adapted._with_columns({label: self._repeat(values) for label, values in adapted._columns.items()})

    def _repeat(self, values: Doubles) -> Doubles:
        return np.tile(values, self.nobs // len(values))


def read_design(
    models: list[Model], predictors: Any, data: Any, offset: Any, exposure: Any, censoring: Any
) -> Design | None:
    for model in models:
        require_family(model)
    designs = by_parameter(predictors)
    has_covariates = bool(designs) or offset is not None or exposure is not None
    if not has_covariates and censoring is None and data is None:
        return None
    free = dict.fromkeys(name for model in models for name in model.free)
    for name in [*designs, *(offset if isinstance(offset, Mapping) else ())]:
        if name not in free:
            raise ValueError(f"no model has a free parameter {name!r} to take covariates; {suggestion(name, free)}")
    times, adapted = _read_censoring(censoring, data), {}
    arrays = {"censoring": times} if isinstance(times, np.ndarray) and times.ndim else {}
    lengths = _lengths(arrays)
    for model in models:
        named = {name: value for name in model._constants if isinstance(value := model._values[name], str)}
        each: Any = model.fix(**{name: column(value, data, name) for name, value in named.items()})
        if has_covariates:
            own_offset = _share_of(model, offset) if isinstance(offset, Mapping) else offset
            each = with_covariates(each, _share_of(model, designs), own_offset, exposure, data)
        lengths |= _lengths(_constants(each) | getattr(each, "_columns", {}))
        adapted[model] = each
    if len(lengths) > 1:
        raise ValueError("the lengths differ: " + ", ".join(f"{label} has {size}" for size, label in lengths.items()))
    design = Design(adapted, times, next(iter(lengths), 1))
    for model in models if has_covariates else ():
        whole = Repeated(design, design.rows).adapt(model)
        whole._require_full_rank(whole._columns, slice(None))
    return design


def _share_of(model: Model, by_name: Mapping[str, Any]) -> dict[str, Any]:
    """Models of different families each take what is meant for their own parameters, but must take something."""
    share = {name: value for name, value in by_name.items() if name in model.free}
    if by_name and not share:
        raise ValueError(
            f"{model!r} has no free parameter {' or '.join(map(repr, by_name))}, so it would ignore the design; "
            "name one of its parameters too"
        )
    return share


def _constants(model: Model) -> dict[str, Doubles]:
    """Those with a value for each row."""
    values = {name: model._values[name] for name in model._constants}
    return {name: each for name, each in values.items() if isinstance(each, np.ndarray)}


def _lengths(columns: Mapping[str, Doubles]) -> dict[int, str]:
    """Each length other than 1, and a column that has it."""
    for label, values in columns.items():
        if values.ndim != 1 or not values.size:
            raise ValueError(f"{label} needs one value for each row of the design, but has shape {values.shape}")
        require_all(~np.isnan(values), values, label, "known")
    return {len(values): label for label, values in columns.items() if len(values) > 1}


def _read_censoring(censoring: Any, data: Any) -> Censoring:
    if censoring is None:
        return None
    if not isinstance(censoring, Model):
        times = as_doubles(column(censoring, data, "censoring"), "censoring").copy()
        require_all(times > -np.inf, times, "censoring", "a time, or inf for none")
        return times
    if not isinstance(censoring, Univariate) or censoring._arguments().shape():
        raise ValueError(f"censoring must be one distribution of one variable, not {censoring!r}")
    return censoring
