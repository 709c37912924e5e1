"""Turns an array of any shape, and the arguments that broadcast against it, into one sample for each row."""

import math
import operator
from collections.abc import Hashable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from likecore._base.checks import suggestion
from likecore._base.types import Array, Data, Frame
from likecore._data.alignment import axes_of, is_data_array, is_dataset, with_axes
from likecore._data.censored import Censored
from likecore._data.deferred import is_deferrable, is_sparse, require_known_shape
from likecore._data.frequency import FrequencyTable
from likecore._data.grids import Grid, without_dims
from likecore._data.inputs import Ragged, as_doubles, as_numbers, column, column_names, visible_names
from likecore._engine.arguments import Arguments
from likecore._engine.fixed import values_by_sample
from likecore._models.composed.mixture import fix_partly
from likecore._models.model import Model, constants_of


class _Axes(NamedTuple):
    """Those of the data, without the axes of one observation."""

    whole: Grid
    along: int  # where the observations are

    @property
    def grid(self) -> Grid:
        shape, axes, coords = self.whole
        if coords is not None:
            coords = without_dims(coords, [axes[self.along].name])
        return Grid(shape[: self.along] + shape[self.along + 1 :], axes[: self.along] + axes[self.along + 1 :], coords)

    def rows(self, array: Data) -> Data:
        """Of the data themselves. A Dask array stays one."""
        if is_sparse(array):
            return array.T if self.along == 0 else array
        shape, count = array.shape, len(self.whole.shape)
        size = math.prod(shape[: self.along] + shape[self.along + 1 : count])
        return np.moveaxis(array, self.along, count - 1).reshape(size, shape[self.along], *shape[count:])

    def labelled(self, rows: Data) -> Data:
        """So that covariates are checked against the labels of the observations."""
        if not (self.whole.axes and isinstance(rows, np.ndarray) and rows.ndim == 2):
            return rows
        import pandas as pd

        return with_axes(rows, (pd.RangeIndex(len(rows)), self.whole.axes[self.along]))

    def argument(self, given: Data, data: Frame, name: str, own_ndim: int = 0) -> Data:
        """One that may differ from sample to sample, and from observation to observation."""
        if isinstance(given, Mapping):
            return {key: self.argument(each, data, f"{name}[{key!r}]") for key, each in given.items()}
        if given is None or isinstance(given, Ragged):
            return given
        source = column(given, data, name)
        array = as_doubles(source, name)
        if array.ndim <= own_ndim or (array.ndim == 1 and self._is_shared_vector(given, source, name)):
            return given
        return self.flatten(self.whole.line_up(array, source, name, own_ndim))

    def flatten(self, array: Array) -> Array:
        shape, count = self.whole.shape, len(self.whole.shape)
        array = np.moveaxis(array, self.along, count - 1)
        if math.prod(array.shape[: count - 1]) == 1:
            return array.reshape(1, *array.shape[count - 1 :])
        return Grid(shape[: self.along] + shape[self.along + 1 :]).flatten(array)

    def _is_shared_vector(self, given: Data, source: Data, name: str) -> bool:
        """Whether it runs along the observations, where NumPy would put it on the last axis."""
        shape = self.whole.shape
        if self.whole.has_names_of(axes_of(source)) or is_data_array(source) or len(source) != shape[self.along]:
            return False
        if self.along < len(shape) - 1 and 1 < len(source) == shape[-1] and not isinstance(given, str):
            raise ValueError(
                f"{name} has {len(source)} values, which would suit both axis {self.along} and the last; "
                f"give it {len(shape)} axes, as the data have"
            )
        return True


