"""Inference for multivariate normals, whose margins and correlation have closed-form profiles."""

import math

import numpy as np
import pytest
from scipy import stats

import likecore as lc
from tests.support.checks import close
from tests.support.profiles import CRITICAL, Z, assert_crosses, assert_same_ends


def pairs(n, rho):
    return lc.BivariateNormal(1, -2, 1, 3, rho).rvs(n, rng=1)


def mean_interval(x):
    half = x.std(axis=-2) * math.expm1(CRITICAL / x.shape[-2]) ** 0.5
    return x.mean(axis=-2) - half, x.mean(axis=-2) + half


@pytest.mark.parametrize(("n", "rho"), [(3, 0), (4, 0.99), (6, 0.9999), (30, 0.5)])
@pytest.mark.parametrize("model", [lc.BivariateNormal(), lc.MultivariateNormal()], ids=repr)
def test_a_mean_has_its_margins_profile_interval(model, n, rho):
    x = pairs((30, n), rho)
    name = "mu[0]" if "mu" in model.free else "mu1"
    assert_same_ends(lc.fit_many(model, x).confint(name)[name], np.array(mean_interval(x))[..., 0], x[..., 0].mean(1))


@pytest.mark.parametrize("units", [[1, 1], [1e-30, 1e30]], ids=str)
def test_a_variance_has_its_margins_profile_interval(units):
    x = pairs(8, 0.7) * units
    low, high = lc.fit(lc.MultivariateNormal(), x).confint("cov")["cov"]
    assert low[0, 1] == low[1, 0] < np.cov(x.T, bias=True)[0, 1] < high[0, 1] == high[1, 0]
    for ratio in [*(x.var(axis=0) / np.diag(low)), *(x.var(axis=0) / np.diag(high))]:
        assert_crosses(lambda ratio: 8 * (ratio - 1 - math.log(ratio)), 1, ratio)


@pytest.mark.parametrize(("n", "rho"), [(3, 0), (10, -0.999), (200, 0.5)])
def test_the_correlation(n, rho):
    x = pairs(n, rho)
    fit, r = lc.fit(lc.BivariateNormal(), x), np.corrcoef(x.T)[0, 1]
    for end in fit.confint("rho")["rho"]:
        assert_crosses(lambda rho: n * math.log((1 - rho * r) ** 2 / (1 - rho**2) / (1 - r**2)), r, end)
    fishers = np.tanh(np.arctanh(r) + np.array([-Z, Z]) / n**0.5)
    assert fit.confint("rho", method="wald", link=True)["rho"] == close(fishers, 1e-9)
    for each, null in [(fit, {"rho": 0}), (lc.fit(lc.MultivariateNormal(), x), {"cov[0,1]": 0})]:
        statistics = [each.test(method, **null).statistic for method in ("lr", "score")]
        assert statistics == close([-n * math.log1p(-(r**2)), n * r**2], 1e-7)


def test_the_mean_vector_is_tested_by_hotellings_distance():
    x = pairs(12, 0.5)
    fit, gap = lc.fit(lc.MultivariateNormal(), x), x.mean(axis=0)
    distance = gap @ np.linalg.solve(np.cov(x.T, bias=True), gap)
    for method, each in {"lr": math.log1p(distance), "score": distance / (1 + distance), "wald": distance}.items():
        test = fit.test(method, mu=[0, 0])
        assert (test.statistic, test.df) == close((12 * each, 2), 1e-7)


@pytest.mark.parametrize("null", [0, 30, 1000])
def test_one_mean_is_tested_as_in_its_margin(null):
    x = pairs(30, 0.5)
    expected = 30 * math.log1p((x[:, 0].mean() - null) ** 2 / x[:, 0].var())
    assert lc.fit(lc.MultivariateNormal(), x).test(**{"mu[0]": null}).statistic == close(expected, 1e-9)


def test_three_pairs_cannot_bound_a_mean_by_the_score():
    # The statistic is below the sample size.
    assert lc.fit(lc.BivariateNormal(), pairs(3, 0)).confint("mu1", method="score")["mu1"] == (-math.inf, math.inf)


@pytest.mark.parametrize("covariance", [0.5, 50])
def test_the_profile_of_a_variance_and_a_covariance(covariance):
    # They fix the first margin and the regression slope, and leave the residual variance free.
    x = pairs(30, 0.5)
    first, second = (x - x.mean(axis=0)).T
    residuals = second - covariance * first
    expected = stats.norm.logpdf(first).sum() + stats.norm.logpdf(residuals, scale=residuals.std()).sum()
    profile = lc.Likelihood(lc.MultivariateNormal(), x).profile(("cov[0,0]", "cov[0,1]"), ([1], [covariance]))
    assert profile.loglik.item() == close(expected, 1e-10)


def test_the_likelihood_and_its_bound():
    x, mu, cov = pairs(9, 0.5), np.array([0.5, -1]), np.array([[2, 0.6], [0.6, 5]])
    lik = lc.Likelihood(lc.MultivariateNormal(), x)
    assert lik.loglik(mu=mu, cov=cov) == close(stats.multivariate_normal.logpdf(x, mu, cov).sum())
    assert lik.score(mu=mu, cov=cov)[:2] == close(np.linalg.solve(cov, (x - mu).sum(axis=0)))
    assert 9 * np.diag(lik.cramer_rao(mu=mu, cov=cov)) == close([2, 5, 2 * 2**2, 2 * 5 + 0.6**2, 2 * 5**2])


def test_a_second_piece_near_the_far_edge_is_spanned():
    fit = lc.fit(lc.BivariateNormal(0, 0, 1, 1), [[0.03, -0.24], [-0.34, -0.17], [0.07, -0.39]])
    with pytest.warns(lc.FitWarning, match="pieces"):
        low, _ = fit.confint()["rho"]
    assert low < -0.9
    assert fit.likelihood.log_relative(rho=low) == pytest.approx(-1.920729410347062)
