"""The exponential distribution."""

from functools import partial

import numpy as np
from scipy import stats

import likecore as lc
from tests.families.accuracy.regions import FAR, LARGE_LOGS, MODERATE, UNITS, Region
from tests.families.entry import Family
from tests.families.fuzz import draws, limits, theory
from tests.families.fuzz.cases import RandomData, censored
from tests.families.fuzz.coordinates import positive
from tests.families.fuzz.theory import INTERIOR, NONE
from tests.families.registry import weibull
from tests.support.exact import log


def log_density(x, scale):
    return -x / scale - log(scale)


@theory.in_moderate_units
def statuses_if_censored(x, event):
    return np.where(event.any(axis=1), INTERIOR, NONE)


FAMILY = Family(
    lc.Exponential,
    log_density,
    lambda scale: stats.expon(scale=scale),
    log_tails=lambda x, scale: weibull.log_tails(x, 1, scale),
    scales=["scale"],
    typical=[(2.5,)],
    extreme=[(1e-100,), (1e100,)],
    regions=[
        Region("ordinary", {"scale": MODERATE}),
        Region("extreme units", {"scale": UNITS}, bound=LARGE_LOGS),
        Region("far tails", {"scale": MODERATE}, FAR),
    ],
    fit_regions=[
        Region("ordinary", {"scale": MODERATE}),
        Region("extreme units", {"scale": (1e-100, 1e100)}),
    ],
    place=lambda z, scale: weibull.place(z, 1, scale),
    scipy_fit=(stats.expon, {"floc": 0}, lambda _, scale: {"scale": scale}),
    random_data=RandomData(
        draws.waits,
        partial(theory.unless_all_at, value=0),
        lambda x, **_: {"scale": positive(x.max())},
        lambda x, scale: -x / scale - np.log(scale),
        variants=[censored(statuses_if_censored, weibull.log_sf, weibull.log_sf, limits.if_no_events(scale=[np.inf]))],
    ),
)
