"""Distributions in NumPy and SciPy. Their functions take each parameter on its link scale, in the order declared.

Only `model` uses likecore.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy import exp, log, log1p, logaddexp
from scipy.special import expit, exprel, gammainc, gammaincc, gammaln, log_expit, log_ndtr, logit

import likecore as lc
from tests.support import own_models

HALF_LOG_2PI = log(2 * np.pi) / 2


class Parameter(NamedTuple):
    """True values lie between `low` and `high`, and `step` is a large change on the link scale."""

    link: Callable
    inverse: Callable
    low: float
    high: float
    step: float = 1


def real(low, high, step=1):
    return Parameter(np.positive, np.positive, low, high, step)


def positive(low, high):
    return Parameter(log, exp, low, high)


def chance(low, high):
    return Parameter(logit, expit, low, high)


@dataclass(frozen=True)
class Law:
    model: Callable  # from the known columns
    parameters: dict
    log_density: Callable
    draw: Callable
    log_tails: Callable | None = None  # of P(X <= y) and P(X > y)
    known: Callable = lambda rng, n: {}
    is_computable: Callable = lambda *predictors: np.isfinite(predictors[0])  # false where the terms cancel too far

    # A row's probability can rise to 1 as the first parameter's predictor runs to -inf (-1) or inf (1); or not (0).
    certain_side: Callable = lambda y, **known: np.zeros(len(y))
    is_concave: bool = False  # so those are the only ways to run off
    is_spike: Callable | None = None  # None if the likelihood is bounded
    ignores_spikes: bool = False  # every sample has them, and a fit is the highest regular maximum
    is_ordered: Callable = lambda *predictors: True  # as a fit orders a mixture's components

    def where(self, **parameters):
        return replace(self, parameters=self.parameters | parameters)


def stirling_error(z):
    small, w = np.minimum(z, 20), 1 / np.maximum(z, 20)
    direct = gammaln(small) - (small - 0.5) * log(small) + small - HALF_LOG_2PI
    return np.where(z < 20, direct, w * np.polyval([-1 / 1680, 1 / 1260, -1 / 360, 1 / 12], w * w))


def log_rising_ratio(a, k):
    """Of a (a + 1) ... (a + k - 1) to a**k. It keeps its digits as `a` grows."""
    return (a + k - 0.5) * log1p(k / a) - k + stirling_error(a + k) - stirling_error(a)


def log1mexp(z):
    return log(-np.expm1(z))


# Counts


def poisson(y, log_mu):
    return y * log_mu - exp(log_mu) - gammaln(y + 1)


def negative_binomial(y, log_mu, log_dispersion):
    size = exp(-log_dispersion)
    return log_rising_ratio(size, y) + y * log_mu - gammaln(y + 1) - (y + size) * logaddexp(0, log_mu + log_dispersion)


def binomial(y, logit_p, trials):
    ways = gammaln(trials + 1) - gammaln(y + 1) - gammaln(trials - y + 1)
    return ways + y * log_expit(logit_p) + (trials - y) * log_expit(-logit_p)


def beta_shapes(logit_p, logit_rho):
    return exp(log_expit(logit_p) - logit_rho), exp(log_expit(-logit_p) - logit_rho)


def beta_binomial(y, logit_p, logit_rho, trials):
    a, b = beta_shapes(logit_p, logit_rho)
    spread = log_rising_ratio(a, y) + log_rising_ratio(b, trials - y) - log_rising_ratio(a + b, trials)
    return binomial(y, logit_p, trials) + spread


def if_zero(y):
    return -1.0 * (y == 0)


def if_all_or_none(y, trials=1):
    return 1.0 * (y == trials) - (y == 0)


POISSON = Law(
    lc.Poisson,
    {"mu": positive(0.3, 20)},
    poisson,
    lambda rng, log_mu: rng.poisson(exp(log_mu)),
    certain_side=if_zero,
    is_concave=True,
)
NEGATIVE_BINOMIAL = Law(
    lc.NegativeBinomial,
    {"mu": positive(0.5, 30), "dispersion": positive(0.03, 2)},
    negative_binomial,
    lambda rng, log_mu, log_dispersion: rng.poisson(rng.gamma(exp(-log_dispersion), exp(log_mu + log_dispersion))),
    certain_side=if_zero,
)
BINOMIAL = Law(
    lc.Binomial,
    {"p": chance(0.1, 0.9)},
    binomial,
    lambda rng, logit_p, trials: rng.binomial(trials, expit(logit_p)),
    known=lambda rng, n: {"trials": rng.integers(2, rng.choice([5, 40]), n)},
    certain_side=if_all_or_none,
    is_concave=True,
)
BERNOULLI = replace(BINOMIAL, known=lambda rng, n: {"trials": np.ones(n, int)})
BETA_BINOMIAL = replace(
    BINOMIAL,
    model=lc.BetaBinomial,
    parameters={"p": chance(0.1, 0.9), "rho": chance(0.02, 0.5)},
    log_density=beta_binomial,
    draw=lambda rng, logit_p, logit_rho, trials: rng.binomial(trials, rng.beta(*beta_shapes(logit_p, logit_rho))),
    is_concave=False,
)


# Measurements and lifetimes


def normal(y, mu, log_sigma):
    return -(((y - mu) / exp(log_sigma)) ** 2) / 2 - log_sigma - HALF_LOG_2PI


def normal_tails(y, mu, log_sigma):
    z = (y - mu) / exp(log_sigma)
    return log_ndtr(z), log_ndtr(-z)


def student_t(y, mu, log_sigma, log_df):
    df, z = exp(log_df), (y - mu) / exp(log_sigma)
    return log_rising_ratio(df / 2, 0.5) - (df + 1) / 2 * log1p(z**2 / df) - log_sigma - HALF_LOG_2PI


def log_hazard_so_far(y, log_scale, log_shape=0):
    return exp(log_shape) * (log(y) - log_scale)


def weibull(y, log_scale, log_shape=0):
    z = log_hazard_so_far(y, log_scale, log_shape)
    return log_shape - log(y) + z - exp(z)


def weibull_tails(y, *predictors):
    log_sf = -exp(log_hazard_so_far(y, *predictors))
    return log1mexp(log_sf), log_sf


def gamma(y, log_scale, log_shape):
    shape, z = exp(log_shape), log(y) - log_scale - log_shape
    return shape * (z - np.expm1(z)) + log_shape / 2 - stirling_error(shape) - HALF_LOG_2PI - log(y)


def narrower_than(least):
    return lambda location, log_sigma, *_: log_sigma.min() < log(least)


def steeper_than(most):
    return lambda scale, log_shape: log_shape.max() > log(most)


NORMAL = Law(
    lc.Normal,
    {"mu": real(20, 200, step=8), "sigma": positive(3, 15)},
    normal,
    lambda rng, mu, log_sigma: rng.normal(mu, exp(log_sigma)),
    normal_tails,
    is_spike=narrower_than(1e-3),
)
STUDENT_T = Law(
    lc.StudentT,
    NORMAL.parameters | {"df": positive(2, 20)},
    student_t,
    lambda rng, mu, log_sigma, log_df: mu + exp(log_sigma) * rng.standard_t(exp(log_df)),
    is_spike=narrower_than(1e-2),
    ignores_spikes=True,
)
STUDENT_T3 = Law(
    lambda: lc.StudentT(df=3),
    NORMAL.parameters,
    lambda y, mu, log_sigma: student_t(y, mu, log_sigma, log(3)),
    lambda rng, mu, log_sigma: mu + exp(log_sigma) * rng.standard_t(3, mu.shape),
    is_spike=NORMAL.is_spike,
)
LOG_NORMAL = Law(
    lc.LogNormal,
    {"mu": real(-1, 6), "sigma": positive(0.3, 1.5)},
    lambda y, *predictors: normal(log(y), *predictors) - log(y),
    lambda rng, mu, log_sigma: rng.lognormal(mu, exp(log_sigma)),
    lambda y, *predictors: normal_tails(log(y), *predictors),
    is_spike=narrower_than(1e-4),
)
EXPONENTIAL = Law(
    lc.Exponential,
    {"scale": positive(0.5, 2000)},
    weibull,
    lambda rng, log_scale: rng.exponential(exp(log_scale)),
    weibull_tails,
    is_concave=True,
)
WEIBULL = Law(
    lc.Weibull,
    {"scale": positive(0.5, 2000), "shape": positive(0.7, 5)},
    weibull,
    lambda rng, log_scale, log_shape: exp(log_scale) * rng.weibull(exp(log_shape)),
    weibull_tails,
    is_spike=steeper_than(1e4),
)
GAMMA = Law(
    lc.Gamma,
    WEIBULL.parameters,
    gamma,
    lambda rng, log_scale, log_shape: rng.gamma(exp(log_shape), exp(log_scale)),
    lambda y, log_scale, log_shape: [log(tail(exp(log_shape), y / exp(log_scale))) for tail in (gammainc, gammaincc)],
    is_spike=steeper_than(1e6),
)


# Wrappers and mixtures


def zero_inflated(law):
    def log_density(y, *predictors):
        counted = log_expit(-predictors[-1]) + law.log_density(y, *predictors[:-1])
        return np.where(y == 0, logaddexp(log_expit(predictors[-1]), counted), counted)

    def draw(rng, *predictors):
        return law.draw(rng, *predictors[:-1]) * rng.binomial(1, expit(-predictors[-1]))

    return Law(
        lambda: lc.ZeroInflated(law.model()),
        law.parameters | {"zero": chance(0.05, 0.5)},
        log_density,
        draw,
        is_computable=lambda *at: law.is_computable(*at[:-1]),
    )


def drawn_until(accepts, draw, otherwise):
    def draw_again(rng, *predictors):
        y = draw(rng, *predictors)
        for _ in range(30):
            y = np.where(accepts(y), y, draw(rng, *predictors))
        return np.where(accepts(y), y, otherwise)

    return draw_again


def without_zero(law):
    def log_density(y, *at):
        return np.where(y > 0, law.log_density(y, *at) - log1mexp(law.log_density(0, *at)), -np.inf)

    return replace(
        law,
        model=lambda: lc.Truncated(law.model(), low=1),
        log_density=log_density,
        draw=drawn_until(lambda y: y > 0, law.draw, 1),
        certain_side=lambda y: -1.0 * (y == 1),
        is_computable=lambda *at: abs(np.array(at)).max(axis=0) < 300,
    )


def mixture(law, first, second, **options):
    """`first` and `second` are each component's parameters."""
    size = len(law.parameters)

    def log_density(y, *at, **known):
        one, other = law.log_density(y, *at[:size], **known), law.log_density(y, *at[size:-1], **known)
        return logaddexp(log_expit(at[-1]) + one, log_expit(-at[-1]) + other)

    def draw(rng, *at, **known):
        one, other = law.draw(rng, *at[:size], **known), law.draw(rng, *at[size:-1], **known)
        return np.where(rng.binomial(1, expit(at[-1])), one, other)

    parameters = {f"{name}[{k}]": each for k, part in enumerate([first, second]) for name, each in part.items()}
    return Law(
        lambda **known: lc.Mixture([law.model(**known)] * 2),
        parameters | {"weights[0]": chance(0.2, 0.8)},
        log_density,
        draw,
        known=law.known,
        is_ordered=lambda *at: at[0][0] <= at[size][0],
        **options,
    )


