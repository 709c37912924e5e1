"""Profile and score intervals for an estimand that is a monotone function of one parameter."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from likecore._base.parallel import Stop
from likecore._data.inputs import Doubles
from likecore._models.layout import Layout
from likecore._studies.estimands import Estimand


@dataclass(frozen=True)
class Relabelling:
    """An estimand that is a monotone function of one parameter, whose profile and score intervals it inherits."""

    estimand: Estimand
    label: str
    reference: Doubles  # a point, of which only the other parameters are used
    rising: bool
    limits: tuple[float, float]  # at the parameter's edges

    @classmethod
    def find(cls, estimand: Estimand, method: str, stop: Stop) -> Self:
        """Probes the function across each parameter's range, at several values of the others."""
        layout = estimand.layout
        if all(np.ndim(layout.slots[name]) == 0 for name in layout.free):
            ladders = {slot: _ladder(layout, slot) for slot in layout.estimands.values()}
            bases = np.tile(layout.given, (3, 1))
            for turn, (slot, ladder) in enumerate(ladders.items()):
                bases[:, slot] = np.roll(ladder[[37, 50, 62]], turn)
            for label, slot in layout.estimands.items():
                points = np.repeat(bases[:, None], len(ladders[slot]), axis=1)
                points[..., slot] = ladders[slot]
                values = np.array([estimand.at(each, stop) for each in points])
                steps = np.where(np.isclose(values[0, 1:], values[0, :-1], 1e-12, 0), 0, np.diff(values[0]))
                if (
                    np.allclose(values, values[0], 1e-9, 0)
                    and steps.any()
                    and ((steps >= 0).all() or (steps <= 0).all())
                ):
                    limits = [_limit(estimand, bases[0], slot, sign, stop) for sign in (-1, 1)]
                    return cls(estimand, label, bases[0], bool((steps >= 0).all()), (limits[0], limits[1]))
        raise ValueError(_refusal(estimand, method))

    def interval(
        self, ends: tuple[Doubles, Doubles], estimates: Doubles, method: str, stop: Stop
    ) -> tuple[Doubles, Doubles]:
        slot, images = self.estimand.layout.estimands[self.label], []
        for end, limit, sign in zip(ends, self.limits, (-1, 1), strict=True):
            at_edge = end == self.estimand.layout.family.edges(sign)[slot]
            inside = ~at_edge & ~np.isnan(end)
            points = np.tile(self.reference, (int(inside.sum()), 1))
            points[:, slot] = end[inside]
            images.append(np.where(at_edge, limit, np.nan))
            images[-1][inside] = self.estimand.at(points, stop)
        low, high = images if self.rising else images[::-1]
        slack = 1e-9 * abs(estimates)
        if ((estimates < low - slack) | (estimates > high + slack)).any():  # the probes missed a turn
            raise ValueError(_refusal(self.estimand, method))
        return low, high


def _ladder(layout: Layout, slot: int) -> Doubles:
    low, high, rungs = layout.family.edges(-1)[slot], layout.family.edges(1)[slot], np.linspace(-12, 12, 97)
    if math.isfinite(low) and math.isfinite(high):
        return np.asarray(low + (high - low) / (1 + np.exp(-rungs)))
    return (
        low + np.exp(rungs) if math.isfinite(low) else high - np.exp(-rungs) if math.isfinite(high) else np.sinh(rungs)
    )


def _limit(estimand: Estimand, base: Doubles, slot: int, sign: int, stop: Stop) -> float:
    """The function's value on an edge, or else its limit there: infinite unless it has settled."""
    edge, inner = estimand.layout.family.edges(sign)[slot], base[slot]
    gaps = np.array([1e-7, 1e-15]) if edge else np.array([1e-50, 1e-100])
    points = np.tile(base, (4, 1))
    points[1:, slot] = [*(edge - sign * gaps if math.isfinite(edge) else [sign * 1e50, sign * 1e100]), edge]
    points[0, slot] = inner
    start, near, nearer, exact = (estimand.at(point[None], stop)[0] for point in points)
    if not math.isnan(exact):
        return float(exact)
    settled = math.isfinite(nearer) and abs(nearer - near) <= 1e-2 * abs(near - start)
    return float(nearer if settled else (nearer - start) * math.inf)


def _refusal(estimand: Estimand, method: str) -> str:
    return (
        f"a sweep has {method} intervals only for estimands that are monotone functions of one scalar parameter, "
        f"and {estimand.name!r} is not one for {estimand.model!r}; use intervals=('wald',), or a model that has it "
        "as a parameter"
    )
