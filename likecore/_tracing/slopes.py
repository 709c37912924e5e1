"""Divided differences ``(f(t) - f(root)) / (t - root)``, as formulas that neither cancel nor fail at the root."""

import math
from collections import Counter
from typing import TypeAlias

import numpy as np

from likecore._tracing.derivatives import partial_derivative
from likecore._tracing.graph import COMPARISONS, PRODUCTS, Graph, Node, ancestors
from likecore._tracing.series import EXPREL_RANGE

# From a product's factors, each a node's number and its power, to its coefficient.
_Polynomial: TypeAlias = dict[frozenset[tuple[int, int]], float]

_MOST_PRODUCTS = 16
_WITHOUT_SLOPE = *COMPARISONS, "floor", "digamma", "trigamma", "call", "term"
_SINGULAR_AT_ZERO = {"divide": 1, "log": 0, "sqrt": 0, "power": 0}  # in this operand
_INNER, _OUTER = (math.sqrt(5 + side * 2 * math.sqrt(10 / 7)) / 6 for side in (-1, 1))
_GAUSS = [(0.5, 64 / 225)] + [  # Gauss and Legendre's five points and weights, on [0, 1]
    (0.5 + side * offset, (322 + sign * 13 * math.sqrt(70)) / 1800)
    for offset, sign in ((_INNER, 1), (_OUTER, -1))
    for side in (-1, 1)
]


class Slopes:
    """Of any node, as the node `variable` leaves `root`. None stands for one that is singular there."""

    def __init__(self, variable: Node, root: Node) -> None:
        self.graph: Graph = variable.graph
        self.variable, self.step = variable, variable.apply("subtract", variable, root)
        self._at_root: dict[int, Node | None] = {variable.number: root}
        self._slopes: dict[int, Node | None] = {variable.number: self.graph.node(1)}
        self._polynomials: dict[int, _Polynomial] = {}

    def at_root(self, node: Node) -> Node | None:
        for each in ancestors([node], lambda each: self._may_move(each) and each.number not in self._at_root):
            self._at_root[each.number] = self._substitute(each)
        return self._at_root.get(node.number, node)

    def vanishes(self, node: Node) -> bool:
        """By algebra, and so whatever the data and the other parameters are."""
        value = self.at_root(node)
        return value is not None and value.equals(0)

    def slope(self, node: Node) -> Node | None:
        self.at_root(node)
        for each in ancestors([node], lambda each: self._moves(each) and each.number not in self._slopes):
            self._slopes[each.number] = self._divide(each)
        return self._slopes.get(node.number, self.graph.node(0))

    def _may_move(self, node: Node) -> bool:
        return node.number >= self.variable.number and bool(node.parameters & self.variable.parameters)

    def _moves(self, node: Node) -> bool:
        return self._at_root.get(node.number, node) is not node

    def _substitute(self, node: Node) -> Node | None:
        if not any(map(self._moves, node.arguments)):
            return node
        found = [self._at_root.get(each.number, each) for each in node.arguments]
        if node.operation == "where" and found[0] is not None and found[0].operation == "constant":
            return found[1 if found[0].value else 2]
        values = [each for each in found if each is not None]
        if len(values) < len(found):
            return None
        if node.operation in _SINGULAR_AT_ZERO and values[_SINGULAR_AT_ZERO[node.operation]].equals(0):
            return None
        if node.operation == "power" and values[0].equals(1):
            return values[0]
        value = self._cancel(self.graph.rebuild(node, values))
        return value if math.isfinite(value.value) else None

    def _cancel(self, node: Node) -> Node:
        """A number, if the node's terms cancel to one."""
        for each in ancestors([node], lambda each: each.number not in self._polynomials):
            self._polynomials[each.number] = _expand(each, [self._polynomials[one.number] for one in each.arguments])
        polynomial = self._polynomials[node.number]
        return node if any(polynomial) else self.graph.node(sum(polynomial.values()))

    def _divide(self, node: Node) -> Node | None:
        operation, apply, before = node.operation, self.graph.apply, self._at_root[node.number]
        if before is None or operation in _WITHOUT_SLOPE:
            return None
        plain = apply("divide", node - before, self.step)
        if operation in ("where", "minimum", "maximum", "absolute"):
            return self._of_choice(node, plain)
        starts = [each for one in node.arguments if (each := self.at_root(one)) is not None]
        slopes = [each for one in node.arguments if (each := self.slope(one)) is not None]
        if len(slopes) < len(node.arguments):
            return None
        if operation in ("add", "subtract"):
            return apply(operation, *slopes)
        if operation in PRODUCTS:
            return apply("add", apply(operation, slopes[0], node.arguments[1]), apply(operation, starts[0], slopes[1]))
        if operation == "divide":
            return apply("divide", slopes[0] - before * slopes[1], node.arguments[1])
        if operation == "sqrt":
            return apply("divide", slopes[0], node + before)
        if operation == "power":
            logarithm = apply("log", node.arguments[0])
            exponent = self.slope(apply("times", node.arguments[1], logarithm))
            return None if exponent is None else self._of_exponential(before, exponent, plain)
        if operation in ("exp", "expm1"):
            return self._of_exponential(apply("exp", starts[0]), slopes[0], plain)
        if operation in ("log", "log1p"):
            return self._of_logarithm(node, starts[0], slopes[0], plain)
        return self._of_function(node, starts[0], slopes[0], plain)

    def _of_choice(self, node: Node, plain: Node) -> Node | None:
        """That of the branch, if it is the one chosen at the root too."""
        apply, (first, *others) = self.graph.apply, node.arguments
        if node.operation == "where":
            condition, branches = first, others
        elif node.operation == "absolute":
            condition, branches = apply("less", first, 0), [apply("times", -1, first), first]
        else:
            condition = apply("less", *node.arguments)
            branches = [first, *others] if node.operation == "minimum" else [*others, first]
        at_root, (chosen, other) = self.at_root(condition), map(self.slope, branches)
        if at_root is not None and at_root.operation == "constant":
            chosen, other = (chosen, plain) if at_root.value else (plain, other)
        if at_root is None or chosen is None or other is None:
            return None
        if at_root is condition:
            return apply("where", condition, chosen, other)
        return apply(
            "where", at_root, apply("where", condition, chosen, plain), apply("where", condition, plain, other)
        )

    def _of_exponential(self, before: Node, slope: Node, plain: Node) -> Node:
        apply, change = self.graph.apply, self.step * slope
        return apply("where", abs(change) < EXPREL_RANGE, before * slope * apply("exprel", change, 0), plain)

    def _of_logarithm(self, node: Node, start: Node, slope: Node, plain: Node) -> Node:
        apply, argument = self.graph.apply, node.arguments[0]
        if node.operation == "log1p" and start.equals(0):
            return apply("times", slope, apply("logrel", argument, 0))
        relative = slope / (start + 1 if node.operation == "log1p" else start)
        near = apply("times", relative, apply("logrel", self.step * relative, 0))
        if start.equals(1) and argument.operation in ("add", "subtract") and argument.arguments[0] is start:
            return near  # log(1 + u) has no more digits than u
        return apply("where", abs(self.step * relative) < 0.5, near, plain)

    def _of_function(self, node: Node, start: Node, slope: Node, plain: Node) -> Node:
        """Over a short step, the mean of its derivative."""
        apply, change = self.graph.apply, self.step * slope
        at_points = [(apply(node.operation, start + at * change, *node.arguments[1:]), weight) for at, weight in _GAUSS]
        mean = sum(weight * partial_derivative(self.graph, each, 0) for each, weight in at_points)
        if node.operation in ("arcsin", "arccos", "arctanh", "arccosh"):
            reach = abs(1 - abs(start))  # to the function's nearest singularity
        else:
            reach = {"gammaln": start, "tan": abs(np.cos(start))}.get(node.operation, 1)
        return apply("where", abs(change) <= 0.1 * reach, slope * mean, plain)


