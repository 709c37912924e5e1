"""The Gompertz distribution and its exponential edge, against mpmath and SciPy."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

import likecore as lc
from tests.families.registry import gompertz
from tests.support import exact
from tests.support.checks import close, vector
from tests.support.exact import mp, precise
from tests.support.profiles import CRITICAL

pytestmark = pytest.mark.filterwarnings("ignore::likecore.FitWarning")
AGEING = gompertz.twin(0.5, 0.2).rvs(40, random_state=np.random.default_rng(1))
OVERDISPERSED = np.array([0.1, 0.2, 0.2, 0.5, 1, 3, 12])
POINTS = [(0, 0.2), (1e-9, 0.2), (1e-3, 0.2), (0.5, 0.2), (0.09, 5e-5), (1, 1e-30)]


def quantile(hazard, shape, rate):
    """Where the cumulative hazard has that value."""
    return mp.log1p(shape * hazard / rate) / shape if shape else hazard / rate


def loglik_of(x, event=1, entry=0):
    rows = list(zip(*map(precise, np.broadcast_arrays(x, event, entry)), strict=True))

    def loglik(shape, rate):
        hazard = partial(gompertz.cumulative_hazard, shape=shape, rate=rate)
        return mp.fsum(seen * (mp.log(rate) + shape * end) - hazard(end) + hazard(start) for end, seen, start in rows)

    return loglik


def profile(shape, x):
    """The best rate makes the cumulative hazards add up to the number of events."""
    shape = precise(shape)
    rate = len(x) / mp.fsum(gompertz.cumulative_hazard(each, shape, 1) for each in precise(x))
    return float(loglik_of(x)(shape, rate))


def assert_maximum(fit, loglik):
    assert fit.status == "converged"
    estimates, errors, value = exact.maximum(loglik, dict(fit.params))
    assert fit.loglik == close(float(value), 1e-12)
    for name, estimate in fit.params.items():
        assert abs(estimate - estimates[name][0]) < 1e-6 * errors[name][0]
        assert fit.se[name] == pytest.approx(float(errors[name][0]), rel=1e-5)


@pytest.mark.parametrize("point", POINTS, ids=str)
def test_moments(point):
    """The cumulative hazard of a draw is a unit exponential. The integral is over its logarithm."""
    hazards = [mp.exp(mp.mpf(step) / 8) for step in range(-500, 40)]
    x, masses = [quantile(each, *precise(point)) for each in hazards], [each * mp.exp(-each) / 8 for each in hazards]
    mean, d = mp.fdot(masses, x), lc.Gompertz(*point)
    assert_allclose([d.mean(), d.var()], [float(mean), float(mp.fdot(masses, [(a - mean) ** 2 for a in x]))], 1e-11)


@pytest.mark.parametrize("point", POINTS, ids=str)
def test_quantiles(point):
    d = lc.Gompertz(*point)
    for mass in precise([1e-250, 1e-12, 0.3, 0.999]):
        expected = [float(quantile(hazard, *precise(point))) for hazard in (-mp.log1p(-mass), -mp.log(mass))]
        assert_allclose([d.ppf(float(mass)), d.isf(float(mass))], expected, rtol=1e-13)


def test_the_density_at_zero_is_the_rate():
    assert_allclose(lc.Gompertz(shape=[0, 1e-9, 3], rate=0.2).pdf(0), 0.2, rtol=1e-15)


@pytest.mark.parametrize("x", [OVERDISPERSED, [0, 1], [0, 0, 2, 2]], ids=["negative", "zero", "zero again"])
def test_without_a_positive_score_the_fit_is_the_exponential(x):
    fit = lc.fit(lc.Gompertz(), x)
    assert (fit.status, fit.params["shape"]) == ("boundary", 0)
    assert fit.params["rate"] == close(1 / np.mean(x), 1e-9)
    assert fit.loglik == close(stats.expon.logpdf(x, scale=np.mean(x)).sum())


@pytest.mark.parametrize(
    ("fixed", "x"),
    [({}, [0.001, 1]), ({}, [71, 77, 80, 84, 85, 91]), ({"rate": 0.9}, [2, 2]), ({"shape": 3}, [2, 2])],
    ids=str,
)
def test_small_samples(fixed, x):
    known = {name: precise(value) for name, value in fixed.items()}
    assert_maximum(lc.fit(lc.Gompertz(**fixed), x), partial(loglik_of(x), **known))


@pytest.mark.parametrize(
    ("fixed", "x", "status"),
    [
        ({}, [0, 0], "no_mle"),
        ({}, [2.5], "no_mle"),
        ({}, [0.1] * 7, "no_mle"),
        ({"shape": 0}, [0, 0], "no_mle"),
        ({"shape": 3}, [0, 0], "no_mle"),
        ({"rate": 1}, [2, 2], "boundary"),
        ({}, [1000, 1000.1, 1000.2], "not_converged"),  # the best rate is about 1e-6000
    ],
    ids=str,
)
def test_statuses(fixed, x, status):
    assert lc.fit(lc.Gompertz(**fixed), x).status == status


@pytest.mark.parametrize("null", [lc.Exponential(), lc.Gompertz(shape=0)], ids=repr)
def test_the_exponential_is_a_null_on_an_edge(null):
    fit = lc.fit(lc.Gompertz(), AGEING)
    test = lc.lr_test(lc.fit(null, AGEING), fit)
    statistic = 2 * (profile(fit.params["shape"], AGEING) - profile(0, AGEING))
    assert_allclose([test.statistic, test.df, test.pvalue], [statistic, 1, stats.chi2.sf(statistic, 1) / 2], rtol=1e-9)
    on_the_edge = lc.lr_test(lc.fit(null, OVERDISPERSED), lc.fit(lc.Gompertz(), OVERDISPERSED))
    assert (on_the_edge.statistic, on_the_edge.pvalue) == (0, 1)


def test_a_known_exponential_is_nested_by_its_rate():
    null, fit = lc.fit(lc.Exponential(scale=5), AGEING), lc.fit(lc.Gompertz(rate=0.2), AGEING)
    test = lc.lr_test(null, fit)
    assert_allclose([test.df, test.pvalue], [1, stats.chi2.sf(2 * (fit.loglik - null.loglik), 1) / 2], rtol=1e-9)
    with pytest.raises(ValueError, match="nested"):
        lc.lr_test(lc.fit(lc.Exponential(scale=0.2), AGEING), fit)


def test_an_interval_starts_at_the_edge():
    x = OVERDISPERSED
    upper = optimize.brentq(lambda shape: 2 * (profile(0, x) - profile(shape, x)) - CRITICAL, 0, 5)
    assert_allclose(lc.fit(lc.Gompertz(), x).confint()["shape"], [0, upper], rtol=1e-6)


def test_censoring_and_late_entry():
    x, event, entry = np.minimum(AGEING, 4), AGEING < 4, np.where(AGEING > 3, 0.5, 0.0)
    assert_maximum(lc.fit(lc.Gompertz(), lc.Censored.right(x, event, entry=entry)), loglik_of(x, event, entry))


def test_censored_times_can_have_their_maximum_on_the_edge():
    x, event = np.minimum(OVERDISPERSED, 5), OVERDISPERSED < 5
    fit = lc.fit(lc.Gompertz(), lc.Censored.right(x, event))
    assert (fit.status, fit.params["shape"]) == ("boundary", 0)
    assert fit.params["rate"] == pytest.approx(event.sum() / x.sum(), rel=1e-6)


def test_covariates_on_the_rate_give_proportional_hazards():
    arm = np.arange(60) % 2
    times = gompertz.twin(0.5, 0.1 * 2.0**arm).rvs(random_state=np.random.default_rng(2))
    x, event = np.minimum(times, 4), times < 4
    fit = lc.fit(lc.Gompertz(), lc.Censored.right(x, event), predictors={"rate": np.vander(arm, 2, increasing=True)})
    control, treated = (loglik_of(x[arm == each], event[arm == each]) for each in (0, 1))

    def loglik(shape, **line):
        return control(shape, mp.exp(line["rate.0"])) + treated(shape, mp.exp(line["rate.0"] + line["rate.1"]))

    assert_maximum(fit, loglik)


def test_a_sweep_from_the_edge_inwards():
    grid, reps = {"shape": [0, 0.5], "rate": 0.2, "n": 30}, 40
    study = lc.sweep(lc.Gompertz(), grid, reps=reps, seed=1, progress=False)
    for scenario, shape in enumerate(grid["shape"]):
        samples = np.array([study.dataset(scenario, rep) for rep in range(reps)])
        assert stats.kstest(samples.ravel(), gompertz.twin(shape, 0.2).cdf).pvalue > 1e-4
        fits = [lc.fit(lc.Gompertz(), x) for x in samples]
        assert [fit.status == "boundary" for fit in fits] == list(stats.variation(samples, axis=1) >= 1)
        means = study.summary()["mean"].to_numpy().reshape(2, 2)[scenario]
        assert_allclose(means, np.mean([vector(fit.params) for fit in fits], axis=0), rtol=1e-5)


@pytest.mark.parametrize("unit", [1e-150, 1e-103, 1e110, 1e150])
def test_moments_in_any_unit(unit):
    exponential, ageing = lc.Gompertz(0, 1 / unit), lc.Gompertz(1 / unit, 2 / unit)
    assert [exponential.mean() / unit, exponential.std() / unit] == pytest.approx([1, 1], rel=1e-12)
    assert ageing.mean() / unit == pytest.approx(np.exp(2) * special.exp1(2), rel=1e-12)


def test_an_exponential_regression_is_nested_in_it():
    group = np.arange(60) % 2
    x = lc.Gompertz(0.5, 0.2 + 0.3 * group).rvs(rng=1)
    options = {"data": {"group": group, "other": np.arange(60) % 3}}
    null = lc.fit(lc.Exponential(), x, predictors={"scale": "~ group"}, **options)
    fit = lc.fit(lc.Gompertz(), x, predictors={"rate": "~ group"}, **options)
    statistic = 2 * (fit.loglik + 30 * np.log(x[::2].mean() * x[1::2].mean()) + 60)
    assert lc.lr_test(null, fit).pvalue == pytest.approx(stats.chi2.sf(statistic, 1) / 2)
    assert lc.lr_test(lc.fit(lc.Exponential(), x), fit).df == 2
    with pytest.raises(ValueError, match="not nested"):
        lc.lr_test(null, lc.fit(lc.Gompertz(), x, predictors={"rate": "~ other"}, **options))


def test_scipy_gets_every_distribution_of_an_array():
    assert lc.Gompertz(1, 2).to_scipy().mean() == pytest.approx(np.exp(2) * special.exp1(2))
    assert lc.Gompertz([1, 2], 2).to_scipy().mean() == pytest.approx(
        [np.exp(2) * special.exp1(2), np.e * special.exp1(1) / 2]
    )
