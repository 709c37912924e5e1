"""The differences between two analyses of the same replicates, with their paired Monte Carlo errors."""

import math
from itertools import product
from typing import TypeAlias

import numpy as np

from likecore._base.types import Doubles
from likecore._studies.replicates.totals import Totals

_Polynomial: TypeAlias = dict[tuple[int, int], float]  # the coefficient of each x**i * y**j, in two centred errors

_RATES = "coverage", "rejection"


def differences(totals: Totals, first: str, second: str, estimand: str) -> dict[str, float]:
    """The first's measures less the second's. NaN for any that the totals cannot give."""
    sums = totals.sums
    with np.errstate(all="ignore"):
        moments = _of_estimates(totals, first, second, estimand)
        columns = {name: moments[name] for name in ("bias", "mse")}
        for model, name, quantity, method in sums:
            if (model, name) == (first, estimand) and quantity in _RATES and (second, name, quantity, method) in sums:
                columns[f"{quantity}_{method}"] = _of_rates(totals, first, second, estimand, quantity, method)
        columns["relative_precision"] = moments["relative_precision"]
    return {
        name + end: float(each) for name, pair in columns.items() for end, each in zip(("", "_mcse"), pair, strict=True)
    }


def _of_rates(
    totals: Totals, first: str, second: str, estimand: str, quantity: str, method: str
) -> tuple[float, float]:
    truths, reps = totals.truths(), np.float64(totals.reps)
    if quantity == "coverage" and any(math.isnan(truths[each, estimand].value) for each in (first, second)):
        return math.nan, math.nan
    one, other = (totals.sums[each, estimand, quantity, method][0] for each in (first, second))
    keys = [(a, estimand, "both", f"{quantity}_{method} {b}") for a, b in ((first, second), (second, first))]
    [both] = totals.sums.get(keys[0]) or totals.sums.get(keys[1]) or [math.nan]
    difference, discordant = (one - other) / reps, (one + other - 2 * both) / reps
    return difference, np.sqrt(np.maximum(discordant - difference**2, 0) / (reps - 1))


def _of_estimates(totals: Totals, first: str, second: str, estimand: str) -> dict[str, tuple[float, float]]:
    """Over the replicates in which both are finite."""
    forward = totals.sums.get((first, estimand, "pair", second))
    sums = np.array(forward or totals.sums.get((second, estimand, "pair", first)) or [math.nan] * 27)
    means, table = sums[:2], sums[2:].reshape(5, 5)
    (mean_x, mean_y), table = (means, table) if forward else (means[::-1], table.T)
    one, other = (totals.truths()[each, estimand] for each in (first, second))
    # In the first's unit. Without a true value there is no error.
    scale, unit = other.unit / one.unit, one.unit if math.isfinite(one.value + other.value) else math.nan
    count, mean_y, moments = table[0, 0], mean_y * scale, table * scale ** np.arange(5) / table[0, 0]
    squares = {(2, 0): 1, (1, 0): 2 * mean_x, (0, 2): -1, (0, 1): -2 * mean_y}
    precision = moments[0, 2] / moments[2, 0]
    return {
        "bias": (
            unit * (mean_x - mean_y) if count else math.nan,
            unit * _error({(1, 0): 1, (0, 1): -1}, moments, count),
        ),
        "mse": (
            unit * unit * (moments[2, 0] - moments[0, 2] + mean_x**2 - mean_y**2),
            unit * unit * _error(squares, moments, count),
        ),
        "relative_precision": (precision, _error({(0, 2): 1, (2, 0): -precision}, moments, count) / moments[2, 0]),
    }


def _error(polynomial: _Polynomial, moments: Doubles, count: float) -> float:
    """The standard error of its mean."""
    variance = sum(
        a * b * (moments[i + k, j + m] - moments[i, j] * moments[k, m])
        for ((i, j), a), ((k, m), b) in product(polynomial.items(), repeat=2)
    )
    return float(np.sqrt(np.maximum(variance, 0) / np.float64(count - 1)))
