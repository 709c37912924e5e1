"""Functions of parameters that are estimated at a kink or an end of the support."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

import likecore as lc
from tests.inference.known_answers import own_families

LOSSES = stats.pareto.rvs(2.5, scale=3, size=(3, 100), random_state=1)
ERRORS = stats.laplace.rvs(1, 2, size=(2, 51), random_state=1)
CUT = stats.chi2.ppf(0.95, 1)


def quantile_with_known_end(x, p):
    """A shifted exponential's: the standard error and the profile interval."""
    excess = -np.log1p(-p) * (x.mean() - x.min())
    ratios = [
        optimize.brentq(lambda r: 2 * len(x) * (np.log(r) + 1 / r - 1) - CUT, *ends) for ends in [(0.1, 1), (1, 9)]
    ]
    return excess / np.sqrt(len(x)), x.min() + excess * np.array(ratios)


@pytest.mark.parametrize("model", [lc.Laplace(), own_families.laplace()], ids=repr)
def test_a_kink_is_not_taken_as_known(model):
    def upper(d):
        mu, scale = d.parameters.values()
        return mu + scale / 4

    fit = lc.fit(model, ERRORS[0])
    assert np.isnan([fit.derive(upper).se, *fit.derive(upper).confint(method="wald")]).all()
    assert np.isnan(lc.fit_many(model, ERRORS).derive(upper).se).all()
    scale = abs(ERRORS[0] - np.median(ERRORS[0])).mean()
    assert_allclose(fit.derive(lambda d: 2 * list(d.parameters.values())[1]).se, 2 * scale / np.sqrt(51), 1e-6)


def test_a_kink_keeps_its_profile_interval():
    x = ERRORS[0]

    def excess(mu):
        return 2 * len(x) * np.log(abs(x - mu).sum() / abs(x - np.median(x)).sum()) - CUT

    ends = [optimize.brentq(excess, np.median(x), far) for far in (-9, 9)]
    assert_allclose(lc.fit(lc.Laplace(), x).derive(lambda d: 2 * d.mu).confint(), 2 * np.array(ends), 1e-5)


@pytest.mark.parametrize("method", ["profile", "wald"])
@pytest.mark.parametrize(
    ("model", "function"),
    [
        (lc.Pareto(), lambda d: d.ppf(0.01)),
        (lc.Pareto(), lambda d: d.sf(LOSSES[0].min() - 1e-3)),
        (lc.Shifted(lc.Exponential()), lambda d: d.ppf(0.1)),
        (lc.Uniform(), lambda d: d.mean()),
        (own_families.pareto(), lambda d: d.least * 1.01 ** (1 / d.a)),
    ],
)
def test_what_rests_on_an_end_is_refused(model, function, method):
    derived = lc.fit(model, LOSSES[0]).derive(function)
    with pytest.warns(lc.FitWarning, match="end of the support.*fix it"):
        assert np.isnan([derived.se, *derived.confint(method=method)]).all()


@pytest.mark.parametrize("model", [lc.Shifted(lc.Exponential()), own_families.delayed()], ids=repr)
def test_a_negligible_end_is_held_at_its_estimate(model):
    def quantiles(d):
        return d.parameters["shift" if "shift" in d.parameters else "delay"] - d.scale * np.log([0.99, 0.01])

    se, ends = zip(*(quantile_with_known_end(x, 0.99) for x in LOSSES), strict=True)
    one, many = lc.fit(model, LOSSES[0]).derive(quantiles), lc.fit_many(model, LOSSES).derive(quantiles)
    assert_allclose(one.se, [np.nan, se[0]], 1e-6)
    assert_allclose(many.se, np.column_stack([np.full(3, np.nan), se]), 1e-6)
    with pytest.warns(lc.FitWarning, match="end of the support"):
        intervals = np.array(one.confint()), np.array(many.confint())
    assert_allclose(intervals[0].T, [[np.nan, np.nan], ends[0]], 1e-6)
    assert_allclose(intervals[1].T, [np.full((3, 2), np.nan), ends], 1e-6)


def test_an_end_with_covariates_is_never_negligible():
    design = np.column_stack([np.ones(100), np.linspace(0, 1, 100)])
    fit = lc.fit(lc.Pareto(), LOSSES[0], predictors={"scale": design})
    first = next(name for name in fit.params if name != "shape")
    derived = fit.derive(lambda d: d.parameters[first] + 9 / d.parameters["shape"])
    with pytest.warns(lc.FitWarning, match="end of the support"):
        assert np.isnan([derived.se, *derived.confint()]).all()
    assert_allclose(fit.derive(lambda d: 2 * d.parameters["shape"]).se, fit.params["shape"] / 5, 1e-5)


def test_a_shape_below_a_half_warns_of_its_intervals_and_tests():
    x = stats.genextreme.rvs([[0.7], [0.1]], size=(2, 300), random_state=1)
    fit, fits = lc.fit(lc.GEV(), x[0]), lc.fit_many(lc.GEV(), x)
    null = lc.fit(lc.Gumbel(), x[0])
    for ask in (fit.confint, fits.confint, lambda: fit.test(xi=-0.6), lambda: lc.lr_test(null, fit)):
        with pytest.warns(lc.FitWarning, match="xi is below -0.5"):
            ask()
    with pytest.warns(lc.FitWarning, match="in 1 of 2 fits"):
        fits.derive(lambda d: d.median()).confint(method="wald")
    assert np.isfinite(fits[1].confint("xi")["xi"]).all()
