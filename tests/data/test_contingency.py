"""Building, describing and showing a two-way table."""

import pickle
import subprocess
import sys
from fractions import Fraction
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import likecore as lc
from likecore import ContingencyTable

PEOPLE = pd.DataFrame({"sex": list("mffmfmm"), "hand": list("rrlrrlr")})


def test_eye_and_hair_colour():
    table = ContingencyTable(lc.datasets.eye_and_hair_colour())
    assert (table.rows, table.names, table.shape) == (("blue", "green", "brown"), ("eyes", "hair"), (3, 4))
    assert table.nobs == 6800
    assert table.row_totals.tolist() == [2811, 3132, 857]
    assert table.column_totals.tolist() == [2829, 2632, 1223, 116]
    assert_allclose(table.joint()[0], [0.26, 0.1186764706, 0.02779411765, 0.006911764706], rtol=1e-9)
    assert_allclose(table.marginal("rows"), np.array([2811, 3132, 857]) / 6800)
    assert_allclose(table.expected()[2], [356.5372059, 331.7094118, 154.1339706, 14.61941176], rtol=1e-9)
    assert_allclose((table.residuals() ** 2).sum(), 1073.507564, rtol=1e-9)


def test_conditional_probabilities():
    table = ContingencyTable(lc.datasets.blood_groups())
    assert_allclose(table.conditional(), [[0.418, 0.368, 0.162, 0.052], [0.345, 0.3675, 0.21, 0.0775]])
    assert_allclose(table.conditional("columns")[:, 0], [209 / 347, 138 / 347])


@pytest.mark.parametrize("cells", [(12, 5, 6, 11), (2**53, 2**53 - 1, 2**53 - 1, 2**53 - 2), (2**53, 1, 2, 3)])
def test_adjusted_residuals_of_a_fourfold_table_are_roots_of_pearsons_statistic(cells):
    a, b, c, d = cells
    square = Fraction(sum(cells) * (a * d - b * c) ** 2, (a + b) * (c + d) * (a + c) * (b + d))
    root = float(square) ** 0.5 * np.sign(a * d - b * c)
    assert_allclose(ContingencyTable([[a, b], [c, d]]).residuals("adjusted"), [[root, -root], [-root, root]], 1e-14)


def test_empty_rows_give_nan_without_a_warning():
    table = ContingencyTable([[1, 2], [0, 0], [3, 1]])
    for values in (table.conditional(), table.residuals(), table.residuals("adjusted")):
        assert np.isnan(values).tolist() == [[False] * 2, [True] * 2, [False] * 2]
    empty = ContingencyTable([[0, 0]])
    assert not empty.expected().any()
    assert np.isnan([empty.joint(), empty.residuals("adjusted")]).all()


@pytest.mark.parametrize("frame", [PEOPLE, PEOPLE.to_dict("list"), pl.from_pandas(PEOPLE), pa.table(PEOPLE)])
def test_labels_from_any_frame(frame):
    expected = ContingencyTable([[1, 2], [1, 3]], ["f", "m"], ["l", "r"], names=("sex", "hand"))
    assert ContingencyTable.from_labels("sex", "hand", data=frame) == expected


@pytest.mark.parametrize("index", [PEOPLE.sex, [PEOPLE.sex, PEOPLE.hand.rename("again")]])
def test_a_crosstab_comes_back_unchanged(index):
    frame = pd.crosstab(index, PEOPLE.hand)
    pd.testing.assert_frame_equal(ContingencyTable(frame).to_frame(), frame)


@pytest.mark.parametrize("build", [ContingencyTable, lc.independence_test, lambda f: lc.homogeneity_test([f, f])])
@pytest.mark.parametrize("index", [PEOPLE.sex, [PEOPLE.sex, PEOPLE.hand.rename("again")]])
@pytest.mark.parametrize("name", ["All", "Celkem"])
def test_margins_are_refused(build, index, name):
    with pytest.raises(ValueError, match=f"'{name}'.*margins=False"):
        build(pd.crosstab(index, PEOPLE.hand, margins=True, margins_name=name))


def with_margins(counts):
    with_row = np.vstack([counts, np.sum(counts, axis=0)])
    return np.column_stack([with_row, with_row.sum(axis=1)])


