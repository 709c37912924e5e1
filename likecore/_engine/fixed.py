"""Parameters that a model fixes at a value for each sample of a batch."""

import numpy as np

from likecore._base.checks import require_all
from likecore._base.types import Doubles, Shape
from likecore._data.alignment import axes_of, require_one_order
from likecore._engine.samples import Samples
from likecore._models.composed.mixture import partly_fixed
from likecore._models.model import Model, values_of


def values_by_sample(model: Model, event_shape: Shape) -> dict[str, tuple[Doubles, int]]:
    """The fixed values that have more axes than one value has, each with the number that one has.

    They are NaN for a mixture's components that leave the parameter free.
    """
    specification, values = model.specification, {**values_of(model), **partly_fixed(model)}
    names = [name for name in specification.domains if isinstance(values[name], np.ndarray)]
    if not names:
        return {}
    slots = specification.layout(event_shape if specification.support.ndim else ()).slots
    return {name: (values[name], np.ndim(slots[name])) for name in names if values[name].ndim > np.ndim(slots[name])}


def with_fixed_values(model: Model, samples: Samples) -> Samples:
    """They broadcast against the rows, as trials do."""
    fixed = {}
    for name, (values, own_ndim) in values_by_sample(model, samples.event_shape).items():
        size, count = samples.size, values.ndim - own_ndim
        leading, own = values.shape[:count], values.shape[count:]
        one_row_each = model.specification.support.counts_trials and samples.rows == 1
        if leading not in ((size, 1), (1, 1), (1,)) and not (one_row_each and leading == (size,)):
            raise ValueError(
                f"a fixed {name} must be one value, or one per sample with shape {(size, 1, *own)}, "
                f"but has shape {values.shape}"
            )
        if name not in model.free:
            require_all(~np.isnan(values), values, f"a fixed {name}", "known")
        if (axes := axes_of(values)) and hasattr(samples.labels, "equals"):
            require_one_order({"the samples": samples.labels, name: axes[0]})
        fixed[name] = np.broadcast_to(np.asarray(values).reshape(-1, *own), (size, *own))
    return samples._replace(fixed=fixed) if fixed and samples.size else samples
