"""The saturated model: every row's own maximum along one parameter, for all the rows at once."""

import math
from collections.abc import Callable

import numpy as np

from likecore._base.types import Doubles

_GOLDEN = (3 - math.sqrt(5)) / 2
_ROUNDING = 1e-15
_MOST_SECTIONS = 150
_LARGEST_LOGARITHM = 700
_DOUBLINGS_OF_A_LOGARITHM = 8  # which multiply the parameter by 1e222
_DOUBLINGS_OF_A_LOCATION = 60


def greatest_gains(
    loglik: Callable[[Doubles], Doubles], start: Doubles, step: float, ceilings: Doubles, is_location: bool
) -> tuple[Doubles, Doubles]:
    """For rows with one peak each: the move from `start` to it, and the rise. One that rises for ever gets its ceiling.

    Steps double until they bracket the peak, and golden sections then close in on it.
    """
    start = start if is_location else np.clip(start, -_LARGEST_LOGARITHM, _LARGEST_LOGARITHM)

    def heights(moves: Doubles) -> Doubles:
        return np.fmax(loglik(start + moves), -np.inf)  # NaN is no better than impossible

    moves = np.outer([-step, 0, step], np.ones(len(start)))  # the best so far, between two that are no higher
    values = np.array([heights(each) for each in moves])
    first = values[1].copy()
    turned = values[0] > values[2]
    moves[:, turned], values[:, turned] = moves[::-1, turned], values[::-1, turned]
    for _ in range(_DOUBLINGS_OF_A_LOCATION if is_location else _DOUBLINGS_OF_A_LOGARITHM):
        if not (rising := values[2] > values[1]).any():
            break
        further = np.where(rising, 2 * moves[2], moves[1])
        moves = np.where(rising, [*moves[1:], further], moves)
        values = np.where(rising, [*values[1:], heights(further)], values)
    endless = values[2] > values[1] + 1e-9

    (one, best, other), (at_one, top, at_other) = moves, values
    for _ in range(_MOST_SECTIONS):
        is_level = top - np.minimum(at_one, at_other) <= _ROUNDING * (1 + abs(top))
        if (endless | is_level | (abs(other - one) <= _ROUNDING * (step + abs(start + best)))).all():
            break
        swap = abs(one - best) > abs(other - best)  # so that `other` is the further end
        one, other, at_one, at_other = np.where(swap, [other, one, at_other, at_one], [one, other, at_one, at_other])
        trial = best + _GOLDEN * (other - best)
        height = heights(trial)
        one, best, other, at_one, top, at_other = np.where(
            height > top, [best, trial, other, top, height, at_other], [one, best, trial, at_one, top, height]
        )
    return best, np.where(endless, ceilings, top) - first
