"""What the plots of a fit beside its sample draw, against SciPy and hand calculation."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import likecore as lc
from tests.support.figures import drawn

RNG = np.random.default_rng(6)
X, TIMES, LIMITS = RNG.normal(size=40), RNG.weibull(1.5, 40), RNG.uniform(0, 2, 40)
LIVES = lc.Censored.right(np.minimum(TIMES, LIMITS), TIMES <= LIMITS)
HAZEN = (np.arange(40) + 0.5) / 40


def points(ax):
    return next(line for line in ax.lines if line.get_marker() == "o").get_xydata().T


def band(ax, x):
    corners = ax.collections[0].get_paths()[0].vertices
    heights = corners[np.isclose(corners[:, 0], x), 1]
    return heights.min(), heights.max()


def level_at(ax, label, x):
    """Of a survival curve, just after x."""
    across, up = drawn(ax, label)
    return up[across.searchsorted(x, "right") - 1]


def test_four_views_of_a_sample():
    density, function, quantiles, probabilities = lc.plot.diagnostics(lc.fit(lc.Normal(), X), level=0.9).flat
    law = stats.norm(X.mean(), X.std())
    heights, edges, _ = density.patches[0].get_data()
    assert_allclose(heights, np.histogram(X, edges, density=True)[0])
    assert_allclose(drawn(density, "fitted")[1], law.pdf(drawn(density, "fitted")[0]))
    assert_allclose(level_at(function, "empirical", X), stats.rankdata(X) / 40)
    assert_allclose(points(quantiles), [law.ppf(HAZEN), np.sort(X)])
    assert_allclose(points(probabilities), [law.cdf(np.sort(X)), HAZEN])
    for rank in (1, 7, 40):
        assert_allclose(band(quantiles, law.ppf(HAZEN[rank - 1])), law.ppf(stats.beta(rank, 41 - rank).interval(0.9)))


def test_counts_from_a_table():
    ax = lc.plot.diagnostics(lc.fit(lc.Poisson(), lc.datasets.horse_kicks()))[0, 0]
    assert_allclose(ax.patches[0].get_data()[0] * 200, [109, 65, 22, 3, 1])
    assert_allclose(drawn(ax, "fitted"), [np.arange(5), stats.poisson.pmf(np.arange(5), 0.61)])


def test_bins_keep_their_edges():
    fit = lc.fit(lc.Exponential(), lc.Censored([0, 1, 2, 4], [1, 2, 4, np.inf], counts=[40, 30, 20, 10]))
    heights, edges, _ = lc.plot.diagnostics(fit)[0, 0].patches[0].get_data()
    assert_allclose([*heights, *edges], [0.4, 0.3, 0.1, 0, 1, 2, 4])


def test_what_lies_below_a_detection_limit_has_no_bar():
    fit = lc.fit(lc.Normal(), lc.Censored.left(np.maximum(X, 0), X > 0))
    density, function = lc.plot.diagnostics(fit)[0]
    heights, edges, _ = density.patches[0].get_data()
    assert heights @ np.diff(edges) == pytest.approx(np.mean(X > 0))
    assert_allclose(drawn(function, "Turnbull")[:, 0], [0, np.mean(X <= 0)])


def test_one_value_has_a_bar():
    heights, edges, _ = lc.plot.diagnostics(lc.fit(lc.Normal(sigma=1), [0.3]))[0, 0].patches[0].get_data()
    assert heights @ np.diff(edges) == pytest.approx(1)


def test_a_regression_draws_its_residuals_on_the_axes_given():
    fit = lc.fit(lc.Normal(), TIMES, data={"x": X}, predictors={"mu": "~ x"})
    axes = plt.subplots(1, 4)[1]
    lc.plot.diagnostics(fit, axes=axes)
    line = np.polyval(np.polyfit(X, TIMES, 1), X)
    assert_allclose(points(axes[0]), [line, stats.zscore(TIMES - line)])
    assert_allclose(points(axes[2]), [stats.norm.ppf(HAZEN), np.sort(stats.zscore(TIMES - line))])


def test_each_count_of_a_weighted_row_draws_its_own_residual():
    fit = lc.fit(lc.Poisson(), [0, 1, 2, 3], freq_weights=[9, 8, 7, 6], exposure=[1, 1, 2, 2])
    assert len(set(points(lc.plot.diagnostics(fit)[0, 0])[1])) == 30


def test_fits_over_kaplan_meier():
    fit = lc.fit(lc.Weibull(), LIVES)
    ax = lc.plot.survival(fit, lc.fit(lc.LogNormal(), LIVES), labels=["one", "other"])
    estimate = stats.ecdf(stats.CensoredData.right_censored(LIVES.lower, TIMES > LIMITS)).sf
    assert_allclose(level_at(ax, "Kaplan-Meier", LIVES.lower), estimate.evaluate(LIVES.lower))
    x, y = drawn(ax, "one")
    assert_allclose(y, stats.weibull_min.sf(x, fit.params["shape"], scale=fit.params["scale"]))


def test_delayed_entry_changes_who_is_at_risk():
    fit = lc.fit(lc.Exponential(), lc.Censored.right([2, 3, 5, 6, 7], [1, 1, 0, 1, 1], entry=[1, 1, 1, 2, 4]))
    ax = lc.plot.survival(fit)
    assert_allclose(level_at(ax, "Kaplan-Meier", [2, 3, 6, 7]), np.cumprod([2 / 3, 2 / 3, 1 / 2, 0]))
    x, y = drawn(ax, "Exponential()")
    assert_allclose(y, np.exp(-(x - 1) / 3.5))


def test_turnbulls_estimate_of_current_status_data_is_the_isotonic_regression():
    from scipy.optimize import isotonic_regression

    order, failed = np.argsort(LIMITS), TIMES <= LIMITS
    fit = lc.fit(lc.Weibull(), lc.Censored(np.where(failed, 0, LIMITS), np.where(failed, LIMITS, np.inf)))
    levels = level_at(lc.plot.survival(fit), "Turnbull", LIMITS[order])
    assert_allclose(1 - levels, isotonic_regression(failed[order]).x, atol=1e-4)


def test_a_regressions_survival_is_the_mean_of_its_rows():
    fit = lc.fit(lc.Exponential(), [1, 3, 4, 6, 8], data={"g": list("aabbb")}, predictors={"scale": "~ g"})
    x, y = drawn(lc.plot.survival(fit, labels=["mean"]), "mean")
    assert_allclose(y, 0.4 * np.exp(-x / 2) + 0.6 * np.exp(-x / 6))


def test_return_levels_of_an_exponential_follow_its_scale():
    fit = lc.fit(lc.Exponential(), TIMES)
    ax = lc.plot.return_levels(fit, periods=[10, 100], rate=3)
    assert_allclose(drawn(ax, "fitted"), [[10, 100], TIMES.mean() * np.log([30, 300])])
    ratios = TIMES.mean() * np.log(300) / np.array(band(ax, 100))
    assert_allclose(80 * (ratios - 1 - np.log(ratios)), stats.chi2.ppf(0.95, 1), rtol=1e-5)
    assert_allclose(drawn(ax, "observed"), [1 / (3 * (1 - HAZEN)), np.sort(TIMES)])


def test_return_levels_of_one_row_of_a_regression():
    fit = lc.fit(lc.Exponential(), [1, 3, 4, 6, 8], data={"g": list("aabbb")}, predictors={"scale": "~ g"})
    ax = lc.plot.return_levels(fit, periods=[10, 100], data={"g": "b"})
    assert_allclose(drawn(ax, "fitted")[1], 6 * np.log([10, 100]))
    with pytest.raises(ValueError, match="give one row"):
        lc.plot.return_levels(fit)


def test_refusals_give_the_cause():
    fit = lc.fit(lc.Weibull(), TIMES)
    with pytest.raises(ValueError, match="earliest entry"):
        lc.plot.survival(fit, lc.fit(lc.Weibull(), lc.Censored(TIMES, TIMES, entry=TIMES / 2)))
    with pytest.raises(ValueError, match="for one variable"):
        lc.plot.diagnostics(lc.fit(lc.Multinomial(), [3, 4]))
    with pytest.raises(ValueError, match="above 1"):
        lc.plot.return_levels(fit, periods=[1, 10])
    with pytest.raises(TypeError, match="4 matplotlib Axes"):
        lc.plot.diagnostics(fit, axes=plt.subplots(2)[1])


def test_the_names_of_clusters_do_not_overlap():
    data = {"y": np.repeat(X, 2) + np.tile([-0.3, 0.3], 40), "pen": np.repeat(np.arange(40), 2)}
    _, ax = plt.subplots(figsize=(6, 3.5))
    lc.plot.random_effects(lc.fit(lc.Normal(), "y ~ 1 + (1 | pen)", data=data), ax=ax)
    row = np.diff(ax.transData.transform([(0, 1), (0, 2)])[:, 1]).item() * 72 / ax.figure.dpi
    assert all(0.9 * row < label.get_fontsize() < 1.05 * row for label in ax.get_yticklabels())


def test_each_group_is_drawn_over_its_own_estimate():
    fits = lc.fit_many(lc.Exponential(), [1, 2, 3, 4, 8], by=list("aaabb"))
    ax = lc.plot.survival(*fits, labels=["a", "b"])
    first, first_steps, second, second_steps = ax.get_lines()
    assert_allclose(second.get_ydata(), np.exp(-second.get_xdata() / 6))
    assert_allclose(np.unique(first_steps.get_ydata()), [0, 1 / 3, 2 / 3, 1])
    assert_allclose(np.unique(second_steps.get_ydata()), [0, 1 / 2, 1])
    assert first.get_color() == first_steps.get_color() != second.get_color() == second_steps.get_color()


def test_a_group_is_not_cut_to_the_support_of_the_first():
    ax = lc.plot.survival(*lc.fit_many(lc.Uniform(), [[1, 2, 3], [5, 7, 9]]), labels=["a", "b"])
    x, y = drawn(ax, "b")
    assert (x.min(), x.max()) == (1, 9)
    assert_allclose(y, np.clip((9 - x) / 4, 0, 1), atol=1e-12)


@pytest.mark.parametrize("rows", [100, 1000, 1001])
def test_no_running_mean_is_of_one_row(rows):
    x, errors = np.arange(rows), np.resize([1.0, -1.0], rows)
    fit = lc.fit(lc.Normal(), x + errors, predictors="~ x", data={"x": x})
    [residuals] = [ax for ax in np.ravel(lc.plot.diagnostics(fit)) if ax.get_title() == "Residuals"]
    means = [line.get_ydata() for line in residuals.get_lines() if 2 < len(line.get_ydata()) < rows]
    assert abs(np.concatenate(means)).max() < 0.2
