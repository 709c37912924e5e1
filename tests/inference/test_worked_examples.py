"""The published figures for binomial counts, Geissler's families, the horse kicks and the bottles."""

import numpy as np
import pytest
from scipy import stats

import likecore as lc
from tests.support.checks import vector
from tests.support.profiles import METHODS


def ten_digits(expected):
    return pytest.approx(np.array(expected), rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("x", "trials", "summary", "wald", "score", "profile"),
    [
        (2, 20, (222.2222222, 0.06708203932, -6.501659468, 0.2851798071),
         (-0.03147838109, 0.2314783811), (0.02786648121, 0.3010336452), (0.01736008662, 0.2779423745)),
        (10, 20, (80, 0.1118033989, -13.86294361, 0.176197052),
         (0.2808693649, 0.7191306351), (0.2992980082, 0.7007019918), (0.29098246, 0.70901754)),
        (18, 20, (222.2222222, 0.06708203932, -6.501659468, 0.2851798071),
         (0.7685216189, 1.031478381), (0.6989663548, 0.9721335188), (0.7220576255, 0.9826399134)),
        (3, 10, (47.61904762, 0.1449137675, -6.108643021, 0.266827932),
         (0.01597423491, 0.5840257651), (0.1077912674, 0.6032218525), (0.08455865498, 0.6065390309)),
    ],
)  # fmt: skip
def test_single_binomial_counts(x, trials, summary, wald, score, profile):
    fit, p = lc.fit(lc.Binomial(trials), [x]), x / trials
    lik = fit.likelihood
    found = lik.observed_information(p=p).item(), fit.se["p"], lik.loglik(p=p, kernel=True), lik.likelihood(p=p)
    assert found == ten_digits(summary)
    assert np.array([fit.confint(method=method)["p"] for method in METHODS]) == ten_digits([profile, score, wald])


def test_thumbtack():
    lik = lc.Likelihood(lc.Binomial(10), [3])
    assert lik.likelihood(p=[0.2, 0.3, 0.4]) == ten_digits([0.201326592, 0.266827932, 0.214990848])
    methods = lik.score, lik.observed_information, lik.expected_information, lik.log_relative, lik.quadratic
    assert [method(p=0.2).item() for method in methods] == ten_digits(
        [6.25, 85.9375, 62.5, -0.281675576, -0.2380952381]
    )
    root = lik.observed_information(p=0.3).item() ** 0.5
    assert [root * (0.2 - 0.3), -lik.score(p=0.2).item() / root] == ten_digits([-0.6900655593, -0.9057110466])
    low, high = (np.log(end / (1 - end)) for end in lik.fit.confint(method="wald", link=True)["p"])
    assert [(low + high) / 2, (2 * 1.959963985 / (high - low)) ** 2] == ten_digits([-0.8472978604, 2.1])


def test_geissler_binomial():
    fit = lc.fit(lc.Binomial(12), lc.datasets.geissler_boys())
    assert fit.confint()["p"] == ten_digits([0.5155994216, 0.5228293271])
    assert fit.likelihood.cramer_rao(**fit.params).item() == ten_digits(3.401891279e-6)
    assert fit.likelihood.sufficient_statistics() == {"trials": 73380, "successes": 38100}
    tests = [fit.test(method, p=0.5) for method in ("wald", "score", "lr")]
    assert [test.statistic for test in tests] == ten_digits([108.5331432, 108.3728536, 108.3995449])
    assert [test.pvalue for test in tests] == ten_digits([2.053870342e-25, 2.2268693e-25, 2.197082011e-25])
    boys = fit.distribution
    assert [boys.sf(7), boys.cdf(7) - boys.cdf(4)] == ten_digits([0.2331193203, 0.6080327658])


def test_geissler_overdispersion_takes_half_the_tail():
    test = lc.fit(lc.BetaBinomial(12), lc.datasets.geissler_boys()).test(rho=0)
    assert [test.statistic, test.df, test.pvalue] == ten_digits([82.60157805, 1, 5.018845035e-20])
    assert "edge" in test.reference


def test_horse_kicks():
    lik = lc.Likelihood(lc.Poisson(), lc.datasets.horse_kicks())
    assert [lik.loglik(mu=0.61), lik.loglik(mu=0.61, kernel=True)] == ten_digits([-206.1067215, -182.3041513])
    assert 1 / lik.observed_information(mu=0.61).item() == ten_digits(0.00305)
    assert lik.fit.confint()["mu"] == ten_digits([0.5080629446, 0.7247374405])
    assert lik.fit.distribution.cdf(1) == ten_digits(0.8747948992)


@pytest.mark.parametrize("method", METHODS)
def test_bottles_with_known_variance(method):
    lik = lc.Likelihood(lc.Normal(sigma=1), lc.datasets.bottles())
    assert [lik.loglik(mu=5.3), lik.likelihood(mu=5.3)] == ten_digits([-3.5468156, 0.0288162562])
    at_four = lik.score(mu=4), lik.observed_information(mu=4), lik.expected_information(mu=4)
    assert [each.item() for each in at_four] == ten_digits([3.9, 3, 3])
    assert lik.fit.confint(method=method)["mu"] == ten_digits([4.168414266, 6.431585734])


def test_bottles_with_unknown_variance():
    fit = lc.fit(lc.Normal(), lc.datasets.bottles())
    sigma, ends = fit.params["sigma"], fit.confint()
    to_variance = np.array([1, 2 * sigma])
    assert [sigma**2, fit.loglik] == ten_digits([0.5266666667, -3.295034437])
    information = np.diag(fit.likelihood.observed_information(**fit.params))
    assert information / to_variance**2 == ten_digits([5.696202532, 5.407787214])
    assert vector(fit.se) * to_variance == ten_digits([0.418993503, 0.4300215326])
    assert ends["mu"] == ten_digits([4.130177395, 6.469822605])
    assert np.square(ends["sigma"]) == ten_digits([0.1485062823, 4.593509367])
    sliced = lc.fit(lc.Normal(sigma=sigma), lc.datasets.bottles())
    assert sliced.confint()["mu"] == ten_digits([4.478787824, 6.121212176])


def test_a_thousand_normal_draws_underflow_only_the_likelihood():
    x = np.random.default_rng(1).normal(4, 1, 1000)
    lik = lc.Likelihood(lc.Normal(), x)
    assert lik.expected_information(mu=4, sigma=1) / [1, 4] == ten_digits(np.diag([1000, 500]))
    assert lik.likelihood(mu=4, sigma=1) == 0
    drop = (stats.norm.logpdf(x, 4, 1) - stats.norm.logpdf(x, x.mean(), x.std())).sum()
    assert lik.relative(mu=4, sigma=1) == ten_digits(np.exp(drop))
    assert lik.profile("mu", 4).params["sigma"] ** 2 == ten_digits(x.var() + (x.mean() - 4) ** 2)
