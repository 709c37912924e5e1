"""Formulas with a left side. Each is compared with the same fit, spelled out."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

import likecore as lc

RNG = np.random.default_rng(5)
FRAME = pd.DataFrame(
    {
        "x": RNG.normal(size=40),
        "y": RNG.gamma(3, size=40),
        "won": RNG.integers(1, 6, 40),
        "lost it": RNG.integers(1, 6, 40),
        "status": RNG.integers(1, 3, 40),
        "site": np.repeat(["a", "b"], 20),
    },
    index=np.arange(40)[::-1],
)
Y, DIED = FRAME["y"], FRAME["status"] == 2


def assert_same(fit, other):
    assert list(fit.params) == list(other.params)
    np.testing.assert_allclose(list(fit.params.values()), list(other.params.values()), rtol=1e-9)
    np.testing.assert_allclose(fit.loglik, other.loglik, rtol=1e-12)


@pytest.mark.parametrize("frame", [FRAME, pl.from_dict(FRAME.to_dict("list"))], ids=["pandas", "polars"])
@pytest.mark.parametrize(
    ("model", "left", "x", "names"),
    [
        (lc.Normal(), "y", Y, ["mu"]),
        (lc.Normal(), "log(y)", np.log(Y), ["mu"]),
        (lc.Normal(), "I(y + won)", Y + FRAME["won"], ["mu"]),
        (lc.Poisson(), "lost it", FRAME["lost it"], ["mu"]),
        (lc.ZeroInflated(lc.Poisson()), "`lost it` - 1", FRAME["lost it"] - 1, ["mu"]),
        (lc.Binomial(1), "site == 'b'", FRAME["site"] == "b", ["p"]),
        (lc.Weibull(), "Surv(y, status == 2)", lc.Censored.right(Y, DIED), ["scale"]),
        (lc.Weibull(), "Surv(y / 2, y, status - 1)", lc.Censored.right(Y, DIED, entry=Y / 2), ["scale"]),
        (lc.LogNormal(), "lc.Censored.left(y, observed=status == 2)", lc.Censored.left(Y, DIED), ["mu"]),
        (lc.Gamma(), "Censored(y, y + 1)", lc.Censored(Y, Y + 1), ["scale"]),
        (lc.BivariateNormal(), "y + won", FRAME[["y", "won"]], ["mu1", "mu2"]),
        (lc.BivariateNormal(), "cbind(log(y), won)", np.c_[np.log(Y), FRAME["won"]], ["mu1", "mu2"]),
    ],
)
def test_the_left_side(model, left, x, names, frame):
    spelled = lc.fit(model, x, data=FRAME, predictors=dict.fromkeys(names, "~ x"))
    assert_same(lc.fit(model, f"{left} ~ x", data=frame), spelled)


@pytest.mark.parametrize("left", ["cbind(won, `lost it`)", "won + `lost it`"])
def test_successes_and_failures(left):
    model = lc.Binomial(trials=(FRAME["won"] + FRAME["lost it"]).to_numpy())
    assert_same(lc.fit(lc.Binomial(), f"{left} ~ x", data=FRAME), lc.fit(model, "won ~ x", data=FRAME))


def test_a_dot_leaves_out_what_the_response_reads():
    fit = lc.fit(lc.Weibull(), "Surv(2 * y, status == 2) ~ .", data=FRAME[["y", "status", "x"]])
    assert list(fit.params) == ["shape", "scale.Intercept", "scale.x"]


def test_a_missing_value_stays_missing_through_a_comparison():
    holed = FRAME.assign(y=Y.where(FRAME.index != 3))
    fit = lc.fit(lc.Binomial(1), "y > 2 ~ x", data=holed, nan_policy="omit")
    assert_same(fit, lc.fit(lc.Binomial(1), "y > 2 ~ x", data=holed.dropna()))
    with pytest.raises(ValueError, match="position 36"):
        lc.fit(lc.Binomial(1), "y > 2 ~ x", data=holed)


def test_a_row_of_no_weight_may_hold_anything():
    fit = lc.fit(lc.Normal(), "log(y - 2) ~ x", data=FRAME, freq_weights=Y > 2)
    assert_same(fit, lc.fit(lc.Normal(), "log(y - 2) ~ x", data=FRAME[Y > 2]))


def test_the_callers_variables_and_an_offset_beside_other_predictors():
    y, x = Y.to_numpy(), FRAME["x"].to_numpy()
    spelled = lc.fit(lc.Normal(), y, predictors={"mu": "~ x", "sigma": "~ x"}, offset={"mu": x})
    assert_same(lc.fit(lc.Normal(), "y ~ x", predictors={"sigma": "~ x"}, offset=x), spelled)


@pytest.mark.parametrize(
    "right",
    ["x + offset(log(y))", "offset(log(y)) + x", "offset(log(y) / 2) + x + offset(log(y) / 2)", ". + offset(log(y))"],
)
def test_an_offset_in_the_formula(right):
    fit = pickle.loads(pickle.dumps(lc.fit(lc.Poisson(), f"won ~ {right}", data=FRAME[["won", "x", "y"]])))
    exposed = lc.fit(lc.Poisson(), "won ~ x", data=FRAME, exposure="y")
    assert_same(fit, exposed)
    np.testing.assert_allclose(fit.predict({"x": 1, "y": [2, 3]}), exposed.predict({"x": 1, "y": [2, 3]}))


def test_an_offset_alone_keeps_the_intercept():
    fit = lc.fit(lc.Poisson(), "won ~ offset(log(y))", data=FRAME)
    assert fit.params == pytest.approx({"mu.Intercept": np.log(FRAME["won"].sum() / Y.sum())})


def test_groups():
    fits = lc.fit_many(lc.Normal(), "log(y) ~ x", data=FRAME, by="site")
    assert_same(fits[1], lc.fit(lc.Normal(), "log(y) ~ x", data=FRAME[20:]))


@pytest.mark.parametrize(
    ("model", "formula", "options", "message"),
    [
        (lc.Normal(), "~ x", {}, "needs a response"),
        (lc.Normal(), "z ~ x", {}, "no column 'z'"),
        (lc.Normal(), "y + won ~ x", {}, r"write I\(y \+ won\)"),
        (lc.Normal(), "log(y - 2) ~ x", {"nan_policy": "omit"}, "is nan at position"),
        (lc.Normal(), "y ~ x", {"predictors": {"mu": "~ won"}}, "cannot give it another"),
        (lc.Binomial(9), "cbind(won, status) ~ x", {}, "leave out trials"),
        (lc.Weibull(), "Surv(y, status) ~ x", {}, "1 or 0"),
        (lc.Normal(), "y ~ offset(x)", {"offset": "x"}, "give one of them"),
        (lc.Beta(), "y ~ x", {}, "which of a, b has the formula"),
        (lc.Gamma(), "I(-y) ~ x", {}, r"^the response 'I\(-y\)' has"),
        (lc.Normal(), "I(site) ~ x", {}, r"the response 'I\(site\)'"),
        (lc.Ordinal([1, 2]), "I(status + 1) ~ x", {}, r"the response 'I\(status \+ 1\)'"),
        (lc.Weibull(), "Surv(-y, status - 1) ~ x", {}, r"^the response 'Surv\(-y, status - 1\)' has"),
    ],
)
def test_refusals(model, formula, options, message):
    with pytest.raises(ValueError, match=message):
        lc.fit(model, formula, data=FRAME, **options)
