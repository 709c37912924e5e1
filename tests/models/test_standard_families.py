"""What is special to the families of extremes, kinks and ends: limiting shapes, statuses, intervals and nesting."""

import numpy as np
import pytest
from numpy import inf, log
from numpy.testing import assert_allclose
from scipy import optimize, stats

import likecore as lc
from tests.families.accuracy.test_ranges import exact_terms, masses_from, range_terms
from tests.families.registry import extreme_value, generalized_gamma
from tests.support import exact
from tests.support.checks import assert_same_matrix

pytestmark = pytest.mark.filterwarnings("ignore::likecore.FitWarning")

FLOODS = [41, 27, 33, 88, 30, 52, 36, 25, 64, 38, 29, 46, 34, 131, 43, 31]
LINE = np.column_stack([np.ones(80), np.linspace(-1, 1, 80)])
LIVES = stats.gamma.rvs(2.5, scale=np.exp(LINE @ [1, 0.5]), random_state=1)


@pytest.mark.parametrize(
    ("d", "mean", "variance"),
    [  # mpmath
        (lc.GEV(1, 2, 1e-9), 2.154431331781, 6.579736284605),
        (lc.GEV(1, 2, -1e-5), 2.154411548865, 6.579564148991),
        (lc.GEV(1, 2, 0.6), 5.060531812526, inf),
        (lc.GEV(1, 2, 1), inf, inf),
        (lc.GeneralizedPareto(2, 0.5), 4, inf),
        (lc.Pareto(1.5, 2), 6, inf),
        (lc.LogLogistic(2, 1), np.pi / 2, inf),
        (lc.LogLogistic(1e9, 1), 1, np.pi**2 / 3e18),
        (lc.GeneralizedGamma(0, 1, 0), np.exp(0.5), np.e * (np.e - 1)),
        (lc.GeneralizedGamma(0, 1, 1e-6), 1.648720171554, 4.67076065375),
        (lc.GeneralizedGamma(0, 1, -0.6), 3.158601096996, inf),
    ],
    ids=repr,
)
def test_moments_beside_a_limiting_shape_and_where_they_are_infinite(d, mean, variance):
    assert_allclose([d.mean(), d.var()], [mean, variance], rtol=1e-11)


def test_at_an_end_the_density_is_its_limit():
    assert_allclose(lc.GEV(0, 2, [-0.5, -1, -2, 0.5]).logpdf([4, 2, 1, -4]), [-inf, -log(2), inf, -inf])
    assert_allclose(lc.GeneralizedPareto(2, -1, 1).logpdf([0.5, 1, 3, 3.5]), [-inf, -log(2), -log(2), -inf])
    assert_allclose(lc.LogLogistic([0.5, 1, 2], 4).logpdf(0), [inf, -log(4), -inf])
    assert_allclose(lc.GeneralizedGamma(log(4), [2, 1, 0.5, 1], [1, 1, 1, -1]).logpdf(0), [inf, -log(4), -inf, -inf])


def test_the_information_of_a_gev_at_xi_0_holds_the_gumbels():
    information = lc.Likelihood(lc.GEV(), [0.0]).expected_information(mu=0, sigma=1, xi=0)
    lean = np.euler_gamma - 1
    assert_same_matrix(information[:2, :2], np.array([[1, lean], [lean, np.pi**2 / 6 + lean**2]]), 1e-9)


def test_a_return_level_has_its_profile_interval():
    level = lc.fit(lc.GEV(), FLOODS).derive(lambda d: d.isf(0.01))
    # Profiled in mpmath, with the level as a parameter.
    assert_allclose([level.estimate, *level.confint()], [251.4628705, 91.72223422, 4670.218963], rtol=1e-4)


@pytest.mark.parametrize("xi", [-0.8, -0.4, 1.5, 3])
def test_a_regular_maximum_is_found_far_from_the_gumbel(xi):
    for model, twin, density in [
        (lc.GEV(), stats.genextreme(-xi), extreme_value.gev_density),
        (lc.GeneralizedPareto(), stats.genpareto(xi), extreme_value.excess_density),
    ]:
        x = twin.ppf((np.arange(100) + 0.5) / 100)
        fit = lc.fit(model, x)
        assert fit.status == "converged"
        _, score, hessian = exact.derivatives(exact.bind(density, x, np.ones(100)), dict(fit.params), model.free)
        assert 0 <= -score @ np.linalg.solve(hessian, score) < 1e-12
        assert fit.params["xi"] == pytest.approx(xi, abs=0.1)


