"""Firth's and Cox and Reid's penalties, against closed forms and criteria written in NumPy."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

import likecore as lc

BINARY = lc.Binomial(trials=1)
SEPARATED = {"y": [0, 0, 0, 0, 1, 1, 1, 1], "x": [1.0, 2, 3, 4, 6, 7, 8, 12], "z": [0.3, -1, 2, 0.5, 1, -2, 0.1, 0.7]}
COUNTS = {"y": [12, 31, 18, 9, 25, 22, 41, 28, 66, 19, 52, 35], "x": [0.1 * k for k in range(12)]}


def maximize(criterion, start):
    options = {"xatol": 1e-9, "fatol": 1e-13, "maxfev": 5000}
    found = optimize.minimize(lambda point: -criterion(point), start, method="Nelder-Mead", options=options)
    return found.x, -found.fun


def half_log_determinant(design, weights):
    return np.linalg.slogdet(design.T * weights @ design)[1] / 2


def firth_logistic(y, design):
    def criterion(coefficients):
        p = special.expit(design @ coefficients)
        return stats.bernoulli.logpmf(y, p).sum() + half_log_determinant(design, p * (1 - p))

    return criterion


def design_of(data, *names):
    return np.column_stack([np.ones(len(data["y"])), *(data[name] for name in names)])


@pytest.mark.parametrize(
    ("model", "x", "name", "expected"),
    [
        (lc.Binomial(trials=10), [0], "p", 0.5 / 11),
        (lc.Binomial(trials=10), [10, 10], "p", 20.5 / 21),
        (lc.Poisson(), [0, 0, 0], "mu", 0.5 / 3),
        (lc.Multinomial(), [3, 0, 7], "p", np.array([3.5, 0.5, 7.5]) / 11.5),
    ],
)
def test_firths_penalty_adds_a_half_to_each_count(model, x, name, expected):
    fit = lc.fit(model, x, penalty="firth")
    assert fit.status == "converged"
    assert_allclose(fit.params[name], expected, rtol=1e-6)


def test_a_separated_logistic_regression_has_a_finite_maximum_and_profile():
    design = design_of(SEPARATED, "x", "z")
    criterion = firth_logistic(SEPARATED["y"], design)
    point, height = maximize(criterion, np.zeros(3))
    fit = lc.fit(BINARY, "y ~ x + z", data=SEPARATED, penalty="firth")
    assert_allclose([*fit.params.values(), fit.loglik], [*point, height], atol=1e-6)
    p = special.expit(design @ point)
    assert_allclose(fit.cov, np.linalg.inv(design.T * p * (1 - p) @ design), rtol=1e-5)
    assert_allclose(fit.aic, 6 - 2 * stats.bernoulli.logpmf(SEPARATED["y"], p).sum(), rtol=1e-6)

    def drop(slope):
        return height - maximize(lambda rest: criterion(np.array([rest[0], slope, rest[1]])), [-5 * slope, 0])[1]

    assert_allclose([2 * drop(end) for end in fit.confint("p.x")["p.x"]], stats.chi2.ppf(0.95, 1), rtol=1e-5)
    null = lc.fit(BINARY, "y ~ z", data=SEPARATED, penalty="firth")
    assert_allclose([fit.test(**{"p.x": 0}).statistic, lc.lr_test(null, fit).statistic], 2 * drop(0), rtol=1e-6)


@pytest.mark.parametrize(("origin", "unit"), [(2000, 1), (1.7e9, 3600), (0, 1e-9)])
def test_firths_tests_do_not_depend_on_a_covariates_origin_or_unit(origin, unit):
    moved = SEPARATED | {"x": origin + unit * np.array(SEPARATED["x"])}
    fits = [lc.fit(BINARY, "y ~ x + z", data=data, penalty="firth") for data in (SEPARATED, moved)]
    assert_allclose(fits[1].params["p.x"] * unit, fits[0].params["p.x"], rtol=1e-6)
    assert_allclose(*[[fit.aic, fit.test(**{"p.x": 0}).statistic] for fit in fits], rtol=1e-6)


def test_a_wide_factor_gets_a_half_in_each_cell():
    rng = np.random.default_rng(1)
    level = np.arange(3000) % 60
    y = rng.binomial(1, level / 70)
    fit = lc.fit(BINARY, "y ~ C(level)", data={"y": y, "level": level}, penalty="firth")
    assert_allclose(fit.predict({"level": np.arange(60)}), (np.bincount(level, y) + 0.5) / 51, rtol=1e-6)


@pytest.mark.parametrize("predictors", [{}, {"sigma": "~ 1"}])
def test_a_parameter_with_no_predictor_is_taken_on_its_link_scale(predictors):
    fit = lc.fit(lc.Normal(), "z ~ x", data=SEPARATED, predictors=predictors, penalty="firth")
    squares = np.linalg.lstsq(design_of(SEPARATED, "x"), SEPARATED["z"], rcond=None)[1][0]
    assert_allclose(fit.predict(kind="distribution").sigma, np.sqrt(squares / (8 + 2)), rtol=1e-6)


def test_firths_penalty_covers_several_predictors():
    y, design = np.array(COUNTS["y"]), design_of(COUNTS, "x")

    def criterion(point):
        shape, scale = np.exp(design @ point[:2]), np.exp(design @ point[2:])
        weights = [[shape**2 * special.polygamma(1, shape), shape], [shape, shape]]
        information = np.block([[design.T * each @ design for each in row] for row in weights])
        return stats.gamma.logpdf(y, shape, scale=scale).sum() + np.linalg.slogdet(information)[1] / 2

    fit = lc.fit(lc.Gamma(), "y ~ x", data=COUNTS, predictors={"shape": "~ x"}, penalty="firth")
    point, height = maximize(criterion, np.array(list(fit.params.values())) + 0.05)
    assert_allclose([*fit.params.values(), fit.loglik], [*point, height], atol=2e-6)


def test_cox_reid_is_reml():
    design, y = design_of(COUNTS, "x"), np.array(COUNTS["y"])
    (coefficients, (squares,)), null = np.linalg.lstsq(design, y, rcond=None)[:2], 12 * y.var()
    fit = lc.fit(lc.Normal(), "y ~ x", data=COUNTS, penalty="cox-reid")
    sigma = np.sqrt(squares / 10)
    assert_allclose(list(fit.params.values()), [*coefficients, sigma], rtol=1e-7)
    errors = sigma * np.sqrt([*np.diag(np.linalg.inv(design.T @ design)), 1 / 20])
    assert_allclose(list(fit.se.values()), errors, rtol=1e-5)
    assert_allclose(fit.test(**{"mu.x": 0}).statistic, 10 * np.log(null / squares), rtol=1e-7)


def test_cox_reid_gives_the_unbiased_covariance():
    x = np.random.default_rng(2).normal(size=(7, 3))
    assert_allclose(lc.fit(lc.MultivariateNormal(), x, penalty="cox-reid").params["cov"], np.cov(x.T), atol=1e-6)


def test_cox_reid_profiles_the_mean_out_before_it_adjusts():
    y, design, exposure = np.array(COUNTS["y"]), design_of(COUNTS, "x"), np.linspace(0.5, 2, 12) ** 2

    def adjusted(dispersion):
        def loglik(point):
            mu = exposure * np.exp(design @ point)
            return stats.nbinom.logpmf(y, 1 / dispersion, 1 / (1 + dispersion * mu)).sum()

        point, height = maximize(loglik, [3, 0])
        mu = exposure * np.exp(design @ point)
        return height - half_log_determinant(design, mu / (1 + dispersion * mu))

    best = optimize.minimize_scalar(lambda value: -adjusted(value), bounds=(0.01, 2), options={"xatol": 1e-6})
    fit = lc.fit(lc.NegativeBinomial(), "y ~ x", data=COUNTS, exposure=exposure, penalty="cox-reid")
    assert_allclose([fit.params["dispersion"], fit.loglik], [best.x, -best.fun], atol=2e-5)


def test_cox_reid_where_the_plain_likelihood_is_straight_at_the_peak():
    data, exposure = {"y": [0, 5, 7, 1, 3, 1], "x": [0, 1] * 3}, [1.0389, 1.8874, 1.9121, 0.5891, 1.3764, 0.7971]
    fit = lc.fit(lc.NegativeBinomial(), "y ~ x", data=data, exposure=exposure, penalty="cox-reid")
    assert_allclose(fit.params["dispersion"], 0.2140638658, atol=2e-7)  # by mpmath


def test_under_cox_reid_a_group_of_zeros_leaves_the_dispersion_of_the_rest():
    data = {"y": [0, 0, 0, 5, 19, 2], "arm": [0, 0, 0, 1, 1, 1]}
    with pytest.warns(lc.FitWarning, match="runs off"):
        fit = lc.fit(lc.NegativeBinomial(), "y ~ arm", data=data, penalty="cox-reid")
    rest = lc.fit(lc.NegativeBinomial(), data["y"][3:], penalty="cox-reid")
    assert fit.params["mu.arm"] == np.inf
    assert_allclose(fit.params["dispersion"], rest.params["dispersion"], rtol=1e-5)


def test_cox_reid_has_a_boundary():
    fit = lc.fit(lc.NegativeBinomial(), [3, 4, 3, 4, 5], penalty="cox-reid")
    assert (fit.status, fit.params["dispersion"]) == ("boundary", 0)


def test_the_penalty_does_not_grow_with_the_weights():
    fit = lc.fit(lc.Poisson(), [0, 4], freq_weights=[0.1, 0.1], penalty="firth")
    assert_allclose(fit.params["mu"], (0.4 + 0.5) / 0.2, rtol=1e-6)


def test_batches_pickles_and_the_bootstrap_keep_the_penalty():
    cells, options = np.array([[0, 3], [8, 8]]), {"data": {"arm": [0, 1]}, "predictors": {"p": "~ arm"}}
    fits = pickle.loads(pickle.dumps(lc.fit_many(lc.Binomial(trials=8), cells, penalty="firth", **options)))
    assert_allclose(fits.params["p.arm"], np.diff(np.log((cells + 0.5) / (8.5 - cells)))[:, 0], atol=1e-6)
    assert_allclose(fits.confint()["p.arm"][1][0], fits[0].confint()["p.arm"][1])
    low, _ = lc.fit(lc.Poisson(), [0, 0, 1], penalty="firth").confint(method="bootstrap", n_resamples=199, rng=1)["mu"]
    assert_allclose(low, 0.5 / 3, rtol=1e-6)


def test_a_penalised_fit_says_so_and_does_not_mix():
    plain, firth = (lc.fit(lc.Poisson(), "y ~ x", data=COUNTS, penalty=penalty) for penalty in (None, "firth"))
    shown = firth, firth.summary(), firth.test(**{"mu.x": 0}), firth._repr_html_(), lc.compare(firth)["model"][0]
    assert all("Firth" in str(each) for each in (*shown, firth.likelihood))
    for mix in lc.lr_test, lc.compare:
        with pytest.raises(ValueError, match="no penalty"):
            mix(plain, firth)


@pytest.mark.parametrize(
    ("model", "x", "penalty", "cause"),
    [
        (lc.Poisson(), [1, 2], "ridge", "penalty must be"),
        (lc.Weibull(), lc.Censored.right([1, 2, 3], event=[1, 1, 0]), "firth", "expected information"),
        (lc.Mixture([lc.Poisson(), lc.Poisson()]), [1, 2, 30], "firth", "mixtures"),
        (lc.Uniform(), [1, 2, 3], "cox-reid", "end of the support"),
        (lc.Multinomial(), [1] * 50, "firth", "the limit is 40"),
    ],
)
def test_refusals(model, x, penalty, cause):
    with pytest.raises(ValueError, match=cause):
        lc.fit(model, x, penalty=penalty)


def test_a_ratio_of_families_names_its_penalty():
    for fit, y in (lc.fit, COUNTS["y"]), (lc.fit_many, [COUNTS["y"]] * 2):
        pair = (fit(model, y, penalty="cox-reid") for model in (lc.Poisson(), lc.NegativeBinomial()))
        assert "Cox and Reid" in lc.lr_test(*pair).name


def test_a_nearly_flat_peak_of_firths_criterion_is_a_maximum():
    x = [-1.81, -1.75, -1.42, -0.74, -0.65, -0.63, -0.33, -0.1, -0.02, 0.01, 0.04, 0.06, 0.15, 0.2, 0.54, 0.56, 1.04]
    design = np.c_[np.ones(20), [*x, 1.29, 1.34, 2.22]]
    fit = lc.fit(lc.NegativeBinomial(dispersion=0.5), np.zeros(20), predictors={"mu": design}, penalty="firth")

    def cost(point):
        means = np.exp(design @ point)
        return 2 * np.log1p(means / 2).sum() - np.linalg.slogdet(design.T * means / (1 + means / 2) @ design)[1] / 2

    assert fit.loglik == pytest.approx(-optimize.minimize(cost, [-3, 0]).fun, abs=1e-7)


def test_firths_penalty_refuses_a_null_on_an_edge():
    fit = lc.fit(lc.NegativeBinomial(), [3, 4, 3, 4, 5], penalty="firth")
    with pytest.raises(ValueError, match="infinite on an edge"):
        fit.test(dispersion=0)
    with pytest.raises(ValueError, match="infinite on an edge"):
        fit.derive(lambda d: d.dispersion + 1).test(1)


def test_firths_error_of_a_shape_has_no_unit():
    x = 40 * stats.genextreme.rvs(-0.1, size=50, random_state=1)
    fit = lc.fit(lc.GEV(), x, penalty="firth")
    assert_allclose(fit.cov, lc.Likelihood(lc.GEV(), x).cramer_rao(**fit.params), rtol=1e-6)


def test_under_cox_reid_every_group_of_zeros_runs_off():
    counts = np.c_[np.zeros((60, 3)), 1 + np.random.default_rng(0).negative_binomial(3, 0.25, (60, 3))]
    design = {"data": {"arm": [0, 0, 0, 1, 1, 1]}, "predictors": {"mu": "~ arm"}}
    with pytest.warns(lc.FitWarning):
        fits = lc.fit_many(lc.NegativeBinomial(), counts, penalty="cox-reid", **design)
    rest = lc.fit_many(lc.NegativeBinomial(), counts[:, 3:], penalty="cox-reid")
    assert (fits.params["mu.arm"] == np.inf).all()
    assert_allclose(fits.params["dispersion"], rest.params["dispersion"], atol=1e-5)


def test_cox_reids_profile_stays_level_on_the_way_to_a_limit():
    data = {"y": [0, 1, 0, 0, 0, 0, 0, 1, 0, 0], "batch": list("aaaabbbabb"), "arm": list("xxyyxxyxyy")}
    with pytest.warns(lc.FitWarning, match="runs off"):
        fit = lc.fit(lc.NegativeBinomial(), "y ~ batch + arm", data=data, penalty="cox-reid")
    # Only batch a, arm x is left: a Poisson mean of 2 / 3, whose logarithm has an information of 2.
    expected = stats.poisson.logpmf([0, 1, 1], 2 / 3).sum() - np.log(2) / 2
    assert_allclose(fit.likelihood.profile("mu.batch[T.b]", [-25, -28, -30, -40]).loglik, expected, 1e-7)


def test_a_sweeps_intervals_and_tests_keep_the_penalty():
    model, design = lc.Binomial(trials=3), {"data": {"x": np.linspace(-2, 2, 6)}, "predictors": {"p": "~ x"}}
    options = {"null": {"p.x": 0}, "alternative": "greater", "intervals": ["profile"], "tests": ["lr"]}
    grid, analysis = {"p.Intercept": 0, "p.x": 1, "n": 6}, lc.Analysis(model, penalty="firth")
    study = lc.sweep(model, grid, fit=analysis, reps=2, seed=1, keep=True, **design, **options)
    row, fit = study.replicates().iloc[1], lc.fit(model, study.dataset(0, 1), penalty="firth", **design)
    expected = [fit.params["p.x"], fit.confint()["p.x"][1], fit.test(alternative="greater", **{"p.x": 0}).pvalue]
    assert_allclose(row[["p.x", "p.x_profile_high", "p.x_lr_pvalue"]].tolist(), expected, rtol=1e-6)


def test_a_tiny_sample_gets_the_higher_of_firths_two_peaks_in_a_batch_too():
    columns = [
        [0.54, -0.16, 0.04, 0.09, 0.17, 0.73, 1.41, 0.23],
        [0.5, -0.9, -0.98, 1.16, 1.04, 0.51, -1.09, -0.57],
        [1.47, -1.15, 0.22, 0.03, 0.11, 1.16, -0.18, -0.4],
    ]
    y, design = [0, 1, 0, 0, 1, 1, 1, 1], np.column_stack([np.ones(8), *columns])
    lower, higher = (maximize(firth_logistic(y, design), start)[1] for start in (np.zeros(4), [-1.0, 9.0, 0.0, -3.0]))
    assert higher > lower + 0.01
    assert_allclose(lc.fit_many(BINARY, [y] * 16, predictors={"p": design}, penalty="firth").loglik, higher, atol=1e-7)
