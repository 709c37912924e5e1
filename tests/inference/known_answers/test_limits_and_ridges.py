"""Limits and weak peaks that overflow, rounding or tiny weights could hide."""

import numpy as np
import pytest
from numpy import inf
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

import likecore as lc
from tests.support.own_models import gev

pytestmark = pytest.mark.filterwarnings("ignore::likecore.FitWarning")


def highest(loglik, start):
    options = {"xatol": 1e-9, "fatol": 1e-12, "maxfev": 10_000}
    found = optimize.minimize(lambda point: -loglik(*point), start, method="Nelder-Mead", options=options)
    return -found.fun, found.x


def line(*columns):
    return np.column_stack([np.ones(len(columns[0])), *columns])


def test_separated_visits_have_probability_one_though_the_slopes_overflow():
    visit = np.array([5.2554, 21.354, 4.416, 18.95, 3.4694, 3.6473, 16.458, 1.8791, 4.4125, 10.24])
    dose = np.array([-0.73, -0.63, 1.04, 0.8, 0.91, 2.54, 1.35, 0.31, -0.28, -0.07])
    data = lc.Censored(np.where(dose > 0.5, -inf, visit), np.where(dose > 0.5, visit, inf))
    fit = lc.fit(lc.Exponential(), data, predictors={"scale": line(dose)})
    assert (fit.reason, fit.loglik) == ("ran_off", pytest.approx(0, abs=1e-9))
    assert fit.params == {"scale.0": inf, "scale.1": -inf}


def test_a_slope_that_few_close_rows_determine_is_finite_beside_a_level_that_runs_off():
    income = np.array([5000, 5100, 5200, 5300, 40_000, 90_000, 20_000, 30_000, 150_000])
    treated, ill = np.arange(9) < 6, np.arange(9) == 1
    fit = lc.fit(lc.Binomial(trials=1), ill, predictors={"p": line(income, treated)})
    scaled, sign = (income[:6] - 5000) / 100, 2 * ill[:6] - 1
    height, (_, slope) = highest(lambda a, b: special.log_expit(sign * (a + b * scaled)).sum(), [0.1, -0.1])
    assert_allclose([fit.loglik, *fit.params.values()], [height, -inf, slope / 100, inf], rtol=1e-5)


def test_a_level_without_failures_runs_off_from_a_start_that_is_nearly_there():
    times = lc.Censored.right([0.51544, 1.3515, 0.56335, 2.4225, 2.3839, 2.3903, 2.4002], np.arange(7) < 3)
    fit = lc.fit(lc.Weibull(), times, predictors={"scale": line([1, 0, 1, 0, 0, 0, 0], [0, 0, 0, 1, 0, 0, 1])})
    assert (fit.reason, fit.params["scale.2"]) == ("ran_off", inf)


@pytest.mark.parametrize("unit", [1e-9, 1e-5, 0.01, 1, 1e4])
def test_a_gompertz_regression_without_failures_has_a_rate_of_zero(unit):
    times = lc.Censored.right(unit * np.array([1, 1.5, 2, 4, 3]), [0] * 5)
    fit = lc.fit(lc.Gompertz(), times, predictors={"rate": line([-1, 0.5, 1, -0.3, 2])})
    assert (fit.reason, fit.params["rate.0"], fit.loglik) == ("ran_off", -inf, pytest.approx(0, abs=1e-9))


def test_a_normal_between_two_cuts_runs_off_to_an_exponential_in_each_group():
    x = [29.06, 23.059, 1.299, 28.684, 15.79, 28.135, 24.269, 12.974, 3.2992, 1.8472, 3.7962, 16.07, 24.508, 12.479]
    x = np.array([*x, 5.451, 26.754, 1.9378, 0.55118, 7.2799, 26.39, 11.4, 19.917])
    arm = np.array([1, 0, 1, 0, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 0, 1, 1, 0, 0, 1, 1])
    fit = lc.fit(lc.Truncated(lc.Normal(), low=0, high=30), x, predictors={"mu": line(arm)})

    def loglik(*rates):
        rate = np.array(rates)[arm]
        return np.sum(rate * x - np.log(30 * special.exprel(30 * rate)))

    assert (fit.reason, fit.loglik) == ("ran_off", pytest.approx(highest(loglik, [0.01, -0.01])[0], abs=1e-5))