def in_rows(model: Model, given: Arguments, axis: int | None, dim: Hashable) -> tuple[Model, Arguments, Grid | None]:
    """The grid is None where the data already have a sample in each row, and no names for their axes."""
    x = column(given.x, given.data, "rows") if isinstance(given.x, str) else given.x
    values = x.lower if isinstance(x, Censored) else x
    event_ndim = model.specification.support.ndim
    if axis is None and dim is None:
        count = getattr(values, "ndim", 0) - event_ndim
        if count < 2 or (count == 2 and not is_data_array(values)):
            return model, given, None
    if isinstance(axis, str):
        raise TypeError(f"axis is a number; for the name of a dimension, write dim={axis!r}")
    array = _as_array(values)
    axes = _find_axes(values, array, event_ndim, axis, dim)
    given = with_coordinates(given, axes.along)
    if isinstance(x, Censored):
        counts, entry = (None if each is None else axes.rows(each) for each in (x.counts, x.entry))
        x = Censored(axes.labelled(axes.rows(x.lower)), axes.rows(x.upper), counts, entry=entry)
    else:
        x = axes.labelled(axes.rows(array))
    weights, offset, exposure = (
        axes.argument(getattr(given, name), given.data, name) for name in ("freq_weights", "offset", "exposure")
    )
    given = given._replace(x=x, freq_weights=weights, offset=offset, exposure=exposure)
    own = {
        name: axes.argument(value, given.data, name, max(event_ndim - 1, 0))
        for name, value in constants_of(model).items()
    }
    for name, (value, own_ndim) in values_by_sample(model, array.shape[array.ndim - event_ndim :]).items():
        own[name] = axes.flatten(axes.whole.line_up(value, value, f"a fixed {name}", own_ndim))
    return fix_partly(model, own, 2) if own else model, given, axes.grid


def with_coordinates(given: Arguments, along: int) -> Arguments:
    """Formulas see a DataArray's coordinates, such as each observation's year, unless the data have those names."""
    if not given.predictors or not is_data_array(given.x):
        return given
    data, dims = given.data, given.x.dims[along : along + 1]
    names = [] if data is None else visible_names(data)
    own = {name: each.to_numpy() for name, each in given.x.coords.items() if each.dims == dims and name not in names}
    if data is None or not own:
        return given._replace(data=own or data)
    columns = {name: data[name] for name in names} | own
    coordinates = columns.keys() - set(column_names(data))  # a dot does not stand for what is taken
    return given._replace(data=columns, taken=[*(given.taken or ()), *coordinates])


def _as_array(values: Data) -> Data:
    values = values.data if is_data_array(values) else values
    if is_deferrable(values):
        require_known_shape(values)
        return values.tocsr() if is_sparse(values) else values
    if isinstance(values, np.ndarray):  # it is converted once its axes are in order
        return values
    if is_dataset(values):
        raise ValueError(f"a Dataset is several arrays; choose one of {list(values.data_vars)}, as in dataset[name]")
    if isinstance(values, Mapping | FrequencyTable) or hasattr(values, "ngroups"):
        raise ValueError("axis= and dim= are for an array, not for a table or for groups")
    return as_numbers(values, "rows")


def _find_axes(values: Data, array: Data, event_ndim: int, axis: int | None, dim: Hashable) -> _Axes:
    labels, count = axes_of(values), array.ndim - event_ndim
    names = [each.name for each in labels]
    if count < 2:
        raise ValueError(f"fit_many takes an axis of samples, but the data have shape {array.shape}; fit takes one")
    if dim is not None:
        if axis is not None:
            raise ValueError("give axis= or dim=, not both")
        if not any(names):
            raise ValueError("dim= is for an xarray DataArray; for other arrays, give axis=")
        if dim not in names:
            raise ValueError(f"the data have no dimension {dim!r}; {suggestion(dim, list(map(str, names)))}")
        axis = names.index(dim)
    elif axis is None and count > 2 and labels:
        raise ValueError(f"say with dim= which of {tuple(names[:count])} the observations run along")
    along = count - 1 if axis is None else normalize_axis_index(operator.index(axis), array.ndim)
    if along >= count:
        raise ValueError(f"the observations cannot run along axis {axis}, since the last axes hold one observation")
    coords = without_dims(values.coords, names[count:]) if is_data_array(values) else None
    return _Axes(Grid(array.shape[:count], labels[:count], coords), along)
