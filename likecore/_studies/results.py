"""What an analysis is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from likecore._base.parallel import Stop
from likecore._base.status import STATUSES
from likecore._base.types import Array, Doubles, Indices, Value
from likecore._engine.samples import Samples
from likecore._inference.intervals import Interval
from likecore._inference.significance.parameters import wald_pvalues
from likecore._models.domains import REAL


class Chunk(NamedTuple):
    """Consecutive replicates of one scenario."""

    samples: Samples
    size: int
    new_rng: Callable[[], np.random.Generator]  # each starts the same stream, which is not that of the draws
    stop: Stop


@dataclass(frozen=True)
class Results:
    """Contiguous vectors with one value per replicate, by estimand and then method. NaN where there is none."""

    statuses: Indices
    estimates: dict[str, Doubles] = field(default_factory=dict)
    errors: dict[str, Doubles] = field(default_factory=dict)
    intervals: dict[tuple[str, str], Interval] = field(default_factory=dict)
    pvalues: dict[tuple[str, str], Doubles] = field(default_factory=dict)

    @property
    def estimands(self) -> list[str]:
        """The names of the summary's rows."""
        return list(dict.fromkeys([*self.estimates, *(name for name, _ in (*self.intervals, *self.pvalues))]))

    def add_wald_test(self, name: str, null_value: Value) -> None:
        checked = float(REAL.check(null_value, f"the null value of {name}"))
        self.pvalues[name, "wald"] = wald_pvalues(self.estimates[name], self.errors[name], checked)

    def numbers(self) -> dict[str, Doubles]:
        """Under the names of the columns of `Study.replicates`."""
        columns = self.estimates | {f"{name}_se": errors for name, errors in self.errors.items()}
        for (name, method), (low, high) in self.intervals.items():
            columns |= {f"{name}_{method}_low": low, f"{name}_{method}_high": high}
        for (name, test), pvalues in self.pvalues.items():
            columns[f"{test}_pvalue" if test.removesuffix("_g") == name else f"{name}_{test}_pvalue"] = pvalues
        return columns

    def columns(self) -> dict[str, Array]:
        return self.numbers() | {"status": np.array([status.value for status in STATUSES], object)[self.statuses]}


class Analysis(Protocol):
    """Something done to every replicate. It must pickle, and find the same things in every chunk."""

    def run(self, chunk: Chunk) -> Results: ...
