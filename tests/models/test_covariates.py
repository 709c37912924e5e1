"""Regressions, their predictions, and groups of a long frame."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import optimize, special, stats

import likecore as lc

RNG, ROWS = np.random.default_rng(1), 120
DATA = pd.DataFrame({"x": RNG.normal(size=ROWS), "g": RNG.choice(list("abc"), ROWS), "t": RNG.uniform(0.5, 2, ROWS)})
MEANS = np.exp(0.8 + 0.4 * DATA.x)
DATA["m"] = RNG.integers(5, 20, ROWS)
DATA["y"] = RNG.poisson(DATA.t * MEANS * RNG.gamma(2, 0.5, ROWS))
DATA["k"] = RNG.binomial(DATA.m, RNG.beta(MEANS, 2))
DATA["w"] = RNG.gamma(2, MEANS)
X, T, M, Y, K, W = (DATA[name].to_numpy() for name in "xtmykw")


def poisson(formula="~ x + g", data=DATA, **options):
    return lc.fit(lc.Poisson(), "y", data=data, predictors={"mu": formula}, **options)


def beta_binomial(p, rho):
    return stats.betabinom.logpmf(K, M, p * (1 / rho - 1), (1 - p) * (1 / rho - 1))


def censored_weibull(shape, scale):
    return np.where(W < 6, stats.weibull_min.logpdf(W, shape, scale=scale), -((6 / scale) ** shape))


# The model, its response, the parameter with predictors, and each row's log-density from a predictor and a positive.
REGRESSIONS = {
    "negative binomial": (
        (lc.NegativeBinomial(), Y, "mu"),
        lambda eta, a: stats.nbinom.logpmf(Y, a, a / (a + np.exp(eta))),
    ),
    "dispersion": (
        (lc.NegativeBinomial(), Y, "dispersion"),
        lambda eta, a: stats.nbinom.logpmf(Y, np.exp(-eta), 1 / (1 + a * np.exp(eta))),
    ),
    "logistic": ((lc.Binomial("m"), K, "p"), lambda eta, a: stats.binom.logpmf(K, M, special.expit(eta))),
    "beta-binomial": ((lc.BetaBinomial("m"), K, "p"), lambda eta, a: beta_binomial(special.expit(eta), a / (1 + a))),
    "gamma": ((lc.Gamma(), W, "scale"), lambda eta, a: stats.gamma.logpdf(W, a, scale=np.exp(eta))),
    "shape": ((lc.Weibull(), W, "shape"), lambda eta, a: stats.weibull_min.logpdf(W, np.exp(eta), scale=a)),
    "censored": (
        (lc.Weibull(), lc.Censored.right(np.minimum(W, 6), W < 6), "scale"),
        lambda eta, a: censored_weibull(a, np.exp(eta)),
    ),
    "normal": ((lc.Normal(), W, "mu"), lambda eta, a: stats.norm.logpdf(W, eta, a)),
    "zero-inflated": (
        (lc.ZeroInflated(lc.Poisson()), Y, "mu"),
        lambda eta, a: np.log((a * (Y == 0) + stats.poisson.pmf(Y, np.exp(eta))) / (1 + a)),
    ),
}


@pytest.mark.parametrize("case", REGRESSIONS)
def test_the_maximum_and_a_profile_end_agree_with_scipy(case):
    (model, response, name), log_density = REGRESSIONS[case]
    fit = lc.fit(model, response, data=DATA, predictors={name: "~ x"})

    def profile(slope):
        def loss(point):
            return -log_density(point[0] + slope * X, np.exp(point[1])).sum()

        return -optimize.minimize(loss, [fit.params[f"{name}.Intercept"], 0.0]).fun

    assert fit.status == "converged"
    assert profile(fit.params[f"{name}.x"]) == pytest.approx(fit.loglik, abs=1e-6)
    high = fit.confint(f"{name}.x")[f"{name}.x"][1]
    assert 2 * (fit.loglik - profile(high)) == pytest.approx(stats.chi2.isf(0.05, 1), abs=1e-5)


def test_a_family_of_your_own():
    @lc.family(params={"rate": lc.POSITIVE}, support=lc.POSITIVE)
    def waiting(x, rate):
        return np.log(rate) - rate * x

    fit = lc.fit(waiting(), "w", data=DATA, predictors={"rate": "~ 0 + g"})
    assert fit.predict({"g": list("abc")}) == pytest.approx(DATA.groupby("g").w.mean().to_numpy())


@pytest.mark.parametrize(("scale", "shift"), [(1e-12, 0), (1e12, 0), (1, 1e6), (1, 1e9)])
def test_units_and_origin_do_not_matter(scale, shift):
    moved = DATA.assign(m=M * scale + shift)
    assert poisson("~ m", moved).params["mu.m"] * scale == pytest.approx(poisson("~ m").params["mu.m"], rel=1e-5)


def test_separation_has_no_estimates():
    with pytest.warns(lc.FitWarning, match="separates"):
        assert poisson(data=DATA.assign(y=Y * (DATA.g != "c"))).status == "no_mle"


GAPPY = DATA.convert_dtypes()
for row, name in enumerate("xgytm"):
    GAPPY.loc[2 * row, name] = pd.NA
FRAMES = {
    "nullable": GAPPY,
    "arrow": GAPPY.convert_dtypes(dtype_backend="pyarrow"),
    "categories": GAPPY.astype({"g": pd.CategoricalDtype(list("abzc"))}),
    "polars": pl.from_pandas(GAPPY),
    "enum": pl.from_pandas(GAPPY).with_columns(pl.col("g").cast(pl.Enum(list("abzc")))),
}


@pytest.mark.parametrize("kind", FRAMES)
def test_a_row_is_omitted_from_everything(kind):
    options = {"exposure": "t", "freq_weights": "m"}
    complete = DATA.drop(range(0, 10, 2))
    fit = poisson(data=FRAMES[kind], nan_policy="omit", **options)
    assert fit.params == pytest.approx(poisson(data=complete, **options).params)
    assert fit.nobs == complete.m.sum()


@pytest.mark.parametrize("kind", ["nullable", "polars"])
def test_groups_with_several_keys(kind):
    frame = GAPPY.assign(large=M > 12)
    data = frame if kind == "nullable" else pl.from_pandas(frame)
    fits = lc.fit_many(lc.Poisson(), "y", data=data, by=["g", "large"], exposure="t", nan_policy="omit").to_frame()
    sums = frame.dropna(subset=["y", "t"]).groupby(["g", "large"])[["y", "t"]].sum()
    assert fits.index.tolist() == sums.index.tolist()
    assert fits["mu"].tolist() == pytest.approx((sums.y / sums.t).tolist())
    assert fits["dropped"].sum() == 2


@pytest.mark.parametrize("formula", ["center(x) + g", "bs(x, df=4)", "C(m > 9):x", "a.b", "scale(`a.b`)", "Q('a.b')"])
def test_new_rows_get_the_levels_and_transforms_of_the_fit(formula):
    data = DATA.assign(**{"a.b": X})
    fit = pickle.loads(pickle.dumps(poisson(formula, data, exposure="t")))
    assert fit.predict(data[5:7]) == pytest.approx(fit.predict()[5:7])


def test_changed_data_are_predicted_afresh():
    fit, new = poisson("~ x"), {"x": np.zeros(1)}
    before = fit.predict(new)
    new["x"] += 1
    assert fit.predict(new) / before == pytest.approx(np.exp(fit.params["mu.x"]))


def test_levels_that_are_numbers_stay_levels():
    data = DATA.assign(dose=pd.Categorical(M % 3))
    assert poisson("~ dose", data).predict({"dose": [2]}) == pytest.approx([Y[M % 3 == 2].mean()])


def test_narrow_integers_do_not_wrap_round():
    narrow = DATA.astype({"m": "int8"})
    assert poisson("~ I(m * m)", narrow).params == poisson("~ I(m * m)").params


def test_a_design_frame_is_matched_by_name():
    fit = poisson(DATA[["x", "t"]])
    assert fit.predict(predictors={"mu": pl.from_pandas(DATA[["t", "m", "x"]])}) == pytest.approx(fit.predict())


def test_the_interval_of_a_prediction_is_that_of_its_coefficient():
    fit = poisson("~ 0 + g")
    ends = fit.derive(lambda m: m.given({"g": ["b"]}).mean()).confint()
    assert np.ravel(ends) == pytest.approx(np.exp(fit.confint()["mu.g[b]"]), rel=1e-6)


BAD = {
    "did you mean 'x'": lambda: poisson("~ center(xx)"),
    r"mu.I\(2 \* x\) is a linear combination of mu.x": lambda: poisson("~ x + I(2 * x)"),
    r"column 'x' must hold real numbers, but has '\?' at position 0": lambda: poisson(
        data=DATA.assign(x=["?", *X[1:]])
    ),
    "column 'g' must hold real numbers": lambda: poisson(exposure="g"),
    "dates or durations": lambda: poisson(data=DATA.assign(x=pd.date_range("2020", periods=ROWS))),
    "lengths differ": lambda: poisson(exposure=[1, 2]),
    "positive and finite, but is 0.0 at position 1": lambda: poisson(exposure=[1, 0, *T[2:]]),
    "column 'x' has a missing value at position 0": lambda: poisson(data=GAPPY),
    "nothing left of ~": lambda: poisson("y ~ x"),
    "one part": lambda: poisson("x | g"),
    "cannot be read": lambda: poisson("x +"),
    "never saw.*'q'": lambda: poisson().predict({"x": [0], "g": ["q"]}),
    "never saw.*1": lambda: poisson().predict({"x": [0], "g": [1]}),
    "fitted without exposure": lambda: poisson().predict(DATA, exposure=2),
    "fitted with 0 offsets": lambda: poisson().predict(DATA, offset=2),
    "lacks the column 't'": lambda: poisson(DATA[["x", "t"]]).predict(predictors={"mu": DATA[["x", "m"]]}),
    "none for new rows": lambda: lc.fit(lc.Binomial(M), K, data=DATA, predictors={"p": "x"}).predict(DATA[::-1]),
    "belongs to the rows of one fit": lambda: lc.fit(poisson().model, Y),
    "name the parameter": lambda: lc.fit(lc.Beta(), W, offset=X),
}


@pytest.mark.parametrize("message", BAD)
def test_bad_input(message):
    with pytest.raises(ValueError, match=message):
        BAD[message]()


@pytest.mark.parametrize("in_pandas", [False, True])
@pytest.mark.parametrize(("levels", "ordered"), [(["low", "mid", "high"], True), ([5, 1, 2], True), ([5, 1, 2], False)])
def test_an_arrow_dictionary_is_a_factor(levels, ordered, in_pandas):
    frame = DATA.assign(g=pd.Categorical(levels * (ROWS // 3), levels, ordered))
    table = pa.concat_tables([pa.Table.from_pandas(frame[:50]), pa.Table.from_pandas(frame[50:])])
    data = table.to_pandas(types_mapper=pd.ArrowDtype) if in_pandas else table
    order = levels if ordered else sorted(levels)
    fit = poisson("g", data)
    assert list(fit.params)[1:] == [f"mu.g[T.{level}]" for level in order[1:]]
    assert fit.predict(data) == pytest.approx(frame.groupby("g", observed=True).y.transform("mean").to_numpy())
    assert lc.fit_many(lc.Poisson(), "y", data=data, by="g").to_frame().index.tolist() == order
    assert lc.ContingencyTable.from_labels("g", "m", data=data).rows == tuple(order)


def test_a_tilde_inside_a_formula_is_a_negation():
    fit = poisson("~ I(~large)", DATA.assign(large=M > 12))
    assert fit.predict() == pytest.approx(np.where(M > 12, Y[M > 12].mean(), Y[M <= 12].mean()))


def test_a_regression_has_its_parameters_as_attributes():
    fit = lc.fit(lc.Normal(), "w", data=DATA, predictors={"mu": "x"})
    assert fit.derive(lambda m: m.sigma).estimate == fit.params["sigma"]


@pytest.mark.filterwarnings("ignore::likecore.FitWarning")
def test_counts_that_fill_a_double_are_never_said_to_have_no_maximum():
    rows = [[1, 3, 1, 4, round(big)] for big in np.geomspace(1e14, 9e15, 400)]
    fits = lc.fit_many(lc.Poisson(), rows, predictors={"mu": np.vander([0, 1, 0, 0, 1], 2, increasing=True)})
    assert "no_mle" not in set(fits.status)


@pytest.mark.filterwarnings("ignore::likecore.FitWarning")
def test_rounding_that_hides_a_maximum_is_not_taken_for_its_absence():
    rows = [[1, 3, 1, 4, round(big)] for big in np.geomspace(1e9, 1e15, 13)]
    fits = lc.fit_many(lc.Poisson(), rows, predictors={"mu": np.vander([0, 1, 0, 0, 1], 2, increasing=True)})
    assert set(fits.status[:5]) == {"converged"}
    assert set(fits.status) <= {"converged", "not_converged"}
    # The score of the small group, whose information is 6, is rounded along with the largest count.
    assert not (abs(fits.params["mu.0"] - np.log(2)) > 2**-52 * np.max(rows, axis=1) / 6 + 1e-7).any()
