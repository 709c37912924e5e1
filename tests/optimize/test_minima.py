"""The minimisers find minima that are known in closed form, and claim none where there is none."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import rosen, rosen_der, rosen_hess

from likecore.optimize import bfgs, brent, nelder_mead, newton

every_method = pytest.mark.parametrize("method", [newton, bfgs, nelder_mead])
gradient_methods = pytest.mark.parametrize("method", [newton, bfgs])


def powell(v):
    return (v[0] + 10 * v[1]) ** 2 + 5 * (v[2] - v[3]) ** 2 + (v[1] - 2 * v[2]) ** 4 + 10 * (v[0] - v[3]) ** 4


def brown(v):
    return (v[0] - 1e6) ** 2 + (v[1] - 2e-6) ** 2 + (v[0] * v[1] - 2) ** 2


# The function, a start, the minimum, and how near to it the result must be.
MINIMA = {
    "rosenbrock": (rosen, [-1.2, 1], [1, 1], 1e-6),
    "rosenbrock from afar": (rosen, [-120, 100], [1, 1], 1e-6),
    "tiny values": (lambda v: 1e-30 * rosen(v), [-1.2, 1], [1, 1], 1e-6),
    "huge values": (lambda v: 1e30 * rosen(v), [-1.2, 1], [1, 1], 1e-6),
    "large constant": (lambda v: 1e6 + rosen(v), [-1.2, 1], [1, 1], 1e-3),
    "mixed scales": (lambda v: rosen(v / [1e-6, 1e6]), [-1.2e-6, 1e6], [1e-6, 1e6], [1e-12, 1]),
    "mixed scales from 0": (lambda v: rosen(v / [1e-9, 1e9]), [0, 0], [1e-9, 1e9], [1e-14, 1e4]),
    "tiny start": (rosen, [1e-6, 1e-6], [1, 1], 1e-6),
    "distant start": (lambda v: (v[0] - 1) ** 2, [1e9], [1], 1e-6),
    "narrow and far": (lambda v: math.hypot(1, v[0] - 1e9), [1e9 + 5], [1e9], 1e-4),
    "brown": (brown, [1, 1], [1e6, 2e-6], [1e-1, 1e-12]),
    "quartic": (lambda v: v[0] ** 4, [1], [0], 1e-6),
    "raised quartic": (lambda v: 1 + v[0] ** 4 + v[1] ** 2, [1, 1], [0, 0], 2e-3),
    "powell": (powell, [3, -1, 0, 1], [0, 0, 0, 0], 1e-3),
    "start at the minimum": (lambda v: v @ v, [0, 0], [0, 0], 1e-12),
    "start at a quartic minimum": (lambda v: (v**4).sum(), [0, 0], [0, 0], 1e-12),
    "cancellation": (lambda v: (np.exp(v) - 1 - v).sum(), [1, -2], [0, 0], 1e-6),
    "cancellation from near": (lambda v: 1 - math.cos(v[0]), [1e-6], [0], 1e-7),
    "undefined below 0": (lambda v: 200 * v[0] - 122 * math.log(v[0]) if v[0] > 0 else math.nan, [5], [0.61], 1e-6),
}
NO_MINIMA = {
    "constant": (lambda v: 1.0, [1, 2]),
    "unused coordinate": (lambda v: v[0] ** 2, [1, 2]),
    "flat bottom": (lambda v: max(abs(v[0]) - 1, 0) ** 2, [0.3]),
    "line": (lambda v: v[0], [0]),
    "cubic": (lambda v: v[0] ** 3, [1]),
    "dome": (lambda v: -(v @ v), [0, 0]),
    "saddle": (lambda v: v[0] ** 2 - v[1] ** 2, [1, 0]),
    "saddle between the axes": (lambda v: v @ v - 3 * v[0] * v[1], [0, 0]),
    "cubic between the axes": (lambda v: (v[0] - v[1]) ** 2 + (v[0] + v[1]) ** 3, [0, 0]),
    "decay": (lambda v: np.exp(-v[0]), [0]),
    "raised decay": (lambda v: 1 + np.exp(-v[0]), [0]),
    "slow decay": (lambda v: 1 / (1 + v @ v), [1, 2]),
    "endless valley": (lambda v: (v[0] - v[1]) ** 2 + np.exp(-v[0] - v[1]), [0, 0]),
    "slanted valley": (lambda v: 1 + (0.7 * v[0] - 1.3 * v[1]) ** 2 + np.exp(-v[0] - 0.4 * v[1]), [0.3, 2]),
    "sloping valley": (lambda v: (0.7 * v[0] - 1.3 * v[1]) ** 2 + v[0] + 0.4 * v[1], [0.3, 2]),
    "level valley": (lambda v: 1 + (0.7 * v[0] - 1.3 * v[1]) ** 2, [0.3, 2]),
    "separation": (lambda v: np.logaddexp(0, [v[0] + v[1], -v[0] - 2 * v[1]]).sum(), [0, 0]),
    "pole": (lambda v: np.log(abs(v[0] ** 2 - 2)), [1]),
    "crease": (lambda v: abs(v[0] - 2 * v[1]) + 0.01 * (v[0] + v[1]), [1, 1]),
    "wall": (lambda v: v[0] + 2 * v[1] if v[0] + v[1] > 0 else math.inf, [1, 1]),
}


@every_method
@pytest.mark.parametrize("case", MINIMA)
def test_minimum_is_found(method, case):
    fun, start, minimum, nearness = MINIMA[case]
    result = method(fun, start)
    assert result.success, result
    assert np.all(abs(result.x - minimum) <= nearness), result
    assert result.fun == fun(result.x)


@every_method
@pytest.mark.parametrize("case", NO_MINIMA)
def test_no_minimum_is_no_success(method, case):
    with np.errstate(all="ignore"):
        result = method(*NO_MINIMA[case])
    assert not result.success, result


@every_method
def test_a_start_on_a_saddle_is_left(method):
    result = method(lambda v: (v**4).sum() - 4 * v[0] * v[1], [0, 0])
    assert result.success
    assert_allclose(abs(result.x), 1, rtol=1e-6)


@gradient_methods
def test_a_wrong_gradient_is_not_believed(method):
    result = method(rosen, [-1.2, 1], jac=lambda v: 2 * v)
    assert not result.success or np.allclose(result.x, 1)


@every_method
@pytest.mark.parametrize(
    ("bounds", "minimum"),
    [
        ([(None, 0.5), (None, None)], [0.5, 0.25]),
        ([(-2, 0.5), (0.5, 3)], None),
        ([(2, 3), (5, 6)], None),
        ([(0.5, 0.5), (-9, 9)], [0.5, 0.25]),
        ([(0, 0), (1, 1)], [0, 1]),
        ([(-2, 1), (-2, 1)], [1, 1]),
        ([(-2, 1.0001), (-2, 1.0001)], [1, 1]),
    ],
)
def test_bounds_are_never_crossed(method, bounds, minimum):
    def fun(v):
        assert all((a is None or a <= x) and (b is None or x <= b) for x, (a, b) in zip(v, bounds, strict=True))
        return rosen(v)

    result = method(fun, [-1.2, 1], bounds=bounds, hessian=True)
    assert result.success, result
    if minimum is None:  # on the lower bound of the second coordinate, where the first is stationary
        assert result.x[1] == pytest.approx(bounds[1][0])
        assert abs(rosen_der(result.x)[0]) < 1e-3
    else:
        assert_allclose(result.x, minimum, rtol=1e-6)


@gradient_methods
def test_many_bounds(method):
    rng = np.random.default_rng(1)
    root = rng.normal(size=(40, 30))
    matrix, minimum = root.T @ root, np.maximum(rng.normal(size=30), 0)
    pressure = minimum == 0

    def fun(v):
        pull = matrix @ (v - minimum)
        return pull @ (v - minimum) / 2 + pressure @ v, pull + pressure

    result = method(fun, np.full(30, 3), jac=True, bounds=[(0, None)] * 30)
    assert result.success
    assert_allclose(result.x, minimum, atol=1e-7)


@pytest.mark.parametrize("size", [5, 20, 60])
def test_newton_from_flat_tails(size):
    start = np.random.default_rng(size).uniform(-30, 30, size)
    result = newton(lambda v: np.logaddexp(v, -v).sum(), start, jac=np.tanh, hess=lambda v: np.diag(np.cosh(v) ** -2))
    assert result.success
    assert result.nit < 40
    assert_allclose(result.x, 0, atol=1e-7)


@pytest.mark.parametrize("size", [5, 20, 60])
def test_newton_on_logistic_regression_from_afar(size):
    rng = np.random.default_rng(size)
    design, truth = rng.normal(size=(10 * size, size)), rng.normal(size=size) / size

    def mean(v):
        return (1 + np.tanh(design @ v / 2)) / 2

    result = newton(
        lambda v: (np.logaddexp(0, design @ v) - mean(truth) * (design @ v)).sum(),
        rng.normal(scale=50, size=size),
        jac=lambda v: (mean(v) - mean(truth)) @ design,
        hess=lambda v: design.T * (mean(v) * (1 - mean(v))) @ design,
    )
    assert result.success
    assert result.nit < 50
    assert_allclose(result.x, truth, atol=1e-7)


@gradient_methods
def test_long_rosenbrock_chain(method):
    result = method(rosen, np.full(30, -3), jac=rosen_der, **({"hess": rosen_hess} if method is newton else {}))
    assert result.success
    assert_allclose(rosen_der(result.x), 0, atol=1e-5)


@pytest.mark.parametrize(
    ("fun", "bounds", "minimum"),
    [
        (lambda x: 200 * x - 122 * math.log(x), (0, 2), 0.61),
        (lambda x: 200 * x - 122 * math.log(x), (0, 1e12), 0.61),
        (lambda x: x - 1e-9 * math.log(x), (0, 1), 1e-9),
        (lambda x: x - 1e9 * math.log(x / 1e9), (0, None), 1e9),
        (lambda x: (x + 40) ** 2, (None, 3), -40),
        (lambda x: (x + 40) ** 4, None, -40),
        (lambda x: abs(x - 0.3), (-1, 1), 0.3),
        (math.cos, (0, 6), math.pi),
        (lambda x: x, (1, 2), 1),
        (lambda x: -x, (1, 2), 2),
        (lambda x: x, (0, 2), 0),
    ],
)
def test_brent(fun, bounds, minimum):
    seen = []
    result = brent(lambda x: seen.append(x) or fun(x), bounds, hessian=True)
    assert result.success, result
    assert result.x == pytest.approx(minimum, rel=2e-6, abs=1e-20)
    assert not set(seen) & set(bounds or ())


def test_brent_takes_parabolic_steps():
    assert brent(lambda x: math.exp(x) - 2 * x, (0, 3)).nit < 20


@pytest.mark.parametrize(("fun", "bounds"), [(math.log, (0, 1)), (lambda x: 1, (0, 1)), (lambda x: -x, (0, None))])
def test_brent_without_a_minimum(fun, bounds):
    assert not brent(fun, bounds).success


@every_method
@pytest.mark.parametrize("floor", [0, 5])
def test_a_curved_level_valley_is_flat(method, floor):
    assert method(lambda v: floor + (v[0] * v[1] - 1) ** 2, [3.5, 1]).status == 3
