"""A function's extremes over a likelihood region with corners, by the ellipsoid method, which needs no smoothness.

It rests on the region being convex, as a Laplace's is, and so too each set where the function exceeds a value. Every
cut is therefore checked against all the points that are known, and if one fails the result is NaN.
"""

import math
from functools import partial

import numpy as np

from likecore._base.types import Doubles, Mask, Shape
from likecore._engine.records import Records
from likecore._inference.derived.corners import at_corners
from likecore._inference.derived.delta import Function
from likecore._inference.derived.region import Region
from likecore._inference.sample_likelihood import SampleLikelihood
from likecore._models.covariates.parts import offset_label
from likecore._models.covariates.regression import link_of, varying_parts
from likecore._models.covariates.walls import walled_parameters

_TOLERANCE = 1e-9  # of the function's range
_SPACING = 1e-5  # of differences, as a share of the region
_ROOM = 4  # the first ellipsoid is so many times the size of the known points


def extremes_by_cuts(fit: Records, region: Region, function: Function, entries: Mask, sign: int) -> Doubles:
    """These entries' least values for the sign -1, and their greatest for 1."""
    found = np.full(entries.shape, np.nan)
    if fit.layout.dimension < 2 or fit.layout.groups:
        return found
    if not (at_corners(fit).any() or walled_parameters(fit.model)):
        return found
    cutter = _Cutter(fit, region)

    def signed(entry: Shape, points: Doubles) -> Doubles:
        return np.asarray(sign * function(points)[entry])

    for entry in np.ndindex(entries.shape):
        if entries[entry]:
            found[entry] = sign * cutter.greatest(partial(signed, entry))
    return found


class _Cutter:
    """Its places are linear in the free parameters, and those that are known fill about a unit ball."""

    def __init__(self, fit: Records, region: Region) -> None:
        self._likelihood, self._point, self._layout = SampleLikelihood.of(fit), fit.point, fit.layout
        self._floor = float(fit.loglik) - region.critical_drop
        self._slots = list(fit.layout.independent.values())
        self._normals, self._levels = _walls(fit, self._likelihood.known)
        offsets = region.points(region.sample()) - fit.point
        self._known, triangle = np.linalg.qr(offsets[:, self._slots])
        radius = np.linalg.norm(self._known, axis=1).max()
        self._known /= radius
        self._axes = np.zeros((len(self._slots), len(fit.point)))
        self._axes[:, self._slots] = radius * triangle

    def greatest(self, function: Function) -> float:
        size = len(self._slots)
        known, values = list(self._known), list(function(self._point + self._known @ self._axes))
        best, tolerance = max(values), _TOLERANCE * np.ptp(values)
        stencil = _SPACING * np.vstack([np.zeros(size), np.eye(size), -np.eye(size)]) @ self._axes
        centre, shape = np.zeros(size), _ROOM * np.eye(size)
        cuts: list[tuple[Doubles, float, float]] = []  # a place that beats the value has normal @ place >= level
        if not 0 < tolerance < math.inf:
            return math.nan
        for _ in range(100 * size * size):
            point = self._point + centre @ self._axes
            normal, value = self._way_in(point), -math.inf
            if normal is None:
                around = function(point + stencil)
                normal, value = (around[1 : 1 + size] - around[1 + size :]) / (2 * _SPACING), around[0]
                known.append(centre)
                values.append(value)
                best = max(best, value)
            cuts.append((normal, float(normal @ centre), value))
            width = float(np.linalg.norm(normal @ shape))
            if not 0 < width < math.inf:
                break
            if value > -math.inf and width <= tolerance:
                is_inside = np.linalg.norm(centre) < _ROOM / 2
                is_best = value > best - 100 * tolerance
                return best if is_inside and is_best and _hold(cuts, np.array(known), np.array(values)) else math.nan
            centre, shape = _cut(centre, shape, normal @ shape / width)
        return math.nan

    def _way_in(self, point: Doubles) -> Doubles | None:
        """The normal of a plane through the point that has the region on that side. None from inside."""
        for sign in (-1, 1):
            beyond = np.flatnonzero(sign * (point - self._layout.edges(sign))[self._slots] >= 0)
            if beyond.size:
                return np.asarray(-sign * self._axes[:, self._slots[beyond[0]]])
        if len(self._levels) and (slacks := self._normals @ point - self._levels).min() <= 0:
            return np.asarray(self._axes @ self._normals[slacks.argmin()])
        loglik, score, _ = self._likelihood.expansion(point)
        return None if loglik >= self._floor else self._axes[:, self._slots] @ score


def _walls(fit: Records, known: dict[str, Doubles]) -> tuple[Doubles, Doubles]:
    """Normals and levels. A point that keeps every row within the range of its links has normals @ point >= levels."""
    normals, levels = [np.empty((0, len(fit.point)))], [np.empty(0)]
    for name in walled_parameters(fit.model):
        part = varying_parts(fit.model)[name]
        rows, places = part.design(name, known).distinct_rows()
        design = np.zeros((len(rows), len(fit.point)))
        design[:, fit.layout.slots_of(part.coefficients(name))] = rows
        for side, wall in zip((1, -1), link_of(fit.model, name).walls, strict=True):
            tightest = np.full(len(rows), -np.inf)
            np.maximum.at(tightest, places, side * (wall - known.get(offset_label(name), 0.0)))
            normals.append(side * design)
            levels.append(tightest)
    return np.concatenate(normals), np.concatenate(levels)


def _cut(centre: Doubles, shape: Doubles, way: Doubles) -> tuple[Doubles, Doubles]:
    """The least ellipsoid around the half that lies this way, of the one that is centre + shape @ (unit ball)."""
    size, step = len(centre), shape @ way
    across = size / math.sqrt(size * size - 1)
    return centre + step / (size + 1), across * shape + (size / (size + 1) - across) * np.outer(step, way)


def _hold(cuts: list[tuple[Doubles, float, float]], known: Doubles, values: Doubles) -> bool:
    """Whether no cut has taken away a known place that is better than its own."""
    normals, levels, heights = map(np.array, zip(*cuts, strict=True))
    depths = (levels - known @ normals.T) / np.linalg.norm(normals, axis=1)
    return bool(np.isfinite(values).all() and not ((depths > 1e-6) & (values[:, None] > heights)).any())
