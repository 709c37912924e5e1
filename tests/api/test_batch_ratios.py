"""Two batches are compared sample by sample, in whatever order or container, and with whatever designs."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats

import likecore as lc
from tests.support.checks import python_calls, refused

CELLS = [0.2, 0.3, 0.5]


def pairs(count):
    """By name, the arguments of `fit_many` for a null and a larger model."""
    rng = np.random.default_rng(1)
    counts, sizes = rng.negative_binomial(2, 0.4, (count, 30)), rng.integers(20, 31, count)
    is_own = np.arange(30) < sizes[:, None]
    ragged = [row[:size] for row, size in zip(counts, sizes, strict=True)]
    table = lc.FrequencyTable(np.arange(60), (counts[..., None] == np.arange(60)).sum(axis=1))
    trials, times = counts + rng.integers(1, 5, counts.shape), rng.weibull(1.5, counts.shape)
    groups = np.repeat(np.arange(count), sizes)
    data = pd.DataFrame({"y": counts[is_own], "g": groups, "x": times[is_own], "e": 1 + groups / count})
    data["f"], data["centred"] = np.arange(len(data)) % 3, data.x - data.groupby("g").x.transform("mean")
    rows = rng.multinomial(9, CELLS, (count, 4))

    def grouped(formula, **options):
        return lc.Poisson(), "y", {"data": data, "by": "g", "predictors": {"mu": formula}, **options}

    def censored(order):
        return lc.Censored.right(times[:, order], counts[:, order] > 0)

    larger = lc.NegativeBinomial(), counts, {}
    return {
        "order": ((lc.Poisson(), rng.permuted(counts, axis=1), {}), larger),
        "table": ((lc.Poisson(), table, {}), larger),
        "sparse": ((lc.Poisson(), sparse.csr_array(counts[:, ::-1]), {}), larger),
        "gaps": (
            (lc.Poisson(), np.where(is_own, counts, np.nan), {"nan_policy": "omit"}),
            (lc.NegativeBinomial(), ragged, {}),
        ),
        "trials": ((lc.Binomial(trials[:, ::-1]), counts[:, ::-1], {}), (lc.BetaBinomial(trials), counts, {})),
        "censored": ((lc.Exponential(), censored(slice(None, None, -1)), {}), (lc.Weibull(), censored(slice(30)), {})),
        "totals": ((lc.Multinomial(p=CELLS), rows.sum(axis=1), {}), (lc.Multinomial(), rows, {})),
        "order and design": ((lc.Poisson(), [row[::-1] for row in ragged], {}), grouped("x")),
        "offset": (grouped("1", offset="x"), grouped("x + C(f)")),
        "exposure of each sample": (grouped("x", exposure="e"), grouped("x + C(f)")),
        "design of each sample": (grouped("centred"), grouped("x + I(x**2)")),
    }


def fitted(pair):
    return [lc.fit_many(model, x, **options) for model, x, options in pair]


FEW, MANY = pairs(5), pairs(105)


@pytest.mark.parametrize("case", FEW)
def test_each_sample_has_the_test_that_it_has_alone(case):
    null, larger = fitted(FEW[case])
    test, alone = lc.lr_test(null, larger), [lc.lr_test(*pair) for pair in zip(null, larger, strict=True)]
    for name in ("statistic", "df", "pvalue"):
        assert_allclose(getattr(test, name), [getattr(each, name) for each in alone], rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("case", FEW)
def test_python_does_not_loop_over_the_samples(case):
    few, many = fitted(FEW[case]), fitted(MANY[case])
    assert python_calls(lambda: lc.lr_test(*many)) < 2 * python_calls(lambda: lc.lr_test(*few))


def test_totals_against_rows_give_the_g_statistic():
    totals = FEW["totals"][0][1]
    want = stats.power_divergence(totals, 36 * np.array(CELLS), axis=1, lambda_="log-likelihood")
    test = lc.lr_test(*fitted(FEW["totals"]))
    assert_allclose([test.statistic, test.pvalue], want)


def test_one_sample_whose_design_does_not_nest_is_refused():
    (model, y, options), larger = FEW["design of each sample"]
    data = options["data"].copy()
    data.loc[np.flatnonzero(data.g == 3)[0], "centred"] += 1e-4
    with refused("in sample 3, the models are not nested"):
        lc.lr_test(*fitted([(model, y, options | {"data": data}), larger]))


def test_values_that_change_samples_or_trials_are_refused():
    counts = np.array([[1, 2, 3, 9], [4, 0, 6, 2], [2, 7, 1, 1]])
    swapped, trials = counts[:, ::-1].copy(), np.array([10, 11, 12, 13])
    swapped[1:, 0] = swapped[:0:-1, 0]
    with refused("in sample 1, null_fit and fit are fits to different data"):
        lc.lr_test(lc.fit_many(lc.Poisson(), swapped), lc.fit_many(lc.NegativeBinomial(), counts))
    other = np.array([trials[::-1], trials[::-1], trials])
    with refused("in sample 2, ... different trials"):
        lc.lr_test(lc.fit_many(lc.Binomial(other), counts[:, ::-1]), lc.fit_many(lc.BetaBinomial(trials), counts))
