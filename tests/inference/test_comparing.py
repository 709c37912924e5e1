"""Likelihood-ratio tests between fits, and tables of information criteria."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import likecore as lc
from tests.support.checks import close

BOYS, CENSORED = lc.datasets.geissler_boys(), lc.datasets.munition_accidents()
EXACT = lc.FrequencyTable(CENSORED.values, CENSORED.counts)
BLOOD = lc.datasets.blood_groups()
TIMES = np.random.default_rng(1).gamma(1.5, size=40)
PAIRS = np.random.default_rng(2).normal(size=(30, 2))
TWO = lc.Mixture([lc.Poisson(), lc.Poisson()])
HALVED = "null on an edge: 0.5 chi-squared(0) + 0.5 chi-squared(1)"


def lr_test(null, model, x):
    return lc.lr_test(lc.fit(null, x), lc.fit(model, x))


@pytest.mark.parametrize(
    ("null", "model", "x", "figures", "reference"),
    [
        (lc.Binomial(12, 0.5), lc.Binomial(12), BOYS, [108.3995449, 1, 2.197082011e-25], "chi-squared"),
        (lc.Binomial(12), lc.BetaBinomial(12), BOYS, [82.60157805, 1, 5.018845035e-20], HALVED),
        (lc.Poisson(), lc.NegativeBinomial(), EXACT, [49.83444628, 1, 8.364060452e-13], HALVED),
        (lc.Poisson(), lc.NegativeBinomial(), CENSORED, [51.20754937, 1, 4.154921775e-13], HALVED),
        (lc.Multinomial(), lc.ProductMultinomial(), BLOOD, [8.134710828, 3, 0.04330815402], "chi-squared"),
    ],
)
def test_classical_tables(null, model, x, figures, reference):
    test = lr_test(null, model, x)
    assert_allclose([test.statistic, test.df, test.pvalue], figures, rtol=1e-8)
    assert test.reference == reference


@pytest.mark.parametrize(
    ("null", "model", "x", "df", "on_edge"),
    [
        (lc.Gamma(shape=1), lc.Weibull(), TIMES, 1, False),
        (lc.Weibull(1, 2), lc.Gamma(), TIMES, 2, False),
        (lc.Poisson(0.5), lc.NegativeBinomial(), EXACT, 2, True),
        (lc.Poisson(0.5), lc.NegativeBinomial(dispersion=0), EXACT, 1, False),
        (lc.NegativeBinomial(0.5, 0), lc.Poisson(), EXACT, 1, False),
        (lc.MultivariateNormal(cov=[[2, 1], [1, 3]]), lc.BivariateNormal(sigma1=2**0.5), PAIRS, 2, False),
        (lc.Multinomial(p=[0.4, 0.35, 0.2, 0.05]), lc.ProductMultinomial(), BLOOD, 6, False),
        (lc.Multinomial(p=[0.5, 0.5, 0]), lc.Multinomial(), [3, 9, 0], 1, False),
        (lc.Mixture([lc.Poisson(), lc.Poisson(0)]), TWO, EXACT, 1, True),
        (TWO.fix(mu=[1, 0.2]), TWO.fix(mu=[0.2, None]), EXACT, 1, False),
    ],
)
def test_nested_pairs(null, model, x, df, on_edge):
    small, large = lc.fit(null, x), lc.fit(model, x)
    test, statistic = lc.lr_test(small, large), 2 * (large.loglik - small.loglik)
    fewer = stats.chi2.sf(statistic, df - on_edge) if df > on_edge else 0
    assert_allclose([test.df, test.pvalue], [df, (stats.chi2.sf(statistic, df) + fewer) / 2])
    with pytest.raises(ValueError, match="swapped"):
        lc.lr_test(large, small)


def test_zero_correlation_has_a_closed_form():
    test = lr_test(lc.BivariateNormal(rho=0), lc.MultivariateNormal(), PAIRS)
    assert (test.statistic, test.df) == (close(-30 * np.log1p(-(np.corrcoef(PAIRS.T)[0, 1] ** 2)), 1e-10), 1)


def test_a_fit_on_the_null_edge_has_a_p_value_of_1():
    for x in np.random.default_rng(3).binomial(10, 0.8, size=(20, 50)):
        test = lr_test(lc.Poisson(), lc.NegativeBinomial(), x)
        assert (test.statistic, test.pvalue) == (0, 1)


def test_order_and_container_do_not_matter():
    raw = np.random.default_rng(4).permutation(np.repeat(EXACT.values, EXACT.counts))
    large = lc.fit(lc.NegativeBinomial(), EXACT)
    for small in (
        lc.fit(lc.Poisson(), [*raw, np.nan], nan_policy="omit"),
        lc.fit(lc.Poisson(), np.tile(EXACT.values, 10), freq_weights=np.tile(EXACT.counts / 10, 10)),
        lc.fit(lc.Poisson(), lc.FrequencyTable(range(7), [*EXACT.counts, 0], open_ended=True)),
    ):
        assert lc.lr_test(small, large).statistic == close(49.83444628, 1e-9)
        assert len(lc.compare(small, large)) == 2


def test_an_open_class_at_the_end_of_the_support_is_exact():
    table = lc.FrequencyTable(BOYS.values, BOYS.counts, open_ended=True)
    test = lc.lr_test(lc.fit(lc.Binomial(12), table), lc.fit(lc.BetaBinomial(12), BOYS))
    assert test.statistic == close(82.60157805, 1e-9)


def test_indicator_rows_against_their_totals():
    rows, totals = lc.fit(lc.Multinomial(p=[0.5, 0.5]), np.eye(2)[[0, 0, 0, 1]]), lc.fit(lc.Multinomial(), [3, 1])
    assert lc.lr_test(rows, totals).statistic == close(2 * (3 * np.log(1.5) + np.log(0.5)))
    with pytest.raises(ValueError, match="differ by a constant"):
        lc.compare(rows, totals)


@pytest.mark.parametrize("function", [lc.lr_test, lc.compare])
@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ((lc.Poisson(), [1, 2]), (lc.NegativeBinomial(), [1, 2, 3]), "different data: they have 2 and 3"),
        ((lc.Poisson(), [1, 3]), (lc.NegativeBinomial(), [2, 2]), "different data: the value 1.0 has frequency 1"),
        ((lc.Poisson(), EXACT), (lc.NegativeBinomial(), CENSORED), r"different data: .* open \(5 or more\)"),
        ((lc.Normal(), PAIRS[:, 0]), (lc.BivariateNormal(), PAIRS), "different data: an observation has shape"),
        ((lc.BivariateNormal(rho=0), PAIRS), (lc.BivariateNormal(), np.sort(PAIRS, axis=0)), "different data"),
        ((lc.Poisson(), [1, 3]), (lc.Normal(), [1, 3]), "a density"),
    ],
)
def test_different_data_are_refused(function, first, second, cause):
    with pytest.raises(ValueError, match=cause):
        function(lc.fit(*first), lc.fit(*second))


@pytest.mark.parametrize(
    ("null", "model", "x", "cause"),
    [
        (lc.Gamma(shape=2), lc.Weibull(), TIMES, "not nested"),
        (lc.Gamma(), lc.Gamma(), TIMES, "not nested"),
        (lc.Normal(0, 1), lc.Normal(sigma=2), TIMES, "not nested"),
        (lc.Poisson(), lc.BetaBinomial(12), BOYS, "not nested"),
        (lc.Binomial([5, 9]), lc.BetaBinomial([9, 5]), [1, 4], "different trials"),
        (lc.Poisson(), TWO, EXACT, "number of mixture components"),
        (TWO.fix(mu=[1, 1], weights=[0.5, 0.5]), TWO, EXACT, "number of mixture components"),
        (TWO.fix(mu=[None, 3], weights=[1, 0]), TWO, EXACT, "unidentified"),
    ],
)
def test_other_pairs_are_refused(null, model, x, cause):
    with pytest.raises(ValueError, match=cause):
        lr_test(null, model, x)


def test_a_fit_without_estimates_is_tabulated_but_not_tested():
    with pytest.warns(lc.FitWarning):
        small, large = lc.fit(lc.Normal(sigma=1), [2, 2]), lc.fit(lc.Normal(), [2, 2])
    with pytest.raises(ValueError, match=r"no estimates.*all values are equal"):
        lc.lr_test(small, large)
    table = lc.compare(large, small)
    assert table["status"].tolist() == ["no_mle", "converged"]
    assert_allclose(table["delta_aic"], [np.nan, 0])


def test_information_criteria():
    table = lc.compare(lc.fit(lc.Poisson(), CENSORED), lc.fit(lc.NegativeBinomial(), CENSORED))
    k, loglik = np.array([1, 2]), np.array([-617.0247938, -591.4210191])
    aic, bic = 2 * k - 2 * loglik, k * np.log(647) - 2 * loglik
    assert table["model"].tolist() == ["Poisson()", "NegativeBinomial()"]
    numbers = table[["n_params", "loglik", "aic", "bic", "delta_aic", "delta_bic"]]
    assert_allclose(numbers.T, [k, loglik, aic, bic, aic - aic[1], bic - bic[1]], rtol=1e-8)


def test_only_single_fits_are_compared():
    with pytest.raises(TypeError, match=r"fits\[0\] must be one result"):
        lc.compare([lc.fit(lc.Poisson(), [1])])
    with pytest.raises(ValueError, match="at least one"):
        lc.compare()
