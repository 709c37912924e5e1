"""One-sided tests, bootstrap tests of parameters, and tests of derived quantities."""

import numpy as np
import pytest
from scipy import optimize, stats

import likecore as lc

WAITS = np.array([0.8, 2.9, 1.3, 6.1, 0.4])
HEIGHTS = np.array([4.1, 5.6, 3.2, 6.9, 5.0, 4.4])
SPREAD, TIGHT = [0, 1, 5, 3, 7, 2], [3, 4, 3, 4, 5]
SIDES = "less", "greater"
approx = pytest.approx


def exponential_root(scale):
    ratio = WAITS.mean() / scale
    return np.sign(ratio - 1) * np.sqrt(10 * (ratio - 1 - np.log(ratio)))


def separated():
    z = np.arange(8.0)
    with pytest.warns(lc.FitWarning):
        return lc.fit(lc.Binomial(trials=1), (z > 3) * 1, data={"z": z}, predictors={"p": "~ z"})


@pytest.mark.parametrize("scale", [1, 9])
def test_each_method_takes_one_tail_of_its_root(scale):
    fit, gap = lc.fit(lc.Exponential(), WAITS), np.sqrt(5) * (WAITS.mean() - scale)
    for method, z in {"lr": exponential_root(scale), "score": gap / scale, "wald": gap / WAITS.mean()}.items():
        pvalues = [fit.test(method, alternative=side, scale=scale).pvalue for side in SIDES]
        assert pvalues == approx([stats.norm.cdf(z), stats.norm.sf(z)])


def test_a_batch_has_its_own_null_values_and_edges():
    fits = lc.fit_many(lc.NegativeBinomial(), [SPREAD, SPREAD, [*TIGHT, 4], [*TIGHT, 4]])
    null = np.array([0, 3, 0, 3])
    both, less, greater = (fits.test(alternative=side, dispersion=null).pvalue for side in ("two-sided", *SIDES))
    assert less == approx([1, both[1] / 2, 1, both[3] / 2])
    assert greater == approx([both[0], 1 - both[1] / 2, 1, 1 - both[3] / 2])


@pytest.mark.parametrize("method", ["lr", "score", "rstar", "bootstrap"])
@pytest.mark.parametrize(("x", "greater"), [([0, 0], 1), ([0, 2], 0)])
def test_a_null_on_a_degenerate_edge(method, x, greater):
    fit, options = lc.fit(lc.Poisson(), x), {"n_resamples": 999} if method == "bootstrap" else {}
    assert [fit.test(method, alternative=side, mu=0, **options).pvalue for side in SIDES] == approx(
        [1, greater], abs=1e-3
    )


@pytest.mark.parametrize("method", ["lr", "rstar"])
def test_an_estimate_at_a_limit_lies_beyond_every_null(method):
    z = np.sqrt(16 * np.log(2))
    pvalues = [separated().test(method, alternative=side, **{"p.z": 0}).pvalue for side in SIDES]
    assert pvalues == approx([stats.norm.cdf(z), stats.norm.sf(z)], rel=1e-4)


def test_a_corrected_one_sided_score_test():
    test = lc.fit(lc.Binomial(trials=20), [14]).test("score", alternative="greater", correction=True, p=0.5)
    assert test.pvalue == approx(stats.norm.sf(3.5 / np.sqrt(5)))


def test_refusals():
    fit = lc.fit(lc.Normal(), HEIGHTS)
    with pytest.raises(ValueError, match="one at a time"):
        fit.test(alternative="less", mu=4, sigma=1)
    with pytest.raises(ValueError, match="one entry"):
        lc.fit(lc.Multinomial(), [3, 4, 5]).test(alternative="less", p=[0.2, 0.3, 0.5])
    with pytest.raises(ValueError, match="alternative"):
        fit.test(alternative="larger", mu=4)
    with pytest.raises(ValueError, match="bootstrap"):
        fit.test(rng=1, mu=4)
    with pytest.raises(ValueError, match="broadcast"):
        fit.derive(lambda d: d.mean()).test([1, 2])


@pytest.mark.parametrize("alternative", ["two-sided", *SIDES])
def test_the_bootstrap_of_a_normal_mean_is_students_test(alternative):
    exact = stats.ttest_1samp(HEIGHTS, 4, alternative=alternative).pvalue
    fit, fits = lc.fit(lc.Normal(), HEIGHTS), lc.fit_many(lc.Normal(), [HEIGHTS, HEIGHTS + 1])
    assert fit.test("bootstrap", alternative=alternative, rng=1, mu=4).pvalue == approx(exact, abs=0.012)
    assert fits.test("bootstrap", alternative=alternative, rng=1, mu=[4, 5]).pvalue == approx([exact] * 2, abs=0.012)


