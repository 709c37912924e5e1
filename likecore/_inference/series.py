"""The power series of a function that can be evaluated only at real points.

Differences lose a few digits with each order. A rational function fitted to the values has the same nearest poles,
which are what govern the high orders, and it can be evaluated on a circle for Cauchy's integral.
The fit is the AAA algorithm (Nakatsukasa, Sète and Trefethen 2018).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from likecore._base.types import Doubles

_POINTS = 150
_MOST_NODES = 13  # more would follow a kink, rather than show that the range has one
_EXACT = 3e-15
_ROUGH = 1e-7  # as of a function that is itself found by differences
_MOST_HALVINGS = 30
_INNER = 0.7
_TURNS = 4096
_CIRCLE = 0.98  # of the distance to the nearest pole; to the power _TURNS, it is nothing
_FURTHEST = 3.0  # in half-widths of the range, for a function with no pole so near


class Series(NamedTuple):
    """The terms at the distance `radius`: each coefficient times its power of that."""

    terms: Doubles
    errors: Doubles
    radius: float


class _Rational(NamedTuple):
    """In barycentric form."""

    nodes: Doubles
    values: Doubles
    weights: Doubles
    misfit: float

    def __call__(self, z: NDArray[np.inexact]) -> NDArray[np.inexact]:
        shares = self.weights / (z[:, None] - self.nodes)
        return np.asarray(shares @ self.values / shares.sum(axis=1))

    def nearest_pole(self) -> float:
        from scipy.linalg import eigvals

        arrow = np.diag(np.append(0, self.nodes))
        arrow[0, 1:], arrow[1:, 0] = self.weights, 1
        distances = abs(eigvals(arrow, np.diag(np.append(0, np.ones(len(self.nodes))))))
        return float(np.fmin.reduce(distances, initial=np.inf))

    def terms(self, radius: float, count: int) -> Doubles:
        turns = np.arange(_TURNS) + 0.5  # which keeps the points off the nodes
        transform = np.fft.fft(self(radius * np.exp(2j * np.pi * turns / _TURNS)))[:count] / _TURNS
        return np.asarray((transform * np.exp(-1j * np.pi * np.arange(count) / _TURNS)).real)


def power_series(
    function: Callable[[Doubles], Doubles], centre: float, below: float, above: float, count: int
) -> Series | None:
    """From values at most `below` and `above` the centre. None if the function is not smooth there."""
    nodes = np.cos(np.linspace(0, np.pi, _POINTS))
    best: tuple[list[_Rational], float] | None = None
    for halvings in range(_MOST_HALVINGS):
        width = max(below, above) / 2**halvings
        low, high = min(below, width), min(above, width)
        x = np.unique(centre + (high - low) / 2 + (high + low) / 2 * nodes)
        y = function(x)
        if len(x) < _POINTS or not np.isfinite(y).all():
            continue
        offsets = (x - centre) / width
        fit = _fit(offsets, y, _EXACT)
        if best is None or fit.misfit < best[0][0].misfit / 100:  # a narrower range determines less
            # Looser fits, to every other point and to the inner ones, show how far to trust it.
            parts = np.arange(len(x)) % 2 == 1, abs(offsets) < _INNER
            best = [fit, *(_fit(offsets[part], y[part], 30 * max(fit.misfit, _EXACT)) for part in parts)], width
        if best[0][0].misfit < 100 * _EXACT:
            break
    if best is None or best[0][0].misfit > _ROUGH:
        return None
    fits, width = best
    radius = min(_CIRCLE * min(each.nearest_pole() for each in fits), _FURTHEST)
    terms, *others = (each.terms(radius, count) for each in fits)
    return Series(terms, abs(terms - np.array(others)).max(axis=0), radius * width)


def _fit(x: Doubles, y: Doubles, tolerance: float) -> _Rational:
    """Each node goes where the fit is worst. It ends when more of them would only follow the rounding."""
    size = abs(y).max() or 1
    is_node, misses = np.zeros(len(x), bool), abs(y - y.mean()) / size
    fits: list[_Rational] = []
    while len(fits) < _MOST_NODES and not (fits and fits[-1].misfit <= tolerance):
        is_node[np.argmax(np.where(is_node, -1, misses))] = True
        slopes = (y[~is_node, None] - y[is_node]) / size / (x[~is_node, None] - x[is_node])
        fit = _Rational(x[is_node], y[is_node], np.linalg.svd(slopes, full_matrices=False)[2][-1], 0)
        with np.errstate(all="ignore"):
            misses[~is_node] = np.nan_to_num(abs(fit(x[~is_node]) - y[~is_node]) / size, nan=np.inf)
        fits.append(fit._replace(misfit=misses[~is_node].max()))
    least = min(each.misfit for each in fits)
    return next(each for each in fits if each.misfit <= 10 * least)
