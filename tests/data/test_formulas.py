"""A formula means what it would on paper, in every container, and the same for new rows as for the fit's."""

import pickle
import tracemalloc
from math import log  # noqa: F401 (it must not hide the transform)

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import likecore as lc

Y = np.array([2.1, 3.4, 2.9, 5.2, 4.4, 7.3, 6.1, 9.8])
X = np.array([21.0, 26, 33, 38, 44, 51, 59, 66])
K = np.array([3, 1, 4, 1, 5, 9, 2, 6])
A, B = np.array([[1, 1, 0, 0, 1, 0, 1, 0], [1, 0, 0, 1, 1, 0, 0, 1]])
BIG = 1e8 * K
DATA = {
    "y": Y,
    "x": X,
    "k": K.astype("int8"),
    "big": K * 10**8,
    "huge": K * 10**12,
    "key": 2**60 + K,
    "a": A == 1,
    "b": B == 1,
    "g": list("uvuvwwuv"),
    "dose (mg)": X**2,
    "dose [mg]": np.sqrt(X),
    "class": K / 2,
}
FRAMES = pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame, pa.table])


def normal(formula, data=DATA, response="y", **options):
    return lc.fit(lc.Normal(), response, data=data, predictors={"mu": formula}, **options)


def slopes(fit):
    return [value for name, value in fit.params.items() if name.startswith("mu.")]


def least_squares(*columns):
    design = np.column_stack([np.ones(len(Y)), *columns])
    sizes = abs(design).max(axis=0)
    return pytest.approx(np.linalg.lstsq(design / sizes, Y)[0] / sizes, rel=1e-7, abs=0)


def cube(values):
    return values**3


COLUMNS = {
    "I(big**3)": [BIG**3],
    "I(big * big * big)": [BIG**3],
    "np.power(big, 3)": [BIG**3],
    "big.pow(3)": [BIG**3],
    "cube(big)": [BIG**3],
    "poly(big, 3, raw=True)": [BIG, BIG**2, BIG**3],
    "big:huge": [BIG**2 * 1e4],
    "I(k**-1)": [1 / K],
    "I(10**(3 * k))": [10.0 ** (3 * K)],
    "I(key - 2**60)": [K],
    "I(key % 2) + I(k & 4)": [K % 2, K & 4],
    "I(a + b)": [A + B],
    "I(a - b)": [A - B],
    "I(-a)": [-A],
    "np.add(a, b)": [A + B],
    "a.add(b)": [A + B],
    "exp(a)": [np.exp(A)],
    "I((x > 30) + (x > 50))": [[0, 0, 1, 1, 1, 2, 2, 2]],
    "I(a ^ b) + I(a & ~b)": [A != B, A > B],
    "I(k.astype(str) == '1')": [K == 1],
    "log(x) + exp10(k)": [np.log(X), 10.0**K],
    "center(`dose (mg)`) + center(`dose [mg]`)": [X**2 - np.mean(X**2), np.sqrt(X) - np.sqrt(X).mean()],
    "I(`dose (mg)` + `dose (mg)` * `class`)": [X**2 * (1 + K / 2)],
    "I(center(x) * center(x))": [(X - X.mean()) ** 2],
    "I(x - x.mean())": [X - X.mean()],
    "I((x - np.median(x)) / log(x).std())": [(X - 41) / np.log(X).std(ddof=1)],
    "I(x > x.quantile(0.3))": [X > 33],
    "g.map(x.groupby(g).max())": [[59, 66, 59, 66, 51, 51, 59, 66]],
    "x.map(lambda x: min(x, 40))": [np.minimum(X, 40)],
    "np.where(x > 40, 'old', 'young')": [X <= 40],
}


@FRAMES
@pytest.mark.parametrize("formula", COLUMNS)
def test_the_columns_of_a_formula(formula, frame):
    fit = pickle.loads(pickle.dumps(normal(formula, frame(DATA))))
    assert slopes(fit) == least_squares(*COLUMNS[formula])
    assert fit.predict(frame({name: each[2:3] for name, each in DATA.items()})) == pytest.approx(fit.predict()[2:3])


