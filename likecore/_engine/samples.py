"""Observations, weights and known constants, lined up for the core."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple, cast

import numpy as np

from _likecore.compose.censored import Censored
from _likecore.compose.truncated import Truncated
from _likecore.data.batch import Batch
from likecore._base.frozen import FrozenDict
from likecore._base.parallel import Stop, Threads, thread_count
from likecore._base.types import Array, Data, Doubles, Indices, Integers, Mask, Numbers, Shape
from likecore._data.deferred import Deferred
from likecore._data.grids import Grid
from likecore._data.origin import Origin
from likecore._data.rows import in_every_sample
from likecore._models.composed.mixture import fix_partly
from likecore._models.layout import Layout
from likecore._models.model import Model, layout_of, observed_layout
from likecore._models.penalties import penalized

ENTRY = "the time of entry", "the end of follow-up"  # known columns, with labels that no constant can have
DATA_CHANGED = "the array that fit_many was given has changed since"


class Samples(NamedTuple):
    """The arrays of a `Batch`, which describes their layout. Here `x` ends in the axes of one observation."""

    x: Numbers
    weights: Doubles | None
    known: dict[str, Doubles]
    omit_missing: bool
    name: str
    event_shape: Shape = ()
    open_ended: bool = False
    offsets: Integers | None = None
    labels: Data = None  # of the samples: a list, or a pandas index
    dropped: Integers | None = None  # of each group's rows
    censored: bool = False  # an observation is then two ends
    from_table: bool = False  # if so, a row of weight 0 is still a listed class
    checksums: Integers | None = None  # of each sample when it was fitted, if the arrays may be the caller's
    fixed: Mapping[str, Doubles] = FrozenDict()  # the parameters that have a value for each sample; NaN if free
    grid: Grid | None = None  # where the samples lay, unless along one plain axis
    origin: Origin | None = None
    source: Deferred | None = None  # if there is one, `x` has no samples, and only `blocks` can go to the core
    penalty: str | None = None  # that every fit to these samples has

    @property
    def shape(self) -> Shape:
        """Without the axes of one observation."""
        return (self.source or self.x).shape[: self.x.ndim - len(self.event_shape)]

    @property
    def size(self) -> int:
        """The number of samples."""
        return self.source.shape[0] if self.source else self.native().size

    @property
    def rows(self) -> int:
        """In each sample, or in all of a ragged batch."""
        return int(self.x.shape[-1 - len(self.event_shape)])

    @property
    def has_open_class(self) -> bool:
        """With any observations in it."""
        return self.open_ended and self.weights is not None and bool(self.weights[..., -1].any())

    def layout(self, model: Model) -> Layout:
        if self.fixed:
            return replace(self._replace(fixed={}).layout(self.model_of(model, 0)), varying=tuple(self.fixed))
        if self.penalty is not None:
            return penalized(model, self._replace(penalty=None).layout(model), self.penalty)
        if not self.censored:
            return layout_of(model, self.event_shape)
        delayed = ENTRY[0] in self.known
        return observed_layout(model, lambda family: Censored(Truncated(family) if delayed else family))

    def sample_labels(self) -> Data:
        return self.labels if self.grid is None else self.grid.labels()

    def model_of(self, model: Model, index: int) -> Model:
        """With one sample's own fixed values."""
        own = {name: values[index] for name, values in self.fixed.items()}
        return fix_partly(model, own, 0) if own else model

    def given(self, layout: Layout) -> Sequence[float] | Doubles:
        """The fixed values as the core takes them, with a row for each sample if they differ."""
        if not self.fixed:
            return layout.given
        given = np.tile(layout.given, (self.size, 1))
        for name, values in self.fixed.items():
            given[:, layout.slots[name]] = values
        return given

    def constants(self) -> dict[str, Doubles]:
        """The known columns that are the model's own."""
        return {label: values for label, values in self.known.items() if label not in ENTRY}

    def known_by_row(self) -> dict[str, Doubles]:
        """Of one sample, with any value that all rows share repeated."""
        return {label: np.broadcast_to(values, self.rows) for label, values in self.known.items()}

    def one_value_each(self, column: Doubles) -> Doubles | None:
        """A batch's known column as a value for each sample, unless it varies within any."""
        if self.offsets is None:
            rows = np.atleast_2d(column)
            is_even = rows.shape[1] == 1 or (rows == rows[:, :1]).all()
            return np.broadcast_to(rows[:, 0], self.size) if is_even else None
        firsts = column[np.minimum(self.offsets[:-1], len(column) - 1)]
        return firsts if np.array_equal(np.repeat(firsts, np.diff(self.offsets)), column, equal_nan=True) else None

    def incomplete(self) -> Mask:
        """Which rows have a missing value."""
        missing = np.isnan(self.x).any(axis=tuple(range(-len(self.event_shape), 0)))
        for values in (self.weights, *self.known.values()):
            missing = missing | (values is not None and np.isnan(values))
        return np.asarray(missing)

    def used(self) -> Mask:
        """Which rows count."""
        return ~self.incomplete() & (self.weights is None or self.weights > 0)

    def in_all(self, rows: Callable[["Samples"], Mask]) -> Mask:
        """The rows that this finds in every sample."""
        return in_every_sample(np.array([in_every_sample(rows(block)) for _, block in self.blocks()]))

    def blocks(self, threads: Threads = 1) -> Iterator[tuple[int, "Samples"]]:
        """As many samples at a time as are in memory, each with the place of the first."""
        if self.source is None:
            yield 0, self
            return
        for first, last in pairwise(self.source.bounds(1 if isinstance(threads, Stop) else thread_count(threads))):
            yield first, self.between(first, last)

    def native(self) -> Batch:
        x, width = self.x, math.prod(self.event_shape)
        if self.event_shape:
            x = x.reshape(*x.shape[: -1 - len(self.event_shape)], self.rows * width)
        return Batch(x, width, self.weights, list(self.known.values()), self.offsets, self.open_ended)

    def require_unchanged(self, first: int = 0, last: int = 1) -> None:
        """Since these samples were fitted. Those that are not in memory are checked in their blocks."""
        if self.checksums is None or self.source:
            return
        if (self.native().checksums(first, last) != self.checksums[first:last]).any():
            raise ValueError(f"{DATA_CHANGED}; it is not copied, so leave it alone or fit again")

    def rows_of(self, index: int) -> slice:
        """Where one sample lies in a column that is over all the `rows`."""
        return slice(None) if self.offsets is None else slice(self.offsets[index], self.offsets[index + 1])

    def one(self, index: int) -> "Samples":
        """A copy of one sample."""
        if self.source:
            return self.between(index, index + 1).one(0)._replace(origin=self.origin)

        def part(array: Array, event_ndim: int = 0) -> Array:
            if self.offsets is not None:
                return np.array(array[self.rows_of(index)] if array.ndim else array)
            if array.ndim == 2 + event_ndim:
                array = array[index if len(array) > 1 else 0]
            return np.array(array if array.ndim == 0 or len(array) == self.rows else array[0])

        checksums = None if self.checksums is None else self.checksums[[index]]
        origin = self.origin if self.offsets is None else None
        return self.select(part)._replace(offsets=None, dropped=None, checksums=checksums, fixed={}, origin=origin)

    def take(self, indices: Indices) -> tuple["Samples", Indices | slice]:
        """A copy of some samples that are in memory, and where they lie in a column that is over all the `rows`."""
        offsets, rows = None, cast("Indices | slice", slice(None))
        if self.offsets is not None:
            lengths = np.diff(self.offsets)[indices]
            offsets = np.concatenate([[0], lengths.cumsum()])
            rows = np.repeat(self.offsets[indices] - offsets[:-1], lengths) + np.arange(offsets[-1])
        checksums = None if self.checksums is None else self.checksums[indices]
        return self._some(indices, rows)._replace(offsets=offsets, dropped=None, checksums=checksums), rows

    def between(self, first: int, last: int) -> "Samples":
        """A view of a range of samples, as a batch of their own."""
        rows = slice(None) if self.offsets is None else slice(self.offsets[first], self.offsets[last])
        offsets = None if self.offsets is None else self.offsets[first : last + 1] - self.offsets[first]
        samples = self._some(slice(first, last), rows)._replace(offsets=offsets)
        if self.source is None:
            return samples
        samples = samples.select(lambda array, event_ndim=0: np.require(array, requirements="C"))
        checksums = None if self.checksums is None else self.checksums[first:last]
        return samples._replace(x=self.source.read(first, last), checksums=checksums)

    def select(self, part: Callable[..., Array]) -> "Samples":
        """Applies ``part(array, event_ndim=0)`` to each array that runs along the observations."""
        weights = None if self.weights is None else part(self.weights)
        known = {label: part(values) for label, values in self.known.items()}
        x = part(self.x, len(self.event_shape))
        return self._replace(x=x, weights=weights, known=known, labels=None, checksums=None, grid=None, origin=None)

    def _some(self, samples: Indices | slice, rows: Indices | slice) -> "Samples":
        """Those samples, which in a ragged batch have those rows."""

        def part(array: Array, event_ndim: int = 0) -> Array:
            if self.offsets is not None:
                return array[rows] if array.ndim else array
            is_shared = array.ndim < 2 + event_ndim or len(array) == 1
            return array if is_shared else array[samples]

        fixed = {name: values[samples] for name, values in self.fixed.items()}
        return self.select(part)._replace(fixed=fixed, source=None)
