"""Samples that come with columns of their own, or that a user's function has censored."""

from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from likecore._base.types import Array, Data, Doubles, Numbers
from likecore._data.censored import Censored
from likecore._data.inputs import as_numbers

if TYPE_CHECKING:
    import pandas as pd

RESPONSE = "y"


class Stack(NamedTuple):
    """Each array has a row for each sample, but for a column that all samples share."""

    y: Numbers | Censored
    columns: Mapping[str, Array] | None
    designs: dict[Hashable, list[Doubles]]  # of the formulas that have been evaluated, which models share

    def between(self, first: int, last: int) -> Self:
        columns = self.columns and {k: each[first:last] if each.ndim > 1 else each for k, each in self.columns.items()}
        return type(self)(chosen(self.y, slice(first, last)), columns, {})


def chosen(y: Numbers | Censored, samples: int | slice) -> Numbers | Censored:
    if not isinstance(y, Censored):
        return np.asarray(y[samples])
    return Censored(y.lower[samples], y.upper[samples], entry=None if y.entry is None else y.entry[samples])


def frame_of(stack: Stack, position: int, with_ends: bool = True) -> "pd.DataFrame":
    """One sample. A censored response is its finite end and whether it is exact, and may have both ends too."""
    import pandas as pd

    columns = {name: each[position] if each.ndim > 1 else each for name, each in (stack.columns or {}).items()}
    y = chosen(stack.y, position)
    if not isinstance(y, Censored):
        entries = enumerate(y.reshape(len(y), -1).T, 1)
        own = {RESPONSE: y} if y.ndim == 1 else {f"{RESPONSE}{number}": each for number, each in entries}
    else:
        own = {RESPONSE: np.where(np.isfinite(y.lower), y.lower, y.upper), "event": y.lower == y.upper}
        ends = {"y_lower": y.lower, "y_upper": y.upper, "y_entry": y.entry} if with_ends else {}
        own |= {name: each for name, each in ends.items() if each is not None}
    return pd.DataFrame(columns | {f"y_{name}" if name in columns else name: each for name, each in own.items()})


def read_generated(result: Data, reps: int) -> Stack:
    """What a user's generator returned."""
    if not isinstance(result, Mapping):
        return Stack(_responses(result, reps), None, {})
    if RESPONSE not in result:
        raise ValueError(f"the generator returned a dict with no {RESPONSE!r}, which is the name of the response")
    y = _responses(result[RESPONSE], reps)
    others = {name: each for name, each in result.items() if name != RESPONSE}
    return Stack(y, read_columns(others, reps, count_rows(y), "the generator"), {})


def read_columns(result: Data, reps: int, nobs: int, label: str) -> dict[str, Array]:
    if not isinstance(result, Mapping):
        raise ValueError(f"{label} must return a dict of arrays of shape (reps, n), not a {type(result).__name__}")
    columns = {}
    for name, given in result.items():
        values = np.asarray(given)
        if not isinstance(name, str) or values.shape not in ((reps, nobs), (reps, 1), (nobs,)):
            raise ValueError(
                f"{label} must return named arrays of shape (reps, n), which is {(reps, nobs)}, "
                f"but {name!r} has shape {values.shape}"
            )
        columns[name] = np.broadcast_to(values, (reps, nobs))  # which is read-only
    return columns


def count_rows(y: Numbers | Censored) -> int:
    """In each sample."""
    return int((y.lower if isinstance(y, Censored) else y).shape[1])


def _responses(result: Data, reps: int) -> Numbers | Censored:
    y = result if isinstance(result, Censored) else as_numbers(result, "the generator's result")
    shape = (y.lower if isinstance(y, Censored) else y).shape
    if len(shape) < 2 or shape[0] != reps:
        raise ValueError(
            f"the generator must return one sample per row, of shape (reps, n, ...), "
            f"but for reps = {reps} it returned shape {shape}"
        )
    if isinstance(y, Censored):
        if y.counts is not None:
            raise ValueError("the generator's Censored cannot have counts; give it a value for each observation")
        return y
    y = y.view()
    y.flags.writeable = False  # every analysis must see the same data
    return y
