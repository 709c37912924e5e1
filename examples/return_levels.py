"""The 100-year flood, with its profile interval, in each cell of a map that has 50 annual maxima.

It needs the xarray extra.
"""

import warnings

import numpy as np
import xarray as xr

import likecore as lc

LATITUDES, LONGITUDES, YEARS = 250, 400, 50

climate = lc.GEV(mu=np.linspace(200, 600, LONGITUDES), sigma=100, xi=0.1)
coords = {"year": 1975 + np.arange(YEARS), "lat": np.linspace(45, 55, LATITUDES), "lon": np.linspace(0, 16, LONGITUDES)}
flow = xr.DataArray(climate.rvs((YEARS, LATITUDES, LONGITUDES), rng=1), coords)

with warnings.catch_warnings(action="ignore", category=lc.FitWarning):  # the odd cell has no maximum
    floods = lc.fit_many(lc.GEV(), flow, dim="year").derive(lambda d: d.isf(1 / 100)).to_xarray()
print(floods.sel(lat=50, lon=8, method="nearest").to_pandas().round(), end="\n\n")

truth = climate.isf(1 / 100)
found, covered = floods.low < floods.high, (floods.low < truth) & (truth < floods.high)
print(f"{found.sum().item():,} cells have an interval, and {covered.mean().item():.1%} cover the truth.")
