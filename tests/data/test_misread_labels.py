"""Labels of responses, factors and clusters, as files and spreadsheets leave them."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from scipy.special import logit

import likecore as lc

GRADES = ["poor", "fair", "good"]
DATA = {"y": [1, 0, 2, 4, 3, 1, 2, 5], "x": [0, 1, 2, 3, 3, 2, 1, 0]}
USES = {
    "factor": lambda data: lc.fit(lc.Poisson(), "y ~ g", data=data),
    "response": lambda data: lc.fit(lc.Multinomial(), "g ~ 1", data=data),
    "cluster": lambda data: lc.fit(lc.Poisson(), "y ~ x", data=data).robust(cluster="g"),
}


@pytest.mark.parametrize("use", USES.values(), ids=USES)
@pytest.mark.parametrize("container", [dict, pa.table])
@pytest.mark.parametrize("blank", ["", " "])
def test_a_blank_label_is_refused(use, container, blank):
    with pytest.raises(ValueError, match=r"blank label.*missing value"):
        use(container(DATA | {"g": ["a", "b", "c", blank] * 2}))


def test_a_blank_level_may_be_declared():
    data = DATA | {"g": ["a", ""] * 4}
    assert_allclose(lc.fit(lc.Poisson(), "y ~ C(g)", data=data).params["mu.Intercept"], np.log(2.5))
    assert_allclose(lc.fit(lc.Multinomial(levels=["", "a"]), "g", data=data).params["p"], 0.5)


@pytest.mark.parametrize(
    "use",
    [
        USES["cluster"],
        lambda data: lc.fit_many(lc.Poisson(), "y", data=data, by="g"),
    ],
)
@pytest.mark.parametrize("number", [7, 7.0])
def test_one_code_as_a_number_and_as_text_is_refused(use, number):
    with pytest.raises(ValueError, match="one is text"):
        use(pd.DataFrame(DATA | {"g": [number, "7", "7b", "7b"] * 2}))


def test_levels_must_agree_with_an_ordered_response():
    grades = pd.Series(pd.Categorical(["fair", "poor", "good", "good"], GRADES, ordered=True))
    with pytest.raises(ValueError, match=r"is ordered as \['poor', 'fair', 'good'\].*categories"):
        lc.fit(lc.Ordinal(grades.unique()), grades)
    assert_allclose(lc.fit(lc.Ordinal(grades.cat.categories), grades).params["cuts"], logit([0.25, 0.5]), atol=1e-9)
    reverse = lc.fit(lc.Ordinal(GRADES[::-1]), grades.cat.as_unordered())
    assert_allclose(reverse.params["cuts"], logit([0.5, 0.75]), atol=1e-9)


def test_the_classes_of_cut_are_levels():
    classes = pd.cut(pd.Series([1, 6, 11, 12]), [0, 5, 10, 15])
    fit = lc.fit(lc.Ordinal(classes.cat.categories), classes)
    assert_allclose(fit.params["cuts"], logit([0.25, 0.5]), atol=1e-9)
    assert fit.model.levels == ("(0, 5]", "(5, 10]", "(10, 15]")
    assert_allclose(lc.fit(lc.Multinomial(), classes).params["p"], [0.25, 0.25, 0.5])


@pytest.mark.parametrize(
    ("model", "formula", "name"),
    [(lc.Ordinal([0, 1]), "g ~ x", "column 'g'"), (lc.Binomial(trials=1), "I(g > 0) ~ x", "the response 'I.g > 0.'")],
)
def test_a_missing_response_is_not_blamed_on_a_covariate(model, formula, name):
    with pytest.raises(ValueError, match=f"^{name} has a missing value"):
        lc.fit(model, formula, data=DATA | {"g": [0, 1, np.nan, 1] * 2})
