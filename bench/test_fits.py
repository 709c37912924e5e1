"""Fits and sweeps. likecore's times include input checks, standard errors, the log-likelihood and the status."""

from functools import partial

import numpy as np
import pytest
from scipy import stats
from workloads import (
    MODELS,
    NB_P,
    NB_SIZE,
    SCIPY_FITS,
    N,
    assert_at_least_scipys_likelihood,
    negative_binomial_sweep,
    samples,
)

import likecore as lc

both_sides = pytest.mark.parametrize("side", ["baseline", "likecore"])
FEW = 30  # samples for SciPy, whose cost per sample does not depend on their number


@both_sides
@pytest.mark.parametrize(("family", "target"), [("NB", 2500), ("Weibull", 2000), ("gamma", 80)])
def test_fit_many(measure, family, target, side):
    rows, timed = samples(family), partial(measure, f"fit_many, {family}", side, target=target)
    if side == "baseline":
        timed(lambda: [SCIPY_FITS[family](x) for x in rows[:FEW]], count=FEW)
    else:
        fits = timed(lambda: lc.fit_many(MODELS[family], rows, threads=1), count=len(rows))
        assert_at_least_scipys_likelihood(family, rows[:FEW], fits.loglik[:FEW])


@both_sides
def test_fit_many_extremes(measure, side):
    rows = stats.genextreme.rvs(-0.1, 30, 10, size=(20_000, 50), random_state=1)
    timed = partial(measure, "fit_many, GEV, n=50", side, target=2000)
    if side == "baseline":
        timed(lambda: [stats.genextreme.fit(x) for x in rows[:FEW]], count=FEW)
    else:
        fits = timed(lambda: lc.fit_many(lc.GEV(), rows, threads=1), count=len(rows))
        theirs = [stats.genextreme.logpdf(x, *stats.genextreme.fit(x)).sum() for x in rows[:FEW]]
        assert (fits.loglik[:FEW] >= np.array(theirs) - 1e-9).all()


@both_sides
def test_one_fit(measure, side):
    def fit(x):
        result = lc.fit(lc.NegativeBinomial(), x)
        return result.loglik, result.params, result.se, result.status

    rows, one = samples("NB")[:FEW], SCIPY_FITS["NB"] if side == "baseline" else fit
    results = measure("one fit, NB", side, lambda: [one(x) for x in rows], count=FEW, target=150)
    if side == "likecore":
        assert_at_least_scipys_likelihood("NB", rows, [result[0] for result in results])


@both_sides
def test_sweep(measure, side):
    timed, rng = partial(measure, "sweep, NB", side, target=7), np.random.default_rng(1)
    if side == "baseline":
        timed(lambda: rng.negative_binomial(NB_SIZE, NB_P, (10_000, N)), count=10_000)
    else:
        summary = timed(lambda: negative_binomial_sweep(300_000, threads=1), count=300_000)
        assert summary["coverage_wald"].between(0.9, 0.96).all()


@both_sides
@pytest.mark.parametrize("work", ["fit_many, NB", "fit_many, Weibull", "sweep, NB"])
def test_two_threads(measure, work, side):
    count, threads = 400_000, 1 if side == "baseline" else 2
    if work == "sweep, NB":
        call = partial(negative_binomial_sweep, count, threads)
    else:
        family = work.removeprefix("fit_many, ")
        call = partial(lc.fit_many, MODELS[family], samples(family, count), threads=threads)
    measure(f"two threads: {work}", side, call, count=count, target=1.8)
