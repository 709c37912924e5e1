"""Paired comparisons, stopping early, the measures of Morris, White and Crowther (2019), and estimators that raise."""

import numpy as np
import pytest
from scipy import stats

import likecore as lc
from tests.support.checks import close, refused

Z = lc.Normal(sigma=1)


def jackknife_error(statistic, *columns):
    """From the means of the columns, less each replicate in turn."""
    count = len(columns[0])
    return np.std(statistic(*((each.sum() - each) / (count - 1) for each in columns))) * np.sqrt(count - 1)


@pytest.fixture(scope="module")
def paired():
    fits = {"full": lc.Normal(), "crude": lc.Analysis(lc.Normal(), predictors={"mu": "~ x"})}
    design = {"predictors": {"mu": "~ x + z"}, "data": {"x": [0, 1], "z": lc.Gamma(1, 1)}, "null": {"mu.x": 0}}
    grid = {"mu.Intercept": 1, "mu.x": 0.5, "mu.z": 20, "sigma": 2, "n": 60}
    return lc.sweep(lc.Normal(), grid, fit=fits, reps=3000, seed=1, keep=True, **design)


@pytest.mark.parametrize(("first", "second"), [("crude", "full"), ("full", "crude")])
def test_compare_pairs_the_replicates(paired, first, second):
    row = paired.compare(first, second).set_index("estimand").loc["mu.x"]
    wide = paired.replicates().pivot(index="rep", columns="model")
    error, covered = wide["mu.x"] - 0.5, (wide["mu.x_wald_low"] <= 0.5) & (wide["mu.x_wald_high"] >= 0.5)
    each = {"bias": error, "mse": error**2, "coverage_wald": covered, "rejection_lr": wide["mu.x_lr_pvalue"] < 0.05}
    for name, values in each.items():
        difference = values[first].astype(float) - values[second].astype(float)
        assert [row[name], row[f"{name}_mcse"]] == close([difference.mean(), difference.sem()], 1e-10)
    a, b = error[first], error[second]
    assert row["relative_precision"] == close(b.var() / a.var(), 1e-10)
    expected = jackknife_error(lambda a, aa, b, bb: (bb - b * b) / (aa - a * a), a, a * a, b, b * b)
    assert row["relative_precision_mcse"] == pytest.approx(expected, rel=0.01)


def test_compare_needs_two_fits_of_the_study(paired):
    with refused("second must be one of 'crude'"):
        paired.compare("full", "full")


@pytest.mark.parametrize(("n", "reps", "misses"), [(10, 20, 0), (10, 1000, 0), (10, 60_000, 6), (40_000, 300, 2)])
def test_bias_eliminated_coverage_is_of_the_mean_estimate(n, reps, misses):
    """It is interpolated, unless there is one chunk."""
    study = lc.sweep(lc.Normal(mu=0), {"sigma": 3, "n": n}, fit=lc.Normal(mu=1), reps=reps, seed=1, keep=True)
    row, kept = study.summary().loc[0], study.replicates()
    covered = (kept["sigma_wald_low"] <= row["mean"]) & (row["mean"] <= kept["sigma_wald_high"])
    assert row["bias_eliminated_coverage_wald"] * reps == pytest.approx(covered.sum(), abs=misses + 1e-9)
    assert row["bias_eliminated_coverage_wald_mcse"] == pytest.approx(covered.std(ddof=0) / np.sqrt(reps), rel=0.1)


def test_bias_eliminated_coverage_of_estimates_that_never_vary():
    row = (
        lc.sweep(lc.Poisson(), {"mu": 0, "n": 5}, intervals=("wald", "profile"), reps=100_000, seed=1).summary().loc[0]
    )
    assert (row["bias_eliminated_coverage_wald"], row["bias_eliminated_coverage_profile"]) == (0, 1)


def test_the_relative_error_of_the_standard_error():
    study = lc.sweep(lc.Exponential(), {"scale": 2, "n": 5}, reps=60_000, seed=1, keep=True)
    row, kept = study.summary().loc[0], study.replicates()
    assert abs(row["relative_se_error"] - (np.sqrt(1 + 1 / 5) - 1)) < 4 * row["relative_se_error_mcse"]
    x, se = kept["scale"], kept["scale_se"]
    expected = jackknife_error(lambda x, xx, ss: np.sqrt(ss / (xx - x * x)), x, x * x, se * se)
    assert row["relative_se_error_mcse"] == pytest.approx(expected, rel=0.01)


