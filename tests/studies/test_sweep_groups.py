"""Sweeps of counts whose design has few distinct rows, which are drawn as a table for each group."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import likecore as lc
from tests.studies.test_store import assert_same

BLOCK = {"arm": [1, 0, 0, 1, 1, 0], "site": [0, 0, 1, 1, 0, 0], "years": [1, 2, 1, 1, 1, 2], "size": [3, 5, 5, 3, 3, 5]}
RATES = {"mu.Intercept": 0.7, "mu.arm": -0.4}
RISKS = {"p.Intercept": -0.8, "p.arm": 0.6}


def trial(n=240, **options):
    options = {"predictors": {"p": "~ arm"}, "data": {"arm": [0, 1]}, "null": {"p.arm": 0}, "seed": 1} | options
    return lc.sweep(lc.Binomial(trials=1), RISKS | {"n": n}, **options)


def effect(study):
    return study.summary().set_index("estimand").loc["p.arm"]


@pytest.mark.parametrize("size", [10, 120])  # drawn one by one, and as binomials
def test_the_power_and_coverage_of_a_binary_trial_are_those_of_all_its_tables(size):
    first, second = np.meshgrid(np.arange(size + 1), np.arange(size + 1))
    chances = stats.binom.pmf(first, size, special.expit(-0.8)) * stats.binom.pmf(second, size, special.expit(-0.2))
    pooled = (first + second) / (2 * size)
    gain = sum(stats.binom.logpmf(k, size, k / size) - stats.binom.logpmf(k, size, pooled) for k in (first, second))
    with np.errstate(all="ignore"):
        error = special.logit(second / size) - special.logit(first / size) - 0.6
        variance = sum(1 / k + 1 / (size - k) for k in (first, second))
        covers = error**2 / variance < stats.chi2.isf(0.05, 1)
    row = effect(trial(2 * size, reps=300_000))
    assert abs(row["rejection_lr"] - chances[2 * gain > stats.chi2.isf(0.05, 1)].sum()) < 4 * row["rejection_lr_mcse"]
    assert abs(row["coverage_wald"] - chances[covers].sum()) < 4 * row["coverage_wald_mcse"]


@pytest.mark.parametrize("n", [2 * 10**9, 2**52])
def test_any_n_has_its_normal_limit(n):
    study = trial(n, reps=2000, null={"p.arm": 0.6})
    row, risks = effect(study), special.expit(np.array([-0.8, -0.2]))
    assert row["cramer_rao"] == pytest.approx(np.sum(2 / n / risks / (1 - risks)), rel=1e-9)
    assert row["n_converged"] == 2000
    assert abs(row["efficiency"] - 1) < 4 * row["efficiency_mcse"]
    assert abs(row["coverage_wald"] - 0.95) < 0.02
    with pytest.raises(ValueError, match="at most 10,000,000"):
        study.dataset(0, 0)


def test_the_likelihood_ratio_holds_its_size_in_billions_of_rows():
    row = effect(trial(2 * 10**9, reps=4000, null={"p.arm": 0.6}))
    assert abs(row["rejection_lr"] - 0.05) < 4 * row["rejection_lr_mcse"]


CASES = {
    "binomial": (lc.Binomial("size"), RISKS, {"predictors": {"p": "~ arm"}}),
    "factorial": (
        lc.Binomial(1),
        RISKS | {"p.site": 0.3, "p.arm:site": 0},
        {"predictors": {"p": "~ arm * site"}},
    ),
    "rates": (lc.Poisson(), RATES, {"predictors": {"mu": "~ arm"}, "exposure": "years"}),
    "sparse": (lc.Poisson(), {"mu.Intercept": 11, "mu.arm": 0.1}, {"predictors": {"mu": "~ arm"}}),
    "large and narrow": (lc.Binomial(10**7), {"p.Intercept": 15, "p.arm": 0.1}, {"predictors": {"p": "~ arm"}}),
    "too wide for tables": (lc.Poisson(), {"mu.Intercept": 20, "mu.arm": 0.1}, {"predictors": {"mu": "~ arm"}}),
    "overdispersed": (lc.NegativeBinomial(), RATES | {"dispersion": 0.6}, {"predictors": {"mu": "~ arm"}}),
    "truncated": (lc.Truncated(lc.Poisson(), low=1), RATES, {"predictors": {"mu": "~ arm"}}),
    "trials alone": (lc.Binomial("size"), {"p": 0.3}, {}),
}


@pytest.mark.parametrize("n", [60, 1800])
@pytest.mark.parametrize("name", CASES)
def test_a_fit_of_the_dataset_is_the_replicate(name, n):
    model, values, design = CASES[name]
    tested = list(values)[-1]
    options = {"null": {tested: values[tested]}, "tests": ("lr", "score"), "intervals": ("wald", "profile")}
    study = lc.sweep(model, values | {"n": n}, data=BLOCK, reps=40, seed=2, keep=True, **design, **options)
    frame = pd.concat([pd.DataFrame(BLOCK)] * (n // 6), ignore_index=True)
    for rep in (0, 17, 39):
        row, x = study.replicates().iloc[rep], study.dataset(0, rep)
        fit = lc.fit(model, x, data=frame, **design)
        assert (x.shape, x.dtype, fit.status) == ((n,), np.int64, row["status"])
        tests = [fit.test(method=method, **options["null"]).pvalue for method in options["tests"]]
        found = [fit.params[tested], fit.se[tested], *fit.confint(tested)[tested], *tests]
        suffixes = ["", "_se", "_profile_low", "_profile_high", "_lr_pvalue", "_score_pvalue"]
        assert_allclose(row[[tested + each for each in suffixes]].astype(float), found, rtol=1e-5, atol=1e-8)


@pytest.mark.parametrize("n", [12, 1200])
def test_each_row_is_an_independent_draw_from_its_own_distribution(n):
    seen = []

    def spy(x):
        seen.append(x)
        return {"total": x.sum(axis=1)}

    design = {"predictors": {"mu": "~ arm"}, "data": BLOCK, "exposure": "years"}
    study = lc.sweep(lc.Poisson(), RATES | {"n": n}, fit=spy, reps=4000, seed=1, threads=1, **design)
    x = np.concatenate(seen[1:])  # the first call is the trial
    means = np.tile(np.exp(0.7 - 0.4 * np.array(BLOCK["arm"])) * BLOCK["years"], n // 6)
    chosen = [*range(6), *range(n - 6, n)]
    for row in chosen:
        observed = np.bincount(np.minimum(x[:, row], 4), minlength=5)
        expected = np.append(stats.poisson.pmf(range(4), means[row]), stats.poisson.sf(3, means[row]))
        assert stats.chisquare(observed, 4000 * expected).pvalue > 1e-4
    assert abs(np.corrcoef(x[:, chosen].T) - np.eye(12)).max() < 4.5 / np.sqrt(4000)
    for rep in (0, 1000, 3999):
        assert_array_equal(study.dataset(0, rep), x[rep])


def test_all_analyses_see_the_same_samples_whatever_else_is_fitted():
    def rate(x):
        return {"mu.Intercept": np.log(x[:, np.tile(BLOCK["arm"], 200) == 0].mean(axis=1))}

    def with_rng(x, rng):
        return rate(x)

    def run(**fit):
        design = {"predictors": {"mu": "~ arm"}, "data": BLOCK}
        return lc.sweep(lc.Poisson(), RATES | {"n": 1200}, fit=fit, reps=900, seed=1, keep=True, **design).replicates()

    alone = run(poisson=lc.Poisson())["mu.Intercept"]
    rows = run(poisson=lc.Poisson(), nb=lc.NegativeBinomial(), own=rate, rng=with_rng)
    estimates = rows.pivot(index="rep", columns="model", values="mu.Intercept")
    assert estimates["poisson"].tolist() == alone.tolist()
    for name in ("nb", "own", "rng"):
        assert_allclose(estimates[name], alone, atol=1e-7)


def test_a_model_that_tells_more_rows_apart_is_fitted_to_the_rows():
    design = {"predictors": {"mu": "~ arm", "dispersion": "~ site"}, "data": BLOCK}
    generator, grid = lc.ZeroInflated(lc.Poisson(), 0.3), {"mu.Intercept": 2, "mu.arm": 0.4, "n": 120}
    study = lc.sweep(generator, grid, fit=lc.NegativeBinomial(), reps=9, seed=1, keep=True, **design)
    plain = lc.sweep(generator, grid, predictors={"mu": "~ arm"}, data=BLOCK, reps=9, seed=1)
    assert_array_equal(study.dataset(0, 8), plain.dataset(0, 8))
    frame = pd.concat([pd.DataFrame(BLOCK)] * 20, ignore_index=True)
    fit = lc.fit(lc.NegativeBinomial(), study.dataset(0, 8), data=frame, predictors=design["predictors"])
    assert dict(fit.params) == pytest.approx(study.replicates().iloc[8][list(fit.params)].to_dict())


def test_a_total_does_not_hide_a_count_beyond_the_fitted_trials():
    fit = {"few": lc.Binomial(2), "top": lambda x: {"top": x.max(axis=1)}}
    design = {"predictors": {"p": "~ arm"}, "data": BLOCK}
    rows = lc.sweep(lc.Binomial(3), RISKS | {"n": 12}, fit=fit, reps=200, seed=1, keep=True, **design).replicates()
    too_many = rows["top"].dropna().to_numpy() > 2
    assert 0 < too_many.mean() < 1
    assert_array_equal(rows.query("model == 'few'")["status"] == "invalid_data", too_many)


def test_the_grid_may_give_every_row_its_own_trials():
    grid, trials = {"p.Intercept": 30, "p.arm": 0, "n": 12}, tuple(range(12))
    study = lc.sweep(lc.Binomial(), grid | {"trials": [trials]}, predictors={"p": "~ arm"}, data=BLOCK, reps=1, seed=1)
    assert_array_equal(study.dataset(0, 0), trials)


def test_tests_of_fit_and_of_tables_see_the_rows():
    design = {"exposure": [1, 2, 3, 6], "reps": 20, "seed": 1, "keep": True}
    study = lc.sweep(lc.Poisson(), {"mu": 20}, fit={}, tests={"independence": {"shape": (2, 2)}}, **design)
    exact = stats.chi2_contingency(study.dataset(0, 19).reshape(2, 2), correction=False).pvalue
    assert study.replicates()["independence_pvalue"].iloc[19] == pytest.approx(exact)
    study = lc.sweep(lc.Poisson(), {"mu": 1, "n": 200}, tests={"gof": {"min_expected": 5}}, **design)
    with pytest.warns(lc.ApproximationWarning):
        test = lc.fit(lc.Poisson(), study.dataset(0, 19), exposure=design["exposure"] * 50).gof(min_expected=5)
    assert study.replicates()["gof_pvalue"].iloc[19] == pytest.approx(test.pvalue)


def test_workers_reps_a_store_and_the_designs_spelling_change_no_bit(tmp_path):
    options = {"reps": 60_000, "keep": True, "intervals": ("wald", "profile")}
    alone = trial(threads=1, **options)
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        assert_same(trial(executor=pool, **options), alone)
    for reps in (3, 30_001):
        assert trial(store=tmp_path, **options | {"reps": reps}).replicates().equals(alone.replicates()[:reps])
    assert_same(trial(store=tmp_path, threads=2, **options), alone)
    assert_same(trial(data={"arm": [0, 1] * 120}, **options), alone)
