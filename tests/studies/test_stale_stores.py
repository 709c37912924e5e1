"""A store gives no result that the present functions would not, whatever was edited, damaged or lost."""

import json
import shutil
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special

import likecore as lc
from likecore._studies.storage import files, resuming
from tests.studies.test_store import assert_same, contents, work  # noqa: F401
from tests.support.checks import ROOT

STORES = ROOT / "tests/studies/stores"


def clipped(x, limit=10):
    return {"mu": np.minimum(x, limit).mean(axis=1)}


def stepped(d):
    return np.floor(d.mu) + d.sigma


def sweep(**options):
    return lc.sweep(**{"model": lc.Poisson(), "grid": {"mu": 1, "n": 3}, "reps": 400, "seed": 3} | options)


def assert_refused(folder, text, **options):
    before = contents(folder)
    with pytest.raises(ValueError, match=text):
        sweep(store=folder, **options)
    assert contents(folder) == before


def assert_close(study, expected):
    """But for the measures that need sums of format 3, which are either right or NaN."""
    found, wanted = study.summary(), expected.summary()
    lacking = list(found.filter(regex="^bias_eliminated|^relative_se_error_mcse"))
    wanted[lacking] = wanted[lacking].where(found[lacking].notna())
    pd.testing.assert_frame_equal(found, wanted, rtol=1e-7, atol=1e-12)


def copy_of(name, tmp_path):
    return shutil.copytree(STORES / name, tmp_path / "study")


# Edits


@pytest.mark.parametrize("grid", [{"mu": 1, "n": 3}, {"mu": 2, "n": 3}], ids=["stored", "new"])
@pytest.mark.parametrize("lost", [None, "totals"])
def test_an_edit_that_the_first_replicates_miss_is_refused(tmp_path, grid, lost):
    sweep(store=tmp_path, fit=partial(clipped, limit=4), keep=True)
    if lost:
        shutil.rmtree(tmp_path / lost)
    assert_refused(
        tmp_path, "the fit 'partial' has changed.*assume_unchanged", fit=partial(clipped, limit=5), grid=grid
    )


def test_a_harmless_edit_can_be_vouched_for_once(tmp_path, work):  # noqa: F811
    first = sweep(store=tmp_path, fit=partial(clipped, limit=100))
    work.clear()
    for options in ({"assume_unchanged": True}, {}):
        assert sweep(store=tmp_path, fit=partial(clipped, limit=200), **options).summary().equals(first.summary())
    assert not work
    assert_refused(tmp_path, "first replicates", fit=partial(clipped, limit=0), assume_unchanged=True)
    with pytest.raises(ValueError, match="needs store="):
        sweep(assume_unchanged=True)


def test_a_function_that_cannot_be_examined_resumes_only_on_the_users_word(tmp_path):
    def opaque(x):
        return eval("clipped(x)")

    first = sweep(store=tmp_path, fit=opaque)
    assert_refused(tmp_path, "cannot tell.*assume_unchanged", fit=opaque)
    assert sweep(store=tmp_path, fit=opaque, assume_unchanged=True).summary().equals(first.summary())


def test_a_function_that_counts_its_calls_is_unchanged(tmp_path):
    calls = []

    def counted(x):
        calls.append(len(x))
        return clipped(x)

    for _ in range(3):
        sweep(store=tmp_path, fit=counted)
    assert calls == [4, 400, 4, 4]


def test_an_edited_function_in_the_grid_is_refused(tmp_path):
    def options(limit, n):
        grid = {"cut": lambda x: np.minimum(x, limit), "n": n}
        return {"model": lambda rng, reps, cut, n: cut(rng.poisson(1, (reps, n))), "grid": grid, "fit": lc.Poisson()}

    sweep(store=tmp_path, **options(4, 3))
    sweep(store=tmp_path, **options(4, 5))
    assert_refused(tmp_path, "the grid's cut '<lambda>' has changed", **options(5, 7))


