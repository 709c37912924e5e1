"""Many samples that share a design, or are censored, against a Numba loop for that one model or NumPy's `lstsq`."""

from functools import partial

import newton_loops
import numpy as np
import pytest
from scipy.special import expit
from workloads import Comparison, N, censor_on_the_right, estimates, normal_design, slopes

import likecore as lc

SIZES = [(N, 3), (12, 2), (1000, 8)]  # observations and coefficients
OBSERVATIONS = 400_000  # in a batch

fit_many = partial(lc.fit_many, threads=1)


def setting(n, columns):
    """A generator, a design, and the linear predictor of every observation in the batch."""
    rng = np.random.default_rng(1)
    design = normal_design(rng, n, columns)
    return rng, design, np.tile(design[:, 1:] @ slopes(columns), (OBSERVATIONS // n, 1))


def same_estimates(fits, theirs):
    assert (fits.status == "converged").all()
    np.testing.assert_allclose(estimates(fits), theirs, rtol=1e-6, atol=1e-6)


def against_a_loop(model, predictors, loop, *arrays, target):
    """`arrays` are the samples, or their times and events. Those that the loop cannot fit are left out."""
    solved = np.isfinite(loop(*arrays)).all(axis=1)
    assert solved.mean() > 0.98  # a few samples of 12 are separated
    arrays = [each[solved] for each in arrays]

    def ours():
        return fit_many(model, lc.Censored.right(*arrays) if len(arrays) == 2 else arrays[0], predictors=predictors)

    return Comparison(ours, partial(loop, *arrays), same_estimates, solved.sum(), target)


def logistic(n, columns, trials=1):
    rng, design, linear = setting(n, columns)
    rows, loop = (
        rng.binomial(trials, expit(linear - 0.2)),
        partial(newton_loops.logistic, tuple(range(columns)), design, trials=trials),
    )
    return against_a_loop(lc.Binomial(trials=trials), {"p": design}, loop, rows, target=1.5)


def poisson(n, columns):
    rng, design, linear = setting(n, columns)
    rows, loop = rng.poisson(5 * np.exp(linear)), partial(newton_loops.poisson, tuple(range(columns)), design)
    return against_a_loop(lc.Poisson(), {"mu": design}, loop, rows, target=1.5)


def exponential(n, columns):
    rng, design, linear = setting(n, columns)
    rows, loop = rng.exponential(np.exp(linear)), partial(newton_loops.exponential, tuple(range(columns)), design)
    return against_a_loop(lc.Exponential(), {"scale": design}, loop, rows, target=1.5)


def censored_weibull(n):
    rng = np.random.default_rng(1)
    lifetimes = censor_on_the_right(rng, rng.weibull(1.5, (OBSERVATIONS // n, n)))
    return against_a_loop(lc.Weibull(), None, newton_loops.censored_weibull, *lifetimes, target=2)


def weibull_regression(n, columns):
    rng, design, linear = setting(n, columns)
    lifetimes = censor_on_the_right(rng, np.exp(linear) * rng.weibull(1.5, linear.shape))
    loop = partial(newton_loops.weibull_regression, tuple(range(columns)), design)
    return against_a_loop(lc.Weibull(), {"scale": design}, loop, *lifetimes, target=2)


def log_normal_regression(n, columns):
    rng, design, linear = setting(n, columns)
    lifetimes = censor_on_the_right(rng, rng.lognormal(linear, 0.8))
    loop = partial(newton_loops.log_normal_regression, tuple(range(columns)), design)
    return against_a_loop(lc.LogNormal(), {"mu": design}, loop, *lifetimes, target=2)


def least_squares(n, columns, logs=False):
    rng, design, linear = setting(n, columns)
    model, rows = (lc.LogNormal(), rng.lognormal(linear)) if logs else (lc.Normal(), rng.normal(linear))

    def lstsq():
        coefficients, squares, _, _ = np.linalg.lstsq(design, (np.log(rows) if logs else rows).T)
        return coefficients, squares

    def check(fits, theirs):
        same_estimates(fits, np.c_[theirs[0].T, np.sqrt(theirs[1] / n)])

    return Comparison(partial(fit_many, model, rows, predictors={"mu": design}), lstsq, check, len(rows), target=1)


REGRESSIONS = {
    "logistic": logistic,
    "Poisson": poisson,
    "censored Weibull": weibull_regression,
    "censored log-normal": log_normal_regression,
    "linear": least_squares,
}
WORKS = {
    **{f"{name}, {n} by {p}": partial(work, n, p) for name, work in REGRESSIONS.items() for n, p in SIZES},
    **{f"censored Weibull, n={n}": partial(censored_weibull, n) for n, _ in SIZES},
    f"binomial of 20, {N} by 3": partial(logistic, N, 3, trials=20),
    f"exponential, {N} by 3": partial(exponential, N, 3),
    f"log-linear, {N} by 3": partial(least_squares, N, 3, logs=True),
}


@pytest.mark.parametrize("name", WORKS)
def test_fit_many(compare, name):
    compare(f"fit_many, {name}", WORKS[name](), rounds=40)  # a few milliseconds each, so noise can cover several
