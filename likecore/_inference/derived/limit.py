"""A function's limit, for fits whose likelihood rises for ever as some parameters run off.

On the scales of their links, those parameters leave along straight ways that all keep the likelihood at its supremum.
The function is followed along the fit's own way, and along the widest turns from it. That is evidence and not proof.
"""

from collections.abc import Iterator

import numpy as np

from likecore._base.kinds import kinds_of
from likecore._base.types import Doubles, Indices, Mask
from likecore._engine.records import Records
from likecore._inference.derived.function import PointFunction
from likecore._inference.derived.sequences import SAME_VALUE, limits_of
from likecore._inference.sandwich import sandwiches
from likecore._models.covariates.regression import varying_parts

_SAME_HEIGHT = 1e-6  # of the log-likelihood
_FLAT = 1e-4  # the curvature over the whole of the travel
_TRAVELS = 2.0 ** np.arange(-2, 13)  # multiples of the fit's own
_TURNS = 2.0 ** np.arange(4, -10, -0.5)  # tangents of the angle to the fit's own way
_OBLIQUE = 4  # turns that follow no one parameter
_MOST_VALUES = 2**21  # in the points of the samples that are taken together


def limits_among(records: Records, chosen: Mask) -> Iterator["Limits"]:
    """Of the chosen fits, in groups that have lost the same parameters."""
    size = len(records.layout.given)
    together = max(_MOST_VALUES // (4 * len(_TURNS) * (size + _OBLIQUE) * size), 1)
    for first, block, places in records.blocks_with(chosen):
        for alike in kinds_of(places, [_are_lost(block)]):
            for group in np.split(alike, range(together, len(alike), together)):
                yield Limits(block.take(group), first + group)


class Limits:
    """Of a batch whose fits have lost the same parameters, and have these `numbers` in the user's batch.

    A place is the lost parameters on their links, less those of the last point, in units of their travel. Places and
    points have the fits on their first axis. Floating-point warnings are the caller's to silence.
    """

    def __init__(self, records: Records, numbers: Indices) -> None:
        self.records, self.numbers, layout = records, numbers, records.layout
        self._is_lost = _are_lost(records)[0]
        self._lost = lost = np.array(list(layout.independent.values()))[self._is_lost]
        self._low, self._high, last = layout.edges(-1)[lost], layout.edges(1)[lost], records.point[:, lost]
        above, below = last - self._low, self._high - last
        self._is_real = np.isinf(self._low) & np.isinf(self._high)
        logs = [np.where(np.isinf(each), 0, np.log(each)) for each in (above, below)]
        self._last = np.where(self._is_real, last, logs[0] - logs[1])
        slopes = np.where(self._is_real, 1, 1 / (1 / above + 1 / below))
        travel = records.direction[:, lost] / slopes
        self._units = np.maximum(abs(self._last), np.where(self._is_real, abs(travel), 0))
        self._units = np.maximum(self._units, _least_units(records, lost))
        information, scales = self._information(records.point), slopes * self._units
        curvature = information[:, self._is_lost][..., self._is_lost] * scales[:, None] * scales[..., None]
        self._flat, self._dimensions = _onto_null_space(curvature)
        self._own_way = np.einsum("fij,fj->fi", self._flat, np.clip(travel / self._units, -1, 1))

    def values(self, function: PointFunction, se: Doubles) -> Doubles:
        """The function's limit along each way, on the last axis. `se` says how small a change is none.

        Both have the function's entries first, and then the fits. The first way is the fit's own.
        """
        points, is_level = self._find_ways()
        along = np.full((*se.shape[:-1], *is_level.shape), np.nan)
        if is_level.any():
            numbers = self.numbers[is_level.nonzero()[0]]
            along[..., is_level] = function(function.as_taken(points[is_level], numbers))
        limits = limits_of(along, np.where(np.isfinite(se), se, 0)[..., None])
        return np.where(is_level.any(axis=-1), limits, limits[..., :1])

    def value(self, function: PointFunction, se: Doubles) -> Doubles:
        """NaN where it depends on the way."""
        limits, noise = self.values(function, se), SAME_VALUE * np.where(np.isfinite(se), se, 0)
        agree = np.isclose(limits, limits[..., :1], SAME_VALUE, noise[..., None]).all(axis=-1)
        return np.where(agree, limits[..., 0], np.nan)

    def covariances(self, points: Doubles) -> Doubles:
        """Of the limiting models, over all the slots. One lost parameter is held for each flat direction."""
        layout = self.records.layout
        varies = self._is_lost | (self.records.errors[:, list(layout.independent.values())] > 0)
        varies[:, self._is_lost] = ~_are_pivots(self._flat, self._dimensions)
        both_vary, identity = varies[:, None] & varies[..., None], np.eye(varies.shape[1])
        information = np.where(both_vary, self._information(points), identity)
        units = 1 / np.sqrt(np.einsum("fii->fi", information))
        scaled = information * units[:, None] * units[..., None]
        is_regular = np.isfinite(np.linalg.slogdet(scaled)[1])[:, None, None]
        spread = layout.constrain(np.eye(len(layout.given)), -1) * (varies * units)[:, None]
        inverses = spread @ np.linalg.solve(np.where(is_regular, scaled, identity), spread.swapaxes(1, 2))
        if (sandwich := self.records.sandwich) is not None:
            there = self.records._replace(rows=self.records.rows.copy())
            there.point[:] = points
            inverses = sandwiches(there, inverses, sandwich.codes)
        return np.where(is_regular, inverses, np.nan)

    def onwards(self, share: float) -> Doubles:
        """The points after that share of the travel again. A negative one goes back."""
        return self._points(share * self._own_way)

    def back_to(self, depths: Doubles) -> Doubles:
        """The last points on the way back whose log-likelihoods are within about these of their suprema."""
        points = self._points(-np.linspace(0, 1.5, 385)[:, None] * self._own_way[:, None])
        drops = self.records.loglik[:, None] - self.records.terms_at(points, 0)[..., 0]
        counts = np.logical_and.accumulate(drops <= depths[:, None], axis=1).sum(axis=1)
        return np.asarray(points[np.arange(len(points)), np.maximum(counts - 1, 0)])

    def _points(self, places: Doubles) -> Doubles:
        each_fit = (slice(None), *[None] * (places.ndim - 2))
        links, low, high = self._last[each_fit] + places * self._units[each_fit], self._low, self._high
        points = np.empty((*places.shape[:-1], self.records.point.shape[1]))
        points[:] = self.records.point[each_fit]
        if not self._is_real.all():
            links = np.select(
                [self._is_real, np.isinf(high), np.isinf(low)],
                [links, low + np.exp(links), high - np.exp(-links)],
                low + (high - low) / (1 + np.exp(-links)),
            )
        points[..., self._lost] = links
        return points

    def _information(self, points: Doubles) -> Doubles:
        layout = self.records.layout
        triangles = self.records.terms_at(points, 2)[:, 1 + len(layout.given) :]
        return 0 - layout.constrained_matrices(triangles)

    def _find_ways(self) -> tuple[Doubles, Mask]:
        """The points along each, and which count. None do along a curve, or if a share of a whole is lost."""
        own = self._own_way[:, None]
        directions = np.concatenate([own, self._widest_turns()], axis=1)
        points = self._points(_TRAVELS[:, None] * directions[:, :, None] - own[:, None])
        is_level = self._is_at_height(points)
        is_way = is_level.sum(axis=-1, keepdims=True) > 2
        loses_share = any(np.isin(group, self._lost).any() for group in self.records.layout.groups)
        return points, is_level & is_way & is_way[:, :1] & own.any(axis=-1)[..., None] & (not loses_share)

    def _widest_turns(self) -> Doubles:
        """Towards each side, the first that still reaches the supremum; or NaN."""
        own, flat, most = self._own_way[:, None, None], self._flat, self._dimensions.max()
        if most < 2:
            return flat[:, :0]
        oblique = np.random.default_rng(0).normal(size=(_OBLIQUE * (most > 2), len(self._lost))) @ flat
        oblique[self._dimensions < 3] = np.nan
        sides = np.concatenate([flat, oblique, -flat, -oblique], axis=1)
        sides[self._dimensions < 2] = np.nan
        turned = own + _TURNS[:, None] * sides[:, :, None]
        reaches = self._is_at_height(self._points(np.stack([turned - own, 16 * turned - own], axis=1))).any(axis=1)
        widest = own[:, 0] + _TURNS[reaches.argmax(axis=-1), None] * sides
        return np.where(reaches.any(axis=-1, keepdims=True), widest, np.nan)

    def _is_at_height(self, points: Doubles) -> Mask:
        tops = self.records.loglik.reshape(-1, *[1] * (points.ndim - 2))
        is_level = abs(self.records.terms_at(points, 0)[..., 0] - tops) <= _SAME_HEIGHT + 1e-13 * abs(tops)
        return np.asarray(is_level & np.isfinite(points[..., self._lost]).all(axis=-1))


def _are_lost(records: Records) -> Mask:
    return np.asarray((records.estimates != records.point)[:, list(records.layout.independent.values())])


def _least_units(records: Records, slots: Indices) -> Doubles:
    """What changes a predictor by at most 1."""
    samples, units = records.samples, np.ones(records.point.shape)
    for name, part in varying_parts(records.model).items():
        own, design = records.layout.slots_of(part.coefficients(name)), part.design(name, samples.known)
        for place in np.flatnonzero(np.isin(own, slots)).tolist():
            sizes = np.where(samples.used(), abs(design.columns([place])[0]), 0)
            size = sizes.max(axis=-1) if samples.offsets is None else np.maximum.reduceat(sizes, samples.offsets[:-1])
            units[:, own[place]] = 1 / np.where(size > 0, size, 1)
    return units[:, slots]


def _onto_null_space(curvatures: Doubles) -> tuple[Doubles, Indices]:
    """The projection onto each matrix's, and its dimension."""
    is_finite = np.isfinite(curvatures).all(axis=(1, 2), keepdims=True)
    values, vectors = np.linalg.eigh(np.where(is_finite, curvatures, np.eye(curvatures.shape[1])))
    is_flat = abs(values) < _FLAT + 1e-13 * values.max(axis=1, initial=0, keepdims=True)
    return (vectors * is_flat[:, None]) @ vectors.swapaxes(1, 2), is_flat.sum(axis=1)


def _are_pivots(projections: Doubles, dimensions: Indices) -> Mask:
    """Of Cholesky's method with pivoting. Once those are held, no direction of the space is left."""
    fits, chosen = np.arange(len(projections)), np.zeros(projections.shape[:2], dtype=bool)
    for step in range(dimensions.max()):
        pivots = np.einsum("fii->fi", projections).argmax(axis=1)
        chosen[fits, pivots] |= step < dimensions
        rows = projections[fits, pivots]
        projections = projections - rows[:, None] * (rows / rows[fits, pivots, None])[..., None]
    return chosen
