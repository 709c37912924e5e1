"""Exact derivatives, as more nodes of the same graph.

Forward differentiation lets a `where` choose between whole derivatives, so its unused branch leaks nothing.
"""

import math
from collections.abc import Callable, Container, Sequence

from likecore._tracing.functions import Apply, Operand
from likecore._tracing.graph import COMPARISONS, PRODUCTS, Graph, Node, ancestors
from likecore._tracing.series import SERIES

PIECEWISE_CONSTANT = *COMPARISONS, "floor"
_SINGULAR = {"divide": 1, "log": 0, "power": 0}  # the argument that can make each infinite by being 0
_UNBOUNDED = *_SINGULAR, *PRODUCTS, "add", "subtract", "exp", "expm1", "log1p", "sqrt", "absolute"


def _log_ndtr_derivative(apply: Apply, x: Node, y: Node) -> Operand:
    """Far to the left the two logarithms cancel, and Laplace's continued fraction takes over."""
    fraction = -x
    for depth in range(8, 0, -1):
        fraction = depth / fraction - x
    return apply("where", x < -20, fraction, apply("exp", -0.5 * x * x - y) / math.sqrt(2 * math.pi))


# The derivative of y = f(x), where `apply(name, x)` is another operation.
_DERIVATIVES: dict[str, Callable[[Apply, Node, Node], Operand]] = {
    "absolute": lambda apply, x, y: apply("where", x < 0, -1, 1),
    "log": lambda apply, x, y: 1 / x,
    "log1p": lambda apply, x, y: 1 / (1 + x),
    "exp": lambda apply, x, y: y,
    "expm1": lambda apply, x, y: apply("exp", x),
    "sqrt": lambda apply, x, y: 0.5 / y,
    "sin": lambda apply, x, y: apply("cos", x),
    "cos": lambda apply, x, y: -apply("sin", x),
    "tan": lambda apply, x, y: 1 + y * y,
    "arcsin": lambda apply, x, y: 1 / apply("sqrt", (1 - x) * (1 + x)),
    "arccos": lambda apply, x, y: -1 / apply("sqrt", (1 - x) * (1 + x)),
    "arctan": lambda apply, x, y: 1 / (1 + x * x),
    "sinh": lambda apply, x, y: apply("cosh", x),
    "cosh": lambda apply, x, y: apply("sinh", x),
    "tanh": lambda apply, x, y: (1 / apply("cosh", apply("minimum", abs(x), 700))) ** 2,
    "arcsinh": lambda apply, x, y: 1 / apply("sqrt", 1 + x * x),
    "arccosh": lambda apply, x, y: 1 / apply("sqrt", (x - 1) * (x + 1)),
    "arctanh": lambda apply, x, y: 1 / ((1 - x) * (1 + x)),
    "erf": lambda apply, x, y: 2 / math.sqrt(math.pi) * apply("exp", -x * x),
    "erfc": lambda apply, x, y: -2 / math.sqrt(math.pi) * apply("exp", -x * x),
    "log_ndtr": _log_ndtr_derivative,
    "gammaln": lambda apply, x, y: apply("digamma", x),
    "digamma": lambda apply, x, y: apply("trigamma", x),
    "trigamma": lambda apply, x, y: apply("tetragamma", x),
}


def terms(graph: Graph, value: Node, poles: Container[int] = ()) -> list[Node]:
    """The value, the gradient, then the Hessian's lower triangle by rows. Infinite `poles` stand still."""
    known: list[dict[int, Node]] = [{} for _ in range(graph.n_parameters)]
    gradient = [_differentiate(graph, [value], i, known[i], poles)[0] for i in range(graph.n_parameters)]
    columns = [_differentiate(graph, gradient[j:], j, known[j], poles) for j in range(graph.n_parameters)]
    return [value, *gradient, *(columns[j][i - j] for i in range(graph.n_parameters) for j in range(i + 1))]


def find_poles(graph: Graph, value: Node) -> set[int]:
    """The nodes that a known constant of 0 could make infinite, as a control's dose does to ``ec50 / dose``.

    The curve then has its limit, but its slopes would be infinity times 0.
    """
    of_known, poles = {each.number for each in graph.inputs[graph.n_parameters : -1]}, set[int]()
    for node in ancestors([value]):
        numbers = [each.number for each in node.arguments]
        if not of_known.isdisjoint(numbers):
            of_known.add(node.number)
        is_singular = node.operation in _SINGULAR and numbers[_SINGULAR[node.operation]] in of_known
        if is_singular or (node.operation in _UNBOUNDED and not poles.isdisjoint(numbers)):
            poles.add(node.number)
    return poles