@pytest.mark.parametrize("counts", [[[3, 1], [1, 3]], [[209, 184, 81, 26], [138, 147, 84, 31]]])
@pytest.mark.parametrize("held", [np.array, np.ndarray.tolist, lambda x: pd.DataFrame(x).add_prefix("c")])
@pytest.mark.parametrize(
    "build",
    [ContingencyTable, lc.independence_test, lambda x: lc.homogeneity_test([x, x]), partial(lc.fit, lc.Multinomial())],
)
def test_margins_are_refused_without_their_labels(build, held, counts):
    with pytest.raises(ValueError, match=r"exactly the totals.*put another row last"):
        build(held(with_margins(counts)))


def test_sums_that_chance_explains_are_no_margins():
    tea = with_margins([[3, 1], [1, 3]])
    assert ContingencyTable(with_margins([[1, 0], [0, 1]])).nobs == 8
    assert ContingencyTable([[50, 50], [50, 50]]).nobs == 200
    assert ContingencyTable(tea[::-1]).nobs == 32
    assert lc.independence_test([9 * tea, 9 * tea[::-1]]).df.tolist() == [4, 4]
    assert lc.ProbabilityTable(tea / 32).shape == (3, 3)


def test_one_margin_is_refused_but_a_coincidence_is_not():
    with pytest.raises(ValueError, match="column 'Total'"):
        ContingencyTable(pd.DataFrame({"a": [1, 2], "b": [3, 5], "Total": [4, 7]}))
    assert ContingencyTable(pd.DataFrame(1, ["no", "yes"], ["no", "yes"])).nobs == 4
    assert ContingencyTable(pd.DataFrame({"None": [1, 2], "Some": [3, 4], "All": [5, 6]})).nobs == 21


@pytest.mark.parametrize(
    "labels",
    [
        [2, None, 1, 2],
        np.array([2, np.nan, 1, 2]),
        np.float16([2, np.nan, 1, 2]),
        np.ma.array([2, 9, 1, 2], mask=[0, 1, 0, 0]),
        pd.Series([2, None, 1, 2], dtype="Int64"),
        pl.Series([2, None, 1, 2]),
        pa.array([2, None, 1, 2]),
    ],
)
def test_missing_labels(labels):
    with pytest.raises(ValueError, match="rows has a missing value at position 1"):
        ContingencyTable.from_labels(labels, list("xzyy"))
    table = ContingencyTable.from_labels(labels, list("xzyy"), nan_policy="omit")
    assert table == ContingencyTable([[0, 1], [1, 1]], [1, 2], ["x", "y"])


def test_declared_categories_keep_their_order_and_empty_rows():
    order, seen = ["low", "mid", "high"], ["high", "low", "low"]
    for labels in (pd.Categorical(seen, order), pl.Series(seen, dtype=pl.Enum(order))):
        table = ContingencyTable.from_labels(labels, [0, 0, None], nan_policy="omit")
        assert (table.rows, table.counts.tolist()) == (tuple(order), [[1], [0], [1]])


def test_labels_of_mixed_type_stay_distinct():
    assert set(ContingencyTable.from_labels([1, "2", (1, 2)], [0, 0, 0]).rows) == {1, "2", (1, 2)}
    with pytest.raises(ValueError, match="one is text"):
        ContingencyTable.from_labels([1, "1"], [0, 0])


def test_arrow_labels_become_python_values():
    assert ContingencyTable([[1, 2]], columns=pa.array(["a", "b"])).columns == ("a", "b")


def test_many_categories():
    assert_array_equal(ContingencyTable.from_labels(np.arange(100), np.arange(100)), np.eye(100))


