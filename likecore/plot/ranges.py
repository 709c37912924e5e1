"""Which parameters a figure shows, and over what range."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from likecore._api.estimates import records_of
from likecore._api.results import Fit, Likelihood
from likecore._base.types import Doubles
from likecore._engine.messages import require_estimates
from likecore._engine.records import Records
from likecore._inference.intervals import invert_test
from likecore._models.domains import Domain
from likecore.plot.canvas import Axis

_SKEW = 12  # how many times further than a parabola's an end may lie before the axis turns logarithmic


def likelihood_of(source: object) -> Likelihood:
    if isinstance(source, Fit):
        return source.likelihood
    if not isinstance(source, Likelihood):
        raise TypeError(f"this plot takes one Fit or Likelihood, not {type(source).__name__}")
    return source


def quantity_of(lik: Likelihood, noun: str, shown: float = math.inf) -> str:
    """It says so if there is a penalty, or if there are more parameters than are `shown`."""
    noun = noun if records_of(lik.fit).samples.penalty is None else f"penalised {noun}"
    return f"profile {noun}" if len(lik.names) > shown else noun


class Estimand(NamedTuple):
    """A free parameter of one fit, or an entry of one."""

    records: Records
    name: str
    slot: int

    @property
    def domain(self) -> Domain:
        return self.records.layout.domain_of(self.slot)

    def estimate_and_error(self) -> tuple[float, float]:
        """An unidentified parameter has a point of the maximum as its estimate."""
        require_estimates(self.records, "maximum to draw around")
        return float(self.records.point[self.slot]), float(self.records.errors[self.slot])

    def profile_distances(self, z: float) -> Doubles:
        """How far the profile interval runs below and above the estimate."""
        ends = invert_test(self.records, "profile", np.array([self.slot]), z, (-1, 1), warns=False)
        return abs(np.concatenate([ends[-1], ends[1]]) - self.estimate_and_error()[0])


def choose(lik: Likelihood, names: str | Sequence[str] | None, count: int) -> list[Estimand]:
    """Those that are named, or else the model's own if it has just `count`."""
    records, wanted = records_of(lik.fit), ("one free parameter", "two free parameters")[count - 1]
    if len(lik.names) < count:
        raise ValueError(f"this plot needs {wanted}, but {lik.model!r} has {len(lik.names)}")
    if names is None:
        names = lik.names
    listed = [names] if isinstance(names, str) or not np.iterable(names) else list(names)
    if len(listed) != count or any(np.ndim(records.layout.find(name)) for name in listed):
        choices = list(records.layout.estimands)
        shown = choices if len(choices) <= 12 else [*choices[:12], "..."]
        raise ValueError(f"name {wanted} to plot, from {', '.join(shown)}")
    return [Estimand(records, str(name), int(records.layout.find(name))) for name in listed]


def axis_for(estimand: Estimand, grid: ArrayLike | None, z: float, margin: float, points: int) -> Axis:
    """The user's grid, or one that spans the profile interval of `z` standard errors and `margin` more."""
    name, domain = estimand.name, estimand.domain
    if grid is not None:
        values = np.asarray(domain.check(grid, f"the grid of {name}"))
        if values.ndim != 1 or len(np.unique(values)) < 2:
            raise ValueError(f"the grid of {name} must be a vector of at least two different values")
        return Axis(name, np.unique(values))

    centre, error = estimand.estimate_and_error()
    near, inner, outer = map(estimand.profile_distances, (z / 2, z, z + margin))
    # An open end has no length of its own, so it borrows the longest that is known.
    known = [distance for distance in (*near, *inner, z * error) if 0 < distance < math.inf]
    inner = np.where(np.isfinite(inner), inner, 2 * max(known, default=abs(centre) or 1))
    long_tailed = (inner > 2 * _SKEW * near)[near > 0].any()
    spans_decades = (domain.low, domain.high) == (0, math.inf) and inner[1] > _SKEW * centre > 0
    skewed = long_tailed or spans_decades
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


def pair_of_axes(
    pair: list[Estimand], grid: tuple[ArrayLike, ArrayLike] | None, z: float, margin: float, points: int
) -> list[Axis]:
    if grid is not None and (not np.iterable(grid) or len(grid) != 2):
        raise ValueError(f"grid must be a pair: the values of {pair[0].name}, and those of {pair[1].name}")
    grids = (None, None) if grid is None else grid
    return [axis_for(each, values, z, margin, points) for each, values in zip(pair, grids, strict=True)]
