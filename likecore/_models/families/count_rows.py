"""What multinomials share: the probability of rows of counts, their moments, and their support."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from _likecore.drivers import multinomial_rows
from likecore._base.checks import where
from likecore._base.types import Doubles, Integers, Numbers, Value
from likecore._data.inputs import as_numbers, flatten_to, require_counts
from likecore._models.distribution import Discrete, Multivariate, arguments_of
from likecore._models.families import multinomial_support


class CountRows(Multivariate, Discrete):
    """One or more rows of cells, on the last axis of `p`."""

    trials: Value
    p: Doubles

    def logpmf(self, x: ArrayLike) -> Value:
        """The log-probability of each observation: ``-inf`` outside the support, and NaN if a count is missing.

        Examples
        --------
        >>> lc.Multinomial(trials=2, p=[0.5, 0.5]).logpmf([[1, 1], [1, 2]])
        array([-0.69314718,        -inf])
        """
        self._require_values(["p"] if self.trials is None else ["p", "trials"])
        self._require_aligned(x=x)
        counts, event_shape = _as_count_rows(x, "x"), self.p.shape[-self.specification.support.ndim :]
        if counts.shape[-len(event_shape) :] != event_shape:
            raise ValueError(f"p has {' by '.join(map(str, event_shape))} cells, but x has shape {counts.shape}")
        cells = event_shape[-1]
        trials = np.asarray(-1 if self.trials is None else self.trials, dtype=np.float64)
        shape = np.broadcast_shapes(counts.shape[:-1], self.p.shape[:-1], trials.shape)
        values, fault = multinomial_rows.logpmf(
            flatten_to(counts, (*shape, cells)).reshape(-1, cells),
            self.p.ravel() if self.p.size == cells else flatten_to(self.p, (*shape, cells)),
            trials.ravel() if trials.size == 1 else flatten_to(trials, shape),
        )
        if fault >= 0:
            raise _total_too_large(np.broadcast_to(counts, (*shape, cells)), fault, "x")
        return values.reshape(shape)[()] if len(event_shape) == 1 else values.reshape(shape).sum(axis=-1)

    def mode(self) -> Integers:
        """The likeliest counts, found exactly and without enumeration. On a tie, earlier cells get more.

        Examples
        --------
        >>> lc.Multinomial(trials=10, p=[0.25, 0.33, 0.42]).mode()
        array([2, 3, 5])
        """
        trials, p = self._one_table()
        return np.reshape(list(map(multinomial_support.mode, trials, p)), self.p.shape)

    def support_size(self) -> int:
        """The exact number of tables with these totals, including any of probability 0.

        Examples
        --------
        >>> lc.Multinomial(trials=50, p=[1 / 8] * 8).support_size()
        264385836
        """
        trials, p = self._one_table()
        bars = p.shape[1] - 1
        return math.prod(math.comb(total + bars, bars) for total in trials)

    def tables(self, *, chunk_size: int = 65536) -> Iterator[tuple[Integers, Doubles]]:
        """Enumerate every table with its probability, in lexicographic order and bounded memory.

        Parameters
        ----------
        chunk_size : int
            The most tables in a chunk. There may be at most 10**10 in all.

        Returns
        -------
        iterator of (counts, probabilities)

        Examples
        --------
        >>> [(counts.tolist(), p.round(2).tolist()) for counts, p in lc.Multinomial(2, [0.5, 0.5]).tables()]
        [([[0, 2], [1, 1], [2, 0]], [0.25, 0.5, 0.25])]
        """
        chunks = multinomial_support.enumerate_tables(*self._one_table(), chunk_size)
        return ((counts.reshape(-1, *self.p.shape), probabilities) for counts, probabilities in chunks)

    def _one_table(self) -> tuple[list[int], Doubles]:
        if shape := arguments_of(self).shape():
            raise ValueError(f"this needs one distribution, but the parameters make an array of shape {shape}")
        return [int(total) for total in np.broadcast_to(self.trials, self.p.shape[:-1]).flat], np.atleast_2d(self.p)

    def _mean(self) -> Doubles:
        return np.asarray(np.asarray(self.trials)[..., None] * self.p)

    def _variances(self) -> Doubles:
        return np.asarray(self._mean() * (1 - self.p))

    def _covariance(self) -> Doubles:
        """Within each row."""
        return np.asarray(self._mean()[..., :, None] * (np.eye(self.p.shape[-1]) - self.p[..., None, :]) + 0.0)


def log_multinomial_coefficient(counts: ArrayLike) -> Value:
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
        require_counts(rows, "each of counts")
        raise _total_too_large(rows, fault, "counts")
    return values.reshape(rows.shape[:-1])[()]


def _as_count_rows(values: ArrayLike, name: str) -> Numbers:
    rows = as_numbers(values, name)
    if rows.ndim == 0 or rows.shape[-1] == 0:
        raise ValueError(f"{name} must have one count per cell, but has shape {rows.shape}")
    return rows


def _total_too_large(rows: Numbers, index: int, name: str) -> ValueError:
    total = sum(rows.reshape(-1, rows.shape[-1])[index].tolist())
    return ValueError(f"the total of {name}{where(index, rows.shape[:-1])} is {total}, which is above 2**53")
