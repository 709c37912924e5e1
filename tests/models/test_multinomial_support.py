"""Counting, maximising over and enumerating multinomial tables."""

import itertools
import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose

import likecore as lc
from likecore._models.families.multinomial_support import enumerate_tables, mode

POLITICS = np.array([0.12, 0.12, 0.04, 0.12, 0.18, 0.18, 0.06, 0.18])


def rows_of(total, cells):
    return [row for row in itertools.product(range(total + 1), repeat=cells) if sum(row) == total]


def support_size(trials, cells):
    return lc.ProductMultinomial(trials, np.full((len(trials), cells), 1 / cells)).support_size()


def exact_pmf(row, p):
    terms = (Fraction(share) ** count / math.factorial(count) for count, share in zip(row, p, strict=True))
    return math.factorial(sum(row)) * math.prod(terms)


def test_support_size():
    assert support_size([50], 8) == 264_385_836
    assert support_size([3, 0, 2], 3) == len(rows_of(3, 3)) * len(rows_of(2, 3))
    assert support_size(np.array([2**53] * 2), 2) == (2**53 + 1) ** 2
    assert support_size([9], 1) == 1


def test_the_mode_of_status_by_politics():
    assert mode(50, POLITICS).tolist() == [6, 6, 2, 6, 9, 9, 3, 9]


@pytest.mark.parametrize(
    "p",
    [
        [1.0],
        [0.25] * 4,
        [0, 0.75, 0, 0.25],
        [0.1, 0.2, 0.7],
        [0.85, 0.05, 0.05, 0.05],
        [0.5 - 2**-54, 0.5],
        [5e-324, 1.0],
        *np.random.default_rng(1).dirichlet([0.7] * 4, 5).tolist(),
    ],
)
def test_the_mode_against_brute_force(p):
    for total in range(10):
        best = max(rows_of(total, len(p)), key=lambda row: (exact_pmf(row, p), row))
        assert tuple(mode(total, np.array(p))) == best


@pytest.mark.parametrize("total", [10**12 + 7, 2**53 - 1, 2**53])
def test_no_single_move_improves_a_huge_mode(total):
    p = np.random.default_rng(2).dirichlet([0.3] * 30)
    counts = mode(total, p).tolist()
    assert sum(counts) == total
    pairs = list(zip(map(Fraction, p), counts, strict=True))
    assert max(share / (x + 1) for share, x in pairs) <= min(share / x for share, x in pairs if x)


@pytest.mark.parametrize("chunk_size", [1, 7, 10**18])
@pytest.mark.parametrize(
    ("trials", "p"),
    [
        ([6], [[0.1, 0.2, 0.3, 0.4]]),
        ([3, 0, 2], [[0.5, 0.25, 0.25], [0.2, 0.3, 0.5], [0.7, 0, 0.3]]),
        ([2, 1, 3], [[1, 0], [0.4, 0.6], [1e-30, 1]]),
        ([8, 0], [[1], [1]]),
    ],
)
def test_enumeration_against_brute_force(trials, p, chunk_size):
    expected = list(itertools.product(*(rows_of(total, len(p[0])) for total in trials)))
    tables, probabilities = zip(*enumerate_tables(trials, np.array(p, dtype=float), chunk_size), strict=True)
    assert all(len(chunk) <= chunk_size and chunk.dtype == np.int64 for chunk in tables)
    assert np.array_equal(np.concatenate(tables), expected)
    exact = [float(math.prod(map(exact_pmf, table, p))) for table in expected]
    assert_allclose(np.concatenate(probabilities), exact, rtol=1e-13)


@pytest.mark.parametrize(("trials", "p"), [([20], [POLITICS]), ([12, 9], [[0.3, 0.3, 0.1, 0.3]] * 2)])
def test_total_mass_and_means(trials, p):
    mass, means = 0, 0
    for tables, probabilities in enumerate_tables(trials, np.array(p), 50_000):
        mass += probabilities.sum()
        means += np.tensordot(probabilities, tables, 1)
    assert_allclose(mass, 1, rtol=1e-13)
    assert_allclose(means, np.array(trials)[:, None] * p, rtol=1e-12)


@pytest.mark.parametrize("total", [3000, 10**9])
def test_large_totals(total):
    share = 2.0 ** -int(math.log2(total))
    tables, probabilities = next(enumerate_tables([total], np.array([[share, 1 - share]]), 20))
    assert tables[19].tolist() == [[19, total - 19]]
    with mpmath.workdps(40):
        exact = [float(math.comb(total, k) * share**k * mpmath.mpf(1 - share) ** (total - k)) for k in range(20)]
    assert_allclose(probabilities, exact, rtol=1e-13)


def test_wide_tables_come_in_smaller_chunks():
    tables, _ = next(enumerate_tables([2], np.full((1, 4096), 2.0**-12), 10**9))
    assert tables.nbytes <= 2**27


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: support_size([3, -1], 2), "-1 at position 1"),
        (lambda: lc.Multinomial(3, []).support_size(), "must be a vector"),
        (lambda: lc.Multinomial(2.5, POLITICS).mode(), "2.5"),
        (lambda: lc.Multinomial(2**53 + 1, POLITICS).mode(), "9007199254740993"),
        (lambda: lc.Multinomial(3, [0.2, 0.3]).mode(), "sum of p must be 1"),
        (lambda: lc.Multinomial(3, [np.nan, 1]).mode(), "nan at position 0"),
        (lambda: lc.ProductMultinomial([3], POLITICS).tables(), "must be a matrix"),
        (lambda: lc.ProductMultinomial([3, 3], POLITICS[None]).tables(), "there are 1 rows"),
        (lambda: enumerate_tables([3], POLITICS[None], 0), "chunk_size"),
        (lambda: enumerate_tables([10**10], np.full((1, 2), 0.5), 5), "more than 10,000,000,000 tables"),
        (lambda: enumerate_tables([2**53], np.full((1, 2**20), 2.0**-20), 5), "too many"),
    ],
)
def test_bad_arguments_raise_at_the_call(call, message):
    with pytest.raises(ValueError, match=message):
        call()
