"""Maxima at kinks and ends of the support, with covariates and censoring, against linear programmes and SciPy."""

import pickle
from itertools import combinations

import numpy as np
import pytest
from numpy import inf
from numpy.testing import assert_allclose
from scipy import optimize, stats
from scipy.spatial import ConvexHull

import likecore as lc

pytestmark = pytest.mark.filterwarnings("ignore::likecore.FitWarning")


def design_of(rng, rows=60, columns=3):
    return np.column_stack([np.ones(rows), rng.normal(size=(rows, columns - 1))])


def estimates(fit):
    return np.array(list(fit.params.values()))


def least_deviations(design, y, weights):
    """By the dual programme."""
    bounds = np.column_stack([-weights, weights])
    return -optimize.linprog(-y, A_eq=design.T, b_eq=np.zeros(design.shape[1]), bounds=bounds).fun


def highest_plane_below(design, y):
    return optimize.linprog(-design.sum(axis=0), A_ub=design, b_ub=y, bounds=(None, None)).x


def censored(rng, x, width):
    """Exact values, intervals, and tails on both sides."""
    kind, lower = rng.integers(0, 6, len(x)), x - width * rng.random(len(x))
    upper = np.select([kind < 3, kind == 3], [x, inf], lower + width)
    return np.select([kind < 3, kind == 4], [x, -inf], lower), upper


@pytest.mark.parametrize("seed", range(12))
def test_a_laplace_regression_solves_the_linear_programme_through_ties_and_weights(seed):
    rng = np.random.default_rng(seed)
    design = design_of(rng, 90, 2 + seed % 4)
    y, weights = design.sum(axis=1) + rng.laplace(size=90), rng.integers(1, 2 + seed % 3, 90).astype(float)
    if seed % 2:
        design, y = design.round(), y.round()
    fit = lc.fit(lc.Laplace(), y, predictors={"mu": design}, freq_weights=weights)
    assert fit.status == "boundary"
    assert_allclose(fit.params["sigma"], least_deviations(design, y, weights) / weights.sum(), rtol=1e-9)
    assert_allclose(fit.se["sigma"], fit.params["sigma"] / np.sqrt(weights.sum()), rtol=1e-7)


@pytest.mark.parametrize("outlier", [1e3, 1e8, 1e14])
def test_an_outlier_does_not_move_a_laplace_regression(outlier):
    rng = np.random.default_rng(1)
    design, y = design_of(rng), rng.laplace(size=60)
    near, far = (lc.fit(lc.Laplace(), [first, *y[1:]], predictors={"mu": design}) for first in (50, outlier))
    assert_allclose(estimates(far)[:3], estimates(near)[:3], atol=1e-9)


def test_a_laplace_regression_does_not_depend_on_its_covariates_origin():
    rng = np.random.default_rng(1)
    t, y = np.arange(61.0), rng.laplace(size=61)
    near, far = (lc.fit(lc.Laplace(), y, predictors={"mu": np.c_[np.ones(61), t + origin]}) for origin in (0, 1e6))
    assert_allclose(estimates(far)[1:], estimates(near)[1:], rtol=1e-7)


def test_each_level_of_a_factor_has_its_median():
    data = {"y": [1, 2, 4, 9, 3, 5, 6, 0, 7, 7, 10, 12], "g": list("aaaabbbccccc")}
    assert_allclose(estimates(lc.fit(lc.Laplace(), "y", data=data, predictors={"mu": "g"}))[:3], [3, 2, 4])


@pytest.mark.parametrize(
    ("model", "name"), [(lc.Laplace(), "mu"), (lc.Shifted(lc.Exponential()), "shift"), (lc.GEV(xi=-1), "mu")]
)
def test_values_on_a_plane_have_no_maximum(model, name):
    design = design_of(np.random.default_rng(1))
    assert lc.fit(model, design @ [1, 0.3, -2], predictors={name: design}).status == "no_mle"


