"""The Tweedie distribution, as a Poisson sum of gamma amounts."""

from functools import lru_cache

import numpy as np
from scipy import optimize, special, stats

import likecore as lc
from tests.families.accuracy.regions import LARGE_LOGS, MODERATE, Region
from tests.families.conformance.nodes import TAIL
from tests.families.entry import Family
from tests.families.fuzz import draws, limits, theory
from tests.families.fuzz.cases import COMPOSED_SHARE, RandomData, fixing
from tests.families.fuzz.coordinates import Coordinate, positive
from tests.families.fuzz.theory import EXISTS, NONE
from tests.support import exact_tails as tails
from tests.support.exact import log, log_gamma, mp


def claims_of(mu, dispersion, power):
    """Their mean number, and the shape and scale of each."""
    rest, excess = 2 - power, power - 1
    return mu**rest / (dispersion * rest), rest / excess, dispersion * excess * mu**excess


def numbers_about(*centres):
    """Of claims: all whose terms matter."""
    low, high = float(min(centres)), float(max(centres))
    return range(max(int(low - 10 * low**0.5), 1), int(high + 10 * high**0.5) + 15)


@lru_cache(8192)
def coefficient(number, shape):
    return mp.exp(-mp.loggamma(number + 1) - mp.loggamma(number * shape))


def log_density(x, mu, dispersion, power):
    if power == 2:
        return (log(x / (mu * dispersion)) - x / mu) / dispersion - log(x) - log_gamma(1 / dispersion)
    claims, shape, scale = claims_of(mu, dispersion, power)
    if x == 0:
        return -claims
    numbers, z = numbers_about(claims_of(x, dispersion, power)[0]), claims * (x / scale) ** shape
    series = 0
    for number in reversed(numbers):
        series = series * z + coefficient(number, shape)
    return mp.log(series * z ** numbers[0] / x) - claims - x / scale


def log_tails(x, mu, dispersion, power):
    claims, shape, scale = claims_of(mu, dispersion, power)
    if x == 0:
        return tails.from_one(-claims, False)
    upper, at_x = x > mu or claims < 0.5, claims_of(x, dispersion, power)[0]
    mass = 0 if upper else tails.mp.exp(-claims)
    for number in numbers_about(max(at_x, claims) if upper else at_x):
        log_weight = number * tails.mp.log(claims) - claims - tails.mp.loggamma(number + 1)
        mass += tails.mp.exp(log_weight + tails.gamma(x, number * shape, scale)[upper])
    return tails.from_one(tails.mp.log(mass), upper)


class Twin:
    """SciPy has none, so this is built from its Poisson and gamma."""

    def __init__(self, mu, dispersion, power):
        self.claims, self.shape, self.scale = claims_of(mu, dispersion, power)
        self.numbers = np.array(numbers_about(1, 4 * self.claims + 10))
        self.weights, self.totals = stats.poisson.pmf(self.numbers, self.claims), self.numbers * self.shape

    def support(self):
        return 0.0, np.inf

    def logpdf(self, x):
        density = stats.gamma.pdf(np.asarray(x)[..., None], self.totals, scale=self.scale) @ self.weights
        return np.where(x == 0, -self.claims, np.log(density))

    def pdf(self, x):
        return np.exp(self.logpdf(x))

    def sf(self, x):
        return special.gammaincc(self.totals, np.asarray(x)[..., None] / self.scale) @ self.weights

    def cdf(self, x):
        return 1 - self.sf(x)

    def logsf(self, x):
        return np.log(self.sf(x))

    def logcdf(self, x):
        return np.log1p(-self.sf(x))

    def isf(self, q):
        def solve(mass):
            return np.exp(optimize.brentq(lambda t: self.sf(np.exp(t)) - mass, -700, 700)) if mass < self.sf(0) else 0.0

        return np.vectorize(solve)(q)[()]

    def ppf(self, q):
        return self.isf(1 - np.asarray(q))

    def rvs(self, size, random_state):
        return random_state.gamma(self.shape * random_state.poisson(self.claims, size), self.scale)


