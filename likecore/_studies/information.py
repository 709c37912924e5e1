"""The expected information of a scenario's sample, over all the core's parameters."""

import math
from typing import cast

import numpy as np

from _likecore.drivers import evaluate
from _likecore.drivers.surface import Quantity, Surface
from likecore._base.types import Doubles, Value
from likecore._engine.samples import Samples
from likecore._models.covariates.regression import columns_of, distribution_given
from likecore._models.distribution import Discrete
from likecore._models.layout import symmetric_slots
from likecore._models.model import Model, constants_of, known_columns, layout_of
from likecore._models.univariate import Univariate, as_univariate
from likecore._studies.designs import Censoring

_MOST_OUTCOMES = 4_000_000
_NEGLIGIBLE = 1e-15

# The tanh-sinh rule on (0, 1), which is not troubled by a score that is infinite at either end.
_STEPS = np.linspace(-3, 3, 49)
_SHARES = 1 / (1 + np.exp(-math.pi * np.sinh(_STEPS)))
_MASSES = np.cosh(_STEPS) * _SHARES * _SHARES[::-1]
_MASSES /= _MASSES.sum()


def sample_information(truth: Model, nobs: int, censoring: Censoring) -> Doubles:
    layout = layout_of(truth)
    known: dict[str, Value] = {**known_columns(truth, constants_of(truth), None), **columns_of(truth)}
    fixed_times = [censoring] if isinstance(censoring, np.ndarray) else []
    columns, counts = _distinct_rows([*known.values(), *fixed_times], nobs)
    if censoring is None:
        arguments = [np.array([value]) for value in layout.given] + columns
        triangle = (counts[:, None] * evaluate.expected_information(layout.family, arguments, len(counts))).sum(axis=0)
    else:
        times = columns.pop() if fixed_times else censoring
        triangle = _censored_information(truth, dict(zip(known, columns, strict=True)), counts, times)
    return np.asarray(triangle[symmetric_slots(len(layout.given))])


def _distinct_rows(columns: list[Value], nobs: int) -> tuple[list[Doubles], Doubles]:
    if not any(map(np.ndim, columns)):
        return [np.array([value], dtype=np.float64) for value in columns], np.array([float(nobs)])
    rows, counts = np.unique(np.array(np.broadcast_arrays(*columns), dtype=np.float64), axis=1, return_counts=True)
    return list(map(np.ascontiguousarray, rows)), counts.astype(np.float64)


def _censored_information(
    truth: Model, known: dict[str, Doubles], counts: Doubles, censoring: Doubles | Univariate
) -> Doubles:
    """The observed information of every outcome, weighted by its probability. NaN if there are too many.

    Arrays run over the values, then the censoring times, then the distinct rows.
    """
    rows, size = as_univariate(distribution_given(truth, known)), len(layout_of(truth).given)
    count_of_times = 1 if isinstance(censoring, np.ndarray) else _count_nodes(censoring)
    if _count_nodes(rows) * count_of_times * len(counts) > _MOST_OUTCOMES:
        return np.full(size * (size + 1) // 2, np.nan)
    if isinstance(censoring, np.ndarray):
        times, chances = censoring[None], np.ones(1)
    else:
        times, chances = _nodes(censoring, np.array([np.inf]))
    times = np.broadcast_to(times, (len(times), len(counts)))
    values, masses = _nodes(rows, times)
    lower = np.concatenate([values, times[None]])
    upper = np.concatenate([values, np.full((1, *times.shape), np.inf)])
    weights = np.concatenate([masses, [rows.sf(times)]]) * chances * counts
    possible = weights > _NEGLIGIBLE * counts
    known = {label: np.broadcast_to(each, weights.shape)[possible] for label, each in known.items()}
    ends = np.stack([lower[possible], upper[possible]], axis=-1)
    outcomes = Samples(ends, weights[possible], known, False, "the outcomes", (2,), censored=True)
    layout = outcomes.layout(truth)
    surface = Surface(layout.family, False, outcomes.native())
    return -surface.evaluate(Quantity.DERIVATIVES, np.array([layout.given]))[0, 1 + size :]  # after the value and score


def _nodes(distribution: Univariate, limits: Doubles) -> tuple[Doubles, Doubles]:
    """Values up to each limit, along a new first axis, and the probabilities that they stand for."""
    column = (-1, *[1] * limits.ndim)
    if distribution.specification.support.discrete:
        values = np.arange(*_likely_counts(distribution)).reshape(column) + np.zeros_like(limits)
        return values, np.where(values <= limits, cast(Discrete, distribution).pmf(values), 0)
    below = distribution.cdf(limits)
    return np.asarray(distribution.ppf(_SHARES.reshape(column) * below)), _MASSES.reshape(column) * below


def _count_nodes(distribution: Univariate) -> float:
    return float(np.ptp(_likely_counts(distribution))) if distribution.specification.support.discrete else len(_SHARES)


def _likely_counts(distribution: Univariate) -> tuple[float, float]:
    return np.min(distribution.ppf(_NEGLIGIBLE)), np.max(distribution.isf(_NEGLIGIBLE)) + 1
