"""The normal distribution."""

import numpy as np
from scipy import stats

import likecore as lc
from tests.families.accuracy.regions import CENTRED, FAR, LARGE_LOGS, MODERATE, UNITS, Region
from tests.families.entry import Family
from tests.families.fuzz import cases, draws, theory
from tests.families.fuzz.cases import RandomData, fixing, regression
from tests.families.fuzz.coordinates import location_and_scale
from tests.support import exact_tails as tails
from tests.support.exact import log, mp


def log_density(x, mu, sigma):
    return -(((x - mu) / sigma) ** 2) / 2 - log(sigma * mp.sqrt(2 * mp.pi))


def log_tails(x, mu, sigma):
    return tails.from_one(tails.mp.log(tails.mp.ncdf(-abs(x - mu) / sigma)), x > mu)


def in_doubles(x, mu, sigma):
    return -(((x - mu) / sigma) ** 2 + np.log(2 * np.pi)) / 2 - np.log(sigma)


FAMILY = Family(
    lc.Normal,
    log_density,
    stats.norm,
    log_tails=log_tails,
    location="mu",
    scales=["mu", "sigma"],
    typical=[(0, 1), (-40, 0.3)],
    extreme=[(1e9, 1e-3), (1e-100, 1e-100), (1e100, 1e99)],
    mixtures=[([0, 7], [1, 2], [0.3, 0.7])],
    extreme_mixtures=[([0, 1e9], [1e-9, 1], [0.25, 0.75])],
    regions=[
        Region("ordinary", CENTRED),
        Region("far from 0", {"abs(mu) / sigma": (1e3, 1e14), "sigma": MODERATE}),
        Region("extreme units", CENTRED | {"sigma": UNITS}, bound=LARGE_LOGS),
        Region("far tails", CENTRED, FAR),
    ],
    fit_regions=[
        Region("ordinary", CENTRED),
        Region("far from 0", {"abs(mu) / sigma": (1e4, 1e8), "sigma": MODERATE}),
    ],
    place=lambda z, mu, sigma: mu + sigma * z,
    scipy_fit=(stats.norm, {}, lambda loc, scale: {"mu": loc, "sigma": scale}),
    random_data=RandomData(
        draws.reals,
        theory.unless_constant,
        location_and_scale,
        in_doubles,
        variants=[
            fixing(lambda x, mu: theory.unless_all_at(x, mu), mu=cases.near_the_data),
            fixing(theory.always, sigma=lambda rng, x: abs(x).max() * draws.decades(rng, -20, 3) or 1.0),
            regression(draws.reals_on_a_line, theory.unless_on_a_line, "mu", "identity"),
        ],
    ),
)
