"""Classes, expected counts and tests of fit."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import likecore as lc
from tests.support.checks import close

BOYS, KICKS, CENSORED = lc.datasets.geissler_boys(), lc.datasets.horse_kicks(), lc.datasets.munition_accidents()
EXACT = lc.FrequencyTable(CENSORED.values, CENSORED.counts)
nominal = pytest.mark.filterwarnings("ignore::likecore.ApproximationWarning")

# fmt: off
CLASSICS = [  # the model, the data, expected counts, df, then X² and G with their p-values
    (lc.Binomial(12), BOYS,
     [0.9328394191, 12.08883737, 71.80317095, 258.4751335, 628.0550119, 1085.210701, 1367.279355, 1265.630307,
      854.2466464, 410.0125627, 132.8357027, 26.08245863, 2.347273417],
     11, (110.5049584, 1.452266411e-18), (97.00650163, 6.978187235e-16)),
    (lc.BetaBinomial(12), BOYS,
     [2.348698883, 22.57416593, 104.821612, 310.8694281, 655.7095041, 1036.20734, 1257.95638, 1182.146708,
      853.5697629, 461.9184045, 177.8831173, 43.78357625, 5.211301546],
     10, (14.46922127, 0.1526444028), (14.40492358, 0.1553099265)),
    (lc.Poisson(), KICKS, [108.6701738, 66.28880603, 20.21808584, 4.111010787, 0.626929145, 0.0849943876],
     4, (0.790360318, 0.9397357072), (0.8682214165, 0.9290750416)),
    (lc.Poisson(), EXACT, [406.3123437, 189.026299, 43.96979598, 6.818603086, 0.7930446402, 0.0799136351],
     4, (103.1368784, 2.112693552e-21), (54.7791159, 3.614304606e-11)),
    (lc.Poisson(), CENSORED, [406.2093041, 189.081389, 44.00658886, 6.828029183, 0.794573899, 0.08011496825],
     4, (102.9643051, 2.299306505e-21), (54.7790265, 3.614460469e-11)),
    (lc.NegativeBinomial(), EXACT, [445.8863655, 134.8956777, 43.99197221, 14.69244076, 4.964734826, 2.568809058],
     3, (3.766484428, 0.2878086963), (3.587231621, 0.3096234548)),
    (lc.NegativeBinomial(), CENSORED, [446.1899302, 134.1160565, 44.04145675, 14.87062819, 5.089984699, 2.691943691],
     3, (3.691909931, 0.2967116282), (3.571477131, 0.3116094137)),
]
BLOOD = [  # counts, allele estimates, expected counts, X² and G
    ([209, 184, 81, 26], (0.2386151307, 0.1135251536), [209.8611056, 183.057721, 79.99235402, 27.08881938],
     0.06484118543, 0.0653832016),
    ([138, 147, 84, 31], (0.2552352069, 0.1560363929), [138.6404517, 146.2693764, 83.22938712, 31.86078481],
     0.03699898946, 0.03718788593),
]
# fmt: on


@nominal
@pytest.mark.parametrize(("model", "x", "expected", "df", "pearson", "g"), CLASSICS)
def test_classical_tables(model, x, expected, df, pearson, g):
    fit = lc.fit(model, x)
    assert_allclose(fit.expected(), expected, rtol=1e-7)
    assert fit.expected().sum() == close(x.nobs)
    assert fit.frequencies()["observed"].tolist() == x.counts.tolist()
    for test, figures in ((fit.gof(), pearson), (fit.gof(statistic="g"), g)):
        assert_allclose([test.statistic, test.pvalue, test.df], [*figures, df], rtol=1e-6)


@pytest.mark.parametrize(("counts", "alleles", "expected", "pearson", "g"), BLOOD)
def test_hardy_weinberg_probabilities(counts, alleles, expected, pearson, g):
    a, b, o = *alleles, 1 - sum(alleles)
    fit = lc.fit(lc.Multinomial(p=[o * o, a * a + 2 * a * o, b * b + 2 * b * o, 2 * a * b]), counts)
    assert_allclose(fit.expected(), expected, rtol=1e-8)
    assert_allclose([fit.gof().statistic, fit.gof(statistic="g").statistic, fit.gof().df], [pearson, g, 3], rtol=1e-7)


def test_product_multinomial_at_the_pooled_probabilities():
    counts = lc.datasets.blood_groups().to_numpy()
    fit = lc.fit(lc.ProductMultinomial(p=[counts.sum(axis=0) / 900] * 2), counts)
    prague = [192.7777778, 183.8888889, 91.66666667, 31.66666667]
    assert_allclose(fit.expected(), [prague, [154.2222222, 147.1111111, 73.33333333, 25.33333333]], rtol=1e-9)
    assert (fit.gof().statistic, fit.gof().df) == (close(8.145927018, 1e-9), 6)
    assert fit.frequencies(min_expected=30).index.tolist()[3:] == ["0,3", "1,0", "1,1", "1,2 + 1,3"]


def test_impossible_cells_and_empty_rows_take_no_degrees_of_freedom():
    fit = lc.fit(lc.ProductMultinomial(p=[[0.5, 0.5, 0], [0.2, 0.3, 0.5]]), [[4, 6, 0], [0, 0, 0]])
    assert (fit.gof().statistic, fit.gof().df, fit.gof().reliable) == (close(0.4), 1, True)


def test_multinomial_rows_are_summed_with_their_weights():
    rows = [[1, 0], [0, 3], [np.nan, 1], [-4, 1]]
    fit = lc.fit(lc.Multinomial(p=[0.25, 0.75]), rows, freq_weights=[2, 2, 1, 0], nan_policy="omit")
    assert_allclose(fit.frequencies(), [[2, 2], [6, 6]])


def test_a_mixture_of_multinomials_has_expected_counts_but_no_test():
    model = lc.Mixture([lc.Multinomial(p=[0.1, 0.9]), lc.Multinomial(p=[0.7, 0.3])], [0.5, 0.5])
    fit = lc.fit(model, [[1, 9], [14, 6]])
    assert_allclose(fit.expected(), [12, 18])
    with pytest.raises(ValueError, match="not multinomial"):
        fit.gof()


def test_gaps_are_filled_and_the_ends_take_the_tails():
    table, truth = lc.fit(lc.Poisson(), [2, 2, 5]).frequencies(), stats.poisson(3)
    assert table["observed"].to_dict() == {"0-2": 2, "3": 0, "4": 0, "5+": 1}
    assert_allclose(table["expected"] / 3, [truth.cdf(2), *truth.pmf([3, 4]), truth.sf(4)])


def test_a_table_lists_its_empty_classes_but_weights_do_not():
    table = lc.FrequencyTable([3, 0, 1, 7, -1], [0, 4, 2, 0, 0])
    for fit in (lc.fit(lc.Binomial(4), table), lc.fit_many(lc.Binomial(4), [table, table])[1]):
        assert fit.frequencies().index.tolist() == ["0", "1", "2", "3-4"]
    fit = lc.fit(lc.Poisson(), [0, 1, 1e15, np.nan], freq_weights=[1.5, 2, 0, 1], nan_policy="omit")
    assert fit.frequencies()["observed"].to_dict() == {"0": 1.5, "1+": 2}


def test_each_observation_has_its_own_trials():
    data = {"x": [0, 2, 5, 1, 3], "n": [2, 6, 6, np.nan, 9], "w": [30, 40, 20, 5, 0]}
    fit = lc.fit(lc.Binomial("n"), "x", data=data, freq_weights="w", nan_policy="omit")
    each = 30 * stats.binom.pmf(range(7), 2, 3 / 7) + 60 * stats.binom.pmf(range(7), 6, 3 / 7)
    assert_allclose(fit.expected(), [*each[:5], each[5:].sum()])
    assert_allclose(fit.expected(bins=[1, 3, 5]), np.add.reduceat(each, [0, 1, 3, 5]))
    with pytest.warns(lc.ApproximationWarning, match="unequal trials"):
        assert not fit.gof(min_expected=5).reliable
    with pytest.raises(ValueError, match="unequal trials"):
        fit.expected(bins=3)


def test_a_mixture_sums_its_components():
    model = lc.Mixture([lc.Binomial([3, 5, 5], 0.2), lc.Binomial([3, 5, 5], 0.9)], [0.3, 0.7])
    chances = stats.binom.pmf(np.arange(6)[:, None, None], [[3], [5], [5]], [0.2, 0.9]) @ [0.3, 0.7]
    assert_allclose(lc.fit(model, [0, 4, 5]).expected(), chances.sum(axis=1))


@pytest.mark.parametrize("model", [lc.Normal(), lc.Gamma(), lc.Weibull(), lc.Mixture([lc.Normal(), lc.Normal()])])
def test_continuous_classes_are_equiprobable(model):
    x = np.random.default_rng(1).gamma(3, size=200)
    fit = lc.fit(model, x)
    assert_allclose(fit.expected(), [200 / 17] * 17)
    observed = np.histogram(fit.distribution.cdf(x), np.linspace(0, 1, 18))[0]
    test, reference = fit.gof(), stats.chisquare(observed, ddof=fit.n_params)
    assert_allclose([test.statistic, test.pvalue], reference)
    assert test.reliable
    assert test.note.endswith(f"with df 16 it would be {stats.chisquare(observed).pvalue:.4g}")


def test_given_cuts_begin_classes_and_keep_the_far_tail_accurate():
    table = lc.fit(lc.Gamma(1, 1), [0.5, 1, 2]).frequencies(bins=[0, 1, 100, 101, np.inf])
    assert table["observed"].to_dict() == {"<1": 1, "[1, 100)": 2, "[100, 101)": 0, ">=101": 0}
    assert_allclose(table["expected"] / 3, -np.diff(np.exp([0, -1, -100, -101, -np.inf])), rtol=1e-12)


def test_pooling():
    fit = lc.fit(lc.Binomial(12), BOYS)
    table = fit.frequencies(min_expected=5)
    assert table.index.tolist() == ["0-1", *map(str, range(2, 11)), "11-12"]
    reference = stats.chisquare(*(np.add.reduceat(c, [0, *range(2, 12)]) for c in (BOYS.counts, CLASSICS[0][2])), 1)
    assert_allclose([fit.gof(min_expected=5).statistic, fit.gof(min_expected=5).pvalue], reference, rtol=1e-6)
    assert fit.frequencies(min_expected=1e9)["expected"].to_dict() == {"0-12": close(6115)}


def test_small_expected_counts_warn_the_caller():
    with pytest.warns(lc.ApproximationWarning, match="below 1") as caught:
        test = lc.fit(lc.Poisson(), KICKS).gof()
    assert (test.reliable, test.note, caught[0].filename) == (False, str(caught[0].message), __file__)
    assert lc.fit(lc.Multinomial(p=[1 / 6] * 6), [5] * 6).gof().reliable


def test_a_boundary_fit_keeps_its_parameters_and_says_so():
    test = lc.fit(lc.NegativeBinomial(), lc.FrequencyTable(range(5), [10, 40, 60, 40, 10])).gof()
    assert test.df == 2
    assert "on an edge" in test.note


@nominal
def test_a_class_whose_probability_underflows_still_counts():
    test = lc.fit(lc.Poisson(1), [0, 400]).gof(statistic="g")
    tail = stats.poisson.logpmf(400, 1) + np.log(1 + np.cumprod(1 / np.arange(401, 420)).sum())
    assert (test.statistic, test.df) == (close(2 * (1 - tail - 2 * np.log(2))), 400)


@pytest.mark.parametrize(
    ("model", "x", "options", "cause"),
    [
        (lc.Poisson(), [0, 1e15], {}, "more than 100,000 classes"),
        (lc.Poisson(), KICKS, {"bins": 10**12}, "limit is 100,000"),
        (lc.Binomial(np.arange(2000) + 60_000), [0, 60_000] * 1000, {}, "100,000,000 probabilities"),
        (lc.Poisson(), [0, 1], {}, "no degrees of freedom"),
        (lc.Poisson(), lc.FrequencyTable(range(5), [9, 0, 0, 0, 0]), {}, r"possible classes \(1\)"),
        (lc.Multinomial(), [[3, 4], [5, 6]], {}, "homogeneity_test"),
        (lc.Multinomial(), [3, 4], {"bins": 2}, "takes no bins"),
        (lc.BivariateNormal(), [[0, 1], [2, 0], [3, 5]], {}, "no natural classes"),
        (lc.Poisson(), CENSORED, {"bins": [1, 6]}, "open class cannot be split"),
        (lc.Poisson(), KICKS, {"bins": [2, 1]}, "above the one before"),
        (lc.Poisson(), KICKS, {"bins": [0.5]}, "whole number"),
        (lc.Poisson(), KICKS, {"bins": [np.nan]}, "a number"),
        (lc.Poisson(), KICKS, {"bins": 0}, "at least 1"),
        (lc.Poisson(), KICKS, {"min_expected": -1}, "min_expected"),
        (lc.Poisson(), KICKS, {"statistic": "G"}, "statistic must be"),
        (lc.Poisson(), KICKS, {"method": "exact"}, "method must be"),
    ],
)
def test_refusals(model, x, options, cause):
    with pytest.raises(ValueError, match=cause):
        lc.fit(model, x).gof(**options)


def test_a_fit_without_estimates_has_no_expected_counts():
    with pytest.warns(lc.FitWarning):
        fit = lc.fit(lc.Normal(), [2, 2])
    with pytest.raises(ValueError, match="no expected counts: all values are equal"):
        fit.expected()
