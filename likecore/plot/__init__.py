"""Figures of likelihoods, fits, distributions, searches and studies. They need matplotlib, the ``plot`` extra.

Each function draws on the axes ``ax``, or else on a new pyplot figure, and returns the axes. One of several
panels takes ``axes``, and returns an array.

Examples
--------
>>> lc.plot.loglik(lc.fit(lc.Poisson(), lc.datasets.horse_kicks())).get_xlabel()
'mu'
"""

from likecore.plot.checks import diagnostics
from likecore.plot.curves import likelihood, loglik, profile, quadratic, score_linearity, taylor
from likecore.plot.distributions import density, frequencies, normal_approximation
from likecore.plot.effects import random_effects
from likecore.plot.regions import contour, simplex
from likecore.plot.replicates import sampling_distribution, zip_plot
from likecore.plot.searches import nelder_mead, newton
from likecore.plot.studies import lollipop, nested_loop, performance, power
from likecore.plot.surfaces import surface
from likecore.plot.tables import tables
from likecore.plot.tails import return_levels, survival

__all__ = [
    "contour",
    "density",
    "diagnostics",
    "frequencies",
    "likelihood",
    "loglik",
    "lollipop",
    "nelder_mead",
    "nested_loop",
    "newton",
    "normal_approximation",
    "performance",
    "power",
    "profile",
    "quadratic",
    "random_effects",
    "return_levels",
    "sampling_distribution",
    "score_linearity",
    "simplex",
    "surface",
    "survival",
    "tables",
    "taylor",
    "zip_plot",
]
