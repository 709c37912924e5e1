"""Statuses and bad input of the multinomials and the normals of several variables."""

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats

import likecore as lc
from tests.support.checks import close, refused

CLOUD = np.random.default_rng(0).normal(size=(60, 2))
U, W = CLOUD.T
STANDARD = {"mu1": 0, "mu2": 0, "sigma1": 1, "sigma2": 1, "rho": -0.5}
normals = pytest.mark.parametrize("model", [lc.BivariateNormal(), lc.MultivariateNormal()], ids=repr)


def bivariate_loglik(x, mu1, mu2, sigma1, sigma2, rho):
    u, w = (x[:, 0] - mu1) / sigma1, (x[:, 1] - mu2) / sigma2
    return np.sum(
        -(u * u - 2 * rho * u * w + w * w) / (2 * (1 - rho**2))
        - np.log(2 * np.pi * sigma1 * sigma2 * np.sqrt(1 - rho**2))
    )


@pytest.mark.parametrize("free", [free for size in range(1, 6) for free in combinations(STANDARD, size)], ids="-".join)
def test_every_subset_reaches_the_highest_maximum(free):
    x = 0.3 * CLOUD[:8] + 0.1  # narrower than the fixed spreads, so that rho has a maximum on each side of 0
    bounds = [{"m": (-9, 9), "s": (0.01, 9), "r": (-0.9999, 0.9999)}[name[0]] for name in free]

    def climb(rho):
        def loss(values):
            return -bivariate_loglik(x, **STANDARD | dict(zip(free, values, strict=True)))

        return -optimize.minimize(loss, [(STANDARD | {"rho": rho})[name] for name in free], bounds=bounds).fun

    fit = lc.fit(lc.BivariateNormal(**STANDARD | dict.fromkeys(free)), x)
    assert fit.status == "converged"
    assert fit.loglik == close(bivariate_loglik(x, **STANDARD | fit.params), 1e-12)
    assert fit.loglik >= max(climb(-0.9), climb(0.9)) - 1e-10


@pytest.mark.parametrize("sign", [1, -1])
def test_the_best_root_of_the_cubic_score(sign):
    x = 0.3 * CLOUD * [1, sign]
    (uu, uw), (_, ww) = x.T @ x / len(x)
    roots = np.roots([1, -uw, uu + ww - 1, -uw])
    assert np.isreal(roots).all()
    best = max(roots, key=lambda rho: bivariate_loglik(x, 0, 0, 1, 1, rho))
    assert lc.fit(lc.BivariateNormal(0, 0, 1, 1), x).params["rho"] == close(best, 1e-7)


@normals
@pytest.mark.parametrize("unit", [1e8, 1e60])
def test_very_different_units(model, unit):
    plain, scaled = lc.fit(model, CLOUD), lc.fit(model, CLOUD * [1 / unit, unit])
    units = np.array([1 / unit, unit])
    factors = {"mu": units, "cov": np.outer(units, units), "mu1": 1 / unit, "sigma1": 1 / unit, "rho": 1}
    assert scaled.loglik == close(plain.loglik, 1e-12)
    for name in plain.params:
        assert_allclose(scaled.params[name] / factors.get(name, unit), plain.params[name], rtol=1e-12)
        assert_allclose(scaled.se[name] / factors.get(name, unit), plain.se[name], rtol=1e-10)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_a_unit_whose_square_is_out_of_range_is_refused_not_called_singular(unit):
    for model, x in ((lc.BivariateNormal(), CLOUD * [1, unit]), (lc.Mixture([lc.Normal()] * 2), U * unit)):
        with pytest.raises(ValueError, match="not between 1e-70 and 1e70; change its units"):
            lc.fit(model, x)


@normals
def test_a_nearly_singular_sample_has_the_right_loglik(model):
    """A shear changes the log-likelihood by its Jacobian alone."""
    fit = lc.fit(model, np.column_stack([U, U + 1e-6 * W]))
    plain = stats.multivariate_normal(CLOUD.mean(axis=0), np.cov(CLOUD.T, bias=True)).logpdf(CLOUD).sum()
    assert fit.loglik == pytest.approx(plain + 60 * np.log(1e6), abs=1e-5)


