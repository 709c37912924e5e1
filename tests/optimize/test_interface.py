"""What the minimisers accept, refuse and return."""

import ctypes
import math
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import LowLevelCallable
from scipy.optimize import Bounds, OptimizeResult, minimize, minimize_scalar, rosen, rosen_der, rosen_hess

from likecore.optimize import bfgs, brent, nelder_mead, newton

every_method = pytest.mark.parametrize("method", [newton, bfgs, nelder_mead])
START = [-1.2, 1]
DOUBLES = ctypes.POINTER(ctypes.c_double)
VECTOR = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_int, DOUBLES)
VECTOR_AND_DATA = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_int, DOUBLES, ctypes.c_void_p)
FILLER = ctypes.CFUNCTYPE(None, ctypes.c_int, DOUBLES, DOUBLES)
SCALAR = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)


def bowl(v):
    return ((v[0] - v[1]) ** 2 + (v[0] - 2) ** 2 + (v[1] - 3) ** 4) / 10


@every_method
@pytest.mark.parametrize("units", [(1, 1), (1e-7, 1e7)])
def test_numerical_hessian(method, units):
    result = method(lambda v: bowl(v / units), [0, 0], hessian=True)
    assert_allclose(result.hess * np.outer(units, units), [[0.4, -0.2], [-0.2, 0.5]], rtol=1e-5)


@pytest.mark.parametrize("jac", [None, rosen_der])
def test_derivatives_in_a_corner(jac):
    result = bfgs(rosen, [0, 0], jac=jac, bounds=[(None, 0.5), (None, 0.1)], hessian=True)
    assert_allclose(result.jac, rosen_der(result.x), atol=1e-8)
    assert_allclose(result.hess, rosen_hess(result.x), rtol=1e-5)


@every_method
def test_as_a_scipy_method(method):
    result = minimize(lambda v, a: bowl(v - a), [0, 0], args=(1,), method=method, bounds=Bounds(0, 9), tol=1e-7)
    assert isinstance(result, OptimizeResult)
    assert_allclose(result.x, [3.25, 3.5], rtol=1e-6)
    limited = minimize(rosen, START, method=method, options={"maxiter": 3})
    assert (limited.success, limited.status, limited.nit) == (False, 1, 3)
    with pytest.raises(ValueError, match="constraints"):
        minimize(bowl, [0, 0], method=method, constraints={"type": "eq", "fun": sum})
    with pytest.raises(TypeError, match="gtol"):
        minimize(bowl, [0, 0], method=method, options={"gtol": 1})


@pytest.mark.parametrize("where", [{"bounds": (0, 6)}, {"bracket": (2, 2.5)}, {"bracket": (1, 3, 5)}])
def test_as_a_scipy_scalar_method(where):
    assert minimize_scalar(math.cos, method=brent, **where).x == pytest.approx(math.pi)


@every_method
def test_trace_and_callback(method):
    seen = []
    result = method(rosen, START, trace=True, callback=seen.append)
    assert result.path.shape == (result.nit + 1, 2)
    assert_array_equal(result.path[1:], seen)
    assert_array_equal(result.path[-1], result.x)
    assert_array_equal(result.path_values, [rosen(x) for x in result.path])


def test_trace_has_newtons_tangents():
    result = newton(lambda v: 200 * v[0] - 122 * math.log(v[0]), [0.7], trace=True)
    assert_allclose(result.path[1], 2 * 0.7 - 0.7**2 / 0.61, rtol=1e-6)
    assert_allclose(result.gradients, 200 - 122 / result.path, atol=1e-7)
    assert_allclose(result.hessians[:, 0], 122 / result.path**2, rtol=1e-6)


def test_trace_has_every_simplex():
    result = nelder_mead(bowl, [0, 0], trace=True)
    assert result.simplexes.shape == (result.nit + 1, 3, 2)
    assert_array_equal(result.simplexes[:, 0], result.path)
    best, second, worst = result.simplexes[0]
    assert_allclose(result.path[1], 1.5 * (best + second) - 2 * worst)  # an expansion


@every_method
def test_a_callback_can_stop_the_search(method):
    def callback(intermediate_result):
        if intermediate_result.fun < 1:
            raise StopIteration

    result = method(rosen, START, callback=callback)
    assert not result.success
    assert 1e-3 < result.fun < 1


