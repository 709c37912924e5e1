"""What the conformance suite does not reach in ZeroInflated and Truncated: statuses, nesting and bad input."""

import numpy as np
import pytest
from numpy import inf
from numpy.testing import assert_allclose
from scipy import stats

import likecore as lc
from tests.support.checks import close

pytestmark = pytest.mark.filterwarnings("ignore::likecore.FitWarning")
HURDLE = lc.ZeroInflated(lc.Truncated(lc.Poisson(), low=1))
RNG = np.random.default_rng(0)
TWO_HUMPS = np.concatenate([np.zeros(100), RNG.poisson(3, 200), RNG.poisson(15, 200)])


@pytest.mark.parametrize(
    ("model", "x", "params"),
    [
        (lc.ZeroInflated(lc.Poisson()), [0, 1, 0, 1], {"mu": 0.5, "zero": 0}),
        (lc.ZeroInflated(lc.Poisson()), [0, 0], {"mu": np.nan, "zero": 1}),
        (lc.ZeroInflated(lc.Poisson(), zero=0.3), [0, 0], {"mu": 0}),
        (lc.ZeroInflated(lc.Binomial(trials=5)), [0, 5, 5, 5], {"p": 1, "zero": 0.25}),
    ],
)
def test_edges(model, x, params):
    fit = lc.fit(model, x)
    assert (fit.status, fit.params) == ("boundary", pytest.approx(params, rel=1e-6, abs=0, nan_ok=True))


@pytest.mark.parametrize(
    ("model", "x"),
    [
        pytest.param(HURDLE, [0, 1, 0, 1], id="only ones"),
        pytest.param(lc.Truncated(lc.Exponential(), high=1), [0.9, 0.8, 0.5], id="uniform limit"),
        pytest.param(lc.Truncated(lc.Normal(), low=0), [0.01, 0.1, 0.02, 5], id="exponential limit"),
        pytest.param(lc.Truncated(lc.NegativeBinomial(), low=2), [2, 2, 2, 3, 3, 7], id="logarithmic limit"),
        pytest.param(lc.Truncated(lc.Beta(), low=0.25), [0.26, 0.27, 0.28, 0.3, 0.35, 0.9], id="a goes to 0"),
        pytest.param(lc.ZeroInflated(lc.Poisson()), lc.FrequencyTable({0: 10, 1: 0, "2+": 5}), id="mu goes to inf"),
        pytest.param(lc.Mixture([lc.ZeroInflated(lc.Poisson())] * 2), TWO_HUMPS, id="one zero for each component"),
    ],
)
def test_no_single_maximum(model, x):
    assert lc.fit(model, x).status == "no_mle"


def test_a_hurdle_model_splits_in_two():
    fit = lc.fit(HURDLE, [0, 1, 0, 3, 2])
    mu = fit.params["mu"]
    assert_allclose([fit.params["zero"], fit.se["zero"], mu / -np.expm1(-mu)], [0.4, (0.24 / 5) ** 0.5, 2], rtol=1e-6)


def test_wrapping_a_mixture_equals_mixing_wrappers():
    x, part = TWO_HUMPS[TWO_HUMPS > 0], lc.Poisson()
    outside = lc.fit(lc.Truncated(lc.Mixture([part] * 2), low=1), x)
    inside = lc.fit(lc.Mixture([lc.Truncated(part, low=1)] * 2), x)
    assert inside.loglik == close(outside.loglik, 1e-11)
    assert_allclose(inside.params["mu"], outside.params["mu"], rtol=1e-6)


@pytest.mark.parametrize(
    ("model", "mean", "variance"),
    [
        (lc.Truncated(lc.Normal(0, 1), low=0), (2 / np.pi) ** 0.5, 1 - 2 / np.pi),
        (lc.Truncated(lc.StudentT(1, 0, 1), -1, 1), 0, 4 / np.pi - 1),
        (lc.Truncated(lc.StudentT(2, 0, 1), low=0), 2**0.5, inf),
        (lc.Truncated(lc.Beta(0.1, 0.1), 0, 1), 0.5, 0.25 / 1.2),
        (lc.Truncated(lc.Gamma(0.01, 1), high=1000), 0.01, 0.01),
    ],
    ids=repr,
)
def test_truncated_moments(model, mean, variance):
    assert [model.mean(), model.var()] == close([mean, variance], 1e-10)


