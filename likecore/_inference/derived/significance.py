"""Tests of a function of the parameters, for the records of one fit or many."""

from dataclasses import replace
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from _likecore.inference.signed_root import Form
from likecore._base import display
from likecore._base.checks import require_choice
from likecore._base.types import Doubles, Indices, Shape, Value
from likecore._engine.records import Records
from likecore._engine.regularity import warn_if_irregular
from likecore._inference.derived.crossings import first_crossings
from likecore._inference.derived.ends import profile_ends
from likecore._inference.derived.function import PointFunction
from likecore._inference.derived.monotone import MonotoneMap
from likecore._inference.derived.rstar import signed_roots
from likecore._inference.rstar import describe_forms, require_modifiable
from likecore._inference.significance.parameters import against_chi_squared, title
from likecore._inference.significance.result import TestResult
from likecore._inference.significance.sides import one_sided, side_of
from likecore._models.domains import REAL
from likecore._models.penalties import FIRTH_ON_EDGE

FunctionMethod: TypeAlias = Literal["lr", "rstar", "wald"]

FUNCTION_METHODS = ("lr", "rstar", "wald")
_CRITICAL_VALUES = (0, 1, 2, 3, 5, 8, 13, 21, 38)  # beyond the last, a p-value is 0 in doubles


def function_test(
    records: Records,
    function: PointFunction,
    estimates: Doubles,
    errors: Doubles,
    null_value: ArrayLike,
    method: str,
    alternative: str = "two-sided",
    monotone: MonotoneMap | None = None,
) -> TestResult[Value]:
    """Each entry separately. The arrays have the records' axis, if any, and then the function's own."""
    if method in ("score", "bootstrap"):
        raise ValueError(
            f"a {method} test needs the null as a model of its own, which a function's value does not give; "
            "use 'lr' or 'rstar', or make the function a parameter with reparameterize, and test that"
        )
    require_choice(method, FUNCTION_METHODS, "method")
    side_of(alternative)
    null = np.broadcast_to(REAL.check(null_value, "the null value"), estimates.shape)
    warn_if_irregular(records)
    if method == "wald":
        with np.errstate(all="ignore"):
            roots, forms = np.where(estimates == null, 0, (estimates - null) / errors), np.zeros(estimates.shape)
    else:
        roots, forms = _roots(records, function, estimates, null, monotone, corrects=method == "rstar")
    name, at_end = title(records, method, f"value = {display.brief(null_value)}"), forms == Form.AT_END
    result = against_chi_squared(name, roots**2, 1, at_end.astype(np.int64) if at_end.ndim else int(at_end))
    if method == "rstar":
        result = replace(result, note=describe_forms(np.where(np.isnan(roots), np.nan, forms)))
    return one_sided(result, alternative, roots, at_end)


def _roots(
    records: Records,
    function: PointFunction,
    estimates: Doubles,
    null: Doubles,
    monotone: MonotoneMap | None,
    *,
    corrects: bool,
) -> tuple[Doubles, Doubles]:
    """By r* if it is wanted and exists; else by a walk to the restricted maximum; else from profile intervals."""
    signs = np.where(np.isnan(estimates), 0, np.where(null < estimates, -1.0, 1.0))
    roots, forms = np.full(estimates.shape, np.nan), np.full(estimates.shape, float(Form.IRREGULAR))
    if corrects:
        require_modifiable(records)
    for attempt in (True, False) if corrects else (False,):
        left = np.isnan(roots)
        found, own_forms = signed_roots(records, function, null, signs * left, corrects=attempt)
        roots, forms = np.where(left, found, roots), np.where(left, own_forms, forms)
    roots[(estimates == null) & (forms > Form.EMPIRICAL)] = 0
    estimates, null, signs, by_sample = (each.reshape(-1, *function.shape) for each in (estimates, null, signs, roots))
    for entry in np.ndindex(function.shape):
        for sign in (-1, 1):
            is_left = np.isnan(by_sample[:, *entry]) & (signs[:, *entry] == sign)
            for first, block, places in records.blocks_with(is_left):
                own = first + places, *entry
                fits = _Reaching(block.take(places), function.for_samples(own[0]), entry, sign, monotone)
                by_sample[own] = -sign * fits.critical_values(estimates[own], null[own])
    return by_sample.reshape(forms.shape), forms


class _Reaching(NamedTuple):
    """For fits in memory: how far one entry's profile intervals must widen on one side, to reach null values."""

    fits: Records
    function: PointFunction
    entry: Shape
    sign: int
    monotone: MonotoneMap | None

    def critical_values(self, estimates: Doubles, null: Doubles) -> Doubles:
        """NaN where an end is not established."""
        if self.fits.samples.penalty == "firth" and (self._values_on_edges() == null[:, None]).any():
            raise ValueError(FIRTH_ON_EDGE)
        units = np.where(np.isfinite(estimates), abs(estimates - null), 1 + abs(null))

        def excesses(ends: Doubles, chosen: Indices) -> Doubles:
            angles = np.arctan(self.sign * (ends - null[chosen]) / units[chosen])
            return np.where(angles == 0, 1, angles)  # an end may stay at the null value

        def excesses_at(criticals: Doubles, chosen: Indices) -> Doubles:
            fits, function = self.fits.take(chosen), self.function.for_samples(chosen)
            ends = profile_ends(fits, function, criticals, (self.sign,), self.monotone)[self.sign]
            return excesses(np.moveaxis(ends, 0, -1)[self.entry], chosen)

        if not self.fits.layout.dimension:
            return np.full(len(null), np.inf)
        return first_crossings(excesses_at, _CRITICAL_VALUES, excesses(estimates, np.arange(len(null))), 1e-7)

    def _values_on_edges(self) -> Doubles:
        """A row for each fit, with each free parameter in turn on an edge that it can take."""
        layout, point, moves = self.fits.layout, self.fits.point, []
        for edges in layout.edges(-1), layout.edges(1):
            moved = np.where(np.eye(len(edges), dtype=bool), edges, point[:, None])
            moves.append(moved[:, layout.closed & np.isnan(layout.given) & np.isfinite(edges)])
        points = np.concatenate(moves, axis=1)
        flat, numbers = points.reshape(-1, point.shape[1]), np.arange(len(point)).repeat(points.shape[1])
        values = self.function(self.function.as_taken(flat, numbers))
        return np.asarray(values[self.entry]).reshape(points.shape[:2])
