"""Multivariate families and mixtures, whose observations or parameters are arrays."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import likecore as lc
from tests.families.registry import MIXTURES, STRUCTURED, cases
from tests.support import exact
from tests.support.checks import assert_same_matrix, close


def entries(mapping):
    return np.concatenate([np.ravel(value) for value in mapping.values()])


def assert_same_maximum(actual, expected):
    assert actual.status == expected.status == "converged"
    assert (abs(entries(actual.params) - entries(expected.params)) <= 2e-6 * entries(expected.se)).all()
    assert_allclose(entries(actual.se), entries(expected.se), rtol=1e-5)
    assert [actual.loglik, actual.nobs] == close([expected.loglik, expected.nobs], 1e-11)


@cases("typical", "extreme", among=STRUCTURED)
def test_log_density(case):
    x = case.sample(12)
    assert case.log_density(x) == close([exact.evaluate(case.family.log_density, row, case.point) for row in x], 1e-12)


@cases("typical", among=STRUCTURED)
def test_draws_and_moments(case):
    size, d = 20_000, case.distribution
    ours, theirs = d.rvs(size, rng=2).reshape(size, -1), case.sample(size).reshape(size, -1)
    for direction in (*np.eye(ours.shape[1]), np.arange(ours.shape[1]) + 1):
        assert stats.ks_2samp(ours @ direction, theirs @ direction, method="asymp").pvalue > 1e-5
    centred = theirs - np.ravel(d.mean())
    products = centred[:, :, None] * centred[:, None, :] - (d.cov() if hasattr(d, "cov") else d.var())
    for errors in (centred, products):
        assert (abs(errors.mean(axis=0)) <= 5 * stats.sem(errors) + 1e-12).all()


@cases("typical", among=STRUCTURED)
def test_the_fit_is_the_exact_maximum(case):
    x = case.sample(40)
    loglik = exact.bind(case.family.log_density, *np.unique(x, return_counts=True, axis=0))
    for fixed in [(), case.parameters[:1], case.parameters[1:]][: 3 if len(case.parameters) > 1 else 1]:
        fit = lc.fit(case.model(*fixed), x)
        free = [name for name in case.parameters if name not in fixed]
        assert (fit.status, list(fit.params)) == ("converged", free)
        value, distance, cov = exact.curvature(loglik, case.point | fit.params, free, case.family.simplexes)
        assert distance < 1e-6**2
        assert fit.loglik == close(value, 1e-12)
        assert fit.loglik > case.log_density(x).sum()
        assert fit.aic == close(2 * np.linalg.matrix_rank(cov) - 2 * value, 1e-12)
        assert_same_matrix(fit.cov, cov, 1e-6)
        assert_allclose(entries(fit.se), np.sqrt(np.diag(cov)), rtol=1e-6)


@cases("typical", among=STRUCTURED)
def test_layouts_agree(case):
    x = np.repeat(case.sample(), np.arange(150) % 3 + 1, axis=0)
    values, counts = np.unique(x, return_counts=True, axis=0)
    model = case.model()
    expected = lc.fit(model, x)
    for fit in (
        lc.fit(model, np.random.default_rng(1).permutation(x)),
        lc.fit(model, values, freq_weights=counts),
        lc.fit(model, [x[0] * np.nan, *x], nan_policy="omit"),
        lc.fit_many(model, np.array([x[::-1], x]))[1],
        lc.fit_many(model, [x[:200], x], threads=2)[1],
    ):
        assert_same_maximum(fit, expected)


@pytest.mark.parametrize("optimizer", ["newton", "bfgs"])
@cases("typical", among=STRUCTURED)
def test_a_start_and_an_optimiser_change_nothing(case, optimizer):
    x, start = case.sample(), {name: case.point[name] for name in case.parameters}
    assert_same_maximum(lc.fit(case.model(), x, start=start, optimizer=optimizer), lc.fit(case.model(), x))


@cases("typical", among=STRUCTURED)
def test_a_sweep_summarises_the_fits_of_its_own_datasets(case):
    grid = {name: [case.point[name]] for name in case.parameters} | {"n": [100]}
    study = lc.sweep(case.model(), grid, reps=4, seed=1, progress=False)
    estimates = [lc.fit(case.model(), study.dataset(0, rep)).to_frame()["estimate"] for rep in range(4)]
    summary = study.summary()
    assert list(summary["estimand"]) == list(estimates[0].index)
    assert set(summary["truth"]) == set(entries({name: case.point[name] for name in case.parameters}))
    assert_allclose(summary["mean"], np.mean(estimates, axis=0), rtol=1e-5)


@cases("typical", among=MIXTURES)
def test_membership_is_bayes_rule(case):
    x = case.sample()
    fit = lc.fit(case.model(), x)
    point = case.point | {name: value.tolist() for name, value in fit.params.items()}
    whole = np.array([exact.evaluate(case.family.log_density, row, point) for row in x[:10]])
    for c, alone in enumerate(np.diag(point["weights"])):
        own = [exact.evaluate(case.family.log_density, row, point | {"weights": alone}) for row in x[:10]]
        assert_allclose(fit.membership()[:10, c], np.exp(own - whole), rtol=1e-10, atol=1e-300)
    assert_allclose(fit.membership().mean(axis=0), point["weights"], rtol=1e-6)
