"""The errors of log-densities, log tails and quantiles, in epsilons, as docs/reference/accuracy.md defines them."""

from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from tests.families.entry import log_density_of
from tests.support import exact_tails
from tests.support.exact import mp, precise

EPSILON = 2.0**-52
SMALLEST = 1e-300  # clear of the subnormal numbers, which have fewer digits
QUANTITIES = ("log-density", "log tails", "quantiles")


class Error(NamedTuple):
    size: float
    case: str


def scaled_error(value, expected, scale):
    return float(abs(mp.mpf(value) - expected) / scale) if mp.isfinite(value) else np.inf


def log_density_error(value, expected):
    return scaled_error(value, expected, max(1, abs(expected))) / EPSILON


def log_tail_error(value, expected):
    """A log tail near 0 is minus the other tail, so it is judged as that tail's logarithm is."""
    size = max(abs(expected), SMALLEST)
    return scaled_error(value, expected, size * max(1, -mp.log(size))) / EPSILON


def continuous_quantile_error(distribution, x, log_density, log_tails, sigma):
    """The mass is the smaller tail at x, rounded. One Newton step from x allows for that rounding."""
    tail, upper = min(log_tails), log_tails[1] < log_tails[0]
    mass, run = float(mp.exp(tail)), mp.exp(tail - log_density)
    expected = x + (mp.log(mass) - tail) * (-run if upper else run)
    value = (distribution.isf if upper else distribution.ppf)(mass)
    return scaled_error(value, expected, max(abs(expected), sigma, -tail * run)) / EPSILON


def count_quantile_error(distribution, x, log_density, log_tails):
    """In counts. The mass is in the middle of the step at x, so x is its quantile."""
    half_step = mp.exp(log_density) / 2
    below, above = mp.exp(log_tails[0]) - half_step, mp.exp(log_tails[1]) + half_step
    return scaled_error(distribution.isf(float(above)) if above < below else distribution.ppf(float(below)), x, 1)


def has_quantile(family, log_density, log_tails):
    """Whether a double can hold the mass, and for counts tell it from the next count's."""
    tail = min(log_tails)
    return tail > np.log(SMALLEST) and (not family.is_discrete or mp.exp(log_density - tail) > -1e-12 * tail)


class Likecore:
    def __init__(self, family, point):
        self.distribution = family.model(**point)
        self.given = {name: precise(value) for name, value in point.items()}

    def log_densities(self, x):
        return [log_density_of(self.distribution, x)]

    def log_tails(self, x):
        return [self.distribution.logcdf(x)], [self.distribution.logsf(x)]


class SciPy:
    """Its plain functions are often more accurate than their logarithmic twins, so it may answer with either."""

    def __init__(self, family, point):
        self.given = {name: precise(value) for name, value in point.items()}
        if family.nearest_in_scipy:  # it is judged at the exact parameters that its rounded arguments stand for
            self.distribution, moved = family.nearest_in_scipy(**self.given)
            self.given |= moved
        else:
            self.distribution = family.twin_at(point)
        self.is_count = family.is_discrete

    def log_densities(self, x):
        d = self.distribution
        return [
            float(each)
            for each in ((d.logpmf(x), np.log(d.pmf(x))) if self.is_count else (d.logpdf(x), np.log(d.pdf(x))))
        ]

    def log_tails(self, x):
        d = self.distribution
        lower, upper = d.cdf(x), d.sf(x)
        return [d.logcdf(x), np.log(lower), np.log1p(-upper)], [d.logsf(x), np.log(upper), np.log1p(-lower)]


@lru_cache(1024)  # SciPy is usually given the same parameters
def exact_log_tails(family, x, **point):
    rough = {name: exact_tails.mp.mpf(value) for name, value in point.items()}
    return [mp.mpf(tail) for tail in family.log_tails(exact_tails.mp.mpf(x), **rough)]


def errors_at(region, library, x):
    family, point, distribution = region.family, library.given, library.distribution
    log_density = family.log_density(precise(x), **point)
    yield "log-density", min(log_density_error(value, log_density) for value in library.log_densities(x))
    if not family.log_tails or not family.has_exact_tails(**point) or x == point.get("trials"):
        return
    log_tails = exact_log_tails(family, x, **point)
    sides = zip(library.log_tails(x), log_tails, strict=True)
    yield "log tails", max(min(log_tail_error(value, expected) for value in values) for values, expected in sides)
    if not has_quantile(family, log_density, log_tails):
        return
    if family.is_discrete:
        yield "quantiles", count_quantile_error(distribution, precise(x), log_density, log_tails)
    else:
        sigma = point["sigma"] if family.location else 0  # its quantiles pass through 0
        yield "quantiles", continuous_quantile_error(distribution, precise(x), log_density, log_tails, sigma)


def measure(region, draws, library=Likecore):
    """Every error of each quantity."""
    errors = defaultdict(list)
    for point, points in draws:
        prepared = library(region.family, point)
        for x in np.asarray(points, dtype=float):
            for quantity, size in errors_at(region, prepared, x):
                errors[quantity].append(Error(size, f"{point} at {x.tolist()}"))
    return errors


def bound(region, quantity):
    return 0 if quantity == "quantiles" and region.family.is_discrete else region.bound
