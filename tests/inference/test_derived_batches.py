"""Intervals and tests of functions where a batch's fits are irregular, and so their regions are searched."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

import likecore as lc

DROP = stats.chi2.ppf(0.95, 1) / 2
DOSES = np.linspace(-1, 1, 12)
DOSED = {"predictors": "~ dose", "data": {"dose": DOSES}}
SEPARATED = (np.linspace(-0.5, 0.4, 6)[:, None] < DOSES).astype(float)


def quantile(d):
    return d.ppf(0.9)


def response_at_half(d):
    return special.expit(d.parameters["p.Intercept"] + 0.5 * d.parameters["p.dose"])


def contrast(d):
    means = d.given({"dose": [0, 1]}).mean()
    return means[..., 1] - means[..., 0]


def laplace_profile(x, value):
    """With the 90% quantile held, the log-likelihood is concave in 1 / sigma."""

    def cost(rate):
        return -stats.laplace.logpdf(x, value - np.log(5) / rate, 1 / rate).sum()

    return -optimize.minimize_scalar(cost, bounds=(0.01, 20), options={"xatol": 1e-13}).fun


def student_profile(x, value):
    def cost(point):
        sigma, df = np.exp(point[0]), 1 / max(point[1], 1e-12)
        return -stats.t.logpdf(x, df, value - sigma * stats.t.ppf(0.9, df), sigma).sum()

    options = {"method": "Powell", "bounds": [(-3, 3), (0, 1)], "options": {"xtol": 1e-9, "ftol": 1e-13}}
    return -min(optimize.minimize(cost, [0, start], **options).fun for start in (0, 0.3))


def test_a_laplace_quantiles_intervals_and_tests_follow_its_profile():
    x = np.random.default_rng(0).laplace(size=(6, 15))
    fits = lc.fit_many(lc.Laplace(), x)
    derived = fits.derive(quantile)
    for ends in derived.confint():
        assert_allclose(fits.loglik - list(map(laplace_profile, x, ends)), DROP, rtol=1e-6)
    drops = fits.loglik - [laplace_profile(each, 1.2) for each in x]
    assert_allclose(derived.test(1.2).statistic, 2 * drops, rtol=1e-5, atol=1e-7)


def test_a_quantile_has_its_interval_where_the_degrees_of_freedom_are_infinite():
    x = np.random.default_rng(1).uniform(-2, 2, (3, 25))
    fits = lc.fit_many(lc.StudentT(), x)
    assert (fits.params["df"] == np.inf).all()
    for ends in fits.derive(quantile).confint():
        assert_allclose(fits.loglik - list(map(student_profile, x, ends)), DROP, rtol=1e-4)


def test_an_end_of_the_support_is_held_at_each_samples_own_estimate():
    x = stats.pareto.rvs(2, scale=np.array([[1], [5], [40]]), size=(3, 200), random_state=2)
    periods = np.array([50, 100, 500])
    derived = lc.fit_many(lc.Pareto(), x).derive(lambda d, period: d.isf(1 / period), each={"period": periods})
    least = x.min(axis=1)
    total = np.log(x / least[:, None]).sum(axis=1)
    for ends in derived.confint():
        ratios = np.log(periods) / np.log(ends / least) * total / 200  # of the shape, to its estimate
        assert_allclose(200 * (ratios - 1 - np.log(ratios)), DROP, rtol=1e-6)


def test_the_greatest_share_reaches_down_to_the_tie_of_all_three():
    fits = lc.fit_many(lc.Multinomial(), [[3, 4, 5], [5, 4, 3], [10, 12, 9], [6, 5, 5]])
    assert_allclose(fits.derive(lambda d: d.p.max(axis=-1)).confint()[0], 1 / 3, rtol=1e-8)


IRREGULAR = {
    "kink": (lc.Laplace(), np.random.default_rng(3).laplace(size=(6, 15)), quantile, {}),
    "end": (lc.Pareto(), stats.pareto.rvs(2, size=(6, 80), random_state=4), lambda d: d.ppf(0.999), {}),
    "edge": (lc.StudentT(), np.random.default_rng(5).uniform(size=(6, 25)), quantile, {}),
    "steps": (lc.NegativeBinomial(), np.random.default_rng(6).negative_binomial(2, 0.3, (6, 30)), quantile, {}),
    "contrast": (lc.Poisson(), np.random.default_rng(7).poisson(3, (6, 12)), contrast, DOSED),
    "limit": (lc.Binomial(trials=1), SEPARATED, response_at_half, DOSED),
}


@pytest.mark.filterwarnings("ignore:.*gave no maximum", "ignore:no_mle")
@pytest.mark.parametrize("kind", IRREGULAR)
def test_more_samples_take_hardly_more_calls_and_have_the_ends_of_single_fits(kind):
    model, rows, function, options = IRREGULAR[kind]

    def count_calls(copies):
        calls = []
        fits = lc.fit_many(model, np.tile(rows, (copies, 1)), **options)
        return fits.derive(lambda d: calls.append(1) or function(d)).confint(), len(calls)

    (_, few), (ends, many) = count_calls(1), count_calls(8)
    assert many < 2 * few
    singles = [lc.fit(model, x, **options).derive(function).confint() for x in rows]
    assert_allclose(np.transpose(ends)[-len(rows) :], singles, rtol=1e-6)
