"""The scenarios of a sweep."""

import itertools
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np

from likecore._base.checks import require_whole, suggestion
from likecore._base.types import Data, Frame, Label
from likecore._data.inputs import MAX_COUNT, as_list, frame_columns
from likecore._engine.group_tables import GroupedSource, grouped_source, may_draw_tables
from likecore._engine.sources import DesignedSource, Source, UserSource, source_of
from likecore._models.composed.mixture import as_fitted
from likecore._models.covariates.regression import rows_of
from likecore._models.distribution import arguments_of
from likecore._models.model import Model, layout_of, values_of
from likecore._studies.designs import Design
from likecore._studies.options import ModelOrFunction

GridValues: TypeAlias = dict[str, Label]  # one row of the grid
AnySource: TypeAlias = Source | GroupedSource

MOST_SCENARIOS = 1_000_000
_TAKEN_NAMES = {"scenario", "model", "estimand", "rng", "reps"}


@dataclass(frozen=True)
class Scenario:
    """One row of the grid. Where a user's function generates the data, no distribution is known to be true."""

    values: GridValues
    source: AnySource
    generator: Model | None = None
    truth: Model | None = None  # the generator with all its values
    nobs: int = 0
    design: Design | None = None  # repeated to `nobs`, unless it is drawn as tables

    def adapt(self, model: Model) -> Model:
        """With the design's covariates."""
        return model if self.design is None else self.design.models[model]


def expand(model: ModelOrFunction, grid: Frame, design: Design | None) -> list[Scenario]:
    """Checks every scenario, so that no fault waits until work has been done."""
    names, rows = _rows(grid)
    if isinstance(model, Model):
        needs_n = not (model.specification.support.counts_trials or (design and design.rows > 1))
        _require_keys(model if design is None else design.models[model], names, needs_n)
    for name in names:
        if not isinstance(name, str) or name in _TAKEN_NAMES:
            raise ValueError(f"the grid cannot have the key {name!r}: use a string other than {sorted(_TAKEN_NAMES)}")
        if isinstance(model, partial) and name in model.keywords:
            raise ValueError(f"the grid has {name!r}, which the generator already binds; give it in one place")
    scenarios = []
    for index, row in enumerate(rows):
        values = dict(zip(names, row, strict=True))
        with in_scenario(index):
            if design is not None:
                scenarios.append(_grouped_scenario(model, values, design) or _designed_scenario(model, values, design))
            elif isinstance(model, Model):
                scenarios.append(_scenario(model, values))
            else:
                scenarios.append(Scenario(values, UserSource(model, values)))
    return scenarios


def may_be_grouped(model: ModelOrFunction, design: Design | None) -> bool:
    """Whether some `n` could have its samples drawn as a table for each group of equal rows."""
    return design is not None and design.censoring is None and isinstance(model, Model) and may_draw_tables(model)


@contextmanager
def in_scenario(index: int) -> Iterator[None]:
    """Says where an error arose."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"in scenario {index}: {error}").with_traceback(error.__traceback__) from error.__cause__
    except Exception as error:
        error.add_note(f"in scenario {index}")
        raise


def _require_keys(model: Model, names: list[str], needs_n: bool) -> None:
    values = values_of(model)
    needed = [*(name for name, value in values.items() if value is None), "n"]
    for name in names:
        if name in values and name not in needed:
            raise ValueError(f"the grid has {name!r}, which {model!r} already fixes")
        if name not in needed:
            raise ValueError(f"the grid has the unknown key {name!r}; {suggestion(name, needed)}")
    if absent := [name for name in needed if name not in names and (needs_n or name != "n")]:
        raise ValueError(f"the grid needs {' and '.join(map(repr, absent))}")


def _rows(grid: Frame) -> tuple[list[str], list[tuple[Label, ...]]]:
    crossed = isinstance(grid, Mapping)
    if (names := list(grid) if crossed else frame_columns(grid)) is None:
        raise TypeError(f"grid must be a dict or a data frame, not {type(grid).__name__}")
    levels = [_levels(grid[name]) for name in names]
    for name, values in zip(names, levels, strict=True):
        if not values:
            raise ValueError(f"the grid has no values for {name!r}")
    if crossed and (count := math.prod(map(len, levels))) > MOST_SCENARIOS:
        raise ValueError(f"the grid has {count:,} scenarios; the limit is {MOST_SCENARIOS:,}")
    if not crossed and not names:
        raise ValueError("the grid has no columns")
    return names, list(itertools.product(*levels) if crossed else zip(*levels, strict=True))


def _levels(values: Data) -> list[Label]:
    single = isinstance(values, str) or not np.iterable(values)
    return [_plain(value) for value in ([values] if single else as_list(values))]


def _plain(value: Label) -> Label:
    """Vectors become tuples, so that a summary can be grouped by them."""
    if isinstance(value, Mapping):
        raise TypeError(f"a value of the grid cannot be a dict, such as {value!r}; make each of its keys a factor")
    if np.iterable(value) and not isinstance(value, str):
        return tuple(map(_plain, value))
    return value.item() if isinstance(value, np.generic) and value.dtype != np.float32 else value


def _truth(generator: Model, values: GridValues) -> Model:
    truth = generator.fix(**{name: value for name, value in values.items() if name != "n"})
    layout_of(truth)  # refuses arrays of distributions
    return as_fitted(generator, truth)


def _size(values: GridValues, rows: int) -> int:
    """Of a sample that repeats so many rows."""
    nobs = require_whole(values.get("n", rows), "n", 1)
    if nobs > MAX_COUNT:
        raise ValueError(f"n must be at most 2**53, not {nobs}")
    if nobs % rows:
        raise ValueError(f"n must be a multiple of the design's {rows:,} rows, not {nobs:,}")
    return nobs


def _scenario(model: Model, values: GridValues) -> Scenario:
    nobs = _size(values, 1)
    truth = rows_of(_truth(model, values))
    if (shape := arguments_of(truth).shape()) not in ((), (nobs,)):
        raise ValueError(f"n is {nobs}, but trials has shape {shape}")
    return Scenario(values, source_of(truth, nobs), model, truth, nobs)


def _grouped_scenario(model: ModelOrFunction, values: GridValues, design: Design) -> Scenario | None:
    """None unless it is drawn as tables. Its design is not repeated, so that nothing costs by `n`."""
    if not (isinstance(model, Model) and may_be_grouped(model, design)):
        return None
    if any(np.ndim(values.get(name, 0)) for name in model.specification.constant_names):
        return None  # the grid has one for each of the `n` rows, so they do not repeat
    nobs, design = _size(values, design.rows), design.repeated(design.rows)
    truth = _truth(design.models[model], values)
    source = grouped_source(truth, design.rows, nobs // design.rows)
    return None if source is None else Scenario(values, source, design.models[model], truth, nobs, design)


def _designed_scenario(model: ModelOrFunction, values: GridValues, design: Design) -> Scenario:
    nobs = _size(values, design.rows)
    design, generator, truth = design.repeated(nobs), None, None
    if isinstance(model, Model):
        generator = design.models[model]
        truth = _truth(generator, values)
        responses = source_of(rows_of(truth), nobs)
    else:
        responses = UserSource(model, values)
    censoring = design.censoring
    times = source_of(censoring, nobs) if isinstance(censoring, Model) else censoring
    source = DesignedSource(responses, times, identity=(truth or values, nobs, censoring))
    return Scenario(values, source, generator, truth, nobs, design)
