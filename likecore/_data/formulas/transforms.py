"""The functions that every formula knows. They are formulaic's, but factors are only marked here, not yet coded."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

from likecore._base.types import Data, Label, UserFunction

MOST_COLUMNS = 1000

_BASES = "bs", "cc", "cr", "cs", "poly"
_ROW_WISE = "C", "I", "center", "hashed", "scale", "standardize", *_BASES  # once they have learnt their state


class Labels(NamedTuple):
    """Values that are to be a factor."""

    values: Data
    contrasts: Data = None
    levels: list[Label] | None = None
    spans_intercept: bool = True


def as_factor(
    data: Data, contrasts: Data = None, *, levels: Iterable[Label] | None = None, spans_intercept: bool = True
) -> Labels:
    return Labels(data, contrasts, None if levels is None else list(levels), spans_intercept)


def as_hashed(data: Data, levels: int, contrasts: Data = None, *, spans_intercept: bool = False) -> Labels:
    from formulaic.transforms import hashed

    require_few_columns(levels)
    return Labels(np.array(hashed(data, levels)), contrasts, list(range(levels)), spans_intercept)


@cache
def transforms() -> Mapping[str, Data]:
    from formulaic.transforms import TRANSFORMS
    from scipy.special import exp10

    return {**TRANSFORMS, "C": as_factor, "hashed": as_hashed, "exp10": exp10}  # its exp10 is x**10


def is_row_wise(function: UserFunction) -> bool:
    """Whether each row of its result is known to depend on that row alone."""
    is_elementwise = isinstance(function, np.ufunc) and function.signature is None
    return is_elementwise or function is abs or is_among(function, _ROW_WISE)


def is_among(function: UserFunction, names: Iterable[str]) -> bool:
    return any(function is transforms()[name] for name in names)


def require_small_basis(function: UserFunction, arguments: tuple[Data, ...], options: Mapping[str, Data]) -> None:
    if is_among(function, _BASES):
        for size in (*arguments[1:2], options.get("df"), options.get("degree")):
            if isinstance(size, int | np.integer):
                require_few_columns(int(size))


def require_few_columns(count: int) -> None:
    if count > MOST_COLUMNS:
        raise ValueError(f"it would give {count:,} columns or more, and a design takes at most {MOST_COLUMNS:,}")
