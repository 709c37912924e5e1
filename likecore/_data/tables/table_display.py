"""Lays out a two-way table with its margins."""

from likecore._base import display
from likecore._base.document import Table
from likecore._base.types import Integers
from likecore._data.tables.table_inputs import Labels

_MOST_ROWS, _MOST_COLUMNS = 30, 12


def with_margins(counts: Integers, rows: Labels, columns: Labels, names: Labels) -> Table:
    rows_shown, columns_shown = map(display.positions_shown, counts.shape, (_MOST_ROWS, _MOST_COLUMNS))

    def line(label: object, cells: Integers) -> list[str]:
        return [str(label), *("..." if j is None else f"{cells[j]:,}" for j in columns_shown), f"{cells.sum():,}"]

    corner = "" if names == (None, None) else " \\ ".join("" if name is None else str(name) for name in names)
    header = [corner, *("..." if j is None else str(columns[j]) for j in columns_shown), "total"]
    body = [["..."] * len(header) if i is None else line(rows[i], counts[i]) for i in rows_shown]
    return [header, *body, line("total", counts.sum(axis=0))]
