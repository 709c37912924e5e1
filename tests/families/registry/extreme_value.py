"""The Gumbel, the generalised extreme value and the generalised Pareto distributions."""

import numpy as np
from scipy import special, stats

import likecore as lc
from tests.families.accuracy.regions import CENTRED, FAR, LARGE_LOGS, MODERATE, UNITS, Region, signed
from tests.families.conformance.nodes import through_quantiles
from tests.families.entry import Family
from tests.families.fuzz import cases, draws, theory
from tests.families.fuzz.cases import RandomData, fixing, regression
from tests.families.fuzz.coordinates import location_and_scale, positive, real
from tests.families.fuzz.theory import INTERIOR, NONE
from tests.support import exact_tails as tails
from tests.support.exact import log, mp


def unbent(z, xi, context=mp):
    """The standard Gumbel or exponential variable."""
    if xi * z <= -1:
        return -context.sign(xi) * context.inf
    return context.log1p(xi * z) / xi if xi else z


def bent(y, xi):
    return y * special.exprel(np.minimum(xi * y, 100))


def gev_density(x, mu, sigma, xi):
    y = unbent((x - mu) / sigma, xi)
    return -log(sigma) - (1 + xi) * y - mp.exp(-y) if mp.isfinite(y) and y > -1e4 else -mp.inf


def gev_tails(x, mu, sigma, xi=0):
    return tails.from_cumulative_hazard(tails.mp.exp(-unbent((x - mu) / sigma, xi, tails.mp)))[::-1]


def gev_place(z, mu, sigma, xi=0):
    return mu + sigma * bent(-2 * np.log1p(-z) if z < 0 else min(z, 15 / -xi) if xi < 0 else z, xi)


def gev_in_doubles(x, mu, sigma, xi=0):
    y = np.log1p(xi * (x - mu) / sigma) / xi if xi else (x - mu) / sigma
    return -np.log(sigma) - (1 + xi) * y - np.exp(-y)


def excess_density(x, sigma, xi, threshold=0):
    y = unbent((x - threshold) / sigma, xi)
    return -log(sigma) - (1 + xi) * y if 0 <= y < mp.inf else -mp.inf


def excess_tails(x, sigma, xi, threshold):
    return tails.from_cumulative_hazard(unbent((x - threshold) / sigma, xi, tails.mp))


def excess_place(z, sigma, xi, threshold):
    return threshold + sigma * bent(np.exp(max(z, -100)) if z < 0 else min(z, 15 / -xi) if xi < 0 else z, xi)


@theory.by_newton
def peak_or_none(x, **_):
    """Theory does not say when there is a regular maximum."""
    return np.where(theory.constant(x), NONE, INTERIOR | NONE)


def is_gev_spike(x, mu, sigma, xi):
    """The likelihood is unbounded below xi = -1, and where a large xi puts the mode on the least value."""
    return xi < -0.99 or (1 + xi * (x - mu) / sigma).min() < 1e-4 or xi > len(x) / (x == x.min()).sum() - 1.1


SIGNED_XI = {"abs(xi)": lambda value, drawn, rng: {"xi": signed(value, rng)}}
SHAPES = {"ordinary": (0.01, 2), "near xi = 0": (1e-30, 0.01)}

GUMBEL = Family(
    lc.Gumbel,
    lambda x, mu, sigma: gev_density(x, mu, sigma, 0),
    stats.gumbel_r,
    log_tails=gev_tails,
    location="mu",
    scales=["mu", "sigma"],
    far_unit=1e65,
    typical=[(1, 2)],
    extreme=[(1e9, 1e-3), (1e100, 1e99)],
    nodes=through_quantiles,
    regions=[
        Region("ordinary", CENTRED),
        Region("extreme units", CENTRED | {"sigma": UNITS}, bound=LARGE_LOGS),
        Region("far tails", CENTRED, FAR),
    ],
    fit_regions=[Region("ordinary", CENTRED)],
    place=gev_place,
    scipy_fit=(stats.gumbel_r, {}, lambda loc, scale: {"mu": loc, "sigma": scale}),
    random_data=RandomData(
        draws.moderate_reals,
        theory.by_newton(theory.unless_constant),
        location_and_scale,
        gev_in_doubles,
        variants=[
            fixing(theory.by_newton(lambda x, mu: theory.unless_all_at(x, mu)), mu=cases.near_the_data),
            regression(draws.reals_on_a_line, theory.by_newton(theory.unless_on_a_line), "mu", "identity"),
        ],
    ),
)

GEV = Family(
    lc.GEV,
    gev_density,
    lambda mu, sigma, xi: stats.genextreme(-xi, mu, sigma),
    log_tails=gev_tails,
    location="mu",
    scales=["mu", "sigma"],
    far_unit=1e65,
    typical=[(1, 2, 0.12)],
    extreme=[(1, 2, 0), (1, 2, 1e-9), (1, 2, -1e-5), (0, 1, 0.9), (1, 2, -0.7)],
    nodes=through_quantiles,
    regions=[
        *(Region(name, CENTRED | {"abs(xi)": sizes}) for name, sizes in SHAPES.items()),
        Region("extreme units", CENTRED | {"abs(xi)": SHAPES["ordinary"], "sigma": (1e-250, 1e250)}, bound=LARGE_LOGS),
        Region("far tails", CENTRED | {"abs(xi)": (1e-6, 0.5)}, FAR),
    ],
    fit_regions=[Region("ordinary", CENTRED | {"abs(xi)": (0.001, 0.3)})],
    derived=SIGNED_XI,
    place=gev_place,
    scipy_fit=(stats.genextreme, {}, lambda c, loc, scale: {"mu": loc, "sigma": scale, "xi": -c}),
    random_data=RandomData(
        draws.moderate_reals,
        peak_or_none,
        lambda x: location_and_scale(x) | {"xi": real(0.0, 0.2)},
        gev_in_doubles,
        is_spike=is_gev_spike,
        share=0.1,
    ),
)

EXCESSES = {"sigma": MODERATE, "abs(xi)": SHAPES["ordinary"]}

GENERALIZED_PARETO = Family(
    lc.GeneralizedPareto,
    excess_density,
    lambda sigma, xi, threshold: stats.genpareto(xi, threshold, sigma),
    log_tails=excess_tails,
    known=["threshold"],
    typical=[(2, -0.07, 3)],
    extreme=[(2, 0, 0), (2, 1e-9, 0), (2, -1e-5, 0), (1, 0.9, -4), (2, -0.7, 0)],
    nodes=through_quantiles,
    regions=[
        *(Region(name, EXCESSES | {"abs(xi)": sizes}, at={"threshold": 0.0}) for name, sizes in SHAPES.items()),
        Region("with a threshold", EXCESSES | {"threshold": MODERATE}),
        Region("far tails", EXCESSES | {"abs(xi)": (1e-6, 0.5)}, FAR, at={"threshold": 0.0}),
    ],
    fit_regions=[Region("ordinary", EXCESSES | {"abs(xi)": (0.001, 0.2), "threshold": MODERATE})],
    derived=SIGNED_XI,
    place=excess_place,
    random_data=RandomData(
        draws.moderate_positives,
        peak_or_none,
        lambda x: {"sigma": positive(np.median(x)), "xi": real(0.0, 0.2)},
        lambda x, sigma, xi: -np.log(sigma) - (1 + xi) * (np.log1p(xi * x / sigma) / xi if xi else x / sigma),
        is_spike=lambda x, sigma, xi: xi < -0.99,
        share=0.1,
    ),
)
