"""Joins a fit's observations to its covariates and groups."""

from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from _likecore.drivers.grouping import group_rows
from likecore._base.types import Indices, Mask
from likecore._data.alignment import is_pandas
from likecore._data.deferred import defer
from likecore._data.frames import count_rows, group_codes, index_levels, text_labels
from likecore._data.inputs import column_names
from likecore._data.labels import require_distinct
from likecore._data.origin import Origin
from likecore._data.rows import Rows, in_every_sample
from likecore._engine.arguments import Arguments, pair_rows, pair_samples
from likecore._engine.axes import in_rows, with_coordinates
from likecore._engine.fixed import with_fixed_values
from likecore._engine.levels import read_labels, with_cells_named, without_idle_levels
from likecore._engine.reading import add_columns, many_samples, one_sample, require_shape
from likecore._engine.samples import ENTRY, Samples
from likecore._models.covariates.building import by_parameter, unexposed_rows, with_covariates
from likecore._models.covariates.regression import columns_of, family_of, require_family
from likecore._models.model import Model, require_model
from likecore._models.specification import Role

if TYPE_CHECKING:
    import pandas as pd


def read_sample(model: Model, given: Arguments) -> tuple[Model, Samples]:
    given = with_coordinates(given, 0)
    labelled, read, sample = _read_rows(model, given)
    return _attach_rows(model, labelled, sample, read, pair_rows(model, given))


def _read_rows(model: Model, given: Arguments) -> tuple[Model, Arguments, Samples]:
    labelled, read = read_labels(require_model(model), given)
    sample = one_sample(labelled, read.x, read.data, read.freq_weights, read.nan_policy, read.called)
    return labelled, read, sample


def read_batch(model: Model, given: Arguments, axis: int | None = None, dim: Hashable = None) -> tuple[Model, Samples]:
    source = given.x
    model, given = read_labels(model, given, in_batch=True)
    grid, support = None, require_model(model).specification.support
    is_matrix = type(given.x) is np.ndarray and given.x.ndim == 2  # the usual case
    if not (is_matrix and axis is None and dim is None):
        model, given, grid = in_rows(model, given, axis, dim)
        # A multinomial's results are larger than its data, so nothing would be gained by blocks.
        given = given._replace(x=defer(given.x, 0 if support.counts_trials else 2 + support.ndim))
    samples = many_samples(model, given.x, given.data, given.freq_weights, given.nan_policy)
    if source is not given.x and grid is None and is_pandas(source):  # a frame of labels names its samples
        samples = samples._replace(labels=source.index)
    samples = with_fixed_values(model, samples if grid is None else samples._replace(grid=grid))
    try:
        return _attach(model, samples, given, pair_samples(model, given))
    except ValueError as error:
        if grid is None and _looks_transposed(samples, given):
            raise ValueError(f"{error}; each row is a sample, so if each column is, give axis=0") from None
        raise


def _looks_transposed(samples: Samples, given: Arguments) -> bool:
    """Whether the covariates have a row for each sample, where they need one for each observation."""
    if samples.offsets is not None or samples.shape[0] == samples.rows:
        return False
    shapes = [getattr(each, "shape", ()) for each in (given.exposure, given.offset)]
    has_columns = given.data is not None and bool(column_names(given.data))
    return samples.shape[:1] in shapes or (has_columns and count_rows(given.data) == samples.shape[0])


def read_groups(model: Model, given: Arguments) -> tuple[Model, Samples]:
    """One ragged sample for each key, with its rows in their first order."""
    labelled, read, sample = _read_rows(model, with_coordinates(given, 0))
    codes, keys = group_codes(given.by, given.data)
    for level in index_levels(keys):
        require_distinct(text_labels(level), "by")
    if len(codes) != sample.rows:
        raise ValueError(f"the lengths differ: {sample.name} has {sample.rows} values, but by has {len(codes)}")
    weightless = _weightless(sample)
    model, sample = _attach_rows(model, labelled, sample, read, pair_rows(model, given), codes < 0)
    if (keyless := (codes < 0) & ~_weightless(sample)).any() and not sample.omit_missing:
        raise ValueError(f"by has a missing value at position {np.argmax(keyless)}; nan_policy='omit' drops such rows")
    if weightless.any():  # such rows make no group of their own
        is_kept = _count_by(codes, ~weightless, len(keys)) > 0
        codes, keys = np.append(np.where(is_kept, np.cumsum(is_kept) - 1, -1), -1)[codes], keys[is_kept]
    order, offsets = group_rows(codes, len(keys))
    dropped = _count_by(codes, sample.incomplete() & ~_weightless(sample) & sample.omit_missing, len(keys))
    ordered = sample.select(lambda array, event_ndim=0: array[order] if array.ndim else array)
    groups = ordered._replace(name="the group", offsets=offsets, labels=keys, dropped=dropped.astype(np.int64))
    groups = groups._replace(origin=(sample.origin or Origin()).of_groups(order, sample.rows))
    return model, with_fixed_values(family_of(model), groups)


