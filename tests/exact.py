"""Textbook log-densities in 130 digits, and their derivatives. Nothing here uses likecore."""

from functools import lru_cache

import mpmath
import numpy as np

mp = mpmath.mp.clone()
mp.dps = 130
# Finite differences and sums over rows ask for the same arguments again and again.
log, log_gamma = lru_cache(4096)(mp.log), lru_cache(4096)(mp.loggamma)


def xlogy(x, y):
    return x * log(y) if x else mp.zero


def log_choose(n, k):
    return log_gamma(n + 1) - log_gamma(k + 1) - log_gamma(n - k + 1)


def log_rising(a, k):
    return log_gamma(a + k) - log_gamma(a)


def poisson(x, mu):
    return xlogy(x, mu) - mu - log_gamma(x + 1)


def binomial(x, trials, p):
    return log_choose(trials, x) + xlogy(x, p) + xlogy(trials - x, 1 - p)


def negative_binomial(x, mu, dispersion):
    if dispersion == 0:
        return poisson(x, mu)
    size, odds = 1 / dispersion, mu * dispersion
    return log_rising(size, x) - log_gamma(x + 1) + xlogy(x, odds) - (x + size) * mp.log1p(odds)


def beta_binomial(x, trials, p, rho):
    if rho == 0 or p in (0, 1):
        return binomial(x, trials, p)
    if rho == 1:
        return log(p * (x == trials) + (1 - p) * (x == 0))
    size = (1 - rho) / rho
    rising = log_rising(p * size, x) + log_rising((1 - p) * size, trials - x) - log_rising(size, trials)
    return log_choose(trials, x) + rising


def normal(x, mu, sigma):
    return -(((x - mu) / sigma) ** 2) / 2 - log(sigma * mp.sqrt(2 * mp.pi))


def gamma(x, shape, scale):
    return (shape - 1) * log(x) - x / scale - log_gamma(shape) - shape * log(scale)


def weibull(x, shape, scale):
    power = shape * (log(x) - log(scale))
    return log(shape) - log(x) + power - mp.exp(power)


def log_coefficient(counts):
    return log_gamma(sum(counts) + 1) - mp.fsum(log_gamma(count + 1) for count in counts)


def multinomial(counts, p):
    return log_coefficient(counts) + mp.fsum(map(xlogy, counts, p))


def precise(value):
    return [precise(each) for each in value] if np.ndim(value) else mp.mpf(float(value))


def bind(log_density, x, weights):
    """The log-likelihood of the observations `x`, as a function of named parameters."""
    rows = list(zip(precise(x), precise(weights), strict=True))
    return lambda **point: mp.fsum(weight * log_density(each, **point) for each, weight in rows)


def evaluate(log_density, x, point):
    return float(log_density(precise(x), **{name: precise(value) for name, value in point.items()}))


def derivatives(function, point, names, order=2):
    """The value, gradient and (at order 2) Hessian in `names`.

    Differences are one-sided, so that they work on an edge, and so short that this costs no digit of a double.
    """
    point = {name: precise(value) for name, value in point.items()}
    steps = {name: (-point[name] or 1) * mp.mpf(2) ** -120 for name in names}

    def moved(*along):
        return function(**point | {name: point[name] + along.count(name) * steps[name] for name in along})

    here, beside = moved(), {name: moved(name) for name in names}
    gradient = np.array([float((beside[name] - here) / steps[name]) for name in names])
    hessian = np.zeros((len(names), len(names)))
    for i, j in zip(*np.tril_indices(len(names) if order == 2 else 0), strict=True):
        a, b = names[i], names[j]
        hessian[i, j] = hessian[j, i] = (moved(a, b) - beside[a] - beside[b] + here) / steps[a] / steps[b]
    return float(here), gradient, hessian
