"""Draws and refits the resamples of many samples at once.

Each sample's resamples come in chunks that have a stream each, so it does not matter which chunks run together.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from typing import NamedTuple, TypeVar

import numpy as np

from _likecore.drivers.draw import draw_from_each, table_rows
from likecore._base.parallel import Stop, run_in_order, thread_count
from likecore._base.types import Array, Doubles, Indices, Integers
from likecore._data.inputs import MAX_COUNT, are_counts
from likecore._engine.drawing.sources import MOST_VALUES, stream
from likecore._engine.fitting import record_fits
from likecore._engine.records import Records
from likecore._engine.samples import ENTRY, Samples
from likecore._inference.bootstrap.censoring import Censoring, censored_sides, observation_rows
from likecore._inference.bootstrap.refits import Design, Resampler, needs_start, with_open_class
from likecore._inference.bootstrap.resampling import Resampling
from likecore._inference.significance.blocks import Block, UnsuitedSample
from likecore._models.covariates.regression import family_of, varying_parts
from likecore._models.distribution import Arguments, arguments_of, draw, require_drawable
from likecore._models.model import without_constants
from likecore._models.specification import Composition, Specification

_Result = TypeVar("_Result")

_VALUES_AT_ONCE = 2**19  # over all the columns of the resamples that are fitted together
_TASKS_PER_THREAD = 4


def sides_of(block: Block) -> Integers:
    """As `censored_sides`. Exact samples have 1."""
    if not block.records.samples.censored:
        return np.ones(len(block.x), np.int64)
    return censored_sides(np.asarray(block.x, np.float64), block.records.model.specification.support)


def traits_of(block: Block) -> Iterator[Array]:
    """What samples must share to be resampled together, or to be refused for one cause."""
    records, sizes = block.records, block.weights.sum(axis=1)
    is_whole = are_counts(block.weights).all(axis=1) & (sizes <= MAX_COUNT)
    width = 1 if records.samples.censored else math.prod(records.samples.event_shape)
    tables = np.zeros(len(sizes), np.intp)
    if len(even := np.flatnonzero(is_whole & ~block.uneven)):
        tables[even] = _tables(block.among(even))
    yield from (is_whole, sizes > MOST_VALUES // width, tables > 0, np.frexp(np.where(tables, tables, sizes))[1])
    yield from (block.uneven, sides_of(block), block.open_from, block.censored_from, needs_start(records))
    if ENTRY[0] in block.columns:
        yield np.broadcast_to((block.columns[ENTRY[0]] > -np.inf).any(axis=1), len(sizes))


class _Chunks(NamedTuple):
    """Some chunks of resamples, in the order of their samples."""

    owners: Indices
    numbers: Indices  # among those of their sample
    counts: Indices  # of resamples
    keys: Indices  # of their samples' own streams, or 0 for those that a fit has alone


class Kind:
    """Fits that share their `traits_of`. `design` is that of any one of them."""

    def __init__(self, block: Block, design: Design) -> None:
        self._block, self._design = block, design
        self._sizes = block.weights.sum(axis=1).astype(np.intp)
        specification = block.records.model.specification
        try:
            if not specification.has_mixture:
                require_drawable(block.fitted(block.known))
        except ValueError as error:
            raise UnsuitedSample(str(error)) from None
        self._resampler = Resampler(design)
        self._tables = np.zeros_like(self._sizes) if design.rows_differ else _tables(block)
        self._widths = np.where(self._tables, self._tables, self._sizes)  # the rows of a resample

    def run(
        self,
        resampling: Resampling,
        keys: Indices,
        measure: Callable[[Records, Indices, Stop], _Result],
        receive: Callable[[_Result], object],
    ) -> None:
        """`measure` is given the fits to some resamples, and the sample that each was drawn from."""
        lengths = self._resampler.chunk_sizes(self._sizes, self._tables)
        ends = np.cumsum(-(-resampling.size // lengths))  # of each sample's chunks, among all

        @cache
        def state(number: int) -> Array:
            return np.asarray(stream(resampling.seed, number).bit_generator.state["state"]["state"])

        def task(places: Indices, stop: Stop) -> _Result:
            owners = ends.searchsorted(places, "right")
            numbers = places - np.append(0, ends)[owners]
            counts = np.minimum(lengths[owners], resampling.size - numbers * lengths[owners])
            distinct, which = np.unique(numbers, return_inverse=True)
            states = np.array([state(number) for number in distinct.tolist()])[which]
            with np.errstate(all="ignore"):  # a result that is not finite is counted, not warned about
                chunks = _Chunks(owners, numbers, counts, keys[owners])
                return measure(self._refits(chunks, resampling.seed, states, stop), np.repeat(owners, counts), stop)

        threads, total = thread_count(None), int(ends[-1])
        worth_a_task = max(int(lengths.min()) // resampling.size, total // (_TASKS_PER_THREAD * threads))
        step = max(min(worth_a_task, _VALUES_AT_ONCE // self._values_each(min(lengths.max(), resampling.size))), 1)
        tasks = (partial(task, np.arange(first, min(first + step, total))) for first in range(0, total, step))
        run_in_order(tasks, threads, receive)

    def _values_each(self, count: int) -> int:
        """About how many numbers so many resamples of one sample take, with their fits."""
        block, design = self._block, self._design
        is_shared = len(set(self._sizes.tolist())) == 1 and (block.weights == block.weights[0]).all()
        own_columns = sum(len(each) > 1 or not is_shared for each in block.known.values()) * design.rows_differ
        rows = max(int(self._widths.max()), int(design.open_from or 0))
        return int(count) * (rows * (math.prod(design.event_shape) + own_columns) + block.records.layout.record_width)

    def _refits(self, chunks: _Chunks, seed: int, states: Array, stop: Stop) -> Records:
        chosen, chunk_owners = np.unique(chunks.owners, return_inverse=True)
        block, design = self._block.among(chosen), self._design
        fits, owners, widths = block.records, np.repeat(chunk_owners, chunks.counts), self._widths[chosen]
        known = _columns_to_draw(block, design.rows_differ)
        sizes, tables, chunks = self._sizes[chosen], self._tables[chosen], chunks._replace(owners=chunk_owners)
        if _needs_python(fits.model.specification):
            x, others = self._draw_in_python(fits, known, sizes, chunks, seed, stop)
        else:
            x, others = _draw_natively(fits, known, sizes, tables, chunks, states, stop)
        shape = () if design.censoring else design.event_shape
        known = {label: _for_resamples(each, owners) for label, each in known.items()}
        given = np.where(np.isnan(fits.layout.given), np.nan, fits.point)
        fixed = {name: given[:, fits.layout.slots[name]][owners] for name in fits.layout.varying}
        drawn = Samples(
            x.reshape(len(x), -1, *shape), others if tables.any() else None, known, False, "the sample", shape
        )
        drawn = drawn._replace(fixed=fixed, penalty=fits.samples.penalty)
        if design.censoring:
            support = fits.model.specification.support
            censoring = Censoring.on_side(
                design.censoring.sign, np.asarray(block.x, np.float64), block.weights, support
            )
            drawn = censoring.apply(drawn, others, owners)
        if design.open_from is not None:
            weights = others if tables.any() else (np.arange(x.shape[1]) < widths[owners, None]).astype(np.float64)
            drawn = with_open_class(drawn._replace(weights=weights), design.open_from)
        elif (widths != widths[0]).any():
            drawn = _without_padding(drawn, widths[owners])
        starts = None
        if needs_start(fits).all():
            starts = np.full((len(owners), len(fits.layout.given)), np.nan)
            starts[:, fits.layout.flat] = fits.estimates[:, fits.layout.flat][owners]
        return record_fits(without_constants(fits.model), drawn, threads=stop, starts=starts)[0]

    def _draw_in_python(
        self, fits: Records, known: dict[str, Doubles], sizes: Indices, chunks: _Chunks, seed: int, stop: Stop
    ) -> tuple[Doubles, Doubles]:
        """As `draw_from_each`. A user's sampler takes one generator, so it is called for each stream."""
        x, uniforms = np.zeros((2, chunks.counts.sum(), sizes.max()))
        lengths, model = self._resampler.chunk_sizes(sizes, 0 * sizes), without_constants(fits.model)
        for last, owner, number, count, key in np.array([chunks.counts.cumsum(), *chunks]).T.tolist():
            stop.check()
            size, rng = int(sizes[owner]), stream(seed, number, *[key] * (key > 0))
            own = {label: each[owner % len(each), :size].squeeze() for label, each in known.items()}
            truth = fits._replace(model=model, rows=fits.rows[owner]).distribution(own)
            x[last - count : last, :size] = draw(truth, rng, (int(lengths[owner]), size))[:count]
            if fits.samples.censored:
                uniforms[last - count : last, :size] = rng.random((count, size))
        return x, uniforms


