"""Orders a graph's nodes into the sections of a tape, and gives them registers."""

import math
from collections import Counter
from collections.abc import Sequence

from _likecore.model.family import Family
from _likecore.tape.tape import MOST_REGISTERS, OPERATIONS, Tape
from likecore._tracing.graph import Graph, Node, ancestors
from likecore._tracing.series import SERIES

# A section that has parameters is followed by another, for the steps that only derivatives need.
_OF_DATA, _OF_PARAMETERS, _OF_BOTH, _SECTIONS = 0, 1, 3, 5
_FUSED = {"add": "times_add", "exp": "exp_of_product"}
_CODES = {name: code for code, name in enumerate(OPERATIONS)}

_Step = tuple[Node, str, tuple[Node, ...]]  # the result, the operation and its operands


def compile_tape(graph: Graph, outputs: Sequence[Node], n_values: int = 1) -> Tape:
    """The first `n_values` outputs can be had without running what only the rest need."""
    nodes = ancestors(outputs)
    if any(node.operation in SERIES for node in nodes):
        return compile_tape(graph, _without_series(graph, outputs), n_values)
    for_values = {node.number for node in ancestors(outputs[:n_values])}
    sections = {node.number: _section(node, node.number in for_values) for node in nodes}
    steps = sorted(_steps(nodes, outputs, sections), key=lambda step: sections[step[0].number])
    constants = [node for node in nodes if node.operation == "constant"]
    registers = {node.number: index for index, node in enumerate([*graph.inputs, *constants])}
    last_use = {each.number: position for position, (_, _, operands) in enumerate(steps) for each in operands}
    last_use |= dict.fromkeys((node.number for node in outputs), len(steps))
    size = len(registers)
    spare: list[int] = []
    code: list[int] = []
    families: list[Family] = []
    listed: list[int] = []

    def register(node: Node) -> int:
        if node.operation == "term":
            return registers[node.arguments[0].number] + int(node.value)
        return registers[node.number]

    for position, (node, operation, operands) in enumerate(steps):
        reads = [register(each) for each in operands]
        if node.family is not None:
            registers[node.number] = size
            size += math.comb(node.family.n_parameters + 2, 2)  # one for each of its terms
            places = [len(families), len(listed)]
            families.append(node.family)
            listed += reads
            reads = places
        elif spare and sections[node.number] >= _OF_BOTH:
            registers[node.number] = spare.pop()
        else:
            registers[node.number], size = size, size + 1
        padded = (reads + reads[:1] * 2)[:3]  # every instruction has three operands
        code += [_CODES[operation], registers[node.number], *padded]
        # What the other sections compute must outlast a block. Freeing last keeps a target off its operands.
        spare += {
            registers[each.number]
            for each in operands
            if last_use[each.number] == position and sections[each.number] >= _OF_BOTH and each.operation != "term"
        }
    if size > MOST_REGISTERS:
        raise ValueError(f"the function and its derivatives need {size:,} registers; the limit is {MOST_REGISTERS:,}")
    later = [*outputs, *(each for node, _, operands in steps if sections[node.number] for each in operands)]
    exports = sorted({register(node) for node in later if node.of_data and not node.parameters})
    lengths = Counter(sections[node.number] for node, _, _ in steps)
    return Tape(
        len(graph.inputs),
        [node.value for node in constants],
        size,
        code,
        [lengths[section] for section in range(_SECTIONS)],
        [register(node) for node in outputs],
        exports,
        families,
        listed,
    )


def _without_series(graph: Graph, outputs: Sequence[Node]) -> list[Node]:
    changed: dict[int, Node] = {}
    for node in ancestors(outputs):
        arguments = tuple(changed[each.number] for each in node.arguments)
        if node.operation in SERIES:
            changed[node.number] = graph.spell_out(node.operation, *arguments)
        else:
            changed[node.number] = graph.intern(node.operation, arguments, node.value, node.family)
    return [changed[node.number] for node in outputs]


def _section(node: Node, for_values: bool) -> int:
    if not node.parameters:
        return _OF_DATA if node.of_data else _OF_PARAMETERS
    return (_OF_BOTH if node.of_data else _OF_PARAMETERS) + (not for_values)


def _steps(nodes: list[Node], outputs: Sequence[Node], sections: dict[int, int]) -> list[_Step]:
    """A product that only one addition or exponential uses is fused with it."""
    uses = Counter(each.number for each in (*outputs, *(each for node in nodes for each in node.arguments)))
    steps: dict[int, _Step] = {}
    for node in nodes:
        if node.operation not in ("input", "constant", "term"):
            steps[node.number] = node, node.operation, node.arguments
        if node.operation not in _FUSED:
            continue
        for product, *other in (node.arguments, node.arguments[::-1]):
            is_own_product = product.operation == "times" and uses[product.number] == 1
            if is_own_product and sections[product.number] == sections[node.number]:
                del steps[product.number]
                steps[node.number] = node, _FUSED[node.operation], (*product.arguments, *other)
                break
    return list(steps.values())
