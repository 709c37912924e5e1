"""r* against our own likelihood-ratio test, and Firth's penalty against our own plain fits."""

from functools import partial

import numpy as np
import pytest
from scipy import special
from workloads import Comparison, N, normal_design, slopes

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
    compare("r* test, NB regression, 6 against 6", work, rounds=20)


@pytest.mark.filterwarnings("ignore::likecore.FitWarning")  # some of the smallest plain fits are separated
@pytest.mark.parametrize(("rows", "columns"), [(N, 3), (30, 2), (20, 3), (1000, 8)])
def test_firths_penalty(compare, rows, columns):
    rng, count = np.random.default_rng(1), 300_000 // rows
    design = normal_design(rng, rows, columns)
    outcomes = rng.binomial(1, special.expit(design[:, 1:] @ slopes(columns)), (count, rows))
    fit = partial(lc.fit_many, lc.Binomial(trials=1), outcomes, predictors={"p": design}, threads=1)

    def solves_the_modified_score(penalised, plain):
        p = special.expit(design @ [values[0] for values in penalised.params.values()])
        leverages = (np.linalg.qr(np.sqrt(p * (1 - p))[:, None] * design)[0] ** 2).sum(axis=1)
        np.testing.assert_allclose((outcomes[0] - p + leverages * (0.5 - p)) @ design, 0, atol=1e-5)

    work = Comparison(partial(fit, penalty="firth"), fit, solves_the_modified_score, count, target=0.25)
    compare(f"Firth's logistic regression, {rows:,} by {columns}, against the plain one", work)
