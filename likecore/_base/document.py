"""Paragraphs and tables that can be shown in a terminal or a notebook."""

from collections.abc import Sequence
from html import escape
from typing import NamedTuple, TypeAlias

from likecore._base import display

Table: TypeAlias = list[list[str]]  # the first row and the first column are headings


class Document(NamedTuple):
    parts: Sequence[str | Table]

    def text(self) -> str:
        return "\n\n".join(part if isinstance(part, str) else _text_table(part) for part in self.parts)

    def html(self) -> str:
        parts = (_paragraph(part) if isinstance(part, str) else _html_table(part) for part in self.parts)
        # These classes stop a notebook from reading a label's dollar signs as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _text_table(table: Table) -> str:
    # A line break in a label would break the alignment.
    return display.table([[cell if cell.isprintable() else repr(cell) for cell in row] for row in table])


def _paragraph(text: str) -> str:
    return f"<p>{'<br>'.join(map(escape, text.splitlines()))}</p>"


def _html_table(table: Table) -> str:
    header, *rows = ([escape(cell) for cell in row] for row in table)
    head = "".join(f'<th scope="col">{cell}</th>' for cell in header)
    body = "".join(
        f'<tr><th scope="row">{label}</th>{"".join(f"<td>{cell}</td>" for cell in cells)}</tr>'
        for label, *cells in rows
    )
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
