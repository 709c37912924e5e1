"""The inverse Gaussian distribution."""

import numpy as np
from scipy import stats

import likecore as lc
from tests.families.accuracy.regions import FAR, LARGE_LOGS, MODERATE, Region
from tests.families.entry import Family
from tests.families.fuzz import cases, draws, theory
from tests.families.fuzz.cases import RandomData, fixing
from tests.families.fuzz.coordinates import positive
from tests.support import exact_tails as tails
from tests.support.exact import log, mp


def log_density(x, mu, dispersion):
    return -(log(2 * mp.pi * dispersion) + 3 * log(x) + (x / mu - 1) ** 2 / (dispersion * x)) / 2


def log_tails(x, mu, dispersion):
    """With digits to spare for the upper tail, whose parts cancel."""
    x, mu, dispersion = map(mp.mpf, (x, mu, dispersion))
    a, b = ((x / mu + side) / mp.sqrt(dispersion * x) for side in (-1, 1))
    mirrored = mp.exp(2 / (mu * dispersion)) * mp.ncdf(-b)
    return tails.from_masses(tails.mp.mpf(mp.ncdf(a) + mirrored), tails.mp.mpf(mp.ncdf(-a) - mirrored))


def twin(mu, dispersion):
    return stats.invgauss(mu * dispersion, scale=1 / dispersion)


def nearest_in_scipy(mu, dispersion):
    frozen = twin(float(mu), float(dispersion))
    scale = mp.mpf(frozen.kwds["scale"])
    return frozen, {"mu": frozen.args[0] * scale, "dispersion": 1 / scale}


def place(z, mu, dispersion):
    return mu * np.exp(2 * np.arcsinh(z * np.sqrt(mu * dispersion) / 2))


ORDINARY = {"mu": MODERATE, "mu * dispersion": (0.01, 10)}

FAMILY = Family(
    lc.InverseGaussian,
    log_density,
    twin,
    log_tails=log_tails,
    scales=["mu"],
    rates=["dispersion"],
    far_unit=1e60,
    typical=[(3, 0.5), (0.2, 0.1)],
    extreme=[(1, 1e-12), (1e8, 1), (1e60, 1e-60)],
    mixtures=[([1, 8], [0.1, 0.005], [0.4, 0.6])],
    regions=[
        Region("ordinary", ORDINARY),
        Region("narrow", ORDINARY | {"mu * dispersion": (1e-14, 0.01)}),
        Region("skewed", ORDINARY | {"mu * dispersion": (10, 1e14)}),
        Region("extreme units", ORDINARY | {"mu": (1e-100, 1e100)}, bound=LARGE_LOGS),
        Region("far tails", ORDINARY, FAR),
    ],
    fit_regions=[Region("ordinary", ORDINARY), Region("narrow", ORDINARY | {"mu * dispersion": (1e-12, 0.01)})],
    derived={"mu * dispersion": lambda square, drawn, rng: {"dispersion": square / drawn["mu"]}},
    place=place,
    nearest_in_scipy=nearest_in_scipy,
    scipy_fit=(stats.invgauss, {"floc": 0}, lambda m, _, scale: {"mu": m * scale, "dispersion": 1 / scale}),
    random_data=RandomData(
        draws.positives,
        theory.in_moderate_units(theory.unless_constant),
        lambda x: {"mu": positive(x.mean()), "dispersion": positive(1 / x.mean())},
        lambda x, mu, dispersion: (
            -(np.log(2 * np.pi * dispersion) + 3 * np.log(x) + (x / mu - 1) ** 2 / (dispersion * x)) / 2
        ),
        variants=[fixing(theory.in_moderate_units(theory.always), dispersion=lambda rng, x: 1 / cases.a_size(rng, x))],
    ),
)
