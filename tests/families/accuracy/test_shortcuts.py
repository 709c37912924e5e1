"""The quick ways to a fit, on both sides of where each hands over to the general one, against mpmath."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import likecore as lc
from tests.families.registry import binomial, negative_binomial, poisson, student_t
from tests.support import exact
from tests.support.exact import mp


def assert_maximum(fit, loglik):
    estimates, errors, value = exact.maximum(loglik, dict(fit.params))
    assert fit.status == "converged"
    assert fit.loglik == pytest.approx(float(value), rel=1e-12)
    for name, estimate in fit.params.items():
        assert abs(estimate - estimates[name][0]) < 1e-7 * errors[name][0]
        assert fit.se[name] == pytest.approx(float(errors[name][0]), rel=1e-7)


@pytest.mark.parametrize(
    ("mu", "dispersion", "n"),
    [(5, 0.5, 100), (5, 0.5, 8), (0.1, 30, 300), (3, 0.02, 10**6), (3, 0.03, 10**5), (60, 0.004, 2000), (9, 4, 40)],
)
def test_negative_binomial_series(mu, dispersion, n):
    x = np.random.default_rng(2).negative_binomial(1 / dispersion, 1 / (1 + dispersion * mu), n)
    loglik = exact.bind(negative_binomial.log_density, *np.unique(x, return_counts=True))
    assert_maximum(lc.fit(lc.NegativeBinomial(), x), loglik)


def line(log_density, name, inverse, x, z, weights):
    def loglik(**point):
        intercept, slope = point.pop(f"{name}.0"), point.pop(f"{name}.1")
        return mp.fsum(
            weight * log_density(value, **point, **{name: inverse(intercept + slope * covariate)})
            for value, covariate, weight in zip(*map(exact.precise, (x, z, weights)), strict=True)
        )

    return loglik


@pytest.mark.parametrize(
    ("model", "log_density", "name", "inverse"),
    [
        (lc.Poisson(), poisson.log_density, "mu", mp.exp),
        (lc.NegativeBinomial(), negative_binomial.log_density, "mu", mp.exp),
        (lc.Binomial(trials=200), lambda x, p: binomial.log_density(x, 200, p), "p", mp.sigmoid),
        (lc.StudentT(df=3), lambda x, **point: student_t.log_density(x, 3, **point), "mu", mp.mpf),
    ],
    ids=["Poisson", "NegativeBinomial", "Binomial", "StudentT"],
)
def test_regressions_with_small_and_large_counts(model, log_density, name, inverse):
    x, z = [0, 0, 3, 1, 0, 22, 9, 63, 62, 17, 190, 64], np.array([-9, -3, -1, -1, 0, 1, 1.5, 2, 2.5, 3, 3.5, 4])
    fit = lc.fit(model, x, predictors={name: np.vander(z, 2, increasing=True)})
    assert_maximum(fit, line(log_density, name, inverse, x, z, np.ones(12)))


@pytest.mark.parametrize("miscoded", [-9999, 9999])
def test_a_miscoded_covariate_in_a_large_logistic_regression(miscoded):
    """Its row's probability is below the least double."""
    x, z = [0, 1, 0, 1, miscoded < 0], np.array([-1, -1, 1, 1, miscoded])
    weights = [80_000, 20_000, 20_000, 80_000, 1]
    fit = lc.fit(lc.Binomial(trials=1), x, freq_weights=weights, predictors={"p": np.vander(z, 2, increasing=True)})
    assert fit.params["p.1"] * 9999 > 1000
    assert_maximum(fit, line(lambda x, p: -mp.log1p(mp.exp((1 - 2 * x) * p)), "p", mp.mpf, x, z, weights))


@pytest.mark.parametrize("low", [0, 200, 2**20 - 3])
@pytest.mark.parametrize(("n", "width"), [(1, 1), (255, 64), (256, 64), (255, 65), (30, 33)])
def test_every_way_of_tabulating_gives_the_same_bits(low, n, width):
    x = low + np.r_[0, width - 1, np.random.default_rng(1).integers(0, width, n)][:n]
    ways = [lc.fit(lc.Poisson(), each) for each in (x, x.astype(float), x.tolist())]
    ways.append(lc.fit(lc.Poisson(), x, freq_weights=np.ones(n)))
    assert_array_equal([(fit.params["mu"], fit.loglik) for fit in ways], [(x.mean(), ways[0].loglik)] * 4)
    assert_allclose(
        ways[0].loglik, float(exact.bind(poisson.log_density, x, np.ones(n))(mu=mp.mpf(x.mean()))), rtol=1e-12
    )
