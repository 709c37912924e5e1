"""Functions of the parameters where the likelihood has a limit and no maximum."""

import dask.array as da
import numpy as np
import pytest
from scipy import optimize, stats
from scipy.special import expit, xlogy

import likecore as lc

pytestmark = pytest.mark.filterwarnings("ignore:.*no_mle")

SIZE = 12  # of each arm
ARMS = {"predictors": {"p": "~arm"}, "data": {"arm": np.repeat([0, 1], SIZE)}}
CRITICAL = stats.chi2.ppf(0.95, 1)


def risks(model):
    intercept, effect = model.parameters["p.Intercept"], model.parameters["p.arm"]
    return expit(intercept), expit(intercept + effect)


def difference(model):
    return risks(model)[1] - risks(model)[0]


def ratio(model):
    return risks(model)[1] / risks(model)[0]


def outcomes(control, treated):
    return np.concatenate([np.arange(SIZE) < control, np.arange(SIZE) < treated]).astype(int)


def trial(control, treated):
    return lc.fit(lc.Binomial(trials=1), outcomes(control, treated), **ARMS)


def deviance(control, treated, gap):
    """Of a risk difference, by a grid over the control's risk."""

    def loglik(first, second):
        return sum(xlogy(k, p) + xlogy(SIZE - k, 1 - p) for k, p in ((control, first), (treated, second)))

    grid = np.linspace(max(0, -gap), min(1, 1 - gap), 20001)
    return 2 * (loglik(control / SIZE, treated / SIZE) - loglik(grid, np.clip(grid + gap, 0, 1)).max())


def interval(control, treated):
    estimate = (treated - control) / SIZE

    def excess(gap):
        return deviance(control, treated, gap) - CRITICAL

    return [edge if estimate == edge else optimize.brentq(excess, estimate, edge * (1 - 1e-9)) for edge in (-1, 1)]


@pytest.mark.parametrize(("control", "treated"), [(0, 4), (0, 1), (3, 0), (3, 12), (0, 0), (0, 12)])
def test_a_risk_difference_with_an_empty_arm(control, treated):
    found = trial(control, treated).derive(difference)
    se = np.sqrt(sum(k * (SIZE - k) for k in (control, treated)) / SIZE**3)
    assert found.estimate == pytest.approx((treated - control) / SIZE, abs=1e-8)
    assert found.se == pytest.approx(se or np.nan, nan_ok=True)
    assert found.confint() == pytest.approx(interval(control, treated), abs=1e-6)


def test_a_batch_takes_the_same_limits():
    tables = [(0, 4), (2, 5), (3, 0)]
    found = lc.fit_many(lc.Binomial(trials=1), [outcomes(*each) for each in tables], **ARMS).derive(difference)
    np.testing.assert_allclose(found.estimate, [4 / 12, 3 / 12, -3 / 12], atol=1e-8)
    np.testing.assert_allclose(np.transpose(found.confint()), [interval(*each) for each in tables], atol=1e-6)


@pytest.mark.parametrize("container", ["array", "ragged", "dask"])
def test_the_limits_of_a_batch_share_the_functions_calls(container):
    tables = np.random.default_rng(1).integers(0, 3, (300, 2))
    y, calls = np.array([outcomes(*each) for each in tables]), []
    if container == "ragged":  # every other sample has one more row, with no outcome
        extra = np.arange(0, len(y), 2)
        data = {
            "y": np.r_[y.ravel(), extra * np.nan],
            "arm": np.r_[np.tile(ARMS["data"]["arm"], len(y)), 0 * extra],
            "trial": np.r_[np.arange(len(y)).repeat(2 * SIZE), extra],
        }
        fits = lc.fit_many(lc.Binomial(trials=1), "y ~ arm", data=data, by="trial", nan_policy="omit")
    else:
        fits = lc.fit_many(lc.Binomial(trials=1), da.from_array(y, (170, -1)) if container == "dask" else y, **ARMS)
    found = fits.derive(lambda model: calls.append(model) or difference(model))
    shares = tables / SIZE
    errors = np.sqrt((shares * (1 - shares)).sum(axis=1) / SIZE)
    np.testing.assert_allclose(found.estimate, shares[:, 1] - shares[:, 0], atol=1e-8)
    np.testing.assert_allclose(found.se, np.where(errors > 0, errors, np.nan), rtol=1e-5)
    assert len(calls) < (fits.reason == "ran_off").sum()


