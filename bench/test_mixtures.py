"""Two normal components. likecore tries several starts and gives standard errors; scikit-learn has one start."""

from bisect import bisect_left
from functools import partial

import numpy as np
import pytest
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

import likecore as lc

MODEL = lc.Mixture([lc.Normal(), lc.Normal()])
SAMPLES = 4  # EM's number of steps varies a lot. On some other samples, scikit-learn stops at a lower maximum.
TOLERANCES = 10 ** -np.arange(3, 14, 0.25)


def samples(mu, sigma, size):
    rng = np.random.default_rng(1)
    second = rng.random((SAMPLES, size)) < 0.7
    return rng.normal(np.where(second, mu, 0), np.where(second, sigma, 1))


def scikit_learn(x, tolerance):
    return GaussianMixture(2, tol=tolerance, reg_covar=0, max_iter=100_000, random_state=0).fit(x[:, None])


def loosest_tolerance(x):
    """That brings scikit-learn within 1e-6 of our log-likelihood. It must not get above it."""
    ours = lc.fit(MODEL, x).loglik

    def shortfall(tolerance):
        return ours - scikit_learn(x, tolerance).score(x[:, None]) * len(x)

    tolerance = TOLERANCES[bisect_left(TOLERANCES, True, key=lambda each: shortfall(each) < 1e-6)]
    assert shortfall(tolerance) > -1e-9
    return tolerance


@pytest.mark.parametrize("side", ["baseline", "likecore"])
@pytest.mark.parametrize(("name", "mu", "sigma", "size"), [("overlapping", 3, 2, 1000), ("separated", 6, 1, 300)])
def test_two_components(measure, name, mu, sigma, size, side):
    rows = samples(mu, sigma, size)
    timed = partial(measure, f"mixture, {name}, n={size}", side, count=SAMPLES, target=20)
    if side == "baseline":
        with threadpool_limits(1):
            tolerances = list(map(loosest_tolerance, rows))
            assert all(fit.converged_ for fit in timed(lambda: list(map(scikit_learn, rows, tolerances))))
    else:
        fits = timed(lambda: [lc.fit(MODEL, x) for x in rows])
        assert all(fit.status == "converged" for fit in fits)
