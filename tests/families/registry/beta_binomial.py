"""The beta-binomial distribution."""

from functools import lru_cache

import numpy as np
from scipy import special, stats

import likecore as lc
from tests.families.accuracy.regions import Region, count
from tests.families.entry import Family
from tests.families.fuzz import cases, draws, theory
from tests.families.fuzz.cases import RandomData, fixing
from tests.families.fuzz.coordinates import chance
from tests.families.fuzz.theory import EDGE, EXISTS, INTERIOR, NONE, UNREPRESENTABLE
from tests.families.registry import binomial
from tests.support import exact_tails as tails
from tests.support.exact import log, log_choose, log_rising, mp


def log_density(x, trials, p, rho):
    if rho == 0 or p in (0, 1):
        return binomial.log_density(x, trials, p)
    if rho == 1:
        return log(p * (x == trials) + (1 - p) * (x == 0))
    size = (1 - rho) / rho
    rising = log_rising(p * size, x) + log_rising((1 - p) * size, trials - x) - log_rising(size, trials)
    return log_choose(trials, x) + rising


@lru_cache(64)
def masses_of(trials, p, rho):
    if rho in (0, 1) or p in (0, 1):
        return [tails.mp.exp(log_density(*map(mp.mpf, [k, trials, p, rho]))) for k in range(int(trials) + 1)]
    a, b = p * (1 - rho) / rho, (1 - p) * (1 - rho) / rho
    masses = [tails.mp.exp(log_density(*map(mp.mpf, [0, trials, p, rho])))]
    for k in range(int(trials)):
        masses.append(masses[-1] * (a + k) * (trials - k) / ((b + (trials - k - 1)) * (k + 1)))
    return masses


def log_tails(x, trials, p, rho):
    masses = masses_of(trials, p, rho)
    return tails.from_masses(tails.mp.fsum(masses[: int(x) + 1]), tails.mp.fsum(masses[int(x) + 1 :]))


def twin(trials, p, rho):
    if rho == 0 or p in (0, 1):
        return stats.binom(trials, p)
    if rho == 1:
        return stats.rv_discrete(values=([0, trials], [1 - p, p]))
    return stats.betabinom(trials, p * (1 - rho) / rho, (1 - p) * (1 - rho) / rho)


def nearest_in_scipy(trials, p, rho):
    a, b = float(p * (1 - rho) / rho), float((1 - p) * (1 - rho) / rho)
    size = mp.mpf(a) + b
    return stats.betabinom(int(trials), a, b), {"p": a / size, "rho": 1 / (size + 1)}


def place(z, trials, p, rho):
    return count(z, trials * p, trials * p * (1 - p) * (1 + (trials - 1) * rho), trials)


def in_doubles(x, trials, p, rho):
    a, b = p * (1 - rho) / rho, (1 - p) * (1 - rho) / rho
    return binomial.log_choose_in_doubles(trials, x) + special.betaln(x + a, trials - x + b) - special.betaln(a, b)


def statuses(x, trials, p=None):
    """The parameters' range is compact. A mixed row rules out rho = 1, and a positive score rules out rho = 0."""
    no_estimate_of_p = ~trials.any(axis=1) & (p is None)
    if p is None:
        p = x.sum(axis=1, keepdims=True) / trials.sum(axis=1, keepdims=True)
    deviations = np.maximum(abs(x - trials * p) - 1e-14 * trials, 0)
    binomial_part = x * (1 - p) ** 2 + (trials - x) * p**2
    rises_from_edge = (deviations**2).sum(axis=1) > (1 + 1e-6) * binomial_part.sum(axis=1)
    unmixed = ((x == 0) | (x == trials)).all(axis=1)
    coarse = (trials - x).sum(axis=1) < 1e-11 * trials.sum(axis=1)  # p agrees with 1 to eleven digits
    verdict = theory.first_of((no_estimate_of_p, NONE), (unmixed, EDGE), (rises_from_edge, INTERIOR), otherwise=EXISTS)
    return verdict | UNREPRESENTABLE * (coarse & ~unmixed)


FAMILY = Family(
    lc.BetaBinomial,
    log_density,
    twin,
    log_tails=log_tails,
    has_exact_tails=lambda trials, **_: trials <= 10**4,  # the reference sums every term
    known=["trials"],
    typical=[(12, 0.4, 0.15), (5, 0.7, 0.8), (300, 0.1, 0.02)],
    edges=[(9, 0.3, 0)],
    degenerate=[(6, 0.3, 1), (6, 0, 0.5), (6, 1, 0.5)],
    extreme=[(20, 0.3, 1e-12), (20, 0.3, 1 - 1e-9), (10**5, 0.2, 0.01), (10**12, 0.6, 1e-12), (40, 1e-9, 0.2)],
    huge=[((10**15, 0.25, 0.2), stats.beta(1, 3, scale=1e15))],
    mixtures=[(60, [0.1, 0.8], [0.05, 0.05], [0.5, 0.5])],
    regions=[
        Region("ordinary", {"trials": (2, 200), "p": (0.02, 0.98), "rho": (0.01, 0.9)}),
        Region(
            "many trials",
            {"trials": (1000, 1e4), "p": (0.02, 0.98), "rho": (1e-4, 0.9)},
            hard_points=[({"trials": 9302, "p": 0.6460439357442012, "rho": 0.4149969938189516}, 6051)],
        ),
        Region("huge trials", {"trials": (1e4, 1e15), "p": (0.02, 0.98), "rho": (1e-9, 0.1)}),
        Region("near the binomial", {"trials": (2, 200), "p": (0.02, 0.98), "rho": (1e-20, 1e-5)}),
        Region(
            "rho near 1",
            {"trials": (2, 200), "p": (0.02, 0.98), "1 - rho": (1e-12, 0.01)},
            hard_points=[({"trials": 103, "p": 0.10837802477407718, "rho": 0.9999999998346664}, 5)],
        ),
        Region("far tails", {"trials": (200, 1000), "p": (1e-4, 0.5), "rho": (1e-5, 0.01)}, (5, 100)),
    ],
    fit_regions=[
        Region("ordinary", {"trials": (20, 100), "p": (0.2, 0.8), "rho": (0.1, 0.5)}),
        Region("huge trials", {"trials": (1e6, 1e12), "p": (0.2, 0.8), "rho": (1e-4, 0.1)}),
        Region("near the limit", {"trials": (10, 20), "p": (0.2, 0.8), "rho": (1e-5, 1e-4)}, tabulated=True),
    ],
    place=place,
    nearest_in_scipy=nearest_in_scipy,
    random_data=RandomData(
        draws.successes,
        statuses,
        lambda **data: binomial.coordinates(**data) | {"rho": chance(0.1)},
        in_doubles,
        variants=[fixing(statuses, p=cases.a_chance), fixing(binomial.statuses, rho=cases.a_chance)],
    ),
)
