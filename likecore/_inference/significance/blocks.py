"""Gathers samples into blocks, whose arrays have a row for each. One fit is a block of one."""

import math
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from likecore._base.kinds import kinds_of
from likecore._base.types import Array, Doubles, Indices, Mask, Numbers
from likecore._engine.records import Records
from likecore._engine.samples import ENTRY, Samples
from likecore._inference.sample_likelihood import SampleLikelihood
from likecore._models.kinds import Composed

_MOST_VALUES = 2**16  # observations or classes in a block, so that the dozen arrays of a statistic stay in the cache


class UnsuitedSample(ValueError):
    """Some sample's own values rule out a test, which others of its kind may still have."""


class Block(NamedTuple):
    """Fits with their samples. What does not count has the weight 0, and repeats a value that does."""

    records: Records  # its samples say only what kind of data these are
    x: Numbers
    weights: Doubles
    columns: dict[str, Doubles]  # the known ones. Either axis has length 1 if nothing varies along it
    open_from: Doubles  # as a column: where an open class starts, or else inf

    @property
    def nobs(self) -> Doubles:
        """As a column."""
        return self.records.nobs.reshape(-1, 1)

    @property
    def known(self) -> dict[str, Doubles]:
        """The columns that are the model's own."""
        return {label: values for label, values in self.columns.items() if label not in ENTRY}

    @property
    def uneven(self) -> Mask:
        """In which samples trials, bounds, exposure or covariates give the rows different distributions."""
        found = np.zeros(len(self.x), bool)
        for values in self.known.values():
            found |= (values != values[:, :1]).any(axis=1)
        return found

    @property
    def rows_differ(self) -> bool:
        return any((values != values[:, :1]).any() for values in self.known.values())

    @property
    def greatest(self) -> Doubles:
        """As a column: the greatest value that the known constants allow in any row of each sample."""
        greatest = np.full((1, 1), np.inf)
        for name in self.columns.keys() & set(self.records.model.specification.support.upper):
            greatest = np.minimum(greatest, self.columns[name].max(axis=1, keepdims=True))
        return greatest

    @property
    def censored_from(self) -> Doubles:
        """As `open_from`, but inf where the open class is empty, or is the last of the support and so is exact."""
        if not self.records.samples.open_ended:
            return self.open_from
        is_seen = ((self.x >= self.open_from) & (self.weights > 0)).any(axis=1, keepdims=True)
        return np.where(is_seen & (self.open_from < self.greatest), self.open_from, np.inf)

    def fitted(self, known: dict[str, Doubles] | None = None) -> Composed:
        """The fitted distributions, as a column. By default, at the known constants of the first row."""
        known = known or {label: values[:, :1] for label, values in self.known.items()}
        return self.records.distribution(known)

    def among(self, chosen: Indices) -> Self:
        """Some of the samples, in their order."""
        if len(chosen) == len(self.x):
            return self
        fits = self.records._replace(rows=self.records.rows[chosen])
        columns = {label: values[chosen] if len(values) > 1 else values for label, values in self.columns.items()}
        return type(self)(fits, self.x[chosen], self.weights[chosen], columns, self.open_from[chosen])


def block_of_one(likelihood: SampleLikelihood) -> Block:
    (x, weights, _), sample = likelihood.rows, likelihood.sample
    columns = {label: values[None] for label, values in likelihood.known.items()}
    open_from = np.full((1, 1), sample.x[-1] if sample.open_ended else np.inf)
    return Block(likelihood.records, x[None], weights[None], columns, open_from)


def blocks(records: Records) -> Iterator[tuple[Indices, Block]]:
    """The fits of a batch that have estimates, with their positions in it. Padding at most doubles a sample."""
    for origin, part in records.blocks():
        samples = part.samples
        samples.require_unchanged(0, len(part.rows))
        lengths = np.full(len(part.rows), samples.rows) if samples.offsets is None else np.diff(samples.offsets)
        for kind in kinds_of(np.flatnonzero(part.has_estimates), [np.frexp(lengths)[1]]):
            for positions in pieces(kind, int(lengths[kind].max()) * math.prod(samples.event_shape)):
                yield origin + positions, _gather(part, positions)


def pieces(positions: Indices, values_each: int) -> list[Indices]:
    step = max(_MOST_VALUES // values_each, 1)
    return np.split(positions, range(step, len(positions), step))


def search_rows(ordered: Numbers, values: Numbers, rows: Indices | None = None) -> Indices:
    """How many entries of a row of `ordered` are at most each value. `rows` says which, or else each has its own."""
    if len(ordered) == 1:
        return np.asarray(ordered[0].searchsorted(values, "right"))

    def keys(rows: Indices, array: Numbers) -> Array:
        """Complex numbers sort by their real parts first."""
        pairs = np.empty(array.shape, np.complex128)
        pairs.real, pairs.imag = rows[:, None], array
        return pairs

    every = np.arange(len(ordered))
    rows = every if rows is None else rows
    places: Indices = keys(every, ordered).ravel().searchsorted(keys(rows, values), "right")
    return places - rows[:, None] * int(ordered.shape[1])


def _gather(records: Records, positions: Indices) -> Block:
    samples, is_own = _padded(records.samples, positions)
    shape = len(positions), samples.rows
    x, columns = np.broadcast_to(samples.x, shape + samples.event_shape), samples.known
    weights = np.broadcast_to(1.0 if samples.weights is None else samples.weights, shape)
    open_from = x[:, -1:].astype(np.float64) if samples.open_ended else np.full((len(x), 1), np.inf)
    if not is_own.all() or samples.weights is not None or samples.omit_missing:
        used, each = np.broadcast_to(samples.used() & is_own, shape), np.arange(len(x))[:, None]
        stand_ins = np.where(used, np.arange(samples.rows), used.argmax(axis=1)[:, None])
        x = x if samples.from_table else x[each, stand_ins]  # a table's empty classes are still listed
        weights = np.where(used, weights, 0)
        columns = {
            label: np.broadcast_to(values, shape)[each, stand_ins] if values.shape[1] > 1 else values
            for label, values in columns.items()
        }
    return Block(records._replace(rows=records.rows[positions]), x, weights, columns, open_from)


def _padded(samples: Samples, positions: Indices) -> tuple[Samples, Mask]:
    """These samples, with two axes in each array, and which rows are their own. A short one repeats its last."""
    if samples.offsets is None:

        def rows(array: Array, event_ndim: int = 0) -> Array:
            array = array.reshape((1,) * (2 + event_ndim - array.ndim) + array.shape)
            return array[positions] if len(array) > 1 else array

        return samples.select(rows), np.ones((1, 1), bool)
    firsts, ends = samples.offsets[positions, None], samples.offsets[positions + 1, None]
    places = firsts + np.arange((ends - firsts).max())
    within = np.minimum(places, ends - 1)
    return samples.select(lambda array, event_ndim=0: array[within] if array.ndim else array[None, None]), places < ends
