"""Several models, estimands, tests and users' own functions in a sweep: against theory, and against single fits."""

import re
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import likecore as lc

Z = stats.norm.isf(0.025)
NB = {"mu": 0.5, "dispersion": 0.5, "n": 20}
NORMAL = {"mu": 1.0, "sigma": 2.0, "n": 8}


def rows_of(study, **options):
    return study.summary(**options).set_index("estimand")


def assert_near(row, name, exact):
    assert abs(row[name] - exact) < 4.5 * row[f"{name}_mcse"], (name, row[name], exact)


def single_fits(study, model):
    with warnings.catch_warnings(action="ignore", category=lc.FitWarning):
        return [lc.fit(model, study.dataset(0, rep)) for rep in range(study.reps)]


def test_every_measure_of_a_normal_mean():
    n, sigma, reps = 8, 2.0, 100_000
    options = {"intervals": ("wald", "score", "profile"), "null": {"mu": 0}, "tests": ("lr", "score", "wald")}
    row = rows_of(lc.sweep(lc.Normal(), NORMAL, reps=reps, seed=1, **options)).loc["mu"]
    # Each statistic is a function of Student's t, and so each has its own critical t.
    squares = {"wald": Z**2 / n, "score": Z**2 / (n - Z**2), "profile": np.expm1(Z**2 / n)}
    power = stats.nct(n - 1, n**0.5 / sigma)
    for method, square in squares.items():
        t, spread = np.sqrt((n - 1) * square), stats.chi(n - 1, scale=2 * sigma * np.sqrt(square / n))
        assert_near(row, f"coverage_{method}", 1 - 2 * stats.t.sf(t, n - 1))
        assert_near(row, f"miss_left_{method}", stats.t.sf(t, n - 1))
        assert_near(row, f"miss_right_{method}", stats.t.sf(t, n - 1))
        assert_near(row, f"width_{method}", spread.mean())
        assert row[f"width_{method}_mcse"] == pytest.approx(spread.std() / reps**0.5, rel=0.03)
        assert_near(row, f"rejection_{method.replace('profile', 'lr')}", power.sf(t) + power.cdf(-t))
    assert_near(row, "empirical_se", sigma / n**0.5)
    assert_near(row, "model_se", sigma * (n - 1) ** 0.5 / n)
    assert row["empirical_se_mcse"] == pytest.approx(sigma / (2 * n * reps) ** 0.5, rel=0.03)
    assert row["model_se_mcse"] == pytest.approx(sigma / n / (2 * reps) ** 0.5, rel=0.03)


def test_an_interval_that_is_too_low_misses_on_the_left():
    row = rows_of(lc.sweep(lc.Normal(), NORMAL, reps=50_000, seed=1)).loc["sigma"]
    assert_near(row, "miss_left_wald", stats.chi2.cdf(8 / (1 + Z / 4) ** 2, 7))
    assert row["miss_right_wald"] < 1e-3


@pytest.mark.parametrize("n", [20, 3000])
def test_models_share_their_data_and_do_not_affect_each_other(n):
    options = {"grid": NB | {"n": n}, "reps": 20_000 if n == 20 else 2000, "seed": 1}
    fits = {"nb": lc.NegativeBinomial(), "poisson": lc.Poisson(), "mean": lambda x: {"mu": x.mean(axis=1)}}
    study = lc.sweep(lc.NegativeBinomial(), fit=fits, **options, keep=True)
    estimates = study.replicates().pivot(index="rep", columns="model", values="mu")
    assert_allclose(estimates[["nb", "mean"]], estimates[["poisson", "poisson"]], rtol=1e-7)
    alone = lc.sweep(lc.NegativeBinomial(), **options).summary()
    assert study.summary().loc[:1, "truth":].equals(alone.loc[:, "truth":])