def test_a_level_with_only_censored_values_has_no_maximum():
    groups = np.c_[np.ones(8), np.arange(8) < 5]
    data = lc.Censored.right([1, 2, 4, 5, 9, 3, 4, 6], groups[:, 1] == 1)
    assert lc.fit(lc.Laplace(), data, predictors={"mu": groups}).status == "no_mle"
    assert lc.fit(lc.Shifted(lc.Exponential()), data, predictors={"shift": groups}).status == "no_mle"


@pytest.mark.parametrize("seed", range(4))
def test_an_exponential_end_with_covariates_solves_the_linear_programme(seed):
    rng = np.random.default_rng(seed)
    design = design_of(rng)
    y = design @ [1, 0.5, -1] + rng.exponential(2, 60)
    plane = highest_plane_below(design, y)
    scale = np.mean(y - design @ plane)
    for model, x, name, expected in [
        (lc.Shifted(lc.Exponential()), y, "shift", [scale, *plane]),
        (lc.Shifted(lc.Weibull(shape=1)), y, "shift", [scale, *plane]),
        (lc.Pareto(), np.exp(y), "scale", [1 / scale, *plane]),
        (lc.GEV(xi=-1), -y, "mu", [*(-plane - [scale, 0, 0]), scale]),
        (lc.GeneralizedPareto(xi=-1), np.exp(-y), "sigma", -plane),
    ]:
        fit = lc.fit(model, x, predictors={name: design})
        assert fit.status == "boundary"
        assert_allclose(estimates(fit), expected, rtol=1e-8)
        assert_allclose(fit.distribution.logpdf(x).sum(), fit.loglik)


def test_a_shape_fixed_at_minus_1_ends_at_the_greatest_value():
    x = np.array([3, 4.5, 5, 7, 8.5])
    assert_allclose(estimates(lc.fit(lc.GeneralizedPareto(xi=-1, threshold=2), x)), [6.5])
    assert_allclose(estimates(lc.fit(lc.GEV(xi=-1), x)), [5.6, 2.9])
    assert_allclose(estimates(lc.fit(lc.GEV(mu=5, xi=-1), x)), [3.5])


LAWS = {
    "Laplace": (lc.Laplace(), "mu", lambda p, design: stats.laplace(design @ p[:-1], p[-1])),
    "shifted": (lc.Shifted(lc.Exponential()), "shift", lambda p, design: stats.expon(design @ p[1:], p[0])),
    "GEV": (lc.GEV(xi=-1), "mu", lambda p, design: stats.genextreme(1, design @ p[:-1], p[-1])),
    "uniform": (lc.Uniform(), "high", lambda p, design: stats.uniform(p[0], design @ p[1:] - p[0])),
}


@pytest.mark.parametrize("columns", [1, 2])
@pytest.mark.parametrize("name", LAWS)
def test_no_point_near_a_censored_fit_is_higher(name, columns):
    """The likelihoods are concave, or nearly so, so there is none farther off either."""
    model, parameter, law = LAWS[name]
    for seed in range(5):
        rng = np.random.default_rng(seed)
        design = design_of(rng, 40, columns)
        x = law(np.array([0.4, 4, 0.4] if columns == 2 else [0.4, 4]), design).rvs(random_state=rng)
        ends = censored(rng, x, 1.5)
        fit = lc.fit(model, lc.Censored(*ends), predictors={parameter: design} if columns > 1 else None)
        assert fit.status in ("boundary", "converged")
        steps = rng.normal(size=(columns + 1, 600)) * np.geomspace(1e-12, 0.1, 600)
        points = estimates(fit)[:, None] + steps
        with np.errstate(all="ignore"):
            near, (lower, upper) = law(points, design), (end[:, None] for end in ends)
            heights = np.where(lower == upper, near.logpdf(lower), np.log(near.cdf(upper) - near.cdf(lower))).sum(0)
        assert_allclose(np.nanmax(heights), fit.loglik, rtol=0, atol=1e-8)


