"""Small samples of the kinds that the full fuzz finds hard, so that every run tries them."""

import numpy as np
import pytest
from scipy import stats

import likecore as lc
from tests.families.fuzz.trial import examine
from tests.families.registry import RANDOM_DATA

CLUSTERS = [
    *(-38, -19, -15, 1, 6, 10, 21, 48, 9980, 10002, 10030, 10055, 10060, 19934, 19960, 19964, 19965),
    *(19967, 19980, 19981, 19987, 19989, 19992, 20017, 20019, 20019, 20021, 20028, 20040, 20052),
]
SCATTERED = [5, 6, 16, 26, 33, 55, 96, 101, 182, 188, 196, 259, 295, 297]
SAMPLES = {  # the case, its columns and its fixed parameters
    "few failures in many trials": (
        "BetaBinomial",
        {"x": 1e13 - np.array([0, 0, 4, 0, 0, 0]), "trials": [1e13] * 6},
        {},
    ),
    "clusters": ("StudentT", {"x": CLUSTERS}, {}),
    "a maximum at every value": ("StudentT-df-sigma", {"x": SCATTERED}, {"df": 4, "sigma": 1}),
    "values 16 ulps apart": ("StudentT-df", {"x": [1, 1 + 2**-48]}, {"df": 4}),
    "a huge shape": ("Gamma-scale", {"x": [1, 1e14]}, {"scale": 1e-15}),
    "a distant mean": ("MultivariateNormal-mu", {"x": [[0, 0], [1, 0], [0, 1]]}, {"mu": np.array([1e9, 1e9])}),
    "a nearly exact line": (
        "BivariateNormal-rho",
        {"x": [[185528802.04376632, 0.0009497915315351402], [185528801.9044381, 0.0009497915308218668]]},
        {"rho": 0.999999857938355},
    ),
    "a huge log-likelihood": ("ZeroInflated-Poisson", {"x": [0, 1, 1e12]}, {}),
    "an outlier beyond the exponential limit": ("Truncated-Normal", {"x": [*range(1, 20), 1e8]}, {}),
    "values 1 ulp apart": ("Truncated-Normal", {"x": [0.601525531766534, 0.6015255317665341]}, {}),
    "events that nearly tie": ("Censored-Weibull", {"x": [684164.8122709806, 684164.8122709725], "event": [1, 1]}, {}),
    "logarithms that nearly tie": (
        "Censored-LogNormal",
        {"x": [506.8288203355819, 506.82882033645143, 506.82882033548793], "event": [1, 1, 1]},
        {},
    ),
    "a steep slope": (
        "regression-Poisson",
        {"x": [0, 3, 1, 0, 1, 0, 6750], "z": [0, 1, -0.1127, -0.7585, -0.6014, -1.3115, -1.319]},
        {},
    ),
    "a huge count beside small ones": (
        "regression-Poisson",
        {"x": [1, 3, 1, 4, 1e12], "z": [0, 1.3619330165467e-4, 0, 0, 1.3619330165467e-4]},
        {},
    ),
    "shapes above 1e24": ("Beta", {"x": 3.8e-5 * (1 + 2e-12 * np.linspace(0, 1, 12) ** 2)}, {}),
    "a level of zeros": ("regression-NegativeBinomial", {"x": [0, 0, 2, 0, 0, 0], "z": [0, 1, 1, 0, 1, 0]}, {}),
    "a large intercept": ("regression-Normal", {"x": 1e8 + np.array([0, 2, 1, 4, 2, 3]), "z": range(6)}, {}),
    "residuals in the tenth digit": (
        "regression-Normal",
        {"x": -5.22e-18 * (1 + 5e-10 * np.cos(np.arange(18.0) ** 2)), "z": np.sin(np.arange(18.0))},
        {},
    ),
    "a covariate in years": (
        "regression-Normal",
        {"x": [0.7817312851630074, 0.4721630263989086, 0.5597193926756969], "z": [2000, 2001, 2000.7171655643433]},
        {},
    ),
}


@pytest.mark.parametrize(("name", "columns", "fixed"), SAMPLES.values(), ids=SAMPLES)
def test_hard_samples(name, columns, fixed):
    block = {label: np.array([values], float) for label, values in columns.items()}
    _, faults = examine(RANDOM_DATA[name], block, fixed, 1, np.random.default_rng(1))
    assert not faults, str(faults[0])


@pytest.mark.parametrize(
    ("model", "x", "start"),
    [
        (lc.StudentT(), CLUSTERS, {"df": 0.24, "mu": 19986, "sigma": 23}),
        (lc.StudentT(df=4, sigma=1), SCATTERED, {"mu": 26}),
    ],
)
def test_a_fit_is_no_lower_than_a_start_near_a_maximum(model, x, start):
    at = model.fix(**start)
    assert lc.fit(model, x, start=start).loglik >= stats.t.logpdf(x, at.df, at.mu, at.sigma).sum()