TRUNCATED_NORMAL = replace(
    NORMAL.where(mu=real(0, 20, step=4), sigma=positive(5, 15)),
    model=lambda: lc.Truncated(lc.Normal(), low=0, high=30),
    log_density=lambda y, *at: normal(y, *at) - log_between(normal_tails(0, *at), normal_tails(30, *at)),
    draw=drawn_until(lambda y: (y > 0) & (y < 30), NORMAL.draw, 15),
    is_computable=lambda mu, log_sigma: (abs(mu) < 1e3 * exp(log_sigma)) & (log_sigma < 16),
)
POISSON_MIXTURE = mixture(POISSON, {"mu": positive(0.2, 4)}, {"mu": positive(4, 20)})
BINOMIAL_MIXTURE = mixture(
    replace(BINOMIAL, known=lambda rng, n: {"trials": np.full(n, rng.integers(5, 30))}),
    {"p": chance(0.05, 0.4)},
    {"p": chance(0.4, 0.95)},
)
EXPONENTIAL_MIXTURE = mixture(EXPONENTIAL, {"scale": positive(1, 5)}, {"scale": positive(10, 100)})
NORMAL_MIXTURE = mixture(
    NORMAL,
    {"mu": real(40, 50, step=8), "sigma": positive(3, 8)},
    {"mu": real(60, 80, step=8), "sigma": positive(3, 8)},
    is_spike=lambda mu, log_sigma, other_mu, other_log_sigma, _: abs(log_sigma - other_log_sigma).max() > log(10),
    ignores_spikes=True,
)


