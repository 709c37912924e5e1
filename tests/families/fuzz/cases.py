"""A model to try on random data, and its variants with fixed parameters, censoring or a covariate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from tests.families.fuzz import draws, limits
from tests.families.fuzz.coordinates import real, spread
from tests.families.fuzz.draws import decades, usual_or_extreme
from tests.support.exact import mp

COMPOSED_SHARE = 0.02
LINKS = {  # the link, then its inverse in doubles and in mpmath
    "identity": (np.positive, np.positive, mp.mpf),
    "log": (np.log, np.exp, mp.exp),
    "logit": (logit, expit, mp.sigmoid),
}


@dataclass(frozen=True)
class RandomData:
    draw: Callable  # a block of samples, as in `draws`
    allowed: Callable  # their statuses in theory, from the columns and the fixed parameters
    coordinates: Callable  # where the rival optimiser starts, from one sample's columns
    in_doubles: Callable | None = None  # the log-density of each row, for its climbs; by default the slower twin's
    in_mpmath: Callable | None = None  # that of one row, to judge them; by default the entry's
    limit: Callable = limits.unbounded  # of one sample that has no maximum
    is_spike: Callable = lambda x, **point: False
    more_starts: Callable = lambda x: []
    variants: Sequence = ()  # from `fixing`, `censored` and `regression`
    share: float = 1  # of the number of sets
    model: Callable | None = None  # by default the entry's

    # Set by the entry and by the variants
    name: str = ""
    fix: Callable = lambda rng, x: {}
    predicted: str | None = None

    def with_variants(self):
        return [self, *(vary(self) for vary in self.variants)]


def fixing(allowed, limit=limits.unbounded, **choosers):
    """Each of those parameters is fixed at a value that is chosen for the block."""

    def fix(rng, x):
        return {name: choose(rng, x) for name, choose in choosers.items()}

    return lambda case: replace(
        case, name="-".join([case.name, *choosers]), allowed=allowed, limit=limit, fix=fix, share=case.share / 10
    )


def censored(allowed, log_sf, exact_log_sf, limit):
    """On the right, where the column `event` is 0."""
    return lambda case: replace(
        case,
        name=f"Censored-{case.name}",
        draw=draws.lifetimes,
        allowed=allowed,
        limit=limit,
        in_doubles=lambda x, event, **point: np.where(event, case.in_doubles(x, **point), log_sf(x, **point)),
        in_mpmath=lambda x, event, **point: (case.in_mpmath if event else exact_log_sf)(x, **point),
        share=COMPOSED_SHARE,
    )


def regression(draw, allowed, name, link, limit=limits.unbounded, **fixed):
    """The parameter `name` follows a line in the column `z`."""
    forward, inverse, exact_inverse = LINKS[link]
    intercept, slope = f"{name}.0", f"{name}.1"

    def on_the_line(log_density, inverse):
        def at(x, z, **point):
            value = inverse(point.pop(intercept) + point.pop(slope) * z)
            return log_density(x, **point, **{name: value})

        return at

    def with_the_line(rest, x, z):
        scale = spread(x) if link == "identity" else 1
        level = forward(min(rest.pop(name).value, 0.9 if link == "logit" else np.inf))
        return rest | {intercept: real(level, scale), slope: real(0.0, scale / abs(z).max())}

    return lambda case: RandomData(
        draw,
        allowed,
        lambda x, z: with_the_line(case.coordinates(x), x, z),
        on_the_line(case.in_doubles, inverse),
        on_the_line(case.in_mpmath, exact_inverse),
        limit,
        share=COMPOSED_SHARE,
        model=case.model,
        name=f"regression-{case.name}",
        fix=lambda rng, x: fixed,
        predicted=name,
    )


def near_the_data(rng, x):
    """One of the values, exactly or within a few decades."""
    return x[0, 0] * rng.choice([1, decades(rng, -3, 3)])


def a_size(rng, x):
    return abs(near_the_data(rng, x)) or 1.0


def a_shape(rng, x):
    return float(usual_or_extreme(rng, (-1, 1), (-4, 8)))


def a_chance(rng, x):
    p = float(usual_or_extreme(rng, (-1, -0.3), (-12, -0.3)))
    return rng.choice([p, 1 - p])
