"""Replaces some of a model's parameters by functions of new ones."""

import hashlib
import inspect
import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from _likecore.drivers import evaluate
from _likecore.model.specification import Slot
from _likecore.tape import reparameterized as core
from likecore._base.checks import suggestion
from likecore._base.types import Array, Doubles, Shape, UserFunction, Values
from likecore._models.custom import declaration
from likecore._models.custom.branches import find_switches
from likecore._models.custom.reparameterized import Reparameterization, Reparameterized
from likecore._models.custom.roles import inherit_roles
from likecore._models.distribution import Distribution
from likecore._models.domains import Domain, scatter
from likecore._models.identity import describe
from likecore._models.layout import Arrangement, Layout, Slots
from likecore._models.model import (
    Declared,
    Model,
    all_free,
    event_shape_of,
    layout_of,
    reparameterized,
    values_of,
    without_constants,
)
from likecore._models.specification import CENTRES, SCALES, Composition, Identity
from likecore._tracing import derivatives
from likecore._tracing.compiler import compile_tape
from likecore._tracing.graph import Graph, Node, spelling
from likecore._tracing.limits import take_limits
from likecore._tracing.run import as_node, trace

_Maps = Mapping[str, UserFunction]

_LOG_ODDS_SPREADS = np.repeat([3, 9], 32)  # ordinary points first, so that a message quotes one if it can


@reparameterized.register(Distribution)
def _reparameterize(model: Distribution, params: Declared, roles: Mapping[str, str] | None, maps: _Maps) -> Model:
    if not maps:
        raise ValueError("name a parameter to replace, as in sigma=lambda var: np.sqrt(var)")
    for name, function in maps.items():
        if name not in model.free:
            raise ValueError(f"{model!r} has no free parameter {name!r}; {suggestion(name, model.free)}")
        if not callable(function):
            raise TypeError(f"{name} must be a function of the new parameters, not {function!r}")
    definition = define_mapped(model, params, roles, maps)
    return definition(**{name: value for name, value in values_of(model).items() if name not in maps})


def define_mapped(
    model: Distribution, params: Declared, roles: Mapping[str, str] | None, maps: _Maps
) -> Reparameterization:
    new, named_groups = declaration.read_declared(params)
    parameters = _substitute(model, new, maps)
    declared = declaration.read_roles(roles, parameters, ends=False)
    layout = layout_of(model, _event_shape(model, new, maps))
    places = _Places(layout, parameters, new, named_groups)
    graph = Graph(len(places.domains), 0)

    originals = _trace_originals(graph, layout, places, maps)
    for name in new:
        is_share = any(name in group for group in named_groups)  # the others of its group identify it
        if not is_share and not any(node.parameters >> int(places.slots[name]) & 1 for node in originals):
            raise ValueError(f"nothing depends on {name}, so no data could identify it")
    for group in layout.groups:
        _require_sum_of_one(_at_scattered_points(graph, places, [originals[slot] for slot in group]))

    limits = list(map(take_limits, originals))
    slopes = [term for node in limits for term in derivatives.terms(graph, node)[1:]]
    tape = compile_tape(graph, limits + slopes, len(originals))
    ranges = declaration.ranges_of(places.domains, places.groups)
    inner, base = model.specification, all_free(model)
    bare = without_constants(base)
    recipe = repr((describe(bare), list(parameters), ranges, places.held, list(map(spelling, originals)))).encode()
    kept = [each for each in inner.parameters if each.name not in maps]
    # Whether a centre or a scale still is one depends on the maps, and is left to `inherit_roles`.
    kept_roles = {each.name: each.role for each in kept if each.role and each.role not in (*CENTRES, *SCALES)}
    support = inner.support.bounded_only_by([*inner.constant_names, *(each.name for each in kept)])
    slots = tuple(Slot(float(low), float(high), closed, group=group) for low, high, closed, group in ranges)
    names = [name for name, own in places.slots.items() for _ in np.unique(own)]
    arrangement = Arrangement(places.slots, places.groups)
    specification = replace(
        inner.enclosed(Composition.REPARAMETERIZATION),
        name=f"{inner.name}.reparameterized",
        parameters=declaration.declare_parameters(parameters, kept_roles | declared),
        support=support._replace(shape=layout.event_shape),
        kernel=partial(core.Reparameterized, slots=slots, tape=tape),
        arrange=lambda *event_shape: arrangement,
        row_cost=declaration.ROW_COST,
        mapping=tape,
        identity=Identity(hashlib.blake2b(recipe).digest(), bare),
        switches=(*inner.switches, find_switches(originals, names)),
        find_roles=partial(inherit_roles, _plain_copies(layout, places, originals)),
    )
    return Reparameterization(specification, Reparameterized, base, layout, places.held)


def _plain_copies(layout: Layout, places: "_Places", originals: list[Node]) -> dict[str, set[str]]:
    """The original parameters that are mere copies of new ones, which no formula uses, and the names of those."""
    in_formulas = 0
    for node in originals:
        if node.operation != "input":
            in_formulas |= node.parameters
    names = {1 << int(slot): name for name, slots in places.slots.items() for slot in np.ravel(slots)}
    nodes = {name: [originals[slot] for slot in np.ravel(slots)] for name, slots in layout.slots.items()}
    return {
        name: {names[node.parameters] for node in entries}
        for name, entries in nodes.items()
        if all(node.operation == "input" and not node.parameters & in_formulas for node in entries)
    }


