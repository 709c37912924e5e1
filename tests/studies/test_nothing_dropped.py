"""A sweep honours or refuses every option, its replicates do not depend on `reps`, and it leaves the process alone."""

import subprocess
import sys
from functools import partial

import numpy as np
import pytest

import likecore as lc
from tests.support.checks import HANG, ROOT


def generate(rng, reps, mu, n):
    return mu + rng.normal(size=(reps, n)) * rng.random((reps, 1))


def mean(x):
    return {"mu": x.mean(axis=1), "mu_se": np.ones(len(x))}


def jittered(x, rng):
    return {"mu": x[:, 0] + rng.poisson(abs(x[:, 1]) * 20) + rng.random(len(x))}


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("nothing here has profile intervals", {"fit": mean, "intervals": ("wald", "profile")}),
        ("nothing here has the test 'lr'", {"fit": mean, "null": {"mu": 0}, "tests": ("wald", "lr")}),
        ("nothing uses the estimand 'q'", {"fit": mean, "estimands": {"q": lambda d: d.ppf(0.9)}}),
        ("nothing uses the estimand 'mu'", {"model": generate, "fit": mean, "estimands": {"mu": lambda d: d.mu}}),
        ("apply to models", {"model": generate, "fit": mean, "exposure": [1, 2]}),
        ("apply to models", {"model": generate, "fit": mean, "offset": [1, 2]}),
        ("nothing reads data=", {"data": {"x": [1, 2]}}),
        ("nothing reads data=", {"data": {"x": [1, 2]}, "predictors": {"mu": [1, 2]}}),
        ("both 'p' and 'p.0.'", {"null": {"p[0]": 0.5, "p": [0.5, 0.5]}}),
        ("already binds", {"model": partial(generate, mu=1), "fit": mean}),
        ("progress must be", {"progress": "no"}),
    ],
)
def test_an_option_that_nothing_would_use_is_refused(text, options):
    with pytest.raises(ValueError, match=text):
        lc.sweep(**{"model": lc.Normal(sigma=1), "grid": {"mu": 0, "n": 4}, "reps": 5} | options)


def test_the_grid_does_not_replace_an_estimators_bound_argument():
    fit = partial(lambda x, mu, n: {"sum": np.full(len(x), mu + n)}, mu=100)
    assert lc.sweep(lc.Normal(sigma=1), {"mu": 0, "n": 4}, fit=fit, reps=5).summary()["mean"].item() == 104


@pytest.mark.parametrize(
    ("model", "n", "options"),
    [
        (lc.Normal(sigma=1), 10, {}),
        (lc.Normal(sigma=1), 40_000, {}),  # chunks of 26
        (lc.Poisson(), 500, {}),  # drawn as tables
        (lc.Poisson(), 500, {"exposure": [1, 2]}),
        (generate, 10, {}),
    ],
)
def test_a_replicate_does_not_depend_on_reps(model, n, options):
    def estimates(reps):
        fit = {"random": jittered, "first": lambda x: {"mu": x[:, 0]}}
        study = lc.sweep(model, {"mu": 3, "n": n}, fit=fit, reps=reps, seed=1, keep=True, **options)
        return study.replicates()["mu"].tolist()

    longest = estimates(70)
    for reps in (1, 4, 10, 29):
        assert estimates(reps) == longest[: 2 * reps]


def test_an_estimator_with_rng_is_not_run_on_a_whole_chunk_for_a_few_replicates():
    sizes = []

    def counted(x, rng):
        sizes.append(len(x))
        return jittered(x, rng)

    lc.sweep(lc.Normal(sigma=1), {"mu": 3, "n": 5}, fit=counted, reps=20)
    assert sum(sizes) <= 2 * 20


SURROUNDINGS = """
import multiprocessing, sys, threading
import likecore as lc

for sys.stderr in (sys.stderr, None):
    for progress in (None, True, False):
        lc.sweep(lc.Poisson(), {"mu": 2, "n": 10}, reps=100, progress=progress)
print(multiprocessing.get_start_method(allow_none=True), threading.active_count())
"""


def test_a_sweep_needs_no_stderr_and_leaves_no_thread_or_start_method():
    done = subprocess.run([sys.executable, "-c", SURROUNDINGS], cwd=ROOT, capture_output=True, text=True, timeout=HANG)
    assert done.stdout == "None 1\n"
    assert "100%" in done.stderr
