"""The greatest value of a function over a likelihood region."""

import math
from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np

from likecore._data.inputs import Doubles
from likecore._inference.derived.region import EPSILON, Frame, Region

_MOST_STEPS = 400
_MOST_STARTS = 5
_MOST_WITHOUT_DERIVATIVES = 8  # parameters; with more, a simplex stalls too easily to be believed
_TOLERANCE = 1e-7  # of the distance from the estimate


class _Ending(Enum):
    SETTLED = auto()
    ROUGH = auto()  # at a kink, a jump or a pole, where derivatives say nothing
    LOST = auto()


class _Summit(NamedTuple):
    value: float
    place: Doubles
    ending: _Ending


def scout(region: Region) -> Doubles:
    """Places spread through the region, from which to choose starts. The first is the centre."""
    count = 32 if region.chart.size == 1 else 3
    inner = region.centre + (np.arange(1, count) / count)[:, None, None] * (region.rim - region.centre)
    inner = inner.reshape(-1, region.chart.size)
    return np.vstack([region.centre, region.rim, inner[region.excess(inner) <= 0]])


class Ascent:
    """Newton's method in a trust region, which follows the rim wherever the function rises outwards.

    It climbs from each peak among the scouted `places`, where the function has `values`. Every step stays in the
    region, and so in the part that is connected to the fit.
    """

    def __init__(self, region: Region, function: Callable[[Doubles], float], places: Doubles, values: Doubles) -> None:
        self._region, self._function, self._places, self._values = region, function, places, values
        finite = values[np.isfinite(values)]
        self._base = float(np.median(finite)) if finite.size else 0.0
        self._spread = float(np.median(abs(finite - self._base))) if finite.size else 0.0

    def greatest(self) -> float:
        """NaN if it cannot be established."""
        if (self._values == math.inf).any():
            return math.inf
        summits = [self._climb(self._places[index], self._values[index]) for index in self._peaks()]
        if not summits:
            return float(self._values.max())
        best = max(summits, key=lambda summit: summit.value)
        if best.value == math.inf:
            return math.inf
        if any(summit.ending is _Ending.LOST for summit in summits):
            return math.nan
        for summit in summits:
            if summit.ending is _Ending.ROUGH and not self._is_level(summit):
                polished = self._polish(summit)
                if polished.ending is _Ending.LOST or polished.value == math.inf:
                    return polished.value if polished.ending is _Ending.SETTLED else math.nan
                best = max(best, polished, key=lambda summit: summit.value)
        return self._mount_steps(best) if self._is_level(best) else best.value

    def _peaks(self) -> list[int]:
        """The highest of the places that no near neighbour beats."""
        order = [index for index in np.argsort(-self._values, kind="stable") if np.isfinite(self._values[index])]
        spots = np.linalg.solve(self._region.axes.T, (self._places[order] - self._region.centre).T).T
        neighbours = min(4 * self._region.chart.size + 1, 24)
        peaks: list[int] = []
        for rank, index in enumerate(order):
            nearest = np.argsort(np.linalg.norm(spots - spots[rank], axis=1))[:neighbours]
            if nearest.min() == rank:
                peaks.append(index)
            if len(peaks) == _MOST_STARTS:
                break
        return peaks or order[:1]

    def _allowance(self, value: float) -> float:
        return _TOLERANCE * abs(value - self._base) + 8 * EPSILON * abs(value)

    def _climb(self, place: Doubles, value: float) -> _Summit:
        region, radius, refinement = self._region, 1.0, 1.0
        path = [(float(region.chart.reach(place)), value)]
        for _ in range(_MOST_STEPS):
            if value == math.inf:
                return _Summit(value, place, _Ending.SETTLED)
            if path[-1][0] >= 1:
                return self._beyond_horizon(place, path)
            frame = region.frame(place)
            if not np.isfinite(frame.slope).all():
                break
            grain = frame.grain + (EPSILON * abs(value) / self._spread if self._spread else 0)
            spacing = refinement * min(max(grain**0.25, 1e-3), 0.3)
            slope, curvature = self._differences(place, value, spacing * frame.axes)
            slope, curvature = slope / spacing, curvature / spacing**2
            scale = float(abs(slope).max() + abs(curvature).max())
            if not 0 < scale < math.inf:
                return _Summit(value, place, _Ending.ROUGH)
            rounding = 8 * (EPSILON * abs(value) + frame.grain * scale)
            found, radius, promise = self._improve(place, value, frame, slope / scale, curvature / scale, radius)
            creeping = len(path) > 12 and value - path[-12][1] < 0.03 * promise * scale
            if found is not None and not creeping:
                place, value = found
                path.append((float(region.chart.reach(place)), value))
                continue
            # A second difference that changes with its spacing shows a kink within it.
            closer = self._second_differences(place, value, spacing * frame.axes / 4)
            kink = abs(np.diag(curvature) * spacing**2 - 16 * closer).max()
            if max(promise * scale, kink / 4) <= self._allowance(value) + 4 * rounding:
                return _Summit(value, place, _Ending.SETTLED)
            if refinement < 1e-2:
                return _Summit(value, place, _Ending.ROUGH)
            refinement, radius = refinement / 32, 1.0
        return _Summit(value, place, _Ending.LOST)

    def _improve(
        self, place: Doubles, value: float, frame: Frame, slope: Doubles, curvature: Doubles, radius: float
    ) -> tuple[tuple[Doubles, float] | None, float, float]:
        """A higher place and its value if there is one, the next radius, and the gain that the model promised."""
        region, steepness = self._region, float(np.linalg.norm(frame.slope))
        pull = slope @ frame.slope
        inwards = pull <= -steepness * np.linalg.norm(slope) / 2
        gap = steepness * (1e-9 + 4 * frame.grain) + min(region.noise, 1e-8)
        on_rim = not inwards and region.excess(place) > -gap
        axes = frame.axes
        if on_rim:
            tangents = np.linalg.svd(frame.slope[None])[2][1:]
            curvature = tangents @ (curvature - pull / steepness**2 * frame.curvature) @ tangents.T
            slope, axes = tangents @ slope, tangents @ axes
        promise = _model_step(slope, curvature, 1.0)[1]

        def attempt(step: Doubles) -> tuple[Doubles, float]:
            normal = frame.slope @ frame.axes * np.linalg.norm(step) / steepness
            end = region.slide(place, step @ axes, normal) if on_rim else region.advance(place, step @ axes)
            # Where the function rises inwards, a step that the rim cuts short would only creep along it.
            if end is None or region.chart.reach(end) > 1.1 or (inwards and (end != place + step @ axes).any()):
                return place, math.nan
            return end, self._function(end)

        while promise > 1e-12 and radius > 1e-9:
            step, gain = _model_step(slope, curvature, radius)
            best = attempt(step)
            if best[1] > value:
                # Doubling carries a search towards an open end, where the model's steps never grow.
                while gain > 1e-3 and abs(step).max() < 8 and (further := attempt(2 * step))[1] > best[1]:
                    step, best = 2 * step, further
                return best, min(max(2 * float(np.linalg.norm(step)), radius / 2), 8), promise
            radius = float(np.linalg.norm(step)) / 4
        return None, radius, promise

    def _second_differences(self, place: Doubles, value: float, steps: Doubles) -> Doubles:
        return np.array(
            [(self._function(place + step) - value) + (self._function(place - step) - value) for step in steps]
        )

    def _differences(self, place: Doubles, value: float, steps: Doubles) -> tuple[Doubles, Doubles]:
        ahead, behind = (np.array([self._function(place + sign * step) for step in steps]) - value for sign in (1, -1))
        second = np.diag(ahead + behind)
        for i, j in zip(*np.tril_indices(len(steps), -1), strict=True):
            second[i, j] = second[j, i] = self._function(place + steps[i] + steps[j]) - value - ahead[i] - ahead[j]
        return (ahead - behind) / 2, second

    def _beyond_horizon(self, place: Doubles, path: list[tuple[float, float]]) -> _Summit:
        """The limit along a path that leaves for an open edge, from its last two doublings in reach."""
        reaches, values = np.array(path).T
        quarter, half, last = np.interp(reaches[-1] * np.array([0.25, 0.5, 1]), np.maximum.accumulate(reaches), values)
        if last - half <= self._allowance(last):
            return _Summit(last, place, _Ending.SETTLED)
        if _diverges([quarter, half, last]) and not self._region.closes_beyond_horizon:
            return _Summit(math.inf, place, _Ending.SETTLED)
        return _Summit(last, place, _Ending.LOST)

    def _is_level(self, summit: _Summit) -> bool:
        """Whether the function is constant on some side of the summit, as on the tread of a step."""
        steps = 1e-6 * self._region.frame(summit.place).axes
        rounding = 8 * EPSILON * abs(summit.value)
        return summit.ending is _Ending.ROUGH and all(
            any(abs(self._function(summit.place + sign * step) - summit.value) <= rounding for sign in (1, -1))
            for step in steps
        )

    def _polish(self, summit: _Summit) -> _Summit:
        """Restarts a simplex until it gains nothing."""
        region, (value, place, _) = self._region, summit
        if region.chart.size > _MOST_WITHOUT_DERIVATIVES:
            return summit._replace(ending=_Ending.LOST)
        turns = np.random.default_rng(0).normal(size=(12, len(place), len(place)))
        calm = 0
        for turn in turns:
            axes = np.linalg.qr(turn)[0] @ region.frame(place).axes
            # Steps start from just inside, so that those that leave the region can be cut at its rim.
            hub = region.advance(place, 0.2 * (region.centre - place))

            def reached(step: Doubles, hub: Doubles = hub, place: Doubles = place, axes: Doubles = axes) -> Doubles:
                return region.advance(hub, place - hub + step @ axes)

            end = reached(_simplex(lambda step: -self._function(reached(step)), len(place), 1e-11))
            gain = self._function(end) - value
            if gain > 0:
                place, value = end, self._function(end)
            approach = [self._function(place + distance * axes[0]) for distance in 10.0 ** -np.arange(2, 8)]
            if value == math.inf or _diverges(approach):
                return _Summit(math.inf, place, _Ending.SETTLED)
            calm = 0 if gain > self._allowance(value) else calm + 1
            if calm == 2:
                return _Summit(value, place, _Ending.ROUGH)
        return _Summit(value, place, _Ending.LOST)

    def _mount_steps(self, summit: _Summit) -> float:
        """Finds the likeliest place where the function is any higher, for as long as that is in the region."""
        region, (value, place, _) = self._region, summit
        for _ in range(_MOST_STEPS):
            floor = value + 8 * EPSILON * abs(value)
            rays = np.vstack([region.rim, place]) - region.centre
            beyond = np.vstack([factor * rays for factor in (1.02, 1.15, 1.5, 2.5)])
            ordered = beyond[np.argsort(region.excess(region.centre + beyond))]
            ray = next((each for each in ordered if self._function(region.centre + each) > floor), None)
            if ray is None:
                return value
            if region.chart.size > _MOST_WITHOUT_DERIVATIVES:
                break
            riser = self._likeliest_riser(ray, floor)
            if region.excess(riser) > 0:
                return value
            if not (region.sees(region.centre, riser) or region.sees(place, riser)):
                break
            place = max(riser, region.advance(riser, riser - region.centre), key=self._function)
            value = self._function(place)
            if value == math.inf:
                return value
            if region.chart.reach(place) >= 1:
                break
        return math.nan

    def _likeliest_riser(self, ray: Doubles, floor: float) -> Doubles:
        """Searches the rays near this one for the likeliest place where the function first exceeds `floor`."""
        region = self._region
        whitened = np.linalg.solve(region.axes.T, ray)
        sideways = np.linalg.svd(whitened[None])[2][1:] @ region.axes * np.linalg.norm(whitened)

        def riser(turn: Doubles) -> Doubles:
            turned, low = ray + turn @ sideways, 0.0
            high = next((each for each in (1.0, 1.5, 3.0) if self._function(region.centre + each * turned) > floor), 0)
            while high - low > 1e-8:
                middle = (low + high) / 2
                low, high = (low, middle) if self._function(region.centre + middle * turned) > floor else (middle, high)
            return np.asarray(region.centre + (high or math.nan) * turned)

        return riser(_simplex(lambda turn: float(region.excess(riser(turn))), len(sideways), 3e-4))


