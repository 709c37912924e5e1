"""Which maximum a mixture returns, and with what status."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import likecore as lc
from tests.support.checks import close, refused

X = np.random.default_rng(0).normal(np.repeat([0, 6], 60))
TWO = lc.Mixture([lc.Normal()] * 2)


@pytest.mark.parametrize(("count", "width"), [(2, 5), (3, 2), (4, 3), (5, 1)])
def test_far_clusters_are_fitted_one_by_one(count, width):
    rng = np.random.default_rng(count)
    clusters = [rng.normal(40 * c, 1 + c / 4, (30 + 5 * c, width)) for c in range(count)]
    x = rng.permutation(np.concatenate(clusters)) * 1e4 ** np.arange(width)
    fit = lc.fit(lc.Mixture([lc.MultivariateNormal()] * count), x)
    assert_allclose(fit.params["weights"], [len(each) / len(x) for each in clusters], rtol=1e-6)
    assert_allclose(fit.params["mu"] / 1e4 ** np.arange(width), [each.mean(axis=0) for each in clusters], atol=1e-6)


@pytest.mark.parametrize("unit", [-1, 1e-9, 1e60, 1e-60])
def test_results_follow_the_unit(unit):
    plain, scaled = lc.fit(TWO, X), lc.fit(TWO, X * unit)
    assert scaled.loglik == close(plain.loglik - len(X) * np.log(abs(unit)), 1e-12)
    assert_allclose(np.sort(scaled.params["mu"] / unit), plain.params["mu"], atol=1e-6)


@pytest.mark.parametrize("x", [np.round(X), [*X, *[3] * 30], [*X, 15], [*X, 1000], [*X, 20, 20 + 1e-9]])
def test_ties_and_outliers_make_no_spike(x):
    fit = lc.fit(TWO, x)
    assert fit.status == "converged"
    assert fit.params["sigma"].min() > 0.5
    assert fit.loglik > stats.norm.logpdf(x, np.mean(x), np.std(x)).sum()


def test_only_spikes_mean_no_mle():
    with pytest.warns(lc.FitWarning, match="collapses"):
        fit = lc.fit(TWO, [1, 1, 1, 2, 2, 2])
    assert fit.status == "no_mle"
    assert np.isnan(fit.params["mu"]).all()


def test_a_spare_component_has_no_weight_and_no_mean():
    fit = lc.fit(lc.Mixture([lc.Poisson()] * 2), [2] * 30)
    assert fit.status == "boundary"
    assert_allclose([fit.params["mu"], fit.params["weights"]], [[2, np.nan], [1, 0]])


def test_a_component_can_hold_only_spare_zeros():
    x = np.repeat([0, 1, 2, 3, 5], [13, 12, 12, 2, 1])
    rival = np.log(0.047 * (x == 0) + 0.953 * stats.poisson.pmf(x, 1.22)).sum()
    assert lc.fit(lc.Mixture([lc.NegativeBinomial()] * 2), x).loglik >= rival


def test_a_fixed_component_keeps_its_place():
    fit = lc.fit(lc.Mixture([lc.Normal(6, 1), lc.Normal()]), X)
    assert (fit.params["mu"][0], fit.params["sigma"][0], fit.n_params) == (6, 1, 3)
    assert fit.params["mu"][1] == pytest.approx(X[:60].mean(), abs=0.02)


def test_a_component_fixed_at_zero_inflates_the_zeros():
    x = np.repeat([0, 1, 2, 3, 4], [50, 10, 14, 9, 5])
    fit = lc.fit(lc.Mixture([lc.Poisson(0), lc.Poisson()]), x)
    assert [fit.distribution.pmf(0), fit.distribution.mean()] == close([50 / 88, x.mean()], 1e-7)


def test_to_scipy_pickles_like_any_frozen_distribution():
    d = TWO.fix(mu=[0, 3], sigma=[1, 2], weights=[0.3, 0.7])
    assert pickle.loads(pickle.dumps(d.to_scipy())).cdf(1) == d.cdf(1)


@pytest.mark.parametrize(
    ("components", "weights", "text"),
    [
        ([], None, "at least one"),
        ([lc.Normal()] * 2, [0.5, 0.6], "sum of weights must be 1...1.1"),
        ([lc.Normal()] * 2, [0.5, 0.25, 0.25], "2 components...(3,)"),
        ([lc.Normal(), lc.Poisson()], None, "cannot be added to a density"),
        ([lc.Binomial(3), lc.Binomial(4)], None, "same trials"),
        ([lc.MultivariateNormal([0]), lc.MultivariateNormal([0, 0])], None, "differ in shape"),
    ],
)
def test_bad_input(components, weights, text):
    with refused(text):
        lc.Mixture(components, weights)


def test_a_regular_maximum_among_spikes_is_found():
    rng = np.random.default_rng(112)
    x, model = rng.normal(rng.choice([0, 2], 40)), lc.Mixture([lc.Normal()] * 2)
    led = lc.fit(model, x, start={"mu": [0.5, 0.6], "sigma": [0.3, 1.4], "weights": [0.5, 0.5]})
    assert lc.fit(model, x).loglik >= led.loglik - 1e-9


def test_components_are_a_list():
    with pytest.raises(TypeError, match=r"such as \[Normal\(\)\] \* 2"):
        lc.Mixture(lc.Normal(), 2)
