"""Observations that are rows of counts: the labels of their cells, and their totals as known columns."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from likecore._base.checks import suggestion
from likecore._base.types import Data, Doubles, Numbers, Shape, Value
from likecore._data.inputs import Ragged, frame_columns
from likecore._models.specification import Specification


def as_row(specification: Specification, x: Data) -> Data:
    """One observation of several counts, from any container that names them."""
    labels = specification.support.labels
    if not labels:
        return list(x.values()) if isinstance(x, Mapping) else x
    if isinstance(x, list | tuple) and x and all(isinstance(row, Mapping) for row in x):
        return np.stack([as_row(specification, row) for row in x])
    given = frame_columns(x)
    if given is None and hasattr(x, "keys"):  # a dict or a series
        given = list(x.keys())
    if given is None:
        return x
    has_default_index = not isinstance(x, Mapping) and given == list(range(len(given)))
    if has_default_index and set(given) != set(labels):
        return x
    for label in given:
        if label not in labels:
            raise ValueError(f"{specification.name} has no cell {label!r}; {suggestion(label, labels)}")
    absent = [label for label in labels if label not in given]
    if absent and not isinstance(x, Counter):
        raise ValueError(f"the data have no count for {', '.join(map(repr, absent))}; give 0 for an empty cell")
    return np.stack([np.asarray(x[label]) for label in labels], axis=-1)


def totals_of(x: Numbers | Ragged) -> Doubles | Ragged:
    if isinstance(x, Ragged):
        return Ragged(np.asarray(totals_of(x.values)), x.offsets)
    with np.errstate(invalid="ignore", over="ignore"):
        return np.asarray(x.sum(axis=-1, dtype=np.float64))


def split_totals(name: str, totals: Value, rows: int) -> dict[str, Value]:
    """A known column for each row of a table."""
    if isinstance(totals, Ragged):
        return {f"{name}[{row}]": Ragged(totals.values[:, row].copy(), totals.offsets) for row in range(rows)}
    require_totals(np.shape(totals), rows)
    array = np.asarray(totals)
    return {f"{name}[{row}]": np.array(array[..., row]) if array.ndim else totals for row in range(rows)}


def join_totals(columns: Mapping[str, Doubles], ndim: int) -> Doubles:
    """The totals of observations with `ndim` axes, given once if all share them."""
    first, *_ = arrays = list(columns.values())
    totals = np.atleast_1d(first) if ndim == 1 else np.column_stack(arrays)
    return np.asarray(totals[0]) if (totals == totals[0]).all() else totals


def require_totals(shape: Shape, rows: int) -> None:
    if shape and shape[-1] != rows:
        raise ValueError(f"there are {rows} rows, but trials has shape {shape}")
