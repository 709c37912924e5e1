"""The moments, tails, quantiles and information of a user's formula are SciPy's, or are refused."""

import numpy as np
import pytest
from numpy import exp, inf, log, log1p, pi, where
from numpy.testing import assert_allclose
from scipy import special, stats
from scipy.special import betaln, gammaln

import likecore as lc

LEVELS = np.array([1e-6, 0.01, 0.3, 0.55, 0.8, 0.999])


def model(formula, *values, **options):
    names = "abc"[: len(values)]
    family = lc.family(params=dict.fromkeys(names, lc.REAL), **options)
    return family(lambda x, **named: formula(x, *named.values()))(**dict(zip(names, values, strict=True)))


def normal(x, m, s):
    return -log(s) - 0.5 * ((x - m) / s) ** 2 - 0.5 * log(2 * pi)


def pareto(x, s, xi):
    return where(x >= 0, -log(s) - (1 + 1 / xi) * log1p(xi * x / s), -inf)


def gev(x, m, s, xi):
    u = log1p(xi * (x - m) / s) / xi
    return -log(s) - (1 + xi) * u - exp(-u)


def gamma(x, k, s, shift=0):
    return (k - 1) * log((x - shift) / s) - (x - shift) / s - log(s) - gammaln(k)


def student(x, df):
    return -betaln(df / 2, 0.5) - log(df) / 2 - (df + 1) / 2 * log1p(x * x / df)


def beta(x, a, b):
    return (a - 1) * log(x) + (b - 1) * log1p(-x) - betaln(a, b)


def uniform(x, a, b):
    return where((x >= a) & (x <= b), -log(b - a), -inf)


def binomial(k, p, n=40):
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1) + k * log(p) + (n - k) * log1p(-p)


def poisson(k, m):
    return k * log(m) - m - gammaln(k + 1)


# A formula, the same distribution in SciPy, and values of their parameters.
DENSITIES = {
    "normal": (normal, stats.norm, [(0, 1), (1e9, 1e-2), (-3e-120, 1e-120), (5e120, 1e119), (0, 1e-100), (1, 1e100)]),
    "normal that underflows": (lambda x, m, s: log(exp(normal(x, m, s))), stats.norm, [(1000, 1), (-7.3, 1e-3)]),
    "normal without its constant": (lambda x, m, s: normal(x, m, s) + 3, stats.norm, [(2, 3)]),
    "generalised pareto": (
        pareto,
        lambda s, xi: stats.genpareto(xi, scale=s),
        [(2, xi) for xi in (-2, -1, -0.7, -0.25, -1e-3, 0, 0.3, 0.49, 0.5, 0.51, 0.99, 1, 3)] + [(1e-90, -0.3)],
    ),
    "gev": (gev, lambda m, s, xi: stats.genextreme(-xi, m, s), [(50, 7, xi) for xi in (-1.2, -0.3, 0, 0.01, 0.4)]),
    "gamma": (
        gamma,
        lambda k, s, shift=0: stats.gamma(k, shift, s),
        [(0.05, 1), (1, 1e-80), (3, 1e80), (1e5, 3), (2.5, 1, -40), (1, 2, 1e3)],
    ),
    "student": (student, stats.t, [(1.01,), (1.5,), (2,), (2.05,), (30,)]),
    "beta": (beta, stats.beta, [(0.5, 0.5), (0.1, 3), (2, 5), (3000, 20)]),
    "uniform": (uniform, lambda a, b: stats.uniform(a, b - a), [(5.1, 5.11), (-1e6, 0)]),
    "laplace": (lambda x, m, s: -log(2 * s) - abs(x - m) / s, stats.laplace, [(0, 1), (1e3, 0.1)]),
    "log-normal": (
        lambda x, m, s: normal(log(x), m, s) - log(x),
        lambda m, s: stats.lognorm(s, scale=exp(m)),
        [(0, 1), (30, 0.001), (-50, 3), (0, 6)],
    ),
    "weibull": (
        lambda x, k, s: where(x > 0, log(k / s) + (k - 1) * log(x / s) - (x / s) ** k, -inf),
        lambda k, s: stats.weibull_min(k, scale=s),
        [(0.2, 1), (2, 1e-30), (80, 7)],
    ),
    "a power that overflows": (
        lambda x, c, d: log(c * d) + (c - 1) * log(x) - (d + 1) * log1p(x**c),
        stats.burr12,
        [(20, 0.11), (20, 0.09)],
    ),
    "levy": (lambda x, s: (log(s / 2 / pi) - s / x - 3 * log(x)) / 2, lambda s: stats.levy(0, s), [(2,)]),
    "triangle": (
        lambda x, c: log(2 * np.minimum(x / c, (1 - x) / (1 - c))),
        stats.triang,
        [(0.3,)],
    ),
    "semicircle": (
        lambda x, r: log(2 / pi * np.sqrt(r * r - x * x) / r**2),
        lambda r: stats.semicircular(0, r),
        [(3,)],
    ),
    "a parabola multiplied out": (
        lambda x, r: log(6 * (r * x - x * x) / r**3),
        lambda r: stats.beta(2, 2, 0, r),
        [(3,)],
    ),
    "double gamma": (lambda x, k: gamma(abs(x), k, 1) - log(2), stats.dgamma, [(0.5,), (3,)]),
    "a built-in": (lambda x, k, s: lc.Gamma(k, s).logpdf(x), lambda k, s: stats.gamma(k, 0, s), [(0.4, 9), (400, 1)]),
}
COUNTS = {
    "poisson": (poisson, stats.poisson, [(1e-3,), (4,), (1e6,)]),
    "binomial": (binomial, lambda p: stats.binom(40, p), [(0.01,), (0.9,)]),
    "a built-in binomial": (lambda k, p: lc.Binomial(5000, p).logpmf(k), lambda p: stats.binom(5000, p), [(0.3,)]),
    "geometric": (lambda k, p: log(p) + k * log1p(-p), lambda p: stats.geom(p, -1), [(1e-7,)]),
    "yule": (lambda k, a: where(k > 0, log(a) + betaln(k, a + 1), -inf), stats.yulesimon, [(0.9,), (1.5,), (2.2,)]),
    "yule by log-gammas": (
        lambda k, a: where(k > 0, log(a) + gammaln(k) + gammaln(a + 1) - gammaln(k + a + 1), -inf),
        stats.yulesimon,
        [(5,)],
    ),
    "a die": (lambda k, n: where((k > 2) & (k < n), -log(n - 3), -inf), lambda n: stats.randint(3, n), [(10,)]),
}
CASES = [
    pytest.param(formula, twin, values, table is COUNTS, id=f"{name} {values}")
    for table in (DENSITIES, COUNTS)
    for name, (formula, twin, points) in table.items()
    for values in points
]


