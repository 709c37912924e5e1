"""Respells the shares in a formula, such as a logistic curve, so that they neither overflow nor cancel.

A profile follows a curve far beyond the data, to where it has become a step or a power. There ``u / (1 + u)`` is
infinity over infinity, and ``top - top / (1 + u)`` is only rounding, although each has a plain value.
"""

from typing import NamedTuple

from likecore._tracing.graph import PRODUCTS, Node, ancestors


class _Part(NamedTuple):
    """``height * share``, where the share is between 0 and 1."""

    height: Node
    share: Node
    complement: Node


def steady_shares(formula: Node) -> Node:
    graph, changed = formula.graph, dict[int, Node]()
    for node in ancestors([formula], lambda node: node.parameters):
        rebuilt = graph.rebuild(node, [changed.get(each.number, each) for each in node.arguments])
        if rebuilt.operation == "divide":
            rebuilt = _by_odds(rebuilt)
        elif rebuilt.operation in ("add", "subtract"):
            rebuilt = _as_blend(rebuilt)
        changed[node.number] = rebuilt
    return changed.get(formula.number, formula)


def _by_odds(quotient: Node) -> Node:
    """``height * a / (a + b)`` becomes ``height / (1 + b / a)``, with one power or exponential for the odds."""
    numerator, total = quotient.arguments
    if total.operation == "add":
        for own, other in (total.arguments, total.arguments[::-1]):
            height = _cofactor(numerator, own)
            if height is not None and (odds := _odds(other, own)) is not None:
                return quotient.apply("divide", height, 1 + odds)
    return quotient


def _cofactor(product: Node, factor: Node) -> Node | None:
    if product is factor:
        return product.graph.node(1)
    if product.operation in PRODUCTS:
        for one, other in (product.arguments, product.arguments[::-1]):
            if one is factor:
                return other
    return None


def _odds(above: Node, below: Node) -> Node | None:
    """Their quotient, if it is a single power or exponential."""
    if below.operation not in ("exp", "power") or not below.arguments[-1].parameters:
        return None
    *base, exponent = below.arguments
    if above.equals(1):
        return below.apply(below.operation, *base, -exponent)
    if above.operation == below.operation == "exp":
        return below.apply("exp", above.arguments[0] - exponent)
    if above.operation == below.operation and above.arguments[1] is exponent:
        return below.apply("power", above.arguments[0] / base[0], exponent)
    return None


def _as_blend(total: Node) -> Node:
    """``start + (end - start) * share`` is taken from the nearer end, in whichever spelling."""
    apply, is_sum = total.apply, total.operation == "add"
    for start, term in (total.arguments, total.arguments[::-1]) if is_sum else (total.arguments,):
        if start.equals(1) and term.operation == "tanh":
            return apply("divide", 2, 1 + apply("exp", (-2 if is_sum else 2) * term.arguments[0]))
        for factor in () if is_sum else (term, *term.arguments):
            if factor.operation == "exp" and factor.parameters and _cofactor(term, factor) is start:
                return apply("times", -start, apply("expm1", *factor.arguments))
        if (part := _as_part(term)) is None:
            continue
        if part.height is start and not is_sum:
            return apply("times", start, part.complement)
        if part.height.operation == "subtract" and part.height.arguments[is_sum] is start:
            end = part.height.arguments[not is_sum]
            return apply("where", part.share < 0.5, total, end + (start - end) * part.complement)
    return total


def _as_part(term: Node) -> _Part | None:
    one = term.graph.node(1)
    if term.operation in PRODUCTS:
        spellings = [term.arguments, term.arguments[::-1]]
    elif term.operation == "divide":
        spellings = [(one, term), (term.arguments[0], term.apply("divide", 1, term.arguments[1]))]
    else:
        return None
    for height, share in spellings:
        if (complement := _complement(share)) is not None:
            return _Part(height, share, complement)
    return None


def _complement(share: Node) -> Node | None:
    """Of a logistic curve, or of `expit` or `ndtr` as they are traced."""
    if share.operation != "divide" or not share.parameters:
        return None
    apply, (numerator, total) = share.apply, share.arguments
    if numerator.operation == "erfc" and total.equals(2):
        return apply("divide", apply("erfc", -numerator.arguments[0]), 2)
    if total.operation != "add" or not total.arguments[0].equals(1):
        return None
    one, odds = total.arguments
    if numerator.operation == "where" and numerator.arguments[1] is odds and numerator.arguments[2] is one:
        return apply("divide", apply("where", numerator.arguments[0], one, odds), total)
    reciprocal = _odds(one, odds) if numerator is one else None
    return None if reciprocal is None else apply("divide", 1, 1 + reciprocal)
