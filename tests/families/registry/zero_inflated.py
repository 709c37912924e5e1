"""Counts with extra zeros."""

import numpy as np
from scipy import stats

import likecore as lc
from tests.families.entry import Family
from tests.families.fuzz import draws, theory
from tests.families.fuzz.cases import COMPOSED_SHARE, RandomData
from tests.families.fuzz.coordinates import chance
from tests.families.fuzz.theory import EDGE, EXISTS, INTERIOR, NONE
from tests.families.registry import negative_binomial, poisson
from tests.support import exact_tails as tails
from tests.support.exact import log, mp


class Reweighted(stats.rv_discrete):
    """Counts whose zero has probability `zero`, with the others in the proportions of `law`."""

    def __new__(cls, law, zero):
        return super().__new__(cls)

    def __init__(self, law, zero):
        super().__init__(a=int(zero == 0), b=law.support()[1])
        self.law, self.zero, self.factor = law, zero, (1 - zero) / law.sf(0)

    def _pmf(self, k):
        return np.where(k == 0, self.zero, self.factor * self.law.pmf(k))

    def _sf(self, k):
        return self.factor * self.law.sf(k)

    def _cdf(self, k):
        return 1 - self._sf(k)

    def _ppf(self, q):
        return np.maximum(self.law.isf(np.minimum((1 - q) / self.factor, 1)), self.a)


def inflated(base, statuses, **points):
    def log_density(x, zero, **point):
        return log(zero * (x == 0) + (1 - zero) * mp.exp(base.log_density(x, **point)))

    def log_tails(x, zero, **point):
        lower, upper = map(tails.mp.exp, base.log_tails(x, **point))
        return tails.from_masses(zero + (1 - zero) * lower, (1 - zero) * upper)

    def twin(*values):
        law, zero = base.twin(*values[:-1]), values[-1]
        return Reweighted(law, zero + (1 - zero) * law.pmf(0))

    def in_doubles(x, zero, **point):
        return np.logaddexp(np.log(zero * (x == 0)), np.log1p(-zero) + base.random_data.in_doubles(x, **point))

    def coordinates(x):
        return base.random_data.coordinates(x) | {"zero": chance(0.3)}

    return Family(
        lambda zero=None, **point: lc.ZeroInflated(base.model(**point), zero),
        log_density,
        twin,
        log_tails=log_tails,
        name=f"ZeroInflated-{base.name}",
        names=[*base.names, "zero"],
        random_data=RandomData(draws.counts, statuses, coordinates, in_doubles, share=COMPOSED_SHARE),
        **points,
    )


def poisson_statuses(x):
    """Interior exactly when there are more zeros than the Poisson fit expects."""
    zeros, expected = (x == 0).mean(axis=1), np.exp(-x.mean(axis=1))
    return theory.first_of((zeros == 1, EDGE | NONE), (zeros > expected, INTERIOR), otherwise=EDGE)


def negative_binomial_statuses(x):
    return theory.first_of((~x.any(axis=1), EDGE | NONE), (x.all(axis=1), EDGE), otherwise=EXISTS)


POISSON = inflated(
    poisson.FAMILY,
    poisson_statuses,
    typical=[(3, 0.3)],
    edges=[(2, 0)],
    extreme=[(1e-9, 0.5), (1e6, 1e-3), (4, 1 - 1e-12)],
)
NEGATIVE_BINOMIAL = inflated(negative_binomial.FAMILY, negative_binomial_statuses, typical=[(8, 0.3, 0.25)])
