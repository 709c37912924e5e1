"""Counts classified in one way."""

import re

import numpy as np
from numpy.typing import ArrayLike

from likecore._base import display
from likecore._base.checks import require_all
from likecore._base.frozen import Frozen, read_only
from likecore._base.types import Data, Integers, Numbers, Value
from likecore._data.inputs import are_counts, as_numbers


class FrequencyTable(Frozen):
    """Values, and how often each was seen. A fit costs by the values, whatever their total.

    Parameters
    ----------
    values : array_like or mapping
        The values, in any order. Without `counts`, a mapping from value to count, such as a
        ``Counter`` or the result of pandas' ``value_counts()``.
    counts : array_like, optional
        Whole numbers from 0 to 2**53, one per value. A 2-D array is a batch for `fit_many`,
        with one table per row.
    open_ended : bool
        Whether the last class, which must be the highest, means "or more". A value written like
        ``"5+"`` says the same. Fits treat that class as censored.

    Attributes
    ----------
    values, counts : ndarray
        Read-only copies.

    Examples
    --------
    >>> table = lc.FrequencyTable({0: 109, 1: 65, 2: 22, 3: 3, 4: 1})
    >>> table.nobs
    200
    >>> lc.FrequencyTable({0: 447, 1: 132, "2+": 68})
    FrequencyTable(values=[0, 1, 2], counts=[447, 132, 68], open_ended=True)
    >>> lc.FrequencyTable([0, 1, 2], [[5, 3, 1], [2, 2, 6]]).nobs
    array([ 9, 10])
    """

    values: Numbers
    counts: Integers
    open_ended: bool

    def __init__(self, values: Data, counts: ArrayLike | None = None, *, open_ended: bool = False) -> None:
        if counts is None:
            if not hasattr(values, "items"):
                raise ValueError("FrequencyTable needs counts, or a mapping from value to count")
            pairs = sorted(values.items(), key=lambda pair: _open_class_start(pair[0]) is not None)
            values, counts = [value for value, _ in pairs], [count for _, count in pairs]
        if isinstance(values, list | tuple) and values and (first := _open_class_start(values[-1])) is not None:
            values, open_ended = [*values[:-1], first], True
        values, counts = as_numbers(values, "values"), as_numbers(counts, "counts")
        if values.ndim != 1:
            raise ValueError(f"values must be one-dimensional, but has shape {values.shape}")
        if counts.ndim not in (1, 2) or counts.shape[-1] != len(values):
            raise ValueError(f"there are {len(values)} values, but counts has shape {counts.shape}")
        rule = "a whole number from 0 to 2**53 (freq_weights= takes fractions)"
        require_all(are_counts(counts), counts, "each of counts", rule)
        if open_ended and not _ends_in_highest_count(values):
            raise ValueError(
                f"the open class must be a count above all other values, which are {display.brief(values)}"
            )
        self.__dict__.update(
            values=read_only(values.copy()), counts=read_only(counts.astype(np.int64)), open_ended=bool(open_ended)
        )

    @property
    def nobs(self) -> Value:
        """The total count: an int, or an array for a batch."""
        if self.counts.ndim == 1:
            return sum(self.counts.tolist())
        totals = self.counts.sum(axis=1, dtype=np.float64)
        return self.counts.sum(axis=1) if (totals < 2**62).all() else totals

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, FrequencyTable)
            and np.array_equal(self.values, other.values, equal_nan=True)
            and np.array_equal(self.counts, other.counts)
            and self.open_ended == other.open_ended
        )

    def __repr__(self) -> str:
        ending = ", open_ended=True" if self.open_ended else ""
        return f"FrequencyTable(values={display.brief(self.values)}, counts={display.brief(self.counts)}{ending})"


def _ends_in_highest_count(values: Numbers) -> bool:
    return bool(are_counts(values[-1:]).any()) and not (values[:-1] >= values[-1]).any()


def _open_class_start(value: object) -> int | None:
    """The first count of a class written like "5+"."""
    match = re.fullmatch(r"\s*(\d+)\s*\+\s*", value) if isinstance(value, str) else None
    return int(match[1]) if match else None
