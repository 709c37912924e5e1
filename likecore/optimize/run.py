"""Checks the options that the methods share, and calls the core."""

import math
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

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


def run(
    method: str,
    functions: tuple[Function, "Function | bool | None", "Function | None"],
    region: Region,
    args: object,
    tol: float | None,
    maxiter: int | None,
    callback: Callable[..., object] | None,
    hessian: bool,
    trace: bool,
    others: dict[str, object],
    ftol: float | None = None,
) -> "OptimizeResult":
    for name, value in others.items():
        if name not in _SCIPY_OPTIONS:
            raise TypeError(f"{method}() got an unexpected keyword argument {name!r}")
        if value:  # SciPy passes them all, used or not
            raise ValueError(f"{method} does not support {name}")
    if tol is not None and not 0 < tol < 1:
        raise ValueError(f"tol must be between 0 and 1, not {tol!r}")
    if ftol is not None and not 0 < ftol < math.inf:
        raise ValueError(f"ftol must be positive and finite, not {ftol!r}")
    if maxiter is None:
        maxiter = (5000 if method == "nelder_mead" else 500) * (len(region.start) + 1)
    else:
        maxiter = min(require_whole(maxiter, "maxiter", 0), sys.maxsize)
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
        1e-8 if tol is None else max(tol, 1e-15),
        maxiter,
        None if callback is None else callback_for_core(callback),
        trace,
        hessian,
        ftol or 0,
    )
    return as_result(fields | {"success": fields["status"] in _SUCCESSES, "message": _MESSAGES[fields["status"]]})
