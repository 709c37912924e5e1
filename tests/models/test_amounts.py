"""Tweedie and inverse Gaussian amounts, and atoms beside a density."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

import likecore as lc
from tests.families.registry import tweedie
from tests.support import exact, exact_tails, own_models
from tests.support.internals import row_terms

CLAIMS = np.array([0, 0, 0, 0.4, 1.1, 1.3, 2.0, 2.9, 4.4, 7.3])


def test_tweedie_far_out():
    d, y = lc.Tweedie(2, 0.5, 1.4), [0, 1e-8, 3, 500]  # mpmath: the Poisson sum of gammas
    assert_allclose(d.logpdf(y), [-5.052388555035, -10.52381705428, -1.676735227348, -1557.724640223], rtol=1e-11)
    assert_allclose(d.logsf(y[2:]), [-1.704696662889, -1558.940890719], rtol=1e-11)
    assert_allclose(d.ppf([0.005, 0.9]), [0, 3.548031103116], rtol=1e-11)


@pytest.mark.parametrize("dispersion", [1e-10, 1e-4, 0.02, 0.05, 3])
def test_tweedie_at_three_halves_is_a_bessel_function(dispersion):
    y = 2 * np.exp(np.array([-2, 0.1, 3]) * np.sqrt(dispersion))
    z = 4 * np.sqrt(y) / dispersion
    bessel = np.where(z < 1e8, special.i1e(z), (1 - 3 / (8 * z)) / np.sqrt(2 * np.pi * z))
    deviance = 2 * ((y - 2) / (np.sqrt(y) + np.sqrt(2))) ** 2 / np.sqrt(2) / dispersion
    assert_allclose(lc.Tweedie(2, dispersion, 1.5).logpdf(y), np.log(z * bessel / (2 * y)) - deviance, rtol=1e-13)


@pytest.mark.parametrize("point", [(2, 0.01, 1.6), (3, 1.5, 1.998), (3, 2, 1.9995), (2, 1, 1.01), (2, 0.003, 1.005)])
def test_tweedie_derivatives_with_many_claims_or_equal_ones(point):
    point = dict(zip(("mu", "dispersion", "power"), point, strict=True))
    x = 1.03 * point["mu"]
    value, score, hessian = exact.derivatives(lambda **at: tweedie.log_density(exact.precise(x), **at), point, [*point])
    terms = row_terms(lc.Tweedie(**point), x)
    assert terms[0] == pytest.approx(value, rel=1e-13)
    assert_allclose(terms[1:], [*score, *hessian[np.tril_indices(3)]], rtol=1e-7, atol=1e-7)


def test_tweedie_tails_with_many_claims():
    point = {"mu": 2, "dispersion": 0.02, "power": 1.5}
    for x in (1.2, 2.3):
        expected = exact_tails.evaluate(tweedie.log_tails, x, point)
        assert_allclose([lc.Tweedie(**point).logcdf(x), lc.Tweedie(**point).logsf(x)], expected, rtol=1e-12)


@pytest.mark.parametrize("power", [2, 2 - 1e-14])
def test_tweedie_ends_in_the_gamma(power):
    d, twin, x = lc.Tweedie(3, 0.4, power), stats.gamma(2.5, scale=1.2), [1e-3, 2, 40]
    for method in ("logpdf", "logcdf", "logsf"):
        assert_allclose(getattr(d, method)(x), getattr(twin, method)(x), rtol=1e-11)
    assert stats.kstest(d.rvs(5000, rng=1), twin.cdf).pvalue > 1e-4


def test_skewed_amounts_with_no_zero_are_fitted_by_the_gamma():
    x = stats.lognorm(1).ppf((np.arange(60) + 0.5) / 60)
    fit, (shape, _, scale) = lc.fit(lc.Tweedie(), x), stats.gamma.fit(x, floc=0)
    assert fit.status == "boundary"
    assert_allclose(list(fit.params.values()), [shape * scale, 1 / shape, 2], rtol=1e-6)


def test_counts_have_only_a_spike_at_power_1():
    with pytest.warns(lc.FitWarning):
        assert lc.fit(lc.Tweedie(), np.repeat([0, 1, 2, 3], [30, 35, 20, 8])).reason == "spike"
    with pytest.raises(ValueError, match="above 1"):
        lc.Tweedie(power=1)


@pytest.mark.parametrize("model", [lc.Tweedie(power=1.5), lc.InverseGaussian()], ids=repr)
def test_exposure_multiplies_the_mean(model):
    y, years = CLAIMS[3:], np.array([1, 2, 1, 3, 2, 5, 4])
    weights = years ** (1.0 - getattr(model, "power", 3))  # the root of the score, at one dispersion
    fit = lc.fit(model, y, exposure=years)
    assert fit.params["mu"] == pytest.approx(weights @ y / (weights @ years), rel=1e-7)


ATOMS = [lc.Tweedie(2, 1.5, 1.4), lc.ZeroInflated(lc.Gamma(0.7, 3), 0.3)]


@pytest.mark.parametrize("d", ATOMS, ids=repr)
def test_censoring_and_truncation_keep_the_atom_on_its_side(d):
    zero, below = d.pdf(0), integrate.quad(d.pdf, 0, 2, epsabs=1e-13)[0]
    for lower, upper, mass in [(0, 0, zero), (-np.inf, 0, zero), (0, 2, below), (-1, 2, zero + below)]:
        model = d.fix(**{next(iter(d.parameters)): None})
        loglik = lc.Likelihood(model, lc.Censored([lower], [upper])).loglik(
            **{model.free[0]: d.parameters[model.free[0]]}
        )
        assert loglik == pytest.approx(np.log(mass), rel=1e-9)
    assert d.sf(0) == pytest.approx(1 - zero)
    capped, moment = lc.Truncated(d, low=0, high=2), integrate.quad(lambda x: x * d.pdf(x), 0, 2)[0]
    assert_allclose([capped.pdf(0), capped.cdf(0), capped.mean()], np.array([zero, zero, moment]) / (zero + below))
    assert capped.ppf(zero) == 0
    assert lc.Truncated(d, low=2).pdf(3) == pytest.approx(d.pdf(3) / (1 - zero - below))


def test_an_atom_in_the_middle_of_a_density():
    d, twin = lc.ZeroInflated(lc.Normal(1, 2), 0.25), stats.norm(1, 2)
    assert_allclose(d.cdf([-1, 0, 1]), 0.75 * twin.cdf([-1, 0, 1]) + [0, 0.25, 0.25])
    assert_allclose(d.ppf([0.1, 0.3, 0.9]), [twin.ppf(0.1 / 0.75), 0, twin.isf(0.1 / 0.75)])
    fit = lc.fit(lc.ZeroInflated(lc.Normal()), [0, -1, 0, 5, 0])
    assert_allclose(list(fit.params.values()), [2, 3, 0.6])


def test_the_two_parts_of_a_regression_are_fitted_apart():
    rng = np.random.default_rng(3)
    design = np.column_stack([np.ones(80), rng.normal(size=80)])
    y = rng.lognormal(design @ [1, 0.5]) * (rng.random(80) < special.expit(design @ [0.5, 1]))
    fit = lc.fit(lc.ZeroInflated(lc.LogNormal()), y, predictors={"mu": design, "zero": design})
    line = np.linalg.lstsq(design[y > 0], np.log(y[y > 0]))[0]
    assert_allclose([fit.params["mu.0"], fit.params["mu.1"]], line, rtol=1e-6)
    chances = special.expit(design @ [fit.params["zero.0"], fit.params["zero.1"]])
    assert_allclose(design.T @ (chances - (y == 0)), 0, atol=1e-5)


def test_an_atom_beside_a_formula():
    d = lc.ZeroInflated(own_models.waiting(rate=2), 0.5)
    assert_allclose([*d.ppf([0.2, 0.75]), lc.Truncated(d, high=50).mean()], [0, np.log(2) / 2, 0.25])


def test_what_an_atom_refuses():
    for model in (lc.Tweedie(), lc.ZeroInflated(lc.Gamma())):
        with pytest.raises(ValueError, match=r"atom|already has zero"):
            lc.ZeroInflated(model)
    for model, x in [(lc.Gamma(), [0, 1, 2, -1]), (lc.Beta(), [0, 0.2, 0.5, 1]), (lc.Beta(), [0, 0.2, 0.5, 3])]:
        with pytest.raises(ValueError, match="position 3"):
            lc.fit(lc.ZeroInflated(model), x)


@pytest.mark.parametrize("dispersion", [0.01, 0.4, 5])
@pytest.mark.parametrize("ends", [(0, 0.01), (2, 2.8), (2.9, 3.3), (9, np.inf)])
def test_tweedie_ranges_have_the_same_derivatives_at_the_gamma_as_beside_it(dispersion, ends):
    likelihood = lc.Likelihood(lc.Tweedie(), lc.Censored(*np.transpose([ends])))
    at, beside = ({"mu": 3, "dispersion": dispersion, "power": power} for power in (2, 2 - 1e-13))
    assert_allclose(likelihood.score(**at), likelihood.score(**beside), rtol=1e-7, atol=1e-7)
    information = likelihood.observed_information
    assert_allclose(information(**at), information(**beside), rtol=1e-4, atol=1e-4)
