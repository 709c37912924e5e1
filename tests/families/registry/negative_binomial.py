"""The negative binomial distribution."""

from collections import Counter
from functools import partial

import numpy as np
from scipy import optimize, special, stats

import likecore as lc
from tests.families.accuracy.regions import FAR, Region, count
from tests.families.entry import Family
from tests.families.fuzz import cases, draws, limits, theory
from tests.families.fuzz.cases import RandomData, fixing, regression
from tests.families.fuzz.coordinates import positive
from tests.families.fuzz.theory import EDGE, EXISTS, INTERIOR, NONE
from tests.families.registry import poisson
from tests.support import exact_tails as tails
from tests.support.exact import log_gamma, log_rising, mp, precise, xlogy


def log_density(x, mu, dispersion):
    if dispersion == 0:
        return poisson.log_density(x, mu)
    size, odds = 1 / dispersion, mu * dispersion
    return log_rising(size, x) - log_gamma(x + 1) + xlogy(x, odds) - (x + size) * mp.log1p(odds)


def log_tails(x, mu, dispersion):
    return tails.beta(1 / (mu * dispersion), 1 / dispersion, x + 1) if dispersion else poisson.log_tails(x, mu)


def twin(mu, dispersion):
    return stats.nbinom(1 / dispersion, 1 / (1 + mu * dispersion)) if mu * dispersion else stats.poisson(mu)


def nearest_in_scipy(mu, dispersion):
    size, p = float(1 / dispersion), float(1 / (1 + mu * dispersion))
    if p == 1:  # nbinom would be a point mass
        return stats.poisson(float(mu)), {"dispersion": mp.zero}
    return stats.nbinom(size, p), {"mu": size * (1 - mp.mpf(p)) / p, "dispersion": 1 / mp.mpf(size)}


def in_doubles(x, mu, dispersion):
    size, odds = 1 / dispersion, mu * dispersion
    return -special.betaln(size, x + 1) - np.log(x + size) - x * np.log1p(1 / odds) - size * np.log1p(odds)


def statuses(x):
    """Interior exactly when the variance exceeds the mean. Near a tie, integers decide."""
    excess = (theory.centred(x) ** 2 - x).sum(axis=1)
    for index in np.flatnonzero(abs(excess) < 1e-9 * x.sum(axis=1)):
        row = [int(each) for each in x[index]]
        excess[index] = len(row) * sum(each * (each - 1) for each in row) - sum(row) ** 2
    return np.where(excess > 0, INTERIOR, EDGE)


def statuses_at_known_mean(x, mu):
    rises_from_edge = ((x - mu) ** 2).sum(axis=1) > (1 + 1e-9) * x.sum(axis=1)
    return theory.first_of((~x.any(axis=1), NONE), (rises_from_edge, INTERIOR), otherwise=EXISTS)


def limit_at_known_mean(x, mu):
    return limits.Limit(0.0, {"dispersion": [np.inf]})


def best_fit(x):
    """The estimate of `mu` is the mean, and the dispersion's profile has one peak."""
    if statuses(x[None]) == EDGE:
        return poisson.best_fit(x)[0], {"dispersion": 0}
    mean, table = mp.fsum(precise(x)) / len(x), Counter(precise(x))

    def loss(log_dispersion):
        return -float(mp.fsum(times * log_density(each, mean, mp.exp(log_dispersion)) for each, times in table.items()))

    found = optimize.minimize_scalar(loss, bounds=(-40, 20), options={"xatol": 1e-7})
    return -found.fun, {"dispersion": np.exp(found.x)}


def limit_on_a_line(x, z):
    limit = poisson.limit_on_a_line(x, z, best_fit)
    if not x.any():  # a dispersion that runs off makes 0 certain as well, at any mean
        limit.runs["mu.0"].append(np.nan)
    return limit


FAMILY = Family(
    lc.NegativeBinomial,
    log_density,
    twin,
    log_tails=log_tails,
    typical=[(3, 0.5), (0.7, 3), (60, 0.03)],
    edges=[(4, 0)],
    degenerate=[(0, 0.5)],
    extreme=[(5, 1e-12), (1e6, 0.1), (1e12, 1e-12), (1e-8, 2), (10, 1e6)],
    huge=[((1e15, 1e-15), stats.norm(1e15, 2e15**0.5)), ((1e14, 0.5), stats.gamma(2, scale=5e13))],
    mixtures=[([3, 80], [0.5, 0.1], [0.5, 0.5])],
    regions=[
        Region(
            "ordinary",
            {"mu": (0.1, 1000), "dispersion": (0.01, 10)},
            hard_points=[({"mu": 742.0447830271627, "dispersion": 2.824316310735748}, 721)],
        ),
        Region("huge mean", {"mu": (1e4, 1e12), "dispersion": (1e-6, 1)}),
        Region("near the Poisson", {"mu": (1, 1e4), "dispersion": (1e-20, 1e-5)}),
        Region("huge dispersion", {"mu": (0.1, 1000), "dispersion": (100, 1e8)}),
        Region("far tails", {"mu": (1, 1e6), "dispersion": (1e-4, 10)}, FAR),
    ],
    fit_regions=[
        Region("ordinary", {"mu": (5, 50), "dispersion": (0.5, 3)}),
        Region("huge mean", {"mu": (1e6, 1e12), "dispersion": (1e-4, 1)}),
        Region("near the limit", {"mu": (2, 5), "dispersion": (1e-4, 1e-3)}, tabulated=True),
    ],
    place=lambda z, mu, dispersion: count(z, mu, mu + dispersion * mu**2),
    sample=lambda rng, size, mu, dispersion: rng.poisson(rng.gamma(1 / dispersion, mu * dispersion, size)),
    nearest_in_scipy=nearest_in_scipy,
    random_data=RandomData(
        draws.counts,
        statuses,
        lambda x, **_: {"mu": positive(x.mean()), "dispersion": positive(0.3, least=1e-40)},
        in_doubles,
        variants=[
            fixing(statuses_at_known_mean, limit_at_known_mean, mu=cases.a_size),
            fixing(poisson.statuses, dispersion=lambda rng, x: 1 / cases.a_shape(rng, x)),
            regression(
                draws.counts_on_a_line,
                partial(poisson.statuses_on_a_line, exists=EXISTS),
                "mu",
                "log",
                limit_on_a_line,
            ),
        ],
    ),
)
