"""Intervals whose ends are hard to reach. Unless it says otherwise, each end is a root found by SciPy."""

import numpy as np
from numpy import inf
from scipy import stats

import likecore as lc
from tests.inference.known_answers.case import CRITICAL, Case, given
from tests.support import own_models

YIELDS = [16, 16, 26, 19, 21, 18, 23, 22, 27, 20]
FLOODS = [
    *(66.3, 121.1, 50.7, 120.1, 57.7, 62.3, 89.6, 61.7, 68.1, 43.1, 81.5, 67.5, 58.5, 85.0, 57.4, 63.6, 50.2, 61.5),
    *(53.3, 55.8, 81.3, 56.5, 65.0, 149.9, 128.4, 79.1, 67.7, 56.3, 51.5, 135.7, 66.5, 49.3, 72.1, 83.7, 71.5),
]


def robust_trend(origin):
    """The normal limit is the highest maximum. From the other, at -25.625, the ends would be -0.1327 and 1.6095."""
    options = given({"year": origin + np.arange(10)}, mu="~ year")
    return Case(lc.StudentT(), YIELDS, options, "boundary", intervals={"mu.year": (-0.12799, 1.60824)})


def normal_trend():
    """In theory, a coefficient's deviance is n log(1 + t**2 / (n - 2))."""
    years = np.arange(2011, 2021)
    line, t = stats.linregress(years, YIELDS), np.sqrt(8 * np.expm1(CRITICAL / 10)) * np.array([-1, 1])
    ends = {"mu.Intercept": line.intercept + t * line.intercept_stderr, "mu.year": line.slope + t * line.stderr}
    return Case(lc.Normal(), YIELDS, given({"year": years}, mu="~ year"), "converged", intervals=ends)


def location_at(level, sigma, xi):
    return level - sigma * ((-np.log(0.99)) ** -xi - 1) / xi


CASES = {
    "a robust trend": robust_trend(0),
    "a robust trend in calendar years": robust_trend(2011),
    "a normal trend in calendar years": normal_trend(),
    "a score interval in calendar years": Case(
        lc.Poisson(),
        [4, 2, 4, 4, 8, 4, 5, 6, 11, 2, 9, 6],
        given({"year": np.arange(2001, 2013)}, mu="~ year"),
        "converged",
        intervals={"mu.Intercept": (-273.272544, 12.1928607)},
        method="score",
    ),
    "a ratio of dispersions whose deviance stays below 1.19": Case(
        lc.NegativeBinomial(),
        [2, 5, 0, 2, 0, 1, 5, 0, 0, 3, 5, 11],
        given({"x": [0] * 6 + [1] * 6}, mu="~ x", dispersion="~ x"),
        "converged",
        intervals={"dispersion.x": (None, inf)},
    ),
    "an exponential limit at a deviance of 3.47": Case(
        lc.Truncated(lc.Normal(), low=10),
        [17, 12, 16, 18, 12, 12, 16, 12],
        {},
        "converged",
        intervals={"mu": (-inf, None), "sigma": (None, inf)},
    ),
    "a support that moves": Case(
        own_models.generalised_pareto(),
        [12, 13, 35, 3, 2, 5, 14, 13, 4, 22, 62, 1, 1, 4],
        given({"x": [0] * 7 + [1] * 7}, sigma="~ x"),
        "converged",
        intervals={"xi": (-0.4904, None)},
    ),
    "the hundred-year flood": Case(
        own_models.gev().reparameterize(params={"level": lc.REAL}, mu=location_at),
        FLOODS,
        {},
        "converged",
        -152.97313072,
        {"level": 195.859533},
        intervals={"level": (131.443220, 485.230084)},
        tests=[("lr", "level", 400, 2.71935829)],
    ),
    "a weight whose components change": Case(
        lc.Mixture([lc.Exponential()] * 2),
        [
            *(17.202, 0.14423, 12.97, 1.8123, 0.007747, 18.416, 0.53085, 26.809),
            *(3.6624, 8.6949, 2.9389, 0.91527, 20.211, 3.9474, 16.745),
        ],
        {},
        "converged",
        -45.50985025,
        intervals={"weights[0]": (None, 0.517185)},
    ),
    "a scale whose neighbour changes": Case(
        lc.Mixture([lc.Exponential()] * 2),
        [
            *(0.29619, 2.6939, 2.6477, 51.081, 2.8525, 4.3596, 18.219, 1.9885),
            *(1.4479, 3.2983, 17.944, 19.156, 2.814, 0.62941, 1.0493, 4.3874),
        ],
        {},
        "converged",
        -47.10217570,
        intervals={"scale[1]": (None, 77.59216)},
    ),
}