def test_every_interval_censored_uniform_has_its_maximum():
    rng = np.random.default_rng(1)
    lower = 5 * rng.random((400, 100)) - 1.25 * rng.random((400, 100))
    lower, upper = np.maximum(lower, 0), np.minimum(lower + 1.25, 5)
    fits = lc.fit_many(lc.Uniform(low=0), lc.Censored(lower, upper))
    assert np.isin(fits.status, ["boundary", "converged"]).all()
    for high in np.linspace(4.5, 5.2, 15):
        heights = np.log(np.maximum(np.minimum(upper, high) - lower, 1e-300) / high).sum(axis=1)
        assert (heights <= fits.loglik + 1e-9).all()


@pytest.mark.parametrize("rows", [6, 12, 25])
def test_a_uniform_end_with_covariates_is_at_the_best_of_all_the_vertices(rows):
    rng = np.random.default_rng(rows)
    design = design_of(rng, rows)
    y = rng.random((40, rows)) * (design @ [5, 0.8, -0.5])
    fits = lc.fit_many(lc.Uniform(low=0), y, predictors={"high": design})
    triples = np.array(list(combinations(range(rows), 3)))
    for values, loglik in zip(y, fits.loglik, strict=True):
        ends = np.linalg.solve(design[triples], values[triples][..., None])[..., 0] @ design.T
        assert_allclose(loglik, -np.log(ends[(ends > values - 1e-10).all(axis=1)]).sum(axis=1).min(), rtol=1e-9)


def highest_regular_peak(design, y):
    """Each end is a facet of the data's hull. At a peak, both lie over the centroid with weights 1 / width."""
    hull = ConvexHull(np.column_stack([design[:, 1:], y]))
    slants = hull.equations[:, -2]
    ends = (-(design[:, 1:] @ hull.equations[:, :-2].T + hull.equations[:, -1]) / slants).T
    inverses = np.linalg.inv(design[hull.simplices])
    widths = ends[slants > 0][:, None] - ends[slants < 0]
    is_peak = widths.min(axis=-1) > 1e-9
    widths[~is_peak] = 1
    for pattern, facets in [("hlp,hpq->hlq", slants > 0), ("hlp,lpq->hlq", slants < 0)]:
        is_peak &= (np.einsum(pattern, 1 / widths @ design, inverses[facets]) > -1e-9).all(axis=-1)
    return -np.log(widths[is_peak]).sum(axis=-1).min()


@pytest.mark.filterwarnings("ignore::likecore.FitWarning")  # in many samples the ends only close in on a row
def test_two_ends_that_meet_at_a_row_are_no_estimate():
    rng = np.random.default_rng(304)
    design = np.column_stack([np.ones(30), rng.normal(size=(30, 3))])
    y = rng.random((300, 30)) + design @ [5, 0.4, 0.4, 0.4]
    fits = lc.fit_many(lc.Uniform(), y, predictors={"low": design, "high": design})
    found = fits.status == "boundary"
    excess = fits.loglik[found] - [highest_regular_peak(design, values) for values in y[found]]
    assert excess.max() < 1e-6
    assert np.mean(abs(excess) < 1e-6) > 0.98  # some have too many vertices to visit them all


def test_a_scale_may_have_covariates_too():
    rng = np.random.default_rng(1)
    design = design_of(rng, 80, 2)
    y = design @ [1, 0.5] + rng.exponential(np.exp(design @ [0, 0.4]))
    fit = lc.fit(lc.Shifted(lc.Exponential()), y, predictors={"scale": design, "shift": design})
    scales = np.exp(design @ estimates(fit)[:2])
    plane = optimize.linprog(-(1 / scales) @ design, A_ub=design, b_ub=y, bounds=(None, None)).x
    assert fit.status == "boundary"
    assert_allclose(estimates(fit)[2:], plane, rtol=1e-8)
    assert_allclose(((y - design @ plane) / scales - 1) @ design, 0, atol=1e-6)


