"""The scenarios of a sweep, and their random streams."""

import hashlib
import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from _likecore.drivers import evaluate
from _likecore.drivers.sweep import Design
from likecore.families.base import Distribution
from likecore.inputs import MAX_COUNT, Doubles, require_whole, suggestion
from likecore.layout import Layout, symmetric_slots
from likecore.model import Model

MOST_SCENARIOS = 1_000_000
MOST_VALUES = 10_000_000  # in a sample that is drawn one by one
_WORK_PER_CHUNK = 2**20


@dataclass(frozen=True)
class Scenario:
    """One row of the grid."""

    values: dict[str, Any]
    truth: Distribution
    nobs: int

    def design(self) -> Design:
        arguments = self.truth._arguments()
        return Design(arguments.family, arguments.flat((self.nobs,)), self.nobs)

    def layout(self, model: Model) -> Layout:
        return model._layout(self.truth._event_shape() or ())

    def key(self) -> tuple[int, ...]:
        """Depends only on the distribution and the sample size, however the grid spelled them."""
        arguments = [np.array([self.nobs]), *self.truth._arguments().flat((self.nobs,))]
        digest = hashlib.blake2b(np.concatenate(arguments).astype("<f8").tobytes(), digest_size=16)
        digest.update(type(self.truth).__name__.encode())
        return tuple(np.frombuffer(digest.digest(), "<u4").tolist())

    def information(self) -> Doubles:
        """The expected information of a whole sample, over all the core's parameters."""
        arguments = self.truth._arguments()
        size, columns, counts = arguments.family.n_parameters, arguments.flat((self.nobs,)), np.array([self.nobs])
        if arguments.shape():
            known, counts = np.unique(np.broadcast_arrays(*columns[size:]), axis=1, return_counts=True)
            columns[size:] = map(np.ascontiguousarray, known)
        each = evaluate.expected_information(arguments.family, columns, len(counts))
        with np.errstate(all="ignore"):
            return np.asarray((counts[:, None] * each).sum(axis=0)[symmetric_slots(size)])

    def chunk_size(self, design: Design) -> int:
        """About 20 ms of replicates. It shapes the streams, so it depends on the scenario alone."""
        return max(_WORK_PER_CHUNK // self.truth._row_cost // ((8 if design.tabulated else 1) * design.rows + 32), 1)


def stream(seed: int, key: tuple[int, ...], chunk: int) -> np.random.BitGenerator:
    return np.random.SFC64(np.random.SeedSequence(seed, spawn_key=(*key, chunk)))


def expand(model: Distribution, grid: Any) -> list[Scenario]:
    """Checks every scenario, so that no fault waits until work has been done."""
    names, rows = _rows(grid)
    needed = [*(name for name, value in model._values.items() if value is None), "n"]
    for name in names:
        if name in model._values and name not in needed:
            raise ValueError(f"the grid has {name!r}, which {model!r} already fixes")
        if name not in needed:
            raise ValueError(f"the grid has the unknown key {name!r}; {suggestion(name, needed)}")
    if absent := [name for name in needed if name not in names]:
        raise ValueError(f"the grid needs {' and '.join(map(repr, absent))}")
    scenarios = []
    for index, row in enumerate(rows):
        values = dict(zip(names, row, strict=True))
        try:
            scenarios.append(_scenario(model, values))
        except ValueError as error:
            raise ValueError(f"in scenario {index}: {error}") from None
    return scenarios


def _rows(grid: Any) -> tuple[list[str], list[tuple[Any, ...]]]:
    crossed = isinstance(grid, Mapping)
    if not crossed and not hasattr(grid, "columns"):
        raise TypeError(f"grid must be a dict or a data frame, not {type(grid).__name__}")
    names = list(grid if crossed else grid.columns)
    levels = [_levels(grid[name]) for name in names]
    for name, values in zip(names, levels, strict=True):
        if not values:
            raise ValueError(f"the grid has no values for {name!r}")
    if crossed and (count := math.prod(map(len, levels))) > MOST_SCENARIOS:
        raise ValueError(f"the grid has {count:,} scenarios; the limit is {MOST_SCENARIOS:,}")
    return names, list(itertools.product(*levels) if crossed else zip(*levels, strict=True))


def _levels(values: Any) -> list[Any]:
    single = isinstance(values, str) or not np.iterable(values)
    return [_plain(value) for value in ([values] if single else values)]


def _plain(value: Any) -> Any:
    """Vectors become tuples, so that a summary can be grouped by them."""
    if np.iterable(value) and not isinstance(value, str):
        return tuple(map(_plain, value))
    return value.item() if isinstance(value, np.generic) and value.dtype != np.float32 else value


def _scenario(model: Distribution, values: dict[str, Any]) -> Scenario:
    nobs = require_whole(values["n"], "n", 1)
    if nobs > MAX_COUNT:
        raise ValueError(f"n must be at most 2**53, not {nobs}")
    truth = model.fix(**{name: value for name, value in values.items() if name != "n"})
    truth._layout(truth._event_shape() or ())  # refuses arrays of distributions
    if (shape := truth._arguments().shape()) not in ((), (nobs,)):
        raise ValueError(f"n is {nobs}, but trials has shape {shape}")
    truth._require_drawable()
    scenario = Scenario(values, model._as_fitted(truth), nobs)
    most = MOST_VALUES // math.prod(truth._event_shape() or ())
    if nobs > most and not scenario.design().tabulated:
        raise ValueError(f"n must be at most {most:,} for {truth!r}, not {nobs:,}")
    return scenario
