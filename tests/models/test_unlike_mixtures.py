"""Mixtures of different families."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

import likecore as lc
from tests.support import own_models

GRID = (np.arange(60) + 0.5) / 60
# The components, their data, and from the free values the SciPy laws. The first 60 values are the first component's.
CASES = {
    "lifetimes": (
        [lc.LogNormal(), lc.Weibull()],
        [stats.lognorm(0.3, scale=2), stats.weibull_min(8, scale=5)],
        lambda mu, sigma, shape, scale: [stats.lognorm(sigma, scale=np.exp(mu)), stats.weibull_min(shape, scale=scale)],
    ),
    "other supports": (
        [lc.Gamma(), lc.Normal()],
        [stats.gamma(9), stats.norm(0, 2)],
        lambda shape, scale, mu, sigma: [stats.gamma(shape, scale=scale), stats.norm(mu, sigma)],
    ),
    "counts": (
        [lc.Binomial(trials=4), lc.Poisson()],
        [stats.binom(4, 0.4), stats.poisson(9)],
        lambda p, mu: [stats.binom(4, p), stats.poisson(mu)],
    ),
    "a formula": (
        [lc.Normal(), own_models.waiting()],
        [stats.norm(6, 0.5), stats.expon()],
        lambda mu, sigma, rate: [stats.norm(mu, sigma), stats.expon(scale=1 / rate)],
    ),
}


def density(law, x):
    return law.pmf(x) if hasattr(law, "pmf") else law.pdf(x)


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("is_censored", [False, True])
def test_the_fit_is_the_maximum_that_holds_each_part(name, is_censored):
    components, truths, laws = CASES[name]
    x = np.concatenate([truths[0].ppf(GRID), truths[1].ppf(GRID[::2])])
    end = np.quantile(x, 0.9, method="lower") if is_censored else np.inf

    def loglik(*parts, weight):
        rows = [np.where(x <= end, density(law, x), law.sf(end)) for law in parts]
        return np.log(weight * rows[0] + (1 - weight) * rows[1]).sum()

    def at(point):
        return loglik(*laws(*point[:-1]), weight=point[-1])

    fit = lc.fit(lc.Mixture(components), lc.Censored.right(np.minimum(x, end), x <= end) if is_censored else x)
    point, errors = (np.hstack(list(each.values()))[:-1] for each in (fit.params, fit.se))
    assert fit.status == "converged"
    assert fit.loglik == pytest.approx(at(point), rel=1e-11)
    assert fit.loglik > loglik(*truths, weight=2 / 3)
    assert_allclose(optimize.approx_fprime(point, at, 1e-5 * errors) * errors, 0, atol=1e-3)


def test_it_is_a_distribution():
    d = lc.Mixture([lc.Gamma(2, 3), lc.Beta(2, 5), lc.Gamma(30, 1)], [0.2, 0.3, 0.5])
    laws, x = [stats.gamma(2, scale=3), stats.beta(2, 5), stats.gamma(30)], [0.3, 4, 40]

    def mixed(method, *at):
        return d.weights @ np.array([getattr(law, method)(*at) for law in laws])

    assert_allclose([d.pdf(x), d.cdf(x), d.ppf(mixed("cdf", x))], [mixed("pdf", x), mixed("cdf", x), x])
    assert_allclose([d.mean(), d.var() + d.mean() ** 2], [mixed("mean"), mixed("moment", 2)])
    assert stats.kstest(d.rvs(5000, rng=1), lambda at: mixed("cdf", at)).pvalue > 1e-4
    assert pickle.loads(pickle.dumps(d)) == d
    assert d.fix(**{"1.a": None}).free == ("1.a",)


def test_components_of_one_family_keep_their_order():
    x = np.concatenate([stats.expon.ppf(GRID), stats.norm.ppf(GRID, 20), stats.norm.ppf(GRID, 10)])
    fit = lc.fit(lc.Mixture([lc.Normal(), lc.Exponential(), lc.Normal()]), x)
    assert_allclose([fit.params[name] for name in ("0.mu", "1.scale", "2.mu")], [10, 1, 20], rtol=0.02)
    assert fit.membership().argmax(axis=1).tolist() == [1] * 60 + [2] * 60 + [0] * 60


def test_a_component_can_end_on_an_edge():
    x = np.repeat([0, 3, 4, 5, 6], [20, 5, 8, 8, 4])
    fit = lc.fit(lc.Mixture([lc.Binomial(trials=6), lc.Poisson()]), x)
    assert (fit.status, fit.params["1.mu"]) == ("boundary", 0)


def test_a_special_case_of_a_component_is_nested():
    x = np.concatenate([stats.gamma.ppf(GRID, 1.4), stats.norm.ppf(GRID, 10)])
    null, fit = (lc.fit(lc.Mixture([first, lc.Normal()]), x) for first in (lc.Exponential(), lc.Gamma()))
    assert lc.lr_test(null, fit).pvalue == pytest.approx(stats.chi2.sf(2 * (fit.loglik - null.loglik), 1))


def test_a_formula_must_have_its_constant():
    bell = lc.family(params={"mu": lc.REAL})(lambda x, mu: -((x - mu) ** 2) / 2)
    with pytest.raises(ValueError, match="total mass"):
        lc.fit(lc.Mixture([lc.Exponential(), bell()]), [1, 2, 9, 10])
