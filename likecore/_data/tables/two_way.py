"""What tables of counts and of probabilities share: labels, margins and display."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Generic, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from likecore._base.checks import require_choice, show
from likecore._base.display import Document, Table, positions_shown
from likecore._base.frozen import Frozen
from likecore._base.types import Array, Data, Doubles, Numbers
from likecore._data.alignment import is_frame
from likecore._data.inputs import as_numbers, frame_columns
from likecore._data.tables.margins import refuse_margins
from likecore._data.tables.table_inputs import Labels, as_labels, require_same_order

if TYPE_CHECKING:
    import pandas as pd

_Cell = TypeVar("_Cell", bound=np.int64 | np.float64)

_MOST_ROWS, _MOST_COLUMNS = 30, 12  # to show


class TwoWayTable(Frozen, ABC, Generic[_Cell]):
    rows: Labels
    columns: Labels
    names: tuple[Hashable, Hashable]
    shape: tuple[int, int]
    _cells: NDArray[_Cell]

    @abstractmethod
    def _keep(self, cells: Numbers, given: Data) -> NDArray[_Cell]:
        """Checks the cells, sets the attributes that follow from them, and gives them as they are kept."""

    @abstractmethod
    def _written(self, value: float) -> str:
        """A cell or a total, to be shown."""

    def _read(self, cells: Data, name: str, rows: Data, columns: Data, names: tuple[Hashable, Hashable] | None) -> None:
        own_rows, own_columns, own_names = _labels_of(cells)
        if names is not None and not (isinstance(names, tuple | list) and len(names) == 2):
            raise ValueError(f"names must be a pair, for the rows and the columns, not {show(names)}")
        rows, columns = own_rows if rows is None else rows, own_columns if columns is None else columns
        self._fill(cells, name, rows, columns, own_names if names is None else names)
        self._require_order_of(cells, name)
        if not isinstance(cells, TwoWayTable):
            refuse_margins(self._cells, self.rows, self.columns)
            refuse_margins(self._cells, own_rows or (), own_columns or ())

    def _fill(self, given: Data, name: str, rows: Data, columns: Data, names: Iterable[Hashable]) -> None:
        cells = as_numbers(given, name)
        if cells.ndim != 2 or cells.size == 0:
            raise ValueError(f"{name} must have two axes and at least one cell, but has shape {cells.shape}")
        self.__dict__.update(
            _cells=self._keep(cells, given),
            rows=as_labels(rows, cells.shape[0], "rows"),
            columns=as_labels(columns, cells.shape[1], "columns"),
            names=tuple(names),
            shape=cells.shape,
        )

    @classmethod
    def _counted(cls, counts: Data, rows: Data, columns: Data, names: Iterable[Hashable] = (None, None)) -> Self:
        """From observations, so it has no margins, whatever its labels."""
        table = cls.__new__(cls)
        table._fill(counts, "counts", rows, columns, names)
        return table

    def _require_order_of(self, cells: Data, name: str) -> None:
        """Labels that are only the positions say nothing."""
        for axis, own, other in zip(("rows", "columns"), (self.rows, self.columns), _labels_of(cells), strict=False):
            if other is not None and other != tuple(range(len(other))):
                require_same_order({f"the table's {axis}": own, f"those of {name}": other})

    def joint(self) -> Doubles:
        """Each cell's share of the total.

        Examples
        --------
        >>> lc.ContingencyTable([[1, 3], [2, 2]]).joint()
        array([[0.125, 0.375],
               [0.25 , 0.25 ]])
        """
        return ratio(self._cells, self._cells.sum())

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
        return ratio(self._cells.sum(axis=int(of == "rows")), self._cells.sum())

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
        return ratio(self._cells, self._cells.sum(axis=int(given == "rows"), keepdims=True))

    def to_frame(self, values: ArrayLike | None = None) -> "pd.DataFrame":
        """A labelled pandas frame.

        Parameters
        ----------
        values : array_like, optional
            One number per cell, such as ``table.expected()``. By default, the table's own.

        Examples
        --------
        >>> table = lc.ContingencyTable([[1, 3], [2, 2]], rows=["a", "b"], columns=["x", "y"])
        >>> table.to_frame(table.expected())
             x    y
        a  1.5  2.5
        b  1.5  2.5
        """
        import pandas as pd

        cells = self._cells if values is None else as_numbers(values, "values")
        if cells.shape != self.shape:
            raise ValueError(f"values must have the table's shape, {self.shape}, not {cells.shape}")
        self._require_order_of(values, "values")
        index, columns = map(_index, (self.rows, self.columns), self.names)
        return pd.DataFrame(cells, index=index, columns=columns, copy=True)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self._cells, dtype=dtype, copy=copy)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, type(self))
            and (self.rows, self.columns, self.names) == (other.rows, other.columns, other.names)
            and np.array_equal(self._cells, other._cells)
        )

    def __hash__(self) -> int:
        return hash((self.rows, self.columns, self._cells.tobytes()))

    def __repr__(self) -> str:
        title, grid = self._title_and_grid()
        return f"{title}\n{Document([grid]).text()}"

    def _repr_html_(self) -> str:
        return Document(self._title_and_grid()).html()

    def _title_and_grid(self) -> tuple[str, Table]:
        rows, columns = positions_shown(self.shape[0], _MOST_ROWS), positions_shown(self.shape[1], _MOST_COLUMNS)

        def line(label: object, cells: Numbers) -> list[str]:
            total = self._written(cells.sum().item())
            return [str(label), *("..." if j is None else self._written(cells[j].item()) for j in columns), total]

        names = ["" if name is None else str(name) for name in self.names]
        corner = "" if self.names == (None, None) else " \\ ".join(names)
        header = [corner, *("..." if j is None else str(self.columns[j]) for j in columns), "total"]
        body = [["..."] * len(header) if i is None else line(self.rows[i], self._cells[i]) for i in rows]
        title = f"{type(self).__name__}, {self.shape[0]} x {self.shape[1]}"
        return title, [header, *body, line("total", self._cells.sum(axis=0))]


def _labels_of(counts: Data) -> tuple[Labels | None, Labels | None, tuple[Hashable, ...]]:
    """The row labels, column labels and names that `counts` brings along."""
    if isinstance(counts, TwoWayTable):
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


def ratio(top: ArrayLike, bottom: ArrayLike) -> Doubles:
    with np.errstate(invalid="ignore"):
        return np.asarray(np.divide(top, bottom))
