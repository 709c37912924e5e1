"""Covariates, offsets and exposure on the parameters of any family."""