def test_until_stops_each_scenario_at_the_first_chunk_that_is_precise_enough():
    options = {"model": Z, "null": {"mu": 0}, "seed": 1, "keep": True}
    until = {"until": {"rejection_lr_mcse": 0.002}, "reps": 10**9, "grid": {"mu": [0, 0.5], "n": 16}}
    study = lc.sweep(**options, **until, threads=2)
    rows = study.summary()
    assert rows.equals(lc.sweep(**options, **until, threads=1).summary())
    assert (rows["rejection_lr_mcse"] <= 0.002).all()
    needed = np.array([0.05 * 0.95, 0.25]) / 0.002**2
    assert (needed * 0.9 < rows["reps"]).all()
    assert (rows["reps"] < needed + 22_000).all()
    plain = lc.sweep(**options, grid={"mu": 0.5, "n": 16}, reps=rows["reps"][1])
    assert plain.summary().loc[0, "truth":].equals(rows.loc[1, "truth":])
    assert study.replicates().groupby("scenario").size().tolist() == rows["reps"].tolist()


def test_until_does_not_trust_a_rate_of_one_from_few_replicates():
    options = {"null": {"mu": 0}, "until": {"rejection_lr_mcse": 0.002}, "reps": 10**6}
    assert 500 <= lc.sweep(Z, {"mu": 1, "n": 10_000}, **options).reps < 700


@pytest.mark.parametrize(
    ("until", "message"), [({"bias": 0.1}, "did you mean 'bias_mcse'"), ({"bias_mcse": 0}, "a number above 0")]
)
def test_until_is_checked(until, message):
    with refused(message):
        lc.sweep(Z, {"mu": 0, "n": 4}, reps=10, until=until)


def fussy(x):
    if (x[:, 0] > 2).any():
        raise ArithmeticError(f"too large: {x[:, 0].max():.3f}")
    return {"mu": x.mean(axis=1)}


def test_an_estimator_that_raises_fails_only_those_replicates(tmp_path):
    fits = {"fussy": fussy, "first": lambda x: {"mu": x[:, 0]}, "mle": Z}
    study = lc.sweep(Z, {"mu": 0, "n": 1000}, fit=fits, reps=2500, seed=1, keep=True, store=tmp_path)
    wide = study.replicates().pivot(index="rep", columns="model")
    large = wide["mu", "first"] > 2
    assert wide["mu", "fussy"].to_numpy() == pytest.approx(wide["mu", "mle"].mask(large).to_numpy(), nan_ok=True)
    assert study.summary().loc[0, "n_not_converged"] == large.sum() > 20
    text = f"ArithmeticError: too large: {wide['mu', 'first'][large.idxmax()]:.3f}"
    for each in study, lc.load_study(tmp_path):
        assert each.errors().to_numpy().tolist() == [[0, "fussy", large.sum(), large.idxmax(), text]]
        assert text in repr(each)


def test_an_estimator_that_raises_on_the_whole_trial_ends_the_study():
    with pytest.raises(ArithmeticError, match="too large"):
        lc.sweep(Z, {"mu": 10, "n": 3}, fit=fussy, reps=100)


def test_failures_of_an_estimator_with_random_numbers_do_not_depend_on_reps():
    def noisy(x, rng):
        return {"mu": rng.random(len(x)) + fussy(x)["mu"]}

    few, many = (lc.sweep(Z, {"mu": 1, "n": 3}, fit=noisy, reps=reps, seed=1, keep=True) for reps in (37, 300))
    assert few.replicates().equals(many.replicates()[:37])
    assert few.errors()["count"].item() == few.replicates()["mu"].isna().sum()


def z_power(effect, n):
    return stats.ncx2.sf(stats.chi2.isf(0.05, 1), 1, effect**2 * n)


def test_sample_size_is_the_exact_one_in_multiples_of_the_design():
    design = {"predictors": {"mu": "~ arm"}, "data": {"arm": [0, 1, 1]}, "null": {"mu.arm": 0}}
    found = lc.sample_size(Z, {"mu.Intercept": 0, "mu.arm": [1.2, 1.6]}, reps=5000, seed=1, **design)
    assert found["n"].tolist() in ([33, 21], [36, 21])  # at 33 the power is 0.9014
    assert (found["n_low"] <= [33, 21]).all()
    assert (abs(found["power"] - z_power(found["mu.arm"], found["n"] * 2 / 9)) < 4 * found["power_mcse"]).all()


def test_sample_size_spends_its_replicates_near_the_answer():
    work = []

    def counted(x):
        work.append(x.size)
        return {"mu_pvalue": 2 * stats.norm.sf(abs(x.mean(axis=1)) * np.sqrt(x.shape[1]))}

    row = lc.sample_size(Z, {"mu": 0.15}, fit=counted, power=0.8, reps=4000, seed=2).loc[0]
    assert row["n_low"] <= 349 <= row["n_high"] < 1.15 * row["n_low"]  # 349 is the least with that power
    assert row["power"] >= 0.8
    assert sum(work) < 5 * 4000 * row["n"]


