"""Inference for cell probabilities, each of which is a binomial proportion."""

from functools import partial

import numpy as np
import pytest
from scipy import stats
from scipy.special import xlogy

import likecore as lc
from tests.support.checks import close
from tests.support.profiles import TESTS, assert_crosses, assert_same_ends, wilson

tables = pytest.mark.parametrize(
    "counts", [[3, 5, 2], [3, 5], [3, 0, 5], [3, 0, 5, 4], [3, 0, 0], [[3, 5], [2, 4]], [[3, 5, 1], [2, 4, 9]]], ids=str
)


def fit_of(counts):
    return lc.fit(lc.Multinomial() if np.ndim(counts) == 1 else lc.ProductMultinomial(), counts)


def deviance(x, n, p):
    return 2 * (stats.binom.logpmf(x, n, x / n) - stats.binom.logpmf(x, n, p))


@tables
def test_profile_intervals(counts):
    totals = np.broadcast_to(np.sum(counts, axis=-1, keepdims=True), np.shape(counts))
    for x, n, *ends in zip(*map(np.ravel, (counts, totals, *fit_of(counts).confint()["p"])), strict=True):
        for end, edge in zip(ends, (0, 1), strict=True):
            if x / n == edge:
                assert end == edge
            else:
                assert_crosses(partial(deviance, x, n), x / n, end)


@tables
def test_score_intervals_are_wilsons(counts):
    x, n = np.array(counts), np.sum(counts, axis=-1, keepdims=True)
    assert_same_ends(fit_of(counts).confint(method="score")["p"], wilson(x, n), x / n)


def test_the_only_cell_has_probability_one():
    assert fit_of([7]).confint("p[0]")["p[0]"] == (1, 1)


@pytest.mark.parametrize(
    ("counts", "null", "p"),
    [
        ([3, 5, 2], {"p": [0.2, 0.3, 0.5]}, [0.2, 0.3, 0.5]),
        ([3, 5, 0], {"p": [0.2, 0.3, 0.5]}, [0.2, 0.3, 0.5]),
        ([3, 5, 2], {"p[2]": 0.6}, [0.15, 0.25, 0.6]),
        ([3, 5, 2], {"p[0]": 0.2, "p[1]": 0.3}, [0.2, 0.3, 0.5]),
        ([30, 5], {"p[0]": 0.5}, [0.5, 0.5]),
        ([[3, 5], [2, 4]], {"p": [[0.5, 0.5], [0.2, 0.8]]}, [[0.5, 0.5], [0.2, 0.8]]),
        ([[3, 5], [2, 4]], {"p[0,0]": 0.5, "p[1,0]": 0.2}, [[0.5, 0.5], [0.2, 0.8]]),
    ],
    ids=str,
)
def test_the_statistics_are_g_and_pearsons(counts, null, p):
    fit, expected = fit_of(counts), np.sum(counts, axis=-1, keepdims=True) * np.array(p)
    assert fit.test(**null).statistic == close(2 * xlogy(counts, counts / expected).sum(), 1e-9)
    assert fit.test("score", **null).statistic == close(((counts - expected) ** 2 / expected).sum(), 1e-9)


def test_the_wald_statistic_is_neymans():
    test = fit_of([3, 5, 2]).test("wald", p=[0.2, 0.3, 0.5])
    assert (test.statistic, test.df) == close((1 / 3 + 4 / 5 + 9 / 2, 2))


@pytest.mark.parametrize("method", TESTS)
def test_a_null_with_an_empty_cell(method):
    assert fit_of([3, 5, 0]).test(method, p=[0.5, 0.5, 0]).df == 1
    assert fit_of([3, 5, 2]).test(method, p=[0.5, 0.5, 0]).pvalue == 0


@pytest.mark.parametrize("method", TESTS)
def test_a_null_whose_entries_leave_nothing_for_an_observed_cell(method):
    assert fit_of([3, 5, 2]).test(method, **{"p[0]": 0.5, "p[1]": 0.5}).pvalue == 0


def test_derivatives_use_all_cells_but_the_last():
    x, p = np.array([3, 5, 2]), np.array([0.2, 0.3, 0.5])
    lik = lc.Likelihood(lc.Multinomial(), x)
    assert lik.names == ("p[0]", "p[1]")
    assert [lik.loglik(p=p), lik.loglik(p=p[:2])] == close(np.full(2, stats.multinomial.logpmf(x, 10, p)))
    assert lik.loglik(p=p, kernel=True) == close(x @ np.log(p))
    assert lik.score(p=p) == close((x / p)[:2] - x[2] / p[2])
    assert lik.observed_information(p=p) == close(np.diag(x / p**2)[:2, :2] + x[2] / p[2] ** 2)
    assert lik.expected_information(p=p) == close(10 * (np.diag(1 / p[:2]) + 1 / p[2]))


@pytest.mark.parametrize("p", [[0.2, 0.3, 0.5], [0, 0.5, 0.5], [0.5, 0.5, 0]], ids=str)
def test_the_cramer_rao_bound_is_the_covariance_of_the_proportions(p):
    bound = lc.Likelihood(lc.Multinomial(), [3, 5, 2]).cramer_rao(p=p)
    assert bound == close((np.diag(p) - np.outer(p, p))[:2, :2] / 10)


def test_the_profile_of_a_pair_is_impossible_beyond_the_simplex():
    x = [3, 5, 2, 6]
    profile = lc.Likelihood(lc.Multinomial(), x).profile(("p[0]", "p[1]"), ([0.2, 0.8], [0.4]))
    assert profile.params["p"][0, 0] == close([0.2, 0.4, 0.1, 0.3])
    assert profile.loglik[:, 0] == close([float(stats.multinomial.logpmf(x, 16, [0.2, 0.4, 0.1, 0.3])), -np.inf])
