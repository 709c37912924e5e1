"""The scenarios of a sweep, and their random streams."""

import hashlib
import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from _likecore.drivers.sweep import Design
from likecore.families.univariate import Univariate
from likecore.inputs import MAX_COUNT, Doubles, require_whole, suggestion

MOST_SCENARIOS = 1_000_000
MOST_ROWS = 10_000_000  # in a sample that is drawn value by value
_ROWS_PER_CHUNK = 2**20


@dataclass(frozen=True)
class Scenario:
    """One row of the grid."""

    values: dict[str, Any]
    truth: Univariate
    nobs: int

    def design(self) -> Design:
        return Design(self.truth._family, self.truth._arguments((self.nobs,)), self.nobs)

    def key(self) -> tuple[int, ...]:
        """Depends only on the distribution and the sample size, however the grid spelled them."""
        arguments = [np.array([self.nobs]), *self.truth._arguments((self.nobs,))]
        digest = hashlib.blake2b(np.concatenate(arguments).astype("<f8").tobytes(), digest_size=16)
        digest.update(type(self.truth).__name__.encode())
        return tuple(np.frombuffer(digest.digest(), "<u4").tolist())

    def cramer_rao(self, names: tuple[str, ...]) -> Doubles:
        """The diagonal of the inverse expected information about `names`."""
        chosen = [list(self.truth._parameters).index(name) for name in names]
        truth, counts = self.truth, np.array([self.nobs])
        for name in truth._constants:
            if np.ndim(truth._values[name]):
                distinct, counts = np.unique(truth._values[name], return_counts=True)
                truth = truth.fix(**{name: distinct})
        with np.errstate(all="ignore"):
            each = truth._expected_information().reshape(len(counts), *[len(truth._parameters)] * 2)
            return _inverse_diagonal((counts[:, None, None] * each).sum(axis=0)[np.ix_(chosen, chosen)])


def chunk_size(design: Design) -> int:
    """About 20 ms of replicates. It shapes the streams, so it depends on the scenario alone."""
    return max(_ROWS_PER_CHUNK // ((8 if design.tabulated else 1) * design.rows + 32), 1)


def stream(seed: int, key: tuple[int, ...], chunk: int) -> np.random.BitGenerator:
    return np.random.SFC64(np.random.SeedSequence(seed, spawn_key=(*key, chunk)))


def expand(model: Univariate, grid: Any) -> list[Scenario]:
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
    return [value.item() if isinstance(value, np.generic) else value for value in ([values] if single else values)]


def _scenario(model: Univariate, values: dict[str, Any]) -> Scenario:
    nobs = require_whole(values["n"], "n", 1)
    if nobs > MAX_COUNT:
        raise ValueError(f"n must be at most 2**53, not {nobs}")
    truth = model.fix(**{name: value for name, value in values.items() if name != "n"})
    truth._given()
    if truth._shape() not in ((), (nobs,)):
        raise ValueError(f"n is {nobs}, but trials has shape {truth._shape()}")
    truth._require_drawable()
    scenario = Scenario(values, truth, nobs)
    if nobs > MOST_ROWS and not scenario.design().tabulated:
        raise ValueError(f"n must be at most {MOST_ROWS:,} for {truth!r}, not {nobs:,}")
    return scenario


def _inverse_diagonal(information: Doubles) -> Doubles:
    """0 for a parameter with infinite information; NaN where the matrix is singular to rounding."""
    diagonal = np.diag(information)
    variances: Doubles = 1 / diagonal
    regular = (diagonal > 0) & (diagonal < np.inf)
    root = np.sqrt(diagonal[regular])
    correlation = information[np.ix_(regular, regular)] / root / root[:, None]
    if regular.any():
        invertible = np.isfinite(correlation).all() and np.linalg.eigvalsh(correlation)[0] > 1e-12
        variances[regular] *= np.diag(np.linalg.inv(correlation)) if invertible else np.nan
    return variances