def test_indicators():
    counts = [[209, 184, 81, 26], [138, 147, 84, 31]]
    cells = np.repeat(np.eye(8, dtype=bool), np.ravel(counts), axis=0)
    assert ContingencyTable.from_indicators(cells, shape=(2, 4)) == ContingencyTable(counts)
    table = ContingencyTable.from_indicators(pd.get_dummies(PEOPLE.sex), pd.get_dummies(PEOPLE.hand))
    assert table == ContingencyTable([[1, 2], [1, 3]], ["f", "m"], ["l", "r"])
    table = ContingencyTable.from_indicators([[1, 0], [0, 1]], [[None, 0], [1, 0]], nan_policy="omit")
    assert table.counts.tolist() == [[0, 0], [1, 0]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ContingencyTable([[1, -2]]), r"-2 at position \(0, 1\)"),
        (lambda: ContingencyTable([[1], [2.5]]), r"2.5 at position \(1, 0\)"),
        (lambda: ContingencyTable([[1, None]]), r"missing value \(NaN\) at position \(0, 1\)"),
        (lambda: ContingencyTable([[2**53 + 1]]), "9007199254740993"),
        (lambda: ContingencyTable(np.full((32, 32), 2**53)), r"total of counts must be below 2\*\*63"),
        (lambda: ContingencyTable([1, 2]), r"shape \(2,\)"),
        (lambda: ContingencyTable([[1, 2, 3]], columns=list("aba")), "duplicate label 'a' at positions 0 and 2"),
        (lambda: ContingencyTable([[1, 2]], columns=np.full(2, np.nan)), "duplicate label nan"),
        (lambda: ContingencyTable(pd.DataFrame([[1], [2]], index=[7, 7])), "duplicate label 7"),
        (lambda: ContingencyTable([[1, 2]], rows=["a", "b"]), "2 labels, but the table has 1 rows"),
        (lambda: ContingencyTable([[1, 2]], columns="ab"), "sequence of labels"),
        (lambda: ContingencyTable([[1]], rows=[["a"]]), "not hashable"),
        (lambda: ContingencyTable([[1]]).residuals("raw"), "kind must be one of"),
        (lambda: ContingencyTable([[1]]).to_frame([1, 2]), "the table's shape"),
        (lambda: ContingencyTable.from_labels([1, 2], [1]), "rows has 2 and columns has 1"),
        (lambda: ContingencyTable.from_labels([], []), "no complete pair"),
        (lambda: ContingencyTable.from_labels([[1], [2]], [1, 2]), "hashable label"),
        (lambda: ContingencyTable.from_labels("sex", "hand"), "data="),
        (lambda: ContingencyTable.from_labels("sex", "hands", data=PEOPLE), "did you mean 'hand'"),
        (lambda: ContingencyTable.from_labels([1], [1], nan_policy="drop"), "nan_policy"),
        (lambda: ContingencyTable.from_indicators([[1, 0]]), "either shape="),
        (lambda: ContingencyTable.from_indicators([[1, 0]], shape=(2, 2)), "has 4 cells"),
        (lambda: ContingencyTable.from_indicators([[2, 0]], shape=(1, 2)), r"2 at position \(0, 0\)"),
        (lambda: ContingencyTable.from_indicators([[1, 0], [1, 1]], shape=(1, 2)), "is 2 at position 1"),
        (lambda: ContingencyTable.from_indicators([[1, None]], shape=(1, 2)), r"missing value at position \(0, 1\)"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_immutable_also_after_pickling():
    source = np.array([[1, 2], [3, 4]])
    table = ContingencyTable(source, ["a", "b"])
    frame = table.to_frame()
    source[0, 0] = np.array(table)[0, 0] = frame.iloc[0, 0] = 9
    for each in (table, pickle.loads(pickle.dumps(table)), ContingencyTable(table)):
        assert {each} == {ContingencyTable([[1, 2], [3, 4]], ["a", "b"])}
        assert not any(array.flags.writeable for array in (np.asarray(each), each.row_totals, each.column_totals))
        with pytest.raises(AttributeError):
            each.rows = ()
    assert np.asarray(table, dtype=float).dtype == float


def test_reprs():
    html = ContingencyTable([[1]], ["<b>"], ["a&b"], names=("<i>", None))._repr_html_()
    assert all(text in html for text in ("&lt;b&gt;", "a&amp;b", "&lt;i&gt;"))
    assert "<b>" not in html
    assert "9,007,199,254,740,993" in repr(ContingencyTable([[2**53, 1]]))
    assert len(repr(ContingencyTable(np.ones((500, 500))))) < 5000


def test_a_table_needs_neither_pandas_nor_scipy():
    code = (
        "import sys, likecore as lc; repr(lc.ContingencyTable([[1]])); assert not {'pandas', 'scipy'} & {*sys.modules}"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
