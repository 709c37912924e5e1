"""Standard errors of functions of the parameters, by the delta method."""

import math
from collections.abc import Callable

import numpy as np

from likecore._data.inputs import Doubles
from likecore._engine.records import ERRORS, ESTIMATES, POINT, Records
from likecore._inference.derived.region import EPSILON

Function = Callable[[Doubles], Doubles]  # from the core's flat vector to a vector

_HALVINGS = 12


def delta_method(records: Records, function: Function, value: Doubles) -> tuple[Doubles, Doubles]:
    """The estimates and standard errors of a function that has `value` at the fit. NaN where there is none."""
    layout, point, errors = records.layout, records.block(POINT), records.block(ERRORS)
    low, high = (np.array(layout.family.edges(sign)) for sign in (-1, 1))
    # The largest share of a group takes up the others' steps.
    partners = {slot: group[np.argmax(point[group])] for group in layout._free_groups for slot in group}
    slopes: dict[int, Doubles] = {}
    unidentified, on_edge = np.zeros((2, len(value)), dtype=bool)
    for slot in layout.estimands.values():
        if partners.get(slot) == slot:
            continue
        direction = np.zeros(len(point))
        direction[slot] = 1
        if slot in partners:
            direction[partners[slot]] = -1
        if errors[slot] > 0:
            room = np.minimum(point - low, high - point)[direction != 0].min()
            step = 2.0 ** math.floor(math.log2(min(4 * errors[slot], room / 2)))  # a power of 2 is added exactly
            slopes[slot] = _slope(function, point, step * direction, value) * (errors[slot] / step)
        elif errors[slot] != 0:
            step = 1e-3 * (abs(point[slot]) or 1) * (1 if point[slot] < high[slot] - 1e-3 else -1)
            moves = ~np.isclose(function(point + step * direction), value, rtol=64 * EPSILON, atol=0)
            (unidentified if np.isnan(records.block(ESTIMATES)[slot]) else on_edge)[moves] = True
    slots, gradient = list(slopes), np.array(list(slopes.values())).reshape(len(slopes), len(value))
    correlation = records.covariance()[np.ix_(slots, slots)] / errors[slots] / errors[slots, None]
    np.fill_diagonal(correlation, 1)
    unit = abs(gradient).max(axis=0, initial=0)  # a variance can overflow where its root does not
    gradient /= np.where(unit > 0, unit, 1)
    se = unit * np.sqrt(np.maximum(np.einsum("ia,ij,ja->a", gradient, correlation, gradient), 0))
    undefined = unidentified | (on_edge & (se == 0)) | ~np.isfinite(value)
    return np.where(unidentified, np.nan, value), np.where(undefined, np.nan, se)


def _slope(function: Function, point: Doubles, step: Doubles, value: Doubles) -> Doubles:
    """Per `step`: the steadiest of Richardson's extrapolations of central differences. NaN for a step function."""
    shares = 2.0 ** -np.arange(_HALVINGS)[:, None]
    ahead, behind = (np.array([function(point + sign * share * step) for share in shares]) for sign in (1, -1))
    rounding = EPSILON * abs(value)
    exact = ((point + shares * step) - point)[:, step != 0] / (shares * step[step != 0])
    lost = np.where(abs(exact - 1).max(axis=1, keepdims=True) < 1e-3, 0, np.inf)
    column, candidates, doubts = (ahead - behind) / (2 * shares), [], []
    for order in range(1, 5):
        change = np.diff(column, axis=0)
        column = column[1:] + change / (4**order - 1)
        candidates.append(column)
        doubts.append(abs(change) + (rounding / shares + lost)[order:])
    best = np.nan_to_num(np.vstack(doubts), nan=np.inf).argmin(axis=0)
    changes = abs(np.stack([ahead, behind]) - value)
    least = np.where(changes > 0, changes, np.inf).min(axis=(0, 1))
    jumps = (changes[:, -1] == 0).any(axis=0) & (least > 16 * rounding) & (least < np.inf) & (lost[-1] == 0)
    return np.where(jumps, np.nan, np.vstack(candidates)[best, np.arange(len(value))])
