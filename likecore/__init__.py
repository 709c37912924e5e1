"""Fast maximum-likelihood inference, with standard errors and an honest status.

Examples
--------
>>> import likecore as lc
>>> lc.fit(lc.Poisson(), lc.datasets.horse_kicks()).params
{'mu': 0.61}
"""

from likecore._base.core_check import simd  # first, so that a stale core is named as such

# isort: split

from likecore import datasets, optimize, plot, testing
from likecore._api.batches import Fits
from likecore._api.comparison import compare, lr_test
from likecore._api.derived import Derived
from likecore._api.fitting import fit, fit_many
from likecore._api.likelihood import Profile
from likecore._api.reports import Summary
from likecore._api.results import Fit, Likelihood
from likecore._api.tables import homogeneity_test, independence_test
from likecore._api.taylor import Taylor
from likecore._base.status import FitWarning, Reason, Status
from likecore._data.censored import Censored
from likecore._data.frequency import FrequencyTable
from likecore._data.tables.contingency import ContingencyTable
from likecore._data.tables.probabilities import ProbabilityTable
from likecore._inference.significance.result import ApproximationWarning, TestResult
from likecore._models.composed.mixture import Mixture
from likecore._models.composed.wrappers import Shifted, Truncated, ZeroInflated
from likecore._models.covariates.regression import Regression
from likecore._models.custom.categorical import categorical
from likecore._models.custom.densities import family
from likecore._models.domains import NONNEGATIVE, POSITIVE, REAL, SIMPLEX, UNIT, Interval
from likecore._models.families.amounts import InverseGaussian, Tweedie
from likecore._models.families.continuous import (
    Beta,
    Exponential,
    Gamma,
    Gompertz,
    LogNormal,
    Normal,
    StudentT,
    Weibull,
)
from likecore._models.families.count_rows import log_multinomial_coefficient
from likecore._models.families.counts import BetaBinomial, Binomial, NegativeBinomial, Poisson
from likecore._models.families.dirichlet_multinomial import DirichletMultinomial
from likecore._models.families.extremes import GEV, GeneralizedPareto, Gumbel
from likecore._models.families.lifetimes import GeneralizedGamma, LogLogistic, Pareto
from likecore._models.families.location_scale import Laplace, Logistic, Uniform
from likecore._models.families.multinomial import Multinomial
from likecore._models.families.multinormal import BivariateNormal, MultivariateNormal
from likecore._models.families.ordinal import Ordinal
from likecore._models.families.product_multinomial import ProductMultinomial
from likecore._models.model import Model
from likecore._studies.plan.fits import Analysis
from likecore._studies.run import sweep
from likecore._studies.sizes.sizing import sample_size
from likecore._studies.study import Study, load_study

__version__ = "0.1.0"

__all__ = [
    "GEV",
    "NONNEGATIVE",
    "POSITIVE",
    "REAL",
    "SIMPLEX",
    "UNIT",
    "Analysis",
    "ApproximationWarning",
    "Beta",
    "BetaBinomial",
    "Binomial",
    "BivariateNormal",
    "Censored",
    "ContingencyTable",
    "Derived",
    "DirichletMultinomial",
    "Exponential",
    "Fit",
    "FitWarning",
    "Fits",
    "FrequencyTable",
    "Gamma",
    "GeneralizedGamma",
    "GeneralizedPareto",
    "Gompertz",
    "Gumbel",
    "Interval",
    "InverseGaussian",
    "Laplace",
    "Likelihood",
    "LogLogistic",
    "LogNormal",
    "Logistic",
    "Mixture",
    "Model",
    "Multinomial",
    "MultivariateNormal",
    "NegativeBinomial",
    "Normal",
    "Ordinal",
    "Pareto",
    "Poisson",
    "ProbabilityTable",
    "ProductMultinomial",
    "Profile",
    "Reason",
    "Regression",
    "Shifted",
    "Status",
    "StudentT",
    "Study",
    "Summary",
    "Taylor",
    "TestResult",
    "Truncated",
    "Tweedie",
    "Uniform",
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
    "sample_size",
    "simd",
    "sweep",
    "testing",
]
