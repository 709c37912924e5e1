"""The profile interval of a quantile, against that of a parameter of the same fit, or against the fits of a grid."""

from functools import partial
from itertools import product

import numpy as np
import pytest
from families import FAMILIES
from scipy import optimize, stats
from workloads import Comparison, N

import likecore as lc

SAMPLES, SHARE = 5, 0.1
CELLS, YEARS = 100_000, 100


def profile(peer, x, quantile):
    """SciPy's greatest log-likelihood over the shape, with the scale that gives this quantile."""

    def loss(log_shape):
        shape = np.exp(log_shape)
        return -peer.logpdf(x, shape, scale=quantile / peer.ppf(SHARE, shape)).sum()

    return -optimize.minimize_scalar(loss, bounds=(-2, 3), options={"xatol": 1e-8}).fun


def quantile(name, parameter, n):
    family = FAMILIES[name]
    rows = family.peer.rvs(*family.arguments(**family.truth), size=(SAMPLES, n), random_state=1)
    fits = [lc.fit(family.model, x) for x in rows]

    def check(intervals, _):
        for fit, x, (low, high) in zip(fits, rows, intervals, strict=True):
            assert low < fit.distribution.ppf(SHARE) < high
            statistics = [2 * (fit.loglik - profile(family.peer, x, end)) for end in (low, high)]
            np.testing.assert_allclose(statistics, stats.chi2.ppf(0.95, 1), rtol=1e-5)

    return Comparison(
        lambda: [fit.derive(lambda d: d.ppf(SHARE)).confint() for fit in fits],
        lambda: [fit.confint(parameter) for fit in fits],
        check,
        SAMPLES,
        target=0.05,
        unit="interval",
    )


def return_levels():
    cells = np.linspace(200, 600, CELLS)[:, None]
    maxima = stats.genextreme.rvs(-0.1, cells, 100, size=(CELLS, 50), random_state=1)
    fit = partial(lc.fit_many, lc.GEV(), maxima, threads=1)

    def check(ends, fits):
        for cell in range(3):
            statistics = [2 * (fits.loglik[cell] - level_profile(maxima[cell], end[cell])) for end in ends]
            np.testing.assert_allclose(statistics, stats.chi2.ppf(0.95, 1), rtol=1e-5)

    return Comparison(lambda: fit().derive(lambda d: d.isf(1 / YEARS)).confint(), fit, check, CELLS, target=0.05)


def level_profile(x, level):
    """SciPy's greatest log-likelihood over the shape and scale, with the location that gives this return level."""

    def loss(point):
        shape, scale = point[0], np.exp(point[1])
        return -stats.genextreme.logpdf(x, shape, level - scale * stats.genextreme.isf(1 / YEARS, shape), scale).sum()

    start = min(product(np.linspace(-0.6, 0.3, 19), np.log(x.std() * np.linspace(0.4, 1.4, 11))), key=loss)
    return -optimize.minimize(loss, start, method="Nelder-Mead", options={"xatol": 1e-7, "fatol": 1e-9}).fun


WORKS = {
    **{f"derive, Weibull quantile, n={n}": partial(quantile, "Weibull", "shape", n) for n in (N, 12, 1000)},
    f"derive, gamma quantile, n={N}": partial(quantile, "Gamma", "shape", N),
    f"derive, log-normal quantile, n={N}": partial(quantile, "LogNormal", "sigma", N),
}


@pytest.mark.parametrize("name", WORKS)
def test_profile_interval(compare, name):
    compare(name, WORKS[name]())


@pytest.mark.filterwarnings("ignore::likecore.FitWarning")  # the odd cell has no maximum
def test_return_levels(compare):
    compare("fits and return levels with intervals, GEV, against the fits alone", return_levels(), rounds=3)
