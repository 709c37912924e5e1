"""A function's limit, for a fit whose likelihood rises for ever as some parameters run off.

On the scales of their links, those parameters leave along straight ways that all keep the likelihood at its supremum.
The function is followed along the fit's own way, and along the widest turns from it. That is evidence and not proof.
"""

import math
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from likecore._base.frozen import computed_once
from likecore._base.types import Doubles, Indices, Mask
from likecore._engine.records import Records
from likecore._inference.sample_likelihood import SampleLikelihood
from likecore._inference.sandwich import sandwiches
from likecore._models.covariates.regression import varying_parts

_SAME_HEIGHT = 1e-6  # of the log-likelihood
_SAME_VALUE = 1e-6  # of a value, or of its standard error
_DRIFT = 1e-2  # of the same. A smaller change can come from rounding in the way's direction
_FLAT = 1e-4  # the curvature over the whole of the travel
_TRAVELS = 2.0 ** np.arange(-2, 13)  # multiples of the fit's own
_TURNS = 2.0 ** np.arange(4, -10, -0.5)  # tangents of the angle to the fit's own way
_OBLIQUE = 4  # turns that follow no one parameter


class Limit:
    """Its places are the lost parameters on their links, less those of the last point, in units of their travel.

    Floating-point warnings are the caller's to silence.
    """

    def __init__(self, records: Records) -> None:
        self._records, self._likelihood, layout = records, SampleLikelihood.of(records), records.layout
        slots = np.array(list(layout.independent.values()))
        self._is_lost = (records.estimates != records.point)[slots]
        self._lost = lost = slots[self._is_lost]
        self._low, self._high, last = layout.edges(-1)[lost], layout.edges(1)[lost], records.point[lost]
        above, below = last - self._low, self._high - last
        self._is_real = np.isinf(above) & np.isinf(below)
        logs = [np.where(np.isinf(each), 0, np.log(each)) for each in (above, below)]
        self._last = np.where(self._is_real, last, logs[0] - logs[1])
        slopes = np.where(self._is_real, 1, 1 / (1 / above + 1 / below))
        travel = records.direction[lost] / slopes
        self._units = np.maximum(abs(self._last), np.where(self._is_real, abs(travel), 0))
        self._units = np.maximum(self._units, self._least_units())
        information, scales = self._likelihood.expansion(records.point)[2], slopes * self._units
        self._flat = _null_space(information[np.ix_(self._is_lost, self._is_lost)] * scales * scales[:, None])
        self._own_way = self._flat.T @ self._flat @ np.clip(travel / self._units, -1, 1)

    @computed_once
    def ways(self) -> list[Doubles]:
        """The points along each, of which the first is the fit's own."""
        return self._find_ways()

    def points(self, places: Doubles) -> Doubles:
        links, low, high = self._last + places * self._units, self._low, self._high
        points = np.tile(self._records.point, (*places.shape[:-1], 1))
        points[..., self._lost] = np.select(
            [self._is_real, np.isinf(high), np.isinf(low)],
            [links, low + np.exp(links), high - np.exp(-links)],
            low + (high - low) / (1 + np.exp(-links)),
        )
        return points

    def values(self, function: Callable[[Doubles], Doubles], se: Doubles) -> Doubles:
        """The function's limit along each way, on the last axis. `se` says how small a change is none."""
        if not self.ways:
            return np.full((*se.shape, 1), np.nan)
        along = np.split(function(np.vstack(self.ways)), np.cumsum([len(way) for way in self.ways])[:-1], axis=-1)
        scales = np.where(np.isfinite(se), se, 0)
        limits = [[_limit_of(each[entry], float(scales[entry])) for each in along] for entry in np.ndindex(se.shape)]
        return np.reshape(limits, (*se.shape, len(along)))

    def value(self, function: Callable[[Doubles], Doubles], se: Doubles) -> Doubles:
        """NaN where it depends on the way."""
        limits, noise = self.values(function, se), _SAME_VALUE * np.where(np.isfinite(se), se, 0)
        agree = np.isclose(limits, limits[..., :1], _SAME_VALUE, noise[..., None]).all(axis=-1)
        return np.where(agree, limits[..., 0], np.nan)

    def covariance(self, point: Doubles) -> Doubles:
        """Of the limiting model, over all the slots. One lost parameter is held for each flat direction."""
        layout = self._records.layout
        varies = self._is_lost | (self._records.errors[list(layout.independent.values())] > 0)
        varies[np.flatnonzero(self._is_lost)[_pivots(self._flat)]] = False
        information = self._likelihood.expansion(point)[2][np.ix_(varies, varies)]
        units = 1 / np.sqrt(np.diag(information))
        spread = layout.constrain(np.eye(len(layout.given)), -1)[:, varies] * units
        try:
            inverse: Doubles = spread @ np.linalg.solve(information * units * units[:, None], spread.T)
        except np.linalg.LinAlgError:
            return np.full((len(spread), len(spread)), np.nan)
        if (sandwich := self._records.sandwich) is None or not np.isfinite(inverse).all():
            return inverse
        there = self._records._replace(rows=self._records.rows.copy())
        there.point[:] = point
        return sandwiches(there, inverse, sandwich.codes)

    def onwards(self, share: float) -> Doubles:
        """The point after that share of the travel again. A negative one goes back."""
        return self.points(share * self._own_way)

    def back_to(self, drop: float) -> Doubles:
        """The last point on the way back whose log-likelihood is within about `drop` of the supremum."""
        points = self.points(-np.linspace(0, 1.5, 385)[:, None] * self._own_way)
        is_near = np.logical_and.accumulate(self._records.loglik - self._likelihood.loglik(points) <= drop)
        return np.asarray(points[max(is_near.sum() - 1, 0)])

    def _least_units(self) -> Doubles:
        """What changes a predictor by at most 1."""
        units = np.ones(len(self._records.point))
        for name, part in varying_parts(self._records.model).items():
            own = self._records.layout.slots_of(part.coefficients(name))
            if (is_lost := np.isin(own, self._lost)).any():
                design = part.design(name, self._likelihood.known)
                sizes = np.array([abs(design.columns([j])[0]).max() for j in np.flatnonzero(is_lost).tolist()])
                units[own[is_lost]] = 1 / np.where(sizes > 0, sizes, 1)
        return np.asarray(units[self._lost])

    def _find_ways(self) -> list[Doubles]:
        """None if the limit is reached along a curve, or if a share of a whole is lost."""
        own, flat = self._own_way, self._flat
        if not own.any() or any(np.isin(group, self._lost).any() for group in self._records.layout.groups):
            return []
        directions = [own]
        if len(flat) > 1:
            oblique = np.random.default_rng(0).normal(size=(_OBLIQUE * (len(flat) > 2), len(flat)))
            sideways = np.vstack([flat.T, oblique]) @ flat
            for side in (*sideways, *-sideways):
                turned = own + _TURNS[:, None] * side
                reaches = self._is_at_height(self.points(np.array([turned - own, 16 * turned - own]))).any(axis=0)
                directions += list(turned[reaches][:1])
        points = self.points(_TRAVELS[:, None] * np.array(directions)[:, None] - own)
        ways = [way[is_level] for way, is_level in zip(points, self._is_at_height(points), strict=True)]
        return [way for way in ways if len(way) > 2] if len(ways[0]) > 2 else []

    def _is_at_height(self, points: Doubles) -> Mask:
        top = float(self._records.loglik)
        is_level = abs(self._likelihood.loglik(points) - top) <= _SAME_HEIGHT + 1e-13 * abs(top)
        return np.asarray(is_level & np.isfinite(points[..., self._lost]).all(axis=-1))


