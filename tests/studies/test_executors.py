"""Sweeps and batches give the same bits on any executor."""

import os
import pickle
import signal
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest

import likecore as lc
from tests.support.checks import HANG
from tests.support.studies import assert_identical, clustered, featured

GRID = {"mu": [1, 5], "dispersion": 0.5, "n": 100}


def variance(distribution):
    return distribution.var()


def median(x):
    return {"mu": np.median(x, axis=1)}


def sweep(**options):
    fit = {"nb": lc.NegativeBinomial(), "median": median}
    return lc.sweep(lc.NegativeBinomial(), GRID, fit=fit, estimands={"var": variance}, reps=70_000, seed=1, **options)


@pytest.fixture(scope="module")
def local():
    return sweep(threads=1, keep=True)


@pytest.fixture(scope="module")
def pool():
    with ProcessPoolExecutor(2, mp_context=get_context("spawn")) as executor:
        yield executor


@pytest.fixture(scope="module")
def client():
    from distributed import Client, LocalCluster

    addresses = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **addresses) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture(scope="module")
def adapter(client):
    return client.get_executor()


@pytest.fixture(params=["pool", "client", "adapter"])
def executor(request):
    return request.getfixturevalue(request.param)


def test_a_sweep_changes_no_bit(executor, local):
    study = sweep(executor=executor, keep=True)
    assert study.summary().equals(local.summary())
    assert study.replicates().equals(local.replicates())


@pytest.mark.parametrize("study", [featured, clustered])
def test_a_study_with_a_drawn_design_changes_no_bit(client, study):
    assert_identical(study(executor=client), study(threads=1))


def test_a_model_with_arrays_travels(executor):
    options = {"model": lc.Binomial(np.arange(1, 301)), "grid": {"p": 0.3, "n": 300}, "reps": 500, "seed": 1}
    assert lc.sweep(executor=executor, **options).summary().equals(lc.sweep(**options).summary())


def batches():
    rng = np.random.default_rng(1)
    trials = rng.integers(5, 9, (900, 600))
    yield lc.Binomial(trials), rng.binomial(trials, 0.3)
    yield lc.Poisson(), lc.FrequencyTable(np.arange(600), rng.integers(0, 3, (900, 600)))
    yield lc.Normal(), [rng.normal(size=size) for size in rng.integers(2, 1200, 900)]
    yield lc.Multinomial(), rng.integers(1, 9, (50, 3))
    yield lc.Poisson(), [[1, 2]]
    yield lc.ZeroInflated(lc.Truncated(lc.Binomial(trials[:3]), low=1)), rng.binomial(trials[:3], 0.3)


def test_a_batch_changes_no_bit(executor):
    for model, rows in batches():
        remote, here = lc.fit_many(model, rows, executor=executor), lc.fit_many(model, rows)
        assert remote.to_frame().equals(here.to_frame())
        assert remote[-1].likelihood.fit.loglik == here.loglik[-1]


def test_a_killed_dask_worker_changes_no_bit(client, tmp_path):
    marker, parent = tmp_path / "killed", os.getpid()

    def fatal(x):
        # The first worker to get a second chunk dies with finished work in hand.
        if os.getpid() != parent and not marker.exists():
            if (seen := tmp_path / str(os.getpid())).exists():
                marker.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            seen.touch()
        return {"mu": x[:, 0]}

    options = {"fit": {"nb": lc.NegativeBinomial(), "first": fatal}, "reps": 150_000, "seed": 1}
    remote = lc.sweep(lc.NegativeBinomial(), GRID, executor=client, **options)
    assert marker.exists()
    assert remote.summary().equals(lc.sweep(lc.NegativeBinomial(), GRID, **options).summary())
    client.wait_for_workers(2, timeout=HANG)


class Stalled(Executor):
    """Takes tasks, but fails when asked for a result."""

    def __init__(self):
        self.futures = []

    def submit(self, function, *arguments):
        future = Future()
        future.result = lambda: 1 / 0
        self.futures.append(future)
        return future


def test_few_tasks_are_in_flight_and_a_failure_cancels_them():
    executor = Stalled()
    with pytest.raises(ZeroDivisionError):
        lc.sweep(lc.Poisson(), {"mu": 1, "n": 5}, reps=10**15, threads=2, executor=executor)
    assert 2 <= len(executor.futures) <= 10
    assert all(future.cancelled() for future in executor.futures)


def test_what_is_not_an_executor_is_refused():
    with pytest.raises(TypeError, match="executor must be"):
        lc.fit_many(lc.Poisson(), [[1]], executor=4)
    with pytest.raises(TypeError, match=r"\.\[dask\]"):
        sweep(executor="dask")


class Weighing(Executor):
    """Runs each task at once, and adds up the bytes that it would have sent."""

    sent = 0

    def submit(self, function, *arguments):
        self.sent += len(message := pickle.dumps(function))
        future = Future()
        future.set_result(pickle.loads(message)(*arguments))
        return future


def test_each_row_of_trials_and_covariates_is_sent_once():
    rng, size, executor = np.random.default_rng(1), 400_000, Weighing()
    trials, x = rng.integers(5, 9, size), rng.normal(size=size)
    arguments = lc.Binomial(trials), rng.binomial(trials, 0.3)
    options = {"by": np.arange(size) // 500, "predictors": {"p": x}}
    remote = lc.fit_many(*arguments, executor=executor, **options)
    assert remote.to_frame().equals(lc.fit_many(*arguments, **options).to_frame())
    assert executor.sent < 1.1 * 3 * x.nbytes
