"""Sweeps of a two-arm trial with its likelihood-ratio test, against NumPy merely drawing the outcomes."""

from functools import partial

import numpy as np
import pytest
from scipy import special, stats
from workloads import Comparison

import likecore as lc

OUTCOMES = 12_000_000  # in a sweep
BLOCK = 1_000  # replicates that NumPy draws at a time, so that they stay in cache
RISKS, RATES = np.array([0.3, 0.45]), np.array([1.5, 1.2])


def exact_power(first, second, peak):
    """From the distribution of each arm's total, and an arm's greatest log-likelihood as a function of its total."""
    a, b = np.arange(first.isf(1e-12) + 1)[:, None], np.arange(second.isf(1e-12) + 1)
    statistic = 2 * (peak(a) + peak(b) - 2 * peak((a + b) / 2))
    return (first.pmf(a) * second.pmf(b))[statistic > stats.chi2.isf(0.05, 1)].sum()


def trial(model, parameter, linear, n, draw, power):
    effect, reps = f"{parameter}.arm", OUTCOMES // n
    grid = {f"{parameter}.Intercept": linear[0], effect: linear[1] - linear[0], "n": n}
    design = {"predictors": {parameter: "~ arm"}, "data": {"arm": [0, 1]}}

    def sweep():
        return lc.sweep(model, grid, **design, null={effect: 0}, reps=reps, seed=1, threads=1, progress=False).summary()

    def draw_all():
        rng = np.random.default_rng(1)
        for _ in range(reps // BLOCK):
            draw(rng)

    def check(summary, _):
        rejected = summary.set_index("estimand").loc[effect, "rejection_lr"]
        assert rejected == pytest.approx(power, abs=4 * np.sqrt(power * (1 - power) / reps))

    return Comparison(sweep, draw_all, check, reps, target=3, unit="replicate")


def binary(n):
    arm, risks = n // 2, np.resize(RISKS, n)

    def peak(total):
        return special.xlogy(total, total) + special.xlogy(arm - total, arm - total)

    power = exact_power(*(stats.binom(arm, risk) for risk in RISKS), peak)
    model = lc.Binomial(trials=1)
    return trial(model, "p", special.logit(RISKS), n, lambda rng: rng.binomial(1, risks, (BLOCK, n)), power)


def counts(n):
    rates = np.resize(RATES, n)
    power = exact_power(*(stats.poisson(n // 2 * rate) for rate in RATES), lambda total: special.xlogy(total, total))
    return trial(lc.Poisson(), "mu", np.log(RATES), n, lambda rng: rng.poisson(rates, (BLOCK, n)), power)


WORKS = {**{f"binary, n={n}": partial(binary, n) for n in (240, 60, 1000)}, "Poisson, n=240": partial(counts, 240)}


@pytest.mark.parametrize("name", WORKS)
def test_two_arms(compare, name):
    compare(f"sweep of two arms, {name}", WORKS[name](), rounds=3)
