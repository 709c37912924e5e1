"""Sandwich errors, against linear algebra and the influences that refits show."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats

import likecore as lc
from tests.support.catalogue import MODELS, fitted
from tests.support.sandwiches import sandwich

rng = np.random.default_rng(3)
N = 300
DATA = pd.DataFrame({"x": rng.normal(size=N), "t": rng.uniform(1, 3, N), "herd": rng.choice(list("abcdefghijkl"), N)})
DATA["y"] = rng.negative_binomial(2, 2 / (2 + DATA.t * np.exp(0.5 * DATA.x)))
DESIGN = np.column_stack([np.ones(N), DATA.x])
FIT = lc.fit(lc.Poisson(), "y ~ x", data=DATA, exposure="t")


def poisson_sandwich(y, design, means, cluster=None, weights=1):
    information = design.T * np.asarray(weights * means) @ design
    return sandwich(np.asarray(y - means)[:, None] * design, information, weights, cluster)


@pytest.mark.parametrize("cluster", [None, "herd"])
def test_a_poisson_regression_with_exposure(cluster):
    robust = FIT.robust(cluster)
    expected = poisson_sandwich(DATA.y, DESIGN, FIT.predict(), DATA.get(cluster))
    assert_allclose(robust.cov, expected, rtol=1e-8)
    assert (robust.params, robust.loglik, robust.status) == (FIT.params, FIT.loglik, FIT.status)
    estimates, errors = np.array(list(FIT.params.values())), np.sqrt(np.diag(expected))
    ends = np.column_stack(stats.norm(estimates, errors).interval(0.95))
    assert_allclose(list(robust.confint().values()), ends, rtol=1e-8)
    assert_allclose(robust.summary().to_frame()[["low", "high"]], ends, rtol=1e-8)
    test = robust.test(**{"mu.Intercept": 0, "mu.x": 0})
    assert_allclose(test.statistic, estimates @ np.linalg.solve(expected, estimates), rtol=1e-8)
    mean = robust.derive(lambda d: d.given({"x": 2}, exposure=1).mean())
    error = np.exp(estimates @ [1, 2]) * np.sqrt([1, 2] @ expected @ [1, 2])
    assert_allclose(np.ravel(mean.confint()), np.exp(estimates @ [1, 2]) + stats.norm.ppf([0.025, 0.975]) * error, 1e-6)
    for shown in robust, robust.summary(), robust.anova(), test, mean, pickle.loads(pickle.dumps(robust)):
        assert "robust" in str(shown).lower()
    assert ("12 clusters" in str(robust)) == bool(cluster)


@pytest.mark.filterwarnings("ignore::likecore.FitWarning")
@pytest.mark.parametrize("name", [name for name in MODELS if not name.startswith(("one ", "categorical"))])
def test_every_model_against_the_influence_of_each_cluster(name):
    """That is the slope of the estimates in the cluster's weight, and needs neither scores nor information."""
    (model, x), fit, step = MODELS[name], fitted(name), 1e-3
    cluster = np.random.default_rng(1).integers(3, size=len(x))
    weights = 1 + step * np.concatenate([sign * (cluster == np.arange(3)[:, None]) for sign in (1, -1)])
    refits = [lc.fit(model, x, freq_weights=each).params for each in weights]
    up, down = np.split(np.array([np.hstack([[], *map(np.ravel, one.values())]) for one in refits]), 2)
    influences, found = (up - down) / (2 * step), fit.robust(cluster).cov
    assert_array_equal(np.isnan(found), np.isnan(fit.cov))
    if fit.status == "converged":
        scales = np.sqrt(np.outer(np.diag(fit.cov), np.diag(fit.cov)))
        assert_allclose(found / scales, 1.5 * influences.T @ influences / scales, atol=1e-3)


def test_a_weight_is_so_many_rows():
    counts = np.bincount(DATA.y)
    expected = DATA.y.std(ddof=0) / N**0.5
    for x in DATA.y, lc.FrequencyTable(range(len(counts)), counts):
        assert_allclose(lc.fit(lc.Poisson(), x).robust().se["mu"], expected)
    weights = np.arange(N) % 3
    weighted = lc.fit(lc.Poisson(), "y ~ x", data=DATA, freq_weights=weights)
    repeated = lc.fit(lc.Poisson(), "y ~ x", data=DATA.loc[DATA.index.repeat(weights)])
    assert_allclose(weighted.robust("herd").cov, repeated.robust("herd").cov, rtol=1e-8)


