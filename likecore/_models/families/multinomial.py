"""Counts in several cells."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from _likecore.drivers import multinomial_rows
from _likecore.families import multinomial
from likecore._base.checks import where
from likecore._base.types import Doubles, Indices, Integers, Numbers, Value
from likecore._data.inputs import as_numbers, flatten_to, require_counts
from likecore._models.cells import require_totals
from likecore._models.distribution import Discrete, Multivariate, arguments_of, require_index
from likecore._models.domains import COUNT, SIMPLEX
from likecore._models.families import multinomial_support
from likecore._models.families.counts import Binomial
from likecore._models.layout import Arrangement, Layout, require_size
from likecore._models.specification import TRIALS, Parameter, Role, SpecialCase, Specification, Support


def _arrange_cells(*event_shape: int) -> Arrangement:
    cells = math.prod(event_shape)
    require_size(cells, f"a multinomial of shape {event_shape}")
    groups = np.arange(cells).reshape(-1, event_shape[-1])
    return Arrangement({"p": groups.reshape(event_shape)}, tuple(groups))


def _covariance_of_shares(p: Doubles, errors: Doubles, layout: Layout, slots: Indices) -> Doubles:
    """Within a row it is ``-p[i] * p[j] / n``. The least share's error gives n, with all its digits."""
    groups, rows = np.array(layout.groups), slots // layout.event_shape[-1]
    shares, variances = p[..., groups], errors[..., groups] ** 2
    least = np.where(variances > 0, shares, np.inf).argmin(axis=-1, keepdims=True)
    share, variance = (np.take_along_axis(each, least, -1)[..., 0] for each in (shares, variances))
    inverse_total = np.divide(variance, share * (1 - share), out=np.zeros_like(share), where=variance > 0)
    moving = p[..., slots] + 0 * errors[..., slots]  # NaN on an edge
    covariance = (moving * inverse_total[..., rows])[..., :, None] * moving[..., None, :]
    covariance = 0 - (covariance + covariance.mT) / 2 * (rows[:, None] == rows)
    return np.where(slots[:, None] == slots, errors[..., slots, None] ** 2, covariance)


class _Cells(Multivariate, Discrete):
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


class Multinomial(_Cells):
    """Counts of independent trials in several cells.

    To `fit`, a vector is one row of counts. Several rows, 0/1 indicators too, share `p`.

    Parameters
    ----------
    trials : int or array_like, optional
        Without it, densities and fits take each row's total.
    p : array_like, optional
        The cells' probabilities, on the last axis. They must sum to 1, to the rounding of their dtype.

    Examples
    --------
    >>> lc.Multinomial(p=[0.5, 0.25, 0.25]).pmf([[1, 1, 0], [0, 0, 2]])
    array([0.25  , 0.0625])
    >>> lc.fit(lc.Multinomial(), [5, 3, 2]).params
    {'p': array([0.5, 0.3, 0.2])}
    """

    specification = Specification(
        name="Multinomial",
        parameters=(Parameter("p", SIMPLEX, Role.MEAN),),
        constants=(TRIALS,),
        support=Support(COUNT, ndim=1, shape=None),
        kernel=multinomial.Multinomial,
        arrange=_arrange_cells,
        row_cost=16,
        no_mle="a row has no trials, so all its probabilities are equally likely",
        log_constants=lambda x, known: np.reshape(log_multinomial_coefficient(x), (len(x), -1)).sum(axis=1),
        sufficient_statistics=lambda x, weights, known, **_: {"counts": np.tensordot(weights, x, 1)},
        covariance_from_errors=_covariance_of_shares,
    )

    def __init__(self, trials: ArrayLike | None = None, p: ArrayLike | None = None) -> None:
        super().__init__(trials=trials, p=p)

    def marginal(self, cell: int) -> Binomial:
        """The distribution of one cell's count.

        Examples
        --------
        >>> lc.Multinomial(trials=10, p=[0.2, 0.8]).marginal(0)
        Binomial(trials=10, p=0.2)
        """
        self._require_values(["p"])
        return Binomial(self.trials, self.p[..., require_index(cell, self.p.shape[-1], "cell")])


class ProductMultinomial(_Cells):
    """A table whose rows are independent multinomials with fixed totals.

    Parameters
    ----------
    trials : array_like, optional
        The K row totals. Without them, densities and fits take the table's own.
    p : array_like, optional
        A K by J matrix, each of whose rows sums to 1. `cov` runs over the cells row by row.

    Examples
    --------
    >>> lc.fit(lc.ProductMultinomial(), [[1, 3], [4, 1]]).params["p"]
    array([[0.25, 0.75],
           [0.8 , 0.2 ]])
    """

    specification = replace(
        Multinomial.specification,
        name="ProductMultinomial",
        support=Support(COUNT, ndim=2, shape=None),
        special_cases=(SpecialCase(Multinomial.specification, {}),),
    )

    def __init__(self, trials: ArrayLike | None = None, p: ArrayLike | None = None) -> None:
        super().__init__(trials=trials, p=p)
        if self.p is not None:
            if self.p.ndim < 2:
                raise ValueError(f"p must be a matrix with one row per total, but has shape {self.p.shape}")
            require_totals(np.shape(self.trials), self.p.shape[-2])

    def marginal(self, row: int, cell: int | None = None) -> Multinomial | Binomial:
        """The distribution of one row, or of one cell in it.

        Examples
        --------
        >>> lc.ProductMultinomial([30, 20], [[0.3, 0.7], [0.5, 0.5]]).marginal(1, 0)
        Binomial(trials=20, p=0.5)
        """
        self._require_values(["p"])
        row = require_index(row, self.p.shape[-2], "row")
        trials = np.asarray(self.trials)[..., row] if np.ndim(self.trials) else self.trials
        whole = Multinomial(trials, self.p[..., row, :])
        return whole if cell is None else whole.marginal(cell)

    def _covariance(self) -> Doubles:
        rows, cells = self.p.shape[-2:]
        blocks = super()._covariance()[..., :, :, None, :] * np.eye(rows)[:, None, :, None] + 0.0
        return blocks.reshape(*blocks.shape[:-4], rows * cells, rows * cells)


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
