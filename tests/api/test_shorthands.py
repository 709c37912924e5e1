"""The short ways to write a call give what the long ways do."""

import numpy as np
import pandas as pd
import pytest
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
