"""The status contract: edges are exact, and a missing maximum is never reported as a number."""

import math
import warnings
from fractions import Fraction
from itertools import combinations_with_replacement

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import likecore as lc
from tests.support.checks import close, vector

NAN = math.nan
optimizers = pytest.mark.parametrize("optimizer", ["newton", "nelder-mead"])


@optimizers
@pytest.mark.parametrize(
    ("model", "x", "estimates", "errors", "loglik"),
    [
        (lc.Poisson(), [0, 0], [0], [NAN], 0),
        (lc.Binomial(4), [0, 0], [0], [NAN], 0),
        (lc.Binomial([4, 9]), [4, 9], [1], [NAN], 0),
        (lc.NegativeBinomial(), [2, 4], [3, 0], [1.5**0.5, NAN], math.log(3**6 / 48) - 6),
        (lc.NegativeBinomial(), [0, 2], [1, 0], [0.5**0.5, NAN], -2 - math.log(2)),
        (lc.NegativeBinomial(), [0, 0], [0, NAN], [NAN, NAN], 0),
        (lc.NegativeBinomial(mu=1), [1, 1], [0], [NAN], -2),
        (lc.NegativeBinomial(mu=0), [0, 0], [NAN], [NAN], 0),
        (lc.NegativeBinomial(dispersion=2), [0, 0], [0], [NAN], 0),
        (lc.BetaBinomial(2), [1, 1], [0.5, 0], [0.25, NAN], math.log(1 / 4)),
        (lc.BetaBinomial(2), [0, 1, 1, 2], [0.5, 0], [32**-0.5, NAN], math.log(1 / 64)),
        (lc.BetaBinomial(5), [0, 0, 0, 5], [0.25, 1], [(3 / 64) ** 0.5, NAN], math.log(27 / 256)),
        (lc.BetaBinomial(5), [0, 0], [0, NAN], [NAN, NAN], 0),
        (lc.BetaBinomial(5), [5, 5], [1, NAN], [NAN, NAN], 0),
        (lc.BetaBinomial(1), [0, 1], [0.5, NAN], [8**-0.5, NAN], math.log(1 / 4)),
        (lc.BetaBinomial(5, p=0.5), [0, 0], [1], [NAN], math.log(1 / 4)),
    ],
    ids=str,
)
def test_boundary(model, x, estimates, errors, loglik, optimizer):
    fit = lc.fit(model, x, optimizer=optimizer)
    assert fit.status is lc.Status.BOUNDARY
    assert_array_equal(vector(fit.params), estimates)
    assert_allclose(vector(fit.se), errors, rtol=1e-12)
    assert fit.loglik == close(loglik)
    assert fit.distribution.logpmf(x).sum() == close(loglik)
    assert ("cannot identify" in fit.message) == np.isnan(estimates).any()
    assert_array_equal(np.isnan(vector(fit.confint(method="wald"))).all(axis=1), np.isnan(errors))


@optimizers
@pytest.mark.parametrize(
    ("model", "x"),
    [
        *[(family(), x) for family in (lc.Normal, lc.Gamma, lc.Weibull) for x in ([2.5], [0.1] * 7, [1e300] * 3)],
        (lc.Normal(mu=2), [2, 2]),
        (lc.Weibull(scale=2), [2, 2]),
        (lc.Gamma(), lc.FrequencyTable({1.5: 9, 2.5: 0})),
        (lc.Binomial(0), [0, 0]),
        (lc.BetaBinomial(0), [0, 0]),
    ],
    ids=str,
)
def test_no_mle(model, x, optimizer):
    with pytest.warns(lc.FitWarning, match="no_mle") as caught:
        fit = lc.fit(model, x, optimizer=optimizer)
    assert (fit.status, len(caught), caught[0].filename) == ("no_mle", 1, __file__)
    assert np.isnan([*fit.params.values(), *fit.se.values(), *fit.cov.flat, fit.loglik, fit.aic]).all()
    with pytest.raises(ValueError, match="no distribution"):
        _ = fit.distribution


