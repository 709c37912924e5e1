"""The random intercept of a formula, written ``(1 | name)``."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from likecore._base.types import Doubles, Frame
from likecore._data.formulas.parsing import split_outside
from likecore._data.frames import group_codes, index_levels, select, text_labels
from likecore._data.inputs import visible_names
from likecore._data.labels import require_distinct, require_no_blank

if TYPE_CHECKING:
    import pandas as pd

SUPPORTED = "one normal random intercept is supported, on one parameter, written (1 | name)"

_NAME = re.compile(r"`([^`]+)`|([^\W\d][\w.]*)")
_MISPLACED = re.compile(r"(^|[-*:/]\s*)\(\s*1\s*\|")


@dataclass(frozen=True, eq=False)
class Grouping:
    """The columns whose values tell the clusters apart, and each cluster's values in the order of their codes."""

    variables: tuple[str, ...]
    labels: "pd.Index"

    @classmethod
    def of(cls, variables: tuple[str, ...], data: Frame) -> tuple[Self, Doubles]:
        """With each row's code, which is NaN where a label is missing."""
        if data is None:
            raise ValueError(f"(1 | {':'.join(variables)}) needs data=, with a column that names each row's cluster")
        codes, labels = group_codes(list(variables), data)
        for name, level in zip(variables, index_levels(labels), strict=True):
            texts = text_labels(level)
            require_distinct(texts, name)
            require_no_blank(texts, name)
        return cls(variables, labels), np.where(codes < 0, np.nan, codes)

    @property
    def name(self) -> str:
        return ":".join(self.variables)

    def codes_in(self, data: Frame) -> Doubles:
        """Of new rows, with -1 for a cluster that is new or not named."""
        import pandas as pd

        if data is None or not set(self.variables) <= set(visible_names(data)):
            return np.array([-1.0])
        keys = select(data, self.variables)
        for name, level in zip(self.variables, index_levels(self.labels), strict=True):
            _require_one_kind(name, level.tolist(), keys[name].dropna().unique().tolist())
        own = pd.MultiIndex.from_frame(keys) if len(self.variables) > 1 else pd.Index(keys[self.name].astype(object))
        return self.labels.get_indexer(own).astype(np.float64)


def split_grouping(formula: str) -> tuple[str, tuple[str, ...] | None]:
    """The formula without its random intercept, and the variables of that if it has one."""
    if "|" not in formula:
        return formula, None
    fixed, found = [], []
    for term in split_outside(formula.strip().removeprefix("~"), "+"):
        own, *removed = split_outside(term, "-")
        sides = split_outside(own[1:-1], "|") if own.startswith("(") and own.endswith(")") else []
        if len(sides) < 2:
            if _MISPLACED.search(term):
                raise ValueError(f"in {term!r} the | is not in a term of its own; {SUPPORTED}")
            fixed.append(term)
            continue
        found.append(_variables(own, sides))
        if removed:  # from the term before
            before = fixed.pop() if fixed else "1"
            fixed.append(" - ".join([before, *removed]))
    if len(found) > 1:
        raise ValueError(f"{formula!r} has a second grouping; {SUPPORTED}")
    return " + ".join(fixed) or "1", found[0] if found else None


def _variables(term: str, sides: list[str]) -> tuple[str, ...]:
    if len(sides) > 2 or sides[0] != "1":
        raise ValueError(f"{term} has a random slope; {SUPPORTED}")
    if len(split_outside(sides[1], "/+*")) > 1:
        raise ValueError(f"{term} has a second grouping; {SUPPORTED}, or (1 | a:b) for the cells of two columns")
    names = [_NAME.fullmatch(re.sub(r"^C\((.*)\)$", r"\1", each)) for each in split_outside(sides[1], ":")]
    if not all(names):
        raise ValueError(f"right of the | in {term} must stand the name of a column; put an unusual one in backticks")
    return tuple(name[1] or name[2] for name in names if name)


def _require_one_kind(name: str, fitted: list[object], new: list[object]) -> None:
    """Or else every cluster would pass for a new one."""
    if new and not {isinstance(each, str) for each in new} & {isinstance(each, str) for each in fitted}:
        raise ValueError(f"{name} has labels such as {new[0]!r}, but was fitted with those such as {fitted[0]!r}")
