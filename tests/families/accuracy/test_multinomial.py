"""The multinomial, row by row and in batches long enough to go through its memo."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import likecore as lc
from tests.families.registry import multinomial
from tests.support import exact
from tests.support.checks import close

# Dyadic, so that each sums to exactly 1.
CELLS = {"two": [0.25, 0.75], "rare": [2**-40, 0.5 - 2**-40, 0.5], "empty": [0.5, 0, 0.5], "many": [1 / 16] * 16}


@pytest.mark.parametrize("p", CELLS.values(), ids=CELLS)
@pytest.mark.parametrize("most", [3, 60, 2000, 65_000, 140_000, 10**9, 2**53])
def test_log_probabilities_and_coefficients(most, p):
    rng = np.random.default_rng(1)
    totals = rng.integers(0, most, 600, endpoint=True)
    rows = np.where(np.arange(600)[:, None] % 3, rng.multinomial(totals, p), rng.multinomial(totals, p[::-1]))
    checked = np.arange(0, 600, 13)
    log_pmf = np.array([exact.evaluate(multinomial.log_probability, row, {"p": p}) for row in rows[checked]])
    coefficients = np.array([exact.evaluate(multinomial.log_coefficient, row, {}) for row in rows[checked]])
    assert lc.Multinomial(p=p).logpmf(rows)[checked] == close(log_pmf)
    assert lc.Multinomial(p=p).logpmf(rows[checked].astype(float)) == close(log_pmf)
    assert lc.Multinomial(trials=totals, p=[p] * 600).logpmf(rows)[checked] == close(log_pmf)
    assert lc.log_multinomial_coefficient(rows)[checked] == close(coefficients)
    assert lc.log_multinomial_coefficient(rows[checked].astype(float)) == close(coefficients)


@pytest.mark.parametrize("counts", [[0, 0], [9], [2**53, 0], [2**53 - 1, 1], [10**15, 2, 3], [1] * 3000])
def test_lopsided_coefficients(counts):
    assert lc.log_multinomial_coefficient(counts) == close(exact.evaluate(multinomial.log_coefficient, counts, {}))


def test_total_mass_is_one():
    rows = [(a, b, 40 - a - b) for a in range(41) for b in range(41 - a)]
    assert lc.Multinomial(trials=40, p=[0.2, 0.7, 0.1]).pmf(rows).sum() == close(1)


@pytest.mark.parametrize("copies", [1, 40])
def test_outside_the_support(copies):
    rows = [[1, 2], [-1, 3], [0.5, 1.5], [np.inf, 0], [np.nan, 1]] * copies
    assert_array_equal(lc.Multinomial(trials=2, p=[0.5, 0.5]).logpmf(rows), ([-np.inf] * 4 + [np.nan]) * copies)


def test_probabilities_may_miss_one_by_their_own_rounding():
    assert lc.Multinomial(p=np.float32([0.1, 0.2, 0.7])).pmf([0, 1, 0]) == pytest.approx(0.2)
