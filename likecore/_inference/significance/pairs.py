"""Finds the samples for which two batches hold the same data, and designs that nest, in whatever form."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from likecore._base.types import Array, Doubles, Indices, Mask
from likecore._data.blocks import BlockMatrix
from likecore._engine.records import Records
from likecore._engine.samples import ENTRY, Samples
from likecore._engine.scheduling import chunks_of
from likecore._inference.sample_likelihood import SampleLikelihood
from likecore._inference.significance.likelihood_ratio import has_nested_predictors
from likecore._inference.significance.same_data import agree
from likecore._models.covariates.regression import varying_parts
from likecore._models.model import Model

# Shares of a column's length, as `covariates.rank` has them for one sample.
_DEPENDENT = 2e-12
_SPANNED = 1e-9


class _Pool(NamedTuple):
    """The rows that count, of several samples in turn."""

    model: Model
    rows: Samples  # as one sample
    weights: Doubles
    owners: Indices
    is_open: Mask

    @classmethod
    def of(cls, model: Model, samples: Samples, chosen: Mask) -> Self:
        if samples.offsets is None:
            owners = np.broadcast_to(np.arange(len(chosen))[:, None], (len(chosen), samples.rows))
        else:
            owners = np.repeat(np.arange(len(chosen)), np.diff(samples.offsets))
        kept = samples.used() & chosen[owners]
        is_last = (np.diff(owners.ravel(), append=len(chosen)) > 0).reshape(owners.shape)

        def part(array: Array, event_ndim: int = 0) -> Array:
            return np.broadcast_to(array, kept.shape + array.shape[array.ndim - event_ndim :])[kept]

        rows = samples.select(part)._replace(offsets=None, fixed={}, open_ended=False, penalty=None)
        weights = np.ones(len(rows.x)) if rows.weights is None else rows.weights
        model = samples.model_of(model, int(chosen.argmax()))
        return cls(model, rows, weights, owners[kept], is_last[kept] & samples.open_ended)

    def totals(self, values: Doubles) -> Doubles:
        """Each sample's weighted sum."""
        starts = np.flatnonzero(np.diff(self.owners, prepend=-1))
        return np.asarray(np.add.reduceat(values.T * self.weights, starts, axis=-1).T)


def comparable_samples(null: Records, larger: Records, tested: Mask) -> Doubles:
    """For each `tested` sample, the constant by which its log-likelihoods differ. NaN if they may not compare."""
    constants = np.full(len(tested), np.nan)
    # More columns of a design only widen the larger model.
    added = {label for name, part in varying_parts(larger.model).items() for label in part.design_labels(name)}
    for own, one, other in _blocks(null.samples, larger.samples):
        is_copy = _are_copies(one, other, added) & (null.nobs[own] == larger.nobs[own])
        constants[own[is_copy]] = 0
        longer = max(one, other, key=lambda each: each.x.size)
        for first, last in chunks_of(longer, len(own), len(larger.layout.given)):
            if (chosen := (tested[own[first:last]] & ~is_copy[first:last])).any():
                places = own[first:last][chosen]
                small = _Pool.of(null.model, one.between(first, last), chosen)
                large = _Pool.of(larger.model, other.between(first, last), chosen)
                constants[places] = _compare(small, large, agree(null.nobs[places], larger.nobs[places]))
    return constants


def _blocks(first: Samples, second: Samples) -> Iterator[tuple[Indices, Samples, Samples]]:
    """As many samples of each as are in memory at a time, with their positions."""
    leader, follower = (second, first) if second.source else (first, second)
    for origin, block in leader.blocks():
        end = origin + block.size
        other = follower.between(origin, end) if leader.source else follower
        for each in (block, other):
            each.require_unchanged(0, end - origin)
        yield (np.arange(origin, end), other, block) if second.source else (np.arange(origin, end), block, other)


def _are_copies(one: Samples, other: Samples, added: set[str]) -> Mask:
    """Which samples are the same in both, in the same order and container. The columns `added` may differ."""
    forms = [(each.shape, each.event_shape, each.censored, each.open_ended) for each in (one, other)]
    if forms[0] != forms[1] or not np.array_equal(np.asarray(one.offsets), np.asarray(other.offsets)):
        return np.zeros((), dtype=bool)

    def differ(left: Array, right: Array, event_ndim: int = 0) -> Mask:
        """For each sample, or for all of them at once."""
        if left is right or not (unequal := left != right).any():
            return np.zeros((), dtype=bool)
        rows = (unequal & ((left == left) | (right == right))).any(axis=tuple(range(-event_ndim, 0)))
        if one.offsets is None or rows.ndim == 0:
            return np.asarray(np.atleast_1d(rows).any(axis=-1))
        return np.asarray(np.diff(np.append(0, rows.cumsum())[one.offsets]) > 0)

    left, right = (np.ones(()) if each.weights is None else each.weights for each in (one, other))
    differs = differ(one.x, other.x, len(one.event_shape)) | differ(left, right)
    for label in one.known.keys() | (other.known.keys() - added):
        left, right = (each.known.get(label, np.array(np.nan)) for each in (one, other))
        # A column that all samples share is the same question for each.
        if any(each.ndim if one.offsets is not None else len(np.atleast_2d(each)) > 1 for each in (left, right)):
            differs = differs | differ(left, right)
    return np.asarray(~differs)


