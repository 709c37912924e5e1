"""Incomplete functions and built-in tails inside a formula, and sampling a formula by inversion."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import likecore as lc
from tests.support import exact
from tests.support.exact import mp
from tests.support.internals import row_terms

PARAMS = {"a": lc.POSITIVE, "b": lc.POSITIVE}


def lower_gamma(a, z):
    return mp.gammainc(a, 0, z, regularized=True)


FORMULAS = {
    "gammainc": (lambda x, a, b: np.log(special.gammainc(a, x / b)), lambda x, a, b: mp.log(lower_gamma(a, x / b))),
    "gammaincc": (lambda x, a, b: special.gammaincc(a, x * b), lambda x, a, b: 1 - lower_gamma(a, x * b)),
    "betainc": (
        lambda x, a, b: special.betainc(a, b, x / (x + a)),
        lambda x, a, b: mp.betainc(a, b, 0, x / (x + a), regularized=True),
    ),
    "exprel": (
        lambda x, a, b: special.exprel(x * (a - b)),
        lambda x, a, b: mp.expm1(x * (a - b)) / (x * (a - b)),
    ),
    "logsf": (lambda x, a, b: lc.Gamma(a, b).logsf(x), lambda x, a, b: mp.log1p(-lower_gamma(a, x / b))),
    "counts": (lambda x, a, b: lc.Poisson(a * b).logsf(x), lambda x, a, b: mp.log(lower_gamma(int(x) + 1, a * b))),
    "moving unit": (
        lambda x, a, b: lc.LogNormal(a, b).logcdf(x + a),
        lambda x, a, b: mp.log(mp.ncdf((mp.log(x + a) - a) / b)),
    ),
    "moving location": (
        lambda x, a, b: lc.StudentT(1, a, 2).logcdf(x * b),
        lambda x, a, b: mp.log(0.5 + mp.atan((x * b - a) / 2) / mp.pi),
    ),
}


@pytest.mark.parametrize("name", FORMULAS)
@pytest.mark.parametrize("x", [1e-6, 0.7, 9.0])
def test_values_and_derivatives(name, x):
    formula, in_mpmath = FORMULAS[name]
    point = {"a": 2.5, "b": 1.5}
    value, score, hessian = exact.derivatives(lambda **at: in_mpmath(mp.mpf(x), **at), point, list(point))
    terms = row_terms(lc.family(params=PARAMS, support=lc.POSITIVE)(formula)(**point), x)
    assert_allclose(terms, [value, *score, *hessian[np.tril_indices(2)]], rtol=1e-9, atol=1e-12)


def test_the_log_of_a_tail_does_not_underflow():
    d = lc.family(params=PARAMS)(lambda x, a, b: np.log(special.gammaincc(a, x / b)))(a=2, b=1)
    assert_allclose(d.logpdf([0, 2000, -1]), [0, np.log(2001) - 2000, -np.inf])


@lc.family(params=PARAMS, support=lc.POSITIVE, logcdf=FORMULAS["gammainc"][0])
def gamma(x, a, b):
    return a * np.log(x / b) - x / b - special.gammaln(a) - np.log(x)


def test_a_censored_fit_through_gammainc():
    times, event = np.arange(1.0, 13), np.arange(12) % 3 > 0
    fit = lc.fit(pickle.loads(pickle.dumps(gamma())), lc.Censored.right(times, event))
    shape, _, scale = stats.gamma.fit(stats.CensoredData.right_censored(times, ~event), 3, floc=0, scale=2)
    assert_allclose(list(fit.params.values()), [shape, scale], rtol=1e-3)


def test_sampling_by_inversion():
    uniform = np.random.default_rng(1).random(50)
    assert_allclose(gamma(a=0.7, b=3).rvs(50, rng=1), stats.gamma.ppf(uniform, 0.7, scale=3), rtol=1e-9)
    bell = lc.family(params={"mu": lc.REAL})(lambda x, mu: -((x - mu) ** 2) / 2)
    assert_allclose(bell(mu=2).rvs(50, rng=1), stats.norm.ppf(uniform, 2), rtol=1e-8)
    count = lc.family(params={"p": lc.UNIT}, discrete=True)(lambda k, p: np.log(p) + k * np.log1p(-p))
    assert count(p=0.2).rvs(50, rng=1).tolist() == (stats.geom.ppf(uniform, 0.2) - 1).tolist()


def test_a_formula_that_is_no_distribution_cannot_be_sampled():
    with pytest.raises(ValueError, match="rvs="):
        lc.family(params={"a": lc.POSITIVE}, support=lc.POSITIVE)(lambda x, a: -a * x)(a=2).rvs(3)
