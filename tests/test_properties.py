"""On generated samples, a fit always ends well, and an independent optimiser cannot better it."""

import warnings

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, special, stats

import likecore as lc

quick = settings(derandomize=True, database=None, deadline=None, max_examples=20)
thorough = settings(quick, max_examples=100)


def counts(most):
    return st.lists(st.integers(0, 9) | st.integers(0, most), min_size=1, max_size=20)


def litters(most):
    rows = st.integers(1, most).flatmap(lambda trials: st.tuples(st.integers(0, trials), st.just(trials)))
    return st.lists(rows, min_size=1, max_size=12).map(np.transpose)


def positives(span):
    return st.lists(st.floats(1 / span, span), min_size=2, max_size=20, unique=True)


def assert_unbeaten(fit, log_density, start):
    """The box keeps SciPy's own rounding below the margin."""
    with np.errstate(all="ignore"):
        best = optimize.minimize(
            lambda point: min(-log_density(*point).sum(), 1e300),
            np.clip(start, -10, 10),
            method="Nelder-Mead",
            bounds=[(-11, 11)] * 2,
        )
    assert fit.loglik >= -best.fun - 1e-7


@thorough
@given(counts(2**53))
def test_the_negative_binomial_always_has_a_maximum(x):
    assert lc.fit(lc.NegativeBinomial(), x).status in ("converged", "boundary")


@thorough
@given(litters(10**9))
def test_the_beta_binomial_always_has_a_maximum(rows):
    assert lc.fit(lc.BetaBinomial(rows[1]), rows[0]).status in ("converged", "boundary")


@thorough
@given(st.sampled_from([lc.Normal(), lc.Gamma(), lc.Weibull()]), positives(1e100))
def test_distinct_values_always_have_a_maximum(model, x):
    assert lc.fit(model, x).status == "converged"


@thorough
@given(
    st.sampled_from([lc.NegativeBinomial(), lc.BetaBinomial(2**53), lc.Normal(), lc.Gamma(), lc.Weibull()]),
    st.lists(st.floats() | st.integers(0, 2**53), max_size=6),
)
def test_any_numbers_give_estimates_or_a_warning(model, x):
    with warnings.catch_warnings(record=True, action="always") as caught:
        fit = lc.fit_many(model, [x])[0]
    assert fit.message
    assert np.isfinite(fit.loglik) == (fit.status in ("converged", "boundary")) == (not caught)


@quick
@given(counts(1000))
def test_no_higher_negative_binomial(x):
    def log_density(log_mu, log_size):
        return stats.nbinom.logpmf(x, np.exp(log_size), special.expit(log_size - log_mu))

    assert_unbeaten(lc.fit(lc.NegativeBinomial(), x), log_density, [np.log1p(np.mean(x)), 0.5])


@quick
@given(litters(300))
def test_no_higher_beta_binomial(rows):
    fit = lc.fit(lc.BetaBinomial(rows[1]), rows[0])
    assert_unbeaten(fit, lambda *logs: stats.betabinom.logpmf(*rows, *np.exp(logs)), [0.5, 0.5])


@quick
@given(st.sampled_from([(lc.Gamma(), stats.gamma), (lc.Weibull(), stats.weibull_min)]), positives(1e3))
def test_no_higher_shape_and_scale(pair, x):
    model, law = pair
    assert_unbeaten(lc.fit(model, x), lambda a, b: law.logpdf(x, np.exp(a), scale=np.exp(b)), [0.5, np.log(np.mean(x))])
