"""Checks values that users give for free parameters: starts, null values and grids."""

import numpy as np

from likecore._base.types import Doubles, Values
from likecore._models.domains import Domain
from likecore._models.layout import Layout
from likecore._models.model import Model


def place_values(model: Model, layout: Layout, values: Values, prefix: str) -> Doubles:
    """Checks values of free parameters, or of their entries, and puts them in their slots. The rest are NaN."""
    point = np.full(len(layout.given), np.nan)
    for name, value in values.items():
        slots = layout.find(name)
        domain = model.specification.domains[name] if name in layout.free else domain_of_slot(layout, int(slots))
        checked = domain.check(value, prefix + name)
        if np.shape(checked) != np.shape(slots):
            wanted = f"have shape {np.shape(slots)}" if np.ndim(slots) else "be one number"
            raise ValueError(f"{prefix}{name} must {wanted}, but has shape {np.shape(checked)}")
        point[slots] = checked
    for group in layout.groups:
        total = np.nansum(point[group])
        if total > 1 + 1e-12 or (total < 1 - 1e-12 and not np.isnan(point[group]).any()):
            raise ValueError(f"{prefix}{layout.name_of(group[0])} must sum to 1, but its entries sum to {total}")
    return point


def domain_of_slot(layout: Layout, slot: int) -> Domain:
    low, high, closed = layout.family.declaration.slots[slot][:3]
    return Domain(low, high, closed, f"{'' if closed else 'strictly '}between {low:g} and {high:g}")
