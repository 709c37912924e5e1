"""The Poisson distribution."""

import numpy as np
from scipy import special, stats

import likecore as lc
from tests.families.accuracy.regions import FAR, Region, count
from tests.families.entry import Family
from tests.families.fuzz import draws, limits, theory
from tests.families.fuzz.cases import RandomData, regression
from tests.families.fuzz.coordinates import positive
from tests.families.fuzz.theory import EDGE, INTERIOR, NONE
from tests.support import exact_tails as tails
from tests.support.exact import log_gamma, mp, precise, xlogy


def log_density(x, mu):
    return xlogy(x, mu) - mu - log_gamma(x + 1)


def log_tails(x, mu):
    return tails.gamma(mu, x + 1)[::-1]


def in_doubles(x, mu):
    return special.xlogy(x, mu) - mu - special.gammaln(x + 1)


def coordinates(x, **_):
    return {"mu": positive(x.mean())}


def statuses(x, **_):
    return np.where(x.any(axis=1), INTERIOR, EDGE)


def statuses_on_a_line(x, z, exists=INTERIOR):
    """The slope runs away if every positive count is at one end of the covariate."""
    low, high = theory.span_where(x > 0, z)
    return np.where((high > z.min(axis=1)) & (low < z.max(axis=1)), exists, NONE)


def best_fit(x):
    mean = mp.fsum(precise(x)) / len(x)
    return float(mp.fsum(log_density(each, mean) for each in precise(x))), {}


def limit_on_a_line(x, z, best_fit=best_fit):
    """The rows at the end that has the positive counts keep their mean, and all others' means run to 0."""
    if not x.any():
        return limits.all_one_way("mu", z, -1)
    end = z[x > 0][0]
    loglik, others = best_fit(x[z == end])
    return limits.about_a_pivot("mu", end, 1 if end == z.max() else -1, np.log(x[z == end].mean()), loglik, **others)


FAMILY = Family(
    lc.Poisson,
    log_density,
    stats.poisson,
    log_tails=log_tails,
    typical=[(0.6,), (35,)],
    degenerate=[(0,)],
    extreme=[(1e-12,), (1e6,), (1e15,)],
    huge=[((1e15,), stats.norm(1e15, 1e15**0.5))],
    mixtures=[([1, 9, 30], [0.3, 0.3, 0.4])],
    extreme_mixtures=[([1e-9, 50, 1e9], [0.5, 1e-12, 0.5 - 1e-12])],
    regions=[
        Region("ordinary", {"mu": (0.1, 1000)}),
        Region("huge mean", {"mu": (1e4, 1e15)}),
        Region("tiny mean", {"mu": (1e-300, 1e-3)}),
        Region("far tails", {"mu": (1, 1e9)}, FAR),
    ],
    fit_regions=[
        Region("ordinary", {"mu": (0.5, 100)}),
        Region("huge mean", {"mu": (1e6, 1e14)}),
    ],
    place=lambda z, mu: count(z, mu, mu),
    random_data=RandomData(
        draws.counts,
        statuses,
        coordinates,
        in_doubles,
        variants=[regression(draws.counts_on_a_line, statuses_on_a_line, "mu", "log", limit_on_a_line)],
    ),
)