def test_an_open_class():
    """With classes 0 and 1+, the estimate is -log of the share of zeros."""
    fit = lc.fit(lc.Poisson(), lc.FrequencyTable([0, 1], [30, 70], open_ended=True))
    assert_allclose(fit.robust().se["mu"], (0.7 / 0.3 / 100) ** 0.5, rtol=1e-7)


def test_rows_that_do_not_count_make_no_cluster():
    gaps = DATA.assign(y=DATA.y.where(DATA.herd != "a"), x=DATA.x.where(DATA.herd != "b"))
    gaps["herd"] = gaps.herd.where(gaps.herd != "b")
    fit = lc.fit(lc.Poisson(), "y ~ x", data=gaps, nan_policy="omit").robust("herd")
    assert_allclose(fit.cov, lc.fit(lc.Poisson(), "y ~ x", data=gaps.dropna()).robust("herd").cov, rtol=1e-8)
    assert "10 clusters" in str(fit)


def test_a_badly_conditioned_design_keeps_its_digits():
    fit, plain = (lc.fit(lc.Poisson(), "y ~ z + I(z**2)", data=DATA.assign(z=DATA.x + shift)) for shift in (2000, 0))
    assert_allclose(list(fit.robust().se.values())[2], list(plain.robust().se.values())[2], rtol=1e-6)


def test_a_wide_factor():
    data = DATA.assign(g=np.arange(N) % 60, y=DATA.y + 1)
    fit = lc.fit(lc.Poisson(), "y ~ C(g) + x", data=data)
    design = np.column_stack([np.ones(N), np.eye(60)[data.g, 1:], data.x])
    assert_allclose(fit.robust().cov, poisson_sandwich(data.y, design, fit.predict()), atol=1e-9)


@pytest.mark.filterwarnings("ignore::likecore.FitWarning")
def test_at_a_limit_it_is_that_of_the_rows_that_are_left():
    """The reference level has only zeros, so each level's coefficient is infinite, but their difference is not."""
    data = DATA.assign(g=np.array(["a", "b", "c"])[np.arange(N) % 3], y=DATA.y * (np.arange(N) % 3 > 0))
    fit, left = (lc.fit(lc.Poisson(), "y ~ g + x", data=each).robust("herd") for each in (data, data[data.g != "a"]))
    assert np.isnan(fit.se["mu.g[T.c]"])
    assert_allclose(fit.se["mu.x"], left.se["mu.x"], rtol=1e-6)
    means = [each.derive(lambda d: d.given({"g": "c", "x": 1}).mean()) for each in (fit, left)]
    assert_allclose(means[0].se, means[1].se, rtol=1e-4)


def test_a_parameter_on_an_edge_is_held():
    robust = lc.fit(lc.NegativeBinomial(), [2, 3, 4]).robust()
    assert_allclose(list(robust.se.values()), [2**0.5 / 3, np.nan])


def test_an_estimate_that_one_row_determines_has_no_error():
    fit = lc.fit(lc.Poisson(), "y ~ 0 + g", data={"y": [3, 1, 5], "g": ["a", "b", "b"]})
    with pytest.warns(lc.FitWarning, match=r"mu\.g\[a\].*one row alone"):
        assert_allclose(list(fit.robust().se.values()), [np.nan, 8**0.5 / 6])


ROWS = rng.negative_binomial(1, 0.3, (5, N))


@pytest.mark.parametrize("cluster", [None, DATA.herd])
@pytest.mark.parametrize("held", [np.asarray, sparse.csr_array])
def test_a_batch(held, cluster):
    fits = lc.fit_many(lc.Poisson(), held(ROWS), data=DATA, predictors={"mu": "~ x"}).robust(cluster)
    for y, fit, covariance in zip(ROWS, fits, fits.cov, strict=True):
        assert_allclose(covariance, poisson_sandwich(y, DESIGN, fit.predict(), cluster), rtol=1e-8)
        assert_array_equal(fit.cov, covariance)
    assert "robust" in str(fits)
    assert "robust" in str(fits[1])
    assert_allclose(fits.confint()["mu.x"][1], fits.params["mu.x"] + stats.norm.ppf(0.975) * fits.se["mu.x"])


