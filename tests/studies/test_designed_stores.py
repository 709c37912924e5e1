"""A store keeps its guarantees with drawn designs, several analyses and early stopping."""

import shutil
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import likecore as lc
from tests.studies.test_store import contents, work  # noqa: F401
from tests.support.checks import HANG, ROOT, refused
from tests.support.studies import assert_identical, clustered, featured

STORES = ROOT / "tests/studies/stores"
KILLED = """
import os, signal, sys
from likecore._studies.storage import store
from tests.support import studies

store._SAVE_SECONDS, add_totals = (-1, -1), store.Store.add_totals

def add_and_die(self, scenario, totals):
    add_totals(self, scenario, totals)
    if scenario == 1:
        os.kill(os.getpid(), signal.SIGKILL)

store.Store.add_totals = add_and_die
getattr(studies, sys.argv[2])(store=sys.argv[1])
"""


@pytest.mark.parametrize("study", [featured, clustered])
def test_a_killed_study_resumes_to_the_same_bits(tmp_path, study, work):  # noqa: F811
    whole, command = study(threads=1), [sys.executable, "-c", KILLED, tmp_path, study.__name__]
    killed = subprocess.run(command, cwd=ROOT, timeout=HANG, check=False)
    assert killed.returncode == -signal.SIGKILL
    saved, wanted = (each.summary()["reps"].iloc[-1] for each in (lc.load_study(tmp_path), whole))
    assert 0 < saved < wanted
    assert_identical(study(store=tmp_path), whole)
    assert_identical(lc.load_study(tmp_path), whole)
    work.clear()
    assert_identical(study(store=tmp_path), whole)
    assert max(work, default=0) <= 4  # only the trial that `until` needs


def test_other_targets_give_what_a_fresh_run_gives(tmp_path):
    def sweep(target, **options):
        until = target and {"bias_mcse": target}
        study = lc.sweep(lc.Normal(sigma=1), {"mu": 0, "n": 1000}, until=until, reps=6000, seed=1, keep=True, **options)
        return study.summary(), study.replicates()

    for target in (9e-4, 6e-4, None, 9e-4):
        assert all(one.equals(other) for one, other in zip(sweep(target, store=tmp_path), sweep(target), strict=True))
    assert len(lc.load_study(tmp_path).replicates()) == 6000


def test_a_changed_design_is_refused(tmp_path):
    def sweep(power=2, n=10, **options):
        design = {"predictors": {"mu": "~ I(x**power) + arm"}, "data": {"x": lc.Normal(0, 1), "arm": [0, 1]}}
        grid = {"mu.Intercept": 0, "mu.I(x ** power)": 0, "mu.arm": 0, "years": 1, "n": n}
        return lc.sweep(lc.Poisson(), grid, reps=5, seed=1, store=tmp_path, **design | {"exposure": "years"} | options)

    sweep()
    before = contents(tmp_path)
    changes = [
        ({"data": {"x": lc.Normal(0, 2), "arm": [0, 1]}}, "another design"),
        ({"data": {"x": lc.Normal(0, 1), "arm": [1, 0]}}, "another design"),
        ({"events": 3}, "another design"),
        ({"fit": {"Poisson()": lc.Analysis(lc.Poisson(), predictors={"mu": "arm"})}}, "another fit"),
        ({"power": 4}, "the formula...has changed"),
    ]
    for change, message in changes:
        with refused(message):
            sweep(n=20, **change)
    assert contents(tmp_path) == before


def test_a_column_that_became_categorical_is_a_changed_design(tmp_path):
    """Even if no stored scenario is run again, which would show it."""

    def sweep(dose, n):
        fit, data = lc.Analysis(lc.Poisson(), predictors={"mu": "dose"}), {"dose": dose, "x": lc.Normal(0, 1)}
        return lc.sweep(lc.Poisson(), {"mu": 2, "n": n}, data=data, fit=fit, reps=5, seed=1, store=tmp_path)

    sweep(pd.Categorical([0, 1, 2]), 30)
    sweep(pd.Categorical([0, 1, 2]), 33)
    for dose in [0, 1, 2], pd.Categorical([0, 1, 2], [2, 1, 0]):
        with refused("another design"):
            sweep(dose, 60)


