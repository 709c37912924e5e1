"""The models that are fuzzed, each with its data, its theory and its rival."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

import likecore as lc
from tests.families.fuzz import draws, laws, theory
from tests.families.fuzz.draws import decades, usual_or_extreme


class Case(NamedTuple):
    model: Callable
    draw: Callable
    allowed: Callable  # from the columns and the fixed parameters
    law: laws.Law
    fix: Callable = lambda rng, x: {}
    share: float = 1  # of the number of sets
    predicted: str | None = None


def near_the_data(rng, x):
    """One of the values, exactly or within a few decades."""
    return x[0, 0] * rng.choice([1, decades(rng, -3, 3)])


def a_size(rng, x):
    return abs(near_the_data(rng, x)) or 1.0


def a_shape(rng, x):
    return float(usual_or_extreme(rng, (-1, 1), (-4, 8)))


def a_chance(rng, x):
    p = float(usual_or_extreme(rng, (-1, -0.3), (-12, -0.3)))
    return rng.choice([p, 1 - p])


def a_correlation(rng, x):
    return rng.choice([-1, 1]) * (1 - float(usual_or_extreme(rng, (-1, 0), (-8, 0))))


def a_covariance(rng, x):
    sizes = np.where(x[0, 0] == 0, 1, abs(x[0, 0])).clip(1e-60, 1e60)
    return np.outer(sizes, sizes) * (np.eye(len(sizes)) + rng.uniform(0, 9))


def some_df(rng, x):
    return rng.choice([0.5, 1, 2, 4, decades(rng, -0.5, 6)])


def fixing(family, allowed, **choosers):
    def fix(rng, x):
        return {name: choose(rng, x) for name, choose in choosers.items()}

    case = FAMILIES[family]
    return {f"{family}-{'-'.join(choosers)}": case._replace(allowed=allowed, fix=fix, share=case.share / 10)}


FAMILIES = {
    "Poisson": Case(lc.Poisson, draws.counts, theory.poisson, laws.POISSON),
    "Binomial": Case(lc.Binomial, draws.successes, theory.binomial, laws.BINOMIAL),
    "NegativeBinomial": Case(lc.NegativeBinomial, draws.counts, theory.negative_binomial, laws.NEGATIVE_BINOMIAL),
    "BetaBinomial": Case(lc.BetaBinomial, draws.successes, theory.beta_binomial, laws.BETA_BINOMIAL),
    "Normal": Case(lc.Normal, draws.reals, theory.unless_constant, laws.NORMAL),
    "LogNormal": Case(lc.LogNormal, draws.positives, theory.unless_constant, laws.LOG_NORMAL),
    "Exponential": Case(lc.Exponential, draws.waits, partial(theory.unless_all_at, value=0), laws.EXPONENTIAL),
    "Gamma": Case(lc.Gamma, draws.positives, theory.unless_constant, laws.GAMMA),
    "Weibull": Case(lc.Weibull, draws.positives, theory.unless_constant, laws.WEIBULL),
    "Beta": Case(lc.Beta, draws.proportions, theory.unless_constant, laws.BETA),
    "StudentT": Case(lc.StudentT, draws.moderate_reals, theory.student_t, laws.STUDENT_T),
    "Multinomial": Case(lc.Multinomial, draws.cells, theory.multinomial, laws.MULTINOMIAL),
    "BivariateNormal": Case(lc.BivariateNormal, draws.pairs, theory.multivariate_normal, laws.BIVARIATE_NORMAL),
    "MultivariateNormal": Case(
        lc.MultivariateNormal, draws.vectors, theory.multivariate_normal, laws.MULTIVARIATE_NORMAL
    ),
}
PARTLY_FIXED = {
    **fixing("NegativeBinomial", theory.negative_binomial_of_known_mean, mu=a_size),
    **fixing("NegativeBinomial", theory.poisson, dispersion=lambda rng, x: 1 / a_shape(rng, x)),
    **fixing("BetaBinomial", theory.beta_binomial, p=a_chance),
    **fixing("BetaBinomial", theory.binomial, rho=a_chance),
    **fixing("Normal", lambda x, mu: theory.unless_all_at(x, mu), mu=near_the_data),
    **fixing("Normal", theory.always, sigma=lambda rng, x: abs(x).max() * decades(rng, -20, 3) or 1.0),
    **fixing("LogNormal", theory.always, mu=lambda rng, x: rng.normal(0, 100)),
    **fixing("LogNormal", theory.always, sigma=a_shape),
    **fixing("Gamma", theory.always, shape=a_shape),
    **fixing("Gamma", theory.always, scale=a_size),
    **fixing("Weibull", theory.always, shape=a_shape),
    **fixing("Weibull", lambda x, scale: theory.unless_all_at(x, scale), scale=a_size),
    **fixing("Beta", theory.always, a=a_shape),
    **fixing("Beta", theory.always, b=a_shape),
    **fixing("StudentT", theory.student_t_of_known_df, df=some_df),
    **fixing("StudentT", theory.in_moderate_units(theory.to_eleven_digits(theory.always)), df=some_df, sigma=a_size),
    **fixing("BivariateNormal", theory.bivariate_normal_of_known_rho, rho=a_correlation),
    **fixing(
        "BivariateNormal",
        lambda x, mu1, mu2: theory.multivariate_normal(x, mu=[mu1, mu2]),
        mu1=lambda rng, x: near_the_data(rng, x)[0],
        mu2=lambda rng, x: near_the_data(rng, x)[1],
    ),
    **fixing("MultivariateNormal", theory.multivariate_normal, mu=near_the_data),
    **fixing("MultivariateNormal", theory.in_moderate_units(theory.always), cov=a_covariance),
}

composed = partial(Case, share=0.02)


def regression(model, draw, allowed, law, name, link, **fixed):
    return composed(model, draw, allowed, laws.regression(law, name, link), lambda rng, x: fixed, predicted=name)


COMPOSED = {
    "ZeroInflated-Poisson": composed(
        lambda: lc.ZeroInflated(lc.Poisson()),
        draws.counts,
        theory.zero_inflated_poisson,
        laws.zero_inflated(laws.POISSON),
    ),
    "ZeroInflated-NegativeBinomial": composed(
        lambda: lc.ZeroInflated(lc.NegativeBinomial()),
        draws.counts,
        theory.zero_inflated_negative_binomial,
        laws.zero_inflated(laws.NEGATIVE_BINOMIAL),
    ),
    "Truncated-Poisson": composed(
        lambda: lc.Truncated(lc.Poisson(), low=1),
        draws.positive_counts,
        theory.poisson_without_zero,
        laws.POISSON_WITHOUT_ZERO,
    ),
    "Truncated-Normal": composed(
        lambda: lc.Truncated(lc.Normal(), low=0),
        draws.moderate_positives,
        theory.normal_above_zero,
        laws.NORMAL_ABOVE_ZERO,
    ),
    "Censored-Exponential": composed(lc.Exponential, draws.lifetimes, theory.censored_scale, laws.CENSORED_EXPONENTIAL),
    "Censored-Weibull": composed(lc.Weibull, draws.lifetimes, theory.censored_shape_and_scale, laws.CENSORED_WEIBULL),
    "Censored-LogNormal": composed(
        lc.LogNormal, draws.lifetimes, theory.censored_shape_and_scale, laws.CENSORED_LOG_NORMAL
    ),
    "regression-Poisson": regression(lc.Poisson, draws.counts_on_a_line, theory.log_linear, laws.POISSON, "mu", "log"),
    "regression-NegativeBinomial": regression(
        lc.NegativeBinomial,
        draws.counts_on_a_line,
        partial(theory.log_linear, exists=theory.EXISTS),
        laws.NEGATIVE_BINOMIAL,
        "mu",
        "log",
    ),
    "regression-Binomial": regression(
        lc.Binomial,
        draws.bits_on_a_line,
        lambda x, z, trials: theory.logistic(x, z),
        laws.BINOMIAL,
        "p",
        "logit",
        trials=1,
    ),
    "regression-Normal": regression(
        lc.Normal, draws.reals_on_a_line, theory.unless_on_a_line, laws.NORMAL, "mu", "identity"
    ),
    "regression-Weibull": regression(
        lc.Weibull,
        draws.positives_on_a_line,
        lambda x, z: theory.unless_on_a_line(np.log(x), z),
        laws.WEIBULL,
        "scale",
        "log",
    ),
}
CASES = FAMILIES | PARTLY_FIXED | COMPOSED
