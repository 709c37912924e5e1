"""Functions of a fitted distribution, against closed forms and against the parameters' own intervals."""

import math
import pickle
import warnings

import numpy as np
import pytest
from scipy import optimize, special, stats

import likecore as lc

DEPTH = stats.chi2.ppf(0.95, 1) / 2
CLOUD = np.random.default_rng(1).normal(size=(12, 3)) @ [[1, 0.5, 0], [0, 1, 0.8], [0, 0, 2]]
CLUSTERS = np.random.default_rng(2).normal([0] * 40 + [6] * 60)
COUNTS = [0, 1, 1, 2, 3, 3, 5, 8, 9, 14]

FITS = {
    "poisson": (lc.Poisson(), [1, 0, 0]),
    "poisson on its edge": (lc.Poisson(), [0, 0, 0]),
    "poisson, 1e12 rows": (lc.Poisson(), lc.FrequencyTable({0: 10**12, 1: 10**12, 3: 10**11})),
    "binomial on its edge": (lc.Binomial(trials=5), [5]),
    "normal of two": (lc.Normal(), [1, 3]),
    "normal, tiny": (lc.Normal(), [1e-12, 3e-12, 7e-12]),
    "normal, huge": (lc.Normal(), [1e12, 3e12, 7e12]),
    "normal, offset": (lc.Normal(), np.array([1, 3, 7]) + 1e8),
    "gamma of two": (lc.Gamma(), [1, 30]),
    "gamma, narrow": (lc.Gamma(), [1000, 1001, 1003, 999]),
    "weibull of two": (lc.Weibull(), [1e-12, 3e-11]),
    "negative binomial": (lc.NegativeBinomial(), COUNTS),
    "negative binomial, skewed": (lc.NegativeBinomial(), [0, 0, 9]),
    "negative binomial near its edge": (lc.NegativeBinomial(), [1, 2, 3, 7, 4]),
    "negative binomial on its edge": (lc.NegativeBinomial(), [2, 3, 3, 4]),
    "negative binomial of zeros": (lc.NegativeBinomial(), [0, 0, 0]),
    "beta-binomial": (lc.BetaBinomial(trials=6), [0, 1, 5, 3]),
    "beta-binomial on its edge": (lc.BetaBinomial(trials=6), [0, 6, 6]),
    "multinomial with an empty cell": (lc.Multinomial(), [3, 0, 1, 6]),
    "bivariate normal": (lc.BivariateNormal(), CLOUD[:4, :2]),
    "multivariate normal": (lc.MultivariateNormal(), CLOUD[:5, :2]),
    "normal mixture": (lc.Mixture([lc.Normal(), lc.Normal()]), CLUSTERS),
    "poisson mixture": (lc.Mixture([lc.Poisson(), lc.Poisson()]), [0, 1, 1, 2, 2, 9, 11, 12, 14]),
}


def assert_ends(found, expected):
    """To 1e-6 of the half-width."""
    found, expected = np.array(found, dtype=float), np.array(expected, dtype=float)
    width = np.nan_to_num(abs(expected[1] - expected[0]), posinf=1)
    finite = np.isfinite(expected)
    assert (found[~finite] == expected[~finite]).all(), (found, expected)
    assert (abs(np.where(finite, found, 0) - np.where(finite, expected, 0)) <= 5e-7 * width).all(), (found, expected)


def over_slices(fit, nuisance, solve, bounds, start):
    """The profile log-likelihood of a quantity, by a search along the one parameter that it leaves free."""

    def relative(value):
        def loss(other):
            return -fit.likelihood.log_relative(**{nuisance: other}, **solve(value, other))

        return -optimize.minimize_scalar(loss, bounds=bounds, options={"xatol": 1e-11}).fun

    return [optimize.brentq(lambda value: relative(value) + DEPTH, start[1], end, xtol=1e-12) for end in start[::2]]


@pytest.mark.parametrize("name", FITS)
def test_a_parameter_has_its_own_estimate_error_and_interval(name):
    fit = lc.fit(*FITS[name])
    for parameter, ends in fit.confint().items():
        derived = fit.derive(lambda d, parameter=parameter: d.parameters[parameter])
        np.testing.assert_allclose(derived.estimate, fit.params[parameter], rtol=1e-14)
        np.testing.assert_allclose(derived.se, fit.se[parameter], rtol=1e-7)
        assert_ends(derived.confint(), ends)


