"""Log-densities, their derivatives, and what integrates from them."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.families.entry import log_density_of
from tests.families.registry import cases
from tests.support import exact
from tests.support.checks import assert_same_matrix, close
from tests.support.internals import row_terms


def slopes(case, x, names, order):
    function = partial(case.family.log_density, exact.precise(x))
    return exact.derivatives(function, case.point, names, order)


def probes(case):
    """Places to look, not expectations, so the family's own draws will do."""
    drawn = np.sort(case.distribution.rvs(1000, rng=1))
    return np.unique(drawn[[0, 100, 500, 900, -1]])


@cases("typical", "edges", "extreme")
def test_value_score_and_hessian(case):
    size = len(case.estimable)
    for x in probes(case):
        value, score, hessian = slopes(case, x, case.estimable, 2)
        terms = row_terms(case.distribution, x)
        root = np.sqrt(abs(np.diag(hessian)))
        assert case.log_density(x) == close(value)
        assert terms[0] == close(value)
        for actual, expected, scale in zip(terms[1 : 1 + size], score, root, strict=True):
            assert actual == pytest.approx(expected, rel=1e-10, abs=1e-10 * scale)
        for actual, i, j in zip(terms[1 + size :], *np.tril_indices(size), strict=True):
            assert actual == pytest.approx(hessian[i, j], rel=1e-9, abs=1e-9 * root[i] * root[j])


@cases("typical", "edges", "degenerate")
def test_mass_mean_and_variance(case):
    x, weights = case.family.nodes(case.twin())
    expected = np.array([exact.evaluate(case.family.log_density, each, case.point) for each in x])
    mass = weights * np.exp(expected)
    assert case.log_density(x) == close(expected)
    assert np.sum(weights * np.exp(case.log_density(x))) == close(1, 1e-12)
    assert case.distribution.mean() == close(mass @ x, 1e-11)
    assert case.distribution.var() == close(mass @ (x - mass @ x) ** 2, 1e-11)


@cases("typical", "edges")
def test_expected_information_is_the_variance_of_the_score(case):
    x, weights = case.family.nodes(case.twin())
    values, scores, _ = map(np.array, zip(*(slopes(case, each, case.parameters, 1) for each in x), strict=True))
    expected = scores.T * (weights * np.exp(values)) @ scores
    assert_same_matrix(case.expected_information(), expected, 1e-10)


@cases("typical", "edges", "degenerate")
def test_array_parameters_equal_shared_ones(case):
    x = case.sample(700)
    spread = case.family.model(**{name: np.full((2, 1), value) for name, value in case.point.items()})
    assert_allclose(log_density_of(spread, x), [case.log_density(x)] * 2, rtol=1e-13, atol=1e-13)
    assert_array_equal(spread.var(), np.full((2, 1), case.distribution.var()))


@cases("typical", "edges", "degenerate")
def test_outside_the_support(case):
    low, high = case.twin().support()
    outside = [-np.inf, np.inf, low - 1, high + 1, *[0.5] * hasattr(case.distribution, "logpmf")]
    for copies in (1, 50):  # long arrays of counts go through a memo
        assert_array_equal(
            case.log_density([*outside, np.nan] * copies), ([-np.inf] * len(outside) + [np.nan]) * copies
        )
