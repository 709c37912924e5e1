"""At and near a removable singularity, a formula has the value and derivatives that mpmath finds with 150 digits."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import likecore as lc
from likecore._tracing.graph import Graph
from likecore._tracing.limits import take_limits
from tests.support.exact import mp

NAMES = ["log", "log1p", "exp", "expm1", "sqrt", "sinh", "cos", "tanh"]
NUMPY = SimpleNamespace(**{name: getattr(np, name) for name in NAMES}, gamma=special.gamma, maximum=np.maximum)
EXACT = SimpleNamespace(**{name: getattr(mp, name) for name in NAMES}, gamma=mp.gamma, maximum=max)
X = [0.05, 0.7, 1.0, 2.5]
STEPS = [0, 1e-300, 1e-14, -1e-9, 1e-6, -1e-4, 3e-3, -0.02, 0.06, -0.15, 0.4]


def gev(f, x, s, t):
    u = f.log1p(t * x / s) / t
    return -f.log(s) - (1 + t) * u - f.exp(-u)


def gev_by_powers(f, x, s, t):
    return -f.log(s) + (t + 1) * f.log((1 + t * x / s) ** (-1 / t)) - (1 + t * x / s) ** (-1 / t)


# Each formula of x, s and t, and the t at which it is singular when s is 1.3.
FORMULAS = {
    "gev": (gev, 0),
    "gev by powers": (gev_by_powers, 0),
    "gev with a floor": (lambda f, x, s, t: -(f.maximum(1 + t * x / s, 0) ** (-1 / t)), 0),
    "generalised pareto": (lambda f, x, s, t: -f.log(s) - (1 + 1 / t) * f.log1p(t * x / s), 0),
    "over a common denominator": (lambda f, x, s, t: -(t + 1) / t * f.log((s + t * x) / s), 0),
    "a difference of logarithms": (lambda f, x, s, t: (f.log(s + t * x) - f.log(s)) * t**-1, 0),
    "box-cox": (lambda f, x, s, t: -(((x**t - 1) / t - s) ** 2) + (t - 1) * f.log(x), 0),
    "poles that cancel": (lambda f, x, s, t: x - s / t + s / t * x**-t, 0),
    "gompertz": (lambda f, x, s, t: f.log(s) + t * x - s * f.expm1(t * x) / t, 0),
    "truncated exponential": (lambda f, x, s, t: f.log(t / (1 - f.exp(-t * s))) - t * x, 0),
    "a root at 1": (lambda f, x, s, t: s * (x ** (1 - t) - 1) / (1 - t), 1),
    "a logarithm's root": (lambda f, x, s, t: s * (t**x - 1) / f.log(t), 1),
    "equal rates": (lambda f, x, s, t: f.log(s * t * (f.exp(-s * x) - f.exp(-t * x)) / (t - s)), 1.3),
    "a shape with a trend": (lambda f, x, s, t: f.log1p((t * x) * s) / (t * x), 0),
    "second order": (lambda f, x, s, t: s * (f.exp(t * x) - 1 - t * x) / t**2, 0),
    "second order in parts": (lambda f, x, s, t: f.log1p(t * x / s) / t**2 - x / s / t, 0),
    "other functions": (lambda f, x, s, t: f.sinh(t * x) / f.tanh(t * s) + (1 - f.cos(t * x)) / t**2, 0),
    "a square root": (lambda f, x, s, t: (f.sqrt(s + t * x) - f.sqrt(s)) / t, 0),
    "the mean of a gev": (lambda f, x, s, t: x * s * (f.gamma(1 - t) - 1) / t, 0),
}


def declare(formula, domain=lc.REAL):
    return lc.family(params={"s": lc.POSITIVE, "t": domain})(formula)()


def assert_terms(model, formula, t, x=X):
    with mp.workdps(150):
        at = mp.mpf(1.3), t + mp.mpf(10) ** -30

        def derivative(*orders):
            total = lambda s, t: sum(formula(EXACT, mp.mpf(each), s, t) for each in x)  # noqa: E731
            return float(mp.diff(total, at, orders, h=mp.mpf(10) ** -35))

        value, score = derivative(0, 0), [derivative(1, 0), derivative(0, 1)]
        hessian = [[derivative(2, 0), derivative(1, 1)], [derivative(1, 1), derivative(0, 2)]]
    likelihood = lc.Likelihood(model, x)
    assert_allclose([likelihood.loglik(s=1.3, t=t), model.fix(s=1.3, t=t).logpdf(x).sum()], value, rtol=1e-13)
    assert_allclose(likelihood.score(s=1.3, t=t), score, rtol=1e-11, atol=1e-13)
    assert_allclose(-likelihood.observed_information(s=1.3, t=t), hessian, rtol=1e-9, atol=1e-13)


@pytest.mark.parametrize("name", FORMULAS)
def test_a_singularity_is_removed(name):
    formula, root = FORMULAS[name]
    model = declare(lambda x, s, t: formula(NUMPY, x, s, t))
    for step in STEPS:
        assert_terms(model, formula, root + step)


def gumbel(x, s):
    return -np.log(s) - x / s - np.exp(-x / s)


def general(x, s, t):
    return gev_by_powers(NUMPY, x, s, t)


BRANCHES = {
    "a band": lambda x, s, t: np.where(abs(t) < 1e-8, gumbel(x, s), general(x, s, t)),
    "outside a band": lambda x, s, t: np.where(abs(t) > 1e-3, general(x, s, t), gumbel(x, s)),
    "a band by row": lambda x, s, t: np.where(abs(t * x / s) <= 1e-5, gumbel(x, s), general(x, s, t)),
    "two bounds": lambda x, s, t: np.where((t > -1e-5) & (t < 1e-5), gumbel(x, s), general(x, s, t)),
    "equal": lambda x, s, t: np.where(t == 0, gumbel(x, s), general(x, s, t)),
    "unequal": lambda x, s, t: np.where(t != 0, general(x, s, t), gumbel(x, s)),
    "by sign": lambda x, s, t: np.where(t > 0, general(x, s, t), np.where(t < 0, gev(NUMPY, x, s, t), gumbel(x, s))),
    "a nudge": lambda x, s, t: general(x, s, np.where(abs(t) < 1e-5, 1e-5, t)),
    "a safe divisor": lambda x, s, t: np.where(t == 0, gumbel(x, s), general(x, s, np.where(t == 0, 1, t))),
}


@pytest.mark.parametrize("name", BRANCHES)
def test_a_branch_for_the_limit_keeps_the_derivatives(name):
    model = declare(BRANCHES[name])
    for step in (0, -1e-9, 1e-6, 0.4):
        assert_terms(model, gev, step)


def test_a_branch_on_one_side_holds_on_the_other():
    model = declare(lambda x, s, t: np.where(t > 1e-8, general(x, s, t), gumbel(x, s)))
    assert_terms(model, gev, 0)
    assert_allclose(model.fix(s=2, t=-0.3).logpdf(X), stats.gumbel_r.logpdf(X, scale=2))


def test_a_branch_that_is_not_the_limit_stays():
    model = declare(lambda x, s, t: np.where(t == 0, -x / s, general(x, s, t)))
    assert model.fix(s=2, t=0).logpdf(3) == -1.5


def test_a_power_of_zero_stays_finite():
    assert_terms(declare(lambda x, s, t: s * (x**t - 1) / t), lambda f, x, s, t: s * (x**t - 1) / t, 0.4, [0, 2])


@pytest.mark.parametrize(
    "formula",
    [
        lambda x, s, t: np.log(t / s) + (t - 1) * np.log(x / s) - (x / s) ** t,
        lambda x, s, t: np.log1p(t * x) / t**2 + s,
        lambda x, s, t: np.exp(-s / t) / t + x ** (1 / t),
        lambda x, s, t: np.where(abs(t) < 1e-3, 0, t) * x + s / t,
    ],
)
def test_other_formulas_stay_as_they_are(formula):
    s, t, x = Graph(2, 1).inputs
    written = formula(x, s, t)
    assert take_limits(written) is written


def test_tails_and_maps_take_their_limits():
    family = lc.family(params={"s": lc.POSITIVE, "t": lc.REAL}, logcdf=lambda x, s, t: -((1 + t * x / s) ** (-1 / t)))
    model = family(general)()
    assert_allclose(model.fix(s=2, t=0).logcdf(X), stats.gumbel_r.logcdf(X, scale=2), rtol=1e-14)
    by_level = model.reparameterize(params={"level": lc.POSITIVE}, s=lambda level, t: level * t / (100**t - 1))
    assert by_level.fix(level=5, t=0).base.parameters["s"] == pytest.approx(5 / np.log(100), rel=1e-14)


@pytest.mark.parametrize("method", ["lr", "score"])
def test_a_test_approaches_a_limit_that_algebra_does_not_find(method):
    @lc.family(params={"m": lc.POSITIVE, "a": lc.NONNEGATIVE}, discrete=True)
    def counts(x, m, a):
        ways = special.gammaln(x + 1 / a) - special.gammaln(1 / a) - special.gammaln(x + 1)
        return ways + x * np.log(a * m) - (x + 1 / a) * np.log1p(a * m)

    x = np.array([1, 4, 2, 8, 0, 3, 5, 2])
    fit, mean = lc.fit(counts(), x), x.mean()
    ratio = 2 * (fit.loglik - stats.poisson.logpmf(x, mean).sum())
    score = np.sum((x - mean) ** 2 - x) ** 2 / (2 * len(x) * mean**2)
    assert fit.test(a=0, method=method).statistic == pytest.approx({"lr": ratio, "score": score}[method], rel=1e-4)


def test_a_null_that_is_impossible_stays_so():
    family = lc.family(params={"m": lc.NONNEGATIVE}, discrete=True)(lambda x, m: lc.Poisson(m).logpmf(x))
    assert lc.fit(family(), [0, 0, 1]).test(m=0).statistic == np.inf
