"""A test of fit gives each sample of a block the result that it has alone."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import likecore as lc

pytestmark = pytest.mark.filterwarnings("ignore::likecore.ApproximationWarning")

CELLS = [0.1, 0.2, 0.3, 0.4]
TABLE = [[0.1, 0.2, 0.7], [0.5, 0.1, 0.4]]
MIXTURE = lc.Truncated(lc.Mixture([lc.Poisson(2), lc.Poisson(9)], [0.5, 0.5]), low=1)


@pytest.mark.parametrize(
    ("truth", "n", "model", "options"),
    [
        (lc.Multinomial(30, CELLS), 2, lc.Multinomial(p=CELLS), {"min_expected": 7}),
        (lc.ProductMultinomial([20, 30], TABLE), 1, lc.ProductMultinomial(p=TABLE), {"min_expected": 4}),
        (lc.Poisson(6), 40, lc.Poisson(), {"min_expected": 0}),
        (lc.Truncated(lc.Poisson(4), low=2, high=7), 60, lc.Truncated(lc.Poisson(), low=2, high=7), {}),
        (lc.Exponential(2), 50, lc.Exponential(), {"bins": 8, "min_expected": 7}),
        (MIXTURE, 80, MIXTURE.fix(weights=None), {"min_expected": 3}),
    ],
    ids=str,
)
def test_a_sweep_agrees_with_single_fits(truth, n, model, options):
    study = lc.sweep(truth, {"n": n}, fit=model, tests={"gof": options}, reps=12, seed=1, keep=True)
    alone = [lc.fit(model, study.dataset(0, rep)).gof(**options).pvalue for rep in range(12)]
    assert np.isfinite(alone).all()
    assert_allclose(study.replicates().groupby("rep")["gof_pvalue"].first(), alone, rtol=1e-7)
