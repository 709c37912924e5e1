"""The normal distribution of several variables."""

import numpy as np
from scipy import stats

import likecore as lc
from tests.families.accuracy.regions import FAR, Region
from tests.families.entry import Family
from tests.families.fuzz import cases, draws, theory
from tests.families.fuzz.cases import RandomData, fixing
from tests.families.fuzz.coordinates import Coordinate, real, spread
from tests.families.fuzz.theory import COARSE, INTERIOR, NONE
from tests.families.registry import normal
from tests.support.exact import mp

VARIABLES = 3  # in the accuracy regions


def log_density(x, mu, cov):
    """One variable at a time, each given those before it."""
    if not len(x):
        return mp.zero
    rest, slopes = range(1, len(x)), [entry / cov[0][0] for entry in cov[0]]
    return normal.log_density(x[0], mu[0], mp.sqrt(cov[0][0])) + log_density(
        x[1:],
        [mu[i] + slopes[i] * (x[0] - mu[0]) for i in rest],
        [[cov[i][j] - slopes[i] * cov[0][j] for j in rest] for i in rest],
    )


def twin(mu, cov):
    return stats.multivariate_normal(mu, stats.Covariance.from_cholesky(np.linalg.cholesky(cov)))


def with_condition_number(condition, drawn, rng):
    rotation = np.linalg.qr(rng.normal(size=(VARIABLES, VARIABLES)))[0]
    cov = rotation * np.geomspace(1, condition, VARIABLES) @ rotation.T
    return {"mu": rng.normal(size=VARIABLES), "cov": (cov + cov.T) / 2}


def in_doubles(x, mu, cov):
    root = np.linalg.cholesky(cov)
    return normal.in_doubles((x - mu) @ np.linalg.inv(root).T, 0, 1).sum(axis=1) - np.log(np.diag(root)).sum()


def covariance(spreads):
    lower = np.tril_indices(len(spreads))

    def move(at, steps):
        factor = np.eye(len(spreads))
        factor[lower] += steps / 3
        root = np.linalg.cholesky(at) @ factor
        return root @ root.T

    return Coordinate(np.diag(spreads**2), move, len(lower[0]))


def coordinates(x):
    spreads = np.apply_along_axis(spread, 0, x)
    return {"mu": real(np.median(x, axis=0), spreads), "cov": covariance(spreads)}


def least_eigenvalue(deviations):
    """Of the correlation matrix."""
    scaled = np.nan_to_num(deviations / abs(deviations).max(axis=1, keepdims=True))
    scaled = np.nan_to_num(scaled / np.linalg.norm(scaled, axis=1, keepdims=True))
    return np.linalg.eigvalsh(scaled.swapaxes(1, 2) @ scaled)[:, 0]


@theory.in_moderate_units
def statuses(x, mu=None):
    """A sample that is singular but for the rounding of its values may be called either."""
    deviations = theory.centred(x) if mu is None else x - mu
    rank, width = x.shape[1] - (mu is None), x.shape[2]
    repeated = (deviations[..., -1] == 2 * deviations[..., 0]).all(axis=1)
    singular = (rank < width) | ~deviations.any(axis=1).all(axis=1) | repeated
    rounding = ((2**-52 * abs(x).max(axis=1) / deviations.std(axis=1, mean=0)) ** 2).max(axis=1)
    clear = least_eigenvalue(deviations) > 1e-12 + 100 * rounding
    verdict = theory.first_of((singular, NONE), (clear, INTERIOR), otherwise=INTERIOR | NONE)
    return verdict | COARSE * (least_eigenvalue(deviations) < 1e-11)


def a_covariance(rng, x):
    sizes = np.where(x[0, 0] == 0, 1, abs(x[0, 0])).clip(1e-60, 1e60)
    return np.outer(sizes, sizes) * (np.eye(len(sizes)) + rng.uniform(0, 9))


FAMILY = Family(
    lc.MultivariateNormal,
    log_density,
    twin,
    typical=[([1, 0, -5], [[4, 1, -1], [1, 1, 0.2], [-1, 0.2, 9]])],
    extreme=[([0, 0], [[1e-8, 0.5], [0.5, 1e8]])],
    mixtures=[([[0, 0], [5, -4]], [[[1, 0], [0, 1]], [[1, 0.6], [0.6, 1.44]]], [0.4, 0.6])],
    regions=[
        Region("ordinary", {"cond(cov)": (1, 100)}),
        # Rounding in the factorisation is magnified by the condition number.
        Region("ill-conditioned", {"cond(cov)": (1e4, 1e8)}, bound=1e8),
        Region("far tails", {"cond(cov)": (1, 100)}, FAR),
    ],
    fit_regions=[
        Region("ordinary", {"cond(cov)": (1, 100)}),
    ],
    derived={"cond(cov)": with_condition_number},
    width=VARIABLES,
    place=lambda z, mu, cov: mu + np.linalg.cholesky(cov) @ z,
    nearest_in_scipy=lambda mu, cov: (stats.multivariate_normal(np.array(mu, float), np.array(cov, float)), {}),
    scipy_fit=(stats.multivariate_normal, {}, lambda mu, cov: {"mu": mu, "cov": cov}),
    random_data=RandomData(
        draws.vectors,
        statuses,
        coordinates,
        in_doubles,
        variants=[
            fixing(statuses, mu=cases.near_the_data),
            fixing(theory.in_moderate_units(theory.always), cov=a_covariance),
        ],
    ),
)
