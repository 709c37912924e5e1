"""Exact derivatives, as more nodes of the same graph.

Forward differentiation lets a `where` choose between whole derivatives, so its unused branch leaks nothing.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

from likecore._tracing.graph import Graph, Node, ancestors

_PRODUCTS = {"times", "times_or_zero", "divide"}
_STEPS = {"less", "at_most", "equal", "floor"}


def _log_ndtr_slope(of: Any, x: Any, y: Any) -> Any:
    """Far to the left the two logarithms cancel, and Laplace's continued fraction takes over."""
    fraction = -x
    for depth in range(8, 0, -1):
        fraction = depth / fraction - x
    return of("where", x < -20, fraction, of("exp", -0.5 * x * x - y) / math.sqrt(2 * math.pi))


# The derivative of y = f(x), where `of(name, x)` applies another operation.
_SLOPES: dict[str, Callable[[Any, Any, Any], Any]] = {
    "absolute": lambda of, x, y: of("where", x < 0, -1, 1),
    "log": lambda of, x, y: 1 / x,
    "log1p": lambda of, x, y: 1 / (1 + x),
    "exp": lambda of, x, y: y,
    "expm1": lambda of, x, y: of("exp", x),
    "sqrt": lambda of, x, y: 0.5 / y,
    "sin": lambda of, x, y: of("cos", x),
    "cos": lambda of, x, y: -of("sin", x),
    "tan": lambda of, x, y: 1 + y * y,
    "arcsin": lambda of, x, y: 1 / of("sqrt", (1 - x) * (1 + x)),
    "arccos": lambda of, x, y: -1 / of("sqrt", (1 - x) * (1 + x)),
    "arctan": lambda of, x, y: 1 / (1 + x * x),
    "sinh": lambda of, x, y: of("cosh", x),
    "cosh": lambda of, x, y: of("sinh", x),
    "tanh": lambda of, x, y: (1 / of("cosh", of("minimum", abs(x), 700))) ** 2,
    "arcsinh": lambda of, x, y: 1 / of("sqrt", 1 + x * x),
    "arccosh": lambda of, x, y: 1 / of("sqrt", (x - 1) * (x + 1)),
    "arctanh": lambda of, x, y: 1 / ((1 - x) * (1 + x)),
    "erf": lambda of, x, y: 2 / math.sqrt(math.pi) * of("exp", -x * x),
    "erfc": lambda of, x, y: -2 / math.sqrt(math.pi) * of("exp", -x * x),
    "log_ndtr": _log_ndtr_slope,
    "gammaln": lambda of, x, y: of("digamma", x),
    "digamma": lambda of, x, y: of("trigamma", x),
    "trigamma": lambda of, x, y: of("tetragamma", x),
}


def terms(graph: Graph, value: Node) -> list[Node]:
    """The value, the gradient, then the Hessian's lower triangle by rows."""
    known: list[dict[int, Node]] = [{} for _ in range(graph.n_parameters)]
    gradient = [_differentiate(graph, [value], i, known[i])[0] for i in range(graph.n_parameters)]
    columns = [_differentiate(graph, gradient[j:], j, known[j]) for j in range(graph.n_parameters)]
    return [value, *gradient, *(columns[j][i - j] for i in range(graph.n_parameters) for j in range(i + 1))]


def _differentiate(graph: Graph, roots: Sequence[Node], parameter: int, known: dict[int, Node]) -> list[Node]:
    zero = graph.node(0)
    for node in ancestors(roots, lambda node: node.parameters >> parameter & 1 and node.number not in known):
        if node.operation == "log" and node.arguments[0].operation in _PRODUCTS:
            known[node.number] = _log_tangent(graph, node.arguments[0], known)
        else:
            inputs = node.arguments[0].arguments[1:] if node.operation == "term" else node.arguments
            known[node.number] = _tangent(graph, node, [known.get(each.number, zero) for each in inputs])
    return [known.get(root.number, zero) for root in roots]


def _log_tangent(graph: Graph, product: Node, known: dict[int, Node]) -> Node:
    """Factor by factor, so that the slopes of ``log(x / scale)`` are computed once, not for every row."""
    first, second = (
        graph.apply("times_or_zero", known.get(factor.number, 0), graph.apply("divide", 1, factor))
        for factor in product.arguments
    )
    return graph.apply("subtract" if product.operation == "divide" else "add", first, second)


def _tangent(graph: Graph, node: Node, tangents: list[Node]) -> Any:
    operation, of, arguments = node.operation, graph.apply, node.arguments
    if operation == "input":
        return graph.node(1)
    if operation in _STEPS or operation == "call" or all(each.equals(0) for each in tangents):
        return graph.node(0)
    if operation in ("add", "subtract"):
        return of(operation, *tangents)
    if operation in ("times", "times_or_zero"):
        return of("add", of(operation, tangents[0], arguments[1]), of(operation, arguments[0], tangents[1]))
    if operation == "where":
        return of("where", arguments[0], *tangents[1:])
    if operation in ("minimum", "maximum"):
        return of("where", of("less", *arguments), *(tangents if operation == "minimum" else tangents[::-1]))
    total = graph.node(0)
    for index, tangent in enumerate(tangents):
        if not tangent.equals(0):
            # An input that stands still adds nothing, even where the slope is infinite.
            total = of("add", total, of("times_or_zero", tangent, _slope(graph, node, index)))
    return total


def _slope(graph: Graph, node: Node, index: int) -> Any:
    of, first = graph.apply, node.arguments[0]
    if node.operation == "term":
        size, term = first.detail.n_parameters, node.detail
        if index >= size:
            raise TypeError("a known constant such as trials cannot depend on the parameters")
        larger, smaller = max(term - 1, index), min(term - 1, index)
        return graph.term(first, 1 + index if term == 0 else 1 + size + larger * (larger + 1) // 2 + smaller)
    if node.operation == "divide":
        reciprocal = of("divide", 1, node.arguments[1])
        return reciprocal if index == 0 else -(node * reciprocal)
    if node.operation == "power":
        exponent = node.arguments[1]
        if index == 0:
            return of("times_or_zero", exponent, of("power", first, exponent - 1))
        return of("times_or_zero", node, of("log", first))
    return _SLOPES[node.operation](of, first, node)
