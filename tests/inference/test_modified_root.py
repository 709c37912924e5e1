"""r*: its closed forms, its invariances, and where the likelihood ratio stands in for it."""

import numpy as np
import pytest
from scipy import optimize, stats
from scipy.special import logit

import likecore as lc

HEIGHTS = np.array([4.1, 5.6, 3.2, 6.9, 5.0, 4.4])
TIMES = np.array([0.8, 2.9, 1.3, 6.1, 0.4, 2.2, 3.5, 1.1])
approx = pytest.approx


def root(source, *value, **null):
    return stats.norm.isf(source.test(*value, method="rstar", alternative="greater", **null).pvalue)


def modified(r, u):
    return r + np.log(u / r) / r


def poisson_root(total, mean):
    r = np.sign(total - mean) * np.sqrt(2 * (total * np.log(total / mean) - total + mean))
    return modified(r, np.sqrt(total) * np.log(total / mean))


def binomial_root(k, n, p):
    r = np.sign(k - n * p) * np.sqrt(2 * (stats.binom.logpmf(k, n, k / n) - stats.binom.logpmf(k, n, p)))
    return modified(r, (logit(k / n) - logit(p)) * np.sqrt(k * (n - k) / n))


@pytest.mark.parametrize("total", [1, 7, 300, 1e7])
@pytest.mark.parametrize("level", [0.05, 0.95, 0.9999])
def test_a_poisson_interval_inverts_the_closed_form(total, level):
    ends = lc.fit(lc.Poisson(), [total]).confint(level=level, method="rstar")["mu"]
    z = stats.norm.isf((1 - level) / 2)
    assert [poisson_root(total, end) for end in ends] == approx([z, -z], abs=2e-5)


@pytest.mark.parametrize("method", ["parameter", "function"])
def test_it_is_smooth_through_the_estimate(method):
    fit = lc.fit(lc.Poisson(), [7])
    for gap in -0.2, -0.1, -1e-3, -1e-9, 0, 1e-6, 0.05, 0.13, 0.14:
        found = root(fit, mu=7 + gap) if method == "parameter" else root(fit.derive(lambda d: d.mu**2), (7 + gap) ** 2)
        around = [poisson_root(7, 7 + gap + step) for step in (-0.011, 0.011)]
        assert found == approx(np.mean(around), abs=2e-5)


def test_many_nuisance_means():
    """Then the likelihood ratio is far out, and r* is close to the exact chi-squared test."""
    group, x = np.arange(60) % 20, np.random.default_rng(1).normal(size=60)
    fit = lc.fit(lc.Normal(), x, data={"g": group}, predictors={"mu": "~ C(g)"})
    ratio = fit.params["sigma"] ** 2
    r = np.sign(ratio - 1) * np.sqrt(60 * (ratio - 1 - np.log(ratio)))
    expected = modified(r, np.sqrt(30) * (ratio - 1) * ratio**10)
    assert [root(fit, sigma=1), root(fit.derive(lambda d: d.parameters["sigma"] ** 3), 1)] == approx(
        [expected] * 2, 1e-5
    )


def test_multinomials():
    assert root(lc.fit(lc.Multinomial(), [5, 9]), **{"p[1]": 0.4}) == approx(binomial_root(9, 14, 0.4))
    genotypes = lc.categorical(params={"a": lc.UNIT})(lambda a: [a * a, 2 * a * (1 - a), (1 - a) ** 2])
    assert root(lc.fit(genotypes(), [5, 9, 3]), a=0.3) == approx(binomial_root(19, 34, 0.3))


def test_a_correlation_is_close_to_its_exact_test():
    x, y = np.random.default_rng(2).multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], 12).T
    test = lc.fit(lc.BivariateNormal(), np.column_stack([x, y])).test("rstar", rho=0)
    assert test.pvalue == approx(stats.pearsonr(x, y).pvalue, rel=0.15)
    assert "Severini" in test.note


@pytest.mark.parametrize("unit", [1e-60, 1e60])
def test_units_and_parameterisations_do_not_matter(unit):
    fit, scaled = lc.fit(lc.Gamma(), TIMES), lc.fit(lc.Gamma(), unit * TIMES)
    by_mean = lc.Gamma().reparameterize(
        params={"m": lc.POSITIVE, "v": lc.POSITIVE}, shape=lambda m, v: m * m / v, scale=lambda m, v: v / m
    )
    expected = np.array(lc.fit(by_mean, TIMES).confint(method="rstar")["m"])
    assert fit.derive(lambda d: d.mean()).confint(method="rstar") == approx(expected, rel=1e-5)
    assert np.divide(scaled.derive(lambda d: d.mean()).confint(method="rstar"), unit) == approx(expected, rel=1e-5)


def test_a_covariates_origin_does_not_matter():
    fits = [lc.fit(lc.Weibull(), TIMES, data={"z": np.arange(8) + o}, predictors={"scale": "~ z"}) for o in (0, 1e7)]
    assert root(fits[1], **{"scale.z": 0.3}) == approx(root(fits[0], **{"scale.z": 0.3}))


