"""The Weibull distribution."""

import numpy as np
from scipy import stats

import likecore as lc
from tests.families.accuracy.regions import FAR, LARGE_LOGS, MODERATE, UNITS, Region, bounded_exp
from tests.families.entry import Family
from tests.families.fuzz import cases, draws, limits, theory
from tests.families.fuzz.cases import RandomData, censored, fixing, regression
from tests.families.fuzz.coordinates import shape_and_scale
from tests.support import exact_tails as tails
from tests.support.exact import log, mp


def log_density(x, shape, scale):
    power = shape * (log(x) - log(scale))
    return log(shape) - log(x) + power - mp.exp(power)


def log_tails(x, shape, scale):
    return tails.from_cumulative_hazard((x / scale) ** shape)


def place(z, shape, scale):
    log_hazard = z if z < 0 else 2 * np.log1p(z)
    return scale * bounded_exp(log_hazard / max(shape, 0.02), 100)


def in_doubles(x, shape, scale):
    power = shape * np.log(x / scale)
    return np.log(shape) - np.log(x) + power - np.exp(power)


def log_sf(x, scale, shape=1):
    return -((x / scale) ** shape)


FAMILY = Family(
    lc.Weibull,
    log_density,
    lambda shape, scale: stats.weibull_min(shape, scale=scale),
    log_tails=log_tails,
    scales=["scale"],
    typical=[(1.5, 2), (0.5, 10), (1, 1), (40, 0.3)],
    extreme=[(0.05, 1), (1e6, 7), (3, 1e-100)],
    mixtures=[([1.5, 5], [1, 12], [0.4, 0.6])],
    regions=[
        Region("ordinary", {"shape": (0.2, 20), "scale": MODERATE}),
        Region("huge shape", {"shape": (100, 1e12), "scale": MODERATE}),
        Region("tiny shape", {"shape": (1e-8, 0.1), "scale": MODERATE}),
        Region("extreme units", {"shape": (0.2, 20), "scale": UNITS}, bound=LARGE_LOGS),
        Region("far tails", {"shape": (0.2, 20), "scale": MODERATE}, FAR),
    ],
    fit_regions=[
        Region("ordinary", {"shape": (0.5, 10), "scale": MODERATE}),
        Region("huge shape", {"shape": (100, 1e7), "scale": MODERATE}),
        Region("extreme units", {"shape": (0.5, 10), "scale": (1e-100, 1e100)}),
    ],
    place=place,
    sample=lambda rng, size, shape, scale: scale * rng.weibull(shape, size),
    scipy_fit=(stats.weibull_min, {"floc": 0}, lambda c, _, scale: {"shape": c, "scale": scale}),
    random_data=RandomData(
        draws.positives,
        theory.unless_constant,
        shape_and_scale,
        in_doubles,
        variants=[
            fixing(theory.always, shape=cases.a_shape),
            fixing(lambda x, scale: theory.unless_all_at(x, scale), scale=cases.a_size),
            # Any scale beyond the last time will do as well, if the shape runs off instead.
            censored(
                theory.censored_shape_and_scale,
                log_sf,
                log_sf,
                limits.if_no_events(shape=[np.nan], scale=[np.inf, np.nan]),
            ),
            regression(draws.positives_on_a_line, lambda x, z: theory.unless_on_a_line(np.log(x), z), "scale", "log"),
        ],
    ),
)
