"""The graph of a traced function. Equal subexpressions are one node."""

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import SupportsFloat, cast

import numpy as np

from _likecore.model.family import Family
from _likecore.tape.log_tails import IncompleteFunction, LogTail
from likecore._tracing.functions import Operand
from likecore._tracing.series import SERIES
from likecore._tracing.traced import Traced

MOST_NODES = 150_000
COMPARISONS = ("less", "at_most", "equal")
PRODUCTS = ("times", "times_or_zero")
_OF_BLOCKS = ("anchor", "sum")
_INCOMPLETE = {
    "log_gammainc": IncompleteFunction(is_beta=False, upper=False),
    "log_gammaincc": IncompleteFunction(is_beta=False, upper=True),
    "log_betainc": IncompleteFunction(is_beta=True, upper=False),
    "log_betaincc": IncompleteFunction(is_beta=True, upper=True),
}

_FOLDS: dict[str, Callable[[float, float], float]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "times": operator.mul,
    "times_or_zero": lambda a, b: a * b if a else 0.0,
    "less": operator.lt,
    "at_most": operator.le,
    "equal": operator.eq,
}


class Node(Traced):
    """`parameters` has a bit for each parameter that the node depends on. Numbers rise along every dependency.

    A node that is `of_data` differs `by_row`, unless it stands for a whole block of rows. `value` is a
    constant's own, or the position of an input or of a call's term. Only a call has a `family`.
    """

    __slots__ = "arguments", "by_row", "family", "graph", "number", "of_data", "operation", "parameters", "value"

    def __init__(
        self, graph: "Graph", operation: str, arguments: tuple["Node", ...], value: float, family: Family | None
    ) -> None:
        self.graph, self.operation, self.arguments = graph, operation, arguments
        self.value, self.family = value, family
        self.number: int = len(graph.nodes)
        self.parameters: int = 0
        self.of_data: bool = operation in _OF_BLOCKS or any(each.of_data for each in arguments)
        self.by_row: bool = operation not in _OF_BLOCKS and any(each.by_row for each in arguments)
        for each in arguments:
            self.parameters |= each.parameters

    def apply(self, operation: str, *values: Operand) -> "Node":
        return self.graph.apply(operation, *values)

    def require_truth(self, value: Operand) -> None:
        graph = self.graph
        pending = [graph.node(value)]
        while pending:
            node = pending.pop()
            if node.operation == "where":
                pending += node.arguments[1:]
            elif node.operation in PRODUCTS or (node.operation == "subtract" and node.arguments[0].equals(1)):
                pending += node.arguments
            elif node.operation == "input" and graph.n_parameters <= node.value < len(graph.inputs) - 1:
                graph.flags.add(int(node.value))
            elif not (node.operation in COMPARISONS or node.equals(0) or node.equals(1)):
                raise TypeError(
                    "&, |, ^ and ~ are traced for comparisons, and not for the bits of a number; "
                    "compare first, as in (k % 2 == 1) & (k > 0)"
                )

    def equals(self, value: float) -> bool:
        return self.operation == "constant" and self.value == value


