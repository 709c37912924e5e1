"""Lines up observations, weights and known constants for the core."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from _likecore.drivers.fit import Batch
from likecore.frequency import FrequencyTable
from likecore.inputs import Doubles, Numbers, Ragged, as_doubles, as_numbers, as_rows, column, join_rows
from likecore.model import Model, check_trials

_ROWS_PER_CHUNK = 2**19
_ROWS_PER_FIT = 32  # a fit's fixed cost, in rows


class Samples(NamedTuple):
    """The arrays of a `Batch`, which describes their layout."""

    x: Numbers
    weights: Doubles | None
    known: dict[str, Doubles]
    offsets: NDArray[np.int64] | None = None
    name: str = "x"
    labels: Any = None

    def native(self) -> Batch:
        return Batch(self.x, self.weights, list(self.known.values()), self.offsets)

    def one(self, index: int) -> "Samples":
        weights = None if self.weights is None else self._row(self.weights, index)
        known = {name: self._row(values, index) for name, values in self.known.items()}
        return Samples(self._row(self.x, index), weights, known, name=self.name)

    def chunks(self, size: int) -> Iterator[tuple[int, int]]:
        """Ranges of samples, each a few milliseconds of work."""
        if self.offsets is None:
            bounds = list(range(0, size, max(_ROWS_PER_CHUNK // (self.x.shape[-1] + _ROWS_PER_FIT), 1)))
        else:
            work = self.offsets[:-1] + _ROWS_PER_FIT * np.arange(size)
            bounds = np.unique(work // _ROWS_PER_CHUNK, return_index=True)[1].tolist()
        return pairwise([*bounds, size])

    def _row(self, array: Numbers, index: int) -> Numbers:
        if self.offsets is not None and array.ndim:
            return array[self.offsets[index] : self.offsets[index + 1]]
        if array.ndim < 2:
            return array
        row = array[index if len(array) > 1 else 0]
        return np.asarray(row if len(row) == self.x.shape[-1] else row[0])


def one_sample(model: Model, x: Any, data: Any, freq_weights: Any) -> Samples:
    name = f"column {x!r}" if isinstance(x, str) else "x"
    weights: Doubles | None
    if isinstance(x, FrequencyTable):
        values, weights, name = x.values, _table_weights(x, freq_weights), "the table"
        shape = weights.shape
    else:
        values = as_numbers(column(x, data, "x"), name)
        values = values.reshape(1) if values.ndim == 0 else values
        weights = None if freq_weights is None else as_doubles(column(freq_weights, data, _WEIGHTS), _WEIGHTS)
        shape = values.shape
    if len(shape) > 1:
        raise ValueError(f"fit takes one sample, but {name} has shape {shape}; fit_many fits each row")
    known = _constants(model, data)
    for label, array in ((_WEIGHTS, weights), *known.items()):
        if isinstance(array, Ragged) or (array is not None and array.ndim and array.shape != shape):
            raise ValueError(f"{name} has {len(values)} values, but {label} has {_describe_shape(array)}")
    return Samples(values, None if weights is None else _as_wide_as(weights, values), known, None, name)


def many_samples(model: Model, rows: Any, data: Any, freq_weights: Any) -> Samples:
    rows, labels = column(rows, data, "rows"), None
    if isinstance(rows, Mapping):
        rows, labels = list(rows.values()), list(rows)
    elif hasattr(rows, "iloc"):
        labels = rows.index
    values, weights = _values_and_weights(rows, column(freq_weights, data, _WEIGHTS))
    known = _constants(model, data)
    if isinstance(values, Ragged):
        flat = None if weights is None else _as_wide_as(_match_ragged(weights, values, _WEIGHTS), values.values)
        known = {label: _match_ragged(array, values, label) for label, array in known.items()}
        return Samples(values.values, flat, known, values.offsets, "the sample", labels)
    shape = rows.counts.shape if isinstance(rows, FrequencyTable) else (0, 0) if values.shape == (0,) else values.shape
    if len(shape) != 2:
        raise ValueError(f"fit_many takes one sample per row, but the data have shape {shape}; fit takes one sample")
    values = values if isinstance(rows, FrequencyTable) else values.reshape(shape)
    known = {label: _match_rectangle(array, shape, label) for label, array in known.items()}
    wide = None if weights is None else _as_wide_as(_match_rectangle(weights, shape, _WEIGHTS), values)
    return Samples(values, wide, known, None, "the sample", labels)


_WEIGHTS = "freq_weights"


def _values_and_weights(rows: Any, freq_weights: Any) -> tuple[Numbers | Ragged, Numbers | Ragged | None]:
    if isinstance(rows, FrequencyTable):
        return rows.values, _table_weights(rows, freq_weights)
    if isinstance(rows, list | tuple) and rows and all(isinstance(row, FrequencyTable) for row in rows):
        counts = join_rows([_table_weights(row, freq_weights) for row in rows], "rows")
        return join_rows([row.values for row in rows], "rows"), counts
    return as_rows(rows, "rows"), None if freq_weights is None else as_rows(freq_weights, _WEIGHTS)


def _table_weights(table: FrequencyTable, freq_weights: object) -> Doubles:
    if freq_weights is not None:
        raise ValueError("a FrequencyTable has its own counts, so it cannot take freq_weights")
    return table.counts.astype(np.float64)


def _constants(model: Model, data: Any) -> dict[str, Any]:
    known = {}
    for name in model._constants:
        value = model._values[name]
        if value is None:
            raise ValueError(f"{model!r} needs a value for {name}, which is never estimated")
        if isinstance(value, str):
            value = check_trials(column(value, data, name))
        known[name] = value if isinstance(value, Ragged) else np.asarray(value, dtype=np.float64)
    return known


def _as_wide_as(weights: Doubles, values: Numbers) -> Doubles:
    if weights.shape[-1:] == values.shape[-1:]:
        return weights
    return np.ascontiguousarray(np.broadcast_to(weights, (*weights.shape[:-1], values.shape[-1])))


def _match_rectangle(array: Numbers | Ragged, shape: tuple[int, ...], label: str) -> Doubles:
    if (
        isinstance(array, Ragged)
        or array.ndim > 2
        or any(length not in (1, wanted) for length, wanted in zip(array.shape[::-1], shape[::-1], strict=False))
    ):
        raise ValueError(
            f"the data have shape {shape}, but {label} has {_describe_shape(array)}; "
            f"one value per sample has shape ({shape[0]}, 1)"
        )
    return as_doubles(array, label)


def _match_ragged(array: Numbers | Ragged, rows: Ragged, label: str) -> Doubles:
    lengths = np.diff(rows.offsets)
    if isinstance(array, Ragged):
        if np.array_equal(array.offsets, rows.offsets):
            return as_doubles(array.values, label)
    elif array.ndim == 0:
        return as_doubles(array, label)
    elif array.shape == (len(lengths), 1):
        return np.repeat(as_doubles(array, label), lengths)
    raise ValueError(
        f"for ragged samples, {label} must be one number, one per sample with shape ({len(lengths)}, 1), "
        f"or rows as long as the samples, but it has {_describe_shape(array)}"
    )


def _describe_shape(array: Numbers | Ragged) -> str:
    return "rows of other lengths" if isinstance(array, Ragged) else f"shape {array.shape}"