def test_a_truncated_gamma_has_its_peak_at_a_huge_shape():
    x = np.array([0.5657959183061563, 0.5657945296972227, 0.5657931612246097, 0.5657971423438993, 0.5657938951362418])
    fit = lc.fit(lc.Truncated(lc.Gamma(), low=x.min()), x)
    z = 1e6 * (x - x.min())  # so narrow a gamma is a normal
    height, (_, sd) = highest(lambda mu, sd: stats.truncnorm.logpdf(z, -mu / sd, inf, mu, sd).sum(), [0.1, 2])
    assert (fit.status, fit.loglik) == ("converged", pytest.approx(height + 5 * np.log(1e6), abs=1e-5))
    assert fit.params["shape"] == pytest.approx((1e6 * x.min() / sd) ** 2, rel=1e-3)


@pytest.mark.parametrize("seed", [1, 4, 7])
def test_a_truncated_gamma_keeps_its_scale_as_its_shape_runs_off(seed):
    claims = np.random.default_rng(seed).lognormal(7, 1.4, 100)
    claims = claims[claims > 500]
    fit = lc.fit(lc.Truncated(lc.Gamma(), low=500), claims)

    def loglik(scale):  # at shape 0
        return np.sum(-np.log(claims) - claims / scale - np.log(special.exp1(500 / scale)))

    height, (scale,) = highest(loglik, [claims.mean()])
    assert (fit.reason, fit.loglik) == ("ran_off", pytest.approx(height, abs=1e-6))
    assert fit.params == pytest.approx({"shape": 0, "scale": scale}, rel=1e-5)
    low, high = fit.confint("scale")["scale"]
    assert 0.3 * scale < low < scale
    assert 2 * (height - loglik(high)) == pytest.approx(stats.chi2.isf(0.05, 1), abs=1e-4)
    assert lc.fit(fit.model, claims, predictors="~ 1").message == fit.message  # which blames no covariate


def test_a_normal_edge_that_the_likelihood_rises_away_from_is_no_maximum():
    x = np.array([0.3503, 0.531, -0.8109, -0.6283, 0.0349, 0.7797, 0.3735, 0.0824, 1.1428, 1.3301, -0.0416, 1.0651])
    entry = [0.2247, 0.2331, -1.5344, -0.6859, 0.0077, 0.2263, 0.1886, 0.0482, 0.1065, 1.1083, -0.0741, 0.4535]

    def height(df):
        return highest(lambda *at: np.sum(stats.t.logpdf(x, df, *at) - stats.t.logsf(entry, df, *at)), [-3, 1])[0]

    assert height(inf) < height(300) < height(100)
    assert lc.fit(lc.StudentT(), lc.Censored(x, x, entry=entry)).status == "no_mle"


@pytest.mark.parametrize("factor", [1e-3, 1e-8, 1e-100])
@pytest.mark.parametrize("y", [[0, 2, 1, 5, 3, 9], [0, 0, 0, 5, 3, 9]])
def test_tiny_weights_change_no_estimate(y, factor):
    weights, arm = np.array([1, 2, 1, 3, 1, 2]), np.arange(6) > 2
    fit = lc.fit(lc.Poisson(), y, predictors={"mu": np.c_[~arm, arm]}, freq_weights=factor * weights)
    totals = np.bincount(arm, weights * y)
    means = totals / np.bincount(arm, weights)
    with np.errstate(divide="ignore"):
        assert_allclose(list(fit.params.values()), np.log(means), atol=1e-7)
    assert fit.se["mu.1"] == pytest.approx((factor * totals[1]) ** -0.5)
    assert_allclose([fit.loglik, fit.nobs], factor * np.array([weights @ stats.poisson.logpmf(y, means[1 * arm]), 10]))


def test_a_climb_towards_a_spike_does_not_hide_a_maximum():
    y = [75.151, 112.97, 97.042, 80.418, 82.211, 87.18, 80.256, 83.3, 100.86, 90.051, 127.94, 90.363, 79.996, 76.942]
    y += [95.71, 78.144, 81.609, 72.261, 98.565, 94.977]
    year = np.array([25, 13, 14, 12, 9, 17, 10, 10, 7, 10, 6, 14, 10, -10, 12, 15, 17, 1, 24, -8])
    arm = np.array([1, 1, 1, 1, 0, 1, 0, 0, 1, 0, 1, 0, 1, 0, 0, 0, 0, 1, 1, 0])
    fit = lc.fit(gev(), y, predictors={"mu": line(2000 + year), "sigma": line(arm)})

    def loglik(a, b, c, d, xi):
        return stats.genextreme.logpdf(y, -xi, a + b * year, np.exp(c + d * arm)).sum()

    assert (fit.status, fit.loglik) == ("converged", pytest.approx(highest(loglik, [81, 0.1, 1.5, 0.9, 0.3])[0]))


