"""Each traced function and its two derivatives, against mpmath."""

import math

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import likecore as lc
from tests.families.registry import binomial, gamma, negative_binomial, normal, poisson, weibull
from tests.support.own_models import exponential, waiting
from tests.support.own_models import poisson as own_poisson

ANY, POSITIVES, FRACTIONS = (-7.3, -0.4, 0.02, 1.6, 25.5), (1e-4, 0.3, 1.0, 4.5, 3e3), (1e-5, 0.3, 0.999)
UNARY = [
    *[
        (getattr(np, name), getattr(mp, name), ANY)
        for name in ["exp", "expm1", "sin", "cos", "tan", "sinh", "cosh", "tanh", "fabs", "sign"]
    ],
    *[(getattr(np, name), getattr(mp, name), POSITIVES) for name in ["log", "log1p", "log10", "sqrt", "cbrt"]],
    *[(getattr(np, f"arc{name}"), getattr(mp, f"a{name}"), (-0.99, 0.3)) for name in ("sin", "cos", "tanh")],
    (np.arctan, mp.atan, ANY),
    (np.arcsinh, mp.asinh, ANY),
    (np.arccosh, mp.acosh, (1.001, 40)),
    (np.floor, mp.floor, ANY),
    (np.ceil, mp.ceil, ANY),
    (np.square, lambda a: a * a, ANY),
    (np.reciprocal, lambda a: 1 / a, ANY),
    (np.exp2, lambda a: 2**a, ANY),
    (np.log2, lambda a: mp.log(a, 2), POSITIVES),
    (special.erf, mp.erf, ANY[:-1]),
    (special.erfc, mp.erfc, ANY),
    (special.ndtr, mp.ncdf, ANY[:-1]),
    (special.log_ndtr, lambda a: mp.log(mp.ncdf(a)), (-1e9, -1e5, -300, -20.1, -19.9, -2, 0, 6)),
    (special.gamma, mp.gamma, ANY),
    (special.gammaln, lambda a: mp.log(abs(mp.gamma(a))), (*ANY, 1e-8, 1e9)),
    (special.digamma, mp.digamma, (*ANY, 1e-8, 1e9)),
    (special.expit, lambda a: 1 / (1 + mp.exp(-a)), (*ANY, -80, 80)),
    (special.log_expit, lambda a: -mp.log1p(mp.exp(-a)), (*ANY, 0, -80, 80)),
    (special.logit, lambda a: mp.log(a / (1 - a)), FRACTIONS),
]
PAIRS = ((0.3, 2.5), (7, 0.6))
BINARY = [
    (np.power, mp.power, (*PAIRS, (30, 20))),
    (np.divide, lambda a, b: a / b, PAIRS),
    (np.hypot, mp.hypot, (*PAIRS, (3e120, -4e120), (3e-120, 4e-120))),
    (np.minimum, min, PAIRS),
    (np.fmax, max, PAIRS),
    (np.logaddexp, lambda a, b: mp.log(mp.exp(a) + mp.exp(b)), (*PAIRS, (2, 2), (900, 903))),
    (special.xlogy, lambda a, b: a * mp.log(b), PAIRS),
    (special.xlog1py, lambda a, b: a * mp.log1p(b), PAIRS),
    (special.betaln, lambda a, b: mp.log(mp.beta(a, b)), (*PAIRS, (101, 3), (200, 200), (0.5, 1e8), (1e15, 2.5))),
    (lambda a, b: a / (1 + a**b), lambda a, b: a / (1 + a**b), (*PAIRS, (3, 900), (0.3, 900))),
    (lambda a, b: b / (1 + np.exp(a * b)), lambda a, b: b / (1 + mp.exp(a * b)), (*PAIRS, (30, 40), (-30, 40))),
]


def expansion(function, *point, x=1.0):
    """The value, gradient and Hessian of `function(x, *point)`, as a fit sees them."""
    values = dict(zip("abc", point, strict=False))
    model = lc.family(params=dict.fromkeys(values, lc.REAL))(lambda x, **named: function(x, *named.values()))
    likelihood = lc.Likelihood(model(), [x])
    return [
        likelihood.loglik(**values),
        *likelihood.score(**values),
        *-likelihood.observed_information(**values).ravel(),
    ]


def exact_expansion(function, *point):
    units = np.eye(len(point), dtype=int)
    orders = [0 * units[0], *units, *(one + other for one in units for other in units)]
    with mp.workdps(120):
        step = mp.mpf(1e-30) * (max(map(abs, point)) or 1)
        return [float(mp.diff(function, tuple(map(mp.mpf, point)), order.tolist(), h=step)) for order in orders]


@pytest.mark.parametrize(("traced", "twin", "points"), UNARY + BINARY, ids=lambda each: getattr(each, "__name__", ""))
@pytest.mark.parametrize("per_row", [False, True])
def test_a_function_and_its_derivatives(traced, twin, points, per_row):
    for point in points:
        point = np.atleast_1d(point).tolist()
        ours = expansion(lambda x, *values: traced(*(each * (x if per_row else 1) for each in values)), *point)
        assert_allclose(ours, exact_expansion(twin, *point), rtol=1e-10, atol=1e-55, err_msg=str(point))