def _null_space(curvature: Doubles) -> Doubles:
    """Orthonormal rows."""
    if not np.isfinite(curvature).all():
        return np.empty((0, len(curvature)))
    values, vectors = np.linalg.eigh(curvature)
    return np.asarray(vectors.T[abs(values) < _FLAT + 1e-13 * values.max(initial=0)])


def _pivots(rows: Doubles) -> Indices:
    """A column for each row, by elimination with complete pivoting."""
    columns = []
    for _ in range(len(rows)):
        row, column = np.unravel_index(abs(rows).argmax(), rows.shape)
        rows = rows - np.outer(rows[:, column], rows[row] / rows[row, column])
        columns.append(column)
    return np.array(columns, dtype=np.intp)


def _limit_of(values: Doubles, se: float) -> float:
    """Of a function at travels that double. Far out it may overflow to NaN, which says nothing."""
    known: list[float] = values[~np.isnan(values)].tolist()
    if len(known) < 3:
        return known[-1] if known and math.isinf(known[-1]) else math.nan
    # The first value that has settled has the least rounding.
    for before, value, after in zip(known, known[1:], [*known[2:], known[-1]], strict=False):
        if math.isinf(value):
            return value
        if max(abs(value - before), abs(after - value)) <= 1e-9 * (abs(value) + se):
            return after if abs(after) > 1e-9 * se else 0.0
    first, second, last = known[-3:]
    if abs(last) <= 1e-9 * abs(second):
        return 0.0
    ratio = (last - second) / (second - first) if second != first else math.nan
    if 0 <= ratio < 0.99:
        limit = last + (last - second) * ratio / (1 - ratio)  # Aitken's extrapolation
        return 0.0 if abs(limit) <= 1e-3 * abs(last) else limit
    if ratio > 0 and abs(last - first) > _DRIFT * (abs(first) + se):
        return math.copysign(math.inf, last - second)
    change, steadiest = min((abs(after - value), value) for value, after in pairwise(known))
    return steadiest if change <= _SAME_VALUE * (abs(steadiest) + se) else math.nan
