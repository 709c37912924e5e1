"""Standard errors of functions of the parameters, by the delta method.

Points are the core's flat vectors, one in each row. A function's values have its entries first, and the points last.
"""

from collections.abc import Callable
from itertools import compress
from typing import NamedTuple, TypeAlias

import numpy as np

from _likecore.drivers.slopes import steadiest_slopes
from likecore._base.types import Doubles, Indices, Mask
from likecore._engine.records import Records
from likecore._inference.derived.corners import at_corners, dependence
from likecore._inference.derived.function import PointFunction
from likecore._inference.derived.limit import Limits, limits_among
from likecore._models.layout import Layout

Function: TypeAlias = Callable[[Doubles], Doubles]  # NaN at a point where it has no value

EPSILON = 2.0**-52
_ROUNDING = 64 * EPSILON  # a smaller relative change is none
_FRACTIONS = 2.0 ** -np.arange(12)  # of the longest step
_AGREEMENT = 1e-6  # of two differences, which leaves about its square in their extrapolation
_ACCURACY = 1e-9  # that rounding must allow
_MOST_VALUES = 2**16  # in the points that are differentiated together, unless one slot has more


class Estimate(NamedTuple):
    values: Doubles
    se: Doubles
    has_steps: Mask  # whether it jumps within a few standard errors
    parameters: list[str]  # the labels of those that any value was seen to depend on
    rests_on_end: Mask  # of the support, so that it has no interval


def estimate_function(records: Records, function: PointFunction) -> Estimate:
    """Its arrays have the records' axis, if any, and then the function's own."""
    found = estimate_at_maxima(records, function)
    with np.errstate(all="ignore"):
        for limits in limits_among(records, records.ran_off):
            se = errors_at_limits(limits, function)
            values = limits.value(function, se)
            at = limits.numbers if records.is_batch else np.newaxis
            found.values[at] = np.moveaxis(values, -1, 0)
            found.se[at] = np.moveaxis(np.where(np.isfinite(values), se, np.nan), -1, 0)
    return found


def estimate_at_maxima(records: Records, function: PointFunction) -> Estimate:
    """NaN for a fit that has no maximum."""
    fitted = records.has_estimates
    usable = records._replace(rows=records.rows[fitted])  # always with an axis of records
    points = function.as_taken(usable.point, np.flatnonzero(fitted))
    arrays = points, usable.errors, usable.covariance(), np.isnan(usable.estimates)
    with np.errstate(all="ignore"):
        *found, parameters, _ = delta_method(function, records.layout, *arrays, thorough=not records.is_batch)
    results = np.full((3, *np.shape(fitted), *found[0].shape[:-1]), np.nan)
    results[:, fitted] = [each.transpose(-1, *range(each.ndim - 1)) for each in found]
    values, se, on_end = results[0, ...], results[1, ...], np.zeros(results.shape[1:], dtype=bool)
    if at_corners(records).any():
        with np.errstate(all="ignore"):
            on_kink, on_end = dependence(records, function, values, se)
        se[on_kink | on_end] = np.nan
    return Estimate(values, se, results[2, ...] == 1, parameters, on_end)


def errors_at_limits(limits: Limits, function: PointFunction) -> Doubles:
    """The standard errors in the limiting models. NaN if one is 0, or still changes on the way there."""
    places = [limits.onwards(share) for share in (0, 0.25)]
    points, covariances = np.concatenate(places), np.concatenate([limits.covariances(each) for each in places])
    errors, unidentified = np.sqrt(np.einsum("rii->ri", covariances)), np.zeros(points.shape, dtype=bool)
    points = function.as_taken(points, np.tile(limits.numbers, 2))
    found = delta_method(function, limits.records.layout, points, errors, covariances, unidentified, thorough=False)
    here, further = np.split(found.se, 2, axis=-1)
    return np.where((here > 0) & np.isclose(here, further, 1e-4, 0), here, np.nan)


