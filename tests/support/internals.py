"""What the tests need from a model, and cannot reach in public."""


def row_terms(distribution, x):
    """The kernel's log-density, score and Hessian for each row. `lc.Likelihood` may take a shortcut past them."""
    return distribution._terms(x, 2)
