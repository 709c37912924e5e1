"""Fits with both profile intervals, against iminuit's MIGRAD and MINOS."""

from functools import partial

import numpy as np
import pytest
from iminuit import Minuit
from scipy.special import gammaln
from scipy.stats import chi2
from workloads import MODELS, samples

import likecore as lc

FEW = 30  # samples for iminuit, whose cost per sample does not depend on their number
DROP = chi2.ppf(0.95, 1) / 2


def minos(x):
    """The log-likelihood, and the ends for mu and the dispersion. The cost runs over distinct values only."""
    values, counts = np.unique(x, return_counts=True)
    n, total, constant = len(x), x.sum(), counts @ gammaln(values + 1)

    def cost(mu, dispersion):
        size, odds = 1 / dispersion, mu * dispersion
        rising = counts @ gammaln(values + size) - n * gammaln(size)
        return constant - rising - total * np.log(odds) + (total + n * size) * np.log1p(odds)

    mean = x.mean()
    minuit = Minuit(cost, mu=mean, dispersion=max(x.var() - mean, 0.01 * mean) / mean**2)
    minuit.errordef, minuit.limits = DROP, (1e-8, None)
    minuit.migrad().minos()
    ends = [
        (minuit.values[name] + error.lower, minuit.values[name] + error.upper) for name, error in minuit.merrors.items()
    ]
    return -minuit.fval, ends


def profile(rows):
    fits = lc.fit_many(MODELS["NB"], rows, threads=1)
    return fits.loglik, fits.confint()


@pytest.mark.parametrize("side", ["baseline", "likecore"])
def test_profile_intervals(measure, side):
    rows, timed = samples("NB")[:20_000], partial(measure, "fit_many and profile intervals, NB", side, target=200)
    if side == "baseline":
        timed(lambda: [minos(x) for x in rows[:FEW]], count=FEW)
        return
    logliks, intervals = timed(lambda: profile(rows), count=len(rows))
    for index, x in enumerate(rows[:FEW]):
        loglik, theirs = minos(x)
        assert logliks[index] >= loglik - 1e-12 * abs(loglik)
        for (low, high), ends in zip(intervals.values(), theirs, strict=True):
            # MINOS stops within about 1% of each end's distance from the estimate.
            assert (low[index], high[index]) == pytest.approx(ends, abs=0.005 * (high[index] - low[index]))
