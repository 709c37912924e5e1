"""Checks the cells and labels of two-way tables."""

from collections.abc import Hashable
from typing import TypeAlias

import numpy as np

from likecore._base.checks import require_all, show, where
from likecore._base.types import Data, Numbers
from likecore._data.inputs import as_list, require_counts

Labels: TypeAlias = tuple[Hashable, ...]

_MARGIN_NAMES = {"all", "total", "totals", "sum", "grand total"}


def require_cells(counts: Numbers, name: str) -> None:
    """For a table, or a stack of them."""
    missing = np.isnan(counts)
    if missing.any():
        position = where(int(np.argmax(missing)), counts.shape)
        raise ValueError(f"{name} has a missing value (NaN){position}; a cell with no observations is 0")
    require_counts(counts, f"each cell of {name}")
    if counts.sum(dtype=np.float64) < 2.0**62:
        return
    totals = np.asarray(counts.astype(np.int64).astype(object).sum(axis=(-2, -1)), dtype=object)
    require_all(np.asarray(totals < 2**63), totals, f"the total of {name}", "below 2**63")


def as_labels(labels: Data, size: int, name: str) -> Labels:
    """Distinct labels, which by default are the positions."""
    if labels is None:
        return tuple(range(size))
    if isinstance(labels, str | bytes | set | frozenset) or not np.iterable(labels):
        raise ValueError(f"{name} must be a sequence of labels, not {show(labels)}")
    positions: dict[Hashable, int] = {}
    for position, given in enumerate(as_list(labels)):
        label = given.item() if isinstance(given, np.number | np.bool_ | np.str_) else given
        try:
            # NaN differs from itself, so two of them would pass for distinct.
            first = positions.setdefault(np.nan if isinstance(label, float) and label != label else label, position)
        except TypeError:
            raise ValueError(f"{name} has {show(label)} at position {position}, which is not hashable") from None
        if first != position:
            raise ValueError(f"{name} has the duplicate label {show(label)} at positions {first} and {position}")
    if len(positions) != size:
        raise ValueError(f"{name} has {len(positions)} labels, but the table has {size} {name}")
    return tuple(positions)


def is_frame(value: object) -> bool:
    """Whether it is a pandas frame, without importing pandas."""
    return hasattr(value, "columns") and hasattr(value, "iloc")


def refuse_margins(counts: Numbers, rows: Labels, columns: Labels) -> None:
    """Sums alone prove nothing, as in [[1, 1], [1, 1]]: the labels must look like margins too."""
    row, column = _last_name(rows), _last_name(columns)
    row_sums = len(rows) > 1 and np.array_equal(counts[-1], counts[:-1].sum(axis=0))
    column_sums = len(columns) > 1 and np.array_equal(counts[:, -1], counts[:, :-1].sum(axis=1))
    # Whatever its margins_name, pandas puts it on both axes.
    both = row_sums and column_sums and row != "" and row == column and rows != columns
    for axis, name, sums in (("row", row, row_sums), ("column", column, column_sums)):
        if both or (sums and name.lower() in _MARGIN_NAMES):
            raise ValueError(
                f"the last {axis}, {name!r}, is the sum of the others, so the table seems to include its margins; "
                "use margins=False, or pass frame.to_numpy() if it is a real category"
            )


def _last_name(labels: Labels) -> str:
    label = labels[-1][0] if isinstance(labels[-1], tuple) and labels[-1] else labels[-1]
    return label if isinstance(label, str) else ""
