"""A negative binomial regression can peak both at a dispersion of 0 and inside, with a valley between."""

import numpy as np
import pytest
from scipy import optimize, stats

import likecore as lc

Y = np.array([0, 0, 2, 5, 3, 8, 0, 12, 2, 4, 0, 5, 0, 0, 1, 18, 5, 4, 1, 1])
X = np.array([-66, 31, -32, -64, 62, 92, -136, 198, -26, -47, -39, 108, 1, 19, -62, 244, 73, 130, -95, 57]) / 100
DESIGN = np.c_[np.ones(20), X, np.arange(20) % 2]


def inner_peak(y, design, dispersion):
    def loss(point):
        size = np.exp(-point[-1])
        return -stats.nbinom.logpmf(y, size, size / (size + np.exp(design @ point[:-1]))).sum()

    start = np.r_[np.linalg.lstsq(design, np.log(y + 0.5))[0], np.log(dispersion)]
    return -optimize.minimize(loss, start).fun


def test_a_peak_that_is_a_little_above_the_edge_is_found():
    fit = lc.fit(lc.NegativeBinomial(), Y, predictors={"mu": DESIGN[:, :2]})
    assert fit.status == "converged"
    assert fit.loglik == pytest.approx(inner_peak(Y, DESIGN[:, :2], 0.15), abs=1e-7)


def test_a_restricted_fit_finds_it_too():
    fit = lc.fit(lc.NegativeBinomial(), Y, predictors={"mu": DESIGN})
    expected = 2 * (inner_peak(Y, DESIGN, 0.15) - inner_peak(Y, DESIGN[:, :2], 0.15))
    assert fit.test(**{"mu.2": 0}).statistic == pytest.approx(expected, abs=1e-6)


def test_large_counts_peak_nearer_to_the_edge():
    y = np.array([72, 28, 14, 221, 36, 21, 8, 14])
    design = np.c_[np.ones(8), [1.0223, -0.0429, 0.024, 1.843, 0.2157, -0.2951, -1.5006, -0.6474]]
    fit = lc.fit(lc.NegativeBinomial(), y, predictors={"mu": design})
    assert fit.status == "converged"
    assert fit.loglik == pytest.approx(inner_peak(y, design, 0.005), abs=1e-7)
