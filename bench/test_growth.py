"""Time and peak memory at 1, 10 and 100 times a usual size. Each work runs in a process of its own."""

import timeit
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
import pytest
from threadpoolctl import threadpool_limits
from workloads import N, clustered_trials, factor_frame, fit_factor, fit_trials, negative_binomial_sweep, peak_memory

import likecore as lc

NB = lc.NegativeBinomial(mu=5, dispersion=0.5)
TRUTHS = {
    "Poisson": lc.Poisson(mu=5),
    "binomial": lc.Binomial(trials=20, p=0.3),
    "negative binomial": NB,
    "negative binomial, mean 5,000": NB.fix(mu=5000),
    "beta-binomial": lc.BetaBinomial(trials=20, p=0.3, rho=0.1),
    "normal": lc.Normal(0, 1),
    "log-normal": lc.LogNormal(0, 1),
    "exponential": lc.Exponential(1),
    "gamma": lc.Gamma(2.5, 1),
    "Weibull": lc.Weibull(1.5, 1),
    "beta": lc.Beta(2, 3),
    "Student's t": lc.StudentT(5, 0, 1),
    "multinomial, 4 cells": lc.Multinomial(trials=50, p=[0.1, 0.2, 0.3, 0.4]),
    "bivariate normal": lc.BivariateNormal(0, 0, 1, 1, 0.5),
    "normal in 4 variables": lc.MultivariateNormal(np.zeros(4), np.eye(4) + 1),
    "zero-inflated Poisson": lc.ZeroInflated(lc.Poisson(mu=5), zero=0.2),
    "truncated normal": lc.Truncated(lc.Normal(1, 1), low=0),
}
SAMPLES = 100  # in each batch, so that the cost of the call does not hide that of a fit


def free(truth):
    return truth.fix(**dict.fromkeys(truth.parameters))


def fits(model, rows, **options):
    return partial(lc.fit_many, model, rows, threads=1, **options)


def observations(truth, n):
    return fits(free(truth), truth.rvs((SAMPLES, n), rng=1)), SAMPLES * n


def mixture(n):
    rng = np.random.default_rng(1)
    return fits(lc.Mixture([lc.Normal()] * 2), rng.normal(4 * (rng.random((SAMPLES, n)) < 0.3))), SAMPLES * n


def censored(n):
    x = TRUTHS["Weibull"].rvs((SAMPLES, n), rng=1)
    return fits(lc.Weibull(), lc.Censored.right(np.minimum(x, 1.3), x < 1.3)), SAMPLES * n


def regression(n):
    design = np.c_[np.ones(n), np.random.default_rng(1).normal(size=(n, 2))]
    rows = NB.fix(mu=np.exp(design @ [1.6, 0.3, -0.2])).rvs((SAMPLES, n), rng=1)
    return fits(free(NB), rows, predictors={"mu": design}), SAMPLES * n


def factor(rows):
    return partial(fit_factor, factor_frame(rows, 50)), rows


def clusters(count):
    return partial(fit_trials, *clustered_trials(1, count, 4)), count


def samples(count):
    return fits(free(NB), NB.rvs((count, N), rng=1)), count


def groups(count):
    keys = np.random.default_rng(1).permutation(np.arange(count * N) % count)
    return fits(free(NB), NB.rvs(count * N, rng=1), by=keys), count


def intervals(count):
    return samples(count)[0]().confint, count


def replicates(count):
    return partial(negative_binomial_sweep, count, 1), count


def resamples(count):
    return partial(lc.fit(free(NB), NB.rvs(N, rng=1)).confint, method="bootstrap", n_resamples=count, rng=1), count


WORKS = {
    **{f"observations: {name}": (partial(observations, truth), N) for name, truth in TRUTHS.items()},
    "observations: two normals": (mixture, N),
    "observations: censored Weibull": (censored, N),
    "observations: NB regression": (regression, N),
    "observations: a factor of 50 levels": (factor, 5_000),
    "clusters: logistic, of 4 rows each": (clusters, 1_000),
    "samples: NB": (samples, 5_000),
    "samples: NB, with by=": (groups, 1_000),
    "samples: NB profile intervals": (intervals, 1_000),
    "replicates: NB sweep": (replicates, 50_000),
    "replicates: NB bootstrap": (resamples, 10_000),
}


def fastest(call, rounds):
    with threadpool_limits(1):
        return min(timeit.repeat(call, number=1, repeat=rounds))


def in_a_new_process(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def at_three_sizes(name):
    prepare, size = WORKS[name]
    seconds, peaks = [], []
    for factor, rounds in ((1, 5), (10, 3), (100, 2)):
        call, units = prepare(factor * size)
        seconds.append(fastest(call, rounds) / units)
        peaks.append(peak_memory())
    return seconds, peaks


@pytest.mark.parametrize("name", WORKS)
def test_growth(note_growth, name):
    seconds, peaks = in_a_new_process(at_three_sizes, name)
    note_growth(name, WORKS[name][1], seconds, peaks)
    assert peaks[2] - peaks[1] < 15 * (peaks[1] - peaks[0]) + 50e6


def peak_of_a_factor(rows, levels):
    assert fit_factor(factor_frame(rows, levels)).status == "converged"
    return peak_memory()


@pytest.mark.parametrize(("side", "levels"), [("baseline", 20), ("likecore", 200)])
def test_levels(measure, note_memory, side, levels):
    """A factor costs by its rows, so ten times the levels add little."""
    rows, work = 100_000, "a factor of 20 levels and of 200"
    with threadpool_limits(1):
        call = partial(fit_factor, factor_frame(rows, levels))
        measure(f"{work}: time", side, call, count=rows, target=0.5, unit="row", rounds=3)
    note_memory(f"{work}: peak memory", side, in_a_new_process(peak_of_a_factor, rows, levels), target=0.91)
