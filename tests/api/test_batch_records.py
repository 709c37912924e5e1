"""What a batch keeps: checksums of the arrays that it borrows, and no more covariance than it must."""

import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal

import likecore as lc
from tests.support.checks import refused

CHANGED = "the array that fit_many was given has changed"


def test_data_that_differ_in_their_last_digits_are_not_said_to_have_changed():
    x, weights = [0.0008862523692413455] * 2 + [0.0008862523692413452], [1e6, 5e6, 7e6]
    fit, fits = lc.fit(lc.Beta(), x, freq_weights=weights), lc.fit_many(lc.Beta(), [x], freq_weights=weights)
    # So narrow a beta is a normal, and either shape is inversely proportional to its variance.
    ratios = 1 + np.array([-1, 1]) * 1.959964 * np.sqrt(2 / 13e6)
    for each in (fit, fits, fits[0], pickle.loads(pickle.dumps(fits))):
        for name, ends in each.confint().items():
            assert_allclose(np.ravel(ends) / each.params[name], ratios, rtol=1e-6)
    assert fit.likelihood.fit is fit


@pytest.mark.parametrize("executor", [None, ThreadPoolExecutor(1)])
@pytest.mark.parametrize(
    "change",
    [lambda row: -row, lambda row: row[::-1], lambda row: np.nextafter(row, 9), lambda row: row * np.nan],
    ids=["mirrored", "reversed", "last bit", "missing"],
)
def test_a_change_is_noticed_even_where_it_leaves_the_likelihood(change, executor):
    rows = np.array([[-4.0, -2, -1, 0.5, 1.5, 5]] * 3)
    fits = lc.fit_many(lc.Normal(), rows, executor=executor)
    early, before = fits[1], fits.confint()["mu"]
    rows[1] = change(rows[1].copy())
    for use in (fits.confint, lambda: fits.test(mu=1), fits[1].confint, lambda: fits[1].likelihood):
        with refused(CHANGED):
            use()
    for unchanged in (early, fits[0], fits[2]):
        assert_equal(unchanged.confint()["mu"], (before[0][0], before[1][0]))


def test_changed_weights_are_noticed():
    weights = np.ones((2, 3))
    fits = lc.fit_many(lc.Poisson(), [[1, 2, 3]] * 2, freq_weights=weights)
    weights[0] = 1.5, 0, 1.5
    with refused(CHANGED):
        fits.confint()


def test_multinomial_fits_take_memory_linear_in_their_cells():
    counts = np.random.default_rng(1).poisson(20, (200, 200)) + 1
    tracemalloc.start()
    try:
        fits = lc.fit_many(lc.Multinomial(), counts)
        fits.confint("p[0]")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 20 * counts.nbytes  # a matrix for each sample would be 200 times
    assert_allclose(fits.params["p"], counts / counts.sum(axis=1, keepdims=True))


def test_the_covariance_of_multinomial_fits():
    counts = np.array([[5, 3, 2], [10**15, 1, 2], [4, 0, 6]])
    fits = lc.fit_many(lc.Multinomial(), counts)
    for row, cov, fit in zip(counts.tolist(), fits.cov, fits, strict=True):
        n = sum(row)
        exact = [
            [(a * n * (i == j) - a * b) / n**3 if a and b else np.nan for j, b in enumerate(row)]
            for i, a in enumerate(row)
        ]
        assert_allclose([cov, fit.cov], [exact, exact], rtol=1e-14)


@pytest.mark.filterwarnings("ignore::likecore.FitWarning")
@pytest.mark.parametrize("p", [None, [[0.5, 0.25, 0.25], [0.5, 0.25, 0.25]]])
def test_a_batch_of_tables_has_the_covariance_of_each_fit(p):
    model = lc.ProductMultinomial(p=p)
    tables = np.array([[[1, 3, 2], [4, 1, 9]], [[7, 0, 0], [1, 0, 2]], [[0, 0, 0], [1, 1, 1]]])
    fits = lc.fit_many(model, tables)
    for table, cov, fit in zip(tables, fits.cov, fits, strict=True):
        assert_allclose([cov, fit.cov], [lc.fit(model, table).cov] * 2, rtol=1e-14)


def test_the_variances_of_many_cells_need_no_matrix():
    tracemalloc.start()
    try:
        assert_allclose(lc.Multinomial(4000, np.full(4000, 1 / 4000)).var(), 3999 / 4000)
        assert tracemalloc.get_traced_memory()[1] < 2e7  # the matrix has 128 MB
    finally:
        tracemalloc.stop()
