"""Taylor polynomials of log-likelihoods, against mpmath."""

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import likecore as lc

X = [0.8, 2.5, 3.1, 4.0, 7.7]


@lc.family(params={"m": lc.REAL}, support=lc.REAL)
def cauchy(x, m):
    return -np.log1p((x - m) ** 2) - np.log(np.pi)


@lc.family(params={"m": lc.REAL}, support=lc.REAL)
def laplace(x, m):
    return -abs(x - m) - np.log(2)


def censored_lognormal(mu):
    return mp.log(mp.ncdf(mu - mp.log(3))) - (mp.log(2) - mu) ** 2 / 2


@pytest.mark.parametrize(
    ("model", "x", "about", "kernel", "order", "rtol"),
    [
        (lc.Binomial(trials=10), [3], 0.4, lambda p: 3 * mp.log(p) + 7 * mp.log(1 - p), 40, 1e-11),
        (lc.Binomial(trials=10), [0], None, lambda p: 10 * mp.log(1 - p), 20, 1e-11),
        (lc.Binomial(trials=10), [0], 1e-12, lambda p: 10 * mp.log(1 - p), 20, 1e-11),
        (lc.Binomial(trials=10**9), [3], 4e-9, lambda p: 3 * mp.log(p) + (10**9 - 3) * mp.log(1 - p), 20, 1e-11),
        (lc.Poisson(), [2, 5], 300, lambda mu: 7 * mp.log(mu) - 2 * mu, 40, 1e-11),
        (lc.Exponential(), X, 2, lambda scale: -5 * mp.log(scale) - sum(X) / scale, 40, 1e-10),
        (lc.Gamma(scale=1), X, 2, lambda a: a * sum(map(mp.log, X)) - 5 * mp.loggamma(a), 12, 1e-7),
        (cauchy(), X, 3, lambda m: -sum(mp.log(1 + (x - m) ** 2) for x in X), 12, 1e-8),
        (lc.LogNormal(sigma=1), lc.Censored.right([2, 3], [1, 0]), 1, censored_lognormal, 6, 1e-5),
    ],
)
def test_coefficients(model, x, about, kernel, order, rtol):
    polynomial = lc.Likelihood(model, x).taylor(order, about=about)
    with mp.workdps(40):
        expected = np.array(mp.taylor(kernel, polynomial.about, order, chop=False), float)
    assert_allclose(polynomial.coefficients[1:], expected[1:], rtol=rtol)


def test_the_polynomial_and_its_remainder():
    likelihood, p = lc.Likelihood(lc.Binomial(trials=10), [3]), np.array([0.2, 0.45])
    cubic = likelihood.taylor(3)
    steps = p - 0.3
    expected = stats.binom.logpmf(3, 10, 0.3) - steps**2 * 10 / 0.42 + steps**3 * (3 / 0.3**3 - 7 / 0.7**3) / 3
    assert_allclose(cubic(p), expected)
    assert_allclose(cubic.remainder(p), stats.binom.logpmf(3, 10, p) - expected)
    assert_allclose(likelihood.taylor(0)(p), stats.binom.logpmf(3, 10, 0.3))


def test_a_normal_means_series_ends_and_a_kink_nearby_does_no_harm():
    assert_allclose(lc.Likelihood(lc.Normal(sigma=2), X).taylor(8).coefficients[2:], [-5 / 8, *[0] * 6], atol=1e-12)
    assert_allclose(lc.Likelihood(laplace(), X).taylor(4, about=3).coefficients[1:], [1, 0, 0, 0], atol=1e-9)


@pytest.mark.parametrize(
    ("model", "x", "order", "about", "cause"),
    [
        (lc.Normal(), X, 3, None, "one scalar parameter"),
        (lc.Poisson(), [2], 3, 0, "not finite"),
        (lc.Poisson(), [2], 3, -1, "about"),
        (lc.Poisson(), [2], -1, 1, "order"),
        (laplace(), X, 3, 3.1, "only up to order 2"),
        (lc.LogNormal(sigma=1), lc.Censored.right(X, [1, 1, 0, 1, 0]), 60, None, "only up to order"),
    ],
)
def test_refusals_give_the_cause(model, x, order, about, cause):
    with pytest.raises(ValueError, match=cause):
        lc.Likelihood(model, x).taylor(order, about=about)
