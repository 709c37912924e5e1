"""A batch's resampled tests of fit, which are drawn for many samples at once, against each sample's own."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import likecore as lc
from likecore._inference.bootstrap import batches

RNG = np.random.default_rng(5)
TIMES, LIMITS = RNG.weibull(1.5, (2, 4, 30))
COUNTS = RNG.poisson([[1], [3], [4], [9]], (4, 30))
WEIGHTS = RNG.permuted(np.tile(np.arange(30) % 4, (4, 1)), axis=1)
TRIALS = RNG.integers(20, 24, (4, 30))
GAPS = np.where(RNG.random((4, 30)) < 0.05, np.nan, TIMES)
DESIGN = np.column_stack([np.ones(30), RNG.normal(size=30)])
TABLE = pd.DataFrame(
    {"y": COUNTS.ravel(), "x": LIMITS.ravel(), "f": RNG.choice(list("abc"), 120), "g": np.arange(120) % 4}
)
RIGHT = lc.Censored.right(np.minimum(TIMES, 2 * LIMITS), TIMES < 2 * LIMITS)
SIDES = lc.Censored(
    np.where((TIMES < 0.3) & (np.arange(4) < 2)[:, None], 0, TIMES),
    np.where((TIMES > 1.5) & (np.arange(4) > 1)[:, None], np.inf, np.maximum(TIMES, [[0.3], [0.3], [0], [0]])),
)
PEARSON, KS, AD = {"statistic": "pearson"}, {"statistic": "ks"}, {"statistic": "ad"}
CASES = {
    "continuous classes": (lc.Weibull(), TIMES, {}, PEARSON),
    "counts": (lc.Poisson(), COUNTS, {}, {"statistic": "g", "min_expected": 2}),
    "counts by distance": (lc.NegativeBinomial(), COUNTS, {}, KS),
    "tables": (lc.Poisson(), COUNTS, {"freq_weights": 1000 * WEIGHTS}, PEARSON),
    "tables by distance": (lc.Poisson(), COUNTS[[1, 1, 2]], {"freq_weights": 9 * WEIGHTS[:3]}, KS),
    "unequal trials": (lc.Binomial(trials=TRIALS), COUNTS, {}, PEARSON),
    "trials by sample": (lc.Binomial(trials=TRIALS[:, :1]), COUNTS, {}, PEARSON),
    "exposure": (lc.Poisson(), COUNTS, {"exposure": 1 + LIMITS}, PEARSON),
    "multinomial": (lc.Multinomial(p=[0.2, 0.3, 0.5]), RNG.multinomial(9, [0.2, 0.3, 0.5], (4, 5)), {}, PEARSON),
    "weights": (lc.Gamma(), TIMES, {"freq_weights": WEIGHTS}, AD),
    "missing": (lc.Gamma(), GAPS, {"nan_policy": "omit"}, AD),
    "ragged": (lc.Gamma(), [TIMES[0], TIMES[1, :20], TIMES[2], TIMES[3, :20]], {}, {"statistic": "cvm"}),
    "fixed by sample": (lc.Gamma(shape=[[1], [2], [3], [4]]), TIMES, {}, KS),
    "censored": (lc.Weibull(), RIGHT, {"freq_weights": WEIGHTS}, AD),
    "censored on either side": (lc.Weibull(), SIDES, {}, KS),
    "covariates": (lc.Weibull(), RIGHT, {"predictors": {"scale": DESIGN}, "freq_weights": WEIGHTS}, KS),
    "covariates and cuts": (lc.Gamma(), TIMES, {"predictors": {"scale": DESIGN}}, PEARSON | {"bins": [0.3, 0.6, 1, 2]}),
    "groups": (lc.Poisson(), "y", {"predictors": {"mu": "x + f"}, "data": TABLE, "by": "g"}, PEARSON),
    "mixture": (lc.Mixture([lc.Normal(mu=0, sigma=1), lc.Normal(sigma=1)]), TIMES + 5 * (LIMITS > 1), {}, KS),
}


@pytest.mark.filterwarnings("ignore::likecore.FitWarning")
@pytest.mark.parametrize("case", CASES)
def test_samples_resampled_together_have_the_tests_that_they_have_alone(case, monkeypatch):
    model, x, options, choice = CASES[case]
    fits, choice = lc.fit_many(model, x, **options), choice | {"method": "bootstrap", "n_resamples": 39, "rng": 3}
    alone = [fit.gof(**choice) for fit in fits]
    for one_by_one in ("distance_test", "bootstrap_test_of_fit"):
        monkeypatch.delattr(batches, one_by_one)
    test = fits.gof(**choice)
    for name in ("statistic", "df", "pvalue", "reliable"):
        assert_allclose(getattr(test, name), [getattr(each, name) for each in alone], rtol=1e-9, err_msg=name)


def test_only_the_samples_at_fault_are_refused():
    weights = np.vstack([WEIGHTS[:3], WEIGHTS[3] + 0.5 * (-1) ** np.arange(30) * (WEIGHTS[3] > 0)])
    with pytest.warns(lc.FitWarning, match="in sample 3, the bootstrap needs whole freq_weights"):
        test = lc.fit_many(lc.Gamma(), TIMES, freq_weights=weights).gof(statistic="ks", n_resamples=19, rng=1)
    assert np.isnan(test.pvalue).tolist() == [False, False, False, True]
