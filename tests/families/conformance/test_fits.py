"""A fit is the maximum, however it is reached and however the data are laid out."""

import pickle
from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose

import likecore as lc
from tests.families.registry import EVERY, cases
from tests.support import exact
from tests.support.checks import assert_same_fit, assert_same_matrix, close, vector
from tests.support.internals import row_terms


def subsets(names):
    return [subset for size in range(len(names) + 1) for subset in combinations(names, size)]


@cases("typical")
def test_every_subset_of_parameters_reaches_the_exact_maximum(case):
    x = case.sample()
    loglik = exact.bind(case.family.log_density, *np.unique(x, return_counts=True))
    for fixed in subsets(case.parameters):
        fit = lc.fit(case.model(*fixed), x)
        free = [name for name in case.parameters if name not in fixed]
        assert (fit.status, list(fit.params), fit.nobs) == ("converged", free, len(x))
        value, score, hessian = exact.derivatives(loglik, case.point | fit.params, free)
        cov = np.linalg.inv(-hessian)
        assert score @ cov @ score < 1e-6**2
        assert fit.loglik == close(value, 1e-12)
        assert fit.aic == close(2 * len(free) - 2 * value, 1e-12)
        assert fit.bic == close(np.log(len(x)) * len(free) - 2 * value, 1e-12)
        assert_same_matrix(fit.cov, cov, 1e-6)
        assert_allclose(vector(fit.se), np.sqrt(np.diag(cov)), rtol=1e-6)


@pytest.mark.parametrize("size", [60, 5000])
@cases("typical")
def test_shortcuts_equal_the_summed_rows(case, size):
    x = case.sample(size)
    fit, count = lc.fit(case.model(), x), len(case.estimable)
    terms = row_terms(fit.distribution, x).sum(axis=1)
    hessian = np.zeros((count, count))
    hessian[np.tril_indices(count)] = terms[1 + count :]
    assert fit.loglik == close(terms[0], 1e-12)
    free = np.isin(case.estimable, case.parameters)
    assert_same_matrix(fit.cov, np.linalg.inv((-hessian - np.tril(hessian, -1).T)[np.ix_(free, free)]), 1e-6)


@cases("typical", "edges")
def test_layouts_agree(case):
    x = np.repeat(case.sample(), np.arange(150) % 3 + 1, axis=0)
    values, counts = np.unique(x, return_counts=True)
    for fixed in subsets(case.parameters):
        model = case.model(*fixed)
        expected = lc.fit(model, x)
        for fit in (
            lc.fit(model, np.random.default_rng(1).permutation(x)),
            lc.fit(model, lc.FrequencyTable(values[::-1], counts[::-1])),
            lc.fit(model, values, freq_weights=counts),
            lc.fit(model, [*values, *values, -1], freq_weights=[*counts / 4, *counts * 0.75, 0]),
            lc.fit(model, [np.nan, *x], nan_policy="omit"),
            lc.fit(model.fix(**{name: np.full(len(x), case.point[name]) for name in case.family.known}), x),
            lc.fit_many(model, [x[::-1], x])[1],
        ):
            assert_same_fit(fit, expected)


@pytest.mark.parametrize("weight", [1e-6, 1e12])
@cases("typical")
def test_a_common_weight_only_scales_the_information(case, weight):
    x = case.sample()
    plain, weighted = lc.fit(case.model(), x), lc.fit(case.model(), x, freq_weights=np.full(len(x), weight))
    assert (abs(vector(weighted.params) - vector(plain.params)) <= 2e-6 * vector(plain.se)).all()
    assert_allclose(vector(weighted.se) * weight**0.5, vector(plain.se), rtol=1e-5)
    assert weighted.loglik / weight == close(plain.loglik, 1e-11)


@pytest.mark.parametrize("unit", [1e-250, 1e-9, 7.0, 1e250])
@cases("typical", where=lambda family: family.scales or family.rates)
def test_results_follow_the_unit(case, unit):
    x, unit = case.sample(), np.clip(unit, 1 / case.family.far_unit, case.family.far_unit)
    factors = dict.fromkeys(case.parameters, 1)
    factors |= dict.fromkeys(case.family.scales, unit) | dict.fromkeys(case.family.rates, 1 / unit)
    for fixed in subsets(case.parameters):
        plain = lc.fit(case.model(*fixed), x)
        scaled = lc.fit(case.model().fix(**{name: case.point[name] * factors[name] for name in fixed}), x * unit)
        assert scaled.loglik == close(plain.loglik - np.count_nonzero(x) * np.log(unit), 1e-12)
        for name, value in plain.params.items():
            assert abs(scaled.params[name] / factors[name] - value) <= 2e-6 * plain.se[name]
            assert scaled.se[name] / factors[name] == pytest.approx(plain.se[name], rel=1e-5)


@pytest.mark.parametrize("offset", [2.0**30, -(2.0**40)])
@cases("typical", where=lambda family: family.location and family.location not in family.irregular)
def test_results_follow_the_offset(case, offset):
    x = np.round(case.sample() * 1024) / 1024  # so that adding the offset is exact
    plain, moved = lc.fit(case.model(), x), lc.fit(case.model(), x + offset)
    for name, value in plain.params.items():
        expected = value + offset * (name == case.family.location)
        assert moved.params[name] == pytest.approx(expected, rel=3e-16, abs=2e-6 * plain.se[name])
    assert_allclose(vector(moved.se), vector(plain.se), rtol=1e-5)


@pytest.mark.parametrize("optimizer", ["newton", "nelder-mead"])
@cases("typical", "edges")
def test_optimisers_agree(case, optimizer):
    x = case.sample()
    assert_same_fit(lc.fit(case.model(), x, optimizer=optimizer), lc.fit(case.model(), x))


@pytest.mark.parametrize("optimizer", ["newton", "nelder-mead"])
@pytest.mark.parametrize("start", [1e-3, 0.2, 0.99])
@cases("typical", where=lambda family: family.has_regular_parameters)
def test_a_poor_start_reaches_the_same_maximum(case, start, optimizer):
    x = case.sample()
    starts = {name: start + max(case.model().specification.domains[name].low, 0) for name in case.parameters}
    fit = lc.fit(case.model(), x, start=starts, optimizer=optimizer)
    assert_same_fit(fit, lc.fit(case.model(), x))
    assert fit.iterations > 0


@cases("typical", "edges", "degenerate", among=EVERY)
def test_models_pickle_and_hash(case):
    for model in (case.distribution, case.model()):
        copy = pickle.loads(pickle.dumps(model))
        assert (copy, hash(copy), copy.free) == (model, hash(model), model.free)
    assert case.distribution != case.model().fix(**dict.fromkeys(case.estimable))
    assert case.model().fix(**case.point) == case.distribution


@cases("typical", "edges", among=EVERY)
def test_results_pickle(case):
    x = case.sample()
    for result in (lc.fit(case.model(), x), lc.fit_many(case.model(), [x, x[:90]])):
        copy = pickle.loads(pickle.dumps(result))
        assert copy.to_frame().equals(result.to_frame())
        assert repr(copy) == repr(result)
        assert not copy.cov.flags.writeable
