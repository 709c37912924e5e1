"""Draws against SciPy's distribution functions. Small calls, big calls and array parameters take different paths."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import stats

import likecore as lc
from tests.families.entry import Case
from tests.families.registry import EVERY, FAMILIES, cases

QUANTILES = [1e-4, 1e-3, 0.01, 0.05, *np.arange(1, 10) / 10, 0.95, 0.99, 0.999, 0.9999]


def small_calls(case):
    rng = np.random.default_rng(1)
    return np.concatenate([case.distribution.rvs(3, rng=rng) for _ in range(1000)])


def big_call(case):
    return case.distribution.rvs(200_000, rng=2)


def array_parameters(case):
    return case.family.model(**{name: np.full(200_000, value) for name, value in case.point.items()}).rvs(rng=3)


def assert_frequencies(bins, probabilities):
    observed, law = np.bincount(bins, minlength=len(probabilities)), stats.binom(len(bins), probabilities.clip(0, 1))
    assert np.minimum(law.cdf(observed), law.sf(observed - 1)).min() > 1e-6


def assert_drawn_from(x, law):
    cuts = np.unique(law.ppf(QUANTILES))
    assert law.support()[0] <= x.min() <= x.max() <= law.support()[1]
    assert_frequencies(np.searchsorted(cuts, x), np.diff([0, *law.cdf(cuts), 1]))


@pytest.mark.parametrize("draw", [small_calls, big_call, array_parameters])
@cases("typical", "edges", "degenerate")
def test_draws_follow_the_distribution(case, draw):
    x = draw(case)
    assert x.dtype == (np.int64 if hasattr(case.distribution, "logpmf") else np.float64)
    assert_drawn_from(x, case.twin())


@pytest.mark.parametrize("draw", [big_call, array_parameters])
@pytest.mark.parametrize(
    ("case", "limit"),
    [(Case(family, values), limit) for family in FAMILIES for values, limit in family.huge],
    ids=lambda value: repr(value) if isinstance(value, Case) else "",
)
def test_huge_counts_follow_their_limit_down_to_the_last_bit(case, limit, draw):
    x = draw(case)
    assert_drawn_from(x, limit)
    assert_frequencies(x % 16, np.full(16, 1 / 16))


@cases("typical", among=EVERY)
def test_the_seed_decides_the_draws(case):
    first = case.distribution.rvs((4, 25), rng=5)
    assert first.shape == (4, 25, *case.sample().shape[1:])
    assert_array_equal(case.distribution.rvs((4, 25), rng=np.random.default_rng(5)), first)
    assert (case.distribution.rvs((4, 25), rng=6) != first).any()


def test_beta_draws_at_the_ends_of_the_doubles():
    assert (abs(lc.Beta(1e308, 1e308).rvs(100, rng=1) - 0.5) < 1e-9).all()
    ends = lc.Beta(1e-310, 3e-310).rvs(4000, rng=1)
    assert set(ends) == {0, 1}
    assert stats.binomtest(int(ends.sum()), 4000, 0.25).pvalue > 1e-3


def test_student_t_overflows_only_as_often_as_it_should():
    """P(|T| > x) is close to (x / sqrt(df)) ** -df at a tiny df."""
    beyond = np.isinf(lc.StudentT(1e-3, 0, 1).rvs(4000, rng=1)).sum()
    assert stats.binomtest(int(beyond), 4000, np.exp(-1e-3 * (np.log(1.79e308) - np.log(1e-3) / 2))).pvalue > 1e-3
