"""The figures of a simulation study."""

import numpy as np
import pytest
from scipy import stats

import likecore as lc
from tests.support.checks import close
from tests.support.figures import drawn, rendered_text


@pytest.fixture(scope="module")
def study():
    grid = {"mu": 1, "sigma": [1, 2], "n": [16, 4]}
    return lc.sweep(lc.Normal(), grid, intervals=("wald", "profile"), reps=800, seed=1, keep=True)


def test_performance_has_a_line_for_each_other_level(study):
    ax = lc.plot.performance(study, "bias", "n", where={"estimand": "sigma"})
    assert [each.get_label() for each in ax.containers] == ["sigma = 1", "sigma = 2"]
    rows = study.summary().query("estimand == 'sigma' and sigma == 2").sort_values("n")
    line, _, (bars,) = ax.containers[1]
    assert line.get_xydata() == close(rows[["n", "bias"]].to_numpy())
    assert np.ptp(np.array(bars.get_segments())[..., 1], axis=1) == close(
        2 * stats.norm.ppf(0.975) * rows["bias_mcse"].to_numpy()
    )


def test_vectors_and_names_are_categories():
    study = lc.sweep(lc.Multinomial(), {"p": [[0.5, 0.5], [0.1, 0.9]], "trials": 9}, reps=50, seed=1)
    assert len(lc.plot.performance(study, "mse", "p").get_xticks()) == 2
    study = lc.sweep(
        lambda rng, reps, cost: rng.normal(size=(reps, 5)), {"cost": ["$1$", "$2$"]}, fit=lc.Normal(), reps=50, seed=1
    )
    assert "$1$" in rendered_text(lc.plot.performance(study, "mean", "cost"))


@pytest.mark.parametrize("method", ["wald", "profile"])
def test_a_zip_closes_at_the_coverage(study, method):
    ax = lc.plot.zip_plot(study, "mu", scenario=1, method=method)
    covers, misses = (np.array(each.get_segments()) for each in ax.collections)
    assert len(covers) / 800 == close(study.summary().loc[2, f"coverage_{method}"])
    assert covers[..., 1].max() < misses[..., 1].min()
    assert ((covers[:, 0, 0] <= 1) & (covers[:, 1, 0] >= 1)).all()
    assert ((misses[:, 0, 0] > 1) | (misses[:, 1, 0] < 1)).all()


def test_undefined_intervals_are_a_band():
    study = lc.sweep(lc.Poisson(), {"mu": 0.2, "n": 5}, intervals=("wald",), reps=5000, seed=1, keep=True)
    (band,) = lc.plot.zip_plot(study).patches
    height = band.get_patch_transform().transform_path(band.get_path()).get_extents().height
    assert height == close(100 * study.summary().loc[0, "undefined_wald"] / 5000)


def test_an_estimator_has_only_its_own_interval():
    fit = {"range": lambda x: {"mu": x.mean(axis=1), "mu_low": x.min(axis=1), "mu_high": x.max(axis=1)}}
    study = lc.sweep(lc.Poisson(), {"mu": 3, "n": 4}, fit=fit | {"mle": lc.Poisson()}, reps=50, seed=1, keep=True)
    assert "own" in lc.plot.zip_plot(study, model="range").get_ylabel()


def test_the_normal_limit(study):
    x, y = drawn(lc.plot.sampling_distribution(study, "sigma", scenario=2), "normal limit")
    assert y == close(stats.norm.pdf(x, 2, 2 / np.sqrt(32)), 1e-9)


