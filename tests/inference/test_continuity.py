"""The continuity correction of the one-sample binomial test."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import likecore as lc


def yates(successes, trials, p):
    return successes - np.clip(successes - trials * p, -0.5, 0.5)


@pytest.mark.parametrize("successes", [0, 3, 6, 7, 20])
@pytest.mark.parametrize(("method", "power"), [("score", "pearson"), ("lr", "log-likelihood")])
def test_the_count_moves_half_way_to_the_next(successes, method, power):
    moved = yates(successes, 20, 0.31)
    expected = stats.power_divergence([moved, 20 - moved], [6.2, 13.8], lambda_=power)
    test = lc.fit(lc.Binomial(trials=20), [successes]).test(method, correction=True, p=0.31)
    assert_allclose([test.statistic, test.pvalue], expected, atol=1e-7)
    assert "continuity correction" in test.name


def test_a_batch_with_unequal_trials_and_a_null_each():
    fits, null = lc.fit_many(lc.Binomial(trials=[8, 12]), [[1, 2], [4, 6], [7, 9]]), np.array([0.4, 0.5, 0.6])
    successes = np.array([3, 10, 16])
    gaps = yates(successes, 20, null) - 20 * null
    assert_allclose(fits.test("score", correction=True, p=null).statistic, gaps**2 / (20 * null * (1 - null)))
    assert_allclose(fits.test("wald", correction=True, p=null).statistic, gaps**2 / (successes * (1 - successes / 20)))


def test_an_impossible_count_stays_impossible():
    assert lc.fit(lc.Binomial(trials=20), [1]).test("score", correction=True, p=0).pvalue == 0


def test_other_models_are_refused():
    with pytest.raises(ValueError, match="is for a binomial"):
        lc.fit(lc.Poisson(), [1, 2]).test(correction=True, mu=1)
