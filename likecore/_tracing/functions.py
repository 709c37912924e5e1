"""NumPy's and SciPy's functions, in terms of the tape's operations. Each takes the graph's `apply` first."""

import math
from collections.abc import Callable
from typing import TypeAlias

from numpy.lib.mixins import NDArrayOperatorsMixin

Symbol: TypeAlias = NDArrayOperatorsMixin  # a traced value, of which only its operators are needed here
Operand: TypeAlias = Symbol | float
Apply: TypeAlias = Callable[..., Symbol]
_Rule: TypeAlias = Callable[..., Operand]

_SAME_NAME = (
    "add subtract divide power minimum maximum less equal absolute sqrt log log1p exp expm1 floor "
    "sin cos tan arcsin arccos arctan sinh cosh tanh arcsinh arccosh arctanh erf erfc log_ndtr gammaln"
)
BITWISE = {
    "bitwise_and": "logical_and",
    "bitwise_or": "logical_or",
    "bitwise_xor": "logical_xor",
    "invert": "logical_not",
}
_SYNONYMS = {"float_power": "power", "fabs": "absolute", "loggamma": "gammaln", **BITWISE}
_RENAMED = {"multiply": "times", "less_equal": "at_most", "psi": "digamma"}


def _direct(operation: str) -> _Rule:
    return lambda apply, *values: apply(operation, *values)


def _ordered(apply: Apply, a: Operand, b: Operand) -> tuple[Symbol, Symbol]:
    """The larger, then the smaller. One condition chooses both, so the derivatives are exact at a tie too."""
    swapped = apply("less", a, b)
    return apply("where", swapped, b, a), apply("where", swapped, a, b)


def _logaddexp(apply: Apply, a: Operand, b: Operand) -> Operand:
    larger, smaller = _ordered(apply, a, b)
    return apply("where", larger == -math.inf, larger, larger + apply("log1p", apply("exp", smaller - larger)))


def _expit(apply: Apply, x: Operand) -> Operand:
    negative = apply("less", x, 0)
    odds = apply("exp", apply("where", negative, x, -x))
    return apply("divide", apply("where", negative, odds, 1), 1 + odds)


def _gamma(apply: Apply, x: Operand) -> Operand:
    odd = apply("floor", x) - 2 * apply("floor", x / 2)
    return apply("times", apply("where", x > 0, 1, 1 - 2 * odd), apply("exp", apply("gammaln", x)))


def _stirling_remainder(x: Operand) -> Operand:
    """Exact to rounding from 100 on."""
    square = 1 / (x * x)
    return (1 / 12 - square * (1 / 360 - square / 1260)) / x


def _betaln(apply: Apply, a: Operand, b: Operand) -> Operand:
    larger, smaller = _ordered(apply, a, b)
    total = apply("add", a, b)
    plain = apply("gammaln", a) + apply("gammaln", b) - apply("gammaln", total)
    # The two large log-gammas would cancel, so their difference comes from Stirling's series.
    difference = smaller * (1 - apply("log", total)) - (larger - 0.5) * apply("log1p", smaller / larger)
    difference += _stirling_remainder(larger) - _stirling_remainder(total)
    return apply("where", (larger < 100) | (smaller <= 0), plain, apply("gammaln", smaller) + difference)


def _hypot(apply: Apply, a: Operand, b: Operand) -> Operand:
    size = apply("maximum", abs(a), abs(b))
    unit = apply("where", size > 1e100, 2.0**500, apply("where", size < 1e-100, 2.0**-500, 1))
    return apply("times", unit, apply("sqrt", (a / unit) ** 2 + (b / unit) ** 2))


def _ignoring_nan(operation: str) -> _Rule:
    def choose(apply: Apply, a: Operand, b: Operand) -> Operand:
        unless_b_is_nan = apply("where", apply("equal", b, b), apply(operation, a, b), a)
        return apply("where", apply("equal", a, a), unless_b_is_nan, b)

    return choose


def _where(apply: Apply, condition: Operand, *branches: Operand) -> Operand:
    if len(branches) != 2:
        raise TypeError("a traced np.where needs a condition and both branches")
    return apply("where", condition, *branches)


def _clip(
    apply: Apply,
    x: Operand,
    a_min: Operand | None = None,
    a_max: Operand | None = None,
    *,
    min: Operand | None = None,
    max: Operand | None = None,
) -> Operand:
    for operation, bound in (("maximum", a_min), ("maximum", min), ("minimum", a_max), ("minimum", max)):
        x = x if bound is None else apply(operation, x, bound)
    return x


def _sign(apply: Apply, x: Operand) -> Operand:
    return apply("subtract", apply("less", 0, x), apply("less", x, 0))


FUNCTIONS: dict[str, _Rule] = {
    **{name: _direct(name) for name in _SAME_NAME.split()},
    **{name: _direct(operation) for name, operation in _RENAMED.items()},
    "negative": lambda apply, x: apply("times", -1, x),
    "positive": lambda apply, x: x,
    "square": lambda apply, x: x * x,
    "reciprocal": lambda apply, x: 1 / x,
    "cbrt": lambda apply, x: _sign(apply, x) * abs(x) ** (1 / 3),
    "hypot": _hypot,
    "fmin": _ignoring_nan("minimum"),
    "fmax": _ignoring_nan("maximum"),
    "exp2": lambda apply, x: apply("exp", x * math.log(2)),
    "log2": lambda apply, x: apply("log", x) / math.log(2),
    "log10": lambda apply, x: apply("log", x) / math.log(10),
    "ceil": lambda apply, x: -apply("floor", -x),
    "floor_divide": lambda apply, a, b: apply("floor", a / b),
    "remainder": lambda apply, a, b: a - b * apply("floor", a / b),
    "sign": _sign,
    "greater": lambda apply, a, b: apply("less", b, a),
    "greater_equal": lambda apply, a, b: apply("at_most", b, a),
    "not_equal": lambda apply, a, b: 1 - apply("equal", a, b),
    "logical_and": lambda apply, a, b: apply("where", a, 1 - apply("equal", b, 0), 0),
    "logical_or": lambda apply, a, b: apply("where", a, 1, 1 - apply("equal", b, 0)),
    "logical_xor": lambda apply, a, b: 1 - apply("equal", apply("equal", a, 0), apply("equal", b, 0)),
    "logical_not": lambda apply, a: apply("equal", a, 0),
    "where": _where,
    "clip": _clip,
    "logaddexp": _logaddexp,
    "gamma": _gamma,
    "betaln": _betaln,
    "xlogy": lambda apply, x, y: apply("times_or_zero", x, apply("log", y)),
    "xlog1py": lambda apply, x, y: apply("times_or_zero", x, apply("log1p", y)),
    "expit": _expit,
    "log_expit": lambda apply, x: -_logaddexp(apply, 0, -x),
    "logit": lambda apply, p: apply("log", p) - apply("log1p", -p),
    "exprel": lambda apply, x: apply("whole_exprel", x, 0),
    "gammainc": lambda apply, a, x: apply("exp", apply("log_gammainc", a, 1, x)),
    "gammaincc": lambda apply, a, x: apply("exp", apply("log_gammaincc", a, 1, x)),
    "betainc": lambda apply, a, b, x: apply("exp", apply("log_betainc", a, b, x)),
    "betaincc": lambda apply, a, b, x: apply("exp", apply("log_betaincc", a, b, x)),
    "ndtr": lambda apply, x: apply("erfc", x * -math.sqrt(0.5)) / 2,
}
FUNCTIONS |= {synonym: FUNCTIONS[name] for synonym, name in _SYNONYMS.items()}
