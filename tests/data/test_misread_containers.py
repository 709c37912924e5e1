"""Keys, nulls, times, totals and shapes that a container could pass off as other data."""

import datetime
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_equal

import likecore as lc
from tests.support.checks import close, refused

LOW = 2**53
IDS = [LOW, LOW + 1, None, LOW, LOW + 1]
KEYS = {
    "list": IDS,
    "list with nan": [np.nan if each is None else each for each in IDS],
    "objects": np.array(IDS, object),
    "objects with nan": np.array([np.nan if each is None else each for each in IDS], object),
    "masked": np.ma.masked_equal([each or 0 for each in IDS], 0),
    "pandas": pd.Series(IDS, dtype="Int64"),
    "pandas array": pd.array(IDS, dtype="UInt64"),
    "pandas objects": pd.Series(IDS, dtype=object),
    "pandas arrow": pd.Series(IDS, dtype="int64[pyarrow]"),
    "pandas categorical": pd.Series(IDS, dtype="Int64").astype("category"),
    "polars": pl.Series(IDS),
    "polars unsigned": pl.Series(IDS, dtype=pl.UInt64),
    "arrow": pa.array(IDS),
    "arrow chunks": pa.chunked_array([IDS[:2], IDS[2:]]),
    "arrow dictionary": pa.array(IDS).dictionary_encode(),
    "arrow null level": pa.array(IDS).dictionary_encode(null_encoding="encode"),
    "arrow dictionary chunks": pa.chunked_array([pa.array(part).dictionary_encode() for part in (IDS[:1], IDS[1:])]),
}


@pytest.mark.parametrize("keys", KEYS.values(), ids=KEYS)
def test_large_keys_stay_apart_beside_a_null(keys):
    y = [1, 10, 5, 3, 12]
    data, omit = {"id": keys, "y": y, "one": [0] * 5}, {"nan_policy": "omit"}
    fits = lc.fit_many(lc.Poisson(), y, by=keys, **omit).to_frame()
    assert (list(map(int, fits.index)), fits["mu"].tolist()) == ([LOW, LOW + 1], [2, 11])
    assert lc.fit_many(lc.Poisson(), "y", data=data, by=["one", "id"], **omit).params["mu"].tolist() == [2, 11]
    table = lc.ContingencyTable.from_labels(keys, list("abbab"), **omit)
    assert (table.rows, table.counts.tolist()) == ((LOW, LOW + 1), [[2, 0], [0, 2]])
    fit = lc.fit(lc.Poisson(), "y", data=data, predictors={"mu": "~ C(id)"}, **omit)
    assert fit.predict({"id": [LOW + 1, LOW]}) == close([11, 2], 1e-6)


def test_large_keys_stay_apart_beside_a_fraction():
    assert lc.fit_many(lc.Poisson(), [1, 2, 3], by=[0.5, LOW, LOW + 1]).params["mu"].tolist() == [1, 2, 3]


GAPPY = pa.array([3, None, 5, 9])
DICTIONARIES = {
    "null index": GAPPY.dictionary_encode(),
    "null level": GAPPY.dictionary_encode(null_encoding="encode"),
    "chunks": pa.chunked_array([GAPPY[:2].dictionary_encode(), GAPPY[2:].dictionary_encode()]),
}


@pytest.mark.parametrize("column", DICTIONARIES.values(), ids=DICTIONARIES)
def test_a_null_in_a_dictionary_is_missing(column):
    table = pa.table({"first": column, "second": [1, 2, 3, 4]})
    frame = table.to_pandas(types_mapper=pd.ArrowDtype)
    for rows in (table, table.combine_chunks().to_batches()[0], frame, pl.from_arrow(table)):
        assert lc.fit_many(lc.Poisson(), rows, nan_policy="omit").params["mu"].tolist() == [2, 2, 4, 6.5]
    for each in (column, table["first"], frame["first"]):
        assert lc.fit(lc.Binomial(each), [1, 1, 2, 2], nan_policy="omit").params["p"] == 5 / 17
        assert lc.fit_many(lc.Poisson(), [each], nan_policy="omit").nobs == 3
        assert lc.fit_many(lc.Poisson(), [[1, 1, 1, 1]], freq_weights=each, nan_policy="omit").nobs == 17
        assert_equal(lc.Censored.right(each, 1).lower, [3, np.nan, 5, 9])


