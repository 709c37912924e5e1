"""A store keeps finished work through any interruption, and never changes a result."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import likecore as lc
from likecore._studies.replicates import jobs
from likecore._studies.storage import protocol, store
from tests.support.checks import HANG, ROOT

FIXTURE = ROOT / "tests/studies/stores/version-1"
GRID = {"mu": [1.0, 4.0], "n": 1000}


def sweep(**options):
    return lc.sweep(**{"model": lc.Normal(sigma=1), "grid": GRID, "reps": 20_000, "seed": 1} | options)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def whole():
    return sweep(keep=True)


@pytest.fixture
def work(monkeypatch):
    """The sizes of the chunks that are simulated."""
    counts, simulate = [], jobs.Job.simulate

    def counted(*args):
        chunks = simulate(*args)
        counts.extend(chunk.count for chunk in chunks)
        return chunks

    monkeypatch.setattr(jobs.Job, "simulate", counted)
    return counts


@pytest.fixture
def frequent_saves(monkeypatch):
    monkeypatch.setattr(store, "_SAVE_SECONDS", (-1, -1))


def assert_same(study, expected):
    assert study.summary().equals(expected.summary())
    assert study.replicates().equals(expected.replicates())


def test_more_replicates_and_scenarios_extend_a_study(tmp_path, whole, work):
    sweep(store=tmp_path, grid=GRID | {"mu": 4.0}, reps=12_345)
    work.clear()
    assert sweep(store=tmp_path).summary().equals(whole.summary())
    assert 40_000 - 12_345 <= sum(work) < 40_000 - 12_345 + max(work)
    work.clear()
    for study in (sweep(store=tmp_path, seed=None), lc.load_study(tmp_path)):
        assert study.summary().equals(whole.summary())
        assert repr(study) == repr(whole)
    assert not work


def test_a_smaller_run_loses_nothing(tmp_path, whole):
    sweep(store=tmp_path, keep=True)
    smaller = {"grid": GRID | {"mu": 1.0}, "reps": 9000, "keep": True}
    assert_same(sweep(store=tmp_path, **smaller), sweep(**smaller))
    assert_same(lc.load_study(tmp_path), whole)


def test_replicates_can_be_added_later_and_read_by_pandas(tmp_path, whole):
    sweep(store=tmp_path, reps=15_000)
    with pytest.raises(ValueError, match="keep=True"):
        lc.load_study(tmp_path).replicates()
    sweep(store=tmp_path, reps=10_000, keep=True)
    with pytest.warns(UserWarning, match="lacks some replicates"):
        lc.load_study(tmp_path).replicates()
    assert_same(sweep(store=tmp_path, keep=True), whole)
    assert sorted(pd.read_parquet(tmp_path / "replicates")["mu"]) == sorted(whole.replicates()["mu"])
    assert pd.read_parquet(tmp_path / "totals")["reps"].max() == 20_000


@pytest.mark.parametrize(
    ("text", "change"),
    [
        ("another seed", {"seed": 2}),
        ("another model", {"model": lc.Normal(sigma=2)}),
        ("another fit", {"fit": lc.Normal()}),
        ("another level", {"level": 0.9}),
        ("function", {"estimands": {"f": lambda d: d.mu + 1}}),
    ],
)
def test_another_study_is_refused_and_changes_nothing(tmp_path, text, change):
    options = {"store": tmp_path, "reps": 100, "estimands": {"f": lambda d: d.mu}}
    sweep(**options)
    before = contents(tmp_path)
    with pytest.raises(ValueError, match=text):
        sweep(**options | change)
    assert contents(tmp_path) == before


def test_other_versions_and_other_files_are_refused(tmp_path, monkeypatch):
    sweep(store=tmp_path, reps=10)
    monkeypatch.setattr(protocol, "STREAM_VERSION", 2)
    with pytest.raises(ValueError, match="another stream_version"):
        sweep(store=tmp_path)
    manifest = tmp_path / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 4}))
    with pytest.raises(ValueError, match="format version 4"):
        lc.load_study(tmp_path)
    shutil.rmtree(tmp_path / "totals")
    for text in ('{"name": "an app"}', "notes"):
        manifest.write_text(text)
        with pytest.raises(ValueError, match="not the manifest"):
            sweep(store=tmp_path)
        assert manifest.read_text() == text
    with pytest.raises(FileNotFoundError, match="no study"):
        lc.load_study(tmp_path / "absent")


@pytest.mark.usefixtures("frequent_saves")
@pytest.mark.parametrize("pattern", ["manifest.json", "totals/*", "replicates/*"])
@pytest.mark.parametrize("share", [0, 0.6])
def test_a_truncated_file_loses_only_its_own_work(tmp_path, whole, work, pattern, share):
    sweep(store=tmp_path, keep=True)
    path = max(tmp_path.glob(pattern), key=lambda each: each.stat().st_mtime_ns)
    os.truncate(path, int(share * path.stat().st_size))
    with pytest.raises(ValueError, match="another seed"):
        sweep(store=tmp_path, seed=2)
    work.clear()
    assert_same(sweep(store=tmp_path, keep=True), whole)
    assert sum(work) < 5000
    assert_same(lc.load_study(tmp_path), whole)
    assert len(pd.read_parquet(tmp_path / "totals"))


@pytest.mark.usefixtures("frequent_saves")
def test_a_full_disk_loses_no_saved_work(tmp_path, whole, work, monkeypatch):
    writes = []

    def fill_up(descriptor):
        writes.append(descriptor)
        if len(writes) > 15:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fill_up)
        with pytest.raises(OSError, match="No space"):
            sweep(store=tmp_path, keep=True)
    assert not list(tmp_path.rglob(".*"))
    assert 0 < lc.load_study(tmp_path).reps < 20_000
    work.clear()
    assert_same(sweep(store=tmp_path, keep=True), whole)
    assert sum(work) < 35_000


ENDLESS = """
import signal, sys
import likecore as lc

