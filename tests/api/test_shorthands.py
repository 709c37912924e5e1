"""The short ways to write a call give what the long ways do."""

import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from scipy import stats

import likecore as lc

TRIAL = {"y": [0, 1, 0, 0, 1, 1, 0, 1], "arm": [0, 0, 0, 0, 1, 1, 1, 1]}
ARMS = {"data": {"arm": [0, 1]}, "reps": 50, "seed": 1}


def test_a_bare_formula_and_link_go_to_the_mean():
    expected = stats.norm.ppf(0.75) - stats.norm.ppf(0.25)
    options = {"data": TRIAL, "predictors": "~ arm", "links": "probit"}
    assert lc.fit(lc.Binomial(trials=1), "y", **options).params["p.arm"] == pytest.approx(expected)
    assert lc.fit_many(lc.Binomial(trials=1), [TRIAL["y"]], **options).params["p.arm"] == pytest.approx([expected])


def test_in_a_sweep_each_model_takes_the_formula_on_its_own_parameter():
    grid = {"shape": 2, "scale.Intercept": 0, "scale.arm": 1, "n": 20}

    def summary(predictors, own):
        fits = {"right": lc.Weibull(), "wrong": lc.LogNormal(), "own": lc.Analysis(lc.Gamma(), predictors=own)}
        return lc.sweep(lc.Weibull(), grid, fit=fits, predictors=predictors, **ARMS).summary()

    long = summary({"scale": "~ arm", "mu": "~ arm"}, {"scale": "~ 1"})
    pd.testing.assert_frame_equal(summary("~ arm", "~ 1"), long)


def test_a_bare_formula_needs_one_parameter_to_go_to():
    with pytest.raises(ValueError, match="no single parameter of Beta"):
        lc.fit(lc.Beta(), [0.2, 0.4], data={"arm": [0, 1]}, predictors="~ arm")
    with pytest.raises(ValueError, match="only functions of your own"):
        lc.sweep(lambda rng, reps: 0, {"n": 2}, fit=lambda x: {}, predictors="~ arm", **ARMS)


def test_a_censored_response_needs_no_covariates():
    data = {"time": [2, 3, 5, 4, 8], "died": [1, 1, 0, 1, 0], "arm": list("aaabb")}
    assert lc.fit(lc.Exponential(), "Surv(time, died)", data=data).params == pytest.approx({"scale": 22 / 3})
    fits = lc.fit_many(lc.Exponential(), "Surv(time, died)", data=data, by="arm")
    np.testing.assert_allclose(fits.params["scale"], [5, 12])


def test_null_values_may_be_a_dict():
    fit = lc.fit(lc.Binomial(trials=1), "y ~ arm", data=TRIAL)
    table = [[3, 1], [1, 3]]
    g, pearson = (stats.chi2_contingency(table, False, kind).pvalue for kind in ("log-likelihood", "pearson"))
    assert fit.test({"p.arm": 0}).pvalue == pytest.approx(g)
    assert fit.test({"p.arm": 0}, method="score").pvalue == pytest.approx(pearson)
    assert fit.test("score", {"p.arm": 0}).pvalue == pytest.approx(pearson)


def test_formulas_see_the_coordinates_of_the_observations():
    years = np.arange(2000, 2006)
    heat = xr.DataArray([[1, 2, 2, 5, 4, 7], [3, 1, 4, 1, 5, 9]], dims=["site", "year"], coords={"year": years})
    fits = lc.fit_many(lc.Normal(), heat.T, dim="year", predictors="~ year")
    np.testing.assert_allclose(fits.params["mu.year"], np.polyfit(years, heat.T, 1)[0])
    assert lc.fit(lc.Normal(), heat[1], predictors="~ year").params == pytest.approx(fits[1].params)


def test_fits_may_be_named_in_a_comparison():
    first, second = (lc.fit(model, [1.5, 2, 7]) for model in (lc.Gamma(), lc.Weibull()))
    assert lc.compare(first, wearing=second)["model"].tolist() == ["Gamma()", "wearing"]


def regression():
    return lc.fit(lc.Poisson(), "y ~ arm", data=TRIAL)


def batch():
    return lc.fit_many(lc.Poisson(), "y", data=TRIAL, by="arm")


@pytest.mark.parametrize(
    ("mistake", "cure"),
    [
        (lambda: regression().test("mu.arm"), "as in test({'mu.arm': 0})"),
        (lambda: regression().test("lr", {"mu.arm": 0}, method="wald"), "takes one method"),
        (lambda: batch().test({"mu": 1}, mu=2), "two null values for mu"),
        (lambda: regression().confint(0.9), "as in level=0.9"),
        (lambda: regression().pvalues, "test() and anova()"),
        (lambda: regression().derive(lambda d: d.median()), "d.given(new_data).median"),
        (lambda: lc.fit(lc.Poisson(), [1, 2]).ppf(0.5), ".distribution.ppf(...)"),
        (lambda: batch().residuals(), "fits[i].residuals"),
        (lambda: batch().derive(lambda d: d.mu).summary(level=0.9), "to_frame()"),
        (lambda: lc.compare([regression()]), "unpack it"),
        (lambda: lc.Censored([3, 5], [True, False]), "Censored.right(time, event)"),
        (lambda: lc.Censored.right([3, 5], [1, 2]), "status == 2"),
        (lambda: lc.Censored.right("time", "died"), "'Surv(time, event)'"),
        (lambda: lc.fit(lc.Gamma(), stats.CensoredData([1, 2])), "use lc.Censored"),
        (lambda: lc.fit(lc.Poisson(), "y ~ arm", data=pl.LazyFrame(TRIAL)), "collect()"),
        (lambda: lc.fit_many(lc.Poisson(), np.ones((8, 3)), predictors="~ arm", data=TRIAL), "give axis=0"),
        (lambda: lc.fit_many(lc.Poisson(), np.ones((8, 3)), exposure=np.ones(8)), "give axis=0"),
        (lambda: lc.fit_many(lc.Poisson(), "y", data=TRIAL), "by= splits"),
        (lambda: lc.fit_many(lc.Poisson(), xr.DataArray([[1]]), axis="dim_0"), "dim='dim_0'"),
        (lambda: lc.fit_many(lc.Poisson(), xr.Dataset({"rain": ("t", [1])}), dim="t"), "one of ['rain']"),
        (lambda: lc.sweep(lc.Binomial(), {"p": 0.2, "trials": 9}), "'n' (the observations in each sample)"),
        (lambda: lc.sweep(stats.gamma, {"a": 2, "n": 9}), "one of likecore's models"),
    ],
)
def test_a_usual_mistake_is_told_its_cure(mistake, cure):
    with pytest.raises((AttributeError, TypeError, ValueError), match=re.escape(cure)):
        mistake()


@pytest.mark.parametrize(
    ("call", "option", "cure"),
    [
        (lc.fit, "by", "lc.fit_many"),
        (lc.fit, "axis", "lc.fit_many"),
        (lc.fit, "seed", "lc.sweep"),
        (lc.fit_many, "reps", "lc.sweep"),
        (lc.fit, "weights", "did you mean 'freq_weights'"),
    ],
)
def test_a_misplaced_option_says_where_it_belongs(call, option, cure):
    with pytest.raises(TypeError, match=rf"{call.__name__}\(\) got an unexpected keyword argument '{option}'.*{cure}"):
        call(lc.Poisson(), [[1, 2]], **{option: 0})