def test_an_edited_function_of_the_design_is_refused(tmp_path):
    def sweep(limit):
        def design(rng, reps, n):
            return {"x": np.minimum(rng.normal(size=(reps, n)), limit)}

        grid = {"mu.Intercept": 0, "mu.x": 0, "n": 10}
        return lc.sweep(lc.Poisson(), grid, predictors={"mu": "x"}, data=design, reps=5, seed=1, store=tmp_path)

    assert sweep(10).summary().equals(sweep(10).summary())
    with refused("the design has changed"):
        sweep(11)


def two_normals(**options):
    fits = {"known": lc.Normal(sigma=1), "unknown": lc.Normal()}
    return lc.sweep(lc.Normal(), {"mu": 0, "sigma": 1, "n": 20_000}, fit=fits, null={"mu": 0}, seed=5, **options)


def test_a_store_of_version_2_extends_without_the_measures_that_it_cannot_give(tmp_path, work):  # noqa: F811
    """The folder must never be regenerated. It has one whole chunk."""
    folder = shutil.copytree(STORES / "version-2-pair", tmp_path / "study")
    opened = lc.load_study(folder)
    extended = two_normals(store=folder, reps=60)
    assert sum(work) == 60 - opened.reps
    for study in opened, extended, lc.load_study(folder):
        fresh = two_normals(reps=study.reps)
        for table in lc.Study.summary, lambda each: each.compare("known", "unknown"):
            found, wanted = table(study), table(fresh)
            lacking = list(found.columns[found.isna().all()])
            pd.testing.assert_frame_equal(found.drop(columns=lacking), wanted.drop(columns=lacking), rtol=1e-6)
        assert list(
            study.summary().dropna(axis=1, how="all").columns.symmetric_difference(fresh.summary().columns)
        ) == [
            "bias_eliminated_coverage_wald",
            "bias_eliminated_coverage_wald_mcse",
            "relative_se_error_mcse",
        ]
        assert list(found.dropna(axis=1))[-2:] == ["coverage_wald", "rejection_lr"]


def drawn_trial(**options):
    fits = {"full": lc.Binomial(1), "crude": lc.Analysis(lc.Binomial(1), predictors={"p": "arm"}, penalty="firth")}
    grid = {"p.Intercept": 0, "p.arm": 0.5, "p.age": 1, "margin": [0, 0.2], "n": 40}
    design = {"predictors": {"p": "~ arm + age"}, "data": {"arm": [0, 1], "age": lc.Normal(0, 1)}}
    test = {"null": {"p.arm": "margin"}, "alternative": "greater", "until": {"bias_mcse": 0.01}}
    return lc.sweep(lc.Binomial(1), grid, fit=fits, seed=5, keep=True, **design, **test, **options)


def test_a_store_of_version_3_opens_and_extends(tmp_path):
    """The folder must never be regenerated. It also pins the random streams of a drawn design."""
    folder = shutil.copytree(STORES / "version-3", tmp_path / "study")
    stored = lc.load_study(folder)
    kept = stored.replicates().query("scenario == 1").pivot(index="rep", columns="model")["p.arm"]
    row = stored.compare("crude", "full").query("scenario == 1 and estimand == 'p.arm'")
    assert row["bias_mcse"].item() == pytest.approx((kept["crude"] - kept["full"]).sem())
    extended = drawn_trial(store=folder, reps=50)
    pd.testing.assert_frame_equal(extended.summary(), drawn_trial(reps=50).summary())
    pd.testing.assert_frame_equal(extended.replicates().query("rep < 40").reset_index(drop=True), stored.replicates())
