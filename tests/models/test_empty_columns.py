"""A column with no data gets a NaN coefficient, and leaves the rest."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import likecore as lc

CELLS = pd.DataFrame({"a": list("uuuuvv"), "b": list("ppqqpp"), "y": [1, 3, 5, 7, 3, 5]})  # with means 2, 6 and 4
WANT = {"mu.Intercept": np.log(2), "mu.a[T.v]": np.log(2), "mu.b[T.q]": np.log(3), "mu.a[T.v]:b[T.q]": np.nan}


def poisson(formula, data=CELLS):
    return lc.fit(lc.Poisson(), "y", data=data, predictors={"mu": formula})


def test_an_empty_cell():
    fit = poisson("a * b")
    assert fit.params == pytest.approx(WANT, nan_ok=True)
    assert list(fit.se.values()) == pytest.approx(np.sqrt([1 / 4, 1 / 4 + 1 / 8, 1 / 4 + 1 / 12, np.nan]), nan_ok=True)
    assert fit.predict(CELLS) == pytest.approx([2, 2, 6, 6, 4, 4])


def test_it_is_no_parameter():
    fit = poisson("a * b")
    assert (fit.n_params, fit.aic) == pytest.approx((3, poisson("a + b").aic))
    assert lc.lr_test(poisson("a"), fit).df == 1
    joint = fit.test(**{"mu.b[T.q]": 0, "mu.a[T.v]:b[T.q]": 0})
    assert (joint.df, joint.pvalue) == pytest.approx((1, stats.chi2.sf(8 * np.log(1 / 2) + 24 * np.log(3 / 2), 1)))


def test_the_empty_cell_is_not_predicted():
    assert poisson("a * b").predict({"a": "v", "b": ["p", "q"]}) == pytest.approx([4, np.nan], nan_ok=True)


def test_a_level_that_one_group_lacks():
    fits = lc.fit_many(lc.Poisson(), "y", data=CELLS, by="a", predictors={"mu": "b"})
    assert fits.params["mu.Intercept"] == pytest.approx(np.log([2, 4]))
    assert fits.params["mu.b[T.q]"] == pytest.approx([np.log(3), np.nan], nan_ok=True)
    assert fits.aic + 2 * fits.loglik == pytest.approx([4, 2])
    assert [fits.n_params, fits[0].n_params, fits[1].n_params] == [2, 2, 1]
    assert fits.test(**{"mu.Intercept": 0, "mu.b[T.q]": 0}).df.tolist() == [2, 1]


def test_a_group_that_lacks_the_reference_level():
    data = pd.concat([CELLS.assign(g=0), CELLS.assign(g=1, b=list("qqrrqq"))])
    with pytest.warns(lc.FitWarning, match="1 of 2"):
        fit = lc.fit_many(lc.Poisson(), "y", data=data, by="g", predictors={"mu": "a + b"})[1]
    assert list(fit.params.values()) == pytest.approx([np.nan, np.log(2), np.nan, np.nan], nan_ok=True)
    assert fit.n_params == 3


def test_a_sweep_with_an_empty_cell():
    options = {"predictors": {"mu": "a * b"}, "data": CELLS, "reps": 2000, "seed": 1}
    study = lc.sweep(lc.Normal(sigma=1), dict.fromkeys(WANT, 1.0), **options)
    assert study.summary()["mean"].tolist() == pytest.approx([1, 1, 1, np.nan], abs=0.1, nan_ok=True)


def test_an_empty_cell_of_a_reference_level():
    data = CELLS.assign(a=list("vvvvuu"))
    with pytest.warns(lc.FitWarning):
        fit = poisson("a * b", data)
    assert list(fit.params.values()) == pytest.approx([np.log(4), -np.log(2), np.nan, np.nan], nan_ok=True)
    assert fit.predict(data) == pytest.approx([2, 2, 6, 6, 4, 4])
    assert (fit.n_params, lc.lr_test(poisson("a", data), fit).df) == (3, 1)
    assert list(poisson("0 + a:b", data).params.values()) == pytest.approx(np.log([4, 2, np.nan, 6]), nan_ok=True)


@pytest.mark.parametrize("formula", ["a + C(a)", "a * b + x + I(x + 1)", "a * b + I(b == 'q')", "a:x + I(x + 0)"])
def test_other_collinearity_is_refused(formula):
    data = pd.concat([CELLS] * 2).assign(a=list("vvvvuu") * 2, x=np.arange(12))
    with pytest.raises(ValueError, match="collinear"):
        poisson(formula, data)


@pytest.mark.parametrize("dtype", [bool, int, float])
def test_an_empty_reference_cell_of_an_indicator(dtype):
    data = CELLS.assign(a=(CELLS["a"] == "u").astype(dtype))  # no row has a = 0 and b = q
    with pytest.warns(lc.FitWarning, match="no single maximum"):
        fit = poisson("a * b", data)
    assert list(fit.params.values()) == pytest.approx([np.log(4), np.log(2 / 4), np.nan, np.nan], nan_ok=True)
    assert fit.predict(data) == pytest.approx([2, 2, 6, 6, 4, 4])
    assert fit.n_params == 3