class Graph:
    """Its inputs are the parameters, and then whatever comes with the data."""

    def __init__(self, n_parameters: int, n_data: int) -> None:
        self.nodes: dict[tuple[object, ...], Node] = {}
        self.inputs = [self.intern("input", (), index) for index in range(n_parameters + n_data)]
        self.n_parameters = n_parameters
        self.flags: set[int] = set()  # the positions of known constants that are used as truth values
        for index, node in enumerate(self.inputs):
            node.parameters, node.of_data = (1 << index, False) if index < n_parameters else (0, True)
            node.by_row = node.of_data

    def node(self, value: Operand) -> Node:
        if not isinstance(value, Node):
            return self.intern("constant", (), float(cast(SupportsFloat, value)))
        if value.graph is not self:
            raise TypeError("a traced value was kept from another function's trace")
        return value

    def apply(self, operation: str, *values: Operand) -> Node:
        arguments = tuple(map(self.node, values))
        if operation == "where" and arguments[0].operation == "constant":
            return arguments[1] if arguments[0].value else arguments[2]
        if operation in _INCOMPLETE:
            return self.call(_INCOMPLETE[operation], 0, arguments)
        if operation == "log" and arguments[0].operation == "exp" and _is_log_tail(arguments[0].arguments[0]):
            return arguments[0].arguments[0]  # which keeps its digits where the tail underflows, or is nearly 1
        if all(each.operation == "constant" for each in arguments):
            if operation in SERIES:
                return self.spell_out(operation, *arguments)
            return self.node(_fold(operation, *(each.value for each in arguments)))
        if operation in ("add", "times"):  # constants first, then data, then parameters
            arguments = tuple(sorted(arguments, key=_rank))
        simpler = self._simplify(operation, *arguments) if len(arguments) > 1 else None
        return self.intern(operation, arguments) if simpler is None else simpler

    def call(self, family: Family, x: Operand, arguments: Iterable[Operand]) -> Node:
        """A built-in log-density, at an x that no parameter moves."""
        return self.term(self.intern("call", (self.node(x), *map(self.node, arguments)), family=family), 0)

    def term(self, call: Node, index: int) -> Node:
        return self.intern("term", (call,), index)

    def rebuild(self, node: Node, arguments: Sequence[Node]) -> Node:
        """Its operation, on other arguments."""
        if all(new is old for new, old in zip(arguments, node.arguments, strict=True)):
            return node
        if node.operation in ("call", "term", *_OF_BLOCKS):
            return self.intern(node.operation, tuple(arguments), node.value, node.family)
        return self.apply(node.operation, *arguments)

    def spell_out(self, series: str, u: Node, order: Node) -> Node:
        return self.node(SERIES[series](self.apply, u, int(order.value)))

    def truncate(self, size: int) -> None:
        """Forgets the nodes that were made since there were this many."""
        while len(self.nodes) > size:
            self.nodes.popitem()

    def _simplify(self, operation: str, first: Node, second: Node, third: Node | None = None) -> Node | None:
        if operation == "where":
            return second if second is third else None
        if operation in PRODUCTS:
            return self._product(operation, first, second)
        if operation == "add" and first.equals(0):
            return second
        if operation == "subtract" and first.equals(0):
            return self.apply("times", -1, second)
        if (operation == "subtract" and second.equals(0)) or (operation in ("divide", "power") and second.equals(1)):
            return first
        return self._power(first, second.value) if operation == "power" and second.operation == "constant" else None

    def _product(self, operation: str, first: Node, second: Node) -> Node | None:
        if first.equals(0) or second.equals(0):
            return self.node(0)
        if first.equals(1) or second.equals(1):
            return second if first.equals(1) else first
        if first.operation != "constant":
            # Where a datum is 0 the product is 0 for all parameters, and so also in the limit at an edge.
            return None if first.parameters else self.intern("times_or_zero", (first, second))
        if second.operation == "times" and second.arguments[0].operation == "constant":
            factor = first.value * second.arguments[0].value
            if 1e-300 < abs(factor) < 1e300:
                return self.apply("times", factor, second.arguments[1])
        return self.intern("times", (first, second))

    def _power(self, base: Node, exponent: float) -> Node | None:
        if exponent == 0.5:
            return self.apply("sqrt", base)
        if exponent not in range(-8, 9):
            return None
        if exponent <= 0:
            return self.apply("divide", 1, self.apply("power", base, -exponent)) if exponent else self.node(1)
        half = self.apply("power", base, exponent // 2)
        return self.apply("times", self.apply("times", half, half), base if exponent % 2 else 1)

    def intern(
        self, operation: str, arguments: tuple[Node, ...], value: float = 0, family: Family | None = None
    ) -> Node:
        """The node as it is written, with no simplification."""
        key = operation, repr(value), family, *(each.number for each in arguments)
        if key not in self.nodes:
            if len(self.nodes) >= MOST_NODES:
                raise ValueError(
                    f"the function and its derivatives take more than {MOST_NODES:,} operations, the limit"
                )
            self.nodes[key] = Node(self, operation, arguments, value, family)
        return self.nodes[key]


def ancestors(roots: Iterable[Node], wanted: Callable[[Node], object] = lambda node: True) -> list[Node]:
    """The wanted roots and what they depend on, each after its arguments. A loop, since graphs can be deep."""
    found: dict[int, Node] = {}
    pending = list(roots)
    while pending:
        node = pending.pop()
        if node.number not in found and wanted(node):
            found[node.number] = node
            pending += node.arguments
    return [found[number] for number in sorted(found)]


def spelling(root: Node) -> list[tuple[object, ...]]:
    """The formula as plain values, which are the same in every process."""
    nodes = ancestors([root])
    places = {node.number: place for place, node in enumerate(nodes)}
    return [(node.operation, _spell(node), *(places[each.number] for each in node.arguments)) for node in nodes]


def _is_log_tail(node: Node) -> bool:
    return node.operation == "term" and isinstance(node.arguments[0].family, LogTail)


def _spell(node: Node) -> float | str | None:
    if isinstance(node.family, LogTail):
        return node.family.name
    if node.family is not None:
        return type(node.family).__name__
    return node.value if node.operation in ("constant", "input", "term") else None


def _rank(node: Node) -> tuple[bool, bool, int]:
    return node.parameters > 0, node.operation != "constant", node.number


def _fold(operation: str, *values: float) -> float:
    with np.errstate(all="ignore"):
        if function := _FOLDS.get(operation) or getattr(np, operation, None):
            return float(function(*values))
    from scipy import special

    return float(getattr(special, operation)(*values))
