"""Fast maximum-likelihood inference, with standard errors and an honest status.

Examples
--------
>>> import likecore as lc
>>> lc.fit(lc.Poisson(), lc.datasets.horse_kicks()).params
{'mu': 0.61}
"""

from likecore._core_check import simd  # isort: skip  (first, so that a stale core is named as such)

from likecore import datasets, optimize, plot, testing
from likecore.batch_results import Fits
from likecore.censored import Censored
from likecore.contingency import ContingencyTable
from likecore.covariates.regression import Regression
from likecore.custom.categorical import categorical
from likecore.custom.densities import family
from likecore.domains import NONNEGATIVE, POSITIVE, REAL, SIMPLEX, UNIT, Interval
from likecore.families.continuous import Beta, Exponential, Gamma, LogNormal, Normal, StudentT, Weibull
from likecore.families.counts import BetaBinomial, Binomial, NegativeBinomial, Poisson
from likecore.families.mixture import Mixture
from likecore.families.multinomial import Multinomial, ProductMultinomial, log_multinomial_coefficient
from likecore.families.multinormal import BivariateNormal, MultivariateNormal
from likecore.families.wrappers import Truncated, ZeroInflated
from likecore.fitting import fit, fit_many
from likecore.frequency import FrequencyTable
from likecore.inference.derived import Derived
from likecore.inference.likelihood import Likelihood
from likecore.inference.profile import Profile
from likecore.model import Model
from likecore.results import Fit
from likecore.significance.comparison import compare, lr_test
from likecore.significance.result import ApproximationWarning, TestResult
from likecore.significance.tables import homogeneity_test, independence_test
from likecore.simulation.run import sweep
from likecore.simulation.study import Study, load_study
from likecore.status import FitWarning, Status
from likecore.summaries import Summary

__version__ = "0.1.0"

__all__ = [
    "NONNEGATIVE",
    "POSITIVE",
    "REAL",
    "SIMPLEX",
    "UNIT",
    "ApproximationWarning",
    "Beta",
    "BetaBinomial",
    "Binomial",
    "BivariateNormal",
    "Censored",
    "ContingencyTable",
    "Derived",
    "Exponential",
    "Fit",
    "FitWarning",
    "Fits",
    "FrequencyTable",
    "Gamma",
    "Interval",
    "Likelihood",
    "LogNormal",
    "Mixture",
    "Model",
    "Multinomial",
    "MultivariateNormal",
    "NegativeBinomial",
    "Normal",
    "Poisson",
    "ProductMultinomial",
    "Profile",
    "Regression",
    "Status",
    "StudentT",
    "Study",
    "Summary",
    "TestResult",
    "Truncated",
    "Weibull",
    "ZeroInflated",
    "categorical",
    "compare",
    "datasets",
    "family",
    "fit",
    "fit_many",
    "homogeneity_test",
    "independence_test",
    "load_study",
    "log_multinomial_coefficient",
    "lr_test",
    "optimize",
    "plot",
    "simd",
    "sweep",
    "testing",
]
