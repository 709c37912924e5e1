"""Intervals for predictions. Expected values are from least squares, and from profiles that SciPy maximises."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

import likecore as lc

DROP = stats.chi2.ppf(0.95, 1) / 2
RNG = np.random.default_rng(3)
X = RNG.normal(size=40)
DATA = {"x": X, "y": RNG.normal(1 + X), "t": np.exp(X / 2) * RNG.weibull(1.5, 40)}
NEW = pd.DataFrame({"x": [-1.0, 0.5, 3.0, 0.5]}, index=list("abcd"))


def ends_of(table):
    return table[["low", "high"]].to_numpy()


def binomial_ends(count, trials):
    def excess(p):
        return stats.binom.logpmf(count, trials, count / trials) - stats.binom.logpmf(count, trials, p) - DROP

    low = optimize.brentq(excess, 1e-9, count / trials) if count else 0
    return low, optimize.brentq(excess, count / trials, 1 - 1e-9) if count < trials else 1


def test_a_line():
    fit = lc.fit(lc.Normal(), "y ~ x", data=DATA)
    design, rows = np.c_[np.ones(40), X], np.c_[np.ones(4), NEW["x"]]
    inverse = np.linalg.inv(design.T @ design)
    slopes = inverse @ design.T @ DATA["y"]
    residuals, means = DATA["y"] - design @ slopes, rows @ slopes
    half = np.sqrt((rows @ inverse * rows).sum(axis=1) * (residuals @ residuals) * np.expm1(2 * DROP / 40))
    table = fit.predict(NEW, interval="confidence")
    assert table.index.equals(NEW.index)
    np.testing.assert_allclose(table, np.c_[means, means - half, means + half], rtol=1e-7)
    central = np.transpose(stats.norm.interval(0.8, means, residuals.std()))
    np.testing.assert_allclose(ends_of(fit.predict(NEW, interval="prediction", level=0.8)), central)
    errors = np.linalg.norm(rows @ inverse @ design.T * residuals, axis=1)
    robust = fit.robust().predict(NEW, interval="confidence")
    np.testing.assert_allclose(ends_of(robust), np.transpose(stats.norm.interval(0.95, means, errors)))


@pytest.mark.filterwarnings("ignore::likecore.FitWarning")
@pytest.mark.parametrize("link", ["logit", "probit", "cloglog", "log", "identity"])
@pytest.mark.parametrize("counts", [[4, 2, 7], [4, 0, 10], [0, 3, 10]], ids=str)
def test_groups_have_their_own_intervals_at_limits_and_edges_too(link, counts):
    fit = lc.fit(lc.Binomial(10), "y ~ g", data={"y": counts, "g": list("abc")}, links={"p": link})
    table = fit.predict(interval="confidence", trials=1)
    np.testing.assert_allclose(ends_of(table), [binomial_ends(count, 10) for count in counts], atol=2e-5)


def test_exposure_and_offsets():
    data = {"y": [6, 20], "arm": [0, 1], "years": [2, 4]}
    ends = [optimize.brentq(lambda m: m - 6 - 6 * np.log(m / 6) - DROP, *each) for each in ((1, 6), (6, 20))]
    table = lc.fit(lc.Poisson(), "y ~ arm", data=data, exposure="years").predict(
        {"arm": 0, "years": [4, 0]}, interval="confidence"
    )
    np.testing.assert_allclose(ends_of(table), [2 * np.array(ends), [0, 0]], rtol=1e-7)
    fit = lc.fit(lc.Poisson(), "y ~ arm", data=data, offset=np.log([2, 4]))
    table = fit.predict({"arm": 0}, offset=np.log(2), interval="confidence")
    np.testing.assert_allclose(ends_of(table), [ends], rtol=1e-7)
    np.testing.assert_allclose(ends_of(lc.fit(lc.Poisson(), [6]).predict(interval="confidence")), [ends], rtol=1e-6)


def test_a_mean_of_several_parameters():
    fit = lc.fit(lc.Weibull(), "t ~ x", data=DATA)

    def cost(point, x, mean):
        shape, slope = point
        scale = mean / special.gamma(1 + 1 / shape) * np.exp(slope * (X - x))
        return -stats.weibull_min.logpdf(DATA["t"], shape, scale=scale).sum()

    table = fit.predict(NEW, interval="confidence")
    for x, ends in zip(NEW["x"], ends_of(table), strict=True):
        heights = [-optimize.minimize(cost, [1.5, 0.5], (x, end), bounds=[(0.5, 5), (-2, 2)]).fun for end in ends]
        assert heights == pytest.approx([fit.loglik - DROP] * 2, abs=1e-5)
    assert (table["low"] < table["estimate"]).all()
    assert (table["estimate"] < table["high"]).all()
    derived = fit.robust().derive(lambda m: m.given(NEW).mean())
    np.testing.assert_allclose(ends_of(fit.robust().predict(NEW, interval="confidence")).T, derived.confint())


def test_new_rows_after_successes_and_failures():
    fit = lc.fit(lc.Binomial(), "cbind(won, lost) ~ arm", data={"won": [3, 11], "lost": [17, 9], "arm": [0, 1]})
    assert fit.predict({"arm": [1, 0], "n": [100, 1]}, trials="n") == pytest.approx([55, 0.15])
    with pytest.raises(ValueError, match="give predict trials="):
        fit.predict({"arm": 1})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"interval": "wald"}, "interval must be"),
        ({"interval": "prediction", "level": 95}, "level must be"),
        ({"interval": "confidence", "kind": "distribution"}, "only one of"),
        ({"trials": 1}, "no trials"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        lc.fit(lc.Normal(), "y ~ x", data=DATA).predict(NEW, **options)
