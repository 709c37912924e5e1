"""The parametric bootstrap, and other Monte Carlo p-values."""
