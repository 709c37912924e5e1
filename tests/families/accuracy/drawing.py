"""A region of inputs, and the seeded parameters and points that stand for it."""

import zlib
from dataclasses import dataclass

import numpy as np

from tests.families.accuracy.placing import PLACE

POINTS_PER_DRAW = 4
VARIABLES = 3  # of a multivariate normal
CELLS = 5  # of a multinomial


@dataclass(frozen=True)
class Region:
    """Each range is drawn log-uniformly. `z` is the distance from the centre, in standard deviations."""

    family: str
    name: str
    ranges: dict
    z: tuple = (0.01, 5)
    bound: float = 100
    has_exact_tails: bool = True

    def __str__(self):
        return f"{self.family}, {self.name}"

    def rng(self):
        """Keyed by name, so that a new region leaves the others' points alone."""
        return np.random.default_rng(zlib.crc32(str(self).encode()))

    def parameters(self, rng):
        drawn = {name: float(log_uniform(rng, *ends)) for name, ends in self.ranges.items()}
        point = {}
        for name, value in drawn.items():
            point |= DERIVED[name](value, drawn, rng) if name in DERIVED else {name: value}
        return point

    def draws(self, number):
        """Parameters, each with points on both sides of the centre. Fewer draws are a prefix of more."""
        rng = self.rng()
        width = {"Multinomial": CELLS, "BivariateNormal": 2, "MultivariateNormal": VARIABLES}.get(self.family)
        for _ in range(number):
            point = self.parameters(rng)
            z = log_uniform(rng, *self.z, (POINTS_PER_DRAW, width) if width else POINTS_PER_DRAW)
            z *= rng.choice([-1, 1], z.shape) if width else np.resize([-1, 1], z.shape)
            yield point, np.unique([PLACE[self.family](each, **point) for each in z], axis=0)


def log_uniform(rng, low, high, size=None):
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def signed(value, rng):
    return value * float(rng.choice([-1, 1]))


def cell_probabilities(ratio, rng):
    """Multiples of 2**-52, so that they sum to exactly 1."""
    weights = rng.permutation(np.geomspace(1, ratio, CELLS))
    p = np.round(weights / weights.sum() * 2**52) / 2**52
    p[p.argmax()] += 1 - p.sum()
    return p


def normal_vector(condition, rng):
    rotation = np.linalg.qr(rng.normal(size=(VARIABLES, VARIABLES)))[0]
    cov = rotation * np.geomspace(1, condition, VARIABLES) @ rotation.T
    return {"mu": rng.normal(size=VARIABLES), "cov": (cov + cov.T) / 2}


def normal_pair(sigma, rng):
    other = sigma * rng.uniform(0.1, 10)
    return {"mu1": sigma * rng.normal(), "mu2": other * rng.normal(), "sigma1": sigma, "sigma2": other}


# Ranges that are not simply a positive parameter's own.
DERIVED = {
    "trials": lambda value, drawn, rng: {"trials": round(value)},
    "1 - p": lambda value, drawn, rng: {"p": 1 - value},
    "1 - rho": lambda value, drawn, rng: {"rho": 1 - value},
    "1 - abs(rho)": lambda value, drawn, rng: {"rho": signed(1 - value, rng)},
    "abs(mu)": lambda value, drawn, rng: {"mu": signed(value, rng)},
    "abs(mu) / sigma": lambda value, drawn, rng: {"mu": signed(value * drawn["sigma"], rng)},
    "max(p) / min(p)": lambda value, drawn, rng: {"p": cell_probabilities(value, rng)},
    "cond(cov)": lambda value, drawn, rng: normal_vector(value, rng),
    "sigma1": lambda value, drawn, rng: normal_pair(value, rng),
}
