"""Inference for mixtures, against SciPy's optimiser on the textbook density."""

import numpy as np
import pytest
from scipy import optimize, stats

import likecore as lc
from tests.support.checks import close
from tests.support.profiles import TESTS, assert_crosses

NORMALS = lc.Mixture([lc.Normal(), lc.Normal()])
NAMES = ["mu[0]", "mu[1]", "sigma[0]", "sigma[1]", "weights[0]"]


def sample(n, gap, seed=1):
    rng = np.random.default_rng(seed)
    return rng.normal(size=n) + gap * (rng.random(n) < 0.6)


def loglik(x, point):
    sigma, weights = point[2:4], np.array([point[4], 1 - point[4]])
    return np.log(np.exp(-(((x[:, None] - point[:2]) / sigma) ** 2) / 2) @ (weights / sigma / (2 * np.pi) ** 0.5)).sum()


@pytest.mark.parametrize("index", range(5), ids=NAMES)
def test_profile_intervals(index):
    x = sample(100, 5)
    fit = lc.fit(NORMALS, x)
    best = np.concatenate(list(fit.params.values()))[:5]

    def lr(value):
        others = np.delete(best, index)
        bounds = np.column_stack([others - 0.3, others + 0.3])
        options = {"method": "L-BFGS-B", "bounds": bounds, "tol": 1e-12}
        found = optimize.minimize(lambda rest: -loglik(x, np.insert(rest, index, value)), others, **options)
        return 2 * (loglik(x, best) + found.fun)

    for end in fit.confint(NAMES[index])[NAMES[index]]:
        assert_crosses(lr, best[index], end)


def test_overlapping_components_have_intervals():
    fits = lc.fit_many(NORMALS, [sample(200, 3, seed) for seed in range(50, 60)])
    for name, (low, high) in fits.confint().items():
        assert np.all((low < fits.params[name]) & (fits.params[name] < high))


@pytest.mark.parametrize("method", TESTS)
@pytest.mark.parametrize("name", ["mu", "weights"])
def test_a_component_is_not_relabelled_to_suit_the_null(name, method):
    fit = lc.fit(NORMALS, sample(400, 6))
    other = fit.params[name][1]
    assert other > fit.confint(name)[name][1][0]
    assert fit.test(method, **{f"{name}[0]": other}).pvalue < 0.05


@pytest.mark.parametrize("weight", [0, 1])
def test_the_profile_of_a_weight_ends_at_a_single_component(weight):
    x = sample(100, 5)
    found = lc.Likelihood(NORMALS, x).profile("weights[0]", [weight]).loglik
    assert found == close([stats.norm.logpdf(x, x.mean(), x.std()).sum()], 1e-9)


def test_a_needless_component_may_have_any_weight():
    low, high = lc.fit(lc.Mixture([lc.Poisson(), lc.Poisson()]), [1, 2, 3, 2, 1, 2, 3, 2]).confint("weights")["weights"]
    assert [*low, *high] == [0, 0, 1, 1]


def test_a_weight_of_zero_between_known_components_is_a_regular_edge():
    x = np.array([0, -1, 0.5, 0.2, 2.5])
    fit = lc.fit(lc.Mixture([lc.Normal(0, 1), lc.Normal(3, 1)]), x)
    lr, test = 2 * (fit.loglik - stats.norm.logpdf(x).sum()), fit.test(weights=[1, 0])
    assert (test.statistic, test.pvalue) == close((lr, stats.chi2.sf(lr, 1) / 2), 1e-9)


def test_a_weight_of_zero_for_an_unknown_component_is_refused():
    with pytest.raises(ValueError, match="unidentified"):
        lc.fit(NORMALS, sample(100, 5)).test(weights=[1, 0])


def small_sample(seed, count, family):
    rng = np.random.default_rng([seed, count])
    labels = rng.integers(count, size=rng.integers(10 * count, 25 * count))
    if family is lc.Poisson:
        return rng.poisson(np.array([1.5, 6, 14])[labels])
    return rng.normal(labels * rng.uniform(2.5, 5), rng.uniform(0.5, 1.5, count)[labels]).round(3)


