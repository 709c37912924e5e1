"""Factors that are kept as codes, and long designs that are made orthogonal from their products."""

import pickle
import tracemalloc

import mpmath
import numpy as np
import pandas as pd
import pytest
from formulaic import model_matrix

import likecore as lc
from likecore._models.covariates.regression import columns_of

ROWS, LEVELS = 1800, 32  # few enough rows that a matrix is made orthogonal by Gram-Schmidt


def make_frame(rows=ROWS, levels=LEVELS):
    rng = np.random.default_rng(1)
    g, h = rng.permutation(np.arange(rows) % levels), rng.integers(7, size=rows)
    frame = pd.DataFrame({"g": [f"g{each:03}" for each in g], "h": [f"h{each}" for each in h]})
    frame["x"], frame["z"], frame["arm"] = rng.normal(size=rows), rng.normal(size=rows), rng.choice(["a", "b"], rows)
    frame["year"], frame["time"] = 2000 + rng.uniform(0, 1, rows), rng.uniform(0.5, 2, rows)
    mean = np.exp(1 + 0.3 * frame["x"] + rng.normal(0, 0.3, levels)[g] + 0.05 * h)
    frame["count"], frame["length"] = rng.poisson(mean * rng.gamma(4, 0.25, rows)), mean * rng.weibull(2, rows)
    frame["won"], frame["weight"] = rng.random(rows) < mean / (3 + mean), rng.integers(3, size=rows)
    return frame


FRAME = make_frame()


def written_out(formula, frame=FRAME):
    return pd.DataFrame(model_matrix(formula, frame))


def values(results):
    return np.array(list(results.values()))


def is_coded(fit):
    return any(label.startswith("the code") for label in columns_of(fit.model))


def both_fits(model, y, formulas, frame=FRAME, **options):
    coded = lc.fit(model, y, data=frame, predictors=formulas, **options)
    matrices = {name: written_out(each, frame) for name, each in formulas.items()}
    assert is_coded(coded)
    return coded, lc.fit(model, y, data=frame, predictors=matrices, **options)


def assert_same(coded, dense):
    assert (coded.status, coded.n_params, list(coded.params)) == (dense.status, dense.n_params, list(dense.params))
    assert coded.loglik == pytest.approx(dense.loglik, abs=1e-6)
    np.testing.assert_allclose(values(coded.params), values(dense.params), 1e-6, 1e-6)
    np.testing.assert_allclose(values(coded.se), values(dense.se), 1e-6)
    np.testing.assert_allclose(coded.predict(), dense.predict(), 1e-6)


def test_a_factor_alone_gives_the_means_of_its_levels():
    fit = lc.fit(lc.Poisson(), "count", data=FRAME, predictors={"mu": "~ g"})
    levels = FRAME.groupby("g")["count"]
    logs, variances = np.log(levels.mean().to_numpy()), 1 / levels.sum().to_numpy()
    assert is_coded(fit)
    np.testing.assert_allclose(values(fit.params), np.r_[logs[0], logs[1:] - logs[0]], atol=1e-8)
    np.testing.assert_allclose(values(fit.se) ** 2, np.r_[variances[0], variances[1:] + variances[0]], 1e-7)


@pytest.mark.parametrize(
    "formula",
    [
        "x + g + z",
        "0 + g",
        "h + x + g",
        "g * x",
        "h + g:x:z",
        "g * arm",
        "arm:g",
        "g * year",
        "g + poly(x, 3) + arm:bs(z, df=3)",
        "h + g:poly(x, 2)",
        "g + C(h, contr.sum)",
        "C(g, contr.treatment('g005')) + year + I(year**2)",
    ],
)
def test_formulas(formula):
    coded, dense = both_fits(lc.Poisson(), "count", {"mu": formula})
    assert_same(coded, dense)
    np.testing.assert_allclose(coded.predict(FRAME[5:9]), dense.predict()[5:9], 1e-6)


LIFETIMES = lc.Censored.right(np.minimum(FRAME["length"], 4), FRAME["length"] < 4)


@pytest.mark.parametrize(
    ("model", "y", "formulas", "options"),
    [
        (lc.NegativeBinomial(), "count", {"mu": "x + g"}, {"exposure": "time", "freq_weights": "weight"}),
        (lc.NegativeBinomial(), "count", {"mu": "x + g"}, {"optimizer": "scoring"}),
        (lc.Binomial(1), "won", {"p": "g + x"}, {"offset": "z"}),
        (lc.Normal(), "length", {"mu": "g + x"}, {}),
        (lc.Normal(), "length", {"mu": "g + x", "sigma": "x + g + h"}, {}),
        (lc.Gamma(), "length", {"shape": "z", "scale": "g"}, {}),
        (lc.Weibull(), LIFETIMES, {"scale": "g + x"}, {}),
        (lc.LogNormal(), LIFETIMES, {"mu": "g + x"}, {}),
        (lc.StudentT(), "length", {"mu": "g + x"}, {}),
        (lc.ZeroInflated(lc.Poisson()), "count", {"mu": "g + x"}, {}),
    ],
)
def test_families(model, y, formulas, options):
    assert_same(*both_fits(model, y, formulas, **options))