def test_a_function_that_reads_a_file_resumes_only_on_the_users_word(tmp_path):
    folder = tmp_path / "study"

    def limited(x):
        return clipped(x, np.load(tmp_path / f"{x.shape[1]}.npy"))

    np.save(tmp_path / "3.npy", 4)
    first = sweep(store=folder, fit=limited)
    assert sweep(store=folder, fit=limited, assume_unchanged=True).summary().equals(first.summary())
    np.save(tmp_path / "3.npy", 5)  # which the first replicates do not reach
    assert_refused(folder, "cannot tell whether the fit 'limited'.*it uses load.*assume_unchanged", fit=limited)


def test_what_a_package_reads_is_noticed_in_other_scenarios_and_unsaved_replicates(tmp_path, monkeypatch):
    def signed(x):
        return {"mu": np.setting() * x.mean(axis=1)}

    monkeypatch.setattr(np, "setting", lambda: 1, raising=False)
    sweep(store=tmp_path, fit=signed, keep=True)
    monkeypatch.setattr(np, "setting", lambda: -1)
    assert_refused(tmp_path, "first replicates of scenario 0", fit=signed)
    assert_refused(tmp_path, "first replicates of the stored scenario", fit=signed, grid={"mu": 2, "n": 3})
    shutil.rmtree(tmp_path / "totals")
    assert_same(sweep(store=tmp_path, fit=signed, keep=True), sweep(fit=signed, keep=True))


# Designs


@pytest.mark.parametrize("option", ["predictors", "offset", "exposure", "censoring"])
def test_a_design_may_differ_by_rounding_and_by_no_more(tmp_path, option):
    def options(x):
        if option == "predictors":  # centred, so that the middle value is nothing but rounding
            design = {"predictors": {"scale": x - x.mean()}, "grid": {"scale.0": 1, "n": 6}}
        else:
            design = {option: x, "grid": {"scale.Intercept" if option == "offset" else "scale": 1, "n": 6}}
        return {"model": lc.Exponential(), "keep": True, **design}

    x = np.log([2, 4, 8])
    sweep(store=tmp_path, reps=100, **options(x))
    assert_same(sweep(store=tmp_path, **options(np.nextafter(x, [9, 0, 9]))), sweep(**options(x)))
    assert_refused(tmp_path, "another design", **options(x + np.array([0, 0, 1e-9])))


# Damage


def test_damage_to_a_footer_is_noticed_or_harmless(tmp_path):
    sweep(store=tmp_path, reps=5, keep=True)
    for path in (*tmp_path.glob("replicates/*"), *(STORES / "estimator").glob("totals/*")):
        content, table, damaged = path.read_bytes(), files.read_table(path), tmp_path / "damaged"
        footer = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
        for position in range(footer, len(content), 3):
            damaged.write_bytes(content[:position] + bytes([content[position] ^ 1]) + content[position + 1 :])
            found = files.read_table(damaged)
            assert found is None or str(found.to_pydict()) == str(table.to_pydict()), (path, position)


def test_a_column_of_format_1_that_has_lost_its_codec_is_not_read_as_it_lies(tmp_path):
    content = min(STORES.glob("step/replicates/*")).read_bytes()
    snappy, uncompressed = b"\x02mu\x15\x02", b"\x02mu\x15\x00"  # the column's name, and the field after it
    assert content.count(snappy) == 1
    (tmp_path / "damaged").write_bytes(content.replace(snappy, uncompressed))
    assert files.read_table(tmp_path / "damaged") is None


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: "",
        lambda text: text[:-20],
        lambda text: text.replace('"mu": 2', '"mu": 3'),
        lambda text: text.replace("likecore-study", "hikecore-study"),
        lambda text: text.replace("format_version", "format_versikn"),
    ],
)
def test_a_study_with_no_seed_survives_a_damaged_manifest(tmp_path, damage):
    whole = sweep(store=tmp_path, seed=None, grid={"mu": [1, 2], "n": 3})
    manifest = tmp_path / "manifest.json"
    manifest.write_text(damage(manifest.read_text()))
    assert lc.load_study(tmp_path).summary().equals(whole.summary())
    assert sweep(store=tmp_path, seed=None).seed == whole.seed
    assert len(json.loads(manifest.read_text())["scenarios"]) == 2


