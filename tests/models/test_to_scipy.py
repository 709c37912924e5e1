"""SciPy's copy of a distribution, at the edges and for arrays."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import likecore as lc
from tests.support.checks import refused

COUNTS = np.arange(11)


@pytest.mark.parametrize("df", [np.inf, [np.inf, np.inf], [1e9, np.inf]])
def test_a_t_with_infinite_df_is_normal(df):
    draws = lc.StudentT(df, 1, 2).to_scipy().rvs(size=(2000, 2), random_state=1)
    assert stats.kstest(draws[:, 1], stats.norm(1, 2).cdf).pvalue > 1e-3


@pytest.mark.parametrize("tiny", [0, 1e-300, 1e-15, 1e-11, [0, 1e-15]])
def test_next_to_no_overdispersion(tiny):
    for near, limit in [
        (lc.BetaBinomial(10, 0.3, tiny), stats.binom(10, 0.3)),
        (lc.NegativeBinomial(3, tiny), stats.poisson(3)),
    ]:
        copy = near.to_scipy()
        assert np.shape(copy.mean()) == np.shape(tiny)
        for name in ("pmf", "logpmf", "cdf"):
            assert_allclose(getattr(copy, name)(COUNTS[:, None]) / getattr(limit, name)(COUNTS[:, None]), 1, rtol=1e-8)


def test_each_entry_on_its_own_edge():
    copy = lc.BetaBinomial([2, 2, 2, 0], [0.5, 0, 0.25, 0.5], [0, 0.5, 1, 1]).to_scipy()
    expected = [[0.25, 1, 0.75, 1], [0.5, 0, 0, 0], [0.25, 0, 0.25, 0]]
    assert_allclose(copy.pmf([[0], [1], [2]]), expected, atol=1e-15)


@pytest.mark.parametrize(
    ("d", "mean", "sd"),
    [
        (lc.Poisson(1e15), 1e15, 1e15**0.5),
        (lc.Binomial(4 * 10**14, 0.5), 2e14, 1e7),
        (lc.Gamma(1e20, 1), 1e20, 1e10),
        (lc.Beta(1e16, 1e16), 0.5, 8e16**-0.5),
        (lc.LogNormal(0, 1e-12), 1, 1e-12),
    ],
)
def test_nearly_normal_limits(d, mean, sd):
    copy = d.to_scipy()
    log_density = copy.logpmf(mean) if d.specification.support.discrete else copy.logpdf(mean)
    assert_allclose([copy.std(), log_density, copy.cdf(mean)], [sd, stats.norm.logpdf(0, 0, sd), 0.5], rtol=1e-6)


def test_a_narrow_weibull():
    assert_allclose(lc.Weibull(1e12, 1).to_scipy().std(), math.pi / 6**0.5 / 1e12, rtol=1e-9)  # Gumbel's


def test_wrappers_with_arrays():
    mu, zero = np.array([3, 50]), np.array([[0.3], [0.1], [0]])
    copy, x = lc.ZeroInflated(lc.Poisson(mu), zero).to_scipy(), np.array([-1, 0, 0.5, 2, 40])[:, None, None]
    assert_allclose(copy.mean(), (1 - zero) * mu)
    assert_allclose(copy.pmf(x), zero * (x == 0) + (1 - zero) * stats.poisson.pmf(x, mu))
    assert_allclose(copy.rvs((4000, 3, 2), random_state=1).mean(axis=0), (1 - zero) * mu, rtol=0.06)
    copy, twin = lc.Truncated(lc.Normal(0, 1), [0, 1], 3).to_scipy(), stats.truncnorm([0, 1], 3)
    assert_allclose(copy.support(), [[0, 1], [3, 3]])
    for name in ("pdf", "cdf", "logsf", "ppf"):
        assert_allclose(getattr(copy, name)([[0.5], [0.9], [2]]), getattr(twin, name)([[0.5], [0.9], [2]]))
    assert_allclose([copy.var(), copy.entropy()], [twin.var(), [stats.truncnorm(a, 3).entropy() for a in (0, 1)]])


def test_scipy_takes_only_one_multivariate_normal():
    with refused("array of shape (2,)"):
        lc.MultivariateNormal([[0, 0], [1, 1]], np.eye(2)).to_scipy()
