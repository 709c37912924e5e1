"""A group that lacks a factor's reference level has a redundant column, and still the fit that it has alone."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import likecore as lc

pytestmark = pytest.mark.filterwarnings("ignore::likecore.FitWarning", "ignore::likecore.ApproximationWarning")

CASES = {
    "Laplace": (lc.Laplace(), "y ~ arm + dose", None),
    "Laplace, with an interaction": (lc.Laplace(), "y ~ arm * dose", None),
    "Laplace, censored": (lc.Laplace(), "Surv(y, seen) ~ arm + dose", None),
    "Laplace, with a trend in its scale": (lc.Laplace(), "y", {"mu": "~ arm", "sigma": "~ dose"}),
    "Laplace, with a scale for each arm": (lc.Laplace(), "y", {"mu": "~ dose", "sigma": "~ arm"}),
    "Pareto": (lc.Pareto(), "y", {"scale": "~ arm + dose"}),
    "Uniform": (lc.Uniform(low=0), "y", {"high": "~ arm + dose"}),
    "shifted exponential": (lc.Shifted(lc.Exponential()), "y", {"shift": "~ arm + dose"}),
    "generalised gamma": (lc.GeneralizedGamma(), "y ~ arm + dose", None),
    "GEV": (lc.GEV(), "y ~ arm + dose", None),
    "Student's t": (lc.StudentT(df=4), "y ~ arm + dose", None),
    "Weibull": (lc.Weibull(), "Surv(y, seen) ~ arm + dose", None),
}


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("seed", range(3))
def test_its_fit_and_tests_are_those_that_it_has_alone(name, seed):
    (model, formula, predictors), rng = CASES[name], np.random.default_rng(seed)
    frame = pd.DataFrame({"group": np.repeat([0, 1], 70), "dose": rng.normal(size=140), "y": rng.gamma(6, size=140)})
    frame["arm"] = np.r_[rng.choice(list("pqr"), 70), rng.choice(list("qr"), 70)]
    frame["seen"] = rng.random(140) < 0.8
    within = lc.fit_many(model, formula, data=frame, predictors=predictors, by="group")[1]
    alone = lc.fit(model, formula, data=frame[frame.group == 1], predictors=predictors)
    assert (within.reason, within.n_params) == ("flat_ridge", alone.n_params)
    assert within.loglik == pytest.approx(alone.loglik, abs=1e-7)
    assert_allclose(within.anova(), alone.anova(), atol=1e-5)
