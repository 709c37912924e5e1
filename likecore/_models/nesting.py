"""Whether one model is a special case of another, and how many degrees of freedom it gives up."""

import math
from collections.abc import Iterator
from itertools import islice, permutations

import numpy as np

from _likecore.drivers import evaluate
from _likecore.tape.tape import Tape
from likecore._base.types import Doubles, Shape, Values
from likecore._models.composed.mixture import Mixture, components_of, weights_of
from likecore._models.domains import scatter
from likecore._models.layout import Layout
from likecore._models.model import Model, all_free, constants_of, layout_of, parts_of, with_parts, without_constants
from likecore._models.specification import Composition, Role, SpecialCase, Specification

_MOST_ORDERS = 720  # every order of six components
_PROBES = 16


def restrictions(null: Model, model: Model, event_shape: Shape) -> tuple[int, int] | None:
    """The degrees of freedom of `null` within `model`, and how many are on regular edges. None if not nested."""
    null, model = _plain(null), _plain(model)
    if held := hold_tied(null, model):
        found = restrictions(held, model, event_shape)
        return (found[0] - 1, found[1]) if found and found[0] > 1 else None
    small, large = null.specification, model.specification
    if small.support.ndim < large.support.ndim and _special_case(large, small):  # its rows share the null's parameters
        if null.free:
            df = layout_of(model, event_shape).dimension - layout_of(null, event_shape[1:]).dimension
            return (df, 0) if df > 0 and model.free else None
        null = model.fix(**{name: np.broadcast_to(value, event_shape) for name, value in null.parameters.items()})
    if small.mapping is not None and small.signature != large.signature:
        return _within_base(null, small.mapping, model, event_shape)
    for inner, outer in in_one_family(null, model):
        layout = layout_of(outer, event_shape)
        tested = _tested_values(np.array(layout_of(inner, event_shape).given), layout)
        if tested is not None and not np.isnan(tested).all():
            return _count_restrictions(outer, layout, tested)
    return None


def count_components(model: Model) -> int:
    """Components that are fixed at the same distribution are one."""
    return len({index if part.free else part for index, part in enumerate(components_of(model))}) or 1


def in_one_family(null: Model, model: Model) -> Iterator[tuple[Model, Model]]:
    """Each way to write both models with the same parameters."""
    null, model = _plain(null), _plain(model)
    for inner, outer in ((rewritten(null, model), model), (null, rewritten(model, null))):
        if inner is None or outer is None:
            continue
        if components := components_of(inner):
            weights = weights_of(inner)
            for order in map(list, islice(permutations(range(len(components))), _MOST_ORDERS)):
                swapped = Mixture([components[c] for c in order], None if weights is None else weights[order])
                if swapped.specification.signature == outer.specification.signature:
                    yield swapped, outer
        else:
            yield inner, outer
        return


def rewritten(model: Model, like: Model) -> Model | None:
    """The same set of distributions in the family of `like`, or None."""
    own, other = model.specification, like.specification
    if own.signature == other.signature:
        return model
    if other.is_built_in:
        values = _values_within(model, other)
        return None if values is None else without_constants(all_free(like)).fix(**values)
    if other.composition not in (Composition.WRAPPER, Composition.MIXTURE):
        return None
    if (own.composition, own.name, len(own.parts)) == (other.composition, other.name, len(other.parts)):
        parts = [rewritten(*pair) for pair in zip(parts_of(model), parts_of(like), strict=True)]
        return None if None in parts else with_parts(model, [part for part in parts if part is not None])
    case = _special_case(other, other.parts[0])  # in which a wrapper changes nothing
    if case is None or (inner := rewritten(model, parts_of(like)[0])) is None:
        return None
    return with_parts(like, [inner]).fix(**case.at)


def case_within(model: Model, within: Model) -> SpecialCase | None:
    """The special case that the model's family is of the other's, under any wrappers."""
    return _special_case(_innermost(within.specification), _innermost(model.specification))


def renamed(model: Model, within: Model) -> dict[str, tuple[str, int]]:
    """For a model that is a special case: its parameters' other names, each with its sign on the link scale."""
    if (case := case_within(model, within)) is None:
        return {}
    signed = (case.renames, 1), (case.reciprocals, -1)
    return {own: (other, sign) for pairs, sign in signed for own, other in pairs}


def hold_tied(null: Model, model: Model) -> Model | None:
    """A null that is a curve through the model's parameters, as a gamma is, at one point of it. Otherwise None."""
    case = case_within(null, model)
    if case is None or case.tied not in null.free or components_of(null):
        return None
    is_all_free = _innermost(model.specification).domains.keys() - case.at.keys() <= set(model.free)
    return null.fix(**{case.tied: 1.0}) if is_all_free else None


def has_constants_of_case(null: Model, model: Model) -> bool:
    """Whether the model's known constants are those at which the null's family is a special case."""
    case = case_within(null, model)
    needed = case.at if case else {}
    return all(np.all(value == needed[name]) for name, value in constants_of(model).items() if name in needed)


