from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from likecore import display
from likecore.frozen import Frozen, read_only
from likecore.inputs import Numbers, are_counts, as_numbers, require_all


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

    Attributes
    ----------
    values, counts : ndarray
        Read-only copies.

    Examples
    --------
    >>> table = lc.FrequencyTable({0: 109, 1: 65, 2: 22, 3: 3, 4: 1})
    >>> table.nobs
    200
    >>> lc.FrequencyTable([0, 1, 2], [[5, 3, 1], [2, 2, 6]]).nobs
    array([ 9, 10])
    """

    values: Numbers
    counts: Numbers

    def __init__(self, values: Any, counts: ArrayLike | None = None) -> None:
        if counts is None:
            if not hasattr(values, "items"):
                raise ValueError("FrequencyTable needs counts, or a mapping from value to count")
            pairs = list(values.items())
            values, counts = [value for value, _ in pairs], [count for _, count in pairs]
        values, counts = as_numbers(values, "values"), as_numbers(counts, "counts")
        if values.ndim != 1:
            raise ValueError(f"values must be one-dimensional, but has shape {values.shape}")
        if counts.ndim not in (1, 2) or counts.shape[-1] != len(values):
            raise ValueError(f"there are {len(values)} values, but counts has shape {counts.shape}")
        rule = "a whole number from 0 to 2**53 (freq_weights= takes fractions)"
        require_all(are_counts(counts), counts, "each of counts", rule)
        self.__dict__.update(values=read_only(values.copy()), counts=read_only(counts.astype(np.int64)))

    @property
    def nobs(self) -> Any:
        """The total count: an int, or an array for a batch."""
        return sum(self.counts.tolist()) if self.counts.ndim == 1 else self.counts.sum(axis=1)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, FrequencyTable)
            and np.array_equal(self.values, other.values, equal_nan=True)
            and np.array_equal(self.counts, other.counts)
        )

    def __repr__(self) -> str:
        return f"FrequencyTable(values={display.brief(self.values)}, counts={display.brief(self.counts)})"
