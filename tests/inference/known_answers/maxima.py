"""Likelihoods with a lower maximum, or a lower edge, that is easier to find than the highest."""

import numpy as np
from scipy import stats

import likecore as lc
from tests.inference.known_answers.case import Case, given
from tests.support import own_models

TIMES = [2, 1, 1, 3, 2, 2, 2, 2]


def light_tails():
    """The profile of `df` rises all the way to least squares."""
    x = np.linspace(0, 10, 40)
    y = 1 + x / 2 + np.random.default_rng(1).uniform(-1, 1, 40)
    line = stats.linregress(x, y)
    residuals = y - line.intercept - line.slope * x
    return Case(
        lc.StudentT(),
        y,
        given({"x": x}, mu="~ x"),
        "boundary",
        stats.norm.logpdf(residuals, scale=residuals.std()).sum(),
        {"df": np.inf, "mu.Intercept": line.intercept, "mu.x": line.slope, "sigma": residuals.std()},
        se={"mu.x": line.stderr * np.sqrt(38 / 40)},
    )


def parallel_clusters():
    """The height is that of EM in NumPy, from the true labels."""
    rng = np.random.default_rng(32)
    along, across = 12 * rng.normal(size=60), 0.4 * rng.normal(size=60) + 3 * (np.arange(60) % 2)
    points = np.round(np.c_[along - across, along + across] / np.sqrt(2), 2)
    return Case(lc.Mixture([lc.BivariateNormal()] * 2), points, {}, "converged", -296.13821152)


def two_gumbels(name):
    """The highest maximum that is no spike, from 150 starts in SciPy."""

    @lc.family(params={"mu": lc.REAL, name: lc.POSITIVE})
    def gumbel(x, **values):
        z = (x - values["mu"]) / values[name]
        return -z - np.exp(-z) - np.log(values[name])

    y = [
        *(10.04, 8.36, 9.2, 12.73, 12.06, 8.55, 20.49, 8.91, 9.07, 10.92, 12.04, 12.24, 12.45, 11.06, 10.71),
        *(10.43, 6.63, 9.09, 16.05, 12.99, 18.83, 19.49, 16.11, 22.21, 22.63, 16.65, 16.93, 14.17, 16.02, 16.65),
    ]
    return Case(lc.Mixture([gumbel()] * 2), y, {}, "converged", -82.77271705, {name: [2.19440305, 1.91839506]})


def changing_spread(origin):
    """By a scan of sigma's slope, given which the rest is weighted least squares. The other maximum is -21.573."""
    lines = {"mu": (1.16941473, 0.16420973), "sigma": (-2.58622486, 0.52056634)}
    return Case(
        lc.Normal(),
        [1.2, 1.2, 1.7, 1.5, 1.4, 0.9, 5.1, 7.9, 6.8, 7.1, 8.2, 5.2],
        given({"x": origin + np.arange(12)}, mu="~ x", sigma="~ x"),
        "converged",
        -20.34994271,
        {f"{name}.Intercept": level - origin * slope for name, (level, slope) in lines.items()}
        | {f"{name}.x": slope for name, (_, slope) in lines.items()},
    )


CASES = {
    # These two are by SciPy's Nelder-Mead. The Poisson edge is a lower maximum.
    "dispersion beside a large exposure": Case(
        lc.NegativeBinomial(),
        [82, 0, 3, 0, 2, 4, 1, 5],
        {"exposure": [59.4, 0.1, 2.4, 0.4, 0.5, 0.7, 0.1, 0.7]},
        "converged",
        -17.84685064,
        {"mu": 2.94078376, "dispersion": 0.33177126},
    ),
    "dispersion beside a large count": Case(
        lc.NegativeBinomial(),
        [89, 15, 3, 3, 0, 2, 0, 12, 1, 1],
        given({"x": [4, 1.2, -0.2, 0.1, -1.3, -1.6, -2.2, 0.6, -0.4, 0.7]}, mu="~ x"),
        "converged",
        -23.38925947,
        {"mu.Intercept": 1.21662183, "mu.x": 0.86874632, "dispersion": 0.23565945},
    ),
    # These two are by SciPy, from the line through each pair of points. Near least squares there is -46.596.
    "two outliers with leverage": Case(
        lc.StudentT(df=2),
        [-0.2, 0.5, 17.7, 2.2, 13.1, 14.7, 5.6, 2.4, 6.7, 14.6, 11.2, 4.8, 11.7, 12.8],
        given({"x": [18, 20, 8.1, 0.9, 6, 7.3, 1.9, 0.6, 2.7, 6.6, 5.6, 1.5, 4.3, 6.7]}, mu="~ x"),
        "converged",
        -39.42810185,
        {"mu.Intercept": 1.60132996, "mu.x": 1.87125128, "sigma": 0.99850303},
    ),
    "a run of outliers, with the normal limit at -56.926": Case(
        lc.StudentT(),
        [
            *(1.0, 1.72, 1.22, 3.07, 1.99, 4.2, 3.97, 4.25, 4.53, 5.2, 6.64, 5.68),
            *(7.14, 8.36, 8.57, 8.92, 8.84, 9.67, 10.38, 1.9, 3.34, 4.46, 2.46, 3.23),
        ],
        given({"x": np.arange(24)}, mu="~ x"),
        "converged",
        -50.09236963,
        {"mu.Intercept": 0.96644966, "mu.x": 0.51483759, "sigma": 0.44601142, "df": 0.75867424},
    ),
    "a spread that changes": changing_spread(0),
    "a spread that changes with the year": changing_spread(2010),
    "light tails": light_tails(),
    "parallel clusters": parallel_clusters(),
    "components with a sigma": two_gumbels("sigma"),
    "components with a width": two_gumbels("width"),
    # These are by SciPy's BFGS, from scattered starts.
    "a component for one short wait": Case(
        lc.Mixture([lc.Exponential()] * 2),
        [9.752, 36.636, 6.7962, 12.947, 0.13362, 2.4171, 7.9454, 4.8602, 5.5516, 8.2647, 4.9119],
        {},
        "converged",
        -35.00073877,
        {"scale": [0.1336203, 9.641326]},
    ),
    "a steep line through skewed values": Case(
        own_models.inverse_gaussian(),
        np.repeat([10.199, 1.9367, 1.7042, 10.222, 19.006, 8.3521, 7.3833, 1.6003], TIMES),
        given(
            {
                "age": np.repeat([32, 65, 20, 23, 38, 87, 64, 18], TIMES),
                "arm": np.repeat([0, 0, 0, 1, 0, 1, 1, 1], TIMES),
            },
            mu="~ age + arm",
        ),
        "converged",
        -44.71167719,
        {"mu.age": 0.3266198, "shape": 11.62839},
    ),
}
