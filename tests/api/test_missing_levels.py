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
    "shifted Weibull": (lc.Shifted(lc.Weibull(shape=3)), "y", {"shift": "~ arm + dose"}),
    "random intercept": (lc.Gamma(), "y ~ arm + dose + (1 | site)", None),
    "ordinal": (lc.Ordinal([0, 1, 2]), "grade ~ arm + dose", None),
    "Firth's logistic": (lc.Binomial(trials=1), "seen ~ arm + dose", None),
    "Firth's normal": (lc.Normal(), "y ~ arm + dose", None),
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
    frame["seen"], frame["grade"], frame["site"] = rng.random(140) < 0.8, rng.integers(0, 3, 140), np.arange(140) % 7
    options = {"predictors": predictors, "penalty": "firth" if "Firth" in name else None}
    within = lc.fit_many(model, formula, data=frame, by="group", **options)[1]
    alone = lc.fit(model, formula, data=frame[frame.group == 1], **options)
    assert (within.reason, within.n_params) == ("flat_ridge", alone.n_params)
    assert within.loglik == pytest.approx(alone.loglik, abs=1e-7)
    assert np.isnan([within.params[label] for label in within.params if "arm[T.q]" in label]).all()
    assert_allclose(within.anova(), alone.anova(), atol=1e-5)
