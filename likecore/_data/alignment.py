"""Rows are paired by position, so pandas objects whose indexes say otherwise are refused."""

import weakref
from collections.abc import Hashable, Iterator, Mapping
from itertools import combinations
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from likecore._base.checks import show
from likecore._base.types import Array, Data

if TYPE_CHECKING:
    import pandas as pd

_Array = TypeVar("_Array", bound=Array)

# By the identity of an array, for as long as it lives. An array takes no attributes, and a subclass would spread.
_KEPT_AXES: "dict[int, tuple[pd.Index, ...]]" = {}
_BARE = frozenset({type(None), np.ndarray, list, str, int, float})


def axes_of(values: Data) -> "tuple[pd.Index, ...]":
    """The labels along each axis of a pandas or xarray object, or of an array that was read from one."""
    if isinstance(values, np.ndarray):
        return _KEPT_AXES.get(id(values), ())
    if type(values) in _BARE:  # asking for an attribute that is absent is slow
        return ()
    if is_data_array(values):
        return tuple(values.get_index(dim).to_flat_index().rename(dim) for dim in values.dims)
    return tuple(values.axes) if is_pandas(values) else ()


def is_pandas(values: Data) -> bool:
    """Whether it is a series or a frame, without importing pandas."""
    return hasattr(type(values), "iloc")


def is_frame(value: object) -> bool:
    """Whether it is a pandas frame."""
    return hasattr(value, "columns") and hasattr(value, "iloc")


def is_data_array(values: Data) -> bool:
    return hasattr(type(values), "get_index") and hasattr(type(values), "to_dataset")


def is_dataset(values: Data) -> bool:
    return hasattr(type(values), "data_vars")


def are_bare(arguments: tuple[Data, ...]) -> bool:
    """A quick proof that none has labels."""
    return _BARE.issuperset(map(type, arguments)) and _KEPT_AXES.keys().isdisjoint(map(id, arguments))


def keep_axes(array: _Array, *sources: Data) -> _Array:
    """Lets `axes_of` answer for `array` as for the first of `sources` that has labels and its shape."""
    for axes in map(axes_of, sources):
        if axes and tuple(map(len, axes)) == array.shape:
            return with_axes(array, axes)
    return array


def with_axes(array: _Array, axes: "tuple[pd.Index, ...]") -> _Array:
    _KEPT_AXES[id(array)] = axes
    weakref.finalize(array, _KEPT_AXES.pop, id(array), None)
    return array


def require_aligned(arguments: Mapping[str, Data]) -> None:
    """For arguments, by name, that broadcast against each other."""
    axes = {name: labels for name, values in arguments.items() if (labels := axes_of(values))}
    if len(axes) < 2:
        return
    for (name, own), (other_name, other) in combinations(axes.items(), 2):
        _require_dims_in_place(own, other, f"{name} and {other_name}")
    for axis in range(1, 1 + max(map(len, axes.values()))):
        require_one_order({name: labels[-axis] for name, labels in axes.items() if len(labels) >= axis})


def _require_dims_in_place(one: "tuple[pd.Index, ...]", other: "tuple[pd.Index, ...]", both: str) -> None:
    first, second = ([labels.name for labels in each] for each in (one, other))
    for name, opposite in zip(first[::-1], second[::-1], strict=False):
        if name != opposite and ((name is not None and name in second) or (opposite is not None and opposite in first)):
            raise ValueError(
                f"{both} have the dimensions {tuple(first)} and {tuple(second)}, which are paired by position from "
                "the last; use .transpose or .broadcast_like"
            )


def require_one_order(indexes: "Mapping[str, pd.Index]") -> None:
    distinct: dict[str, pd.Index] = {}
    for name, index in indexes.items():
        if any(map(index.equals, distinct.values())):
            continue
        for earlier, other in distinct.items():
            if len(index) == len(other) and (conflict := _conflict(index, other)):
                place, _ = next(_differences(index, other), (0, None))
                raise ValueError(
                    f"{earlier} and {name} {conflict}: position {place} is {show(other[place])} in one and "
                    f"{show(index[place])} in the other. To pair them by label, use .loc or .reindex; to pair them by "
                    "position, use .to_numpy() or .reset_index(drop=True)"
                )
        distinct[name] = index


def _conflict(index: "pd.Index", other: "pd.Index") -> str:
    """How two unequal indexes speak against pairing by position, if they do. One that was reset says little."""
    others = set(other)
    if set(index) == others:
        return "have the same labels in another order"
    if _is_reset(index) or _is_reset(other):
        return ""
    if any(label in others for _, label in _differences(index, other)):
        return "share labels, but at different positions"
    return f"differ along {index.name!r}" if index.name is not None and index.name == other.name else ""


def _differences(index: "pd.Index", other: "pd.Index") -> Iterator[tuple[int, Hashable]]:
    """The first's positions and labels. They are compared in a set, since != fails on pandas's missing value."""
    for place, (label, opposite) in enumerate(zip(index, other, strict=True)):
        if label not in {opposite}:
            yield place, label


def _is_reset(index: "pd.Index") -> bool:
    return index.dtype.kind in "iu" and np.array_equal(index, np.arange(len(index)))


def row_indexes(arguments: Mapping[str, Data]) -> "dict[str, pd.Index]":
    """The labels of the rows of each argument that has some. A mapping stands for its values."""
    return {name: axes[0] for name, values in flattened(arguments).items() if (axes := axes_of(values))}


def flattened(arguments: Mapping[str, Data]) -> dict[str, Data]:
    flat: dict[str, Data] = {}
    for name, values in arguments.items():
        if values is None:
            continue
        if not isinstance(values, np.ndarray) and isinstance(values, Mapping):  # the second test is slow
            flat |= {f"{name}[{key!r}]": each for key, each in values.items()}
        else:
            flat[name] = values
    return flat
