"""Turns what users hold into float64 or int64 arrays, with NaN for every kind of missing value."""

import numbers
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from itertools import chain
from typing import TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from likecore._base.checks import require_all, show, suggestion, where
from likecore._base.types import Data, Doubles, Frame, Integers, Label, Mask, Numbers, Shape
from likecore._data.alignment import is_dataset

_Scalar = TypeVar("_Scalar", bound=np.generic)

MAX_COUNT = 2**53
_NATIVE = np.dtype(np.float64), np.dtype(np.int64)
_TIME_CURES = {
    "m": "; divide durations by a unit, such as timedelta(days=1)",
    "M": "; subtract an origin from dates, and divide by a unit, such as timedelta(days=1)",
}


@dataclass(frozen=True, repr=False)
class Ragged:
    """Rows of unequal length: row i is ``values[offsets[i]:offsets[i + 1]]``."""

    values: Numbers
    offsets: Integers

    def __repr__(self) -> str:
        return f"<{len(self.offsets) - 1} rows>"


def as_numbers(values: Data, name: str) -> Numbers:
    """A C-contiguous array, which is `values` itself if that already is one."""
    if type(values) is np.ndarray and values.dtype in _NATIVE and values.flags.c_contiguous and values.flags.aligned:
        return values
    if type(values) is float:
        return np.array(values)
    if isinstance(values, list | tuple):
        return _from_list(values, name)
    if isinstance(values, np.ma.MaskedArray):
        numbers = as_numbers(values.filled(0), name)
        return np.where(values.mask, np.nan, as_doubles(numbers, name)) if values.mask.any() else numbers
    if isinstance(values, float | int | np.ndarray):
        return _convert(values, name)
    if columns := _unlike_columns(values):
        return np.column_stack([as_doubles(each, f"column {label!r} of {name}") for label, each in columns])
    if is_arrow_dictionary(values := as_arrow(values)):
        values = values.cast(values.type.value_type)  # or Arrow drops the nulls
    return _convert(values, name)


def _unlike_columns(values: Data) -> list[tuple[Label, Data]]:
    """A frame's labelled columns, unless NumPy can take it whole. It would lose nulls, or turn dates into ticks."""
    if _is_arrow_table(values):
        return list(zip(values.column_names, values.columns, strict=True))
    if hasattr(getattr(values, "dtype", None), "to_schema"):  # a Polars struct
        values = values.struct.unnest()
    if hasattr(type(values), "get_columns") and len(set(values.dtypes)) > 1:
        return [(each.name, each) for each in values.get_columns()]
    if hasattr(type(values), "iterrows") and not all(isinstance(each, np.dtype) for each in set(values.dtypes)):
        return list(values.items())
    return []


def as_arrow(values: Data) -> Data:
    """The Arrow array behind a pandas column that has one. Anything else is returned as it is."""
    if not hasattr(getattr(values, "dtype", None), "pyarrow_dtype"):
        return values
    return (values.array if hasattr(type(values), "array") else values).__arrow_array__()


def _from_list(values: Sequence[Data], name: str) -> Numbers:
    kinds = set(map(type, values))
    if kinds in ({int}, {float}):  # the usual case, in which NumPy need not search for a dtype
        with suppress(OverflowError):
            return np.fromiter(values, np.int64 if int in kinds else np.float64, len(values))
    if _holds_masks(values, kinds):  # NumPy would drop them
        values = [as_doubles(each, name) for each in values]
    return _convert(values, name)


def _convert(values: Data, name: str) -> Numbers:
    """For a container from which NumPy loses no missing values."""
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} must be an array of numbers, but its rows differ in length") from error
    maybe_rounded = isinstance(values, list | tuple) and array.dtype.kind == "f" and (array == MAX_COUNT).any()
    beyond_int64 = array.dtype.kind == "u" and array.itemsize == 8 and array.max(initial=0) >= 2**63
    if maybe_rounded or beyond_int64:
        array = array.astype(object)
    if array.dtype.kind in "biuf":
        return np.require(array, np.float64 if array.dtype.kind == "f" else np.int64, ["C", "A", "E"])
    if array.dtype.kind in "mMV":
        raise ValueError(f"{name} must hold real numbers, not {array.dtype}{_TIME_CURES.get(array.dtype.kind, '')}")
    # In a list, one string would have turned its neighbours into strings too.
    objects = np.array(values, dtype=object) if isinstance(values, list | tuple) else array.astype(object)
    flat = [_as_float(value, name, index, objects.shape) for index, value in enumerate(objects.flat)]
    return np.array(flat, dtype=np.float64).reshape(objects.shape)


def as_doubles(values: Data, name: str) -> Doubles:
    if type(values) is np.ndarray and values.dtype.kind == "b":  # without a copy as integers
        return values.astype(np.float64, order="C")
    array = as_numbers(values, name)
    if array.dtype.kind == "f":
        return cast(Doubles, array)
    doubles = array.astype(np.float64)
    doubles[array == MAX_COUNT + 1] = MAX_COUNT + 2  # it must not round down to a legal count
    return doubles


def as_rows(values: Data, name: str) -> Numbers | Ragged:
    """Like `as_numbers`, but a sequence of sequences may be ragged."""
    if not isinstance(values, list | tuple):
        if not _may_hold_rows(values):
            return as_numbers(values, name)
        values = values.to_pylist() if hasattr(values, "to_pylist") else np.asarray(values)
    if not _is_sequence(next((row for row in values if row is not None), None)):
        return as_numbers(values, name)
    if set(map(type, values)) <= {list, tuple} and set(map(type, flat := list(chain(*values)))) <= {int, float}:
        with suppress(ValueError):  # which is raised again below, naming the row
            return _shape_rows(_convert(flat, name), list(map(len, values)), ())
    return join_rows([as_numbers([] if row is None else row, f"{name}[{i}]") for i, row in enumerate(values)], name)


