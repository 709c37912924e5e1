"""Reads a start and its bounds."""

import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from likecore._base.types import Array, Data, Doubles
from likecore._data.inputs import as_doubles

if TYPE_CHECKING:
    import scipy.optimize

_Pair: TypeAlias = Sequence[float | None] | Array
Bounds: TypeAlias = "Iterable[_Pair] | scipy.optimize.Bounds | None"
ScalarBounds: TypeAlias = "_Pair | scipy.optimize.Bounds | None"

_GOLDEN_SECTION = (3 - math.sqrt(5)) / 2


class Region(NamedTuple):
    start: Doubles
    low: Doubles | None = None
    high: Doubles | None = None
    first_step: float = 0.0


def box(x0: ArrayLike, bounds: Bounds) -> Region:
    """Closed bounds, with the start moved inside them."""
    start = np.array(as_doubles(x0, "x0"), ndmin=1)
    if start.ndim != 1 or not start.size or not all(map(math.isfinite, start.tolist())):
        raise ValueError(f"x0 must be one or more finite numbers in one dimension, not {x0!r}")
    if bounds is None:
        return Region(start)
    low, high = _limits(bounds, start.size)
    return Region(start.clip(low, high), low, high)


def interval(bounds: ScalarBounds, bracket: ArrayLike | None) -> Region:
    """Open bounds, as the closed ones just inside them."""
    limits = _limits(bounds if hasattr(bounds, "lb") else [(None, None) if bounds is None else bounds], 1)
    a, b = float(limits[0][0]), float(limits[1][0])
    if bracket is not None:
        points = box(bracket, None).start.tolist()
        if len(points) not in (2, 3) or points[0] == points[1] or not all(a < point < b for point in points):
            raise ValueError(f"bracket must be two or three different points inside the bounds, not {bracket!r}")
        start, step = points[len(points) - 2], abs(points[1] - points[0])
    elif math.isfinite(a) and math.isfinite(b):
        # The first two points of a golden-section search.
        start, step = (1 - _GOLDEN_SECTION) * a + _GOLDEN_SECTION * b, (1 - 2 * _GOLDEN_SECTION) * (b - a)
    elif math.isfinite(a) or math.isfinite(b):
        step = max(abs(a if math.isfinite(a) else b), 1) / 2
        start = a + 2 * step if math.isfinite(a) else b - 2 * step
    else:
        start, step = 0.0, 1.0
    margin = 1e-30 * min(step, 1)  # the float next to 0 would overflow a reciprocal
    low, high = max(math.nextafter(a, b), a + margin), min(math.nextafter(b, a), b - margin)
    if not a < low <= high < b:
        raise ValueError(f"there is nothing between the bounds {bounds!r}")
    low, high = low if math.isfinite(a) else a, high if math.isfinite(b) else b
    return Region(np.array([min(max(start, low), high)]), np.array([low]), np.array([high]), step)


def _limits(bounds: Data, size: int) -> tuple[Doubles, Doubles]:
    low, high = np.empty(size), np.empty(size)
    try:
        if hasattr(bounds, "lb"):
            low[:], high[:] = bounds.lb, bounds.ub
        else:
            for index, (a, b) in zip(range(size), bounds, strict=True):
                low[index], high[index] = -math.inf if a is None else a, math.inf if b is None else b
    except (TypeError, ValueError) as error:
        raise ValueError(f"bounds must be a (low, high) pair for each of {size} coordinates, not {bounds!r}") from error
    if not np.all((low <= high) & (low < math.inf) & (high > -math.inf)):
        raise ValueError(f"bounds must have low <= high, with finite numbers between, not {bounds!r}")
    return low, high