def test_the_bootstrap_counts_ties():
    fit = lc.fit(lc.Binomial(trials=10), [7])
    for side in SIDES:
        exact = stats.binomtest(7, 10, 0.5, side).pvalue
        assert fit.test("bootstrap", alternative=side, rng=2, p=0.5).pvalue == approx(exact, abs=0.012)


def test_a_derived_quantile_against_its_own_restricted_fit():
    def loglik(log_shape):
        return stats.weibull_min.logpdf(
            WAITS, np.exp(log_shape), scale=0.02 / (-np.log(0.9)) ** np.exp(-log_shape)
        ).sum()

    fit = lc.fit(lc.Weibull(), WAITS)
    statistic = 2 * (fit.loglik + optimize.minimize_scalar(lambda t: -loglik(t), (-1, 0)).fun)
    test = fit.derive(lambda d: d.ppf(0.1)).test(0.02, alternative="greater")
    assert [test.statistic, test.pvalue] == approx([statistic, stats.norm.sf(np.sqrt(statistic))])


@pytest.mark.parametrize("scale", [1e-3, 0.5, 2.3, 40, 1e5])
def test_a_derived_tail_probability_near_and_far(scale):
    test = lc.fit(lc.Exponential(), WAITS).derive(lambda d: d.sf(0.5)).test(np.exp(-0.5 / scale))
    assert test.statistic == approx(exponential_root(scale) ** 2, rel=1e-6, abs=1e-12)


@pytest.mark.parametrize("method", ["lr", "rstar", "wald"])
def test_a_derived_batch_with_entries(method):
    fits = lc.fit_many(lc.Normal(), np.array([HEIGHTS, 2 * HEIGHTS, HEIGHTS + 3, -HEIGHTS]).reshape(2, 2, 6))
    test = fits.derive(lambda d: [d.mu, d.sigma]).test([4, 2], method=method, alternative="less")
    plain = [fits.test(method, alternative="less", **null).pvalue for null in ({"mu": 4}, {"sigma": 2})]
    np.testing.assert_allclose(test.pvalue, np.stack(plain, axis=-1), rtol=1e-5)


@pytest.mark.parametrize("x", [SPREAD, TIGHT])
@pytest.mark.parametrize("alternative", ["two-sided", *SIDES])
def test_a_derived_null_at_the_end_of_its_range(x, alternative):
    fit = lc.fit(lc.NegativeBinomial(), x)
    test = fit.derive(lambda d: d.var() / d.mean()).test(1, alternative=alternative)
    assert test.pvalue == approx(fit.test(alternative=alternative, dispersion=0).pvalue)


def test_a_derived_null_that_no_parameter_gives():
    assert lc.fit(lc.Exponential(), WAITS).derive(lambda d: d.mean()).test(-1).pvalue == 0


def test_a_derived_quantity_at_a_limit():
    test = separated().derive(lambda d: np.exp(d.parameters["p.z"])).test(1, alternative="greater")
    assert test.statistic == approx(16 * np.log(2), rel=1e-4)


def test_a_derived_step_function():
    mean = optimize.brentq(lambda mu: stats.poisson.cdf(5, mu) - 0.5, 4, 7)
    statistic = 2 * (19 * np.log(3.8 / mean) - 19 + 5 * mean)
    assert lc.fit(lc.Poisson(), TIGHT).derive(lambda d: d.ppf(0.5)).test(6).statistic == approx(statistic, rel=1e-5)


@pytest.mark.parametrize("design", [{}, {"predictors": {"p": "~ arm"}, "data": {"arm": [0, 1]}}])
def test_a_sweep_resamples_each_replicate_afresh(design):
    grid, null = ({"p.Intercept": 0, "p.arm": 0}, {"p.arm": 0}) if design else ({"p": 0.5}, {"p": 0.5})
    options = {"null": null, "tests": {"bootstrap": {"n_resamples": 199}}, "alternative": "greater", "keep": True}
    short, long = (
        lc.sweep(lc.Binomial(trials=1), grid | {"n": 200}, reps=reps, seed=1, **design, **options).replicates()
        for reps in (9, 30)
    )
    (name,) = null
    pvalues = long[f"{name}_bootstrap_pvalue"]
    assert pvalues[:9].tolist() == short[f"{name}_bootstrap_pvalue"].tolist()
    assert pvalues.to_numpy() == approx(stats.norm.sf((long[name] - null[name]) / long[f"{name}_se"]), abs=0.14)
    assert pvalues.nunique() > long[name].nunique() or design
