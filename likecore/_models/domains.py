"""The ranges of parameters."""

import math
from dataclasses import dataclass

import numpy as np

from likecore._base.frozen import read_only
from likecore._data.inputs import Doubles, as_doubles, require_all
from likecore._tracing.traced import Traced

_EPSILON = 2.0**-52


@dataclass(frozen=True, repr=False)
class Domain:
    """An interval of finite numbers."""

    low: float
    high: float
    closed: bool
    rule: str

    def check(self, value: object, name: str) -> float | Doubles:
        """A float, or a read-only copy of an array."""
        if (type(value) is float and self.low < value < self.high) or isinstance(value, Traced):
            return value  # type: ignore[return-value]
        array = as_doubles(value, name)
        inside = (self.low < array) & (array < self.high)
        if self.closed:
            inside |= ((array == self.low) | (array == self.high)) & (abs(array) < math.inf)
        if self == DEGREES_OF_FREEDOM:
            inside |= array == math.inf
        require_all(inside, array, name, self.rule)
        # Adding 0 copies, and turns -0.0 into 0.0.
        return float(array) + 0.0 if array.ndim == 0 else read_only(array + 0.0)

    def __repr__(self) -> str:
        return f"<range: {self.rule}>"

    def spread_over(self, fractions: Doubles) -> Doubles:
        """Ordinary values, from fractions strictly between 0 and 1."""
        odds = fractions / (1 - fractions)
        if self.low == -math.inf:
            return np.log(odds) if self.high == math.inf else self.high - odds
        return self.low + (odds if self.high == math.inf else fractions * (self.high - self.low))


class Interval(Domain):
    """The range of a parameter from `low` to `high`. A finite end is included, so a fit can end on it.

    Examples
    --------
    >>> lc.Interval(1, np.inf).rule
    'between 1 and inf'
    """

    def __init__(self, low: float, high: float) -> None:
        if not low < high:
            raise ValueError(f"an interval needs low below high, not {low} and {high}")
        super().__init__(
            float(low), float(high), math.isfinite(low) or math.isfinite(high), f"between {low:g} and {high:g}"
        )


class Vector(Domain):
    """Such numbers along the last axis."""

    def check(self, value: object, name: str) -> Doubles:
        array = super().check(value, name)
        if isinstance(array, float | Traced) or array.size == 0:
            raise ValueError(f"{name} must be a vector, but has shape {np.shape(array)}")
        return array


class Simplex(Vector):
    """Probabilities that sum to 1. Only what their dtype's rounding explains is normalised away."""

    def check(self, value: object, name: str) -> Doubles:
        p = super().check(value, name)
        totals = p.sum(axis=-1)
        misses = abs(totals - 1)
        require_all(misses <= _rounding(value) * (2 + math.sqrt(p.shape[-1])), totals, f"the sum of {name}", "1")
        return read_only(p / np.where(misses > 2 * _EPSILON, totals, 1)[..., None])


class Covariance(Vector):
    """Positive definite matrices on the last two axes, judged in each variable's own units."""

    def check(self, value: object, name: str) -> Doubles:
        cov = super().check(value, name)
        if cov.ndim < 2 or cov.shape[-1] != cov.shape[-2]:
            raise ValueError(f"{name} must be a square matrix, but has shape {cov.shape}")
        variances = np.diagonal(cov, axis1=-2, axis2=-1)
        require_all(variances > 0, variances, f"each variance in {name}", "positive")
        correlation = cov / np.sqrt(variances)[..., :, None] / np.sqrt(variances)[..., None, :]
        asymmetry = abs(correlation - correlation.mT)
        require_all(asymmetry <= 4 * cov.shape[-1] * _rounding(value), cov, name, "symmetric")
        least = np.linalg.eigvalsh(correlation)[..., 0]
        if not (least > cov.shape[-1] * _EPSILON).all():
            raise ValueError(
                f"{name} must be positive definite, but its correlations have the eigenvalue {least.min():.3g}"
            )
        return read_only(np.where(cov == cov.mT, cov, cov / 2 + cov.mT / 2))


def _rounding(value: object) -> float:
    dtype = np.asarray(value).dtype
    return max(float(np.finfo(dtype).eps), _EPSILON) if dtype.kind == "f" else _EPSILON


REAL = Domain(-math.inf, math.inf, False, "finite")
POSITIVE = Domain(0, math.inf, False, "positive and finite")
NONNEGATIVE = Domain(0, math.inf, True, "finite and at least 0")
UNIT = Domain(0, 1, True, "between 0 and 1")
DEGREES_OF_FREEDOM = Domain(0, math.inf, False, "positive, or inf")
CORRELATION = Domain(-1, 1, False, "strictly between -1 and 1")
VECTOR = Vector(-math.inf, math.inf, False, "finite")
SIMPLEX = Simplex(0, 1, True, "between 0 and 1")
COVARIANCE = Covariance(-math.inf, math.inf, False, "finite")