@pytest.mark.parametrize("level", ["g000", "g007"])
def test_a_level_of_zeros_is_a_limit(level):
    frame = FRAME.assign(count=FRAME["count"].where(FRAME["g"] != level, 0))
    with pytest.warns(lc.FitWarning, match="no_mle"):
        coded, dense = both_fits(lc.Poisson(), "count", {"mu": "x + g + h"}, frame)
    assert_same(coded, dense)
    assert coded.params["mu.Intercept" if level == "g000" else f"mu.g[T.{level}]"] == -np.inf


def test_an_empty_cell_is_nan():
    frame = FRAME[(FRAME["g"] != "g003") | (FRAME["arm"] == "a")]
    coded, dense = both_fits(lc.Poisson(), "count", {"mu": "g * arm"}, frame)
    assert_same(coded, dense)
    assert np.isnan(coded.params["mu.g[T.g003]:arm[T.b]"])
    assert coded.n_params == 2 * LEVELS - 1


def test_an_empty_reference_cell_leaves_the_means_of_the_others():
    frame = FRAME[(FRAME["g"] != "g000") | (FRAME["arm"] == "b")]
    with pytest.warns(lc.FitWarning, match="no_mle"):
        fit = lc.fit(lc.Poisson(), "count", data=frame, predictors={"mu": "g * arm"})
    assert is_coded(fit)
    assert fit.n_params == 2 * LEVELS - 1
    np.testing.assert_allclose(fit.predict(), frame.groupby(["g", "arm"])["count"].transform("mean"), 1e-6)
    assert np.isnan(fit.predict({"g": "g000", "arm": "a"})).all()


@pytest.mark.parametrize("formula", ["g + number", "g + C(number)", "C(number // 2) + g"])
def test_collinear_columns_are_named(formula):
    frame = FRAME.assign(number=FRAME["g"].str[1:].astype(int))
    with pytest.raises(ValueError, match=r"collinear: .* is a linear combination of .*mu\.g\[T"):
        lc.fit(lc.Poisson(), "count", data=frame, predictors={"mu": formula})


def test_restricted_fits_and_information():
    coded, dense = both_fits(lc.NegativeBinomial(), "count", {"mu": "x + g + h"})
    for name in ("mu.Intercept", "mu.x", "mu.g[T.g004]"):
        np.testing.assert_allclose(coded.confint(name)[name], dense.confint(name)[name], atol=1e-6)
    null = {"mu.g[T.g004]": 0.1, "mu.x": 0.25, "mu.h[T.h2]": 0}
    for method in ("lr", "score"):
        assert coded.test(method=method, **null).statistic == pytest.approx(dense.test(method=method, **null).statistic)


def test_nesting():
    def fit(formula):
        return lc.fit(lc.Normal(), "length", data=FRAME, predictors={"mu": formula}, exposure="time")

    assert lc.lr_test(fit("g"), fit("x + g")).df == 1
    assert lc.lr_test(fit("x"), fit("x + g")).df == LEVELS - 1
    assert lc.lr_test(fit("0 + g"), fit("g * arm")).df == LEVELS
    with pytest.raises(ValueError, match="nested"):
        lc.lr_test(fit("g + z"), fit("g + x + h"))


def test_omitted_and_weightless_rows():
    frame = FRAME.assign(g=FRAME["g"].mask(FRAME.index % 50 == 0), x=FRAME["x"].mask(FRAME.index % 70 == 1))
    frame.loc[3, ["g", "weight"]] = "its own", 0
    options = {"predictors": {"mu": "g * x"}, "freq_weights": "weight"}
    fit = lc.fit(lc.Poisson(), "count", data=frame, nan_policy="omit", **options)
    kept = frame.dropna().drop(3)
    options["predictors"] = {"mu": written_out("g * x", kept)}
    assert_same(fit, lc.fit(lc.Poisson(), "count", data=kept, **options))
    with pytest.raises(ValueError, match="never saw"):
        fit.predict({"g": "its own", "x": 0})


def test_groups_that_lack_levels():
    frame = FRAME[(FRAME["g"] != "g003") | (FRAME["arm"] == "a")]
    options = {"data": frame, "by": "arm"}
    coded = lc.fit_many(lc.Poisson(), "count", predictors={"mu": "x + g"}, **options)
    dense = lc.fit_many(lc.Poisson(), "count", predictors={"mu": written_out("x + g", frame)}, **options)
    for group in range(2):
        assert_same(coded[group], dense[group])
    np.testing.assert_allclose(coded.aic, dense.aic)


