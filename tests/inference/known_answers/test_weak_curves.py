"""Curves that the data hardly determine. Given its rate, a decay is a straight line, so a grid gives its profiles."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import likecore as lc

pytestmark = pytest.mark.filterwarnings("ignore:no_mle:likecore.FitWarning")

CRITICAL, SIGMA = stats.chi2.ppf(0.95, 1), 0.5
DOSES = np.repeat([0, 0.1, 0.3, 1, 3, 10, 30], 2)
RATES = np.geomspace(1e-6, 1e3, 20_000)


@lc.family(params={"top": lc.POSITIVE, "ec50": lc.POSITIVE, "k": lc.POSITIVE}, known=("dose",))
def hill(y, top, ec50, k, dose):
    return lc.Normal(top * dose**k / (ec50**k + dose**k), SIGMA).logpdf(y)


def decay(domain):
    @lc.family(params={"floor": lc.REAL, "height": domain, "rate": domain}, known=("time",))
    def law(y, floor, height, rate, time):
        return lc.Normal(floor + height * np.exp(-rate * time), SIGMA).logpdf(y)

    return law(time=DOSES)


def best_multiple(shapes, y):
    """The greatest log-likelihood over a multiple of any row of `shapes`."""
    multiples = shapes @ y / (shapes**2).sum(axis=1)
    return stats.norm.logpdf(y, multiples[:, None] * shapes, SIGMA).sum(axis=1).max()


def best_decay(rates, y):
    shapes = np.exp(-rates[:, None] * DOSES)
    return best_multiple(shapes - shapes.mean(axis=1, keepdims=True), y - y.mean())


@pytest.mark.parametrize("unit", [1e-6, 1, 1e3])
def test_the_least_top_of_a_flat_response_is_that_of_a_step(unit):
    y = np.array([-0.28, -0.18, 3.84, 4.18, 3.83, 4.7, 3.53, 4.62, 3.56, 3.91, 4.18, 5.03, 4.45, 3.8])
    fit = lc.fit(hill(dose=unit * DOSES), y)
    low, high = fit.confint("top")["top"]
    step = stats.norm.logpdf(y, low * (DOSES > 0), SIGMA).sum()
    assert_allclose([2 * (fit.loglik - step), high], [CRITICAL, np.inf], rtol=1e-4)
    assert fit.test(top=7).statistic < 0.01


def test_a_gentle_decay_is_compared_with_a_steep_one():
    y = np.array([3.05, 3.86, 3.35, 2.81, 2.61, 2.77, 2.7, 2.95, 3.04, 2.37, 2.67, 2.85, 0.72, 2.47])
    assert_allclose(lc.fit(decay(lc.POSITIVE), y).loglik, best_decay(RATES, y), atol=1e-4)


def test_a_decay_that_is_best_as_a_line_has_a_greatest_floor():
    y = np.array([2.9, 3.1, 3.2, 2.8, 3.1, 2.9, 3.0, 2.9, 2.9, 2.9, 2.8, 2.7, 1.2, 1.3])
    fit = lc.fit(decay(lc.POSITIVE), y)
    low, high = fit.confint("floor")["floor"]
    restricted = best_multiple(np.exp(-RATES[:, None] * DOSES), y - high)
    assert_allclose([low, 2 * (fit.loglik - restricted)], [-np.inf, CRITICAL], rtol=1e-4)


def test_a_decay_that_could_be_a_line_has_no_least_rate():
    y = np.array([3.02, 3.36, 2.87, 2.83, 2.7, 3.29, 2.6, 2.34, 2.28, 3.43, 1.76, 1.95, 1.48, 0.59])
    fit = lc.fit(decay(lc.POSITIVE), y)
    assert 2 * (fit.loglik - best_decay(RATES[:1], y)) < CRITICAL
    assert fit.confint("rate")["rate"][0] == 0


@pytest.mark.filterwarnings("ignore:a confidence set is in pieces")
def test_a_decay_that_could_bend_either_way_has_heights_of_both_signs():
    y = np.array([3.03, 2.89, 3.25, 2.16, 2.33, 3.38, 3.52, 3.32, 3.47, 3.0, 2.32, 2.72, 2.17, 2.16])
    fit = lc.fit(decay(lc.REAL), y)
    assert 2 * (fit.loglik - best_decay(-RATES[:1], y)) < CRITICAL
    assert fit.confint("height")["height"] == (-np.inf, np.inf)
