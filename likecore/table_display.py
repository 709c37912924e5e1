"""Shows a two-way table with its margins, as text or HTML."""

from html import escape
from typing import TYPE_CHECKING

from likecore import display

if TYPE_CHECKING:
    from likecore.contingency import ContingencyTable

_MOST_ROWS, _MOST_COLUMNS = 30, 12


def as_text(table: "ContingencyTable") -> str:
    # A line break in a label would break the alignment.
    grid = [[text if text.isprintable() else repr(text) for text in line] for line in _grid(table)]
    return f"{_title(table)}\n{display.table(grid)}"


def as_html(table: "ContingencyTable") -> str:
    header, *lines = ([escape(text) for text in line] for line in _grid(table))
    head = "".join(f'<th scope="col">{text}</th>' for text in header)
    body = "".join(
        f'<tr><th scope="row">{label}</th>{"".join(f"<td>{text}</td>" for text in cells)}</tr>'
        for label, *cells in lines
    )
    return f"<table><caption>{_title(table)}</caption><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def _title(table: "ContingencyTable") -> str:
    return f"ContingencyTable, {table.shape[0]} x {table.shape[1]}"


def _grid(table: "ContingencyTable") -> list[list[str]]:
    rows, columns = _shown(table.shape[0], _MOST_ROWS), _shown(table.shape[1], _MOST_COLUMNS)

    def line(label: object, cells: list[int], total: int) -> list[str]:
        return [str(label), *("..." if j is None else f"{cells[j]:,}" for j in columns), f"{total:,}"]

    corner = "" if table.names == (None, None) else " \\ ".join("" if n is None else str(n) for n in table.names)
    header = [corner, *("..." if j is None else str(table.columns[j]) for j in columns), "total"]
    totals = table.row_totals
    body = [
        ["..."] * len(header) if i is None else line(table.rows[i], table.counts[i].tolist(), totals[i]) for i in rows
    ]
    return [header, *body, line("total", table.column_totals.tolist(), table.nobs)]


def _shown(size: int, most: int) -> list[int | None]:
    """Positions, with None for those left out."""
    return list(range(size)) if size <= most else [*range(most // 2), None, *range(size - most // 2, size)]