def test_a_misspecified_model():
    grid = {"mu": 5, "dispersion": 0.4, "n": 2000}
    row = rows_of(lc.sweep(lc.NegativeBinomial(), grid, fit=lc.Poisson(), reps=20_000, seed=1)).loc["mu"]
    assert (row["model"], row["truth"], row["cramer_rao"]) == ("Poisson()", 5, pytest.approx(15 / 2000))
    assert_near(row, "coverage_wald", 1 - 2 * stats.norm.sf(Z / 3**0.5))
    row = rows_of(lc.sweep(lc.Gamma(), {"shape": 4, "scale": 2, "n": 5}, fit=lc.Normal(), reps=20_000, seed=1)).loc[
        "mu"
    ]
    assert row[["truth", "bias", "mse", "coverage_wald", "cramer_rao"]].isna().all()
    assert_near(row, "mean", 8)
    assert_near(row, "variance", 16 / 5)


def test_a_frame_varies_vectors_and_trials():
    grid = pd.DataFrame({"p": [[0.2, 0.8], [0.1, 0.3, 0.6]], "trials": [10, 40]})
    study = lc.sweep(lc.Multinomial(), grid, reps=40_000, seed=1)
    p = np.array(grid["p"][1])
    assert_allclose(study.covariance(1), (np.diag(p) - np.outer(p, p)) / 40, rtol=0.08)
    assert study.summary()["truth"].tolist() == [0.2, 0.8, 0.1, 0.3, 0.6]


def test_the_matrices_are_those_of_the_replicates():
    study = lc.sweep(lc.NegativeBinomial(), NB | {"n": 6}, reps=70_000, seed=1, keep=True)
    errors = study.replicates()[["mu", "dispersion"]] - 0.5
    assert errors["dispersion"].isna().any()
    assert_allclose(study.covariance(0), errors.cov(), rtol=1e-10)
    assert_allclose(study.mse(0), [[(errors[a] * errors[b]).mean() for a in errors] for b in errors], rtol=1e-10)


def test_dropping_undefined_intervals_changes_the_conclusion():
    study = lc.sweep(lc.NegativeBinomial(), NB, estimands={"size": lambda d: 1 / d.dispersion}, reps=50_000, seed=1)
    missed, dropped = rows_of(study).loc["size"], rows_of(study, undefined="drop").loc["size"]
    assert missed["truth"] == 2
    assert missed["n_boundary"] == missed["undefined_wald"] == 50_000 - missed["estimates"]
    found = [missed["n_boundary"] / 50_000, missed["coverage_wald"], dropped["coverage_wald"]]
    assert found == pytest.approx([0.43, 0.45, 0.79], abs=0.015)


MIXTURE = lc.Mixture([lc.Poisson(), lc.Poisson()])


@pytest.mark.parametrize(
    ("model", "grid", "function"),
    [
        (lc.NegativeBinomial(), NB | {"n": 6}, lambda d: d.var()),
        (lc.NegativeBinomial(), NB | {"n": 6}, lambda d: d.mean()),
        (lc.Weibull(), {"shape": 2, "scale": 1e-30, "n": 9}, lambda d: d.ppf(0.1)),
        (lc.Multinomial(8), {"p": [[0.5, 0.4, 0.1]]}, lambda d: d.p[0] - d.p[1] ** 2),  # does not broadcast
        (lc.Multinomial(8), {"p": [[0.5, 0.4, 0.1]]}, lambda d: d.p[..., 0] - d.p[..., 1] ** 2),
        (MIXTURE, {"mu": [[1, 9]], "weights": [[0.4, 0.6]], "n": 40}, lambda d: d.var()),
    ],
)
def test_an_estimand_is_what_a_single_fit_derives(model, grid, function):
    study = lc.sweep(model, grid, estimands={"f": function}, reps=60, seed=2, keep=True)
    derived = [fit.derive(function) for fit in single_fits(study, model)]
    kept = study.replicates()
    assert_allclose(kept["f"], [each.estimate for each in derived], rtol=1e-9)
    assert_allclose(kept["f_se"], [each.se for each in derived], rtol=1e-4)


