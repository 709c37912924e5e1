"""Where a distribution is evaluated: about z standard deviations from its centre, and inside its support."""

import numpy as np


def count(z, mean, variance, top=2**53):
    return np.clip(np.round(mean + z * max(variance, 1) ** 0.5), 0, top)


def bounded_exp(power, limit=200):
    return np.exp(np.clip(power, -limit, limit))


def gamma(z, shape, scale):
    if z > 0:
        return scale * (shape + z * max(shape, 1) ** 0.5)
    return scale * shape * bounded_exp(z * min(shape**-0.5, 10), 100)


def weibull(z, shape, scale):
    log_hazard = z if z < 0 else 2 * np.log1p(z)
    return scale * bounded_exp(log_hazard / max(shape, 0.02), 100)


def beta(z, a, b):
    odds = a / b * bounded_exp(z * min((1 / a + 1 / b) ** 0.5, 8))
    return min(odds / (1 + odds), 1 - 2**-53)


def multinomial(z, trials, p):
    counts, left = [], trials
    for cell, deviation in enumerate(z[:-1]):
        share = p[cell] / p[cell:].sum()
        counts.append(count(deviation, left * share, left * share * (1 - share), left))
        left -= counts[-1]
    return np.array([*counts, left])


def bivariate_normal(z, mu1, mu2, sigma1, sigma2, rho):
    return np.array([mu1 + sigma1 * z[0], mu2 + sigma2 * (rho * z[0] + (1 - rho**2) ** 0.5 * z[1])])


PLACE = {
    "Poisson": lambda z, mu: count(z, mu, mu),
    "Binomial": lambda z, trials, p: count(z, trials * p, trials * p * (1 - p), trials),
    "NegativeBinomial": lambda z, mu, dispersion: count(z, mu, mu + dispersion * mu**2),
    "BetaBinomial": lambda z, trials, p, rho: count(
        z, trials * p, trials * p * (1 - p) * (1 + (trials - 1) * rho), trials
    ),
    "Normal": lambda z, mu, sigma: mu + sigma * z,
    "LogNormal": lambda z, mu, sigma: bounded_exp(mu + sigma * z, 700),
    "Exponential": lambda z, scale: weibull(z, 1, scale),
    "Gamma": gamma,
    "Weibull": weibull,
    "Beta": beta,
    "StudentT": lambda z, df, mu, sigma: mu + sigma * z,
    "Multinomial": multinomial,
    "BivariateNormal": bivariate_normal,
    "MultivariateNormal": lambda z, mu, cov: mu + np.linalg.cholesky(cov) @ z,
}
