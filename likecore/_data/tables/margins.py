"""Finds totals among counts. A few sums prove nothing, as in [[1, 1], [1, 1]], so it takes a label, or many."""

import re
from collections.abc import Hashable, Sequence

import numpy as np

from likecore._base.types import Numbers

_TOTAL = re.compile(r"(?<![a-z])(row|col|column|sub|grand)?total[se]?(?![a-z])")
_MARGIN = re.compile(r"(?<![a-z])(all|sums?|summe|overall|margins?|marginal|n|gesamt|totaal|celkem)(?![a-z])")
_CHANCE = 1e-4  # of counts that agree with so many sums, where the probabilities favour that most


def refuse_margins(counts: Numbers, rows: Sequence[Hashable], columns: Sequence[Hashable]) -> None:
    """For a matrix. An axis with no labels is not looked at."""
    row_names, column_names = _names(rows), _names(columns)
    # Whatever its margins_name, pandas puts it last on both axes.
    shared = row_names[-1] if row_names and row_names[-1:] == column_names[-1:] and row_names != column_names else ""
    if shared and not (_is_margin(counts, -1) and _is_margin(counts.T, -1)):
        shared = ""
    for axis, names, lines in (("row", row_names, counts), ("column", column_names, counts.T)):
        for place, name in enumerate(names):
            # A total may also count categories that are not shown. "All" is too common a category for that.
            is_total = _TOTAL.search(name.lower()) is not None
            is_suspect = is_total or _MARGIN.search(name.lower()) or (shared and name == shared)
            if is_suspect and _is_margin(lines, place, or_more=is_total):
                raise ValueError(
                    f"the {axis} {name!r} seems to be the total of the others, and would count as a category; "
                    "drop it, as margins=False does in pandas, or if it is a real category give it another label"
                )


def refuse_bare_margins(counts: Numbers) -> None:
    """For a table, or a stack in which all are so: a last row and column that are both exactly the sums."""
    if counts.size == 0 or min(counts.shape[-2:]) < 3 or not _ends_in_sums(counts[(0,) * (counts.ndim - 2)]):
        return
    sums = np.concatenate([counts[..., -1, :], counts[..., :-1, -1]], axis=-1)
    # Two Poisson counts of mean m are equal with a probability of about 1 / sqrt(4 pi m).
    if _ends_in_sums(counts) and -np.log(4 * np.pi * sums[sums > 0]).sum() / 2 < np.log(_CHANCE):
        raise ValueError(
            "the last row and column are exactly the totals of the others, and would count as categories; "
            "drop them, as counts[:-1, :-1] does, or if they are real categories put another row last"
        )


def _ends_in_sums(counts: Numbers) -> bool:
    down, across = counts[..., :-1, :].sum(axis=-2), counts[..., :-1].sum(axis=-1)
    return np.array_equal(counts[..., -1, :], down) and np.array_equal(counts[..., -1], across)


def _names(labels: Sequence[Hashable]) -> list[str]:
    firsts = (label[0] if isinstance(label, tuple) and label else label for label in labels)
    return [label if isinstance(label, str) else "" for label in firsts]


def _is_margin(lines: Numbers, place: int, *, or_more: bool = False) -> bool:
    rest = np.nansum(np.delete(lines, place, axis=0), axis=0)
    falls_short, exceeds = (lines[place] < rest).any(), (lines[place] > rest).any()
    return bool(rest.any() and not falls_short and (or_more or not exceeds))
