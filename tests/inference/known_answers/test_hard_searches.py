"""Searches that a plain climb gets wrong: long steps along a profile, walls, curved ridges and far starts."""

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

import likecore as lc
from tests.support.own_models import generalised_pareto, gev

pytestmark = pytest.mark.filterwarnings("ignore::likecore.FitWarning")

CRITICAL = stats.chi2.ppf(0.95, 1)


@lc.family(params={"low": lc.REAL, "width": lc.POSITIVE})
def uniform(x, low, width):
    return np.where((x >= low) & (x <= low + width), -np.log(width), -np.inf)


@lc.family(params={"shape": lc.POSITIVE, "scale": lc.POSITIVE, "shift": lc.REAL})
def shifted_weibull(x, shape, scale, shift):
    z = (x - shift) / scale
    return np.log(shape / scale) + (shape - 1) * np.log(z) - z**shape


def highest(loglik, start):
    options = {"xatol": 1e-10, "fatol": 1e-12, "maxfev": 10_000}
    return -optimize.minimize(lambda point: -loglik(*point), start, method="Nelder-Mead", options=options).fun


def test_a_return_level_is_followed_far_past_where_the_support_moves():
    def rise(sigma, xi):
        return sigma * ((-np.log(0.99)) ** -xi - 1) / xi

    x = stats.genextreme.rvs(-0.2, 100, 15, size=22, random_state=np.random.default_rng(51))
    model = gev().reparameterize(params={"level": lc.REAL}, mu=lambda level, sigma, xi: level - rise(sigma, xi))
    fit = lc.fit(model, x)

    def deviance(level):
        def loglik(mu, xi):
            return stats.genextreme.logpdf(x, -xi, mu, (level - mu) / rise(1, xi)).sum()

        return 2 * (fit.loglik - highest(loglik, [100, 0.8]))

    assert deviance(fit.confint("level")["level"][1]) == pytest.approx(CRITICAL, abs=1e-4)
    assert fit.test(level=1000).statistic == pytest.approx(deviance(1000), abs=1e-5)


@pytest.mark.parametrize(("rows", "columns"), [(12, 1), (25, 1), (100, 1), (30, 2), (40, 4)])
@pytest.mark.parametrize("seed", [0, 1, 2])
def test_a_regression_with_uniform_errors_is_the_minimax_fit(seed, rows, columns):
    rng = np.random.default_rng(seed)
    years = rng.uniform(1990, 2020, (rows, columns))
    y = 5 + 0.1 * (years - 2000).sum(axis=1) + rng.uniform(0, 2, rows)
    design = np.c_[np.ones(rows), years]
    fit = lc.fit(uniform(), y, predictors={"low": design})
    walls = np.r_[np.c_[design, np.zeros(rows)], -np.c_[design, np.ones(rows)]]
    width = optimize.linprog(np.eye(columns + 2)[-1], walls, np.r_[y, -y], bounds=(None, None)).fun
    assert (fit.status, fit.params["width"]) == ("boundary", pytest.approx(width, rel=1e-6))


def test_an_end_of_the_support_has_no_chi_squared_test():
    x = np.linspace(0.1, 1, 20)
    with pytest.raises(ValueError, match="low is at an end of the support"):
        lc.lr_test(lc.fit(uniform(low=0), x), lc.fit(uniform(), x))


def test_a_density_that_is_flat_at_its_end_is_on_the_way_to_a_spike():
    assert lc.fit(generalised_pareto(), [3, 9, 14, 19, 23, 27, 30, 33, 36, 38, 40]).reason == "spike"


def test_a_peak_on_a_curved_ridge_is_a_maximum():
    x = 500 + 80 * np.random.default_rng(5).weibull(4, 30)
    fit = lc.fit(shifted_weibull(), x)
    shape, scale, shift = fit.params.values()
    want = highest(lambda *point: stats.weibull_min.logpdf(x, *point).sum(), [shape / 2, shift + scale / 2, scale / 2])
    assert (fit.status, fit.loglik) == ("converged", pytest.approx(want, abs=1e-6))
    assert fit.loglik > stats.gumbel_l.logpdf(x, *stats.gumbel_l.fit(x)).sum()


def test_a_curved_ridge_is_followed_to_its_limit():
    x = 500 + 80 * np.random.default_rng(13).weibull(8, 25)
    fit = lc.fit(shifted_weibull(), x)
    assert fit.params == {"shape": np.inf, "scale": np.inf, "shift": -np.inf}
    assert fit.loglik == pytest.approx(stats.gumbel_l.logpdf(x, *stats.gumbel_l.fit(x)).sum(), abs=1e-5)


def test_a_score_interval_under_separation_has_its_finite_end():
    dose, dead = np.arange(8) - 3.5, np.arange(8) > 3

    def statistic(slope):  # by symmetry the intercept is 0, and is orthogonal to the slope
        p = 1 / (1 + np.exp(-slope * dose))
        return (dose @ (dead - p)) ** 2 / (dose**2 @ (p * (1 - p)))

    fit = lc.fit(lc.Binomial(trials=1), dead, data={"dose": dose}, predictors={"p": "~ dose"})
    want = optimize.brentq(lambda slope: statistic(slope) - CRITICAL, 0, 3)
    assert_allclose(fit.confint(method="score")["p.dose"], [want, np.inf], rtol=1e-5)


