"""Links other than a parameter's own. Expected values are from closed forms and mpmath."""

import itertools
import pickle
import warnings

import mpmath
import numpy as np
import pytest
from scipy import optimize, special, stats

import likecore as lc

BINARY = lc.Binomial(trials=1)
LINKS = {
    "identity": lambda p: p,
    "log": np.log,
    "logit": special.logit,
    "probit": special.ndtri,
    "cloglog": lambda p: np.log(-np.log1p(-p)),
}
ARMS = {"y": [3, 11], "arm": [0, 1]}


def fit_quietly(*arguments, **options):
    with warnings.catch_warnings(action="ignore", category=lc.FitWarning):
        return lc.fit(*arguments, **options)


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("model", [lc.Binomial(20), lc.BetaBinomial(20, rho=0)], ids=repr)
def test_two_groups_get_their_own_proportions(model, link):
    fit = pickle.loads(pickle.dumps(lc.fit(model, "y ~ arm", data=ARMS, links={"p": link})))
    low, high = LINKS[link](np.array([0.15, 0.55]))
    assert list(fit.params.values()) == pytest.approx([low, high - low], rel=1e-8)
    slope = (LINKS[link](0.15 + 1e-6) - LINKS[link](0.15 - 1e-6)) / 2e-6
    assert fit.se["p.Intercept"] == pytest.approx(slope * np.sqrt(0.15 * 0.85 / 20), rel=1e-6)
    assert fit.predict({"arm": [1, 0]}) == pytest.approx([11, 3])
    assert fit.derive(lambda m: m.given({"arm": 0}).p).estimate == pytest.approx([0.15])
    table = stats.chi2_contingency([[3, 17], [11, 9]], correction=False)
    assert fit.test("score", **{"p.arm": 0}).statistic == pytest.approx(table.statistic)
    for null in lc.fit(model, [3, 11]), lc.fit(model, "y ~ 1", data=ARMS):
        assert lc.lr_test(null, fit).statistic == pytest.approx(fit.test(**{"p.arm": 0}).statistic)


@pytest.mark.parametrize("model", [BINARY, lc.BetaBinomial(1, rho=0)], ids=repr)
@pytest.mark.parametrize(
    ("link", "predictor"),
    [("probit", each) for each in (-500, -40, -9, -7, 0.3, 9, 40, 500)]
    + [("cloglog", each) for each in (-2000, -400, -30, -9, 0.3, 3.5, 6, 50)],
)
@pytest.mark.parametrize("y", [0, 1])
def test_far_tails(model, link, predictor, y):
    def loglik(eta):
        if link == "probit":
            return mpmath.log(mpmath.ncdf(eta if y else -eta))
        return mpmath.log(-mpmath.expm1(-mpmath.exp(eta))) if y else -mpmath.exp(eta)

    with mpmath.workdps(60):
        value, slope, curvature = map(float, mpmath.diffs(loglik, mpmath.mpf(predictor), 2))
    for x, design in ([y], [[1.0]]), ([y, 1 - y], [[1.0], [0.0]]):  # only the second sample suits the quick sums
        likelihood = lc.Likelihood(model, x, predictors={"p": design}, links={"p": link})
        rest = likelihood.loglik(**{"p.0": 0}) - float(loglik(0))
        at = {"p.0": predictor}
        assert likelihood.loglik(**at) == pytest.approx(value + rest, rel=1e-12, abs=1e-15)
        assert likelihood.score(**at)[0] == pytest.approx(slope, rel=1e-11, abs=1e-30)
        assert -likelihood.observed_information(**at).item() == pytest.approx(
            curvature, rel=1e-9, abs=1e-14 * slope**2 + 1e-30
        )


@pytest.mark.parametrize("link", ["probit", "cloglog", "log"])
def test_a_group_with_no_successes_gives_a_limit(link):
    fit = fit_quietly(lc.Binomial(20), "y ~ arm", data={"y": [3, 0], "arm": [0, 1]}, links={"p": link})
    assert list(fit.params.values()) == pytest.approx([LINKS[link](0.15), -np.inf], rel=1e-5)
    assert fit.loglik == pytest.approx(stats.binom.logpmf(3, 20, 0.15), abs=1e-5)
    assert fit.predict({"arm": [0, 1]}) == pytest.approx([3, 0], rel=1e-5)


