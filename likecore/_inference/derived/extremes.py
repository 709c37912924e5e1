"""The least and greatest values of a function over a likelihood region, where Newton's method cannot find them."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from likecore._base.types import Doubles, Mask
from likecore._inference.derived.delta import EPSILON, Function
from likecore._inference.derived.region import LocalQuadratic, Region

_MOST_STEPS = 400
_MOST_STARTS = 5
_MOST_WITHOUT_DERIVATIVES = 8  # parameters; with more, a simplex stalls too easily to be believed
_WIDE = 1e-8  # the least of a function's sizes over the greatest
_TOLERANCE = 1e-7  # of the distance from the estimate


class _Peak(NamedTuple):
    value: float  # NaN if the climb failed
    place: Doubles
    smooth: bool = True  # or else it is at a kink, a jump or a pole, where derivatives say nothing


def extremes(region: Region, function: Function, entries: Mask, sides: tuple[int, ...]) -> dict[int, Doubles]:
    """These entries' least values for the side -1, and their greatest for 1. NaN if one cannot be established."""
    places = region.sample()
    values = function(region.points(places))
    # On an edge, 0 / 0 is harmless: the limit is approached from inside.
    defined = np.asarray(~np.isnan(values[..., ~region.on_edge(places)]).any(axis=-1) & entries)

    def extreme(sign: int, entry: tuple[int, ...]) -> float:
        def objective(place: Doubles) -> float:
            return sign * float(function(region.points(place)[None])[entry][0])

        if not defined[entry]:
            return math.nan
        found = _greatest_by_logs(region, objective, places, sign * values[entry])
        if math.isnan(found):
            found = _Maximizer(region, objective, places, sign * values[entry]).greatest()
        return sign * found

    return {sign: np.reshape([extreme(sign, at) for at in np.ndindex(defined.shape)], defined.shape) for sign in sides}


def _greatest_by_logs(region: Region, function: Callable[[Doubles], float], places: Doubles, values: Doubles) -> float:
    """For a function that rises towards 0 over many orders of magnitude, as minus a tail does. Otherwise NaN."""
    sizes = -values[np.isfinite(values) & (values != 0)]
    if (values > 0).any() or not sizes.size or sizes.min() > _WIDE * sizes.max():
        return math.nan
    passes_zero = False

    def closeness(place: Doubles) -> float:
        nonlocal passes_zero
        value = function(place)
        passes_zero |= value > 0
        return -float(np.log(max(-value, 0)))

    found = _Maximizer(region, closeness, places, -np.log(abs(values))).greatest()
    return math.nan if passes_zero else -float(np.exp(-found))


