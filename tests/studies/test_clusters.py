"""Sweeps whose rows come in clusters."""

import numpy as np
import pytest

import likecore as lc
from tests.studies.test_drawn_designs import assert_agrees, rows_of
from tests.support.checks import close, refused

GRID = {"mu.Intercept": 0, "mu.arm": 0.4, "mu.sd(site)": 0.5, "sigma": 1, "n": 60}
MIXED = {"predictors": {"mu": "~ arm + (1 | site)"}}
TRIAL = MIXED | {"data": {"arm": [0, 1]}, "cluster_size": 5, "per_cluster": ["arm"]}


def test_a_cluster_trial_has_its_design_effect():
    naive = {"predictors": {"mu": "~ arm"}}
    fits = {"naive": lc.Analysis(lc.Normal(), **naive), "sandwich": lc.Analysis(lc.Normal(), robust="site", **naive)}
    rows = rows_of(lc.Normal(), GRID, "mu.arm", fit=fits, **TRIAL)
    variance = 4 / 60 * (1 + 5 * 0.25)
    assert_agrees(rows, "variance", [variance] * 2)
    # By the sums of squares; and by the residuals of six clusters' means in each arm, with the factor G / (G - 1).
    assert_agrees(rows, "model_se", np.sqrt([4 * (48 + 10 * 2.25) / 60**2, variance * 5 / 6 * 12 / 11]))


def unequal(rng, reps, n):
    site = rng.integers(8, size=(reps, n))
    return {"site": np.array(list("abcdefgh"))[site], "arm": site % 2}


@pytest.mark.parametrize(
    "design",
    [
        TRIAL,
        TRIAL | {"data": {"arm": lc.Normal(0, 1)}},
        MIXED | {"data": {"arm": [0, 1] * 3, "site": list("uvwxyz")}},
        MIXED | {"data": unequal},
    ],
)
def test_a_replicate_is_a_mixed_fit_of_its_dataset(design):
    few, many = (lc.sweep(lc.Normal(), GRID, reps=reps, seed=1, keep=True, **design) for reps in (3, 9))
    assert few.replicates().equals(many.replicates()[:3])
    frame = many.dataset(0, 8)
    assert (frame.groupby("site")["arm"].nunique() == 1).all()
    fit = lc.fit(lc.Normal(), "y ~ arm + (1 | site)", data=frame)
    assert many.replicates().loc[8, list(fit.params)].to_dict() == close(dict(fit.params), 1e-5)


def test_drawn_clusters_share_their_effects():
    grid = GRID | {"mu.arm": 0, "mu.sd(site)": 100, "sigma": 1e-3}
    frame = lc.sweep(lc.Normal(), grid, data=unequal, fit=lambda d: {"mu": d["y"][:, 0]}, reps=2, **MIXED).dataset(0, 1)
    assert frame.groupby("site")["y"].std().max() < 0.01 < 1 < frame["y"].std()


def test_only_an_analysis_may_have_the_clusters():
    fits = {
        "mixed": lc.Analysis(lc.Poisson(), predictors={"mu": "~ (1 | site)"}),
        "robust": lc.Analysis(lc.Poisson(), robust="site"),
    }
    study = lc.sweep(lc.Poisson(), {"mu": 3, "n": 24}, data={"site": range(6)}, fit=fits, reps=4, seed=1, keep=True)
    frame, kept = {"y": study.dataset(0, 3), "site": np.tile(range(6), 4)}, study.replicates()
    assert kept.loc[6, "mu.sd(site)"] == close(
        lc.fit(lc.Poisson(), "y ~ (1 | site)", data=frame).params["mu.sd(site)"], 1e-5
    )
    assert kept.loc[7, "mu_se"] == close(lc.fit(lc.Poisson(), frame["y"]).robust(frame["site"]).se["mu"], 1e-8)


def test_rows_and_clusters_repeat_separately():
    data = {"arm": [0, 1, 1], "period": [0, 1]}
    frame = lc.sweep(lc.Normal(), GRID | {"m": 4}, reps=1, **TRIAL | {"data": data, "cluster_size": "m"}).dataset(0, 0)
    assert frame["site"].tolist() == np.arange(15).repeat(4).tolist()
    assert frame["arm"].tolist() == np.tile(np.repeat([0, 1, 1], 4), 5).tolist()
    assert frame["period"].tolist() == [0, 1] * 30


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cluster_size": 4}, "a multiple of the design's 8 rows"),
        ({"cluster_size": None}, "per_cluster...needs cluster_size="),
        ({"per_cluster": ["arms"]}, "did you mean 'arm'"),
        ({"data": {"arm": [0, 1], "site": [0, 1]}}, "data has it already"),
        (
            {"data": unequal, "cluster_size": None, "per_cluster": (), "fit": lc.Analysis(lc.Normal(), robust="site")},
            "the column 'site' is drawn",
        ),
    ],
)
def test_refusals(options, message):
    with refused(message):
        lc.sweep(lc.Normal(), GRID, reps=2, **TRIAL | options)
