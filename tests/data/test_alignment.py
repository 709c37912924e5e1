"""pandas objects whose labels conflict are not paired by position."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import likecore as lc

FRAME = pd.DataFrame({"y": [6, 1, 9, 2, 5, 4], "x": [3.0, 0, 4, 1, 2, 6], "m": [9, 8, 9, 7, 6, 9], "g": list("aabbab")})
WIDE = pd.DataFrame([FRAME.y, FRAME.m], index=["first", "second"])
SLOPE = {"predictors": {"mu": "x"}}

# Each takes a frame that may be in another order than FRAME.
CALLS = {
    "data": lambda d: lc.fit(lc.Poisson(), FRAME.y, data=d, **SLOPE),
    "dict": lambda d: lc.fit(lc.Poisson(), "y", data={"y": FRAME.y, "x": d.x}, **SLOPE),
    "caller": lambda d: lc.fit(lc.Poisson(), FRAME.y, predictors={"mu": "I(d.x)"}),
    "weights": lambda d: lc.fit(lc.Poisson(), FRAME.y, freq_weights=d.m),
    "exposure": lambda d: lc.fit(lc.Poisson(), "y", data=FRAME, exposure=d.m),
    "offset": lambda d: lc.fit(lc.Poisson(), FRAME.y, offset={"mu": d.x}),
    "design": lambda d: lc.fit(lc.Poisson(), FRAME.y, predictors={"mu": d[["x", "m"]]}),
    "trials": lambda d: lc.fit(lc.Binomial(d.m + 5), FRAME.y),
    "wrapped trials": lambda d: lc.fit(lc.ZeroInflated(lc.Binomial(d.m + 5)).fix(zero=0.1), FRAME.y),
    "bound": lambda d: lc.fit(lc.Truncated(lc.Poisson(), high=d.m + 5), FRAME.y),
    "censored": lambda d: lc.fit(lc.Poisson(), lc.Censored.right(FRAME.y, FRAME.m > 6), data=d, **SLOPE),
    "left": lambda d: lc.fit(lc.Poisson(), lc.Censored.left(FRAME.y, FRAME.m > 6), data=d, **SLOPE),
    "likelihood": lambda d: lc.Likelihood(lc.Poisson(), FRAME.y, exposure=d.m),
    "by": lambda d: lc.fit_many(lc.Poisson(), FRAME.y, by=d.g),
    "batch design": lambda d: lc.fit_many(lc.Poisson(), WIDE, data=d, **SLOPE),
    "batch exposure": lambda d: lc.fit_many(lc.Poisson(), WIDE, exposure=d.m),
    "batch samples": lambda d: lc.fit_many(lc.Poisson(), FRAME[["y", "m"]], exposure=d[["m"]]),
    "list": lambda d: lc.fit_many(lc.Poisson(), [FRAME.y, d.m], data=FRAME, **SLOPE),
    "own weights": lambda d: lc.fit_many(lc.Poisson(), {"one": FRAME.y}, freq_weights={"one": d.m}),
    "cells": lambda d: lc.fit_many(lc.Multinomial(d.m + d.y), FRAME[["y", "m"]]),
    "sweep": lambda d: lc.sweep(
        lc.Poisson(), {"mu.Intercept": 0, "mu.x": 0}, data=FRAME, exposure=d.m, reps=2, **SLOPE
    ),
    "predict": lambda d: lc.fit(lc.Poisson(), "y", data=FRAME, exposure="m", **SLOPE).predict(FRAME, exposure=d.m),
}


@pytest.mark.parametrize("case", CALLS)
def test_another_order_is_refused(case):
    CALLS[case](FRAME.copy())
    with pytest.raises(ValueError, match=r"same labels in another order.*\.reindex"):
        CALLS[case](FRAME.sort_values("x"))


@pytest.mark.parametrize("labels", [list("uvwxyz"), [0, 2, 4, 6, 8, 10]])
def test_other_labels_are_paired_by_position(labels):
    fit = lc.fit(lc.Normal(), FRAME.y, data=FRAME.set_axis(labels), **SLOPE)
    assert fit.params["mu.x"] == pytest.approx(np.polyfit(FRAME.x, FRAME.y, 1)[0])


@pytest.mark.parametrize("name", CALLS)
def test_labels_that_partly_overlap_are_refused(name, monkeypatch):
    years = FRAME.set_axis(range(2001, 2007))
    monkeypatch.setitem(globals(), "FRAME", years)
    monkeypatch.setitem(globals(), "WIDE", WIDE.set_axis(years.index, axis=1))
    with pytest.raises(ValueError, match="at different positions"):
        CALLS[name](years.set_axis(range(2000, 2006)))


@pytest.mark.parametrize("lag", [2, 100])
def test_a_covariate_of_other_years_is_refused(lag):
    years = np.arange(2001, 2007)
    counts = xr.DataArray(WIDE.to_numpy(), {"site": [1, 2], "year": years})
    x = xr.DataArray(FRAME.x.to_numpy(), {"year": years - lag}, name="x")
    for data in {"x": x}, x.to_dataset():
        with pytest.raises(ValueError, match="position 0 is"):
            lc.fit_many(lc.Poisson(), counts, dim="year", data=data, **SLOPE)
    with pytest.raises(ValueError, match="position 0 is"):
        lc.fit(lc.Poisson(), counts.sel(site=1), offset=x)


@pytest.mark.parametrize("labels", [range(6), list("uvwxyz"), pd.array([0, 2, 4, None, 8, 11])])
def test_labels_that_do_not_conflict_are_paired_by_position(labels):
    y = FRAME.y.set_axis([0, 2, 4, 6, 8, 10])
    fit = lc.fit(lc.Poisson(), y, data=FRAME.set_axis(labels), **SLOPE)
    assert fit.params == lc.fit(lc.Poisson(), "y", data=FRAME, **SLOPE).params
