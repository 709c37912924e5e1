"""A chunk of replicates, and what an analysis finds in it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from likecore._base.parallel import Stop
from likecore._base.status import STATUSES
from likecore._base.types import Array, Doubles, Indices, Value
from likecore._inference.intervals import Interval, wald_ends
from likecore._inference.significance.parameters import wald_pvalues
from likecore._models.domains import REAL
from likecore._studies.replicates.readers import Drawn


class Chunk(NamedTuple):
    """Consecutive replicates of one scenario."""

    samples: Drawn
    size: int
    new_rng: Callable[[], np.random.Generator]  # each starts the same stream, which is not that of the draws
    stop: Stop
    draw: Callable[[int], Drawn]  # so many from the same start, or the whole chunk if that is fewer


class Raised(NamedTuple):
    """The replicates of a chunk on which a user's estimator raised."""

    reps: int
    first: int
    text: str  # of the first one's error


@dataclass(frozen=True)
class Results:
    """Contiguous vectors with one value per replicate, by estimand and then method. NaN where there is none."""

    statuses: Indices
    estimates: dict[str, Doubles] = field(default_factory=dict)
    errors: dict[str, Doubles] = field(default_factory=dict)
    intervals: dict[tuple[str, str], Interval] = field(default_factory=dict)
    pvalues: dict[tuple[str, str], Doubles] = field(default_factory=dict)
    raised: Raised | None = None

    @property
    def estimands(self) -> list[str]:
        """The names of the summary's rows."""
        return list(dict.fromkeys([*self.estimates, *(name for name, _ in (*self.intervals, *self.pvalues))]))

    def add_wald_intervals(self, critical: float) -> None:
        for name, estimates in self.estimates.items():
            if name in self.errors:
                ends = wald_ends(estimates, self.errors[name], critical)
                self.intervals[name, "wald"] = ends[-1], ends[1]

    def add_wald_test(self, name: str, null_value: Value, alternative: str) -> None:
        checked = float(REAL.check(null_value, f"the null value of {name}"))
        self.pvalues[name, "wald"] = wald_pvalues(self.estimates[name], self.errors[name], checked, alternative)

    def numbers(self) -> dict[str, Doubles]:
        """Under the names of the columns of `Study.replicates`."""
        columns = self.estimates | {f"{name}_se": errors for name, errors in self.errors.items()}
        for (name, method), (low, high) in self.intervals.items():
            columns |= {f"{name}_{method}_low": low, f"{name}_{method}_high": high}
        for (name, test), pvalues in self.pvalues.items():
            columns[pvalue_column(name, test)] = pvalues
        return columns

    def columns(self) -> dict[str, Array]:
        return self.numbers() | {"status": np.array([status.value for status in STATUSES], object)[self.statuses]}


def pvalue_column(name: str, test: str) -> str:
    return f"{test}_pvalue" if test.removesuffix("_g") == name else f"{name}_{test}_pvalue"


def joined(parts: list[tuple[Results, Indices | slice]]) -> Results:
    """The chosen replicates of each part, one after another."""
    first = parts[0][0]

    def join(vector_of: Callable[..., Array], *key: object) -> Array:
        vectors = [vector_of(found, *key)[chosen] for found, chosen in parts]
        return vectors[0] if len(vectors) == 1 else np.concatenate(vectors)

    def end(found: Results, key: tuple[str, str], side: int) -> Doubles:
        return found.intervals[key][side]

    return Results(
        join(lambda found: found.statuses),
        {name: join(lambda found, name: found.estimates[name], name) for name in first.estimates},
        {name: join(lambda found, name: found.errors[name], name) for name in first.errors},
        {key: (join(end, key, 0), join(end, key, 1)) for key in first.intervals},
        {key: join(lambda found, key: found.pvalues[key], key) for key in first.pvalues},
    )


class Procedure(Protocol):
    """Something done to every replicate. It must pickle, and find the same things in every chunk."""

    def run(self, chunk: Chunk) -> Results: ...