def delta_method(
    function: Function,
    layout: Layout,
    points: Doubles,
    errors: Doubles,
    covariances: Doubles,
    unidentified: Mask,
    *,
    thorough: bool,
) -> Estimate:
    """The function's estimates and standard errors. A slot whose error is NaN is on an edge, and is held there.

    Unless `thorough`, a derivative takes 4 calls of the function wherever those settle it, in place of 24.
    """
    values, slots = function(points), np.array(list(layout.estimands.values()), dtype=np.intp)
    parameters_only = points[:, : len(layout.given)]  # what follows them is never moved
    room = np.minimum(parameters_only - layout.edges(-1), layout.edges(1) - parameters_only)
    gradient = np.zeros((*values.shape, len(slots)), order="F")  # per standard error
    on_edge = np.zeros_like(gradient, dtype=bool)
    partners, own_errors = _partners(layout, points)[:, slots], errors[:, slots]
    differentiate = _steadiest_slopes if thorough else _quick_slopes
    rows, columns = np.nonzero((own_errors > 0) & (partners != slots))
    together = max(_MOST_VALUES // points.shape[1], len(points))
    for first in range(0, len(rows), together):
        row, column = rows[first : first + together], columns[first : first + together]
        slot, partner, error = slots[column], partners[row, column], own_errors[row, column]
        least_room = np.minimum(room[row, slot], room[row, np.where(partner < 0, slot, partner)])
        longest = np.minimum(4 * error, least_room / 2)
        lengths = 2 ** np.floor(np.log2(longest))  # a power of 2 is added exactly
        steps = _steps(points.shape[1], slot, partner, lengths)
        slopes = differentiate(function, points.take(row, axis=0), steps, values[..., row])
        gradient[..., row, column] = slopes * (error / lengths)
    held = np.isnan(own_errors) & (partners != slots)
    for column in held.any(axis=0).nonzero()[0]:
        row, slot = np.flatnonzero(held[:, column]), slots[column]
        directions = _steps(points.shape[1], slot, partners[row, column], np.ones(len(row)))
        moved = function(_moved_inwards(points[row], directions, slot, layout.edges(1)[slot]))
        on_edge[..., row, column] = ~np.isclose(moved, values[..., row], rtol=_ROUNDING, atol=0)
    se = _propagate(gradient, own_errors, covariances[:, slots[:, None], slots])
    arbitrary = (on_edge & unidentified[:, slots]).any(axis=-1)
    undefined = arbitrary | (on_edge.any(axis=-1) & (se == 0)) | ~np.isfinite(values)
    counts = on_edge | np.isnan(gradient) | (abs(gradient) > _AGREEMENT * se[..., None])
    parameters = list(compress(layout.estimands, np.ravel(counts.any(axis=tuple(range(values.ndim))))))
    values, has_steps = np.where(arbitrary, np.nan, values), np.isnan(se)
    return Estimate(values, np.where(undefined, np.nan, se), has_steps, parameters, np.zeros_like(has_steps))


def _partners(layout: Layout, points: Doubles) -> Indices:
    """For each share, the largest of its group, which takes up the others' steps and has none of its own; or -1."""
    partners = np.full(points.shape, -1)
    for group in layout.free_groups:
        partners[:, group] = group[points[:, group].argmax(axis=1), None]
    return partners


def _steps(size: int, slots: Indices, partners: Indices, lengths: Doubles) -> Doubles:
    """One in each row."""
    steps, rows = np.zeros((len(partners), size)), np.arange(len(partners))
    steps[rows, partners] = np.where(partners < 0, 0, -lengths)
    steps[rows, slots] = lengths
    return steps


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
    unit = abs(gradient).max(axis=-1, initial=0)
    scaled = gradient / np.where(unit > 0, unit, 1)[..., None]
    return np.asarray(unit * np.sqrt(np.maximum(np.einsum("...ri,rij,...rj->...r", scaled, correlations, scaled), 0)))


def _either_side(function: Function, points: Doubles, steps: Doubles) -> Doubles:
    """The values ahead and behind, on the first axis."""
    return np.array([function(points + steps), function(points - steps)])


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
    halvings = _FRACTIONS[:, None, None] * steps
    sides = function(np.concatenate([points + halvings, points - halvings]).reshape(-1, points.shape[1]))
    sides, rounded = sides.reshape(-1, 2, len(_FRACTIONS), len(points)), _are_rounded(points, halvings)
    return steadiest_slopes(sides, values.reshape(-1, len(points)), rounded.view(np.uint8)).reshape(values.shape)


def _are_rounded(points: Doubles, steps: Doubles) -> Mask:
    """Whether adding each step to its point loses too much of it."""
    return np.asarray((abs((points + steps) - points - steps) > 1e-3 * abs(steps)).any(axis=-1))