def test_the_bootstrap_draws_the_same_samples():
    coded, dense = both_fits(lc.Poisson(), "count", {"mu": "x + g"})
    ends = [each.confint("mu.x", method="bootstrap", n_resamples=50, rng=1)["mu.x"] for each in (coded, dense)]
    np.testing.assert_allclose(*ends, 1e-5)


@pytest.mark.parametrize("rows", [50, 3000])
def test_the_bootstrap_of_rows_that_are_all_alike(rows):
    x = np.random.default_rng(1).gamma(3, size=rows)
    fits = (lc.fit(lc.Gamma(), x, predictors={"scale": "1"}, exposure=each) for each in (None, 2))
    plain, exposed = (each.confint(method="bootstrap", n_resamples=40, rng=1) for each in fits)
    np.testing.assert_allclose(exposed["scale.Intercept"], plain["scale.Intercept"] - np.log(2), 1e-6, equal_nan=False)


@pytest.mark.parametrize("formula", ["x + g", "h + g * x"])
def test_expected_information(formula):
    fit = lc.fit(lc.Poisson(), "count", data=FRAME, predictors={"mu": formula}, exposure="time", freq_weights="weight")
    design, point = written_out(formula).to_numpy(), values(fit.params)
    weights = FRAME["weight"].to_numpy() * FRAME["time"].to_numpy() * np.exp(design @ point)
    information = fit.likelihood.expected_information(**fit.params)
    np.testing.assert_allclose(information, design.T * weights @ design, 1e-9, 1e-9)


@pytest.mark.parametrize("rows", [50, 3000])
def test_a_column_whose_squares_underflow_is_not_empty(rows):
    rng = np.random.default_rng(1)
    with pytest.raises(ValueError, match="change its units"):
        lc.fit(lc.Poisson(), rng.poisson(3, rows), predictors={"mu": np.c_[np.ones(rows), 1e-200 * rng.random(rows)]})


def test_memory_goes_by_the_rows():
    frame = make_frame(20_000, 200)
    tracemalloc.start()
    fit = lc.fit(lc.Poisson(), "count", data=frame, predictors={"mu": "x + g + h"})
    predicted, peak = fit.predict(frame), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * len(frame) * 50
    pickled = pickle.dumps(fit)
    assert len(pickled) < 8 * len(frame) * 10
    np.testing.assert_array_equal(pickle.loads(pickled).predict(frame), predicted)


@pytest.mark.parametrize(("origin", "degree"), [(0, 8), (-50, 10), (2000, 3)])
def test_a_long_polynomial_keeps_its_digits(origin, degree):
    """Repeating the rows leaves the least squares of a short design, which mpmath solves."""
    x = origin + np.arange(32.0)
    design, y = x[:, None] ** np.arange(degree + 1), np.sin(x / 5) + np.random.default_rng(1).normal(0, 0.1, 32)
    fit = lc.fit(lc.Normal(), np.tile(y, 100), predictors={"mu": np.tile(design, (100, 1))})
    with mpmath.workdps(80):
        exact = mpmath.matrix(design.tolist())
        inverse = (exact.T * exact) ** -1
        coefficients = np.array((inverse * exact.T * mpmath.matrix(y.tolist())).tolist(), dtype=float).ravel()
        spreads = np.sqrt([float(inverse[i, i]) / 100 for i in range(degree + 1)])
    assert fit.status == "converged"
    floor = np.linalg.cond(design / np.linalg.norm(design, axis=0)) * 2.0**-53  # of any backward stable method
    np.testing.assert_allclose(values(fit.params)[:-1], coefficients, floor)
    np.testing.assert_allclose(values(fit.se)[:-1], fit.params["sigma"] * spreads, 1e-7)


@pytest.mark.parametrize("columns", [20, 270])
def test_a_wide_design_has_no_score_and_inverts_its_information(columns):
    rng = np.random.default_rng(1)
    design = np.c_[np.ones(2100), rng.normal(size=(2100, columns)) + 5 * rng.normal(size=(2100, 1))]
    y = rng.poisson(np.exp(1 + 0.05 * design[:, 1]))
    fit = lc.fit(lc.Poisson(), y, predictors={"mu": design})
    mean = np.exp(design @ values(fit.params))
    covariance = np.linalg.inv(design.T * mean @ design)
    np.testing.assert_allclose(values(fit.se), np.sqrt(covariance.diagonal()), 1e-7)
    np.testing.assert_array_less(abs(covariance @ design.T @ (y - mean)), 1e-5 * values(fit.se))
