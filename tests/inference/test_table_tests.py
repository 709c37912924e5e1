"""Tests of independence and homogeneity."""

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose

import likecore as lc

BLOOD = [[209, 184, 81, 26], [138, 147, 84, 31]]
EYES = [[1768, 807, 189, 47], [946, 1387, 746, 53], [115, 438, 288, 16]]
both_statistics = pytest.mark.parametrize("statistic", ["pearson", "g"])
small_counts = pytest.mark.filterwarnings("ignore::likecore.ApproximationWarning")


@mpmath.workdps(120)
def reference(table, statistic, correction=False):
    cells = np.array(table, dtype=object)
    total = 0
    for (i, j), count in np.ndenumerate(cells):
        expected = mpmath.mpf(cells[i].sum() * cells[:, j].sum()) / cells.sum()
        observed = count - mpmath.sign(count - expected) * min(abs(count - expected), 0.5) * correction
        if statistic == "g":
            total += 2 * observed * mpmath.log(observed / expected) if observed else 0
        elif expected:
            total += (observed - expected) ** 2 / expected
    return float(total)


@pytest.mark.parametrize("test", [lc.independence_test, lc.homogeneity_test])
@pytest.mark.parametrize(
    ("table", "statistic", "value", "df", "pvalue"),
    [
        (BLOOD, "pearson", 8.145927018, 3, 0.04309016793),
        (BLOOD, "g", 8.134710828, 3, 0.04330815402),
        (EYES, "pearson", 1073.507564, 6, 1.124430789e-228),
        (EYES, "g", 1137.60558, 6, 1.522325178e-242),
    ],
)
def test_classical_tables(test, table, statistic, value, df, pvalue):
    labelled = lc.ContingencyTable(table)
    for form in (table, np.asfortranarray(table, np.float32), labelled, labelled.to_frame()):
        result = test(form, statistic=statistic)
        assert_allclose([result.statistic, result.pvalue], [value, pvalue], rtol=1e-9)
        assert (result.df, result.reliable, result.note) == (df, True, "")


@small_counts
@both_statistics
def test_proportional_rows_give_exactly_zero(statistic):
    for table in ([[9, 9, 3, 9], [6, 6, 2, 6]], np.outer([3, 10**7 + 1], [7, 11, 10**8 + 3, 1])):
        result = lc.homogeneity_test(table, statistic=statistic)
        assert (result.statistic, result.df, result.pvalue) == (0, 3, 1)


@small_counts
@both_statistics
@pytest.mark.parametrize(
    "table",
    [
        [[2**53, 2**53 - 1], [2**53 - 1, 2**53 - 2]],
        [[2**53, 1], [2, 3]],
        [[2**53, 0], [0, 1]],
        [[10**15 + 10**7, 10**15], [3 * 10**15, 3 * 10**15 + 5]],
        [[2**31 - 4, 1], [1, 1]],
        [[2**30, 2**30], [2**30, 2**30 + 1]],
        (2**53 - np.arange(1023).reshape(31, 33) % 7).tolist(),
    ],
)
def test_huge_counts(table, statistic):
    assert_allclose(lc.independence_test(table, statistic=statistic).statistic, reference(table, statistic), 1e-14)


@small_counts
@both_statistics
def test_a_sparse_stack(statistic):
    stack = np.random.default_rng(1).poisson(0.7, (5, 8, 3, 4))
    result = lc.independence_test(stack, statistic=statistic)
    assert result.statistic.shape == result.pvalue.shape == result.reliable.shape == (5, 8)
    for index in np.ndindex(5, 8):
        table = stack[index]
        value, df = reference(table.tolist(), statistic), (table.any(0).sum() - 1) * (table.any(1).sum() - 1)
        tail = float(mpmath.gammainc(df / 2, value / 2, regularized=True)) if df else 1
        assert result.df[index] == df
        assert_allclose([result.statistic[index], result.pvalue[index]], [value, tail], 1e-13, 1e-100)


def test_empty_rows_and_columns_do_not_count():
    result = lc.independence_test([[12, 0, 5], [0, 0, 0], [6, 0, 11]])
    assert (result.statistic, result.df, result.reliable) == (pytest.approx(4.25), 1, True)
    for table in ([[0, 0], [0, 0]], [[1, 2], [0, 0]], [[3]]):
        result = lc.independence_test(table)
        assert (result.statistic, result.df, result.pvalue) == (0, 0, 1)
    assert lc.independence_test(np.zeros((0, 2, 2))).pvalue.shape == (0,)


@small_counts
@both_statistics
@pytest.mark.parametrize("table", [[[12, 5], [6, 11]], [[10, 10], [10, 11]], [[0, 4], [9, 1]], [[0, 1], [1, 50]]])
def test_continuity_correction(table, statistic):
    result = lc.independence_test(table, statistic=statistic, correction=True)
    assert_allclose(result.statistic, reference(table, statistic, True), 1e-13, 1e-100)


@small_counts
@pytest.mark.parametrize(
    ("table", "reliable"),
    [
        ([[5, 5], [5, 5]], True),
        ([[5, 5], [5, 4]], False),
        ([[1, 12, 12, 12, 12]] * 2, True),  # exactly a fifth, at exactly 1
        ([[1, 12, 12, 12]] * 2, False),
        ([[1, *[9] * 9], [0, *[9] * 9]], False),
    ],
)
def test_the_rule_on_small_expected_counts(table, reliable):
    assert lc.independence_test(table).reliable is reliable


def test_a_stack_warns_once_at_the_caller():
    with pytest.warns(lc.ApproximationWarning, match="2 of 3 tables, first at position 1") as caught:
        result = lc.homogeneity_test([[[9, 9], [9, 9]], [[1, 2], [3, 4]], [[1, 0], [0, 1]]])
    assert [(each.filename, str(each.message)) for each in caught] == [(__file__, result.note)]
    assert result.reliable.tolist() == [True, False, False]


@pytest.mark.parametrize("value", [-1, -1.0, 0.5, np.inf, 1e300, 2**53 + 1, np.nan])
def test_a_bad_cell_is_named(value):
    stack = np.full((3, 2, 2), 9, dtype=type(value))
    stack[2, 0, 1] = value
    with pytest.raises(ValueError, match=r"at position \(2, 0, 1\)") as error:
        lc.independence_test(stack)
    assert str(value) in str(error.value).lower()


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ([1, 2], {}, r"shape \(2,\)"),
        (np.zeros((2, 0)), {}, r"shape \(2, 0\)"),
        ([[1, 2], [3]], {}, "differ in length"),
        (np.full((2, 32, 32), 2**53), {}, r"below 2\*\*63, but is 9223372036854775808 at position 0"),
        (BLOOD, {"statistic": "chi2"}, "statistic must be one of"),
        (BLOOD, {"correction": True}, "df must be at most 1, but is 3"),
        (BLOOD, {"correction": "no"}, "True or False"),
    ],
)
def test_bad_arguments(table, options, message):
    with pytest.raises(ValueError, match=message):
        lc.independence_test(table, **options)
