"""The scripts in examples/ run, and find the truth that they simulate."""

import runpy

import numpy as np
import pytest
from scipy import stats

from tests.support.checks import ROOT


def run(name):
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"))


def test_trial_power():
    table, years = run("trial_power")["table"], np.array([0.5, 1, 2])
    rates = 1.5 * np.column_stack([np.ones(len(table)), table["rate_ratio"]])[..., None] * years
    variance = (1 / (rates / (1 + 0.6 * rates)).sum(axis=-1)).sum(axis=-1) * 6 / table["n"]
    power = stats.ncx2.sf(stats.chi2.isf(0.05, 1), 1, np.log(table["rate_ratio"]) ** 2 / variance)
    assert (abs(table["rejection_lr"] - power) < 4 * table["rejection_lr_mcse"]).all()


def test_survival_study():
    table, time = run("survival_study")["table"], np.linspace(0, 5, 2001)
    # In the limit, an exponential fit has each arm's events over its time at risk.
    survival = np.exp(-0.1 * np.exp([[0], [-0.5]]) * time**1.5)
    control, treated = (1 - survival[:, -1]) / np.trapezoid(survival, time)
    limits = np.array([0, 0, np.log(treated / control) + 0.5, 0])
    assert (abs(table["bias"] - limits) < 4 * table["bias_mcse"]).all()
    assert limits[2] > 8 * table["bias_mcse"].max()


def test_clinics():
    names = {}
    exec((ROOT / "examples" / "clinics.py").read_text().replace("reps=2000", "reps=200"), names)
    table, risks = names["table"], np.array([0.3, 0.6 / 1.3])
    # The usual formula, from the variance of one clinic's log-odds.
    variance = np.pi**2 / 3 * 0.05 / 0.95 + np.mean(1 / (risks * (1 - risks))) / table["patients"]
    usual = 4 * variance * (stats.norm.ppf(0.975) + stats.norm.ppf(0.8)) ** 2 / np.log(2) ** 2
    assert table["clinics"].to_numpy() == pytest.approx(usual, rel=0.25)
    assert (table["clinics"] % 2 == 0).all()


def test_genes():
    names = {}
    exec((ROOT / "examples" / "genes.py").read_text().replace("20_000", "2000"), names)
    genes, unseen = names["genes"], names["counts"].sum(axis=1) == 0
    assert unseen.sum() == 20
    assert (genes["status"][unseen] == "no_mle").all()
    assert set(genes["status"][names["counts"].min(axis=1) > 0]) == {"converged", "boundary"}
    assert genes["mu.treated"][:200].median() == pytest.approx(1, abs=0.05)
    sizes = names["table"]["size"]
    assert sizes["3 against 3", "likelihood ratio"] > 0.1
    assert sizes[:, "Cox-Reid"].to_numpy() == pytest.approx(0.055, abs=0.02)


def test_small_samples():
    names = run("small_samples")
    for setting in names["SETTINGS"]:
        table = names["simulate"](setting, 100)
        assert (table["rejection_rstar"] + table["coverage_rstar"]).to_numpy() == pytest.approx(100, abs=1)


def test_claims():
    names = run("claims")
    for name, truth in {"mu.age": -0.02, "dispersion": 1}.items():
        low, high = names["counts"].confint(name, level=0.999)[name]
        assert low < truth < high
    assert names["comparison"]["aic"].idxmin() == 0
    losses, (low, high) = stats.lognorm(1.2, scale=np.exp(7)), names["beyond_limit"].confint(0.999)
    assert low < losses.sf(20_000) / losses.sf(500) < high < 10 * low


def test_lifetimes():
    tenth, truth = run("lifetimes")["tenth"], stats.weibull_min.ppf(0.1, 1.8, scale=[1000, 1400])
    assert tenth.index.tolist() == ["first", "second"]
    assert ((tenth["low"] < truth) & (truth < tenth["high"]) & (tenth["high"] < 2.5 * tenth["low"])).all()


def test_return_levels():
    names = {}
    exec((ROOT / "examples" / "return_levels.py").read_text().replace("= 250,", "= 10,"), names)
    assert names["found"].size == 4000
    assert names["found"].mean() > 0.999
    assert names["covered"].mean().item() == pytest.approx(0.95, abs=0.015)