def test_a_null_in_a_list_of_dictionaries_is_missing():
    rows = pa.ListArray.from_arrays([0, 3, 4], GAPPY.dictionary_encode())
    for each in (rows, pa.chunked_array([rows]), pd.Series(rows, dtype=pd.ArrowDtype(rows.type))):
        assert lc.fit_many(lc.Poisson(), each, nan_policy="omit").params["mu"].tolist() == [4, 9]


DURATIONS = [datetime.timedelta(days=days) for days in (1, 2, 5)]
TIMES = {"durations": DURATIONS, "dates": [datetime.date(2020, 1, 1) + each for each in DURATIONS]}
TIMES["datetimes"] = [datetime.datetime(2020, 1, 1) + each for each in DURATIONS]


@pytest.mark.parametrize("times", TIMES.values(), ids=TIMES)
def test_times_are_not_read_as_ticks(times):
    ticks = pd.Series(pa.array(times).to_numpy(zero_copy_only=False)).to_numpy()
    ticks = ticks.astype(f"{ticks.dtype.kind}8[ns]")
    data = {"one": [1.0] * 3, "time": times}
    columns = [times, ticks, [*ticks[:2], None], [*ticks[:2], 1.0], np.ma.array(ticks, mask=[0, 1, 0]), pa.array(times)]
    columns += [pd.Series(times), pd.Series(times, dtype="category"), pl.Series(times), pl.Series([*times[:2], None])]
    columns += [pa.array(times).dictionary_encode(), pd.Series(times, dtype=pd.ArrowDtype(pa.array(times).type))]
    for column in columns:
        for use in (lambda x: lc.fit(lc.Normal(), x), lambda x: lc.Censored.right(x, 1), lc.Normal(0, 1).cdf):
            with refused("real numbers...divide"):
                use(column)
    matrices = [pd.DataFrame(data), pl.DataFrame(data), pa.table(data), pl.DataFrame(data).to_struct()]
    for matrix in [
        *matrices,
        pl.DataFrame(data).drop("one"),
        pl.Series([times]),
        pa.array([times]),
        [ticks, [1, 2, 3]],
    ]:
        with refused("real numbers...divide"):
            lc.fit_many(lc.Normal(), matrix)
    for matrix in matrices:
        with refused("real numbers...divide"):
            lc.fit(lc.Normal(), [1, 2, 4], predictors={"mu": matrix})
    assert len(lc.fit_many(lc.Poisson(), [1, 2, 3], by=pl.Series(times))) == 3  # as labels they are fine


SQUARE = pd.DataFrame([[10, 3, 1], [2, 5, 9], [4, 4, 4]], index=list("abc"), columns=[0, 1, 2])


@pytest.mark.parametrize("counts", [SQUARE, SQUARE[:2], SQUARE.to_dict("list"), pl.DataFrame(SQUARE.to_numpy())])
def test_counts_with_two_axes_need_their_values(counts):
    with refused("FrequencyTable(frame.columns, frame)"):
        lc.FrequencyTable(counts)


def test_a_frame_of_counts_has_one_table_in_each_row():
    fits = lc.fit_many(lc.Poisson(), lc.FrequencyTable(SQUARE.columns, SQUARE))
    assert fits.params["mu"] == close([5 / 14, 23 / 16, 1])
    with refused("counts.T"):
        lc.FrequencyTable([0, 1, 2], SQUARE.T)
    opened = SQUARE.rename(columns={2: "2+"})
    assert lc.FrequencyTable(opened.columns, opened) == lc.FrequencyTable([0, 1, 2], SQUARE, open_ended=True)


def test_counts_that_are_labelled_with_their_values_keep_them():
    for counts in (pd.Series([2, 2, 2, 0, 0, 1]).value_counts(), SQUARE[[2, 0, 1]]):
        with refused("another order"):
            lc.FrequencyTable([0, 1, 2], counts)
    rows = pd.DataFrame({"value": [2, 0, 1], "count": [3, 2, 1]})
    for each in (rows, rows.sort_values("count")):  # here the index only numbers the rows
        assert lc.fit(lc.Poisson(), lc.FrequencyTable(each["value"], each["count"])).params["mu"] == close(7 / 6)


CELLS = {"well": [10, 20, 30], "ill": [15, 5, 20]}
TOTALS = [25, 25, 50]
TABLE_USES = [
    lc.ContingencyTable,
    lc.independence_test,
    lambda table: lc.homogeneity_test([table, table]),
    lambda table: lc.fit(lc.ProductMultinomial(), table),
    lambda table: lc.fit(lc.Multinomial(), table),
]