def test_coefficients_keep_the_spelling_of_names_and_levels():
    fit = normal("C(np.minimum(k, 2) + 1) + `dose (mg)` + log(`dose [mg]`) + Q('class')")
    terms = ["Intercept", "C(np.minimum(k, 2) + 1)[T.3]", "dose (mg)", "log(`dose [mg]`)", "Q('class')"]
    assert list(fit.params) == [*(f"mu.{term}" for term in terms), "sigma"]


def test_a_formula_works_alike_in_a_batch_and_a_sweep():
    def bent(values):
        return np.maximum(values - knee, 0)

    knee, options = 2, {"data": DATA, "predictors": {"mu": "I(a + b) + bent(k)"}}
    assert slopes(lc.fit_many(lc.Normal(), [Y, -Y], **options)[0]) == least_squares(A + B, bent(K))
    grid = {"mu.Intercept": 0, "mu.I(a + b)": 1, "mu.bent(k)": 10, "sigma": 1e-9}
    study = lc.sweep(lc.Normal(), grid, reps=2, seed=1, **options)
    assert study.dataset(0, 0) == pytest.approx(A + B + 10 * bent(K), abs=1e-6)


@pytest.mark.parametrize("formula", ["C(a)", "a", "I(~a)", "C(a, levels=[1, 0])"])
@pytest.mark.parametrize("new", [[0, 1], [0.0, 1.0], [False, True]], ids=str)
def test_zero_and_one_are_false_and_true(formula, new):
    means = pytest.approx([Y[A == 0].mean(), Y[A == 1].mean()])
    assert normal(formula).predict({"a": new}) == means
    assert normal(formula.replace("~", "1 - "), {"y": Y, "a": A}).predict({"a": new}) == means


def test_new_labels_keep_the_order_of_the_levels():
    grade = pd.Categorical(np.where(A, "high", "low"), ["low", "high"], ordered=True)
    fit = normal("I(grade > 'low')", {"y": Y, "grade": grade})
    assert fit.predict({"grade": ["high", "low"]}) == pytest.approx([Y[A == 1].mean(), Y[A == 0].mean()])


def demeaned(values):
    return values - values.mean()


@pytest.mark.parametrize("formula", ["demeaned(x)", "x.rank()", "x.cumsum()", "pd.qcut(x, 2)", "I(x - x[0])"])
def test_what_depends_on_other_rows_predicts_no_new_ones(formula):
    fit = normal(formula)
    with pytest.raises(ValueError, match="depends on other rows"):
        fit.predict({"x": [1.0, 2.0, 3.0]})


def test_the_callers_values_are_those_of_the_fit():
    def bent(values, knees):
        return np.maximum(values - knees[0], 0)

    knots, age = [40], X
    (fit,) = [lc.fit(lc.Normal(), Y, predictors={"mu": "bent(age, knots)"}) for _ in range(1)]
    assert slopes(fit) == least_squares(bent(age, knots))
    knots[0] = 0
    assert pickle.loads(pickle.dumps(fit)).predict({"age": [33, 59]}) == pytest.approx(fit.predict()[[2, 6]])
    with pytest.raises(ValueError, match="no column 'age'"):
        fit.predict({"k": [1]})


def test_a_callers_column_loses_the_same_rows_and_yields_to_the_data():
    x, age = -X, [*X, 1]  # noqa: F841
    data = {"y": [*Y, None], "x": [*K, 0]}
    fit = lc.fit(lc.Normal(), "y", data=data, predictors={"mu": "x + center(age)"}, nan_policy="omit")
    assert slopes(fit) == least_squares(K, X - X.mean())


def test_a_function_of_the_callers_does_not_yield_to_a_transform_in_silence():
    def scale(values):
        return values / 100

    with pytest.raises(ValueError, match="rename yours"):
        lc.fit(lc.Normal(), Y, data=DATA, predictors={"mu": "scale(x)"})


