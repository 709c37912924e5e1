"""Distribution functions and quantiles of every family of one variable, and of its mixtures."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.families.registry import EVERY, cases
from tests.support import exact, exact_tails
from tests.support.checks import close

MASSES = np.array([1e-300, 1e-20, 1e-3, 0.4])
UNIVARIATE = [family for family in EVERY if family.log_tails]


@cases("typical", "edges", "extreme", among=UNIVARIATE)
def test_log_tails(case):
    d = case.distribution
    x = np.unique([*d.ppf(MASSES), *d.isf(MASSES), 3 * d.isf(MASSES[0])])  # the last one's tail underflows
    x = x[(d.ppf(0) < x) & (x < d.ppf(1))]
    if not case.family.has_exact_tails(**case.point):
        # Too many terms for mpmath, so only the step between neighbouring tails has an outside value.
        for tail, k in ((d.logcdf, d.ppf(1e-20)), (d.logsf, d.isf(1e-20))):
            step = abs(np.exp(tail(k)) - np.exp(tail(k - 1)))
            assert np.log(step) == close(exact.evaluate(case.family.log_density, k, case.point), 1e-8)
        return
    lower, upper = np.transpose([exact_tails.evaluate(case.family.log_tails, each, case.point) for each in x])
    assert_allclose([d.logcdf(x), d.logsf(x)], [lower, upper], rtol=1e-12, atol=1e-300)
    assert_allclose([d.cdf(x), d.sf(x)], np.exp([lower, upper]), rtol=1e-10, atol=1e-300)


@cases("typical", "edges", "degenerate", "extreme", among=UNIVARIATE)
def test_quantiles_invert_the_tails(case):
    d, slack = case.distribution, 1 + 1e-11

    def around(x):
        if hasattr(d, "pmf"):
            return x - 1, x
        before = after = x
        with np.errstate(over="ignore"):  # a heavy tail's quantile may be beyond the largest double
            for _ in range(4):
                before, after = np.nextafter(before, -np.inf), np.nextafter(after, np.inf)
        return before, after

    before, after = around(d.ppf(MASSES))
    assert (d.cdf(before) <= MASSES * slack).all()
    assert (d.cdf(after) >= MASSES / slack).all()
    before, after = around(d.isf(MASSES))
    assert (d.sf(before) >= MASSES / slack).all()
    assert (d.sf(after) <= MASSES * slack).all()
    assert d.interval(0.75) == (d.ppf(0.125), d.ppf(0.875))


@cases("typical", "edges", among=UNIVARIATE)
def test_a_drawn_value_is_the_quantile_of_its_own_tail(case):
    d, x = case.distribution, np.unique(case.sample())
    assert_allclose(d.ppf(d.cdf(x)), x, rtol=1e-10)
    assert_allclose(d.isf(d.sf(x)), x, rtol=1e-10)


@cases("typical", "edges", "degenerate", among=UNIVARIATE)
def test_ends_and_missing_values(case):
    d, ends = case.distribution, [-np.inf, np.inf, np.nan]
    assert_array_equal([d.cdf(ends), d.sf(ends)], [[0, 1, np.nan], [1, 0, np.nan]])
    assert np.isnan([d.ppf([-0.1, 1.1, np.nan]), d.isf([-0.1, 1.1, np.nan])]).all()
    with pytest.raises(ValueError, match="confidence"):
        d.interval(1.5)


@cases("typical", "edges", "degenerate", among=UNIVARIATE)
def test_to_scipy_is_the_same_distribution(case):
    d, x = case.distribution, case.sample(5)
    frozen = d.to_scipy()
    assert frozen.cdf(x) == close(d.cdf(x), 1e-11)
    assert [frozen.mean(), frozen.std()] == close([d.mean(), d.std()], 1e-11)


@cases("typical", "edges", "degenerate")
def test_arguments_and_parameters_broadcast(case):
    spread = case.family.model(**{name: np.full((2, 1), value) for name, value in case.point.items()})
    for method, values in (("logcdf", case.sample(4)), ("sf", case.sample(4)), ("ppf", MASSES), ("isf", MASSES)):
        assert_array_equal(getattr(spread, method)(values), [getattr(case.distribution, method)(values)] * 2)
