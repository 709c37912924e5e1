"""Functions of the parameters: their standard errors, and their extremes over a likelihood region."""
