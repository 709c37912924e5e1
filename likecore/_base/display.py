"""Plain-text formatting for reprs."""

import math
import re
from collections.abc import Sequence

import numpy as np


def brief(value: object) -> str:
    """One line, however large the value."""
    if isinstance(value, np.ndarray):
        text = np.array2string(value, separator=", ", threshold=16, edgeitems=3, formatter={"all": _exact})
        return re.sub(r"\s+", " ", text)
    return repr(value)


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