@pytest.mark.parametrize(("formula", "twin", "values", "discrete"), CASES)
def test_a_formula_has_scipys_distribution(formula, twin, values, discrete):
    own, wanted = model(formula, *values, discrete=discrete), twin(*values)
    x = wanted.ppf(LEVELS[:-1] if twin is stats.yulesimon else LEVELS)
    width = x[4] - x[1]
    with np.errstate(invalid="ignore"):  # SciPy has NaN for some that are infinite
        mean, variance = np.nan_to_num(wanted.stats(), nan=inf, posinf=inf)
    assert_allclose(own.mean(), mean, rtol=1e-8, atol=1e-8 * width)
    assert_allclose([own.var(), own.std()], [variance, np.sqrt(variance)], rtol=1e-7)
    assert_allclose(own.ppf([0, 1]), wanted.ppf([0, 1]), rtol=1e-14, atol=1e-14 * width)
    assert_allclose([own.cdf(x), own.sf(x)], [wanted.cdf(x), wanted.sf(x)], rtol=1e-6)
    assert_allclose(own.ppf(LEVELS[: len(x)]), x, rtol=1e-7, atol=1e-8 * width)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_a_deviation_whose_square_is_out_of_range(scale):
    own = model(gamma, 4, scale)
    assert_allclose([own.mean(), own.std()], [4 * scale, 2 * scale], rtol=1e-10)


@pytest.mark.parametrize("df", [0.5, 1])
def test_a_mean_that_does_not_exist(df):
    assert np.isnan(model(student, df).mean())
    assert model(student, df).var() == inf


@pytest.mark.parametrize(
    "parts",
    [
        [(0, 1), (1e6, 1), (-3e9, 10)],
        [(0, 100), (37.7, 1e-4)],
        [(5, 1e-3), (5, 1e3)],
        [(k * k, 0.01) for k in range(9)],
    ],
)
def test_every_mode_is_found(parts):
    own = model(lambda x, a: log(sum(exp(normal(x, a + m, s)) for m, s in parts) / len(parts)), 0.25)
    means, deviations = np.add(parts, [0.25, 0]).T
    assert_allclose([own.mean(), own.var()], [means.mean(), means.var() + np.mean(deviations**2)], rtol=1e-8)
    assert_allclose(own.cdf(means), stats.norm.cdf(means[:, None], means, deviations).mean(axis=1), rtol=1e-8)


