"""Gathers the samples of a batch into blocks that can share their classes."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from likecore._base.checks import require_whole
from likecore._base.types import Array, Doubles, Indices, Numbers
from likecore._engine.records import Records
from likecore._engine.samples import Samples
from likecore._inference.kinds import kinds_of
from likecore._inference.sample_likelihood import SampleLikelihood
from likecore._inference.significance.classes import Block, block_of_one, usual_classes
from likecore._models.covariates.regression import varying_parts

_MOST_VALUES = 2**17  # observations or classes, over all the samples of a block
_NEARBY = 512  # samples of counts share their classes if their least values, and their ranges, are about this close


def blocks(records: Records, bins: ArrayLike | None) -> Iterator[tuple[Indices, Block]]:
    """The fits of a batch that have estimates, with their positions in it."""
    for origin, part in records.blocks():
        samples, fitted = part.samples, np.flatnonzero(part.has_estimates)
        samples.require_unchanged(0, len(part.rows))
        if not _can_share(part, bins):
            yield from ((origin + position, _alone(part, position[0])) for position in fitted[:, None])
            continue
        lengths = np.full(len(part.rows), samples.rows) if samples.offsets is None else np.diff(samples.offsets)
        for kind in kinds_of(fitted, [np.frexp(lengths)[1]]):
            for positions in pieces(kind, int(lengths[kind].max()) * math.prod(samples.event_shape)):
                yield from ((origin + places, block) for places, block in _share(part, positions, bins))


def _can_share(records: Records, bins: ArrayLike | None) -> bool:
    support, samples = records.model.specification.support, records.samples
    if (varying_parts(records.model) and support.ndim) or samples.censored:
        return False
    if support.counts_trials:
        return True
    if any(np.ndim(slots) for slots in records.layout.slots.values()):  # a mixture does not broadcast
        return False
    if samples.open_ended and not (bins is None and samples.x.ndim == 1):
        return False
    return bins is None or bool(np.ndim(bins)) or not support.discrete  # quantiles of counts differ in number


def _alone(records: Records, position: int) -> Block:
    return block_of_one(SampleLikelihood.of(records.one(position)))


def pieces(positions: Indices, values_each: int) -> list[Indices]:
    step = max(_MOST_VALUES // values_each, 1)
    return np.split(positions, range(step, len(positions), step))


def _share(records: Records, positions: Indices, bins: ArrayLike | None) -> Iterator[tuple[Indices, Block]]:
    support = records.model.specification.support
    x, weights, known = gather(records.samples, positions)
    is_even = np.ones(len(positions), dtype=bool)
    constants = [] if support.counts_trials else list(known.values())
    for values in constants:
        is_even &= (values == values[:, :1]).all(axis=1)
    traits: list[Array] = [is_even, *(np.where(is_even, values[:, 0], 0) for values in constants)]
    if support.ndim:
        classes = np.ones(len(positions))
    elif bins is not None:
        classes = np.full(len(positions), np.size(bins) + 1 if np.ndim(bins) else require_whole(bins, "bins", 1))
    elif support.discrete:
        low = x.min(axis=1)
        classes = x.max(axis=1) - low + 1 + low % _NEARBY
        traits += [low // _NEARBY, np.frexp(classes // _NEARBY)[1]]
    else:
        classes = usual_classes(records.nobs[positions])
        traits.append(classes)
    for kind in kinds_of(np.arange(len(positions)), traits):
        for own in pieces(kind, max(int(classes[kind].max()), 1)):
            fits = records._replace(rows=records.rows[positions[own]])
            columns = {label: values[own[0], :1] if is_even[own[0]] else values[own] for label, values in known.items()}
            yield positions[own], Block(fits, x[own], weights[own], columns)


def gather(samples: Samples, positions: Indices) -> tuple[Numbers, Doubles, dict[str, Doubles]]:
    """A row for each of these samples. What does not count has the weight 0, and repeats a value that does."""
    padding = None
    if samples.offsets is not None:
        firsts, ends = samples.offsets[positions, None], samples.offsets[positions + 1, None]
        places = firsts + np.arange((ends - firsts).max())
        places, padding = np.minimum(places, ends - 1), places >= ends

    def rows(array: Array, event_ndim: int = 0) -> Array:
        if padding is not None:
            return array[places] if array.ndim else np.broadcast_to(array, places.shape)
        if array.ndim == 2 + event_ndim and len(array) > 1:
            array = array[positions]
        return np.broadcast_to(array, (len(positions), samples.rows, *array.shape[array.ndim - event_ndim :]))

    block = samples.select(rows)
    weights = np.broadcast_to(1.0 if block.weights is None else block.weights, block.shape)
    if padding is None and block.weights is None and not samples.omit_missing:
        return block.x, weights, block.known
    used = block.used() if padding is None else block.used() & ~padding
    each = np.arange(len(positions))[:, None]
    stand_ins = np.where(used, np.arange(used.shape[1]), used.argmax(axis=1)[:, None])
    x = block.x if samples.from_table else block.x[each, stand_ins]  # a table's empty classes are still listed
    return x, np.where(used, weights, 0), {label: values[each, stand_ins] for label, values in block.known.items()}