def _differentiate(
    graph: Graph, roots: Sequence[Node], parameter: int, known: dict[int, Node], poles: Container[int]
) -> list[Node]:
    zero = graph.node(0)
    for node in ancestors(roots, lambda node: node.parameters >> parameter & 1 and node.number not in known):
        if node.operation == "log" and node.arguments[0].operation in (*PRODUCTS, "divide"):
            known[node.number] = _log_tangent(graph, node.arguments[0], known)
        elif _is_logistic(node):
            known[node.number] = _logistic_tangent(graph, node, known)
        else:
            inputs = node.arguments[0].arguments[1:] if node.operation == "term" else node.arguments
            known[node.number] = _tangent(graph, node, [known.get(each.number, zero) for each in inputs])
        if node.number in poles:
            known[node.number] = graph.apply("where", abs(node) == math.inf, 0, known[node.number])
    return [known.get(root.number, zero) for root in roots]


def _log_tangent(graph: Graph, product: Node, known: dict[int, Node]) -> Node:
    """Factor by factor, so that the slopes of ``log(x / scale)`` are computed once, not for every row."""
    first, second = (
        graph.apply("times_or_zero", known.get(factor.number, 0), graph.apply("divide", 1, factor))
        for factor in product.arguments
    )
    return graph.apply("subtract" if product.operation == "divide" else "add", first, second)


def _is_logistic(node: Node) -> bool:
    """Whether it is written as ``height / (1 + odds)``, with the odds an exponential or a power."""
    if node.operation != "divide" or node.arguments[1].operation != "add":
        return False
    one, odds = node.arguments[1].arguments
    return one.equals(1) and odds.operation in ("exp", "power")


def _logistic_tangent(graph: Graph, curve: Node, known: dict[int, Node]) -> Node:
    """By the slope of the log odds. That of the odds overflows where a steep curve is simply flat."""
    apply, (height, total) = graph.apply, curve.arguments
    odds = total.arguments[1]
    exponent = odds.arguments[-1]
    log_slope: Operand = known.get(exponent.number, 0)
    if odds.operation == "power":
        base = odds.arguments[0]
        of_base = apply("times_or_zero", known.get(base.number, 0), exponent / base)
        log_slope = apply("times_or_zero", log_slope, apply("log", base)) + of_base
    share = 1 / (1 + apply(odds.operation, *odds.arguments[:-1], -exponent))
    of_height = apply("times_or_zero", known.get(height.number, 0), 1 / total)
    return apply("subtract", of_height, apply("times_or_zero", curve * share, log_slope))


def _tangent(graph: Graph, node: Node, tangents: list[Node]) -> Node:
    operation, apply, arguments = node.operation, graph.apply, node.arguments
    if operation == "input":
        return graph.node(1)
    if operation in PIECEWISE_CONSTANT or operation == "call" or all(each.equals(0) for each in tangents):
        return graph.node(0)
    if operation in ("add", "subtract"):
        return apply(operation, *tangents)
    if operation in PRODUCTS:
        return apply("add", apply(operation, tangents[0], arguments[1]), apply(operation, arguments[0], tangents[1]))
    if operation == "where":
        return apply("where", arguments[0], *tangents[1:])
    if operation in ("minimum", "maximum"):
        return apply("where", apply("less", *arguments), *(tangents if operation == "minimum" else tangents[::-1]))
    total = graph.node(0)
    for index, tangent in enumerate(tangents):
        if not tangent.equals(0):
            # An input that stands still adds nothing, even where the slope is infinite.
            total = apply("add", total, apply("times_or_zero", tangent, partial_derivative(graph, node, index)))
    return total


def partial_derivative(graph: Graph, node: Node, index: int) -> Operand:
    apply, first = graph.apply, node.arguments[0]
    if first.family is not None:  # the node is one of a call's terms
        size, term = first.family.n_parameters, int(node.value)
        if index >= size:
            raise TypeError("a known constant such as trials cannot depend on the parameters")
        larger, smaller = max(term - 1, index), min(term - 1, index)
        return graph.term(first, 1 + index if term == 0 else 1 + size + larger * (larger + 1) // 2 + smaller)
    if node.operation == "divide":
        reciprocal = apply("divide", 1, node.arguments[1])
        return reciprocal if index == 0 else -(node * reciprocal)
    if node.operation in SERIES:
        return apply(node.operation, first, node.arguments[1] + 1)
    if node.operation == "power":
        exponent = node.arguments[1]
        if index == 0:
            return apply("times_or_zero", exponent, apply("power", first, exponent - 1))
        return apply("times_or_zero", node, apply("log", first))
    return _DERIVATIVES[node.operation](apply, first, node)
