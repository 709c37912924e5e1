"""An atom at 0 beside a gamma density."""

import numpy as np
from scipy import stats

import likecore as lc
from tests.families.conformance.nodes import positives
from tests.families.entry import Family
from tests.families.fuzz import draws, theory
from tests.families.fuzz.cases import COMPOSED_SHARE, RandomData
from tests.families.fuzz.coordinates import chance, shape_and_scale
from tests.families.fuzz.theory import EDGE, INTERIOR, NONE
from tests.families.registry import gamma
from tests.support import exact_tails as tails
from tests.support.exact import log


def log_density(x, shape, scale, zero):
    return log(1 - zero) + gamma.log_density(x, shape, scale) if x else log(zero)


def log_tails(x, shape, scale, zero):
    lower, upper = map(tails.mp.exp, tails.gamma(x, shape, scale)) if x else (0, 1)
    return tails.from_masses(zero + (1 - zero) * lower, (1 - zero) * upper)


class Twin:
    def __init__(self, shape, scale, zero):
        self.law, self.zero = stats.gamma(shape, scale=scale), zero
        self.support = self.law.support

    def cdf(self, x):
        return self.zero + (1 - self.zero) * self.law.cdf(x)

    def ppf(self, q):
        return self.law.ppf(np.maximum(np.subtract(q, self.zero), 0) / (1 - self.zero))

    def rvs(self, size, random_state):
        return self.ppf(random_state.random(size))


def nodes(twin):
    x, weights = positives(twin.law)
    return np.r_[0, x], np.r_[1, weights]


@theory.in_moderate_units
def statuses(x):
    is_constant = np.where(x > 0, x, np.inf).min(axis=1) == x.max(axis=1)
    return theory.first_of((is_constant, NONE), (x.all(axis=1) | ~x.any(axis=1), EDGE), otherwise=INTERIOR)


FAMILY = Family(
    lambda zero=None, **point: lc.ZeroInflated(lc.Gamma(**point), zero),
    log_density,
    Twin,
    log_tails=log_tails,
    name="ZeroInflated-Gamma",
    scales=["scale"],
    far_unit=1e60,
    typical=[(2.5, 3, 0.3)],
    extreme=[(0.5, 1, 1e-12), (4, 1, 0.999)],
    nodes=nodes,
    random_data=RandomData(
        draws.waits,
        statuses,
        lambda x: shape_and_scale(x[x > 0] if x.any() else x) | {"zero": chance(0.3)},
        lambda x, shape, scale, zero: np.where(
            x > 0, np.log1p(-zero) + stats.gamma.logpdf(x, shape, scale=scale), np.log(zero)
        ),
        share=COMPOSED_SHARE,
    ),
)
