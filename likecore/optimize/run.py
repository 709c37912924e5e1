"""Checks the options that the methods share, and calls the core."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from _likecore.drivers.minimize import minimize
from likecore._data.inputs import require_whole
from likecore.optimize.callables import ValueAndGradient, callback_for_core, for_core
from likecore.optimize.region import Region
from likecore.optimize.result import final_result

if TYPE_CHECKING:
    from scipy.optimize import OptimizeResult

_SCIPY_OPTIONS = ("jac", "hess", "hessp", "constraints", "disp")


def run(
    method: str,
    functions: tuple[Any, Any, Any],
    region: Region,
    args: Any,
    tol: float | None,
    maxiter: int | None,
    callback: Callable[..., object] | None,
    hessian: bool,
    trace: bool,
    others: dict[str, Any],
) -> "OptimizeResult":
    for name, value in others.items():
        if name not in _SCIPY_OPTIONS:
            raise TypeError(f"{method}() got an unexpected keyword argument {name!r}")
        if value:  # SciPy passes them all, used or not
            raise ValueError(f"{method} does not support {name}")
    if tol is not None and not 0 < tol < 1:
        raise ValueError(f"tol must be between 0 and 1, not {tol!r}")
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
    )
    return final_result(fields)
