"""A sweep's coverage against the exact probability that the statistic accepts the truth."""

import itertools

import numpy as np
import pytest
from scipy import optimize, stats
from scipy.special import xlogy

import likecore as lc
from tests.support.profiles import CRITICAL, METHODS

REPS = 10_000


def summary_of(model, grid, reps=REPS, intervals=METHODS):
    return lc.sweep(model, grid, reps=reps, seed=1, intervals=intervals, progress=False).summary()


def assert_coverage(row, method, probability):
    reps = row["reps"]
    assert stats.binomtest(round(row[f"coverage_{method}"] * reps), reps, min(probability, 1)).pvalue > 1e-4, method


def binomial_coverage(n, p):
    x = np.arange(n + 1)
    mass, squares = stats.binom.pmf(x, n, p), (x - n * p) ** 2
    return {
        "profile": mass @ (2 * (stats.binom.logpmf(x, n, x / n) - np.log(mass)) <= CRITICAL),
        "score": mass @ (squares <= CRITICAL * n * p * (1 - p)),
        "wald": mass @ (squares <= CRITICAL * x * (n - x) / n),
    }


@pytest.mark.parametrize(("trials", "n", "p"), [(5, 2, 0.1), (1, 40, 0.5), ([1, 2, 17], 3, 0.93)], ids=str)
def test_binomial(trials, n, p):
    row = summary_of(lc.Binomial(trials), {"p": p, "n": n}).iloc[0]
    for method, probability in binomial_coverage(np.broadcast_to(trials, n).sum(), p).items():
        assert_coverage(row, method, probability)
    assert row["undefined_profile"] == row["undefined_score"] == 0


@pytest.mark.parametrize(("mu", "n"), [(0.3, 5), (0.01, 1000)])
def test_poisson(mu, n):
    row, x, mean = summary_of(lc.Poisson(), {"mu": mu, "n": n}).iloc[0], np.arange(100), mu * n
    mass = stats.poisson.pmf(x, mean)
    assert_coverage(row, "profile", mass @ (2 * (xlogy(x, x / mean) - x + mean) <= CRITICAL))
    assert_coverage(row, "score", mass @ ((x - mean) ** 2 <= CRITICAL * mean))
    assert_coverage(row, "wald", mass @ ((x - mean) ** 2 <= CRITICAL * x))


def test_normal():
    n = 5
    summary = summary_of(lc.Normal(), {"mu": 3, "sigma": 2, "n": n}, reps=4000)
    ratios = {"profile": np.expm1(CRITICAL / n), "score": CRITICAL / (n - CRITICAL), "wald": CRITICAL / n}
    for method, ratio in ratios.items():
        assert_coverage(summary.iloc[0], method, stats.f.cdf((n - 1) * ratio, 1, n - 1))
    ends = [optimize.brentq(lambda q: q - n - n * np.log(q / n) - CRITICAL, n, far) for far in (1e-9, 100)]
    assert_coverage(summary.iloc[1], "profile", np.diff(stats.chi2.cdf(ends, n - 1)).item())


@pytest.mark.parametrize("method", METHODS)
def test_multinomial(method):
    p = [0.1, 0.3, 0.6]
    summary = summary_of(lc.Multinomial(10), {"p": [p], "n": 1}, reps=3000, intervals=(method,))
    for index, share in enumerate(p):
        assert_coverage(summary.iloc[index], method, binomial_coverage(10, share)[method])


def test_beta_binomial_by_enumerating_its_tables():
    n, p, rho = 6, 0.4, 0.3
    cells = stats.betabinom.pmf(range(3), 2, p * (1 - rho) / rho, (1 - p) * (1 - rho) / rho)
    tables = np.array([each for each in itertools.product(range(n + 1), repeat=3) if sum(each) == n])

    def highest(p, rho):
        shared = p * (1 - p) * rho
        cells = np.array([(1 - p) ** 2 + shared, 2 * p * (1 - p) * (1 - rho), p**2 + shared]).reshape(3, -1)
        return xlogy(tables[:, :, None], cells).sum(axis=1).max(axis=1)

    # With two trials the estimate of p is the sample proportion, so it lies on a coarse grid.
    top, fine = highest(*np.meshgrid(np.linspace(0, 1, 2 * n + 1), np.linspace(0, 1, 1001))), np.linspace(0, 1, 1001)
    summary = summary_of(lc.BetaBinomial(2), {"p": p, "rho": rho, "n": n}, intervals=("profile",))
    for index, restricted in enumerate([highest(p, fine), highest(fine, rho)]):
        accepted = 2 * (top - restricted) <= CRITICAL
        assert_coverage(summary.iloc[index], "profile", stats.multinomial.pmf(tables, n, cells) @ accepted)