def test_a_barely_positive_dispersion_does_not_make_the_means_run_off():
    tables = [[58, 119, 112, 62, 29, 12, 5, 2, 0, 1], [26, 42, 50, 49, 16, 12, 5, 0, 0, 0]]
    tables += [[89, 162, 96, 37, 12, 4, 0, 0, 0, 0], [37, 68, 65, 20, 6, 2, 1, 0, 0, 1]]
    y, weights = np.tile(np.arange(10), 4), np.ravel(tables)
    arm, site = np.repeat([0, 0, 1, 1], 10), np.repeat([0, 1, 0, 1], 10)
    predictors = {"mu": line(arm), "dispersion": line(site)}
    fit = lc.fit(lc.NegativeBinomial(), y, predictors=predictors, freq_weights=weights)
    control, treated = np.log(np.bincount(arm, weights * y) / np.bincount(arm, weights))
    assert_allclose(list(fit.params.values()), [control, treated - control, -inf, inf], atol=1e-4)


def test_a_zero_pulls_a_probability_of_one_inwards():
    trials, y = np.array([1, 1, 1, 1, 2, 2]), np.array([0, 0, 0, 1, 2, 2])
    score = lc.Likelihood(lc.ZeroInflated(lc.Binomial(trials=trials)), y).score(p=1, zero=0.25)
    assert score[0] == pytest.approx(y.sum() - 3 * 0.75 / 0.25, rel=1e-6)


@pytest.mark.parametrize("family", [lc.Weibull, lc.Gamma, lc.LogLogistic])
@pytest.mark.parametrize("counts", [(1, 7), (3, 5), (70, 10)])
def test_a_limit_beyond_overflow_puts_the_mass_at_both_ends(family, counts):
    fit = lc.fit(family(), lc.Censored([0, 12], [4, inf], counts=counts))
    assert (fit.reason, fit.params["shape"]) == ("ran_off", 0)
    assert fit.loglik == pytest.approx(-sum(counts) * stats.entropy(counts), abs=1e-5)


@pytest.mark.parametrize("counts", [(5, 5), (1, 30)])
@pytest.mark.parametrize("least", [2, 10])
def test_zeros_and_an_open_class_have_the_height_of_their_shares(counts, least):
    table = lc.FrequencyTable({0: counts[0], least: counts[1]}, open_ended=True)
    for y in table, lc.Censored([0, least - 1], [0, inf], counts=counts):
        fit = lc.fit(lc.NegativeBinomial(), y)
        assert (fit.reason, fit.params) == ("ran_off", {"mu": inf, "dispersion": inf})
        assert fit.loglik == pytest.approx(-sum(counts) * stats.entropy(counts), abs=1e-5)


def test_a_weibull_regression_on_two_classes_becomes_a_binary_one():
    x, early = np.array([1, 5, 2, 7, 3, 6, 0, 4.0]), np.arange(8) < 4
    y = lc.Censored(np.where(early, 0, 12), np.where(early, 4, inf))
    fit = lc.fit(lc.Weibull(), y, data={"x": x}, predictors={"scale": "~ x"})
    height, _ = highest(lambda a, b: stats.bernoulli.logpmf(early, stats.gumbel_l.cdf(a + b * x)).sum(), [0.1, 0.1])
    assert (fit.reason, fit.loglik) == ("ran_off", pytest.approx(height, abs=1e-5))


def test_a_slope_that_settles_is_not_infinite():
    rng = np.random.default_rng(3)  # a probit in two bins, whose slope is a multiple of the gamma's vanishing spread
    x, late = rng.uniform(0, 10, 14).round(1), rng.random(14) < 0.5
    y = lc.Censored(np.where(late, 5, 2), np.where(late, 8, 5))
    fit = lc.fit(lc.Gamma(), y, data={"x": x}, predictors={"scale": "~ x"})
    height, _ = highest(lambda a, b: special.log_ndtr((2 * late - 1) * (a + b * x)).sum(), [0.1, 0.1])
    assert_allclose([fit.loglik, *fit.params.values()], [height, inf, -inf, 0], atol=1e-6)


