"""The logistic, log-logistic and Laplace distributions."""

import numpy as np
from scipy import stats

import likecore as lc
from tests.families.accuracy.regions import CENTRED, FAR, LARGE_LOGS, MODERATE, UNITS, Region, bounded_exp
from tests.families.conformance.nodes import through_quantiles
from tests.families.entry import Family
from tests.families.fuzz import cases, draws, theory
from tests.families.fuzz.cases import RandomData, fixing, regression
from tests.families.fuzz.coordinates import location_and_scale, shape_and_scale
from tests.families.fuzz.theory import EDGE, NONE
from tests.support import exact_tails as tails
from tests.support.exact import log, mp


def standard_density(z):
    return -abs(z) - 2 * mp.log1p(mp.exp(-abs(z)))


def standard_tails(z):
    return tails.from_one(-abs(z) - tails.mp.log1p(tails.mp.exp(-abs(z))), z > 0)


def standard_in_doubles(z):
    return -abs(z) - 2 * np.log1p(np.exp(-abs(z)))


ON_THE_LINE = [
    Region("ordinary", CENTRED),
    Region("extreme units", CENTRED | {"sigma": UNITS}, bound=LARGE_LOGS),
    Region("far tails", CENTRED, FAR),
]

LOGISTIC = Family(
    lc.Logistic,
    lambda x, mu, sigma: standard_density((x - mu) / sigma) - log(sigma),
    stats.logistic,
    log_tails=lambda x, mu, sigma: standard_tails((x - mu) / sigma),
    location="mu",
    scales=["mu", "sigma"],
    far_unit=1e65,
    typical=[(1, 2)],
    extreme=[(1e9, 1e-3), (1e100, 1e99)],
    nodes=through_quantiles,
    regions=ON_THE_LINE,
    fit_regions=[Region("ordinary", CENTRED)],
    place=lambda z, mu, sigma: mu + sigma * z,
    scipy_fit=(stats.logistic, {}, lambda loc, scale: {"mu": loc, "sigma": scale}),
    random_data=RandomData(
        draws.moderate_reals,
        theory.by_newton(theory.unless_constant),
        location_and_scale,
        lambda x, mu, sigma: standard_in_doubles((x - mu) / sigma) - np.log(sigma),
        variants=[
            fixing(theory.by_newton(lambda x, mu: theory.unless_all_at(x, mu)), mu=cases.near_the_data),
            regression(draws.reals_on_a_line, theory.by_newton(theory.unless_on_a_line), "mu", "identity"),
        ],
    ),
)

LOG_LOGISTIC = Family(
    lc.LogLogistic,
    lambda x, shape, scale: standard_density(shape * (log(x) - log(scale))) + log(shape) - log(x),
    lambda shape, scale: stats.fisk(shape, scale=scale),
    log_tails=lambda x, shape, scale: standard_tails(shape * tails.mp.log(x / scale)),
    scales=["scale"],
    far_unit=1e65,
    typical=[(9, 2)],
    extreme=[(1.1, 1), (1e6, 7), (3, 1e-100)],
    nodes=through_quantiles,
    regions=[
        Region("ordinary", {"shape": (0.2, 20), "scale": MODERATE}),
        Region("huge shape", {"shape": (100, 1e12), "scale": MODERATE}),
        Region("extreme units", {"shape": (0.2, 20), "scale": UNITS}, bound=LARGE_LOGS),
        Region("far tails", {"shape": (0.2, 20), "scale": MODERATE}, FAR, bound=LARGE_LOGS),
    ],
    fit_regions=[Region("ordinary", {"shape": (0.5, 10), "scale": MODERATE})],
    place=lambda z, shape, scale: scale * bounded_exp(z / shape, 100),
    scipy_fit=(stats.fisk, {"floc": 0}, lambda c, _, scale: {"shape": c, "scale": scale}),
    random_data=RandomData(
        draws.moderate_positives,
        theory.by_newton(theory.unless_constant),
        shape_and_scale,
        lambda x, shape, scale: standard_in_doubles(shape * np.log(x / scale)) + np.log(shape / x),
        variants=[fixing(theory.by_newton(lambda x, scale: theory.unless_all_at(x, scale)), scale=cases.a_size)],
    ),
)

LAPLACE = Family(
    lc.Laplace,
    lambda x, mu, sigma: -abs(x - mu) / sigma - log(2 * sigma),
    stats.laplace,
    log_tails=lambda x, mu, sigma: tails.from_one(-abs(x - mu) / sigma - tails.mp.log(2), x > mu),
    location="mu",
    irregular=["mu"],
    typical=[(1, 2)],
    extreme=[(1e9, 1e-3)],
    nodes=through_quantiles,
    regions=ON_THE_LINE,
    fit_regions=[Region("ordinary", CENTRED)],
    place=lambda z, mu, sigma: mu + sigma * z,
    random_data=RandomData(
        draws.moderate_reals,
        theory.in_moderate_units(lambda x: np.where(theory.constant(x), NONE, EDGE)),
        location_and_scale,
        lambda x, mu, sigma: -abs(x - mu) / sigma - np.log(2 * sigma),
    ),
)
