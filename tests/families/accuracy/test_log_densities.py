"""Log-densities to 1e-13, relative or absolute, in each region of their inputs."""

import json
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import likecore as lc
from tests.families.entry import log_density_of
from tests.families.registry import BUILT_IN
from tests.support import exact
from tests.support.checks import close

TABLE = json.loads((Path(__file__).parent / "cases/logdensity.json").read_text())
SIZES = {"small": (0, 2), "medium": (2, 6), "large": (6, 12), "extreme": (12, 15.9)}
MEANS = {"tiny": (-300, -3), "below one": (-3, 0), **SIZES}
SPREADS = {"near the limit": (-40, -9), "slight": (-9, -3), "ordinary": (-3, 0)}
SHAPES = {"tiny": (-12, -2), "ordinary": (-2, 2), "large": (2, 6), "extreme": (6, 14)}
UNITS = {"tiny": (-250, -10), "ordinary": (-3, 3), "huge": (10, 250)}
DEVIATIONS = np.array([-30, -5, -1, -0.01, 0, 0.3, 2, 8, 100])


def regions(*axes):
    """Parametrises `points`: seeded, and log-uniform in each crossing of the axes' ranges of powers of ten."""
    rng = np.random.default_rng(1)
    return pytest.mark.parametrize(
        "points",
        [
            pytest.param(
                np.transpose([10 ** rng.uniform(*axis[name], 8) for axis, name in zip(axes, names, strict=True)]),
                id=", ".join(names),
            )
            for names in product(*axes)
        ],
    )


def assert_accurate(model, x, **point):
    expected = np.array([exact.evaluate(BUILT_IN[model.__name__].log_density, each, point) for each in x])
    assert log_density_of(model(**point), x) == close(expected), (point, x)


def counts_around(mean, variance, top=2**53):
    return np.unique(np.clip([0, 1, 2, 17, top - 1, top, *np.round(mean + DEVIATIONS * variance**0.5)], 0, top))


@regions(MEANS)
def test_poisson(points):
    for (mu,) in points:
        assert_accurate(lc.Poisson, counts_around(mu, mu), mu=mu)


@regions(SIZES, {"tiny p": (-300, -15), "small p": (-15, -2), "ordinary p": (-2, 0)})
def test_binomial(points):
    for size, rare in points:
        for n, p in product([int(size)], [rare, 1 - rare]):
            assert_accurate(lc.Binomial, counts_around(n * p, n * p * (1 - p), n), trials=n, p=p)


@regions(MEANS, SPREADS | {"heavy": (0, 12)})
def test_negative_binomial(points):
    for mu, dispersion in points:
        x = counts_around(mu, mu + dispersion * mu**2)
        assert_accurate(lc.NegativeBinomial, x, mu=mu, dispersion=dispersion)


@regions(SIZES, {"small p": (-15, -2), "ordinary p": (-2, 0)}, SPREADS)
def test_beta_binomial(points):
    for index, (size, p, rho) in enumerate(points):
        n, p, rho = int(size), 1 - p if index % 2 else p, 1 - rho if index % 4 > 2 else rho
        x = counts_around(n * p, n * p * (1 - p) * (1 + (n - 1) * rho), n)
        assert_accurate(lc.BetaBinomial, x, trials=n, p=p, rho=rho)


@regions(UNITS, {"centred": (-3, 1), "far from 0": (1, 14)})
def test_normal(points):
    for sigma, offset in points:
        assert_accurate(lc.Normal, sigma * (offset + DEVIATIONS), mu=sigma * offset, sigma=sigma)


@regions(SHAPES, UNITS)
def test_gamma(points):
    for shape, scale in points:
        x = scale * np.array([1e-40, 1e-3, 1, 1e20, *(shape + DEVIATIONS * shape**0.5)])
        assert_accurate(lc.Gamma, x[x > 0], shape=shape, scale=scale)


@regions(SHAPES, UNITS)
def test_weibull(points):
    for shape, scale in points:
        x = scale * np.exp(np.clip(DEVIATIONS / shape, -100, 100))
        assert_accurate(lc.Weibull, x, shape=shape, scale=scale)


@pytest.mark.parametrize("family", [lc.Gamma, lc.Weibull])
def test_at_zero_the_density_is_its_limit(family):
    assert family(shape=[0.5, 1, 2], scale=4).logpdf(0) == close([np.inf, -np.log(4), -np.inf])


@pytest.mark.parametrize("family", sorted({case["family"] for case in TABLE}))
def test_tabulated_values(family):
    for case in (case for case in TABLE if case["family"] == family):
        distribution = getattr(lc, family)(**case["params"])
        assert log_density_of(distribution, case["x"]) == close(float(case["logdensity"])), case
