"""Results in SciPy's form."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from scipy.optimize import OptimizeResult

_MESSAGES = (  # in the order of the core's Ending
    "converged: the function rises in every direction tried",
    "not converged: the iteration limit was reached; raise maxiter, or start again from x",
    "not converged: the search stalled; check any jac and hess, or use nelder_mead if the function is not smooth",
    "not converged: the function is flat here in some direction; try another start, or fix what has no effect",
    "not converged: the function falls without end, so it seems to have no minimum",
    "not converged: the function is NaN or infinite right beside x; give bounds that keep it defined",
    "not converged: the callback raised StopIteration",
)


def as_result(fields: dict[str, Any]) -> "OptimizeResult":
    import scipy.optimize

    return scipy.optimize.OptimizeResult(fields)  # type: ignore[call-arg]  # it is a dict, though its stub is not


def final_result(fields: dict[str, Any]) -> "OptimizeResult":
    return as_result(fields | {"success": fields["status"] == 0, "message": _MESSAGES[fields["status"]]})
