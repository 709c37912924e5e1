"""Designs that are drawn, that come from functions, or that vary over the grid."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import likecore as lc
from tests.support.checks import close, refused

LINE = {"mu.Intercept": 1, "mu.x": 0.5, "sigma": 2, "n": 12}
RANDOM = {"predictors": {"mu": "~ x"}, "data": {"x": lc.Normal(3, 0.5)}}


def rows_of(model, grid, estimand, reps=5000, **options):
    summary = lc.sweep(model, grid, reps=reps, seed=1, **options).summary()
    return summary[summary["estimand"] == estimand]


def assert_agrees(rows, measure, exact):
    found, error = rows[measure].to_numpy(), rows[f"{measure}_mcse"].to_numpy()
    assert len(found) == np.size(exact)
    assert (abs(found - exact) < 4 * error).all()
    assert (error < 0.06 * np.abs(exact)).all()


def test_covariates_and_exposures_are_drawn_afresh():
    rows = rows_of(lc.Normal(), LINE, "mu.x", **RANDOM)
    assert_agrees(rows, "variance", 2**2 / 0.5**2 / (12 - 3))
    assert rows["cramer_rao"].isna().all()
    assert_agrees(rows_of(lc.Poisson(), {"mu": 3, "n": 5}, "mu", exposure=lc.Gamma(2, 0.5)), "variance", 3 / (0.5 * 9))


@pytest.mark.parametrize(
    "formula",
    ["~ x * w + C(arm)", "~ log(w) + x:arm + C(k)", "~ center(x) + scale(w) + arm", "~ poly(x, 2) + C(w > w.median())"],
)
def test_each_replicate_is_a_fit_of_its_dataset(formula):
    arm = pd.Categorical(["b", "a"], categories=["b", "a"])
    data = {"x": lc.Normal(0, 1), "w": lc.Gamma(2, 1), "k": lc.Binomial(2, 0.5), "arm": arm, "m": lc.Poisson(30)}
    analysis = lc.Analysis(lc.Binomial(), predictors={"p": formula})
    options = {"predictors": {"p": "~ x"}, "data": data, "fit": analysis, "reps": 6, "seed": 1, "keep": True}
    study = lc.sweep(lc.Binomial(trials="m"), {"p.Intercept": 0, "p.x": 0.5, "n": 40}, **options)
    fit = lc.fit(lc.Binomial(trials="m"), "y", predictors={"p": formula}, data=study.dataset(0, 5))
    assert study.replicates().loc[5, list(fit.params)].to_dict() == close(dict(fit.params), 1e-6)


def test_censoring_exposure_and_fixed_rows_are_replayed():
    data = {"x": lc.Normal(0, 1), "end": lc.Exponential(4)}
    options = {"predictors": {"scale": "~ x"}, "data": data, "exposure": [1, 2, 3], "censoring": "end", "events": 20}
    grid = {"shape": 1.5, "scale.Intercept": 0, "scale.x": 0.5, "n": 60}
    study = lc.sweep(lc.Weibull(), grid, reps=3, seed=1, keep=True, **options)
    frame = study.dataset(0, 2)
    assert frame["event"].sum() == 20
    last = frame["y"][frame["event"]].max()
    assert frame["y"][~frame["event"]].tolist() == np.minimum(frame["end"], last)[~frame["event"]].tolist()
    y = lc.Censored.right(frame["y"], frame["event"])
    fit = lc.fit(lc.Weibull(), y, predictors={"scale": "~ x"}, data=frame, exposure=np.tile([1, 2, 3], 20))
    assert study.replicates().loc[2, list(fit.params)].to_dict() == close(dict(fit.params), 1e-6)


@pytest.mark.parametrize("law", [lc.Normal(3, 1), lc.Poisson(2), lc.ZeroInflated(lc.Poisson(4), 0.3)])
def test_a_replicate_does_not_depend_on_the_rest_of_the_sweep(law):
    def replicates(grid=LINE, extra=(), **options):
        design = {"predictors": {"mu": "~ x"}, "data": dict(extra) | {"x": law}}
        return lc.sweep(lc.Normal(), grid, seed=1, keep=True, **design, **options).replicates()

    whole, name = replicates(reps=3500, threads=1), "Normal()"
    assert replicates(reps=3500, threads=2).equals(whole)
    assert replicates(reps=7).equals(whole[:7])
    fits = {name: lc.Normal(), "other": lc.Analysis(lc.Normal(), predictors={"mu": "~ z"})}
    wider = replicates(LINE | {"n": [6, 12]}, {"z": lc.Normal(0, 1)}, reps=7, fit=fits)
    assert wider.query("scenario == 1 and model == @name")["mu.x"].tolist() == whole["mu.x"][:7].tolist()


def test_drawn_normal_and_binary_variates_have_their_laws():
    data = {"x": lc.Normal(0, 1), "coin": lc.Binomial(1, 0.3)}
    study = lc.sweep(
        lc.Poisson(), {"mu": 1, "n": 10**6}, data=data, fit=lambda d: {"mu": d["y"].mean(axis=1)}, reps=2, seed=1
    )
    frame = pd.concat([study.dataset(0, rep) for rep in range(2)])
    edges = np.array([-np.inf, *np.linspace(-4.2, 4.2, 169), np.inf])  # the tail's own sampler starts at 3.65
    assert (
        stats.chisquare(np.histogram(frame["x"], edges)[0], len(frame) * np.diff(stats.norm.cdf(edges))).pvalue > 0.001
    )
    assert stats.binomtest(frame["coin"].sum(), len(frame), 0.3).pvalue > 0.001


def test_a_function_draws_the_design_from_the_grids_values():
    def design(rng, reps, n, overlap):
        x, noise = rng.normal(size=(2, reps, n))
        return {"x": x, "z": overlap * x + np.sqrt(1 - overlap**2) * noise}

    grid = LINE | {"mu.z": -1, "overlap": [0, 0.8]}
    rows = rows_of(lc.Normal(), grid, "mu.x", predictors={"mu": "~ x + z"}, data=design)
    assert_agrees(rows, "variance", [4 / 8, 4 / 8 / 0.36])


def test_a_generator_may_return_columns_which_an_estimator_gets():
    def columns(rng, reps, n):
        x = rng.normal(size=(reps, n))
        return {"x": x, "group": np.where(x > 0, "high", "low"), "y": 0.5 * x + rng.normal(size=(reps, n))}

    def slope(d):
        x = d["x"] - d["x"].mean(axis=1, keepdims=True)
        return {"mu.x": (x * d["y"]).sum(axis=1) / (x * x).sum(axis=1)}

    fits = {name: lc.Analysis(lc.Normal(), predictors={"mu": name}) for name in ("x", "group")} | {"own": slope}
    study = lc.sweep(columns, {"n": 12}, fit=fits, reps=3000, seed=1)
    assert_agrees(study.summary().query("estimand == 'mu.x'"), "variance", [1 / 9, 1 / 9])
    assert study.compare("own", "x")["relative_precision"].item() == close(1, 1e-6)
    assert list(study.dataset(0, 3)) == ["x", "group", "y"]


def test_a_generator_may_return_censored_times_with_delayed_entry():
    def first_six(rng, reps, n):
        times = np.sort(rng.exponential(2, (reps, n)))
        return lc.Censored.right(5 + np.minimum(times, times[:, [5]]), event=times <= times[:, [5]], entry=5)

    rows = rows_of(first_six, {"n": 15}, "scale", fit=lc.Exponential())
    assert_agrees(rows, "mean", 2)
    assert_agrees(rows, "variance", 2**2 / 6)
    assert (lc.sweep(first_six, {"n": 15}, fit=lc.Exponential(), reps=2).dataset(0, 1).entry == 5).all()


def test_options_may_name_columns_of_the_grid():
    rows = rows_of(lc.Poisson(), {"mu": 3, "years": [0.5, 4], "n": 10}, "mu", exposure="years")
    assert_agrees(rows, "variance", [3 / 5, 3 / 40])
    assert rows["cramer_rao"].tolist() == close([3 / 5, 3 / 40])
    rows = rows_of(lc.Normal(sigma=1), {"mu": 0, "margin": [0.25, -0.5], "n": 16}, "mu", null={"mu": "margin"})
    assert_agrees(rows, "rejection_lr", stats.ncx2.sf(stats.chi2.isf(0.05, 1), 1, [1, 4]))
    study = lc.sweep(
        lc.Exponential(), {"scale": 2, "end": [1, lc.Exponential(2)], "n": 5000}, censoring="end", reps=1, seed=1
    )
    shares = [np.isfinite(study.dataset(index, 0).upper).mean() for index in range(2)]
    assert shares == pytest.approx([-np.expm1(-0.5), 0.5], abs=0.03)
    options = {"censoring": lambda scale, share: lc.Exponential(scale * (1 - share) / share), "reps": 1, "seed": 1}
    study = lc.sweep(lc.Exponential(), {"scale": 2, "share": 0.8, "n": 5000}, **options)
    assert np.isinf(study.dataset(0, 0).upper).mean() == pytest.approx(0.8, abs=0.03)


def test_stopping_at_a_number_of_events_has_a_gamma_law():
    deaths = np.array([4, 12])
    rows = rows_of(lc.Exponential(), {"scale": 3, "deaths": deaths, "n": 20}, "scale", events="deaths")
    assert_agrees(rows, "variance", 3**2 / deaths)
    assert_agrees(rows, "miss_left_wald", stats.gamma(deaths, scale=1 / deaths).cdf(1 / (1 + 1.96 / deaths**0.5)))
    assert_agrees(rows_of(lc.Exponential(), {"scale": 3, "n": 20}, "scale", events=5), "variance", 3**2 / 5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"data": {"x": lc.Normal()}}, "needs a value for mu"),
        ({"data": {"x": lc.Normal([0, 1], 1)}}, "the column 'x' must be one distribution"),
        ({"data": {"x": lc.Normal(0, 1), "y": [0, 1]}}, "'y', which is the name of the response"),
        ({"data": {"x": lc.Normal(0, 1), "a": [0, 1], "b": [0, 1, 2]}}, "the lengths differ"),
        ({"data": {"x": lc.Normal(0, 1), "a": range(5)}}, "a multiple of the design's 5 rows"),
        ({"data": lambda rng, reps, n: {"x": rng.random((n, reps))}}, "'x' has shape"),
        ({"data": lambda rng, reps, n, rho: {}}, "takes 'rho', which the grid lacks"),
        ({"predictors": {"mu": "~ log(x - 3)"}}, "log(x - 3) is nan"),
        ({"predictors": None}, "nothing reads data="),
        ({"events": 13}, "events must be at most n"),
        ({"events": "deaths"}, "no column of the grid"),
        ({"null": {"mu.x": "margin"}}, "no column of the grid"),
        (
            {"fit": lc.Analysis(lc.Normal(), predictors={"mu": "center(x)"}), "estimands": {"one": lambda m: 1}},
            "center(x) learns from each replicate's own rows",
        ),
    ],
)
def test_refusals(options, message):
    with refused(message):
        lc.sweep(lc.Normal(), LINE, reps=2, **RANDOM | options)