def test_a_function_of_one_parameter_inherits_its_intervals():
    functions = {"var": lambda d: d.var(), "precision": lambda d: 1 / d.sigma}
    options = {"estimands": functions, "intervals": ("profile", "score"), "reps": 300, "seed": 1, "keep": True}
    study = lc.sweep(lc.Normal(), NORMAL | {"n": 4}, **options)
    kept, rows = study.replicates(), rows_of(study)
    for method in ("profile", "score"):
        ends = kept[[f"sigma_{method}_low", f"sigma_{method}_high"]].to_numpy()
        assert_allclose(kept[[f"var_{method}_low", f"var_{method}_high"]], ends**2, rtol=1e-12)
        assert_allclose(kept[[f"precision_{method}_high", f"precision_{method}_low"]], 1 / ends, atol=1e-12)
    assert rows.loc["var", "cramer_rao"] == pytest.approx(2 * 2**4 / 4, rel=1e-5)


def test_unbounded_intervals_are_counted():
    options = {"estimands": {"odds": lambda d: d.p / (1 - d.p)}, "intervals": "profile", "reps": 5000, "seed": 1}
    rows = rows_of(lc.sweep(lc.Binomial(3), {"p": 0.7, "n": 1}, **options))
    assert rows["coverage_profile"].nunique() == 1
    assert rows.loc["odds", "unbounded_profile"] == 5000 - rows.loc["odds", "estimates"] > 1500


@pytest.mark.filterwarnings("ignore::likecore.ApproximationWarning")
@pytest.mark.parametrize(
    ("truth", "n", "model", "options"),
    [
        (lc.NegativeBinomial(3, 0.3), 40, lc.Poisson(), {}),
        (lc.Poisson(0.4), 8, lc.Poisson(), {}),
        (lc.Poisson(6), 3000, lc.NegativeBinomial(), {"min_expected": 5}),
        (lc.Binomial(6, 0.6), 60, lc.Binomial(6), {"min_expected": 3}),
        (lc.Poisson(6), 50, lc.Poisson(), {"bins": [3, 5, 6, 9]}),
        (lc.Poisson(20), 50, lc.Poisson(), {"bins": 5}),
        (lc.Gamma(2, 1), 50, lc.Weibull(), {}),
        (lc.Gamma(2, 1), 50, lc.Gamma(), {"bins": [0.5, 1, 2, 3, 6], "min_expected": 4}),
        (lc.Multinomial(20, [0.2, 0.3, 0.5]), 2, lc.Multinomial(p=[0.3, 0.3, 0.4]), {}),
        (lc.Poisson(4), 60, MIXTURE, {}),
    ],
    ids=str,
)
def test_tests_of_fit_are_those_of_single_fits(truth, n, model, options):
    tests = {"gof": options, "gof_g": options}
    study = lc.sweep(truth, {"n": n}, fit=model, tests=tests, reps=40, seed=1, keep=True)

    def pvalue(fit, statistic):
        try:
            return fit.gof(statistic=statistic, **options).pvalue
        except ValueError:  # no degrees of freedom are left
            return np.nan

    fits, row = single_fits(study, model), rows_of(study).loc["gof"]
    for test, statistic in (("gof", "pearson"), ("gof_g", "g")):
        expected = np.array([pvalue(fit, statistic) for fit in fits])
        assert_allclose(study.replicates()[f"{test}_pvalue"], expected, rtol=1e-7)
        assert (row[f"rejection_{test}"], row[f"untested_{test}"]) == (
            np.mean(expected <= 0.05),
            sum(np.isnan(expected)),
        )
        assert not np.isnan(expected).all()


@pytest.mark.filterwarnings("ignore::likecore.ApproximationWarning")
@pytest.mark.parametrize(
    ("truth", "test", "options"),
    [
        (lc.ProductMultinomial([9, 12], [[0.3, 0.7], [0.6, 0.4]]), "homogeneity", {"correction": True}),
        (lc.Multinomial(14, [0.2, 0.1, 0.2, 0.1, 0.3, 0.1]), "independence_g", {"shape": (2, 3)}),
    ],
)
def test_table_tests_against_enumeration(truth, test, options):
    row = lc.sweep(truth, {"n": 1}, fit={}, tests={test: options}, reps=50_000, seed=1).summary().iloc[0]
    ((tables, mass),) = truth.tables()
    statistic, correction = "g" if test.endswith("_g") else "pearson", options.get("correction", False)
    pvalues = lc.independence_test(tables.reshape(len(mass), 2, -1), statistic=statistic, correction=correction).pvalue
    assert_near(row, f"rejection_{test}", mass @ (pvalues <= 0.05))


