"""The bootstrap of cases, and the parametric bootstrap of censored data."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import likecore as lc
from likecore._api.estimates import records_of
from likecore._base.parallel import Stop
from likecore._engine.drawing.sources import bare_samples
from likecore._inference.bootstrap.cases import CaseResampler
from likecore._inference.bootstrap.censoring import Censoring
from tests.support.catalogue import MODELS, fitted

CASES = {"method": "bootstrap", "resample": "cases", "rng": 1}
PARAMETRIC = {"method": "bootstrap", "rng": 1}
rng = np.random.default_rng(5)
TIMES, LIMITS, GROUP = rng.exponential(2, 80), rng.uniform(0, 5, 80), np.arange(80) % 2
SEEN, EVENTS = np.minimum(TIMES, LIMITS), TIMES <= LIMITS
ROWS = rng.integers(80, size=(40_000, 80))


def assert_percentiles(interval, estimates, error=0.01):
    """Each end is, in the oracle's distribution, within Monte Carlo error of its probability."""
    for end, probability in zip(interval, (0.025, 0.975), strict=True):
        assert np.mean(estimates < end - 1e-7) - error < probability < np.mean(estimates <= end + 1e-7) + error


def test_the_cases_of_a_tiny_sample_against_all_their_resamples():
    x = [0, 1, 1, 4, 9]
    means = np.mean(list(itertools.product(x, repeat=5)), axis=1)
    table = lc.FrequencyTable([0, 1, 2, 4, 9], [1, 2, 0, 1, 1])
    for fit in lc.fit(lc.Poisson(), table), lc.fit(lc.Poisson(), [*x, np.nan], nan_policy="omit"):
        assert_percentiles(fit.confint(**CASES)["mu"], means, 0.005)


def test_the_cases_of_a_vast_table():
    fit = lc.fit(lc.Poisson(), lc.FrequencyTable([0, 10], [10**12, 10**12]))
    assert_allclose((np.array(fit.confint(**CASES)["mu"]) - 5) * 2e12**0.5 / 5, [-1.96, 1.96], atol=0.1)


def test_an_open_class_is_a_case():
    fit = lc.fit(lc.Poisson(), lc.FrequencyTable([0, 1], [30, 70], open_ended=True))
    assert_percentiles(fit.confint(**CASES)["mu"], -np.log(rng.binomial(100, 0.3, 40_000) / 100))


def test_a_case_keeps_its_covariates_and_exposure():
    counts = rng.negative_binomial(1, 0.2, 80)
    fit = lc.fit(lc.Poisson(), "y ~ g", data={"y": counts, "g": GROUP}, exposure=LIMITS)
    rates = [((g == GROUP) * counts)[ROWS].sum(axis=1) / ((g == GROUP) * LIMITS)[ROWS].sum(axis=1) for g in (0, 1)]
    assert_percentiles(fit.confint("mu.g", n_resamples=2999, **CASES)["mu.g"], np.log(rates[1] / rates[0]))


def test_a_case_keeps_its_censoring_and_entry():
    fit = lc.fit(lc.Exponential(), lc.Censored.right(SEEN + GROUP, EVENTS, entry=GROUP))
    assert_percentiles(fit.confint(n_resamples=2999, **CASES)["scale"], SEEN[ROWS].sum(1) / EVENTS[ROWS].sum(1))
    with pytest.raises(ValueError, match=r"delayed entry.*resample='cases'"):
        fit.confint(**PARAMETRIC)


def test_the_cases_of_a_function_that_gives_only_its_sum():
    @lc.family(params={"b": lc.REAL}, known=("t",), start={"b": 0}, trace=False)
    def line(y, b, t):
        return -np.sum((y - b * t) ** 2) / 2

    interval = lc.fit(line(t=LIMITS), TIMES).confint(n_resamples=399, **CASES)["b"]
    assert_percentiles(interval, (LIMITS * TIMES)[ROWS].sum(1) / (LIMITS**2)[ROWS].sum(1), 0.025)


@pytest.mark.filterwarnings("ignore::likecore.FitWarning")
@pytest.mark.parametrize("name", [name for name in MODELS if not name.startswith("one ")])
def test_the_cases_of_every_model_are_fitted_as_rows_would_be(name):
    model, x = MODELS[name]
    x = np.random.default_rng(1).multinomial(500, np.divide(x, 500), 9) if name == "categorical" else x
    refits = CaseResampler(records_of(lc.fit(model, x))).refits(np.random.default_rng(1), 2, Stop())
    for weights, loglik in zip(
        np.random.default_rng(1).multinomial(len(x), [1 / len(x)] * len(x), 2), refits.loglik, strict=True
    ):
        assert_allclose(loglik, lc.fit(model, np.repeat(x, weights, axis=0)).loglik, rtol=1e-8)


