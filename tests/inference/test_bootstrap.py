"""The parametric bootstrap, against exact sampling distributions."""

import itertools
import tracemalloc

import numpy as np
import pytest
from scipy import stats

import likecore as lc
from likecore._inference.bootstrap import resampling

RESAMPLES = 19_999
BOOT = {"method": "bootstrap", "n_resamples": RESAMPLES, "rng": 1}
FEW = BOOT | {"n_resamples": 199}
X = np.array([0.3, 1.9, -0.4, 1.2, 0.8, 2.6, -1.1, 0.9])


def near(p, resamples=RESAMPLES):
    """Within four Monte Carlo standard errors."""
    return pytest.approx(p, abs=4 * np.sqrt(p * (1 - p) / resamples) + 1 / resamples)


def assert_percentiles(ends, exact):
    assert [exact.cdf(ends[0]), exact.sf(ends[1])] == [near(0.025)] * 2


def waiting(**options):
    return lc.family(params={"rate": lc.POSITIVE}, support=lc.POSITIVE, **options)(
        lambda x, rate: np.log(rate) - rate * x
    )()


def test_normal_percentiles():
    fit = lc.fit(lc.Normal(), X)
    ends = fit.confint(**BOOT)
    assert_percentiles(ends["mu"], stats.norm(X.mean(), X.std() / np.sqrt(8)))
    assert_percentiles(ends["sigma"], stats.chi(7, scale=X.std() / np.sqrt(8)))
    low, high = fit.confint("sigma", alternative="less", **BOOT)["sigma"]
    assert (low, stats.chi(7, scale=X.std() / np.sqrt(8)).sf(high)) == (0, near(0.05))


def test_boundary_resamples_count():
    assert lc.fit(lc.Binomial(trials=20), [2]).confint(**BOOT)["p"] == pytest.approx((0, 0.25))


def test_a_fit_on_an_edge_warns():
    with pytest.warns(lc.ApproximationWarning, match="edge") as caught:
        assert lc.fit(lc.Poisson(), [0, 0]).confint(**FEW)["mu"] == (0, 0)
    assert caught[0].filename == __file__


def test_rows_keep_their_trials_and_weights():
    model = lc.Binomial(trials=[2, 30, 7, 100, 9])
    fit = lc.fit(model, [1, 9, 2, 50, np.nan], freq_weights=[3, 1, 2, 0, 1], nan_policy="omit")
    assert fit.confint(**BOOT)["p"] == pytest.approx(stats.binom.ppf([0.025, 0.975], 50, 16 / 50) / 50)


def test_a_huge_table_is_resampled_as_a_table():
    fit = lc.fit(lc.Poisson(), lc.FrequencyTable([1, 3], [10**12, 10**12]))
    assert_percentiles(fit.confint(**BOOT)["mu"], stats.norm(2, 1e-6))


def test_multinomial_rows_keep_their_totals():
    low, high = lc.fit(lc.Multinomial(), [[1, 2, 3], [9, 13, 22]]).confint(**BOOT)["p"]
    exact = stats.binom.ppf([[0.025], [0.975]], 50, [0.2, 0.3, 0.5]) / 50
    assert np.array([low, high]) == pytest.approx(exact)


def test_covariates():
    design = np.column_stack([np.ones(8), np.arange(8.0)])
    ends = lc.fit(lc.Normal(sigma=1), X, predictors={"mu": design}).confint(**BOOT)
    assert_percentiles(ends["mu.1"], stats.norm(np.polyfit(design[:, 1], X, 1)[0], 1 / np.sqrt(42)))


def test_a_users_family():
    fit = lc.fit(waiting(rvs=lambda rng, size, rate: rng.exponential(1 / rate, size)), [1, 2, 3, 6])
    assert_percentiles(fit.confint(**BOOT)["rate"], stats.invgamma(4, scale=4 / 3))


@pytest.mark.parametrize(
    "truth",
    [
        lc.ZeroInflated(lc.Poisson(mu=3), zero=0.3),
        lc.Truncated(lc.Poisson(mu=2), low=1),
        lc.Mixture([lc.Poisson(mu=1), lc.Poisson(mu=9)], [0.4, 0.6]),
    ],
    ids=repr,
)
def test_large_samples_agree_with_the_standard_errors(truth):
    mixed = isinstance(truth, lc.Mixture)
    model = lc.Mixture([lc.Poisson()] * 2) if mixed else truth.fix(**dict.fromkeys(truth.parameters))
    fit = lc.fit(model, truth.rvs(5000, rng=2))
    for name, (low, high) in fit.confint(**BOOT | {"n_resamples": 999}).items():
        assert (high - low) / 3.92 == pytest.approx(fit.se[name], rel=0.12)  # four standard errors


