"""Points on every branch of a formula, so that what is found to hold at them holds whichever branch a fit takes."""

import math
from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np

from _likecore.drivers import evaluate
from likecore._base.types import Doubles, Mask
from likecore._models.domains import REAL
from likecore._models.specification import Specification, Switches
from likecore._tracing.compiler import compile_tape
from likecore._tracing.graph import COMPARISONS, Node, ancestors

_SIZES = np.concatenate([np.arange(60), np.geomspace(1e-3, 1e12, 61)])
_FAR = 30  # times this, a slope of ordinary size overflows an exponential
_MOST_NUMBERS = 100


def find_switches(formulas: Sequence[Node], names: Sequence[str]) -> Switches:
    """`names` are those of the graph's inputs."""
    graph, nodes = formulas[0].graph, ancestors(formulas)
    found: dict[int, Node] = {}
    for node in (node for node in nodes if node.arguments):
        first = node.arguments[0]
        if node.operation in COMPARISONS:
            switch = node
        elif node.operation in ("minimum", "maximum"):
            switch = graph.apply("less", *node.arguments)
        elif node.operation in ("where", "floor"):
            switch = graph.apply("less", 0, abs(first if node.operation == "where" else node))
        elif node.operation == "absolute" or (node.operation in ("log", "sqrt", "power") and not first.parameters):
            switch = graph.apply("less", 0, first)
        else:
            continue
        found[switch.number] = switch
    outputs = list(found.values())
    numbers = {abs(node.value) for node in nodes if node.operation == "constant" and 1e-6 < abs(node.value) < 1e12}
    tape = compile_tape(graph, outputs or [graph.node(0)], max(len(outputs), 1))
    return Switches(tape, tuple(names), tuple(map(_is_pointwise, outputs)), tuple(sorted(numbers)[-_MOST_NUMBERS:]))


def _is_pointwise(switch: Node) -> bool:
    """Whether it picks out single values of the data, which a search can step over."""
    is_plain = not any(each.operation in COMPARISONS or math.isinf(each.value) for each in ancestors(switch.arguments))
    return switch.operation == "equal" and not switch.parameters and is_plain


def on_other_branches(specification: Specification, points: Sequence[Doubles]) -> list[Doubles] | None:
    """Each holds the parameters, the known constants and then x. None if some branch cannot be reached.

    One value at a time is moved, to the least sizes that throw a switch.
    """
    are_pointwise = np.array([flag for each in specification.switches for flag in each.are_pointwise], dtype=bool)
    if not are_pointwise.size:
        return []
    numbers = [number for each in specification.switches for number in each.numbers]
    sizes = np.union1d(_SIZES, np.multiply.outer(numbers, [1, 1.0001]))
    found: list[Doubles] = []
    reached = np.zeros(len(are_pointwise), dtype=bool)
    for point in points:
        seen = _outcomes(specification, point[:, None])[:, 0]
        pending = [point]
        while pending:
            start, thrown = pending.pop(), {}
            for slot, sign in product(range(len(point)), (-1, 1)):
                trials = _varied(specification, start, slot, sign * sizes)
                outcomes = _outcomes(specification, trials)
                for new in np.flatnonzero(outcomes.any(axis=1) & ~seen):
                    chosen = trials[:, np.flatnonzero(outcomes[new])[:3:2]].T  # the first may be a special value
                    found += list(chosen)
                    thrown[new] = chosen[0]
            seen[list(thrown)] = True
            pending += thrown.values()
        reached |= seen[: len(are_pointwise)]
    return list(np.unique(found, axis=0)) if reached[are_pointwise].all() else None


def _varied(specification: Specification, point: Doubles, slot: int, values: Doubles) -> Doubles:
    """Columns in which one input takes each of the values that its range has."""
    domains = list(specification.domains.values())
    values = values[domains[slot].contains(values)] if slot < len(domains) else values
    trials = np.tile(point[:, None], len(values))
    trials[slot] = values
    if len(domains) <= slot < len(point) - 1:
        slopes = [index for index, domain in enumerate(domains) if domain == REAL]
        trials[slopes] /= np.where(abs(values) > _FAR, abs(values), 1)
    return trials


def _outcomes(specification: Specification, columns: Doubles) -> Mask:
    """Whether each switch is on, and then whether each is off. A parameter that a map has replaced counts as 1."""
    named: Mapping[str, Doubles] = dict(zip([*specification.names, ""], columns, strict=True))
    rows = []
    for tape, names, are_pointwise, _ in specification.switches:
        inputs = [np.ascontiguousarray(named.get(name, np.ones(1))) for name in names]
        rows.append(evaluate.run_tape(tape, inputs, len(are_pointwise), columns.shape[1]))
    return np.concatenate([np.concatenate(rows) != 0, np.concatenate(rows) == 0])