def join_rows(rows: Sequence[Numbers], name: str, event_shape: Shape = ()) -> Numbers | Ragged:
    for index, row in enumerate(rows):
        if row.ndim == 0 or row.shape[1:] != event_shape:
            wanted = f"have rows of shape {event_shape}" if event_shape else "be one-dimensional"
            raise ValueError(f"{name}[{index}] must {wanted}, but has shape {row.shape}")
    if len({row.dtype for row in rows}) > 1:
        rows = [as_doubles(row, name) for row in rows]
    return _shape_rows(np.concatenate(rows), list(map(len, rows)), event_shape)


def _shape_rows(values: Numbers, lengths: list[int], event_shape: Shape) -> Numbers | Ragged:
    if min(lengths) == max(lengths):
        return values.reshape(len(lengths), lengths[0], *event_shape)
    return Ragged(values, np.cumsum([0, *lengths], dtype=np.int64))


def frame_columns(data: Frame) -> list[Label] | None:
    """None unless it is a data frame. Only the class is asked, since pandas makes attributes of its labels."""
    if _is_arrow_table(data):
        return list(data.column_names)
    return list(data.columns) if hasattr(type(data), "columns") else None


def column_names(data: Frame) -> list[Label]:
    """Of a data frame, a structured array or a mapping."""
    if hasattr(type(data), "collect") and hasattr(type(data), "explain"):
        raise TypeError("data is a lazy frame; call its collect() first")
    fields = getattr(getattr(data, "dtype", None), "names", None)
    return list(fields or frame_columns(data) or data)


def visible_names(data: Frame) -> list[Label]:
    """All that can be looked up: the columns, and the coordinates of an xarray ``Dataset``."""
    return [*column_names(data), *(data.coords if is_dataset(data) else ())]


def are_names(values: object) -> bool:
    return isinstance(values, list | tuple) and bool(values) and all(isinstance(each, str) for each in values)


def as_list(values: Data) -> list[Label]:
    """Iterating over an Arrow array would give scalars of its own."""
    return list(values.to_pylist() if hasattr(values, "to_pylist") else values)


def is_arrow_dictionary(values: Data) -> bool:
    return hasattr(getattr(values, "type", None), "index_type")


def column(values: Data, data: Frame, name: str) -> Data:
    """Looks `values` up in `data` if it is a column name, or a list of them."""
    if data is not None and isinstance(values, list) and are_names(values):
        return np.column_stack([as_doubles(column(each, data, name), f"column {each!r}") for each in values])
    if not isinstance(values, str):
        return values
    if data is None:
        raise ValueError(f"{name} is the string {values!r}: give numbers, or data= with a column of that name")
    names = visible_names(data)
    if values not in names:
        raise ValueError(f"data has no column {values!r}; {suggestion(values, names)}")
    return data[values]


def are_counts(values: Numbers) -> Mask:
    return np.asarray((values >= 0) & (values <= MAX_COUNT) & (values == np.floor(values)))


def require_counts(values: Numbers, name: str) -> None:
    require_all(are_counts(values), values, name, "a whole number from 0 to 2**53")


def flatten_to(array: NDArray[_Scalar], shape: Shape) -> NDArray[_Scalar]:
    return (array if array.shape == shape else np.full(shape, array)).ravel()


def _is_arrow_table(data: Frame) -> bool:
    return hasattr(type(data), "column_names")


def _may_hold_rows(values: Data) -> bool:
    """Whether it is one column of objects."""
    if isinstance(values, np.ma.MaskedArray) or not hasattr(values, "__array__") or frame_columns(values) is not None:
        return False
    array = np.asarray(values)
    return bool(array.dtype == object and array.ndim == 1)


def _holds_masks(values: Sequence[Data], kinds: set[type]) -> bool:
    """At any depth. `kinds` are the types of the values themselves."""
    if any(issubclass(kind, np.ma.MaskedArray) for kind in kinds):
        return True
    inner = list(chain.from_iterable(filter(_is_sequence, values))) if kinds & {list, tuple} else []
    return bool(inner) and _holds_masks(inner, set(map(type, inner)))


def _is_sequence(value: object) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes) and getattr(value, "ndim", 1) > 0


def _as_float(value: object, name: str, index: int, shape: Shape) -> float:
    if value is None or value is np.ma.masked or type(value).__name__ == "NAType":
        return np.nan
    if isinstance(value, np.timedelta64) or not isinstance(value, numbers.Real | Decimal | np.bool_):
        raise ValueError(f"{name} must hold real numbers, but has {show(value)}{where(index, shape)}{_cure(value)}")
    try:
        return float(MAX_COUNT + 2 if isinstance(value, numbers.Integral) and value == MAX_COUNT + 1 else value)
    except OverflowError:
        raise ValueError(f"{name} has {show(value)}{where(index, shape)}, which is beyond a double") from None


def _cure(value: object) -> str:
    if isinstance(value, timedelta | np.timedelta64):
        return _TIME_CURES["m"]
    if isinstance(value, date | np.datetime64):
        return _TIME_CURES["M"]
    if type(value).__name__ == "CensoredData":
        return "; in place of SciPy's CensoredData, use lc.Censored"
    return " (for a table of counts, use FrequencyTable)" if isinstance(value, dict) else ""
