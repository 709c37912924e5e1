"""Samplers, built on SciPy's, for the distributions that it lacks."""

import numpy as np
from scipy import stats

from tests import exact


def multivariate_normal(mu, cov):
    return stats.multivariate_normal(mu, stats.Covariance.from_cholesky(np.linalg.cholesky(cov)))


def bivariate_normal(mu1, mu2, sigma1, sigma2, rho):
    return multivariate_normal([mu1, mu2], np.outer([sigma1, sigma2], [sigma1, sigma2]) * [[1, rho], [rho, 1]])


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
