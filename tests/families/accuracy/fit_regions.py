"""The regions in which fits are measured, and their seeded samples."""

import numpy as np
from scipy import stats

from tests.families.accuracy.drawing import Region
from tests.families.accuracy.regions import CENTRED, MODERATE

ROWS = 40
NEAR_THE_LIMIT = "near the limit"
TABULATED = 10**10  # there, the sample is a table of enough observations to tell the model from its limit

FIT_REGIONS = [
    Region("Poisson", "ordinary", {"mu": (0.5, 100)}),
    Region("Poisson", "huge mean", {"mu": (1e6, 1e14)}),
    Region("Binomial", "ordinary", {"trials": (5, 100), "p": (0.1, 0.9)}),
    Region("Binomial", "huge trials", {"trials": (1e9, 1e14), "p": (1e-8, 0.9)}),
    Region("NegativeBinomial", "ordinary", {"mu": (5, 50), "dispersion": (0.5, 3)}),
    Region("NegativeBinomial", "huge mean", {"mu": (1e6, 1e12), "dispersion": (1e-4, 1)}),
    Region("NegativeBinomial", NEAR_THE_LIMIT, {"mu": (2, 5), "dispersion": (1e-4, 1e-3)}),
    Region("BetaBinomial", "ordinary", {"trials": (20, 100), "p": (0.2, 0.8), "rho": (0.1, 0.5)}),
    Region("BetaBinomial", "huge trials", {"trials": (1e6, 1e12), "p": (0.2, 0.8), "rho": (1e-4, 0.1)}),
    Region("BetaBinomial", NEAR_THE_LIMIT, {"trials": (10, 20), "p": (0.2, 0.8), "rho": (1e-5, 1e-4)}),
    Region("Normal", "ordinary", CENTRED),
    Region("Normal", "far from 0", {"abs(mu) / sigma": (1e4, 1e8), "sigma": MODERATE}),
    Region("LogNormal", "ordinary", {"abs(mu)": (0.01, 5), "sigma": (0.1, 3)}),
    Region("LogNormal", "narrow", {"abs(mu)": (0.1, 10), "sigma": (1e-7, 1e-4)}),
    Region("Exponential", "ordinary", {"scale": MODERATE}),
    Region("Exponential", "extreme units", {"scale": (1e-100, 1e100)}),
    Region("Gamma", "ordinary", {"shape": (0.5, 50), "scale": MODERATE}),
    Region("Gamma", "huge shape", {"shape": (1e4, 1e12), "scale": MODERATE}),
    Region("Gamma", "tiny shape", {"shape": (0.02, 0.1), "scale": MODERATE}),
    Region("Weibull", "ordinary", {"shape": (0.5, 10), "scale": MODERATE}),
    Region("Weibull", "huge shape", {"shape": (100, 1e7), "scale": MODERATE}),
    Region("Weibull", "extreme units", {"shape": (0.5, 10), "scale": (1e-100, 1e100)}),
    Region("Beta", "ordinary", {"a": (0.5, 50), "b": (0.5, 50)}),
    Region("Beta", "huge shapes", {"a": (1e4, 1e10), "b": (1e4, 1e10)}),
    Region("Beta", "lopsided", {"a": (0.5, 50), "b": (1e4, 1e10)}),
    Region("StudentT", "ordinary", {"df": (1, 2)} | CENTRED),
    Region("StudentT", "far from 0", {"df": (1, 2), "abs(mu) / sigma": (1e4, 1e8), "sigma": MODERATE}),
    Region("Multinomial", "ordinary", {"trials": (20, 100), "max(p) / min(p)": (1, 10)}),
    Region("Multinomial", "huge trials", {"trials": (1e9, 1e13), "max(p) / min(p)": (1, 1e6)}),
    Region("BivariateNormal", "ordinary", {"sigma1": MODERATE, "1 - abs(rho)": (0.1, 1)}),
    Region("BivariateNormal", "rho near 1 or -1", {"sigma1": MODERATE, "1 - abs(rho)": (1e-4, 1e-2)}),
    Region("MultivariateNormal", "ordinary", {"cond(cov)": (1, 100)}),
]


def shapes(p, rho):
    return p * (1 - rho) / rho, (1 - p) * (1 - rho) / rho


def bivariate_normal(rng, mu1, mu2, sigma1, sigma2, rho):
    first, other = rng.normal(size=(2, ROWS // 4))
    return np.column_stack([mu1 + sigma1 * first, mu2 + sigma2 * (rho * first + (1 - rho**2) ** 0.5 * other)])


# Samples of several variables are shorter, since mpmath's Hessian costs far more for them.
SAMPLERS = {
    "Poisson": lambda rng, mu: rng.poisson(mu, ROWS),
    "Binomial": lambda rng, trials, p: rng.binomial(trials, p, ROWS),
    "NegativeBinomial": lambda rng, mu, dispersion: rng.poisson(rng.gamma(1 / dispersion, mu * dispersion, ROWS)),
    "BetaBinomial": lambda rng, trials, p, rho: rng.binomial(trials, rng.beta(*shapes(p, rho), ROWS)),
    "Normal": lambda rng, mu, sigma: rng.normal(mu, sigma, ROWS),
    "LogNormal": lambda rng, mu, sigma: rng.lognormal(mu, sigma, ROWS),
    "Exponential": lambda rng, scale: rng.exponential(scale, ROWS),
    "Gamma": lambda rng, shape, scale: rng.gamma(shape, scale, ROWS),
    "Weibull": lambda rng, shape, scale: scale * rng.weibull(shape, ROWS),
    "Beta": lambda rng, a, b: rng.beta(a, b, ROWS),
    "StudentT": lambda rng, df, mu, sigma: mu + sigma * rng.standard_t(df, ROWS),
    "Multinomial": lambda rng, trials, p: rng.multinomial(trials, p, ROWS // 4),
    "BivariateNormal": bivariate_normal,
    "MultivariateNormal": lambda rng, mu, cov: mu + rng.normal(size=(ROWS // 4, len(mu))) @ np.linalg.cholesky(cov).T,
}
MASSES = {
    "NegativeBinomial": lambda mu, dispersion: stats.nbinom.pmf(range(40), 1 / dispersion, 1 / (1 + mu * dispersion)),
    "BetaBinomial": lambda trials, p, rho: stats.betabinom.pmf(range(trials + 1), trials, *shapes(p, rho)),
}


def samples(region, number):
    """The known parameters, the observations, and their frequencies if they are a table."""
    rng = region.rng()
    for _ in range(number):
        point = region.parameters(rng)
        known = {"trials": point["trials"]} if "trials" in point else {}
        if region.name == NEAR_THE_LIMIT:
            frequencies = np.round(TABULATED * MASSES[region.family](**point))
            yield known, np.flatnonzero(frequencies), frequencies[frequencies > 0]
        else:
            yield known, SAMPLERS[region.family](rng, **point), None
