"""When the normal distribution may stand in for the binomial."""

import math
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from likecore._base.checks import require_all
from likecore._base.types import Value
from likecore._data.inputs import as_doubles

_LEAST_MEAN = 5


def min_trials_for_normal(p: ArrayLike) -> Value:
    """The least N with ``N * p > 5`` and ``N * (1 - p) > 5``, strictly.

    Parameters
    ----------
    p : float or array_like
        Strictly between 0 and 1. It is read as it was written: 0.1 as a tenth, and ``2 / 3`` as two
        thirds, although neither is a double.

    Returns
    -------
    int or ndarray
        An array holds int64, or Python ints if one is too large for that.

    Examples
    --------
    >>> min_trials_for_normal(0.1)
    51
    >>> min_trials_for_normal([0.9, 0.5, 1 / 3])
    array([51, 11, 16])
    """
    values = as_doubles(p, "p")
    rule = "strictly between 0 and 1 (at 0 or 1, no number of trials makes a binomial normal)"
    require_all((values > 0) & (values < 1), values, "p", rule)
    given = np.asarray(p).dtype
    dtype = given if given.kind == "f" and given.itemsize < 8 else values.dtype
    flat = values.ravel()
    bound = _LEAST_MEAN / np.maximum(np.minimum(flat, 1 - flat), 1e-15)
    least = bound.astype(np.int64) + 1
    # Only where the rounding of p could carry the bound across a whole number does its reading matter.
    close = abs(bound - np.rint(bound)) <= float(np.finfo(dtype).eps) * bound * bound
    distinct, inverse = np.unique(flat[close].astype(dtype), return_inverse=True)
    exact = [math.floor(_bound_as_written(value)) + 1 for value in distinct]
    if max(exact, default=0) >= 2**63:
        least = least.astype(object)
    least[close] = np.array(exact, dtype=least.dtype)[inverse]
    return least.reshape(values.shape) if values.ndim else least.item()


def _bound_as_written(p: np.floating) -> Fraction:
    """5 / min(p, 1 - p)."""
    decimal = Fraction(np.format_float_scientific(p))
    bound = _LEAST_MEAN / min(decimal, 1 - decimal)
    nearest = round(bound)
    # 2 / 3 prints as a decimal just below it. Only a simple fraction cannot round to p by chance.
    if nearest**3 < 1 / float(np.finfo(p.dtype).eps):
        fractions = _LEAST_MEAN / nearest, (nearest - _LEAST_MEAN) / nearest
        if p in map(p.dtype.type, fractions):
            return Fraction(nearest)
    return bound
