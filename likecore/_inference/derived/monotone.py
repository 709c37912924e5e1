"""A monotone function of one parameter, whose interval is the image of that parameter's.

That holds for score intervals, for limits of the likelihood and for infinite ends too, which no steps can reach.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from likecore._base.types import Doubles, Mask
from likecore._engine.records import Records
from likecore._inference.derived.delta import Function
from likecore._models.layout import Layout

_GRID = np.linspace(-12, 12, 97)  # on the scale of a parameter's link
_ORDINARY = [37, 50, 62]  # the places in it at which the other parameters are held, in turn
_SHARES = np.array([0.25, 0.5, 0.75, 1 - 1e-4])  # of the way from an estimate to an end


class MonotoneMap(NamedTuple):
    parameter: str
    slot: int
    direction: int  # 1 if it rises, and -1 if it falls
    reference: Doubles  # a point, of which only the other slots are used
    limits: dict[float, float]  # at each of the parameter's edges

    def interval(self, function: Function, records: Records, ends: dict[int, Doubles]) -> tuple[Doubles, Mask]:
        """A row of the function's two ends for each record, given the parameter's; and whether they hold.

        That is checked between the ends, and with the other parameters a few standard errors from their estimates.
        """
        low, high = (ends[sign].reshape(-1, 1) for sign in (-1, 1))
        centre = records.point[..., self.slot].reshape(-1, 1)
        with np.errstate(all="ignore"):
            down, up = (np.where(np.isinf(end), np.sign(end) * (1 + abs(centre)), end - centre) for end in (low, high))
            places = np.hstack([low, centre + down * _SHARES[::-1], centre, centre + up * _SHARES, high])
            values = self.image(function, places)
            estimates = values[:, len(_SHARES) + 1]
            turns = self.direction * np.diff(values) < -1e-9 * abs(estimates[:, None])
        gaps = (np.isnan(values) & ~np.isnan(places))[:, 1:-1]
        holds = ~(turns.any(axis=1) | gaps.any(axis=1) | self._feels_others(function, records, estimates))
        return values[:, [0, -1][:: self.direction]], holds

    def _feels_others(self, function: Function, records: Records, estimates: Doubles) -> Mask:
        layout, rows = records.layout, np.flatnonzero(records.has_estimates)
        point, errors = (np.atleast_2d(each)[rows] for each in (records.point, records.errors))
        changes = np.zeros(len(estimates), dtype=bool)
        for reach in (-3, 3) if layout.dimension > 1 else ():
            with np.errstate(all="ignore"):
                moved = point + reach * errors
                moved = np.where((layout.edges(-1) < moved) & (moved < layout.edges(1)), moved, point)
                moved[:, self.slot] = point[:, self.slot]
                changes[rows] |= abs(function(moved) - estimates[rows]) > 1e-6 * abs(estimates[rows])
        return changes

    def image(self, function: Function, values: Doubles) -> Doubles:
        """The function at these values of the parameter."""
        images, inside = np.full(values.shape, np.nan), ~np.isnan(values)
        for edge, limit in self.limits.items():
            images[values == edge] = limit
            inside &= values != edge
        images[inside] = function(_along(self.reference, self.slot, values[inside]))
        return images


def find_monotone_map(function: Function, layout: Layout, labels: Iterable[str]) -> MonotoneMap | None:
    """Probes a function of one entry across each of these parameters' ranges, at several values of the others.

    This is evidence and not proof: a turn between the probes, or beyond them, is missed.
    """
    if any(np.ndim(layout.slots[name]) for name in layout.free):
        return None
    grids = {slot: _grid(layout.edges(-1)[slot], layout.edges(1)[slot]) for slot in layout.estimands.values()}
    bases = np.tile(layout.given, (len(_ORDINARY), 1))
    for turn, (slot, grid) in enumerate(grids.items()):
        bases[:, slot] = np.roll(grid[_ORDINARY], turn)
    for label in labels:
        slot = layout.estimands[label]
        values, *others = (function(_along(base, slot, grids[slot])) for base in bases)
        rises = np.where(np.isclose(values[1:], values[:-1], 1e-12, 0), 0, np.diff(values))
        rising, falling = (rises >= 0).all(), (rises <= 0).all()
        if rising != falling and np.allclose(others, values, 1e-9, 0):
            edges = {sign: float(layout.edges(sign)[slot]) for sign in (-1, 1)}
            limits = {edge: _limit(function, bases[0], slot, edge, sign) for sign, edge in edges.items()}
            return MonotoneMap(label, slot, 1 if rising else -1, bases[0], limits)
    return None


def _along(base: Doubles, slot: int, values: Doubles) -> Doubles:
    points = np.tile(base, (len(values), 1))
    points[:, slot] = values
    return points


def _grid(low: float, high: float) -> Doubles:
    if math.isfinite(low):
        return low + ((high - low) / (1 + np.exp(-_GRID)) if math.isfinite(high) else np.exp(_GRID))
    return high - np.exp(-_GRID) if math.isfinite(high) else np.sinh(_GRID)


def _limit(function: Function, base: Doubles, slot: int, edge: float, sign: int) -> float:
    """The function's value on an edge, or else its limit there: infinite unless it has settled."""
    gaps = np.array([1e-7, 1e-15]) if edge else np.array([1e-50, 1e-100])
    approach = edge - sign * gaps if math.isfinite(edge) else sign * np.array([1e50, 1e100])
    points = _along(base, slot, np.array([base[slot], *approach, edge]))
    start, near, nearer, exact = (function(point[None])[0] for point in points)
    if not math.isnan(exact):
        return float(exact)
    settled = math.isfinite(nearer) and abs(nearer - near) <= 1e-2 * abs(near - start)
    return float(nearer if settled else (nearer - start) * math.inf)