def test_a_vector_is_tested_as_a_whole():
    truth = lc.Multinomial(12, [0.2, 0.3, 0.5])
    options = {"fit": lc.Multinomial(), "null": {"p": [1 / 3] * 3}, "tests": "score", "reps": 30_000, "seed": 1}
    summary = lc.sweep(truth, {"n": 1}, **options).summary()
    ((tables, mass),) = truth.tables()
    assert summary["rejection_score"].nunique() == 1
    assert_near(summary.iloc[0], "rejection_score", mass @ (stats.chisquare(tables, axis=1).pvalue <= 0.05))


def uniform(rng, reps, top, n):
    return rng.uniform(0, top, (reps, n))


def largest(x, n):
    most = x.max(axis=1)
    return {"top": most, "top_low": most, "top_high": most / 0.05 ** (1 / n), "top_pvalue": (most / 3) ** n}


def doubled(x, n):
    return pd.DataFrame({"top": 2 * x.mean(axis=1), "top_se": np.full(len(x), 3 / (3 * n) ** 0.5)})


def test_own_generator_and_estimators():
    options = {
        "fit": {"largest": largest, "doubled": doubled},
        "null": {"top": 3},
        "tests": "wald",
        "seed": 1,
        "keep": True,
    }
    study = lc.sweep(uniform, {"top": 3, "n": 30}, reps=40_000, **options)
    first, second = (row for _, row in study.summary().iterrows())
    assert_near(first, "bias", -3 / 31)
    assert_near(first, "coverage_own", 0.95)
    assert_near(first, "rejection_own", 0.05)
    assert_near(second, "variance", 9 / 90)
    assert second["rejection_wald"] == pytest.approx(1 - second["coverage_wald"])
    assert np.isnan(first["coverage_wald"])
    shorter = lc.sweep(uniform, {"n": 30, "top": 3.0}, reps=9001, **options)
    assert shorter.replicates().equals(study.replicates().head(2 * 9001))
    assert study.dataset(0, 9000).max() == shorter.replicates()["top"].iloc[-2]


def test_an_estimator_gets_a_drawn_table_in_random_order():
    options = {"fit": lambda x: {"mu": x[:, 0]}, "reps": 3000, "seed": 1}
    row = lc.sweep(lc.Poisson(), {"mu": 2, "n": 1000}, **options).summary().iloc[0]
    assert_near(row, "bias", 0)
    assert_near(row, "efficiency", 1 / 1000)


def test_an_estimator_cannot_change_the_data():
    with pytest.raises(ValueError, match="read-only"):
        lc.sweep(lc.Normal(), NORMAL, fit=lambda x: x.sort(), reps=10)


@lc.family(params={"mu": lc.POSITIVE}, discrete=True, rvs=lambda rng, size, mu: 2 * rng.poisson(mu / 2, size[::-1]).T)
def sampled_in_python(x, mu):
    return lc.Poisson(mu).logpmf(x)


