"""A batch gives what a loop of single fits does: distributions, tests, and fixed or null values of its own."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import likecore as lc
from tests.families.entry import log_density_of
from tests.families.registry import BUILT_IN
from tests.support.catalogue import MODELS

pytestmark = pytest.mark.filterwarnings("ignore::likecore.ApproximationWarning", "ignore::likecore.FitWarning")

rng = np.random.default_rng(1)
COUNTS = rng.negative_binomial(2, 0.4, (6, 60))
TIMES = 3 * rng.weibull(1.5, (6, 60))
GAPPY = np.where(rng.random(TIMES.shape) < np.linspace(0, 0.6, 6)[:, None], np.nan, TIMES)
DESIGN = {"dose": rng.normal(size=60), "arm": ["a", "b", "c"] * 20}
DISPERSIONS = np.array([0, 0.1, 0.3, 0.5, 1, 4])
CELLS = rng.multinomial(90, [0.2, 0.3, 0.5], 6)


def numbers(test):
    return np.column_stack(np.broadcast_arrays(test.statistic, test.df, test.pvalue, test.reliable))


def assert_same_tests(batch, singles):
    assert_allclose(numbers(batch), np.vstack([numbers(each) for each in singles]), rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("name", [name for name in MODELS if "untraced" not in name])
def test_the_distribution_is_nan_only_where_a_sample_failed(name):
    model, x = MODELS[name]
    x = np.asarray(x, dtype=float)
    fits = lc.fit_many(model, np.stack([x, x * np.nan, x]))
    one, many = lc.fit(model, x).distribution, pickle.loads(pickle.dumps(fits.distribution))
    value = x if x.ndim == model.specification.support.ndim else x[0]
    for use in (lambda d: d.mean(), lambda d: d.std(), lambda d: log_density_of(d, value)):
        got = use(many)
        assert type(got) is np.ndarray
        assert_allclose(got[2], np.broadcast_to(use(one), got[2].shape), rtol=1e-9)
        assert np.isnan(got[1]).all()
    if not model.specification.support.ndim:
        for method, argument in [("ppf", 0.3), ("cdf", value), ("sf", value)]:
            want = getattr(one, method)(argument)
            assert_allclose(getattr(many, method)(argument), [want, np.nan, want], rtol=1e-9)
    with pytest.raises(ValueError, match="must be known"):
        many.rvs()


def test_the_distribution_of_normal_samples_has_their_means_and_deviations():
    fitted = lc.fit_many(lc.Normal(), TIMES).distribution
    assert_allclose(fitted.ppf(0.9), stats.norm.ppf(0.9, TIMES.mean(axis=1), TIMES.std(axis=1)))


def test_the_distribution_has_each_samples_trials():
    trials = np.array([[4], [10]])
    for rows in ([[1, 3], [2, 4]], [[1, 3], [2, 4, 3]]):
        assert_allclose(lc.fit_many(lc.Binomial(trials=trials), rows).distribution.var(), [1, 2.1])


def test_with_covariates_the_distribution_has_a_last_axis_of_rows():
    dose = np.where(np.arange(60) == 3, np.nan, DESIGN["dose"])
    options = {"data": DESIGN | {"dose": dose}, "predictors": {"mu": "~ dose + arm"}, "nan_policy": "omit"}
    means = lc.fit_many(lc.NegativeBinomial(), np.vstack([COUNTS, -COUNTS[:1]]), **options).distribution.mean()
    singles = [lc.fit(lc.NegativeBinomial(), row, **options).distribution.mean() for row in COUNTS]
    assert_allclose(np.delete(means[:-1], 3, axis=1), singles, rtol=1e-7)
    assert np.isnan(means[-1]).all()
    assert np.isnan(means[:, 3]).all()


@pytest.mark.parametrize(
    ("model", "rows", "cause"),
    [
        (lc.Poisson(), [[-1]], "no sample has a maximum"),
        (lc.Binomial(trials=[[3, 4], [5]]), [[1, 2], [2]], "trials varies within ragged samples"),
    ],
)
def test_what_forms_no_array_of_distributions_is_refused(model, rows, cause):
    with pytest.raises(ValueError, match=cause):
        _ = lc.fit_many(model, rows).distribution


FIXABLE = [
    (name, parameter)
    for name, family in BUILT_IN.items()
    for parameter in family.example().model().free
    if not family.example().model().specification.support.ndim and len(family.example().model().free) > 1
]


@pytest.mark.parametrize(("name", "parameter"), [*FIXABLE, ("reparameterized", "shape"), ("hurdle", "zero")])
def test_any_parameter_can_be_fixed_for_each_sample(name, parameter):
    model, x = MODELS[name]
    whole = lc.fit(model, x)
    values = whole.params[parameter] * np.array([1, 0.9, 0.97])
    fits = lc.fit_many(model.fix(**{parameter: values[:, None]}), np.stack([x] * 3))
    ends = fits.confint()
    for index, value in enumerate(values):
        single = lc.fit(model.fix(**{parameter: value}), x)
        assert (fits[index].model, fits.status[index]) == (single.model, single.status)
        assert_allclose(fits.loglik[index], single.loglik, rtol=1e-10)
        for other, want in single.confint().items():
            assert_allclose([end[index] for end in ends[other]], want, rtol=1e-6)


@pytest.mark.parametrize("options", [{}, {"data": DESIGN, "predictors": {"mu": "~ dose + arm"}}])
def test_fixed_values_reach_tests_and_executors(options):
    model, name = lc.NegativeBinomial(dispersion=DISPERSIONS[:, None]), "mu.dose" if options else "mu"
    with ThreadPoolExecutor(2) as executor:
        fits = lc.fit_many(model, COUNTS, executor=executor, **options)
    singles = [lc.fit(model.fix(dispersion=d), row, **options) for d, row in zip(DISPERSIONS, COUNTS, strict=True)]
    for method in ("lr", "score", "wald"):
        assert_same_tests(fits.test(method, **{name: 0.5}), [fit.test(method, **{name: 0.5}) for fit in singles])


@pytest.mark.parametrize("function", [lambda d: d.var(), lambda d: d.mean()])
def test_fixed_values_reach_derived_quantities(function):
    fits = lc.fit_many(lc.NegativeBinomial(dispersion=DISPERSIONS[:, None]), COUNTS)
    means = COUNTS.mean(axis=1)
    assert_allclose(fits.distribution.var(), means + DISPERSIONS * means**2)
    got, singles = fits.derive(function), [fit.derive(function) for fit in fits]
    want = [[each.estimate, each.se, *each.confint()] for each in singles]
    assert_allclose(np.column_stack([got.estimate, got.se, *got.confint()]), want, rtol=1e-6)


@pytest.mark.parametrize(
    ("model", "rows", "function"),
    [
        (lc.Truncated(lc.Weibull(), low=[[0], [0.5], [0.9]]), 1 + TIMES[:3], lambda d: d.ppf([0.01, 0.5])),
        (lc.Truncated(lc.Binomial(trials=[[5], [9]]), low=1), [[1, 2, 3], [2, 4]], lambda d: d.mean()),
        (lc.Binomial(trials=[[5], [9], [30]]), [[0, 0], [2, 4], [9, 20]], lambda d: d.sf(3)),
        (lc.Binomial(trials=[[50], [90]]), [[10, 20], [20, 40]], lambda d: d.median()),
        (lc.Multinomial(), [[3, 4, 5], [30, 10, 20]], lambda d: d.mean()[..., 0]),
        (lc.ProductMultinomial(), np.array([[[3, 4], [5, 6]], [[2, 5], [20, 9]]]), lambda d: d.mean()[..., 1, 0]),
    ],
)
def test_a_derived_quantity_has_each_samples_known_constants(model, rows, function):
    fits = lc.fit_many(model, rows)
    got = fits.derive(function)
    assert_allclose(got.estimate, [np.resize(function(fit.distribution), got.se.shape[1:]) for fit in fits])
    for index, fit in enumerate(fits):
        single = fit.derive(function)
        want = [np.ravel(each)[: got.se[index].size] for each in (single.se, *single.confint())]
        assert_allclose([np.ravel(each[index]) for each in (got.se, *got.confint())], want, rtol=1e-6, atol=1e-12)


def test_a_derived_quantity_never_loses_the_truncation():
    with pytest.raises(ValueError, match="low differs both within and between the samples"):
        lc.fit_many(lc.Truncated(lc.Weibull(), low=TIMES / 2), TIMES).derive(lambda d: d.mean())


def test_stacks_of_tables_have_a_distribution_for_each_table():
    tables = np.repeat(CELLS.reshape(3, 1, 2, 3), 2, axis=1) * [[[1]], [[2]]]
    assert_allclose(lc.fit_many(lc.ProductMultinomial(), tables).distribution.mean(), tables)


def test_groups_and_vectors_take_fixed_values_too():
    fits = lc.fit_many(lc.Normal(mu=[[0], [10]]), [13, 1, 7, -1], by=["b", "a", "b", "a"])
    assert_allclose(fits.params["sigma"], [1, 3])
    p = CELLS[::-1] / 90
    assert_allclose(lc.fit_many(lc.Multinomial(p=p), CELLS).loglik, stats.multinomial.logpmf(CELLS, 90, p))


def test_a_fixed_value_that_could_belong_to_anything_else_is_refused():
    with pytest.raises(ValueError, match=r"one per sample with shape \(6, 1\), but has shape \(6,\)"):
        lc.fit_many(lc.NegativeBinomial(dispersion=DISPERSIONS), COUNTS[:, :6])
    with pytest.raises(ValueError, match="same labels in another order"):
        lc.fit_many(lc.NegativeBinomial(dispersion=pd.DataFrame(DISPERSIONS)[::-1]), pd.DataFrame(COUNTS))
    with_gap = lc.fit_many(lc.Gamma(), [[1, 2], [-1, 2]]).distribution.shape
    with pytest.raises(ValueError, match="a fixed shape must be known"):
        lc.fit_many(lc.Gamma(shape=with_gap[:, None]), TIMES[:2])


@pytest.mark.parametrize("method", ["lr", "score", "wald"])
def test_null_values_may_be_on_an_edge_in_some_samples(method):
    fits = lc.fit_many(lc.NegativeBinomial(), COUNTS)
    singles = [fit.test(method, dispersion=value, mu=3) for fit, value in zip(fits, DISPERSIONS, strict=True)]
    assert_same_tests(fits.test(method, dispersion=DISPERSIONS, mu=3), singles)
    assert_same_tests(fits.test(method, dispersion=DISPERSIONS[:, None], mu=3), singles)


def test_null_vectors_give_pearsons_statistic():
    p = CELLS[::-1] / 90
    test = lc.fit_many(lc.Multinomial(), CELLS).test("score", p=p)
    assert_allclose([test.statistic, test.pvalue], stats.chisquare(CELLS, 90 * p, axis=1))


def test_null_values_must_match_the_samples():
    fits = lc.fit_many(lc.Poisson(), pd.DataFrame(COUNTS))
    with pytest.raises(ValueError, match=r"has shape \(2,\), which does not broadcast to \(6,\)"):
        fits.test(mu=[1, 2])
    with pytest.raises(ValueError, match="same labels in another order"):
        fits.test(mu=pd.Series(np.arange(1, 7))[::-1])


def regression(formula):
    return {"data": DESIGN, "predictors": {"mu": formula}}


@pytest.mark.parametrize(
    ("null", "larger", "null_options", "options"),
    [
        (lc.Poisson(), lc.NegativeBinomial(), {}, {}),
        (lc.NegativeBinomial(dispersion=DISPERSIONS[:, None]), lc.NegativeBinomial(), {}, {}),
        (lc.Poisson(), lc.NegativeBinomial(), regression("~ dose"), regression("~ dose + arm")),
        (*[lc.NegativeBinomial(dispersion=DISPERSIONS[:, None])] * 2, {}, regression("~ arm")),
        (lc.Binomial(trials=30 + np.arange(6)[:, None]), lc.BetaBinomial(trials=30 + np.arange(6)[:, None]), {}, {}),
    ],
)
@pytest.mark.parametrize("ragged", [False, True])
def test_two_batches_are_tested_sample_by_sample(null, larger, null_options, options, ragged):
    rows, groups = (COUNTS.ravel(), {"by": np.arange(60 * 6) // 60}) if ragged else (COUNTS, {})
    data = {"data": {name: np.tile(values, 6) for name, values in DESIGN.items()}} if ragged else {}
    if ragged and "trials" in null.specification.constant_names:
        null, larger = (each.fix(trials=np.repeat(each.trials, 60)) for each in (null, larger))
    small, large = (
        lc.fit_many(model, rows, **groups, **(own | data)) for model, own in [(null, null_options), (larger, options)]
    )
    assert_same_tests(lc.lr_test(small, large), [lc.lr_test(*pair) for pair in zip(small, large, strict=True)])


def test_the_ratio_of_normal_batches_is_a_function_of_students_t():
    rows = np.vstack([TIMES - 2.7, np.full(60, np.nan)])
    test = lc.lr_test(lc.fit_many(lc.Normal(mu=0), rows), lc.fit_many(lc.Normal(), rows[:, ::-1]))
    assert_allclose(test.statistic, 60 * np.log1p(stats.ttest_1samp(rows, 0, axis=1).statistic ** 2 / 59))
    assert test.df == 1


def test_a_sample_that_lacks_a_level_has_fewer_degrees_of_freedom():
    rows = COUNTS[:3].astype(float)
    rows[1, 2::3] = rows[2, 2::3] = rows[2, 1::3] = np.nan
    fits = [lc.fit_many(lc.Poisson(), rows, nan_policy="omit", **regression(each)) for each in ("~ 1", "~ arm")]
    test = lc.lr_test(*fits)
    assert test.df.tolist() == [2, 1, 0]
    assert np.isnan(test.pvalue).tolist() == [False, False, True]


def test_batches_that_differ_in_any_one_sample_are_refused():
    fits, changed = lc.fit_many(lc.NegativeBinomial(), COUNTS), COUNTS.copy()
    changed[4, 0] += 1
    with pytest.raises(ValueError, match="in sample 4, null_fit and fit are fits to different data"):
        lc.lr_test(lc.fit_many(lc.Poisson(), changed), fits)
    with pytest.raises(ValueError, match="different shapes"):
        lc.lr_test(lc.fit_many(lc.Poisson(), COUNTS[:2]), fits)
    with pytest.raises(ValueError, match="swapped"):
        lc.lr_test(fits, lc.fit_many(lc.Poisson(), COUNTS))
    with pytest.raises(ValueError, match="the bootstrap is for one fit"):
        lc.lr_test(lc.fit_many(lc.Poisson(), COUNTS), fits, method="bootstrap")
    own, other = np.ones((2, 6, 1))
    other[3] = 2
    with pytest.raises(ValueError, match="in sample 3, the models are not nested"):
        lc.lr_test(lc.fit_many(lc.Normal(3, own), TIMES), lc.fit_many(lc.Normal(sigma=other), TIMES))
    with pytest.raises(ValueError, match=r"in sample 3, .* different trials"):
        lc.lr_test(lc.fit_many(lc.Binomial(30 * own), COUNTS), lc.fit_many(lc.BetaBinomial(30 * other), COUNTS))


TABLES = lc.FrequencyTable(np.arange(5), rng.integers(0, 40, (6, 5)))


@pytest.mark.parametrize(
    ("model", "rows", "options"),
    [
        (lc.NegativeBinomial(), COUNTS, {}),
        (lc.NegativeBinomial(dispersion=DISPERSIONS[:, None] + 0.1), COUNTS, {}),
        (lc.Poisson(), rng.poisson([[3], [3000], [3010], [40000]], (4, 60)), {}),
        (lc.Poisson(), [row[:length] for row, length in zip(COUNTS, range(20, 50, 5), strict=True)], {}),
        (lc.Poisson(), TABLES, {}),
        (lc.Poisson(), lc.FrequencyTable(TABLES.values, TABLES.counts, open_ended=True), {}),
        (lc.Poisson(), COUNTS, {"exposure": np.linspace(1, 2, 60)}),
        (lc.BetaBinomial(trials=30 + np.arange(6)[:, None] % 2), COUNTS, {}),
        (lc.BetaBinomial(trials=30 + np.arange(60) % 2), COUNTS, {}),
        (lc.Weibull(), GAPPY, {"nan_policy": "omit"}),
        (lc.Weibull(), [row[~np.isnan(row)] for row in GAPPY], {}),
        (lc.Weibull(), TIMES, {"freq_weights": rng.integers(0, 3, TIMES.shape)}),
        (lc.Truncated(lc.Weibull(), high=[[20], [30]] * 3), TIMES, {}),
        (lc.Multinomial(p=[0.2, 0.3, 0.5]), CELLS, {}),
    ],
)
def test_each_sample_has_its_own_test_of_fit(model, rows, options):
    fits = lc.fit_many(model, rows, **options)
    choices = [{}, {"statistic": "g", "min_expected": 1}]
    if isinstance(model, lc.Weibull):
        choices += [{"bins": 6}, {"bins": [1, 2, 3, 5]}]
    for choice in choices:
        assert_same_tests(fits.gof(**choice), [fit.gof(**choice) for fit in fits])


@pytest.mark.parametrize("statistic", ["ks", "ad", "pearson"])
def test_each_sample_has_its_own_bootstrap(statistic):
    fits = lc.fit_many(lc.Weibull(), np.vstack([TIMES[:2], -TIMES[:1]]))
    options = {"statistic": statistic, "method": "bootstrap", "n_resamples": 99, "rng": 1}
    got = numbers(fits.gof(**options))
    assert_allclose(got[:2], np.vstack([numbers(fits[i].gof(**options)) for i in range(2)]))
    assert np.isnan(got[2, [0, 2]]).all()
    with pytest.raises(ValueError, match="needs a continuous distribution"):
        lc.fit_many(lc.Poisson(), COUNTS).gof(statistic="ad")


@pytest.mark.filterwarnings("ignore::likecore.FitWarning")
@pytest.mark.parametrize("model", [lc.Gamma(), lc.GeneralizedPareto()], ids=repr)
def test_samples_that_are_resampled_together_keep_their_own_streams(model):
    fits = lc.fit_many(model, np.random.default_rng(1).exponential(size=(7, 15)))
    test = fits.gof(statistic="cvm", n_resamples=49, rng=2)
    for i in np.flatnonzero(fits.status == "converged"):
        alone = fits[i].gof(statistic="cvm", n_resamples=49, rng=2)
        assert_allclose([test.pvalue[i], test.reliable[i]], [alone.pvalue, alone.reliable])


def test_a_generator_gives_each_sample_other_resamples():
    fits = lc.fit_many(lc.Normal(), np.tile(np.random.default_rng(1).normal(size=20), (200, 1)))
    pvalues = fits.gof(statistic="ks", n_resamples=99, rng=np.random.default_rng(1)).pvalue
    assert_allclose(pvalues.std(), np.sqrt(pvalues.mean() * (1 - pvalues.mean()) / 100), rtol=0.2)


def test_a_function_that_looks_at_all_its_argument_is_called_for_each_sample():
    samples = np.random.default_rng(0).normal([[5], [5], [-5], [5], [5]], 1, (5, 20))
    derived = lc.fit_many(lc.Normal(), samples).derive(lambda d: d.mu if np.max(d.mu) > 0 else 0.0)
    np.testing.assert_allclose(derived.estimate, np.maximum(samples.mean(axis=1), 0))
