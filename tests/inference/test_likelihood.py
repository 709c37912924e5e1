"""The likelihood function and its profiles, for the univariate families."""

import math
import pickle

import numpy as np
import pytest
from scipy import stats

import likecore as lc
from tests.support import exact
from tests.support.checks import assert_same_matrix, close, vector
from tests.support.profiles import OVERDISPERSED, TEN, Reference

examples = pytest.mark.parametrize(
    ("model", "x", "point"),
    [
        (lc.Poisson(), [0, 1, 4], {"mu": 0.5}),
        (lc.Binomial([3, 5, 9]), [0, 4, 2], {"p": 0.3}),
        (lc.NegativeBinomial(), [0, 1, 4], {"mu": 0.5, "dispersion": 0.1}),
        (lc.BetaBinomial([3, 5, 9, 4]), [0, 4, 2, 4], {"p": 0.3, "rho": 0.1}),
        (lc.Normal(), TEN, {"mu": 2, "sigma": 3}),
        (lc.Gamma(), TEN, {"shape": 0.7, "scale": 3}),
        (lc.Weibull(), TEN, {"shape": 1.2, "scale": 3}),
    ],
    ids=str,
)


@examples
def test_values_and_derivatives(model, x, point):
    lik = lc.Likelihood(model, x)
    reference = Reference(lik.fit, x)
    value, score, hessian = exact.derivatives(reference.loglik, point, lik.names)
    drop, information = value - float(reference.maximum), reference.information(**point)
    found = [method(**point) for method in (lik.loglik, lik.likelihood, lik.log_relative, lik.relative)]
    assert found == pytest.approx([value, math.exp(value), drop, math.exp(drop)], rel=1e-12, abs=0)
    assert lik.score(**point) == close(score, 1e-12)
    assert_same_matrix(lik.observed_information(**point), -hessian, 1e-12)
    assert_same_matrix(lik.expected_information(**point), information, 1e-8)
    assert_same_matrix(lik.cramer_rao(**point), np.linalg.inv(information), 1e-8)


@examples
def test_the_quadratic_about_the_maximum_and_elsewhere(model, x, point):
    lik = lc.Likelihood(model, x)
    reference, best = Reference(lik.fit, x), lik.fit.params
    step = vector(point) - vector(best)
    assert lik.quadratic(**point) == close(
        step @ exact.derivatives(reference.loglik, best, lik.names)[2] @ step / 2, 1e-9
    )
    value, score, hessian = exact.derivatives(reference.loglik, point, lik.names)
    expected = value - lik.fit.loglik - score @ step + step @ hessian @ step / 2
    assert lik.quadratic(about=point, **best) == close(expected, 1e-10)


def test_the_quadratic_about_an_edge_keeps_its_slope():
    assert lc.Likelihood(lc.Poisson(), [0, 0]).quadratic(mu=[0, 1.5]) == close([0, -3])


def test_parameters_broadcast():
    lik, mu, sigma = lc.Likelihood(lc.Normal(), TEN), np.array([[1], [2], [3]]), np.array([1, 2, 3, 4])
    assert lik.loglik(mu=mu, sigma=sigma) == close(sum(stats.norm.logpdf(x, mu, sigma) for x in TEN))
    assert lik.score(mu=mu, sigma=sigma)[..., 0] == close(10 * (3.6 - mu) / sigma**2)
    for method in (lik.observed_information, lik.expected_information, lik.cramer_rao):
        assert method(mu=mu, sigma=sigma)[2, 1] == close(method(mu=3, sigma=2))
        assert method(mu=[], sigma=1).shape == (0, 2, 2)


def test_impossible_data_have_likelihood_zero():
    lik = lc.Likelihood(lc.Binomial(3), [1])
    assert lik.relative(p=[0, 1]).tolist() == [0, 0]
    assert lik.profile("p", [0, 1]).loglik.tolist() == [-math.inf] * 2
    assert np.isnan(lik.score(p=0)).all()


def test_an_open_class_is_a_tail():
    lik, tail = lc.Likelihood(lc.Poisson(), lc.FrequencyTable({0: 3, "1+": 5})), -math.expm1(-2)
    assert lik.loglik(mu=2) == lik.loglik(mu=2, kernel=True) == close(-6 + 5 * math.log(tail))
    assert lik.expected_information(mu=2).item() == close(8 * (1 - tail) / tail)
    assert lik.sufficient_statistics()["counts"].tolist() == [3, 5]