def test_a_function_runs_off_vanishes_or_depends_on_the_way():
    def several(model):
        return np.stack([ratio(model), model.parameters["p.arm"], np.exp(model.parameters["p.arm"])], axis=-1)

    np.testing.assert_equal(trial(0, 4).derive(several).estimate, [np.inf, np.inf, np.inf])
    np.testing.assert_equal(trial(3, 0).derive(several).estimate, [0, -np.inf, 0])
    np.testing.assert_equal(trial(0, 0).derive(several).estimate, [np.nan] * 3)
    assert trial(0, 4).derive(ratio).confint()[1] == np.inf


@pytest.mark.parametrize("unit", [1, 1e-6, 1e6])
def test_a_median_dose_has_a_limit_only_if_the_data_pin_it(unit):
    def median_dose(doses):
        fit = lc.fit(lc.Binomial(trials=1), [0, 0, 0, 1, 1, 1], predictors={"p": "~x"}, data={"x": unit * doses})
        return fit.derive(lambda m: -m.parameters["p.Intercept"] / m.parameters["p.x"] / unit).estimate

    assert median_dose(np.array([0.0, 1, 2, 2, 2, 5])) == pytest.approx(2, rel=1e-6)
    assert np.isnan(median_dose(np.arange(6.0)))


def test_a_truncated_negative_binomial_tends_to_the_log_series():
    x = np.array([1] * 20 + [2, 2, 3, 9, 30])
    fit = lc.fit(lc.Truncated(lc.NegativeBinomial(), low=1), x)
    p = optimize.brentq(lambda p: stats.logser.mean(p) - x.mean(), 0.1, 0.99)
    assert fit.derive(lambda d: d.pmf(1)).estimate == pytest.approx(stats.logser.pmf(1, p), rel=1e-6)


def test_rounding_on_the_way_does_not_make_a_probability_infinite():
    model, grid = lc.Truncated(lc.NegativeBinomial(), low=1), {"mu": 1, "dispersion": 3, "n": 20}
    rows = lc.sweep(model, grid, estimands={"ones": lambda d: d.pmf(1)}, reps=100, seed=1, keep=True).replicates()
    assert (rows.status == "no_mle").sum() > 10
    assert rows.ones.between(0, 1).all()


def test_a_sweep_counts_replicates_with_an_empty_arm():
    grid, design = {"p.Intercept": -1.5, "p.arm": 1, "n": 2 * SIZE}, ARMS | {"data": {"arm": [0, 1]}}
    asked = {"estimands": {"rd": difference}, "intervals": ["profile"]}
    row = lc.sweep(lc.Binomial(trials=1), grid, **design, **asked, reps=3000, seed=1).summary().iloc[-1]
    chances = [stats.binom.pmf(np.arange(SIZE + 1), SIZE, expit(each)) for each in (-1.5, -0.5)]
    covers = [[deviance(a, b, row.truth) < CRITICAL for b in range(SIZE + 1)] for a in range(SIZE + 1)]
    coverage = chances[0] @ covers @ chances[1]
    assert coverage == pytest.approx(0.9337, abs=1e-4)
    assert row.undefined_profile == 0
    assert abs(row.coverage_profile - coverage) < 3 * row.coverage_profile_mcse
    assert abs(row.bias) < 3 * row.bias_mcse


@pytest.mark.filterwarnings("ignore::likecore.FitWarning")
def test_each_limit_of_a_large_batch_has_its_own_value_and_error():
    control = np.arange(1.0, 81)
    rows = np.column_stack([control, control, np.arange(80) % 7 == 0])
    fits = lc.fit_many(lc.Poisson(), rows, predictors="~ arm", data={"arm": [0, 0, 1]})
    means = fits.derive(lambda d: np.exp(d.parameters["mu.Intercept"] + d.parameters["mu.arm"] * np.array([0, 1])))
    np.testing.assert_allclose(means.estimate, rows[:, 1:])
    np.testing.assert_allclose(means.se[:, 0], np.sqrt(control / 2), rtol=1e-6)


@pytest.mark.filterwarnings("ignore::likecore.FitWarning")
def test_each_limit_of_a_batch_has_its_own_constants():
    highs = np.arange(1.0, 41)[:, None]
    fits = lc.fit_many(lc.Truncated(lc.Exponential(), high=highs), highs * [0.6, 0.9])  # whose limits are uniform
    np.testing.assert_allclose(fits.derive(lambda d: d.cdf(0.5)).estimate, 0.5 / highs[:, 0], rtol=1e-6)
