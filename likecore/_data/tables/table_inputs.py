"""Checks the cells and labels of two-way tables."""

from collections.abc import Hashable, Iterable, Mapping
from typing import TypeAlias

import numpy as np

from likecore._base.checks import require_all, show, where
from likecore._base.types import Data, Numbers
from likecore._data.inputs import as_list, require_counts

Labels: TypeAlias = tuple[Hashable, ...]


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


def require_same_order(labels: Mapping[str, Iterable[Hashable]]) -> None:
    """Several labellings of one axis, by name, whose cells are paired by position."""
    seen: dict[frozenset[Hashable], tuple[str, Labels]] = {}
    for name, each in labels.items():
        order = tuple(each)
        earlier, other = seen.setdefault(frozenset(order), (name, order))
        if order != other and len(order) == len(other):
            raise ValueError(
                f"{earlier} and {name} have the same labels in another order, {show(other)} and {show(order)}; "
                "put them in one order, or to pair them by position give the bare numbers"
            )