@pytest.mark.parametrize(("noise", "status"), [(1e-7, "not_converged"), (1e-12, "not_converged"), (0, "no_mle")])
def test_only_an_exact_gamma_regression_is_said_to_have_no_maximum(noise, status):
    t = np.arange(30) / 30
    y = np.exp(1 + t) * (1 + noise * np.random.default_rng(0).normal(size=30))
    assert lc.fit(lc.Gamma(), y, data={"t": t}, predictors={"scale": "~ t"}).status == status


@pytest.mark.parametrize("family", [lc.Normal, lc.StudentT, lc.Logistic, lc.Gumbel])
def test_only_a_line_that_fits_to_rounding_is_said_to_have_no_maximum(family):
    t, noise = np.linspace(0, 1, 20), np.random.default_rng(0).standard_t(4, 20)
    fits = [lc.fit(family(), 1 + t + size * noise, predictors={"mu": line(t)}) for size in (1e-13, 3e-14, 0)]
    assert [fit.status == "no_mle" for fit in fits] == [False, False, True]


def test_values_that_agree_to_13_digits_are_no_spike():
    x = 1 + 1e-13 * np.random.default_rng(0).standard_t(4, 20)
    assert lc.fit(lc.StudentT(), x).reason == "hidden_by_rounding"


def gamma_classes(low, high, shape, log_scale):
    below, above = special.gammainc(shape, [low, high] / np.exp(log_scale))
    return special.xlogy(1, above - below).sum()


def test_a_gamma_shape_stands_in_for_an_intercept_that_is_fixed():
    x, low = np.array([1.3, 1.5, 4.8, 4.8, 5.6, 6.1, 7.3, 9, 9.5]), 8.3 * np.array([0, 1, 0, 1, 1, 1, 1, 0, 0])
    y, data = lc.Censored(low, low + 8.3), {"x": x, "level": np.full(9, -5.0)}
    height, _ = highest(lambda a, b: gamma_classes(low, low + 8.3, np.exp(a), b * x - 5), [7.1, -0.002])
    free = lc.fit(lc.Gamma(), y, data=data, predictors={"scale": "~ x"})
    fixed = lc.fit(lc.Gamma(), y, data=data, predictors={"scale": "~ 0 + x + offset(level)"})
    assert_allclose([*free.likelihood.profile("scale.Intercept", [-5]).loglik, fixed.loglik], height, rtol=1e-8)


@pytest.mark.parametrize("unit", [1, 100, 1e4])
def test_a_gamma_regression_through_the_origin_has_the_higher_of_two_maxima(unit):
    rng = np.random.default_rng(0)
    x, y = rng.uniform(1, 10, 12), unit * rng.gamma(300, 1 / 100, 12)

    def loglik(a, b):
        return (np.exp(a) * np.log(z := y / np.exp(b * x)) - z - np.log(y) - special.gammaln(np.exp(a))).sum()

    height = max(highest(loglik, start)[0] for start in ([np.log(y.mean()), 0.001], [-2, 3]))
    assert lc.fit(lc.Gamma(), y, data={"x": x}, predictors={"scale": "~ 0 + x"}).loglik == pytest.approx(height)


def test_an_interval_survives_a_step_that_collapses_the_shape():
    x = np.array([47, 47.2, 48.4, 57.6, 62.3, 67.2, 90.7, 92.1, 96.5, 102.5, 102.6, 106, 106.4, 118.4])
    low = 91.0 * np.array([4, 4, 4, 4, 0, 0, 4, 0, 4, 4, 4, 0, 0, 1])
    high = np.where(low == 364, inf, low + 91)
    fit = lc.fit(lc.Gamma(), lc.Censored(low, high), data={"x": x}, predictors={"scale": "~ x"})
    end, _ = fit.confint("scale.x")["scale.x"]
    assert np.isfinite(end)
    height, _ = highest(lambda a, b: gamma_classes(low, high, np.exp(a), b + end * (x - 118.4)), [-5, 10])
    assert 2 * (fit.loglik - height) == pytest.approx(stats.chi2.ppf(0.95, 1), abs=1e-4)