def test_a_coefficient_that_only_an_empty_level_sees_has_no_score():
    data = {"site": list("aaaabbbb"), "y": [0, 0, 0, 0, 3, 2, 5, 2], "x": [0.3, 1, 2, 0.1, 1, 0.5, 2, 1.1]}
    fit = lc.fit(lc.NegativeBinomial(), "y", data=data, predictors={"mu": "~ site * x"})
    assert fit.test(method="score", **{"mu.x": 0}).statistic == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("formula", ["~ site", "~ 0 + site"])
def test_groups_beside_an_empty_one_are_predicted_by_their_means(formula):
    data = {"site": list("aaaabbbbcccc"), "y": [0, 0, 0, 0, 3, 2, 4, 3, 0, 9, 0, 7]}
    fit = lc.fit(lc.ZeroInflated(lc.Poisson()), "y", data=data, predictors={"mu": formula, "zero": formula})
    assert_allclose(fit.predict({"site": list("abc")}), [0, 3, 4], rtol=1e-6)


def test_of_like_maxima_the_one_nearest_a_far_start_is_taken():
    @lc.family(params=dict.fromkeys(["area", "width", "centre"], lc.REAL), known=("t",))
    def line(y, area, width, centre, t):  # the same with the signs of area and width reversed
        return lc.Normal(mu=area / width * np.exp(-0.5 * ((t - centre) / width) ** 2), sigma=0.01).logpdf(y)

    t = np.linspace(0, 40, 41)
    y = 0.5 * np.exp(-0.5 * ((t - 15) / 3) ** 2)
    for sign in (1, -1):
        fit = lc.fit(line(t=t), y, start={"area": sign, "width": 8 * sign, "centre": 28})
        assert_allclose(list(fit.params.values()), [1.5 * sign, 3 * sign, 15], rtol=1e-6)


@pytest.mark.parametrize(("shape", "x"), [(0.01, 1e-30), (0.3, 1.2), (40, 31), (3000, 2950), (3000, 3100)])
@pytest.mark.parametrize("is_upper", [False, True])
def test_the_slopes_of_a_gamma_tail(shape, x, is_upper):
    def log_tail(shape, scale):
        ends = (x / scale, mpmath.inf) if is_upper else (0, x / scale)
        return mpmath.log(mpmath.gammainc(shape, *ends, regularized=True))

    likelihood = lc.Likelihood(lc.Gamma(), lc.Censored(*([[x], [np.inf]] if is_upper else [[-np.inf], [x]])))
    with mpmath.workdps(40):
        slopes = [float(mpmath.diff(log_tail, (shape, 1), n)) for n in [(1, 0), (0, 1), (2, 0), (1, 1), (0, 2)]]
    assert_allclose(likelihood.score(shape=shape, scale=1), slopes[:2], rtol=1e-8)
    information = likelihood.observed_information(shape=shape, scale=1)
    assert_allclose(-information[[0, 0, 1], [0, 1, 1]], slopes[2:], rtol=1e-7)


def test_a_slope_that_ran_far_has_its_finite_end():
    year, dead = np.array([2001, 2004, 2010, 2010.02, 2013, 2019]), np.arange(6) > 2
    fit = lc.fit(lc.Binomial(trials=1), dead, data={"year": year}, predictors={"p": "~ year"})
    low, high = fit.confint("p.year")["p.year"]
    loglik = highest(lambda shift: -np.logaddexp(0, (1 - 2 * dead) * (shift + low * (year - 2010))).sum(), [0.1])
    assert (-2 * loglik, high) == (pytest.approx(CRITICAL, abs=1e-5), np.inf)


def test_a_group_that_is_separated_by_close_values_leaves_the_other_group():
    income = np.array([15300, 41300, 30100, 27200, 7300, 14500, 8900, 9000, 11500, 22700, 37100, 49200])
    owns, urban = np.array([0, 0, 1, 1, 1, 0, 0, 1, 1, 1, 1, 1]), np.arange(12) > 5
    data = {"income": income, "urban": 1.0 * urban}
    fit = lc.fit(lc.Binomial(trials=1), owns, data=data, predictors={"p": "~ income * urban"})
    signs = 1 - 2 * owns[~urban]
    rural = highest(lambda a, b: -np.logaddexp(0, signs * (a + b * income[~urban] / 1e4)).sum(), [0.1, 0.1])
    assert fit.loglik == pytest.approx(rural, abs=1e-7)
    assert np.isfinite([fit.params["p.Intercept"], fit.params["p.income"]]).all()
    assert (fit.params["p.urban"], fit.params["p.income:urban"]) == (-np.inf, np.inf)


def test_a_boundary_that_is_two_rows_from_another_maximum():
    x = [1.971, 2.132, 2.133, 2.626, 2.709, 2.952, 2.986, 3.057, 3.119, 3.134, 3.199, 3.202, 3.779, 4.238, 4.261, 4.482]
    x += [4.603, 4.65, 4.678, 4.728, 4.739, 4.75, 4.756, 4.775, 4.778, 4.785, 4.807, 4.813, 4.857, 4.897, 4.971, 4.982]
    x += [5, 5.001, 5.022, 5.038, 5.102, 5.143, 5.228]
    higher = np.log(0.3427 * stats.norm.pdf(x, 2.8848, 0.542) + 0.6573 * stats.norm.pdf(x, 4.8186, 0.2284)).sum()
    assert lc.fit(lc.Mixture([lc.Normal(), lc.Normal()]), x).loglik == pytest.approx(higher, abs=1e-4)