def test_a_laplace_slope_has_its_profile_interval():
    rng = np.random.default_rng(1)
    design = design_of(rng)
    y, ones = design.sum(axis=1) + rng.laplace(size=60), np.ones(60)
    least = least_deviations(design, y, ones)
    for end in lc.fit(lc.Laplace(), y, predictors={"mu": design}).confint()["mu.2"]:
        deviance = 120 * np.log(least_deviations(design[:, :2], y - end * design[:, 2], ones) / least)
        assert_allclose(deviance, stats.chi2.ppf(0.95, 1), rtol=1e-5)


@pytest.mark.parametrize("unit", [1e-50, 1e-12, 1, 100, 1e20])
def test_a_laplace_interval_goes_past_a_level_top_in_any_unit(unit):
    y, design = np.array([1, 2, 4, 7, 11, 12, 14, 18]), np.column_stack([np.ones(8), np.arange(8) // 4])
    ones = np.ones(8)
    for end in lc.fit(lc.Laplace(), unit * y).confint()["mu"]:
        assert_allclose(16 * np.log(abs(y - end / unit).sum() / 41), stats.chi2.ppf(0.95, 1), rtol=1e-5)
    for end in lc.fit(lc.Laplace(), unit * y, predictors={"mu": design}).confint()["mu.1"]:
        deviance = 16 * np.log(least_deviations(design[:, :1], y - end / unit * design[:, 1], ones) / 17)
        assert_allclose(deviance, stats.chi2.ppf(0.95, 1), rtol=1e-5)


@pytest.mark.parametrize("formula", ["y ~ g", "y ~ 0 + g", "y ~ C(g, contr.sum)"])
def test_each_level_takes_the_midpoint_of_its_medians_in_any_coding(formula):
    data = {"y": [1, 2, 4, 7, 11, 12, 14, 18, -3, 40], "g": list("aaaabbbbcc")}
    assert_allclose(lc.fit(lc.Laplace(), formula, data=data).predict({"g": list("abc")}), [3, 13, 18.5])


@pytest.mark.parametrize(("sign", "censor"), [(1, lc.Censored.right), (-1, lc.Censored.left)])
def test_a_half_censored_laplace_is_level_only_up_to_its_censoring(sign, censor):
    fit = lc.fit(lc.Laplace(), censor(sign * np.array([1, 2, 3, 5, 5, 5]), [1, 1, 1, 0, 0, 0]))
    assert_allclose([*estimates(fit), fit.loglik], [4 * sign, 3, -3 * np.log(12) - 3])


def deviance_at(fit, law, lower, upper, mu):
    """Of a location, with SciPy's best scale."""

    def loss(log_scale):
        return -np.log(law.cdf(upper, mu, np.exp(log_scale)) - law.cdf(lower, mu, np.exp(log_scale))).sum()

    return 2 * (fit.loglik + optimize.minimize_scalar(loss, bounds=(-3, 3), options={"xatol": 1e-8}).fun)


def test_a_binned_laplace_takes_the_middle_of_its_level_top():
    y = np.array([1.0, 2, 5, 9])
    fit = lc.fit(lc.Laplace(), lc.Censored(y, y + 1))
    assert (fit.status, fit.params["mu"]) == ("boundary", pytest.approx(4))
    deviances = [deviance_at(fit, stats.laplace, y, y + 1, end) for end in fit.confint()["mu"]]
    assert_allclose(deviances, stats.chi2.ppf(0.95, 1), rtol=1e-5)


@pytest.mark.filterwarnings("ignore:no_mle")
@pytest.mark.parametrize(("model", "law"), [(lc.Laplace(), stats.laplace), (lc.Logistic(), stats.logistic)])
def test_two_neighbouring_classes_bound_a_location(model, law):
    y = np.repeat([3.0, 4], [3, 7])
    fit = lc.fit(model, lc.Censored(y, y + 1))
    deviances = [deviance_at(fit, law, y, y + 1, end) for end in fit.confint("mu")["mu"]]
    assert_allclose(deviances, stats.chi2.ppf(0.95, 1), rtol=1e-4)


@pytest.mark.parametrize("origin", [0, 1e5, 1.7e9])
def test_an_end_of_the_support_is_known_for_one_at_any_origin(origin):
    y, events = np.array([21.6, 13.2, 21.3, 19.1, 20.6, 21.2, 21.2, 20.1]), [1, 1, 1, 1, 1, 0, 1, 0]
    data, design = lc.Censored.right(origin + y, events), np.column_stack([np.ones(8), np.arange(8) // 4])
    assert_allclose(lc.fit(lc.Uniform(), data).confint("high")["high"][0] - origin, 21.6, rtol=1e-7)
    with pytest.warns(lc.FitWarning, match="chi-squared law does not hold"):
        ends = lc.fit(lc.Shifted(lc.Exponential()), data, predictors={"shift": design}).confint("shift.1")
    assert np.isnan(ends["shift.1"]).all()


def test_a_generalized_gamma_regression_is_a_maximum_only_above_both_of_its_limits():
    rng = np.random.default_rng(1)
    design = design_of(rng, 25, 2)
    logs = design @ [1, 0.5] + np.log(rng.exponential(size=(30, 25)))
    fits = lc.fit_many(lc.GeneralizedGamma(), np.exp(logs), predictors={"mu": design})
    assert set(fits.status) == {"converged", "no_mle"}
    for y, loglik in zip(logs[fits.status == "converged"], fits.loglik[fits.status == "converged"], strict=True):
        scale = min(np.mean(each - design @ highest_plane_below(design, each)) for each in (y, -y))
        assert loglik > -25 * (np.log(scale) + 1) - y.sum()


def test_a_quantile_of_a_laplace_has_its_profile_interval():
    x = stats.laplace.rvs(1, 2, 41, random_state=1)
    fit = lc.fit(lc.Laplace(), x)
    for end in fit.derive(lambda d: d.ppf(0.99)).confint():
        best = optimize.minimize_scalar(
            lambda sigma, end=end: -stats.laplace.logpdf(x, end + sigma * np.log(0.02), sigma).sum(),
            bounds=(0.5, 8),
            options={"xatol": 1e-10},
        )
        assert_allclose(2 * (fit.loglik + best.fun), stats.chi2.ppf(0.95, 1), rtol=1e-5)


def test_a_uniform_can_be_truncated():
    model = lc.Truncated(lc.Uniform(), low=3)
    assert repr(model) == "Truncated(Uniform(), low=3.0)"
    assert_allclose(model.fix(low=1, high=7).cdf([3, 4, 7]), [0, 0.25, 1])
    assert_allclose(model.fix(low=1, high=7, cut_high=5).mean(), 4)
    assert pickle.loads(pickle.dumps(model)) == model
    fit = lc.fit(model, [3.5, 4, 6, 7.5])
    assert fit.status == "boundary"
    assert_allclose([*estimates(fit), fit.loglik], [3.5, 7.5, -4 * np.log(4)])


@pytest.mark.parametrize("with_covariates", [False, True])
def test_the_gamma_is_on_the_edge_of_the_tweedie(with_covariates):
    rng = np.random.default_rng(1)
    design, x = design_of(rng, 60, 2), rng.weibull(2.5, 60)
    null, fit = (
        lc.fit(model, x, predictors={name: design} if with_covariates else None)
        for model, name in [(lc.Gamma(), "scale"), (lc.Tweedie(), "mu")]
    )
    test = lc.lr_test(null, fit)
    assert test.df == 1
    assert_allclose(test.pvalue, stats.chi2.sf(2 * (fit.loglik - null.loglik), 1) / 2)
    with pytest.raises(ValueError, match="not nested"):
        lc.lr_test(lc.fit(lc.Gamma(), x), lc.fit(lc.Tweedie(power=1.5), x))


def test_a_shape_below_minus_a_half_in_some_rows_draws_the_warning():
    design = np.column_stack([np.ones(600), np.arange(600) % 2])
    x = stats.genextreme.rvs(design @ [0, 0.7], size=(2, 600), random_state=1)
    for fit in (lc.fit(lc.GEV(), x[0], predictors={"xi": design}), lc.fit_many(lc.GEV(), x, predictors={"xi": design})):
        with pytest.warns(lc.FitWarning, match="xi is below -0.5"):
            fit.confint(method="wald")


def test_a_sweep_warns_once_of_a_true_shape_below_minus_a_half():
    with pytest.warns(lc.FitWarning, match="xi is below -0.5 in 1 of 2 scenarios") as caught:
        lc.sweep(lc.GEV(), {"mu": [0], "sigma": [1], "xi": [0, -0.7], "n": [30]}, reps=4, intervals=["wald"], seed=1)
    assert len(caught) == 1


def test_a_step_that_cannot_be_fitted_is_refused_with_its_cure():
    with pytest.raises(ValueError, match="is then a Uniform"):
        lc.fit(lc.Truncated(lc.GeneralizedPareto(xi=-1), low=1), [2, 3, 5])


def test_a_truncated_generalized_gamma_that_runs_off_has_no_maximum():
    rng = np.random.default_rng(1)
    model, x = lc.Truncated(lc.GeneralizedGamma(), low=0.1), np.sqrt(np.linspace(0.02, 1, 50))
    assert lc.fit(model, x, predictors={"mu": design_of(rng, 50, 2)}).reason == "monotone_likelihood"


@pytest.mark.parametrize("above", [1, 2, 3, 7])
@pytest.mark.parametrize("below", [1, 2, 4, 5, 11])
def test_a_uniform_over_two_classes_ends_within_its_level_top(below, above):
    counts = np.array([below, above])
    lower = np.repeat([1.0, 2.0], counts)
    fit = lc.fit(lc.Uniform(), lc.Censored(lower, lower + 1))  # any ends will do that share the mass as the counts do
    assert_allclose(fit.loglik, counts @ np.log(counts / counts.sum()))
    low, high = estimates(fit)
    assert 1 < low < 2 < high < 3
    assert_allclose((2 - low) / (high - 2), below / above, rtol=1e-5)
    assert np.isnan(list(fit.se.values())).all()


def test_a_uniform_does_not_turn_inside_out():
    lower = np.array([2, 2, 2, 1, 1, 1, 1, 1.0])
    data = lc.Censored(lower, lower + 1)
    for seed in range(12):
        design = design_of(np.random.default_rng(seed), 8)
        fit = lc.fit(lc.Uniform(), data, predictors={"high": design})
        assert fit.status == "no_mle" or (design @ estimates(fit)[1:] > fit.params["low"]).all()


@pytest.mark.parametrize("start", [None, {"low": -1, "high": 4}, {"low": 0.11, "high": 2.93}])
def test_a_kink_of_one_range_may_be_where_another_has_no_probability(start):
    lower = np.array([0, 1, 1, 2.0])
    assert_allclose(estimates(lc.fit(lc.Uniform(), lc.Censored(lower, lower + 1), start=start)), [0.5, 2.5])


def limit_of_groups(logs, groups):
    """As q rises, log x is its greatest value less an exponential, which has a mean for each group."""
    depths = [logs.max() - logs[groups == each] for each in np.unique(groups)]
    return -sum(len(each) * (np.log(each.mean()) + 1) for each in depths) - logs.sum()


def truncated_limit(logs, low):
    depths, reach = logs.max() - logs, logs.max() - np.log(low)
    rates = np.linspace(0.01, 10, 1000)
    return (len(logs) * np.log(rates / -np.expm1(-rates * reach)) - rates * depths.sum()).max() - logs.sum()


@pytest.mark.filterwarnings("ignore::likecore.FitWarning")
@pytest.mark.parametrize("feature", ["truncation", "sigma", "q"])
def test_a_generalised_gamma_peak_is_never_below_a_limit_that_it_must_approach(feature):
    rows, groups = np.random.default_rng(1).weibull(2, (30, 16)) + 0.01, np.arange(16) % 2
    if feature == "truncation":
        fits = lc.fit_many(lc.Truncated(lc.GeneralizedGamma(), low=0.01), rows)
        limits = [truncated_limit(each, 0.01) for each in np.log(rows)]
    else:
        fits = lc.fit_many(lc.GeneralizedGamma(), rows, predictors={feature: np.column_stack([np.ones(16), groups])})
        limits = [limit_of_groups(each, groups) for each in np.log(rows)]
    has_peak = fits.status == "converged"
    assert 3 < has_peak.sum() < 27
    assert (fits.loglik > limits)[has_peak].all()


def test_no_line_on_a_grid_is_a_better_end_for_a_censored_uniform():
    rng = np.random.default_rng(122)
    z = rng.normal(size=12)
    x = rng.random((300, 12)) * (5 + 0.4 * z)
    limits = rng.uniform(2, 5, x.shape)
    times, events = np.minimum(x, limits), x <= limits
    data, design = lc.Censored.right(times, events), np.column_stack([z**0, z])
    fits = lc.fit_many(lc.Uniform(low=0), data, predictors={"high": design})
    heights, share = np.geomspace(0.01, 30, 60), (z - z.min()) / np.ptp(z)
    ends = (heights[:, None, None] * share + heights[:, None] * (1 - share)).reshape(-1, 12)
    for time, event, loglik in zip(times, events, fits.loglik, strict=True):
        above = ends[(ends > time).all(axis=1)]
        assert np.log(np.where(event, 1, above - time) / above).sum(axis=1).max() <= loglik


def test_a_small_censored_uniform_regression_finds_a_narrow_higher_peak():
    rng = np.random.default_rng(204)
    z = rng.normal(size=rng.choice([4, 6, 8]))
    x = rng.uniform(z / 2, 4)
    limits = rng.permutation(x) + 0.3
    time, event = np.minimum(x, limits), x <= limits
    fit = lc.fit(lc.Uniform(), lc.Censored.right(time, event), predictors={"low": np.column_stack([z**0, z])})
    first, second = np.triu_indices(len(z), 1)  # the lower end passes through two rows
    slopes = (time[first] - time[second]) / (z[first] - z[second])
    low = time[first, None] + slopes[:, None] * (z - z[first, None]) - 1e-12
    high = np.linspace(time.max(), time.max() + 4, 400)[:, None, None]
    with np.errstate(all="ignore"):
        law = stats.uniform(low, high - low)
        highest = np.nanmax(np.where(event, law.logpdf(time), law.logsf(time)).sum(axis=-1))
    assert fit.loglik == pytest.approx(highest, abs=1e-3)


@pytest.mark.filterwarnings("ignore:xi is below")
@pytest.mark.parametrize(("model", "name"), [(lc.GEV(xi=-1), "mu"), (lc.GeneralizedPareto(xi=-1), "sigma")])
def test_the_slope_of_an_extreme_value_laws_end_has_no_chi_squared_interval_or_test(model, name):
    rng = np.random.default_rng(1)
    design = np.c_[np.ones(40), rng.normal(size=40)]
    y = -design.sum(axis=1) - rng.exponential(size=40)
    fit = lc.fit(model, y if name == "mu" else np.exp(y), predictors={name: design})
    with pytest.warns(lc.FitWarning, match="end of the support"):
        assert np.isnan(fit.confint()[f"{name}.1"]).all()
    with pytest.warns(lc.FitWarning, match="end of the support"):
        assert np.isnan(fit.test(**{f"{name}.1": -0.9}).pvalue)


def test_a_function_of_a_censored_uniform_regression_is_refused_where_its_region_is_not_convex():
    rng = np.random.default_rng(1)
    design = np.c_[np.ones(40), rng.normal(size=40)]
    lower = np.floor(8 * (design.sum(axis=1) + rng.exponential(size=40))) / 8
    fit = lc.fit(lc.Uniform(), lc.Censored(lower, lower + 1 / 8), predictors={"low": design})
    with pytest.warns(lc.FitWarning, match="not convex"):
        ends = fit.derive(lambda model: model.parameters["low.0"] + model.parameters["low.1"]).confint()
    assert np.isnan(ends).any()
