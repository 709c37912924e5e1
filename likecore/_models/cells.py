"""Observations that are rows of counts: the labels of their cells, and their totals as known columns."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from likecore._base.checks import suggestion
from likecore._base.types import Data, Doubles, Numbers, Shape, Value
from likecore._data.alignment import axes_of, is_frame
from likecore._data.inputs import Ragged, as_numbers, frame_columns
from likecore._data.tables.contingency import ContingencyTable
from likecore._data.tables.margins import refuse_margins
from likecore._data.tables.table_inputs import Labels, require_same_order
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


def require_no_totals(specification: Specification, x: Data, *, one_sample: bool) -> None:
    """Among labelled counts. In a batch, a row of totals is only one more sample."""
    rows = tuple(x.index) if is_frame(x) and one_sample else ()
    cells = () if specification.support.labels else labels_of_cells(x)
    if isinstance(x, ContingencyTable) or not any(isinstance(label, str | tuple) for label in (*rows, *cells)):
        return
    counts = np.atleast_2d(as_numbers(as_row(specification, x), "x"))
    if counts.ndim == 2 and len(cells) in (0, counts.shape[1]):
        refuse_margins(counts, rows, cells)


def require_one_order_of_cells(specification: Specification, observations: Mapping[str, Data]) -> None:
    """For observations and parameters, by name, unless the family matches its cells by label."""
    if not specification.support.labels:
        require_same_order({name: labels_of_cells(each) for name, each in observations.items()})


def labels_of_cells(x: Data) -> Labels:
    if axes := axes_of(x):
        return tuple(axes[-1])
    return tuple(x if isinstance(x, Mapping) else frame_columns(x) or ())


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
    first, *_ = arrays = list(map(np.atleast_1d, columns.values()))
    totals = first if ndim == 1 else np.stack(np.broadcast_arrays(*arrays), axis=-1)
    return np.asarray(totals[0]) if (totals == totals[0]).all() else totals


def require_totals(shape: Shape, rows: int) -> None:
    if shape and shape[-1] != rows:
        raise ValueError(f"there are {rows} rows, but trials has shape {shape}")
