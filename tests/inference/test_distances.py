"""The Kolmogorov-Smirnov, Anderson-Darling and Cramér-von Mises tests."""

import numpy as np
import pytest
from scipy import integrate, optimize, special, stats

import likecore as lc

RNG = np.random.default_rng(8)
X = RNG.normal(size=50)
DESIGN = np.column_stack([np.ones(50), X])
TIMES, LIMITS = RNG.weibull(1.4, 50), RNG.uniform(0, 2.5, 50)
LIVES = lc.Censored.right(np.minimum(TIMES, LIMITS), TIMES <= LIMITS)
COUNTS = RNG.poisson(2, 50)


def of_uniforms(u):
    u, odd = np.sort(u), 2 * np.arange(len(u)) + 1
    return {
        "ks": stats.kstest(u, "uniform").statistic,
        "cvm": stats.cramervonmises(u, "uniform").statistic,
        "ad": -len(u) - np.mean(odd * (np.log(u) + np.log1p(-u[::-1]))),
    }


@lc.family(
    params={"mu": lc.REAL, "s": lc.POSITIVE}, support=lc.REAL, rvs=lambda rng, size, mu, s: rng.logistic(mu, s, size)
)
def logistic(x, mu, s):
    return -(x - mu) / s - 2 * np.logaddexp(0, -(x - mu) / s) - np.log(s)


@pytest.mark.parametrize("statistic", ["ks", "ad", "cvm"])
@pytest.mark.parametrize(
    ("model", "x", "options"),
    [
        (lc.Gamma(), TIMES, {}),
        (lc.Normal(), X.round(1), {}),
        (logistic(), X, {}),
        (lc.Weibull(), TIMES, {"predictors": {"scale": DESIGN}}),
        (lc.Weibull(), TIMES, {"predictors": {"scale": "~ g"}, "data": {"g": list("abcde") * 10}}),
        (lc.Truncated(lc.Weibull(), low=TIMES / 9), TIMES, {}),
        (lc.Mixture([lc.Normal(), lc.Normal()]), X + np.tile([0, 9], 25), {}),
    ],
)
def test_the_statistics_are_the_textbook_ones(model, x, options, statistic):
    fit = lc.fit(model, x, **options)
    test = fit.gof(statistic=statistic, n_resamples=19, rng=1)
    assert test.statistic == pytest.approx(of_uniforms(fit.distribution.cdf(x))[statistic], rel=1e-9)
    assert "df" not in repr(test)


@pytest.mark.parametrize(("statistic", "point"), [("ks", 0.895 / 7.181), ("ad", 0.752 / 1.016), ("cvm", 0.126 / 1.01)])
def test_stephens_five_percent_points_for_a_normal(statistic, point):
    """Those of a sample of 50, from his modified statistics. Without refits each p-value would be over 0.35."""
    scores = special.ndtri((np.arange(50) + 0.5) / 50)

    def excess(skew):
        return of_uniforms(special.ndtr(stats.zscore(np.exp(skew * scores), ddof=1)))[statistic] - point

    fit = lc.fit(lc.Normal(), np.exp(optimize.brentq(excess, 0.1, 1, xtol=1e-4) * scores))
    assert fit.gof(statistic=statistic, rng=1).pvalue == pytest.approx(0.05, abs=0.012)


def test_a_mixtures_resamples_have_their_own_distributions():
    x = X + np.tile([0, 40], 25)
    apart = lc.Mixture([lc.Normal(), lc.Normal()], [0.5, 0.5])
    assert lc.fit(apart, x).gof(statistic="cvm", n_resamples=99, rng=1).pvalue > 0.3
    skewed = np.exp(2 * X) + np.tile([0, 4000], 25)
    assert (
        lc.fit(lc.Mixture([lc.Normal(), lc.Normal()]), skewed).gof(statistic="ad", n_resamples=99, rng=1).pvalue < 0.02
    )


def test_weights_and_gaps_give_the_test_of_the_rows_that_they_stand_for():
    weights = np.arange(50) % 3
    plain = lc.fit(lc.Gamma(), np.repeat(TIMES, weights)).gof(statistic="ad", n_resamples=99, rng=1)
    fit = lc.fit(lc.Gamma(), [*TIMES, np.nan], freq_weights=[*weights, 1], nan_policy="omit")
    assert fit.gof(statistic="ad", n_resamples=99, rng=1).statistic == pytest.approx(plain.statistic)