def test_a_far_count_is_found():
    own = model(lambda k, m: log(0.9 * exp(poisson(k, m)) + 0.1 * (k == 99_999)), 2, discrete=True)
    assert own.mean() == pytest.approx(1.8 + 9999.9)


def rainfall(x, scale, dry=0.4):
    return where(x == 0, log(dry), log1p(-dry) - log(scale) - x / scale)


@pytest.mark.parametrize(
    "own",
    [
        model(rainfall, 5, 0.4, support=lc.NONNEGATIVE),
        model(rainfall, 5, support=lc.NONNEGATIVE),
        model(lambda x, r: -r * x, 2, support=lc.POSITIVE),
        model(lambda x, r: log(r) - r * x, 2),
        model(lambda x, m, s: normal(log(x), m, s), 1, 1),
        model(lambda k, m: k * log(m) - m, 0.5, discrete=True),
        model(lambda k, m: k * log(m) - m, 3, discrete=True),
    ],
)
def test_what_is_no_density_is_refused(own):
    for method in (own.mean, own.var, own.std, own.median, lambda: own.cdf([-1, 0, 5])):
        with pytest.raises(ValueError, match="cannot be computed"):
            method()
    with pytest.raises(ValueError, match="expected information"):
        information(own)


def test_a_distribution_function_may_have_an_atom():
    own = model(rainfall, 5, support=lc.NONNEGATIVE, logcdf=lambda x, a: log1p(-0.6 * exp(-x / a)))
    assert_allclose(own.cdf([-1, 0, 5]), [0, 0.4, 1 - 0.6 / np.e])
    assert_allclose(own.ppf([0.2, 0.7]), [0, 5 * log(2)])


def information(own):
    free = own.fix(**dict.fromkeys(own.parameters))
    return lc.Likelihood(free, [1]).expected_information(**own.parameters)


@pytest.mark.parametrize("xi", [-0.45, -0.25, -1e-7, 0, 0.5, 4])
def test_the_information_of_a_generalised_pareto(xi):
    wanted = np.array([[(1 + xi) / 4, 1 / 2], [1 / 2, 2]]) / (1 + xi) / (1 + 2 * xi)  # Smith (1984)
    assert_allclose(information(model(pareto, 2, xi)), wanted, rtol=1e-5 if xi < -0.4 else 1e-8)


def test_other_informations():
    assert_allclose(information(model(lambda x, m, s: normal(x, m, s) + 3, 1, 2)), np.diag([0.25, 0.5]), atol=1e-12)
    assert_allclose(information(model(gamma, 0.3, 2)), [[special.polygamma(1, 0.3), 0.5], [0.5, 0.075]], rtol=1e-9)
    assert information(model(gamma, 3, 1, 7))[2, 2] == pytest.approx(1)  # 1 / (shape - 2)
    assert information(model(lambda x, shift: gamma(x, 1.5, 1, shift), 7))[0, 0] == inf
    assert information(model(lambda x, s: pareto(x, s, -0.6), 2))[0, 0] == inf


def test_an_end_at_which_the_density_jumps_has_no_information():
    with pytest.raises(ValueError, match="expected information"):
        information(model(uniform, 0, 3))
    scale = lc.Likelihood(model(gamma, 1, 2, 0.5).fix(b=None), [1]).expected_information(b=2)
    assert scale[0, 0] == pytest.approx(0.25)


def test_wrappers_of_a_formula():
    logcdf = {"logcdf": lambda x, a, b: log1p(-((1 + b * x / a) ** (-1 / b))), "support": lc.NONNEGATIVE}
    short, long = (model(pareto, 2, xi, **logcdf) for xi in (-0.25, 0.6))
    assert_allclose(lc.Truncated(short, low=4).mean(), 4 + 1 / 1.25)  # the mean excess is linear
    assert_allclose(lc.Truncated(short, low=4).ppf([0, 0.5, 1]), 4 + stats.genpareto.ppf([0, 0.5, 1], -0.25))
    assert_allclose([lc.Truncated(long, low=4).mean(), lc.Truncated(long, low=4).var()], [15, inf])
    assert_allclose(lc.Mixture([short, long], weights=[0.5, 0.5]).mean(), (1.6 + 5) / 2)
