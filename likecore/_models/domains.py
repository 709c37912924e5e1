"""The ranges of parameters, known constants and observations, and the links that they imply."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from likecore._base.checks import require_all
from likecore._base.frozen import read_only
from likecore._base.types import Array, Data, Doubles, Indices, Mask, Numbers, Shape, Value
from likecore._data.alignment import keep_axes
from likecore._data.inputs import MAX_COUNT, Ragged, are_counts, as_doubles, as_rows
from likecore._tracing.traced import Traced

_EPSILON = 2.0**-52
_EXPONENTS = -708, 709  # within which the exponential is a positive, finite double


class WithGaps(np.ndarray[Shape, np.dtype[np.float64]]):
    """A parameter over the samples of a batch, which is NaN where one has no estimate. No other may have NaN."""

    def __array_wrap__(self, array: Array, context: object = None, return_scalar: bool = False, /) -> Data:
        return array[()] if return_scalar else array.view(np.ndarray)


@dataclass(frozen=True, repr=False)
class Domain:
    """An interval of finite numbers."""

    low: float
    high: float
    closed: bool
    rule: str

    extended: ClassVar[bool] = False  # whether it has its infinite ends too
    ndim: ClassVar[int] = 0  # the last axes, over which a value is checked

    def of_entry(self, index: Shape) -> "Domain":
        """The range of one number in a value."""
        return self

    def mended(self, values: Doubles) -> Doubles:
        """A value in the range, from one whose entries a search has moved one at a time."""
        return values

    def contains(self, values: Numbers) -> Mask:
        inside = (self.low < values) & (values < self.high)
        if self.closed:
            inside |= ((values == self.low) | (values == self.high)) & np.isfinite(values)
        return inside

    def check(self, value: object, name: str) -> Value:
        """A float, or a read-only copy of an array."""
        if (type(value) is float and self.low < value < self.high) or isinstance(value, Traced):
            return value
        array = as_doubles(value, name)
        require_all(self.contains(array), array, name, self.rule)
        # Adding 0 copies, and turns -0.0 into 0.0.
        return float(array) + 0.0 if array.ndim == 0 else keep_axes(read_only(array + 0.0), value)

    def check_beside_gaps(self, value: WithGaps, name: str) -> None:
        array = np.asarray(value)
        if (whole := array[~np.isnan(array).any(axis=tuple(range(-self.ndim, 0)))]).size:
            self.check(whole, name)

    def check_known(self, known: object, name: str) -> Value:
        """A column name, a number, or float rows. Rows may have gaps, which a fit's `nan_policy` decides on."""
        if isinstance(known, str | Ragged | Traced):
            return known
        rows = as_rows(known, name)
        values = rows.values if isinstance(rows, Ragged) else rows
        is_gap = np.isnan(values) & (values.ndim > 0)
        require_all(self.contains(values) | is_gap, values, name, self.rule)
        if values.ndim == 0:
            return int(values) if self == COUNT else float(values)
        copied = keep_axes(read_only(values.astype(np.float64)), known)
        return Ragged(copied, rows.offsets) if isinstance(rows, Ragged) else copied

    @property
    def finite_ends(self) -> tuple[float, ...]:
        return tuple(filter(math.isfinite, (self.low, self.high)))

    def to_link_scale(self, value: Value) -> Value:
        """Infinite on an edge."""
        with np.errstate(divide="ignore"):
            above = np.log(value - self.low) if self.low > -math.inf else 0
            below = np.log(self.high - value) if self.high < math.inf else 0
        return above - below if self.finite_ends else value

    def from_link_scale(self, predictor: Value) -> Value:
        if not self.finite_ends:
            return predictor
        if self.low == -math.inf:
            return self.high - np.exp(np.clip(-predictor, *_EXPONENTS))
        if self.high == math.inf:
            return self.low + np.exp(np.clip(predictor, *_EXPONENTS))
        with np.errstate(over="ignore"):
            return self.low + (self.high - self.low) / (1 + np.exp(-predictor))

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