def names_agree(model: Model, other: Model) -> bool:
    """Whether a parameter that both have means the same in each, as a gamma's and a Weibull's shape do not.

    The names in a user's family are taken at their word.
    """
    one, another = _innermost(model.specification), _innermost(other.specification)
    if one.signature == another.signature or one.identity or another.identity:
        return True
    related = _special_case(one, another) or _special_case(another, one)
    return related is not None and one.support.ndim == another.support.ndim


def _count_restrictions(model: Model, layout: Layout, null: Doubles) -> tuple[int, int]:
    """The degrees of freedom, and how many of them are on regular edges."""
    varying, regular, _ = tested_slots(model, layout, null)
    return len(varying), len(regular)


def tested_slots(model: Model, layout: Layout, null: Doubles) -> tuple[list[int], list[int], list[int]]:
    """Those that add a degree of freedom, those of them on regular edges, and those on degenerate edges.

    `null` is NaN in the slots that it leaves free.
    """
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


def _special_case(family: Specification, special: Specification) -> SpecialCase | None:
    return next((case for case in family.special_cases if case.family.signature == special.signature), None)


def _values_within(model: Model, family: Specification) -> Values | None:
    """The model's values in a family that has it as a special case, or that shares the special case that it is."""
    own, values = model.specification, model.parameters
    if own.support.ndim != family.support.ndim:
        return None
    readings: list[tuple[Specification, Values]] = [(own, values)]
    for case in own.special_cases:
        keeps_names = case.convert is None and not (case.reciprocals or case.renames)
        if keeps_names and all(np.array_equal(values[name], value) for name, value in case.at.items()):
            readings.append((case.family, {name: values[name] for name in case.family.domains}))
    for special, given in readings:
        if (found := _special_case(family, special)) and (found.tied is None or given[found.tied] is not None):
            converted = dict(given if found.convert is None else found.convert(**given))
            for name, inverse in found.reciprocals:
                value = converted.pop(name)
                converted[inverse] = None if value is None else 1 / value
            for name, other in found.renames:
                value, domain = converted.pop(name), special.domains[name]
                is_linked = value is not None and domain != family.domains[other]
                converted[other] = domain.to_link_scale(value) if is_linked else value
            return converted | {name: value for name, value in found.at.items() if name in family.domains}
    return None


def _tested_values(fixed: Doubles, layout: Layout) -> Doubles | None:
    """Those of `fixed` in the layout's free slots. None unless it has the layout's own values in the rest."""
    held = np.array(layout.given)
    free = np.isnan(held)
    # The tolerance is for standard deviations that were derived from a covariance matrix.
    return np.where(free, fixed, np.nan) if np.allclose(fixed[~free], held[~free], rtol=1e-15, atol=0) else None


def _within_base(null: Model, mapping: Tape, model: Model, event_shape: Shape) -> tuple[int, int] | None:
    """A fit of the null has identified its parameters, so each takes one degree of freedom from the base's."""
    if null.specification.parts[0].signature != model.specification.signature:
        return None
    layout, own_layout = layout_of(model, event_shape), layout_of(null, event_shape)
    tested = _tested_values(_constant_slots(own_layout, mapping, len(layout.given)), layout)
    if tested is None:
        return None
    counted, edges = _count_restrictions(model, layout, tested)
    if not null.free:
        return (counted, edges) if counted else None
    degenerate = int(np.count_nonzero(~np.isnan(tested))) - counted
    df = layout.dimension - own_layout.dimension - degenerate
    return (df, edges) if df > 0 else None


def _constant_slots(layout: Layout, mapping: Tape, size: int) -> Doubles:
    """Those of the base's `size` values that are the same at scattered points. The rest are NaN."""
    shares = np.random.default_rng(0).uniform(0.05, 0.95, (len(layout.given), _PROBES))
    points = scatter([layout.domain_of(slot) for slot in range(len(shares))], (), shares)
    given = np.array(layout.given)
    for group in layout.groups:
        if len(free := group[np.isnan(given[group])]):
            points[free] *= (1 - np.nansum(given[group])) / points[free].sum(axis=0)
    points = np.where(np.isnan(given)[:, None], points, given[:, None])
    values = evaluate.run_tape(mapping, list(points), size, _PROBES)
    return np.where((values == values[:, :1]).all(axis=1), values[:, 0], np.nan)


def _plain(model: Model) -> Model:
    """Without its trials, which belong to the data, or a mixture's wrapping of a single component."""
    model = without_constants(model)
    components = components_of(model)
    return components[0] if len(components) == 1 else model


def _innermost(specification: Specification) -> Specification:
    """The family that gave the parameters their names."""
    while specification.parts and specification.identity is None and not specification.has_unlike_parts:
        specification = specification.parts[0]
    return specification
