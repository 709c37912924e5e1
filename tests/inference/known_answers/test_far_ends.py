"""Profiles that level out at a limiting family, where rounding or overflow stops the restricted fits.

An end is the edge of the range if the limiting family, fitted by SciPy, is inside the interval.
"""

import numpy as np
import pytest
from scipy import optimize, special, stats

import likecore as lc
from tests.support.own_models import probit

CRITICAL = stats.chi2.ppf(0.95, 1)


def with_intercept(*columns):
    return np.c_[np.ones(len(columns[0])), *columns]


def accepts(fit, loglik, start):
    best = optimize.minimize(lambda point: -loglik(*point), start, method="Nelder-Mead")
    return 0 < 2 * (fit.loglik + best.fun) < CRITICAL


@pytest.mark.parametrize(
    ("y", "years"),
    [
        ([3, 1, 1, 1, 1, 3, 1, 1, 1, 2, 1, 1, 1], range(13)),
        ([1, 3, 4, 1, 1, 1, 1, 2, 1, 2, 3, 1, 1], [5, 16, 1, 8, 25, -8, 0, 22, 3, 18, 18, -7, 18]),
    ],
)
def test_a_truncated_negative_binomial_becomes_a_log_series(y, years):
    years = np.array(years)
    fit = lc.fit(lc.Truncated(lc.NegativeBinomial(), low=1), y, predictors={"mu": with_intercept(2000 + years)})
    assert accepts(fit, lambda a, b: stats.logser.logpmf(y, special.expit(a + b * years)).sum(), [0, 0])
    assert fit.confint("mu.0")["mu.0"][0] == -np.inf


def test_a_truncated_normal_becomes_an_exponential():
    y = [5.7218, 3.5116, 7.6318, 3.5368, 8.2698, 20.323, 19.027, 13.325]
    y += [3.7934, 19.836, 12.135, 4.1975, 10.044, 13.285, 5.496, 19.392]
    arm = np.array([1, 1, 0, 0, 0, 0, 1, 1, 1, 0, 1, 1, 0, 0, 0, 1])
    fit = lc.fit(lc.Truncated(lc.Normal(), low=0, high=30), y, predictors={"mu": with_intercept(arm)})
    assert accepts(fit, lambda a, b: stats.truncexpon.logpdf(y, 30 / (a + b * arm), 0, a + b * arm).sum(), [15, 0])
    assert fit.confint("sigma")["sigma"][1] == np.inf


def test_a_weibull_with_delayed_entry_becomes_a_pareto():
    time = np.array([299.84, 273.81, 29.508, 202.71, 156.61, 552.15, 101.33, 307.74, 0.75487, 280.29])
    entry = np.array([43.055, 80.919, 4.8419, 34.434, 42.865, 235.8, 23.442, 23.931, 0.28826, 206.41])
    event, arm = np.array([0, 0, 1, 1, 1, 0, 1, 0, 1, 1]), np.arange(10) % 2
    lives = lc.Censored(time, np.where(event, time, np.inf), entry=entry)
    fit = lc.fit(lc.Weibull(), lives, predictors={"scale": with_intercept(arm)})

    def pareto(a, b):
        return (event * (a + b * arm - np.log(time)) - np.exp(a + b * arm) * np.log(time / entry)).sum()

    assert accepts(fit, pareto, [0, 0])
    assert fit.confint("scale.0")["scale.0"][0] == -np.inf


def test_a_binned_gamma_becomes_a_normal():
    bins, x = np.array([0, 1, 0, 1, 0, 0, 1, 1, 1]), np.array([9, 1.5, 9.5, 7.3, 4.8, 1.3, 4.8, 6.1, 5.6])
    fit = lc.fit(lc.Gamma(), lc.Censored(8.3 * bins, 8.3 * (bins + 1)), predictors={"scale": with_intercept(x)})
    assert accepts(fit, lambda a, b: special.log_ndtr((2 * bins - 1) * (a + b * x)).sum(), [0, 0])
    assert fit.confint("scale.0")["scale.0"][0] == -np.inf


@lc.family(
    params={"low": lc.REAL, "top": lc.REAL, "ec50": lc.POSITIVE, "k": lc.POSITIVE, "sigma": lc.POSITIVE},
    known=("dose",),
)
def hill(y, low, top, ec50, k, sigma, dose):
    return lc.Normal(low + (top - low) / (1 + (ec50 / dose) ** k), sigma).logpdf(y)