@FRAMES
def test_a_dot_is_the_other_columns(frame):
    data = frame({"y": Y, "x": X, "a.b": K, "w": B + 1, "site": A, "t": np.ones(8)})
    for response in ("y", data["y"], Y):
        fit = normal(". - site - w", data, response, exposure="t")
        assert slopes(fit) == least_squares(X, K)
    fits = lc.fit_many(lc.Normal(), "y", data=data, by="site", freq_weights="w", predictors={"mu": ". - a.b - t"})
    assert list(fits.params) == ["mu.Intercept", "mu.x", "sigma"]


def test_a_dot_leaves_out_censored_times_and_trials():
    data = pd.DataFrame({"time": Y, "status": A + 1, "x": X})
    times = lc.Censored.right(data.time, data.status == 2)
    assert list(lc.fit(lc.Exponential(), times, data=data, predictors={"scale": "."}).params)[1:] == ["scale.x"]
    fit = lc.fit(lc.Binomial("m"), "k", data={"k": K, "m": K + 2 + A, "x": X}, predictors={"p": "."})
    assert list(fit.params)[1:] == ["p.x"]


def test_a_dot_leaves_out_the_censoring_times_of_a_sweep():
    options = {"predictors": {"scale": "."}, "data": {"x": X, "end": Y}, "censoring": "end", "reps": 2}
    study = lc.sweep(lc.Exponential(), {"scale.Intercept": 0, "scale.x": 0}, **options)
    assert study.summary()["estimand"].tolist() == ["scale.Intercept", "scale.x"]


def test_a_row_that_one_formula_omits_makes_no_level_in_another():
    data = {"y": [*Y, 0], "g": [*DATA["g"], "a"], "x": [*X, None]}
    fit = lc.fit(lc.Normal(), "y", data=data, predictors={"mu": "g", "sigma": "x"}, nan_policy="omit")
    assert fit.params == pytest.approx(lc.fit(lc.Normal(), "y", data=DATA, predictors={"mu": "g", "sigma": "x"}).params)


def test_one_row_is_predicted():
    frame = pd.DataFrame(DATA)[["y", "x", "g", "a", "k"]]
    fit = normal("x + g + C(a)", frame, exposure="k")
    rows = frame.iloc[3], frame.iloc[3].to_dict(), list(frame.itertuples())[3], frame.to_records()[3]
    for row in (*rows, pl.from_pandas(frame).row(3, named=True)):
        assert fit.predict(row) == pytest.approx(fit.predict()[3:4])
    assert fit.predict({"x": [21, 21], "g": "u", "a": True, "k": 3}) == pytest.approx(fit.predict()[[0, 0]])
    by_matrix = normal(frame[["x", "k"]])
    assert by_matrix.predict(predictors={"mu": frame.iloc[3]}) == pytest.approx(by_matrix.predict()[3:4])


@FRAMES
@pytest.mark.parametrize("option", ["exposure", "offset"])
def test_a_column_given_as_itself_is_looked_up_in_new_data(frame, option):
    data = frame({"y": [2, 9, 4, 15], "years": [1.0, 4, 2, 3], "x": [0, 0, 1, 1]})
    fit = lc.fit(lc.Poisson(), "y", data=data, predictors={"mu": "x"}, **{option: data["years"]})
    assert fit.predict(data) == pytest.approx(fit.predict())
    with pytest.raises(ValueError, match=f"give {option}="):
        fit.predict({"x": [0]})


def test_a_series_is_not_taken_for_the_column_whose_name_it_kept():
    data = pd.DataFrame({"y": [2, 9], "years": [1.0, 4.5]})
    fit = lc.fit(lc.Poisson(), "y", data=data, offset=np.log(data.years))
    with pytest.raises(ValueError, match="series 'years'"):
        fit.predict(data)
    assert fit.predict(data, offset=0) == pytest.approx([2, 2])


AGES = [str(age) for age in range(30, 50)]


@FRAMES
@pytest.mark.parametrize(
    "text",
    [[*AGES, "."], [*AGES, "2,100"], [*AGES, "refused"], AGES, ["1", "2", "n/a"], ["0", "1", ""], ["1,200", "3,400"]],
    ids=lambda text: text[-1],
)
def test_numbers_as_text_are_no_factor_unless_declared(text, frame):
    data = frame({"y": np.arange(2.0 * len(text)), "age": text * 2})
    for formula in ("age", "center(age)", "I(age * 2)"):
        with pytest.raises(ValueError, match=r"'age' holds numbers as text.*C\(age\)"):
            normal(formula, data)
    assert normal("C(age)", data).n_params == len(text) + 1