def _needs_python(specification: Specification) -> bool:
    """Whether it is drawn by a user's sampler, or as a mixture of users' families. Others of theirs are inverted."""
    if specification.draws_natively or specification.composition is Composition.WRAPPER:
        return False
    if specification.composition is Composition.MIXTURE or not specification.parts:
        return specification.has_sampler or specification.has_mixture
    return _needs_python(specification.parts[0])


def _draw_natively(
    fits: Records,
    known: dict[str, Doubles],
    sizes: Indices,
    tables: Indices,
    chunks: _Chunks,
    states: Array,
    stop: Stop,
) -> tuple[Doubles, Doubles]:
    family, columns, _ = _fitted_arguments(fits, known)
    inverts = not fits.model.specification.draws_natively
    x, others = draw_from_each(
        family, _by_sample(columns, len(sizes)), sizes, tables, chunks.owners, chunks.counts, states, chunks.keys,
        inverts, fits.samples.censored, stop,
    )  # fmt: skip
    stop.check()
    if inverts and np.isnan(x).any():
        raise UnsuitedSample(
            f"{family_of(fits.model).specification.name} cannot be sampled by inversion, so give lc.family a sampler, "
            "as rvs=: some of its quantiles cannot be computed"
        )
    return x, others


def _fitted_arguments(fits: Records, known: Mapping[str, Doubles]) -> Arguments:
    """For rows with these known columns. The parameters have an axis for the samples, and then one for the rows."""
    if varying_parts(fits.model):
        return arguments_of(fits.distribution(known))
    shape = () if fits.samples.censored else fits.samples.event_shape
    return Arguments(fits.model.specification.layout(shape).family, [*fits.point.T[..., None], *known.values()], shape)


