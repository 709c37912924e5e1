"""Models as users would write them, and data for them."""

import numpy as np
from scipy import special

import likecore as lc

PRAGUE = {"A": 184, "B": 81, "AB": 26, "O": 209}
WAITS = 3 * np.random.default_rng(1).weibull(1.5, 50)
REALS = np.random.default_rng(2).normal(3, 2, 50)
COUNTS = np.random.default_rng(3).negative_binomial(3, 0.5, 80)


def exponential_density(x, rate):
    return np.log(rate) - rate * x


def exponential(**options):
    return lc.family(params={"rate": lc.POSITIVE}, support=lc.NONNEGATIVE, **options)(exponential_density)


def squares(mean, **params):
    """A normal kernel about `mean`, a function of the parameters."""
    return lc.family(params=params)(lambda x, **values: -0.5 * (x - mean(**values)) ** 2)


waiting = exponential(
    rvs=lambda rng, size, rate: rng.exponential(1 / rate, size), logcdf=lambda x, rate: np.log(-np.expm1(-rate * x))
)


@lc.family(params={"shape": lc.POSITIVE, "scale": lc.POSITIVE})
def weibull(x, shape, scale):
    return np.log(shape / x) + shape * np.log(x / scale) - (x / scale) ** shape


@lc.family(params={"mu": lc.REAL, "sigma": lc.POSITIVE})
def normal(x, mu, sigma):
    return lc.Normal(mu=mu, sigma=sigma).logpdf(x)


@lc.family(params={"mu": lc.NONNEGATIVE}, discrete=True, rvs=lambda rng, size, mu: rng.poisson(mu, size))
def poisson(x, mu):
    return special.xlogy(x, mu) - mu - special.gammaln(x + 1)


@lc.categorical(params={("a", "b", "o"): lc.SIMPLEX})
def abo(a, b, o):
    return {"O": o * o, "A": a * a + 2 * a * o, "B": b * b + 2 * b * o, "AB": 2 * a * b}