@pytest.mark.parametrize(
    ("traced", "twin"),
    [
        (lambda x, a, b: lc.Normal(mu=a * b, sigma=b).logpdf(x), lambda a, b: normal.log_density(3, a * b, b)),
        (lambda x, a, b: lc.Gamma(shape=a, scale=a + b).logpdf(x), lambda a, b: gamma.log_density(3, a, a + b)),
        (lambda x, a, b: lc.Weibull(shape=a, scale=2).logpdf(x + b), lambda a, b: weibull.log_density(3 + b, a, 2)),
        (lambda x, a, b: lc.Poisson(mu=a**b).logpmf(x), lambda a, b: poisson.log_density(3, a**b)),
        (lambda x, a, b: lc.Binomial(trials=9, p=a / b).logpmf(x), lambda a, b: binomial.log_density(3, 9, a / b)),
        (
            lambda x, a, b: lc.NegativeBinomial(mu=a * x, dispersion=1 / b).logpmf(x),
            lambda a, b: negative_binomial.log_density(3, 3 * a, 1 / b),
        ),
        (lambda x, a, b: lc.Normal(mu=a, sigma=b).logsf(x), lambda a, b: mp.log(mp.ncdf((a - 3) / b))),
        (lambda x, a, b: own_poisson(mu=a * b).logpmf(x), lambda a, b: poisson.log_density(3, a * b)),
    ],
)
def test_another_family_inside(traced, twin):
    assert_allclose(expansion(traced, 0.7, 1.9, x=3), exact_expansion(twin, 0.7, 1.9), rtol=1e-11)


def test_an_inner_family_keeps_its_support():
    assert expansion(lambda x, a: waiting(rate=a).logpdf(x), 2, x=-1)[0] == -math.inf
    assert expansion(lambda x, a: own_poisson(mu=a).logpmf(x), 2, x=1.5)[0] == -math.inf


@pytest.mark.parametrize(
    "square",
    [
        lambda x, a: np.where(x > 2, np.sqrt(-a), a * a),
        lambda x, a: np.where((x < 2) & ~(a < 0), a * a, np.log(a - 3) / (x - 1)),
        lambda x, a: np.logaddexp(np.log(a * (x - 1)), a * a),
        lambda x, a: ((x - 1) / a) ** a + a * a,
        lambda x, a: np.fmax(np.log(-a), a * a),
        lambda x, a: np.fmin(a * a, np.log(-a)),
        lambda x, a: np.clip(a, 0, 5) * np.clip(a + 7, None, 0.5) * 2 * a,
    ],
)
def test_what_is_not_chosen_leaks_nothing(square):
    assert expansion(square, 2) == [4, 4, 2]


def test_constants_are_not_merged_into_an_overflow():
    assert_allclose(expansion(lambda x, a: 1e200 * (1e200 * a), 1e-300)[0], 1e100)


def test_an_array_is_updated_in_place():
    def total(x, a):
        alias = terms = np.array([a, a * x])
        alias += a
        return terms.sum()

    assert expansion(total, 2) == [8, 4, 0]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x, a: a if x > a else -a, "np.where"),
        (lambda x, a: math.log(a), "not those of math"),
        (lambda x, a: special.i0(a), "i0 cannot be traced"),
        (lambda x, a: stats.norm.logpdf(x, a), "SciPy's logpdf cannot be traced"),
        (lambda x, a: special.logsumexp([x, a]), "SciPy's logsumexp cannot be traced"),
        (lambda x, a: a * (x & 1), "k % 2 == 1"),
        (lambda x, a: a * ((x > 0) | 2), "bits of a number"),
        (lambda x, a: a * ~(x + 1), "bits of a number"),
        (lambda x, a: a * (x >> 1), "right_shift cannot be traced"),
        (lambda x, a: np.sum(a * x), "one observation"),
        (lambda x, a: a * np.arange(3), "known="),
        (lambda x, a: np.multiply(a, np.ones(2), out=np.ones(2)), "cannot hold traced values"),
        (lambda x, a: exponential(trace=False)(rate=a).logpdf(x), "exponential_density cannot be traced"),
    ],
)
def test_what_cannot_be_traced_is_named(function, message):
    with pytest.raises(TypeError, match=message):
        expansion(function, 2)


def test_remainders_and_truth_values():
    def formula(k, a, flag):
        return a * (k % 3 + k // 2 + 10 * ((k % 2 == 1) ^ ~flag) + 100 * (flag & (k != 4)))

    family = lc.family(params={"a": lc.REAL}, known=["flag"], discrete=True)(formula)
    k, flag = np.arange(8), np.arange(8) > 2
    assert_allclose(family(a=1, flag=flag).logpmf(k), formula(k, 1, flag))
    with pytest.raises(ValueError, match="flag must be 0 or 1"):
        family(flag=[0, 2])


def test_limits(monkeypatch):
    with pytest.raises(ValueError, match="101 parameters; the limit is 100"):
        lc.family(params={f"a{index}": lc.REAL for index in range(101)})

    def endless(x, a):
        while True:
            a = np.sin(a)

    monkeypatch.setattr("likecore._tracing.graph.MOST_NODES", 2000)
    with pytest.raises(ValueError, match="more than 2,000 operations"):
        expansion(endless, 2)


def test_splitting_logarithms_changes_no_value():
    def density(x, a, b):
        return np.log(a / x) - np.log(x * a) + np.log(b / x) + 1e15 * np.log(x / a)

    family = lc.family(params={"a": lc.POSITIVE, "b": lc.REAL})(density)
    x = np.array([1e100, 1e100 * (1 + 2**-40), 3e100])
    assert family(a=1e100, b=2).logpdf(x) == pytest.approx(density(x, 1e100, 2), rel=1e-14)
    both_negative = lc.family(params={"b": lc.REAL})(lambda x, b: np.log(b / x) + 1)
    assert both_negative(b=-2).logpdf(-1) == pytest.approx(np.log(2) + 1)