def test_with_both_manifests_lost_the_files_still_show_whose_they_are(tmp_path, work):  # noqa: F811
    sweep(store=tmp_path, fit=clipped)
    for path in tmp_path.glob("*.json"):
        path.unlink()
    assert_refused(tmp_path, "lost its manifest", fit=partial(clipped, limit=4))
    work.clear()
    sweep(store=tmp_path, fit=clipped)
    assert not work


@pytest.mark.parametrize("lose", [lambda path: path.unlink(), lambda path: path.write_text("")])
def test_a_store_that_has_lost_its_totals_says_so(tmp_path, lose):
    first = sweep(store=tmp_path, keep=True)
    for path in tmp_path.glob("totals/*"):
        lose(path)
    with pytest.raises(ValueError, match="has no totals"):
        lc.load_study(tmp_path)
    assert_same(sweep(store=tmp_path, keep=True), first)


def test_a_scenario_that_has_lost_its_totals_is_named(tmp_path):
    sweep(store=tmp_path)
    [path] = tmp_path.glob("totals/*")
    sweep(store=tmp_path, grid={"mu": 2, "n": 3})
    path.write_text("")
    with pytest.warns(UserWarning, match="scenario 1 has no totals"):
        lc.load_study(tmp_path)


# Stores written by version 0.1.0, in format 1. They must never be regenerated.

NESTED = {"model": lc.Exponential(), "grid": {"scale": 2, "n": 4000}, "fit": lc.Gamma()}
FORMAT_1 = {
    "version-1": {
        "model": lc.NegativeBinomial(),
        "grid": {"mu": 2.0, "dispersion": 0.5, "n": [10, 40]},
        "fit": {"nb": lc.NegativeBinomial(), "poisson": lc.Poisson()},
        "intervals": ("wald", "profile"),
        "null": {"mu": 1.5},
        "level": 0.9,
        "seed": 7,
    },
    "distinct-rows": {
        "grid": {"mu.Intercept": 1, "mu.x": 0.5, "n": 9},
        "predictors": {"mu": "~ x"},
        "data": {"x": np.arange(9) / 4},
        "exposure": [1, 2, 1] * 3,
    },
    "nested": NESTED,
    "separated-rows": {
        "model": lc.Binomial(trials=1),
        "grid": {"p.Intercept": -2, "p.x": 2, "n": 9},
        "predictors": {"p": "~ x"},
        "data": {"x": np.arange(9) / 4},
        "estimands": {"effect": lambda d: d.parameters["p.x"]},
    },
    "estimator": {"fit": clipped},
    "step": {"model": lc.Normal(), "grid": {"mu": 0.5, "sigma": 1, "n": [5, 9]}, "estimands": {"f": stepped}},
}


@pytest.fixture
def large(monkeypatch):
    """Every store is too large to be checked by running it again."""
    monkeypatch.setattr(resuming, "_MOST_REDONE", (0, 0))


@pytest.mark.parametrize("name", FORMAT_1)
def test_format_1_extends(tmp_path, name):
    folder, options = copy_of(name, tmp_path), FORMAT_1[name] | {"reps": 500}
    expected = sweep(**options)
    for _ in range(2):
        assert_close(sweep(store=folder, **options | {"seed": None}), expected)
        assert_close(lc.load_study(folder), expected)


@pytest.mark.usefixtures("large")
@pytest.mark.parametrize("name", ["version-1", "distinct-rows", "nested"])
def test_a_large_study_of_built_in_models_extends_with_its_own_files(tmp_path, name):
    folder, options = copy_of(name, tmp_path), FORMAT_1[name] | {"reps": 500}
    before = {path for path in contents(folder) if path.suffix == ".parquet"}
    assert_close(sweep(store=folder, **options), sweep(**options))
    assert before < contents(folder).keys()