@pytest.mark.parametrize("use", [*TABLE_USES, lambda table: lc.fit_many(lc.Multinomial(), table)])
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_column_of_totals_is_refused(frame, use):
    for name in ("Total", " TOTAL ", "row_total", "Total (n)", "All", "Sum", "N"):
        for columns in (CELLS | {name: TOTALS}, {name: TOTALS} | CELLS):
            with refused(f"column {name!r} seems to be the total"):
                use(frame(columns))
    with refused("'Total' seems to be the total"):
        use(frame(CELLS | {"Total": [26, 25, 51]}))  # it counts a category that was dropped


@pytest.mark.parametrize("use", TABLE_USES)
def test_a_row_of_totals_is_refused(use):
    with refused("row 'Total' seems to be the total"):
        use(pd.DataFrame(CELLS | {"Total": TOTALS}).T)


def test_totals_under_any_labels():
    for counts in ({"a": 3, "b": 4, "total": 7}, pd.Series({"total": 7, "a": 3, "b": 4})):
        with refused("'total' seems to be the total"):
            lc.fit(lc.Multinomial(), counts)
    with refused("'Total' seems to be the total"):
        lc.ContingencyTable([[1, 2, 3], [4, 5, 9]], columns=["a", "b", "Total"])


def test_categories_that_only_sound_like_totals():
    assert lc.ContingencyTable(pl.DataFrame({"Partial": [9, 2], "Total": [4, 7]})).nobs == 22
    table = lc.ContingencyTable.from_labels(["Partial", "Total"], ["x", "x"])
    assert lc.ContingencyTable(table).nobs == lc.fit(lc.ProductMultinomial(), np.asarray(table).T).nobs == 2
    assert len(lc.fit_many(lc.Multinomial(), pd.DataFrame(CELLS | {"Total": TOTALS}).T)) == 3  # one more sample


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_frame_of_one_column_is_that_column(frame):
    time, event, entry = frame({"t": [2, 3, 5]}), frame({"e": [1, 1, 0]}), frame({"from": [1, 0, 0]})
    for data in (
        lc.Censored.right(time, [1, 1, 0]),
        lc.Censored.right([2, 3, 5], event),
        lc.Censored.right(time, event),
    ):
        assert lc.fit(lc.Exponential(), data).params["scale"] == close(10 / 2, 1e-7)
    assert lc.fit(lc.Exponential(), lc.Censored.right(time, event, entry=entry)).params["scale"] == close(9 / 2, 1e-7)
    assert lc.Censored.left(time, [1, 1, 0]).lower.tolist() == [2, 3, -np.inf]
    assert lc.Censored(time, [4, 4, 6], counts=event).counts.tolist() == [1, 1, 0]
    assert lc.Censored.right(np.full((3, 2), 4), 1, entry=entry).entry.tolist() == [[1, 1], [0, 0], [0, 0]]


def test_a_column_is_not_crossed_with_a_row():
    for make in (lc.Censored, lc.Censored.right, lc.Censored.left):
        with refused("(100000, 1)...pair every row with every column"):
            make(np.ones((100_000, 1)), np.ones(100_000))


def test_a_table_of_measurements_is_refused_before_it_is_built():
    x, y = np.random.default_rng(1).random((2, 5000))
    lc.ContingencyTable.from_labels(x[:2], y[:2])
    tracemalloc.start()
    try:
        with refused("5,000 by 5,000 cells...pandas.cut"):
            lc.ContingencyTable.from_labels(x, y)
        with refused("5,000 by 5,000 cells"):
            lc.ContingencyTable.from_indicators(np.eye(1, 5000), np.eye(1, 5000))
        assert tracemalloc.get_traced_memory()[1] < 5e6
    finally:
        tracemalloc.stop()