@pytest.mark.parametrize("name", [name for name in FITS if name.startswith(("gamma", "weibull", "negative"))])
@pytest.mark.parametrize("transform", [np.log, np.sqrt, lambda x: -1 / np.float64(x)], ids=["log", "root", "inverse"])
def test_a_monotone_map_carries_the_interval_with_it(name, transform):
    fit = lc.fit(*FITS[name])
    with np.errstate(divide="ignore"):
        for parameter, ends in fit.confint(level=0.99).items():
            derived = fit.derive(lambda d, parameter=parameter: transform(d.parameters[parameter]))
            assert_ends(derived.confint(0.99), [transform(end) for end in ends])


@pytest.mark.parametrize("level", [0.01, 0.95, 0.9999])
def test_a_normal_mean_of_two_has_its_closed_form_in_a_horned_region(level):
    half = math.sqrt(math.expm1(stats.chi2.ppf(level, 1) / 2))
    assert_ends(lc.fit(lc.Normal(), [1, 3]).derive(lambda d: d.mean()).confint(level), [2 - half, 2 + half])


def test_a_weibull_quantile():
    fit = lc.fit(lc.Weibull(), [3, 9, 10, 25])
    derived = fit.derive(lambda d: d.ppf(0.1))
    log_hazard = math.log(-math.log(0.9))
    start = 0.01, derived.estimate, 20
    expected = over_slices(fit, "shape", lambda q, k: {"scale": q / math.exp(log_hazard / k)}, (0.2, 8), start)
    assert_ends(derived.confint(), expected)
    gradient = derived.estimate * np.array([-log_hazard / fit.params["shape"] ** 2, 1 / fit.params["scale"]])
    assert derived.se == pytest.approx(math.sqrt(gradient @ fit.cov @ gradient), rel=1e-9)


def test_a_gamma_mean_of_two():
    fit = lc.fit(lc.Gamma(), [1, 30])
    expected = over_slices(fit, "shape", lambda mean, k: {"scale": mean / k}, (0.01, 10), (1, 15.5, 1e5))
    assert_ends(fit.derive(lambda d: d.mean()).confint(), expected)


def test_a_variance_whose_least_value_is_on_the_poisson_edge():
    x = [2, 3, 3, 4]
    fit = lc.fit(lc.NegativeBinomial(), x)
    variance = fit.derive(lambda d: d.var())
    assert variance.se == pytest.approx(math.sqrt(3 / 4), rel=1e-8)
    assert variance.confint()[0] == pytest.approx(lc.fit(lc.Poisson(), x).confint()["mu"][0], rel=1e-7)


def test_extremes_inside_the_region():
    fit = lc.fit(lc.Binomial(trials=20), [8])
    low = fit.confint()["p"][0]
    assert_ends(fit.derive(lambda d: d.p * (1 - d.p)).confint(), [low * (1 - low), 0.25])
    assert_ends(fit.derive(lambda d: math.sin(40 * d.p)).confint(), [-1, 1])
    fit = lc.fit(lc.Normal(), [-1, 0.5, 2])
    high = fit.confint()["mu"][1]
    assert_ends(fit.derive(lambda d: d.mu**2).confint(), [0, high**2])
    assert_ends(fit.derive(lambda d: abs(d.mu)).confint(), [0, high])


def test_the_largest_share_is_least_at_a_kink():
    fit = lc.fit(lc.Multinomial(), [5, 4, 3])
    assert_ends(fit.derive(lambda d: d.p.max()).confint(), [1 / 3, fit.confint()["p"][1][0]])


def test_a_pole_in_the_region_opens_the_interval():
    assert lc.fit(lc.Normal(), [-1, 0.5, 2]).derive(lambda d: d.sigma / d.mu).confint() == (-math.inf, math.inf)
    fit = lc.fit(*FITS["negative binomial near its edge"])
    assert_ends(fit.derive(lambda d: 1 / d.dispersion).confint(), [1 / fit.confint()["dispersion"][1], math.inf])