@pytest.mark.parametrize("optimizer", ["newton", "bfgs", "nelder-mead"])
@pytest.mark.parametrize("unit", [1e-20, 1e-40])
def test_rounding_far_beyond_a_cut_does_not_beat_the_maximum(unit, optimizer):
    x = np.random.default_rng(0).normal(2, 1, 60)
    x = x[x > 1]
    height, _ = highest(lambda mu, sd: stats.truncnorm.logpdf(x, (1 - mu) / sd, inf, mu, sd).sum(), [2, 1])
    fit = lc.fit(lc.Truncated(lc.Normal(), low=unit), x * unit, start={"mu": 5, "sigma": 5}, optimizer=optimizer)
    assert (fit.status, fit.loglik + len(x) * np.log(unit)) == ("converged", pytest.approx(height, abs=1e-8))


def test_a_censored_count_of_probability_0_still_has_a_slope():
    # A quarter are zeros or ones, and p ** 2 and 1 - zero can share the rest in any way.
    y = lc.Censored.left([1, 2, 2, 2], [0, 1, 1, 1])
    fit = lc.fit(lc.ZeroInflated(lc.Binomial(trials=2)), y)
    assert (fit.reason, fit.loglik) == ("flat_ridge", pytest.approx(-4 * stats.entropy([1, 3])))


def test_a_hurdle_with_only_an_open_class_has_its_share_of_zeros():
    model = lc.ZeroInflated(lc.Truncated(lc.NegativeBinomial(dispersion=0.5), low=1))
    fit = lc.fit(model, lc.FrequencyTable({0: 2, 4: 10}, open_ended=True))
    assert_allclose([fit.loglik, *fit.params.values()], [2 * np.log(1 / 6) + 10 * np.log(5 / 6), inf, 1 / 6], rtol=1e-6)


@pytest.mark.parametrize("model", [lc.Poisson(), lc.Binomial(trials=1)], ids=["poisson", "binomial"])
@pytest.mark.parametrize("origin", [0, 2000, 1e5])
@pytest.mark.parametrize("levels", [3, 20])
def test_an_intercept_that_is_the_mean_of_levels_runs_off_with_one_of_them(model, origin, levels):
    rng = np.random.default_rng(0)
    site = np.repeat(np.arange(levels), 30)
    data = {"y": rng.integers(0, 2, len(site)) * (site != 1), "site": site, "x": rng.normal(origin, 1, len(site))}
    with pytest.warns(lc.FitWarning):
        around_mean, from_first = (
            lc.fit(model, f"y ~ x + C(site, contr.{c})", data=data) for c in ("sum", "treatment")
        )
    intercept, slope = around_mean.to_frame().estimate[:2]
    assert intercept == -np.inf
    assert np.isfinite(from_first.to_frame().estimate.iloc[0])
    assert slope == pytest.approx(from_first.to_frame().estimate.iloc[1], abs=1e-6)


@pytest.mark.parametrize("origin", [0, 1e7, 1e8])
@pytest.mark.parametrize("model", [lc.Poisson(), lc.Binomial(trials=9)])
def test_a_level_of_zeros_takes_the_mean_of_all_levels_with_it(model, origin):
    rng = np.random.default_rng(3)
    x, site = origin + rng.integers(-64, 64, 120) / 32, np.arange(120) % 8
    data = {"y": rng.binomial(9, 0.3, 120) * (site != 2), "x": x, "site": site}
    with pytest.warns(lc.FitWarning, match="runs off"):
        by_sums, by_first = (lc.fit(model, f"y ~ x + C(site{coding})", data=data) for coding in (", contr.sum", ""))
    intercept = next(iter(by_sums.params))
    assert by_sums.params[intercept] == -np.inf
    assert np.isfinite(by_first.params[intercept])


@pytest.mark.filterwarnings("ignore:.*no_mle")
@pytest.mark.parametrize("rows", [3, 6, 10])
def test_a_trend_in_calendar_years_does_not_take_a_spike_for_a_peak(rows):
    maxima, years = stats.genextreme(-0.1, 100, 30).rvs((40, rows), random_state=1), 1971 + np.arange(rows)
    raw, centred = (lc.fit_many(lc.GEV(), maxima, predictors="~ t", data={"t": t}) for t in (years, years - 1975))
    np.testing.assert_array_equal(raw.status, centred.status)
    assert not (raw.params["xi"] > 3).any()
