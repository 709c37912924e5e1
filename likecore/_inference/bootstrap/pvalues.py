"""P-values from counts of resamples, and the test of nested models."""

import math
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from likecore._base.checks import warn
from likecore._base.display import plural
from likecore._base.parallel import Stop
from likecore._base.status import FitWarning
from likecore._base.types import Doubles
from likecore._engine.records import Records
from likecore._inference.bootstrap.refits import Design, Resampler
from likecore._inference.bootstrap.resampling import Resampling, Simulate
from likecore._inference.significance.likelihood_ratio import LikelihoodRatio
from likecore._inference.significance.result import TestResult

_Statistic = TypeVar("_Statistic", float, Doubles)
_RELATIVE_ROUNDING = 1e-9
HARMLESS_FAILURES = 0.01  # as a share of the resamples, which is about the most that they can move a p-value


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

    @property
    def is_reliable(self) -> bool:
        return self.failed <= HARMLESS_FAILURES * self.total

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
        return TestResult(name, statistic, df, self.pvalue, reference, self.is_reliable, note)


def least_tie(observed: _Statistic, rounding: float = 1e-9) -> _Statistic:
    """Ties count, and with discrete data they are common, but the same statistic may be rounded differently."""
    return observed * (1 - _RELATIVE_ROUNDING) - rounding


def count_exceedances(
    observed: float, simulate: Simulate[Doubles], chunk_size: int, resampling: Resampling, rounding: float = 1e-9
) -> Exceedances:
    counts = Exceedances(least_tie(observed, rounding))
    resampling.run(simulate, chunk_size, counts.add)
    return counts


def reference_name(method: str, size: int) -> str:
    kind = "parametric bootstrap" if method == "bootstrap" else method
    return f"{kind}, {plural(size, 'resample')}"


def bootstrap_lr_test(
    ratio: LikelihoodRatio, null_fit: Records, fit: Records, resampling: Resampling
) -> TestResult[float]:
    """Both models are refitted to resamples from the smaller."""
    null, larger = Design(null_fit), Design(fit)
    reshaped = (null.nobs, null.event_shape) != (larger.nobs, larger.event_shape)
    order_matters = reshaped or (larger.rows_differ and (null.rows_differ or null.censoring is not None))
    if order_matters and not np.array_equal(null.values().ravel(), larger.values().ravel()):
        raise ValueError(
            "the bootstrap fits both models to each resample, so give both the same rows in the same order"
        )
    resampler = Resampler(null, as_rows=larger.rows_differ and not null.rows_differ)

    def simulate(rng: np.random.Generator, count: int, stop: Stop) -> Doubles:
        samples = resampler.draw(rng, count, stop)
        restricted = null.refit(samples, stop).loglik
        if reshaped:
            shape = larger.event_shape
            samples = samples._replace(x=samples.x.reshape(count, larger.nobs, *shape), event_shape=shape)
        gains = larger.refit(samples, stop).loglik - restricted
        # Below the null's, a maximum is only a local one.
        return np.where(gains >= -ratio.rounding, 2 * np.maximum(gains, 0), np.nan)

    slowdown = max(fit.model.specification.row_cost // null_fit.model.specification.row_cost, 1)
    chunk_size = max(resampler.chunk_size // slowdown, 1)
    counts = count_exceedances(ratio.statistic, simulate, chunk_size, resampling, 2 * ratio.rounding)
    return counts.result(ratio.name, ratio.statistic, ratio.df)
