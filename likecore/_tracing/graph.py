"""The graph of a traced function. Equal subexpressions are one node."""

import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from _likecore.family import Family
from likecore._tracing.traced import Traced

MOST_NODES = 150_000
_OF_BLOCKS = ("anchor", "sum")

_FOLDS: dict[str, Callable[..., Any]] = {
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

    A node that is `of_data` differs `by_row`, unless it stands for a whole block of rows.
    """

    __slots__ = ("arguments", "by_row", "detail", "graph", "number", "of_data", "operation", "parameters")

    def __init__(self, graph: "Graph", operation: str, arguments: tuple["Node", ...], detail: Any) -> None:
        self.graph, self.operation, self.arguments, self.detail = graph, operation, arguments, detail
        self.number: int = len(graph.nodes)
        self.parameters: int = 0
        self.of_data: bool = operation in _OF_BLOCKS or any(each.of_data for each in arguments)
        self.by_row: bool = operation not in _OF_BLOCKS and any(each.by_row for each in arguments)
        for each in arguments:
            self.parameters |= each.parameters

    def equals(self, value: float) -> bool:
        return self.operation == "constant" and bool(self.detail == value)


class Graph:
    """Its inputs are the parameters, and then whatever comes with the data."""

    def __init__(self, n_parameters: int, n_data: int) -> None:
        self.nodes: dict[tuple[Any, ...], Node] = {}
        self.inputs = [self.intern("input", (), index) for index in range(n_parameters + n_data)]
        self.n_parameters = n_parameters
        for index, node in enumerate(self.inputs):
            node.parameters, node.of_data = (1 << index, False) if index < n_parameters else (0, True)
            node.by_row = node.of_data

    def node(self, value: Any) -> Node:
        if not isinstance(value, Node):
            return self.intern("constant", (), float(value))
        if value.graph is not self:
            raise TypeError("a traced value was kept from another function's trace")
        return value

    def apply(self, operation: str, *values: Any) -> Node:
        arguments = tuple(map(self.node, values))
        if operation == "where" and arguments[0].operation == "constant":
            return arguments[1] if arguments[0].detail else arguments[2]
        if all(each.operation == "constant" for each in arguments):
            return self.node(_fold(operation, *(each.detail for each in arguments)))
        if operation in ("add", "times"):  # constants first, then data, then parameters
            arguments = tuple(sorted(arguments, key=_rank))
        simpler = self._simplify(operation, *arguments) if len(arguments) > 1 else None
        return self.intern(operation, arguments) if simpler is None else simpler

    def call(self, family: Family, x: Any, arguments: Iterable[Any]) -> Node:
        """A built-in log-density, at an x that no parameter moves."""
        return self.term(self.intern("call", (self.node(x), *map(self.node, arguments)), family), 0)

    def term(self, call: Node, index: int) -> Node:
        return self.intern("term", (call,), index)

    def _simplify(self, operation: str, first: Node, second: Node, third: Node | None = None) -> Node | None:
        if operation == "where":
            return second if second is third else None
        if operation in ("times", "times_or_zero"):
            return self._product(operation, first, second)
        if operation == "add" and first.equals(0):
            return second
        if operation == "subtract" and first.equals(0):
            return self.apply("times", -1, second)
        if (operation == "subtract" and second.equals(0)) or (operation in ("divide", "power") and second.equals(1)):
            return first
        return self._power(first, second.detail) if operation == "power" and second.operation == "constant" else None

    def _product(self, operation: str, first: Node, second: Node) -> Node | None:
        if first.equals(0) or second.equals(0):
            return self.node(0)
        if first.equals(1) or second.equals(1):
            return second if first.equals(1) else first
        if first.operation != "constant":
            # Where a datum is 0 the product is 0 for all parameters, and so also in the limit at an edge.
            return None if first.parameters else self.intern("times_or_zero", (first, second))
        if second.operation == "times" and second.arguments[0].operation == "constant":
            factor = first.detail * second.arguments[0].detail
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

    def intern(self, operation: str, arguments: tuple[Node, ...], detail: Any = None) -> Node:
        """The node as it is written, with no simplification."""
        key = operation, repr(detail) if operation == "constant" else detail, *(each.number for each in arguments)
        if key not in self.nodes:
            if len(self.nodes) >= MOST_NODES:
                raise ValueError(
                    f"the function and its derivatives take more than {MOST_NODES:,} operations, the limit"
                )
            self.nodes[key] = Node(self, operation, arguments, detail)
        return self.nodes[key]


def ancestors(roots: Iterable[Node], wanted: Callable[[Node], Any] = lambda node: True) -> list[Node]:
    """The wanted roots and what they depend on, each after its arguments. A loop, since graphs can be deep."""
    found: dict[int, Node] = {}
    pending = list(roots)
    while pending:
        node = pending.pop()
        if node.number not in found and wanted(node):
            found[node.number] = node
            pending += node.arguments
    return [found[number] for number in sorted(found)]


def spelling(root: Node) -> list[tuple[Any, ...]]:
    """The formula as plain values, which are the same in every process."""
    nodes = ancestors([root])
    places = {node.number: place for place, node in enumerate(nodes)}
    return [(node.operation, _spell(node.detail), *(places[each.number] for each in node.arguments)) for node in nodes]


def _spell(detail: Any) -> Any:
    return type(detail).__name__ if isinstance(detail, Family) else detail


def _rank(node: Node) -> tuple[bool, bool, int]:
    return node.parameters > 0, node.operation != "constant", node.number


def _fold(operation: str, *values: float) -> Any:
    with np.errstate(all="ignore"):
        if operation in _FOLDS or hasattr(np, operation):
            return (_FOLDS.get(operation) or getattr(np, operation))(*values)
    from scipy import special

    return getattr(special, operation)(*values)
