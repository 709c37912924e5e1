"""Rows of counts that vary more than a multinomial's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import likecore as lc

ROWS = np.array([[9, 1, 2], [2, 7, 3], [4, 4, 4], [0, 3, 9], [6, 5, 1], [3, 0, 5]])


def test_it_is_smooth_down_to_the_multinomial():
    got = lc.DirichletMultinomial(90, [0.5, 0.25, 0.25], [0, 1e-10, 0.2]).logpmf([70, 0, 20])
    assert_allclose(got, [-30.86821026792, -30.86821010942, -7.51080823045], rtol=1e-11)  # mpmath


@pytest.mark.parametrize(
    ("rows", "p", "rho"),
    [([[3, 3, 6], [4, 2, 6]], [7 / 24, 5 / 24, 0.5], 0), ([[5, 0], [0, 2], [9, 0]], [2 / 3, 1 / 3], 1)],
)
def test_the_edges_of_rho(rows, p, rho):
    fit = lc.fit(lc.DirichletMultinomial(), rows)
    assert (fit.status, fit.params["rho"]) == ("boundary", rho)
    assert_allclose(fit.params["p"], p)


def test_the_multinomial_is_nested_on_an_edge():
    plain, wider = lc.fit(lc.Multinomial(), ROWS), lc.fit(lc.DirichletMultinomial(), ROWS)
    assert lc.lr_test(plain, wider).pvalue == pytest.approx(stats.chi2.sf(2 * (wider.loglik - plain.loglik), 1) / 2)


@pytest.mark.parametrize("rho", [0.2, 0.7])
def test_a_score_test_uses_the_variance_of_the_score(rho):
    """Of two cells, whose law is the beta-binomial."""
    counts, size = np.arange(7), 1 / rho - 1

    def logpmf(p, rho):
        return stats.betabinom.logpmf(counts, 6, p * (1 / rho - 1), (1 - p) * (1 / rho - 1))

    scores = np.array([logpmf(0.3 + a, rho + b) - logpmf(0.3 - a, rho - b) for a, b in 1e-5 * np.eye(2)]) / 2e-5
    expected = scores * stats.betabinom.pmf(counts, 6, 0.3 * size, 0.7 * size) @ scores.T
    found = lc.Likelihood(lc.DirichletMultinomial(), [[2, 4]]).expected_information(p=[0.3, 0.7], rho=rho)
    assert_allclose(found, expected, rtol=1e-6)


def test_its_cell_totals_have_no_test_of_fit():
    with pytest.raises(ValueError, match="not multinomial"):
        lc.fit(lc.DirichletMultinomial(p=[0.3, 0.3, 0.4]), ROWS).gof()
