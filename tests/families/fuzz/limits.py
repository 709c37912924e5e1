"""What a fit with no maximum must hold, in theory. Each rule takes one sample, and gives None if it is unbounded."""

from dataclasses import dataclass, field

import numpy as np
from numpy import inf, nan

TOLERANCE = 1e-5  # the manual's, for a supremum


@dataclass
class Limit:
    """`runs` has the answers allowed for what has no estimate, and `stays` the values of the rest."""

    loglik: float
    runs: dict
    stays: dict = field(default_factory=dict)


def unbounded(**_):
    return None


def if_no_events(**runs):
    """Every life can then be made certain to outlast its time."""
    return lambda x, event: None if event.any() else Limit(0.0, runs)


def all_one_way(name, z, side):
    """Every row's predictor runs to that side. The line may tilt either way, so only a point within it follows."""
    return Limit(0.0, {f"{name}.0": [side * inf if z.min() <= 0 <= z.max() else nan], f"{name}.1": [nan]})


def across_a_gap(name, low, high, side):
    """The slope runs to that side, and the line may cross 0 anywhere between `low` and `high`."""
    intercept = -side * inf if low >= 0 else side * inf if high <= 0 else nan
    return Limit(0.0, {f"{name}.0": [intercept], f"{name}.1": [side * inf]})


def about_a_pivot(name, pivot, side, level, loglik, **stays):
    """The slope runs to that side, while the predictor at `pivot` keeps its level."""
    runs = {f"{name}.1": [side * inf]}
    if pivot == 0:
        return Limit(loglik, runs, stays | {f"{name}.0": level})
    return Limit(loglik, runs | {f"{name}.0": [-side * np.sign(pivot) * inf]}, stays)


def fault_in(fit, limit):
    """What is wrong with a fit whose status is no_mle, or None."""
    if limit is None:
        numbers = np.hstack([fit.loglik, *map(np.ravel, [*fit.params.values(), *fit.se.values()])])
        return None if np.isnan(numbers).all() else "numbers, though there is no limit"
    if not abs(fit.loglik - limit.loglik) <= TOLERANCE + 1e-11 * abs(limit.loglik):
        return "not the supremum"
    for name, allowed in limit.runs.items():
        estimate = fit.params[name]
        if not (estimate in allowed or (np.isnan(estimate) and np.isnan(allowed).any())) or np.isfinite(fit.se[name]):
            return "not the direction that runs off"
    for name, value in limit.stays.items():
        # A supremum that is right to 1e-5 places an estimate within 0.005 standard errors. An edge is exact.
        if not (fit.params[name] == value or abs(fit.params[name] - value) <= 0.005 * fit.se[name]):
            return "not the limiting model's estimate"
    return None
