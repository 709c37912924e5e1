"""Traces a user's log-density, and compiles the tapes of its kernel."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from _likecore.model.family import Family
from _likecore.tape.traced import Traced
from likecore._base.types import UserFunction
from likecore._models.custom.branches import find_switches
from likecore._models.domains import POSITIVE, Domain
from likecore._models.specification import Switches
from likecore._tracing import derivatives
from likecore._tracing.compiler import compile_tape
from likecore._tracing.graph import Graph, Node, spelling
from likecore._tracing.landmarks import branches_on_x, find_landmarks
from likecore._tracing.limits import take_limits
from likecore._tracing.mixtures import is_mixture
from likecore._tracing.rounding import rounding_of
from likecore._tracing.run import as_node, trace
from likecore._tracing.shares import steady_shares
from likecore._tracing.sums import split_logs, summed_terms


class Computation(NamedTuple):
    """How the core computes a user's family, and what was learnt of it on the way."""

    kernel: Callable[..., Family]
    formulas: object  # as they enter its identity, on which seeds and stores depend
    switches: tuple[Switches, ...] = ()
    flags: frozenset[str] = frozenset()  # the known constants that it uses as truth values


def trace_family(
    density: UserFunction,
    logcdf: UserFunction | None,
    parameters: Mapping[str, Domain],
    constants: tuple[str, ...],
    discrete: bool,
) -> Computation:
    value = _trace_value(density, parameters, constants, "the log-density")
    tail = None if logcdf is None else _trace_value(logcdf, parameters, constants, "logcdf")
    traced = [value] if tail is None else [value, tail]
    inputs = [*parameters, *constants, ""]  # the last is x
    return Computation(
        formulas=[spelling(each) for each in traced],
        kernel=_compile(value, tail, parameters, discrete),
        flags=frozenset(inputs[place] for each in traced for place in each.graph.flags),
        switches=(find_switches([value], inputs),),
    )


def _trace_value(
    function: UserFunction, parameters: Mapping[str, Domain], constants: tuple[str, ...], what: str
) -> Node:
    graph = Graph(len(parameters), len(constants) + 1)
    *named, x = graph.inputs
    value = as_node(graph, trace(function, x, **dict(zip([*parameters, *constants], named, strict=True))), what)
    unused = [name for slot, name in enumerate(parameters) if not value.parameters >> slot & 1]
    if unused and what != "logcdf":
        raise ValueError(f"{what} does not depend on {' or '.join(unused)}, so no data could identify it")
    return value


def _compile(value: Node, tail: Node | None, parameters: Mapping[str, Domain], discrete: bool) -> Callable[..., Family]:
    graph, positive = value.graph, [slot for slot, domain in enumerate(parameters.values()) if domain == POSITIVE]
    formula = split_logs(graph, steady_shares(take_limits(value)), positive)
    terms = derivatives.terms(graph, formula)
    # Where the sums are not finite the rows are added one by one, so only those need to mind the poles.
    by_row = derivatives.terms(graph, formula, poles) if (poles := derivatives.find_poles(graph, formula)) else terms
    # The tail keeps its logarithms whole, since it needs its relative accuracy near 0.
    lower_tail = None if tail is None else compile_tape(tail.graph, derivatives.terms(tail.graph, take_limits(tail)))
    density, sums = compile_tape(graph, by_row), compile_tape(graph, summed_terms(graph, terms))
    edges, centres = find_landmarks(value)
    landmarks = [*edges, *centres] or [graph.node(0)]
    return partial(
        Traced,
        density=density,
        lower_tail=lower_tail,
        sums=sums,
        rounding=compile_tape(graph, [rounding_of(formula)]),
        landmarks=compile_tape(graph, landmarks, len(landmarks)),
        n_edges=len(edges),
        may_have_atoms=not discrete and branches_on_x(value),
        is_mixture=is_mixture(value),
    )
