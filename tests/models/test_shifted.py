"""Families whose support starts at an unknown shift."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

import likecore as lc
from tests.families.registry import BUILT_IN
from tests.support import exact, exact_tails
from tests.support.checks import assert_same_matrix

GRID = (np.arange(40) + 0.5) / 40
POINTS = {"Weibull": (1.8, 2), "Gamma": (0.6, 3), "Gompertz": (0.5, 0.2), "InverseGaussian": (3, 0.5)}


@pytest.mark.parametrize("name", POINTS)
def test_derivatives_of_exact_and_censored_rows(name):
    family = BUILT_IN[name]
    point = dict(zip(family.names, POINTS[name], strict=True)) | {"shift": -1.5}
    lower, upper = [0.3, 1, -np.inf, -1, -4, -3], [0.3, np.inf, 0.5, 2, 1, np.inf]

    def loglik(shift, **own):
        def cdf(x):
            return exact.mp.exp(family.log_tails(x - shift, **own)[0]) if shift < x < np.inf else int(x > shift)

        ranges = zip(lower[1:], upper[1:], strict=True)
        return family.log_density(0.3 - shift, **own) + sum(exact.mp.log(cdf(b) - cdf(a)) for a, b in ranges)

    with exact_tails.mp.workdps(130):
        value, score, hessian = exact.derivatives(loglik, point, list(point))
    likelihood = lc.Likelihood(lc.Shifted(family.model()), lc.Censored(lower, upper))
    assert likelihood.loglik(**point) == pytest.approx(value, rel=1e-12)
    assert_allclose(likelihood.score(**point), score, rtol=1e-9)
    assert_same_matrix(likelihood.observed_information(**point), -hessian, 1e-8)


@pytest.mark.parametrize(
    ("model", "law", "shape"),
    [(lc.Weibull(), stats.weibull_min, 1.4), (lc.Weibull(), stats.weibull_min, 12), (lc.Gamma(), stats.gamma, 40)],
)
@pytest.mark.parametrize(("offset", "unit"), [(0, 1), (1e6, 1), (3e-9, 1e-9)])
def test_the_regular_maximum(model, law, shape, offset, unit):
    x = law.ppf(GRID, shape)

    def loss(log_gap):
        y = x - x[0] + np.exp(log_gap)
        return -law.logpdf(y, *law.fit(y, floc=0, optimizer=tight)).sum()

    def tight(function, start, args, disp):
        return optimize.fmin(function, start, args, xtol=1e-8, ftol=1e-12, disp=disp)

    fit = lc.fit(lc.Shifted(model), offset + unit * x)
    log_gap = np.log(x[0] - (fit.params["shift"] - offset) / unit)
    assert fit.status == "converged"
    assert fit.loglik + 40 * np.log(unit) == pytest.approx(-loss(log_gap), abs=1e-6)
    assert loss(log_gap) < min(loss(log_gap - 0.02), loss(log_gap + 0.02))


def test_a_peak_far_below_the_data():
    x = stats.weibull_min.ppf(GRID, 400)
    fit = lc.fit(lc.Shifted(lc.Weibull()), x)
    assert fit.status == "converged"
    assert fit.loglik > stats.gumbel_l.logpdf(x, *stats.gumbel_l.fit(x)).sum()  # the limit as the shift falls


@pytest.mark.parametrize("x", [stats.gamma.ppf(GRID, 0.6), -stats.gamma.ppf(GRID, 3)], ids=["pole", "left-skewed"])
def test_a_profile_with_no_peak_has_no_mle(x):
    with pytest.warns(lc.FitWarning):
        assert lc.fit(lc.Shifted(lc.Gamma()), x).status == "no_mle"


@pytest.mark.parametrize("model", [lc.Exponential(), lc.Weibull(shape=1)], ids=repr)
def test_an_exponential_starts_at_the_least_value(model):
    fit = lc.fit(lc.Shifted(model), [3, 4, 6, 11])
    assert (fit.status, fit.params) == ("boundary", {"scale": pytest.approx(3), "shift": 3})
    fit = lc.fit(lc.Shifted(model), lc.Censored.right([1, 3, 4, 6, 11], [0, 1, 1, 0, 1]))
    assert (fit.status, fit.params) == ("boundary", pytest.approx({"scale": 4, "shift": 3}, rel=1e-6))


def test_the_information_of_a_gamma():
    for shape, corner in [(5, 1 / 12), (1.5, np.nan)]:
        found = lc.Likelihood(lc.Shifted(lc.Gamma()), [9]).expected_information(shape=shape, scale=2, shift=1)
        assert found[2, 2] == pytest.approx(corner, rel=1e-9, nan_ok=True)


def test_a_fixed_shift_must_leave_the_data_above_it():
    with pytest.raises(ValueError, match="position 1"):
        lc.fit(lc.Shifted(lc.Weibull(), 3), [4, 2, 6, 9])


def test_the_plain_family_is_nested_at_shift_0():
    x = stats.weibull_min.ppf(GRID, 2.5, 1)
    plain, shifted = lc.fit(lc.Weibull(), x), lc.fit(lc.Shifted(lc.Weibull()), x)
    assert lc.lr_test(plain, shifted).pvalue == pytest.approx(stats.chi2.sf(2 * (shifted.loglik - plain.loglik), 1))


@pytest.mark.parametrize("model", [lc.Normal(), lc.Poisson(), lc.Beta(), lc.Tweedie(), lc.Truncated(lc.Gamma(), 1)])
def test_only_a_positive_density_is_shifted(model):
    with pytest.raises(ValueError, match="from 0 upwards"):
        lc.Shifted(model)
