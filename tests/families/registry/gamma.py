"""The gamma distribution."""

import numpy as np
from scipy import special, stats

import likecore as lc
from tests.families.accuracy.regions import FAR, LARGE_LOGS, MODERATE, UNITS, Region, bounded_exp
from tests.families.entry import Family
from tests.families.fuzz import cases, draws, theory
from tests.families.fuzz.cases import RandomData, fixing
from tests.families.fuzz.coordinates import shape_and_scale
from tests.support import exact_tails as tails
from tests.support.exact import log, log_gamma


def log_density(x, shape, scale):
    return (shape - 1) * log(x) - x / scale - log_gamma(shape) - shape * log(scale)


def place(z, shape, scale):
    if z > 0:
        return scale * (shape + z * max(shape, 1) ** 0.5)
    return scale * shape * bounded_exp(z * min(shape**-0.5, 10), 100)


FAMILY = Family(
    lc.Gamma,
    log_density,
    lambda shape, scale: stats.gamma(shape, scale=scale),
    log_tails=tails.gamma,
    scales=["scale"],
    typical=[(2.5, 3), (0.5, 0.1), (1, 1), (200, 0.02)],
    extreme=[(0.02, 1), (1e12, 1e-12), (3, 1e100)],
    mixtures=[([3, 30], [0.5, 1], [0.4, 0.6])],
    regions=[
        Region("ordinary", {"shape": (0.1, 100), "scale": MODERATE}),
        Region("huge shape", {"shape": (1e3, 1e14), "scale": MODERATE}),
        Region("tiny shape", {"shape": (1e-12, 0.01), "scale": MODERATE}),
        Region(
            "extreme units",
            {"shape": (0.1, 100), "scale": UNITS},
            bound=LARGE_LOGS,
            hard_points=[({"shape": 6.080168079893735, "scale": 1.3661454539508188e170}, 8.908586089130059e170)],
        ),
        Region("far tails", {"shape": (0.1, 1e6), "scale": MODERATE}, FAR),
    ],
    fit_regions=[
        Region("ordinary", {"shape": (0.5, 50), "scale": MODERATE}),
        Region("huge shape", {"shape": (1e4, 1e12), "scale": MODERATE}),
        Region("tiny shape", {"shape": (0.02, 0.1), "scale": MODERATE}),
    ],
    place=place,
    scipy_fit=(stats.gamma, {"floc": 0}, lambda a, _, scale: {"shape": a, "scale": scale}),
    random_data=RandomData(
        draws.positives,
        theory.unless_constant,
        shape_and_scale,
        lambda x, shape, scale: shape * np.log(x / scale) - np.log(x) - x / scale - special.gammaln(shape),
        variants=[fixing(theory.always, shape=cases.a_shape), fixing(theory.always, scale=cases.a_size)],
    ),
)
