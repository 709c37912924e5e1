"""Arrays of mixtures, and so the distribution of a batch of them. Expected values are weighted sums of SciPy's."""

import pickle

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from scipy import stats

import likecore as lc

pytestmark = pytest.mark.filterwarnings("ignore::likecore.ApproximationWarning", "ignore::likecore.FitWarning")

CENTRES = np.array([4.0, 6, 9])
SHARES = np.array([0.2, 0.5, 0.7])
WEIGHTS = np.column_stack([SHARES, 1 - SHARES])
PAIRS = {
    "alike": ([lc.Normal(0, 1), lc.Normal(CENTRES, 2)], [stats.norm(0, 1), stats.norm(CENTRES, 2)]),
    "unlike": ([lc.Exponential(1), lc.Gamma(CENTRES, 2)], [stats.expon(), stats.gamma(CENTRES, scale=2)]),
    "counts": ([lc.Poisson(1), lc.Poisson(CENTRES)], [stats.poisson(1), stats.poisson(CENTRES)]),
}
ROWS = lc.Mixture(PAIRS["alike"][0], WEIGHTS).rvs((150, 3), rng=1).T


def mixed(values):
    first, second = values
    return SHARES * first + (1 - SHARES) * second


@pytest.mark.parametrize(("components", "twins"), PAIRS.values(), ids=PAIRS)
def test_parameters_and_weights_broadcast(components, twins):
    mixture, x = lc.Mixture(components, WEIGHTS), np.array([[1.0], [3], [8]])
    density = "pmf" if hasattr(mixture, "pmf") else "pdf"
    for method in density, "cdf", "sf":
        expected = mixed(getattr(each, method)(x) for each in twins)
        assert_allclose(getattr(mixture, method)(x), expected)
        assert_allclose(getattr(mixture.to_scipy(), method)(x), expected)
    assert_allclose(mixture.ppf(mixed(each.cdf(x) for each in twins) - 1e-12), np.tile(x, 3), rtol=1e-6)
    mean = mixed(each.mean() for each in twins)
    assert_allclose(mixture.mean(), mean)
    assert_allclose(mixture.var(), mixed(each.moment(2) for each in twins) - mean**2)
    first = SHARES * getattr(twins[0], density)(x) / getattr(mixture, density)(x)
    assert_allclose(mixture.membership(x)[..., 0], first)
    assert_allclose((mixture.rvs((40_000, 3), rng=1) <= 3).mean(axis=0), mixture.cdf(3), atol=0.01)
    assert pickle.loads(pickle.dumps(mixture)) == mixture
    with pytest.raises(ValueError, match="must be one number"):
        lc.fit(mixture.fix(weights=None), [1, 2, 3])


def test_wrappers_hold_arrays_of_mixtures():
    components, twins = PAIRS["counts"]
    mixture, x = lc.Mixture(components, WEIGHTS), np.array([[1], [3], [8]])
    chances, zeros = (mixed(each.pmf(at) for each in twins) for at in (x, 0))
    for wrapped, expected in [
        (lc.Truncated(mixture, low=1), chances / (1 - zeros)),
        (lc.ZeroInflated(mixture, 0.25), 0.75 * chances),
    ]:
        assert_allclose(wrapped.pmf(x), expected)
        assert_allclose(wrapped.cdf(x) - wrapped.cdf(x - 1), expected)
        assert_allclose((wrapped.rvs((40_000, 3), rng=1) == 3).mean(axis=0), expected[1], atol=0.01)


def test_a_reparameterized_mixture_broadcasts():
    model = lc.Mixture([lc.Exponential(1), lc.Gamma(scale=2)], [0.25, 0.75])
    mixture = model.reparameterize(params={"m": lc.POSITIVE}, **{"1.shape": lambda m: m / 2}).fix(m=CENTRES)
    expected = 0.25 * stats.expon.cdf(3) + 0.75 * stats.gamma.cdf(3, CENTRES / 2, scale=2)
    assert_allclose(mixture.cdf(3), expected)
    assert_allclose((mixture.rvs((40_000, 3), rng=1) <= 3).mean(axis=0), expected, atol=0.01)


def test_the_component_axis_comes_before_a_values_own():
    means = np.column_stack([CENTRES, -CENTRES])
    parts = [lc.MultivariateNormal([0, 0], np.eye(2)), lc.MultivariateNormal(means, 4 * np.eye(2))]
    mixture = lc.Mixture(parts, WEIGHTS)
    assert mixture.mu.shape == (3, 2, 2)
    assert_allclose(mixture.fix(mu=mixture.mu.tolist()).mean(), (1 - SHARES[:, None]) * means)
    densities = stats.norm.pdf(1) ** 2, stats.norm.pdf(1, means, 2).prod(axis=1)
    assert_allclose(mixture.pdf([1, 1]), mixed(densities))
    assert_allclose(mixture.cov()[:, 0, 1], -SHARES * (1 - SHARES) * CENTRES**2)
    assert_allclose(mixture.rvs((40_000, 3), rng=1).mean(axis=0), mixture.mean(), atol=0.1)