def _substitute(model: Distribution, new: Mapping[str, Domain], maps: _Maps) -> dict[str, Domain]:
    """Each parameter's domain. The new ones stand where the first replaced one stood."""
    kept = [name for name in model.specification.domains if name not in maps]
    for name in new:
        declaration.require_new_name(name, [*kept, *model.specification.constant_names])
    parameters: dict[str, Domain] = {}
    for name, domain in model.specification.domains.items():
        parameters |= new if name in maps else {name: domain}
    return parameters


def _event_shape(model: Distribution, new: Mapping[str, Domain], maps: _Maps) -> Shape:
    """Where the model leaves it to the data, only a map's result tells it."""
    if (shape := event_shape_of(model)) is not None:
        return shape
    name, function = next(iter(maps.items()))
    result = _call_map(name, function, dict(zip(new, Graph(len(new), 0).inputs, strict=True)))
    if result.ndim < model.specification.support.ndim:
        raise ValueError(f"{name} is an array, but its function gives shape {result.shape}")
    return tuple(result.shape[-model.specification.support.ndim :])


class _Places:
    """Where the new parameters and the kept ones sit in the core's flat vector."""

    def __init__(
        self,
        layout: Layout,
        parameters: Mapping[str, Domain],
        new: Mapping[str, Domain],
        named_groups: list[tuple[str, ...]],
    ) -> None:
        self.domains: list[Domain] = []
        self.slots: dict[str, Slots] = {}
        self.moved: dict[int, int] = {}  # from a kept slot of the model's
        self.held: dict[int, float] = {}
        for name in parameters:
            self.slots[name] = self._add(new[name]) if name in new else self._keep(layout, name)
        declared = [[self.slots[name] for name in group] for group in named_groups]
        kept = [[self.moved[slot] for slot in group] for group in layout.groups if group[0] in self.moved]
        self.groups = tuple(map(np.array, declared + kept))

    def _add(self, domain: Domain) -> int:
        self.domains.append(domain)
        return len(self.domains) - 1

    def _keep(self, layout: Layout, name: str) -> Slots:
        slots = layout.slots[name]
        for slot in dict.fromkeys(np.ravel(slots).tolist()):
            self.moved[slot] = self._add(layout.domain_of(slot))
            if name in layout.free and not math.isnan(layout.given[slot]):
                self.held[self.moved[slot]] = layout.given[slot]
        return np.vectorize(self.moved.get)(slots) if np.ndim(slots) else self.moved[int(slots)]


def _trace_originals(graph: Graph, layout: Layout, places: _Places, maps: _Maps) -> list[Node]:
    """Each of the model's own slots, as a function of the graph's inputs."""
    inputs = np.array(graph.inputs, dtype=object)
    originals = {slot: graph.inputs[place] for slot, place in places.moved.items()}
    for name, function in maps.items():
        result = _call_map(name, function, {each: inputs[slots] for each, slots in places.slots.items()})
        slots = np.asarray(layout.slots[name])
        if result.shape != slots.shape:
            raise ValueError(f"{name} must have shape {slots.shape}, but its function gives {result.shape}")
        for slot, value in zip(slots.ravel().tolist(), result.flat, strict=True):
            node = as_node(graph, value, name)
            if originals.setdefault(slot, node) is not node:
                entry, mirrored = _at_scattered_points(graph, places, [originals[slot], node])
                if not np.allclose(entry, mirrored, atol=0, equal_nan=True):
                    raise ValueError(f"{name} must be symmetric whatever the parameters")
    return [originals[slot] for slot in range(len(layout.given))]


def _at_scattered_points(graph: Graph, places: _Places, nodes: list[Node]) -> Doubles:
    """To check the identities that a map must obey everywhere. NaN where a value is not finite."""
    log_odds = np.random.default_rng(0).uniform(-1, 1, (len(places.domains), len(_LOG_ODDS_SPREADS)))
    points = scatter(places.domains, places.groups, 1 / (1 + np.exp(log_odds * _LOG_ODDS_SPREADS)))
    values = evaluate.run_tape(compile_tape(graph, nodes, len(nodes)), list(points), len(nodes), points.shape[1])
    return np.where(np.isfinite(values), values, np.nan)


def _require_sum_of_one(shares: Doubles) -> None:
    totals = shares.sum(axis=0)
    wrong = totals[abs(totals - 1) > declaration.SUM_TOLERANCE * abs(shares).sum(axis=0)]
    if wrong.size:
        raise ValueError(f"the probabilities must sum to 1 whatever the parameters, but can sum to {wrong[0]:.10g}")


def _call_map(name: str, function: UserFunction, values: Values) -> Array:
    """It gets the parameters that it names."""
    if isinstance(function, np.ufunc):
        raise TypeError(f"the function for {name} must name its parameters, as in lambda v: np.{function.__name__}(v)")
    wanted = inspect.signature(function).parameters
    for each in wanted.values():
        if each.name not in values and each.default is each.empty and each.kind == each.POSITIONAL_OR_KEYWORD:
            hint = suggestion(each.name, values)
            raise ValueError(f"the function for {name} takes {each.name!r}, which is no parameter; {hint}")
    if not any(each.kind == each.VAR_KEYWORD for each in wanted.values()):
        values = {key: value for key, value in values.items() if key in wanted}
    return np.array(trace(function, **values), dtype=object)
