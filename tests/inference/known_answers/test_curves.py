"""A dose-response curve has the same intervals in every spelling, though some overflow or cancel as written."""

import numpy as np
import pytest
from scipy import optimize, special, stats

import likecore as lc

CRITICAL = stats.chi2.ppf(0.95, 1)
DOSE = np.repeat([0, 0.1, 0.3, 1, 3, 10, 30], 2)
STEEP = np.array([0.35, 0.82, 0.35, -1.29, 1.04, 0.58, 0.66, 1.78, 4.52, 4.45, 5.8, 6.32, 5.24, 5.81])
SHALLOW = np.array([-1.1, -0.73, -0.71, 0.34, -0.03, 0.34, 1.51, 1.52, 2.11, 1.19, 2.58, 2.52, 4.39, 4.69])
STEP = np.array([-0.8, -1.32, -0.24, 0.43, 1.22, 0.2, 0.25, 0.02, 3.52, 4.4, 4.12, 2.61, 3.02, 5.58])
SPELLINGS = {
    "odds against": lambda top, ec50, k, dose: top / (1 + (ec50 / dose) ** k),
    "odds for": lambda top, ec50, k, dose: top * (dose / ec50) ** k / (1 + (dose / ec50) ** k),
    "two powers": lambda top, ec50, k, dose: top * dose**k / (ec50**k + dose**k),
    "what is left": lambda top, ec50, k, dose: top - top / (1 + (dose / ec50) ** k),
    "complement": lambda top, ec50, k, dose: top * (1 - special.expit(k * np.log(ec50 / dose))),
    "tanh": lambda top, ec50, k, dose: top * (1 + np.tanh(k * np.log(dose / ec50) / 2)) / 2,
}
each_spelling = pytest.mark.parametrize("mean", SPELLINGS.values(), ids=SPELLINGS)


def fit_curve(mean, y, domain=lc.POSITIVE):
    @lc.family(params={"top": lc.POSITIVE, "ec50": domain, "k": lc.POSITIVE}, known=("dose",))
    def curve(y, top, ec50, k, dose):
        return lc.Normal(mean(top, ec50, k, dose), 1).logpdf(y)

    return lc.fit(curve(dose=DOSE), y)


def deviance(fit, shape, y):
    """With the best multiple of that shape."""
    return 2 * (fit.loglik - stats.norm.logpdf(y - shape * (shape @ y) / (shape @ shape)).sum())


def least_k_of_a_power(fit):
    return optimize.brentq(lambda k: deviance(fit, DOSE**k, SHALLOW) - CRITICAL, 0.1, 0.4)


@each_spelling
def test_an_end_where_the_curve_has_become_a_power(mean):
    fit = fit_curve(mean, SHALLOW)
    assert fit.confint("k")["k"][0] == pytest.approx(least_k_of_a_power(fit), rel=1e-4)


@each_spelling
def test_an_end_where_the_curve_has_become_a_step(mean):
    fit = fit_curve(mean, STEEP)
    assert deviance(fit, (DOSE > 3) + 0.77 * (DOSE == 3), STEEP) < CRITICAL
    assert fit.confint("k")["k"][1] == np.inf


@pytest.mark.filterwarnings("ignore::likecore.FitWarning")
@pytest.mark.parametrize("spelling", ["odds against", "odds for", "two powers", "what is left"])
def test_a_parameter_that_may_be_zero_reaches_the_limit_that_a_positive_one_does(spelling):
    y = 2 * np.array([-0.62, -0.37, 3.73, 3.84, 4.21, 4.52, 3.94, 4.68, 3.67, 4.18, 4.45, 4.05, 3.63, 3.54])
    fit = fit_curve(SPELLINGS[spelling], y, lc.NONNEGATIVE)
    step = np.select([DOSE == 0, DOSE == 0.1], [0, y[2:4].mean()], y[4:].mean())
    assert fit.loglik == pytest.approx(stats.norm.logpdf(y - step).sum(), abs=1e-5)


@pytest.mark.filterwarnings("ignore::likecore.FitWarning")
def test_a_cancellation_that_algebra_cannot_see_gives_no_false_end():
    fit = fit_curve(lambda top, ec50, k, dose: (top + 1) - top / (1 + (dose / ec50) ** k) - 1, SHALLOW)
    end = fit.confint("k")["k"][0]
    assert np.isnan(end) or end == pytest.approx(least_k_of_a_power(fit), rel=1e-3)


@each_spelling
def test_a_step_between_two_doses_bounds_what_it_leaves_open(mean):
    with pytest.warns(lc.FitWarning):
        fit = fit_curve(mean, STEP)
    ends = fit.confint("ec50", "k")
    assert np.isnan(fit.params["ec50"])
    assert ends["ec50"] == pytest.approx((1, 3), rel=1e-5)
    least = optimize.minimize_scalar(
        lambda ec50: deviance(fit, DOSE ** ends["k"][0] / (ec50 ** ends["k"][0] + DOSE ** ends["k"][0]), STEP),
        bounds=(0.1, 100),
        method="bounded",
    )
    assert (least.fun, ends["k"][1]) == (pytest.approx(CRITICAL, abs=1e-4), np.inf)


@pytest.mark.filterwarnings("ignore:no_mle")
@pytest.mark.parametrize(
    ("mean", "domain", "ends"),
    [
        (lambda a, b: a * b, lc.REAL, (-np.inf, np.inf)),
        (lambda a, b: a / b, lc.NONNEGATIVE, (0, np.inf)),
        (lambda a, b: np.exp(a - b), lc.POSITIVE, (0, np.inf)),
    ],
)
def test_a_ridge_that_never_ends_or_is_in_two_pieces(mean, domain, ends):
    @lc.family(params={"a": domain, "b": domain})
    def ridge(y, a, b):
        return lc.Normal(mean(a, b), 1).logpdf(y)

    assert lc.fit(ridge(), [1.2, 2.5, 1.9, 3.1, 0.7, 2.2, 1.6, 2.8]).confint("b")["b"] == ends


@each_spelling
@pytest.mark.filterwarnings("ignore:no_mle")
def test_a_plateau_may_be_the_middle_of_a_shallow_curve(mean):
    y = np.array([0.3, -0.3, 4.2, 4.4, 3.9, 4.3, 4.1, 4.2, 3.8, 4.3, 4.0, 3.9, 4.1, 3.7])
    fit = fit_curve(mean, y)
    assert deviance(fit, DOSE**1e-3, y) < CRITICAL  # which any top allows, with a vast ec50
    assert fit.confint("top")["top"][1] == np.inf


def test_a_blend_of_equal_ends_is_exact():
    @lc.family(params={"floor": lc.UNIT}, known=("t",), discrete=True)
    def guess(y, floor, t):
        return lc.Binomial(10, floor + (1 - floor) * special.expit(t)).logpmf(y)

    assert not guess(floor=1, t=np.linspace(-10, 10, 201)).logpmf(10).any()
