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


RNG = np.random.default_rng(2)
AMOUNTS = [RNG.gamma(2, size=n) * (RNG.random(n) < 0.7) for n in (45, 70, 101, 200)]
COUNTS = [RNG.poisson(mean, n) for mean, n in [(0.7, 45), (3, 70), (4, 101), (900, 120)]]


@pytest.mark.parametrize(
    ("model", "rows", "options"),
    [
        (lc.Poisson(), COUNTS, {"bins": 12}),
        (lc.Poisson(), COUNTS, {"bins": 30, "min_expected": 4, "statistic": "g"}),
        (lc.Mixture([lc.Poisson(1), lc.Poisson()]), COUNTS[1:3], {}),
        (lc.Mixture([lc.Exponential(1), lc.Normal(sigma=1)]), [1 + each for each in AMOUNTS], {}),
        (lc.Truncated(lc.Poisson(), low=[[1], [2], [3]]), [3 + x for x in COUNTS[:3]], {"bins": [2, 3, 4, 5, 7]}),
        (lc.Uniform(), [np.round(9 * each) for each in AMOUNTS], {}),
        (lc.ZeroInflated(lc.Gamma()), AMOUNTS, {}),
    ],
)
def test_each_sample_of_a_batch_has_classes_of_its_own(model, rows, options):
    fits = lc.fit_many(model, rows)
    test, alone = fits.gof(**options), [fit.gof(**options) for fit in fits]
    assert_allclose([test.statistic, test.df], np.transpose([(each.statistic, each.df) for each in alone]), rtol=1e-9)


def test_an_atom_on_a_cut_is_expected_in_the_class_where_it_is_seen():
    table = lc.fit(lc.ZeroInflated(lc.Normal(0, 1), 0.5), [-1, 0, 0, 1]).frequencies(bins=[0])
    assert_allclose(table, [[1, 1], [3, 3]])
