"""Adds covariates to samples, and splits a long sample into groups."""

from collections.abc import Mapping

import numpy as np

from _likecore.drivers.grouping import group_rows
from likecore._base.types import Data, Doubles, Frame, Mask
from likecore._data.frames import group_codes
from likecore._engine.samples import Samples
from likecore._models.covariates.building import by_parameter, with_covariates
from likecore._models.covariates.regression import columns_of, require_family, require_identified, varying_parts
from likecore._models.model import Model


def attach(
    model: Model, samples: Samples, predictors: Mapping[str, Data] | None, offset: Data, exposure: Data, data: Frame
) -> tuple[Model, Samples]:
    require_family(model)
    if offset is None and exposure is None and (predictors is None or not by_parameter(predictors)):
        return model, samples
    if samples.open_ended:
        raise ValueError("an open-ended table cannot take covariates; give its rows as Censored(lower, upper, counts)")
    if samples.offsets is not None:
        raise ValueError("ragged samples cannot take covariates; put them in one long frame, and use by=")
    usable: Mask = np.ones(samples.rows, dtype=bool)
    if samples.omit_missing and len(samples.shape) == 1:
        usable = _in_any_sample(~samples.incomplete())
    varying = with_covariates(model, predictors, offset, exposure, data, samples.rows, usable, samples.omit_missing)
    return varying, add_columns(samples, columns_of(varying))


def require_full_rank(model: Model, samples: Samples) -> None:
    """Raises if fits had no maximum because of collinear covariates."""
    if varying_parts(model) and samples.offsets is None and (used := samples.used()).any():
        require_identified(model, samples.known, _in_any_sample(used))


def add_columns(samples: Samples, columns: Mapping[str, Doubles]) -> Samples:
    """Each has a value for every observation, for every row of all samples alike, or for every sample."""
    shape, known = samples.shape, dict(samples.known)
    shapes = [shape] if len(shape) == 1 else [shape, shape[1:], (1, shape[1]), (shape[0], 1)]
    for label, values in columns.items():
        if values.shape not in shapes:
            raise ValueError(
                f"the lengths differ: {samples.name} has shape {shape}, but {label} has shape {values.shape}"
            )
        known[label] = np.ascontiguousarray(np.broadcast_to(values, (*values.shape[:-1], samples.rows)))
    return samples._replace(known=known)


def split(sample: Samples, by: Data, data: Frame) -> Samples:
    """One ragged sample for each key, with its rows in their first order."""
    codes, keys = group_codes(by, data)
    if len(codes) != sample.rows:
        raise ValueError(f"the lengths differ: {sample.name} has {sample.rows} values, but by has {len(codes)}")
    if (codes < 0).any() and not sample.omit_missing:
        raise ValueError(f"by has a missing value at position {np.argmin(codes)}; nan_policy='omit' drops such rows")
    order, offsets = group_rows(codes, len(keys))
    dropped = np.bincount(codes[sample.incomplete() & (codes >= 0) & sample.omit_missing], minlength=len(keys))
    ordered = sample.select(lambda array, event_ndim=0: array[order] if array.ndim else array)
    return ordered._replace(name="the group", offsets=offsets, labels=keys, dropped=dropped.astype(np.int64))


def _in_any_sample(rows: Mask) -> Mask:
    return np.asarray(np.atleast_2d(rows).any(axis=0))
