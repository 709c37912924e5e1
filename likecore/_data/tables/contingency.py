"""Counts classified in two ways."""

from collections.abc import Hashable, Iterable
from typing import Self

import numpy as np

from _likecore.drivers import table_statistics
from likecore._base.checks import require_choice
from likecore._base.frozen import read_only
from likecore._base.types import Data, Doubles, Frame, Integers, Numbers
from likecore._data.inputs import column, frame_columns
from likecore._data.tables.cross_tabulation import count_cell_indicators, count_indicators, count_labels
from likecore._data.tables.margins import refuse_bare_margins
from likecore._data.tables.table_inputs import require_cells
from likecore._data.tables.two_way import TwoWayTable, ratio


class ContingencyTable(TwoWayTable[np.int64]):
    r"""A two-way table of counts, with labels.

    Parameters
    ----------
    counts : array_like or DataFrame
        Whole numbers from 0 to 2**53, without margins. A pandas frame brings its labels.
    rows, columns : sequence, optional
        Distinct labels, in the order of `counts`. By default a frame's, or else 0, 1, ...
    names : pair, optional
        What the rows and the columns classify.

    Attributes
    ----------
    counts, row_totals, column_totals : ndarray
        Read-only, of int64.
    rows, columns, names : tuple
    shape : tuple of int
    nobs : int
        The total count.

    Examples
    --------
    >>> lc.ContingencyTable(lc.datasets.blood_groups())
    ContingencyTable, 2 x 4
    city \ group    O    A    B  AB  total
    Prague        209  184   81  26    500
    Košice        138  147   84  31    400
    total         347  331  165  57    900
    """

    counts: Integers
    row_totals: Integers
    column_totals: Integers
    nobs: int

    def __init__(
        self,
        counts: Data,
        rows: Iterable[Hashable] | None = None,
        columns: Iterable[Hashable] | None = None,
        *,
        names: tuple[Hashable, Hashable] | None = None,
    ) -> None:
        self._read(counts, "counts", rows, columns, names)
        if not isinstance(counts, TwoWayTable):
            refuse_bare_margins(self.counts)

    def _keep(self, cells: Numbers, given: Data) -> Integers:
        require_cells(cells, "counts")
        counts = read_only(cells.astype(np.int64))
        totals = {"row_totals": read_only(counts.sum(axis=1)), "column_totals": read_only(counts.sum(axis=0))}
        self.__dict__.update(totals, counts=counts, nobs=int(counts.sum()))
        return counts

    def _written(self, value: float) -> str:
        return f"{value:,}"

    @classmethod
    def from_labels(cls, rows: Data, columns: Data, *, data: Frame = None, nan_policy: str = "raise") -> Self:
        """Count pairs of labels.

        Labels are sorted if they can be. A pandas categorical, a Polars enum or an ordered Arrow
        dictionary keeps its order, and its unused categories. There may be 10,000,000 cells.

        Parameters
        ----------
        rows, columns : array_like or str
            One label per observation, paired by position, or the name of a column of `data`.
        data : data frame or mapping, optional
        nan_policy : {"raise", "omit"}
            What to do with an observation that lacks either label.

        Returns
        -------
        ContingencyTable

        Examples
        --------
        >>> lc.ContingencyTable.from_labels(["a", "b", "a", "a"], ["x", "y", "y", "x"]).counts
        array([[2, 1],
               [0, 1]])
        """
        first, second = (each if isinstance(each, str) else getattr(each, "name", None) for each in (rows, columns))
        if data is None and (isinstance(rows, str) or isinstance(columns, str)):
            name = rows if isinstance(rows, str) else columns
            raise ValueError(f"{name!r} is a string: give labels, or data= with a column of that name")
        counted = count_labels(column(rows, data, "rows"), column(columns, data, "columns"), nan_policy)
        return cls._counted(*counted, names=(None if first == "" else first, None if second == "" else second))

    @classmethod
    def from_indicators(
        cls,
        x: Data,
        y: Data = None,
        *,
        shape: tuple[int, int] | None = None,
        rows: Iterable[Hashable] | None = None,
        columns: Iterable[Hashable] | None = None,
        nan_policy: str = "raise",
    ) -> Self:
        """Count 0/1 indicator rows: one per observation, each with exactly one 1.

        Parameters
        ----------
        x : array_like
            With `shape`, marks the observation's cell, counting along the table's rows. With `y`, marks its row.
        y : array_like, optional
            Marks the observation's column. Frames, as from ``pandas.get_dummies``, bring their labels.
        shape : pair of int, optional
            The table's numbers of rows and columns.
        rows, columns : sequence, optional
            Labels.
        nan_policy : {"raise", "omit"}
            What to do with an observation that has a missing indicator.

        Returns
        -------
        ContingencyTable

        Examples
        --------
        >>> lc.ContingencyTable.from_indicators([[0, 1, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0]], shape=(2, 2)).counts
        array([[0, 2],
               [1, 0]])
        >>> lc.ContingencyTable.from_indicators([[1, 0], [1, 0], [0, 1]], [[0, 1], [0, 1], [1, 0]]).counts
        array([[0, 2],
               [1, 0]])
        """
        if (y is None) == (shape is None):
            raise ValueError("give either shape=, if x marks the cells, or y, if x marks the rows and y the columns")
        if shape is not None:
            return cls._counted(count_cell_indicators(x, shape, nan_policy), rows, columns)
        return cls._counted(
            count_indicators({"x": x, "y": y}, nan_policy),
            frame_columns(x) if rows is None else rows,
            frame_columns(y) if columns is None else columns,
        )

    def expected(self) -> Doubles:
        """The counts expected under independence or homogeneity: row total * column total / total.

        Examples
        --------
        >>> lc.ContingencyTable([[1, 3], [2, 2]]).expected()
        array([[1.5, 2.5],
               [1.5, 2.5]])
        """
        return ratio(np.outer(self.row_totals.astype(np.float64), self.column_totals), max(self.nobs, 1))

    def residuals(self, kind: str = "pearson") -> Doubles:
        """Observed minus expected counts, scaled; NaN where the scale is 0, as in an empty row.

        Parameters
        ----------
        kind : {"pearson", "adjusted"}
            Pearson residuals are divided by the root of the expected count, so their squares sum to
            Pearson's statistic. Adjusted ones are divided by their standard error, so under
            independence each is roughly standard normal.

        Examples
        --------
        >>> lc.ContingencyTable([[6, 2], [2, 6]]).residuals("adjusted")
        array([[ 2., -2.],
               [-2.,  2.]])
        """
        require_choice(kind, ("pearson", "adjusted"), "kind")
        variance = self.expected()
        if kind == "adjusted":
            # Subtracting as integers keeps the digits of a row that holds nearly everything.
            others = (ratio(self.nobs - totals, self.nobs) for totals in (self.row_totals, self.column_totals))
            variance *= np.outer(*others)
        return ratio(table_statistics.differences(self.counts), np.sqrt(variance))
