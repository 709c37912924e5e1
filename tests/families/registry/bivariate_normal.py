"""The normal distribution of two variables."""

import numpy as np
from scipy import stats

import likecore as lc
from tests.families.accuracy.regions import FAR, MODERATE, Region, signed
from tests.families.entry import Family
from tests.families.fuzz import cases, draws, theory
from tests.families.fuzz.cases import RandomData, fixing
from tests.families.fuzz.coordinates import Coordinate, location_and_scale
from tests.families.fuzz.theory import INTERIOR, NONE
from tests.families.registry import multivariate_normal, normal
from tests.support.exact import mp, precise


def log_density(x, mu1, mu2, sigma1, sigma2, rho):
    shared = rho * sigma1 * sigma2
    return multivariate_normal.log_density(x, [mu1, mu2], [[sigma1**2, shared], [shared, sigma2**2]])


def twin(mu1, mu2, sigma1, sigma2, rho):
    return multivariate_normal.twin([mu1, mu2], np.outer([sigma1, sigma2], [sigma1, sigma2]) * [[1, rho], [rho, 1]])


def with_first_sigma(sigma, drawn, rng):
    other = sigma * rng.uniform(0.1, 10)
    return {"mu1": sigma * rng.normal(), "mu2": other * rng.normal(), "sigma1": sigma, "sigma2": other}


def place(z, mu1, mu2, sigma1, sigma2, rho):
    return np.array([mu1 + sigma1 * z[0], mu2 + sigma2 * (rho * z[0] + (1 - rho**2) ** 0.5 * z[1])])


def spreads(first, shared, second):
    return {"sigma1": mp.sqrt(first), "sigma2": mp.sqrt(second), "rho": shared / mp.sqrt(first) / mp.sqrt(second)}


def nearest_in_scipy(mu1, mu2, sigma1, sigma2, rho):
    first, shared, second = float(sigma1**2), float(rho * sigma1 * sigma2), float(sigma2**2)
    frozen = stats.multivariate_normal([float(mu1), float(mu2)], [[first, shared], [shared, second]])
    return frozen, spreads(first, shared, second)


def from_scipy(mu, cov):
    return {"mu1": mu[0], "mu2": mu[1]} | spreads(*precise([cov[0, 0], cov[0, 1], cov[1, 1]]))


def in_doubles(x, mu1, mu2, sigma1, sigma2, rho):
    given_first = mu2 + rho * sigma2 * (x[:, 0] - mu1) / sigma1
    return normal.in_doubles(x[:, 0], mu1, sigma1) + normal.in_doubles(
        x[:, 1], given_first, sigma2 * np.sqrt(1 - rho**2)
    )


def coordinates(x):
    margins = {f"{name}{i + 1}": each for i in (0, 1) for name, each in location_and_scale(x[:, i]).items()}
    return margins | {"rho": Coordinate(0.0, lambda at, steps: np.tanh(np.arctanh(at) + steps[0]) * (1 - 2**-53))}


@theory.in_moderate_units
@theory.to_eleven_digits
def statuses_at_known_rho(x):
    return np.where(theory.constant(x).any(axis=1), NONE, INTERIOR)


def a_correlation(rng, x):
    return rng.choice([-1, 1]) * (1 - float(draws.usual_or_extreme(rng, (-1, 0), (-8, 0))))


FAMILY = Family(
    lc.BivariateNormal,
    log_density,
    twin,
    typical=[(1, -2, 1, 1.2, 0.5)],
    extreme=[(0, 1e100, 1e-100, 1e100, -0.9), (0, 0, 1, 1, 1 - 1e-6)],
    mixtures=[([0, 6], [0, 3], [1, 1], [1, 1.2], [0, 0.5], [0.4, 0.6])],
    regions=[
        Region("ordinary", {"sigma1": MODERATE, "1 - abs(rho)": (0.1, 1)}),
        # Rounding a standardised variable is magnified by 1 / sqrt(1 - rho**2), which is below 1e4 here.
        Region("rho near 1 or -1", {"sigma1": MODERATE, "1 - abs(rho)": (1e-8, 1e-3)}, bound=1e6),
        Region("far tails", {"sigma1": MODERATE, "1 - abs(rho)": (0.1, 1)}, FAR),
    ],
    fit_regions=[
        Region("ordinary", {"sigma1": MODERATE, "1 - abs(rho)": (0.1, 1)}),
        Region("rho near 1 or -1", {"sigma1": MODERATE, "1 - abs(rho)": (1e-4, 1e-2)}),
    ],
    derived={"sigma1": with_first_sigma, "1 - abs(rho)": lambda value, drawn, rng: {"rho": signed(1 - value, rng)}},
    width=2,
    place=place,
    sample=lambda rng, size, **point: place(rng.normal(size=(2, size)), **point).T.copy(),
    nearest_in_scipy=nearest_in_scipy,
    scipy_fit=(stats.multivariate_normal, {}, from_scipy),
    random_data=RandomData(
        draws.pairs,
        multivariate_normal.statuses,
        coordinates,
        in_doubles,
        variants=[
            fixing(statuses_at_known_rho, rho=a_correlation),
            fixing(
                lambda x, mu1, mu2: multivariate_normal.statuses(x, mu=[mu1, mu2]),
                mu1=lambda rng, x: cases.near_the_data(rng, x)[0],
                mu2=lambda rng, x: cases.near_the_data(rng, x)[1],
            ),
        ],
    ),
)
