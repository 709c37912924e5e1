"""Samplers, built on SciPy's, for the distributions that it lacks."""

import numpy as np
from scipy import stats

from tests.support import exact


def multivariate_normal(mu, cov):
    return stats.multivariate_normal(mu, stats.Covariance.from_cholesky(np.linalg.cholesky(cov)))


def bivariate_normal(mu1, mu2, sigma1, sigma2, rho):
    return multivariate_normal([mu1, mu2], np.outer([sigma1, sigma2], [sigma1, sigma2]) * [[1, rho], [rho, 1]])


def truncated_normal(low, high, mu, sigma):
    return stats.truncnorm((low - mu) / sigma, (high - mu) / sigma, mu, sigma)


class Reweighted(stats.rv_discrete):
    """Counts whose zero has probability `zero`, with the others in the proportions of `law`."""

    def __new__(cls, law, zero):
        return super().__new__(cls)

    def __init__(self, law, zero):
        super().__init__(a=int(zero == 0), b=law.support()[1])
        self.law, self.zero, self.factor = law, zero, (1 - zero) / law.sf(0)

    def _pmf(self, k):
        return np.where(k == 0, self.zero, self.factor * self.law.pmf(k))

    def _sf(self, k):
        return self.factor * self.law.sf(k)

    def _cdf(self, k):
        return 1 - self._sf(k)

    def _ppf(self, q):
        return np.maximum(self.law.isf(np.minimum((1 - q) / self.factor, 1)), self.a)


def zero_inflated(law, zero):
    return Reweighted(law, zero + (1 - zero) * law.pmf(0))


class Rows:
    def __init__(self, trials, p):
        self.rows = list(map(stats.multinomial, trials, p))

    def rvs(self, size, random_state):
        return np.stack([row.rvs(size, random_state=random_state) for row in self.rows], axis=1)


class Mixture:
    def __init__(self, twin, point):
        self.weights = point["weights"]
        self.parts = [twin(*own.values()) for _, own in exact.components(point)]

    def rvs(self, size, random_state):
        drawn = np.array([part.rvs(size=size, random_state=random_state) for part in self.parts])
        return drawn[random_state.choice(len(drawn), size, p=self.weights), np.arange(size)]
