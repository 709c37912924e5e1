"""A bound on a formula's rounding, as more nodes of its graph: Wilkinson's running error analysis."""

import sys

from likecore._tracing.derivatives import PIECEWISE_CONSTANT, partial_derivative
from likecore._tracing.graph import PRODUCTS, Node, ancestors


def rounding_of(formula: Node) -> Node:
    """To first order. What depends on the data alone is rounded alike for all parameters, and does not count."""
    graph, errors = formula.graph, dict[int, Node]()
    exact = graph.node(0)
    for node in ancestors([formula], lambda node: node.parameters):
        operands = node.arguments[0].arguments[1:] if node.operation == "term" else node.arguments
        errors[node.number] = _error(node, [errors.get(each.number, exact) for each in operands])
    return graph.apply("times", sys.float_info.epsilon / 2, errors[formula.number])


def _error(node: Node, inherited: list[Node]) -> Node:
    """In units of the rounding of 1."""
    graph, operation = node.graph, node.operation
    if operation in ("input", "call", *PIECEWISE_CONSTANT):
        return graph.node(0)
    if operation == "where":
        return graph.apply("where", node.arguments[0], *inherited[1:])
    if operation in ("minimum", "maximum"):
        return graph.apply("where", node == node.arguments[0], *inherited)
    total = graph.apply("absolute", node)
    for index, error in enumerate(inherited):
        if error.equals(0):
            continue
        if operation not in ("add", "subtract"):
            slope = node.arguments[1 - index] if operation in PRODUCTS else partial_derivative(graph, node, index)
            error = graph.apply("times_or_zero", error, graph.apply("absolute", slope))
        total = graph.apply("add", total, error)
    return total
