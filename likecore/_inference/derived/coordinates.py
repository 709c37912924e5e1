"""Coordinates in which a fit's parameters have no constraints and no units."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from likecore._base.types import Doubles
from likecore._models.layout import Layout

_Inexact: TypeAlias = NDArray[np.inexact]  # complex, when it is being differentiated

_LIMIT = 230.0  # a factor of 1e100, so that squares are still finite
_LAST_TANH = 16.0  # beyond this, tanh has no digits left
_STRAIGHT = 100.0  # the standard errors over which a real parameter stays linear, so that ridges do too


class Coordinates:
    """An open edge is at infinity. A closed one is a fold, so that a search can rest on it without bounds.

    A place is in these coordinates, and a point in the core's. `scales` has a typical change for each slot.
    """

    def __init__(self, layout: Layout, point: Doubles, scales: Doubles) -> None:
        self._point = point
        self._groups = [group[np.argsort(point[group], kind="stable")] for group in layout.free_groups]
        shares = [slot for group in self._groups for slot in group[:-1]]
        grouped = {slot for group in self._groups for slot in group}
        singles = [slot for slot in layout.estimands.values() if slot not in grouped]
        self._slots = np.array(singles + shares, dtype=np.intp)
        self._members = [np.flatnonzero(np.isin(self._slots, group)) for group in self._groups]
        low, high = (layout.edges(sign)[singles] for sign in (-1, 1))
        closed = layout.closed[singles]
        bounded, real = np.isfinite(low) & np.isfinite(high), np.isinf(low) & np.isinf(high)
        kinds = [real, ~real & ~bounded & ~closed, ~real & ~bounded & closed, bounded & ~closed, bounded & closed]
        self._kinds = [np.flatnonzero(kind) for kind in kinds]
        self._origin = np.where(real, point[singles], np.where(np.isfinite(low), low, high))
        inside = point[singles] - self._origin
        inwards = np.where(np.isfinite(low), scales[singles], -scales[singles])
        self._unit = np.select(kinds[:3], [_STRAIGHT * scales[singles], inside, inside + inwards], high - low)
        self.size = len(self._slots)
        self.limit = np.full(self.size, _LIMIT)
        self.limit[self._kinds[3]] = _LAST_TANH
        self.centre = self.place_of(point)

    def points(self, places: _Inexact) -> _Inexact:
        """The core's flat vectors, for coordinates on the last axis."""
        points = np.empty((*places.shape[:-1], len(self._point)), dtype=places.dtype)
        points[...] = self._point
        for kind, (link, _) in zip(self._kinds, _LINKS, strict=True):
            if kind.size:
                points[..., self._slots[kind]] = self._origin[kind] + self._unit[kind] * link(places[..., kind])
        for group, members in zip(self._groups, self._members, strict=True):
            # The roots of the shares lie on a sphere, which is projected stereographically.
            squares = places[..., members] ** 2
            total = squares.sum(axis=-1, keepdims=True)
            points[..., group] = np.concatenate([4 * squares, (1 - total) ** 2], axis=-1) / (1 + total) ** 2
        return points

    def place_of(self, point: Doubles) -> Doubles:
        place = np.empty(self.size)
        for kind, (_, inverse) in zip(self._kinds, _LINKS, strict=True):
            place[kind] = inverse((point[self._slots[kind]] - self._origin[kind]) / self._unit[kind])
        for group, members in zip(self._groups, self._members, strict=True):
            place[members] = np.sqrt(point[group[:-1]]) / (1 + np.sqrt(point[group[-1]]))
        return place

    def jacobian(self, places: Doubles) -> Doubles:
        """Coordinates by slots, on the last two axes. A complex step is exact to rounding."""
        step = 2.0**-60
        return np.asarray(self.points(places[..., None, :] + 1j * step * np.eye(self.size)).imag / step)

    def extent(self, places: Doubles) -> Doubles:
        """1 at the limit, beyond which a parameter counts as having reached its open edge."""
        return np.asarray((abs(places) / self.limit).max(axis=-1))


# Each map from a coordinate, and its inverse.
_LINKS: tuple[tuple[Callable[[_Inexact], _Inexact], Callable[[Doubles], Doubles]], ...] = (
    (np.sinh, np.arcsinh),  # real
    (np.exp, np.log),  # one open edge
    (lambda u: np.sinh(u / 2) ** 2, lambda x: 2 * np.arcsinh(np.sqrt(x))),  # one closed edge
    (lambda u: (1 + np.tanh(u)) / 2, lambda x: np.arctanh(2 * x - 1)),  # an open interval
    (lambda u: np.sin(u) ** 2, lambda x: np.arcsin(np.sqrt(x))),  # a closed interval
)
