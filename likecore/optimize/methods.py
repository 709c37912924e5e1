"""The four public minimisers."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from likecore.optimize.callables import Function
from likecore.optimize.region import Bounds, ScalarBounds, box, interval
from likecore.optimize.run import Options, run

if TYPE_CHECKING:
    from scipy.optimize import OptimizeResult


def newton(
    fun: Function,
    x0: ArrayLike,
    args: object = (),
    *,
    jac: "Function | bool | None" = None,
    hess: "Function | None" = None,
    bounds: Bounds = None,
    tol: float | None = None,
    ftol: float | None = None,
    maxiter: int | None = None,
    callback: Callable[..., object] | None = None,
    hessian: bool = False,
    trace: bool = False,
    **others: object,
) -> "OptimizeResult":
    """Minimise a smooth function by Newton-Raphson steps, safeguarded by a line search.

    Parameters
    ----------
    fun : callable, scipy.LowLevelCallable or Numba cfunc
        ``fun(x, *args)`` returns a number. A compiled function runs without the GIL, and has the
        signature ``double (int n, double *x)``, with or without a last ``void *user_data``.
    x0 : array_like
        The start. It is moved inside the bounds.
    args : tuple
        More arguments for Python callables.
    jac, hess : callable, scipy.LowLevelCallable or Numba cfunc, optional
        The gradient and the Hessian; by default, differences that stay within the bounds.
        ``jac=True`` says that `fun` returns ``(value, gradient)``. The compiled signature is
        ``void (int n, double *x, double *out)``, with or without a last ``void *user_data``.
    bounds : sequence of (low, high) or scipy.optimize.Bounds, optional
        Closed bounds. None is no limit, and equal limits fix a coordinate.
    tol : float, default 1e-8
        The precision sought in `x`, relative to each coordinate's size.
    ftol : float, optional
        Stop also once a step, from where the Hessian is positive definite, changes `fun` by less than this.
        That is a success with the status 7, and the function is not then probed around `x`.
    maxiter : int, optional
        By default ``500 * (n + 1)``.
    callback : callable, optional
        Called after each iteration, as ``callback(x)`` or ``callback(intermediate_result)``.
        It may raise StopIteration to end the search.
    hessian : bool
        Whether to return the Hessian at `x` as ``hess``.
    trace : bool
        Whether to keep ``path``, ``path_values``, ``gradients`` and ``hessians``, with a row for the
        start and for each iteration.
    **others
        What `scipy.optimize.minimize` passes to every method. Any that is in use is refused.

    Returns
    -------
    scipy.optimize.OptimizeResult
        With ``x``, ``fun``, ``jac``, ``success``, ``status``, ``message``, ``nit``, ``nfev``,
        ``njev`` and ``nhev``. Success means that the function was seen to rise all around `x`.

    Raises
    ------
    ValueError
        If `fun` is not finite at the start. What the callables raise is passed on.

    Examples
    --------
    The mean of the horse kicks, and its variance:

    >>> result = lc.optimize.newton(lambda v: 200 * v[0] - 122 * np.log(v[0]), [1], bounds=[(0.01, 9)], hessian=True)
    >>> result.x.round(6), (1 / result.hess).round(6)
    (array([0.61]), array([[0.00305]]))
    """
    region = box(x0, bounds)
    options = Options(tol, maxiter, callback, hessian, trace, others, ftol)
    return run("newton", (fun, jac, hess), region, args, options)


def bfgs(
    fun: Function,
    x0: ArrayLike,
    args: object = (),
    *,
    jac: "Function | bool | None" = None,
    bounds: Bounds = None,
    tol: float | None = None,
    maxiter: int | None = None,
    callback: Callable[..., object] | None = None,
    hessian: bool = False,
    trace: bool = False,
    **others: object,
) -> "OptimizeResult":
    """Minimise a smooth function by BFGS, which builds up the curvature from gradients.

    Parameters
    ----------
    fun, x0, args, jac, bounds, tol, maxiter, callback, hessian, **others
        As for `newton`.
    trace : bool
        Whether to keep ``path``, ``path_values`` and ``gradients``.

    Returns
    -------
    scipy.optimize.OptimizeResult
        As for `newton`.

    Examples
    --------
    >>> result = lc.optimize.bfgs(lambda v: (v @ v, 2 * v), [3, 4], jac=True, bounds=[(1, None), (2, 5)])
    >>> result.success, result.x
    (True, array([1., 2.]))
    """
    options = Options(tol, maxiter, callback, hessian, trace, others)
    return run("bfgs", (fun, jac, None), box(x0, bounds), args, options)


def nelder_mead(
    fun: Function,
    x0: ArrayLike,
    args: object = (),
    *,
    bounds: Bounds = None,
    tol: float | None = None,
    maxiter: int | None = None,
    callback: Callable[..., object] | None = None,
    hessian: bool = False,
    trace: bool = False,
    **others: object,
) -> "OptimizeResult":
    """Minimise a function, smooth or not, by the Nelder-Mead simplex.

    Parameters
    ----------
    fun, x0, args, bounds, tol, callback, hessian, **others
        As for `newton`.
    maxiter : int, optional
        By default ``5000 * (n + 1)``.
    trace : bool
        Whether to keep every simplex in ``simplexes``, best vertex first, with that vertex
        in ``path`` and its value in ``path_values``.

    Returns
    -------
    scipy.optimize.OptimizeResult
        As for `newton`, but with ``jac`` only if `hessian` is set.

    Examples
    --------
    >>> result = lc.optimize.nelder_mead(lambda v: abs(v[0] - 1) + abs(v[1] + 2), [0, 0], trace=True)
    >>> result.x.round(6), result.simplexes.shape[1:]
    (array([ 1., -2.]), (3, 2))
    """
    options = Options(tol, maxiter, callback, hessian, trace, others)
    return run("nelder_mead", (fun, None, None), box(x0, bounds), args, options)


def brent(
    fun: Function,
    bounds: ScalarBounds = None,
    args: object = (),
    *,
    bracket: ArrayLike | None = None,
    tol: float | None = None,
    maxiter: int | None = None,
    callback: Callable[..., object] | None = None,
    hessian: bool = False,
    trace: bool = False,
    **others: object,
) -> "OptimizeResult":
    """Minimise a function of one number by golden sections and parabolic steps.

    Parameters
    ----------
    fun : callable, scipy.LowLevelCallable or Numba cfunc
        ``fun(x, *args)`` takes a float. A compiled function has the signature ``double (double x)``,
        with or without a last ``void *user_data``, or one that `newton` accepts.
    bounds : (low, high), optional
        Open bounds, which are never evaluated. None is no limit.
    bracket : two or three numbers, optional
        Where to begin: at the first of two, or the middle of three. The search may leave them.
    args, tol, maxiter, callback, hessian, **others
        As for `newton`.
    trace : bool
        Whether to keep the best point after each iteration in ``path``, and its value in ``path_values``.

    Returns
    -------
    scipy.optimize.OptimizeResult
        As for `nelder_mead`, with floats in place of arrays.

    Examples
    --------
    >>> round(lc.optimize.brent(lambda mu: 200 * mu - 122 * np.log(mu), bounds=(0, 2)).x, 6)
    0.61
    """
    region = interval(bounds, bracket)
    options = Options(tol, maxiter, callback, hessian, trace, others)
    return run("brent", (fun, None, None), region, args, options)
