"""The marginal likelihood of a random intercept, by the trapezoid rule, and derivatives by differences."""

import numpy as np
from scipy import special, stats


def marginal_loglik(row_logliks, predictor, deviation, clusters, spacing=0.04):
    """`row_logliks` takes predictors with a row for each node."""
    nodes = np.arange(-9, 9 + spacing / 2, spacing)
    with np.errstate(all="ignore"):
        rows = np.maximum(row_logliks(predictor + deviation * nodes[:, None]), -1e200)
    sums = rows @ (np.asarray(clusters)[:, None] == np.unique(clusters))
    return special.logsumexp(sums + stats.norm.logpdf(nodes)[:, None], axis=0, b=spacing).sum()


def slopes_and_errors(loglik, point, units, width=0.01):
    """The score times `units`, and the standard errors that the Hessian gives."""
    steps, size = width * np.diag(units), len(point)
    ahead, behind = (np.array([loglik(point + sign * step) for step in steps]) - loglik(point) for sign in (1, -1))
    hessian = np.diag(ahead + behind)
    for i, j in zip(*np.tril_indices(size, -1), strict=True):
        both = sum(loglik(point + sign * (steps[i] + steps[j])) for sign in (1, -1)) - 2 * loglik(point)
        hessian[i, j] = hessian[j, i] = (both - hessian[i, i] - hessian[j, j]) / 2
    return (ahead - behind) / (2 * width), width * np.asarray(units) * np.sqrt(np.diag(np.linalg.inv(-hessian)))
