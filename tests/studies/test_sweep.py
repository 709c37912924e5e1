"""Sweeps against exact theory, and against refitting their own samples."""

import pickle
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import likecore as lc
from tests.support.checks import HANG, ROOT

Z = stats.norm.isf(0.025)
REPS = 100_000


def measures_of(estimates, errors, mass, truth, reps):
    """Each measure with its standard error, for an estimator with this distribution."""

    def mean_and_error(values):
        mean = mass @ values
        return mean, np.sqrt(mass @ (values - mean) ** 2 / reps)

    return {
        "mean": mean_and_error(estimates),
        "bias": mean_and_error(estimates - truth),
        "variance": mean_and_error((estimates - mass @ estimates) ** 2),
        "mse": mean_and_error((estimates - truth) ** 2),
        "coverage_wald": mean_and_error(abs(estimates - truth) <= Z * np.where(errors > 0, errors, np.nan)),
    }


def assert_theory(row, estimates, errors, mass, bound):
    expected = measures_of(estimates, errors, mass, row["truth"], row["reps"])
    variance, error = expected["variance"]
    expected["efficiency"] = bound / variance, bound * error / variance**2
    assert row["cramer_rao"] == pytest.approx(bound, rel=1e-12, abs=0)
    for name, (value, error) in expected.items():
        assert abs(row[name] - value) < 4.5 * error, name
        assert row[f"{name}_mcse"] == pytest.approx(error, rel=0.1, abs=0), name


def percentiles(law):
    return law.ppf((np.arange(50_000) + 0.5) / 50_000), np.full(50_000, 1 / 50_000)


@pytest.mark.parametrize(("mu", "n"), [(0.3, 5), (4, 30), (2, 5000)])
def test_poisson(mu, n):
    row = lc.sweep(lc.Poisson(), {"mu": mu, "n": n}, reps=REPS, seed=1).summary().iloc[0]
    totals = np.arange(20_000)
    assert_theory(row, totals / n, totals**0.5 / n, stats.poisson.pmf(totals, mu * n), mu / n)
    assert stats.binomtest(row["n_boundary"], REPS, np.exp(-mu * n)).pvalue > 1e-5
    assert row["n_boundary"] == row["undefined_wald"] == REPS - row["n_converged"]


@pytest.mark.parametrize("trials", [5, [1, 2, 3, 14]])
def test_binomial(trials):
    row = lc.sweep(lc.Binomial(trials), {"p": 0.1, "n": 4}, reps=REPS, seed=1).summary().iloc[0]
    p = np.arange(21) / 20
    assert_theory(row, p, np.sqrt(p * (1 - p) / 20), stats.binom.pmf(range(21), 20, 0.1), 0.09 / 20)


@pytest.mark.parametrize("sigma", [2, 1e-60, 1e60])
def test_normal_sigma(sigma):
    row = lc.sweep(lc.Normal(), {"mu": 0, "sigma": sigma, "n": 6}, reps=REPS, seed=1).summary().iloc[1]
    estimates, mass = percentiles(stats.chi(5, scale=sigma / 6**0.5))
    assert_theory(row, estimates, estimates / 12**0.5, mass, sigma**2 / 12)


def test_gamma_scale():
    row = lc.sweep(lc.Gamma(shape=0.5), {"scale": 3, "n": 8}, reps=REPS, seed=1).summary().iloc[0]
    estimates, mass = percentiles(stats.gamma(4, scale=3 / 4))
    assert_theory(row, estimates, estimates / 2, mass, 9 / 4)


def test_the_bound_allows_for_the_other_parameter():
    summary = lc.sweep(lc.Weibull(), {"shape": 2, "scale": 3, "n": 10}, reps=2, seed=1).summary()
    expected = [6 / np.pi**2 * 4 / 10, (1 + 6 * (1 - np.euler_gamma) ** 2 / np.pi**2) * 9 / 4 / 10]
    assert summary["cramer_rao"].tolist() == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("n", [10**9, 2**53])
@pytest.mark.parametrize(
    ("model", "truth"),
    [
        (lc.Poisson(), {"mu": 3}),
        (lc.NegativeBinomial(), {"mu": 3, "dispersion": 0.5}),
        (lc.BetaBinomial(12), {"p": 0.3, "rho": 0.1}),
    ],
    ids=str,
)
def test_huge_samples_attain_the_asymptotic_law(model, truth, n):
    study = lc.sweep(model, truth | {"n": n}, reps=2000, seed=1)
    assert study.dataset(0, 5).nobs == n
    for row in study.summary().itertuples():
        assert row.n_converged == 2000
        assert abs(row.bias) < 4.5 * (row.cramer_rao / 2000) ** 0.5
        assert abs(row.efficiency - 1) < 4.5 * (2 / 2000) ** 0.5
        assert abs(row.coverage_wald - 0.95) < 4.5 * (0.95 * 0.05 / 2000) ** 0.5


