"""Bad input raises an error that names the value and its position."""

import numpy as np
import pytest

import likecore as lc
from tests.support.checks import refused


@pytest.mark.parametrize(("length", "position"), [(3, 0), (3, 2), (19, 17), (5000, 4321)])
@pytest.mark.parametrize(
    ("model", "value", "text"),
    [
        (lc.Poisson(), -3, "-3"),
        (lc.Poisson(), 2.5, "2.5"),
        (lc.Poisson(), np.inf, "inf"),
        (lc.Poisson(), np.nan, "NaN"),
        (lc.Poisson(), None, "NaN"),
        (lc.Poisson(), "seven", "'seven'"),
        (lc.Poisson(), 1j, "1j"),
        (lc.Poisson(), 10**400, "1000"),
        (lc.NegativeBinomial(), 2**53 + 1, "9007199254740993"),
        (lc.NegativeBinomial(), 1e300, "1e+300"),
        (lc.Binomial(10), 11, "11"),
        (lc.BetaBinomial(10), 11, "11"),
        (lc.BetaBinomial(4, rho=1), 2, "2"),
        (lc.Binomial(4, p=1), 3, "3"),
        (lc.Normal(), -np.inf, "-inf"),
        (lc.Gamma(), 0.0, "0.0"),
        (lc.Weibull(), -1.5, "-1.5"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_observation(model, value, text, length, position):
    x = [4] * length
    x[position] = value
    with refused(f"{text}...at position {position}"):
        lc.fit(model, x)


@pytest.mark.parametrize(
    ("text", "x", "options"),
    [
        ("empty", [], {}),
        ("missing", [np.nan], {"nan_policy": "omit"}),
        ("weight 0", [1, 2], {"freq_weights": [0, 0]}),
        ("-1.0 at position 2", [None, 1, -1], {"nan_policy": "omit"}),
        ("(2, 2)...fit_many", [[1, 2], [3, 4]], {}),
        ("differ in length", [[1, 2], [3]], {}),
        ("FrequencyTable", {0: 3}, {}),
        ("datetime64", np.array(["2020-01-01"], "M8[D]"), {}),
        ("-2.0 at position 1", [1, 2], {"freq_weights": [1, -2]}),
        ("inf at position 0", [1, 2], {"freq_weights": [np.inf, 1]}),
        ("freq_weights...NaN...position 1", [1, 2], {"freq_weights": [1, np.nan]}),
        ("2 values...(3,)", [1, 2], {"freq_weights": [1, 1, 1]}),
        ("own counts", lc.FrequencyTable({1: 2}), {"freq_weights": [1]}),
        ("'y'...data=", "y", {}),
        ("'cuont'...'count'", "cuont", {"data": {"count": [1]}}),
        ("nan_policy...'drop'", [1], {"nan_policy": "drop"}),
        ("optimizer...'fast'", [1], {"optimizer": "fast"}),
        ("'mue'...'mu'", [1], {"start": {"mue": 1}}),
        ("start of mu...-1", [1], {"start": {"mu": -1}}),
    ],
)
def test_bad_fit_argument(text, x, options):
    with refused(text):
        lc.fit(lc.Poisson(), x, **options)


CALLS = {
    "mu...-1": lambda: lc.Poisson(-1),
    "mu...nan": lambda: lc.Poisson(np.nan),
    "mu...inf": lambda: lc.Normal(np.inf),
    "sigma...0": lambda: lc.Normal(sigma=0),
    "p...1.5 at position 1": lambda: lc.Binomial(3, [0.5, 1.5]),
    "scale...-2...position (1, 0)": lambda: lc.Gamma(scale=[[1], [-2]]),
    "trials...2.5 at position 1": lambda: lc.Binomial([3, 2.5]),
    "trials...9007199254740993": lambda: lc.Binomial(2**53 + 1),
    "'sgima'...'sigma'": lambda: lc.Normal().fix(sgima=1),
    "needs a value for sigma": lambda: lc.Normal(0).logpdf(1),
    "needs a value for trials": lambda: lc.fit(lc.Binomial(), [1]),
    "3 values...trials...(2,)": lambda: lc.fit(lc.Binomial([5, 5]), [1, 2, 3]),
    "4 at position 1...3 trials": lambda: lc.fit(lc.Binomial([9, 3]), [4, 4]),
    "fixed mu...(2,)": lambda: lc.fit(lc.Normal(mu=[1, 2]), [1, 2]),
    "9007199254740993 at position 1": lambda: lc.Poisson(1).logpmf([1, 2**53 + 1]),
    "2**52...1e+17": lambda: lc.Poisson(1e17).rvs(),
    "35 * dispersion": lambda: lc.NegativeBinomial(1e12, 1e6).rvs(),
    "(2,)...(1,)": lambda: lc.Poisson([1, 2]).rvs(1),
    "counts...1.5 at position 1": lambda: lc.FrequencyTable([0, 1], [2, 1.5]),
    "2 values...(3,)": lambda: lc.FrequencyTable([0, 1], [1, 2, 3]),
    "sum of p...0.9": lambda: lc.Multinomial(p=[0.5, 0.4]),
    "2 cells...(3,)": lambda: lc.Multinomial(p=[0.5, 0.5]).logpmf([1, 2, 3]),
    "-2 at position (1, 1)": lambda: lc.log_multinomial_coefficient([[1, 2], [1, -2]]),
    "position 1 is 9007199254740993": lambda: lc.log_multinomial_coefficient([[1, 2], [2**53, 1]]),
    "level...95": lambda: lc.fit(lc.Poisson(), [1]).confint(level=95, method="wald"),
    "'rate'": lambda: lc.fit(lc.Poisson(), [1]).confint("rate", method="wald"),
    "(2,)...fit takes one sample": lambda: lc.fit_many(lc.Poisson(), [1, 2]),
    "rows[1]...'a' at position 0": lambda: lc.fit_many(lc.Poisson(), [[1], ["a"]]),
    "trials...(2, 1)": lambda: lc.fit_many(lc.Binomial([5, 5]), [[1, 2, 3], [1, 2, 3]]),
    "threads...0": lambda: lc.fit_many(lc.Poisson(), [[1]], threads=0),
}


@pytest.mark.parametrize("text", CALLS)
def test_bad_call(text):
    with refused(text):
        CALLS[text]()


@pytest.mark.parametrize(
    ("text", "grid", "options"),
    [
        ("needs 'n'", {"mu": 1}, {}),
        ("unknown key 'mue'...'mu'", {"mue": 1, "n": 5}, {}),
        ("'sigma'...already fixes", {"mu": 1, "sigma": 1, "n": 5}, {}),
        ("no values for 'mu'", {"mu": [], "n": 5}, {}),
        ("scenario 1...inf", {"mu": [1, np.inf], "n": 5}, {"reps": 10**15}),
        ("scenario 0...2.5", {"mu": 1, "n": 2.5}, {}),
        ("at most 10,000,000", {"mu": 1, "n": 10**12}, {}),
        ("4,000,000 scenarios", {"mu": range(2000), "n": range(1, 2001)}, {}),
        ("reps...0", {"mu": 1, "n": 5}, {"reps": 0}),
        ("seed...-1", {"mu": 1, "n": 5}, {"seed": -1}),
        ("'guess'", {"mu": 1, "n": 5}, {"intervals": ["guess"]}),
    ],
)
def test_bad_sweep(text, grid, options):
    with refused(text):
        lc.sweep(lc.Normal(sigma=1), grid, **{"reps": 10} | options)


def test_a_class_is_not_a_model():
    with refused("Poisson(), with parentheses", TypeError):
        lc.fit(lc.Poisson, [1])


@pytest.mark.parametrize("model", [lc.Poisson(), lc.NegativeBinomial(), lc.BetaBinomial(2**53)], ids=str)
def test_a_huge_count_is_good_input(model):
    fit = lc.fit(model, [0, 1, 2, 10**15] * 50)
    assert fit.status == "converged"
    assert np.isfinite(fit.loglik)
