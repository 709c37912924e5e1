"""The normal limit and the spikes of Student's t."""

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

import likecore as lc
from tests.support.checks import close

LIGHT = np.random.default_rng(0).uniform(size=40)


def test_light_tails_give_the_normal_fit():
    fit = lc.fit(lc.StudentT(), LIGHT)
    assert (fit.status, fit.params) == (
        "boundary",
        close({"df": np.inf, "mu": LIGHT.mean(), "sigma": LIGHT.std()}, 1e-7),
    )
    assert_allclose([fit.se["mu"], fit.se["sigma"]], LIGHT.std() / np.sqrt([40, 80]), rtol=1e-6)


def test_the_interval_for_df_is_open_above():
    fit = lc.fit(lc.StudentT(), LIGHT)
    low, high = fit.confint("df")["df"]
    best = optimize.minimize(lambda point: -stats.t.logpdf(LIGHT, low, point[0], np.exp(point[1])).sum(), [0.5, -1])
    assert (2 * (fit.loglik + best.fun), high) == (close(stats.chi2.ppf(0.95, 1), 1e-6), np.inf)


def test_only_spikes_is_no_maximum():
    with pytest.warns(lc.FitWarning, match="spikes"):
        assert lc.fit(lc.StudentT(), [0, 0, 0, 0, 0, 1, -2]).status == "no_mle"


@pytest.mark.filterwarnings("ignore::likecore.FitWarning")
@pytest.mark.parametrize("x", [[1, 2], [1, 1, 2, 5]], ids=["a ridge", "a supremum at sigma = 0"])
def test_cauchy_data_with_half_at_one_value_have_no_single_maximum(x):
    assert lc.fit(lc.StudentT(df=1), x).status == "no_mle"


def test_the_spikes_are_no_piece_of_a_profile_interval():
    x = np.random.default_rng(1).standard_t(3, 8)
    fit = lc.fit(lc.StudentT(), x)
    low = fit.confint("sigma")["sigma"][0]
    assert stats.t.logpdf(x, 0.003, x[0], 1e-150).sum() > fit.loglik

    def loss(point):
        return -stats.t.logpdf(x, np.exp(point[0]), point[1], low).sum()

    least = min(optimize.minimize(loss, [0, each], method="Nelder-Mead", tol=1e-9).fun for each in x)
    assert 2 * (fit.loglik + least) == pytest.approx(stats.chi2.ppf(0.95, 1), abs=1e-5)


@pytest.mark.filterwarnings("ignore::likecore.FitWarning")
def test_a_profile_that_never_falls_far_enough_reaches_zero():
    x = [0.0, 1.0]
    fit = lc.fit(lc.StudentT(), x)
    heights = [
        stats.t.logpdf(x, np.geomspace(1e-3, 9, 99)[:, None], 0, s).sum(1).max() for s in 0.1 ** np.arange(1, 30)
    ]
    assert min(heights) > fit.loglik - 1.92
    assert fit.confint("sigma")["sigma"][0] == 0


def two_clusters(sizes, spreads, distance):
    rng = np.random.default_rng(0)
    return np.r_[rng.normal(0, spreads[0], sizes[0]), rng.normal(distance, spreads[1], sizes[1])]


def test_the_larger_of_two_clusters_beats_the_normal_limit():
    x = two_clusters((26, 14), (0.15, 0.05), 2)
    assert (
        lc.fit(lc.StudentT(), x).loglik
        >= stats.t.logpdf(x, 0.57, 0, 0.15).sum()
        > stats.norm.logpdf(x, x.mean(), x.std()).sum()
    )


def test_fixing_the_location_keeps_a_narrow_maximum():
    x = two_clusters((40, 40), (0.05, 1), 5)
    fit = lc.fit(lc.StudentT(), x)
    assert lc.fit(lc.StudentT(mu=fit.params["mu"]), x).loglik == pytest.approx(fit.loglik)
    for end in fit.confint("mu")["mu"]:
        loss = lambda logs, end=end: -stats.t.logpdf(x, np.exp(logs[0]), end, np.exp(logs[1])).sum()  # noqa: E731
        least = optimize.minimize(loss, [-1, -3], method="Nelder-Mead", tol=1e-9).fun
        assert 2 * (fit.loglik + least) == pytest.approx(stats.chi2.ppf(0.95, 1), abs=1e-5)


@pytest.mark.parametrize("mass", [1e-270, 1e-20, 1e-3, 0.1, 0.3, 0.49, 0.5 - 1e-13])
def test_quantiles_with_four_degrees_of_freedom(mass):
    with mpmath.workdps(320):  # Shaw's closed form
        root = mpmath.sqrt(4 * mpmath.mpf(mass) * (1 - mpmath.mpf(mass)))
        expected = float(2 * mpmath.sqrt(mpmath.cos(mpmath.acos(root) / 3) / root - 1))
    law = lc.StudentT(df=4, mu=0, sigma=1)
    np.testing.assert_allclose([law.isf(mass), -law.ppf(mass)], expected, rtol=2e-15)


def test_a_batch_shares_robust_starts_only_while_it_shares_rows():
    rng = np.random.default_rng(5)
    design = np.c_[np.ones(40), rng.normal(size=(40, 2))]
    y = rng.normal(size=(6, 40))
    y[:, :16] = 0.4 * rng.normal(size=(6, 3)) @ design[:16].T + 1e-3 * y[:, :16]  # a tight core
    y[2, 30] = np.nan
    options = {"predictors": {"mu": design}, "nan_policy": "omit"}
    alone = [lc.fit(lc.StudentT(), row, **options) for row in y]
    assert all(fit.params["sigma"] < 0.01 for fit in alone)
    np.testing.assert_array_equal(lc.fit_many(lc.StudentT(), y, **options).loglik, [fit.loglik for fit in alone])