def test_an_open_class_is_censored_in_the_resamples():
    """With classes 0 and 1+, the estimate is -log of the share of zeros, and so is infinite without a zero."""
    fit = lc.fit(lc.Poisson(), lc.FrequencyTable([0, 1], [3, 7], open_ended=True))
    low, high = fit.confint(**BOOT)["mu"]
    assert (low, high) == (pytest.approx(-np.log(0.6), rel=1e-6), np.inf)  # 0.7**10 is above 2.5%


def binomial_statistic(counts, trials, listed):
    """Pearson's, with the end classes taking the tails."""
    low, high = (0, trials) if listed else (min(counts), max(counts))
    pmf = stats.binom.pmf(np.arange(trials + 1), trials, np.mean(counts) / trials)
    classes = np.clip(np.arange(trials + 1), low, high) - low
    expected, observed = (
        len(counts) * np.bincount(classes, pmf),
        np.bincount(np.subtract(counts, low), None, classes[-1] + 1),
    )
    return ((observed - expected)[expected > 0] ** 2 / expected[expected > 0]).sum()


@pytest.mark.parametrize("listed", [False, True])
def test_gof_refits_and_rebins(listed):
    x = [0, 0, 2, 2]
    observed = binomial_statistic(x, 3, listed)
    exact = sum(
        stats.binom.pmf(each, 3, 1 / 3).prod()
        for each in itertools.product(range(4), repeat=4)
        if binomial_statistic(each, 3, listed) >= observed - 1e-9
    )
    data = lc.FrequencyTable([0, 1, 2, 3], [2, 0, 2, 0]) if listed else x
    test = lc.fit(lc.Binomial(trials=3), data).gof(**BOOT)
    assert (test.statistic, test.pvalue, test.reliable) == (pytest.approx(observed), near(exact), True)


def test_gof_counts_ties():
    test = lc.fit(lc.Multinomial(p=[0.5, 0.5]), [7, 3]).gof(statistic="g", **BOOT)
    assert test.pvalue == near(2 * stats.binom.sf(6, 10, 0.5))
    assert test.reference == "parametric bootstrap, 19,999 resamples"


@pytest.mark.parametrize(
    "model", [lc.Gamma(), lc.Binomial(trials=np.arange(200) % 5 + 4), lc.ZeroInflated(lc.Poisson())], ids=repr
)
def test_a_bad_fit_gets_the_least_pvalue(model):
    x = np.tile([1, 4], 100) if isinstance(model, lc.Gamma) else np.tile([0, 4], 100)
    assert lc.fit(model, x).gof(statistic="g", **FEW).pvalue == 1 / 200


def test_lr_test_is_students():
    test = lc.lr_test(lc.fit(lc.Normal(mu=0), X), lc.fit(lc.Normal(), X[::-1]), **BOOT)
    assert test.pvalue == near(stats.ttest_1samp(X, 0).pvalue)


def test_lr_test_of_rows_against_their_table():
    table = np.array([[5, 1], [2, 4]])
    test = lc.lr_test(lc.fit(lc.Multinomial(), table), lc.fit(lc.ProductMultinomial(), table), **BOOT)
    assert test.pvalue == near(exact_table_pvalue(table, "homogeneity", "log-likelihood"))


def test_the_number_of_components():
    two = lc.Mixture([lc.Poisson()] * 2)
    for x, pvalue in (([0, 1, 2, 9, 10, 12] * 5, 1 / 200), ([2, 3, 4] * 10, 1)):
        test = lc.lr_test(lc.fit(lc.Poisson(), x), lc.fit(two, x), **FEW)
        assert (test.pvalue, test.df) == (pvalue, 2)
    x = [0, 1, 2, 9, 10, 12]
    with pytest.raises(ValueError, match="swapped"):
        lc.lr_test(lc.fit(two, x), lc.fit(lc.Poisson(), x), **FEW)
    with pytest.raises(ValueError, match="not nested"):
        lc.lr_test(lc.fit(lc.NegativeBinomial(), x), lc.fit(two, x), **FEW)


def test_resamples_that_reach_a_limit_are_counted():
    table = lc.FrequencyTable([0, 1], [3, 7], open_ended=True)
    test = lc.lr_test(lc.fit(lc.Poisson(mu=np.log(10)), table), lc.fit(lc.Poisson(), table), **BOOT)
    assert test.pvalue == near(stats.binom.sf(2, 10, 0.1))
    assert test.reliable


def test_failed_resamples_are_left_out_and_reported():
    x = np.array([0.3, 0.9, 1.4, 2.2, 2.6, 9.0])
    with pytest.warns(lc.FitWarning, match="could not be fitted") as caught:
        test = lc.lr_test(lc.fit(lc.StudentT(df=0.3), x), lc.fit(lc.StudentT(), x), **FEW)
    assert (test.reliable, caught[0].filename) == (False, __file__)


def table_statistic(table, kind):
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    return stats.chi2_contingency(table, correction=False, lambda_=kind).statistic


