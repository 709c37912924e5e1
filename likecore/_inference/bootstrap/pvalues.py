"""P-values from counts of resamples."""

import math
from dataclasses import dataclass

import numpy as np

from likecore._base.checks import warn
from likecore._base.display import plural
from likecore._base.status import FitWarning
from likecore._base.types import Doubles
from likecore._inference.bootstrap.resampling import Resampling, Simulate
from likecore._inference.significance.result import TestResult

_RELATIVE_ROUNDING = 1e-9
_HARMLESS_FAILURES = 0.01  # as a share of the resamples, which is about the most that they can move a p-value


@dataclass
class Exceedances:
    """Counts the resamples whose statistic reaches `threshold`, and those that have none."""

    threshold: float
    reached: int = 0
    failed: int = 0
    total: int = 0

    def add(self, statistics: Doubles) -> None:
        self.reached += int(np.count_nonzero(statistics >= self.threshold))
        self.failed += int(np.count_nonzero(np.isnan(statistics)))
        self.total += len(statistics)

    @property
    def pvalue(self) -> float:
        """The observed sample has a statistic, so it is ranked among the resamples that have one too."""
        return (1 + self.reached) / (1 + self.total - self.failed) if self.failed < self.total else math.nan

    def result(self, name: str, statistic: float, df: int) -> TestResult[float]:
        note = ""
        if self.failed:
            low, high = ((1 + self.reached + more) / (1 + self.total) for more in (0, self.failed))
            note = (
                f"{self.failed:,} of {self.total:,} resamples could not be fitted and are left out; "
                f"with them, the p-value would be from {low:.4g} to {high:.4g}"
            )
            warn(note, FitWarning)
        reference = reference_name("bootstrap", self.total - self.failed)
        reliable = self.failed <= _HARMLESS_FAILURES * self.total
        return TestResult(name, statistic, df, self.pvalue, reference, reliable, note)


def count_exceedances(
    observed: float, simulate: Simulate[Doubles], chunk_size: int, resampling: Resampling, rounding: float = 1e-9
) -> Exceedances:
    """Ties count, and with discrete data they are common, but the same statistic may be rounded differently."""
    counts = Exceedances(observed * (1 - _RELATIVE_ROUNDING) - rounding)
    resampling.run(simulate, chunk_size, counts.add)
    return counts


def reference_name(method: str, size: int) -> str:
    kind = "parametric bootstrap" if method == "bootstrap" else method
    return f"{kind}, {plural(size, 'resample')}"
