"""Standard errors of functions of the parameters, by the delta method.

Points are the core's flat vectors, one in each row. A function's values have its entries first, and the points last.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from likecore._base.types import Doubles, Mask
from likecore._engine.records import Records
from likecore._models.layout import Layout

Function: TypeAlias = Callable[[Doubles], Doubles]  # NaN at a point where it has no value

EPSILON = 2.0**-52
_ROUNDING = 64 * EPSILON  # a smaller relative change is none
_FRACTIONS = 2.0 ** -np.arange(12)  # of the longest step
_AGREEMENT = 1e-6  # of two differences, which leaves about its square in their extrapolation
_ACCURACY = 1e-9  # that rounding must allow


def estimate_function(records: Records, function: Function) -> tuple[Doubles, Doubles]:
    """Its estimates and standard errors, with the records' axis, if any, and then its own."""
    fitted = records.has_estimates
    usable = records._replace(rows=records.rows[fitted])  # always with an axis of records
    arrays = usable.point, usable.errors, usable.covariance(), np.isnan(usable.estimates)
    with np.errstate(all="ignore"):
        found = np.array(delta_method(function, records.layout, *arrays, thorough=records.rows.ndim == 1))
    results = np.full((2, *np.shape(fitted), *found.shape[1:-1]), np.nan)
    results[:, fitted] = np.moveaxis(found, -1, 1)
    return results[0, ...], results[1, ...]


def delta_method(
    function: Function,
    layout: Layout,
    points: Doubles,
    errors: Doubles,
    covariances: Doubles,
    unidentified: Mask,
    *,
    thorough: bool,
) -> tuple[Doubles, Doubles]:
    """The function's estimates and standard errors. A slot whose error is NaN is on an edge, and is held there.

    Unless `thorough`, a derivative takes 4 calls of the function wherever those settle it, in place of 24.
    """
    values, slots = function(points), list(layout.estimands.values())
    room = np.minimum(points - layout.edges(-1), layout.edges(1) - points)
    gradient = np.zeros((len(slots), *values.shape))  # per standard error
    arbitrary, on_edge = np.zeros((2, *values.shape), dtype=bool)
    for index, slot in enumerate(slots):
        directions, error = _directions(layout, points, slot), errors[:, slot]
        moving = directions[:, slot] != 0
        if (rows := np.flatnonzero(moving & (error > 0))).size:
            longest = np.minimum(4 * error, room.min(axis=1, where=directions != 0, initial=np.inf) / 2)[rows]
            lengths = 2 ** np.floor(np.log2(longest))  # a power of 2 is added exactly
            differentiate = _steadiest_slopes if thorough else _quick_slopes
            slopes = differentiate(function, points[rows], lengths[:, None] * directions[rows], values[..., rows])
            gradient[index][..., rows] = slopes * (error[rows] / lengths)
        if (rows := np.flatnonzero(moving & np.isnan(error))).size:
            moved = function(_moved_inwards(points[rows], directions[rows], slot, layout.edges(1)[slot]))
            depends = ~np.isclose(moved, values[..., rows], rtol=_ROUNDING, atol=0)
            arbitrary[..., rows] |= depends & unidentified[rows, slot]
            on_edge[..., rows] |= depends
    se = _propagate(gradient, errors[:, slots], covariances[:, slots][:, :, slots])
    undefined = arbitrary | (on_edge & (se == 0)) | ~np.isfinite(values)
    return np.where(arbitrary, np.nan, values), np.where(undefined, np.nan, se)


def _directions(layout: Layout, points: Doubles, slot: int) -> Doubles:
    """Unit steps in one slot. The largest share of a group takes up the others' steps, and has none of its own."""
    directions = np.zeros_like(points)
    directions[:, slot] = 1
    for group in layout.free_groups:
        if slot in group:
            directions[np.arange(len(points)), group[points[:, group].argmax(axis=1)]] -= 1
    return directions


def _moved_inwards(points: Doubles, directions: Doubles, slot: int, high: float) -> Doubles:
    values = np.where(points[:, slot] == np.inf, 1e3, points[:, slot])
    lengths = 1e-3 * np.where(values == 0, 1, abs(values)) * np.where(values < high - 1e-3, 1, -1)
    moved = points + lengths[:, None] * directions
    moved[:, slot] = values + lengths
    return moved