@pytest.mark.parametrize(
    "text",
    [
        ["1", "2", "3"] * 2,
        ["0", "1", "2", "3+"] * 2,
        ["5", "10", "control"] * 2,
        [f"{code:02}" for code in range(20)] * 2,
        pd.Categorical(["1", "2", "3"] * 2),
        pd.Categorical(["5", "10", "20", "control"] * 2),
        pd.Categorical(["5%", "10%"] * 2),
        pd.Categorical([0.5, 1.5, 2.5] * 2),
        pd.Categorical([*AGES, "."] * 2, ordered=True),
        [f"site {code}" for code in range(40)] * 2,
        [f"{row}{column}" for row in range(1, 7) for column in "ABCD"] * 2,
        [f"{age}-{age + 4} years" for age in range(0, 80, 5)] * 2,
        pd.Categorical([int(age) for age in AGES] * 2),
    ],
)
def test_codes_are_a_factor(text):
    assert normal("g", {"y": np.arange(len(text)), "g": text}).n_params == len(text) // 2 + 1


STORAGE = {
    "pandas": pd.Categorical,
    "polars": lambda values: pl.Series(values, dtype=pl.Categorical),
    "arrow": lambda values: pa.array(values).dictionary_encode(),
    "arrow in pandas": lambda values: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(values).dictionary_encode())),
}


@pytest.mark.parametrize("stored", STORAGE.values(), ids=STORAGE)
@pytest.mark.parametrize(
    "text",
    [
        AGES,
        *([*AGES, last] for last in (".", "2,100", "refused", "90+")),
        ["0", "1", "2", "."],
        [f"1.{age}" for age in AGES],
    ],
    ids=lambda text: text[-1],
)
def test_numbers_that_are_stored_as_categories_are_no_factor_unless_declared(text, stored):
    data = {"y": np.arange(4.0 * len(text)), "age": stored(text * 4)}
    for formula in ("age", ".", "center(age)"):
        with pytest.raises(ValueError, match=r"'age' holds numbers as categories.*C\(age\)"):
            normal(formula, data)
    assert normal("C(age)", data).n_params == len(text) + 1


@pytest.mark.parametrize("dtype", ["S", "U", "T"])
def test_every_dtype_of_text_is_checked(dtype):
    with pytest.raises(ValueError, match="numbers as text"):
        normal("g", {"y": Y, "g": np.array(list("1234567."), dtype)})
    with pytest.raises(ValueError, match="differ only by spaces"):
        normal("g", {"y": Y, "g": np.array(["a", " a"] * 4, dtype)})
    assert slopes(normal("g", {"y": Y, "g": np.array(["a", "b"] * 4, dtype)})) == least_squares([0, 1] * 4)


def test_categories_that_are_numbers_are_a_factor_unless_they_are_measurements():
    assert normal("g", {"y": np.arange(60), "g": pd.Categorical(np.arange(60) % 12 / 8)}).n_params == 13
    with pytest.raises(ValueError, match=r"numbers as categories, but for '\.'"):
        normal("g", {"y": Y, "g": pd.Categorical([1, 2, 3, "."] * 2)})
    with pytest.raises(ValueError, match="numbers as categories"):
        normal("x", pa.table({"y": np.arange(40.0), "x": pa.array(np.arange(40) % 20 / 8).dictionary_encode()}))


@pytest.mark.parametrize("stored", [list, *STORAGE.values()], ids=["text", *STORAGE])
@pytest.mark.parametrize("form", ["1.{} kg", "{}kg", "-{} °C", "{} kg/m2", "USD 1,0{}.50", "1,{} m"])
def test_amounts_with_a_unit_are_a_factor_only_if_they_are_few_and_recur(form, stored):
    def data(amounts):
        return {"y": np.arange(len(amounts)) % 7.0, "w": stored([form.format(each) for each in amounts])}

    for measured in (AGES * 2, [*AGES * 9, "99"], [*AGES[:7], "30"], [*range(10, 50)] * 5):
        with pytest.raises(ValueError, match=r"'w' holds numbers as \w+ with a unit.*C\(w\)"):
            normal("w", data(measured))
    assert normal("C(w)", data(AGES * 2)).n_params == 21
    assert [normal("w", data(doses)).n_params for doses in ([10, 20] * 2, AGES[:12] * 5)] == [3, 13]