def test_a_maximum_on_the_edge():
    """With the intercept at 0, the slope is the total count over the total dose."""
    data = {"y": [0, 0, 1, 5, 9], "dose": [0, 1, 2, 3, 4]}
    fit = lc.fit(lc.Poisson(), "y ~ dose", data=data, links={"mu": "identity"})
    assert fit.status == "boundary"
    assert "edge of what the identity link allows" in fit.message
    assert list(fit.params.values()) == pytest.approx([0, 1.5], abs=1e-8)
    assert np.isnan(list(fit.se.values())).all()
    assert fit.confint()["mu.Intercept"][0] == pytest.approx(0, abs=1e-8)
    assert fit.test(**{"mu.Intercept": 0}).statistic == pytest.approx(0, abs=1e-8)
    assert fit.test(**{"mu.Intercept": -1}).statistic == np.inf
    through_0 = lc.fit(lc.Poisson(), "y ~ 0 + dose", data=data, links={"mu": "identity"})
    assert (through_0.status, through_0.se["mu.dose"]) == ("converged", pytest.approx(np.sqrt(0.15)))
    with pytest.raises(ValueError, match=r"makes mu -1\.5 in the row at position 1"):
        fit.predict({"dose": [1, -1]})


def test_an_edge_beside_a_limit():
    data = {"y": [4, 10, 0], "group": list("abc")}
    fit = fit_quietly(lc.Binomial(10), "y ~ group", data=data, links={"p": "log"})
    assert list(fit.params.values()) == pytest.approx([np.log(0.4), -np.log(0.4), -np.inf], rel=1e-6)
    assert fit.predict() == pytest.approx([4, 10, 0], rel=1e-6)


def test_a_start_is_found_beside_an_offset():
    data = {"y": [2, 1, 30], "x": [0, 1, 0], "base": [0, -50, 0]}
    fit = lc.fit(lc.Poisson(), "y ~ x", data=data, offset="base", links={"mu": "identity"}, start={"mu.x": -9})
    assert list(fit.params.values()) == pytest.approx([16, 35])
    with pytest.raises(ValueError, match="no coefficients keep mu within range"):
        lc.fit(lc.Poisson(), [1, 2], predictors={"mu": [1, -1]}, links={"mu": "identity"})


@pytest.mark.parametrize(("model", "link"), [(lc.Poisson(), "identity"), (lc.Normal(sigma=1), "log")])
def test_exposure_multiplies_the_mean(model, link):
    data = {"y": [4, 30], "arm": [0, 1], "years": [2, 5]}
    fit = lc.fit(model, "y ~ arm", data=data, exposure="years", links={"mu": link})
    low, high = LINKS[link](np.array([2, 6]))
    assert list(fit.params.values()) == pytest.approx([low, high - low])


def test_censoring_and_a_family_of_ones_own():
    own = lc.family(params={"mu": lc.POSITIVE}, support=lc.POSITIVE)(lambda x, mu: -np.log(mu) - x / mu)
    data = {"t": [1, 2, 3, 10, 20, 30], "died": [1, 1, 0, 1, 0, 1], "arm": [0, 0, 0, 1, 1, 1]}
    fit = lc.fit(lc.Exponential(), "Surv(t, died) ~ arm", data=data, links={"scale": "identity"})
    assert list(fit.params.values()) == pytest.approx([3, 27])
    fit = lc.fit(own(), "t ~ arm", data=data, links={"mu": "identity"})
    assert list(fit.params.values()) == pytest.approx([2, 18])


def test_a_wrappers_own_parameter_in_a_batch():
    rows, model = [[0, 0, 0, 40, 0, 41, 39, 38], [0, 40, 0, 40, 0, 0, 0, 38]], lc.ZeroInflated(lc.Poisson())
    fits = lc.fit_many(
        model, rows, data={"arm": [0] * 4 + [1] * 4}, predictors={"zero": "~ arm"}, links={"zero": "probit"}
    )
    assert fits.params["zero.Intercept"] == pytest.approx(special.ndtri([0.75, 0.5]), abs=1e-7)


