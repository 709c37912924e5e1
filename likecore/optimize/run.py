"""Checks the options that the methods share, and calls the core."""

import math
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from _likecore.drivers.minimize import minimize
from likecore._base.checks import require_whole
from likecore.optimize.callables import Function, ValueAndGradient, as_result, callback_for_core, for_core
from likecore.optimize.region import Region

if TYPE_CHECKING:
    from scipy.optimize import OptimizeResult

_SCIPY_OPTIONS = ("jac", "hess", "hessp", "constraints", "disp")
_MESSAGES = (  # in the order of the core's Ending
    "converged: the function rises in every direction tried",
    "not converged: the iteration limit was reached; raise maxiter, or start again from x",
    "not converged: the search stalled; check any jac and hess, or use nelder_mead if the function is not smooth",
    "not converged: the function is flat here in some direction; try another start, or fix what has no effect",
    "not converged: the function falls without end, so it seems to have no minimum",
    "not converged: the function is NaN or infinite right beside x; give bounds that keep it defined",
    "not converged: the callback raised StopIteration",
    "converged: a step changed the function by less than ftol",
)
_SUCCESSES = 0, 7


class Options(NamedTuple):
    """As the user gave them. `others` are the keywords that the method does not name."""

    tol: float | None
    maxiter: int | None
    callback: Callable[..., object] | None
    hessian: bool
    trace: bool
    others: dict[str, object]
    ftol: float | None = None


def run(
    method: str,
    functions: tuple[Function, "Function | bool | None", "Function | None"],
    region: Region,
    args: object,
    options: Options,
) -> "OptimizeResult":
    _require_valid(method, options)
    if options.maxiter is None:
        maxiter = (5000 if method == "nelder_mead" else 500) * (len(region.start) + 1)
    else:
        maxiter = min(require_whole(options.maxiter, "maxiter", 0), sys.maxsize)

    fun, jac, hess = functions
    if jac is True:
        both = ValueAndGradient(fun)
        fun, jac = both.value, both.gradient
    callables = (
        for_core(fun, "fun"),
        None if jac is None or jac is False else for_core(jac, "jac"),
        None if hess is None else for_core(hess, "hess"),
    )
    fields = minimize(
        method,
        callables,
        args if isinstance(args, tuple) else (args,),
        *region,
        1e-8 if options.tol is None else max(options.tol, 1e-15),
        maxiter,
        None if options.callback is None else callback_for_core(options.callback),
        options.trace,
        options.hessian,
        options.ftol or 0,
    )
    return as_result(fields | {"success": fields["status"] in _SUCCESSES, "message": _MESSAGES[fields["status"]]})


def _require_valid(method: str, options: Options) -> None:
    for name, value in options.others.items():
        if name not in _SCIPY_OPTIONS:
            raise TypeError(f"{method}() got an unexpected keyword argument {name!r}")
        if value:  # SciPy passes them all, used or not
            raise ValueError(f"{method} does not support {name}")
    if options.tol is not None and not 0 < options.tol < 1:
        raise ValueError(f"tol must be between 0 and 1, not {options.tol!r}")
    if options.ftol is not None and not 0 < options.ftol < math.inf:
        raise ValueError(f"ftol must be positive and finite, not {options.ftol!r}")
