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


@lc.family(params={"mu": lc.REAL, "sigma": lc.POSITIVE, "xi": lc.REAL})
def gev(x, mu, sigma, xi):
    t = (1 + xi * (x - mu) / sigma) ** (-1 / xi)
    return np.where(xi * (x - mu) > -sigma, (1 + xi) * np.log(t) - t - np.log(sigma), -np.inf)


@lc.family(params={"sigma": lc.POSITIVE, "xi": lc.REAL}, support=lc.NONNEGATIVE)
def generalised_pareto(x, sigma, xi):
    return -(1 / xi + 1) * np.log1p(xi * x / sigma) - np.log(sigma)


@lc.family(
    params={"scale": lc.POSITIVE, "shape": lc.POSITIVE},
    support=lc.POSITIVE,
    logcdf=lambda x, scale, shape: special.log_expit(shape * np.log(x / scale)),
)
def log_logistic(x, scale, shape):
    z = shape * np.log(x / scale)
    return np.log(shape / x) + special.log_expit(z) + special.log_expit(-z)


@lc.family(params={"mu": lc.POSITIVE, "shape": lc.POSITIVE}, support=lc.POSITIVE)
def inverse_gaussian(x, mu, shape):
    return np.log(shape / (2 * np.pi * x**3)) / 2 - shape * (x - mu) ** 2 / (2 * mu**2 * x)


@lc.family(params={"eta": lc.REAL}, discrete=True)
def probit(x, eta):
    return np.where(x <= 1, special.log_ndtr(np.where(x == 1, eta, -eta)), -np.inf)


@lc.categorical(params={("a", "b", "o"): lc.SIMPLEX})
def abo(a, b, o):
    return {"O": o * o, "A": a * a + 2 * a * o, "B": b * b + 2 * b * o, "AB": 2 * a * b}
