"""What the tests need from a model, and cannot reach in public."""

from likecore._models.distribution import log_density_terms


def row_terms(distribution, x):
    """The kernel's log-density, score and Hessian for each row. `lc.Likelihood` may take a shortcut past them."""
    return log_density_terms(distribution, x, 2)