# Points with the components in order, near other restricted maxima than the one that the fit leads to.
@pytest.mark.parametrize(
    ("seed", "family", "name", "index", "point"),
    [
        (29, lc.Normal, "mu", 0, {"mu": [0.13, 5], "sigma": [0.76, 1.76], "weights": [0.61, 0.39]}),
        (32, lc.Normal, "sigma", 0, {"mu": [1.06, 5.83], "sigma": [1.57, 0.47], "weights": [0.94, 0.06]}),
        (
            14,
            lc.Normal,
            "weights",
            1,
            {"mu": [-0.19, 1.59, 4.65], "sigma": [0.3, 0.99, 1.98], "weights": [0.2, 0.4, 0.4]},
        ),
        (34, lc.Poisson, "mu", 0, {"mu": [2.74, 11.31, 24.28], "weights": [0.47, 0.5, 0.03]}),
    ],
)
@pytest.mark.filterwarnings("ignore:.*(in pieces|restricted fit failed)")
def test_an_interval_and_a_test_allow_for_other_maxima(seed, family, name, index, point):
    x, value, key = small_sample(seed, len(point["mu"]), family), point[name][index], f"{name}[{index}]"
    fit = lc.fit(lc.Mixture([family()] * len(point["mu"])), x)
    if family is lc.Poisson:
        densities = stats.poisson.pmf(x[:, None], point["mu"])
    else:
        densities = stats.norm.pdf(x[:, None], point["mu"], point["sigma"])
    deviance = 2 * (fit.loglik - np.log(densities @ point["weights"]).sum())
    assert fit.test(**{key: value}).statistic <= deviance < stats.chi2.ppf(0.95, 1)
    low, high = fit.confint(key)[key]
    assert value < high if value > fit.params[name][index] else low < value


@pytest.mark.filterwarnings("ignore:.*in pieces")
def test_a_profile_goes_on_where_its_maximum_slides_into_a_spike():
    x = np.array(
        [7.523, 8.749, 9.705, 9.72, 9.868, 10.04, 10.21, 10.34, 10.39, 10.49, 10.57, 10.73, 10.86, 11.03, 11.27, 11.49,
         12.37, 13.17, 13.23, 13.58, 13.73, 13.9, 14.13, 14.15, 14.28, 15.27, 15.69, 15.75, 15.92, 16.02, 16.67]
    )  # fmt: skip
    fit = lc.fit(NORMALS, x)

    def lr(weight, spread):
        found = optimize.minimize(lambda rest: -loglik(x, np.r_[rest, spread, weight]), [11.7, 15.9, 2.1])
        return 2 * (fit.loglik + found.fun)

    # The maximum vanishes near a weight of 0.892, with a deviance of 3.5, as a valley in the second spread fills up.
    def slope(spread):
        return lr(0.8917, spread + 0.002) - lr(0.8917, spread - 0.002)

    last = optimize.minimize_scalar(slope, bounds=(0.3, 0.38), options={"xatol": 1e-3}).x
    end = optimize.brentq(lambda weight: lr(weight, last) - stats.chi2.ppf(0.95, 1), 0.89, 0.95, xtol=1e-5)
    assert fit.confint("weights[0]")["weights[0]"][1] == pytest.approx(end, abs=5e-4)


def test_the_interval_of_a_spread_reaches_0_if_its_profile_rises_into_a_spike():
    rng = np.random.default_rng(20)
    n = int(20 * 5 ** rng.random())
    upper = rng.random(n) < rng.uniform(0.25, 0.75)
    x = rng.normal(upper * rng.uniform(2, 5), rng.uniform(0.5, 1.5, 2)[1 * upper])
    fit = lc.fit(NORMALS, x)
    assert fit.confint("sigma[1]")["sigma[1]"][0] == 0


def test_a_score_interval_is_unbounded_once_its_component_empties():
    fit = lc.fit(NORMALS, [-0.89, -0.33, -0.1, 0.45, 3.21, 3.39, 3.69, 4.13, 4.55, 4.98])
    assert fit.confint("sigma", method="score")["sigma"][1].tolist() == [np.inf, np.inf]


def test_any_weight_will_do_if_one_component_does():
    x = np.array([0, 2, 3, 3, 3, 3, 4, 4, 4, 5, 6, 6, 6, 8, 11])  # the fit gives a component to the 0 alone
    fit, single = lc.fit(lc.Mixture([lc.Poisson()] * 2), x), stats.poisson.logpmf(x, x.mean()).sum()
    assert 2 * (fit.loglik - single) < stats.chi2.ppf(0.95, 1)
    assert fit.confint("weights[0]")["weights[0]"] == (0, 1)
    assert np.all(fit.likelihood.profile("weights[0]", [0.3, 0.6, 0.9]).loglik >= single)
