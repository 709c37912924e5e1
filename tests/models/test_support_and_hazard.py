"""The support and the hazard of distributions of one variable."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import likecore as lc
from tests.families.registry import cases
from tests.support import own_models


@cases("typical", where=lambda family: family.is_discrete or not family.example().model().specification.support.atoms)
def test_they_are_those_of_scipy(case):
    twin = case.twin()
    x = twin.ppf([0.01, 0.5, 0.9])
    expected = twin.pmf(x) / twin.sf(x - 1) if case.family.is_discrete else twin.pdf(x) / twin.sf(x)
    assert_allclose(case.distribution.hazard(x), expected, rtol=1e-9)
    assert_allclose(case.distribution.support(), twin.support(), rtol=1e-15)


def test_the_hazard_off_the_support_and_where_the_tail_underflows():
    assert_allclose(lc.Binomial(trials=2, p=0.5).hazard([-1, 0, 0.5, 2, 3, np.nan]), [0, 0.25, 0, 1, np.nan, np.nan])
    assert_allclose(lc.Exponential(scale=2).hazard([-1, 0, 5000]), [0, 0.5, 0.5], rtol=1e-12)


def test_the_hazard_of_an_atom_is_its_probability():
    d = lc.ZeroInflated(lc.Exponential(scale=2), zero=0.3)
    assert_allclose([*d.hazard([0, 1]), *d.support()], [0.3, 0.5, 0, np.inf])


def test_array_parameters_broadcast():
    assert_array_equal(lc.Binomial(trials=[2, 7], p=0.5).support(), [[0, 0], [2, 7]])
    assert_allclose(lc.Exponential(scale=[[1], [4]]).hazard([1, 2]), [[1, 1], [0.25, 0.25]])


def test_a_formula_and_a_mixture_have_them():
    written, twin = own_models.log_logistic(scale=2, shape=3), stats.fisk(3, scale=2)
    assert written.support() == (0, np.inf)
    assert written.hazard(1.5) == pytest.approx(twin.pdf(1.5) / twin.sf(1.5))
    mixture = lc.Mixture([lc.Exponential(1), lc.Exponential(4)], [0.5, 0.5])
    assert_allclose(mixture.hazard([0, 900]), [0.625, 0.25])
