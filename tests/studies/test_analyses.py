"""Each analysis has its own options, on the same samples."""

import numpy as np
import pytest
from scipy import stats

import likecore as lc
from tests.studies.test_drawn_designs import assert_agrees, rows_of
from tests.support.checks import close, refused

ARMS = {"predictors": {"p": "~ arm"}, "data": {"arm": [0, 1]}}


def test_firths_estimate_adds_a_half_to_each_cell():
    model, y = lc.Binomial(trials=10), np.arange(41)
    grid = {"p.Intercept": 0, "p.arm": np.log(3), "n": 8}
    rows = rows_of(model, grid, "p.arm", fit=lc.Analysis(model, penalty="firth"), **ARMS)
    assert_agrees(rows, "mean", stats.binom.pmf(y, 40, 0.75) @ np.log((y + 0.5) / (40.5 - y)))


def test_each_analysis_has_its_own_link_and_a_truth_only_under_the_generators():
    model, grid = lc.Binomial(trials=10), {"p.Intercept": 0.5, "p.arm": 0.25, "n": 8}
    fits = {"risk": model, "odds": lc.Analysis(model, links={}, penalty="firth")}
    rows = rows_of(model, grid, "p.arm", fit=fits, links={"p": "identity"}, **ARMS)
    assert_agrees(rows, "mean", [0.25, np.log(3)])
    assert rows["truth"].tolist() == pytest.approx([0.25, np.nan], nan_ok=True)
    assert rows["cramer_rao"].tolist() == pytest.approx([(0.25 + 0.1875) / 40, np.nan], nan_ok=True)


@pytest.mark.parametrize("arm", [[0, 3], lc.Normal(0, 0.6)])
def test_a_link_must_keep_the_truth_in_range(arm):
    grid, design = {"p.Intercept": 0.5, "p.arm": 0.25, "n": 8}, ARMS | {"data": {"arm": arm}}
    with refused("the identity link makes p"):
        lc.sweep(lc.Binomial(trials=1), grid, links={"p": "identity"}, reps=5000, seed=1, **design)


def test_cox_and_reids_variance_is_unbiased():
    rows = rows_of(
        lc.Normal(), {"mu": 0, "sigma": 1, "n": 2}, "sigma", fit=lc.Analysis(lc.Normal(), penalty="cox-reid")
    )
    assert_agrees(rows, "mean", np.sqrt(2 / np.pi))


@pytest.mark.parametrize("design", [{}, {"exposure": [1, 1]}], ids=["rows", "tables"])
def test_a_robust_analysis_has_the_sandwichs_errors_and_walds_test(design):
    fits = {"plain": lc.Poisson(), "robust": lc.Analysis(lc.Poisson(), robust=True)}
    grid = {"mu": 4, "dispersion": 0.5, "n": 20}
    rows = rows_of(lc.NegativeBinomial(), grid, "mu", fit=fits, null={"mu": 4}, **design)
    assert_agrees(rows, "model_se", np.sqrt([4 / 20, 12 * 19 / 20**2]))
    assert rows[["rejection_lr", "rejection_wald"]].isna().to_numpy().tolist() == [[False, True], [True, False]]


@pytest.mark.parametrize(("alternative", "sign"), [("greater", 1), ("less", -1)])
def test_every_test_may_be_one_sided(alternative, sign):
    def mean(x):
        return {"mu": x.mean(axis=1), "mu_se": np.full(len(x), 0.25)}

    model, tests = lc.Normal(sigma=1), ("lr", "score", "wald", "rstar")
    options = {"fit": {"mle": model, "own": mean}, "null": {"mu": 0}, "tests": tests, "alternative": alternative}
    kept = lc.sweep(model, {"mu": 0.1, "n": 16}, reps=20, seed=1, keep=True, **options).replicates()
    exact = stats.norm.sf(sign * 4 * kept["mu"])
    assert kept["mu_wald_pvalue"].to_numpy() == close(exact, 1e-9)
    for test in tests:
        assert kept[f"mu_{test}_pvalue"][::2].to_numpy() == close(exact[::2], 1e-6)


def test_an_estimand_of_several_parameters_has_profile_and_rstar_inference():
    def quartile(d):
        return d.mu + 0.6745 * d.sigma

    methods = {"intervals": ("profile", "rstar"), "tests": ("lr", "rstar"), "alternative": "greater"}
    options = {"estimands": {"q": quartile}, "null": {"q": 0.6745}, "reps": 30, "seed": 1, "keep": True}
    study = lc.sweep(lc.Normal(), {"mu": 0, "sigma": 1, "n": 8}, **methods, **options)
    kept, derived = study.replicates(), lc.fit(lc.Normal(), study.dataset(0, 7)).derive(quartile)
    assert kept.loc[7, ["q_profile_low", "q_profile_high"]].tolist() == close(list(derived.confint()), 1e-5)
    # The exact test and interval are those of the noncentral t, which r* follows far more closely than r does.
    law, error = stats.nct(7, 0.6745 * np.sqrt(8)), kept["sigma"] / np.sqrt(7)
    exact = law.cdf((0.6745 - kept["mu"]) / error)
    assert abs(kept["q_rstar_pvalue"] - exact).max() < 0.01 < 0.04 < abs(kept["q_lr_pvalue"] - exact).max()
    assert law.cdf((kept["q_rstar_high"] - kept["mu"]) / error) == pytest.approx(0.975, abs=0.003)


def test_levels_may_be_a_drawn_covariate_or_the_response():
    model, grade = lc.Ordinal(["mild", "fair", "bad"]), lc.Ordinal(["a", "b"], cuts=[0], mu=0)
    design = {"predictors": {"mu": "~ x + grade"}, "data": {"x": lc.Normal(0, 1), "grade": grade}}
    grid = {"cuts": [[-1, 1]], "mu.x": 1, "mu.grade[T.b]": 0.5, "n": 80}
    study = lc.sweep(model, grid, reps=3, seed=1, keep=True, **design)
    fit = lc.fit(model, "y ~ x + grade", data=study.dataset(0, 2))
    assert study.replicates().loc[2, "mu.grade[T.b]"] == close(fit.params["mu.grade[T.b]"], 1e-6)


@pytest.mark.parametrize(
    ("options", "message"), [({"penalty": "ridge"}, "penalty must be one of"), ({"robust": 2}, "robust must be True")]
)
def test_options_are_checked(options, message):
    with refused(message):
        lc.Analysis(lc.Poisson(), **options)
