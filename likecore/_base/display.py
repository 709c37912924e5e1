"""Formatting for reprs, as plain text and as HTML."""

import math
import re
from collections.abc import Sequence
from html import escape
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

Table: TypeAlias = list[list[str]]  # the first row and the first column are headings


def brief(value: object) -> str:
    """One line, however large the value."""
    if isinstance(value, np.ndarray):
        text = np.array2string(value, separator=", ", threshold=16, edgeitems=3, formatter={"all": _exact})
        return re.sub(r"\s+", " ", text)
    return repr(value)


def rough(values: ArrayLike) -> str:
    """A few of the numbers, to four digits."""
    flat = np.ravel(values)
    return f"[{', '.join('...' if place is None else f'{flat[place]:.4g}' for place in positions_shown(flat.size, 6))}]"


def number(value: float, error: float = math.nan) -> str:
    """Six digits, or more where the standard error is smaller than they can show."""
    digits = 6
    if 0 < error < abs(value) < math.inf:
        digits = min(max(digits, 3 + int(math.log10(abs(value)) - math.log10(error))), 17)
    return f"{value:.{digits}g}"


def count(value: float) -> str:
    return f"{value:,.0f}" if value % 1 == 0 else f"{value:,.6g}"


def plural(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def listing(items: Sequence[str], joiner: str) -> str:
    """As in "a and b". A long list ends in the number left out."""
    return f" {joiner} ".join(items if len(items) <= 6 else [*items[:5], f"{len(items) - 5} more"])


def table(rows: Sequence[Sequence[str]]) -> str:
    """The first column is aligned left, and the others right."""
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip() for row in rows
    )


def positions_shown(size: int, most: int) -> list[int | None]:
    """The first and last of a long list, with None for those left out."""
    return list(range(size)) if size <= most else [*range(most // 2), None, *range(size - most // 2, size)]


def _exact(value: object) -> str:
    return repr(value.item() if isinstance(value, np.generic) else value).removesuffix(".0")


class Document(NamedTuple):
    """Paragraphs and tables that can be shown in a terminal or a notebook."""

    parts: Sequence[str | Table]

    def text(self) -> str:
        return "\n\n".join(part if isinstance(part, str) else _text_table(part) for part in self.parts)

    def html(self) -> str:
        parts = (_paragraph(part) if isinstance(part, str) else _html_table(part) for part in self.parts)
        # These classes stop a notebook from reading a label's dollar signs as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _text_table(rows: Table) -> str:
    # A line break in a label would break the alignment.
    return table([[cell if cell.isprintable() else repr(cell) for cell in row] for row in rows])


def _paragraph(text: str) -> str:
    return f"<p>{'<br>'.join(map(escape, text.splitlines()))}</p>"


def _html_table(grid: Table) -> str:
    header, *rows = ([escape(cell) for cell in row] for row in grid)
    head = "".join(f'<th scope="col">{cell}</th>' for cell in header)
    body = "".join(
        f'<tr><th scope="row">{label}</th>{"".join(f"<td>{cell}</td>" for cell in cells)}</tr>'
        for label, *cells in rows
    )
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
