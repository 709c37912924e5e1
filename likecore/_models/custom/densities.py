"""Families from a user's log-density."""

import hashlib
import uuid
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from _likecore.tape.untraced import Untraced
from likecore._base.turns import in_turn
from likecore._base.types import Mask, Numbers, UserFunction, Value
from likecore._models.custom import declaration
from likecore._models.custom.declaration import ENDS, Definition
from likecore._models.custom.differences import OpaqueTerms
from likecore._models.custom.kernels import Computation, trace_family
from likecore._models.custom.roles import find_roles
from likecore._models.custom.written import Formulas, Written
from likecore._models.domains import COUNT, NONNEGATIVE, OPEN_UNIT, POSITIVE, REAL, UNIT, Domain
from likecore._models.layout import Arrangement
from likecore._models.model import Declared
from likecore._models.specification import CORE_SUPPORTS, Constant, Identity, Specification, Start, Support

_SUPPORTS = REAL, POSITIVE, NONNEGATIVE, UNIT


class _Flags(Domain):
    def contains(self, values: Numbers) -> Mask:
        return np.isin(values, (0, 1))


_FLAG = _Flags(0, 1, True, "0 or 1, since the formula applies &, |, ^ or ~ to it")


def family(
    *,
    params: Declared,
    known: Sequence[str] = (),
    discrete: bool = False,
    support: Domain = REAL,
    roles: Mapping[str, str] | None = None,
    start: Start = None,
    rvs: UserFunction | None = None,
    logcdf: UserFunction | None = None,
    trace: bool = True,
) -> Callable[[UserFunction], Definition]:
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
    roles : mapping, optional
        From a parameter's name to its part: ``"mean"``, ``"location"``, ``"intercept"``, ``"log_location"``,
        ``"scale"``, ``"rate"`` or ``"shape"``. Exposure multiplies the mean, or else the location or scale. By default
        these are worked out from the density. A parameter or a known constant may also be the support's
        ``"lower_end"`` or ``"upper_end"``, beyond which the density is 0.
    start : mapping or callable, optional
        The default start of a fit, or a function from a sample to one. Without it, likecore searches.
    rvs : callable, optional
        ``rvs(rng, size, **values)`` draws an array of that shape with a NumPy ``Generator``.
        Without it, a traced family samples by inversion, which is slower, and much slower without `logcdf`.
    logcdf : callable, optional
        Written like the log-density. Censoring and truncation of a continuous family need it.
    trace : bool
        If False, the function is plain Python: it gets a whole sample, and returns each log-density or
        their sum. Fits then use numerical derivatives, and call it from one thread at a time.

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
    domains, named_groups = declaration.read_declared(params)
    constants = (known,) if isinstance(known, str) else tuple(known)
    for index, name in enumerate(constants):
        declaration.require_new_name(name, [*domains, *constants[:index]])
    start = declaration.check_start(start, domains)
    for option, given in (("rvs", rvs), ("logcdf", logcdf)):
        if given is not None and not callable(given):
            raise TypeError(f"{option} must be a function, not {given!r}")
    if not isinstance(support, Domain) or support not in _SUPPORTS:
        raise ValueError("support must be lc.REAL, lc.POSITIVE, lc.NONNEGATIVE or lc.UNIT; for others, use np.where")
    if logcdf is not None and not trace:
        raise ValueError("logcdf= is traced, so it cannot go with trace=False")
    declared = declaration.read_roles(roles, domains, constants, ends=True)
    lower, upper = (tuple(name for name in (*domains, *constants) if declared.get(name) is end) for end in ENDS)
    slots = {name: slot for slot, name in enumerate(domains)}
    groups = tuple(np.array([slots[name] for name in group]) for group in named_groups)
    interval = COUNT if discrete else support
    if interval == UNIT:
        interval = OPEN_UNIT
    head = int(CORE_SUPPORTS[interval]), declaration.ranges_of(list(domains.values()), groups), len(constants)

    def define(function: UserFunction) -> Definition:
        name = getattr(function, "__name__", "family")
        density, by_family = _between_ends(function, lower, upper, -np.inf), _ByFamily()
        if trace:
            tail = logcdf and _between_ends(logcdf, lower, upper, 0.0)
            computed = trace_family(density, tail, domains, constants, discrete)
            sampler, first = rvs, start
        else:
            terms = OpaqueTerms(by_family, domains, constants, groups)
            kernel = partial(Untraced, function=partial(in_turn, terms))  # a whole stencil, as threads hand over slowly
            computed = Computation(kernel, formulas=(name, lower, upper) if lower or upper else name)
            sampler = rvs and partial(in_turn, rvs)
            first = partial(in_turn, start) if callable(start) else start
        columns = [Constant(each, _FLAG if each in computed.flags else REAL, declared.get(each)) for each in constants]
        digest = hashlib.blake2b(repr((computed.formulas, head, list(slots), constants)).encode()).digest()
        specification = Specification(
            name=name,
            parameters=declaration.declare_parameters(domains, declared),
            constants=tuple(columns),
            support=Support(interval, lower, upper),
            kernel=computed.kernel,
            arrange=partial(Arrangement, slots, groups),
            row_cost=declaration.ROW_COST,
            start=first,
            opaque=not trace,
            draws_natively=False,
            has_sampler=rvs is not None,
            lacks_tails=None if trace and (discrete or logcdf is not None) else name,
            sums_tails=trace and discrete and logcdf is None,
            # Nothing can tell whether two Python functions agree.
            identity=Identity(digest, None if trace else uuid.uuid4()),
            switches=computed.switches,
            find_roles=find_roles,
        )
        by_family.definition = Formulas(specification, Written, density, sampler)
        return by_family.definition

    return define


class _ByFamily:
    """Calls a log-density through its family, which can be pickled. The function cannot: the family took its name."""

    definition: Formulas

    def __call__(self, x: Value, /, **values: Value) -> Value:
        return self.definition.log_density(x, **values)


def _between_ends(function: UserFunction, lower: Sequence[str], upper: Sequence[str], above: float) -> UserFunction:
    """`function`, but -inf below the lower ends, and `above` beyond the upper ones."""

    def bounded(x: Value, /, **values: Value) -> Value:
        result = function(x, **values)
        is_sum = isinstance(x, np.ndarray) and np.size(result) < x.size  # which an untraced function may return
        outside = [(x < values[name], -np.inf) for name in lower] + [(x > values[name], above) for name in upper]
        for beyond, value in outside:
            result = np.where(np.any(beyond) if is_sum else beyond, value, result)
        return result

    return bounded if lower or upper else function
