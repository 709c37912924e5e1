"""``expm1(u) / u`` and ``log1p(u) / u``, whose derivatives would cancel near 0 if they were taken as of quotients.

Each is one operation of a graph, with the order of its derivative as a second operand, until a tape is compiled.
"""

import math
from collections.abc import Callable, Sequence

from likecore._tracing.functions import Apply, Operand

EXPREL_RANGE = 0.5  # `exprel` is exact to rounding only within this of 0


def _polynomial(u: Operand, coefficients: Sequence[float]) -> Operand:
    total: Operand = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        total = total * u + coefficient
    return total


def _exprel(apply: Apply, u: Operand, order: int) -> Operand:
    return _polynomial(u, [1 / (math.factorial(k) * (k + order + 1)) for k in range(14)])


def _whole_exprel(apply: Apply, u: Operand, order: int) -> Operand:
    far = apply("expm1", u) / u
    for each in range(1, order + 1):
        far = (apply("exp", u) - each * far) / u
    return apply("where", abs(u) < EXPREL_RANGE, _exprel(apply, u, order), far)


def _logrel(apply: Apply, u: Operand, order: int) -> Operand:
    if order == 0:
        return apply("where", u == 0, 1, apply("log1p", u) / u)
    of_logarithm = -math.factorial(order - 1) * (-1 / (1 + u)) ** order
    far = (of_logarithm - order * _logrel(apply, u, order - 1)) * (1 / u)
    reach, length = (0.02, 8) if order <= 2 else (0.2, 30)  # each order loses the digits of one more 1 / u
    near = _polynomial(u, [(-1) ** k * math.perm(k, order) / (k + 1) for k in range(order, order + length)])
    return apply("where", abs(u) < reach, near, far)


SERIES: dict[str, Callable[[Apply, Operand, int], Operand]] = {
    "exprel": _exprel,
    "whole_exprel": _whole_exprel,
    "logrel": _logrel,
}
