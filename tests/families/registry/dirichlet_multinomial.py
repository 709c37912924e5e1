"""The Dirichlet-multinomial distribution."""

import numpy as np
from scipy import special, stats

import likecore as lc
from tests.families.accuracy.regions import Region
from tests.families.entry import Family
from tests.families.fuzz import draws, theory
from tests.families.fuzz.cases import RandomData
from tests.families.fuzz.coordinates import chance
from tests.families.fuzz.theory import EDGE, EXISTS, NONE
from tests.families.registry import multinomial
from tests.support.exact import log, log_rising, mp


def log_probability(x, p, rho):
    if rho == 0:
        return multinomial.log_probability(x, p)
    seen = [(count, share) for count, share in zip(x, p, strict=True) if count]
    if rho == 1:
        return mp.fsum(log(share) for _, share in seen) if len(seen) < 2 else -mp.inf
    size = (1 - rho) / rho
    rising = mp.fsum(log_rising(share * size, count) for count, share in seen)
    return multinomial.log_coefficient(x) + rising - log_rising(size, sum(x))


def log_density(x, trials, p, rho):
    return log_probability(x, p, rho)


class Twin:
    """SciPy's has no sampler."""

    def __init__(self, trials, p, rho):
        self.trials, self.alpha = trials, np.multiply(p, (1 - rho) / rho)

    def logpmf(self, x):
        return stats.dirichlet_multinomial.logpmf(x, self.alpha, self.trials)

    def pmf(self, x):
        return np.exp(self.logpmf(x))

    def rvs(self, size, random_state):
        return random_state.multinomial(self.trials, random_state.dirichlet(self.alpha, size))


def in_doubles(x, p, rho):
    size, trials = (1 - rho) / rho, x.sum(axis=1)
    cells = np.where(x > 0, np.log(x) + special.betaln(x, p * size), 0).sum(axis=1)
    return np.where(trials > 0, np.log(trials) + special.betaln(trials, size), 0) - cells


def rows_of_counts(rng, sets, n):
    """Half are multinomial."""
    if rng.random() < 0.5:
        return draws.cells(rng, sets, n)
    alpha = rng.dirichlet(np.ones(rng.integers(2, 6))) * draws.decades(rng, -1, 3) + 0.01
    totals = draws.usual_or_extreme(rng, (0, 2), (0, 9), (sets, 1)) * rng.random((sets, n)) ** rng.choice([0, 1, 4])
    return {"x": draws.with_ties(rng, rng.multinomial(totals.astype(int), rng.dirichlet(alpha, (sets, n))) * 1.0)}


def statuses(x):
    used, is_mixed = x.any(axis=1), (np.count_nonzero(x, axis=2) > 1).any(axis=1)
    return theory.first_of((~used.any(axis=1), NONE), (used.all(axis=1) & is_mixed, EXISTS), otherwise=EDGE)


ORDINARY = {"trials": (2, 1000), "max(p) / min(p)": (1, 100), "rho": (0.001, 0.5)}

FAMILY = Family(
    lc.DirichletMultinomial,
    log_density,
    Twin,
    known=["trials"],
    simplexes=["p"],
    typical=[(12, [0.2, 0.5, 0.3], 0.2), (5, [0.25] * 4, 0.7)],
    extreme=[(10**12, [0.25, 0.25, 0.5], 1e-13)],
    regions=[
        Region("ordinary", ORDINARY),
        Region("huge trials", ORDINARY | {"trials": (1e4, 1e15)}),
        Region("near the multinomial", ORDINARY | {"rho": (1e-20, 0.001)}),
        Region("rho near 1", {"trials": (2, 1000), "max(p) / min(p)": (1, 100), "1 - rho": (1e-12, 0.5)}),
    ],
    fit_regions=[Region("ordinary", {"trials": (20, 100), "max(p) / min(p)": (1, 3), "rho": (0.05, 0.2)})],
    derived=multinomial.FAMILY.derived,
    width=multinomial.CELLS,
    place=lambda z, trials, p, rho: multinomial.place(z * np.sqrt(1 + (trials - 1) * rho), trials, p),
    random_data=RandomData(
        rows_of_counts,
        statuses,
        lambda x: {"p": multinomial.shares(x.shape[1]), "rho": chance(0.1)},
        in_doubles,
        in_mpmath=lambda x, p, rho: log_probability(x, [each / mp.fsum(p) for each in p], rho),
        share=0.1,
    ),
)
