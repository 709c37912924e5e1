"""SciPy's own distribution for each family. None where its formulas or its parameters would lose half their digits."""

from types import ModuleType

import numpy as np

from likecore._base.types import Value

_LARGE = 1e7  # SciPy subtracts log-gammas, whose rounding grows with their argument


def gamma(stats: ModuleType, shape: Value, scale: Value) -> object:
    return stats.gamma(shape, scale=scale) if np.all(shape <= _LARGE) else None


def weibull(stats: ModuleType, shape: Value, scale: Value) -> object:
    """Its variance overflows for a small shape, and cancels for a large one."""
    return stats.weibull_min(shape, scale=scale) if np.all((shape >= 0.02) & (shape <= 1e3)) else None


def log_normal(stats: ModuleType, mu: Value, sigma: Value) -> object:
    return stats.lognorm(sigma, scale=np.exp(mu)) if np.all((abs(mu) <= 300) & (sigma >= 1e-4)) else None


def inverse_gaussian(stats: ModuleType, mu: Value, dispersion: Value) -> object:
    """The two parts of SciPy's tails cancel if the law is very narrow or very skewed."""
    square = mu * dispersion
    return stats.invgauss(square, scale=1 / dispersion) if np.all((square >= 1e-4) & (square <= 1e4)) else None


def beta(stats: ModuleType, a: Value, b: Value) -> object:
    return stats.beta(a, b) if np.all(a + b <= _LARGE) else None


def student_t(stats: ModuleType, df: Value, mu: Value, sigma: Value) -> object:
    """SciPy's draws are NaN at an infinite df, and its squares overflow at a tiny one."""
    if np.all(df == np.inf):
        return stats.norm(mu + np.zeros_like(df), sigma)
    return stats.t(df, mu, sigma) if np.all((df >= 0.1) & (df < np.inf)) else None


def extreme_value(stats: ModuleType, mu: Value, sigma: Value, xi: Value) -> object:
    """Its moments cancel near xi = 0, and are NaN where they are infinite."""
    return stats.genextreme(-xi, mu, sigma) if np.all((abs(xi) >= 0.05) & (xi < 0.5)) else None


def generalized_pareto(stats: ModuleType, sigma: Value, xi: Value, threshold: Value) -> object:
    return stats.genpareto(xi, threshold, sigma) if np.all(xi < 0.5) else None


def log_logistic(stats: ModuleType, shape: Value, scale: Value) -> object:
    """Its variance is NaN where it is infinite, and cancels for a large shape."""
    return stats.fisk(shape, scale=scale) if np.all((shape > 2) & (shape <= 100)) else None


def poisson(stats: ModuleType, mu: Value) -> object:
    return stats.poisson(mu) if np.all(mu <= _LARGE) else None


def binomial(stats: ModuleType, trials: Value, p: Value) -> object:
    return stats.binom(np.asarray(trials, dtype=np.int64)[()], p) if np.all(trials <= _LARGE) else None


def negative_binomial(stats: ModuleType, mu: Value, dispersion: Value) -> object:
    if np.all((dispersion == 0) | (mu == 0)):
        return poisson(stats, mu + np.zeros_like(dispersion))
    # SciPy takes 1 / (1 + dispersion * mu), whose rounding changes the mean.
    if np.all((mu <= _LARGE) & (dispersion >= 1 / _LARGE) & (dispersion * mu >= 1 / _LARGE)):
        return stats.nbinom(1 / dispersion, 1 / (1 + dispersion * mu))
    return None


def beta_binomial(stats: ModuleType, trials: Value, p: Value, rho: Value) -> object:
    if np.all((rho == 0) | (p == 0) | (p == 1)):
        return binomial(stats, trials, p + np.zeros_like(rho))
    if np.all((trials <= _LARGE) & (p > 0) & (p < 1) & (rho >= 10 / _LARGE) & (rho < 1)):
        size = (1 - rho) / rho
        return stats.betabinom(np.asarray(trials, dtype=np.int64)[()], p * size, (1 - p) * size)
    return None
