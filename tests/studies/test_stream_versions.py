"""Stores that version 0.1.0 wrote, when counts with a design were always drawn row by row. Never regenerate them."""

import json
from functools import partial

import pandas as pd
import pytest

import likecore as lc
from likecore._studies.replicates import jobs
from tests.studies.test_stale_stores import FORMAT_1, STORES, assert_close, assert_refused, copy_of, sweep
from tests.studies.test_store import assert_same, contents, work  # noqa: F401

ARMS = {"predictors": {"p": "~ arm"}, "data": {"arm": [0, 1]}}
TRIAL = {
    "model": lc.Binomial(trials=1),
    "grid": {"p.Intercept": -0.5, "p.arm": [0, 1], "n": 80},
    "null": {"p.arm": 0},
    **ARMS,
}
NOW_TABLES = {
    "trial": TRIAL,
    "design": {
        "grid": {"mu.Intercept": 1, "mu.x": 0.5, "n": 12},
        "predictors": {"mu": "~ x"},
        "data": {"x": [0, 0.5, 2]},
        "exposure": [1, 2, 1],
    },
    "separated": {
        "model": lc.Binomial(trials=5),
        "grid": {"p.Intercept": -2, "p.arm": 1, "n": 2},
        "estimands": {"effect": lambda d: d.parameters["p.arm"]},
        **ARMS,
    },
}
drawn_again = partial(pytest.warns, UserWarning, match="simulated again.*stream-version-1")


def stream_version(folder):
    return json.loads((folder / "manifest.json").read_text())["settings"]["stream_version"]


def test_only_counts_with_a_design_have_the_second_stream(tmp_path):
    studies = [{}, {"censoring": 3}, {"model": lc.Exponential(), "grid": {"scale": 1}, "exposure": [1, 2]}, TRIAL]
    for index, options in enumerate(studies):
        sweep(store=tmp_path / str(index), reps=5, **options)
    assert [stream_version(tmp_path / str(index)) for index in range(4)] == [1, 1, 1, 2]


def test_the_old_numbers_open_as_they_were_printed():
    summary = lc.load_study(STORES / "trial").summary()
    assert summary["mean"].tolist() == pytest.approx([-0.56043084, -0.00522843103, -0.52667363, 0.92861853])
    assert summary["rejection_lr"].dropna().tolist() == [0, 17 / 30]


@pytest.mark.parametrize("name", NOW_TABLES)
def test_an_old_stream_is_drawn_again_once_and_kept_apart(tmp_path, name, work):  # noqa: F811
    folder, options = copy_of(name, tmp_path), NOW_TABLES[name]
    with drawn_again():
        extended = sweep(store=folder, **options | {"seed": None})
    work.clear()
    for study in (extended, lc.load_study(folder), sweep(store=folder, **options)):
        assert study.summary().equals(extended.summary())
    assert not work
    assert extended.summary().equals(sweep(**options).summary())
    assert lc.load_study(folder / "stream-version-1").summary().equals(lc.load_study(STORES / name).summary())
    assert (stream_version(folder), stream_version(folder / "stream-version-1")) == (2, 1)


def test_what_the_run_leaves_out_is_drawn_again_too(tmp_path):
    folder = copy_of("trial", tmp_path)
    with drawn_again():
        sweep(store=folder, reps=10, **TRIAL | {"grid": TRIAL["grid"] | {"p.arm": 0}})
    assert_same(lc.load_study(folder), sweep(reps=30, keep=True, **TRIAL))
    assert len(pd.read_parquet(folder / "replicates")) == 60
    assert_same(lc.load_study(folder / "stream-version-1"), lc.load_study(STORES / "trial"))


def test_the_old_work_stands_until_the_new_is_whole(tmp_path, monkeypatch):
    folder, simulate, calls = copy_of("trial", tmp_path), jobs.Job.simulate, []

    def fails_second_time(*arguments):
        calls.append(arguments)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return simulate(*arguments)

    monkeypatch.setattr(jobs.Job, "simulate", fails_second_time)
    with drawn_again(), pytest.raises(KeyboardInterrupt):
        sweep(store=folder, threads=1, **TRIAL)
    assert_same(lc.load_study(folder), lc.load_study(STORES / "trial"))
    with drawn_again():
        assert_same(sweep(store=folder, keep=True, **TRIAL), sweep(keep=True, **TRIAL))


def test_another_study_is_refused_before_anything_moves(tmp_path):
    assert_refused(copy_of("trial", tmp_path), "another seed", seed=4, **TRIAL)


def test_rows_that_are_drawn_as_before_keep_their_stream_until_tables_join_them(tmp_path):
    folder, options = copy_of("distinct-rows", tmp_path), FORMAT_1["distinct-rows"]
    sweep(store=folder, **options)
    assert stream_version(folder) == 1
    options = options | {"grid": options["grid"] | {"n": [9, 90]}}
    with drawn_again():
        assert_close(sweep(store=folder, **options), sweep(**options))
    assert stream_version(folder) == 2


def test_an_old_stream_with_a_truncated_manifest_is_not_reused_or_deleted(tmp_path):
    folder = copy_of("trial", tmp_path)
    before = {path.relative_to(folder): content for path, content in contents(folder).items()}
    (folder / "manifest.json").write_bytes((folder / "manifest.json").read_bytes()[:-20])
    with drawn_again():
        assert_close(sweep(store=folder, seed=None, **TRIAL), sweep(**TRIAL))
    kept = folder / "stream-version-1"
    assert all((kept / path).read_bytes() == content for path, content in before.items() if path.suffix == ".parquet")
