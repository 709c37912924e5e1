"""Rearranges a log-density's logarithms and sums, so that each evaluation leaves little to do by row.

A gamma log-density becomes two sums of the data alone, and a Weibull one exponential and four sums. Where the
rearranged terms are not finite, the core goes back to the formula as it was written.
"""

from collections import Counter
from collections.abc import Container
from functools import reduce
from itertools import chain
from typing import TypeAlias

from likecore._tracing import derivatives
from likecore._tracing.graph import COMPARISONS, PRODUCTS, Graph, Node, ancestors

# From a product's factors, which differ by row and are named by their numbers, to its coefficient, which does not.
_Polynomial: TypeAlias = dict[tuple[int, ...], Node]

_MOST_NODES, _MOST_PRODUCTS, _MOST_FACTORS = 10_000, 12, 6  # these keep the rearranging linear in the graph's size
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


def summed_terms(graph: Graph, terms: list[Node]) -> list[Node]:
    """Each term's weighted sum over a block of rows."""
    if len(graph.nodes) > _MOST_NODES:
        return [_sum(graph, [term]) for term in terms]
    value = _anchor_logs(graph, terms[0])
    terms = terms if value is terms[0] else derivatives.terms(graph, value)
    return min(_factor(graph, terms), [_sum(graph, [term]) for term in terms], key=_cost)


def _anchor_logs(graph: Graph, value: Node) -> Node:
    """Turns ``log(x / scale)`` into ``log(x / x0) + log(x0 / scale)``, so that the row's part is computed once.

    Taking x0 from the data keeps the digits that ``log(x) - log(scale)`` would lose in large or small units.
    What a comparison reads stays as it is written, since a NaN would vanish there and the sums would look sound.
    """
    nodes = ancestors([value], lambda node: node.by_row and node.parameters)
    comparisons = [node for node in nodes if node.operation in COMPARISONS]
    conditions = [node.arguments[0] for node in nodes if node.operation == "where"]
    compared = {node.number for node in ancestors(comparisons + conditions)}
    changed: dict[int, Node] = {}
    for node in (node for node in nodes if node.number not in compared):
        arguments = tuple(changed.get(each.number, each) for each in node.arguments)
        if node.operation == "log":
            changed[node.number] = _log(graph, arguments[0])
        elif node.operation == "power" and arguments[1].parameters and _is_scaled_data(arguments[0]):
            changed[node.number] = graph.apply("exp", graph.apply("times", arguments[1], _log(graph, arguments[0])))
        else:
            changed[node.number] = graph.intern(node.operation, arguments, node.value, node.family)
    return changed.get(value.number, value)


def _is_scaled_data(node: Node) -> bool:
    return not node.parameters or (
        node.operation in (*PRODUCTS, "divide") and not any(each.by_row and each.parameters for each in node.arguments)
    )


def _log(graph: Graph, node: Node) -> Node:
    if not (node.parameters and node.by_row and _is_scaled_data(node)):
        return graph.apply("log", node)
    data = next(each for each in node.arguments if each.by_row)
    anchor = graph.intern("anchor", (data,))
    at_anchor = graph.intern(node.operation, tuple(anchor if each is data else each for each in node.arguments))
    side = "subtract" if node.operation == "divide" and data is node.arguments[1] else "add"
    return graph.apply(side, graph.apply("log", at_anchor), graph.apply("log", graph.apply("divide", data, anchor)))


def _factor(graph: Graph, terms: list[Node]) -> list[Node]:
    """Takes out of each sum whatever all rows share."""
    nodes = ancestors(terms)
    by_number, one = {node.number: node for node in nodes}, graph.node(1)
    # A difference that is computed by row anyway stays whole, since its two sums could cancel.
    operands = [each for node in nodes if node.by_row and not _is_linear(node) for each in node.arguments]
    whole = {node.number for node in ancestors(operands)}
    forms: dict[int, _Polynomial] = {}
    for node in nodes:
        form: _Polynomial = _expand(graph, node, forms, node.number in whole) if node.by_row else {(): node}
        small = 0 < len(form) <= _MOST_PRODUCTS and max(map(len, form)) <= _MOST_FACTORS
        forms[node.number] = form if small else {(node.number,): one}

    def total(form: _Polynomial) -> Node:
        sums = [(_sum(graph, [by_number[each] for each in factors]), scale) for factors, scale in form.items()]
        # A plain product, since a sum that has underflowed to 0 must not hide an infinite coefficient.
        parts = [each if scale is one else graph.intern("times", (scale, each)) for each, scale in sums]
        return reduce(lambda a, b: graph.apply("add", a, b), parts)

    return [total(forms[term.number]) for term in terms]


def _is_linear(node: Node) -> bool:
    if node.operation in PRODUCTS:
        return not all(each.by_row for each in node.arguments)
    return node.operation in ("add", "subtract") or (node.operation == "divide" and not node.arguments[1].by_row)


def _expand(graph: Graph, node: Node, forms: dict[int, _Polynomial], whole: bool) -> _Polynomial:
    """Empty where the node is a factor in its own right."""
    if not node.parameters or not (node.operation in PRODUCTS or _is_linear(node)):
        return {}
    first, second = (forms[each.number] for each in node.arguments)
    if node.operation == "divide":
        return {factors: graph.apply("divide", scale, second[()]) for factors, scale in first.items()}
    if node.operation in PRODUCTS:  # one side is a single product, since the operands of any other are whole
        return {
            tuple(sorted(these + those)): graph.apply("times", a, b)
            for these, a in first.items()
            for those, b in second.items()
        }
    if whole or _is_shift(node):
        return {}
    return first | {
        factors: graph.apply(node.operation, first.get(factors, 0), scale) for factors, scale in second.items()
    }


def _is_shift(node: Node) -> bool:
    """Like ``x - mu``, which is exact by row however far both are from 0."""
    return any(each.operation == "input" for each in node.arguments)


def _sum(graph: Graph, factors: list[Node]) -> Node:
    """The core multiplies three operands. The data's own factors are multiplied first, and so only once."""
    data = [each for each in factors if not each.parameters]
    operands = [[each] for each in factors if each.parameters]
    if data:
        operands.insert(0, data)
    if len(operands) > 3:
        operands = [list(chain(*operands[:-2])), *operands[-2:]]
    products = [reduce(lambda a, b: graph.intern("times", (a, b)), group) for group in operands]
    return graph.intern("sum", (*products, *[graph.node(1)] * (3 - len(products))))


def _cost(sums: list[Node]) -> int:
    """Of one evaluation: an operation over the rows takes about five times as long as one on a number."""
    return sum(
        5 if node.by_row or node.operation == "sum" else 1 for node in ancestors(sums, lambda node: node.parameters)
    )