@pytest.mark.parametrize("model", [lc.GEV(), lc.GeneralizedPareto(), lc.GeneralizedGamma()], ids=repr)
def test_a_density_that_rises_to_its_upper_end_has_no_maximum(model):
    fit = lc.fit(model, 1 - np.linspace(0.02, 0.98, 40) ** 2)
    assert fit.status == "no_mle"


@pytest.mark.parametrize(
    "model", [lc.GEV(0, 1, -0.5), lc.Pareto(scale=2), lc.Uniform(low=2), lc.GeneralizedPareto(threshold=2)], ids=repr
)
def test_data_outside_a_fixed_support_are_invalid(model):
    assert lc.fit_many(model, [[1, 3, 4]]).status[0] == "invalid_data"


def test_a_threshold_for_each_row_shifts_that_row():
    excesses, thresholds = stats.genpareto.rvs(0.2, size=60, random_state=1), np.arange(60.0) - 20
    fit = lc.fit(lc.GeneralizedPareto(threshold=thresholds), thresholds + excesses)
    assert fit.params == pytest.approx(dict(lc.fit(lc.GeneralizedPareto(), excesses).params), rel=1e-7)


@pytest.mark.parametrize(
    ("model", "data", "expected"),
    [
        (lc.Laplace(), [2, 16, 4, 2, 8], {"mu": 4, "sigma": 4}),
        (lc.Laplace(), lc.FrequencyTable([1, 3, 9], [3, 2, 1]), {"mu": 2, "sigma": 2}),
        (lc.Uniform(), [2, 16, 4], {"low": 2, "high": 16}),
        (lc.Uniform(low=0), lc.Censored.right([1, 9, 3], [1, 1, 0]), {"high": 9}),
        (lc.Pareto(), [2, 16, 4, 2, 8], {"shape": 5 / log(64), "scale": 2}),
        (lc.Pareto(), lc.Censored.right([1, 2, 4, 16], [0, 1, 1, 0]), {"shape": 2 / log(16), "scale": 2}),
    ],
)
def test_a_maximum_at_a_kink_or_an_end_has_its_estimates(model, data, expected):
    fit = lc.fit(model, data)
    assert fit.status == "boundary"
    assert fit.params == pytest.approx(expected, rel=1e-12)