@pytest.mark.parametrize(
    ("model", "x"),
    [
        (lc.MultivariateNormal(), np.column_stack([U, W, 0.1 * U + 0.7 * W + 1e4])),
        (lc.MultivariateNormal(), CLOUD[:2]),
        (lc.MultivariateNormal(mu=[0, 0]), CLOUD[:1]),
        (lc.BivariateNormal(), np.column_stack([U, 0.1 * U + 1e6])),
        (lc.BivariateNormal(), CLOUD * [1, 0]),
        (lc.BivariateNormal(sigma1=1), np.column_stack([U, 2 * U])),
        (lc.BivariateNormal(0, 0, 1, 1), np.column_stack([U, -U])),
        (lc.ProductMultinomial(), [[1, 2], [0, 0]]),
    ],
)
def test_no_mle(model, x):
    with pytest.warns(lc.FitWarning, match="singular|no trials"):
        fit = lc.fit(model, x)
    assert fit.status == "no_mle"
    assert all(np.isnan(value).all() for value in fit.params.values())


@pytest.mark.filterwarnings("ignore::likecore.FitWarning")
def test_a_ridge_is_not_a_maximum():
    """With the first variable constant, the likelihood depends on sigma2 * sqrt(1 - rho**2) alone."""
    fit = lc.fit(lc.BivariateNormal(sigma1=1), np.column_stack([0 * U, U]))
    assert fit.status != "converged"
    assert np.isnan(fit.params["rho"])


def test_an_empty_cell_is_on_the_boundary():
    fit = lc.fit(lc.Multinomial(), [2, 6, 0])
    assert (fit.status, fit.params["p"].tolist()) == ("boundary", [0.25, 0.75, 0])
    assert_allclose(fit.se["p"], [(3 / 128) ** 0.5] * 2 + [np.nan])
    assert fit.loglik == close(stats.binom.logpmf(2, 8, 0.25))
    assert lc.fit(lc.ProductMultinomial(), [[1, 2], [3, 0]]).status == "boundary"


def test_a_batch_gives_each_sample_its_status():
    with pytest.warns(lc.FitWarning):
        cells = lc.fit_many(lc.Multinomial(), [[1, 2, 3], [0, 0, 4], [1, -1, 3]])
    with pytest.warns(lc.FitWarning):
        clouds = lc.fit_many(lc.MultivariateNormal(), [CLOUD, CLOUD[:2], CLOUD[:0]])
    assert_array_equal(cells.status, ["converged", "boundary", "invalid_data"])
    assert_array_equal(clouds.status, ["converged", "no_mle", "invalid_data"])


@pytest.mark.parametrize(
    ("call", "text"),
    [
        (lambda: lc.Multinomial(p=[0.2, 0.3, 0.4]), "sum of p must be 1...0.9"),
        (lambda: lc.ProductMultinomial(p=[[0.5, 0.5], [0.2, 0.3]]), "sum of p must be 1...0.5 at position 1"),
        (lambda: lc.MultivariateNormal([0, 0], [[1, 0.2], [0.3, 1]]), "symmetric...(0, 1)"),
        (lambda: lc.MultivariateNormal([0, 0], [[1e-20, 0], [1e-12, 1]]), "symmetric"),
        (lambda: lc.MultivariateNormal([0, 0], [[1, 2], [2, 1]]), "positive definite"),
        (lambda: lc.MultivariateNormal([0, 0], [[1, 1], [1, 1]]), "positive definite"),
        (lambda: lc.MultivariateNormal([0, 0, 0], np.eye(2)), "3 variables...(2, 2)"),
        (lambda: lc.BivariateNormal(rho=1), "rho...between -1 and 1"),
        (lambda: lc.fit(lc.Multinomial(), [1, -2, 3]), "-2 at position 1...negative"),
        (lambda: lc.fit(lc.Multinomial(), [1, 2.5, 3]), "2.5 at position 1...whole"),
        (lambda: lc.fit(lc.Multinomial(7), [1, 2, 3]), "total of 6 should be 7"),
        (lambda: lc.fit(lc.ProductMultinomial(), [[1, 2], [3, -1]]), "-1 at position (1, 1)"),
        (lambda: lc.fit(lc.MultivariateNormal(), U), "one row for each observation"),
        (lambda: lc.fit(lc.MultivariateNormal(), [[1, np.inf], *CLOUD]), "inf at position (0, 1)"),
        (lambda: lc.fit(lc.BivariateNormal(), np.eye(3)), "(2,), not (3,)"),
    ],
)
def test_bad_input(call, text):
    with refused(text):
        call()
