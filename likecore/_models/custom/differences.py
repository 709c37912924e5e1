"""Numerical derivatives of a log-likelihood that cannot be traced."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from _likecore.tape.untraced import EACH_ROW
from likecore._base.types import Doubles, Indices, UserFunction
from likecore._data.inputs import as_doubles
from likecore._models.domains import Domain

# Steps of about a thirtieth of a standard error stand clear of a solver's noise, and a
# five-point rule leaves them little truncation error.
_SECOND_DIFFERENCE = 1e-3


@dataclass(frozen=True)
class OpaqueTerms:
    function: UserFunction
    domains: Mapping[str, Domain]
    constants: Sequence[str]
    groups: Sequence[Indices]

    def __call__(
        self, x: Doubles, weights: Doubles | None, known: list[Doubles], point: Doubles, order: int
    ) -> Doubles:
        """The value; at order 2, also the gradient and the Hessian's lower triangle.

        At order EACH_ROW, the value and the gradient of each observation, which is on the last axis.
        """

        def loglik(values: Doubles) -> float:
            return self._evaluate(x, weights, known, values)

        value, size = loglik(point), len(point)
        if order == 0:
            return np.array([value])
        if order != EACH_ROW and not math.isfinite(value):
            return np.full((size + 1) * (size + 2) // 2, value)
        scale = 1 if weights is None else min(weights.sum(), 1)
        steps = np.array([self._step(loglik, point, value, index, scale) for index in range(size)])
        # Near a closed edge the stencil moves inside, and the gradient is carried back from there.
        low, high = np.array([(each.low, each.high) for each in self.domains.values()]).T
        if order == EACH_ROW:
            return self._each_row(x, known, point, np.minimum(steps, np.minimum(point - low, high - point) / 2))
        centre = np.clip(point, low + 2 * steps, high - 2 * steps)
        gradient, hessian = _expand(loglik, centre, value if (centre == point).all() else loglik(centre), steps)
        return np.concatenate([[value], gradient + hessian @ (point - centre), hessian[np.tril_indices(size)]])

    def _each_row(self, x: Doubles, known: list[Doubles], point: Doubles, steps: Doubles) -> Doubles:
        def terms(values: Doubles) -> Doubles:
            return self._terms(x, known, values, "for r*")

        near, far = (
            np.array([terms(point + step) - terms(point - step) for step in k * np.diag(steps)]) for k in (1, 2)
        )
        with np.errstate(all="ignore"):
            return np.vstack([terms(point), (8 * near - far) / (12 * steps[:, None])])

    def _evaluate(self, x: Doubles, weights: Doubles | None, known: list[Doubles], point: Doubles) -> float:
        terms = self._terms(x, known, point, None if weights is None else "since they have weights")
        with np.errstate(all="ignore"):
            total = float(terms.sum() if weights is None else weights @ terms)
        return -math.inf if math.isnan(total) else total

    def _terms(self, x: Doubles, known: list[Doubles], point: Doubles, why_each: str | None) -> Doubles:
        """Their sum will do, unless there is a reason to have each."""
        point = point.copy()
        for group in self.groups:
            point[group] /= point[group].sum()
        named = dict(zip([*self.domains, *self.constants], [*point.tolist(), *map(np.copy, known)], strict=True))
        with np.errstate(all="ignore"):
            result = self.function(x.copy(), **named)
            if result is None:
                raise TypeError("the log-density returned None; is its `return` missing?")
            terms = as_doubles(result, "the log-density").copy()  # it may reuse its array
        if terms.shape != x.shape and (terms.size != 1 or why_each):
            raise ValueError(
                f"the log-density must give one value per observation, {why_each or 'or their sum'}, "
                f"but has shape {terms.shape} for {len(x)} observations"
            )
        return terms

    def _step(
        self, loglik: Callable[[Doubles], float], point: Doubles, value: float, index: int, scale: float
    ) -> float:
        domain, here = list(self.domains.values())[index], point[index]
        room = min(here - domain.low, domain.high - here)
        longest = min((domain.high - domain.low) / 100, max(room, 1e-3) / 100 if domain.closed else room / 100)
        longest = min(longest, 0.1 * max(abs(here), 1e30))
        wanted = max(_SECOND_DIFFERENCE * scale, 1e-9 * abs(value))
        step = min(1e-3 * abs(here) or 1e-3, longest)
        for _ in range(12):
            lowest = -1
            if not room > step:  # all three points go on the side that has room
                lowest = 0 if here - domain.low <= step else -2
            shifts = range(lowest, lowest + 3)
            first, middle, last = (loglik(_moved(point, {index: k * step})) if k else value for k in shifts)
            growth = _growth(abs(first - 2 * middle + last), wanted)
            if 0.5 < growth < 2 or (growth > 1 and step == longest):
                break
            step = min(step * growth, longest)
        return float((here + max(step, 4 * np.spacing(abs(here)))) - here)


def _growth(second_difference: float, wanted: float) -> float:
    if not math.isfinite(second_difference):
        return 1e-2
    return min(math.sqrt(wanted / second_difference), 1e3) if second_difference else 1e3


def _is_corner(first: float, near: float, far: float) -> bool:
    """Whether a peak lies within the step, whose second difference does not grow as a parabola's would."""
    return near < -_SECOND_DIFFERENCE / 10 and abs(first) < -near and abs(far - 4 * near) > -near


def _moved(point: Doubles, shifts: Mapping[int, float]) -> Doubles:
    moved = point.copy()
    moved[list(shifts)] += list(shifts.values())
    return moved


def _expand(
    loglik: Callable[[Doubles], float], point: Doubles, value: float, steps: Doubles
) -> tuple[Doubles, Doubles]:
    def along(*indices: int) -> tuple[float, float]:
        """The first and second differences, each extrapolated from two step lengths."""
        far_down, down, up, far_up = (
            loglik(_moved(point, {i: k * steps[i] for i in indices})) - value for k in (-2, -1, 1, 2)
        )
        first, near, far = (8 * (up - down) - (far_up - far_down)) / 12, up + down, far_up + far_down
        # At a corner, the curvature and so the standard error would only reflect the step.
        return first, math.nan if len(indices) == 1 and _is_corner(first, near, far) else (16 * near - far) / 12

    first, second = np.array([along(i) for i in range(len(point))]).T
    hessian = np.diag(second)
    with np.errstate(all="ignore"):
        for i in range(len(point)):
            for j in range(i):
                hessian[i, j] = hessian[j, i] = (along(i, j)[1] - second[i] - second[j]) / 2
        return first / steps, hessian / steps / steps[:, None]