def log_between(lower, upper):
    """The probability between two points, from their log tails. The smaller tails keep more digits."""
    from_below, from_above = upper[0] + log1mexp(lower[0] - upper[0]), lower[1] + log1mexp(upper[1] - lower[1])
    return np.where(upper[0] < lower[1], from_below, from_above)


# Users' families


def gev(y, mu, log_sigma, xi):
    z = (y - mu) / exp(log_sigma)
    gumbel = z / exprel(log1p(xi * z))
    return -log_sigma - (1 + xi) * gumbel - exp(-gumbel)


def generalised_pareto(y, log_sigma, xi):
    z = y / exp(log_sigma)
    return -log_sigma - (1 + xi) * z / exprel(log1p(xi * z))


def stretched(z, xi):
    return z * exprel(xi * z)


def log_logistic_tails(y, log_scale, log_shape):
    z = log_hazard_so_far(y, log_scale, log_shape)
    return log_expit(z), log_expit(-z)


def inverse_gaussian(y, log_mu, log_shape):
    return (log_shape - 3 * log(y) - exp(log_shape) * (y / exp(log_mu) - 1) ** 2 / y) / 2 - HALF_LOG_2PI


def is_irregular(*predictors):
    """Below a shape of -1 the density has a pole at the end of the support; at a huge one, at the other end."""
    return not -0.99 < predictors[-1][0] < 3


