"""A region of a family's inputs, and the seeded parameters, points and samples that stand for it."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

POINTS_PER_DRAW = 4
ROWS = 40  # of a sample to fit
ROWS_OF_VECTORS = 10  # mpmath's Hessian costs far more for several variables
TABULATED = 10**10  # enough observations to tell a model from a limit that it is near

# A region's default bound of 100 allows a dozen roundings of terms that are ten times the result.
LARGE_LOGS = 1000  # the logarithm of a double reaches 700, and its rounding survives if the other terms cancel it
FAR = (5, 1000)
UNITS = (1e-250, 1e250)
MODERATE = (0.01, 100)
CENTRED = {"abs(mu) / sigma": (0.01, 10), "sigma": MODERATE}

# Ranges that are not simply a positive parameter's own.
DERIVED = {
    "trials": lambda value, drawn, rng: {"trials": round(value)},
    "1 - p": lambda value, drawn, rng: {"p": 1 - value},
    "1 - rho": lambda value, drawn, rng: {"rho": 1 - value},
    "abs(mu)": lambda value, drawn, rng: {"mu": signed(value, rng)},
    "abs(mu) / sigma": lambda value, drawn, rng: {"mu": signed(value * drawn["sigma"], rng)},
}


@dataclass(frozen=True)
class Region:
    """Each range is drawn log-uniformly. `z` is the distance from the centre, in standard deviations."""

    name: str
    ranges: Mapping
    z: tuple = (0.01, 5)
    bound: float = 100  # in epsilons
    at: Mapping = field(default_factory=dict)  # parameters that have one value, such as an edge
    hard_points: Sequence = ()  # pairs of parameters and x: the worst of the full run, which every run then tries
    tabulated: bool = False  # a sample is the expected frequencies of the counts below ROWS
    family: object = None  # set by the entry

    def __str__(self):
        return f"{self.family.name}, {self.name}"

    def rng(self):
        """Keyed by name, so that a new region leaves the others' points alone."""
        return np.random.default_rng(zlib.crc32(str(self).encode()))

    def parameters(self, rng):
        drawn = {name: float(log_uniform(rng, *ends)) for name, ends in self.ranges.items()}
        point, derived = dict(self.at), DERIVED | self.family.derived
        for name, value in drawn.items():
            point |= derived[name](value, drawn, rng) if name in derived else {name: value}
        return point

    def draws(self, number):
        """Parameters, each with points on both sides of the centre. Fewer draws are a prefix of more."""
        rng, width = self.rng(), self.family.width
        for _ in range(number):
            point = self.parameters(rng)
            z = log_uniform(rng, *self.z, (POINTS_PER_DRAW, width) if width else POINTS_PER_DRAW)
            z *= rng.choice([-1, 1], z.shape) if width else np.resize([-1, 1], z.shape)
            yield point, np.unique([self.family.place(each, **point) for each in z], axis=0)

    def samples(self, number):
        """The known parameters, the observations, and their frequencies if they are a table."""
        rng, family = self.rng(), self.family
        for _ in range(number):
            point = self.parameters(rng)
            known = {name: point[name] for name in family.held}
            if self.tabulated:
                frequencies = np.round(TABULATED * family.twin_at(point).pmf(range(ROWS)))
                yield known, np.flatnonzero(frequencies), frequencies[frequencies > 0]
            else:
                yield known, family.sample(rng, ROWS_OF_VECTORS if family.width else ROWS, **point), None


def log_uniform(rng, low, high, size=None):
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def signed(value, rng):
    return value * float(rng.choice([-1, 1]))


def count(z, mean, variance, top=2**53):
    return np.clip(np.round(mean + z * max(variance, 1) ** 0.5), 0, top)


def bounded_exp(power, limit=200):
    return np.exp(np.clip(power, -limit, limit))
