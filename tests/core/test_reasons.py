"""Each way in which a fit can end has a name, which gives its status."""

import warnings

import numpy as np
import pytest

import likecore as lc
from _likecore.model import reasons
from tests.support.checks import ROOT

REALS = np.random.default_rng(1).normal(3, 2, 50)
DOSE = np.arange(10.0)
TWO_NORMALS = lc.Mixture([lc.Normal()] * 2)


def own(function, **params):
    return lc.family(params=params)(function)()


def line(x):
    return np.column_stack([np.ones(len(x)), x])


def open_table(*counts):
    return lc.FrequencyTable(range(len(counts)), counts, open_ended=True)


def logistic(y, x):
    return lc.Binomial(trials=1), y, {"predictors": {"p": line(x)}}


CASES = {
    "an ordinary sample": ("converged", "interior_peak", lc.Gamma(), [1, 2, 4], {}),
    "a closed form": ("converged", "interior_peak", lc.Multinomial(), [1, 2, 4], {}),
    "nothing free": ("converged", "all_fixed", lc.Poisson(mu=1), [1, 2], {}),
    "no overdispersion": ("boundary", "peak_on_edge", lc.NegativeBinomial(), [2, 3, 3, 4], {}),
    "single trials": ("boundary", "unidentified_parameter", lc.BetaBinomial(trials=1), [0, 1, 1], {}),
    "equal values": ("no_mle", "degenerate_sample", lc.Normal(), [2, 2], {}),
    "equal truncated values": ("no_mle", "degenerate_sample", lc.Truncated(lc.Normal(), low=0), [2, 2], {}),
    "only the open class": ("no_mle", "ran_off", lc.Poisson(), open_table(0, 0, 5), {}),
    "only the least count": ("no_mle", "ran_off", lc.Truncated(lc.Poisson(), low=1), [1, 1], {}),
    "one interval": ("no_mle", "ran_off", lc.Weibull(), lc.Censored([1, 1], [2, 2]), {}),
    "no successes": ("no_mle", "ran_off", *logistic(np.zeros(10), DOSE)),
    "no trials": ("no_mle", "uninformative_sample", lc.Binomial(trials=0), [0, 0], {}),
    "separation": ("no_mle", "ran_off", *logistic(DOSE > 4, DOSE)),
    "separation in years": ("no_mle", "ran_off", *logistic(DOSE > 4, DOSE + 2000)),
    "one arm without events": ("no_mle", "ran_off", *logistic([0, 0, 0, 1, 0, 1], [0, 0, 0, 1, 1, 1])),
    "no failures": ("no_mle", "ran_off", lc.Exponential(), lc.Censored.right([1, 2, 3], [False] * 3), {}),
    "an exact line": ("no_mle", "unbounded", lc.Normal(), 2 * DOSE + 1, {"predictors": {"mu": line(DOSE)}}),
    "a sum": ("no_mle", "flat_ridge", own(lambda x, a, b: -((x - a - b) ** 2), a=lc.REAL, b=lc.REAL), REALS, {}),
    "a product": ("no_mle", "flat_ridge", own(lambda x, a, b: -((x - a * b) ** 2), a=lc.REAL, b=lc.REAL), REALS, {}),
    "two classes": ("no_mle", "flat_ridge", lc.ZeroInflated(lc.Binomial(trials=1)), [0, 1, 0, 1, 0], {}),
    "two classes, as a hurdle": (
        "no_mle", "flat_ridge", lc.ZeroInflated(lc.Truncated(lc.Binomial(trials=1), low=1)), [1, 1, 0, 1], {}
    ),
    "two classes, censored": (
        "no_mle", "flat_ridge", lc.ZeroInflated(lc.Binomial(trials=1)), lc.Censored.left([0, 1, 0], [0, 1, 0]), {}
    ),
    "two values": ("no_mle", "spike", TWO_NORMALS, [1, 1, 1, 2, 2, 2], {}),
    "ties": ("no_mle", "spike", lc.StudentT(df=1), [0, 0, 0, 0, 1, 2], {}),
    "an open class": ("no_mle", "ran_off", lc.Mixture([lc.Poisson()] * 2), open_table(40, 30, 10, 2, 0, 0, 30), {}),
    "a rate that runs into underflow": ("not_converged", "stalled", lc.Gompertz(), [1, 1.0001, 1.0002], {}),
    "a rate that underflows at once": ("not_converged", "not_finite", lc.Gompertz(shape=1e4), [1, 2], {}),
}  # fmt: skip


@pytest.mark.parametrize("name", CASES)
def test_a_fit_says_how_its_status_was_decided(name):
    status, reason, model, x, options = CASES[name]
    with warnings.catch_warnings(action="ignore", category=lc.FitWarning):
        fit = lc.fit(model, x, **options)
    assert (fit.status, fit.reason) == (status, reason)
    assert fit.reason is lc.Reason(reason)


def test_a_batch_has_a_reason_for_each_sample():
    with pytest.warns(lc.FitWarning):
        fits = lc.fit_many(lc.Poisson(), [[1, 2], [0, 0], [], [np.nan], [-1], [0.5], [np.inf], [1e300]])
    faults = ["empty", "missing", "negative", "fractional", "infinite", "too_large"]
    assert fits.reason.tolist() == [fit.reason for fit in fits] == ["interior_peak", "peak_on_edge", *faults]


def test_a_batch_names_a_collinear_design():
    data = {"y": [1, 2, 3, 1, 2, 4], "x": [2, 2, 2, 1, 2, 3], "group": list("aaabbb")}
    with pytest.warns(lc.FitWarning):
        fits = lc.fit_many(lc.Poisson(), "y", data=data, by="group", predictors={"mu": "~ x"})
    assert fits.reason.tolist() == ["collinear_design", "interior_peak"]


def test_the_core_and_the_manual_have_the_same_reasons():
    assert [each.name for each in lc.Reason] == [each.name for each in reasons.Reason][: len(lc.Reason)]
    manual = (ROOT / "docs" / "reference" / "fits.md").read_text("utf-8")
    assert [each for each in lc.Reason if f"`{each}`" not in manual] == []
