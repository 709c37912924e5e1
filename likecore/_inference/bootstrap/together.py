"""Draws and refits the resamples of many samples of a batch at once."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from _likecore.drivers.draw import draw_from_each, table_rows
from _likecore.model.family import Family
from likecore._base.parallel import Stop
from likecore._base.types import Array, Doubles, Indices
from likecore._data.inputs import MAX_COUNT, are_counts
from likecore._engine.drawing.sources import MOST_VALUES
from likecore._engine.fitting import record_fits
from likecore._engine.records import Records
from likecore._engine.samples import ENTRY, Samples
from likecore._inference.bootstrap.censoring import Censoring, censored_sides, each_observation
from likecore._inference.bootstrap.refits import Design, Resampler
from likecore._inference.kinds import kinds_of
from likecore._inference.significance.blocks import gather, pieces
from likecore._models.covariates.regression import varying_parts
from likecore._models.distribution import arguments_of
from likecore._models.model import without_constants


@dataclass
class Kind:
    """Fits whose resamples have one shape. Each array of their samples has a row for each, and none is missing."""

    fits: Records
    first: Records  # one of them, as it is alone
    size: int  # the number of rows to draw
    rows_differ: bool  # within each sample
    side: int  # as in `censored_sides`
    table: int  # the rows of the frequency tables that are drawn, or 0

    @cached_property
    def chunk_size(self) -> int:
        return Resampler(Design(self.first)).chunk_size

    @cached_property
    def own_columns(self) -> int:
        """At least 1: how many values a resample's row holds that no other sample shares."""
        return 1 + self.rows_differ * sum(_shared(each).ndim == 2 for each in self.fits.samples.known.values())

    def refits(self, group: Indices, count: int, rng: np.random.Generator, rewinds: bool, stop: Stop) -> Records:
        """Of `count` resamples of each of these samples in turn. If it `rewinds`, they all have the same stream."""
        fits = _among(self.fits, group)
        samples, known = fits.samples, _known(fits, self.rows_differ)
        family, arguments = _arguments(fits, known)
        x, others = draw_from_each(
            family, arguments, count, self.size, self.table, samples.censored, rng.bit_generator, rewinds, stop
        )
        stop.check()
        known = {label: _shared(each) for label, each in known.items()}
        known = {label: np.repeat(each, count, axis=0) if each.ndim == 2 else each for label, each in known.items()}
        shape = () if samples.censored else samples.event_shape
        drawn = Samples(
            x.reshape(len(x), -1, *shape),
            others if self.table else None,
            known,
            False,
            "the sample",
            shape,
            fixed={name: np.repeat(each, count) for name, each in samples.fixed.items()},
            penalty=samples.penalty,
        )
        if samples.censored:
            assert samples.weights is not None
            support = fits.model.specification.support
            censoring = Censoring.on_side(self.side, np.asarray(samples.x, np.float64), samples.weights, support)
            drawn = censoring.apply(drawn, others)
        return record_fits(without_constants(fits.model), drawn, threads=stop)[0]


def kinds_to_resample(records: Records) -> Iterator[tuple[Indices, Kind]]:
    """With their positions. Samples that cannot be resampled in this way are left out."""
    if not _draws_natively(records):
        return
    samples = records.samples
    lengths = np.full(len(records.rows), samples.rows) if samples.offsets is None else np.diff(samples.offsets)
    traits = [np.frexp(lengths)[1], *([] if records.model.specification.support.counts_trials else [records.nobs])]
    for alike in kinds_of(np.flatnonzero(records.has_estimates), traits):
        for positions in pieces(alike, int(lengths[alike].max()) * math.prod(samples.event_shape)):
            yield from _kinds_among(records, positions)


def _kinds_among(records: Records, positions: Indices) -> Iterator[tuple[Indices, Kind]]:
    samples, support = records.samples, records.model.specification.support
    x, weights, known = gather(samples, positions)
    fixed = {name: each[positions] for name, each in samples.fixed.items()}
    own = Samples(x, weights, known, False, samples.name, samples.event_shape, censored=samples.censored, fixed=fixed)
    fits = records._replace(rows=records.rows[positions], samples=own._replace(penalty=samples.penalty))
    sizes, differs, tables = weights.sum(axis=1), np.zeros(len(x), bool), np.zeros(len(x), np.intp)
    for values in known.values():
        differs |= (values != values[:, :1]).any(axis=1)
    sides = censored_sides(np.asarray(x, np.float64), support) if samples.censored else np.ones(len(x), np.int64)
    is_possible = are_counts(weights).all(axis=1) & (sizes <= MAX_COUNT) & (sides != 0)
    if support.discrete and not support.ndim and len(even := np.flatnonzero(is_possible & ~differs)):
        counts = _among(fits, even)
        tables[even] = table_rows(*_arguments(counts, _known(counts, False)), int(sizes[even[0]]))
    is_possible &= (tables > 0) | (sizes <= MOST_VALUES)
    for kind in kinds_of(np.flatnonzero(is_possible), [sizes, differs, sides, tables]):
        first = kind[0]
        traits = int(sizes[first]), bool(differs[first]), int(sides[first]), int(tables[first])
        yield positions[kind], Kind(_among(fits, kind), records.one(int(positions[first])), *traits)


def _draws_natively(records: Records) -> bool:
    samples, specification = records.samples, records.model.specification
    if samples.open_ended or samples.from_table or ENTRY[0] in samples.known:
        return False
    if varying_parts(records.model) and any(np.ndim(slots) for slots in records.layout.slots.values()):
        return False  # its vector parameters do not broadcast
    return specification.draws_natively


def _among(fits: Records, chosen: Indices) -> Records:
    samples = fits.samples.select(lambda array, event_ndim=0: array[chosen])
    fixed = {name: each[chosen] for name, each in samples.fixed.items()}
    return fits._replace(rows=fits.rows[chosen], samples=samples._replace(fixed=fixed))


def _known(fits: Records, rows_differ: bool) -> dict[str, Doubles]:
    """For each sample, the columns over its resamples' rows, or else their one value."""
    weights, known = fits.samples.weights, fits.samples.known
    assert weights is not None
    return {label: each_observation(each, weights) if rows_differ else each[:, :1] for label, each in known.items()}


def _arguments(fits: Records, known: dict[str, Doubles]) -> tuple[Family, list[Doubles]]:
    """The family of one row, and a row of each of its arguments for each sample."""
    if varying_parts(fits.model):
        family, columns, _ = arguments_of(fits.distribution(known))
    else:
        shape = () if fits.samples.censored else fits.samples.event_shape
        family, columns = fits.model.specification.layout(shape).family, [*fits.point.T[..., None], *known.values()]
    ones = np.ones((len(fits.rows), 1))
    return family, [np.ascontiguousarray(each * ones) for each in columns]


def _shared(column: Array) -> Array:
    """Without the axis over the samples, if they agree. Fits are quickest with one design."""
    if (column != column[:1]).any():
        return column
    return column[0] if column.shape[1] > 1 else column.reshape(-1)[0, ...]
