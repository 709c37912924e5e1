"""Sweeps with covariates, exposure and censoring."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import likecore as lc

ARMS = {"arm": [0, 1, 0, 1], "years": [1.0, 1.0, 3.0, 2.0]}
COUNTS = {"predictors": {"mu": "~ arm"}, "data": ARMS, "exposure": "years"}
TIMES = {"predictors": {"scale": "~ arm"}, "data": ARMS}
LIFETIMES = {"shape": 1.5, "scale.Intercept": 0.2, "scale.arm": 0.4, "n": 40}


def by_estimand(study):
    return study.summary().set_index("estimand")


def trial(grid=LIFETIMES, **options):
    options = {"reps": 1500, "seed": 1, "censoring": lc.Exponential(3), "null": {"scale.arm": 0}} | options
    return lc.sweep(lc.Weibull(), grid, **TIMES, **options)


def test_the_power_of_two_normal_arms_is_exact():
    grid = {"mu.Intercept": 1, "mu.arm": [0, 0.8], "n": 40}
    options = {"predictors": {"mu": "~ arm"}, "data": ARMS, "null": {"mu.arm": 0}, "tests": ("lr", "wald")}
    rows = by_estimand(lc.sweep(lc.Normal(sigma=1), grid, reps=20_000, seed=1, **options)).loc["mu.arm"]
    shift, critical = np.array([0, 0.8]) / np.sqrt(0.1), stats.norm.isf(0.025)
    power = stats.norm.sf(critical - shift) + stats.norm.cdf(-critical - shift)
    assert (abs(rows["rejection_lr"] - power) < 4 * rows["rejection_lr_mcse"]).all()
    assert rows["rejection_wald"].tolist() == rows["rejection_lr"].tolist()
    assert rows["truth"].tolist() == [0, 0.8]
    assert rows["cramer_rao"].tolist() == pytest.approx([0.1, 0.1], rel=1e-12)


def test_a_rate_ratio_has_the_bound_of_its_expected_events():
    study = lc.sweep(
        lc.Poisson(),
        {"mu.Intercept": np.log(2), "mu.arm": np.log(0.5), "n": 200},
        estimands={"ratio": lambda m: np.exp(m.parameters["mu.arm"])},
        intervals=("wald", "profile"),
        reps=2000,
        seed=1,
        **COUNTS,
    )
    rows, bound = by_estimand(study), 1 / (50 * 4 * 2) + 1 / (50 * 3 * 1)
    assert rows.loc[["mu.arm", "ratio"], "cramer_rao"].tolist() == pytest.approx([bound, bound / 4], rel=1e-6)
    assert rows.loc["ratio", "coverage_profile"] == rows.loc["mu.arm", "coverage_profile"]
    assert abs(rows.loc["mu.arm", "variance"] - bound) < 4 * rows.loc["mu.arm", "variance_mcse"]


@pytest.mark.parametrize(
    ("censoring", "seen"),
    [
        (1.0, 1 - np.exp(-0.5)),
        (np.inf, 1),
        ([1, 4], 1 - np.exp(-0.5) / 2 - np.exp(-2) / 2),
        (lc.Exponential(6), 0.75),
        (lc.Poisson(3), 1 - np.exp(3 * np.expm1(-0.5))),
    ],
)
def test_censored_exponentials_have_the_information_of_their_events(censoring, seen):
    study = lc.sweep(lc.Exponential(), {"scale": 2, "n": 2000}, censoring=censoring, reps=2, seed=1)
    assert by_estimand(study).loc["scale", "cramer_rao"] == pytest.approx(4 / (2000 * seen), rel=1e-8)
    sample = study.dataset(0, 1)
    assert np.mean(sample.lower == sample.upper) == pytest.approx(seen, abs=0.04)


def test_the_bound_of_a_censored_shape():
    # At shape 1 and scale 1, the score of a censored Weibull's hazard is (1 + log t, -1).
    def entry(i, j):
        return integrate.quad(lambda t: (1 + np.log(t)) ** (2 - i - j) * (-1) ** (i + j) * np.exp(-t), 0, 1.5)[0]

    bounds = np.diag(np.linalg.inv([[30 * entry(i, j) for i in (0, 1)] for j in (0, 1)]))
    study = lc.sweep(lc.Weibull(), {"shape": 1, "scale": 1, "n": 30}, censoring=1.5, reps=1, seed=1)
    assert study.summary()["cramer_rao"].tolist() == pytest.approx(bounds, rel=1e-7)


def test_the_bound_of_censored_counts():
    # Censoring at 0 leaves only whether the count is 0.
    study = lc.sweep(lc.Poisson(), {"mu": 0.7, "n": 5000}, censoring=0, reps=200, seed=1)
    row = by_estimand(study).loc["mu"]
    assert row["cramer_rao"] == pytest.approx(np.expm1(0.7) / 5000, rel=1e-10)
    assert abs(row["bias"]) < 4 * row["bias_mcse"]


def test_a_dataset_refits_to_its_replicate():
    study = trial(keep=True)
    frame = pd.concat([pd.DataFrame(ARMS)] * 10)
    for rep in (0, 3, 1499):
        fit = lc.fit(lc.Weibull(), study.dataset(0, rep), data=frame, predictors=TIMES["predictors"])
        row = study.replicates().iloc[rep]
        assert dict(fit.params) == row[list(fit.params)].to_dict()
        assert fit.test(**{"scale.arm": 0}).pvalue == row["scale.arm_lr_pvalue"]


def test_workers_the_grid_and_a_store_change_no_bit(tmp_path):
    alone = trial(threads=1).summary()
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        assert trial(executor=pool).summary().equals(alone)
    wider = trial(LIFETIMES | {"scale.arm": [0.4, 0]}, threads=2).summary()
    assert wider.iloc[:3].equals(alone)
    trial(store=tmp_path, reps=700)
    assert trial(store=tmp_path).summary().equals(alone)
    with pytest.raises(ValueError, match="design"):
        trial(store=tmp_path, censoring=2)


def test_each_model_takes_the_predictors_of_its_own_parameters():
    study = lc.sweep(
        lc.Weibull(),
        LIFETIMES,
        fit={"weibull": lc.Weibull(), "lognormal": lc.LogNormal(), "own": lambda x: {"top": x.lower.max(axis=1)}},
        predictors={"scale": "~ arm", "mu": "~ arm"},
        data=ARMS,
        censoring=0.9,
        reps=50,
        seed=1,
    )
    rows = by_estimand(study)
    assert rows.index.tolist() == ["shape", "scale.Intercept", "scale.arm", "mu.Intercept", "mu.arm", "sigma", "top"]
    assert rows.loc["top", "mean"] == pytest.approx(0.9)


def test_trials_are_repeated_with_the_design_and_n_is_its_length_by_default():
    design = {"predictors": {"p": [[1, 0], [1, 1]]}, "data": {"size": [100, 300]}, "reps": 5, "seed": 1}
    for grid, copies in (({}, 1), ({"n": 6}, 3)):
        study = lc.sweep(lc.Binomial("size"), {"p.0": 0, "p.1": 0} | grid, **design)
        assert study.summary()["cramer_rao"].tolist() == pytest.approx(np.array([4 / 100, 4 / 100 + 4 / 300]) / copies)


def test_a_generator_of_your_own_is_fitted_with_the_design():
    def generate(rng, reps, n, effect):
        return effect * np.tile(ARMS["arm"], (reps, n // 4)) + rng.normal(size=(reps, n))

    design = {"predictors": {"mu": "~ arm"}, "data": ARMS, "censoring": 2.5}
    study = lc.sweep(generate, {"n": 400, "effect": 2}, fit=lc.Normal(), reps=100, seed=1, **design)
    row = by_estimand(study).loc["mu.arm"]
    assert abs(row["mean"] - 2) < 4 * row["empirical_se"] / 10


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"grid": LIFETIMES | {"n": 42}}, "multiple of the design's 4 rows"),
        ({"grid": LIFETIMES | {"scale.arms": 1}}, "did you mean 'scale.arm'"),
        ({"grid": {"shape": 1, "scale.arm": 1}}, "needs 'scale.Intercept'"),
        ({"predictors": {"scal": "~ arm"}}, "did you mean 'scale'"),
        ({"predictors": {"scale": "~ arm + I(1 - arm)"}}, "collinear"),
        ({"fit": lc.LogNormal()}, "would ignore the design"),
        ({"censoring": [1, 2, 3]}, "lengths differ: censoring has 3"),
        ({"censoring": np.nan}, "censoring must be a time"),
        ({"censoring": lc.Exponential()}, "needs a value for scale"),
        ({"censoring": lc.Exponential([1, 2])}, "one distribution"),
        ({"exposure": [1, 2, 0, 1]}, "positive and finite, but is 0.0 at position 2"),
        ({"exposure": [1, 2, np.nan, 1]}, "exposure must be known"),
        ({"tests": ["gof"]}, "no chi-squared reference"),
    ],
)
def test_bad_designs(options, message):
    with pytest.raises(ValueError, match=message):
        lc.sweep(lc.Weibull(), **{"grid": LIFETIMES, "reps": 5, "seed": 1} | TIMES | options)


def test_counts_that_are_drawn_as_tables_refit_to_their_replicate():
    study = lc.sweep(lc.Poisson(), {"mu": 2, "n": 3000}, censoring=lc.Poisson(3), reps=30, seed=1, keep=True)
    refits = [lc.fit(lc.Poisson(), study.dataset(0, rep)).params["mu"] for rep in (0, 7, 29)]
    assert refits == study.replicates()["mu"][[0, 7, 29]].tolist()


def test_bounds_for_each_row_are_repeated():
    # A truncated exponential forgets its bound, so each row has the same information.
    model, design = lc.Truncated(lc.Exponential(), low=[0, 1]), {"predictors": {"scale": [1, 1]}, "censoring": [2, 3]}
    study = lc.sweep(model, {"scale.0": 0, "n": 50}, reps=2, seed=1, **design)
    assert study.summary()["cramer_rao"].item() == pytest.approx(1 / (50 * (1 - np.exp(-2))), rel=1e-8)


def test_a_special_case_keeps_its_truth_under_exposure():
    design = {"data": {"e": [1, 2]}, "exposure": "e"}
    study = lc.sweep(lc.Poisson(2), {"n": 60}, fit=lc.NegativeBinomial(), reps=20, seed=1, progress=False, **design)
    assert list(study.summary()["truth"]) == [2, 0]


@pytest.mark.parametrize("given", [{"exposure": [0, 1, 3]}, {"offset": [-np.inf, 0, np.log(3)]}])
def test_a_row_with_no_exposure_adds_nothing(given):
    design = {"predictors": {"mu": "~ center(x)"}, "data": {"x": [9, 0, 1]}, **given}
    grid = {"mu.Intercept": np.log(5), "mu.center(x)": 0, "n": 6}
    study = lc.sweep(lc.Poisson(), grid, reps=20, seed=1, keep=True, **design)
    counts = study.dataset(0, 7).reshape(2, 3).sum(axis=0)
    assert counts[0] == 0
    rates, replicate = np.log(counts[1:] / [2, 6]), study.replicates().iloc[7]
    assert [replicate["mu.Intercept"], replicate["mu.center(x)"]] == pytest.approx([rates.mean(), rates[1] - rates[0]])
    variance = 1 / 10 + 1 / 30  # of a difference of the logarithms of two counts
    assert study.summary()["cramer_rao"].tolist() == pytest.approx([variance / 4, variance])


@pytest.mark.parametrize("given", [{"exposure": [1, 2, 0]}, {"offset": [0, 1, -np.inf]}])
@pytest.mark.parametrize("g", [["a", "b", "c"], ["a", "b", None], [0, 1, np.nan]])
def test_a_level_or_a_gap_with_no_exposure_is_named(g, given):
    with pytest.raises(ValueError, match=r"position 2 has no exposure, and a level.*drop it"):
        lc.sweep(lc.Poisson(), {"mu.Intercept": 0}, predictors={"mu": "~ g"}, data={"g": g}, reps=5, **given)


def test_no_exposure_is_refused_where_it_is_not_idle():
    with pytest.raises(ValueError, match="no row of the design has an exposure"):
        lc.sweep(lc.Poisson(), {"mu": 1}, reps=5, exposure=[0, 0])
    with pytest.raises(ValueError, match="exposure must be positive"):
        lc.sweep(lc.Exponential(), {"scale": 1}, reps=5, exposure=[0, 1])
