"""Where each of many costly functions of one variable first rises through 0. One call serves a step of them all."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from likecore._base.types import Doubles, Indices


def first_crossings(
    functions: Callable[[Doubles, Indices], Doubles], grid: Sequence[float], firsts: Doubles, tolerance: float
) -> Doubles:
    """`functions(x, chosen)` gives the chosen ones' values, which at the grid's start are the negative `firsts`.

    A crossing is infinite if the grid ends before it, and NaN if a value on the way is.
    """
    found, left, values = np.full(len(firsts), np.inf), np.arange(len(firsts)), firsts
    brackets = []  # a column for each function: its number, and the place and value of each end
    for low, high in pairwise(grid):
        if left.size:
            before, values = values, functions(np.full(len(left), float(high)), left)
            brackets.append(np.array(np.broadcast_arrays(left, high, values, low, before))[:, ~(values <= 0)])
            left, values = left[values <= 0], values[values <= 0]
    numbers, *ends = np.concatenate(brackets, axis=1)
    chosen = numbers.astype(np.intp)
    found[chosen] = _refine(lambda x, own: functions(x, chosen[own]), np.array(ends), tolerance)
    return found


def _refine(functions: Callable[[Doubles, Indices], Doubles], ends: Doubles, tolerance: float) -> Doubles:
    """By Chandrupatla's (1997) method: inverse quadratic interpolation where that is safe, and otherwise bisection."""
    found, left = np.full(ends.shape[1], np.nan), np.arange(ends.shape[1])
    new, at_new, far, at_far = ends
    shares = at_new / (at_new - at_far)  # of the way from the newest point to the far end of its bracket
    while True:
        is_done = np.isnan(at_new) | (abs(far - new) < 2 * tolerance)
        found[left[is_done]] = np.where(abs(at_far) < abs(at_new), far, new + 0 * at_new)[is_done]
        left, new, at_new, far, at_far, shares = (each[~is_done] for each in (left, new, at_new, far, at_far, shares))
        if not left.size:
            return found
        least = tolerance / abs(far - new)
        trial = new + np.clip(shares, least, 1 - least) * (far - new)
        at_trial = functions(trial, left)
        keeps_side = (at_trial > 0) == (at_new > 0)
        old, at_old = np.where(keeps_side, [new, at_new], [far, at_far])
        far, at_far = np.where(keeps_side, [far, at_far], [new, at_new])
        new, at_new = trial, at_trial
        with np.errstate(all="ignore"):
            place, height = (new - far) / (old - far), (at_new - at_far) / (at_old - at_far)
            shares = at_new / (at_far - at_new) * at_old / (at_far - at_old)
            shares += (old - new) / (far - new) * at_new / (at_old - at_new) * at_far / (at_old - at_far)
        shares = np.where((height**2 < place) & ((1 - height) ** 2 < 1 - place), shares, 0.5)
