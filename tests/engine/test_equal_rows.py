"""Counts whose design has few distinct rows are fitted as a table for each group."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import likecore as lc

ROWS = 1200
ARM = np.random.default_rng(1).integers(0, 2, ROWS)
DESIGN = np.column_stack([np.ones(ROWS), ARM])
COUNTS = np.random.default_rng(2).poisson(2 + ARM, (6, ROWS))


def log_rate_ratio(x, weights, exposure=1):
    """With its standard error."""
    events, times = (np.bincount(ARM, weights * each) for each in (x, exposure))
    return np.diff(np.log(events / times))[0], np.sqrt((1 / events).sum())


def test_a_binary_trial_has_the_results_of_its_table():
    x = (COUNTS[0] > 2).astype(int)
    table = np.bincount(2 * ARM + x).reshape(2, 2)
    fit, risks = lc.fit(lc.Binomial(trials=1), x, predictors={"p": DESIGN}), table[:, 1] / table.sum(axis=1)
    assert fit.params["p.1"] == pytest.approx(np.diff(special.logit(risks))[0], rel=1e-9)
    assert fit.se["p.1"] == pytest.approx(np.sqrt((1 / table).sum()), rel=1e-7)
    assert fit.loglik == pytest.approx(stats.bernoulli.logpmf(x, risks[ARM]).sum(), rel=1e-13)
    g = stats.chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic
    assert fit.test(**{"p.1": 0}).statistic == pytest.approx(g, rel=1e-9)
    assert fit.nobs == ROWS
    assert_allclose(fit.predict(), risks[ARM], rtol=1e-9)


def test_weights_and_exposure_keep_to_their_rows():
    weights, exposure = np.resize([1, 0, 2.5, 4], ROWS), np.resize([1, 1, 3], ROWS)
    fit = lc.fit(lc.Poisson(), COUNTS[0], predictors={"mu": DESIGN}, exposure=exposure, freq_weights=weights)
    assert_allclose([fit.params["mu.1"], fit.se["mu.1"]], log_rate_ratio(COUNTS[0], weights, exposure), rtol=1e-7)


def test_trials_that_differ_make_groups_of_their_own():
    trials = np.resize([12, 20], ROWS)
    fit = lc.fit(lc.Binomial(trials), COUNTS[0], predictors={"p": DESIGN})
    risks = np.bincount(ARM, COUNTS[0]) / np.bincount(ARM, trials)
    assert fit.loglik == pytest.approx(stats.binom.logpmf(COUNTS[0], trials, risks[ARM]).sum(), rel=1e-12)


def test_samples_that_lose_rows_or_span_too_many_values_disturb_no_others():
    x = COUNTS.astype(float)
    x[1, :50], x[3, 7], x[4, 10:] = np.nan, 1e6, np.nan
    fits = lc.fit_many(lc.Poisson(), x, predictors={"mu": DESIGN}, nan_policy="omit")
    expected = np.array([log_rate_ratio(np.nan_to_num(each), ~np.isnan(each)) for each in x])
    assert_allclose(np.column_stack([fits.params["mu.1"], fits.se["mu.1"]]), expected, rtol=1e-6)


def test_a_batch_its_groups_and_one_fit_agree_to_the_bit():
    model, frame = lc.NegativeBinomial(), {"y": COUNTS.ravel(), "arm": np.tile(ARM, 6), "by": np.repeat(range(6), ROWS)}
    design = {"predictors": {"mu": "~ arm"}, "data": {"arm": ARM}}
    alone = [lc.fit(model, x, **design).params["mu.arm"] for x in COUNTS]
    assert_array_equal(lc.fit_many(model, COUNTS, **design).params["mu.arm"], alone)
    assert_array_equal(lc.fit_many(model, "y", by="by", **design | {"data": frame}).params["mu.arm"], alone)


def test_an_arm_with_no_events_has_its_limit():
    with pytest.warns(lc.FitWarning, match="no_mle"):
        fit = lc.fit(lc.Poisson(), COUNTS[0] * (1 - ARM), predictors={"mu": DESIGN})
    assert (fit.status, fit.params["mu.1"]) == ("no_mle", -np.inf)
    assert fit.params["mu.0"] == pytest.approx(np.log(COUNTS[0][ARM == 0].mean()))


@pytest.mark.parametrize("heavy", [5, 10**9])
def test_light_rows_far_from_the_heavy_ones_count(heavy):
    times, counts = np.array([1, 1.0001, 2, 2.0003, 9, 0.3]), np.array([heavy] * 4 + [1, 1])
    design = np.c_[np.ones(6), [0, 0, 1, 1, 0, 1]]
    fit = lc.fit(lc.Weibull(), lc.FrequencyTable(times, counts), predictors={"scale": design})
    shape, *coefficients = fit.params.values()
    z = shape * (np.log(times) - design @ coefficients)
    scores = np.c_[design * np.expm1(z)[:, None], 1 - z * np.expm1(z)]
    np.testing.assert_allclose(counts @ scores / np.sqrt(counts @ scores**2), 0, atol=1e-6)


@pytest.mark.filterwarnings("ignore::likecore.FitWarning")
def test_a_small_arm_of_failures_runs_off_beside_a_large_one_of_successes():
    table, design = lc.FrequencyTable([1, 0, 0], [1100, 2, 11]), [[1, 0], [1, 0], [1, 1]]
    fit = lc.fit(lc.Binomial(trials=1), table, predictors={"p": np.array(design)})
    assert fit.params == pytest.approx({"p.0": np.log(550), "p.1": -np.inf})
