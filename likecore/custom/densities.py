"""Families from a user's log-density."""

import hashlib
import pickle
import uuid
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from _likecore.family import Family
from _likecore.tape.declared import support_code
from _likecore.tape.opaque import Opaque
from _likecore.tape.traced import Traced
from likecore.custom.declaration import Declared, Defined, Definition, ranges_of, read_declared, require_new_name
from likecore.custom.differences import OpaqueTerms
from likecore.domains import NONNEGATIVE, POSITIVE, REAL, UNIT, Domain
from likecore.families.base import Seed
from likecore.inputs import Doubles, Shape, as_doubles
from likecore.model import check_known
from likecore.tracing import derivatives
from likecore.tracing.compiler import compile_tape
from likecore.tracing.graph import Graph
from likecore.tracing.run import as_node, trace

Function = Callable[..., Any]

_SUPPORTS = {REAL: "real", POSITIVE: "positive", NONNEGATIVE: "nonnegative", UNIT: "unit"}


class _Extras(NamedTuple):
    log_density: Function
    traced: bool
    start: Any
    rvs: Function | None
    has_logcdf: bool


def family(
    *,
    params: Declared,
    known: Sequence[str] = (),
    discrete: bool = False,
    support: Domain = REAL,
    start: Mapping[str, float] | Function | None = None,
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
    if support not in _SUPPORTS:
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
        native: Family
        if trace:
            tail = None if logcdf is None else _compile(logcdf, list(domains), constants, "logcdf")
            native = Traced(*head, _compile(function, list(domains), constants, "the log-density"), tail)
            identity = hashlib.blake2b(pickle.dumps((native, list(slots), constants))).digest()
        else:
            native, identity = Opaque(*head, OpaqueTerms(function, domains, constants, groups)), uuid.uuid4().bytes
        name, extras = getattr(function, "__name__", "family"), _Extras(function, trace, start, rvs, logcdf is not None)
        return Definition(
            name, Written, True, discrete, domains, constants, (native, slots, groups), (), identity, extras
        )

    return define


def _compile(function: Function, parameters: list[str], constants: tuple[str, ...], what: str) -> Any:
    graph = Graph(len(parameters), len(constants) + 1)
    *named, x = graph.inputs
    value = as_node(graph, trace(function, x, **dict(zip([*parameters, *constants], named, strict=True))), what)
    unused = [name for slot, name in enumerate(parameters) if not value.parameters >> slot & 1]
    if unused and what != "logcdf":
        raise ValueError(f"{what} does not depend on {' or '.join(unused)}, so no data could identify it")
    return compile_tape(graph, derivatives.terms(graph, value))


class Written(Defined):
    """A model of a user's log-density."""

    @property
    def _default_start(self) -> Any:
        return self._definition.extras.start

    @property
    def _python_sampler(self) -> Function | None:
        return None if self._definition.extras.rvs is None else self._draw

    def _check(self, name: str, value: Any) -> Any:
        return check_known(value, name) if name in self._constants else super()._check(name, value)

    def _draws_natively(self) -> bool:
        return False

    def _require_drawable(self) -> None:
        if self._definition.extras.rvs is None:
            raise ValueError(f"{self._name} cannot be sampled: give lc.family a sampler, as rvs=")
        super()._require_drawable()

    def _require_tails(self, purpose: str) -> None:
        extras = self._definition.extras
        if not extras.traced or not (extras.has_logcdf or self._definition.discrete):
            raise ValueError(
                f"{purpose} needs the distribution function of {self._name}: give lc.family logcdf=, with trace=True"
            )

    def _draw(self, rng: Seed, size: Shape) -> Any:
        drawn = as_doubles(
            self._definition.extras.rvs(np.random.default_rng(rng), size, **self._values), "the result of rvs"
        )
        if drawn.shape != size:
            raise ValueError(f"the sampler of {self._name} was asked for shape {size}, but gave {drawn.shape}")
        return drawn

    def _traced_log_density(self, x: Any) -> Any:
        return self._definition.extras.log_density(x, **self._values)

    def _terms(self, x: ArrayLike, order: int) -> Doubles:
        if self._definition.extras.traced:
            return super()._terms(x, order)
        self._require_values(self._values)
        points = as_doubles(x, "x")
        values = as_doubles(
            self._definition.extras.log_density(np.atleast_1d(points).copy(), **self._values), "the log-density"
        )
        if values.size < points.size:
            raise ValueError(f"{self._name} gives only the log-likelihood of a whole sample")
        return values.reshape(1, *(points.shape if values.size == points.size else values.shape))

    def _moments(self) -> Doubles:
        self._require_traced()
        return super()._moments()  # type: ignore[misc, no-any-return]

    def _map(self, *args: Any, **options: Any) -> Any:
        self._require_traced()
        return super()._map(*args, **options)  # type: ignore[misc]

    def _require_traced(self) -> None:
        if not self._definition.extras.traced:
            raise ValueError(f"{self._name} was declared with trace=False, so it has a likelihood and nothing more")