@pytest.mark.filterwarnings("ignore::likecore.FitWarning")
@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (lc.NegativeBinomial(), {"mu": 0.4, "dispersion": 0.5, "n": 6}),
        (lc.NegativeBinomial(), {"mu": 2, "dispersion": 0.02, "n": 3000}),
        (lc.BetaBinomial([2, 5, 9, 30]), {"p": 0.3, "rho": 0.3, "n": 4}),
        (lc.Weibull(), {"shape": 2, "scale": 3, "n": 40_000}),  # several chunks
        (lc.Gamma(), {"shape": 0.005, "scale": 1, "n": 10}),
    ],
    ids=str,
)
def test_the_summary_is_that_of_refitted_datasets(model, grid):
    reps = 60
    study = lc.sweep(model, grid, reps=reps, seed=1, level=0.8)
    fits = lc.fit_many(model, [study.dataset(0, rep) for rep in range(reps)])
    for row, dropped in zip(study.summary().itertuples(), study.summary(undefined="drop").itertuples(), strict=True):
        estimates = fits.params[row.estimand]
        errors = estimates[~np.isnan(estimates)] - grid[row.estimand]
        low, high = fits.confint(level=0.8, method="wald")[row.estimand]
        covered, undefined = np.sum((low <= row.truth) & (row.truth <= high)), np.isnan(low).sum()
        assert (row.reps, row.estimates, row.undefined_wald) == (reps, len(errors), undefined)
        assert (row.coverage_wald, dropped.coverage_wald) == (covered / reps, covered / (reps - undefined))
        assert [row.bias, row.bias_mcse, row.variance, row.mse, row.mse_mcse] == pytest.approx(
            [errors.mean(), stats.sem(errors), errors.var(ddof=1), np.mean(errors**2), stats.sem(errors**2)], rel=1e-6
        )
        for status in lc.Status:
            assert getattr(row, f"n_{status}") == np.sum(fits.status == status)


def test_replicates_without_a_maximum_are_counted_not_redrawn():
    summary = lc.sweep(lc.Normal(), {"mu": 0, "sigma": 1, "n": 1}, reps=50, seed=1).summary()
    assert summary[["n_no_mle", "estimates", "coverage_wald"]].to_numpy().tolist() == [[50, 0, 0]] * 2
    assert summary["bias"].isna().all()


def sweep(grid, **options):
    return lc.sweep(lc.NegativeBinomial(), grid, **{"reps": 20_000, "seed": 3} | options)


GRID = {"mu": [1, 5], "dispersion": 0.5, "n": [100, 2000]}


def test_threads_change_no_bit():
    assert sweep(GRID, threads=1).summary().equals(sweep(GRID, threads=5).summary())


def test_the_rest_of_the_grid_changes_no_bit():
    alone = sweep(pd.DataFrame({"n": [100], "dispersion": [0.5], "mu": [5.0]})).summary().loc[:, "truth":]
    among = sweep(GRID).summary().query("mu == 5 and n == 100").loc[:, "truth":]
    assert alone.equals(among.reset_index(drop=True))


def test_a_replicate_depends_on_the_seed_but_not_on_reps():
    grid = GRID | {"n": 100}
    short, long = sweep(grid, reps=9000), sweep(grid)
    for rep in (0, 8999):
        assert np.array_equal(short.dataset(1, rep), long.dataset(1, rep))
    assert not np.array_equal(short.dataset(1, 0), sweep(grid, reps=1, seed=4).dataset(1, 0))
    with pytest.raises(IndexError, match="rep 9000"):
        short.dataset(0, 9000)


def test_a_fresh_seed_is_kept_and_a_study_pickles():
    study = sweep(GRID, reps=50, seed=None)
    assert study.seed != sweep(GRID, reps=1, seed=None).seed
    assert study.summary().equals(sweep(GRID, reps=50, seed=study.seed).summary())
    assert study.summary().equals(pickle.loads(pickle.dumps(study)).summary())


@pytest.mark.parametrize("progress", [True, False, None])
def test_the_progress_bar_shows_only_when_asked_for(progress, capsys):
    sweep(GRID, reps=10, progress=progress)
    assert ("100%" in capsys.readouterr().err) == bool(progress)


INTERRUPTED = """
import signal, threading, time
import likecore as lc

def announce():
    while not any(thread.name.startswith("likecore") for thread in threading.enumerate()):
        time.sleep(0.01)
    print("running", flush=True)

signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Thread(target=announce, daemon=True).start()
try:
    lc.sweep(lc.Weibull(), dict(shape=2, scale=1, n={n}), reps=10**12, seed=1, threads=2)
except KeyboardInterrupt:
    workers = [thread for thread in threading.enumerate() if thread.name.startswith("likecore")]
    for thread in workers:  # the signal may have come as one was starting, before its pool knew of it
        thread.join(0.5)
    print("stopped", any(thread.is_alive() for thread in workers))
"""


@pytest.mark.parametrize("n", [20, 10**7])
def test_ctrl_c_stops_a_sweep_and_its_workers(n):
    command = [sys.executable, "-c", INTERRUPTED.format(n=n)]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "running\n"
            time.sleep(0.1)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=HANG / 4)[0] == "stopped False\n"
        finally:
            child.kill()


def test_options_of_an_interval_are_refused_and_not_dropped():
    with pytest.raises(TypeError, match="intervals take no options"):
        lc.sweep(lc.Poisson(), {"mu": 2, "n": 10}, intervals={"wald": {"level": 0.5}}, reps=10)
