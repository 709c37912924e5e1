"""The r* test of a negative binomial group effect, six against six, against our own likelihood-ratio test."""

from functools import partial

import numpy as np
from workloads import Comparison

import likecore as lc

SAMPLES = 10_000


def hold_their_sizes(modified, plain):
    """From 300,000 replicates in NumPy."""
    np.testing.assert_allclose([np.mean(each.pvalue < 0.05) for each in (modified, plain)], [0.0506, 0.0802], atol=0.01)


def test_modified_root(compare):
    counts = np.random.default_rng(1).negative_binomial(4, 4 / 34, (SAMPLES, 12))
    fits = lc.fit_many(lc.NegativeBinomial(), counts, data={"arm": [0, 1] * 6}, predictors={"mu": "~ arm"}, threads=1)
    test = partial(fits.test, **{"mu.arm": 0})
    work = Comparison(partial(test, "rstar"), partial(test, "lr"), hold_their_sizes, SAMPLES, target=0.2)
    compare("r* test, NB regression, 6 against 6", work)
