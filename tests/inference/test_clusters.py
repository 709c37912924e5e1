"""Random intercepts, against the closed form of a balanced normal model and integrals on a grid."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import likecore as lc
from tests.support.marginals import marginal_loglik, slopes_and_errors

BINARY = lc.Binomial(trials=1)
FORMULA = "y ~ x + (1 | g)"


def simulate(sizes, deviation, draw, intercept=0.0, seed=0):
    rng = np.random.default_rng(seed)
    g = np.arange(len(sizes)).repeat(sizes)
    x = rng.normal(size=len(g))
    return pd.DataFrame({"y": draw(rng, intercept + 0.5 * x + rng.normal(0, deviation, len(sizes))[g]), "x": x, "g": g})


def bernoulli(rng, predictor):
    return rng.binomial(1, special.expit(predictor))


def poisson(rng, predictor):
    return rng.poisson(np.exp(predictor))


def normal(rng, predictor):
    return rng.normal(predictor)


def logit_rows(y, predictor):
    return y * predictor - np.logaddexp(0, predictor)


def poisson_rows(y, predictor):
    return y * predictor - np.exp(predictor) - special.gammaln(y + 1)


COUNTS = simulate([5] * 12, 0.8, poisson, 0.5)


@pytest.fixture(scope="module")
def counts():
    return lc.fit(lc.Poisson(), FORMULA, data=COUNTS)


def assert_maximum(fit, frame, rows, spacing=0.02, atol=1e-6):
    point, errors, y = np.array([*fit.params.values()]), np.array([*fit.se.values()]), frame["y"].to_numpy()

    def loglik(at):
        predictor = at[0] + at[1] * frame["x"].to_numpy()
        return marginal_loglik(lambda eta: rows(y, eta, *at[2:-1]), predictor, at[-1], frame["g"], spacing)

    assert fit.status == "converged"
    assert_allclose(fit.loglik, loglik(point), 0, atol)
    slopes, expected = slopes_and_errors(loglik, point, errors, 10 * atol**0.5)
    assert_allclose(slopes, 0, atol=1000 * atol)
    assert_allclose(errors, expected, 1000 * atol)


@pytest.mark.parametrize(("origin", "unit"), [(0, 1), (1e6, 1), (0, 1e-9), (0, 1e9)])
def test_a_balanced_normal_model_has_its_closed_form(origin, unit):
    y = simulate([4] * 8, 2, normal)["y"].to_numpy().reshape(8, 4)
    within, between = y.var(axis=1, ddof=1).mean(), y.mean(axis=1).var()
    fit = lc.fit(lc.Normal(), "y ~ (1 | g)", data={"y": origin + unit * y.ravel(), "g": np.arange(32) // 4})
    variance = between - within / 4
    assert_allclose([fit.params["sigma"], fit.params["mu.sd(g)"]], unit * np.sqrt([within, variance]), 1e-6)
    covariance = within * np.eye(4) + variance
    loglik = stats.multivariate_normal(np.full(4, y.mean()), covariance).logpdf(y).sum() - 32 * np.log(unit)
    assert_allclose(fit.loglik, loglik, 0, 1e-7)
    effects = fit.random_effects() / unit
    assert_allclose(effects["mode"], (y.mean(axis=1) - y.mean()) * variance / between, 1e-5)
    assert_allclose(effects["se"], np.sqrt(variance * within / 4 / between), 1e-6)


@pytest.mark.parametrize(
    ("model", "frame", "rows"),
    [
        (BINARY, simulate([2] * 60, 3, bernoulli), logit_rows),
        (BINARY, simulate([1, 2, 9, 40, 300, 5], 1.5, bernoulli, seed=3), logit_rows),
        (lc.Poisson(), simulate([3] * 20, 2.5, poisson, -2), poisson_rows),
        (lc.StudentT(df=3), simulate([1, 2, 3] * 6, 3, normal), lambda y, eta, sigma: stats.t.logpdf(y, 3, eta, sigma)),
    ],
    ids=["pairs", "unequal sizes", "clusters of zeros", "several modes"],
)
def test_hard_integrals(model, frame, rows):
    assert_maximum(lc.fit(model, FORMULA, data=frame), frame, rows, 0.01)


def test_a_kink_in_the_density_counts_in_the_errors():
    frame = simulate([3] * 8, 1.5, normal)
    fit = lc.fit(lc.Laplace(), FORMULA, data=frame)
    assert_maximum(fit, frame, lambda y, eta, sigma: -abs(y - eta) / sigma - np.log(2 * sigma), 0.001, 1e-5)


def test_another_link():
    frame = simulate([6] * 12, 2, bernoulli)
    fit = lc.fit(BINARY, FORMULA, data=frame, links={"p": "probit"})
    assert_maximum(fit, frame, lambda y, eta: special.log_ndtr((2 * y - 1) * eta))


def test_a_family_of_the_users_own(counts):
    @lc.family(params={"mu": lc.POSITIVE}, discrete=True)
    def own(k, mu):
        return k * np.log(mu) - mu - special.gammaln(k + 1)

    fit = lc.fit(own(), FORMULA, data=COUNTS)
    assert_allclose([*fit.params.values(), *fit.se.values()], [*counts.params.values(), *counts.se.values()], 1e-5)


def test_two_ordered_levels_are_a_logistic_model():
    frame = simulate([6] * 12, 2, bernoulli)
    ordinal, binary = (lc.fit(model, FORMULA, data=frame) for model in (lc.Ordinal([0, 1]), BINARY))
    found = [-ordinal.params["cuts"][0], ordinal.params["mu.x"], ordinal.params["mu.sd(g)"], ordinal.loglik]
    assert_allclose(found, [*binary.params.values(), binary.loglik], 1e-5)
    assert_allclose(ordinal.predict(frame, marginal=True)[1], binary.predict(frame, marginal=True), 1e-5)


def test_order_labels_weights_and_gaps_change_nothing(counts):
    twice = lc.fit(lc.Poisson(), FORMULA, data=pd.concat([COUNTS, COUNTS]).sample(frac=1, random_state=1))
    weighted = lc.fit(lc.Poisson(), FORMULA, data=COUNTS.assign(w=2), freq_weights="w")
    assert_allclose([*twice.params.values(), twice.loglik], [*weighted.params.values(), weighted.loglik], 1e-6)
    renamed = COUNTS.assign(**{"my pen": [f"pen {k}" for k in COUNTS["g"]], "x": COUNTS["x"] + 2000})
    renamed.loc[len(renamed)] = [50, 0, 0, None]
    fit = lc.fit(lc.Poisson(), "y ~ (1 | `my pen`) + x", data=renamed, nan_policy="omit")
    assert_allclose(fit.params["mu.sd(my pen)"], counts.params["mu.sd(g)"], 1e-6)
    assert_allclose(fit.random_effects().loc["pen 3"], counts.random_effects().loc[3], 1e-5)


def test_a_wide_factor_beside_the_clusters():
    frame = simulate([20] * 30, 0.5, poisson, 1).assign(level=np.arange(600) % 40)
    coded = lc.fit(lc.Poisson(), "y ~ C(level) + (1 | g)", data=frame)
    dummies = pd.get_dummies(frame["level"], prefix="is", dtype=float, drop_first=True)
    dense = lc.fit(lc.Poisson(), "y ~ . + (1 | g)", data=frame[["y", "g"]].join(dummies))
    assert_allclose(
        [*coded.params.values(), *coded.se.values()], [*dense.params.values(), *dense.se.values()], 1e-5, 1e-7
    )


def test_no_difference_between_clusters_is_a_boundary():
    frame = pd.DataFrame({"y": [1, 4, 2, 3, 3, 2, 4, 1], "g": np.arange(8) // 2})
    fit, plain = lc.fit(lc.Poisson(), "y ~ (1 | g)", data=frame), lc.fit(lc.Poisson(), frame["y"])
    assert (fit.status, fit.params["mu.sd(g)"]) == ("boundary", 0)
    assert_allclose([fit.loglik, fit.se["mu.Intercept"]], [plain.loglik, 20**-0.5])
    assert lc.lr_test(plain, fit).pvalue == 1
    # Held away from the mean, the intercept calls for a standard deviation that the fit has no slope towards.
    rows = lambda eta: poisson_rows(frame["y"].to_numpy(), eta)  # noqa: E731
    best = max(marginal_loglik(rows, np.full(8, 2.0), each, frame["g"]) for each in np.linspace(0.8, 1.5, 141))
    assert_allclose(fit.test(**{"mu.Intercept": 2}).statistic, 2 * (fit.loglik - best), atol=1e-4)


def normal_height(y, design, g):
    """The greatest log-likelihood over a fine grid of the variances' ratio, by generalised least squares."""
    sizes, table = np.bincount(g), np.column_stack([design, y])
    means, ratios = pd.DataFrame(table).groupby(g).mean().to_numpy(), np.r_[0, np.geomspace(1e-3, 1e4, 3000)][:, None]
    within = table - means[g]
    products = within.T @ within + np.einsum("rg,gi,gj->rij", sizes / (1 + ratios * sizes), means, means)
    squares = 1 / np.linalg.inv(products)[:, -1, -1]
    return max(-len(y) / 2 * (np.log(2 * np.pi * squares / len(y)) + 1) - np.log1p(ratios * sizes).sum(axis=1) / 2)


