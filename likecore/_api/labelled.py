"""Results as frames and data sets, under the labels that the samples had."""

from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from likecore._base.checks import import_extra, show, suggestion
from likecore._base.types import Array, Shape
from likecore._engine.records import Records

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr


def index_of(records: Records) -> "pd.Index":
    """Of a batch's samples."""
    import pandas as pd

    labels = records.samples.sample_labels()
    if labels is None:
        return pd.RangeIndex(len(records.rows))
    return labels if isinstance(labels, pd.Index) else pd.Index(labels)


def position_of(records: Records, label: Hashable) -> int:
    import pandas as pd

    if records.samples.sample_labels() is None:
        raise TypeError(f"these samples have no labels, so use fits[i] with a row number, not {label!r}")
    labels = index_of(records).to_flat_index()
    found = labels.get_indexer_for(pd.Index([label], tupleize_cols=False))
    positions = [position for position in found if position >= 0]
    if not positions:
        are_texts = isinstance(label, str) and isinstance(labels[0], str)
        hint = suggestion(label, labels) if are_texts else f"fits.loc takes labels such as {show(labels[0])}"
        raise KeyError(f"no sample has the label {label!r}; {hint}")
    if len(positions) > 1:
        raise KeyError(f"{len(positions)} samples have the label {label!r}; give a row number, such as {positions[0]}")
    return int(positions[0])


def crossed(outer: "pd.Index", inner: "pd.Index") -> "pd.MultiIndex":
    """Each label of the first with each of the second. Either may have several levels."""
    import pandas as pd

    slow, fast = outer.repeat(len(inner)), inner[np.tile(np.arange(len(inner)), len(outer))]
    return pd.MultiIndex.from_arrays([each.get_level_values(k) for each in (slow, fast) for k in range(each.nlevels)])


def frame_of(records: Records, columns: Mapping[str, Array]) -> "pd.DataFrame":
    """Each column has an axis over any samples, and then any axes of its own."""
    import pandas as pd

    shape, index = _own_shape(records, columns), index_of(records) if records.rows.ndim > 1 else None
    for name, length in zip(_own_dims(shape), shape, strict=True):
        entries = pd.RangeIndex(length, name=name)
        index = entries if index is None else crossed(index, entries)
    flat = {name: values.reshape(-1) for name, values in columns.items()}
    return pd.DataFrame(flat, index=["value"] if index is None else index)


def dataset_of(records: Records, columns: Mapping[str, Array]) -> "xr.Dataset":
    """Of the same columns as for `frame_of`."""
    import_extra("xarray", "xarray")
    import xarray as xr

    own, grid = _own_dims(_own_shape(records, columns)), records.samples.grid
    if records.rows.ndim == 1:
        return xr.Dataset({name: (own, values.copy()) for name, values in columns.items()})
    if grid is None:
        frame = frame_of(records, columns)
        names = ["sample", *own] if frame.index.names == [None, *own] else frame.index.names
        return xr.Dataset.from_dataframe(frame.rename_axis(names))
    variables = {name: ([*grid.dims, *own], records.shaped(values.copy())) for name, values in columns.items()}
    return xr.Dataset(variables, dict(zip(grid.dims, grid.axes, strict=False)) if grid.coords is None else grid.coords)


def _own_shape(records: Records, columns: Mapping[str, Array]) -> Shape:
    return next(iter(columns.values())).shape[records.rows.ndim - 1 :]


def _own_dims(shape: Shape) -> list[str]:
    return ["entry"] if len(shape) == 1 else [f"entry_{axis}" for axis in range(len(shape))]
