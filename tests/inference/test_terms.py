"""Summaries and analyses of deviance. Expected values are from contingency tables and least squares."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import likecore as lc

ARMS = {"y": [3, 11], "arm": [0, 1]}
TABLE = [[3, 17], [11, 9]]
RNG = np.random.default_rng(2)
FRAME = pd.DataFrame({"a": np.repeat(list("pqr"), 20), "b": list("uv") * 30, "x": RNG.normal(size=60)})
FRAME["y"] = RNG.normal(FRAME["x"] + (FRAME["a"] == "q"))


def g_statistic(table):
    return stats.chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic


def squares(frame, *columns):
    design = np.column_stack([np.ones(len(frame)), *columns]).astype(float)
    return np.sum((frame["y"] - design @ np.linalg.lstsq(design, frame["y"])[0]) ** 2)


def test_pvalues_go_by_the_method_of_the_intervals():
    fit = lc.fit(lc.Binomial(20), "y ~ arm", data=ARMS)
    wald = np.log(11 * 17 / 27) ** 2 / np.reciprocal(np.array(TABLE, float)).sum()
    score = stats.chi2_contingency(TABLE, correction=False).statistic
    for method, statistic in ("profile", g_statistic(TABLE)), ("score", score), ("wald", wald):
        assert fit.summary(method=method).to_frame()["pvalue"]["p.arm"] == pytest.approx(stats.chi2.sf(statistic, 1))
    pvalue = fit.summary(method="rstar").to_frame()["pvalue"]["p.arm"]
    assert pvalue == fit.test("rstar", **{"p.arm": 0}).pvalue


def test_ratios_are_shown_for_coefficients_alone():
    summary = lc.fit(lc.Binomial(20), "y ~ arm", data=ARMS).summary(method="wald", exponentiate=True)
    ratio, error = 11 * 17 / 27, np.sqrt(np.reciprocal(np.array(TABLE, float)).sum())
    ends = ratio * np.exp(stats.norm.interval(0.95, 0, error))
    assert summary.to_frame().loc["p.arm"].tolist()[:4] == pytest.approx([ratio, ratio * error, *ends])
    assert "odds ratios for p" in str(summary)
    assert '<th scope="col">exp(estimate)</th>' in summary._repr_html_()
    fit = lc.fit(lc.Gamma(), "exp(y) ~ x", data=FRAME)
    shape = fit.summary(exponentiate=True).to_frame().loc["shape"]
    assert shape["estimate"] == fit.params["shape"]
    assert np.isnan(shape["pvalue"])
    with pytest.raises(ValueError, match="has none"):
        lc.fit(lc.Poisson(), [1, 2]).summary(exponentiate=True)


@pytest.mark.parametrize("model", [lc.LogNormal(), lc.GeneralizedGamma(q=0)])
def test_a_location_of_the_logarithm_has_ratios_of_geometric_means(model):
    summary = lc.fit(model, "exp(y) ~ b", data=FRAME).summary(exponentiate=True)
    first, second = (stats.gmean(np.exp(FRAME["y"][FRAME["b"] == level])) for level in "uv")
    assert summary.to_frame().estimate[["mu.Intercept", "mu.b[T.v]"]].tolist() == pytest.approx([first, second / first])
    assert "ratios for mu" in str(summary)


def test_exponentials_that_are_no_ratios():
    for model, links in (lc.Binomial(20), {"p": "probit"}), (lc.Poisson(), {"mu": "identity"}):
        with pytest.raises(ValueError, match=f"under the {next(iter(links.values()))} link .* no ratio"):
            lc.fit(model, "y ~ arm", data=ARMS, links=links).summary(exponentiate=True)
    fit = lc.fit(lc.Normal(), "y ~ x", data=FRAME, predictors={"sigma": "~ x"})
    summary = fit.summary(method="wald", exponentiate=True)
    assert summary.to_frame().estimate["mu.x"] == fit.params["mu.x"]
    assert summary.to_frame().estimate["sigma.x"] == pytest.approx(np.exp(fit.params["sigma.x"]))
    assert "mu is as it was, under its identity link; ratios for sigma" in str(summary)


def test_only_terms_that_no_other_contains_are_dropped():
    table = lc.fit(lc.Normal(), "y ~ a * b + x", data=FRAME).anova()
    a, b, cells = (pd.get_dummies(each) for each in (FRAME["a"], FRAME["b"], FRAME["a"] + FRAME["b"]))
    without = np.array([squares(FRAME, cells), squares(FRAME, a, b, FRAME["x"])])
    statistics = 60 * np.log(without / squares(FRAME, cells, FRAME["x"]))
    assert table.index.tolist() == ["mu.x", "mu.a:b"]
    np.testing.assert_allclose(table, np.c_[statistics, [1, 2], stats.chi2.sf(statistics, [1, 2])], rtol=1e-7)


@pytest.mark.parametrize("absent", ["rv", "pu"])
def test_an_empty_cell_costs_a_degree_of_freedom(absent):
    frame = FRAME[FRAME["a"] + FRAME["b"] != absent]
    with warnings.catch_warnings(action="ignore", category=lc.FitWarning):
        fit = lc.fit(lc.Normal(), "y ~ a * b", data=frame)
        aliased = lc.fit(lc.Normal(), "y ~ a * b", data=frame[frame["a"] != "q"]).anova()
    a, b, cells = (pd.get_dummies(each) for each in (frame["a"], frame["b"], frame["a"] + frame["b"]))
    statistic = 50 * np.log(squares(frame, a, b) / squares(frame, cells))
    assert fit.anova().loc["mu.a:b"].tolist()[:2] == pytest.approx([statistic, 1])
    np.testing.assert_array_equal(aliased, [[0, 0, np.nan]])


@pytest.mark.parametrize("link", ["logit", "probit"])
def test_separation(link):
    with pytest.warns(lc.FitWarning):
        fit = lc.fit(lc.Binomial(10), "y ~ g", data={"y": [4, 0, 10], "g": list("abc")}, links={"p": link})
    statistic = g_statistic([[4, 6], [0, 10], [10, 0]])
    assert fit.anova().loc["p.g"].tolist()[:2] == pytest.approx([statistic, 2], rel=1e-5)
    row = fit.summary(exponentiate=link == "logit").to_frame().loc["p.g[T.b]"]
    assert row["estimate"] == row["low"] == (0 if link == "logit" else -np.inf)
    assert row["pvalue"] == pytest.approx(stats.chi2.sf(g_statistic([[4, 6], [0, 10]]), 1), rel=1e-4)


def test_predictors_on_two_parameters_and_the_columns_of_a_matrix():
    fit = lc.fit(lc.Normal(), "y ~ b", data=FRAME, predictors={"sigma": np.c_[np.ones(60), FRAME["b"] == "v"]})
    variances = FRAME.groupby("b")["y"].var(ddof=0)
    table = fit.anova()
    assert table.index.tolist() == ["mu.b", "sigma.0", "sigma.1"]
    assert table["statistic"]["sigma.1"] == pytest.approx(60 * np.log(variances.mean() / stats.gmean(variances)))


def test_a_multinomials_levels_are_tested_together():
    table = lc.fit(lc.Multinomial(), "a ~ I(x > 0)", data=FRAME).anova()
    assert table.iloc[0].tolist()[:2] == pytest.approx([g_statistic(pd.crosstab(FRAME["a"], FRAME["x"] > 0)), 2])
    assert len(table) == 1


def test_robust_and_penalised_fits_use_their_own_tests():
    robust = lc.fit(lc.Normal(), "y ~ b", data=FRAME).robust()
    groups = FRAME.groupby("b")["y"]
    statistic = groups.mean().diff().iloc[1] ** 2 / (groups.var(ddof=0) / 30).sum()
    assert robust.anova()["statistic"]["mu.b"] == pytest.approx(statistic)
    assert robust.summary().to_frame()["pvalue"]["mu.b[T.v]"] == pytest.approx(stats.chi2.sf(statistic, 1))
    # In a saturated table, Firth's penalty adds a half to each cell.
    firth = lc.fit(lc.Binomial(20), "y ~ arm", data=ARMS, penalty="firth")
    assert firth.anova()["statistic"]["p.arm"] == pytest.approx(g_statistic(np.add(TABLE, 0.5)))


def test_a_fit_without_terms_is_refused():
    with pytest.raises(ValueError, match="no terms"):
        lc.fit(lc.Poisson(), [1, 2]).anova()
    assert lc.fit(lc.Poisson(), "y ~ 1", data=ARMS).anova().empty
