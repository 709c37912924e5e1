"""The binomial distribution."""

import numpy as np
from scipy import special, stats

import likecore as lc
from tests.families.accuracy.regions import FAR, Region, count
from tests.families.entry import Family
from tests.families.fuzz import draws, limits, theory
from tests.families.fuzz.cases import RandomData, regression
from tests.families.fuzz.coordinates import chance
from tests.families.fuzz.theory import EDGE, INTERIOR, NONE
from tests.support import exact_tails as tails
from tests.support.exact import log_choose, xlogy


def log_density(x, trials, p):
    return log_choose(trials, x) + xlogy(x, p) + xlogy(trials - x, 1 - p)


def log_tails(x, trials, p):
    return tails.beta(p / (1 - p), x + 1, trials - x)[::-1]


def log_choose_in_doubles(n, k):
    return -np.log1p(n) - special.betaln(k + 1, n - k + 1)


def in_doubles(x, trials, p):
    return log_choose_in_doubles(trials, x) + special.xlogy(x, p) + special.xlog1py(trials - x, -p)


def coordinates(x, trials=1, **_):
    return {"p": chance((x.sum() + 0.5) / (np.sum(trials) + 2))}


def statuses(x, trials, **_):
    one_sided = ~x.any(axis=1) | (x == trials).all(axis=1)
    return theory.first_of((~trials.any(axis=1), NONE), (one_sided, EDGE), otherwise=INTERIOR)


def statuses_on_a_line(x, z, **_):
    (low_one, high_one), (low_zero, high_zero) = theory.span_where(x == 1, z), theory.span_where(x == 0, z)
    return np.where((low_one < high_zero) & (low_zero < high_one), INTERIOR, NONE)


def limit_on_a_line(x, z, **_):
    """Only rows at a value of the covariate that has both outcomes are left uncertain."""
    if np.ptp(x) == 0:
        return limits.all_one_way("p", z, 2 * x[0] - 1)
    side = 1 if z[x == 0].max() <= z[x == 1].min() else -1
    low, high = z[x == (side < 0)].max(), z[x == (side > 0)].min()
    if low < high:
        return limits.across_a_gap("p", low, high, side)
    tied = x[z == low]
    loglik = stats.bernoulli.logpmf(tied, tied.mean()).sum()
    return limits.about_a_pivot("p", low, side, special.logit(tied.mean()), loglik)


FAMILY = Family(
    lc.Binomial,
    log_density,
    stats.binom,
    log_tails=log_tails,
    known=["trials"],
    typical=[(12, 0.3), (1, 0.5), (150, 0.8)],
    degenerate=[(7, 0), (7, 1), (0, 0.4)],
    extreme=[(10**15, 1e-15), (10**12, 0.4), (50, 1 - 1e-12)],
    huge=[((4 * 10**15, 0.25), stats.norm(1e15, 0.75e15**0.5))],
    mixtures=[(20, [0.1, 0.6], [0.4, 0.6])],
    regions=[
        Region("ordinary", {"trials": (2, 1000), "p": (0.02, 0.98)}),
        Region(
            "huge trials",
            {"trials": (1e4, 1e15), "p": (0.02, 0.98)},
            hard_points=[({"trials": 709157, "p": 0.3070989966866356}, 217771)],
        ),
        Region("tiny p", {"trials": (10, 1e12), "p": (1e-30, 1e-6)}),
        Region("p near 1", {"trials": (10, 1e12), "1 - p": (1e-15, 1e-3)}),
        Region("far tails", {"trials": (100, 1e9), "p": (0.02, 0.98)}, FAR),
    ],
    fit_regions=[
        Region("ordinary", {"trials": (5, 100), "p": (0.1, 0.9)}),
        Region("huge trials", {"trials": (1e9, 1e14), "p": (1e-8, 0.9)}),
    ],
    place=lambda z, trials, p: count(z, trials * p, trials * p * (1 - p), trials),
    random_data=RandomData(
        draws.successes,
        statuses,
        coordinates,
        in_doubles,
        variants=[regression(draws.bits_on_a_line, statuses_on_a_line, "p", "logit", limit_on_a_line, trials=1)],
    ),
)
