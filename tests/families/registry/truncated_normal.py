"""The normal distribution between two ends. On random data, they are 0 and infinity."""

import numpy as np
from scipy import special, stats

import likecore as lc
from tests.families.entry import Family
from tests.families.fuzz import draws, limits, theory
from tests.families.fuzz.cases import COMPOSED_SHARE, RandomData
from tests.families.fuzz.coordinates import location_and_scale
from tests.families.fuzz.theory import INTERIOR, NONE, UNREPRESENTABLE
from tests.families.registry import normal
from tests.support import exact_tails as tails
from tests.support.exact import log, mp


def log_density(x, low, high, mu, sigma):
    ends = sorted((end - mu) / sigma * (-1 if low > mu else 1) for end in (low, high))
    return normal.log_density(x, mu, sigma) - log(mp.ncdf(ends[1]) - mp.ncdf(ends[0]))


def log_tails(x, low, high, mu, sigma):
    sign = -1 if low > mu else 1
    start, here, end = (mp.ncdf(sign * (mp.mpf(each) - mu) / sigma) for each in (low, x, high))
    return tails.from_masses((here - start) / (end - start), (end - here) / (end - start))


def twin(low, high, mu, sigma):
    return stats.truncnorm((low - mu) / sigma, (high - mu) / sigma, mu, sigma)


@theory.in_moderate_units
@theory.to_eleven_digits
def statuses(x):
    """The limit is the exponential, whose coefficient of variation is 1. Close to it the likelihood is level.

    On the way there, doubles can run out before the climb has shown that it never ends.
    """
    variation = theory.centred(x).std(axis=1) / x.mean(axis=1)
    return theory.first_of(
        (theory.constant(x), NONE),
        (variation >= 1, NONE | UNREPRESENTABLE),
        (variation < 0.99, INTERIOR),
        otherwise=INTERIOR | NONE,
    )


def limit(x):
    if x.std() >= 0.99 * x.mean():
        return limits.Limit(-len(x) * (np.log(x.mean()) + 1), {"mu": [-np.inf], "sigma": [np.inf]})
    return None


FAMILY = Family(
    lambda low, high, **point: lc.Truncated(lc.Normal(**point), low, high),
    log_density,
    twin,
    log_tails=log_tails,
    name="Truncated-Normal",
    known=["low", "high"],
    typical=[(-1, 4, 1, 1.2)],
    extreme=[(40, 41, 0, 1)],
    random_data=RandomData(
        draws.moderate_positives,
        statuses,
        location_and_scale,
        lambda x, mu, sigma: normal.in_doubles(x, mu, sigma) - special.log_ndtr(mu / sigma),
        in_mpmath=lambda x, mu, sigma: normal.log_density(x, mu, sigma) - mp.log(mp.ncdf(mu / sigma)),
        limit=limit,
        share=COMPOSED_SHARE,
        model=lambda: lc.Truncated(lc.Normal(), low=0),
    ),
)
