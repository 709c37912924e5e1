"""Removes a formula's removable singularities, such as that of ``log1p(xi * z) / xi`` at ``xi = 0``.

Wherever a divisor can be 0, each node is written as a power of the distance from that root, times a factor that is
not 0 there. A node in which the negative powers cancel is replaced by what is left, which is the same function.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from likecore._tracing.graph import COMPARISONS, PRODUCTS, Node, ancestors
from likecore._tracing.slopes import Slopes

_MOST_VISITS = 300_000  # of nodes, over all roots
_HIGHEST_ORDER = 3  # of a zero that one sum or function makes
_WIDEST_BAND = 0.01  # around a root, in which a branch counts as a way round it


class _Form(NamedTuple):
    """`value` is ``unit * step**order``. It is `mended` if a singularity has gone from it."""

    value: Node
    order: int
    unit: Node
    mended: bool = False


def take_limits(formula: Node) -> Node:
    """The very same node, if it has no removable singularity."""
    graph, nodes = formula.graph, ancestors([formula])
    uses = Counter(each.number for node in nodes for each in node.arguments)
    divisors = [node.arguments[1] for node in nodes if node.operation == "divide"]
    roots = {(each.number, root.number): (each, root) for divisor in divisors for each, root in _roots(divisor)}
    guards = {each.number for each, _ in roots.values() if each.operation == "where"}
    shared = [pair for pair in roots.values() if uses[pair[0].number] > 1]  # it takes two uses to cancel
    shared.sort(key=lambda pair: pair[0].number)  # a guard comes after what it guards
    current: dict[int, Node] = {}
    mended: set[int] = set()
    for variable, root in shared[: 1 + _MOST_VISITS // len(nodes)]:
        size = len(graph.nodes)
        slopes = Slopes(current.get(variable.number, variable), current.get(root.number, root))
        forms = _Expansion(slopes, guards, mended).forms_in(formula)
        if (whole := forms.get(formula.number)) and whole.mended and whole.value is not formula:
            mended |= {each.value.number for each in forms.values() if each.mended}
            latest = (current.get(node.number, node) for node in nodes)
            values = (forms[each.number].value if each.number in forms else each for each in latest)
            current = {node.number: value for node, value in zip(nodes, values, strict=True)}
            formula = whole.value
        else:
            graph.truncate(size)
    return formula


def _roots(divisor: Node) -> Iterator[tuple[Node, Node]]:
    """Nodes, each with a value at which it makes the divisor 0."""
    graph = divisor.graph
    pending, seen = [(divisor, graph.node(0))], set()
    while pending:
        node, target = pending.pop()
        if not node.parameters or (node.number, target.number) in seen:
            continue
        seen.add((node.number, target.number))
        yield node, target
        if target.operation != "constant" or node.operation in ("input", "term"):
            continue
        first, last = node.arguments[0], node.arguments[-1]
        if node.operation == "add":
            found = [(first, target - last), (last, target - first)]
        elif node.operation == "subtract":
            found = [(first, target + last), (last, first - target)]
        elif node.operation == "where":
            found = [(each, target) for each in node.arguments[1:]]
        elif node.operation in (*PRODUCTS, "divide") and target.equals(0):
            found = [(first, target)] if node.operation == "divide" else [(first, target), (last, target)]
        elif node.operation == "times" and first.operation == "constant":
            found = [(last, target / first)]
        elif node.operation == "power":
            found = [(first, 1), (last, 0)] if target.equals(1) else []
        else:
            trials = (at for at in (0, 1) if graph.apply(node.operation, *[at] * len(node.arguments)) is target)
            found = [(first, at) for at in trials if first is last]
        pending += [(each, graph.node(value)) for each, value in found]


class _Expansion:
    """About one root. `guards` may be there to keep a divisor off it, and `mended` nodes come of other roots."""

    def __init__(self, slopes: Slopes, guards: set[int], mended: set[int]) -> None:
        self.slopes, self.guards, self.mended, self.graph = slopes, guards, mended, slopes.graph
        self.forms = {slopes.variable.number: self._reduced(slopes.variable, 0, slopes.variable, mended=False)}

    def forms_in(self, formula: Node) -> dict[int, _Form]:
        """Of each node that depends on the variable."""
        for node in ancestors([formula], lambda node: node.number > self.slopes.variable.number):
            if node.number not in self.forms and any(each.number in self.forms for each in node.arguments):
                self.forms[node.number] = self._form(node)
        return self.forms

    def _of(self, node: Node) -> _Form:
        return self.forms.get(node.number) or _Form(node, 0, node)

    def _form(self, node: Node) -> _Form:
        operation, apply, operands = node.operation, self.graph.apply, list(map(self._of, node.arguments))
        first, last = operands[0], operands[-1]
        value = self.graph.rebuild(node, [each.value for each in operands])
        mended = node.number in self.mended or any(each.mended for each in operands)
        has_pole = min(first.order, last.order) < 0 or (operation == "divide" and last.order > 0)
        if operation == "power" and last.order < 0:
            base, exponent = node.arguments
            logarithm = apply("times", exponent, apply("log", base))
            exponential = apply("exp", logarithm)
            if self.forms_in(exponential)[logarithm.number].order >= 0:
                return self.forms[exponential.number]
        if operation == "where" and (general := self._without_special_case(node, value)) is not None:
            return general
        if operation in (*PRODUCTS, "divide") and (first.order or last.order):
            order = first.order + (-last.order if operation == "divide" else last.order)
            form = _Form(value, order, apply(operation, first.unit, last.unit), mended)
        elif operation in ("add", "subtract") and has_pole:
            order = min(first.order, last.order)
            unit = apply(operation, *(self._raised(each, order) for each in operands))
            form = self._reduced(value, order, unit, mended=mended)
        else:
            return self._reduced(value, 0, value, mended=mended)
        return form._replace(value=self._raised(form, 0), mended=True) if has_pole and form.order >= 0 else form

    def _raised(self, form: _Form, order: int) -> Node:
        """Its value, divided by the step to a power that is at most its own."""
        return self.graph.apply("times", form.unit, self.slopes.step ** (form.order - order))

    def _reduced(self, value: Node, order: int, unit: Node, *, mended: bool) -> _Form:
        for _ in range(_HIGHEST_ORDER):
            if not self.slopes.vanishes(unit) or (slope := self.slopes.slope(unit)) is None or slope.equals(0):
                break
            order, unit = order + 1, slope
        return _Form(value, order, unit, mended)

    def _without_special_case(self, node: Node, written: Node) -> _Form | None:
        """Of ``where(abs(xi) < 1e-8, limit, general)``, whose limit has the value but not the derivatives."""
        apply, slopes = self.graph.apply, self.slopes
        condition, *branches = node.arguments
        at_root, below, above = (self._holds(condition, side) for side in (0, -1, 1))
        if at_root is None or below is None or above is None or at_root == below == above:
            return None
        special, general = map(self._of, branches if at_root else branches[::-1])
        if node.number in self.guards and below == above and general.order > 0 and not special.value.parameters:
            return general
        if not general.mended:
            return None
        given, limit = slopes.at_root(special.value), slopes.at_root(general.value)
        if given is None or limit is None:
            return None
        value = general.value
        if not slopes.vanishes(special.value - value):  # a branch that is not the limit is meant, and stays
            value = apply("where", abs(given - limit) > 1e-9 * (1 + abs(limit)), written, value)
        if below != above:
            value = apply("where", slopes.step >= 0 if below == at_root else slopes.step <= 0, value, written)
        return general if value is general.value else _Form(value, 0, value, mended=True)

    def _holds(self, condition: Node, side: int) -> bool | None:
        """At the root, or beyond a narrow band on one side of it. None if that depends on anything else."""
        known: dict[int, Node] = {}
        for node in ancestors([condition], lambda node: node.number in self.forms):
            outcome = self._compare(node, side) if node.operation in COMPARISONS else None
            if outcome is not None:
                known[node.number] = outcome
            elif any(each.number in known for each in node.arguments):
                known[node.number] = self.graph.rebuild(node, [known.get(each.number, each) for each in node.arguments])
        result = known.get(condition.number)
        return bool(result.value) if result is not None and result.operation == "constant" else None

    def _compare(self, node: Node, side: int) -> Node | None:
        first, second = node.arguments
        if node.operation == "equal" and any(each.operation in COMPARISONS for each in ancestors(node.arguments)):
            return None  # `~` and `&` compare outcomes
        if node.operation == "equal":
            return self.graph.node(side == 0) if self.slopes.vanishes(first - second) else None
        bound, moving = (first, second) if first.operation == "constant" else (second, first)
        form = self._of(moving.arguments[0] if moving.operation == "absolute" else moving)
        if bound.operation != "constant" or abs(bound.value) > _WIDEST_BAND or form.order <= 0:
            return None
        if moving.operation != "absolute" and form.unit.operation != "constant":
            return None
        sign = abs(side) if moving.operation == "absolute" else side**form.order * (1 if form.unit.value > 0 else -1)
        return self.graph.apply(node.operation, *((bound, sign) if bound is first else (sign, bound)))