def _expand(node: Node, operands: list[_Polynomial]) -> _Polynomial:
    """In the nodes that are no sums or products."""
    terms: list[tuple[frozenset[tuple[int, int]], float]] = [(frozenset({(node.number, 1)}), 1)]
    whole = dict(terms)
    if node.operation == "constant" and math.isfinite(node.value):
        terms = [(frozenset(), node.value)]
    elif node.operation in ("add", "subtract"):
        sign = 1 if node.operation == "add" else -1
        terms = [*operands[0].items(), *((factors, sign * scale) for factors, scale in operands[1].items())]
    elif node.operation in PRODUCTS:
        terms = [(_product(a, b, 1), x * y) for a, x in operands[0].items() for b, y in operands[1].items()]
    elif node.operation == "divide":
        divisor = operands[1] if len(operands[1]) == 1 else {frozenset({(node.arguments[1].number, 1)}): 1}
        terms = [(_product(a, b, -1), x / y) for a, x in operands[0].items() for b, y in divisor.items()]
    total: _Polynomial = {}
    for factors, scale in terms:
        total[factors] = total.get(factors, 0) + scale
    total = {factors: scale for factors, scale in total.items() if scale}
    return total if len(total) <= _MOST_PRODUCTS and all(len(each) <= _MOST_PRODUCTS for each in total) else whole


def _product(
    first: frozenset[tuple[int, int]], second: frozenset[tuple[int, int]], sign: int
) -> frozenset[tuple[int, int]]:
    powers = Counter(dict(first))
    powers.update({number: sign * power for number, power in second})
    return frozenset(item for item in powers.items() if item[1])