def test_tables_are_mixed_cell_by_cell():
    p = np.array([[[0.1, 0.9], [0.5, 0.5]], [[0.3, 0.7], [0.8, 0.2]]])
    mixture = lc.Mixture([lc.ProductMultinomial([10, 10], each) for each in p], WEIGHTS)
    assert_allclose(mixture.fix(p=p).mean(), 10 * np.tensordot(WEIGHTS, p, 1))
    chances = (stats.binom.pmf([2, 6], 10, each[:, 0]).prod() for each in p)
    assert_allclose(mixture.pmf([[2, 8], [6, 4]]), mixed(chances))


def test_values_that_do_not_go_together_are_refused():
    with pytest.raises(ValueError, match="values of mu do not broadcast"):
        lc.Mixture([lc.Poisson([1, 2]), lc.Poisson([1, 2, 3])])
    means = pd.Series([1.0, 2], list("ab"))
    with pytest.raises(ValueError, match="another order"):
        lc.Mixture([lc.Poisson(means), lc.Poisson(means[::-1])])
    with pytest.raises(ValueError, match="another order"):
        lc.Mixture([lc.Poisson(means), lc.Poisson(5)], [0.5, 0.5]).pmf(means[::-1])
    with pytest.raises(ValueError, match=r"a fixed weights must have shape \(2,\)"):
        lc.fit(lc.Mixture([lc.Poisson()] * 2, WEIGHTS), [1, 2, 9])


@pytest.mark.parametrize("second", [lc.Normal(), lc.Logistic()])
def test_a_batch_has_each_samples_mixture(second):
    fits = lc.fit_many(lc.Mixture([lc.Normal(), second]), np.vstack([ROWS, ROWS * np.nan]).reshape(2, 3, -1))
    weights, fitted = fits.params["weights"], fits.distribution
    tails = [part.to_scipy().sf(2) for part in fits[1].distribution.components]
    assert fitted.sf(2)[0, 1] == pytest.approx(weights[0, 1] @ tails)
    assert_allclose(fitted.cdf(fitted.ppf(0.9))[0], 0.9)
    for values in fitted.mean(), fitted.std(), fitted.pdf(2), fitted.ppf(0.9), fitted.membership(2)[..., 0]:
        assert np.isnan(values).tolist() == [[False] * 3, [True] * 3]


def test_a_derived_function_gets_all_the_mixtures_at_once():
    calls = []
    derived = lc.fit_many(lc.Mixture([lc.Normal()] * 2), np.tile(ROWS, (100, 1))).derive(
        lambda d: calls.append(d) or d.mean()
    )
    assert_allclose(derived.estimate[:3], ROWS.mean(axis=1))
    assert_allclose(derived.se[:3], ROWS.std(axis=1) / np.sqrt(150), rtol=1e-5)
    assert len(calls) < 50


FIXED = {
    "one component": lambda value: lc.Mixture([lc.Normal(), lc.Normal(mu=value)]),
    "both": lambda value: lc.Mixture([lc.Normal(mu=0), lc.Normal(mu=value)]),
    "unlike": lambda value: lc.Mixture([lc.Logistic(), lc.Normal(mu=value)]),
    "weights": lambda value: lc.Mixture([lc.Normal()] * 2, np.stack([value / 12, 1 - value / 12], axis=-1)),
    "wrapped": lambda value: lc.Truncated(lc.Mixture([lc.Normal(), lc.Normal(mu=value)]), low=-5),
}


@pytest.mark.parametrize("model", FIXED.values(), ids=FIXED)
def test_a_component_has_a_fixed_value_for_each_sample(model):
    singles = [lc.fit(model(value), row) for value, row in zip(CENTRES, ROWS, strict=True)]
    name = list(singles[0].params)[1]
    for fits in lc.fit_many(model(CENTRES[:, None]), ROWS), lc.fit_many(model(CENTRES), ROWS.T, axis=0):
        assert [fit.model for fit in fits] == [fit.model for fit in singles]
        assert_allclose(fits.loglik, [fit.loglik for fit in singles])
        assert_allclose(fits.distribution.sf(3), [fit.distribution.sf(3) for fit in singles], rtol=1e-6)
        assert_allclose(fits.derive(lambda d: d.sf(3)).se, [fit.derive(lambda d: d.sf(3)).se for fit in singles], 1e-5)
    assert_allclose(fits.confint(name)[name][0], [fit.confint(name)[name][0] for fit in singles], rtol=1e-5)
    options = {"n_resamples": 19, "rng": 1}
    assert_allclose(fits.gof("ks", **options).pvalue, [fit.gof("ks", **options).pvalue for fit in singles])


def test_a_components_fixed_values_are_tested_and_matched_by_name():
    cells = xr.DataArray(ROWS, {"site": list("abc")}, ["site", "year"])
    centres = xr.DataArray(CENTRES, {"site": list("abc")})
    null, free = (lc.fit_many(FIXED["one component"](value), cells) for value in (centres, None))
    assert null.params["mu"][:, 1].tolist() == CENTRES.tolist()
    assert_allclose(lc.lr_test(null, free).statistic, free.test({"mu[1]": CENTRES}).statistic, rtol=1e-6)
    with pytest.raises(ValueError, match="differ along 'site'"):
        lc.fit_many(FIXED["one component"](centres[::-1]), cells)