@pytest.mark.usefixtures("large")
def test_stored_sums_keep_their_unit_under_a_new_bound(tmp_path, work):  # noqa: F811
    folder, trigamma = copy_of("nested", tmp_path), special.polygamma(1, 1)
    sweep(store=folder, reps=500, **NESTED)
    assert sum(work) == 500 - 260  # one chunk was whole
    assert_allclose(lc.load_study(folder).summary()["cramer_rao"], np.array([1, 4 * trigamma]) / (trigamma - 1) / 4000)


@pytest.mark.usefixtures("large")
def test_a_scenario_with_fits_that_format_1_left_out_is_redone_once(tmp_path, work):  # noqa: F811
    folder, options = copy_of("separated-rows", tmp_path), FORMAT_1["separated-rows"]
    resume = partial(sweep, store=folder, assume_unchanged=True, **options)
    old = lc.load_study(folder).summary()
    resume(reps=10)
    assert lc.load_study(folder).summary().equals(old)
    assert len(lc.load_study(folder).replicates()) == 40
    work.clear()
    resume(reps=40)
    assert sum(work) == 40
    with pytest.raises(ValueError, match="keep=True"):  # the old ones would contradict the new totals
        lc.load_study(folder).replicates()
    resume(reps=40, keep=True)
    work.clear()
    resume(reps=40, keep=True)
    assert not work
    assert_same(lc.load_study(folder), sweep(reps=40, keep=True, **options))


def test_format_1_is_brought_up_to_date_in_scenarios_that_the_run_leaves_out(tmp_path):
    folder, options = copy_of("step", tmp_path), FORMAT_1["step"] | {"reps": 30}
    sweep(store=folder, **options | {"grid": options["grid"] | {"n": 5}})
    assert_same(lc.load_study(folder), sweep(keep=True, **options))
    assert len(pd.read_parquet(folder / "replicates")) == 60


@pytest.mark.parametrize("grid", [{"mu": 1, "n": 3}, {"mu": 2, "n": 3}], ids=["stored", "new"])
def test_an_edit_is_found_in_format_1_by_running_it_again(tmp_path, grid):
    folder, options = copy_of("estimator", tmp_path), {"fit": {"clipped": partial(clipped, limit=4)}, "grid": grid}
    assert_refused(folder, "estimates.*differ", **options)
    assert_close(sweep(store=folder, assume_unchanged=True, **options), sweep(**options))


@pytest.mark.usefixtures("large")
def test_a_large_study_of_functions_in_format_1_needs_the_users_word_once(tmp_path):
    folder = copy_of("estimator", tmp_path)
    assert_refused(folder, "no record.*assume_unchanged", fit=clipped)
    sweep(store=folder, fit=clipped, assume_unchanged=True)
    assert_close(sweep(store=folder, fit=clipped, reps=500), sweep(fit=clipped, reps=500))


def test_format_1_gives_up_its_seed_from_a_truncated_manifest(tmp_path):
    folder = copy_of("estimator", tmp_path)
    (folder / "manifest.json").write_bytes((folder / "manifest.json").read_bytes()[:-20])
    assert_close(sweep(store=folder, fit=clipped, seed=None), sweep(fit=clipped))


def test_a_store_of_version_2_opens_and_extends(tmp_path):
    """The folder must never be regenerated. Its fingerprint is that of one version of Python."""
    folder = copy_of("version-2", tmp_path)
    study = lc.load_study(folder)
    summary, kept = study.summary(), study.replicates()
    assert (study.seed, study.reps, summary["truth"].tolist()) == (3, 30, [1, 1, 1, 1])
    assert_allclose(summary[["mean", "variance"]], kept.groupby(["scenario", "model"])["mu"].agg(["mean", "var"]))
    fit, exposure = {"clipped": clipped, "mle": lc.Poisson()}, np.array([0.5, 1, 1.5])
    options = {"grid": {"mu": 1, "n": [3, 6]}, "fit": fit, "keep": True}
    with pytest.warns(UserWarning, match="simulated again"):
        extended = sweep(store=folder, exposure=np.nextafter(exposure, 9), assume_unchanged=True, **options)
    assert_close(extended, sweep(exposure=exposure, **options))
    assert_same(lc.load_study(folder / "stream-version-1"), lc.load_study(STORES / "version-2"))
