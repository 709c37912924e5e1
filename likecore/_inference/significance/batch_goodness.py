"""The p-values of `Fit.gof`, for a whole chunk at once."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from likecore._api.batch_results import Fits
from likecore._base.parallel import Stop
from likecore._data.inputs import Doubles
from likecore._engine.records import LOGLIK, POINT, Records
from likecore._inference.significance.classes import (
    ROUNDING,
    Ranges,
    classes_for,
    counts_in,
    require_chi_squared_reference,
)
from likecore._inference.significance.goodness import discrepancy
from likecore._inference.significance.result import chi_squared_tail
from likecore._models.composed.mixture import Mixture
from likecore._models.distribution import Discrete
from likecore._studies.estimands import distributions_at

_Counts = tuple[Doubles, Doubles, Any]  # observed, the logarithms of expected, and how many totals are fixed

_MOST_CLASSES = 2000  # beyond this, one sample is enough work for a call
_ROWS_PER_CALL = 512


def fit_pvalues(records: Records, statistic: str, stop: Stop, bins: Any = None, min_expected: Any = None) -> Doubles:
    """NaN for a sample with no estimates, or with no degrees of freedom left."""
    require_chi_squared_reference(records.model)
    statistics, df = fit_statistics(records, statistic, stop, bins, min_expected)
    return np.where(df > 0, chi_squared_tail(statistics, df), np.nan)


def fit_statistics(records: Records, statistic: str, stop: Stop, bins: Any, min_expected: Any) -> Doubles:
    """A row of statistics, and one of their degrees of freedom. NaN for a sample with no estimates."""
    model, layout = records.model, records.layout
    shape = layout.event_shape
    if model._counts_trials and (
        isinstance(model, Mixture) or layout.dimension >= math.prod(shape) - math.prod(shape[:-1])
    ):
        raise ValueError(f"{model!r} has no test of fit: give fit= a multinomial with the probabilities to test")
    found, fitted = np.full((2, len(records.rows)), np.nan), np.flatnonzero(~np.isnan(records.rows[:, LOGLIK]))
    if not fitted.size:
        return found
    fits = Fits(records)
    first = fits[int(fitted[0])]
    classes_for(first, bins, min_expected)  # checks the options
    count = _counter(records, classes_for(first, bins), bins, min_expected)
    step = _ROWS_PER_CALL if count else 1
    for rows in np.split(fitted, range(step, len(fitted), step)):
        stop.check()
        if count:
            observed, log_expected, totals = count(rows)
            if min_expected is not None:
                observed, log_expected = _pooled(observed, np.exp(log_expected), min_expected)
        else:
            fit = fits[int(rows[0])]
            classes = classes_for(fit, bins, min_expected)
            observed, log_expected = counts_in(classes, fit)
            totals = classes.totals(observed)
        df = np.count_nonzero(log_expected > -np.inf, axis=-1) - totals - layout.dimension
        found[0, rows], found[1, rows] = discrepancy(observed, log_expected, statistic), df
    return found


def _counter(records: Records, classes: Any, bins: Any, min_expected: Any) -> Callable[[Any], _Counts] | None:
    """How to count many samples' classes in one go, where there is a way. `classes` are one sample's."""
    model, samples = records.model, records.samples
    if model._counts_trials:
        return partial(_in_cells, records) if min_expected is None else None
    if isinstance(model, Mixture) or any(values.ndim for values in samples.known.values()):
        return None
    if np.ndim(bins) == 1:
        return partial(_between_cuts, records, classes) if len(classes.cuts) < _MOST_CLASSES else None
    if not isinstance(model, Discrete):
        return partial(_equiprobable, records, len(classes.cuts) + 1) if len(classes.cuts) < _MOST_CLASSES else None
    return partial(_by_value, records) if bins is None and np.ptp(samples.x) < _MOST_CLASSES else None


def _distributions(records: Records, rows: Any) -> Any:
    return distributions_at(records.model, records.layout, records.block(POINT)[rows, None])


def _values(records: Records, rows: Any) -> tuple[Any, Doubles]:
    """The samples' values and weights, with a row for each."""
    x, weights = records.samples.x, records.samples.weights
    if weights is None:
        return x[rows], np.ones((len(rows), x.shape[1]))
    return np.broadcast_to(x, (len(rows), len(x))), weights[rows]


def _tabulate(places: Any, weights: Doubles, size: int) -> Doubles:
    cells = places.astype(np.intp) + size * np.arange(len(places))[:, None]
    return np.bincount(cells.ravel(), weights.ravel(), size * len(places)).reshape(-1, size).astype(np.float64)


def _in_cells(records: Records, rows: Any) -> _Counts:
    observed = records.samples.x[rows].sum(axis=1, keepdims=True, dtype=np.float64)
    totals = observed.sum(axis=-1, keepdims=True)
    expected = totals * _distributions(records, rows).fix(trials=1).mean()
    flat = len(rows), -1
    return observed.reshape(flat), np.log(expected).reshape(flat), np.count_nonzero(totals.reshape(flat), axis=1)


def _between_cuts(records: Records, classes: Ranges, rows: Any) -> _Counts:
    x, weights = _values(records, rows)
    observed = _tabulate(np.searchsorted(classes.cuts, x, side="right"), weights, len(classes.cuts) + 1)
    logs = classes._log_probabilities(_distributions(records, rows))
    return observed, logs + np.log(weights.sum(axis=1, keepdims=True)), 1


def _equiprobable(records: Records, size: int, rows: Any) -> _Counts:
    x, weights = _values(records, rows)
    observed = _tabulate(np.minimum(size * _distributions(records, rows).cdf(x), size - 1), weights, size)
    return observed, np.log(np.broadcast_to(weights.sum(axis=1, keepdims=True) / size, observed.shape)), 1


def _by_value(records: Records, rows: Any) -> _Counts:
    """Each sample has a class for each count from its least to its greatest, and the end classes take the tails."""
    (x, weights), distributions = _values(records, rows), _distributions(records, rows)
    low = np.where(weights > 0, x, np.inf).min(axis=1, keepdims=True)
    high = np.where(weights > 0, x, -np.inf).max(axis=1, keepdims=True)
    values = np.arange(low.min(), high.max() + 1)
    observed = _tabulate(np.clip(x - values[0], 0, len(values) - 1), weights, len(values))
    logs = np.select(
        [(values < low) | (values > high), low == high, values == low, values == high],
        [-np.inf, 0, distributions.logcdf(low), distributions.logsf(high - 1)],
        distributions.logpmf(values),
    )
    return observed, logs + np.log(weights.sum(axis=1, keepdims=True)), 1


def _pooled(observed: Doubles, expected: Doubles, least: float) -> tuple[Doubles, Doubles]:
    """As `Ranges.pooled`: each run of classes moves into its lowest, and what is left over joins the last run."""
    counts = np.stack([observed, expected])
    last, rest = np.zeros(len(observed), dtype=np.intp), np.zeros((2, len(observed)))
    for column in reversed(range(observed.shape[1])):
        rest += counts[..., column]
        complete = rest[1] >= least * (1 - ROUNDING)
        counts[..., column], rest, last = rest * complete, rest * ~complete, np.where(complete, column, last)
    counts[:, np.arange(len(last)), last] += rest
    return counts[0], np.log(counts[1])
