"""Formulas see xarray's coordinates. Expected values are from least squares."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import likecore as lc

RNG = np.random.default_rng(1)
YEAR, WIND, RAIN = np.arange(2000, 2012), RNG.normal(size=12), RNG.normal(size=(12, 3))
MAP = xr.Dataset(
    {"rain": (["year", "site"], RAIN), "wind": ("year", WIND)},
    {"year": YEAR, "site": list("abc"), "era": ("year", np.repeat(["early", "late"], 6))},
)
SITE = MAP.isel(site=0)  # whose site is then a scalar coordinate


def least_squares(y, *columns):
    return np.linalg.lstsq(np.column_stack([np.ones(len(y)), *columns]), y)[0]


def coefficients(fitted):
    return [value for name, value in fitted.params.items() if name != "sigma"]


def test_a_datasets_coordinates_are_variables():
    fit, expected = lc.fit(lc.Normal(), "rain ~ year + wind", data=SITE), least_squares(RAIN[:, 0], YEAR, WIND)
    assert_allclose(coefficients(fit), expected)
    assert_allclose(fit.predict(SITE), expected[0] + expected[1] * YEAR + expected[2] * WIND)
    assert_allclose(fit.predict(SITE.sel(year=2003)), expected @ [1, 2003, WIND[3]])
    assert fit.robust("era").se == fit.robust(YEAR > 2005).se


def test_a_batch_sees_a_datasets_coordinates():
    for rows in "rain ~ year", "rain", MAP["rain"]:
        predictors = None if isinstance(rows, str) and "~" in rows else "~ year"
        fits = lc.fit_many(lc.Normal(), rows, data=MAP, dim="year", predictors=predictors)
        assert_allclose(coefficients(fits), least_squares(RAIN, YEAR))
    late = lc.fit_many(lc.Normal(), "rain ~ year", data=SITE, by="era")["late"]
    assert_allclose(coefficients(late), least_squares(RAIN[6:, 0], YEAR[6:]))


@pytest.mark.parametrize("table", [dict, pd.DataFrame, pl.DataFrame, lambda data: xr.Dataset({"wind": ("t", WIND)})])
def test_an_arrays_coordinates_are_seen_beside_other_data(table):
    options, expected = {"data": table({"wind": WIND}), "predictors": "~ . + year"}, least_squares(RAIN, WIND, YEAR)
    assert_allclose(coefficients(lc.fit(lc.Normal(), SITE["rain"], **options)), expected[:, 0])
    assert_allclose(coefficients(lc.fit_many(lc.Normal(), MAP["rain"], dim="year", **options)), expected)
    late = lc.fit_many(lc.Normal(), SITE["rain"], by=YEAR > 2005, **options)[1]
    assert_allclose(coefficients(late), least_squares(RAIN[6:, 0], WIND[6:], YEAR[6:]))


def test_a_dot_leaves_out_coordinates():
    assert list(lc.fit(lc.Normal(), "rain ~ .", data=SITE).params) == ["mu.Intercept", "mu.wind", "sigma"]


def test_the_data_come_before_an_arrays_coordinates():
    fit = lc.fit(lc.Normal(), SITE["rain"], data={"year": WIND}, predictors="~ year")
    assert_allclose(coefficients(fit), least_squares(RAIN[:, 0], WIND))


@pytest.mark.parametrize(
    "data", [SITE.coords.to_dataset().isel(year=slice(None, None, -1)), pd.DataFrame({"wind": WIND}, YEAR[::-1])]
)
def test_data_in_another_order_are_refused(data):
    with pytest.raises(ValueError, match="another order"):
        lc.fit(lc.Normal(), SITE["rain"], data=data, predictors="~ year")
