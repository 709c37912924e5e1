"""The limits of sequences, from a function's values at travels that double."""

import numpy as np

from likecore._base.types import Doubles, Indices

SAME_VALUE = 1e-6  # of a value, or of its standard error
_SETTLED = 1e-9  # of the same
_DRIFT = 1e-2  # of the same. A smaller change can come from rounding in the way's direction


def limits_of(values: Doubles, se: Doubles) -> Doubles:
    """Along the last axis. Far out a function may overflow to NaN, which says nothing."""
    is_missing = np.isnan(values)
    known = np.take_along_axis(values, is_missing.argsort(axis=-1, kind="stable"), axis=-1)
    count = (~is_missing).sum(axis=-1)
    last = _pick(known, count - 1)
    # The first value that has settled has the least rounding.
    before, value = known[..., :-1], known[..., 1:]
    after = np.concatenate([known[..., 2:], last[..., None]], axis=-1)
    after = np.where(np.isnan(after), last[..., None], after)
    changes, scales = abs(value - before), se[..., None]
    has_settled = np.isinf(value) | (np.maximum(changes, abs(after - value)) <= _SETTLED * (abs(value) + scales))
    settled = np.where(np.isinf(value), value, np.where(abs(after) > _SETTLED * scales, after, 0))
    return np.select(
        [count < 3, has_settled.any(axis=-1)],
        [np.where(np.isinf(last), last, np.nan), _pick(settled, has_settled.argmax(axis=-1))],
        _extrapolated(known, count, se),
    )


def _extrapolated(known: Doubles, count: Indices, se: Doubles) -> Doubles:
    """For sequences that have not settled. Each has `count` values, and then NaN."""
    first, second, last = (_pick(known, count - back) for back in (3, 2, 1))
    ratio = np.where(second != first, (last - second) / (second - first), np.nan)
    aitken = last + (last - second) * ratio / (1 - ratio)
    changes = np.nan_to_num(abs(np.diff(known, axis=-1)), nan=np.inf, posinf=np.inf)
    steadiest = _pick(known, changes.argmin(axis=-1))
    return np.select(
        [
            abs(last) <= _SETTLED * abs(second),
            (ratio >= 0) & (ratio < 0.99),
            (ratio > 0) & (abs(last - first) > _DRIFT * (abs(first) + se)),
            changes.min(axis=-1) <= SAME_VALUE * (abs(steadiest) + se),
        ],
        [0, np.where(abs(aitken) <= 1e-3 * abs(last), 0, aitken), np.copysign(np.inf, last - second), steadiest],
        np.nan,
    )


def _pick(values: Doubles, places: Indices) -> Doubles:
    return np.take_along_axis(values, places[..., None], axis=-1)[..., 0]