def test_a_dose_response_curve_becomes_a_line_in_the_log_dose():
    y = [128, 200, 273, 367, 409, 514, 114, 182, 218, 288, 489, 452, 131, 143, 302, 374, 420, 430, 64, 235, 264, 336]
    y += [484, 512, 92, 220, 243, 390, 445, 456, 93, 155, 242, 368, 399, 524, 86, 150, 191, 366, 403, 504, 127, 203]
    y, steps = np.array([*y, 254, 358, 362, 506, 124, 220, 264, 362, 495]) / 1000, np.arange(53) % 6
    fit = lc.fit(hill(dose=0.1 * 3.0**steps), y)
    assert accepts(fit, lambda a, b, sigma: stats.norm.logpdf(y, a + b * steps, sigma).sum(), [0.1, 0.08, 0.03])
    ends = fit.confint("top", "k")
    assert (ends["top"][1], ends["k"][0]) == (np.inf, 0)


def test_a_line_in_the_log_dose_is_followed_until_its_terms_cancel():
    y = [0.1861, 0.632, 1.238, 1.804, 2.064, 2.453, 0.07035, 0.6909, 1.38, 1.561, 2.556, 2.74, 0.1151, 0.4708]
    y, steps = np.array(y), np.arange(14) % 6
    fit = lc.fit(hill(dose=10 * 3.0**steps), y)
    assert deviance_of_least_squares(fit, with_intercept(steps), y) < CRITICAL
    assert fit.confint("k")["k"][0] == 0


def test_an_end_beyond_fits_that_overflow():
    y = [0.1614, 0.313, 0.4767, 0.652, 1.245, 1.516, 0.173, 0.246, 0.4365, 0.9238, 1.12, 1.48, 0.119, 0.1288, 0.6541]
    y, steps = np.array([*y, 0.7104, 1.275, 1.105, 0.04091, 0.4682]), np.arange(20) % 6
    fit = lc.fit(hill(dose=0.01 * 3.0**steps), y)
    assert accepts(fit, lambda a, b, sigma: stats.norm.logpdf(y, a + b * steps, sigma).sum(), [0.1, 0.2, 0.1])
    assert fit.confint("low")["low"][0] == -np.inf


def deviance_of_least_squares(fit, columns, y):
    residuals = y - columns @ np.linalg.lstsq(columns, y, rcond=None)[0]
    return 2 * (fit.loglik - stats.norm.logpdf(residuals, 0, np.sqrt(np.mean(residuals**2))).sum())


def test_an_end_where_the_curve_has_become_a_step():
    y = [4.691, 4.069, 7.706, 11.19, 18.61, 37.69, 33.49, 7.935, 3.978, 1.39, 12.03, 13.98, 34.77, 39.58, 5.876]
    y, steps = np.array([*y, 11.53, 2.686, 5.71, 9.608, 29.1]), np.arange(20) % 7
    fit = lc.fit(hill(dose=0.1 * 3.0**steps), y)
    # Just above a dose, a steep curve gives that dose any low mean. At the dose, it gives the midpoint.
    assert deviance_of_least_squares(fit, 1.0 * np.c_[steps < 4, steps == 4, steps > 4], y) < CRITICAL
    assert deviance_of_least_squares(fit, with_intercept(np.sign(steps - 4)), y) > CRITICAL
    assert fit.confint("ec50")["ec50"][0] == pytest.approx(8.1, rel=1e-6)


@pytest.mark.parametrize(
    "share",
    [
        lambda dose, ec50, k: 1 / (1 + (ec50 / dose) ** k),
        lambda dose, ec50, k: special.expit(k * np.log(dose / ec50)),
        lambda dose, ec50, k: 1 / (1 + ec50**k * dose**-k),
        lambda dose, ec50, k: (1 + np.tanh(k * (np.log(dose) - np.log(ec50)) / 2)) / 2,
    ],
)
def test_a_curve_with_a_control_dose_and_a_steep_branch(share):
    @lc.family(params=dict.fromkeys(["top", "ec50", "k"], lc.POSITIVE), known=("dose",))
    def curve(y, top, ec50, k, dose):
        return lc.Normal(top * share(dose, ec50, k), 1).logpdf(y)

    dose = np.repeat([0, 0.1, 0.3, 1, 3, 10, 30], 2)
    y = np.array([0.35, 0.82, 0.35, -1.29, 1.04, 0.58, 0.66, 1.78, 4.52, 4.45, 5.8, 6.32, 5.24, 5.81])
    fit = lc.fit(curve(dose=dose), y)
    best = optimize.least_squares(lambda p: y - p[0] * dose ** p[2] / (p[1] ** p[2] + dose ** p[2]), [6, 2, 2])
    assert fit.loglik == pytest.approx(stats.norm.logpdf(best.fun).sum())
    step = np.where(dose > 1, y[dose > 1].mean(), np.where(dose == 1, y[dose == 1].mean(), 0))
    assert 2 * (fit.loglik - stats.norm.logpdf(y - step).sum()) < CRITICAL
    assert fit.confint("ec50")["ec50"][0] == pytest.approx(1, rel=1e-5)


