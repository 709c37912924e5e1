"""Each built-in family of one variable, with usual values of its parameters, and SciPy's equivalent."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import special, stats
from scipy.optimize import elementwise
from workloads import NB_DISPERSION, NB_MU

import likecore as lc

TRIALS = 20
OFF_THE_EDGE = 1e-7  # SciPy's parameters are infinite where a dispersion, rho or Gompertz shape is 0

# Each is a link and its inverse.
IDENTITY, LOG, LOGIT = (np.positive, np.positive), (np.log, np.exp), (special.logit, special.expit)
PROBIT = special.ndtri, special.ndtr
CLOGLOG = (lambda p: np.log(-np.log1p(-p)), lambda predictor: -np.expm1(-np.exp(predictor)))


@dataclass
class Family:
    """The first parameter of `truth` takes the covariates, by `link`. `arguments` turns ours into those of `peer`."""

    model: lc.Model
    truth: dict[str, float]
    link: tuple[Callable, Callable]
    peer: "stats.rv_continuous | stats.rv_discrete | CompoundPoisson"
    arguments: Callable
    steepness: float = 1  # of the true slopes

    @property
    def discrete(self):
        return isinstance(self.peer, stats.rv_discrete)

    @property
    def is_series(self):
        return isinstance(self.peer, CompoundPoisson)

    @property
    def predicted(self):
        return next(iter(self.truth))


def negative_binomial(mu, dispersion):
    size = 1 / np.maximum(dispersion, OFF_THE_EDGE)
    return size, size / (size + mu)


def beta_binomial(p, rho):
    total = 1 / np.maximum(rho, OFF_THE_EDGE) - 1
    return TRIALS, p * total, (1 - p) * total


def gompertz(rate, shape):
    shape = np.maximum(shape, OFF_THE_EDGE)
    return rate / shape, 0, 1 / shape


def generalized_gamma(mu, sigma, q):
    return q**-2, q / sigma, 0, np.exp(mu) * (q * q) ** (sigma / q)


class CompoundPoisson:
    """The Tweedie, which scipy.stats lacks, from scipy.special: a Poisson number of gamma amounts.

    The density is Wright's function, as in statsmodels. The tails sum only the counts that double precision can see.
    """

    def logpdf(self, x, rate, shape, scale):
        positive = np.where(x > 0, x, 1)
        series = special.log_wright_bessel(shape, 0, rate * (positive / scale) ** shape)
        return np.where(x > 0, series - positive / scale - np.log(positive), 0) - rate

    def sf(self, x, rate, shape, scale):
        total, mass = 0, np.exp(-rate)
        for count in range(1, int(stats.poisson.isf(1e-15, np.max(rate))) + 1):
            mass = mass * rate / count
            total = total + mass * special.gammaincc(count * shape, np.maximum(x, 0) / scale)
        return np.where(x < 0, 1, total)

    def cdf(self, x, *arguments):
        return 1 - self.sf(x, *arguments)

    def ppf(self, mass, rate, shape, scale):
        found = elementwise.find_root(lambda x, mass: self.cdf(x, rate, shape, scale) - mass, (0, 100), args=(mass,))
        return np.where(mass > np.exp(-rate), found.x, 0)

    def rvs(self, rate, shape, scale, size, random_state):
        return random_state.gamma(random_state.poisson(rate, size) * shape, scale)

    def support(self, *arguments):
        return -np.inf, np.inf  # so that a range which reaches below 0 holds the atom


def tweedie(mu, dispersion, power):
    rate, shape = mu ** (2 - power) / (dispersion * (2 - power)), (2 - power) / (power - 1)
    return rate, shape, mu / (rate * shape)


def inverse_gaussian(mu, dispersion):
    return mu * dispersion, 0, 1 / dispersion


FAMILIES = {
    "Poisson": Family(lc.Poisson(), {"mu": 5}, LOG, stats.poisson, lambda mu: (mu,)),
    "Binomial": Family(lc.Binomial(trials=TRIALS), {"p": 0.3}, LOGIT, stats.binom, lambda p: (TRIALS, p)),
    "NegativeBinomial": Family(
        lc.NegativeBinomial(), {"mu": NB_MU, "dispersion": NB_DISPERSION}, LOG, stats.nbinom, negative_binomial
    ),
    "BetaBinomial": Family(
        lc.BetaBinomial(trials=TRIALS), {"p": 0.3, "rho": 0.1}, LOGIT, stats.betabinom, beta_binomial
    ),
    "Normal": Family(lc.Normal(), {"mu": 1, "sigma": 1}, IDENTITY, stats.norm, lambda mu, sigma: (mu, sigma)),
    "LogNormal": Family(
        lc.LogNormal(), {"mu": 0, "sigma": 0.8}, IDENTITY, stats.lognorm, lambda mu, sigma: (sigma, 0, np.exp(mu))
    ),
    "Exponential": Family(lc.Exponential(), {"scale": 1}, LOG, stats.expon, lambda scale: (0, scale)),
    "Gamma": Family(lc.Gamma(), {"scale": 1, "shape": 2.5}, LOG, stats.gamma, lambda scale, shape: (shape, 0, scale)),
    "Weibull": Family(
        lc.Weibull(), {"scale": 1, "shape": 1.5}, LOG, stats.weibull_min, lambda scale, shape: (shape, 0, scale)
    ),
    "Gompertz": Family(lc.Gompertz(), {"rate": 0.2, "shape": 1}, LOG, stats.gompertz, gompertz),
    "Beta": Family(lc.Beta(), {"a": 2, "b": 3}, LOG, stats.beta, lambda a, b: (a, b)),
    "StudentT": Family(
        lc.StudentT(), {"mu": 1, "df": 4, "sigma": 1}, IDENTITY, stats.t, lambda mu, df, sigma: (df, mu, sigma)
    ),
    "Gumbel": Family(lc.Gumbel(), {"mu": 1, "sigma": 1}, IDENTITY, stats.gumbel_r, lambda mu, sigma: (mu, sigma)),
    "GEV": Family(
        lc.GEV(), {"mu": 1, "sigma": 1, "xi": 0.1}, IDENTITY, stats.genextreme, lambda mu, sigma, xi: (-xi, mu, sigma)
    ),
    "GeneralizedPareto": Family(
        lc.GeneralizedPareto(), {"sigma": 1, "xi": 0.2}, LOG, stats.genpareto, lambda sigma, xi: (xi, 0, sigma)
    ),
    "Logistic": Family(lc.Logistic(), {"mu": 1, "sigma": 1}, IDENTITY, stats.logistic, lambda mu, sigma: (mu, sigma)),
    "LogLogistic": Family(
        lc.LogLogistic(), {"scale": 1, "shape": 3}, LOG, stats.fisk, lambda scale, shape: (shape, 0, scale)
    ),
    "Laplace": Family(lc.Laplace(), {"mu": 1, "sigma": 1}, IDENTITY, stats.laplace, lambda mu, sigma: (mu, sigma)),
    "Pareto": Family(lc.Pareto(scale=1), {"shape": 3}, LOG, stats.pareto, lambda shape: (shape,)),
    "Uniform": Family(lc.Uniform(low=0), {"high": 5}, IDENTITY, stats.uniform, lambda high: (0, high)),
    "InverseGaussian": Family(
        lc.InverseGaussian(), {"mu": 1, "dispersion": 0.5}, LOG, stats.invgauss, inverse_gaussian
    ),
    "Tweedie": Family(lc.Tweedie(), {"mu": 2, "dispersion": 1.5, "power": 1.4}, LOG, CompoundPoisson(), tweedie),
    "GeneralizedGamma": Family(
        lc.GeneralizedGamma(), {"mu": 0, "sigma": 0.2, "q": 0.8}, IDENTITY, stats.gengamma, generalized_gamma
    ),
}

BERNOULLI = Family(lc.Binomial(trials=1), {"p": 0.3}, LOGIT, stats.bernoulli, lambda p: (p,))
# By the names of the family and of its link. Where that can leave the range, the true slopes keep within it.
LINKED = {
    ("Bernoulli", "probit"): replace(BERNOULLI, link=PROBIT),
    ("Bernoulli", "cloglog"): replace(BERNOULLI, link=CLOGLOG),
    ("Bernoulli", "log"): replace(BERNOULLI, link=LOG, steepness=0.5),
    ("Bernoulli", "identity"): replace(BERNOULLI, link=IDENTITY, steepness=0.15),
    ("Binomial", "probit"): replace(FAMILIES["Binomial"], link=PROBIT),
    ("Binomial", "cloglog"): replace(FAMILIES["Binomial"], link=CLOGLOG),
    ("Binomial", "log"): replace(FAMILIES["Binomial"], link=LOG, steepness=0.5),
    ("BetaBinomial", "probit"): replace(FAMILIES["BetaBinomial"], link=PROBIT),
    ("Poisson", "identity"): replace(FAMILIES["Poisson"], link=IDENTITY),
    ("NegativeBinomial", "identity"): replace(FAMILIES["NegativeBinomial"], link=IDENTITY),
    ("Gamma", "identity"): replace(FAMILIES["Gamma"], link=IDENTITY),
    ("Normal", "log"): replace(FAMILIES["Normal"], link=LOG, truth={"mu": 5, "sigma": 1}),
}
