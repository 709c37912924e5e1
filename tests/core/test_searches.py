"""Users' formulas on which a plain search goes astray."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

import likecore as lc
from tests.support.own_models import poisson, squares


@lc.family(params={"shape": lc.POSITIVE, "scale": lc.POSITIVE}, support=lc.POSITIVE)
def gamma(x, shape, scale):
    return (shape - 1) * np.log(x) - x / scale - shape * np.log(scale) - special.gammaln(shape)


def test_a_start_on_a_flat_inflection_is_not_the_last_word():
    fit = lc.fit(squares(lambda a: a**3, a=lc.REAL)(), [7, 8, 9], start={"a": 0})
    assert fit.params["a"] == pytest.approx(2)


@pytest.mark.parametrize("mean", [1e5, 1e7, 1e9])
def test_terms_that_cancel_do_not_hide_a_maximum(mean):
    rows = np.random.default_rng(0).poisson(mean, (40, 100))
    assert_allclose(lc.fit_many(poisson(), rows).params["mu"], rows.mean(axis=1), rtol=0, atol=1e-7 * mean**0.5)


@pytest.mark.parametrize("unit", [1e-3, 1e3, 1e6])
def test_an_exponent_does_not_take_on_the_unit_of_the_data(unit):
    def curve(t, top, half, power):
        return top / (1 + (t / half) ** power)

    @lc.family(params=dict.fromkeys(["top", "half", "power", "sigma"], lc.POSITIVE), known=("t",))
    def hill(x, sigma, t, **rest):
        return -np.log(sigma) - 0.5 * ((x - curve(t, **rest)) / sigma) ** 2

    t = np.resize([0, 0.1, 0.3, 1, 3, 10], 60)
    rows = curve(t, 10, 1, 2) + 0.3 * np.random.default_rng(0).normal(size=(5, 60))
    expected = [optimize.curve_fit(curve, t, x, [10, 1, 2])[0][2] for x in rows]
    assert_allclose(lc.fit_many(hill(t=t), unit * rows).params["power"], expected, rtol=1e-5)


@pytest.mark.parametrize("seed", range(10))
def test_a_mixture_of_formulas_is_at_least_as_likely_as_the_truth(seed):
    rng = np.random.default_rng(seed)
    x = np.where(rng.random(200) < 0.4, rng.gamma(9, 1, 200), rng.gamma(40, 1, 200))
    truth = np.log(0.4 * stats.gamma.pdf(x, 9) + 0.6 * stats.gamma.pdf(x, 40)).sum()
    assert lc.fit(lc.Mixture([gamma(), gamma()]), x).loglik >= truth


def contaminated_by_logs(x, mu, sigma):
    square = ((x - mu) / sigma) ** 2
    return np.logaddexp(np.log(0.9) - square / 2, np.log(0.01) - square / 200) - np.log(sigma)


def contaminated_by_sum(x, mu, sigma):
    square = ((x - mu) / sigma) ** 2
    return np.log((0.9 * np.exp(-square / 2) + 0.01 * np.exp(-square / 200)) / sigma)


@pytest.mark.parametrize("logpdf", [contaminated_by_logs, contaminated_by_sum])
def test_a_mixture_in_one_formula_may_fit_a_core_or_span_all_the_rows(logpdf):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(12, 48)) + rng.uniform(5, 8, (12, 1)) * (np.arange(48) < 11)
    expected = [
        max(
            -optimize.minimize(lambda p, x=x: -logpdf(x, p[0], np.exp(p[1])).sum(), start).fun
            for start in ([0, 0], [x.mean(), np.log(x.std())])
        )
        for x in rows
    ]
    model = lc.family(params={"mu": lc.REAL, "sigma": lc.POSITIVE})(logpdf)()
    assert_allclose(lc.fit_many(model, rows).loglik, expected, rtol=1e-8)
