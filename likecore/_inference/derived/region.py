"""The connected set of parameters whose log-likelihood is within a given drop of the maximum."""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from _likecore.drivers.surface import Quantity
from likecore._data.inputs import Doubles
from likecore._engine.records import ERRORS, POINT, block_of
from likecore._inference.derived.chart import Chart
from likecore._inference.intervals import quiet_profile_ends

if TYPE_CHECKING:
    from likecore._api.results import Fit

EPSILON = 2.0**-52
_CHECKPOINTS = np.arange(1, 9) / 8
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(4)


class Frame(NamedTuple):
    """Axes along which a unit step changes the log-likelihood by about 1, and the drop's derivatives in them."""

    axes: Doubles  # one in each row
    slope: Doubles
    curvature: Doubles
    grain: float  # the step that only rounds the parameters


class Region:
    """Its places are the coordinates of a `Chart`. Floating-point warnings are the caller's to silence."""

    def __init__(self, fit: "Fit", critical: float) -> None:
        self._likelihood, self._layout, self._top = fit.likelihood, fit._records.layout, fit.loglik
        self.depth = critical**2 / 2
        self.noise = 4 * EPSILON * (abs(fit.loglik) + 1)
        self.met_higher_maximum = False
        point, errors = fit._records.block(POINT), fit._records.block(ERRORS)
        landmarks, trusted = self._profile_ends(fit, critical)
        spans = abs(landmarks - point).max(axis=0, initial=0)
        self.chart = Chart(
            self._layout, point, np.select([errors > 0, spans > 0, point != 0], [errors, spans, abs(point)], 1)
        )
        self.centre = self.chart.centre
        self.axes = self.frame(self.centre).axes
        places = [self.chart.coordinates(each) for each in landmarks]
        self.closes_beyond_horizon = any(self.chart.reach(place) >= 1 for place in places)
        self.rim = self._survey(places, trusted)

    def excess(self, places: Doubles) -> Doubles:
        """The drop from the maximum, less that on the rim. Positive outside, and never NaN."""
        drop = self._top - self._likelihood._evaluate(Quantity.LOGLIK_ONLY, self.points(places))[..., 0]
        if self.noise > 1e-8:  # a difference of huge log-likelihoods has few digits, but the score has them all
            steps = (places - self.centre)[..., None, :]
            nodes = self.centre + steps * (1 + _NODES[:, None]) / 2
            score = self._likelihood._expansion(self.points(nodes))[1]
            precise = -np.einsum("...ij,...j,...i", self._jacobian(nodes), score, steps) @ _WEIGHTS / 2
            drop = np.where(abs(precise - drop) < 100 * self.noise, precise, drop)
        self.met_higher_maximum |= bool((drop < -1e-3 - 100 * self.noise).any())
        return np.where(np.isfinite(drop), drop - self.depth, 1e300)

    def frame(self, place: Doubles) -> Frame:
        slope, curvature = self._derivatives(place)
        if not np.isfinite(curvature).all():  # exactly on an edge, the information may be infinite
            slope, curvature = self._derivatives(place + 1e-9)
        if not np.isfinite(curvature).all():
            return Frame(np.eye(len(place)), slope * np.nan, curvature, EPSILON)
        units = 1 / np.sqrt(1 + abs(np.diag(curvature)) + slope**2)
        values, vectors = np.linalg.eigh(curvature * units * units[:, None])
        metric = (vectors * abs(values)) @ vectors.T + np.outer(slope * units, slope * units) + np.diag(units**2)
        values, vectors = np.linalg.eigh(metric)
        axes = (vectors / np.sqrt(np.maximum(values, EPSILON))).T * units
        moves = abs(self.chart.jacobian(place) * units[:, None]).max(axis=0)
        inner = (moves > 0) & ~np.array(self._layout.family.closed())
        grain = EPSILON * np.max(abs(self.points(place))[inner] / moves[inner], initial=1)
        return Frame(axes, axes @ slope, axes @ curvature @ axes.T, float(grain))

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
            return min(value, -1e-13) if share == near else max(value, 1e-13) if share == far else value

        return place + step * brentq(excess, near, far, xtol=1e-14, disp=False)

    def slide(self, place: Doubles, step: Doubles, normal: Doubles) -> Doubles | None:
        """Takes `step` along the rim, and returns to it within `normal`. None if that might cross a valley."""
        trials = place + step - np.append(0, 2.0 ** np.arange(-12, 1, 2))[:, None] * normal
        inside = np.flatnonzero(self.excess(trials) <= 0)
        if not inside.size:
            return None
        end = self.advance(trials[inside[0]], trials[inside[0] - 1] - trials[inside[0]] if inside[0] else normal)
        return end if self.sees(place, end, 0.05) else None

    def sees(self, place: Doubles, other: Doubles, allowance: float = 1e-6) -> bool:
        """Whether the straight path between two places stays inside."""
        return bool((self.excess(place + _CHECKPOINTS[:-1, None] * (other - place)) <= allowance).all())

    def on_edge(self, places: Doubles) -> NDArray[np.bool_]:
        slots = list(self._layout.estimands.values())
        low, high = (np.array(self._layout.family.edges(sign))[slots] for sign in (-1, 1))
        points = self.points(places)[..., slots]
        return np.asarray(((points == low) | (points == high)).any(axis=-1))

    def points(self, places: Doubles) -> Doubles:
        return np.asarray(self.chart.points(places), dtype=float)

    def _jacobian(self, places: Doubles) -> Doubles:
        return self.chart.jacobian(places)[..., list(self._layout.independent.values())]

    def _derivatives(self, place: Doubles) -> tuple[Doubles, Doubles]:
        _, score, information = self._likelihood._expansion(self.points(place))
        jacobian, steps = self._jacobian(place), 1e-5 * np.eye(len(place))
        bend = (self._jacobian(place + steps) - self._jacobian(place - steps)) @ score / 2e-5
        return -jacobian @ score, jacobian @ information @ jacobian.T - (bend + bend.T) / 2

    def _profile_ends(self, fit: "Fit", critical: float) -> tuple[Doubles, bool]:
        """The points where each parameter is at an end of its own interval, and whether those went smoothly."""
        layout, points = self._layout, []
        slots = list(layout.estimands.values())
        ends, smooth = quiet_profile_ends(fit._records, slots, critical)
        for slot, *pair in zip(slots, ends[-1], ends[1], strict=True):
            edges = layout.family.edges(-1)[slot], layout.family.edges(1)[slot]
            for end in filter(math.isfinite, pair):
                if layout.family.closed()[slot] or end not in edges:
                    given = np.array([layout.given])
                    given[0, slot] = end
                    rows, remarks = self._likelihood._maximize(given, [slot])
                    found, smooth = block_of(rows[0], POINT, given.size), smooth and not remarks
                    # If that fit fails, the end alone still shows how far the region goes.
                    alone = np.where(np.isnan(given[0]), fit._records.block(POINT), given[0])
                    points.append(found if np.isfinite(found).all() else alone)
        return np.array(points).reshape(-1, len(layout.given)), smooth

    def _survey(self, landmarks: list[Doubles], trusted: bool) -> Doubles:
        """Places all round the rim. The landmarks reach the horns that no ray from the centre does."""
        size = self.chart.size
        directions = np.vstack([np.eye(size), np.random.default_rng(0).normal(size=(14 * min(size - 1, 4), size))])
        rays = directions / np.linalg.norm(directions, axis=1, keepdims=True) @ self.axes * 4 * math.sqrt(self.depth)
        rim = [self.advance(self.centre, ray) for ray in (*rays, *-rays)]
        for place in landmarks:
            excess = float(self.excess(place))
            if excess < 1e-4 and self.chart.reach(place) < 1 and (trusted or self.sees(self.centre, place)):
                frame = self.frame(place)
                normal = 1e-3 * frame.slope @ frame.axes / np.linalg.norm(frame.slope)
                settled = place if excess <= 0 else self.slide(place, 0 * place, normal)
                rim += [] if settled is None else [settled]
        return np.array(rim)
