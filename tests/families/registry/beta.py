"""The beta distribution."""

import numpy as np
from scipy import special, stats

import likecore as lc
from tests.families.accuracy.regions import Region, bounded_exp
from tests.families.conformance.nodes import TAIL
from tests.families.entry import Family
from tests.families.fuzz import cases, draws, theory
from tests.families.fuzz.cases import RandomData, fixing
from tests.families.fuzz.coordinates import positive
from tests.support import exact_tails as tails
from tests.support.exact import log_gamma, log_rising, mp, xlogy


def log_density(x, a, b):
    return xlogy(a - 1, x) + xlogy(b - 1, 1 - x) + log_rising(a, b) - log_gamma(b)


def log_tails(x, a, b):
    return tails.beta(x / (1 - x), a, b)


def nodes(twin):
    mirrored = stats.beta(*twin.args[::-1])
    log_odds, step = np.linspace(special.logit(twin.ppf(TAIL)), -special.logit(mirrored.ppf(TAIL)), 200, retstep=True)
    return special.expit(log_odds), special.expit(log_odds) * special.expit(-log_odds) * step


def place(z, a, b):
    odds = a / b * bounded_exp(z * min((1 / a + 1 / b) ** 0.5, 8))
    return min(odds / (1 + odds), 1 - 2**-53)


FAMILY = Family(
    lc.Beta,
    log_density,
    stats.beta,
    log_tails=log_tails,
    typical=[(0.7, 3), (60, 25)],
    extreme=[(0.02, 5), (1e12, 3e12), (2, 1e12), (1e6, 1.5)],
    nodes=nodes,
    regions=[
        Region("ordinary", {"a": (0.2, 100), "b": (0.2, 100)}),
        Region(
            "huge shapes",
            {"a": (1e4, 1e12), "b": (1e4, 1e12)},
            hard_points=[({"a": 22644836703.6798, "b": 50161.79372925917}, 0.9999977860201514)],
        ),
        Region(
            "tiny shapes",
            {"a": (1e-10, 0.01), "b": (1e-10, 0.01)},
            hard_points=[
                ({"a": 0.001797677244443133, "b": 2.0258979328307776e-08}, 0.5905179619589711),
                ({"a": 5.531408309765418e-10, "b": 2.161422482220181e-10}, 0.6869461887028032),
            ],
        ),
        Region(
            "lopsided",
            {"a": (0.2, 100), "b": (1e3, 1e12)},
            hard_points=[
                ({"a": 80.50559187456345, "b": 67133.43785687315}, 0.0017288280970144988),
                ({"a": 0.8686963369475964, "b": 371369676.79389095}, 2.994488893891832e-09),
            ],
        ),
        Region("far tails", {"a": (1, 1e4), "b": (1, 1e4)}, (5, 200)),
    ],
    fit_regions=[
        Region("ordinary", {"a": (0.5, 50), "b": (0.5, 50)}),
        Region("huge shapes", {"a": (1e4, 1e10), "b": (1e4, 1e10)}),
        Region("lopsided", {"a": (0.5, 50), "b": (1e4, 1e10)}),
    ],
    place=place,
    scipy_fit=(stats.beta, {"floc": 0, "fscale": 1}, lambda a, b, *_: {"a": a, "b": b}),
    random_data=RandomData(
        draws.proportions,
        theory.unless_constant,
        lambda x: {"a": positive(1), "b": positive(1 / x.mean())},
        lambda x, a, b: (a - 1) * np.log(x) + (b - 1) * np.log1p(-x) - special.betaln(a, b),
        in_mpmath=mp.workdps(400)(log_density),  # b can be 1e200
        variants=[fixing(theory.always, a=cases.a_shape), fixing(theory.always, b=cases.a_shape)],
    ),
)