def exact_table_pvalue(table, kept, kind="pearson"):
    rows, columns, total, pvalue = table.sum(axis=1), table.sum(axis=0), table.sum(), 0
    observed = table_statistic(table, kind)
    for cells in itertools.product(range(total + 1), repeat=table.size - 1):
        if sum(cells) > total:
            continue
        each = np.reshape([*cells, total - sum(cells)], table.shape)
        if kept == "independence":
            chance = stats.multinomial.pmf(each.ravel(), total, np.outer(rows, columns).ravel() / total**2)
        elif (each.sum(axis=1) != rows).any():
            continue
        elif kept == "homogeneity":
            chance = stats.multinomial.pmf(each, rows, columns / total).prod()
        else:
            chance = stats.random_table.pmf(each, rows, columns)
        pvalue += chance * (chance > 0 and table_statistic(each, kind) >= observed - 1e-9)
    return pvalue


@pytest.mark.parametrize(
    ("test", "method", "kept", "table"),
    [
        (lc.independence_test, "bootstrap", "independence", [[3, 0], [1, 2]]),
        (lc.homogeneity_test, "bootstrap", "homogeneity", [[3, 0], [1, 2]]),
        (lc.independence_test, "permutation", "margins", [[3, 0, 1], [0, 2, 1]]),
        (lc.homogeneity_test, "permutation", "margins", [[3, 0], [0, 2], [1, 1]]),
    ],
)
def test_tables(test, method, kept, table):
    assert test(table, **BOOT | {"method": method}).pvalue == near(exact_table_pvalue(np.array(table), kept))


def test_a_stack_with_empty_tables():
    table = [[3, 0, 0], [1, 0, 2]]
    test = lc.independence_test([table, np.zeros((2, 3)), [[1, 2, 3], [0, 0, 0]]], **FEW)
    assert test.pvalue.tolist() == [lc.independence_test([[3, 0], [1, 2]], **FEW).pvalue, 1, 1]
    assert test.reliable.all()


def test_the_seed_alone_decides(monkeypatch):
    fit = lc.fit(lc.Normal(), np.tile(X, 20))
    first = fit.confint(**BOOT)
    monkeypatch.setattr(resampling, "thread_count", lambda _: 5)
    assert first == fit.confint(**BOOT | {"rng": np.random.default_rng(1)}) != fit.confint(**BOOT | {"rng": 2})


def test_memory_does_not_grow_with_the_resamples(monkeypatch):
    monkeypatch.setattr(resampling, "thread_count", lambda _: 1)
    peaks = []
    for size in (100_000, 1_000_000):
        tracemalloc.start()
        lc.homogeneity_test([[3, 1], [1, 3]], **BOOT | {"n_resamples": size})
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 2 * peaks[0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lc.fit(lc.Normal(), X, freq_weights=X**2).confint(**FEW), "whole freq_weights"),
        (lambda: lc.fit(lc.Weibull(), lc.Censored([1, 2, 3], [1, 2, 4])).confint(**FEW), "intervals.*'cases'"),
        (lambda: lc.fit_many(lc.Normal(), [X, X]).confint(**FEW), r"fits\[i\]"),
        (lambda: lc.fit(waiting(trace=False), [1, 2]).confint(**FEW), "rvs="),
        (lambda: lc.fit(lc.Normal(), X).confint(**FEW | {"n_resamples": 38}), "at least 39"),
        (lambda: lc.fit(lc.Normal(), X).confint(**FEW | {"n_resamples": 10**9}), "at most 25,000,000"),
        (lambda: lc.fit(lc.Normal(), X).gof(**FEW | {"n_resamples": 0}), "n_resamples"),
        (lambda: lc.fit(lc.Normal(), X).gof(**FEW | {"rng": -1}), "rng must be"),
        (lambda: lc.fit(lc.Normal(), X).confint(rng=1), "for method='bootstrap'"),
        (lambda: lc.fit(lc.Normal(), X).summary(method="bootstrap"), "method"),
        (lambda: lc.independence_test([[10**9, 1], [1, 1]], method="permutation"), "total must be at most"),
        (
            lambda: lc.lr_test(
                lc.fit(lc.Binomial(trials=[3, 9], p=0.5), [1, 2]), lc.fit(lc.Binomial(trials=[9, 3]), [2, 1]), **FEW
            ),
            "same order",
        ),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_many_components_are_matched_without_trying_every_order():
    x, means = np.arange(60), range(1, 60, 5)
    null = lc.fit(lc.Mixture([lc.Poisson(mu + 1) for mu in means[1:]], np.full(11, 1 / 11)), x)
    larger = lc.fit(lc.Mixture([lc.Poisson(mu) for mu in means]), x)
    with pytest.raises(ValueError, match="not nested"):
        lc.lr_test(null, larger, **FEW)