def test_naming_the_own_link_changes_nothing_and_another_makes_another_model():
    data = {"y": [3, 6, 11], "x": [0, 1, 2]}
    plain, logit, probit = (
        lc.fit(lc.Binomial(20), "y ~ x", data=data, links=links) for links in (None, {"p": "logit"}, {"p": "probit"})
    )
    assert plain.model == logit.model != probit.model
    assert repr(probit.model).endswith("with probit(p) ~ x")
    with pytest.raises(ValueError, match="not nested"):
        lc.lr_test(probit, lc.fit(lc.Binomial(20), "y ~ x + I(x**2)", data=data))


@pytest.mark.parametrize(
    ("links", "message"),
    [
        ({"mu": "probit"}, "two ends"),
        ({"mu": "sqrt"}, "the link of mu"),
        ({"p": "log"}, "no free"),
        (["log"], "must map"),
    ],
)
def test_refusals(links, message):
    with pytest.raises((ValueError, TypeError), match=message):
        lc.fit(lc.Poisson(), "y ~ arm", data=ARMS, links=links)


def test_firths_penalty_under_the_probit():
    def penalized(predictor):
        p, q = special.ndtr([predictor, -predictor])
        return stats.binom.logpmf(0, 5, p) + stats.norm.logpdf(predictor) - np.log(p * q) / 2

    fit = lc.fit(lc.Binomial(5), [0], links={"p": "probit"}, penalty="firth")
    best = optimize.minimize_scalar(lambda predictor: -penalized(predictor), (-2, 0))
    assert fit.params["p.Intercept"] == pytest.approx(best.x, abs=1e-5)
    with pytest.raises(ValueError, match="covers the range"):
        lc.fit(lc.Binomial(5), [0], links={"p": "log"}, penalty="firth")


def test_an_interval_ends_where_the_range_allows_no_steeper_slope():
    x = np.array([-1.8, -1.4, -0.6, -0.4, -0.3, -0.1, 0.2, 1.0, 1.1])
    data = {"y": [0, 0, 2, 1, 2, 1, 2, 2, 2], "x": x, "arm": [1, 1, 1, 0, 1, 1, 0, 0, 1]}
    fit = lc.fit(lc.Binomial(2), "y ~ arm + x", data=data, links={"p": "identity"})
    assert fit.confint("p.x")["p.x"][1] == pytest.approx(1 / np.ptp(x))
    assert fit.test(**{"p.x": fit.params["p.x"]}).statistic == pytest.approx(0, abs=1e-6)


# A gap in the second group leaves a wide plateau around its coefficient. The first group overlaps, and sets the slope.
GAP = {
    "x": [0.1, 0.2, 0.495, 0.5, 0.505, 0.51, 0.8, 0.9, 0.1, 0.2, 0.3, 0.7, 0.8, 0.9],
    "g": [0] * 8 + [1] * 6,
    "y": [0, 0, 0, 1, 0, 1, 1, 1, 0, 0, 0, 1, 1, 1],
}


@pytest.mark.parametrize(
    ("link", "law"), [("logit", stats.logistic), ("probit", stats.norm), ("cloglog", stats.gumbel_l)]
)
def test_a_plateau_has_a_finite_interval(link, law):
    fit = fit_quietly(BINARY, "y ~ x + g", data=GAP, links={"p": link})
    assert (fit.status, fit.reason) == ("not_converged", "hidden_by_rounding")
    assert np.isnan(fit.params["p.g"])
    assert "the maximum is too flat to locate: rounding hides p.g;" in fit.message
    new = {"x": [0, 0.3, 0.5, 0.95], "g": [1] * 4}
    assert fit.predict(new) == pytest.approx([0, 0, np.nan, 1], abs=1e-6, nan_ok=True)
    x, g, y = (np.array(GAP[name]) for name in "xgy")

    def loss(others, held):
        predictor = others[0] + 100 * others[1] * (x - 0.5) + held * g
        return -np.where(y, law.logcdf(predictor), law.logsf(predictor)).sum()

    for end in fit.confint()["p.g"]:
        with np.errstate(all="ignore"):
            found = optimize.minimize(loss, [-np.sign(end), abs(end) / 19], (end,), "Nelder-Mead", tol=1e-9)
        assert 2 * (fit.loglik + found.fun) == pytest.approx(stats.chi2.ppf(0.95, 1), abs=1e-4)