def test_a_resample_that_lacks_a_level_is_left_out():
    fit = lc.fit(lc.Normal(), "y ~ g", data={"y": TIMES, "g": ["a"] * 78 + ["b"] * 2})
    with pytest.warns(lc.FitWarning, match="for want of a level"):
        assert np.isfinite(fit.confint(n_resamples=199, **CASES)["mu.g[T.b]"]).all()


@pytest.mark.filterwarnings("ignore::likecore.FitWarning")
def test_cases_with_a_cell_that_has_no_data():
    g, h = np.array(["aab"[i % 3] for i in range(80)]), np.array(["uvu"[i % 3] for i in range(80)])
    data = {"y": TIMES, "x": LIMITS, "g": np.where(g == "a", "b", "a"), "h": h, "cell": np.char.add(g, h)}
    ridge, plain = (lc.fit(lc.Normal(), f"y ~ x + {terms}", data=data) for terms in ("g * h", "cell"))
    assert ridge.reason == "flat_ridge"
    assert_allclose(*(each.confint(n_resamples=99, **CASES)["mu.x"] for each in (ridge, plain)), rtol=1e-6)


@pytest.mark.parametrize("sign", [1, -1])
def test_censoring_at_one_time_is_drawn_as_the_model_says(sign):
    """A normal's mean, with a limit of detection or an end of follow-up."""
    x = rng.normal(size=40)
    censor = lc.Censored.right if sign > 0 else lc.Censored.left

    def censored(values):
        return censor(sign * np.minimum(values, 0.3), values < 0.3)

    fit = lc.fit(lc.Normal(sigma=1), censored(x))
    estimates = lc.fit_many(fit.model, censored(rng.normal(sign * fit.params["mu"], size=(8000, 40)))).params["mu"]
    assert_percentiles(fit.confint(n_resamples=2999, **PARAMETRIC)["mu"], estimates)


def test_censoring_times_follow_the_reverse_kaplan_meier_estimate():
    fit = lc.fit(lc.Exponential(), lc.Censored.right(SEEN, EVENTS))
    reverse = stats.ecdf(stats.CensoredData(SEEN[~EVENTS], right=SEEN[EVENTS])).sf
    times, shape = np.append(reverse.quantiles, np.inf), (40_000, 80)
    beyond = rng.random(shape) * reverse.evaluate(SEEN)
    limits = np.where(EVENTS, times[np.searchsorted(-reverse.probabilities, -beyond)], SEEN)
    x = rng.exponential(fit.params["scale"], shape)
    assert_percentiles(fit.confint(**PARAMETRIC)["scale"], np.minimum(x, limits).sum(1) / (x <= limits).sum(1), 0.005)


@pytest.mark.parametrize(
    ("x", "expected"),
    [
        (lc.Censored.right([1, 3, 3], [1, 1, 0]), [[2, 2], [3, 3], [3, np.inf]]),
        (lc.Censored.left([5, 4, 3], [1, 1, 0]), [[-np.inf, 3], [-np.inf, 3], [4, 4]]),
    ],
)
def test_a_count_at_its_limit_is_seen_on_the_right_and_not_on_the_left(x, expected):
    censoring = Censoring.of(records_of(lc.fit(lc.Poisson(), x)), "")
    assert censoring.apply(bare_samples(np.array([[2.0, 3, 4]])), rng.random((1, 3))).x.tolist() == [expected]


def test_nested_models_of_censored_data():
    options = {"x": lc.Censored.right(SEEN, EVENTS), "data": {"g": GROUP}}
    null, larger = lc.fit(lc.Exponential(), **options), lc.fit(lc.Exponential(), predictors={"scale": "g"}, **options)
    test = lc.lr_test(null, larger, n_resamples=1999, **PARAMETRIC)
    assert_allclose(test.pvalue, stats.chi2.sf(test.statistic, 1), atol=0.04)
    with pytest.raises(ValueError, match="same order"):
        lc.lr_test(lc.fit(lc.Exponential(), lc.Censored.right(SEEN[::-1], EVENTS[::-1])), larger, **PARAMETRIC)


@pytest.mark.parametrize(
    ("call", "text"),
    [
        (lambda: fitted("one row of counts").confint(**CASES), "only one"),
        (lambda: lc.fit(lc.Normal(), TIMES, freq_weights=LIMITS).confint(**CASES), "whole freq_weights"),
        (lambda: fitted("Normal").confint(resample="cases"), "for method='bootstrap'"),
        (lambda: fitted("Normal").confint(method="bootstrap", resample="rows"), "resample must be"),
    ],
)
def test_refusals(call, text):
    with pytest.raises(ValueError, match=text):
        call()