def _tables(block: Block) -> Indices:
    """For samples whose rows are alike: the rows of the frequency tables that are drawn in their place, or 0."""
    specification, sizes = block.records.model.specification, block.weights.sum(axis=1).astype(np.intp)
    support = specification.support
    if not (support.discrete and specification.draws_natively) or support.ndim or block.records.samples.censored:
        return np.zeros(len(sizes), np.intp)
    family, columns, _ = _fitted_arguments(block.records, _columns_to_draw(block, False))
    return table_rows(family, _by_sample(columns, len(sizes)), sizes)


def _columns_to_draw(block: Block, rows_differ: bool) -> dict[str, Doubles]:
    """For each sample, the known columns over its resamples' rows, or else their one value."""
    if not rows_differ:
        return {label: each[:, :1] for label, each in block.known.items()}
    rows = observation_rows(block.weights[:1] if (block.weights == block.weights[0]).all() else block.weights)
    return {
        label: np.take_along_axis(np.broadcast_to(each, (len(each), block.weights.shape[1])), rows, 1)
        for label, each in block.known.items()
    }


def _by_sample(columns: list[Doubles], count: int) -> list[Doubles]:
    return [np.ascontiguousarray(each * np.ones((count, 1))) for each in columns]


def _for_resamples(column: Doubles, owners: Indices) -> Doubles:
    """Without the axis over the samples, if they agree. Fits are quickest with one design."""
    if (column != column[:1]).any():
        return column[owners]
    return np.ascontiguousarray(column[0]) if column.shape[1] > 1 else column.reshape(-1)[0, ...]


def _without_padding(samples: Samples, lengths: Indices) -> Samples:
    """As a ragged batch."""
    is_own = np.arange(samples.rows) < lengths[:, None]

    def flat(array: Array, event_ndim: int = 0) -> Array:
        shape = is_own.shape + array.shape[array.ndim - event_ndim :]
        return np.broadcast_to(array, shape)[is_own] if array.ndim else array

    return samples.select(flat)._replace(offsets=np.append(0, lengths.cumsum()))
