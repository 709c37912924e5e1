"""The scenarios of a sweep."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from likecore._data.inputs import MAX_COUNT, column_names, require_whole, suggestion
from likecore._engine.sources import DesignedSource, Source, UserSource, source_of
from likecore._models.covariates.regression import Regression
from likecore._models.distribution import Distribution
from likecore._models.model import Model
from likecore._studies.designs import Design, Repeated

MOST_SCENARIOS = 1_000_000
_TAKEN_NAMES = {"scenario", "model", "estimand", "rng", "reps"}


@dataclass(frozen=True)
class Scenario:
    """One row of the grid. Where a user's function generates the data, no distribution is known to be true."""

    values: dict[str, Any]
    source: Source
    truth: Any = None  # a distribution, or a regression with all its values
    nobs: int = 0
    design: Repeated | None = None

    def adapt(self, model: Model) -> Any:
        """With the design's covariates."""
        return model if self.design is None else self.design.adapt(model)


def expand(model: Distribution | Callable[..., Any], grid: Any, design: Design | None = None) -> list[Scenario]:
    """Checks every scenario, so that no fault waits until work has been done."""
    names, rows = _rows(grid)
    if isinstance(model, Model):
        needs_n = not (model._counts_trials or (design and design.rows > 1))
        _require_keys(model if design is None else design.adapt(model), names, needs_n)
    for name in names:
        if not isinstance(name, str) or name in _TAKEN_NAMES:
            raise ValueError(f"the grid cannot have the key {name!r}: use a string other than {sorted(_TAKEN_NAMES)}")
    scenarios = []
    for index, row in enumerate(rows):
        values = dict(zip(names, row, strict=True))
        with in_scenario(index):
            if design is not None:
                scenarios.append(_designed_scenario(model, values, design))
            elif isinstance(model, Model):
                scenarios.append(_scenario(model, values))
            else:
                scenarios.append(Scenario(values, UserSource(model, values)))
    return scenarios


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
    needed = [*(name for name, value in model._values.items() if value is None), "n"]
    for name in names:
        if name in model._values and name not in needed:
            raise ValueError(f"the grid has {name!r}, which {model!r} already fixes")
        if name not in needed:
            raise ValueError(f"the grid has the unknown key {name!r}; {suggestion(name, needed)}")
    if absent := [name for name in needed if name not in names and (needs_n or name != "n")]:
        raise ValueError(f"the grid needs {' and '.join(map(repr, absent))}")


def _rows(grid: Any) -> tuple[list[str], list[tuple[Any, ...]]]:
    crossed = isinstance(grid, Mapping)
    if not crossed and not hasattr(grid, "columns"):
        raise TypeError(f"grid must be a dict or a data frame, not {type(grid).__name__}")
    names = list(grid) if crossed else column_names(grid)
    levels = [_levels(grid[name]) for name in names]
    for name, values in zip(names, levels, strict=True):
        if not values:
            raise ValueError(f"the grid has no values for {name!r}")
    if crossed and (count := math.prod(map(len, levels))) > MOST_SCENARIOS:
        raise ValueError(f"the grid has {count:,} scenarios; the limit is {MOST_SCENARIOS:,}")
    if not crossed and not names:
        raise ValueError("the grid has no columns")
    return names, list(itertools.product(*levels) if crossed else zip(*levels, strict=True))


def _levels(values: Any) -> list[Any]:
    values = values.to_pylist() if hasattr(values, "to_pylist") else values  # Arrow yields scalars of its own
    single = isinstance(values, str) or not np.iterable(values)
    return [_plain(value) for value in ([values] if single else values)]


def _plain(value: Any) -> Any:
    """Vectors become tuples, so that a summary can be grouped by them."""
    if isinstance(value, Mapping):
        raise TypeError(f"a value of the grid cannot be a dict, such as {value!r}; make each of its keys a factor")
    if np.iterable(value) and not isinstance(value, str):
        return tuple(map(_plain, value))
    return value.item() if isinstance(value, np.generic) and value.dtype != np.float32 else value


def _scenario(model: Distribution, values: dict[str, Any]) -> Scenario:
    nobs = require_whole(values.get("n", 1), "n", 1)
    if nobs > MAX_COUNT:
        raise ValueError(f"n must be at most 2**53, not {nobs}")
    truth = model.fix(**{name: value for name, value in values.items() if name != "n"})
    truth._layout(truth._event_shape() or ())  # refuses arrays of distributions
    if (shape := truth._arguments().shape()) not in ((), (nobs,)):
        raise ValueError(f"n is {nobs}, but trials has shape {shape}")
    truth._require_drawable()
    truth = model._as_fitted(truth)
    return Scenario(values, source_of(truth, nobs), truth, nobs)


def _designed_scenario(model: Any, values: dict[str, Any], design: Design) -> Scenario:
    nobs = require_whole(values.get("n", design.rows), "n", 1)
    repeated, truth = design.repeated(nobs), None
    if isinstance(model, Model):
        adapted = repeated.adapt(model)
        truth = adapted.fix(**{name: value for name, value in values.items() if name != "n"})
        truth._layout(truth._event_shape() or ())  # refuses arrays of distributions
        truth = adapted._as_fitted(truth)
        responses = source_of(truth._rows(truth._columns) if isinstance(truth, Regression) else truth, nobs)
    else:
        responses = UserSource(model, values)
    times = repeated.censoring
    identity = truth or values, nobs, times
    source = DesignedSource(responses, source_of(times, nobs) if isinstance(times, Distribution) else times, identity)
    return Scenario(values, source, truth, nobs, repeated)