def _compare(null: _Pool, larger: _Pool, has_one_size: Mask) -> Doubles:
    """As `comparable_samples`, for samples that are not copies."""
    constants = np.where(has_one_size & _hold_the_same(null, larger), 0, np.nan)
    specifications = null.model.specification, larger.model.specification
    if all(each.support.counts_trials and not each.has_mixture for each in specifications):
        constants = np.where(
            _one_sums_the_other(null, larger), _log_constants(larger) - _log_constants(null), constants
        )
    for pool in (larger, null):
        if varying_parts(pool.model):
            small, large = (SampleLikelihood(each.model, each.rows) for each in (null, larger))
            is_nested = has_nested_predictors(small, large, partial(_spans_in_each, pool.owners))
            return constants if is_nested else constants + np.nan
    return constants


def _hold_the_same(one: _Pool, other: _Pool) -> Mask:
    """For each sample, whether every value, with the constants of its row, is as frequent in both."""
    samples, pools = np.unique(one.owners), (one, other)
    labels = {ENTRY[0]} & (one.rows.known.keys() | other.rows.known.keys())
    if not one.model.specification.support.counts_trials:  # a multinomial's trials are its totals
        labels |= set(one.model.specification.constant_names) & set(other.model.specification.constant_names)
    forms = [(each.rows.censored, each.rows.event_shape[-1:], labels <= each.rows.known.keys()) for each in pools]
    if forms[0] != forms[1]:
        return np.zeros(len(samples), bool)
    is_split = one.rows.event_shape != other.rows.event_shape  # each row of a table is then an observation
    tables = []
    for sign, pool in zip((1, -1), pools, strict=True):
        x = pool.rows.x.reshape(-1, pool.rows.x.shape[-1]) if is_split else pool.rows.x.reshape(len(pool.owners), -1)
        beside = [sign * pool.weights, pool.owners, pool.is_open, *(pool.rows.known[label] for label in labels)]
        tables.append(np.vstack([np.repeat(beside, len(x) // len(pool.owners), axis=1), x.T]))
    table = np.hstack(tables)
    table = table[:, np.lexsort(table[1:])]
    starts = np.flatnonzero(np.append(True, (table[1:, 1:] != table[1:, :-1]).any(axis=0)))
    here, there = (np.add.reduceat(np.maximum(sign * table[0], 0), starts) for sign in (1, -1))
    return np.isin(samples, table[1, starts[~agree(here, there)]], invert=True)


def _one_sums_the_other(one: _Pool, other: _Pool) -> Mask:
    """For each multinomial sample, as `one_sums_the_other`."""
    singles, cells = [], []
    for pool in (one, other):
        ones = np.ones(len(pool.owners))
        singles.append((pool.totals(ones) == 1) & (pool._replace(weights=ones).totals(ones) == 1))
        cells.append(pool.totals(pool.rows.x.reshape(len(ones), -1).astype(np.float64)))
    if one.rows.event_shape != other.rows.event_shape:
        return np.zeros(len(cells[0]), bool)
    return np.asarray((singles[0] != singles[1]) & (cells[0] == cells[1]).all(axis=1))


def _log_constants(pool: _Pool) -> Doubles:
    """What the kernel leaves out of each sample's log-likelihood."""
    known = np.array(list(pool.rows.known.values()))
    return pool.totals(pool.model.specification.log_constants(np.asarray(pool.rows.x, np.float64), known))


def _spans_in_each(owners: Indices, design: BlockMatrix, vectors: BlockMatrix) -> bool:
    """Whether in every sample each of `vectors` is a combination of the columns of `design`, by Gram-Schmidt."""
    vectors = vectors.without(design)
    targets = [column for column in vectors.columns(range(vectors.size)) if column.any()]
    if not targets:
        return True
    _, starts, sizes = np.unique(owners, return_index=True, return_counts=True)

    def sums(values: Doubles) -> Doubles:
        """Each sample's, in all its rows."""
        return np.asarray(np.repeat(np.add.reduceat(values, starts, axis=-1), sizes, axis=-1))

    columns = np.array([*design.columns(range(design.size)), *targets], np.float64)
    lengths = np.sqrt(sums(columns**2))
    columns /= np.where(lengths > 0, lengths, 1)
    for place in range(design.size):
        length = np.sqrt(sums(columns[place] ** 2))
        unit, later = columns[place] / np.where(length > _DEPENDENT, length, np.inf), columns[place + 1 :]
        later -= unit * sums(later * unit)
    return bool((sums(columns[design.size :] ** 2) < _SPANNED**2).all())