def score_power(null, p, n):
    return stats.binom.sf(null * n + stats.norm.isf(0.05) * np.sqrt(null * (1 - null) * n), n, p)


def score_size(null, p, **options):
    test = {"null": {"p": null}, "tests": ("score",), "alternative": "greater"}
    return lc.sample_size(lc.Binomial(trials=1), {"p": p}, **test, **options).loc[0]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("null", "p"), [(0.1, 0.35), (0.9, 0.99), (0.05, 0.15), (0.1, 0.15)])
def test_sample_size_finds_the_first_tooth_that_has_the_power(null, p, seed):
    sizes, row = np.arange(1, 500), score_size(null, p, seed=seed)
    least, clear = (sizes[score_power(null, p, sizes) >= each][0] for each in (0.9, 0.91))
    assert row["n_low"] <= least <= row["n_high"]
    assert row["n"] <= clear
    assert score_power(null, p, row["n"]) > 0.89


def test_sample_size_looks_below_a_max_n_that_is_in_a_dip(tmp_path):
    """The power at 17, 18 and 19 is 0.897, 0.922 and 0.850."""
    found = [score_size(0.1, 0.35, power=0.91, max_n=19, seed=1, store=each) for each in (None, tmp_path, tmp_path)]
    assert found[0]["n"] == 18
    assert found[0].equals(found[1])
    assert found[0].equals(found[2])


def test_sample_size_sees_the_teeth_of_a_sign_test_on_continuous_data():
    def signs(x, n):
        return {"mu_pvalue": stats.binom.sf(np.arange(n + 1) - 1, n, 0.5)[(x > 0).sum(axis=1)]}

    sizes = np.arange(1, 60)
    power = stats.binom.sf(stats.binom.isf(0.05, sizes, 0.5), sizes, stats.norm.cdf(0.8))
    row = lc.sample_size(Z, {"mu": 0.8}, fit=signs, power=0.8, seed=1).loc[0]
    assert row["n"] == sizes[power >= 0.8][0]


def test_the_interval_of_a_size_does_not_stop_at_max_n():
    row = lc.sample_size(Z, {"mu": 0.3}, null={"mu": 0}, max_n=118, reps=1000, seed=2).loc[0]
    assert row["power"] - row["power_mcse"] < 0.9
    assert row["n"] <= 118 < row["n_high"]


def test_sample_size_says_when_failures_cost_power():
    def tested(x):
        return {"mu_pvalue": stats.norm.sf(fussy(x)["mu"] * np.sqrt(x.shape[1]))}

    with pytest.warns(UserWarning, match="have no p-value.*raised ArithmeticError: too large"):
        lc.sample_size(Z, {"mu": 1}, fit=tested, power=0.7, reps=200, seed=1)


def test_sample_size_of_a_test_of_fit():
    options = {"model": lc.NegativeBinomial(), "fit": lc.Poisson(), "tests": ("gof",), "reps": 500}
    n = lc.sample_size(grid={"mu": 3, "dispersion": 0.3}, seed=1, **options)["n"].item()
    summary = lc.sweep(grid={"mu": 3, "dispersion": 0.3, "n": n}, seed=2, **options).summary()
    assert summary["rejection_gof"].max() == pytest.approx(0.9, abs=0.07)


def test_sample_size_heeds_the_multiple_that_a_generator_needs():
    def triples(rng, reps, n):
        return rng.normal(1, 1, (reps, n // 3, 3)).reshape(reps, n)

    found = lc.sample_size(triples, {}, fit=Z, null={"mu": 0}, multiple=3, reps=2000, seed=1)
    assert found["n"].item() == 12  # the power at 9 and 12 is 0.85 and 0.93


def test_sample_size_says_when_the_power_cannot_be_reached():
    with pytest.warns(UserWarning, match="cannot be reached in scenario 0"):
        found = lc.sample_size(lc.Poisson(), {"mu": [2, 3]}, null={"mu": 2}, reps=2000, seed=1)
    assert found["n"].isna().tolist() == [True, False]
    assert found["power"][0] < 0.15


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"grid": {"mu": 1, "n": 4}}, "the grid has 'n'"),
        ({"power": 0.01}, "above the test's size"),
        ({"null": None}, "needs one test, but has none"),
        ({"tests": ("lr", "wald")}, "lr of mu by...wald of mu by"),
    ],
)
def test_sample_size_refusals(options, message):
    with refused(message):
        lc.sample_size(Z, **{"grid": {"mu": 1}, "null": {"mu": 0}} | options)
