"""Intervals for a function of the parameters, for the records of one fit or many."""

from collections.abc import Callable
from functools import partial

import numpy as np

from _likecore.drivers.inference import Fitted
from _likecore.drivers.regions import RegionSearches
from likecore._base.checks import warn
from likecore._base.kinds import kinds_of
from likecore._base.status import FitWarning
from likecore._base.types import Doubles, Mask, Shape
from likecore._engine.records import Records
from likecore._inference.derived.corners import at_corners, find_corners, with_ends_held
from likecore._inference.derived.delta import Function, errors_at_limits, estimate_at_maxima
from likecore._inference.derived.function import PointFunction
from likecore._inference.derived.limit import limits_among
from likecore._inference.derived.monotone import MonotoneMap
from likecore._inference.intervals import Ends, invert_test
from likecore._models.covariates.regression import family_of, varying_parts
from likecore._models.covariates.walls import walled_parameters

_FITS_PER_INTERVAL = 4  # in time, for each parameter
_COLUMNS = {-1: 0, 1: 1}  # of each side
_OPEN = np.array([-np.inf, np.inf])


def profile_ends(
    records: Records,
    function: PointFunction,
    critical: float | Doubles,  # or one for each sample
    sides: tuple[int, ...] = (-1, 1),
    monotone: MonotoneMap | None = None,
    *,
    parameter_ends: Ends | None = None,
    has_steps: Mask | None = None,
) -> Ends:
    """The function's extremes over each likelihood region, with the records' axis, if any, and then its own.

    They are those of Newton's method, for the parameter that the function is `monotone` in, or else for the function.
    Only what that leaves is searched for. A caller may already have that parameter's ends, or `has_steps`.
    What rests on an end of the support is NaN, with no warning.
    """
    ends = np.full((*function.shape, records.loglik.size, 2), np.nan)
    wanted = (records.has_estimates | records.ran_off).flatten()
    criticals = np.full(len(wanted), critical, float)
    if monotone is not None:
        if parameter_ends is None:
            parameter_ends = invert_test(records, "profile", np.array([monotone.slot]), critical, (-1, 1))
        ends[:], holds = monotone.interval(function, records, parameter_ends)
        ends[~holds] = np.nan
        wanted &= ~holds
    if wanted.any() and (is_end := find_corners(records).is_end & wanted[:, None]).any():
        _hold_ends_of_support(records, function, criticals, sides, is_end, ends)
        wanted &= ~is_end.any(axis=1)
    if (has_maximum := wanted & records.has_estimates.flatten()).any():
        has_steps = estimate_at_maxima(records, function).has_steps if has_steps is None else has_steps
        has_steps = np.reshape(has_steps, (len(wanted), *function.shape))
        for entry in np.ndindex(function.shape):
            is_smooth = has_maximum & ~has_steps[:, *entry]
            _step_to_ends(records, function, entry, criticals, is_smooth, ends[entry])
    lost = np.isnan(ends[..., 0]) & wanted
    if lost.any():
        _search_for_ends(records, function, criticals, sides, lost, ends)
    by_sample = np.moveaxis(ends, -2, 0) if records.is_batch else ends[..., 0, :]
    return {sign: by_sample[..., _COLUMNS[sign]] for sign in sides}


def _hold_ends_of_support(
    records: Records, function: PointFunction, criticals: Doubles, sides: tuple[int, ...], is_end: Mask, ends: Doubles
) -> None:
    """The chi-squared law holds only where their error is negligible, and there they may as well be known."""
    found, has_ends = estimate_at_maxima(records, function), is_end.any(axis=1)
    values, refused = (each.reshape(len(is_end), *function.shape) for each in (found.values, found.rests_on_end))
    by_sample = np.moveaxis(ends, -2, 0)
    by_sample[has_ends] = values[has_ends, ..., None]
    has_others = (is_end.sum(axis=1) < records.layout.dimension) & ~refused.reshape(len(is_end), -1).all(axis=1)
    for first, block, places in records.blocks_with(has_ends & has_others):
        for alike in kinds_of(places, [is_end[first : first + len(block.rows)]]):
            own = first + alike
            held = with_ends_held(block.take(alike), is_end[own[0]])
            for sign, each in profile_ends(held, function.for_samples(own), criticals[own], sides).items():
                by_sample[own, ..., _COLUMNS[sign]] = each
    by_sample[has_ends] = np.where(refused[has_ends, ..., None], np.nan, by_sample[has_ends])