def _propagate(gradient: Doubles, errors: Doubles, covariances: Doubles) -> Doubles:
    """In units of the largest term, since a variance can overflow where its root does not."""
    varying = (errors[:, :, None] > 0) & (errors[:, None, :] > 0)
    correlations = np.where(varying, covariances / errors[:, :, None] / errors[:, None, :], 0)
    np.einsum("rii->ri", correlations)[:] = 1
    unit = abs(gradient).max(axis=0, initial=0)
    scaled = gradient / np.where(unit > 0, unit, 1)
    return np.asarray(unit * np.sqrt(np.maximum(np.einsum("i...r,rij,j...r->...r", scaled, correlations, scaled), 0)))


def _either_side(function: Function, points: Doubles, steps: Doubles) -> Doubles:
    """The values ahead and behind, on the first axis. Any leading axes of `steps` come just before the last."""
    moved = np.stack([points + steps, points - steps])
    values = function(moved.reshape(-1, points.shape[1]))
    return np.moveaxis(values.reshape(*values.shape[:-1], *moved.shape[:-1]), values.ndim - 1, 0)


def _quick_slopes(function: Function, points: Doubles, steps: Doubles, values: Doubles) -> Doubles:
    """One extrapolation from the two shortest steps. Where that is in doubt, `_steadiest_slopes` decides."""
    entries, size = tuple(range(values.ndim - 1)), abs(values)
    short, shortest = _FRACTIONS[-2:]
    ahead, behind = _either_side(function, points, short * steps) - values
    first = (ahead - behind) / (2 * short)
    # Where a short step changes nothing, only a long one can tell a constant from a step function.
    flat = (abs(ahead) + abs(behind) <= _ROUNDING * size).all(axis=entries)
    fractions = np.where(flat, 1, shortest)
    ahead, behind = _either_side(function, points, fractions[:, None] * steps) - values
    second, change = (ahead - behind) / (2 * fractions), abs(ahead) + abs(behind)
    constant, jumps = flat & (change <= _ROUNDING * size), flat & (change > _AGREEMENT * size)
    agree = (abs(second - first) <= _AGREEMENT * abs(second)) & (ahead != 0) & (behind != 0)
    precise = EPSILON * size / shortest <= _ACCURACY * abs(second)
    settled = (constant | jumps | (agree & precise) | ~np.isfinite(values)).all(axis=entries)
    slopes = np.select([constant, jumps], [0, np.nan], second + (second - first) / 3)
    if (rows := np.flatnonzero(~settled | _are_rounded(points, shortest * steps))).size:
        slopes[..., rows] = _steadiest_slopes(function, points[rows], steps[rows], values[..., rows])
    return slopes


def _steadiest_slopes(function: Function, points: Doubles, steps: Doubles, values: Doubles) -> Doubles:
    """Per step: the steadiest of Richardson's extrapolations of central differences. NaN for a step function."""
    fractions, values = _FRACTIONS[:, None], values[..., None, :]
    halvings = fractions[..., None] * steps
    sides = _either_side(function, points, halvings)
    rounding, rounded = EPSILON * abs(values), _are_rounded(points, halvings)
    noise = np.where(rounded, np.inf, rounding / fractions)
    column, candidates, doubts = (sides[0] - sides[1]) / (2 * fractions), [], []
    for order in range(1, 5):
        change = np.diff(column, axis=-2)
        column = column[..., 1:, :] + change / (4**order - 1)
        candidates.append(column)
        doubts.append(abs(change) + noise[..., order:, :])
    best = np.nan_to_num(np.concatenate(doubts, axis=-2), nan=np.inf).argmin(axis=-2, keepdims=True)
    slopes = np.take_along_axis(np.concatenate(candidates, axis=-2), best, axis=-2)[..., 0, :]
    changes = abs(sides - values)
    flat = (changes[..., -1, :] == 0).any(axis=0) & ~rounded[-1]
    least = np.where(changes > 0, changes, np.inf).min(axis=(0, -2))
    return np.where(flat & (least > 16 * rounding[..., 0, :]) & (least < np.inf), np.nan, slopes)


def _are_rounded(points: Doubles, steps: Doubles) -> Mask:
    """Whether adding each step to its point loses too much of it."""
    return np.asarray((abs((points + steps) - points - steps) > 1e-3 * abs(steps)).any(axis=-1))