signal.signal(signal.SIGINT, signal.default_int_handler)
lc.sweep(lc.Normal(sigma=1), dict(mu=1.0, n=1000), reps=10**12, seed=1, threads=1, store=sys.argv[1])
"""


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_loses_no_saved_work(tmp_path, work, ending):
    with subprocess.Popen([sys.executable, "-c", ENDLESS, tmp_path], cwd=ROOT, stderr=subprocess.DEVNULL) as child:
        try:
            deadline = time.monotonic() + HANG
            while not list(tmp_path.glob("totals/*.parquet")) and child.poll() is None and time.monotonic() < deadline:
                time.sleep(0.02)
            child.send_signal(ending)
            child.wait(HANG)
        finally:
            child.kill()
    saved = lc.load_study(tmp_path).reps
    options = {"grid": GRID | {"mu": 1.0}, "reps": saved + 3000}
    resumed = sweep(store=tmp_path, **options)
    assert saved > 0
    assert sum(work) == 3000
    assert resumed.summary().equals(sweep(**options).summary())


@pytest.mark.usefixtures("frequent_saves")
def test_two_writers_at_once(tmp_path, whole):
    with ThreadPoolExecutor(2) as pool:
        studies = list(pool.map(lambda _: sweep(store=tmp_path, keep=True), range(2)))
    for study in (*studies, lc.load_study(tmp_path)):
        assert_same(study, whole)
    assert len(pd.read_parquet(tmp_path / "replicates")) == 40_000


def test_a_store_of_version_1_opens():
    """The folder must never be regenerated. Its totals are checked against its own replicates."""
    before, study = contents(FIXTURE), lc.load_study(FIXTURE)
    summary, kept = study.summary(), study.replicates()
    assert (study.seed, study.reps, study.level, study.model) == (7, 30, 0.9, None)
    assert summary["n"].tolist() == [10] * 3 + [40] * 3
    assert summary["estimand"].tolist() == ["mu", "dispersion", "mu"] * 2
    for row in summary.to_dict("records"):
        name, fits = row["estimand"], kept[(kept["scenario"] == row["scenario"]) & (kept["model"] == row["model"])]
        low, high = fits[f"{name}_profile_low"], fits[f"{name}_profile_high"]
        assert row["truth"] == {"mu": 2, "dispersion": 0.5}[name]
        assert row["n_boundary"] == (fits["status"] == "boundary").sum()
        assert_allclose(
            [row[each] for each in ("mean", "variance", "model_se", "coverage_profile", "width_profile")],
            [
                fits[name].mean(),
                fits[name].var(),
                np.sqrt((fits[f"{name}_se"] ** 2).mean()),
                ((low <= row["truth"]) & (row["truth"] <= high)).mean(),
                (high - low).mean(),
            ],
        )
        assert name != "mu" or row["rejection_lr"] == (fits["mu_lr_pvalue"] <= 0.1).mean()
    assert_allclose(study.covariance(1, model="nb"), kept.query("scenario == 1")[["mu", "dispersion"]][::2].cov())
    assert contents(FIXTURE) == before
    with pytest.raises(ValueError, match="holds no code"):
        study.dataset(0, 0)


def test_a_study_with_a_design_is_not_replaced_by_one_without(tmp_path):
    arguments = {"reps": 20, "seed": 1, "store": tmp_path, "progress": False}
    first = lc.sweep(lc.Exponential(), {"scale": 1, "n": 20}, censoring=2, **arguments).summary()
    with pytest.raises(ValueError, match="another design"):
        lc.sweep(lc.Exponential(), {"scale": 1, "n": 20}, **arguments)
    assert lc.load_study(tmp_path).summary().equals(first)


def test_a_study_of_an_untraced_family_resumes(tmp_path, work):
    def declare(shift=0):
        return lc.family(params={"mu": lc.REAL}, trace=False)(lambda x, mu: -((x - mu - shift) ** 2) / 2)()

    options = {"grid": {"mu": 1, "n": 5}, "reps": 6, "store": tmp_path}
    first = sweep(fit=declare(), **options)
    work.clear()
    assert sweep(fit=declare(), **options).summary().equals(first.summary())
    assert not work
    with pytest.raises(ValueError, match="has changed"):
        sweep(fit=declare(shift=1), **options)


def test_scenarios_that_a_store_would_confuse_are_refused(tmp_path):
    def generate(rng, reps, transform):
        return transform(rng.normal(size=(reps, 5)))

    grid = {"transform": [lambda x: x, lambda x: x + 5]}
    with pytest.raises(ValueError, match="cannot tell scenarios 0 and 1 apart"):
        sweep(model=generate, grid=grid, fit=lc.Normal(), reps=5, store=tmp_path)
    assert not contents(tmp_path)


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    sweep(store="~/study", reps=5)
    assert lc.load_study("~/study").reps == lc.load_study(tmp_path / "home" / "study").reps == 5