def test_each_point_of_a_lattice_has_its_own_bar():
    study = lc.sweep(lc.Binomial(trials=10), {"p": 0.5, "n": 1}, reps=20_000, seed=1, keep=True)
    heights, edges, _ = lc.plot.sampling_distribution(study).patches[0].get_data()
    assert np.diff(edges) == close(0.1, 1e-9)
    assert heights / 10 == pytest.approx(stats.binom.pmf(np.round(10 * edges[1:] - 0.5), 10, 0.5), abs=0.013)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda study: lc.plot.performance(study, "biass", "n"), "no measure 'biass'"),
        (lambda study: lc.plot.performance(study, "bias", "size"), "no factor 'size'"),
        (lambda study: lc.plot.performance(study, "bias", "n", where={"sigma": 3}), "there is 1, 2"),
        (lambda study: lc.plot.zip_plot(study, "mu"), "scenario must be a number from 0 to 3"),
        (lambda study: lc.plot.zip_plot(study, "mu", scenario=0), "method"),
        (lambda study: lc.plot.sampling_distribution(study, scenario=0), "estimand"),
        (lambda _: lc.plot.sampling_distribution(lc.sweep(lc.Poisson(), {"mu": 1, "n": 2}, reps=9)), "keep=True"),
    ],
)
def test_refusals(study, call, message):
    with pytest.raises(ValueError, match=message):
        call(study)


def test_a_figure_reads_only_its_own_scenario(tmp_path):
    lc.sweep(lc.Poisson(), {"mu": 2, "n": 5}, reps=50, seed=1, keep=True, store=tmp_path)
    (other,) = (tmp_path / "replicates").iterdir()
    study = lc.sweep(lc.Poisson(), {"mu": [1, 2], "n": 5}, reps=50, seed=1, keep=True, store=tmp_path)
    other.unlink()
    other.mkdir()  # reading it would now raise
    assert lc.plot.zip_plot(study, scenario=0).get_xlabel() == "mu"


@pytest.fixture(scope="module")
def trial():
    fits = {"known": lc.Normal(sigma=1), "unknown": lc.Normal()}
    grid = {"mu": np.log([1, 1.5, 2]), "n": [10, 40]}
    return lc.sweep(lc.Normal(sigma=1), grid, fit=fits, null={"mu": 0}, reps=200, seed=1)


def test_power_has_a_panel_for_each_level_and_one_legend(trial):
    grid = lc.plot.power(trial, col="n")
    assert [ax.get_title() for ax in grid.flat] == ["n = 10", "n = 40"]
    rows = trial.summary().query("n == 40 and model == 'unknown' and estimand == 'mu'")
    assert grid[0, 1].containers[1][0].get_xydata() == close(rows[["mu", "rejection_lr"]].to_numpy())
    [legend] = grid[0, 0].figure.legends
    assert [each.get_text() for each in legend.get_texts()] == ["known", "unknown"]


def test_labels_are_short_but_distinct(trial):
    ax = lc.plot.power(trial, "n", where={"model": "known"})
    assert [each.get_label() for each in ax.containers] == ["mu = 0", "mu = 0.405", "mu = 0.693"]
    assert len(lc.plot.power(trial, "n", where={"mu": 0.405}).containers) == 2
    study = lc.sweep(lc.Poisson(), {"mu": [1.00012345, 1.00023456], "n": [2, 3]}, reps=5, seed=1)
    labels = [each.get_label() for each in lc.plot.performance(study, "bias", "n").containers]
    assert labels == ["mu = 1.0001", "mu = 1.0002"]


def test_a_nested_loop_and_lollipops_have_every_scenario(trial):
    rows, where = trial.summary().query("model == 'unknown' and estimand == 'mu'"), {"estimand": "mu"}
    assert drawn(lc.plot.nested_loop(trial, "mse", where=where), "unknown")[1][::2] == close(rows["mse"].to_numpy())
    ax = lc.plot.lollipop(trial, "coverage_wald", where=where)
    x, y = drawn(ax, "unknown")
    assert x == close(rows["coverage_wald"].to_numpy())
    assert ax.get_yticklabels()[round(y[3])].get_text() == "mu = 0.405, n = 40"
    assert np.array(ax.collections[1].get_segments())[:, 0, 0] == close(0.95)