def test_a_slope_between_clusters_does_not_hide_the_one_within():
    rng, g = np.random.default_rng(0), np.arange(200) // 10
    centres = rng.normal(0, 4, 20)[g]
    x = centres + rng.normal(size=200)
    y = 1.5 * centres + 0.7 * (x - centres) + rng.normal(0, 0.5, 200)
    fit = lc.fit(lc.Normal(), FORMULA, data={"y": y, "x": x, "g": g})
    assert_allclose(fit.loglik, normal_height(y, np.c_[np.ones(200), x], g), atol=1e-4)


@pytest.mark.parametrize("seed", [90, 92, 135, 280, 318, 705, 830, 1447])
def test_uneven_clusters_with_two_maxima(seed):
    rng = np.random.default_rng(seed)
    count = rng.integers(2, 9)
    sizes = rng.choice([1, 1, 2, 3, 10, 60], count) + 3 * (np.arange(count) == 0)
    g = np.arange(count).repeat(sizes)
    effects = rng.normal(0, rng.choice([0, 0.5, 1.5, 5]), count) * (sizes < 10 if seed % 2 else 1)
    x = rng.normal(size=len(g)) + rng.choice([0, 3, 10]) * rng.normal(size=count)[g]
    y, ones = x + effects[g] + rng.normal(size=len(g)), np.ones(len(g))
    fit = lc.fit(lc.Normal(), FORMULA, data={"y": y, "x": x, "g": g})
    assert_allclose(fit.loglik, normal_height(y, np.c_[ones, x], g), atol=1e-4)
    for end in fit.confint("mu.x")["mu.x"]:
        assert_allclose(2 * (fit.loglik - normal_height(y - end * x, ones, g)), stats.chi2.ppf(0.95, 1), atol=1e-3)


