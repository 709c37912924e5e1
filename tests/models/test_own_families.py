"""Fits of families that users write."""

import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import likecore as lc
from tests.support.own_models import (
    COUNTS,
    PRAGUE,
    REALS,
    WAITS,
    abo,
    exponential,
    normal,
    poisson,
    squares,
    waiting,
    weibull,
)

CENSORED = lc.Censored.right(np.minimum(WAITS, 3), event=WAITS < 3)


@pytest.mark.parametrize("unit", [1e-100, 1e-9, 1, 1e9, 1e100])
def test_no_start_is_needed_in_any_units(unit):
    fit = lc.fit(normal(), (REALS + 1e6) * unit)
    assert_allclose([fit.params["mu"] / unit - 1e6, fit.params["sigma"] / unit], [REALS.mean(), REALS.std()], rtol=1e-6)
    assert_allclose(lc.fit(weibull(), WAITS * unit).params["shape"], lc.fit(lc.Weibull(), WAITS).params["shape"], 1e-6)


@pytest.mark.parametrize(("low", "high", "edge"), [(-1, 2, 2), (-np.inf, 1, 1), (5, np.inf, 5)])
def test_a_closed_edge(low, high, edge):
    fit = lc.fit(squares(lambda m: m, m=lc.Interval(low, high))(), REALS)
    assert (fit.status, fit.params["m"]) == ("boundary", edge)


def test_the_interval_from_an_edge():
    assert_allclose(lc.fit(poisson(), [0, 0, 0]).confint()["mu"], [0, stats.chi2.ppf(0.95, 1) / 6])


def test_known_constants():
    @lc.family(params={"a": lc.REAL, "b": lc.REAL, "s": lc.POSITIVE}, known=("t",))
    def line(y, a, b, s, t):
        return lc.Normal(mu=a + b * t, sigma=s).logpdf(y)

    fit = lc.fit(line(t="t"), "y", data={"t": WAITS, "y": REALS})
    assert_allclose([fit.params["b"], fit.params["a"]], np.polyfit(WAITS, REALS, 1), rtol=1e-6)


@pytest.mark.parametrize("sign", [-1, 1])
def test_a_start_chooses_between_maxima(sign):
    for start in ({"a": sign * 2}, lambda x: {"a": sign * np.median(x) ** 0.5}):
        model = lc.family(params={"a": lc.REAL}, start=start)(lambda x, a: -((x - a * a) ** 2))
        assert_allclose(lc.fit(model(), REALS).params["a"], sign * REALS.mean() ** 0.5, rtol=1e-6)


@pytest.mark.parametrize(
    ("model", "x"),
    [
        (squares(lambda a, b: a + b, a=lc.REAL, b=lc.REAL), REALS),
        (squares(lambda a, b: a * b, a=lc.POSITIVE, b=lc.POSITIVE), REALS),
        (squares(lambda a, b: a * b, a=lc.UNIT, b=lc.NONNEGATIVE), np.random.default_rng(1).normal(3, 2, 50)),
        (normal, [2, 2, 2]),
        (weibull, [2, 2, 2]),
    ],
    ids=["sum", "product", "ridge that meets an edge", "normal", "weibull"],
)
def test_no_single_maximum(model, x):
    with pytest.warns(lc.FitWarning, match="rises for ever" if np.ptp(x) == 0 else "cannot identify a or b"):
        assert lc.fit(model(), x).status == "no_mle"


def test_a_minimum_on_an_edge_is_not_a_boundary_maximum():
    fit = lc.fit(squares(lambda a: a * a, a=lc.NONNEGATIVE)(), REALS, start={"a": 0})
    assert_allclose(fit.params["a"], REALS.mean() ** 0.5, rtol=1e-6)


def test_moments_see_both_of_two_distant_modes():
    @lc.family(params={"m": lc.POSITIVE})
    def twin_peaks(x, m):
        return np.logaddexp(normal(mu=-m, sigma=1).logpdf(x), normal(mu=m, sigma=1).logpdf(x)) - np.log(2)

    assert_allclose([twin_peaks(m=20).mean(), twin_peaks(m=20).var()], [0, 401], atol=1e-6)


def test_a_start_with_no_density():
    with pytest.raises(ValueError, match="not finite at the start"):
        lc.fit(weibull(), WAITS, start={"shape": 1e4, "scale": 1e-3})


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"start": {"rat": 1}}, ValueError, "did you mean 'rate'"),
        ({"start": {"rate": -1}}, ValueError, "the start of rate must be positive"),
        ({"start": 3}, TypeError, "start must map"),
        ({"rvs": 3}, TypeError, "rvs must be a function"),
        ({"known": ("rate",)}, ValueError, "used twice"),
    ],
)
def test_bad_options_are_refused_at_once(options, error, message):
    with pytest.raises(error, match=message):
        exponential(**options)


