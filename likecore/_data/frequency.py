"""Counts classified in one way."""

import re

import numpy as np
from numpy.typing import ArrayLike

from likecore._base import display
from likecore._base.checks import require_all
from likecore._base.frozen import Frozen, read_only
from likecore._base.types import Data, Integers, Label, Numbers, Value
from likecore._data.alignment import axes_of, keep_axes, require_aligned
from likecore._data.inputs import are_counts, as_list, as_numbers, frame_columns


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
            values, counts = _from_mapping(values)
        require_aligned({"values": values, "counts": counts})
        _require_along_values(values, counts)
        given = counts, values
        if getattr(getattr(values, "dtype", None), "kind", "") in ("O", "U") and values.ndim == 1:
            values = list(values)  # such as a frame's columns, which may end in an open class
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
        counts = keep_axes(read_only(counts.astype(np.int64)), *given)
        self.__dict__.update(values=read_only(values.copy()), counts=counts, open_ended=bool(open_ended))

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


def _from_mapping(table: Data) -> tuple[list[Label], list[Value]]:
    if frame_columns(table) is not None or (hasattr(table, "items") and any(np.ndim(n) for _, n in table.items())):
        raise ValueError(
            "counts with two axes do not say which has the values; give FrequencyTable(values, counts) with one table "
            "in each row of counts, as in FrequencyTable(frame.columns, frame) or FrequencyTable(frame.index, frame.T)"
        )
    if not hasattr(table, "items"):
        raise ValueError("FrequencyTable needs counts, or a mapping from value to count")
    pairs = sorted(table.items(), key=lambda pair: _open_class_start(pair[0]) is not None)
    return [value for value, _ in pairs], [count for _, count in pairs]


def _require_along_values(values: Data, counts: Data) -> None:
    """Counts that are labelled with the values must have them on their last axis, in that order."""
    labels = [list(axis) for axis in axes_of(counts)]
    if not labels or np.ndim(values) != 1 or (listed := as_list(values)) == labels[-1]:
        return
    if len(labels) == 2 and set(labels[0]) == set(listed) != set(labels[1]):
        raise ValueError(
            "counts needs one table in each row, but the values label its rows; "
            "give counts.T, or counts.to_numpy() if each row is a table"
        )
    are_row_numbers = labels[-1] == list(range(len(listed))) or (len(labels) == 1 and bool(axes_of(values)))
    if set(labels[-1]) == set(listed) and not are_row_numbers:
        raise ValueError(
            "counts is labelled with the values, but in another order; "
            "to pair them by label use .reindex, and by position .to_numpy()"
        )


def _ends_in_highest_count(values: Numbers) -> bool:
    return bool(are_counts(values[-1:]).any()) and not (values[:-1] >= values[-1]).any()


def _open_class_start(value: object) -> int | None:
    """The first count of a class written like "5+"."""
    match = re.fullmatch(r"\s*(\d+)\s*\+\s*", value) if isinstance(value, str) else None
    return int(match[1]) if match else None