def test_data_options():
    frame = {"y": [1, np.nan, 4], "w": [2, 1, 0.5]}
    lik = lc.Likelihood(lc.Poisson(), "y", data=frame, freq_weights="w", nan_policy="omit")
    assert lik.loglik(mu=2) == close(stats.poisson.logpmf([1, 4], 2) @ [2, 0.5])
    assert pickle.loads(pickle.dumps(lik)).loglik(mu=2) == lik.loglik(mu=2)


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (lc.Poisson(), {"nobs": 10, "sum": 36}),
        (lc.Binomial(7), {"trials": 70, "successes": 36}),
        (lc.Normal(), {"nobs": 10, "sum": 36, "sum_of_squares": 158}),
        (lc.Normal(sigma=1), {"nobs": 10, "sum": 36}),
        (lc.Gamma(), {"nobs": 10, "sum": 36, "sum_of_logs": math.log(100800)}),
        (lc.Weibull(shape=2), {"nobs": 10, "sum_of_powers": 158}),
    ],
    ids=str,
)
def test_sufficient_statistics(model, expected):
    assert dict(lc.Likelihood(model, TEN).sufficient_statistics()) == close(expected)


def test_a_profile_is_not_a_slice():
    mu = np.array([[-1e9, 0], [3.6, 50]])
    profile, variance = lc.Likelihood(lc.Normal(), TEN).profile("mu", mu), TEN.var() + (3.6 - mu) ** 2
    assert profile.loglik == close(-5 * (np.log(2 * np.pi * variance) + 1))
    assert profile.log_relative == close(-5 * np.log(variance / TEN.var()))
    assert profile.params["sigma"] == close(variance**0.5)


def test_a_nuisance_parameter_reaches_its_edge():
    x = [2, 3, 3, 4]
    profile = lc.Likelihood(lc.NegativeBinomial(), x).profile("mu", [3.2, 9])
    assert profile.status.tolist() == ["boundary", "converged"]
    assert profile.loglik[0] == close(stats.poisson.logpmf(x, 3.2).sum())
    assert -2 * profile.log_relative[1] == close(Reference(lc.fit(lc.NegativeBinomial(), x), x).lr("mu", 9), 1e-9)


def test_the_profile_of_both_parameters_is_the_crossed_likelihood():
    dispersion, mu = np.array([0.1, 1]), np.array([1, 2, 5])
    profile = lc.Likelihood(lc.NegativeBinomial(), OVERDISPERSED).profile(("dispersion", "mu"), (dispersion, mu))
    size = 1 / dispersion[:, None]
    assert profile.loglik == close(sum(stats.nbinom.logpmf(x, size, size / (size + mu)) for x in OVERDISPERSED))


@pytest.mark.parametrize("n", [1e9, 1e15])
def test_the_relative_profile_of_a_huge_table_keeps_its_digits(n):
    lik = lc.Likelihood(lc.Normal(), lc.FrequencyTable([-1, 1], [n / 2, n / 2]))
    assert lik.profile("mu", [2 / n**0.5]).log_relative == close([-2], 1e-6)


def test_an_empty_grid_has_an_empty_profile():
    assert lc.Likelihood(lc.Normal(), TEN).profile("mu", []).loglik.shape == (0,)


def test_a_likelihood_needs_no_maximum_until_it_is_relative():
    lik = lc.Likelihood(lc.Normal(), [1, 1])
    assert lik.loglik(mu=1, sigma=1) == close(-math.log(2 * math.pi))
    with pytest.raises(ValueError, match="all values are equal"):
        lik.relative(mu=1, sigma=1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda lik: lik.loglik(mu=1), "give a value for sigma"),
        (lambda lik: lik.loglik(mu=1, sgma=1), "did you mean 'sigma'"),
        (lambda lik: lik.score(mu=1, sigma=[1, 0]), "sigma must be positive.*position 1"),
        (lambda lik: lik.profile("sigma", [-1]), "the grid of sigma"),
        (lambda lik: lik.profile(("mu", "mu"), ([1], [2])), "two different names"),
        (lambda lik: lc.Likelihood(lc.Binomial(3), [5]), "5 at position 0"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call(lc.Likelihood(lc.Normal(), TEN))