def entry_of(function: Function, entry: Shape, points: Doubles) -> Doubles:
    return np.array(function(points)[entry])


def log_of(function: Function, entry: Shape, points: Doubles) -> Doubles:
    values = function(points)[entry]
    return np.log(np.where(values > 0, values, np.nan))


def revisit_serially(records: Records, action: Callable[[Fitted], int]) -> None:
    """On one thread, since a user's function need not be reentrant."""
    serial = records if records.in_simulation else records._replace(threads=1)
    serial.revisit(action, _FITS_PER_INTERVAL * records.layout.dimension)


def _step_to_ends(
    records: Records, function: PointFunction, entry: Shape, criticals: Doubles, wanted: Mask, ends: Doubles
) -> None:
    def step(target: Function, samples: Mask, found: Doubles) -> None:
        def solve(fitted: Fitted) -> int:
            return fitted.extremes(target, np.where(samples, criticals, 0), found, function.numbered)

        revisit_serially(records, solve)

    step(partial(entry_of, function, entry), wanted, ends)
    # A tail probability spans too many orders of magnitude for a quadratic, but its logarithm does not.
    if (left := wanted & np.isnan(ends[:, 0])).any():
        logs = np.full(ends.shape, np.nan)
        step(partial(log_of, function, entry), left, logs)
        ends[left] = np.exp(logs[left])


def _search_for_ends(
    records: Records, function: PointFunction, criticals: Doubles, sides: tuple[int, ...], lost: Mask, ends: Doubles
) -> None:
    """Through the whole region of each sample that has a `lost` entry."""
    wanted, centres = lost[..., None] & np.isin([-1, 1], sides), np.atleast_2d(records.point).copy()
    ends[wanted] = np.nan
    with np.errstate(all="ignore"):
        for limits in limits_among(records, records.ran_off & lost.reshape(-1, len(centres)).any(axis=0)):
            own = limits.numbers
            centres[own] = limits.back_to(criticals[own] ** 2 / 8)  # where the likelihood has a shape
            # The region includes the limit, so an end is infinite if the function runs off on any way there.
            is_open = (limits.values(function, errors_at_limits(limits, function))[..., None] == _OPEN).any(axis=-2)
            ends[..., own, :] = np.where(is_open & wanted[..., own, :], _OPEN, ends[..., own, :])
    may_cut, is_jagged = _corners_of_regions(records)
    left, found = (wanted & np.isnan(ends)).astype(float), ends.reshape(-1, 2 * len(centres))
    arrays = centres, criticals, may_cut.astype(float), (~is_jagged).astype(float), left.ravel(), found

    def entries(points: Doubles) -> Doubles:
        return np.ascontiguousarray(function(points)).ravel()

    revisit_serially(records, lambda fitted: RegionSearches(fitted, entries, function.numbered, *arrays).run())
    is_missing = (wanted & np.isnan(ends)).any(axis=-1)
    if records.in_simulation or not is_missing.any():
        return
    if (is_missing & is_jagged).any():
        warn(
            "an end of the interval is NaN: the confidence region of this Uniform regression has corners and is not "
            "convex, so no search can establish it; code the covariates so that the function is a coefficient",
            FitWarning,
        )
    else:
        warn(
            "an end of the interval could not be established, and is NaN: the function is undefined or too "
            "rough, or the likelihood is irregular, somewhere in the confidence region",
            FitWarning,
        )


def _corners_of_regions(records: Records) -> tuple[Mask, Mask]:
    """For each sample, whether its region has corners that planes can cut off; and whether it is jagged.

    A uniform regression's has a spur for each of many maxima. A simplex would take minutes, and prove nothing.
    """
    model, layout = records.model, records.layout
    has_corners = np.ravel(at_corners(records).any(axis=-1)) & (layout.dimension > 1)
    has_walls = bool(walled_parameters(model)) and layout.dimension > 1
    is_uniform = bool(varying_parts(model)) and family_of(model).specification.is_flat
    return (has_corners | has_walls) & (not layout.groups), has_corners & is_uniform
