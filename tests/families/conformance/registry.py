"""The families under test. An entry in FAMILIES, or in STRUCTURED if it has arrays, puts one through the suite."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, logit

import likecore as lc
from tests.families.conformance import twins
from tests.support import exact, exact_tails

TAIL = 1e-16


def counts(twin):
    top = twin.support()[1]
    if top == math.inf:
        top = next(2**k for k in range(2, 20) if twin.sf(2**k) < TAIL**1.2)
    return np.arange(top + 1.0), 1.0


def positive_counts(twin):
    return counts(twin)[0][1:], 1.0


def reals(twin):
    """The trapezoid rule, which converges geometrically for these integrands."""
    return np.linspace(twin.ppf(TAIL**1.2), twin.isf(TAIL**1.2), 60, retstep=True)


def positives(twin):
    logs, step = np.linspace(np.log(twin.ppf(TAIL**1.2)), np.log(twin.isf(TAIL**1.2)), 400, retstep=True)
    return np.exp(logs), np.exp(logs) * step


def proportions(twin):
    mirrored = stats.beta(*twin.args[::-1])
    log_odds, step = np.linspace(logit(twin.ppf(TAIL)), -logit(mirrored.ppf(TAIL)), 200, retstep=True)
    return expit(log_odds), expit(log_odds) * expit(-log_odds) * step


def heavy_tailed(twin):
    turns, step = np.linspace(-20, 20, 301, retstep=True)
    return twin.median() + twin.std() * np.sinh(turns), twin.std() * np.cosh(turns) * step


def bounded(twin):
    (low, high), (nodes, weights) = twin.support(), np.polynomial.legendre.leggauss(40)
    return low + (high - low) * (nodes + 1) / 2, (high - low) * weights / 2


@dataclass(frozen=True)
class Family:
    """Points are tuples of the constructor's arguments, in the order of `names`."""

    model: Callable
    names: str
    log_density: Callable  # in mpmath
    twin: Callable  # the same distribution in SciPy
    nodes: Callable | None  # from a twin to the nodes and weights of an integral over its support
    typical: Sequence  # interior points, whose samples have an interior maximum
    edges: Sequence = ()  # where the score is finite
    degenerate: Sequence = ()  # edges where it is not
    extreme: Sequence = ()  # too wide to sum over, or within rounding of an edge
    huge: Sequence = ()  # pairs of a point and the continuous law that its counts approach
    known: Sequence = ()  # names that are never estimated
    scales: Sequence = ()  # parameters that carry the data's unit
    far_unit: float = 1e250  # the largest that a fit accepts
    location: str = ""
    log_tails: Callable | None = None  # in mpmath, for one variable
    simplexes: Sequence = ()  # parameters whose last axis sums to 1


def negative_binomial_twin(mu, dispersion):
    return stats.nbinom(1 / dispersion, 1 / (1 + mu * dispersion)) if mu * dispersion else stats.poisson(mu)


def beta_binomial_twin(trials, p, rho):
    if rho == 0 or p in (0, 1):
        return stats.binom(trials, p)
    if rho == 1:
        return stats.rv_discrete(values=([0, trials], [1 - p, p]))
    return stats.betabinom(trials, p * (1 - rho) / rho, (1 - p) * (1 - rho) / rho)


