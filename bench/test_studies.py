"""Sweeps with drawn covariates, against NumPy merely drawing them; and `sample_size`, against one sweep."""

from functools import partial

import numpy as np
import pytest
from scipy import special, stats
from workloads import Comparison

import likecore as lc

ROWS = 4_000_000  # in a sweep
BLOCK = 50_000  # rows that NumPy draws at a time, so that they stay in cache
TRUTH = {"p.Intercept": -0.5, "p.x": 0.5, "p.z": 0.8}
LOGISTIC = {"predictors": {"p": "~ x + z"}, "data": {"x": lc.Normal(0, 1), "z": lc.Normal(0, 1)}}
QUIET = {"seed": 1, "threads": 1, "progress": False}


def logistic(n):
    reps, (intercept, *slopes) = ROWS // n, TRUTH.values()

    def sweep():
        return lc.sweep(lc.Binomial(trials=1), TRUTH | {"n": n}, reps=reps, **LOGISTIC, **QUIET).summary()

    def draw_all():
        rng = np.random.default_rng(1)
        for _ in range(ROWS // BLOCK):
            x, z = rng.normal(size=(2, BLOCK // n, n))
            rng.binomial(1, special.expit(intercept + slopes[0] * x + slopes[1] * z))

    def check(summary, _):
        assert summary["coverage_wald"].to_numpy() == pytest.approx(0.95, abs=0.015)
        assert summary["mean"].to_numpy() == pytest.approx(list(TRUTH.values()), rel=10 / n + 0.01)

    return Comparison(sweep, draw_all, check, reps, target=1, unit="replicate")


def sizing(effect):
    exact = 2 * round(2 * (stats.norm.isf(0.025) + stats.norm.isf(0.1)) ** 2 / effect**2)
    grid, design = {"mu.Intercept": 0, "mu.arm": effect}, {"predictors": {"mu": "~ arm"}, "data": {"arm": [0, 1]}}
    options = design | QUIET | {"null": {"mu.arm": 0}, "reps": 20_000}

    def check(found, _):
        assert found["n"].item() == pytest.approx(exact, rel=0.05)

    search = partial(lc.sample_size, lc.Normal(sigma=1), grid, **options)
    return Comparison(
        search, partial(lc.sweep, lc.Normal(sigma=1), grid | {"n": exact}, **options), check, 1, 0.2, "search"
    )


WORKS = {
    **{f"logistic sweep with two drawn covariates, n={n}": partial(logistic, n) for n in (100, 1000)},
    **{f"sample_size against one sweep, effect {effect}": partial(sizing, effect) for effect in (0.3, 1)},
}


@pytest.mark.parametrize("name", WORKS)
def test_studies(compare, name):
    compare(name, WORKS[name](), rounds=3)
