"""Tests of a function of the parameters, for the records of one fit or many."""

import math
from dataclasses import replace
from functools import cache
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from _likecore.inference.signed_root import Form
from likecore._base import display
from likecore._base.checks import require_choice
from likecore._base.types import Doubles, Shape, Value
from likecore._engine.records import Records
from likecore._engine.regularity import warn_if_irregular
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
_CRITICAL_VALUES = (1, 2, 3, 5, 8, 13, 21, 38)  # beyond the last, a p-value is 0 in doubles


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
    for place in map(tuple, np.argwhere(np.isnan(roots) & (signs != 0))):
        fit, own, entry = records, function, place
        if records.is_batch:
            fit, own, entry = records.one(place[0]), function.for_sample(place[0]), place[1:]
        if fit.samples.penalty == "firth" and null[place] in _values_on_edges(fit, own)[entry]:
            raise ValueError(FIRTH_ON_EDGE)
        sign = int(signs[place])
        roots[place] = -sign * _reaching(fit, own, entry, float(estimates[place]), float(null[place]), sign, monotone)
    return roots, forms


def _values_on_edges(fit: Records, function: PointFunction) -> Doubles:
    """On the last axis, with each free parameter in turn on an edge that it can take."""
    layout, points = fit.layout, []
    for edges in layout.edges(-1), layout.edges(1):
        moved = np.where(np.eye(len(edges), dtype=bool), edges, fit.point)
        points.append(moved[layout.closed & np.isnan(layout.given) & np.isfinite(edges)])
    return function(np.concatenate(points))


def _reaching(
    fit: Records,
    function: PointFunction,
    entry: Shape,
    estimate: float,
    null: float,
    sign: int,
    monotone: MonotoneMap | None,
) -> float:
    """The least critical value whose profile interval reaches the null value. NaN if an end is not established."""
    from scipy.optimize import brentq

    unit = abs(estimate - null) if math.isfinite(estimate) else 1 + abs(null)

    @cache
    def excess(critical: float) -> float:
        has_region = critical and fit.layout.dimension
        end = profile_ends(fit, function, critical, (sign,), monotone)[sign][entry] if has_region else estimate
        if math.isnan(end):
            raise FloatingPointError
        return math.atan(sign * (end - null) / unit) or 1  # an end may stay at the null value

    try:
        for inside, critical in zip((0, *_CRITICAL_VALUES), _CRITICAL_VALUES, strict=False):
            if excess(critical) > 0:
                return float(brentq(excess, inside, critical, xtol=1e-7))
    except FloatingPointError:
        return math.nan
    return math.inf
