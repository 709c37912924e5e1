"""Covariates, offsets and exposure."""
