"""Batches: their layouts, their failures, their memory and their threads."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import likecore as lc
from tests.families.registry import cases

ROWS = [[1, 2, 3], [4, 4, 7]]
RAGGED = [[1, 3], [4, 4, 7]]
LAYOUTS = {
    "lists": ROWS,
    "array": np.array(ROWS),
    "fortran": np.asfortranarray(ROWS, dtype=float),
    "strided": np.repeat(ROWS, 2, axis=1)[:, ::2],
    "pandas": pd.DataFrame(ROWS),
    "polars": pl.DataFrame(ROWS, orient="row"),
    "batch table": lc.FrequencyTable([1, 2, 3, 4, 7], [[1, 1, 1, 0, 0], [0, 0, 0, 2, 1]]),
    "tables": [lc.FrequencyTable({2: 3}), lc.FrequencyTable({4: 2, 7: 1})],
    "ragged": RAGGED,
    "mixed ragged": (np.array([1.0, 3.0]), pd.Series([4, 4, 7])),
    "dict": {"a": RAGGED[0], "b": RAGGED[1]},
    "pandas lists": pd.Series(RAGGED),
    "polars lists": pl.Series(RAGGED),
    "arrow lists": pa.array(RAGGED),
    "masked": np.ma.masked_equal([[1, -1, 3], [4, 4, 7]], -1),
}


@pytest.mark.parametrize("rows", LAYOUTS.values(), ids=LAYOUTS)
def test_layouts(rows):
    fits = lc.fit_many(lc.Poisson(), rows, nan_policy="omit")
    assert fits.params["mu"].tolist() == [fit.params["mu"] for fit in fits] == [2, 5]
    assert fits[-1].se["mu"] == pytest.approx((5 / 3) ** 0.5)


@pytest.mark.parametrize(
    ("rows", "trials", "weights", "p"),
    [
        (ROWS, 10, None, [6 / 30, 15 / 30]),
        (ROWS, [5, 6, 9], None, [6 / 20, 15 / 20]),
        (ROWS, [[4], [20]], [[2], [3]], [6 / 12, 15 / 60]),
        (ROWS, [[1, 2, 5], [8, 8, 9]], [1, 0, 2], [7 / 11, 18 / 26]),
        (RAGGED, [[4], [20]], [[2], [3]], [4 / 8, 15 / 60]),
        (RAGGED, [[2, 3], [8, 8, 9]], [[1, 2], [1, 0, 2]], [7 / 8, 18 / 26]),
    ],
)
def test_trials_and_weights_broadcast(rows, trials, weights, p):
    fits = lc.fit_many(lc.Binomial(trials), rows, freq_weights=weights)
    assert_allclose(fits.params["p"], p, rtol=1e-15)
    assert fits[1].distribution.p == fits.params["p"][1]


def test_bad_samples_do_not_stop_the_batch():
    with pytest.warns(lc.FitWarning, match="4 of 6 samples.*1 no_mle, 3 invalid_data") as caught:
        fits = lc.fit_many(lc.Normal(), [[1, 3], [], [2, 2], [1, np.inf], [np.nan, 1], [0, 4]])
    assert len(caught) == 1
    assert fits.status.tolist() == ["converged", "invalid_data", "no_mle", "invalid_data", "invalid_data", "converged"]
    assert_allclose(fits.params["sigma"], [1, *[np.nan] * 4, 2])
    assert "empty" in fits.message[1]
    assert "inf at position 1" in fits[3].message


def test_frame_and_intervals():
    fits = lc.fit_many(lc.Normal(), pd.DataFrame([[1, 3], [0, 4]], index=["a", "b"]))
    frame = fits.to_frame()
    assert list(frame) == ["mu", "mu_se", "sigma", "sigma_se", "loglik", "nobs", "status"]
    assert frame["sigma_se"].to_dict() == pytest.approx({"a": 0.5, "b": 1})
    assert_allclose(fits.cov, [np.diag([0.5, 0.25]), np.diag([2, 1])], atol=1e-15)
    assert_allclose(fits.confint(method="wald")["sigma"][1], [1 + 1.959963985 / 2, 2 + 1.959963985])
    with pytest.raises(IndexError):
        fits[2]


@pytest.mark.parametrize("rows", [[], np.empty((0, 4))])
def test_an_empty_batch(rows):
    assert lc.fit_many(lc.Poisson(), rows).to_frame().shape == (0, 5)


@pytest.mark.parametrize("dtype", [np.float64, np.int64])
def test_a_contiguous_array_is_not_copied(dtype):
    rows = np.ones((2000, 1000), dtype)
    tracemalloc.start()
    try:
        lc.fit_many(lc.Poisson(), rows, threads=2)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < rows.nbytes / 10


@pytest.mark.filterwarnings("ignore::likecore.FitWarning")
@cases("typical")
def test_a_result_depends_on_neither_threads_nor_neighbours(case):
    size = min(15_000, 500_000 // case.model().specification.row_cost)  # more than one chunk
    rows = case.sample((size, 8))
    frame = lc.fit_many(case.model(), rows, threads=1).to_frame()
    assert frame.equals(lc.fit_many(case.model(), rows[::-1], threads=3).to_frame()[::-1].reset_index(drop=True))
    assert_array_equal(lc.fit(case.model(), rows[-1]).loglik, frame["loglik"].iloc[-1])
    assert "not_converged" not in set(frame["status"])