@pytest.mark.parametrize(
    ("null", "model", "edge"),
    [
        (lc.Poisson(), lc.ZeroInflated(lc.Poisson()), {"zero": 0}),
        (lc.ZeroInflated(lc.Poisson()), lc.ZeroInflated(lc.NegativeBinomial()), {"dispersion": 0}),
        (lc.Normal(), lc.StudentT(), {"df": inf}),
        (lc.Exponential(), lc.Gamma(), {"shape": 1}),
    ],
    ids=repr,
)
def test_special_cases_are_nested(null, model, edge):
    x = np.array([0, 0, 0, 0, 0, 1, 2, 2, 3, 3, 4, 5, 14]) + 0.5 * hasattr(model, "pdf")
    fit = lc.fit(model, x)
    assert lc.lr_test(lc.fit(null, x), fit).pvalue == pytest.approx(fit.test(**edge).pvalue, rel=1e-6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lc.ZeroInflated(lc.Tweedie()), "an atom of its own"),
        (lambda: lc.ZeroInflated(lc.ZeroInflated(lc.Poisson())), "already has zero"),
        (lambda: lc.Truncated(lc.Multinomial(), low=1), "one variable"),
        (lambda: lc.Truncated(lc.Normal(), [0, 2], 1), "below high.* position 1"),
        (lambda: lc.Truncated(lc.Poisson(), 1.2, 1.7), "a count between"),
        (lambda: lc.Truncated(lc.Poisson(), low=inf), "below high"),
        (lambda: lc.Truncated(lc.Poisson(), high=-inf), "below high"),
        (lambda: lc.Truncated(lc.Normal(), [1, 2], [3, 4, 5]), r"low has shape \(2,\), high has shape \(3,\)"),
        (lambda: lc.Truncated(lc.Normal(0, [1, 2]), [0, 1, 2]), r"sigma has shape \(2,\), low has shape \(3,\)"),
        (lambda: lc.Truncated(lc.Poisson(0), low=1), "no probability"),
        (lambda: lc.Truncated(lc.ZeroInflated(lc.Poisson()), low=1), "hurdle"),
        (lambda: lc.fit(lc.Truncated(lc.Gamma(), low=[0, 1, 2]), [1, 2, 1]), "position 2.* truncation range"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_ends_broadcast_past_the_components_of_a_mixture():
    whole, low = lc.Mixture([lc.Poisson(1), lc.Poisson(9)], [0.5, 0.5]), np.array([1, 2, 3])
    assert lc.Truncated(whole, low).pmf(4) == close(whole.pmf(4) / whole.sf(low - 1))


def test_a_profile_that_levels_out_at_the_logarithmic_limit_has_open_ends():
    x = np.array([1, 1, 1, 2, 2, 3, 5, 8, 1, 2])
    fit = lc.fit(lc.Truncated(lc.NegativeBinomial(), low=1), x)
    limit = max(stats.logser.logpmf(x, p).sum() for p in np.linspace(0.5, 0.99, 50))
    assert fit.loglik - limit < 1.92
    intervals = fit.confint()
    assert (intervals["mu"][0], intervals["dispersion"][1]) == (0, np.inf)


def test_sigma_has_no_upper_end_where_the_exponential_limit_is_accepted():
    x = np.random.default_rng(0).exponential(size=(12, 30)) ** 0.8
    fits = lc.fit_many(lc.Truncated(lc.Normal(), low=0), x)
    accepted = 2 * (fits.loglik + 30 * (np.log(x.mean(axis=1)) + 1)) < 3.8415
    ends = fits.confint("sigma")["sigma"][1]
    assert 0 < accepted.sum() < 12
    assert (ends[accepted] == np.inf).all()
    assert np.isfinite(ends[~accepted]).all()


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("is_delayed", [False, True])
def test_an_end_of_the_support_just_above_a_cut_is_found(seed, is_delayed):
    """A cut below the end hides nothing, so the closed forms of the plain samples hold."""
    waits = np.random.default_rng(seed).exponential(0.4, 100)

    def fit(model, x):
        if is_delayed:
            return lc.fit(model, lc.Censored.right(x, x > 0, entry=5))
        return lc.fit(lc.Truncated(model, low=5), x)

    least, spread = waits.min(), waits.mean() - waits.min()
    pareto, shifted = fit(lc.Pareto(), 5 * np.exp(waits)), fit(lc.Shifted(lc.Exponential()), 5 + waits)
    assert dict(pareto.params) == pytest.approx({"shape": 1 / spread, "scale": 5 * np.exp(least)})
    assert dict(shifted.params) == pytest.approx({"scale": spread, "shift": 5 + least})
    if is_delayed:
        assert dict(fit(lc.Uniform(), 5 + waits).params) == pytest.approx({"low": 5 + least, "high": 5 + waits.max()})
