"""Which parameters a figure shows, and over what range."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from likecore._api.results import Fit
from likecore._engine.records import ERRORS, POINT
from likecore._inference.intervals import quiet_profile_ends
from likecore._inference.likelihood import Likelihood
from likecore._models.placement import domain_of_slot
from likecore.plot.canvas import Axis

_SKEW = 12  # how many times further than a parabola's an end may lie before the axis turns logarithmic


def likelihood_of(source: object) -> Likelihood:
    if isinstance(source, Fit):
        return source.likelihood
    if not isinstance(source, Likelihood):
        raise TypeError(f"this plot takes one Fit or Likelihood, not {type(source).__name__}")
    return source


def choose(lik: Likelihood, names: Any, count: int) -> list[str]:
    """The given names, checked, or else the model's own if it has just `count`."""
    wanted, choices = ("one free parameter", "two free parameters")[count - 1], list(lik._layout.estimands)
    if len(lik.names) < count:
        raise ValueError(f"this plot needs {wanted}, but {lik.model!r} has {len(lik.names)}")
    if names is None:
        names = lik.names
    names = [names] if isinstance(names, str) or not np.iterable(names) else list(names)
    if len(names) != count or any(np.ndim(lik._layout.find(name)) for name in names):
        raise ValueError(f"name {wanted} to plot, from {', '.join(choices[:12])}{', ...' * (len(choices) > 12)}")
    return [str(name) for name in names]


def estimate_of(lik: Likelihood, name: str) -> tuple[float, float]:
    """A point of the maximum, even for an unidentified parameter, and the standard error."""
    lik.fit._require_estimates("maximum to draw around")
    records, slot = lik.fit._records, lik._layout.find(name)
    return float(records.block(POINT)[slot]), float(records.block(ERRORS)[slot])


def ruler(lik: Likelihood, name: str, grid: ArrayLike | None, z: float, margin: float, points: int) -> Axis:
    """The user's grid, or one that spans the profile interval of `z` standard errors and `margin` more."""
    domain = domain_of_slot(lik._layout, lik._layout.find(name))
    if grid is not None:
        values = np.asarray(domain.check(grid, f"the grid of {name}"))
        if values.ndim != 1 or len(np.unique(values)) < 2:
            raise ValueError(f"the grid of {name} must be a vector of at least two different values")
        return Axis(name, np.unique(values))

    centre, error = estimate_of(lik, name)
    near, inner, outer = (_reaches(lik, name, centre, each) for each in (z / 2, z, z + margin))
    # An open end has no length of its own, so it borrows the longest that is known.
    known = [reach for reach in (*near, *inner, z * error) if 0 < reach < math.inf]
    inner = np.where(np.isfinite(inner), inner, 2 * max(known, default=abs(centre) or 1))
    skewed = bool((inner > 2 * _SKEW * near)[near > 0].any()) or (
        domain.low == 0 and domain.high == math.inf and inner[1] > _SKEW * centre > 0
    )
    with np.errstate(over="ignore"):
        low, high = centre + np.array([-1, 1]) * np.fmin(outer, inner * (1 + 2 * margin / z) ** (3 if skewed else 1))
    low, high = max(low, domain.low, -1e307), min(high, domain.high, 1e307)

    if skewed and low > 0:
        axis = Axis(name, np.geomspace(low, high, points), "log")
    elif skewed and low == 0:
        within = 10.0 ** math.floor(math.log10(centre or min(near[1], high)))
        spread = within * np.sinh(np.linspace(0, np.arcsinh(high / within), points))
        axis = Axis(name, np.minimum(spread, high), "symlog", within)
    else:
        axis = Axis(name, np.linspace(low, high, points))
    values = np.union1d(axis.values, centre)
    if axis.scale == "log" and high / 1e6 > low:  # so many decades would leave the peak between two points
        values = np.union1d(values, np.geomspace(max(low, centre / 1e3), min(high, centre * 1e3), points))
    return axis._replace(values=values if domain.closed else values[(domain.low < values) & (values < domain.high)])


def _reaches(lik: Likelihood, name: str, centre: float, z: float) -> Any:
    """How far the profile interval runs below and above the estimate."""
    ends, _ = quiet_profile_ends(lik.fit._records, [lik._layout.find(name)], z)
    return abs(np.concatenate([ends[-1], ends[1]]) - centre)