@pytest.mark.parametrize("name", ["Normal", "untraced family"])
def test_groups_take_clusters_in_the_order_of_the_data(name):
    model, data = MODELS[name][0], DATA.assign(site=rng.integers(3, size=N))
    fits = lc.fit_many(model, "t", data=data, by="site").robust("herd")
    for site, part in data.groupby("site"):
        assert_allclose(fits.cov[site], lc.fit(model, part.t).robust(part.herd).cov, rtol=1e-6)
        assert "12 clusters" in str(fits[site])


def test_a_batch_of_multinomials_with_a_sample_that_has_no_fit():
    counts = rng.multinomial(20, rng.dirichlet([1, 2, 3], (2, 30))).astype(float)
    counts[1, 0, 0] = -1
    with pytest.warns(lc.FitWarning):
        fits = lc.fit_many(lc.Multinomial(), counts).robust()
    assert_allclose(fits.cov[0], np.cov(counts[0].T / 20, ddof=0) / 30, rtol=1e-8)
    assert np.isnan(fits.cov[1]).all()


def test_clusters_in_any_container_and_as_they_were_at_the_fit():
    expected, data = FIT.robust("herd").cov, DATA.copy()
    for cluster in DATA.herd, list(DATA.herd), pl.Series(list(DATA.herd)), pd.factorize(DATA.herd)[0]:
        assert_allclose(FIT.robust(cluster).cov, expected)
    fit = lc.fit(lc.Poisson(), "y ~ x", data=data, exposure="t")
    data["herd"] = np.sort(data.herd)
    assert_allclose(fit.robust("herd").cov, expected)


def test_the_bootstrap_draws_whole_clusters():
    fit = lc.fit(lc.Poisson(), np.repeat([0, 4, 8, 9], 50)).robust(np.arange(200) // 50)
    means = np.sort(np.add.outer(*[np.add.outer(*[[0, 4, 8, 9]] * 2)] * 2).ravel() / 4)
    assert_allclose(fit.confint(method="bootstrap", resample="cases", rng=1)["mu"], means[[6, -7]])


@pytest.mark.parametrize(("plot", "name"), [("frequencies", "Poisson"), ("density", "BivariateNormal")])
def test_plots_of_the_fitted_distribution(plot, name):
    plain, robust = (
        getattr(lc.plot, plot)(fit, ax=Figure().subplots()) for fit in (fitted(name), fitted(name).robust())
    )
    assert plain.dataLim.bounds == robust.dataLim.bounds


@pytest.mark.parametrize(
    ("call", "text"),
    [
        (lambda: FIT.robust().confint(method="profile"), "'profile' relies on the likelihood"),
        (lambda: FIT.robust().confint(method="bootstrap"), "resample='cases'"),
        (lambda: FIT.robust().summary(method="score"), "Wald's"),
        (lambda: FIT.robust().test("lr", **{"mu.x": 0}), "Wald's"),
        (lambda: fitted("Normal").robust().derive(lambda d: d.var()).confint(method="profile"), "Wald's"),
        (lambda: FIT.robust().likelihood, "before robust"),
        (lambda: lc.lr_test(lc.fit(lc.Poisson(), "y", data=DATA, exposure="t"), FIT.robust()), "likelihood-ratio"),
        (lambda: lc.compare(FIT, FIT.robust()), "before robust"),
        (lambda: FIT.robust("herd").gof(), "independent"),
        (lambda: FIT.robust().robust(), "already robust"),
        (lambda: FIT.robust("herds"), "did you mean 'herd'"),
        (lambda: FIT.robust(["herd", "x"]), "one column"),
        (lambda: FIT.robust([1, 2]), "lengths differ"),
        (lambda: FIT.robust(DATA.herd[::-1]), "another order"),
        (lambda: FIT.robust(DATA.herd.where(DATA.index != 7)), "missing value at position 7"),
        (lambda: FIT.robust(["a", "a "] * (N // 2)), "only by spaces"),
        (lambda: FIT.robust(np.zeros(N)), "one cluster alone"),
        (lambda: pickle.loads(pickle.dumps(FIT)).robust("herd"), "give the column's values"),
        (lambda: fitted("one row of counts").robust(), "one row alone"),
    ],
)
def test_refusals(call, text):
    with pytest.raises(ValueError, match=text):
        call()