def test_probabilities_next_to_one_keep_their_digits():
    z, y = np.r_[np.arange(8), 60, -70], np.array([0, 0, 1, 0, 1, 0, 1, 1, 1, 0])
    fits = [lc.fit(lc.Binomial(trials=1), y[:n], data={"z": z[:n]}, predictors={"p": "~ z"}) for n in (8, 10)]
    assert root(fits[1], **{"p.z": 2}) == approx(root(fits[0], **{"p.z": 2}))
    assert "Skovgaard" in fits[1].test("rstar", **{"p.z": 2}).note


def test_a_formula_without_its_constant():
    family = lc.family(params={"mu": lc.REAL, "s": lc.POSITIVE})(lambda x, mu, s: -np.log(s) - ((x - mu) / s) ** 2 / 2)
    test = lc.fit(family(), HEIGHTS).test("rstar", mu=3.5)
    assert test.statistic == approx(1.99009576**2)
    assert "Skovgaard" in test.note


def test_an_untraced_family_takes_the_empirical_form():
    @lc.family(params={"mu": lc.REAL, "s": lc.POSITIVE}, start={"mu": 5, "s": 1}, trace=False)
    def normal(x, mu, s):
        return -np.log(s) - ((x - mu) / s) ** 2 / 2

    fit = lc.fit(normal(), HEIGHTS)
    assert "Severini" in fit.test("rstar", mu=3.5).note
    assert fit.confint("mu", method="rstar")["mu"] == approx([3.53032401, 6.20300932], rel=1e-5)


def test_weights_are_repeated_rows():
    x, weights = [0, 1, 5, 12], [3, 2, 4, 1]
    fits = lc.fit(lc.NegativeBinomial(), x, freq_weights=weights), lc.fit(lc.NegativeBinomial(), np.repeat(x, weights))
    assert root(fits[0], mu=2) == approx(root(fits[1], mu=2))


def test_on_an_edge_the_profile_interval_stands_with_a_warning():
    fit = lc.fit(lc.NegativeBinomial(), [3, 4, 3, 4, 5])
    for source in fit, fit.derive(lambda d: d.var()):
        with pytest.warns(lc.ApproximationWarning, match="edge"):
            assert source.confint(method="rstar") == source.confint()


def test_an_end_leaves_the_edge_that_only_the_likelihood_ratio_accepts():
    fit = lc.fit(lc.NegativeBinomial(), [0, 1, 5, 3, 8, 2])
    low = fit.confint("dispersion", method="rstar")["dispersion"][0]
    assert fit.confint("dispersion")["dispersion"][0] == 0
    assert low == approx(optimize.brentq(lambda d: root(fit, dispersion=d) - 1.959964, 1e-4, 0.2), rel=1e-4)


def test_a_batch_counts_the_forms():
    with pytest.warns(lc.FitWarning):
        fits = lc.fit_many(lc.NegativeBinomial(), [[0, 1, 9, 3, 14], [3, 4, 3, 4, 5], [1, -1, 0, 0, 0]])
    test = fits.test("rstar", mu=2)
    np.testing.assert_allclose(test.pvalue, [fits[0].test("rstar", mu=2).pvalue, fits[1].test(mu=2).pvalue, np.nan])
    assert "In 1 of 3 results, r* is Skovgaard's" in test.note
    assert "likelihood ratio" in test.note


def test_a_summary_names_the_method():
    assert "r* intervals" in str(lc.fit(lc.Normal(), HEIGHTS).summary(method="rstar"))


def test_refusals():
    with pytest.raises(ValueError, match="one parameter"):
        lc.fit(lc.Normal(), HEIGHTS).test("rstar", mu=4, sigma=1)
    with pytest.raises(ValueError, match="penalty"):
        lc.fit(lc.Normal(), HEIGHTS, penalty="cox-reid").test("rstar", mu=4)
    with pytest.raises(ValueError, match="continuity"):
        lc.fit(lc.Binomial(trials=9), [2]).test("rstar", correction=True, p=0.5)
    family = lc.family(params={"mu": lc.REAL}, trace=False)(lambda x, mu: -((x - mu) ** 2).sum())
    with pytest.raises(ValueError, match="one value per observation"):
        lc.fit(family(), HEIGHTS).confint(method="rstar")


def test_an_interval_ends_where_the_correction_breaks_off():
    fit = lc.fit(lc.GEV(), stats.genextreme.rvs(-0.1, size=20, random_state=39))
    with pytest.warns(lc.ApproximationWarning, match="breaks off"):
        low, _ = fit.confint("xi", method="rstar")["xi"]
    assert -1 < low < -0.9 < fit.confint("xi")["xi"][0]
    assert 0 < root(fit, xi=low) < stats.norm.isf(0.025)


@pytest.mark.parametrize("method", ["score", "bootstrap"])
def test_a_function_says_why_it_lacks_a_method(method):
    with pytest.raises(ValueError, match="make the function a parameter"):
        lc.fit(lc.Weibull(), TIMES).derive(lambda d: d.mean()).test(2, method=method)
