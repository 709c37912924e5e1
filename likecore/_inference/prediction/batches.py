"""The fitted distributions of a batch, as one whose parameters are arrays."""

from typing import TYPE_CHECKING

import numpy as np

from likecore._base.frozen import read_only
from likecore._base.types import Array, Doubles, Mask
from likecore._data.alignment import with_axes
from likecore._engine.records import Records
from likecore._engine.samples import Samples
from likecore._models.covariates.fitted_rows import distribution_given
from likecore._models.covariates.parts import EXPOSURE
from likecore._models.covariates.regression import columns_of
from likecore._models.domains import WithGaps
from likecore._models.kinds import Composed
from likecore._models.model import model_at, without_constants

if TYPE_CHECKING:
    import pandas as pd

_CURE = "use fits.derive, or fits[i].distribution"


def fitted_distributions(records: Records) -> Composed:
    """Over the samples and, if the observations of a sample have unlike distributions, then over those."""
    model, fitted = records.model, records.has_estimates
    if not fitted.any():
        raise ValueError("no sample has a maximum, so there is no distribution; for the cause, see fits[i].message")
    known = {label: _by_sample(records.samples, label, values) for label, values in records.samples.constants().items()}
    has_rows = any(values.shape[-1:] not in ((), (1,)) for values in known.values())

    def laid_out(values: Array) -> Array:
        """From an axis for the samples and one for their rows, either of which may be absent or of length 1."""
        if values.ndim < 2:
            return values if has_rows else values.reshape(())
        values = records.shaped(np.broadcast_to(values, (len(fitted), *values.shape[1:])))
        return values if has_rows else values[..., 0]

    known = {label: laid_out(values) for label, values in known.items()}
    is_gap = laid_out(~fitted[:, None])
    for label in columns_of(model):  # any value will do for a missing covariate, since its row becomes a gap
        if (missing := np.isnan(known[label])).any():
            is_gap, known[label] = is_gap | missing, np.where(missing, float(label == EXPOSURE), known[label])
    points = records.shaped(np.where(fitted[:, None], records.point, records.point[fitted.argmax()]))
    points = points[..., None, :] if has_rows else points
    whole = distribution_given(model_at(without_constants(model), records.layout, points), known)
    whole = _with_gaps(whole, is_gap, records) if is_gap.any() or not records.layout.free else whole
    return whole if has_rows else _with_labels(whole, records.labelling().as_grid().axes)


def _with_labels(distribution: Composed, axes: "tuple[pd.Index, ...]") -> Composed:
    """So that values whose labels are in another order are refused."""
    for value in distribution.parameters.values():
        if axes and isinstance(value, np.ndarray) and value.shape == tuple(map(len, axes)):
            with_axes(value, axes)
    return distribution


def _by_sample(samples: Samples, label: str, values: Doubles) -> Doubles:
    """A known column of ragged samples becomes one value for each."""
    if samples.offsets is None or values.ndim == 0:
        return values
    if (each := samples.one_value_each(values)) is None:
        raise ValueError(f"{label} varies within ragged samples, so they form no array of distributions; {_CURE}")
    return each[:, None]


def _with_gaps(distribution: Composed, is_gap: Mask, records: Records) -> Composed:
    specification = distribution.specification
    slots = specification.layout(records.layout.event_shape if specification.support.ndim else ()).slots
    values = {}
    for name, value in distribution.parameters.items():
        gaps = is_gap.reshape(is_gap.shape + (1,) * np.ndim(slots[name]))
        values[name] = read_only(np.where(gaps, np.nan, value).view(WithGaps if is_gap.any() else np.ndarray))
    return distribution.fix(**values)
