"""Takes logarithms out of the loop over rows and iterations, where that costs no accuracy."""

from collections import Counter
from collections.abc import Container

from likecore._tracing.graph import Graph, Node, ancestors

_SPLITS = {"divide": "subtract", "times": "add", "times_or_zero": "add"}


def split_logs(graph: Graph, density: Node, positive: Container[int]) -> Node:
    """Turns each summand like ``log(shape / x)`` into ``log(shape) - log(x)``, whose parts are computed once.

    A logarithm that anything multiplies keeps its ratio, which may be there to save digits. `positive` has the
    slots of the parameters that cannot share a minus sign with the data.
    """
    uses = Counter(each.number for node in ancestors([density]) for each in node.arguments)
    changed: dict[int, Node] = {}

    def summand(node: Node) -> Node:
        if node.operation != "log" or uses[node.number] > 1 or node.arguments[0].operation not in _SPLITS:
            return changed.get(node.number, node)
        product = node.arguments[0]
        parameter, other = sorted(product.arguments, key=lambda factor: factor.of_data)
        if parameter.operation != "input" or parameter.value not in positive or other.parameters:
            return node
        return graph.apply(_SPLITS[product.operation], *(graph.apply("log", factor) for factor in product.arguments))

    for node in ancestors([density], lambda node: node.operation in ("add", "subtract")):
        changed[node.number] = graph.apply(node.operation, *map(summand, node.arguments))
    return summand(density)