def nodes(twin):
    """The atom, and then the trapezoid rule in log(x)."""
    logs, step = np.linspace(np.log(twin.scale) - 45 / twin.shape, np.log(twin.isf(TAIL**1.2)), 250, retstep=True)
    return np.r_[0, np.exp(logs)], np.r_[1, np.exp(logs) * step]


def place(z, mu, dispersion, power):
    """About where the deviance is z**2."""
    spread = np.sqrt(dispersion * mu ** (power - 2))
    return mu * (1 + z * spread / 2) ** 2 if z > 0 else mu * np.exp(z * min(spread, 3))


def in_doubles(x, mu, dispersion, power):
    claims, shape, scale = claims_of(mu, dispersion, power)
    numbers = np.arange(1, 400)
    logs = stats.poisson.logpmf(numbers, claims) + stats.gamma.logpdf(x[:, None], numbers * shape, scale=scale)
    return np.where(x == 0, -claims, special.logsumexp(logs, axis=1))


def amounts(rng, sets, n):
    claims, shape = draws.decades(rng, -1, 1.5, (sets, 1)), draws.decades(rng, -1, 1.3, (sets, 1))
    x = rng.gamma(shape * rng.poisson(claims, (sets, n)))
    return {"x": draws.with_ties(rng, np.where(x > 1e-12, x, 0)) * draws.unit(rng, 30)}


def in_mpmath(x, mu, dispersion, power):
    """A power within rounding of 2 has too many terms."""
    return log_density(x, mu, dispersion, 2 if power > 2 - 1e-12 else power) if power <= 2 else -mp.inf


def coordinates(x):
    power = Coordinate(1.5, lambda at, steps: np.clip(at + steps[0] / 10, 1.25, 1.95))
    return {"mu": positive(x.mean()), "dispersion": positive(x.mean() ** 0.5), "power": power}


def limit(x, **_):
    """Only zeros can be made certain."""
    return None if x.any() else limits.Limit(0.0, {"mu": [0, np.nan], "dispersion": [np.inf, np.nan]})


ORDINARY = {"mu": MODERATE, "power - 1": (0.2, 0.8), "claims": (0.1, 10)}

FAMILY = Family(
    lc.Tweedie,
    log_density,
    Twin,
    log_tails=log_tails,
    typical=[(2, 1.5, 1.4)],
    nodes=nodes,
    regions=[
        Region("ordinary", ORDINARY, bound=LARGE_LOGS),
        Region("rare claims", ORDINARY | {"claims": (1e-8, 0.1)}, z=(0.01, 2), bound=LARGE_LOGS),
        Region("near the Poisson", ORDINARY | {"power - 1": (0.02, 0.2)}, bound=LARGE_LOGS),
    ],
    fit_regions=[Region("ordinary", {"mu": MODERATE, "power - 1": (0.4, 0.6), "claims": (1, 2)})],
    derived={
        "power - 1": lambda excess, drawn, rng: {"power": 1 + excess},
        "claims": lambda claims, drawn, rng: {
            "dispersion": drawn["mu"] ** (1 - drawn["power - 1"]) / (claims * (1 - drawn["power - 1"]))
        },
    },
    place=place,
    # With the power free, theory does not say whether there is a regular maximum beside the spikes at 1.
    random_data=RandomData(
        amounts,
        theory.in_moderate_units(lambda x: np.where(theory.constant(x), NONE, EXISTS | NONE)),
        coordinates,
        in_doubles,
        in_mpmath,
        limit,
        is_spike=lambda x, mu, dispersion, power: power < 1.3,
        share=COMPOSED_SHARE,
        variants=[
            fixing(theory.in_moderate_units(theory.unless_constant), limit, power=lambda rng, x: rng.uniform(1.4, 1.8))
        ],
    ),
)