def test_a_sampler_of_counts_must_give_counts():
    model = lc.family(params={"mu": lc.POSITIVE}, discrete=True, rvs=lambda rng, size, mu: np.full(size, mu))
    with pytest.raises(ValueError, match="the result of rvs must be a whole number"):
        model(lambda x, mu: poisson(mu=mu).logpmf(x))(mu=1.5).rvs(3)


def test_censoring_and_truncation():
    assert_allclose(lc.fit(waiting(), CENSORED).params["rate"], (WAITS < 3).sum() / np.minimum(WAITS, 3).sum(), 1e-6)
    assert_allclose(lc.fit(lc.Truncated(waiting(), low=100), WAITS + 100).params["rate"], 1 / WAITS.mean(), 1e-6)


def test_a_sweep():
    row = lc.sweep(waiting(), {"rate": [2], "n": [30]}, reps=1000, seed=1, progress=False).summary().iloc[0]
    assert abs(row["bias"] - 2 / 29) < 4 * row["bias_mcse"]
    assert_allclose(row["cramer_rao"], 4 / 30)


def test_what_is_missing_is_named():
    bare = exponential()()
    with pytest.raises(ValueError, match="rvs="):
        lc.sweep(exponential(trace=False)(), {"rate": [2], "n": [30]}, reps=10, seed=1)
    with pytest.raises(ValueError, match="logcdf="):
        lc.fit(bare, CENSORED)
    with pytest.raises(ValueError, match="logcdf="):
        lc.fit(lc.Truncated(bare, low=0.001), WAITS)


def test_inference_equals_the_built_in_familys():
    def findings(model):
        fit, fits = lc.fit(model, COUNTS), lc.fit_many(model, COUNTS.reshape(4, 20), threads=2)
        tail, curve = fit.derive(lambda d: d.sf(4)), lc.plot.loglik(fit).lines[0].get_ydata()
        tests = fit.test(mu=3, method="score").pvalue, fit.gof(min_expected=5).statistic
        return [*tests, *tail.confint(), *fits.confint()["mu"][1], curve.max()]

    assert_allclose(findings(poisson()), findings(lc.Poisson()), rtol=1e-6)


def test_models_reach_a_spawned_process():
    by_mean = waiting().reparameterize(params={"m": lc.POSITIVE}, rate=lambda m: 1 / m)
    work = [(waiting(), CENSORED), (abo(), PRAGUE), (by_mean, WAITS), (exponential(trace=False)(), WAITS)]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        for model, x in work:
            assert pool.submit(lc.fit, model, x).result().distribution == lc.fit(model, x).distribution


def test_a_family_whose_sampler_calls_it_can_be_pickled():
    @lc.family(params={"mu": lc.REAL}, rvs=lambda rng, size, mu: shifted(mu=mu).ppf(rng.random(size)))
    def shifted(x, mu):
        return lc.Normal(mu, 1).logpdf(x)

    assert_allclose(pickle.loads(pickle.dumps(shifted(mu=3))).rvs(2, rng=1), shifted(mu=3).rvs(2, rng=1))


@pytest.mark.parametrize("inner", [lc.Binomial, lambda trials, p: lc.BetaBinomial(trials, p, 0.1)])
def test_known_trials_must_be_whole(inner):
    @lc.family(params={"p": lc.UNIT}, known="size", discrete=True)
    def successes(x, p, size):
        return inner(size, p).logpmf(x)

    assert_allclose(successes(p=0.3, size=[3, 2.5]).logpmf(1), [inner(3, 0.3).logpmf(1), -np.inf])
    with pytest.raises(ValueError, match="position 1"):
        lc.fit(successes(size=[3, 2.5, 4]), [1, 2, 1])


def test_a_mixture_of_many_components_can_be_sampled():
    @lc.family(params={"mu": lc.REAL}, rvs=lambda rng, size, mu: rng.normal(mu, 0.01, size))
    def narrow(x, mu):
        return lc.Normal(mu, 0.01).logpdf(x)

    mixture = lc.Mixture([narrow(mu=mu) for mu in range(70)], np.full(70, 1 / 70))
    assert np.unique(mixture.rvs(2000, rng=1).round()).tolist() == list(range(70))


@pytest.mark.parametrize("scale", [1e-3, 1, 1e25])
@pytest.mark.parametrize("location", [0, 1e-20, 1])
@pytest.mark.parametrize(
    ("standard", "information"),
    [(lambda z: -z - np.exp(-z), 1), (lambda z: -z - 2 * np.logaddexp(0, -z), 1 / 3)],
    ids=["gumbel", "logistic"],
)
def test_a_peak_at_zero_is_integrated_over_its_whole_width(standard, information, location, scale):
    family = lc.family(params={"m": lc.REAL, "s": lc.POSITIVE})(lambda x, m, s: standard((x - m) / s) - np.log(s))
    found = lc.Likelihood(family(), [0.3]).expected_information(m=location, s=scale)
    assert found[0, 0] * scale**2 == pytest.approx(information)
