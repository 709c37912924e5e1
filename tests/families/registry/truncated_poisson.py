"""The Poisson distribution without its zero."""

import numpy as np
from scipy import stats

import likecore as lc
from tests.families.entry import Family
from tests.families.fuzz import draws, limits
from tests.families.fuzz.cases import COMPOSED_SHARE, RandomData
from tests.families.fuzz.theory import EDGE, INTERIOR, NONE
from tests.families.registry import poisson
from tests.families.registry.zero_inflated import Reweighted
from tests.support import exact_tails as tails
from tests.support.exact import log, mp


def log_density(x, mu):
    return poisson.log_density(x, mu) - log(-mp.expm1(-mu))


def log_tails(x, mu):
    (lower, upper), (hidden, seen) = (map(tails.mp.exp, poisson.log_tails(end, mu)) for end in (x, tails.mp.zero))
    return tails.from_masses((lower - hidden if hidden < seen else seen - upper) / seen, upper / seen)


def statuses(x):
    return np.where((x == 1).all(axis=1), EDGE | NONE, INTERIOR)


FAMILY = Family(
    lambda **point: lc.Truncated(lc.Poisson(**point), low=1),
    log_density,
    lambda mu: Reweighted(stats.poisson(mu), 0),
    log_tails=log_tails,
    name="Truncated-Poisson",
    typical=[(1.5,)],
    extreme=[(0.01,), (1e6,)],
    random_data=RandomData(
        draws.positive_counts,
        statuses,
        poisson.coordinates,
        lambda x, mu: poisson.in_doubles(x, mu) - np.log(-np.expm1(-mu)),
        in_mpmath=lambda x, mu: log_density(x, mu or mp.mpf("1e-100")),
        limit=lambda x: limits.Limit(0.0, {"mu": [0]}),  # of all ones, which become certain
        share=COMPOSED_SHARE,
    ),
)
