"""What scale costs: memory, a store, and a cluster. Each baseline is the same sweep, smaller or plainer."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import pytest
from workloads import negative_binomial_sweep

both_sides = pytest.mark.parametrize("side", ["baseline", "likecore"])
WITHIN_A_TENTH = 0.91

PEAK = """
import sys
from workloads import negative_binomial_sweep, peak_memory

assert (negative_binomial_sweep(int(sys.argv[1]), None)["reps"] == int(sys.argv[1])).all()
print(peak_memory())
"""


@pytest.fixture
def scaled(pytestconfig):
    return lambda reps: int(reps * pytestconfig.getoption("--sweep-scale"))


@both_sides
def test_memory(note_memory, scaled, side):
    command = [sys.executable, "-c", PEAK, str(scaled(10**6 if side == "baseline" else 10**8))]
    peak = int(subprocess.check_output(command, cwd=Path(__file__).parent))
    note_memory("sweep: peak memory, 1e6 and 1e8 replicates", side, peak, target=WITHIN_A_TENTH)


@both_sides
def test_store(measure, scaled, side):
    reps = scaled(5_000_000)

    def run():
        with tempfile.TemporaryDirectory() as folder:
            return negative_binomial_sweep(reps, None, store=None if side == "baseline" else folder)

    summary = measure("sweep: without and with a store", side, run, count=reps, target=WITHIN_A_TENTH, rounds=3)
    assert (summary["reps"] == reps).all()


@both_sides
def test_dask(measure, scaled, side):
    from distributed import Client

    reps = scaled(40_000_000)  # a minute on one thread
    timed = partial(measure, "sweep: one thread, two Dask workers", side, count=reps, target=1.6, rounds=1)
    if side == "baseline":
        summary = timed(lambda: negative_binomial_sweep(reps, 1))
    else:
        addresses = {
            "host": "127.0.0.1",
            "dashboard_address": None,
            "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
        }
        with Client(n_workers=2, threads_per_worker=1, **addresses) as client:
            summary = timed(lambda: negative_binomial_sweep(reps, 1, executor=client))
    assert (summary["reps"] == reps).all()
