"""Intervals for a function of the parameters, for the records of one fit or many."""

from collections.abc import Callable
from functools import partial

import numpy as np

from _likecore.drivers.inference import Fitted
from _likecore.inference.profiler import Remark
from likecore._base.checks import warn
from likecore._base.status import FitWarning
from likecore._base.types import Doubles, Mask, Shape
from likecore._engine.records import Records, report
from likecore._inference.derived.corners import at_corners, find_corners, with_ends_held
from likecore._inference.derived.cuts import extremes_by_cuts
from likecore._inference.derived.delta import Function, errors_at_limits, estimate_at_maxima
from likecore._inference.derived.extremes import extremes
from likecore._inference.derived.function import PointFunction, of_sample
from likecore._inference.derived.limit import Limits
from likecore._inference.derived.monotone import MonotoneMap
from likecore._inference.derived.region import Region
from likecore._inference.intervals import Ends, invert_test, quiet_profile_ends
from likecore._models.covariates.regression import family_of, varying_parts

_FITS_PER_INTERVAL = 4  # in time, for each parameter
_COLUMNS = {-1: 0, 1: 1}  # of each side


def profile_ends(
    records: Records,
    function: PointFunction,
    critical: float,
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
    if monotone is not None:
        if parameter_ends is None:
            parameter_ends = invert_test(records, "profile", np.array([monotone.slot]), critical, (-1, 1))
        ends[:], holds = monotone.interval(function, records, parameter_ends)
        ends[~holds] = np.nan
        wanted &= ~holds
    if wanted.any() and (is_end := find_corners(records).is_end & wanted[:, None]).any():
        _hold_ends_of_support(records, function, critical, sides, is_end, ends)
        wanted &= ~is_end.any(axis=1)
    if (has_maximum := wanted & records.has_estimates.flatten()).any():
        has_steps = estimate_at_maxima(records, function).has_steps if has_steps is None else has_steps
        has_steps = np.reshape(has_steps, (len(wanted), *function.shape))
        for entry in np.ndindex(function.shape):
            is_smooth = has_maximum & ~has_steps[:, *entry]
            _step_to_ends(records, function, entry, critical, is_smooth, ends[entry])
    lost = np.isnan(ends[..., 0]) & wanted
    if lost.any():
        _search_for_ends(records, function, critical, sides, lost, ends)
    by_sample = np.moveaxis(ends, -2, 0) if records.is_batch else ends[..., 0, :]
    return {sign: by_sample[..., _COLUMNS[sign]] for sign in sides}


def _hold_ends_of_support(
    records: Records, function: PointFunction, critical: float, sides: tuple[int, ...], is_end: Mask, ends: Doubles
) -> None:
    """The chi-squared law holds only where their error is negligible, and there they may as well be known."""
    found = estimate_at_maxima(records, function)
    values, refused = (each.reshape(len(is_end), *function.shape) for each in (found.values, found.rests_on_end))
    for sample in np.flatnonzero(is_end.any(axis=1)).tolist():
        own = dict.fromkeys(sides, values[sample])
        if not refused[sample].all() and is_end[sample].sum() < records.layout.dimension:
            held = with_ends_held(records.member(sample), is_end[sample])
            own = profile_ends(held, function.for_sample(sample), critical, sides)
        for sign in sides:
            ends[..., sample, _COLUMNS[sign]] = np.where(refused[sample], np.nan, own[sign])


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
    records: Records, function: PointFunction, entry: Shape, critical: float, wanted: Mask, ends: Doubles
) -> None:
    def step(target: Function, samples: Mask, found: Doubles) -> None:
        def solve(fitted: Fitted) -> int:
            return fitted.extremes(target, critical, samples.astype(float), found, function.numbered)

        revisit_serially(records, solve)

    step(partial(entry_of, function, entry), wanted, ends)
    # A tail probability spans too many orders of magnitude for a quadratic, but its logarithm does not.
    if (left := wanted & np.isnan(ends[:, 0])).any():
        logs = np.full(ends.shape, np.nan)
        step(partial(log_of, function, entry), left, logs)
        ends[left] = np.exp(logs[left])


def _has_jagged_region(fit: Records) -> bool:
    """A uniform regression's has a spur for each of many maxima. A simplex would take minutes, and prove nothing."""
    is_uniform = bool(varying_parts(fit.model)) and family_of(fit.model).specification.is_flat
    return is_uniform and fit.layout.dimension > 1 and bool(at_corners(fit).any())


def _search_for_ends(
    records: Records, function: PointFunction, critical: float, sides: tuple[int, ...], lost: Mask, ends: Doubles
) -> None:
    """Through the whole region of each sample that has a `lost` entry."""
    slots = list(records.layout.estimands.values())
    met_higher_maximum = was_refused = False
    for sample in np.unique(lost.nonzero()[-1]).tolist():
        fit, entries = records.member(sample), lost[..., sample]
        own = of_sample(function, sample)
        with np.errstate(all="ignore"):
            limit = Limits(fit.as_batch(), np.array([sample])) if fit.ran_off else None
            centre = limit.back_to(critical**2 / 8)[0] if limit else fit.point  # where the likelihood has a shape
            region = Region(fit, centre, critical, *quiet_profile_ends(fit, slots, critical))
            # The region includes the limit, so an end is infinite if the function runs off on any way there.
            limits = np.empty(0)
            if limit:
                limits = limit.values(function, errors_at_limits(limit, function))[..., 0, :]
            for sign in sides:
                is_open = (limits == sign * np.inf).any(axis=-1)
                found = extremes_by_cuts(fit, region, own, entries & ~is_open, sign)
                left = entries & ~is_open & np.isnan(found)
                if left.any() and _has_jagged_region(fit):
                    was_refused = True
                elif left.any():
                    found = np.where(left, extremes(region, own, left, (sign,))[sign], found)
                np.copyto(ends[..., sample, _COLUMNS[sign]], np.where(is_open, sign * np.inf, found), where=entries)
        met_higher_maximum |= region.met_higher_maximum
    if records.in_simulation:
        return
    if met_higher_maximum:
        report(Remark.HIGHER_MAXIMUM)
    if was_refused:
        warn(
            "an end of the interval is NaN: the confidence region of this Uniform regression has corners and is not "
            "convex, so no search can establish it; code the covariates so that the function is a coefficient",
            FitWarning,
        )
    elif any(np.isnan(ends[lost, _COLUMNS[sign]]).any() for sign in sides):
        warn(
            "an end of the interval could not be established, and is NaN: the function is undefined or too "
            "rough, or the likelihood is irregular, somewhere in the confidence region",
            FitWarning,
        )
