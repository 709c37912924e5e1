"""The rows of a sweep's grid, and the values that a user's function takes from them."""

import inspect
import itertools
import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import TypeAlias

import numpy as np

from likecore._base.types import Data, Frame, Label, UserFunction
from likecore._data.inputs import as_list, frame_columns

GridValues: TypeAlias = dict[str, Label]  # one row of the grid

MOST_SCENARIOS = 1_000_000
_TAKEN_NAMES = {"scenario", "model", "estimand", "rng", "reps"}


def read_grid(grid: Frame) -> list[GridValues]:
    crossed = isinstance(grid, Mapping)
    if (names := list(grid) if crossed else frame_columns(grid)) is None:
        raise TypeError(f"grid must be a dict or a data frame, not {type(grid).__name__}")
    levels = [_levels(grid[name]) for name in names]
    for name, values in zip(names, levels, strict=True):
        if not isinstance(name, str) or name in _TAKEN_NAMES:
            raise ValueError(f"the grid cannot have the key {name!r}: use a string other than {sorted(_TAKEN_NAMES)}")
        if not values:
            raise ValueError(f"the grid has no values for {name!r}")
    if crossed and (count := math.prod(map(len, levels))) > MOST_SCENARIOS:
        raise ValueError(f"the grid has {count:,} scenarios; the limit is {MOST_SCENARIOS:,}")
    if not crossed and not names:
        raise ValueError("the grid has no columns")
    rows = itertools.product(*levels) if crossed else zip(*levels, strict=True)
    return [dict(zip(names, row, strict=True)) for row in rows]


@contextmanager
def in_scenario(index: int) -> Iterator[None]:
    """Says where an error arose."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"in scenario {index}: {error}").with_traceback(error.__traceback__) from error.__cause__
    except Exception as error:
        error.add_note(f"in scenario {index}")
        raise


def open_parameters(function: UserFunction, skipped: int) -> list[inspect.Parameter]:
    """Those after the first few, less any that a `partial` binds."""
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:  # some compiled functions have no signature
        return []
    bound = function.keywords if isinstance(function, partial) else {}
    named = [each for each in parameters[skipped:] if each.name not in bound and each.kind is not each.VAR_KEYWORD]
    return named + [each for each in parameters if each.kind is each.VAR_KEYWORD]


def names_taken(function: UserFunction, skipped: int, names: Iterable[str]) -> list[str]:
    """Those of the grid's `names` that its signature has, or all of them if it takes any keyword."""
    parameters = open_parameters(function, skipped)
    takes_all = any(each.kind is each.VAR_KEYWORD for each in parameters)
    return [name for name in names if takes_all or any(each.name == name for each in parameters)]


def with_values(function: UserFunction, skipped: int, values: GridValues, label: str) -> UserFunction:
    """Bound to the values that it names."""
    for each in open_parameters(function, skipped):
        is_needed = each.default is each.empty and each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)
        if is_needed and each.name not in values:
            raise ValueError(f"{label} takes {each.name!r}, which the grid lacks; add it, or give it a default")
    return partial(function, **{name: values[name] for name in names_taken(function, skipped, values)})


def _levels(values: Data) -> list[Label]:
    single = isinstance(values, str) or not np.iterable(values)
    return [_plain(value) for value in ([values] if single else as_list(values))]


def _plain(value: Label) -> Label:
    """Vectors become tuples, so that a summary can be grouped by them."""
    if isinstance(value, Mapping):
        raise TypeError(f"a value of the grid cannot be a dict, such as {value!r}; make each of its keys a factor")
    if np.iterable(value) and not isinstance(value, str):
        return tuple(map(_plain, value))
    return value.item() if isinstance(value, np.generic) and value.dtype != np.float32 else value
