"""The connected set of parameters whose log-likelihood is within a given drop of the maximum."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from likecore._base.types import Doubles, Mask
from likecore._engine.records import Records
from likecore._inference.derived.coordinates import Coordinates
from likecore._inference.derived.delta import EPSILON
from likecore._inference.sample_likelihood import SampleLikelihood

_CHECKPOINTS = np.arange(1, 9) / 8
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(4)


class LocalQuadratic(NamedTuple):
    """Axes along which a unit step changes the log-likelihood by about 1, and the drop's derivatives in them."""

    axes: Doubles  # one in each row
    slope: Doubles
    curvature: Doubles
    resolution: float  # the step that only rounds the parameters


class Region:
    """Its places are in `Coordinates`. Floating-point warnings are the caller's to silence.

    `point` is its centre. `ends` has those of each free slot's profile interval, by side. They are `trusted`
    if they needed no warning.
    """

    def __init__(
        self, records: Records, point: Doubles, critical: float, ends: Mapping[int, Doubles], trusted: bool
    ) -> None:
        self._likelihood, self._layout, self._top = SampleLikelihood.of(records), records.layout, float(records.loglik)
        self.critical_drop = critical**2 / 2
        self.noise = 4 * EPSILON * (abs(self._top) + 1)
        self.met_higher_maximum = False
        errors = records.errors
        profile_points, remarks = self._points_at_ends(point, ends)
        spans = abs(profile_points - point).max(axis=0, initial=0)
        scales = np.select([errors > 0, spans > 0, point != 0], [errors, spans, abs(point)], 1)
        self.coordinates = Coordinates(self._layout, point, scales)
        self.centre = self.coordinates.centre
        self.axes = self.quadratic_at(self.centre).axes
        places = [self.coordinates.place_of(each) for each in profile_points]
        self.ends_beyond_limit = any(self.coordinates.extent(place) >= 1 for place in places)
        self.boundary = self._sample_boundary(places, trusted and not remarks)

    def sample(self) -> Doubles:
        """Places spread through the region. The first is the centre."""
        count = 32 if self.coordinates.size == 1 else 3
        inner = self.centre + (np.arange(1, count) / count)[:, None, None] * (self.boundary - self.centre)
        inner = inner.reshape(-1, self.coordinates.size)
        return np.vstack([self.centre, self.boundary, inner[self.excess(inner) <= 0]])

    def excess(self, places: Doubles) -> Doubles:
        """The drop from the maximum, less that on the boundary. Positive outside, and never NaN."""
        drop = self._top - self._likelihood.loglik(self.points(places))
        if self.noise > 1e-8:  # a difference of huge log-likelihoods has few digits, but the score has them all
            steps = (places - self.centre)[..., None, :]
            nodes = self.centre + steps * (1 + _NODES[:, None]) / 2
            score = self._likelihood.expansion(self.points(nodes))[1]
            precise = -np.einsum("...ij,...j,...i", self._jacobian(nodes), score, steps) @ _WEIGHTS / 2
            drop = np.where(abs(precise - drop) < 100 * self.noise, precise, drop)
        self.met_higher_maximum |= bool((drop < -1e-3 - 100 * self.noise).any())
        return np.where(np.isfinite(drop), drop - self.critical_drop, 1e300)

    def quadratic_at(self, place: Doubles) -> LocalQuadratic:
        slope, curvature = self._derivatives(place)
        if not np.isfinite(curvature).all():  # exactly on an edge, the information may be infinite
            slope, curvature = self._derivatives(place + 1e-9)
        if not np.isfinite(curvature).all():
            return LocalQuadratic(np.eye(len(place)), slope * np.nan, curvature, EPSILON)
        units = 1 / np.sqrt(1 + abs(np.diag(curvature)) + slope**2)
        values, vectors = np.linalg.eigh(curvature * units * units[:, None])
        metric = (vectors * abs(values)) @ vectors.T + np.outer(slope * units, slope * units) + np.diag(units**2)
        values, vectors = np.linalg.eigh(metric)
        axes = (vectors / np.sqrt(np.maximum(values, EPSILON))).T * units
        moves = abs(self.coordinates.jacobian(place) * units[:, None]).max(axis=0)
        inner = (moves > 0) & ~self._layout.closed
        resolution = EPSILON * np.max(abs(self.points(place))[inner] / moves[inner], initial=1)
        return LocalQuadratic(axes, axes @ slope, axes @ curvature @ axes.T, float(resolution))

    def advance(self, place: Doubles, step: Doubles) -> Doubles:
        """From inside, as far along `step` as the region allows."""
        from scipy.optimize import brentq

        outside = np.flatnonzero(self.excess(place + _CHECKPOINTS[:, None] * step) > 0)
        if not outside.size:
            return place + step
        far = _CHECKPOINTS[outside[0]]
        near = far - _CHECKPOINTS[0]

        def excess(share: float) -> float:
            value = min(float(self.excess(place + share * step)), 1e3)
            if share == near:  # rounding must not spoil the bracket
                return min(value, -1e-13)
            return max(value, 1e-13) if share == far else value

        return place + step * brentq(excess, near, far, xtol=1e-14, disp=False)

    def slide(self, place: Doubles, step: Doubles, normal: Doubles) -> Doubles | None:
        """Takes `step` along the boundary, and returns to it within `normal`. None if that might cross a valley."""
        trials = place + step - np.append(0, 2.0 ** np.arange(-12, 1, 2))[:, None] * normal
        inside = np.flatnonzero(self.excess(trials) <= 0)
        if not inside.size:
            return None
        end = self.advance(trials[inside[0]], trials[inside[0] - 1] - trials[inside[0]] if inside[0] else normal)
        return end if self.connects(place, end, 0.05) else None

    def connects(self, place: Doubles, other: Doubles, allowance: float = 1e-6) -> bool:
        """Whether the straight path between two places stays inside."""
        return bool((self.excess(place + _CHECKPOINTS[:-1, None] * (other - place)) <= allowance).all())

    def on_edge(self, places: Doubles) -> Mask:
        points, layout = self.points(places), self._layout
        at_edge = (points == layout.edges(-1)) | (points == layout.edges(1))
        return np.asarray(at_edge[..., list(layout.estimands.values())].any(axis=-1))

    def points(self, places: Doubles) -> Doubles:
        return np.asarray(self.coordinates.points(places), dtype=float)

    def _jacobian(self, places: Doubles) -> Doubles:
        return self.coordinates.jacobian(places)[..., list(self._layout.independent.values())]

    def _derivatives(self, place: Doubles) -> tuple[Doubles, Doubles]:
        _, score, information = self._likelihood.expansion(self.points(place))
        jacobian, steps = self._jacobian(place), 1e-5 * np.eye(len(place))
        bend = (self._jacobian(place + steps) - self._jacobian(place - steps)) @ score / 2e-5
        return -jacobian @ score, jacobian @ information @ jacobian.T - (bend + bend.T) / 2

    def _points_at_ends(self, point: Doubles, ends: Mapping[int, Doubles]) -> tuple[Doubles, int]:
        """The restricted fits with each parameter at an end of its own interval, and the core's remarks on them."""
        layout, points, remarks = self._layout, [], 0
        for slot, *pair in zip(layout.estimands.values(), ends[-1], ends[1], strict=True):
            edges = layout.edges(-1)[slot], layout.edges(1)[slot]
            for end in filter(math.isfinite, pair):
                if layout.closed[slot] or end not in edges:
                    given = np.array(layout.given)
                    given[slot] = end
                    fit, remark = self._likelihood.maximize(given, [slot])
                    found, remarks = fit.point, remarks | remark
                    # If that fit fails, the end alone still shows how far the region goes.
                    points.append(found if np.isfinite(found).all() else np.where(np.isnan(given), point, given))
        return np.array(points).reshape(-1, len(point)), remarks

    def _sample_boundary(self, profile_points: list[Doubles], trusted: bool) -> Doubles:
        """Places all round the boundary. The profile points reach narrow arms that no ray from the centre does."""
        size = self.coordinates.size
        directions = np.vstack([np.eye(size), np.random.default_rng(0).normal(size=(14 * min(size - 1, 4), size))])
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        rays = directions @ self.axes * 4 * math.sqrt(self.critical_drop)
        boundary = [self.advance(self.centre, ray) for ray in (*rays, *-rays)]
        for place in profile_points:
            excess = float(self.excess(place))
            if excess < 1e-4 and self.coordinates.extent(place) < 1 and (trusted or self.connects(self.centre, place)):
                local = self.quadratic_at(place)
                normal = 1e-3 * local.slope @ local.axes / np.linalg.norm(local.slope)
                settled = place if excess <= 0 else self.slide(place, 0 * place, normal)
                if settled is not None:
                    boundary.append(settled)
        return np.array(boundary)
