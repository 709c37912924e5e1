"""A regression's kernel gives each row's own log-likelihood, score and Hessian."""

import numpy as np
from scipy import stats
from scipy.special import expit

import likecore as lc
from _likecore.drivers.evaluate import log_density
from likecore._api.estimates import records_of

RNG = np.random.default_rng(3)
X, GROUP = RNG.normal(size=300), RNG.integers(0, 12, 300)
TIME, COUNTS = RNG.uniform(1, 2, 300), RNG.negative_binomial(3, 0.4, 300)


def terms_of(fit):
    records = records_of(fit)
    arguments = [np.ascontiguousarray(each) for each in (*records.point[:, None], *records.samples.known.values())]
    return records.point, log_density(records.layout.family, records.samples.x.ravel(), arguments, 2)


def check(fit, logpdf):
    point, terms = terms_of(fit)
    slopes = [(logpdf(point + step) - logpdf(point - step)) / 2e-6 for step in 1e-6 * np.eye(len(point))]
    np.testing.assert_allclose(terms[0], logpdf(point), rtol=1e-10)
    np.testing.assert_allclose(terms[1 : 1 + len(point)], slopes, rtol=1e-6, atol=1e-7)


def test_a_regression_with_a_factor_and_exposure():
    def logpdf(point):
        mean = TIME * np.exp(point[0] + np.r_[0, point[1:12]][GROUP] + point[12] * X)
        return stats.nbinom.logpmf(COUNTS, 1 / point[13], 1 / (1 + point[13] * mean))

    options = {"data": {"g": GROUP, "x": X}, "predictors": {"mu": "~ C(g) + x"}, "exposure": TIME}
    check(lc.fit(lc.NegativeBinomial(), COUNTS, **options), logpdf)


def test_a_logistic_regression():
    y = (X + TIME > COUNTS / 3).astype(int)
    fit = lc.fit(lc.Binomial(trials=1), y, data={"x": X}, predictors={"p": "~ x"})
    check(fit, lambda point: stats.bernoulli.logpmf(y, expit(point[0] + point[1] * X)))


def test_censored_rows():
    def logpdf(point):
        law = stats.weibull_min(point[0], scale=np.exp(point[1] + point[2] * X))
        return np.where(GROUP > 3, law.logpdf(TIME), law.logsf(TIME))

    times = lc.Censored(TIME, np.where(GROUP > 3, TIME, np.inf))
    check(lc.fit(lc.Weibull(), times, data={"x": X}, predictors={"scale": "~ x"}), logpdf)


def test_a_regressions_kernel_has_each_rows_hessian():
    point, terms = terms_of(lc.fit(lc.Normal(), TIME, data={"x": X}, predictors={"mu": "~ x", "sigma": "~ x"}))
    design = np.array([np.ones(300), X])
    sigma = np.exp(point[2:] @ design)
    z = (TIME - point[:2] @ design) / sigma
    along = np.array([[-1 / sigma**2, -2 * z / sigma], [-2 * z / sigma, -2 * z**2]])
    hessians = np.einsum("jmr,ar,br->jambr", along, design, design).reshape(4, 4, -1)
    np.testing.assert_allclose(terms[5:], hessians[np.tril_indices(4)], rtol=1e-9, atol=1e-12)
