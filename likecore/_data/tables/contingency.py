"""Counts classified in two ways."""

from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from _likecore.drivers import table_statistics
from likecore._base.checks import require_choice, show
from likecore._base.display import Document, Table, positions_shown
from likecore._base.frozen import Frozen, read_only
from likecore._base.types import Array, Data, Doubles, Frame, Integers
from likecore._data.inputs import as_numbers, column, frame_columns
from likecore._data.tables.cross_tabulation import count_cell_indicators, count_indicators, count_labels
from likecore._data.tables.margins import refuse_margins
from likecore._data.tables.table_inputs import Labels, as_labels, is_frame, require_cells, require_same_order

if TYPE_CHECKING:
    import pandas as pd

_MOST_ROWS, _MOST_COLUMNS = 30, 12  # to show


class ContingencyTable(Frozen):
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
    rows: Labels
    columns: Labels
    names: tuple[Hashable, Hashable]
    shape: tuple[int, int]
    nobs: int

    def __init__(
        self,
        counts: Data,
        rows: Iterable[Hashable] | None = None,
        columns: Iterable[Hashable] | None = None,
        *,
        names: tuple[Hashable, Hashable] | None = None,
    ) -> None:
        own_rows, own_columns, own_names = _labels_of(counts)
        if names is not None and not (isinstance(names, tuple | list) and len(names) == 2):
            raise ValueError(f"names must be a pair, for the rows and the columns, not {show(names)}")
        rows, columns = own_rows if rows is None else rows, own_columns if columns is None else columns
        self._fill(counts, rows, columns, own_names if names is None else names)
        self._require_order_of(counts, "counts")
        if not isinstance(counts, ContingencyTable):
            refuse_margins(self.counts, self.rows, self.columns)
            refuse_margins(self.counts, own_rows or (), own_columns or ())

    def _fill(self, counts: Data, rows: Data, columns: Data, names: Iterable[Hashable]) -> None:
        cells = as_numbers(counts, "counts")
        if cells.ndim != 2 or cells.size == 0:
            raise ValueError(f"counts must have two axes and at least one cell, but has shape {cells.shape}")
        require_cells(cells, "counts")
        cells = cells.astype(np.int64)
        self.__dict__.update(
            counts=read_only(cells),
            row_totals=read_only(cells.sum(axis=1)),
            column_totals=read_only(cells.sum(axis=0)),
            rows=as_labels(rows, cells.shape[0], "rows"),
            columns=as_labels(columns, cells.shape[1], "columns"),
            names=tuple(names),
            shape=cells.shape,
            nobs=int(cells.sum()),
        )

    def _require_order_of(self, cells: Data, name: str) -> None:
        """Labels that are only the positions say nothing."""
        for axis, own, other in zip(("rows", "columns"), (self.rows, self.columns), _labels_of(cells), strict=False):
            if other is not None and other != tuple(range(len(other))):
                require_same_order({f"the table's {axis}": own, f"those of {name}": other})

    @classmethod
    def _counted(cls, counts: Data, rows: Data, columns: Data, names: Iterable[Hashable] = (None, None)) -> Self:
        """From observations, so it has no margins, whatever its labels."""
        table = cls.__new__(cls)
        table._fill(counts, rows, columns, names)
        return table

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

    def joint(self) -> Doubles:
        """Each cell's share of the total.

        Examples
        --------
        >>> lc.ContingencyTable([[1, 3], [2, 2]]).joint()
        array([[0.125, 0.375],
               [0.25 , 0.25 ]])
        """
        return _ratio(self.counts, self.nobs)

    def marginal(self, of: str) -> Doubles:
        """Each row's or column's share of the total.

        Parameters
        ----------
        of : {"rows", "columns"}

        Examples
        --------
        >>> lc.ContingencyTable([[1, 3], [2, 2]]).marginal("columns")
        array([0.375, 0.625])
        """
        require_choice(of, ("rows", "columns"), "of")
        return _ratio(self.row_totals if of == "rows" else self.column_totals, self.nobs)

    def conditional(self, given: str = "rows") -> Doubles:
        """Each cell's share of its row or column; NaN where that is empty.

        Parameters
        ----------
        given : {"rows", "columns"}
            Which of them sum to 1.

        Examples
        --------
        >>> lc.ContingencyTable([[1, 3], [2, 2]]).conditional(given="rows")
        array([[0.25, 0.75],
               [0.5 , 0.5 ]])
        """
        require_choice(given, ("rows", "columns"), "given")
        return _ratio(self.counts, self.row_totals[:, None] if given == "rows" else self.column_totals)

    def expected(self) -> Doubles:
        """The counts expected under independence or homogeneity: row total * column total / total.

        Examples
        --------
        >>> lc.ContingencyTable([[1, 3], [2, 2]]).expected()
        array([[1.5, 2.5],
               [1.5, 2.5]])
        """
        return _ratio(np.outer(self.row_totals.astype(np.float64), self.column_totals), max(self.nobs, 1))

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
            others = (_ratio(self.nobs - totals, self.nobs) for totals in (self.row_totals, self.column_totals))
            variance *= np.outer(*others)
        return _ratio(table_statistics.differences(self.counts), np.sqrt(variance))

    def to_frame(self, values: ArrayLike | None = None) -> "pd.DataFrame":
        """A labelled pandas frame.

        Parameters
        ----------
        values : array_like, optional
            One number per cell, such as ``table.expected()``. By default, the counts.

        Examples
        --------
        >>> table = lc.ContingencyTable([[1, 3], [2, 2]], rows=["a", "b"], columns=["x", "y"])
        >>> table.to_frame(table.expected())
             x    y
        a  1.5  2.5
        b  1.5  2.5
        """
        import pandas as pd

        cells = self.counts if values is None else as_numbers(values, "values")
        if cells.shape != self.shape:
            raise ValueError(f"values must have the table's shape, {self.shape}, not {cells.shape}")
        self._require_order_of(values, "values")
        index, columns = map(_index, (self.rows, self.columns), self.names)
        return pd.DataFrame(cells, index=index, columns=columns, copy=True)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self.counts, dtype=dtype, copy=copy)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, ContingencyTable)
            and (self.rows, self.columns, self.names) == (other.rows, other.columns, other.names)
            and np.array_equal(self.counts, other.counts)
        )

    def __hash__(self) -> int:
        return hash((self.rows, self.columns, self.counts.tobytes()))

    def __repr__(self) -> str:
        title, grid = self._title_and_grid()
        return f"{title}\n{Document([grid]).text()}"

    def _repr_html_(self) -> str:
        return Document(self._title_and_grid()).html()

    def _title_and_grid(self) -> tuple[str, Table]:
        rows, columns = map(positions_shown, self.shape, (_MOST_ROWS, _MOST_COLUMNS))

        def line(label: object, cells: Integers) -> list[str]:
            return [str(label), *("..." if j is None else f"{cells[j]:,}" for j in columns), f"{cells.sum():,}"]

        names = ["" if name is None else str(name) for name in self.names]
        corner = "" if self.names == (None, None) else " \\ ".join(names)
        header = [corner, *("..." if j is None else str(self.columns[j]) for j in columns), "total"]
        body = [["..."] * len(header) if i is None else line(self.rows[i], self.counts[i]) for i in rows]
        title = f"ContingencyTable, {self.shape[0]} x {self.shape[1]}"
        return title, [header, *body, line("total", self.column_totals)]


def _labels_of(counts: Data) -> tuple[Labels | None, Labels | None, tuple[Hashable, ...]]:
    """The row labels, column labels and names that `counts` brings along."""
    if isinstance(counts, ContingencyTable):
        return counts.rows, counts.columns, counts.names
    if is_frame(counts):
        names = tuple(tuple(axis.names) if axis.nlevels > 1 else axis.name for axis in counts.axes)
        return tuple(counts.index), tuple(counts.columns), names
    return None, tuple(frame_columns(counts) or ()) or None, (None, None)


def _index(labels: Labels, name: Hashable) -> "pd.Index":
    import pandas as pd

    if isinstance(name, tuple) and all(isinstance(label, tuple) and len(label) == len(name) for label in labels):
        return pd.MultiIndex.from_arrays(list(zip(*labels, strict=True)), names=name)
    return pd.Index(list(labels), name=name, tupleize_cols=False)


def _ratio(top: ArrayLike, bottom: ArrayLike) -> Doubles:
    with np.errstate(invalid="ignore"):
        return np.asarray(np.divide(top, bottom))
