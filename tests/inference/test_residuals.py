"""Residuals, against their textbook formulas."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import likecore as lc

RNG = np.random.default_rng(3)
X = RNG.normal(size=60)
DESIGN = np.column_stack([np.ones(60), X])
COUNTS = RNG.negative_binomial(2, 2 / (2 + np.exp(0.5 + X)))
TIMES = RNG.weibull(1.5, 60) * np.exp(X / 2)
EVENTS = RNG.random(60) < 0.6


def signed_root(sign, half_deviance):
    return np.sign(sign) * np.sqrt(2 * half_deviance)


def test_counts_have_the_residuals_of_a_glm():
    fit = lc.fit(lc.NegativeBinomial(), COUNTS, predictors={"mu": DESIGN})
    mu, size = fit.predict(), 1 / fit.params["dispersion"]
    assert_allclose(fit.residuals("response"), COUNTS - mu)
    assert_allclose(fit.residuals("pearson"), (COUNTS - mu) / np.sqrt(mu + mu**2 / size))
    half = special.xlogy(COUNTS, COUNTS / mu) - (COUNTS + size) * np.log((COUNTS + size) / (mu + size))
    assert_allclose(fit.residuals("deviance"), signed_root(COUNTS - mu, half), atol=1e-10)
    law, drawn = stats.nbinom(size, size / (size + mu)), special.ndtr(fit.residuals(rng=1))
    assert stats.kstest((drawn - law.cdf(COUNTS - 1)) / law.pmf(COUNTS), "uniform").pvalue > 0.001
    assert (law.cdf(COUNTS - 1) < drawn).all()
    assert (drawn < law.cdf(COUNTS)).all()


def test_binomial_deviance_reaches_both_edges():
    y, n = np.array([0, 3, 5, 2]), np.array([4, 7, 5, 9])
    half = special.rel_entr(y, n * 0.4) + special.rel_entr(n - y, n * 0.6)
    assert_allclose(lc.fit(lc.Binomial(trials=n), y).residuals("deviance"), signed_root(y - n * 0.4, half))


@pytest.mark.parametrize("unit", [1e-30, 1, 1e30])
@pytest.mark.parametrize("kind", ["quantile", "pearson", "deviance"])
def test_a_normal_has_z_scores_even_far_out(kind, unit):
    x = np.append(np.tile(X, 30), 1e4)
    assert_allclose(lc.fit(lc.Normal(), x * unit).residuals(kind), stats.zscore(x), rtol=1e-8)


def test_gamma_deviance_is_scaled_by_the_shape_in_a_family_of_ones_own_too():
    @lc.family(params={"shape": lc.POSITIVE, "rate": lc.POSITIVE}, support=lc.POSITIVE)
    def gamma(x, shape, rate):
        return shape * np.log(rate * x) - rate * x - special.gammaln(shape) - np.log(x)

    ratio, shape = TIMES / TIMES.mean(), stats.gamma.fit(TIMES, floc=0)[0]
    scores = special.ndtri(stats.gamma.cdf(ratio * shape, shape))
    for fit in (lc.fit(lc.Gamma(), TIMES), lc.fit(gamma(), TIMES)):
        assert_allclose(fit.residuals("deviance"), signed_root(ratio - 1, shape * (ratio - 1 - np.log(ratio))), 1e-6)
        assert_allclose(fit.residuals(), scores, atol=1e-6)


def test_a_density_that_has_no_bound_gives_an_infinite_deviance():
    assert lc.fit(lc.Exponential(), [0, 1, 2.5]).residuals("deviance")[0] == -np.inf


@pytest.mark.parametrize("entry", [None, TIMES / 3])
def test_censored_lifetimes(entry):
    fit = lc.fit(lc.Weibull(), lc.Censored.right(TIMES, EVENTS, entry=entry), predictors={"scale": DESIGN})
    rows = fit.distribution
    hazard = (TIMES**rows.shape - (0 if entry is None else entry**rows.shape)) / rows.scale**rows.shape
    martingale = EVENTS - hazard
    half = -martingale - special.xlogy(EVENTS, hazard)
    assert_allclose(fit.residuals("deviance"), signed_root(-martingale, half), atol=1e-9)
    shares = special.ndtr(-fit.residuals(rng=1)) * np.exp(hazard)
    assert_allclose(shares[EVENTS], 1)
    assert stats.kstest(shares[~EVENTS], "uniform").pvalue > 0.001


def test_intervals_and_an_open_class_are_drawn_from_within():
    lower = np.floor(TIMES)
    fit = lc.fit(lc.Exponential(), lc.Censored(lower, lower + 1))
    drawn = fit.distribution.ppf(special.ndtr(fit.residuals(rng=1)))
    assert (np.floor(drawn) == lower).all()
    fit = lc.fit(lc.Poisson(), lc.FrequencyTable({0: 9, 1: 7, 2: 5}, open_ended=True))
    assert fit.residuals("deviance")[-1] == pytest.approx(np.sqrt(-2 * stats.poisson.logsf(1, fit.params["mu"])))


def test_rows_that_did_not_count_keep_their_places():
    data = {"y": [1, np.nan, 4, 7, 3, 2], "x": [0, 1, 0, 1, np.nan, 1]}
    fit = lc.fit(lc.Poisson(), "y", data=data, predictors={"mu": "~ x"}, nan_policy="omit")
    assert_allclose(fit.residuals("response"), [-1.5, np.nan, 1.5, 2.5, np.nan, -2.5])
    assert np.isnan(fit.residuals(rng=1)).tolist() == [False, True, False, False, True, False]
    weighted = lc.fit(lc.Poisson(), [1, 9, 4], freq_weights=[2, 0, 1])
    assert_allclose(weighted.residuals("response"), [-1, np.nan, 2])


def test_a_limit_has_residuals():
    with pytest.warns(lc.FitWarning):
        fit = lc.fit(lc.Poisson(), [0, 0, 1, 7], data={"g": list("aabb")}, predictors={"mu": "~ g"})
    assert_allclose(fit.residuals("pearson"), [0, 0, -1.5, 1.5], atol=1e-6)


def test_several_variables_have_a_residual_each():
    counts = np.array([[3, 1], [2, 6]])
    expected = np.outer([4, 8], [5, 7]) / 12
    assert_allclose(lc.fit(lc.Multinomial(), counts).residuals("response"), counts - expected)
    pairs = np.column_stack([X, TIMES])
    assert_allclose(lc.fit(lc.BivariateNormal(), pairs).residuals("pearson"), stats.zscore(pairs))


@pytest.mark.parametrize(
    ("model", "x", "options", "cause"),
    [
        (lc.Weibull(), lc.Censored.right(TIMES, EVENTS), {"kind": "pearson"}, "needs an exact value"),
        (lc.Weibull(), lc.Censored(TIMES, TIMES, entry=TIMES / 2), {"kind": "response"}, "delayed entry"),
        (lc.StudentT(df=2), X, {"kind": "pearson"}, "no finite variance"),
        (lc.ZeroInflated(lc.Poisson()), COUNTS, {"kind": "deviance"}, "alone sets the mean"),
        (lc.Multinomial(), [3, 4], {}, "for one variable"),
        (lc.Normal(), X, {"kind": "working"}, "kind must be"),
        (lc.Normal(), X, {"kind": "pearson", "rng": 1}, "not random"),
    ],
)
def test_refusals_give_the_cause(model, x, options, cause):
    with pytest.raises(ValueError, match=cause):
        lc.fit(model, x).residuals(**options)