def _count_by(codes: Indices, rows: Mask, groups: int) -> Indices:
    return np.bincount(codes[rows & (codes >= 0)], minlength=groups)


def _attach_rows(
    model: Model,
    labelled: Model,
    sample: Samples,
    given: Arguments,
    indexes: "Mapping[str, pd.Index]",
    keyless: Mask | bool = False,
) -> tuple[Model, Samples]:
    """`labelled` has any levels that were found in the response. As in a factor, each needs a row that counts."""
    attached, rows = _attach(labelled, sample, given, indexes, keyless)
    if labelled is not model and (fewer := without_idle_levels(labelled, sample, rows.used() & ~np.asarray(keyless))):
        return _attach(*fewer, given, indexes, keyless)
    return attached, rows


def _attach(
    model: Model, samples: Samples, given: Arguments, indexes: "Mapping[str, pd.Index]", keyless: Mask | bool = False
) -> tuple[Model, Samples]:
    require_family(model)
    if indexes or given.data is not None:
        samples = samples._replace(origin=Origin.of(given.data, next(iter(indexes.values()), None)))
    covariates = given.predictors, given.offset, given.exposure, given.data
    if given.offset is None and given.exposure is None and not (by_parameter(given.predictors) or given.links):
        return model, samples
    model = with_cells_named(model, samples, given.x)
    if samples.open_ended:
        raise ValueError("an open-ended table cannot take covariates; give its rows as Censored(lower, upper, counts)")
    if samples.offsets is not None:
        raise ValueError("ragged samples cannot take covariates; put them in one long frame, and use by=")
    for label, unexposed in unexposed_rows(model, *covariates).items():
        require_shape(samples, label, unexposed.shape)
        without_zeros = _without_deferred_zeros if samples.source else without_certain_zeros
        samples = without_zeros(model, samples, unexposed)
    omitted = np.zeros(samples.rows, dtype=bool)
    if samples.omit_missing:
        omitted = samples.in_all(Samples.incomplete) if samples.source else samples.incomplete() | keyless
    rows = Rows(_weightless(samples), omitted, samples.omit_missing, indexes)
    others = [given.x, given.freq_weights, given.by, *(given.taken or ())]
    varying = with_covariates(model, *covariates, rows, others, given.links)
    return varying, add_columns(samples, columns_of(varying))


def _weightless(samples: Samples) -> Mask:
    return np.zeros(samples.rows, dtype=bool) if samples.weights is None else np.asarray(samples.weights == 0)


def without_certain_zeros(model: Model, samples: Samples, unexposed: Mask) -> Samples:
    """A count of 0 with no exposure has probability 1 whatever the parameters, so it gets the weight 0."""
    x, known = samples.x, samples.known
    is_zero = (x[..., 1] == 0) | ((x[..., 0] < 0) & (x[..., 1] > 0)) if samples.censored else x == 0
    for label in known.keys() & {ENTRY[0], *model.specification.columns_with(Role.LOWER_BOUND, known)}:
        is_zero = is_zero & (known[label] <= 0)
    weights = np.ones(samples.rows) if samples.weights is None else samples.weights
    return samples._replace(weights=np.where(unexposed & is_zero & (weights > 0), 0.0, weights))


def _without_deferred_zeros(model: Model, samples: Samples, unexposed: Mask) -> Samples:
    """Weights that all samples share stay shared: unless every sample can do without a row, its exposure is refused."""
    is_shared, parts = len(np.atleast_2d(unexposed)) == 1, []
    for first, block in samples.blocks():
        own = unexposed if is_shared else unexposed[first : first + len(block.x)]
        idle = own & (_weightless(without_certain_zeros(model, block, own)) | (block.incomplete() & block.omit_missing))
        parts.append(in_every_sample(idle) if is_shared else idle)
    idle = in_every_sample(np.array(parts)) if is_shared else np.concatenate(parts)
    return samples._replace(weights=np.where(idle, 0.0, 1.0 if samples.weights is None else samples.weights))