ONE = pd.Series([1, 2, 3], index=list("abc"))
SHARES = pd.Series([0.5, 0.25, 0.25], index=list("abc"))
ROWS = pd.DataFrame({"u": [1, 0, 1], "v": [0, 2, 2]}, index=list("abc"))
PAIRINGS = {
    "Censored": lambda other: lc.Censored(ONE, other + 5),
    "right": lambda other: lc.Censored.right(ONE.to_frame(), other > 1),
    "entry": lambda other: lc.Censored.right(ONE, 1, entry=other * 0),
    "left": lambda other: lc.Censored.left(ONE, 1, counts=other),
    "censored and weights": lambda other: lc.fit(lc.Exponential(), lc.Censored.right(ONE, 1), freq_weights=other),
    "FrequencyTable": lambda other: lc.FrequencyTable(ONE, other),
    "from_labels": lambda other: lc.ContingencyTable.from_labels(ONE, other),
    "from_indicators": lambda other: lc.ContingencyTable.from_indicators(pd.get_dummies(ONE), pd.get_dummies(other)),
    "relabelled": lambda other: lc.ContingencyTable(ROWS, rows=other.index),
    "to_frame": lambda other: lc.ContingencyTable(ROWS).to_frame(ROWS.loc[other.index]),
    "logpdf": lambda other: lc.Normal(ONE, 1).logpdf(other),
    "pmf": lambda other: lc.ZeroInflated(lc.Poisson(ONE), 0.5).pmf(other),
    "trials": lambda other: lc.Binomial(ONE, 0.5).pmf(other),
    "cdf": lambda other: lc.Normal(ONE).fix(sigma=1).cdf(other),
    "ppf": lambda other: lc.Normal(ONE, 1).ppf(other / 4),
    "parameters": lambda other: lc.Gamma(ONE, other).mean(),
    "rvs": lambda other: lc.Gamma(ONE, other).rvs(),
    "to_scipy": lambda other: lc.Gamma(ONE, other).to_scipy(),
    "variables": lambda other: lc.MultivariateNormal(ONE, np.eye(3)).logpdf(other.to_frame().T),
    "cells": lambda other: lc.Multinomial(p=SHARES).pmf(other),
    "totals": lambda other: lc.Multinomial(other, [0.5, 0.5]).pmf(ROWS),
    "fixed cells": lambda other: lc.fit(lc.Multinomial(p=SHARES), other),
    "rows of counts": lambda other: lc.fit(lc.Multinomial(), [ONE, other]),
    "samples of counts": lambda other: lc.fit_many(lc.Multinomial(), [ONE.to_dict(), other.to_dict()]),
}


@pytest.mark.parametrize("pair", PAIRINGS.values(), ids=PAIRINGS)
def test_labels_in_another_order_are_not_paired_by_position(pair):
    pair(ONE.copy())
    with refused("same labels in another order"):
        pair(ONE[::-1])


@pytest.mark.parametrize("last", [[], [None]])
def test_unsigned_keys_beyond_int64_are_separate_levels(last):
    keys = pd.array([LOW + 1, 2**63 + 1, 2**63 + 2, *last], dtype="UInt64")
    data = {"y": [2, 3, 5, 1][: len(keys)], "id": keys}
    fit = lc.fit(lc.Poisson(), "y", data=data, predictors={"mu": "~ C(id)"}, nan_policy="omit")
    close(fit.predict({"id": keys[:3]}), [2, 3, 5])
    close(fit.predict({"id": [LOW + 1]}), [2])


def test_totals_among_named_columns_are_refused():
    frame = pd.DataFrame({"a": [1, 2, 3], "b": [2, 2, 4], "Total": [3, 4, 7]}, index=["u", "v", "Total"])
    for data in (frame[:2], pl.from_pandas(frame[:2])):
        for fit in (lc.fit, lc.fit_many):
            with pytest.raises(ValueError, match="the column 'Total' seems to be the total"):
                fit(lc.Multinomial(), ["a", "b", "Total"], data=data)
    with pytest.raises(ValueError, match="the row 'Total' seems to be the total"):
        lc.fit(lc.Multinomial(), ["a", "b"], data=frame)
    close(lc.fit_many(lc.Multinomial(), ["a", "b"], data=frame).params["p"][:, 0], [1 / 3, 1 / 2, 3 / 7])


def test_a_tables_labels_may_not_differ_only_by_spaces():
    with pytest.raises(ValueError, match="columns has the labels 'a' and 'a ', which differ only by spaces"):
        lc.ContingencyTable.from_labels([1, 2, 1, 2], ["a", "a ", "b", "b"])


def test_the_weights_of_a_groupby_must_be_in_its_order():
    frame = pd.DataFrame({"g": list("aabb"), "y": [1, 5, 2, 4], "w": [3, 1, 1, 3]})
    samples = frame.groupby("g")["y"]
    close(lc.fit_many(lc.Poisson(), samples, freq_weights=dict(iter(frame.groupby("g")["w"]))).params["mu"], [2, 3.5])
    with pytest.raises(ValueError, match="same labels in another order"):
        lc.fit_many(lc.Poisson(), samples, freq_weights=dict(iter(frame[::-1].groupby("g")["w"])))