def test_one_normal_row_in_each_cluster_cannot_split_the_variance():
    frame = simulate([1] * 30, 1, normal)
    with pytest.raises(ValueError, match="cannot be told from sigma"):
        lc.fit(lc.Normal(), FORMULA, data=frame)
    fit = lc.fit(lc.Normal(sigma=0.6), FORMULA, data=frame)
    variance = np.polyfit(frame["x"], frame["y"], 1, full=True)[1][0] / 30
    assert_allclose(fit.params["mu.sd(g)"] ** 2, variance - 0.36, 1e-6)


@pytest.mark.parametrize(("model", "name"), [(lc.Pareto(), "shape"), (lc.Shifted(lc.Exponential()), "scale")])
def test_a_free_end_at_which_the_density_jumps_is_refused(model, name):
    with pytest.raises(ValueError, match="beside a random intercept it must be fixed"):
        lc.fit(model, np.exp(COUNTS["x"]), data=COUNTS, predictors={name: "~ 1 + (1 | g)"})


def test_a_family_is_not_taken_for_the_built_in_one_of_its_name():
    def logistic(x, mu, sigma):
        z = (x - mu) / sigma
        return -z - 2 * np.logaddexp(0, -z) - np.log(sigma)

    declare, frame = lc.family(params={"mu": lc.REAL, "sigma": lc.POSITIVE}), simulate([1] * 30, 1, normal)
    expected = lc.Likelihood(declare(logistic)(), FORMULA, data=frame)
    logistic.__name__ = "Normal"
    assert lc.Likelihood(declare(logistic)(), FORMULA, data=frame).names == expected.names