RISING = [-0.09001, 0.06214, 0.04395, 0.1028, 0.2253, 0.2549, 0.3998, 0.4148, 0.01793, 0.0394, 0.05904, 0.131, 0.2005]
SATURATING = [0.6059, 1.955, 4.907, 5.919, 6.873, 7.576, 1.443, 2.221, 4.629, 6.203, 7.309, 8.896, 1.359, 2.329, 4.999]


@pytest.mark.parametrize(
    ("y", "doses", "name", "side", "tolerance"),
    [(SATURATING, 6, "top", 1, 1e-4), ([*RISING, 0.2547, 0.3932], 8, "low", 0, 1e-2)],
)
def test_an_end_where_the_curve_has_become_a_power(y, doses, name, side, tolerance):
    y, dose = np.array(y), 3.0 ** (np.arange(15) % doses)
    fit = lc.fit(hill(dose=dose), y)
    end = fit.confint(name)[name][side]
    least = optimize.minimize_scalar(
        lambda power: deviance_of_least_squares(fit, dose[:, None] ** power, y - end), bounds=(-1, 1), method="bounded"
    )
    assert least.fun == pytest.approx(CRITICAL, abs=tolerance)


def test_far_values_in_a_separated_probit():
    offset = np.array([0.43, -0.12, 0.27, 0.12, -0.15, -1.23, 0.03, 1.11])
    design = with_intercept([1, 0, 0, 0, 0, 1, 0, 1], [0, 0, 1, 1, 0, 0, 0, 0])
    with pytest.warns(lc.FitWarning):
        fit = lc.fit(probit(), design[:, 2], predictors={"eta": design}, offset={"eta": offset})

    def deviance(intercept):  # the other coefficients fit every other row exactly
        return -2 * special.log_ndtr(-intercept - offset[[1, 4, 6]]).sum()

    for value in (-3, 1, 3, 10, 40, 100):
        assert fit.test(**{"eta.0": value}).statistic == pytest.approx(deviance(value), rel=1e-6, abs=1e-5)
    high = optimize.brentq(lambda value: deviance(value) - CRITICAL, -3, 3)
    assert fit.confint("eta.0")["eta.0"] == pytest.approx((-np.inf, high), abs=1e-5)


@pytest.mark.parametrize("x", [[0.27, 0.7256], [0.8751, 0.098, 0.537]])
def test_a_score_interval_reaches_an_edge_of_infinite_information(x):
    @lc.family(params={"slope": lc.Interval(-1, 1)}, support=lc.UNIT)
    def tilted(x, slope):
        return np.log1p(slope * (2 * x - 1))

    slopes, u = -1 + np.geomspace(1e-15, 0.9, 50), 2 * np.array(x)[:, None] - 1
    information = len(x) * (np.arctanh(slopes) - slopes) / slopes**3
    assert ((u / (1 + slopes * u)).sum(axis=0) ** 2 / information < CRITICAL).all()
    assert lc.fit(tilted(), x).confint(method="score")["slope"][0] == -1


@pytest.mark.parametrize("x", [[0, 3, 1], [0] * 15 + [1, 1, 2, 2, 2, 4, 4, 4, 5]])
def test_the_greater_mean_of_a_poisson_mixture_is_not_zero(x):
    """Both means would be, so the statistic is at least that of one Poisson most of the way there."""
    fit = lc.fit(lc.Mixture([lc.Poisson(), lc.Poisson()]), x)
    on_the_way = 2 * (fit.loglik - stats.poisson.logpmf(x, fit.params["mu"][1] / 10).sum())
    assert fit.test(**{"mu[1]": 0}).statistic > on_the_way > CRITICAL