def test_a_count_quantile_of_one_parameter():
    fit = lc.fit(lc.Poisson(), COUNTS)
    derived = fit.derive(lambda d: d.ppf(0.9))
    assert derived.confint() == tuple(stats.poisson.ppf(0.9, fit.confint()["mu"]))
    assert math.isnan(derived.se)


@pytest.mark.parametrize("mass", [0.5, 0.99])
def test_a_count_quantile_of_two_parameters(mass):
    fit = lc.fit(lc.NegativeBinomial(), COUNTS)
    mu, dispersion = np.meshgrid(np.geomspace(1.5, 15, 500), np.geomspace(0.05, 5, 500))
    inside = fit.likelihood.log_relative(mu=mu, dispersion=dispersion) > -DEPTH
    quantiles = stats.nbinom.ppf(mass, 1 / dispersion[inside], 1 / (1 + (mu * dispersion)[inside]))
    assert fit.derive(lambda d: d.ppf(mass)).confint() == (quantiles.min(), quantiles.max())


def test_constants():
    fit = lc.fit(lc.Multinomial(), [3, 2, 6])
    for function in (lambda d: 1, lambda d: d.p.sum()):
        derived = fit.derive(function)
        np.testing.assert_allclose([derived.estimate, derived.se, *derived.confint()], [1, 0, 1, 1], atol=1e-14)
    assert lc.fit(lc.Poisson(), COUNTS).derive(lambda d: d.ppf(1)).confint() == (math.inf, math.inf)
    fixed = lc.fit(lc.Poisson(mu=2), [1]).derive(lambda d: d.var())
    assert (fixed.se, fixed.confint()) == (0, (2, 2))


def test_shares_collapse_to_a_binomial():
    fit = lc.fit(lc.Multinomial(), [3, 0, 1, 6, 2])
    for function, trials in ((lambda d: d.p[:3].sum(), 12), (lambda d: d.p[:3].sum() / d.p[:4].sum(), 10)):
        derived, binomial = fit.derive(function), lc.fit(lc.Binomial(trials=trials), [4])
        assert derived.se == pytest.approx(binomial.se["p"], rel=1e-8)
        assert_ends(derived.confint(), binomial.confint()["p"])


def test_entropy_reaches_the_uniform_and_an_empty_cell():
    derived = lc.fit(lc.Multinomial(), [2, 0, 1]).derive(lambda d: special.entr(d.p).sum())
    high = lc.fit(lc.Binomial(trials=3), [2]).confint()["p"][1]
    assert_ends(derived.confint(), [special.entr([high, 1 - high]).sum(), math.log(3)])


def test_a_correlation_from_a_covariance_matrix():
    derived = lc.fit(lc.MultivariateNormal(), CLOUD).derive(lambda d: d.corr()[0, 1])
    pair = lc.fit(lc.BivariateNormal(), CLOUD[:, :2])
    assert derived.se == pytest.approx((1 - pair.params["rho"] ** 2) / math.sqrt(12), rel=1e-8)
    assert_ends(derived.confint(), pair.confint()["rho"])


def test_a_mixture_with_a_vanishing_component_has_no_greatest_mean():
    fit = lc.fit(lc.Mixture([lc.Poisson(), lc.Poisson()]), [1, 2, 2, 3, 3, 4, 7])
    assert fit.derive(lambda d: d.mean()).confint(alternative="less") == (-math.inf, math.inf)


def test_wald_and_one_sided_intervals():
    fit = lc.fit(lc.Poisson(), COUNTS)
    derived = fit.derive(lambda d: 2 * d.mu)
    margin = stats.norm.ppf(0.95) * 2 * math.sqrt(0.46)
    assert_ends(derived.confint(0.9, method="wald"), [9.2 - margin, 9.2 + margin])
    assert_ends(derived.confint(method="wald", alternative="greater"), [9.2 - margin, math.inf])
    assert_ends(derived.confint(alternative="less"), [-math.inf, 2 * fit.confint(level=0.9)["mu"][1]])


def test_a_function_that_is_undefined_in_part_of_the_region_warns():
    derived = lc.fit(lc.Normal(), [-1, 0.5, 2]).derive(lambda d: math.sqrt(d.mu))
    with pytest.warns(lc.FitWarning, match="could not be established"):
        assert np.isnan(derived.confint()).all()