def test_a_blank_label_is_no_cluster():
    with pytest.raises(ValueError, match="g has the blank label"):
        lc.fit(lc.Poisson(), FORMULA, data=COUNTS.assign(g=COUNTS["g"].astype(str).replace("3", "")))


@pytest.mark.parametrize(("null", "df"), [("y ~ x", 1), ("y ~ (1 | g)", 1), ("y ~ 1", 2)])
def test_a_test_of_large_samples_of_repeated_rows(null, df):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(0, [2, 2, 8], (40_000, 3)), columns=["y", "x", "g"])
    small, large = (lc.fit(BINARY, formula, data=frame) for formula in (null, FORMULA))
    result = lc.lr_test(small, large)
    assert result.df == df
    assert_allclose(result.statistic, 2 * (large.loglik - small.loglik), atol=1e-6)


def test_the_test_of_no_clusters_halves_the_tail(counts):
    plain = lc.fit(lc.Poisson(), "y ~ x", data=COUNTS)
    statistic = 2 * (counts.loglik - plain.loglik)
    for test in lc.lr_test(plain, counts), counts.test(**{"mu.sd(g)": 0}):
        assert_allclose([test.statistic, test.pvalue], [statistic, stats.chi2.sf(statistic, 1) / 2], 1e-5)
    slope = lc.lr_test(lc.fit(lc.Poisson(), "y ~ (1 | g)", data=COUNTS), counts)
    assert (slope.df, slope.reference) == (1, "chi-squared")
    with pytest.raises(ValueError, match="not nested"):
        lc.lr_test(lc.fit(lc.Poisson(), "y ~ (1 | g)", data=COUNTS.assign(g=COUNTS["g"] // 2)), counts)


def test_clusters_that_all_agree_within_send_the_deviation_to_infinity():
    g = np.arange(6).repeat(2)
    with pytest.warns(lc.FitWarning, match="runs off"):
        fit = lc.fit(BINARY, "y ~ (1 | g)", data={"y": g % 2, "g": g})
    assert_allclose([*fit.params.values()], [np.nan, np.inf])
    assert_allclose(fit.loglik, 6 * np.log(0.5), 1e-10)
    low, high = fit.confint("p.sd(g)")["p.sd(g)"]
    height = marginal_loglik(lambda eta: logit_rows(g % 2, eta), 0 * g, low, g)
    assert_allclose([2 * (fit.loglik - height), high], [stats.chi2.ppf(0.95, 1), np.inf], 1e-4)


@pytest.mark.parametrize(("mean", "rows"), [(1e6, 1), (1e9, 1), (200, 10_000)])
def test_clusters_with_huge_totals_have_the_errors_of_a_normal_sample(mean, rows):
    effects, g = np.linspace(-1.5, 1.5, 10), np.arange(10).repeat(rows)
    y = np.random.default_rng(0).poisson(mean * np.exp(effects[g]))
    fit = lc.fit(lc.Poisson(), "y ~ (1 | g)", data={"y": y, "g": g})
    deviation = np.log(np.bincount(g, y)).std()
    assert_allclose([*fit.se.values()], deviation / np.sqrt([10, 20]), 1e-4)


@pytest.mark.parametrize("deviation", [1e5, 1e7])
def test_pairs_that_disagree_go_on_losing_under_a_vast_deviation(deviation):
    fit = lc.fit(BINARY, "y ~ (1 | g)", data={"y": [0, 1] * 3, "g": np.arange(3).repeat(2)})
    height = fit.likelihood.loglik(**{"p.Intercept": 0, "p.sd(g)": deviation})
    assert_allclose(height, 3 * stats.norm.logpdf(0, 0, deviation), atol=1e-6)  # a logistic density integrates to 1


def test_predictions(counts):
    intercept, slope, deviation = counts.params.values()
    typical, mode = np.exp(intercept + slope), counts.random_effects().loc[3, "mode"]
    assert_allclose(counts.predict({"x": 1}), typical)
    assert_allclose(counts.predict({"x": 1, "g": [3, 99]}), typical * np.exp([mode, 0]))
    assert_allclose(counts.predict({"x": 1, "g": 3}, marginal=True), typical * np.exp(deviation**2 / 2), 1e-10)
    assert_allclose(counts.residuals("response"), COUNTS["y"] - counts.predict(COUNTS))
    assert_allclose(counts.distribution.mean(), counts.predict())
    band = counts.predict({"x": 0}, interval="confidence")
    assert_allclose(band[["low", "high"]], np.exp([counts.confint()["mu.Intercept"]]), 1e-5)
    with pytest.raises(ValueError, match="effect of 0"):
        counts.predict(interval="confidence")
    with pytest.raises(ValueError, match="labels such as '3'"):
        counts.predict({"x": 1, "g": "3"})


def test_a_derived_interval_of_the_variance_is_the_square_of_the_deviations(counts):
    variance = counts.derive(lambda m: m.parameters["mu.sd(g)"] ** 2)
    assert_allclose(variance.confint(), np.square(counts.confint()["mu.sd(g)"]), 1e-5)


@pytest.mark.parametrize("resample", ["parametric", "cases"])
def test_the_bootstrap_draws_clusters(resample):
    frame = simulate([6] * 30, 2, normal)
    fit, means = lc.fit(lc.Normal(), "y ~ (1 | g)", data=frame), frame.groupby("g")["y"].mean()
    ends = fit.confint("mu.Intercept", method="bootstrap", resample=resample, n_resamples=399, rng=1)["mu.Intercept"]
    assert_allclose(np.diff(ends), 2 * 1.96 * means.std(ddof=0) / 30**0.5, 0.15)


def test_batches_groups_and_pickles_agree_with_one_fit(counts):
    other = COUNTS.assign(y=COUNTS["y"].to_numpy()[::-1])
    second = lc.fit(lc.Poisson(), FORMULA, data=other)
    rows = lc.fit_many(
        lc.Poisson(), np.array([COUNTS["y"], other["y"]]), data=COUNTS, predictors={"mu": "~ x + (1 | g)"}
    )
    groups = lc.fit_many(lc.Poisson(), FORMULA, data=pd.concat([COUNTS.assign(k=0), other.assign(k=1)]), by="k")
    for fits in rows, groups, pickle.loads(pickle.dumps(rows)):
        assert_allclose(fits.loglik, [counts.loglik, second.loglik], 0, 1e-7)
        assert_allclose(np.array(fits.confint()["mu.x"])[:, 1], second.confint()["mu.x"], atol=1e-5)
        assert_allclose(fits[1].random_effects(), second.random_effects(), atol=1e-6)


@pytest.mark.parametrize(
    ("terms", "cause"),
    [
        ("(x | g)", "random slope"),
        ("(1 + x | g)", "random slope"),
        ("(1 + x || g)", "random slope"),
        ("(1 | g) + (1 | x)", "second grouping"),
        ("(1 | g/x)", "second grouping"),
        ("x * (1 | g)", "random intercept"),
        ("(1 | pen)", "pen"),
    ],
)
def test_what_is_not_supported_is_named(terms, cause):
    with pytest.raises(ValueError, match=cause):
        lc.fit(lc.Poisson(), f"y ~ {terms}", data=COUNTS)


def test_what_needs_independent_rows_is_refused(counts):
    for call in counts.robust, counts.gof, lambda: counts.confint(method="rstar"):
        with pytest.raises(ValueError, match="independent rows"):
            call()
    with pytest.raises(ValueError, match="expected information"):
        counts.confint(method="score")
    with pytest.raises(ValueError, match="covers it"):
        lc.fit(lc.Poisson(), FORMULA, data=COUNTS, links={"mu": "identity"})


def test_the_plot_ranks_the_effects(counts):
    ax = lc.plot.random_effects(counts)
    effects = counts.random_effects().sort_values("mode")
    assert_allclose(ax.lines[-1].get_xdata(), effects["mode"])
    assert [each.get_text() for each in ax.get_yticklabels()] == [str(each) for each in effects.index]
