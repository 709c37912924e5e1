"""The degrees of freedom that a null hypothesis takes from a model. A null is NaN in the slots that it leaves free."""

import math

from likecore._base.types import Doubles
from likecore._models.layout import Layout
from likecore._models.model import Model, parts_of
from likecore._models.specification import Composition, Role


def count_restrictions(model: Model, layout: Layout, null: Doubles) -> tuple[int, int]:
    """The degrees of freedom, and how many of them are on regular edges."""
    varying, regular, _ = tested_slots(model, layout, null)
    return len(varying), len(regular)


def tested_slots(model: Model, layout: Layout, null: Doubles) -> tuple[list[int], list[int], list[int]]:
    """Those that add a degree of freedom, those of them on regular edges, and those on degenerate edges."""
    tested = [slot for slot in layout.estimands.values() if not math.isnan(null[slot])]
    low, high = layout.edges(-1), layout.edges(1)
    on_edge = [slot for slot in tested if null[slot] in (low[slot], high[slot])]
    regular = [slot for slot in on_edge if _is_regular(model, layout, slot, null[slot])]
    degenerate = [slot for slot in on_edge if slot not in regular]
    varying = [slot for slot in tested if slot not in degenerate]
    for group in layout.groups:
        if set(group) <= set(tested) and (members := [slot for slot in varying if slot in group]):
            varying.remove(max(members, key=lambda slot: null[slot]))
    return varying, [slot for slot in regular if slot in varying], degenerate


def _is_regular(model: Model, layout: Layout, slot: int, edge: float) -> bool:
    parameter = model.specification.parameter(layout.name_of(slot))
    if parameter.role is Role.WEIGHT and edge == 0:
        while model.specification.composition is not Composition.MIXTURE:
            (model,) = parts_of(model)
        components = parts_of(model)
        first = next(group[0] for group in layout.groups if slot in group)
        if components[slot - first].free:
            raise ValueError("at weight 0 a component's parameters are unidentified, so no chi-squared reference holds")
    return edge in parameter.regular_edges