def test_a_model_with_a_python_sampler():
    short, long = (lc.sweep(sampled_in_python(), {"mu": 4, "n": 5}, reps=reps, seed=1) for reps in (10, 50_000))
    assert_near(long.summary().iloc[0], "variance", 8 / 5)
    assert np.array_equal(short.dataset(0, 9), long.dataset(0, 9))


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("scenario 1.*'bad' fails.*ZeroDivision", {"estimands": {"bad": lambda d: 1 / (d.mu - 2)}}),
        ("'bad' fails on Gamma", {"estimands": {"bad": lambda d: d.mu}, "fit": lc.Gamma()}),
        ("must be one number", {"estimands": {"bad": lambda d: d.ppf([0.1, 0.9])}}),
        ("name of a parameter", {"estimands": {"mu": lambda d: d.mu}}),
        ("step function.*'q'", {"estimands": {"q": lambda d: np.floor(d.ppf(0.9))}, "intervals": "profile"}),
        ("monotone.*'q'", {"estimands": {"q": lambda d: d.mu**2}, "intervals": "score"}),
        ("no score test", {"estimands": {"q": lambda d: d.ppf(0.9)}, "null": {"q": 1}, "tests": ("score",)}),
        ("'mue'.*did you mean 'mu'", {"null": {"mue": 0}}),
        ("null value of sigma must be positive", {"null": {"sigma": -1}}),
        ("needs null=", {"tests": "lr"}),
        ("no option 'bin'", {"tests": {"gof": {"bin": 3}}}),
        ("needs two-way tables", {"tests": "independence"}),
        ("needs a value for trials", {"fit": lc.Binomial()}),
        ("one row for each observation|stack of samples", {"fit": lc.BivariateNormal()}),
        ("nothing to measure", {"fit": {}}),
        ("must return a dict", {"fit": lambda x: x.mean(axis=1)}),
        ("one 'mu' for each", {"fit": lambda x: {"mu": x.mean()}}),
        ("'mu_low' without 'mu_high'", {"fit": lambda x: {"mu_low": x[:, 0]}}),
        ("one sample per row", {"model": lambda rng, reps, mu, sigma, n: rng.normal(size=n), "fit": lc.Normal()}),
    ],
)
def test_faults_are_found_before_any_work(text, options):
    grid = {"mu": [100, 2], "sigma": 1, "n": 5}
    with pytest.raises(ValueError, match=re.compile(text, re.S)):
        lc.sweep(**{"model": lc.Normal(), "grid": grid, "reps": 10**15, "seed": 1} | options)


@pytest.mark.parametrize(
    ("generator", "fitted", "truths"),
    [
        (lc.Gamma(2, 3), lc.Weibull(), {"shape": np.nan, "scale": np.nan}),
        (lc.LogNormal(1, 1), lc.Normal(), {"mu": np.nan, "sigma": np.nan}),
        (lc.Poisson(3), lc.NegativeBinomial(), {"mu": 3, "dispersion": 0}),
        (lc.Poisson(3), lc.ZeroInflated(lc.Poisson()), {"mu": 3, "zero": 0}),
        (lc.Binomial(9, 0.25), lc.BetaBinomial(), {"p": 0.25, "rho": 0}),
        (lc.Exponential(2), lc.Weibull(), {"shape": 1, "scale": 2}),
        (lc.NegativeBinomial(3, 1), lc.Poisson(), {"mu": 3}),
        (lc.Truncated(lc.Poisson(3), low=1), lc.Truncated(lc.NegativeBinomial(), low=1), {"mu": 3, "dispersion": 0}),
    ],
    ids=repr,
)
def test_a_truth_carries_over_only_where_its_name_means_the_same(generator, fitted, truths):
    summary = lc.sweep(generator, {"n": 30}, fit=fitted, reps=50, seed=1, progress=False).summary()
    assert dict(zip(summary["estimand"], summary["truth"], strict=True)) == pytest.approx(truths, nan_ok=True)


def test_a_grid_and_an_estimate_may_be_arrow_tables():
    def summary(frame):
        fit = {"mean": lambda x: frame({"mu": x.mean(axis=1)})}
        return lc.sweep(lc.Poisson(), frame({"mu": [1.0, 2.0], "n": [5, 6]}), fit=fit, reps=9, seed=1).summary()

    assert summary(pa.table).equals(summary(pd.DataFrame))


def test_a_dict_in_the_grid_is_refused():
    with pytest.raises(TypeError, match="cannot be a dict"):
        lc.sweep(lambda rng, reps, options: None, {"options": [{"a": 1}, {"a": 2}]}, fit=lc.Normal(), reps=2)


def test_an_estimand_may_be_of_one_new_row():
    grid = {"mu.Intercept": 1, "mu.arm": 0.5, "n": 20}
    estimands = {"given": lambda m: m.given({"arm": 1}).mean(), "by hand": lambda m: np.exp(sum(m.parameters.values()))}
    study = lc.sweep(lc.Poisson(), grid, predictors="~ arm", data={"arm": [0, 1]}, reps=50, seed=1, estimands=estimands)
    table = study.summary().set_index("estimand").select_dtypes(float)
    assert table.loc["given", "truth"] == pytest.approx(np.exp(1.5))
    np.testing.assert_allclose(table.loc["given"], table.loc["by hand"], rtol=1e-5)
