"""Counts in several cells."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from _likecore.drivers import multinomial_rows
from likecore.domains import UNIT
from likecore.families.univariate import flatten_to
from likecore.frozen import FrozenDict, read_only
from likecore.inputs import Doubles, Numbers, are_counts, as_numbers, require_all, where
from likecore.model import Model


class Multinomial(Model):
    """Counts of independent trials in several cells.

    Parameters
    ----------
    trials : int or array_like, optional
        Without it, each row's total is taken.
    p : array_like, optional
        The cells' probabilities, on the last axis. They must sum to 1, to the rounding of their dtype.

    Examples
    --------
    >>> lc.Multinomial(p=[0.5, 0.25, 0.25]).pmf([[1, 1, 0], [0, 0, 2]])
    array([0.25  , 0.0625])
    """

    _parameters = FrozenDict(p=UNIT)
    _constants = ("trials",)
    trials: Any
    p: Any

    def __init__(self, trials: ArrayLike | None = None, p: ArrayLike | None = None) -> None:
        super().__init__(trials=trials, p=p)

    def logpmf(self, x: ArrayLike) -> Any:
        """The log-probability of each row of counts: ``-inf`` outside the support, and NaN if one is missing.

        Examples
        --------
        >>> lc.Multinomial(trials=2, p=[0.5, 0.5]).logpmf([[1, 1], [1, 2]])
        array([-0.69314718,        -inf])
        """
        self._require_values(["p"] if self.trials is None else ["p", "trials"])
        counts, cells = _as_count_rows(x, "x"), self.p.shape[-1]
        if counts.shape[-1] != cells:
            raise ValueError(f"p has {cells} cells, but x has shape {counts.shape}")
        trials = np.asarray(-1 if self.trials is None else self.trials, dtype=np.float64)
        shape = np.broadcast_shapes(counts.shape[:-1], self.p.shape[:-1], trials.shape)
        values, fault = multinomial_rows.logpmf(
            flatten_to(counts, (*shape, cells)).reshape(-1, cells),
            self.p.ravel() if self.p.size == cells else flatten_to(self.p, (*shape, cells)),
            trials.ravel() if trials.size == 1 else flatten_to(trials, shape),
        )
        if fault >= 0:
            raise _total_too_large(np.broadcast_to(counts, (*shape, cells)), fault, "x")
        return values.reshape(shape)[()]

    def pmf(self, x: ArrayLike) -> Any:
        """The probability of each row of counts.

        Examples
        --------
        >>> round(float(lc.Multinomial(trials=2, p=[0.5, 0.5]).pmf([1, 1])), 12)
        0.5
        """
        return np.exp(self.logpmf(x))

    def _check(self, name: str, value: Any) -> Any:
        return check_probabilities(value, name) if name == "p" else super()._check(name, value)


def log_multinomial_coefficient(counts: ArrayLike) -> Any:
    """The logarithm of ``n! / (x1! x2! ...)``, over the last axis.

    Parameters
    ----------
    counts : array_like
        Whole numbers, at least 0, whose total n is at most 2**53.

    Returns
    -------
    ndarray or scalar

    Examples
    --------
    >>> np.exp(lc.log_multinomial_coefficient([[2, 2, 0], [1, 4, 4]]))
    array([  6., 630.])
    """
    rows = _as_count_rows(counts, "counts")
    values, fault = multinomial_rows.log_coefficients(rows.reshape(math.prod(rows.shape[:-1]), rows.shape[-1]))
    if fault >= 0:
        require_all(are_counts(rows), rows, "each of counts", "a whole number from 0 to 2**53")
        raise _total_too_large(rows, fault, "counts")
    return values.reshape(rows.shape[:-1])[()]


def check_probabilities(value: Any, name: str) -> Doubles:
    """Rows that sum to 1. Only what their dtype's rounding explains is normalised away."""
    p = UNIT.check(value, name)
    if isinstance(p, float) or p.shape[-1] == 0:
        raise ValueError(f"{name} must have one probability per cell, but has shape {np.shape(p)}")
    dtype, double = np.asarray(value).dtype, np.finfo(np.float64).eps
    rounding = max(float(np.finfo(dtype).eps), double) if dtype.kind == "f" else double
    totals = p.sum(axis=-1)
    require_all(abs(totals - 1) <= rounding * (2 + math.sqrt(p.shape[-1])), totals, f"the sum of {name}", "1")
    return read_only(p / np.where(abs(totals - 1) > 2 * double, totals, 1)[..., None])


def _as_count_rows(values: ArrayLike, name: str) -> Numbers:
    rows = as_numbers(values, name)
    if rows.ndim == 0 or rows.shape[-1] == 0:
        raise ValueError(f"{name} must have one count per cell, but has shape {rows.shape}")
    return rows


def _total_too_large(rows: Numbers, index: int, name: str) -> ValueError:
    total = sum(rows.reshape(-1, rows.shape[-1])[index].tolist())
    return ValueError(f"the total of {name}{where(index, rows.shape[:-1])} is {total}, which is above 2**53")
