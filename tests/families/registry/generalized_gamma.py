"""Prentice's generalised gamma distribution."""

import numpy as np
from scipy import special, stats

import likecore as lc
from tests.families.accuracy.regions import FAR, LARGE_LOGS, Region, bounded_exp, signed
from tests.families.entry import Family
from tests.families.fuzz import draws, theory
from tests.families.fuzz.cases import RandomData
from tests.families.fuzz.coordinates import location_and_scale, real
from tests.families.fuzz.theory import INTERIOR, NONE
from tests.support import exact_tails as tails
from tests.support.exact import log, log_gamma, mp


def log_density(x, mu, sigma, q):
    w = (log(x) - mu) / sigma
    if q == 0:
        return -w * w / 2 - log(sigma * x * mp.sqrt(2 * mp.pi))
    shape = q**-2
    return log(abs(q) / (sigma * x)) + shape * (log(shape) + q * w - mp.exp(q * w)) - log_gamma(shape)


def log_tails(x, mu, sigma, q):
    w = (tails.mp.log(x) - mu) / sigma
    if q == 0:
        return tails.from_one(tails.mp.log(tails.mp.ncdf(-abs(w))), w > 0)
    return tails.gamma(tails.mp.exp(q * w) / q**2, q**-2)[:: 1 if q > 0 else -1]


def twin(mu, sigma, q):
    if q == 0:
        return stats.lognorm(sigma, scale=np.exp(mu))
    return stats.gengamma(q**-2, q / sigma, scale=np.exp(mu) * np.power(q * q, sigma / q))


def place(z, mu, sigma, q):
    return bounded_exp(mu + sigma * (2 * np.log1p(q * z / 2) / q if q * z > 0 else z), 100)


def in_doubles(x, mu, sigma, q):
    w, q = (np.log(x) - mu) / sigma, np.copysign(max(abs(q), 1e-3), q)
    shape = q**-2
    return np.log(abs(q) / (sigma * x)) + shape * (np.log(shape) + q * w - np.exp(q * w)) - special.gammaln(shape)


ORDINARY = {"abs(mu)": (0.01, 3), "sigma": (0.2, 3), "abs(q)": (0.05, 3)}

FAMILY = Family(
    lc.GeneralizedGamma,
    log_density,
    twin,
    log_tails=log_tails,
    typical=[(1, 0.5, 0.6), (0.5, 0.25, -0.2)],
    extreme=[(0.5, 1, 1e-4), (0.5, 0.1, 2.5)],
    regions=[
        Region("ordinary", ORDINARY),
        Region("near the log-normal", ORDINARY | {"abs(q)": (1e-9, 0.05)}),
        Region("the log-normal", {"abs(mu)": (0.01, 3), "sigma": (0.2, 3)}, at={"q": 0.0}),
        Region("large q", ORDINARY | {"abs(q)": (3, 30)}, bound=LARGE_LOGS),
        Region("far tails", ORDINARY, FAR, bound=LARGE_LOGS),
    ],
    fit_regions=[Region("ordinary", ORDINARY | {"abs(q)": (0.1, 0.4)})],
    derived={"abs(q)": lambda value, drawn, rng: {"q": signed(value, rng)}},
    place=place,
    random_data=RandomData(
        draws.moderate_positives,
        theory.by_newton(lambda x: np.where(theory.constant(x), NONE, INTERIOR | NONE)),
        lambda x: location_and_scale(np.log(x)) | {"q": real(0.1, 0.5)},
        in_doubles,
        share=0.1,
    ),
)
