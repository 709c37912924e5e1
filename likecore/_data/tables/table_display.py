"""Shows a two-way table with its margins, as text or HTML."""

from typing import TYPE_CHECKING

from likecore._base import display
from likecore._base.document import Document

if TYPE_CHECKING:
    from likecore._data.tables.contingency import ContingencyTable

_MOST_ROWS, _MOST_COLUMNS = 30, 12


def as_text(table: "ContingencyTable") -> str:
    return f"{_title(table)}\n{Document([_grid(table)]).text()}"


def as_html(table: "ContingencyTable") -> str:
    return Document([_title(table), _grid(table)]).html()


def _title(table: "ContingencyTable") -> str:
    return f"ContingencyTable, {table.shape[0]} x {table.shape[1]}"


def _grid(table: "ContingencyTable") -> list[list[str]]:
    rows, columns = map(display.positions_shown, table.shape, (_MOST_ROWS, _MOST_COLUMNS))

    def line(label: object, cells: list[int], total: int) -> list[str]:
        return [str(label), *("..." if j is None else f"{cells[j]:,}" for j in columns), f"{total:,}"]

    corner = "" if table.names == (None, None) else " \\ ".join("" if n is None else str(n) for n in table.names)
    header = [corner, *("..." if j is None else str(table.columns[j]) for j in columns), "total"]
    totals = table.row_totals
    body = [
        ["..."] * len(header) if i is None else line(table.rows[i], table.counts[i].tolist(), totals[i]) for i in rows
    ]
    return [header, *body, line("total", table.column_totals.tolist(), table.nobs)]
