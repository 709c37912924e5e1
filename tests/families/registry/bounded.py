"""The Pareto and uniform distributions, whose parameters are ends of the support."""

import numpy as np
from scipy import special, stats

import likecore as lc
from tests.families.accuracy.regions import FAR, LARGE_LOGS, MODERATE, UNITS, Region, bounded_exp
from tests.families.conformance.nodes import through_quantiles
from tests.families.entry import Family
from tests.families.fuzz import draws, theory
from tests.families.fuzz.cases import RandomData
from tests.families.fuzz.coordinates import positive, real
from tests.families.fuzz.theory import EDGE, NONE
from tests.support import exact_tails as tails
from tests.support.exact import log, mp


@theory.in_moderate_units
def at_the_ends(x):
    return np.where(theory.constant(x), NONE, EDGE)


def pareto_density(x, shape, scale):
    return log(shape) - log(x) - shape * (log(x) - log(scale)) if x >= scale else -mp.inf


ORDINARY = {"shape": (0.2, 20), "scale": MODERATE}

PARETO = Family(
    lc.Pareto,
    pareto_density,
    lambda shape, scale: stats.pareto(shape, scale=scale),
    log_tails=lambda x, shape, scale: tails.from_cumulative_hazard(shape * tails.mp.log(x / scale)),
    irregular=["scale"],
    typical=[(9, 2)],
    extreme=[(1.1, 1), (1e6, 7), (3, 1e-100)],
    nodes=through_quantiles,
    regions=[
        Region("ordinary", ORDINARY),
        Region("extreme units", ORDINARY | {"scale": UNITS}, bound=LARGE_LOGS),
        Region("far tails", ORDINARY, FAR, bound=LARGE_LOGS),
    ],
    fit_regions=[Region("ordinary", ORDINARY)],
    place=lambda z, shape, scale: scale * bounded_exp((np.exp(max(z, -25)) if z < 0 else z) / shape, 100),
    random_data=RandomData(
        draws.moderate_positives,
        at_the_ends,
        lambda x: {"shape": positive(1), "scale": positive(x.min() / 2)},
        lambda x, shape, scale: np.where(x >= scale, np.log(shape / x) - shape * np.log(x / scale), -np.inf),
    ),
)

UNIFORM = Family(
    lc.Uniform,
    lambda x, low, high: -log(high - low) if low <= x <= high else -mp.inf,
    lambda low, high: stats.uniform(low, high - low),
    log_tails=lambda x, low, high: tails.from_masses((x - low) / (high - low), (high - x) / (high - low)),
    irregular=["low", "high"],
    typical=[(1, 4)],
    extreme=[(1e-100, 3e-100), (-1e100, -1e99)],
    regions=[Region("ordinary", {"low": (0.01, 1), "high": (2, 100)})],
    place=lambda z, low, high: low + (high - low) * special.ndtr(z),
    random_data=RandomData(
        draws.moderate_reals,
        at_the_ends,
        lambda x: {"low": real(x.min() - np.ptp(x), np.ptp(x)), "high": real(x.max() + np.ptp(x), np.ptp(x))},
        lambda x, low, high: np.where((low <= x) & (x <= high), -np.log(high - low), -np.inf),
    ),
)
