"""The values of x at which a formula can end, jump, bend or peak, as formulas in its other inputs."""

import math
from collections.abc import Callable, Container, Iterator
from typing import NamedTuple

from _likecore.model.specification import Support
from likecore._tracing.graph import COMPARISONS, PRODUCTS, Node, ancestors

_Equation = tuple[Node, Node | float]  # a node, and the value that it is to have
_MOST_LANDMARKS = 200  # of each kind
_EDGES = {  # of the functions' domains
    **dict.fromkeys(("log", "sqrt", "power", "gammaln"), (0,)),
    **dict.fromkeys(("arcsin", "arccos", "arctanh"), (-1, 1)),
    "log1p": (-1,),
    "arccosh": (1,),
}
_ENDS_OF_SUPPORT = {Support.REAL_LINE: (), Support.UNIT_LINE: (0, 1)}  # any other has only 0
_UNDOING = {"add": "subtract", "subtract": "add", "divide": "times", **dict.fromkeys(PRODUCTS, "divide")}
_PAIRS = {"log": "exp", "log1p": "expm1", "sinh": "arcsinh", "tanh": "arctanh", "tan": "arctan"}
_INVERSES = _PAIRS | {inverse: function for function, inverse in _PAIRS.items()}


class Landmarks(NamedTuple):
    edges: list[Node]  # where the support can end
    centres: list[Node]  # where what a function is applied to passes its origin, as x - mu does


def find_landmarks(formula: Node) -> Landmarks:
    of_x = _of_x(formula)
    edges: list[_Equation] = []
    centres: list[_Equation] = []
    for node in (node for node in of_x.values() if node.arguments):
        first, last = node.arguments[0], node.arguments[-1]
        if node.operation in COMPARISONS:
            edges += [(first, last), (last, first)]
        if node.family is not None:
            support, size = node.family.declaration.support, 1 + node.family.n_parameters
            edges += [(first, end) for end in _ENDS_OF_SUPPORT.get(support, (0,))]
            edges += [(first, constant) for constant in node.arguments[size:]]
            centres += [(first, each) for each in node.arguments[1:size]] + [(each, first) for each in node.arguments]
        edges += [(first, each) for each in _EDGES.get(node.operation, ())]
        is_scaling = (node.operation in PRODUCTS and first.number not in of_x) or (
            node.operation in (*PRODUCTS, "divide") and last.number not in of_x
        )
        if not is_scaling and node.operation not in ("add", "subtract", "where"):
            centres += [(each, float(node.operation in ("log", "power") and each is first)) for each in node.arguments]

    return Landmarks(_solve(edges, of_x), _solve(centres, of_x))


def _solve(equations: list[_Equation], of_x: Container[int]) -> list[Node]:
    """The values of x. `of_x` has the numbers of the nodes that depend on it."""
    pending = [(node, node.graph.node(target)) for node, target in equations]
    found: dict[int, Node] = {}
    seen: set[tuple[int, int]] = set()
    while pending and len(found) < _MOST_LANDMARKS and len(seen) < 50 * _MOST_LANDMARKS:
        node, target = pending.pop()
        if node.number not in of_x or target.number in of_x or (node.number, target.number) in seen:
            continue
        seen.add((node.number, target.number))
        if node.operation == "input":
            found[target.number] = target
        else:
            pending += _undo(node, target, lambda each: each.number in of_x)
    return list(found.values())


def branches_on_x(formula: Node) -> bool:
    """Other than to end the support. Only then can it give one value a probability of its own."""
    of_x, pending, seen = _of_x(formula), [formula], set()
    while pending:
        node = pending.pop()
        if node.number in of_x and node.number not in seen:
            seen.add(node.number)
            if node.operation == "where" and any(each.equals(-math.inf) for each in node.arguments[1:]):
                pending += node.arguments[1:]
            elif node.operation in COMPARISONS or (node.operation == "where" and node.arguments[0].number in of_x):
                return True
            else:
                pending += node.arguments
    return False


def _of_x(formula: Node) -> dict[int, Node]:
    x = formula.graph.inputs[-1]
    found = {x.number: x}
    for node in ancestors([formula], lambda node: node.of_data):
        if any(each.number in found for each in node.arguments):
            found[node.number] = node
    return found


def _undo(node: Node, target: Node, has_x: Callable[[Node], bool]) -> Iterator[tuple[Node, Node]]:
    """Operands, each with a value that gives the node this one."""
    operation, apply, first, last = node.operation, node.graph.apply, node.arguments[0], node.arguments[-1]
    if operation in _INVERSES:
        yield first, apply(_INVERSES[operation], target)
    elif operation == "sqrt":
        yield first, apply("power", target, 2)
    elif operation == "absolute" or (operation in PRODUCTS and first is last):
        size = target if operation == "absolute" else apply("sqrt", target)
        yield from ((first, size), (first, apply("times", -1, size)))
    elif operation in ("where", "minimum", "maximum"):
        yield from ((each, target) for each in node.arguments[-2:])
    elif operation in PRODUCTS and target.equals(0):
        yield from ((first, target), (last, target))
    elif operation == "divide" and target.equals(0):
        yield first, target
    elif not has_x(last) and operation in _UNDOING:
        yield first, apply(_UNDOING[operation], target, last)
    elif not has_x(last) and operation == "power":
        yield first, apply("power", target, 1 / last) if not (target.equals(0) or target.equals(1)) else target
    elif not has_x(first) and operation in ("add", *PRODUCTS):
        yield last, apply(_UNDOING[operation], target, first)
    elif not has_x(first) and operation in ("subtract", "divide"):
        yield last, apply(operation, first, target)
