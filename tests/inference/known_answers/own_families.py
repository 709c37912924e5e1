"""Users' families with no start, and with a maximum at a kink or at the end of the support."""

import numpy as np
from scipy import optimize, special, stats

import likecore as lc
from tests.inference.known_answers.case import Case, given
from tests.support import own_models

SEVEN = np.array([1.2, 3.4, 1.5, 2.2, 9.1, 2.9, 4.0])
MAXIMA = np.r_[
    [55.2, 61.8, 57.6, 56.0, 52.7, 60.1, 53.7, 76.3, 91.4, 53.1, 68.7, 57.9, 59.5, 83.1, 44.9],
    [46.0, 42.1, 73.6, 70.2, 77.5, 102.7, 72.4, 59.2, 71.9, 49.9, 65.9, 51.4, 91.3, 62.8, 60.0],
]


@lc.family(params={"eta": lc.REAL}, discrete=True)
def out_of_fifty(x, eta):
    return lc.Binomial(trials=50, p=special.ndtr(eta)).logpmf(x)


@lc.family(params={"top": lc.POSITIVE, "middle": lc.REAL, "rate": lc.POSITIVE, "sigma": lc.POSITIVE}, known=("t",))
def adoption(x, top, middle, rate, sigma, t):
    return lc.Normal(mu=top * special.expit(rate * (t - middle)), sigma=sigma).logpdf(x)


@lc.family(params={"mu": lc.REAL, "b": lc.POSITIVE})
def laplace(x, mu, b):
    return -abs(x - mu) / b - np.log(2 * b)


@lc.family(params={"least": lc.POSITIVE, "a": lc.POSITIVE})
def pareto(x, least, a):
    return np.where(x < least, -np.inf, np.log(a / x) + a * np.log(least / x))


@lc.family(params={"low": lc.REAL, "high": lc.REAL})
def uniform(x, low, high):
    return np.where((low <= x) & (x <= high), -np.log(high - low), -np.inf)


@lc.family(params={"delay": lc.REAL, "scale": lc.POSITIVE})
def delayed(x, delay, scale):
    return np.where(x < delay, -np.inf, (delay - x) / scale - np.log(scale))


def gev_trend(origin, unit):
    """By Nelder-Mead on SciPy's genextreme."""
    level, slope, sigma = unit * np.array([55.9151066, 0.13441074, 11.2689831])
    return Case(
        own_models.gev(),
        unit * MAXIMA,
        given({"t": origin + np.arange(30)}, mu="~ t"),
        "converged",
        -119.91739459 - 30 * np.log(unit),
        {"mu.Intercept": level - origin * slope, "mu.t": slope, "sigma": sigma, "xi": -0.01130676},
    )


def median_regression():
    """Least absolute deviations are a linear program."""
    y, t = MAXIMA[:15], np.arange(15) ** 1.5
    rows = np.c_[np.ones(15), t, np.eye(15), -np.eye(15)]
    best = optimize.linprog([0] * 2 + [1] * 30, A_eq=rows, b_eq=y, bounds=[(None, None)] * 2 + [(0, None)] * 30)
    params = {"mu.Intercept": best.x[0], "mu.t": best.x[1], "b": best.fun / 15}
    return Case(laplace(), y, given({"t": t}, mu="~ t"), "boundary", -15 * (np.log(2 * params["b"]) + 1), params)


def at_a_corner(model, twin, **params):
    return Case(model, SEVEN, {}, "boundary", twin(*params.values()).logpdf(SEVEN).sum(), params)


CASES = {
    "a GEV with a trend": gev_trend(0, 1),
    "a GEV in calendar years and thousandths": gev_trend(1990, 1000),
    # statsmodels' GLM.
    "a probit curve": Case(
        out_of_fifty(),
        [4, 11, 24, 37, 46],
        given({"dose": np.arange(5)}, eta="~ dose"),
        "converged",
        -9.46922943,
        {"eta.Intercept": -1.45202476, "eta.dose": 0.70421580},
    ),
    # SciPy's least_squares.
    "a midpoint in calendar years": Case(
        adoption(t=np.arange(1995, 2015)),
        [0.8, 0.6, 2.7, 2.6, 2.7, 6.8, 12.1, 16.5, 20.1, 27.7, 38.8, 49.9, 53.8, 65, 68, 72.5, 75.1, 77, 79.4, 81.2],
        {},
        "converged",
        -33.13959710,
        {"top": 81.5127323, "middle": 2005.2663365, "rate": 0.45175439, "sigma": 1.26876162},
    ),
    "the median": at_a_corner(laplace(), stats.laplace, mu=2.9, b=abs(SEVEN - 2.9).mean()),
    "a median regression": median_regression(),
    "a Pareto threshold": at_a_corner(
        pareto(), lambda least, a: stats.pareto(a, scale=least), least=1.2, a=1 / np.log(SEVEN / 1.2).mean()
    ),
    "both ends of a uniform": at_a_corner(
        uniform(), lambda low, high: stats.uniform(low, high - low), low=1.2, high=9.1
    ),
    "a delay": at_a_corner(delayed(), stats.expon, delay=1.2, scale=SEVEN.mean() - 1.2),
    # SciPy's BFGS.
    "a GEV with a scale for each arm": Case(
        own_models.gev(),
        [
            *(62.724, 52.38, 43.124, 46.882, 67.285, 50.097, 58.28, 59.608, 77.998, 71.006, 52.41, 42.48),
            *(34.57, 42.278, 74.548, 53.504, 50.693, 44.037, 40.701, 62.647, 56.496, 68.988, 43.244),
        ],
        given(
            {
                "dose": [0, 0, 2, 10, 5, 1, 5, 0, 10, 1, 0, 2, 2, 2, 1, 10, 0, 5, 2, 1, 10, 5, 2],
                "arm": [1, 1, 0, 0, 0, 0, 0, 0, 1, 0, 1, 0, 1, 0, 1, 1, 0, 1, 1, 1, 0, 0, 1],
            },
            mu="~ dose",
            sigma="~ arm",
        ),
        "converged",
        -87.86830372,
        {"mu.dose": 0.4541195, "sigma.arm": 0.2814282, "xi": -0.1216151},
    ),
}