def test_an_end_beyond_the_search_is_not_called_infinite():
    fit = lc.fit(lc.NegativeBinomial(), [3, 0])
    assert 1e110 < fit.confint(level=0.9985)["mu"][1] < 1e150
    with pytest.warns(lc.FitWarning, match="could not be established"):
        assert math.isnan(fit.derive(lambda d: d.mu + np.floor(d.dispersion)).confint(0.9985)[1])
    assert fit.derive(lambda d: d.mean()).confint(0.9985) == fit.confint(level=0.9985)["mu"]


def test_bad_input():
    fit = lc.fit(lc.Poisson(), COUNTS)
    for function, text in (("mu", "takes a function"), (lambda d: d.mean, "call the method"), (print, "None")):
        with pytest.raises(TypeError, match=text):
            fit.derive(function)
    with pytest.raises(ValueError, match="shape"):
        fit.derive(lambda d: np.arange(d.ppf(0.9)))
    for options in ({"method": "score"}, {"level": 95}, {"alternative": "both"}):
        with pytest.raises(ValueError, match=next(iter(options))):
            fit.derive(lc.Poisson.mean).confint(**options)
    with pytest.warns(lc.FitWarning), pytest.raises(ValueError, match="has no distribution"):
        lc.fit(lc.Normal(), [2, 2]).derive(lc.Normal.mean)


def test_the_result_is_immutable_and_pickles():
    derived = pickle.loads(pickle.dumps(lc.fit(lc.Multinomial(), [1, 3]).derive(lc.Multinomial.mean)))
    assert repr(derived).splitlines()[-1].split() == ["[1]", "3", "0.866025"]
    with pytest.raises(AttributeError, match="immutable"):
        derived.se = 0
    with pytest.raises(ValueError, match="read-only"):
        derived.estimate[0] = 0


def test_an_interval_leaves_the_warning_filters_alone(monkeypatch):
    """They belong to all threads, and two that swap them at once can silence every later warning."""
    variance = lc.fit(lc.Normal(), [1, 2, 4]).derive(lambda d: d.var())
    expected = variance.confint()  # which also does the imports
    with monkeypatch.context() as patch:
        patch.delattr(warnings, "catch_warnings")
        assert variance.confint() == expected


@pytest.mark.parametrize("top", [0, 3])
def test_a_range_that_is_bounded_only_above_mirrors_the_exponentials_rate(top):
    @lc.family(params={"a": lc.Interval(-np.inf, top)}, support=lc.POSITIVE)
    def mirrored(x, a):
        return np.log(top - a) + (a - top) * x

    x = [1, 2, 3, 0.5]
    fit, rate = lc.fit(mirrored(), x), 1 / np.mean(x)
    ratios = [-special.lambertw(-math.exp(-1 - DEPTH / len(x)), branch).real for branch in (-1, 0)]
    assert fit.derive(lambda d: d.a).confint() == pytest.approx(top - rate * np.array(ratios), rel=1e-6)
    growth = np.exp(np.array([1, -1]) * math.sqrt(2 * DEPTH / len(x)))
    assert fit.confint(method="wald", link=True)["a"] == pytest.approx(top - rate * growth, rel=1e-6)


@pytest.mark.parametrize("time", [5, 8, 10])
def test_a_far_tail_keeps_its_digits_down_to_underflow(time):
    x = np.array([1.5, 2.1, 2.6, 3.0, 3.8])

    def profile(log_hazard):
        """Of the logarithm of the cumulative hazard at `time`."""

        def loss(shape):
            logs = log_hazard + shape * np.log(x / time)
            return -(np.log(shape / x) + logs - np.exp(logs)).sum()

        return optimize.minimize_scalar(loss, bounds=(0.1, 30), method="bounded", options={"xatol": 1e-10}).fun

    best = optimize.minimize_scalar(profile, (0, 3))
    height = best.fun + stats.chi2.ppf(0.95, 1) / 2
    ends = [optimize.brentq(lambda each: profile(each) - height, best.x, best.x + reach) for reach in (8, -8)]
    found = lc.fit(lc.Weibull(), x).derive(lambda d: d.sf(time)).confint()
    np.testing.assert_allclose(found, np.exp(-np.exp(ends)), rtol=1e-4)
