"""A traced log-density is rearranged into sums over rows. The sums must equal those of the formula, in mpmath."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

import likecore as lc
from tests.support import exact
from tests.support.exact import mp

NUMPY = SimpleNamespace(log=np.log, exp=np.exp, loggamma=special.gammaln)
FORMULAS = {
    "a ratio's logarithm": lambda f, x, a, b: f.log(a / x) + a * f.log(x / b) - f.exp(a * f.log(x / b)),
    "a ratio's power": lambda f, x, a, b: f.log(a / b) + (a - 1) * f.log(x / b) - (x / b) ** a,
    "an inverse ratio": lambda f, x, a, b: a * f.log(b / x) - (b / x) ** a + f.log(a),
    "a product's power": lambda f, x, a, b: f.log(a) - 2 * f.log(1 + (x * (1 / b)) ** a),
    "sufficient statistics": lambda f, x, a, b: (a - 1) * f.log(x) - x / b - a * f.log(b) - f.loggamma(a),
    "a square": lambda f, x, a, b: -0.5 * a * ((x - b) / b) ** 2 + f.log(a) / 2,
    "many factors": lambda f, x, a, b: -(((x - b) / b) ** 8) * f.exp(-a * x / b) * (x / b) / a,
    "a long sum": lambda f, x, a, b: sum(f.exp(-k * a * x / b) / k for k in range(1, 16)),
}
VALUES = np.random.default_rng(1).gamma(3, 1 / 3, 9)


def assert_sums(formula, values, repeats, weighted, **point):
    """Repeats make several blocks of rows, and keep mpmath quick."""
    weights = np.linspace(0.5, 3, len(values)) if weighted else np.ones(len(values))
    model = lc.family(params=dict.fromkeys(point, lc.POSITIVE))(lambda x, **named: formula(NUMPY, x, **named))
    given = {"freq_weights": np.repeat(weights, repeats)} if weighted else {}
    likelihood = lc.Likelihood(model(), np.repeat(values, repeats), **given)
    loglik = exact.bind(lambda x, **named: formula(mp, x, **named), values, repeats * weights)
    units = np.array(list(point.values()))
    value, score, hessian = exact.derivatives(
        lambda a, b: loglik(a=a * mp.mpf(units[0]), b=b * mp.mpf(units[1])), {"a": 1, "b": 1}, ["a", "b"]
    )
    assert likelihood.loglik(**point) == pytest.approx(value, rel=1e-13)
    assert_allclose(likelihood.score(**point) * units, score, rtol=1e-11)
    assert_allclose(-likelihood.observed_information(**point) * units * units[:, None], hessian, rtol=1e-11)


@pytest.mark.parametrize(("repeats", "weighted"), [(1, False), (31, False), (31, True)])
@pytest.mark.parametrize("name", FORMULAS)
def test_sums_equal_those_of_the_formula(name, repeats, weighted):
    assert_sums(FORMULAS[name], VALUES, repeats, weighted, a=1.7, b=1.2)


@pytest.mark.parametrize("unit", [1e-120, 1e-45, 1e45, 1e120])
@pytest.mark.parametrize("name", ["a ratio's power", "sufficient statistics", "a square", "many factors"])
def test_factors_taken_out_of_a_sum_neither_overflow_nor_vanish(name, unit):
    assert_sums(FORMULAS[name], VALUES * unit, 1, False, a=1.7, b=1.2 * unit)


def test_a_zero_in_the_data_goes_back_to_the_formula():
    assert_sums(lambda f, x, a, b: f.log(a / b) - (x / b) ** a, np.r_[0, VALUES], 1, False, a=2.5, b=1.2)


def test_a_difference_from_a_distant_location_stays_exact():
    @lc.family(params={"shift": lc.REAL})
    def gumbel(x, shift):
        return shift - x - np.exp(shift - x)

    x = 1e12 + np.arange(-3, 5) / 8
    expected = float(exact.bind(lambda x: 1e12 - x - mp.exp(1e12 - x), x, np.ones(8))())
    assert lc.Likelihood(gumbel(), x).loglik(shift=1e12) == pytest.approx(expected, rel=1e-14)


@pytest.mark.parametrize("first", [0, -1, 0.5])
@pytest.mark.parametrize(
    "response",
    [
        lambda t, k: np.where(np.log(t / k) > 0, np.log(t / k), 0),
        lambda t, k: np.fmin(np.log(t / k), 1),
        lambda t, k: np.where(t > 0, (t / k) ** k, 0),
        lambda t, k: np.where(t < 0, np.log(t / -k), 0),
        lambda t, k: 1.0 * (np.log(t / -k) < 0),
    ],
)
def test_a_first_row_with_no_logarithm_spoils_no_other(response, first):
    def density(x, k, t):
        return -0.5 * (x - response(abs(t) if first == 0 else t, k).clip(-9, 9)) ** 2 - k

    t = np.r_[first, 0.5, 1, 2, 4, 8, -0.3, -3, 3]
    model = lc.family(params={"k": lc.POSITIVE}, known=("t",))(density)(t=t)
    with np.errstate(all="ignore"):
        expected = density(VALUES, 1.4, t).sum()
    assert lc.Likelihood(model, VALUES).loglik(k=1.4) == pytest.approx(expected, rel=1e-13)
