"""Gives a model that is built from others the methods that suit it."""

from functools import cache

from likecore._models.distribution import Continuous, Discrete, Multivariate
from likecore._models.univariate import Univariate


@cache
def with_methods(kind: type, univariate: bool, discrete: bool) -> type:
    """Its instances must pickle through their own `__reduce__`, since the class has no importable name."""
    bases = kind, Univariate if univariate else Multivariate, Discrete if discrete else Continuous
    return type(kind.__name__, bases, {"__module__": kind.__module__})