@FRAMES
@pytest.mark.parametrize("stray", ["new york ", " new york", "new  york", "new\u00a0york"])
def test_stray_spaces_make_no_level(stray, frame):
    data = frame({"y": Y, "g": ["new york", "boston"] * 3 + [stray, "boston"]})
    for formula in ("g", "C(g)", "I(g == 'new york')"):
        with pytest.raises(ValueError, match="differ only by spaces"):
            normal(formula, data)
    with pytest.raises(ValueError, match="differ only by spaces"):
        lc.fit_many(lc.Normal(), "y", data=data, by="g")
    assert slopes(normal("I(g.str.split().str.join(' '))", data)) == least_squares([1, 0] * 4)


BAD = {
    "I(k^2)": r"write x\*\*2",
    "I(x^2 + 1)": r"write x\*\*2",
    "x + x^2": r"write I\(x\*\*2\)",
    "log(x)**2": r"write I\(log\(x\)\*\*2\)",
    "I(~k)": "write 1 - x",
    "centre(x)": "did you mean 'center'",
    "id": "no column 'id'",
    "I(x.mean())": "a value for each of the 8 rows",
    "pd.cut(x, [30, 50, 70])": "no level at position 0",
    "C(g, levels=['u', 'v'])": "'w', at position 4",
    "x.sort_values(ascending=False)": "another order",
    "0": "no column",
}


@pytest.mark.parametrize("formula", BAD)
def test_bad_formulas(formula):
    with pytest.raises(ValueError, match=BAD[formula]):
        normal(formula)


@pytest.mark.parametrize("new", [["3"], [None]], ids=str)
def test_new_numbers_must_be_numbers(new):
    with pytest.raises(ValueError, match=r"column 'x'.*position 0"):
        normal("x").predict({"x": new})


@pytest.mark.parametrize(
    "formula",
    ["C(id)", "id.astype(str)", "C(a):C(b)", "C(a) + C(b)", "C(a):poly(id, 3)", "bs(id, df=3000)", "hashed(id, 3000)"],
)
def test_too_many_columns_are_refused_before_they_are_built(formula):
    rows = np.arange(6000)
    data = {"y": rows % 5, "id": rows, "a": rows % 600, "b": rows % 601}
    normal("a", data)
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match="at most 1,000"):
            normal(formula, data)
        assert tracemalloc.get_traced_memory()[1] < 10e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("option", "scale", "neutral"), [("exposure", np.array, 1), ("offset", np.log, 0)])
@pytest.mark.parametrize("container", [np.array, list, pd.Series, pl.Series, pa.array])
def test_an_array_is_not_dropped_from_a_prediction(option, scale, neutral, container):
    frame = pd.DataFrame({"y": [2, 9, 4, 15], "months": [120, 480, 240, 960], "x": [0, 0, 1, 1]})
    given = {option: container(scale(frame["months"].to_numpy() / 12))}
    fit = lc.fit(lc.Poisson(), "y", data=frame, predictors={"mu": "~ x"}, **given)
    for new in (frame, frame[["x"]]):
        with pytest.raises(ValueError, match=f"was an array.*{option}={neutral}"):
            fit.predict(new)
    assert fit.predict(frame, **given) == pytest.approx([2.2, 8.8, 3.8, 15.2])
    rates = [11 / 50, 11 / 50, 19 / 100, 19 / 100]
    assert fit.predict(frame, **{option: neutral}) == pytest.approx(rates)


def test_a_new_offset_does_not_drop_the_exposure():
    fit = lc.fit(lc.Poisson(), [2, 9], exposure=[1, 4.5], offset=[0, 1])
    with pytest.raises(ValueError, match="give exposure="):
        fit.predict(offset=[0, 1])
