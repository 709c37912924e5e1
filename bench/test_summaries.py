"""`summary()` of a fit with many parameters, and so many profile intervals, against one fit for each parameter."""

from functools import partial

import numpy as np
import pytest
from scipy import stats
from workloads import Comparison, normal_design, slopes

import likecore as lc

ROWS = 5_000
CRITICAL = stats.chi2.ppf(0.95, 1)
A_FEW_FITS = 0.3


def summary(refit, check_first_interval):
    fit = refit()

    def check(summary, _):
        table = summary.to_frame()
        assert ((table["low"] < table["estimate"]) & (table["estimate"] < table["high"])).all()
        check_first_interval(fit, table[["low", "high"]].to_numpy()[0])

    def fit_for_each_parameter():
        for _ in range(fit.n_params):
            refit()

    return Comparison(fit.summary, fit_for_each_parameter, check, fit.n_params, A_FEW_FITS, unit="parameter")


def regression(columns):
    import statsmodels.api as sm

    rng = np.random.default_rng(1)
    design = normal_design(rng, ROWS, columns)
    y = rng.poisson(5 * np.exp(design[:, 1:] @ slopes(columns)))

    def check(fit, ends):
        held = [sm.GLM(y, design[:, 1:], sm.families.Poisson(), offset=np.full(ROWS, end)).fit().llf for end in ends]
        np.testing.assert_allclose(2 * (fit.loglik - np.array(held)), CRITICAL, rtol=1e-5)

    return summary(partial(lc.fit, lc.Poisson(), y, predictors={"mu": design}), check)


def normal(variables):
    x = np.random.default_rng(1).multivariate_normal(np.zeros(variables), np.eye(variables) + 1, ROWS)

    def check(_, ends):
        half_width = x[:, 0].std() * np.sqrt(np.expm1(CRITICAL / ROWS))
        np.testing.assert_allclose(ends - x[:, 0].mean(), [-half_width, half_width], rtol=1e-5)

    return summary(partial(lc.fit, lc.MultivariateNormal(), x), check)


WORKS = {"100 coefficients": partial(regression, 100), "normal in 20 variables": partial(normal, 20)}


@pytest.mark.parametrize("name", WORKS)
def test_summary(compare, name):
    compare(f"summary, {name}", WORKS[name](), rounds=2)