# fmt: off
FAMILIES = [
    Family(
        lc.Poisson, "mu", exact.poisson, stats.poisson, counts,
        log_tails=exact_tails.poisson,
        typical=[(0.6,), (35,)], degenerate=[(0,)], extreme=[(1e-12,), (1e6,), (1e15,)],
        huge=[((1e15,), stats.norm(1e15, 1e15**0.5))],
    ),
    Family(
        lc.Binomial, "trials p", exact.binomial, stats.binom, counts, known=["trials"],
        log_tails=exact_tails.binomial,
        typical=[(12, 0.3), (1, 0.5), (150, 0.8)], degenerate=[(7, 0), (7, 1), (0, 0.4)],
        extreme=[(10**15, 1e-15), (10**12, 0.4), (50, 1 - 1e-12)],
        huge=[((4 * 10**15, 0.25), stats.norm(1e15, 0.75e15**0.5))],
    ),
    Family(
        lc.NegativeBinomial, "mu dispersion", exact.negative_binomial, negative_binomial_twin, counts,
        log_tails=exact_tails.negative_binomial,
        typical=[(3, 0.5), (0.7, 3), (60, 0.03)], edges=[(4, 0)], degenerate=[(0, 0.5)],
        extreme=[(5, 1e-12), (1e6, 0.1), (1e12, 1e-12), (1e-8, 2), (10, 1e6)],
        huge=[((1e15, 1e-15), stats.norm(1e15, 2e15**0.5)), ((1e14, 0.5), stats.gamma(2, scale=5e13))],
    ),
    Family(
        lc.BetaBinomial, "trials p rho", exact.beta_binomial, beta_binomial_twin, counts, known=["trials"],
        log_tails=exact_tails.beta_binomial,
        typical=[(12, 0.4, 0.15), (5, 0.7, 0.8), (300, 0.1, 0.02)], edges=[(9, 0.3, 0)],
        degenerate=[(6, 0.3, 1), (6, 0, 0.5), (6, 1, 0.5)],
        extreme=[(20, 0.3, 1e-12), (20, 0.3, 1 - 1e-9), (10**5, 0.2, 0.01), (10**12, 0.6, 1e-12), (40, 1e-9, 0.2)],
        huge=[((10**15, 0.25, 0.2), stats.beta(1, 3, scale=1e15))],
    ),
    Family(
        lc.Normal, "mu sigma", exact.normal, lambda mu, sigma: stats.norm(mu, sigma), reals,
        log_tails=exact_tails.normal,
        typical=[(0, 1), (-40, 0.3)], extreme=[(1e9, 1e-3), (1e-100, 1e-100), (1e100, 1e99)],
        scales=["mu", "sigma"], location="mu",
    ),
    Family(
        lc.Gamma, "shape scale", exact.gamma, lambda shape, scale: stats.gamma(shape, scale=scale), positives,
        log_tails=exact_tails.gamma,
        typical=[(2.5, 3), (0.5, 0.1), (1, 1), (200, 0.02)], extreme=[(0.02, 1), (1e12, 1e-12), (3, 1e100)],
        scales=["scale"],
    ),
    Family(
        lc.Weibull, "shape scale", exact.weibull, lambda shape, scale: stats.weibull_min(shape, scale=scale), positives,
        log_tails=exact_tails.weibull,
        typical=[(1.5, 2), (0.5, 10), (1, 1), (40, 0.3)], extreme=[(0.05, 1), (1e6, 7), (3, 1e-100)],
        scales=["scale"],
    ),
    Family(
        lc.Exponential, "scale", exact.exponential, lambda scale: stats.expon(scale=scale), positives,
        log_tails=exact_tails.exponential, typical=[(2.5,)], extreme=[(1e-100,), (1e100,)], scales=["scale"],
    ),
    Family(
        lc.LogNormal, "mu sigma", exact.log_normal, lambda mu, sigma: stats.lognorm(sigma, scale=np.exp(mu)), positives,
        log_tails=exact_tails.log_normal, typical=[(1, 0.5)], extreme=[(0, 1e-9), (-200, 10)],
    ),
    Family(
        lc.Beta, "a b", exact.beta, stats.beta, proportions, log_tails=exact_tails.beta_variable,
        typical=[(0.7, 3), (60, 25)], extreme=[(0.02, 5), (1e12, 3e12), (2, 1e12), (1e6, 1.5)],
    ),
    Family(
        lc.StudentT, "df mu sigma", exact.student_t, stats.t, heavy_tailed, log_tails=exact_tails.student_t,
        typical=[(4, 1, 2)], extreme=[(0.2, 0, 1), (1, 1e9, 1e-3), (1e4, 1e100, 1e100), (1e12, 0, 1)],
        scales=["mu", "sigma"], location="mu", far_unit=1e65,
    ),
    Family(
        lambda zero=None, **point: lc.ZeroInflated(lc.Poisson(**point), zero), "mu zero",
        exact.zero_inflated(exact.poisson), lambda mu, zero: twins.zero_inflated(stats.poisson(mu), zero), counts,
        log_tails=exact_tails.zero_inflated(exact_tails.poisson),
        typical=[(3, 0.3)], edges=[(2, 0)], extreme=[(1e-9, 0.5), (1e6, 1e-3), (4, 1 - 1e-12)],
    ),
    Family(
        lambda zero=None, **point: lc.ZeroInflated(lc.NegativeBinomial(**point), zero), "mu dispersion zero",
        exact.zero_inflated(exact.negative_binomial),
        lambda mu, dispersion, zero: twins.zero_inflated(negative_binomial_twin(mu, dispersion), zero), counts,
        log_tails=exact_tails.zero_inflated(exact_tails.negative_binomial), typical=[(8, 0.3, 0.25)],
    ),
    Family(
        lambda **point: lc.Truncated(lc.Poisson(**point), low=1), "mu",
        exact.without_zero(exact.poisson), lambda mu: twins.Reweighted(stats.poisson(mu), 0), positive_counts,
        log_tails=exact_tails.without_zero(exact_tails.poisson), typical=[(1.5,)], extreme=[(0.01,), (1e6,)],
    ),
    Family(
        lambda low, high, **point: lc.Truncated(lc.Normal(**point), low, high), "low high mu sigma",
        exact.truncated_normal, twins.truncated_normal, bounded, known=["low", "high"],
        log_tails=exact_tails.truncated_normal, typical=[(-1, 4, 1, 1.2)], extreme=[(40, 41, 0, 1)],
    ),
]