@pytest.mark.parametrize("link", ["probit", "cloglog"])
def test_only_separated_data_run_off(link):
    """With one slope and two intercepts, they are separated if neither group overlaps, or one has a single outcome."""
    rng = np.random.default_rng(0)
    x, g = rng.uniform(0, 1, 30), rng.integers(0, 2, 30)
    samples = rng.binomial(1, special.expit(12 * x - 6), (800, 30))
    with warnings.catch_warnings(action="ignore", category=lc.FitWarning):
        fits = lc.fit_many(BINARY, samples, predictors={"p": np.c_[np.ones(30), x, g]}, links={"p": link})
    failures = [np.where((samples == 0) & (g == group), x, -np.inf).max(axis=1) for group in (0, 1)]
    successes = [np.where((samples == 1) & (g == group), x, np.inf).min(axis=1) for group in (0, 1)]
    gaps = np.subtract(successes, failures)
    is_separated = (gaps > 0).all(axis=0) | np.isinf(gaps).any(axis=0)
    assert (fits.status == "not_converged").any()
    np.testing.assert_array_equal(fits.status == "no_mle", is_separated)
    np.testing.assert_array_equal(np.isinf(list(fits.params.values())).any(axis=0), is_separated)


def test_a_risk_difference_of_1_leaves_no_room_for_another_slope():
    data = {"y": [0] * 10 + [1] * 10, "arm": [0] * 10 + [1] * 10, "x": np.random.default_rng(0).uniform(size=20)}
    fit = lc.fit(BINARY, "y ~ arm + x", data=data, links={"p": "identity"})
    assert fit.test(**{"p.arm": 1}).statistic == pytest.approx(0, abs=1e-8)
    assert fit.confint()["p.arm"][1] == pytest.approx(1)


def test_functions_and_score_tests_on_the_edge():
    """An arm's risk has the intervals of its own counts, whatever the other arm's."""
    fit = lc.fit(lc.Binomial(10), "y ~ arm", data={"y": [0, 7], "arm": [0, 1]}, links={"p": "identity"})
    risk = fit.derive(lambda m: m.parameters["p.Intercept"] + m.parameters["p.arm"])
    drops = stats.binom.logpmf(7, 10, 0.7) - stats.binom.logpmf(7, 10, risk.confint())
    assert 2 * drops == pytest.approx([stats.chi2.ppf(0.95, 1)] * 2, abs=1e-6)
    wilson = stats.binomtest(0, 10).proportion_ci(method="wilson")
    assert fit.confint(method="score")["p.Intercept"] == pytest.approx(wilson, abs=1e-6)
    assert fit.test("score", **{"p.Intercept": 0}).statistic == pytest.approx(0, abs=1e-6)
    assert fit.test("score", **{"p.arm": 0.6}).statistic == pytest.approx(10 * 0.1**2 / (0.6 * 0.4), rel=1e-5)


def test_a_scale_whose_maximum_is_on_its_wall():
    """A row that is known only to be small does not keep its scale from 0. The slope is then the mean of y / x."""
    y = lc.Censored.left([1.0, 1, 6, 12], [False, True, True, True])
    fit = lc.fit(lc.Gamma(shape=1), y, predictors={"scale": np.c_[np.ones(4), range(4)]}, links={"scale": "identity"})
    assert fit.status == "boundary"
    assert list(fit.params.values()) == pytest.approx([0, 8 / 3], abs=1e-6)


def test_predictions_keep_the_positions_of_the_fitted_rows():
    data = {"y": [1, 3, 2, 7, 9], "x": [0, 1, np.nan, 3, 4]}
    fit = lc.fit(lc.Poisson(), "y ~ x", data=data, nan_policy="omit")
    assert list(fit.predict(interval="prediction").index) == [0, 1, 3, 4]


