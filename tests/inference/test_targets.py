"""Profile intervals by constrained Newton steps, for a fit, a batch and a sweep, against profiles by SciPy."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

import likecore as lc

DEPTH = stats.chi2.ppf(0.95, 1) / 2
TIMES = 3 * np.random.default_rng(1).weibull(1.5, (6, 25))
LOG_HAZARD = math.log(-math.log(0.9))


def tenth(d):
    return d.ppf(0.1)


def ends_of(profile, least, estimate, greatest):
    floor = profile(estimate) - DEPTH
    return [optimize.brentq(lambda t: profile(t) - floor, estimate, far, xtol=1e-13) for far in (least, greatest)]


def greatest(function, low, high):
    inner = -optimize.minimize_scalar(lambda t: -function(t), bounds=(low, high), options={"xatol": 1e-10}).fun
    return max(inner, function(low))


def tenth_by_scipy(x):
    def profile(quantile):
        return greatest(lambda k: stats.weibull_min.logpdf(x, k, 0, quantile / math.exp(LOG_HAZARD / k)).sum(), 0.3, 9)

    return ends_of(profile, 0.05, tenth(lc.fit(lc.Weibull(), x).distribution), 3)


def test_a_batch_has_each_samples_interval_and_passes_over_a_bad_sample():
    with pytest.warns(lc.FitWarning):
        fits = lc.fit_many(lc.Weibull(), np.vstack([-TIMES[:1], TIMES[:3]]))
    derived = fits.derive(tenth)
    found = np.column_stack([derived.estimate, derived.se, *derived.confint()])
    assert np.isnan(found[0]).all()
    assert_allclose(found[1:, 2:], [tenth_by_scipy(x) for x in TIMES[:3]], rtol=1e-7)
    singles = [lc.fit(lc.Weibull(), x).derive(tenth) for x in TIMES[:3]]
    assert_allclose(found[1:, :2], [[one.estimate, one.se] for one in singles], rtol=1e-7)
    low, high = derived.confint(0.975, alternative="less")
    assert_allclose([low, high], [[np.nan, *[-np.inf] * 3], found[:, 3]])
    assert "4 samples" in repr(derived)


def test_a_sweep_has_each_replicates_interval():
    grid = {"shape": 1.5, "scale": 3, "n": 25}
    study = lc.sweep(lc.Weibull(), grid, estimands={"q": tenth}, intervals="profile", reps=500, seed=1, keep=True)
    found = study.replicates()[["q_profile_low", "q_profile_high"]].to_numpy()
    assert_allclose(found[[0, 499]], [tenth_by_scipy(study.dataset(0, rep)) for rep in (0, 499)], rtol=1e-7)
    assert not np.isnan(found).any()


@pytest.mark.parametrize("samples", [1, 200])
def test_a_smooth_function_is_called_a_few_times_however_many_the_samples(samples):
    calls = []
    fits = lc.fit_many(lc.Weibull(), lc.Weibull(shape=2, scale=1).rvs((samples, 50), rng=1))
    fits.derive(lambda d: calls.append(1) or d.ppf(0.1)).confint()
    assert len(calls) < 30


@pytest.mark.parametrize("x", [[2, 3, 3, 4, 1, 5], [1, 2, 3, 7, 4, 2], [0, 1, 1, 2, 3, 3, 5, 8, 9, 14]])
def test_a_variance_on_near_and_far_from_the_poisson_edge(x):
    def profile(variance):
        def loglik(excess):  # the variance over the mean, less 1
            mean = variance / (1 + excess)
            law = stats.nbinom(mean / excess, 1 / (1 + excess)) if excess > 1e-6 else stats.poisson(variance)
            return law.logpmf(x).sum()

        return greatest(loglik, 0, 60)

    derived = lc.fit(lc.NegativeBinomial(), x).derive(lambda d: d.var())
    assert_allclose(derived.confint(), ends_of(profile, 0.5, derived.estimate, 300), rtol=1e-6)


def test_the_higher_of_two_peaks_on_the_boundary():
    x = np.array([-1.0, 0.4, 1.3, -0.2, -0.45])

    def height(sign, angle):  # on the boundary, in closed form
        def drop(length):
            mu, sigma = x.mean() + length * math.cos(angle), x.std() * math.exp(length * math.sin(angle))
            return stats.norm.logpdf(x, x.mean(), x.std()).sum() - stats.norm.logpdf(x, mu, sigma).sum() - DEPTH

        length = optimize.brentq(drop, 0, 5)
        return sign * (
            4 * (x.mean() + length * math.cos(angle) + 0.01) ** 2 + x.std() * math.exp(length * math.sin(angle))
        )

    peaks = [greatest(lambda angle: height(1, angle), first, first + math.pi / 2) for first in (0, math.pi / 2)]
    high = lc.fit(lc.Normal(), x).derive(lambda d: 4 * (d.mu + 0.01) ** 2 + d.sigma).confint()[1]
    assert high == pytest.approx(max(peaks), rel=1e-6)


def test_a_function_that_only_seems_to_broadcast():
    fit = lc.fit(lc.Weibull(), TIMES[0])
    derived = fit.derive(lambda d: d.scale * np.exp(LOG_HAZARD / np.mean(d.shape)))
    assert_allclose(derived.confint(), tenth_by_scipy(TIMES[0]), rtol=1e-7)


def test_a_turn_or_another_parameter_far_from_ordinary_values_is_seen():
    fit = lc.fit(lc.Normal(), 1e6 + np.array([-1, 0.5, 2]))
    assert fit.derive(lambda d: abs(d.mu - 1e6)).confint()[0] == pytest.approx(0, abs=1e-6)
    fit = lc.fit(lc.Normal(), [-1e3, 500, 2e3])
    hinged = fit.derive(lambda d: d.mu + 100 * np.maximum(d.sigma - 2e3, 0))
    assert hinged.confint()[1] > 100 * (fit.confint()["sigma"][1] - 2e3)


def test_arrays_in_a_batch_have_the_samples_first():
    fits = lc.fit_many(lc.Weibull(), TIMES[:2])
    low, high = fits.derive(lambda d: d.ppf([0.5, 0.1, 0.9])).confint()
    assert low.shape == (2, 3)
    assert_allclose(np.c_[low[:, 1], high[:, 1]], [tenth_by_scipy(x) for x in TIMES[:2]], rtol=1e-7)


def test_a_batch_gives_the_function_each_samples_trials():
    assert_allclose(lc.fit_many(lc.Binomial(10), [[2], [7]]).derive(lambda d: d.mean()).estimate, [2, 7])
    unequal = lc.fit_many(lc.Binomial([[10], [20]]), [[2], [7]])
    assert_allclose(unequal.derive(lambda d: d.p).estimate, [0.2, 0.35])
    assert_allclose(unequal.derive(lambda d: d.mean()).estimate, [2, 7])
    with pytest.raises(ValueError, match="trials"):
        lc.fit_many(lc.Binomial([[10, 11], [20, 21]]), [[2, 3], [7, 8]]).derive(lambda d: d.mean())


def test_a_prediction_of_a_wide_normal_regression_has_its_closed_form():
    rng = np.random.default_rng(2)
    design, y = np.c_[np.ones(40), 2000 + np.arange(40), rng.normal(size=(40, 10))], rng.normal(size=40)
    fit, (beta, [squares], *_) = lc.fit(lc.Normal(), y, predictors={"mu": design}), np.linalg.lstsq(design, y)
    hat = np.linalg.pinv(design)
    half = math.sqrt(squares * math.expm1(2 * DEPTH / 40)) * np.array([-1, 1])
    mean = fit.derive(lambda m: m.given(predictors={"mu": design[:1]}).mean())
    assert_allclose(np.ravel(mean.confint()), design[0] @ beta + half * np.linalg.norm(design[0] @ hat), rtol=1e-6)
    expected = beta[:, None] + half * np.linalg.norm(hat, axis=1)[:, None]
    assert_allclose(list(fit.confint().values())[:-1], expected, rtol=1e-7)


def test_the_means_and_variances_of_many_variables_have_their_closed_forms():
    x = np.random.default_rng(3).normal(size=(30, 7)) @ np.random.default_rng(4).normal(size=(7, 7))
    ends = lc.fit(lc.MultivariateNormal(), x).confint()
    half = x.std(axis=0) * math.sqrt(math.expm1(2 * DEPTH / 30))
    assert_allclose(ends["mu"], [x.mean(axis=0) - half, x.mean(axis=0) + half], rtol=1e-7)
    ratios = [-special.lambertw(-math.exp(-1 - 2 * DEPTH / 30), branch).real for branch in (-1, 0)]
    assert_allclose([np.diag(end) for end in ends["cov"]], [x.var(axis=0) / ratio for ratio in ratios], rtol=1e-7)


@pytest.mark.parametrize("seed", range(4))
def test_a_step_beside_a_smooth_peak_is_seen(seed):
    x = np.random.default_rng(seed).normal(0.2, 1, 20)
    sigma = x.std() * np.geomspace(0.5, 2, 200_001)
    room = (2 * DEPTH / len(x) + 1 - 2 * np.log(sigma / x.std())) * sigma**2 - x.var()  # the square of mu's half-width
    values = np.floor(x.mean() + np.sqrt(room[room > 0])) + 3 * sigma[room > 0]
    high = lc.fit(lc.Normal(), x).derive(lambda d: np.floor(d.mu) + 3 * d.sigma).confint(0.975, alternative="less")[1]
    assert high == pytest.approx(values.max(), rel=1e-4)
