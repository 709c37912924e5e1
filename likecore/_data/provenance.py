"""Tells which columns of the data the other arguments of a fit came from."""

from collections.abc import Iterable, Iterator

import numpy as np

from likecore._base.types import Data, Doubles, Frame, Label, Mask
from likecore._data.censored import Censored
from likecore._data.frequency import FrequencyTable
from likecore._data.inputs import are_names, as_doubles, column_names, frame_columns, visible_names


def other_columns(data: Frame, arguments: Iterable[Data]) -> list[str]:
    """Those that no argument names or equals: what a dot stands for in a formula."""
    if data is None:
        raise ValueError("a dot stands for the other columns of data=, which is not given")
    names, given = column_names(data), [each for each in arguments if each is not None]
    taken = {name for each in given for name in _names_in(each)}
    arrays = [array for each in given if not set(_names_in(each)) & set(names) for array in _arrays_in(each)]
    events = [each.lower == each.upper for each in given if isinstance(each, Censored) and each.lower.ndim == 1]

    def is_taken(name: Label) -> bool:
        if name in taken or (values := _as_numbers(data[name])) is None:
            return name in taken
        return any(_are_same(values, each) for each in arrays) or any(_marks(values, each) for each in events)

    others = [name for name in names if not is_taken(name)]
    for name in others:
        if not isinstance(name, str):
            raise ValueError(f"a dot needs columns whose names are text, but one is named {name!r}")
    return others


def name_of(values: Data) -> str | None:
    """That of a series."""
    name = getattr(values, "name", None) if hasattr(type(values), "name") else None
    return name if isinstance(name, str) and name else None


def column_behind(values: Data, data: Frame) -> str | None:
    """The column of `data` that `values` is. A name proves nothing: ``np.log(frame.years)`` is still named years."""
    if data is None:
        return None
    names = [name for name in visible_names(data) if isinstance(name, str)]
    if (own := name_of(values)) is not None:
        names = [own] if own in names else []
    elif not hasattr(values, "to_pylist"):  # Arrow's columns have no names
        names = [name for name in names if data[name] is values]
    numbers = _as_numbers(values) if names else None
    return next((name for name in names if _are_same(_as_numbers(data[name]), numbers)), None)


def _names_in(argument: Data) -> list[Label]:
    if isinstance(argument, str):
        return [argument]
    if are_names(argument):
        return list(argument)
    return [name] if (name := name_of(argument)) else frame_columns(argument) or []


def _arrays_in(argument: Data) -> Iterator[Doubles]:
    parts = [argument]
    if isinstance(argument, Censored):
        parts = [argument.lower, argument.upper, argument.counts, argument.entry]
    elif isinstance(argument, FrequencyTable):
        parts = [argument.values, argument.counts]
    for values in map(_as_numbers, parts):
        if values is not None and values.ndim in (1, 2):
            yield from np.atleast_2d(values.T)


def _as_numbers(values: Data) -> Doubles | None:
    try:
        return as_doubles(values, "a column")
    except ValueError:
        return None


def _are_same(one: Doubles | None, other: Doubles | None) -> bool:
    """An open end may be written as missing."""
    if one is None or other is None or one.shape != other.shape:
        return False
    return bool(((one == other) | ~(np.isfinite(one) | np.isfinite(other))).all())


def _marks(values: Doubles, events: Mask) -> bool:
    """Whether a column has one value for an event and another for none, in whatever coding."""
    if values.shape != events.shape:
        return False
    happened, censored = (np.unique(values[rows & ~np.isnan(values)]) for rows in (events, ~events))
    return len(happened) == len(censored) == 1 and bool(happened != censored)
