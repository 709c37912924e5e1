"""Recognises a mixture that is written as one formula, since it needs more starts than most."""

from likecore._tracing.graph import Node, ancestors


def is_mixture(log_density: Node) -> bool:
    """Whether it has the logarithm of a sum of two terms, each of which depends on both the data and parameters."""
    nodes = ancestors([log_density])
    has_exponential: set[int] = set()
    for node in nodes:
        if node.operation == "exp" or any(each.number in has_exponential for each in node.arguments):
            has_exponential.add(node.number)
    for node in ancestors(each.arguments[0] for each in nodes if each.operation in ("log", "log1p")):
        is_sum = node.operation == "add" and node.number in has_exponential
        is_logaddexp = node.operation == "less"  # which begins by ordering its terms
        if (is_sum or is_logaddexp) and all(each.by_row and each.parameters for each in node.arguments):
            return True
    return False
