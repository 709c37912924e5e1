"""A sweep's covariates and censoring, and their repetition to each sample size."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Self, TypeAlias

import numpy as np

from likecore._base.checks import require_all, suggestion
from likecore._base.types import Data, Doubles, Frame, Mask
from likecore._data.alignment import flattened, require_one_order, row_indexes
from likecore._data.frames import group_codes
from likecore._data.inputs import as_doubles, column
from likecore._data.rows import Rows
from likecore._engine.drawing.sources import MOST_VALUES
from likecore._models.categorical import open_names
from likecore._models.covariates.building import by_parameter, unexposed_rows, with_covariates
from likecore._models.covariates.identification import require_identified
from likecore._models.covariates.links import read_links
from likecore._models.covariates.parts import EXPOSURE, offset_label
from likecore._models.covariates.regression import columns_of, require_family, varying_parts, with_columns
from likecore._models.distribution import Distribution, arguments_of, as_distribution
from likecore._models.identity import describe, digest
from likecore._models.model import Model, constants_of
from likecore._models.univariate import Univariate, as_univariate
from likecore._studies.plan.design_options import DesignOptions
from likecore._studies.plan.fits import Analysis, design_key

Censoring: TypeAlias = Doubles | Univariate | None


@dataclass(frozen=True)
class Design:
    """Each array has `rows` values, or one."""

    models: Mapping[Model | Analysis, Model]  # from each of the sweep's to its model with covariates
    censoring: Censoring
    events: int | None
    rows: int
    clusters: Mapping[str, Doubles]  # the codes of each column that a robust analysis names

    @property
    def is_censored(self) -> bool:
        return self.censoring is not None or self.events is not None

    def model_for(self, analysis: Analysis) -> Model:
        return self.models[design_key(analysis)]

    def first(self, rows: int) -> Self:
        """Of a design whose arrays are longer than that, or have one value."""
        return self._mapped(lambda values: np.resize(values, rows) if values.ndim else values, rows)

    def repeated(self, nobs: int) -> Self:
        """The rows follow one another, again and again, until there are `nobs`."""
        if nobs > MOST_VALUES:
            raise ValueError(f"n must be at most {MOST_VALUES:,} with a design, not {nobs:,}")
        return self._mapped(partial(_tiled, rows=nobs), nobs)

    def arrays(self) -> list[Doubles]:
        """All its columns, in a fixed order."""
        arrays = [
            each for model in self.models.values() for each in (_constants(model) | {**columns_of(model)}).values()
        ]
        times = [self.censoring] if isinstance(self.censoring, np.ndarray) else []
        return [*arrays, *times, *self.clusters.values()]

    def rounded_as(self, arrays: list[Doubles]) -> Self:
        """With these in place of its own `arrays`, provided that they differ only by rounding."""
        own = self.arrays()
        if len(own) != len(arrays) or not all(map(_differ_by_rounding, own, arrays)):
            return self
        others = iter(arrays)
        return self._mapped(lambda values: next(others).reshape(values.shape), self.rows)

    def _mapped(self, change: Callable[[Doubles], Doubles], rows: int) -> Self:
        """In the order of `arrays`."""
        models = {model: _with_changed_columns(each, change) for model, each in self.models.items()}
        times = change(self.censoring) if isinstance(self.censoring, np.ndarray) else self.censoring
        clusters = {name: change(codes) for name, codes in self.clusters.items()}
        return replace(self, models=models, censoring=times, rows=rows, clusters=clusters)

    def fingerprint(self) -> str:
        others = [each for each in (self.events, self.clusters) if each]
        return digest(describe([[(each.free, each) for each in self.models.values()], self.censoring, *others]))


def read_design(analyses: list[Analysis], options: DesignOptions, data_is_read: bool = False) -> Design | None:
    """From the options of one scenario, in which nothing is drawn but censoring times."""
    data, censoring = options.data, options.censoring
    shared, links = by_parameter(options.predictors), read_links(options.links)
    has_covariates = bool(shared or links) or options.offset is not None or options.exposure is not None
    names = [each.robust for each in analyses if isinstance(each.robust, str)]
    clusters = {name: _cluster_codes(name, data) for name in names}
    has_censoring = censoring is not None or options.events is not None
    if not (
        has_covariates or has_censoring or data is not None or any(each.predictors or each.links for each in analyses)
    ):
        return None
    for option, name in (("exposure", options.exposure), ("censoring", censoring)):
        if isinstance(name, str) and data is None:
            raise ValueError(f"{option} is {name!r}, which is no column of the grid, and there is no data= to look in")
    if has_covariates and not analyses:
        raise ValueError(
            "predictors, offset and exposure apply to models, and this sweep has only functions of your own; "
            "give fit= a model, or use the design inside those functions"
        )
    columns = {name: value for each in analyses for name, value in constants_of(each.model).items()}
    columns |= {"predictors": shared, "offset": options.offset, "exposure": options.exposure, "censoring": censoring}
    columns |= {f"the predictors of {each!r}": each.predictors for each in analyses}
    is_read = data_is_read or clusters or any(isinstance(each, str) for each in flattened(columns).values())
    if data is not None and not is_read:
        raise ValueError("nothing reads data=: name its columns in a formula of predictors=, or in another option")
    free = dict.fromkeys(name for each in analyses for name in open_names(each.model))
    for name in [*shared, *links, *(options.offset if isinstance(options.offset, Mapping) else ())]:
        if name not in free:
            raise ValueError(f"no model has a free parameter {name!r} to take covariates; {suggestion(name, free)}")
    require_one_order(row_indexes(columns | {"data": data}))
    times = _read_censoring(censoring, data)
    distinct = {design_key(each): each for each in analyses}
    adapted = {key: _adapted(each, options) for key, each in distinct.items()}
    lengths = _lengths(_times(times) | clusters)
    for model in adapted.values():
        lengths |= _lengths(_constants(model) | dict(columns_of(model)))
    if len(lengths) > 1:
        raise ValueError("the lengths differ: " + ", ".join(f"{label} has {size}" for size, label in lengths.items()))
    design = Design(adapted, times, options.events, next(iter(lengths), 1), clusters)
    for model in design.repeated(design.rows).models.values():
        require_identified(model, columns_of(model), slice(None) if (idle := unexposed(model)) is None else ~idle)
    return design


def _cluster_codes(name: str, data: Frame) -> Doubles:
    codes, _ = group_codes(column(name, data, "robust"), None, "robust")
    return np.where(codes < 0, np.nan, codes)


def _adapted(analysis: Analysis, options: DesignOptions) -> Model:
    model, data, offset = analysis.model, options.data, options.offset
    named = {name: value for name, value in constants_of(model).items() if isinstance(value, str)}
    model = model.fix(**{name: column(value, data, name) for name, value in named.items()})
    designs = _share_of(model, by_parameter(options.predictors)) if analysis.predictors is None else analysis.predictors
    shared = {name: link for name, link in read_links(options.links).items() if name in open_names(model)}
    links = shared if analysis.links is None else analysis.links
    if not (designs or links) and offset is None and options.exposure is None:
        return model
    covariates = designs, _share_of(model, offset) if isinstance(offset, Mapping) else offset, options.exposure, data
    varying = with_covariates(model, *covariates, _rows(unexposed_rows(model, *covariates)), [options.censoring], links)
    _require_unexposed_known(varying)
    return varying


def repeated(model: Model, nobs: int) -> Model:
    """As `Design.repeated`, for one model."""
    return _with_changed_columns(model, partial(_tiled, rows=nobs))


def _with_changed_columns(model: Model, change: Callable[[Doubles], Doubles]) -> Model:
    fixed = model.fix(**{name: change(values) for name, values in _constants(model).items()})
    return with_columns(fixed, {label: change(values) for label, values in columns_of(model).items()})


def _tiled(values: Doubles, rows: int) -> Doubles:
    return np.tile(values, rows // len(values)) if values.ndim else values


def unexposed(model: Model) -> Mask | None:
    """The rows of its design whose count is certainly 0. None if there are none."""
    empties = {EXPOSURE: 0.0} | {offset_label(name): -np.inf for name in varying_parts(model)}
    marks = [values == empties[label] for label, values in columns_of(model).items() if label in empties]
    return reduce(np.logical_or, marks) if any(each.any() for each in marks) else None


def _require_unexposed_known(model: Model) -> None:
    """A fit drops such a row, but a sweep draws every row."""
    if (idle := unexposed(model)) is None:
        return
    for values in columns_of(model).values():
        if values.shape == idle.shape and (unknown := np.isnan(values) & idle).any():
            raise ValueError(
                f"the design's row at position {np.argmax(unknown)} has no exposure, and a level that no exposed row "
                "has, or a missing or invalid covariate; such a row adds nothing, so drop it from the design"
            )


def _rows(unexposed: Mapping[str, Mask]) -> Rows | None:
    """As in a fit, a formula learns nothing from a row with no exposure."""
    marks = list(unexposed.values())
    if not marks or any(each.shape != (marks[0].size,) for each in marks):  # a wrong shape is refused later
        return None
    if (idle := np.any(marks, axis=0)).all():
        raise ValueError("no row of the design has an exposure above 0")
    return Rows(idle, np.zeros_like(idle), False, {})


def _differ_by_rounding(one: Doubles, other: Doubles) -> bool:
    """In the last few bits of a value, or of the column's spread, since centring and splines cancel digits."""
    levels = np.unique(one[np.isfinite(one)])
    spread = np.median(abs(levels - np.median(levels))) if len(levels) else 0
    return one.size == other.size and np.allclose(one.ravel(), other, rtol=2e-15, atol=1e-12 * spread)