def _simplex(function: Callable[[Doubles], float], size: int, tolerance: float) -> Doubles:
    """A minimum near 0."""
    from scipy.optimize import minimize

    if not size:
        return np.zeros(0)
    corners = np.vstack([np.zeros(size), 0.1 * np.eye(size)])
    options: Any = {"initial_simplex": corners, "xatol": tolerance, "fatol": math.inf, "maxfev": 400 * size}

    def defined(x: Doubles) -> float:
        return math.inf if math.isnan(value := function(x)) else value

    return minimize(defined, corners[0], method="Nelder-Mead", options=options).x


def _diverges(values: Sequence[float]) -> bool:
    """Whether a sequence rises by increments that do not die away."""
    rises = np.diff(values)
    return bool((rises > 0).all() and (rises[1:] > 0.9 * rises[:-1]).all())


def _model_step(slope: Doubles, curvature: Doubles, radius: float) -> tuple[Doubles, float]:
    """The step within about `radius` that most raises a quadratic, and its gain. It leaves a saddle too."""
    if not slope.size:
        return slope, 0.0
    bends, vectors = np.linalg.eigh(-curvature)
    along = slope @ vectors
    shifts = max(-bends[0], 0) + np.append(
        1e-14, (np.linalg.norm(along) / radius + 1e-14) * 2.0 ** np.arange(-30, 1, 0.5)
    )
    steps = along / (bends + shifts[:, None])
    step = steps[np.argmax(np.linalg.norm(steps, axis=1) <= radius)]
    if bends[0] < 0:
        step[0] = math.copysign(math.sqrt(max(radius**2 - step[1:] @ step[1:], 0)), along[0])
    return vectors @ step, float(step @ (along - bends * step / 2))
