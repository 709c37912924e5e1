"""Each row's own log-likelihood and score."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

import likecore as lc
from _likecore.drivers.evaluate import log_density
from likecore._api.estimates import records_of
from likecore._inference.rows import row_terms

RNG = np.random.default_rng(3)
X, GROUP = RNG.normal(size=300), RNG.integers(0, 12, 300)
TIME, COUNTS = RNG.uniform(1, 2, 300), RNG.negative_binomial(3, 0.4, 300)


def check(fit, logpdf):
    records = records_of(fit)
    point, (values, scores) = records.point, row_terms(records)
    slopes = [(logpdf(point + step) - logpdf(point - step)) / 2e-6 for step in 1e-6 * np.eye(len(point))]
    np.testing.assert_allclose(values, logpdf(point), rtol=1e-10)
    np.testing.assert_allclose(scores, np.transpose(slopes), rtol=1e-6, atol=1e-7)


def test_counts_keep_their_order():
    check(lc.fit(lc.Poisson(), COUNTS), lambda point: stats.poisson.logpmf(COUNTS, point[0]))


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


def test_rows_that_do_not_count_are_zero():
    fits = lc.fit_many(lc.Poisson(), [[1, np.nan, 3, 8], [2, 2, 5, np.nan]], nan_policy="omit")
    np.testing.assert_allclose(
        row_terms(records_of(fits))[1][..., 0], [[-0.75, 0, -0.25, 1], [-1 / 3, -1 / 3, 2 / 3, 0]]
    )


def test_a_ragged_batch():
    fits = lc.fit_many(lc.Poisson(), [1, 3, 2, 2, 8], by=[0, 0, 1, 1, 1])
    np.testing.assert_allclose(row_terms(records_of(fits))[1][:, 0], [-0.5, 0.5, -0.5, -0.5, 1])


def test_a_regressions_kernel_has_each_rows_hessian():
    records = records_of(lc.fit(lc.Normal(), TIME, data={"x": X}, predictors={"mu": "~ x", "sigma": "~ x"}))
    known = [np.ascontiguousarray(each) for each in records.samples.known.values()]
    terms = log_density(records.layout.family, TIME, [*records.point[:, None].copy(), *known], 2)
    design, point = np.array([np.ones(300), X]), records.point
    sigma = np.exp(point[2:] @ design)
    z = (TIME - point[:2] @ design) / sigma
    along = np.array([[-1 / sigma**2, -2 * z / sigma], [-2 * z / sigma, -2 * z**2]])
    hessians = np.einsum("jmr,ar,br->jambr", along, design, design).reshape(4, 4, -1)
    np.testing.assert_allclose(terms[5:], hessians[np.tril_indices(4)], rtol=1e-9, atol=1e-12)


def test_an_untraced_family_has_no_rows():
    family = lc.family(params={"mu": lc.REAL}, trace=False)(lambda x, mu: stats.norm.logpdf(x, mu))
    with pytest.raises(ValueError, match="trace=False"):
        row_terms(records_of(lc.fit(family(), X)))
