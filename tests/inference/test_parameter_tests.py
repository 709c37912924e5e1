"""Likelihood-ratio, score and Wald tests for the univariate families."""

import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import stats

import likecore as lc
from tests.support import exact
from tests.support.checks import close, vector
from tests.support.profiles import OVERDISPERSED, TEN, TESTS, Reference


@pytest.mark.parametrize(
    ("model", "x", "null"),
    [
        (lc.NegativeBinomial(), [0, 1, 4], {"mu": 0.5, "dispersion": 0.1}),
        (lc.BetaBinomial([3, 5, 9, 4]), [0, 4, 2, 4], {"p": 0.3, "rho": 0.1}),
        (lc.Normal(), TEN, {"mu": 2, "sigma": 3}),
        (lc.Gamma(), TEN, {"shape": 1, "scale": 3}),
        (lc.Weibull(), TEN, {"shape": 1, "scale": 3}),
    ],
    ids=str,
)
def test_one_parameter_and_both(model, x, null):
    fit = lc.fit(model, x)
    reference, gaps = Reference(fit, x), vector(fit.params) - vector(null)
    observed = -exact.derivatives(reference.loglik, fit.params, model.free)[2]
    for index, (name, value) in enumerate(null.items()):
        wald = gaps[index] ** 2 / np.linalg.inv(observed)[index, index]
        expected = reference.lr(name, value), reference.rao(name, value), wald
        assert [fit.test(method, **{name: value}).statistic for method in TESTS] == close(expected, 1e-6)
    value, score, _ = exact.derivatives(reference.loglik, null, model.free, order=1)
    rao = score @ np.linalg.solve(reference.information(**null), score)
    for method, statistic in zip(TESTS, [2 * (fit.loglik - value), rao, gaps @ observed @ gaps], strict=True):
        test = fit.test(method, **null)
        assert (test.statistic, test.df, test.pvalue) == close((statistic, 2, math.exp(-statistic / 2)), 1e-6)


def test_no_overdispersion_is_a_null_on_an_edge():
    x = np.array(OVERDISPERSED)
    fit = lc.fit(lc.NegativeBinomial(), x)
    lr = 2 * (fit.loglik - stats.poisson.logpmf(x, x.mean()).sum())
    rao = len(x) * (x.var() / x.mean() - 1) ** 2 / 2
    for method, statistic in [("lr", lr), ("score", rao)]:
        test = fit.test(method, dispersion=0)
        assert (test.statistic, test.pvalue) == close((statistic, stats.chi2.sf(statistic, 1) / 2), 1e-9)
        assert test.reference == "null on an edge: 0.5 chi-squared(0) + 0.5 chi-squared(1)"
    both = fit.test(mu=2, dispersion=0)
    assert both.pvalue == close(stats.chi2.sf(both.statistic, [1, 2]).mean())


@pytest.mark.parametrize("method", TESTS)
@pytest.mark.parametrize(
    ("model", "x", "null"),
    [
        (lc.NegativeBinomial(), [2, 3, 3, 4], {"dispersion": 0}),
        (lc.BetaBinomial(6), [2, 3, 3, 4], {"rho": 0}),
        (lc.BetaBinomial(5), [0, 5, 5], {"rho": 1}),
        (lc.Poisson(), [0, 0], {"mu": 0}),
        (lc.Binomial(4), [4, 4], {"p": 1}),
    ],
    ids=str,
)
def test_an_estimate_on_the_nulls_edge_is_no_evidence(model, x, null, method):
    test = lc.fit(model, x).test(method, **null)
    assert (test.statistic, test.pvalue) == close((0, 1))


@pytest.mark.parametrize(("model", "name"), [(lc.NegativeBinomial(), "dispersion"), (lc.BetaBinomial(8), "rho")])
def test_every_boundary_fit_of_a_batch_has_pvalue_one(model, name):
    fits = lc.fit_many(model, np.random.default_rng(1).binomial(8, 0.3, (500, 12)))
    assert_array_equal(fits.test(**{name: 0}).pvalue == 1, fits.params[name] == 0)


@pytest.mark.parametrize("method", TESTS)
@pytest.mark.parametrize(
    ("model", "null"), [(lc.Poisson(), {"mu": 0}), (lc.Binomial(4), {"p": 1}), (lc.BetaBinomial(4), {"rho": 1})]
)
def test_a_null_that_makes_the_data_impossible(model, null, method):
    test = lc.fit(model, [0, 1, 4]).test(method, **null)
    assert (test.statistic, test.pvalue) == (math.inf, 0)


@pytest.mark.parametrize("n", [1e9, 1e12, 1e15])
@pytest.mark.parametrize("others", [{}, {"sigma": 1}], ids=["one", "both"])
@pytest.mark.parametrize("method", TESTS)
def test_huge_tables_keep_their_digits(method, others, n):
    fit = lc.fit(lc.Normal(), lc.FrequencyTable([-1, 1], [n / 2, n / 2]))
    assert fit.test(method, mu=2 / n**0.5, **others).statistic == close(4, 1e-6)


@pytest.mark.parametrize("unit", [1e-200, 1e-100, 1e100, 1e200])
@pytest.mark.parametrize("method", TESTS)
def test_the_unit_does_not_matter(method, unit):
    ratio = (3.6 - 2) ** 2 / TEN.var()
    expected = {"lr": 10 * math.log1p(ratio), "score": 10 * ratio / (1 + ratio), "wald": 10 * ratio}
    assert lc.fit(lc.Normal(), unit * TEN).test(method, mu=2 * unit).statistic == close(expected[method], 1e-9)


@pytest.mark.parametrize("method", TESTS)
def test_a_batch_is_its_single_fits_and_bad_samples_are_nan(method):
    with pytest.warns(lc.FitWarning, match="2 of 4"):
        fits = lc.fit_many(lc.Gamma(), [TEN, [1, 1], [-1], [1, 5]])
    first, last = (lc.fit(lc.Gamma(), x).test(method, shape=1).pvalue for x in (TEN, [1, 5]))
    assert_array_equal(fits.test(method, shape=1).pvalue, [first, np.nan, np.nan, last])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "give a null value"),
        ({"mu": math.nan}, "null value of mu must be finite"),
        ({"mu": [1, 2]}, "must be one number"),
        ({"sigma": 0}, "null value of sigma must be positive"),
        ({"rate": 1}, "no free parameter 'rate'"),
        ({"method": "t", "mu": 0}, "method must be one of"),
    ],
)
def test_bad_nulls(arguments, message):
    with pytest.raises(ValueError, match=message):
        lc.fit(lc.Normal(), TEN).test(**arguments)


@pytest.mark.parametrize("unit", [0.01, 100])
@pytest.mark.parametrize(
    ("model", "name", "null"), [(lc.GEV(), "xi", 0.3), (lc.GeneralizedPareto(threshold=0), "xi", 0.1)], ids=str
)
def test_the_score_test_of_a_shape_has_no_unit(model, name, null, unit):
    x = unit * np.random.default_rng(1).weibull(1.2, 50)
    at_null, likelihood = {**lc.fit(model.fix(**{name: null}), x).params, name: null}, lc.Likelihood(model, x)
    score = likelihood.score(**at_null)
    expected = score @ likelihood.cramer_rao(**at_null) @ score
    assert lc.fit(model, x).test("score", **{name: null}).statistic == pytest.approx(expected, rel=1e-6)
