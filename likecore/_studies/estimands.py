"""Functions of the distribution, evaluated for a whole chunk at once."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from likecore._base.parallel import Stop
from likecore._data.inputs import Doubles, as_doubles
from likecore._models.layout import Layout

_STEP = 2.0**-8  # in standard errors
_ROUNDING = 64 * 2.0**-52


def distributions_at(model: Any, layout: Layout, points: Doubles) -> Any:
    """One model whose parameters broadcast over the leading axes of `points`. Not every model can be one."""
    points = points.copy()
    for group in layout.groups:
        points[..., group] /= points[..., group].sum(axis=-1, keepdims=True)
    return model.fix(**{name: points[..., layout.slots[name]] for name in layout.free})


def value_of(name: str, function: Callable[[Any], Any], distribution: Any) -> float:
    """For the checks that come before any work."""
    try:
        value = as_doubles(function(distribution), "its result")
    except Exception as error:
        cure = "; with covariates or exposure, take a distribution from d.given(...)" * hasattr(distribution, "given")
        raise ValueError(f"the estimand {name!r} fails on {distribution!r}: {error!r}{cure}") from error
    if value.ndim:
        raise ValueError(f"the estimand {name!r} must be one number, but has shape {value.shape} on {distribution!r}")
    return float(value)


@dataclass(frozen=True)
class Estimand:
    """A user's function, applied to one model. Points are rows of the core's flat vectors."""

    name: str
    function: Callable[[Any], Any]
    model: Any
    layout: Layout

    def require_working(self, point: Doubles) -> None:
        try:
            value_of(self.name, self.function, self.model._at(self.layout, point))
        except ValueError as error:
            if not isinstance(error.__cause__, ArithmeticError):  # which a fit on an edge may well cause
                raise

    def at(self, points: Doubles, stop: Stop) -> Doubles:
        """In one call where the function broadcasts, which ``d.p[0]`` does not, and otherwise one by one."""
        # With more points than slots, a vector of parameters cannot pass for the answer.
        if len(points) > points.shape[1]:
            with suppress(Exception):  # a real fault comes up again below
                values = as_doubles(self.function(distributions_at(self.model, self.layout, points)), self.name)
                ends = np.array([self._at_one(points[0]), self._at_one(points[-1])])
                if (
                    values.shape == (len(points),)
                    and (np.isclose(values[[0, -1]], ends, 1e-9, 0) | np.isnan(ends)).all()
                ):
                    return values
        values = np.empty(len(points))
        for row, point in enumerate(points):
            stop.check()
            values[row] = self._at_one(point)
        return values

    def delta_method(
        self, points: Doubles, unidentified: Any, errors: Doubles, covariances: Doubles, stop: Stop
    ) -> tuple[Doubles, Doubles]:
        """Estimates and standard errors, by the rules of `Fit.derive`: parameters on an edge are held fixed."""
        values, slots = self.at(points, stop), list(self.layout.estimands.values())
        changes, arbitrary = np.zeros((len(points), len(slots))), np.zeros(len(points), dtype=bool)
        for column, slot in enumerate(slots):
            slope, moves = self._slope(points, slot, errors[:, slot], values, stop)
            changes[:, column] = np.where(errors[:, slot] > 0, slope * errors[:, slot], 0)
            arbitrary |= moves & unidentified[:, slot]
        spread = errors[:, slots]
        correlations = covariances[:, slots][:, :, slots] / spread[:, :, None] / spread[:, None, :]
        correlations[:, range(len(slots)), range(len(slots))] = 1
        correlations[~((spread[:, :, None] > 0) & (spread[:, None, :] > 0))] = 0
        unit = abs(changes).max(axis=1)  # a variance can overflow where its root does not
        changes /= unit[:, None]
        se = unit * np.sqrt(np.einsum("ri,rij,rj->r", changes, correlations, changes))
        return np.where(arbitrary, np.nan, values), np.where(np.isfinite(values) & ~arbitrary, se, np.nan)

    def _slope(self, points: Doubles, slot: int, errors: Doubles, values: Doubles, stop: Stop) -> tuple[Doubles, Any]:
        """The derivative along one slot, NaN at a jump; and whether the function changes at all."""
        low, high = (np.array(self.layout.family.edges(sign)) for sign in (-1, 1))
        direction = np.zeros_like(points)
        direction[:, slot] = 1
        for group in self.layout.groups:
            if slot in group:  # the largest share takes up the others' steps
                direction[np.arange(len(points)), group[points[:, group].argmax(axis=1)]] -= 1
        here, moving = points[:, slot], direction.any(axis=1)
        below, above = here - low[slot], np.minimum(high[slot] - here, np.where(direction < 0, points, np.inf).min(1))
        step = _STEP * np.where(errors > 0, errors, 1)
        for room in (below, above):
            step = np.where(room > 0, np.minimum(step, _STEP * room), _STEP * step)
        ahead = points + direction * (step * (above > 0))[:, None]
        behind = points - direction * (step * (below > 0))[:, None]
        rise, fall = self.at(ahead, stop) - values, values - self.at(behind, stop)
        moves = ~(abs(rise) + abs(fall) <= _ROUNDING * abs(values))
        jumps = ((rise == 0) | (fall == 0)) & (below > 0) & (above > 0)
        slope = np.where(jumps, np.nan, (rise + fall) / (ahead - behind)[:, slot])
        return np.where(moves & moving, slope, 0), moves

    def _at_one(self, point: Doubles) -> float:
        try:
            return float(self.function(self.model._at(self.layout, point)))
        except (ArithmeticError, ValueError):
            return math.nan
