"""The samples that the benchmarks fit, and how SciPy fits them."""

import re
import resource
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import optimize, special, stats

import likecore as lc

N = 100
NB_MU, NB_DISPERSION = 5.0, 0.5
NB_SIZE = 1 / NB_DISPERSION
NB_P = NB_SIZE / (NB_SIZE + NB_MU)
MODELS = {"NB": lc.NegativeBinomial(), "Weibull": lc.Weibull(), "gamma": lc.Gamma()}


@dataclass
class Comparison:
    """Two calls that each do `count` units of work. `check` takes their results, ours first."""

    likecore: Callable
    baseline: Callable
    check: Callable
    count: int
    target: float
    unit: str = "sample"


def normal_design(rng, rows, columns):
    return np.column_stack([np.ones(rows), rng.normal(size=(rows, columns - 1))])


def slopes(columns):
    """Of both signs, and scaled so that the linear predictor varies as much at any number of columns."""
    direction = np.linspace(0.3, -0.2, columns - 1)
    return 0.4 * direction / np.linalg.norm(direction)


def censor_on_the_right(rng, x):
    """Times and events. Each value has its own independent censoring time, and about 30% exceed it."""
    limits = np.sort(x, axis=None)[rng.integers(0.4 * x.size, x.size, x.shape)]
    return np.minimum(x, limits), x <= limits


def factor_frame(rows, levels):
    """Counts that depend on two numbers and a factor."""
    rng = np.random.default_rng(1)
    numbers, codes = rng.normal(size=(rows, 2)), rng.permutation(np.arange(rows) % levels)
    y = rng.poisson(5 * np.exp(numbers @ slopes(3) + rng.normal(0, 0.3, levels)[codes]))
    group = pd.Categorical.from_codes(codes, [f"level {code}" for code in range(levels)])
    return pd.DataFrame({"y": y, "a": numbers[:, 0], "b": numbers[:, 1], "group": group})


def fit_factor(frame):
    return lc.fit(lc.Poisson(), "y", data=frame, predictors={"mu": "~ a + b + group"})


def estimates(fits):
    return np.transpose(list(fits.params.values()))


@cache
def samples(family, count=100_000):
    rng = np.random.default_rng(1)
    if family == "NB":
        return rng.negative_binomial(NB_SIZE, NB_P, (count, N))
    return rng.weibull(1.5, (count, N)) if family == "Weibull" else rng.gamma(2.5, size=(count, N))


def scipy_negative_binomial(x):
    def loss(logs):
        mu, size = np.exp(logs)
        return -stats.nbinom.logpmf(x, size, size / (size + mu)).sum()

    mean = x.mean()
    start = np.log([mean, mean**2 / max(x.var() - mean, 0.01 * mean)])
    mu, size = np.exp(optimize.minimize(loss, start, method="L-BFGS-B").x)
    return size, size / (size + mu)


SCIPY_FITS = {
    "NB": scipy_negative_binomial,
    "Weibull": lambda x: stats.weibull_min.fit(x, floc=0),
    "gamma": lambda x: stats.gamma.fit(x, floc=0),
}
SCIPY_DENSITIES = {"NB": stats.nbinom.logpmf, "Weibull": stats.weibull_min.logpdf, "gamma": stats.gamma.logpdf}


def assert_at_least_scipys_likelihood(family, rows, logliks):
    for x, ours in zip(rows, logliks, strict=True):
        theirs = SCIPY_DENSITIES[family](x, *SCIPY_FITS[family](x)).sum()
        assert ours >= theirs - 1e-12 * abs(theirs)


def negative_binomial_sweep(reps, threads, **options):
    grid = {"mu": [NB_MU], "dispersion": [NB_DISPERSION], "n": [N]}
    study = lc.sweep(
        MODELS["NB"], grid, reps=reps, seed=1, intervals=("wald",), threads=threads, progress=False, **options
    )
    return study.summary()


def peak_memory():
    """Of this process, in bytes. Linux's ru_maxrss starts from the parent's size, but VmHWM does not."""
    if sys.platform == "linux":
        return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def clustered_trials(samples, clusters, each):
    rng = np.random.default_rng(1)
    data = {"g": np.arange(clusters).repeat(each), "x": rng.normal(size=clusters * each)}
    effects = rng.normal(0, 1, (samples, clusters))[:, data["g"]]
    return data, rng.binomial(1, special.expit(-0.3 + 0.5 * data["x"] + effects))


def fit_trials(data, outcomes):
    return lc.fit_many(lc.Binomial(trials=1), outcomes, data=data, predictors={"p": "~ x + (1 | g)"}, threads=1)
