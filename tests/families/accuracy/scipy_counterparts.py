"""SciPy's version of each distribution and fit."""

import numpy as np
from scipy import stats

from tests.support.exact import mp, precise


def negative_binomial(mu, dispersion):
    size, p = float(1 / dispersion), float(1 / (1 + mu * dispersion))
    if p == 1:  # nbinom would be a point mass
        return stats.poisson(float(mu)), {"dispersion": mp.zero}
    return stats.nbinom(size, p), {"mu": size * (1 - mp.mpf(p)) / p, "dispersion": 1 / mp.mpf(size)}


def beta_binomial(trials, p, rho):
    a, b = float(p * (1 - rho) / rho), float((1 - p) * (1 - rho) / rho)
    size = mp.mpf(a) + b
    return stats.betabinom(int(trials), a, b), {"p": a / size, "rho": 1 / (size + 1)}


def log_normal(mu, sigma):
    scale = float(mp.exp(mu))
    return stats.lognorm(float(sigma), scale=scale), {"mu": mp.log(scale)}


def bivariate_normal(mu1, mu2, sigma1, sigma2, rho):
    first, shared, second = float(sigma1**2), float(rho * sigma1 * sigma2), float(sigma2**2)
    frozen = stats.multivariate_normal([float(mu1), float(mu2)], [[first, shared], [shared, second]])
    return frozen, spreads(first, shared, second)


def spreads(first, shared, second):
    return {"sigma1": mp.sqrt(first), "sigma2": mp.sqrt(second), "rho": shared / mp.sqrt(first) / mp.sqrt(second)}


CONVERTED = {
    "NegativeBinomial": negative_binomial,
    "BetaBinomial": beta_binomial,
    "LogNormal": log_normal,
    "BivariateNormal": bivariate_normal,
}
DIRECT = {
    "Poisson": lambda mu: stats.poisson(mu),
    "Binomial": lambda trials, p: stats.binom(trials, p),
    "Normal": lambda mu, sigma: stats.norm(mu, sigma),
    "Exponential": lambda scale: stats.expon(scale=scale),
    "Gamma": lambda shape, scale: stats.gamma(shape, scale=scale),
    "Weibull": lambda shape, scale: stats.weibull_min(shape, scale=scale),
    "Beta": lambda a, b: stats.beta(a, b),
    "StudentT": lambda df, mu, sigma: stats.t(df, mu, sigma),
    "Multinomial": lambda trials, p: stats.multinomial(trials, p),
    "MultivariateNormal": lambda mu, cov: stats.multivariate_normal(mu, cov),
}


def distribution(family, point):
    """SciPy's nearest distribution, and the exact parameters that its rounded arguments stand for."""
    exactly = {name: precise(value) for name, value in point.items()}
    if family in DIRECT:
        return DIRECT[family](**point), exactly
    frozen, changed = CONVERTED[family](**exactly)
    return frozen, exactly | changed


def bivariate_estimates(mu, cov):
    return {"mu1": mu[0], "mu2": mu[1]} | spreads(*precise([cov[0, 0], cov[0, 1], cov[1, 1]]))


# SciPy's distribution, what its fit must hold fixed, and the result in likecore's parameters.
FITS = {
    "Normal": (stats.norm, {}, lambda loc, scale: {"mu": loc, "sigma": scale}),
    "LogNormal": (stats.lognorm, {"floc": 0}, lambda s, _, scale: {"mu": mp.log(scale), "sigma": s}),
    "Exponential": (stats.expon, {"floc": 0}, lambda _, scale: {"scale": scale}),
    "Gamma": (stats.gamma, {"floc": 0}, lambda a, _, scale: {"shape": a, "scale": scale}),
    "Weibull": (stats.weibull_min, {"floc": 0}, lambda c, _, scale: {"shape": c, "scale": scale}),
    "Beta": (stats.beta, {"floc": 0, "fscale": 1}, lambda a, b, *_: {"a": a, "b": b}),
    "StudentT": (stats.t, {}, lambda df, loc, scale: {"df": df, "mu": loc, "sigma": scale}),
    "BivariateNormal": (stats.multivariate_normal, {}, bivariate_estimates),
    "MultivariateNormal": (stats.multivariate_normal, {}, lambda mu, cov: {"mu": mu, "cov": cov}),
}


def fit(family, x):
    """The estimates and SciPy's log-likelihood there, or None if it gives up."""
    generic, fixed, renamed = FITS[family]
    try:
        arguments = generic.fit(x, **fixed)
    except (RuntimeError, ValueError):
        return None
    return renamed(*arguments), np.sum(generic.logpdf(x, *arguments))
