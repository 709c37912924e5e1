"""The expected information of a scenario's sample, over all the core's parameters."""

import math
from typing import Any

import numpy as np

from _likecore.drivers import evaluate
from _likecore.drivers.surface import Quantity, Surface
from likecore._data.inputs import Doubles
from likecore._engine.samples import Samples
from likecore._models.covariates.regression import Regression
from likecore._models.distribution import Discrete, Distribution
from likecore._models.layout import symmetric_slots
from likecore._studies.designs import Censoring

_MOST_OUTCOMES = 4_000_000
_NEGLIGIBLE = 1e-15

# The tanh-sinh rule on (0, 1), which is not troubled by a score that is infinite at either end.
_STEPS = np.linspace(-3, 3, 49)
_SHARES = 1 / (1 + np.exp(-math.pi * np.sinh(_STEPS)))
_MASSES = np.cosh(_STEPS) * _SHARES * _SHARES[::-1]
_MASSES /= _MASSES.sum()


def sample_information(truth: Any, nobs: int, censoring: Censoring) -> Doubles:
    layout = truth._layout(truth._event_shape() or ())
    known = truth._known_columns({name: truth._values[name] for name in truth._constants}, None)
    known |= truth._columns if isinstance(truth, Regression) else {}
    fixed_times = [censoring] if isinstance(censoring, np.ndarray) else []
    columns, counts = _distinct_rows([*known.values(), *fixed_times], nobs)
    if censoring is None:
        arguments = [np.array([value]) for value in layout.given] + columns
        triangle = (counts[:, None] * evaluate.expected_information(layout.family, arguments, len(counts))).sum(axis=0)
    else:
        times = columns.pop() if fixed_times else censoring
        triangle = _censored_information(truth, dict(zip(known, columns, strict=True)), counts, times)
    return np.asarray(triangle[symmetric_slots(len(layout.given))])


def _distinct_rows(columns: list[Any], nobs: int) -> tuple[list[Doubles], Any]:
    if not any(map(np.ndim, columns)):
        return [np.array([value], dtype=np.float64) for value in columns], np.array([nobs])
    rows, counts = np.unique(np.array(np.broadcast_arrays(*columns), dtype=np.float64), axis=1, return_counts=True)
    return list(map(np.ascontiguousarray, rows)), counts


def _censored_information(truth: Any, known: dict[str, Doubles], counts: Any, censoring: Any) -> Doubles:
    """The observed information of every outcome, weighted by its probability. NaN if there are too many.

    Arrays run over the values, then the censoring times, then the distinct rows.
    """
    rows, size = truth._with_known(known), len(truth._layout().given)
    drawn = isinstance(censoring, Distribution)
    if _count_nodes(rows) * (_count_nodes(censoring) if drawn else 1) * len(counts) > _MOST_OUTCOMES:
        return np.full(size * (size + 1) // 2, np.nan)
    times, chances = _nodes(censoring, np.array([np.inf])) if drawn else (censoring[None], np.ones(1))
    times = np.broadcast_to(times, (len(times), len(counts)))
    values, masses = _nodes(rows, times)
    lower = np.concatenate([values, times[None]])
    upper = np.concatenate([values, np.full((1, *times.shape), np.inf)])
    weights = np.concatenate([masses, rows.sf(times)[None]]) * chances * counts
    possible = weights > _NEGLIGIBLE * counts
    known = {label: np.broadcast_to(each, weights.shape)[possible] for label, each in known.items()}
    ends = np.stack([lower[possible], upper[possible]], axis=-1)
    outcomes = Samples(ends, weights[possible], known, False, "the outcomes", (2,), censored=True)
    return -_derivatives(truth, outcomes)[1 + size :]


def _derivatives(truth: Any, sample: Samples) -> Doubles:
    """The log-likelihood, the score and the Hessian's lower triangle."""
    layout = sample.layout(truth)
    surface = Surface(layout.family, False, sample.native())
    return np.asarray(surface.evaluate(Quantity.DERIVATIVES, np.array([layout.given]))[0])


def _nodes(distribution: Any, limits: Doubles) -> tuple[Doubles, Doubles]:
    """Values up to each limit, along a new first axis, and the probabilities that they stand for."""
    column = (-1, *[1] * limits.ndim)
    if isinstance(distribution, Discrete):
        values = np.arange(*_likely_counts(distribution)).reshape(column) + np.zeros_like(limits)
        return values, np.where(values <= limits, distribution.pmf(values), 0)
    below = distribution.cdf(limits)
    return distribution.ppf(_SHARES.reshape(column) * below), _MASSES.reshape(column) * below


def _count_nodes(distribution: Any) -> float:
    return float(np.ptp(_likely_counts(distribution))) if isinstance(distribution, Discrete) else len(_SHARES)


def _likely_counts(distribution: Any) -> tuple[float, float]:
    return np.min(distribution.ppf(_NEGLIGIBLE)), np.max(distribution.isf(_NEGLIGIBLE)) + 1
