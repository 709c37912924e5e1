"""The log-normal distribution."""

import numpy as np
from scipy import special, stats

import likecore as lc
from tests.families.accuracy.regions import LARGE_LOGS, Region, bounded_exp
from tests.families.entry import Family
from tests.families.fuzz import cases, draws, limits, theory
from tests.families.fuzz.cases import RandomData, censored, fixing
from tests.families.fuzz.coordinates import location_and_scale
from tests.families.registry import normal
from tests.support import exact_tails as tails
from tests.support.exact import log, mp


def log_density(x, mu, sigma):
    return normal.log_density(log(x), mu, sigma) - log(x)


def log_tails(x, mu, sigma):
    return normal.log_tails(tails.mp.log(x), mu, sigma)


def nearest_in_scipy(mu, sigma):
    scale = float(mp.exp(mu))
    return stats.lognorm(float(sigma), scale=scale), {"mu": mp.log(scale)}


FAMILY = Family(
    lc.LogNormal,
    log_density,
    lambda mu, sigma: stats.lognorm(sigma, scale=np.exp(mu)),
    log_tails=log_tails,
    typical=[(1, 0.5)],
    extreme=[(0, 1e-9), (-200, 10)],
    regions=[
        Region("ordinary", {"abs(mu)": (0.01, 5), "sigma": (0.1, 3)}),
        Region(
            "narrow",
            {"abs(mu)": (0.1, 20), "sigma": (1e-9, 1e-3)},
            hard_points=[({"mu": -18.268465995673296, "sigma": 1.0631611810984387e-09}, 1.164410264055051e-08)],
        ),
        Region("extreme units", {"abs(mu)": (20, 600), "sigma": (1, 10)}, bound=LARGE_LOGS),
        Region("far tails", {"abs(mu)": (0.01, 5), "sigma": (0.1, 3)}, (5, 200), LARGE_LOGS),
    ],
    fit_regions=[
        Region("ordinary", {"abs(mu)": (0.01, 5), "sigma": (0.1, 3)}),
        Region("narrow", {"abs(mu)": (0.1, 10), "sigma": (1e-7, 1e-4)}),
    ],
    place=lambda z, mu, sigma: bounded_exp(mu + sigma * z, 700),
    sample=lambda rng, size, mu, sigma: rng.lognormal(mu, sigma, size),
    nearest_in_scipy=nearest_in_scipy,
    scipy_fit=(stats.lognorm, {"floc": 0}, lambda s, _, scale: {"mu": mp.log(scale), "sigma": s}),
    random_data=RandomData(
        draws.positives,
        theory.unless_constant,
        lambda x, **_: location_and_scale(np.log(x)),
        lambda x, mu, sigma: normal.in_doubles(np.log(x), mu, sigma) - np.log(x),
        variants=[
            fixing(theory.always, mu=lambda rng, x: rng.normal(0, 100)),
            fixing(theory.always, sigma=cases.a_shape),
            censored(
                theory.censored_shape_and_scale,
                lambda x, mu, sigma: special.log_ndtr((mu - np.log(x)) / sigma),
                lambda x, mu, sigma: mp.log(mp.ncdf((mu - mp.log(x)) / sigma)),
                limits.if_no_events(mu=[np.inf, np.nan], sigma=[np.nan]),  # or mu stays, and sigma shrinks
            ),
        ],
    ),
)
