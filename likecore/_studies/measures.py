"""Performance measures and their Monte Carlo standard errors, after Morris, White and Crowther (2019)."""

import math

import numpy as np

from _likecore.drivers.cover_curves import height_at
from likecore._base.status import STATUSES
from likecore._base.types import Doubles, Integers, Numbers
from likecore._studies.replicates.totals import MOST_PAIRED, TRUTH, Totals

RATES = "coverage_", "miss_", "rejection_", "bias_eliminated_coverage_"  # how their columns begin


class _Rows:
    """The sums of each scenario, model and estimand."""

    def __init__(self, totals: list[Totals]) -> None:
        self._rows = [(each, *names) for each in totals for names in each.truths()]
        self._keys = dict.fromkeys(key[2:] for each in totals for key in each.sums)
        self.reps = np.array([each.reps for each, _, _ in self._rows], dtype=np.int64)

    def methods(self, quantity: str) -> list[str]:
        return [method for each, method in self._keys if each == quantity]

    def fields(self, quantity: str, size: int, method: str = "") -> Doubles:
        """A vector for each of the quantity's `size` numbers, with NaN in the rows that lack it."""
        absent = (math.nan,) * size
        values = [
            each.sums.get((model, "" if quantity == "status" else estimand, quantity, method), absent)
            for each, model, estimand in self._rows
        ]
        return np.array(values, dtype=np.float64).reshape(-1, size).T

    def covering_mean(self, method: str) -> Doubles:
        """How many intervals cover the mean estimate."""
        counts = np.full(len(self._rows), np.nan)
        for row, (each, model, estimand) in enumerate(self._rows):
            count, mean, *_ = each.sums.get((model, estimand, "error", ""), (0, 0))
            if count:
                counts[row] = height_at(each.sums.get((model, estimand, "cover_curve", method), ()), mean)
        return counts


def measures(totals: list[Totals], drop_undefined: bool) -> dict[str, Numbers]:
    """Columns with one row per scenario, model and estimand."""
    rows = _Rows(totals)
    truth, bound, unit = rows.fields(TRUTH, 3)
    with np.errstate(all="ignore"):
        columns: dict[str, Numbers] = {"truth": truth, **_of_estimates(rows, truth, bound, unit)}
        for method in rows.methods("coverage"):
            covered, left, right, undefined = rows.fields("coverage", 4, method)
            counted = rows.reps - undefined if drop_undefined else rows.reps
            judged = np.where(np.isnan(truth), np.nan, counted)
            for name, count in (("coverage", covered), ("miss_left", left), ("miss_right", right)):
                columns |= _rate(f"{name}_{method}", count, judged)
            columns |= _rate(f"bias_eliminated_coverage_{method}", rows.covering_mean(method), counted)
            widths = rows.fields("width", 5, method)
            columns |= _measure(f"width_{method}", *(unit * each for each in _mean(widths)))
            columns[f"undefined_{method}"] = _whole(undefined)
            columns[f"unbounded_{method}"] = _whole(np.maximum(rows.reps - undefined - widths[0], 0))
        for test in rows.methods("rejection"):
            rejected, untested = rows.fields("rejection", 2, test)
            columns |= _rate(f"rejection_{test}", rejected, rows.reps - untested if drop_undefined else rows.reps)
            columns[f"untested_{test}"] = _whole(untested)
    columns |= {"reps": rows.reps, "estimates": _whole(rows.fields("error", 5)[0])}
    columns["standard_errors"] = _whole(rows.fields("squared_se", 5)[0])
    statuses = rows.fields("status", len(STATUSES))
    return columns | {f"n_{status}": _whole(counts) for status, counts in zip(STATUSES, statuses, strict=True)}