def test_censored_statistics_compare_the_kaplan_meier_estimate():
    fit = lc.fit(lc.Weibull(), LIVES)
    u, exact = fit.distribution.cdf(LIVES.lower), LIVES.upper < np.inf
    steps = stats.ecdf(stats.CensoredData.right_censored(u, ~exact)).cdf.evaluate
    end = 1 if exact[u.argmax()] else u.max()

    def integral(weight):
        return 50 * integrate.quad(lambda t: (steps(t) - t) ** 2 * weight(t), 0, end, points=u, limit=200)[0]

    expected = {
        "ks": max(abs(steps(u) - u).max(), abs(steps(u - 1e-12) - u).max()),
        "cvm": integral(lambda t: 1),
        "ad": integral(lambda t: 1 / t / (1 - t)),
    }
    for statistic, value in expected.items():
        assert fit.gof(statistic=statistic, n_resamples=9, rng=1).statistic == pytest.approx(value)


def test_censoring_on_the_left_mirrors_that_on_the_right():
    right, left = (
        lc.fit(lc.Normal(), x).gof(statistic="ad", n_resamples=1999, rng=1)
        for x in (
            lc.Censored(np.log(LIVES.lower), np.log(LIVES.upper)),
            lc.Censored(-np.log(LIVES.upper), -np.log(LIVES.lower)),
        )
    )
    assert left.statistic == pytest.approx(right.statistic)
    assert left.pvalue == pytest.approx(right.pvalue, abs=0.05)


@pytest.mark.parametrize("kind", ["censored", "censored regression", "counts", "table"])
def test_pvalues_are_uniform_when_the_model_is_right(kind):
    rng, pvalues = np.random.default_rng(2), []
    for _ in range(100):
        if kind.startswith("censored"):
            varies = kind.endswith("regression")
            times = rng.weibull(1.4, 50) * np.exp(varies * X / 2)
            x = lc.Censored.right(np.minimum(times, LIMITS), times <= LIMITS)
            fit = lc.fit(lc.Weibull(), x, predictors={"scale": DESIGN} if varies else None)
        else:
            fit = lc.fit(lc.Poisson(), rng.poisson(3, 30 if kind == "counts" else 3000))
        pvalues.append(fit.gof(statistic="ks", n_resamples=49, rng=rng).pvalue)
    assert stats.kstest(pvalues, "uniform").pvalue > 0.005


def test_counts_have_the_largest_gap_over_whole_numbers():
    k = np.arange(30)
    gap = abs(stats.ecdf(COUNTS).cdf.evaluate(k) - stats.poisson.cdf(k, COUNTS.mean())).max()
    assert lc.fit(lc.Poisson(), COUNTS).gof(statistic="ks", n_resamples=9).statistic == pytest.approx(gap)
    fit = lc.fit(lc.Poisson(), lc.FrequencyTable({0: 30, 1: 10, 2: 60}, open_ended=True))
    test = fit.gof(statistic="ks", n_resamples=199, rng=1)
    assert test.statistic == pytest.approx(abs(stats.poisson.cdf([0, 1], fit.params["mu"]) - [0.3, 0.4]).max())
    assert test.pvalue == 0.005


@pytest.mark.parametrize(
    ("model", "x", "options", "cause"),
    [
        (lc.Poisson(), COUNTS, {"statistic": "ad"}, "needs a continuous distribution"),
        (lc.Binomial(trials=COUNTS + 2), COUNTS, {}, "rows differ"),
        (lc.Weibull(), lc.Censored(np.floor(TIMES), np.floor(TIMES) + 1), {}, "in intervals"),
        (lc.Weibull(), lc.Censored(TIMES, TIMES, entry=TIMES / 2), {}, "delayed entry"),
        (lc.Exponential(), [0, 1, 3], {"statistic": "ad"}, "end of the fitted support"),
        (lc.Multinomial(), [3, 4], {}, "for one variable"),
        (lc.Normal(), X, {"method": "chi2"}, "no chi-squared reference"),
        (lc.Normal(), X, {"bins": 5}, "no classes"),
    ],
)
def test_refusals_give_the_cause(model, x, options, cause):
    with pytest.raises(ValueError, match=cause):
        lc.fit(model, x).gof(**{"statistic": "ks"} | options)