class Extended(Domain):
    """An interval that includes its infinite ends."""

    extended = True

    def contains(self, values: Numbers) -> Mask:
        return np.asarray(super().contains(values) | (np.isinf(values) & np.isin(values, (self.low, self.high))))


class OpenBelow(Domain):
    """A closed range for a fit, whose family has no density at the lower end."""

    def contains(self, values: Numbers) -> Mask:
        return np.asarray(super().contains(values) & (values > self.low))


class Whole(Domain):
    def contains(self, values: Numbers) -> Mask:
        return are_counts(values)


class Vector(Domain):
    """Such numbers along the last axis."""

    ndim = 1

    def check(self, value: object, name: str) -> Doubles:
        array = super().check(value, name)
        if isinstance(array, float | Traced) or array.size == 0:
            raise ValueError(f"{name} must be a vector, but has shape {np.shape(array)}")
        return np.asarray(array)


class Ascending(Vector):
    """Numbers that never fall along the last axis."""

    def check(self, value: object, name: str) -> Doubles:
        array = super().check(value, name)
        require_all(np.diff(array, prepend=-math.inf) >= 0, array, f"each of {name}", "at least the one before")
        return array

    def mended(self, values: Doubles) -> Doubles:
        return np.maximum.accumulate(values, axis=-1)


class Simplex(Vector):
    """Probabilities that sum to 1. Only what their dtype's rounding explains is normalised away."""

    def check(self, value: object, name: str) -> Doubles:
        p = super().check(value, name)
        totals = p.sum(axis=-1)
        misses = abs(totals - 1)
        require_all(misses <= _rounding(value) * (2 + math.sqrt(p.shape[-1])), totals, f"the sum of {name}", "1")
        return keep_axes(read_only(p / np.where(misses > 2 * _EPSILON, totals, 1)[..., None]), p)


class Covariance(Vector):
    """Positive definite matrices on the last two axes, judged in each variable's own units."""

    ndim = 2

    def of_entry(self, index: Shape) -> Domain:
        return POSITIVE if index[0] == index[1] else REAL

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
        return keep_axes(read_only(np.where(cov == cov.mT, cov, cov / 2 + cov.mT / 2)), cov)


def scatter(domains: Iterable[Domain], groups: Iterable[Indices], fractions: Doubles) -> Doubles:
    """Ordinary points, with a row for each domain. The rows of a group sum to 1."""
    points = np.array([domain.spread_over(row) for domain, row in zip(domains, fractions, strict=True)])
    for group in groups:
        points[group] /= points[group].sum(axis=0)
    return points


def _rounding(value: object) -> float:
    dtype = np.asarray(value).dtype
    return max(float(np.finfo(dtype).eps), _EPSILON) if dtype.kind == "f" else _EPSILON


REAL = Domain(-math.inf, math.inf, False, "finite")
POSITIVE = Domain(0, math.inf, False, "positive and finite")
NONNEGATIVE = Domain(0, math.inf, True, "finite and at least 0")
UNIT = Domain(0, 1, True, "between 0 and 1")
OPEN_UNIT = Domain(0, 1, False, "strictly between 0 and 1")
COUNT = Whole(0, MAX_COUNT, True, "a whole number from 0 to 2**53")
EXTENDED_REAL = Extended(-math.inf, math.inf, False, "a number")
DEGREES_OF_FREEDOM = Extended(0, math.inf, False, "positive, or inf")
CORRELATION = Domain(-1, 1, False, "strictly between -1 and 1")
VECTOR = Vector(-math.inf, math.inf, False, "finite")
ASCENDING = Ascending(-math.inf, math.inf, False, "finite")
SIMPLEX = Simplex(0, 1, True, "between 0 and 1")
COVARIANCE = Covariance(-math.inf, math.inf, False, "finite")
