"""The multinomial distribution."""

import numpy as np
from scipy import special, stats

import likecore as lc
from tests.families.accuracy.regions import FAR, Region, count
from tests.families.entry import Family
from tests.families.fuzz import draws, theory
from tests.families.fuzz.cases import RandomData
from tests.families.fuzz.coordinates import Coordinate
from tests.families.fuzz.theory import EDGE, INTERIOR, NONE
from tests.support.exact import log_gamma, mp, xlogy

CELLS = 5  # in the accuracy regions


def log_coefficient(counts):
    return log_gamma(sum(counts) + 1) - mp.fsum(log_gamma(each + 1) for each in counts)


def log_probability(counts, p):
    return log_coefficient(counts) + mp.fsum(map(xlogy, counts, p))


def log_density(x, trials, p):
    return log_probability(x, p)


def cell_probabilities(ratio, rng):
    """Multiples of 2**-52, so that they sum to exactly 1."""
    weights = rng.permutation(np.geomspace(1, ratio, CELLS))
    p = np.round(weights / weights.sum() * 2**52) / 2**52
    p[p.argmax()] += 1 - p.sum()
    return p


def place(z, trials, p):
    counts, left = [], trials
    for cell, deviation in enumerate(z[:-1]):
        share = p[cell] / p[cell:].sum()
        counts.append(count(deviation, left * share, left * share * (1 - share), left))
        left -= counts[-1]
    return np.array([*counts, left])


def shares(size):
    def move(at, steps):
        weights = at * np.exp(steps - steps.max())
        return weights / weights.sum()

    return Coordinate(np.full(size, 1 / size), move, size)


def statuses(x):
    used = x.any(axis=1)
    return theory.first_of((~used.any(axis=1), NONE), (used.all(axis=1), INTERIOR), otherwise=EDGE)


FAMILY = Family(
    lc.Multinomial,
    log_density,
    stats.multinomial,
    known=["trials"],
    simplexes=["p"],
    typical=[(12, [0.2, 0.5, 0.3]), (1, [0.25] * 4)],
    extreme=[(10**12, [2**-36, 0.25, 0.75 - 2**-36])],
    mixtures=[(12, [[0.1, 0.2, 0.7], [0.6, 0.3, 0.1]], [0.4, 0.6])],
    regions=[
        Region("ordinary", {"trials": (2, 1000), "max(p) / min(p)": (1, 100)}),
        Region("huge trials", {"trials": (1e4, 1e15), "max(p) / min(p)": (1, 100)}),
        Region("rare cells", {"trials": (10, 1e12), "max(p) / min(p)": (1e4, 1e14)}),
        Region("far tails", {"trials": (100, 1e9), "max(p) / min(p)": (1, 100)}, FAR),
    ],
    fit_regions=[
        Region("ordinary", {"trials": (20, 100), "max(p) / min(p)": (1, 10)}),
        Region("huge trials", {"trials": (1e9, 1e13), "max(p) / min(p)": (1, 1e6)}),
    ],
    derived={"max(p) / min(p)": lambda value, drawn, rng: {"p": cell_probabilities(value, rng)}},
    width=CELLS,
    place=place,
    sample=lambda rng, size, trials, p: rng.multinomial(trials, p, size),
    random_data=RandomData(
        draws.cells,
        statuses,
        lambda x: {"p": shares(x.shape[1])},
        lambda x, p: special.gammaln(x.sum(axis=1) + 1) + (special.xlogy(x, p) - special.gammaln(x + 1)).sum(axis=1),
        in_mpmath=lambda x, p: log_probability(x, [each / mp.fsum(p) for each in p]),  # doubles sum to 1 only roughly
    ),
)