def test_a_p_value_that_underflows_is_shown_as_a_bound():
    assert "<1e-300" in str(lc.fit(lc.Binomial(10**4), "y ~ arm", data={"y": [50, 9000], "arm": [0, 1]}).summary())


@pytest.mark.parametrize(
    ("term", "cure"), [("factor(arm)", r"write C\(\.\.\.\)"), ("arm:offset(arm)", "a term of its own")]
)
def test_habits_from_r_are_told_the_cure(term, cure):
    with pytest.raises(ValueError, match=cure):
        lc.fit(lc.Poisson(), f"y ~ {term}", data=ARMS)


@pytest.mark.parametrize("rows", [12, 45, 2100])
def test_a_linear_scale_finds_its_highest_dip(rows):
    rng = np.random.default_rng(1)
    x = rng.uniform(0, 3, rows)
    if rows > 2048:  # so many can dip only where a few have much leverage
        x[10:] = rng.uniform(1.5, 1.52, rows - 10)
    samples = (0.3 + x) * rng.gamma(0.5, size=(60, rows))
    fits = lc.fit_many(lc.Exponential(), samples, data={"x": x}, predictors="~ x", links="identity")
    # The scale's direction is the ratio of its values at the two ends, and its size then has a closed form.
    shares = (x - x.min()) / np.ptp(x)
    shapes = 1 - shares + np.exp(np.linspace(-25, 25, 5001))[:, None] * shares
    profiles = -rows * (np.log(samples @ (1 / shapes.T) / rows) + 1) - np.log(shapes).sum(axis=1)
    np.testing.assert_allclose(fits.loglik, profiles.max(axis=1), atol=1e-3)


def test_a_linear_scale_finds_where_it_dips_to_two_values_at_once():
    rng = np.random.default_rng(2)
    design = np.c_[np.ones(9), rng.random((9, 2))]
    samples = rng.gamma(0.5, design.sum(axis=1), (150, 9))
    fits = lc.fit_many(lc.Exponential(), samples, predictors={"scale": design}, links="identity")
    ratios, best = np.exp(np.linspace(-14, 2, 80)), np.full(len(samples), -np.inf)
    for rows in itertools.permutations(range(9), 3):  # the scales of three rows fix all the others
        shapes = np.stack(np.broadcast_arrays(ratios[:, None], ratios, 1), axis=-1).reshape(-1, 3)
        shapes = shapes @ (design @ np.linalg.inv(design[list(rows)])).T
        if rows[0] < rows[1] and len(shapes := shapes[(shapes > 0).all(axis=1)]):
            profiles = -9 * (np.log(samples @ (1 / shapes.T) / 9) + 1) - np.log(shapes).sum(axis=1)
            best = np.maximum(best, profiles.max(axis=1))
    found = fits.status == "converged"
    assert found.mean() > 0.98
    assert (fits.loglik > best - 1e-6)[found].all()


@pytest.mark.parametrize("model", [lc.Gumbel(), lc.Normal()])
def test_a_steep_log_link_starts_within_the_data(model):
    rng = np.random.default_rng(1)
    x = np.linspace(0, 3, 30)
    samples = np.exp(0.5 + 1.5 * x) + rng.gumbel(size=(50, 30))
    fits = lc.fit_many(model, samples, data={"x": x}, predictors="~ x", links="log")
    np.testing.assert_allclose(fits.params["mu.x"], 1.5, atol=0.05)


def test_a_dip_too_deep_to_resolve_is_not_said_to_have_no_maximum():
    rng = np.random.default_rng(5)
    design = np.c_[np.ones(12), rng.random((12, 2))]
    samples = rng.gamma(0.2, design.sum(axis=1), (400, 12))
    with pytest.warns(lc.FitWarning, match="not_converged"):
        fits = lc.fit_many(lc.Gamma(), samples, predictors={"scale": design}, links="identity")
    assert set(fits.status) == {"converged", "not_converged"}