class _Maximizer:
    """Newton's method in a trust region, which follows the boundary wherever the function rises outwards.

    It climbs from each peak among the sampled `places`, where the function has `values`. Every step stays in the
    region, and so in the part that is connected to the fit.
    """

    def __init__(self, region: Region, function: Callable[[Doubles], float], places: Doubles, values: Doubles) -> None:
        self._region, self._function, self._places, self._values = region, function, places, values
        finite = values[np.isfinite(values)]
        self._base = float(np.median(finite)) if finite.size else 0.0
        self._spread = float(np.median(abs(finite - self._base))) if finite.size else 0.0

    def greatest(self) -> float:
        if (self._values == math.inf).any():
            return math.inf
        peaks = [self._climb(self._places[index], self._values[index]) for index in self._starts()]
        if not peaks:
            return float(self._values.max())
        if any(peak.value == math.inf for peak in peaks):
            return math.inf
        if any(math.isnan(peak.value) for peak in peaks):
            return math.nan
        for peak in [peak for peak in peaks if not peak.smooth and not self._is_flat(peak)]:
            peaks.append(self._polish(peak))
            if not math.isfinite(peaks[-1].value):
                return peaks[-1].value
        best = max(peaks, key=lambda peak: peak.value)
        return self._highest_step(best) if self._is_flat(best) else best.value

    def _starts(self) -> list[int]:
        """The highest of the places that no near neighbour beats."""
        order = [index for index in np.argsort(-self._values, kind="stable") if np.isfinite(self._values[index])]
        spots = np.linalg.solve(self._region.axes.T, (self._places[order] - self._region.centre).T).T
        neighbours = min(4 * self._region.coordinates.size + 1, 24)
        starts: list[int] = []
        for rank, index in enumerate(order):
            nearest = np.argsort(np.linalg.norm(spots - spots[rank], axis=1))[:neighbours]
            if nearest.min() == rank:
                starts.append(index)
            if len(starts) == _MOST_STARTS:
                break
        return starts or order[:1]

    def _tolerance(self, value: float) -> float:
        return _TOLERANCE * abs(value - self._base) + 8 * EPSILON * abs(value)

    def _climb(self, place: Doubles, value: float) -> _Peak:
        region, radius, refinement = self._region, 1.0, 1.0
        path = [(float(region.coordinates.extent(place)), value)]
        for _ in range(_MOST_STEPS):
            if value == math.inf:
                return _Peak(value, place)
            if path[-1][0] >= 1:
                return _Peak(self._limit_along(path), place)
            local = region.quadratic_at(place)
            if not np.isfinite(local.slope).all():
                break
            resolution = local.resolution + (EPSILON * abs(value) / self._spread if self._spread else 0)
            spacing = refinement * min(max(resolution**0.25, 1e-3), 0.3)
            slope, curvature = self._differences(place, value, spacing * local.axes)
            slope, curvature = slope / spacing, curvature / spacing**2
            scale = float(abs(slope).max() + abs(curvature).max())
            if not 0 < scale < math.inf:
                return _Peak(value, place, smooth=False)
            rounding = 8 * (EPSILON * abs(value) + local.resolution * scale)
            found, radius, predicted = self._improve(place, value, local, slope / scale, curvature / scale, radius)
            creeping = len(path) > 12 and value - path[-12][1] < 0.03 * predicted * scale
            if found is not None and not creeping:
                place, value = found
                path.append((float(region.coordinates.extent(place)), value))
                if len(path) > 12 and value - path[-12][1] <= self._tolerance(value):  # it levels out along an open end
                    return _Peak(value, place)
                continue
            # A second difference that changes with its spacing shows a kink within it.
            closer = self._rises(place, value, spacing * local.axes / 4).sum(axis=0)
            kink = abs(np.diag(curvature) * spacing**2 - 16 * closer).max()
            if max(predicted * scale, kink / 4) <= self._tolerance(value) + 4 * rounding:
                return _Peak(value, place)
            if refinement < 1e-2:
                return _Peak(value, place, smooth=False)
            refinement, radius = refinement / 32, 1.0
        return _Peak(math.nan, place)

    def _improve(
        self, place: Doubles, value: float, local: LocalQuadratic, slope: Doubles, curvature: Doubles, radius: float
    ) -> tuple[tuple[Doubles, float] | None, float, float]:
        """A higher place and its value if there is one, the next radius, and the gain that the model promised."""
        region, steepness = self._region, float(np.linalg.norm(local.slope))
        pull = slope @ local.slope
        inwards = pull <= -steepness * np.linalg.norm(slope) / 2
        gap = steepness * (1e-9 + 4 * local.resolution) + min(region.noise, 1e-8)
        on_boundary = not inwards and region.excess(place) > -gap
        axes = local.axes
        if on_boundary:
            tangents = np.linalg.svd(local.slope[None])[2][1:]
            curvature = tangents @ (curvature - pull / steepness**2 * local.curvature) @ tangents.T
            slope, axes = tangents @ slope, tangents @ axes
        predicted = _model_step(slope, curvature, 1.0)[1]

        def attempt(step: Doubles) -> tuple[Doubles, float]:
            normal = local.slope @ local.axes * np.linalg.norm(step) / steepness
            end = region.slide(place, step @ axes, normal) if on_boundary else region.advance(place, step @ axes)
            # Where the function rises inwards, a step that the boundary cuts short would only creep along it.
            if end is None or region.coordinates.extent(end) > 1.1 or (inwards and (end != place + step @ axes).any()):
                return place, math.nan
            return end, self._function(end)

        while predicted > 1e-12 and radius > 1e-9:
            step, gain = _model_step(slope, curvature, radius)
            best = attempt(step)
            if best[1] > value:
                # Doubling carries a search towards an open end, where the model's steps never grow.
                while gain > 1e-3 and abs(step).max() < 8 and (further := attempt(2 * step))[1] > best[1]:
                    step, best = 2 * step, further
                return best, min(max(2 * float(np.linalg.norm(step)), radius / 2), 8), predicted
            radius = float(np.linalg.norm(step)) / 4
        return None, radius, predicted

    def _rises(self, place: Doubles, value: float, steps: Doubles) -> Doubles:
        """A row for the steps forwards, and one for those back."""
        return np.array([[self._function(place + sign * step) - value for step in steps] for sign in (1, -1)])

    def _differences(self, place: Doubles, value: float, steps: Doubles) -> tuple[Doubles, Doubles]:
        ahead, behind = self._rises(place, value, steps)
        second = np.diag(ahead + behind)
        for i, j in zip(*np.tril_indices(len(steps), -1), strict=True):
            second[i, j] = second[j, i] = self._function(place + steps[i] + steps[j]) - value - ahead[i] - ahead[j]
        return (ahead - behind) / 2, second

    def _limit_along(self, path: list[tuple[float, float]]) -> float:
        """The limit along a path that leaves for an open edge, from its last two doublings in extent."""
        extents, values = np.array(path).T
        quarter, half, last = np.interp(extents[-1] * np.array([0.25, 0.5, 1]), np.maximum.accumulate(extents), values)
        if last - half <= self._tolerance(last):
            return float(last)
        return math.inf if _diverges([quarter, half, last]) and not self._region.ends_beyond_limit else math.nan

    def _is_flat(self, peak: _Peak) -> bool:
        """Whether the function is constant on some side of the peak, as a step function is."""
        if peak.smooth:
            return False
        rises = self._rises(peak.place, peak.value, 1e-6 * self._region.quadratic_at(peak.place).axes)
        return bool((abs(rises) <= 8 * EPSILON * abs(peak.value)).any(axis=0).all())

    def _polish(self, peak: _Peak) -> _Peak:
        """Restarts a simplex until it gains nothing."""
        region, (value, place, _) = self._region, peak
        if region.coordinates.size > _MOST_WITHOUT_DERIVATIVES:
            return _Peak(math.nan, place)
        turns = np.random.default_rng(0).normal(size=(12, len(place), len(place)))
        idle = 0
        for turn in turns:
            axes = np.linalg.qr(turn)[0] @ region.quadratic_at(place).axes
            end = self._run_simplex(place, axes)
            gain = self._function(end) - value
            if gain > 0:
                place, value = end, self._function(end)
            approach = [self._function(place + distance * axes[0]) for distance in 10.0 ** -np.arange(2, 8)]
            if value == math.inf or _diverges(approach):
                return _Peak(math.inf, place)
            idle = 0 if gain > self._tolerance(value) else idle + 1
            if idle == 2:
                return _Peak(value, place, smooth=False)
        return _Peak(math.nan, place)

    def _run_simplex(self, place: Doubles, axes: Doubles) -> Doubles:
        # Steps start from just inside, so that those that leave the region can be cut at its boundary.
        anchor = self._region.advance(place, 0.2 * (self._region.centre - place))

        def reached(step: Doubles) -> Doubles:
            return self._region.advance(anchor, place - anchor + step @ axes)

        return reached(_simplex(lambda step: -self._function(reached(step)), len(place), 1e-11))

    def _highest_step(self, peak: _Peak) -> float:
        """Finds the likeliest place where the function is any higher, for as long as that is in the region."""
        region, (value, place, _) = self._region, peak
        for _ in range(_MOST_STEPS):
            floor = value + 8 * EPSILON * abs(value)
            rays = np.vstack([region.boundary, place]) - region.centre
            beyond = np.vstack([factor * rays for factor in (1.02, 1.15, 1.5, 2.5)])
            ordered = beyond[np.argsort(region.excess(region.centre + beyond))]
            ray = next((each for each in ordered if self._function(region.centre + each) > floor), None)
            if ray is None:
                return value
            if region.coordinates.size > _MOST_WITHOUT_DERIVATIVES:
                break
            jump = self._likeliest_jump(ray, floor)
            if region.excess(jump) > 0:
                return value
            if not (region.connects(region.centre, jump) or region.connects(place, jump)):
                break
            place = max(jump, region.advance(jump, jump - region.centre), key=self._function)
            value = self._function(place)
            if value == math.inf:
                return value
            if region.coordinates.extent(place) >= 1:
                break
        return math.nan

    def _likeliest_jump(self, ray: Doubles, floor: float) -> Doubles:
        """Searches the rays near this one for the likeliest place where the function first exceeds `floor`."""
        region = self._region
        whitened = np.linalg.solve(region.axes.T, ray)
        sideways = np.linalg.svd(whitened[None])[2][1:] @ region.axes * np.linalg.norm(whitened)

        def jump(turn: Doubles) -> Doubles:
            turned, low = ray + turn @ sideways, 0.0
            high = next((each for each in (1.0, 1.5, 3.0) if self._function(region.centre + each * turned) > floor), 0)
            while high - low > 1e-8:
                middle = (low + high) / 2
                low, high = (low, middle) if self._function(region.centre + middle * turned) > floor else (middle, high)
            return np.asarray(region.centre + (high or math.nan) * turned)

        return jump(_simplex(lambda turn: float(region.excess(jump(turn))), len(sideways), 3e-4))


def _simplex(function: Callable[[Doubles], float], size: int, tolerance: float) -> Doubles:
    """A minimum near 0."""
    from scipy.optimize import minimize

    if not size:
        return np.zeros(0)
    corners = np.vstack([np.zeros(size), 0.1 * np.eye(size)])

    def defined(x: Doubles) -> float:
        return math.inf if math.isnan(value := function(x)) else value

    return minimize(
        defined,
        corners[0],
        method="Nelder-Mead",
        options={"initial_simplex": corners, "xatol": tolerance, "fatol": math.inf, "maxfev": 400 * size},
    ).x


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
    trials = (np.linalg.norm(along) / radius + 1e-14) * 2.0 ** np.arange(-30, 1, 0.5)
    shifts = max(-bends[0], 0) + np.append(1e-14, trials)
    steps = along / (bends + shifts[:, None])
    step = steps[np.argmax(np.linalg.norm(steps, axis=1) <= radius)]
    if bends[0] < 0:
        step[0] = math.copysign(math.sqrt(max(radius**2 - step[1:] @ step[1:], 0)), along[0])
    return vectors @ step, float(step @ (along - bends * step / 2))
