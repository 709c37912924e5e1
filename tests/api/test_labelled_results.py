"""Results keep the labels that their samples had, and print legibly."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import likecore as lc

RAIN = xr.DataArray(
    np.arange(1.0, 19).reshape(3, 2, 3), dims=["year", "lat", "lon"], coords={"lat": [50.5, 51], "lon": [7, 8, 9]}
)


def test_a_sample_is_found_by_its_label():
    fits = lc.fit_many(lc.Poisson(), pd.DataFrame([[1, 3], [4, 6], [1, 1], [2, 2]], index=["TP53", "MYC", "X", "X"]))
    assert fits["MYC"].params == {"mu": 5}
    with pytest.raises(KeyError, match="did you mean 'TP53'"):
        fits["TP35"]
    with pytest.raises(KeyError, match="2 samples have the label 'X'"):
        fits["X"]


def test_a_derived_quantity_keeps_the_coordinates():
    levels = lc.fit_many(lc.Exponential(), RAIN, dim="year").derive(lambda d: d.isf([0.1, 0.01]))
    expected = RAIN.mean("year") * xr.DataArray(np.log([10, 100]), dims="entry")
    found = levels.to_xarray(0.9, method="wald")
    xr.testing.assert_allclose(found["estimate"], expected)
    xr.testing.assert_allclose(found["high"], expected * (1 + stats.norm.ppf(0.95) / np.sqrt(3)))
    pd.testing.assert_frame_equal(levels.to_frame(0.9, method="wald"), found.to_dataframe(), check_index_type=False)


@pytest.mark.parametrize("shape", [(), (2,), (2, 3)])
def test_a_derived_quantity_of_any_shape_is_a_table(shape):
    for fitted, dims in (lc.fit(lc.Poisson(), [1, 3]), ()), (lc.fit_many(lc.Poisson(), [[1, 3], [2, 2]]), ("sample",)):
        derived = fitted.derive(lambda d: d.mu * np.ones(shape))
        frame, dataset = derived.to_frame(), derived.to_xarray()
        assert list(frame) == ["estimate", "se", "low", "high"]
        assert frame["low"].tolist() == np.ravel(derived.confint()[0]).tolist()
        assert dataset["se"].dims[: len(dims)] == dims
        np.testing.assert_array_equal(dataset["se"], derived.se)


def test_cells_are_printed_by_their_coordinates():
    fits = lc.fit_many(lc.Exponential(), RAIN, dim="year")
    for result in fits, fits.derive(lambda d: d.mean()):
        lines = repr(result).splitlines()
        assert lines[2].startswith("lat, lon ")
        assert lines[3].split()[:3] == ["50.5,", "7", "7"]
        assert lines[-1] == "..."


def test_a_batch_summary_has_the_estimates_that_ran_off():
    with pytest.warns(lc.FitWarning):
        fits = lc.fit_many(lc.Poisson(), [[1, 0], [1, 1], [1, 4], [0, 1]], data={"arm": [0, 1]}, predictors="~ arm")
    row = fits.summary().to_frame().loc["mu.arm"]
    assert row[["min", "25%", "median", "max"]].tolist() == pytest.approx([-np.inf, -np.inf, np.log(2), np.inf])


def test_the_warning_of_a_batch_gives_a_cause():
    with pytest.warns(lc.FitWarning, match=r"In fits\[2\], the sample has a missing value .* nan_policy='omit'"):
        lc.fit_many(lc.Normal(), [[1, 1], [1, 2], [1, np.nan]])


def test_a_study_says_what_its_rates_should_be():
    study = lc.sweep(lc.Normal(), {"mu": 0, "sigma": 1, "n": 9}, null={"mu": 0}, level=0.9, seed=1)
    lines = repr(study).splitlines()
    assert study.reps == 10_000
    assert lines[4].split()[-1] == "-"
    assert lines[-1].startswith("intervals at level 0.9, tests of size 0.1; the rates' Monte Carlo errors are at most")
