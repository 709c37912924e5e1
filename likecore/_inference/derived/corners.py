"""Estimates at a kink, a link's wall or an end of the support, which vary but have no standard error."""

from typing import NamedTuple

import numpy as np

from _likecore.drivers.irregularities import probe_corners
from likecore._base.types import Doubles, Mask
from likecore._engine.fitting import record_fits
from likecore._engine.records import Records
from likecore._inference.derived.function import PointFunction
from likecore._models.covariates.regression import varying_parts
from likecore._models.covariates.walls import walled_parameters

_FITS_PER_PROBE = 4  # in time
_REACHES = 4  # an end is within so many of its estimate 98% of the time
_NEGLIGIBLE = 0.15  # of a standard error. An end's error of that mean size costs a 95% interval half a point
_NO_EFFECT = 1e-7  # of a standard error


class Corners(NamedTuple):
    """Each has a row for each fit, and a column for each slot."""

    is_end: Mask  # of the support
    reach: Doubles  # 1 over the log-likelihood's slope, signed towards its gentler side. 0 where there is no corner


def at_corners(records: Records) -> Mask:
    """For each slot, whether its estimate is inside its range, and yet has no standard error."""
    layout, estimates = records.layout, records.estimates
    found = np.isnan(records.errors) & np.isnan(layout.given) & records.has_estimates[..., None]
    if found.any():
        found &= (layout.edges(-1) < estimates) & (estimates < layout.edges(1))
        for group in layout.groups:  # a share can be held by the others' edges
            found[..., group] = False
    return np.asarray(found)


def find_corners(records: Records) -> Corners:
    """From the likelihood itself, since a user's family need not declare its ends."""
    suspects = np.atleast_2d(at_corners(records))
    is_walled = np.zeros(suspects.shape[1], dtype=bool)
    for name in walled_parameters(records.model):
        for label in varying_parts(records.model)[name].coefficients(name):
            is_walled[records.layout.slots[label]] = True
    is_end, reach = np.zeros((2, *suspects.shape))
    if suspects.any():
        wanted = suspects.astype(float)
        records.revisit(lambda fitted: probe_corners(fitted, wanted, is_end, reach), _FITS_PER_PROBE)
    return Corners((is_end > 0) & ~is_walled, reach)  # the link bounds those, and not the data


def dependence(records: Records, function: PointFunction, values: Doubles, se: Doubles) -> tuple[Mask, Mask]:
    """Whether each value rests on a kink, and on an end, so that `se`, which holds them fixed, is too small.

    A kink varies as much as a regular parameter. An end varies by about its reach, which may be negligible. But the
    slopes of several corners, such as a regression's, do not show how far they can move together.
    """
    is_end, reach = find_corners(records)
    shape, points = values.shape, np.atleast_2d(records.point)
    values, se = (np.moveaxis(each.reshape(len(points), *function.shape), 0, -1) for each in (values, se))
    on_kink, on_end = np.zeros((2, *values.shape), dtype=bool)
    is_lone_end = is_end.any(axis=1) & (np.count_nonzero(reach, axis=1) == 1)
    for slot in np.flatnonzero(reach.any(axis=0)).tolist():
        rows = np.flatnonzero(reach[:, slot])
        moved, start, own = points[rows], points[rows, slot], reach[rows, slot]
        low, high = ((start + records.layout.edges(sign)[slot]) / 2 for sign in (-1, 1))
        moved[:, slot] = np.clip(start + _REACHES * own, low, high)
        change = abs(function(function.as_taken(moved, rows)) - values[..., rows])
        allowed = np.where(is_lone_end[rows], _NEGLIGIBLE * (moved[:, slot] - start) / own, _NO_EFFECT)
        matters = (change != 0) & ~(change <= allowed * se[..., rows]) & ~np.isnan(values[..., rows])
        on_kink[..., rows] |= matters & ~is_end[rows, slot]
        on_end[..., rows] |= matters & is_end[rows, slot]
    return np.moveaxis(on_kink, -1, 0).reshape(shape), np.moveaxis(on_end, -1, 0).reshape(shape)


def with_ends_held(fits: Records, is_end: Mask) -> Records:
    """A batch that is in memory, as the regular fits of the model that fixes these slots at their estimates."""
    layout, samples = fits.layout, fits.samples
    given = np.where(is_end, fits.point, samples.given(layout))
    names = {layout.name_of(slot) for slot in np.flatnonzero(is_end).tolist()}
    own = {name: given[:, layout.slots[name]] for name in names}
    model = fits.model.fix(**{name: values[0] for name, values in own.items()})
    return record_fits(model, samples._replace(fixed={**samples.fixed, **own}), threads=fits.threads)[0]
