"""Samples that lie along several axes, as the cells of a map do."""

import math
from collections.abc import Hashable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from likecore._base.types import Array, Data, Shape
from likecore._data.alignment import axes_of, require_one_order

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr


class Grid(NamedTuple):
    """The axes of an array, but for those of the observations. The core takes its cells in C order."""

    shape: Shape
    axes: "tuple[pd.Index, ...]" = ()  # their labels, if the array had any
    coords: "xr.Coordinates | None" = None  # all of a DataArray's that lie along them

    @property
    def dims(self) -> list[Hashable]:
        """xarray's own defaults stand for names that are missing."""
        names = [labels.name for labels in self.axes] or [None] * len(self.shape)
        return [f"dim_{axis}" if name is None else name for axis, name in enumerate(names)]

    def labels(self) -> "pd.Index":
        """A label for each cell."""
        import pandas as pd

        axes = self.axes or [pd.RangeIndex(length) for length in self.shape]
        if len(axes) == 1:
            return axes[0]
        return pd.MultiIndex.from_product([each.to_flat_index() for each in axes], names=[each.name for each in axes])

    def line_up(self, array: Array, source: Data, name: str, own_ndim: int = 0) -> Array:
        """`array`, which was read from `source`, with an axis for each of the grid's and then `own_ndim` of its own.

        It is matched by the names of its axes if it can be, and otherwise as NumPy broadcasts.
        """
        count = array.ndim - own_ndim
        axes = axes_of(source)[:count]
        if self.has_names_of(axes):
            places = [self.dims.index(labels.name) for labels in axes]
            for labels, place in zip(axes, places, strict=True):
                _require_same_labels(self.axes[place], labels, name)
            array = array.transpose(*np.argsort(places), *range(count, array.ndim))
            return np.expand_dims(array, [place for place in range(len(self.shape)) if place not in places])
        if self.coords is not None and (strays := {labels.name for labels in axes} - {None, *self.dims}):
            raise ValueError(f"{name} has the dimension {strays.pop()!r}, which is not among {tuple(self.dims)}")
        if not broadcasts(array.shape[:count], self.shape):
            raise ValueError(f"{name} has shape {array.shape}, which does not broadcast to {self.shape}")
        for own, other in zip(self.axes[::-1], axes[::-1], strict=False):
            require_one_order({"rows": own, name: other})
        return array.reshape((1,) * (len(self.shape) - count) + array.shape)

    def has_names_of(self, axes: "tuple[pd.Index, ...]") -> bool:
        names = {labels.name for labels in axes}
        return 0 < len(axes) == len(names) and names <= {labels.name for labels in self.axes} - {None}

    def flatten(self, array: Array) -> Array:
        """One that is lined up, with a single axis for the cells."""
        rest = array.shape[len(self.shape) :]
        return np.broadcast_to(array, self.shape + rest).reshape(math.prod(self.shape), *rest)


def without_dims(coords: "xr.Coordinates", dims: list[Hashable]) -> "xr.Coordinates":
    return coords.to_dataset().drop_dims(dims, errors="ignore").coords


def broadcasts(shape: Shape, to: Shape) -> bool:
    pairs = zip(shape[::-1], to[::-1], strict=False)
    return len(shape) <= len(to) and all(length in (1, wanted) for length, wanted in pairs)


def _require_same_labels(own: "pd.Index", other: "pd.Index", name: str) -> None:
    """A dimension without coordinates has a range of numbers, and only its length counts."""
    import pandas as pd

    is_bare = isinstance(own, pd.RangeIndex) or isinstance(other, pd.RangeIndex)
    if not (own.equals(other) or (is_bare and len(own) == len(other))):
        raise ValueError(f"{name} and the data differ along {own.name!r}; make them agree, with .sel or .reindex")