def test_a_laplace_location_has_a_profile_interval():
    x = stats.laplace.rvs(size=41, random_state=1)
    for end in lc.fit(lc.Laplace(), x).confint("mu")["mu"]:
        statistic = 2 * len(x) * log(abs(x - end).mean() / abs(x - np.median(x)).mean())
        assert statistic == pytest.approx(stats.chi2.ppf(0.95, 1), rel=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_a_censored_laplace_fit_is_the_maximum(seed):
    x, limits = stats.laplace.rvs(size=(2, 60), random_state=seed) + np.array([[0], [1]])
    times, event = np.minimum(x, limits), x <= limits
    fit = lc.fit(lc.Laplace(), lc.Censored.right(times, event))

    def loss(point):
        return -stats.laplace.logpdf(x[event], *point).sum() - stats.laplace.logsf(times[~event], *point).sum()

    assert fit.status in ("converged", "boundary")
    assert -fit.loglik == pytest.approx(loss(list(fit.params.values())), rel=1e-12)
    assert -fit.loglik < optimize.minimize(loss, [0.1, 1], method="Nelder-Mead", tol=1e-8).fun + 1e-7


@pytest.mark.parametrize("q", [4.6, 6, -9, 40])
def test_the_censored_terms_of_a_generalized_gamma_with_a_large_q(q):
    point, mass = {"mu": 0.5, "sigma": 0.1, "q": q}, masses_from(generalized_gamma.log_tails)
    d = lc.GeneralizedGamma(**point)
    ranges = [(-inf, d.ppf(0.01)), (d.ppf(0.3), d.ppf(0.6)), (d.isf(0.02), inf), (d.isf(1e-3), d.isf(1e-9))]
    assert_allclose(
        range_terms(d, ranges), [exact_terms(mass, ends, point, list(point)) for ends in ranges], 1e-8, 1e-10
    )


def test_a_laplace_regression_has_the_least_absolute_deviations():
    y, split = LINE @ [1, 2] + stats.laplace.rvs(size=80, random_state=1), np.eye(80)
    least = optimize.linprog(
        [0, 0, *np.ones(160)],
        A_eq=np.hstack([LINE, split, -split]),
        b_eq=y,
        bounds=[(None, None)] * 2 + [(0, None)] * 160,
    )
    fit = lc.fit(lc.Laplace(), y, predictors={"mu": LINE})
    assert fit.status == "boundary"
    assert_allclose(list(fit.params.values()), [*least.x[:2], least.fun / 80], rtol=1e-6)


@pytest.mark.parametrize(("model", "name"), [(lc.Uniform(low=0), "high"), (lc.Pareto(), "scale")], ids=repr)
def test_an_end_of_the_support_has_no_chi_squared_interval_or_test(model, name):
    fit = lc.fit(model, FLOODS)
    with pytest.warns(lc.FitWarning):
        assert np.isnan(fit.confint(name)[name]).all()
    with pytest.warns(lc.FitWarning, match="end of the support"):
        assert np.isnan(fit.derive(lambda d: 2 * d.parameters[name]).confint()).all()
    with pytest.warns((lc.FitWarning, lc.ApproximationWarning)):
        assert np.isnan(fit.confint(name, method="bootstrap", n_resamples=99, rng=1)[name]).all()
    with pytest.raises(ValueError, match="end of the support"):
        lc.lr_test(lc.fit(model.fix(**{name: 200 if name == "high" else 20}), FLOODS), fit)


def test_a_uniform_needs_its_ends_in_order():
    with pytest.raises(ValueError, match="low must be below high"):
        lc.Uniform(low=[0, 2], high=2)


@pytest.mark.parametrize(
    ("null", "model", "names", "df"),
    [
        (lc.Gumbel(), lc.GEV(), ("mu", "mu"), 1),
        (lc.Exponential(), lc.GeneralizedPareto(), ("scale", "sigma"), 1),
        (lc.LogNormal(), lc.GeneralizedGamma(), ("mu", "mu"), 1),
        (lc.Weibull(), lc.GeneralizedGamma(), ("scale", "mu"), 1),
        (lc.Gamma(), lc.GeneralizedGamma(), ("scale", "mu"), 1),
        (lc.Gamma(shape=2), lc.GeneralizedGamma(), ("scale", "mu"), 2),
        (lc.Exponential(), lc.GeneralizedGamma(), ("scale", "mu"), 2),
    ],
    ids=repr,
)
def test_lr_test_knows_the_special_cases(null, model, names, df):
    x = LIVES ** (2 if "sigma" in names else 1)
    plain = [lc.fit(each, x) for each in (null, model)]
    lines = [lc.fit(each, x, predictors={name: LINE}) for each, name in zip((null, model), names, strict=True)]
    assert [lc.lr_test(*plain).df, lc.lr_test(*lines).df, lc.lr_test(plain[0], lines[1]).df] == [df, df, df + 1]


@pytest.mark.parametrize(
    ("null", "model"),
    [
        (lc.Exponential(), lc.GeneralizedPareto(threshold=-1)),
        (lc.Gamma(), lc.GeneralizedGamma(q=1)),
        (lc.GeneralizedGamma(sigma=1, q=0.5), lc.Gamma()),
        (lc.Weibull(), lc.GeneralizedGamma(sigma=1)),
    ],
    ids=repr,
)
def test_lr_test_refuses_what_only_looks_like_a_special_case(null, model):
    with pytest.raises(ValueError, match="not nested"):
        lc.lr_test(lc.fit(null, LIVES**2), lc.fit(model, LIVES**2))