def _share_of(model: Model, by_name: Mapping[str, Data]) -> dict[str, Data]:
    """Models of different families each take what is meant for their own parameters, but must take something."""
    share = {name: value for name, value in by_name.items() if name in open_names(model)}
    if by_name and not share:
        raise ValueError(
            f"{model!r} has no free parameter {' or '.join(map(repr, by_name))}, so it would ignore the design; "
            "name one of its parameters too"
        )
    return share


def _constants(model: Model) -> dict[str, Doubles]:
    """Those with a value for each row."""
    return {name: each for name, each in constants_of(model).items() if isinstance(each, np.ndarray)}


def _times(censoring: Censoring) -> dict[str, Doubles]:
    """As a column, if there is one for each row."""
    return {"censoring": censoring} if isinstance(censoring, np.ndarray) and censoring.ndim else {}


def _lengths(columns: Mapping[str, Doubles]) -> dict[int, str]:
    """Each length other than 1, and a column that has it."""
    for label, values in columns.items():
        if values.ndim != 1 or not values.size:
            raise ValueError(f"{label} needs one value for each row of the design, but has shape {values.shape}")
        require_all(~np.isnan(values), values, label, "known")
    return {len(values): label for label, values in columns.items() if len(values) > 1}


def _read_censoring(censoring: Data, data: Frame) -> Censoring:
    if censoring is None:
        return None
    if not isinstance(censoring, Model):
        times = as_doubles(column(censoring, data, "censoring"), "censoring").copy()
        require_all(times > -np.inf, times, "censoring", "a time, or inf for none")
        return times
    return as_univariate(one_distribution(censoring, "censoring"))


def one_distribution(model: Model, name: str) -> Distribution:
    require_family(model)
    if model.specification.support.ndim or arguments_of(as_distribution(model)).shape():
        raise ValueError(f"{name} must be one distribution of one variable, not {model!r}")
    return as_distribution(model)