GEV = Law(
    own_models.gev,
    NORMAL.parameters | {"xi": real(-0.2, 0.35, step=0.2)},
    gev,
    lambda rng, mu, log_sigma, xi: mu + exp(log_sigma) * stretched(rng.gumbel(size=xi.shape), xi),
    is_spike=is_irregular,
    ignores_spikes=True,
)
GENERALISED_PARETO = Law(
    own_models.generalised_pareto,
    {"sigma": positive(0.5, 500), "xi": real(-0.2, 0.5, step=0.2)},
    generalised_pareto,
    lambda rng, log_sigma, xi: exp(log_sigma) * stretched(rng.exponential(size=xi.shape), xi),
    is_spike=is_irregular,
    ignores_spikes=True,
)
LOG_LOGISTIC = replace(
    WEIBULL,
    model=own_models.log_logistic,
    log_density=lambda y, *at: at[1] - log(y) + sum(log_logistic_tails(y, *at)),
    draw=lambda rng, log_scale, log_shape: exp(rng.logistic(log_scale, exp(-log_shape))),
    log_tails=log_logistic_tails,
)
INVERSE_GAUSSIAN = Law(
    own_models.inverse_gaussian,
    {"mu": positive(1, 20), "shape": positive(5, 100)},
    inverse_gaussian,
    lambda rng, log_mu, log_shape: rng.wald(exp(log_mu), exp(log_shape)),
    is_spike=steeper_than(1e8),
)
PROBIT = Law(
    own_models.probit,
    {"eta": real(-1.2, 1.2)},
    lambda y, eta: log_ndtr(np.where(y, eta, -eta)),
    lambda rng, eta: rng.normal(eta) > 0,
    certain_side=if_all_or_none,
    is_concave=True,
)
