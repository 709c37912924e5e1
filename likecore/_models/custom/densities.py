"""Families from a user's log-density."""

import hashlib
import uuid
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from _likecore.family import Family
from _likecore.tape.declared import support_code
from _likecore.tape.opaque import Opaque
from _likecore.tape.summed import Summed
from likecore._models.custom.declaration import (
    Declared,
    Definition,
    Function,
    Range,
    Start,
    check_start,
    ranges_of,
    read_declared,
    require_new_name,
)
from likecore._models.custom.differences import OpaqueTerms
from likecore._models.custom.written import Formulas, Written
from likecore._models.domains import NONNEGATIVE, POSITIVE, REAL, UNIT, Domain
from likecore._tracing import derivatives
from likecore._tracing.compiler import compile_tape
from likecore._tracing.graph import Graph, Node, spelling
from likecore._tracing.hoisting import split_logs
from likecore._tracing.run import as_node, trace
from likecore._tracing.sums import summed_terms

_SUPPORTS = {REAL: "real", POSITIVE: "positive", NONNEGATIVE: "nonnegative", UNIT: "unit"}


def family(
    *,
    params: Declared,
    known: Sequence[str] = (),
    discrete: bool = False,
    support: Domain = REAL,
    start: Start = None,
    rvs: Function | None = None,
    logcdf: Function | None = None,
    trace: bool = True,
) -> Callable[[Function], Definition]:
    """Turn the log-density of one observation, written with NumPy, into a family.

    The function gets the observation first, and everything else by keyword. It is called once, on
    traced values, and then runs natively with exact derivatives. Use ``np.where`` in place of ``if``.

    Parameters
    ----------
    params : mapping
        From each name to its range: `REAL`, `POSITIVE`, `NONNEGATIVE`, `UNIT` or an `Interval`; or
        from a tuple of names to `SIMPLEX`. At most 100 parameters.
    known : sequence of str
        Per-observation constants, which a model is given like ``trials``.
    discrete : bool
        Whether the observations are counts.
    support : {REAL, POSITIVE, NONNEGATIVE, UNIT}
        Where continuous observations lie, so that others are refused by name. `UNIT` excludes 0 and 1.
    start : mapping or callable, optional
        The default start of a fit, or a function from a sample to one. Without it, likecore searches.
    rvs : callable, optional
        ``rvs(rng, size, **values)`` draws an array of that shape with a NumPy ``Generator``.
        Sampling, sweeps and the bootstrap need it.
    logcdf : callable, optional
        Written like the log-density. Censoring and truncation of a continuous family need it.
    trace : bool
        If False, the function is plain Python: it gets a whole sample, and returns each log-density or
        their sum. Fits then use numerical derivatives, and call it under the GIL.

    Returns
    -------
    decorator
        The decorated name makes models, as a built-in family does.

    Examples
    --------
    >>> @lc.family(params={"rate": lc.POSITIVE})
    ... def waiting(x, rate):
    ...     return np.log(rate) - rate * x
    >>> round(lc.fit(waiting(), [1, 2, 3]).params["rate"], 6)
    0.5
    """
    domains, named_groups = read_declared(params)
    constants = (known,) if isinstance(known, str) else tuple(known)
    for index, name in enumerate(constants):
        require_new_name(name, [*domains, *constants[:index]])
    start = check_start(start, domains)
    for option, given in (("rvs", rvs), ("logcdf", logcdf)):
        if given is not None and not callable(given):
            raise TypeError(f"{option} must be a function, not {given!r}")
    if not isinstance(support, Domain) or support not in _SUPPORTS:
        raise ValueError("support must be lc.REAL, lc.POSITIVE, lc.NONNEGATIVE or lc.UNIT; for others, use np.where")
    if logcdf is not None and not trace:
        raise ValueError("logcdf= is traced, so it cannot go with trace=False")
    slots = {name: slot for slot, name in enumerate(domains)}
    groups = tuple(np.array([slots[name] for name in group]) for group in named_groups)
    head = (
        support_code("counts" if discrete else _SUPPORTS[support]),
        ranges_of(list(domains.values()), groups),
        len(constants),
    )

    def define(function: Function) -> Definition:
        name = getattr(function, "__name__", "family")
        native: Family
        if trace:
            value = _trace_value(function, domains, constants, "the log-density")
            tail = None if logcdf is None else _trace_value(logcdf, domains, constants, "logcdf")
            formulas: object = [spelling(each) for each in (value, tail) if each is not None]
            native = _compile(head, value, tail, domains)
        else:
            native, formulas = Opaque(*head, OpaqueTerms(function, domains, constants, groups)), name
        return Definition(
            name=name,
            kind=Written,
            univariate=True,
            discrete=discrete,
            parameters=domains,
            constants=constants,
            structure=(native, slots, groups),
            event_shape=(),
            identity=hashlib.blake2b(repr((formulas, head, list(slots), constants)).encode()).digest(),
            start=start,
            extras=Formulas(function, trace, support, rvs, logcdf is not None),
            distinction=None if trace else uuid.uuid4(),  # nothing can tell whether two Python functions agree
        )

    return define


def _trace_value(function: Function, parameters: Mapping[str, Domain], constants: tuple[str, ...], what: str) -> Node:
    graph = Graph(len(parameters), len(constants) + 1)
    *named, x = graph.inputs
    value = as_node(graph, trace(function, x, **dict(zip([*parameters, *constants], named, strict=True))), what)
    unused = [name for slot, name in enumerate(parameters) if not value.parameters >> slot & 1]
    if unused and what != "logcdf":
        raise ValueError(f"{what} does not depend on {' or '.join(unused)}, so no data could identify it")
    return value


def _compile(
    head: tuple[int, list[Range], int], value: Node, tail: Node | None, parameters: Mapping[str, Domain]
) -> Family:
    graph, positive = value.graph, [slot for slot, domain in enumerate(parameters.values()) if domain == POSITIVE]
    terms = derivatives.terms(graph, split_logs(graph, value, positive))
    # The tail keeps its logarithms whole, since it needs its relative accuracy near 0.
    lower_tail = None if tail is None else compile_tape(tail.graph, derivatives.terms(tail.graph, tail))
    return Summed(*head, compile_tape(graph, terms), lower_tail, compile_tape(graph, summed_terms(graph, terms)))
