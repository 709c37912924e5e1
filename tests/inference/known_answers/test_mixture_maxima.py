"""Mixtures whose highest maximum, or highest restricted one, has a small component or lies beyond a cut."""

import numpy as np
import pytest
from scipy import optimize, special, stats

import likecore as lc

pytestmark = pytest.mark.filterwarnings("ignore::likecore.FitWarning")

NORMALS = lc.Mixture([lc.Normal()] * 2)
CUT_OUTSIDE = lc.Truncated(NORMALS, low=0)
CUT_INSIDE = lc.Mixture([lc.Truncated(lc.Normal(), low=0)] * 2)


def highest(first, second, start):
    """The start has the log odds of the first component, and then two numbers for each."""

    def cost(point):
        terms = special.log_expit(point[0]) + first(*point[1:3]), special.log_expit(-point[0]) + second(*point[3:])
        return -np.logaddexp(*terms).sum()

    return -optimize.minimize(cost, start).fun


def normal(x, low=-np.inf):
    return lambda mu, log_sd: stats.norm.logpdf(x, mu, np.exp(log_sd)) - special.log_ndtr((mu - low) / np.exp(log_sd))


def waits_and_peak(seed):
    rng = np.random.default_rng(seed)
    half = rng.integers(40, 200) // 2
    return np.r_[rng.exponential(1.2, half), rng.normal(5, 1, half)].round(3) + 0.001


def test_a_component_is_tried_where_values_crowd():
    x = [53.936, 59.584, 45.338, 54.951, 60.457, 67.478, 30.271, 51.202, 66.577, 44.327, 54.138, 62.145, 60.951, 56.03]
    x += [42.108, 54.038, 54.139, 63.231, 46.37, 76.754, 57.578, 60.549, 57.551, 42.997, 47.824, 65.258, 62.285]
    x += [55.086, 47.259, 40.86, 45.707, 56.402, 43.12]
    assert lc.fit(NORMALS, x).loglik == pytest.approx(highest(normal(x), normal(x), [-1.7, 44, 0.6, 56, 2.2]))


def test_an_end_is_reached_where_a_component_gives_up_a_value():
    x = [10.8, 6.089, 13.49, 11.69, 11.26, 11.91, 12.77, 12.29, 12.24, 12.55, 5.702, 6.557, 11.1, 8.619, 10.98, 11.49]
    x += [11.59, 13.16, 12.02, 11.52, 11.44, 13.01, 12.67, 12.63]
    fit = lc.fit(NORMALS, x)
    end = fit.confint("mu[1]")["mu[1]"][0]
    height = highest(normal(x), lambda _, log_sd: normal(x)(end, log_sd), [-2, 6.1, -1, 0, 0])
    assert 2 * (fit.loglik - height) == pytest.approx(stats.chi2.ppf(0.95, 1), abs=1e-4)


@pytest.mark.parametrize("model", [CUT_INSIDE, CUT_OUTSIDE])
def test_a_peak_far_beyond_the_cut_is_a_maximum(model):
    x = waits_and_peak(31)
    fit = lc.fit(model, x)
    height = highest(normal(x, 0), normal(x, 0), [0, -19, 1.5, 5, 0])
    assert (fit.status, fit.loglik) == ("converged", pytest.approx(height, abs=1e-5))


def test_a_lower_maximum_is_not_returned_for_a_component_that_drifts_beyond_the_cut():
    x = waits_and_peak(1)
    height = highest(lambda _, log_mean: stats.expon.logpdf(x, 0, np.exp(log_mean)), normal(x, 0), [0, 0, 0.5, 5, -0.4])
    fit = lc.fit(CUT_INSIDE, x)
    assert (fit.params["mu"][0], fit.loglik) == (-np.inf, pytest.approx(height, abs=1e-4))
    assert lc.fit(CUT_OUTSIDE, x).status == "not_converged"  # its other weight would have to underflow