@pytest.mark.parametrize("model", [lc.Normal(mu=1), lc.Gamma(scale=1), lc.Gamma(shape=1), lc.Weibull(scale=1)], ids=str)
def test_a_fixed_parameter_gives_equal_values_a_maximum(model):
    assert lc.fit(model, [2.0, 2.0]).status == "converged"


@pytest.mark.parametrize("family", [lc.Normal, lc.Gamma, lc.Weibull])
def test_values_one_ulp_apart_have_a_maximum(family):
    assert lc.fit(family(), [1.0, 1.0 + 2**-52] * 3).status == "converged"


def test_an_estimate_that_overflows_is_not_converged():
    with pytest.warns(lc.FitWarning, match="not_converged.*last point"):
        fit = lc.fit(lc.Gamma(shape=1e-10), [1e305, 2e305])
    assert fit.status == "not_converged"
    assert np.isnan([fit.params["scale"], fit.se["scale"], fit.loglik]).all()


def mean_and_variance(x):
    mean = Fraction(sum(x), len(x))
    return mean, Fraction(sum(each * each for each in x), len(x)) - mean**2


def test_the_negative_binomial_is_interior_exactly_when_overdispersed():
    samples = list(combinations_with_replacement(range(7), 9))
    excess = np.array([variance - mean for mean, variance in map(mean_and_variance, samples)])
    assert (excess == 0).sum() > 10
    assert_array_equal(
        lc.fit_many(lc.NegativeBinomial(), samples).status, np.where(excess > 0, "converged", "boundary")
    )


def test_the_beta_binomial_is_interior_exactly_when_overdispersed():
    samples = [x for x in combinations_with_replacement(range(7), 9) if set(x) - {0, 6}]
    excess = np.array([variance - mean * (1 - mean / 6) for mean, variance in map(mean_and_variance, samples)])
    assert (excess == 0).sum() > 10
    assert_array_equal(lc.fit_many(lc.BetaBinomial(6), samples).status, np.where(excess > 0, "converged", "boundary"))


@pytest.mark.parametrize("root", [3, 1000, 10**6])
def test_a_tie_of_variance_and_mean_is_decided_exactly(root):
    tie, wider = [root**2 - root, root**2 + root], [root**2 - root - 1, root**2 + root + 1]
    assert lc.fit(lc.NegativeBinomial(), tie).params == {"mu": root**2, "dispersion": 0}
    assert lc.fit(lc.NegativeBinomial(), wider).status == "converged"


def test_the_highest_of_several_maxima_is_returned():
    """Big rows that agree pull rho to 0, and small rows of all or nothing pull it to 1."""
    rng = np.random.default_rng(1)
    p, size = np.linspace(0.02, 0.98, 49)[:, None, None], np.geomspace(1e-2, 1e6, 60)[:, None]
    multimodal = 0
    for _ in range(40):
        big, small = rng.choice([100, 1000, 5000]), rng.integers(3, 9)
        trials = np.repeat([big, small], [rng.integers(2, 6), rng.integers(3, 14)])
        x = np.where(trials == big, rng.binomial(big, 0.5, len(trials)), small * rng.integers(0, 2, len(trials)))
        profile = stats.betabinom.logpmf(x, trials, p * size, (1 - p) * size).sum(axis=-1).max(axis=0)
        rises = np.diff([-np.inf, *profile, -np.inf]) > 0
        multimodal += (rises[:-1] & ~rises[1:]).sum() > 1
        assert lc.fit(lc.BetaBinomial(trials), x).loglik >= profile.max() - 1e-7, (trials, x)
    assert multimodal >= 10


@pytest.mark.parametrize("model", [lc.StudentT(df=3), lc.GEV()], ids=str)
@pytest.mark.parametrize("digits", [14, 15])
def test_values_that_differ_in_their_last_digits_are_not_denied_a_maximum(model, digits):
    x = 0.7 + 10.0**-digits * stats.norm.ppf((np.arange(20) + 0.5) / 20)
    assert lc.fit(model, (x - 0.7) * 10.0**digits).status == "converged"
    with warnings.catch_warnings(action="ignore", category=lc.FitWarning):
        assert lc.fit(model, x).status in ("converged", "not_converged")
