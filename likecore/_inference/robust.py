"""Robust fits: records whose errors and covariance are the sandwich's."""

import numpy as np

from likecore._base.checks import show, warn
from likecore._base.frozen import read_only
from likecore._base.status import FitWarning
from likecore._base.types import Data, Doubles, Integers, Mask
from likecore._data.alignment import axes_of, require_one_order
from likecore._data.frames import group_codes, text_labels
from likecore._data.inputs import are_names
from likecore._data.labels import require_distinct, require_no_blank
from likecore._data.origin import Origin
from likecore._engine.records import COVARIANCE, ERRORS, FIRST_BLOCK, Records, Sandwich
from likecore._engine.samples import Samples
from likecore._inference.derived.limit import limits_among
from likecore._inference.sandwich import sandwiches
from likecore._models.covariates.random_intercept import require_independent_rows

_NO_SPREAD = 1e-10  # of the model's own variance. So small a sandwich is only what convergence left of the score


def robust_records(records: Records, codes: Integers | None = None) -> Records:
    """For one fit or many. `codes` numbers each row's cluster from 0, and rectangular samples share them."""
    if records.sandwich is not None:
        raise ValueError("this fit is already robust; call robust() on the fit that it came from")
    require_independent_rows(records.model, "the sandwich", "fit without it, and give robust(cluster=...)")
    own, size = records.covariance(), len(records.layout.given)
    found = sandwiches(records, _breads(records, own), codes)
    variances = np.einsum("...ii->...i", found)
    is_lost = (records.errors > 0) & ~(variances > _NO_SPREAD * records.errors**2)
    if is_lost.any() and not records.in_simulation:
        _report(records, is_lost, "row" if codes is None else "cluster")
    errors = np.where(records.errors > 0, np.sqrt(np.where(is_lost, np.nan, variances)), records.errors)
    found[np.isnan(own) | is_lost[..., None] | is_lost[..., None, :]] = np.nan
    head = records.rows[..., : FIRST_BLOCK + COVARIANCE * size]
    rows = np.concatenate([head, found.reshape(*head.shape[:-1], size * size)], axis=-1)
    rows[..., FIRST_BLOCK + ERRORS * size : FIRST_BLOCK + (ERRORS + 1) * size] = errors
    return records._replace(rows=read_only(rows), sandwich=Sandwich(codes))


def cluster_codes(samples: Samples, cluster: Data) -> Integers:
    """From values for the rows as the user gave them, or the name of a column."""
    origin = samples.origin or Origin()
    if isinstance(cluster, str) and origin.data is None:
        raise ValueError(
            f"cluster names the column {cluster!r}, but this fit has no data= to look in, as after pickling or "
            "picking one group's fit; give the column's values"
        )
    if np.ndim(cluster) > 1 or (are_names(cluster) and len(cluster) != (origin.length or samples.rows)):
        raise ValueError("cluster must be one column's name, or a value for each row")
    if origin.index is not None and (axes := axes_of(cluster)):
        require_one_order({"the data": origin.index, "cluster": axes[0]})
    codes, keys = group_codes(cluster, origin.data if isinstance(cluster, str) else None, "cluster")
    texts = text_labels(keys)
    require_distinct(texts, "cluster")
    require_no_blank(texts, "cluster")
    if len(codes) != (length := origin.length or samples.rows):
        raise ValueError(f"the lengths differ: the data have {length} rows, but cluster has {len(codes)}")
    positions = np.arange(length) if origin.order is None else origin.order
    codes = codes[positions]
    if (codes < 0).any() and (missing := (codes < 0) & ~samples.in_all(lambda each: ~each.used())).any():
        raise ValueError(
            f"cluster has a missing value at position {positions[missing].min()}; "
            "give that row a cluster, or fit without it"
        )
    return read_only(np.maximum(codes, 0).astype(np.int64))


def _breads(records: Records, covariances: Doubles) -> Doubles:
    """A parameter that ran off or has no data is NaN in a record, but a combination of such may still be estimated."""
    slots = list(records.layout.independent.values())
    is_lost = (records.estimates != records.point)[..., slots]
    needs_more = records.has_supremum & is_lost.any(axis=-1) & (records.errors > 0).any(axis=-1)
    breads = covariances.copy() if needs_more.any() else covariances
    with np.errstate(all="ignore"):
        for limits in limits_among(records, needs_more):
            breads[limits.numbers if records.is_batch else np.newaxis] = limits.covariances(limits.records.point)
    return breads


def _report(records: Records, is_lost: Mask, unit: str) -> None:
    labels = [label for label, slot in records.layout.estimands.items() if is_lost[..., slot].any()]
    cause = (
        f"the sandwich cannot estimate the error of {show(labels)}, since no {unit} departs from the fit in that "
        f"respect, as when one {unit} alone determines an estimate"
    )
    if records.is_batch:
        warn(f"in {is_lost.any(axis=1).sum():,} of {len(is_lost):,} samples, {cause}; it is NaN", FitWarning)
    elif (is_lost == (records.errors > 0)).all():
        raise ValueError(cause)
    else:
        warn(f"{cause}; it is NaN", FitWarning)
