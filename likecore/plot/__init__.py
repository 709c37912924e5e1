"""Figures of likelihoods, fits, distributions, searches and studies. They need matplotlib, the ``plot`` extra.

Each function draws on the axes ``ax``, or else on a new pyplot figure, and returns the axes.

Examples
--------
>>> lc.plot.loglik(lc.fit(lc.Poisson(), lc.datasets.horse_kicks())).get_xlabel()
'mu'
"""

from likecore.plot.curves import likelihood, loglik, profile, quadratic, score_linearity
from likecore.plot.distributions import density, frequencies, normal_approximation
from likecore.plot.regions import contour, simplex
from likecore.plot.replicates import sampling_distribution, zip_plot
from likecore.plot.searches import nelder_mead, newton
from likecore.plot.studies import performance

__all__ = [
    "contour",
    "density",
    "frequencies",
    "likelihood",
    "loglik",
    "nelder_mead",
    "newton",
    "normal_approximation",
    "performance",
    "profile",
    "quadratic",
    "sampling_distribution",
    "score_linearity",
    "simplex",
    "zip_plot",
]
