"""Parameters as the rival optimiser moves them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit


class Coordinate(NamedTuple):
    """A parameter's rough value, and how `size` unbounded steps move it within its range."""

    value: object
    move: Callable
    size: int = 1


def real(value, scale):
    return Coordinate(value, lambda at, steps: at + scale * steps.reshape(np.shape(at)), np.size(value))


def positive(value, least=1e-300):
    return Coordinate(value or 1.0, lambda at, steps: min(max(at * np.exp(steps[0]), least), 1e300))


def chance(value):
    return Coordinate(value, lambda at, steps: min(max(expit(logit(at) + steps[0]), 1e-40), 1 - 2**-53))


def spread(x):
    return abs(x - np.median(x)).mean() or abs(x).max() or 1.0


def location_and_scale(x, **_):
    return {"mu": real(np.median(x), spread(x)), "sigma": positive(spread(x))}


def shape_and_scale(x, **_):
    return {"shape": positive(1), "scale": positive(np.median(x))}
