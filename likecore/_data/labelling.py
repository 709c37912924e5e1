"""Results as frames and data sets, under the labels that the samples had."""

from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from likecore._base.checks import import_extra, show, suggestion
from likecore._base.types import Array, Data, Shape
from likecore._data.alignment import axes_of, is_data_array
from likecore._data.grids import Grid

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

_ENTRY = "entry"


class Labelling(NamedTuple):
    """Of results that run over any samples, and then over any entries of their own. It holds none of the data."""

    size: int | None = None  # the number of samples, or None for one fit
    labels: Data = None  # of the samples, unless they lay on a grid: a list, or a pandas index
    grid: Grid | None = None
    own_shape: Shape = ()
    entries: "pd.Index | None" = None  # the labels along the one own axis

    @property
    def shape(self) -> Shape:
        if self.size is None:
            return self.own_shape
        return ((self.size,) if self.grid is None else self.grid.shape) + self.own_shape

    def as_grid(self) -> Grid:
        """Of a batch's samples, even if they lay along one plain axis."""
        return self.grid or Grid((self.size or 0,), (self.labels,) if hasattr(self.labels, "equals") else ())

    def with_entries(self, shape: Shape, labels: Data = None) -> "Labelling":
        """For a result of this shape from each sample."""
        return self._replace(own_shape=shape, entries=None if labels is None else self._as_entries(labels, shape))

    def sample_index(self) -> "pd.Index":
        """Of a batch's samples."""
        import pandas as pd

        labels = self.labels if self.grid is None else self.grid.labels()
        if labels is None:
            return pd.RangeIndex(self.size or 0)
        return labels if isinstance(labels, pd.Index) else pd.Index(labels)

    def position_of(self, label: Hashable) -> int:
        import pandas as pd

        if self.labels is None and self.grid is None:
            raise TypeError(f"these samples have no labels, so use fits[i] with a row number, not {label!r}")
        labels = self.sample_index().to_flat_index()
        found = labels.get_indexer_for(pd.Index([label], tupleize_cols=False))
        places = [place for place in found if place >= 0]
        if not places:
            are_texts = isinstance(label, str) and isinstance(labels[0], str)
            hint = suggestion(label, labels) if are_texts else f"fits.loc takes labels such as {show(labels[0])}"
            raise KeyError(f"no sample has the label {label!r}; {hint}")
        if len(places) > 1:
            raise KeyError(f"{len(places)} samples have the label {label!r}; give a row number, such as {places[0]}")
        return int(places[0])

    def frame(self, columns: Mapping[str, Array]) -> "pd.DataFrame":
        """Each column has a value for each entry of each sample, in C order."""
        import pandas as pd

        index = None if self.size is None else self.sample_index()
        for entries in self._own_axes():
            index = entries if index is None else crossed(index, entries)
        flat = {name: values.reshape(-1) for name, values in columns.items()}
        return pd.DataFrame(flat, index=["value"] if index is None else index)

    def dataset(self, columns: Mapping[str, Array]) -> "xr.Dataset":
        """Of the same columns as for `frame`."""
        import_extra("xarray", "xarray")
        import xarray as xr

        entries = {} if self.entries is None else {self.entries.name: self.entries}
        grid = self.grid or Grid(())
        if self.grid is None and self.size is not None:
            if (
                index := self.sample_index()
            ).nlevels > 1:  # the keys of groups, of which not every combination need occur
                return xr.Dataset.from_dataframe(self.frame(columns)).reindex(entries)
            grid = Grid((self.size,), (index.rename("sample") if index.name is None else index,))
        dims = [*grid.dims, *(axis.name for axis in self._own_axes())]
        variables = {name: (dims, values.reshape(self.shape).copy()) for name, values in columns.items()}
        coords = dict(zip(grid.dims, grid.axes, strict=False)) if grid.coords is None else grid.coords
        return xr.Dataset(variables, coords).assign_coords(entries)

    def _own_axes(self) -> "list[pd.Index]":
        import pandas as pd

        if self.entries is not None:
            return [self.entries]
        names = [_ENTRY] if len(self.own_shape) == 1 else [f"{_ENTRY}_{axis}" for axis in range(len(self.own_shape))]
        return [pd.RangeIndex(length, name=name) for name, length in zip(names, self.own_shape, strict=True)]

    def _as_entries(self, labels: Data, shape: Shape) -> "pd.Index":
        import pandas as pd

        if len(shape) != 1 or np.shape(labels) != shape:
            raise ValueError(
                f"labels are for the entries of a vector, but have shape {np.shape(labels)} where the function's "
                f"result has shape {shape}"
            )
        name = axes_of(labels)[0].name if is_data_array(labels) else getattr(labels, "name", None)
        entries: pd.Index = pd.Index(np.array(labels).tolist(), name=_ENTRY if name is None else name)
        if not entries.is_unique:
            raise ValueError(f"labels has {show(entries[entries.duplicated()][0])} more than once")
        if entries.name in (self.grid.dims if self.grid else getattr(self.labels, "names", ())):
            raise ValueError(f"labels is named {entries.name!r}, as the samples are; rename it")
        return entries


def crossed(outer: "pd.Index", inner: "pd.Index") -> "pd.MultiIndex":
    """Each label of the first with each of the second. Either may have several levels."""
    import pandas as pd

    slow, fast = outer.repeat(len(inner)), inner[np.tile(np.arange(len(inner)), len(outer))]
    return pd.MultiIndex.from_arrays([each.get_level_values(k) for each in (slow, fast) for k in range(each.nlevels)])