@every_method
@pytest.mark.parametrize("error", [KeyError, KeyboardInterrupt, StopIteration])
def test_an_exception_ends_the_calls(method, error):
    total = method(bowl, [0, 0], hessian=True).nfev
    for last in (1, 2, 30, total - 30, total):
        calls = []

        def fun(v, calls, last):
            calls.append(v)
            if len(calls) == last:
                raise error
            return bowl(v)

        with pytest.raises(error):
            method(fun, [0, 0], (calls, last), hessian=True)
        assert len(calls) == last


@every_method
def test_the_argument_may_be_kept_and_changed(method):
    kept, start = [], np.zeros(2)

    def fun(v):
        value = bowl(v)
        v[:] = len(kept)
        kept.append(v)
        return value

    result = method(fun, start)
    assert_array_equal(result.x, method(bowl, start).x)
    assert [v[0] for v in kept] == list(range(result.nfev))
    assert not start.any()


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: newton(lambda v: math.nan, [1]), ValueError, "nan at the start"),
        (lambda: brent(lambda x: math.nan, (0, 1)), ValueError, "nan at the start"),
        (lambda: newton(lambda v: v, [1, 2]), ValueError, "1 number"),
        (lambda: newton(lambda v: None, [1]), TypeError, "real numbers"),
        (lambda: newton(lambda v: 1j, [1]), TypeError, "real numbers"),
        (lambda: newton(3, [1]), TypeError, "callable"),
        (lambda: newton(rosen, []), ValueError, "x0"),
        (lambda: newton(rosen, [1, math.nan]), ValueError, "x0"),
        (lambda: newton(rosen, START, jac=lambda v: [1]), ValueError, "2 numbers"),
        (lambda: newton(rosen, START, jac=True), TypeError, "gradient"),
        (lambda: newton(rosen, START, bounds=[(0, 1)]), ValueError, "bounds"),
        (lambda: newton(rosen, START, bounds=[(0, 1), (2, 1)]), ValueError, "bounds"),
        (lambda: newton(rosen, START, tol=0), ValueError, "tol"),
        (lambda: bfgs(rosen, START, hess=rosen_hess), ValueError, "hess"),
        (lambda: nelder_mead(rosen, START, jac=rosen_der), ValueError, "jac"),
        (lambda: brent(abs, (1, 1)), ValueError, "bounds"),
        (lambda: newton(SCALAR(abs), [1]), TypeError, "signature"),
        (lambda: brent(SCALAR(abs), (0, 1), args=(1,)), ValueError, "user_data"),
    ],
)
def test_refusals(call, error, words):
    with pytest.raises(error, match=words):
        call()


@every_method
def test_compiled_function_with_user_data(method):
    shift = ctypes.c_double(1)
    fun = VECTOR_AND_DATA(lambda n, x, data: bowl(np.array(x[:n]) - ctypes.cast(data, DOUBLES)[0]))
    result = method(LowLevelCallable(fun, ctypes.cast(ctypes.pointer(shift), ctypes.c_void_p)), [0, 0])
    assert_allclose(result.x, [3.25, 3.5], rtol=1e-6)


def test_compiled_derivatives():
    def filler(function):
        def fill(n, x, out):
            for index, entry in enumerate(function(np.array(x[:n])).flat):
                out[index] = entry

        return FILLER(fill)

    result = newton(VECTOR(lambda n, x: rosen(x[:n])), START, jac=filler(rosen_der), hess=filler(rosen_hess))
    assert_array_equal(result.x, newton(rosen, START, jac=rosen_der, hess=rosen_hess).x)
    assert result.nhev > 0


def test_compiled_scalar_function():
    assert brent(LowLevelCallable(SCALAR(math.cos)), (0, 6)).x == pytest.approx(math.pi)


@pytest.mark.skipif(not hasattr(signal, "setitimer") or not shutil.which("cc"), reason="needs a timer and a compiler")
def test_a_signal_stops_a_compiled_function(tmp_path):
    # A ctypes callback would enter Python, which looks for signals itself.
    source = "#include <unistd.h>\ndouble slow(int n, double *x) { usleep(20000); return x[0] * x[0]; }"
    library = str(tmp_path / "slow.so")
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", library], input=source, text=True, check=True)
    slow = VECTOR(("slow", ctypes.CDLL(library)))
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    began = time.monotonic()
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.1)
        with pytest.raises(KeyboardInterrupt):
            nelder_mead(slow, [1, 1])
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    assert time.monotonic() - began < 2


def test_importing_likecore_leaves_scipy_alone():
    subprocess.run([sys.executable, "-c", "import sys, likecore; assert 'scipy' not in sys.modules"], check=True)
