"""The 100-year return level, with its profile interval, for each of 100,000 cells that have 50 annual maxima."""

import time
import warnings

import numpy as np

import likecore as lc

CELLS, YEARS = 100_000, 50

climate = lc.GEV(mu=np.linspace(20, 60, CELLS)[:, None], sigma=10, xi=0.1)
rainfall = climate.rvs((CELLS, YEARS), rng=1)
warnings.simplefilter("ignore", lc.FitWarning)  # the odd cell has no maximum; those are counted below

start = time.perf_counter()
fits = lc.fit_many(lc.GEV(), rainfall)
fitted = time.perf_counter()
level = fits.derive(lambda d: d.isf(1 / 100))
low, high = level.confint()
done = time.perf_counter()

truth, found = climate.isf(1 / 100)[:, 0], np.isfinite(low) & np.isfinite(high)
print(f"The first cell's level is {level.estimate[0]:.0f} mm (95% interval {low[0]:.0f} to {high[0]:.0f}).")
print(f"{found.sum():,} cells have an interval, and {np.mean((low < truth) & (truth < high)):.1%} cover the truth.")
print(f"The fits took {fitted - start:.1f} s, and the intervals {done - fitted:.1f} s.")
