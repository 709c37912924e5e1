"""Expected information where the support is too wide for mpmath to sum over, and on edges."""

import numpy as np
import pytest
from scipy import special, stats

import likecore as lc
from tests.families.entry import Case
from tests.families.registry import BUILT_IN
from tests.support.checks import assert_same_matrix


def information(distribution):
    family = BUILT_IN[type(distribution).__name__]
    return Case(family, [getattr(distribution, name) for name in family.names]).expected_information()


@pytest.mark.parametrize(("mu", "dispersion"), [(1e6, 0.002), (1e6, 1e-4), (1e4, 1), (300, 30)])
def test_wide_negative_binomial(mu, dispersion):
    size = 1 / dispersion
    law = stats.nbinom(size, size / (size + mu))
    x = np.arange(law.ppf(1e-15), law.isf(1e-15))
    by_size = special.digamma(x + size) - special.digamma(size) - np.log1p(mu / size) + (mu - x) / (mu + size)
    expected = np.diag([1 / law.var(), law.pmf(x) @ by_size**2 * size**4])
    assert_same_matrix(information(lc.NegativeBinomial(mu, dispersion)), expected, 1e-8)


@pytest.mark.parametrize("dispersion", [0.01, 0.5])
def test_a_huge_negative_binomial_is_a_gamma(dispersion):
    size = 1 / dispersion
    expected = np.diag([size / 1e15**2, (special.polygamma(1, size) - dispersion) * size**4])
    assert_same_matrix(information(lc.NegativeBinomial(1e15, dispersion)), expected, 1e-8)


@pytest.mark.parametrize(("p", "rho"), [(0.3, 0.01), (0.5, 0.8), (0.001, 0.2), (0.97, 1e-4)])
def test_wide_beta_binomial(p, rho):
    n, size = 10**5, (1 - rho) / rho
    x, a, b = np.arange(n + 1), p * size, (1 - p) * size
    shared = special.digamma(size) - special.digamma(size + n)
    by_a = special.digamma(a + x) - special.digamma(a) + shared
    by_b = special.digamma(b + n - x) - special.digamma(b) + shared
    scores = np.array([size * (by_a - by_b), -(p * by_a + (1 - p) * by_b) / rho**2])
    expected = scores * stats.betabinom.pmf(x, n, a, b) @ scores.T
    assert_same_matrix(information(lc.BetaBinomial(n, p, rho)), expected, 1e-8)


@pytest.mark.parametrize(
    ("distribution", "diagonal"),
    [
        (lc.NegativeBinomial(1e6, 0), [1e-6, 1e12 / 2]),
        (lc.NegativeBinomial(1e12, 0), [1e-12, 1e24 / 2]),
        (lc.NegativeBinomial(1e-6, 0), [1e6, 1e-12 / 2]),
        (lc.BetaBinomial(10**5, 0.2, 0), [1e5 / 0.16, 1e5 * (1e5 - 1) / 2]),
        (lc.BetaBinomial(1, 0.2, 0.3), [1 / 0.16, 0]),
        (lc.BetaBinomial(8, 0.2, 1), [1 / 0.16, np.inf]),
        (lc.Poisson(0), [np.inf]),
        (lc.Binomial(5, 0), [np.inf]),
        (lc.Binomial(5, 1), [np.inf]),
        (lc.Binomial(0, 0.3), [0]),
    ],
    ids=repr,
)
def test_edges(distribution, diagonal):
    assert np.diag(information(distribution)) == pytest.approx(diagonal, rel=1e-9, abs=0)