MULTIVARIATE = [
    Family(
        lc.Multinomial, "trials p", exact.multinomial_row, stats.multinomial, None, known=["trials"], simplexes=["p"],
        typical=[(12, [0.2, 0.5, 0.3]), (1, [0.25] * 4)], extreme=[(10**12, [2**-36, 0.25, 0.75 - 2**-36])],
    ),
    Family(
        lc.ProductMultinomial, "trials p", exact.product_multinomial, twins.Rows, None, known=["trials"],
        simplexes=["p"], typical=[([9, 4], [[0.2, 0.5, 0.3], [0.6, 0.1, 0.3]])],
    ),
    Family(
        lc.BivariateNormal, "mu1 mu2 sigma1 sigma2 rho", exact.bivariate_normal, twins.bivariate_normal, None,
        typical=[(1, -2, 1, 1.2, 0.5)], extreme=[(0, 1e100, 1e-100, 1e100, -0.9), (0, 0, 1, 1, 1 - 1e-6)],
    ),
    Family(
        lc.MultivariateNormal, "mu cov", exact.multivariate_normal, twins.multivariate_normal, None,
        typical=[([1, 0, -5], [[4, 1, -1], [1, 1, 0.2], [-1, 0.2, 9]])], extreme=[([0, 0], [[1e-8, 0.5], [0.5, 1e8]])],
    ),
]


def mixture_of(model, *points, extreme=()):
    """A point ends with its weights. All of them have as many components as the first."""
    part = next(family for family in FAMILIES + MULTIVARIATE if family.model is model)
    names = [*part.names.split(), "weights"]
    return Family(
        lambda **values: lc.Mixture([model()] * len(points[0][-1])).fix(**values), " ".join(names),
        exact.mixture(part.log_density),
        lambda *values: twins.Mixture(part.twin, dict(zip(names, values, strict=True))),
        None, typical=points, extreme=extreme, known=part.known, simplexes=[*part.simplexes, "weights"],
        log_tails=part.log_tails and exact_tails.mixture(part.log_tails),
    )


MIXTURES = [
    mixture_of(lc.Poisson, ([1, 9, 30], [0.3, 0.3, 0.4]), extreme=[([1e-9, 50, 1e9], [0.5, 1e-12, 0.5 - 1e-12])]),
    mixture_of(lc.Binomial, (20, [0.1, 0.6], [0.4, 0.6])),
    mixture_of(lc.NegativeBinomial, ([3, 80], [0.5, 0.1], [0.5, 0.5])),
    mixture_of(lc.BetaBinomial, (60, [0.1, 0.8], [0.05, 0.05], [0.5, 0.5])),
    mixture_of(lc.Normal, ([0, 7], [1, 2], [0.3, 0.7]), extreme=[([0, 1e9], [1e-9, 1], [0.25, 0.75])]),
    mixture_of(lc.Gamma, ([3, 30], [0.5, 1], [0.4, 0.6])),
    mixture_of(lc.Weibull, ([1.5, 5], [1, 12], [0.4, 0.6])),
    mixture_of(lc.Multinomial, (12, [[0.1, 0.2, 0.7], [0.6, 0.3, 0.1]], [0.4, 0.6])),
    mixture_of(lc.BivariateNormal, ([0, 6], [0, 3], [1, 1], [1, 1.2], [0, 0.5], [0.4, 0.6])),
    mixture_of(lc.MultivariateNormal, ([[0, 0], [5, -4]], [[[1, 0], [0, 1]], [[1, 0.6], [0.6, 1.44]]], [0.4, 0.6])),
]
# fmt: on
STRUCTURED = MULTIVARIATE + MIXTURES
EVERY = FAMILIES + STRUCTURED


class Case:
    """A family at one point."""

    def __init__(self, family, values):
        self.family = family
        self.point = dict(zip(family.names.split(), values, strict=True))
        self.parameters = [name for name in self.point if name not in family.known]
        self.distribution = family.model(**self.point)

    def twin(self):
        return self.family.twin(*self.point.values())

    def model(self, *fixed):
        return self.family.model(**{name: self.point[name] for name in (*self.family.known, *fixed)})

    def sample(self, size=150):
        return self.twin().rvs(size=size, random_state=np.random.default_rng(7))

    def log_density(self, x):
        return (getattr(self.distribution, "logpmf", None) or self.distribution.logpdf)(x)

    def __repr__(self):
        return repr(self.distribution).replace(" ", "")


def cases(*kinds, among=FAMILIES, where=lambda family: True):
    """Parametrises a test's `case` over those kinds of point."""
    chosen = [
        Case(family, values) for family in filter(where, among) for kind in kinds for values in getattr(family, kind)
    ]
    return pytest.mark.parametrize("case", chosen, ids=repr)