def matrices(totals: Totals, model: str) -> tuple[list[str], Doubles, Doubles]:
    """The estimands, their covariance and their mean squared error. Each entry is over the pairs that exist."""
    truths = totals.truths()
    names = [name for each, name in truths if each == model and (model, name, "error", "") in totals.sums]
    if len(names) > MOST_PAIRED:
        raise ValueError(f"{model} has {len(names)} estimands, but matrices are kept for at most {MOST_PAIRED}")
    sums = np.empty((len(names), len(names), 4))
    for row, name in enumerate(names):
        count, mean, squares, _, _ = totals.sums[model, name, "error", ""]
        sums[row, row] = count, mean, mean, squares
        for column in range(row):
            sums[row, column] = sums[column, row] = totals.sums[model, names[column], "product", name]
    counts, first, second, products = np.moveaxis(sums, -1, 0)
    truth, _, unit = np.reshape([truths[model, name] for name in names], (-1, 3)).T
    known = np.where(np.isfinite(truth), unit, np.nan)
    with np.errstate(all="ignore"):
        covariance = products / np.where(counts > 1, counts - 1, np.nan) * unit * unit[:, None]
        return names, covariance, (products / counts + first * second) * known * known[:, None]


def _of_estimates(rows: _Rows, truth: Doubles, bound: Doubles, unit: Doubles) -> dict[str, Doubles]:
    count, _, squares, cubes, fourths = moments = rows.fields("error", 5)
    offset, offset_error = _mean(moments)
    known = np.where(np.isfinite(truth), unit, np.nan)  # the unit of what needs a true value
    degrees = np.where(count > 1, count - 1, np.nan)
    second, third, fourth, variance = squares / count, cubes / count, fourths / count, squares / degrees
    # From the fourth moment, since estimators are often far from normal.
    variance_error = np.sqrt(np.maximum(fourth - variance**2 * (count - 3) / degrees, 0) / count)
    mse_error = np.sqrt(np.maximum(fourth - second**2 + 4 * offset * (third + offset * second), 0) / degrees)
    efficiency = bound / unit / unit / variance
    return {
        **_measure("mean", np.where(np.isfinite(truth), truth, 0) + unit * offset, unit * offset_error),
        **_measure("bias", known * offset, known * offset_error),
        **_measure("variance", variance * unit * unit, variance_error * unit * unit),
        **_root("empirical_se", variance, variance_error, unit),
        **_root("model_se", *_mean(rows.fields("squared_se", 5)), unit),
        **_relative_error(rows, variance, variance_error),
        **_measure("mse", (second + offset**2) * known * known, mse_error * known * known),
        "cramer_rao": bound,
        **_measure("efficiency", efficiency, efficiency * variance_error / variance),
    }


def _relative_error(rows: _Rows, variance: Doubles, variance_error: Doubles) -> dict[str, Doubles]:
    """Of the model's standard error. Its Monte Carlo error heeds that it often grows with the estimate."""
    errors, squared_ses = rows.fields("error", 5), rows.fields("squared_se", 5)
    mean_square, square_error = _mean(squared_ses)
    # The central sums of x**i * y**j, for an error x and a squared standard error y, over the replicates with both.
    mean, _, pairs, _, _, sum_xy, _, sum_xxy = rows.fields("error_and_se", 8)
    covariance = np.where(pairs == 0, 0, sum_xxy + 2 * (mean - errors[1]) * sum_xy) / errors[0] / squared_ses[0]
    spread = (square_error / mean_square) ** 2 + (variance_error / variance) ** 2
    spread -= 2 * covariance / mean_square / variance
    ratio = np.sqrt(mean_square / variance)
    return _measure("relative_se_error", ratio - 1, ratio * np.sqrt(np.maximum(spread, 0)) / 2)


def _measure(name: str, value: Doubles, error: Doubles) -> dict[str, Doubles]:
    return {name: value, f"{name}_mcse": error}


def _mean(moments: Doubles) -> tuple[Doubles, Doubles]:
    count, mean, squares, _, _ = moments
    return np.where(count > 0, mean, np.nan), np.sqrt(squares / np.where(count > 1, count - 1, np.nan) / count)


def _root(name: str, square: Doubles, error: Doubles, unit: Doubles) -> dict[str, Doubles]:
    return _measure(name, unit * np.sqrt(square), unit * np.where(error == 0, 0, error / 2 / np.sqrt(square)))


def _rate(name: str, count: Doubles, total: Numbers) -> dict[str, Doubles]:
    rate = count / total
    return _measure(name, rate, np.sqrt(rate * (1 - rate) / total))


def _whole(counts: Doubles) -> Integers:
    return np.nan_to_num(counts).astype(np.int64)
