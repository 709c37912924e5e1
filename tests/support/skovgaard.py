"""r* in NumPy, straight from its definition, for a model whose first coordinate is the one of interest."""

import numpy as np
from scipy import optimize, stats

_STEP = 1e-3


def _slopes(function, point):
    """On a new first axis, by a five-point rule."""
    steps = _STEP * np.eye(len(point))
    rises = [[function(point + k * step) - function(point - k * step) for step in steps] for k in (1, 2)]
    return (8 * np.array(rises[0]) - np.array(rises[1])) / (12 * _STEP)


def _information(function, point):
    return -_slopes(lambda at: _slopes(function, at), point)


def _maximum(function, start):
    if not len(start):
        return start
    with np.errstate(all="ignore"):
        point = optimize.minimize(lambda at: -function(at), start, method="BFGS").x
    for _ in range(2):
        point = point + np.linalg.solve(_information(function, point), _slopes(function, point))
    return point


def roots(log_density, x, start, null, rule=None):
    """r and r*. log_density(x, point) broadcasts over rows, on the last axis.

    rule(point) gives nodes and their probabilities, with a first axis before the rows. Without it, the covariances
    are empirical.
    """

    def loglik(point):
        return log_density(x, point).sum()

    def restricted(others):
        return loglik(np.r_[null, others])

    estimate = _maximum(loglik, np.array(start, float))
    other = np.r_[null, _maximum(restricted, estimate[1:])]
    r = np.sign(estimate[0] - null) * np.sqrt(2 * (loglik(estimate) - loglik(other)))
    nodes, masses = rule(estimate) if rule else (x, 1)
    scores, other_scores = (_slopes(lambda at: log_density(nodes, at), point) for point in (estimate, other))
    ratios = log_density(nodes, estimate) - log_density(nodes, other)
    times = len(x) // ratios.shape[-1] if rule else 1  # where all rows share their nodes
    weighted = times * (masses * scores).reshape(len(estimate), -1)
    i, s = (weighted @ each.reshape(len(estimate), -1).T for each in (scores, other_scores))
    nuisance = np.linalg.det(_information(restricted, other[1:])) if len(other) > 1 else 1
    u = np.linalg.solve(s, weighted @ ratios.ravel())[0] * np.linalg.det(s) / np.linalg.det(i)
    u *= np.sqrt(np.linalg.det(_information(loglik, estimate)) / nuisance)
    return r, r + np.log(u / r) / r


def by_counts(law, most):
    counts = np.arange(most + 1)[:, None]
    return counts, law.pmf(counts)


def by_quantiles(law):
    """The trapezoid rule in the normal deviate of the same probability."""
    z = np.arange(-7.5, 7.6, 0.125)[:, None]
    return np.where(z < 0, law.ppf(stats.norm.cdf(z)), law.isf(stats.norm.sf(z))), stats.norm.pdf(z) / 8
