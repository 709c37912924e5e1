"""Any array-like of real numbers will do, and none is modified."""

from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import likecore as lc

X = [3, 0, 7, 1, 9]
GAPPY = [3, 0, None, 7, 1, 9]
DTYPES = ["i1", "u1", "i2", "u4", "i8", "u8", "f2", "f4", "f8", "g", ">i4", ">i8", ">f8", "O"]
WHOLE = {
    **{dtype: np.array(X, dtype) for dtype in DTYPES},
    "list": X,
    "tuple": tuple(X),
    "fractions": list(map(Fraction, X)),
    "decimals": list(map(Decimal, X)),
    "strided": np.repeat(X, 3)[::3],
    "reversed": np.array(X[::-1], float)[::-1],
    "read-only": np.frombuffer(np.array(X, float).tobytes()),
    "unaligned": np.frombuffer(b"." + np.array(X, float).tobytes(), offset=1),
    "masked": np.ma.array(X),
    "pandas": pd.Series(X, index=[4, 2, 0, 1, 3]),
    "pandas nullable": pd.Series(X, dtype="Int64"),
    "pandas categorical": pd.Series(X, dtype="category"),
    "polars": pl.Series(X),
    "arrow": pa.array(X),
    "arrow chunks": pa.chunked_array([X[:2], X[2:]]),
}
WITH_A_GAP = {
    "list": GAPPY,
    "nan": np.array(GAPPY, float),
    "object": np.array(GAPPY, object),
    "masked": np.ma.masked_equal([3, 0, -5, 7, 1, 9], -5),
    "pandas nullable": pd.Series(GAPPY, dtype="Int64"),
    "pandas object": pd.Series([3, 0, pd.NA, 7, 1, 9]),
    "pandas arrow": pd.Series(GAPPY, dtype="int64[pyarrow]"),
    "polars": pl.Series(GAPPY),
    "arrow": pa.array(GAPPY),
}


@pytest.mark.parametrize("x", WHOLE.values(), ids=WHOLE)
def test_as_observations_weights_trials_and_points(x):
    assert lc.fit(lc.Poisson(), x).params == {"mu": 4}
    assert lc.fit(lc.Normal(), x).params == pytest.approx({"mu": 4, "sigma": 12**0.5})
    assert lc.fit(lc.Poisson(), [1, 2, 3, 4, 8], freq_weights=x).params == {"mu": 5}
    assert lc.fit(lc.Binomial(x), [1, 0, 2, 1, 1]).params == {"p": 0.25}
    assert lc.Gamma(1, 1).logpdf(x) == pytest.approx(-np.array(X))
    assert np.asarray(x).tolist() == X


@pytest.mark.parametrize("x", WITH_A_GAP.values(), ids=WITH_A_GAP)
def test_missing_values(x):
    with pytest.raises(ValueError, match=r"missing value.*position 2"):
        lc.fit(lc.Poisson(), x)
    fit = lc.fit(lc.Poisson(), x, nan_policy="omit")
    assert (fit.params, fit.nobs) == ({"mu": 4}, 5)
    assert lc.fit(lc.Poisson(), [1, 2, 99, 3, 4, 8], freq_weights=x, nan_policy="omit").params == {"mu": 5}
    assert lc.fit(lc.Binomial(x), [1, 0, 99, 2, 1, 1], nan_policy="omit").params == {"p": 0.25}
    assert np.flatnonzero(np.isnan(lc.Poisson(1).logpmf(x))).tolist() == [2]


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_columns_by_name(frame):
    data = frame({"dead": [1, None, 4], "litter": [10, 11, 20], "seen": [2, 1, 1]})
    fit = lc.fit(lc.Binomial("litter"), "dead", data=data, freq_weights="seen", nan_policy="omit")
    assert (fit.params, fit.nobs) == ({"p": 0.15}, 3)


def test_booleans_are_zeros_and_ones():
    assert lc.fit(lc.Binomial(1), np.array([True, False, False, False])).params == {"p": 0.25}


def test_value_counts_make_a_table():
    assert lc.fit(lc.Poisson(), lc.FrequencyTable(pd.Series([1, 1, 4]).value_counts())).params == {"mu": 2}


def test_a_missing_end_is_told_from_an_open_one():
    with pytest.raises(ValueError, match="an open end is inf"):
        lc.fit(lc.Weibull(), lc.Censored([1, 2, 3], [2, np.nan, 4]))
