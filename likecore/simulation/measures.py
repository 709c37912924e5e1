"""Performance measures of an estimator, and their Monte Carlo standard errors."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from _likecore.drivers import tally
from likecore.inputs import Doubles
from likecore.model import Model
from likecore.simulation.scenarios import Scenario
from likecore.status import STATUSES


@dataclass(frozen=True)
class Totals:
    """What a scenario keeps of its replicates, with one entry or row per estimand."""

    estimands: tuple[str, ...]
    truths: Doubles
    cramer_rao: Doubles
    units: Doubles  # errors are summed in these, so that fourth powers stay in range
    moments: Doubles
    intervals: Doubles  # for each method: how many cover, and how many are undefined
    statuses: Doubles

    @classmethod
    def for_scenario(cls, scenario: Scenario, model: Model, methods: int) -> Self:
        layout, point = scenario.layout(model), np.array(scenario.layout(scenario.truth).given)
        truths, bound = point[list(layout.estimands.values())], layout.variance_bounds(scenario.information(), point)
        sizes = np.where(truths != 0, abs(truths), abs(point).max() or 1)
        units = np.ldexp(1.0, np.frexp(np.where((bound > 0) & (bound < np.inf), np.sqrt(bound), sizes))[1])
        empty = np.zeros((len(truths), 5)), np.zeros((len(truths), 2 * methods)), np.zeros(len(STATUSES))
        return cls(tuple(layout.estimands), truths, bound, units, *empty)

    def add(self, statuses: Doubles, moments: Doubles, intervals: Doubles) -> None:
        tally.merge(self.moments, moments)
        self.intervals[:] += intervals
        self.statuses[:] += statuses


def measures(totals: list[Totals], reps: int, methods: tuple[str, ...], drop_undefined: bool) -> dict[str, Doubles]:
    """Columns with one row per scenario and estimand."""
    truth, bound, unit, moments, intervals = (
        np.concatenate([getattr(total, name) for total in totals])
        for name in ("truths", "cramer_rao", "units", "moments", "intervals")
    )
    count, bias, squares, cubes, fourths = moments.T
    with np.errstate(all="ignore"):
        bias = np.where(count > 0, bias, np.nan)
        degrees = np.where(count > 1, count - 1, np.nan)
        second, third, fourth, variance = squares / count, cubes / count, fourths / count, squares / degrees
        # From the fourth moment, since estimators are often far from normal.
        variance_error = np.sqrt(np.maximum(fourth - variance**2 * (count - 3) / degrees, 0) / count)
        mse_error = np.sqrt(np.maximum(fourth - second**2 + 4 * bias * (third + bias * second), 0) / degrees)
        bias_error, efficiency = unit * np.sqrt(variance / count), bound / unit / unit / variance
        columns = {
            "truth": truth,
            "mean": truth + unit * bias,
            "mean_mcse": bias_error,
            "bias": unit * bias,
            "bias_mcse": bias_error,
            "variance": variance * unit * unit,
            "variance_mcse": variance_error * unit * unit,
            "mse": (second + bias**2) * unit * unit,
            "mse_mcse": mse_error * unit * unit,
            "cramer_rao": bound,
            "efficiency": efficiency,
            "efficiency_mcse": efficiency * variance_error / variance,
        }
        for method, covered, undefined in zip(methods, intervals.T[::2], intervals.T[1::2], strict=True):
            judged = reps - undefined if drop_undefined else reps
            coverage = covered / judged
            columns[f"coverage_{method}"] = coverage
            columns[f"coverage_{method}_mcse"] = np.sqrt(coverage * (1 - coverage) / judged)
            columns[f"undefined_{method}"] = undefined.astype(np.int64)
    statuses = np.repeat([total.statuses for total in totals], [len(total.truths) for total in totals], axis=0).astype(
        np.int64
    )
    columns |= {"reps": statuses.sum(axis=1), "estimates": count.astype(np.int64)}
    return columns | {f"n_{status}": counts for status, counts in zip(STATUSES, statuses.T, strict=True)}
