"""Gives a model that is built from others the methods that suit it."""

from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar, cast

from likecore._models.distribution import Continuous, Discrete, Distribution, Multivariate
from likecore._models.specification import Support
from likecore._models.univariate import Univariate

_Kind = TypeVar("_Kind", bound=Distribution)

if TYPE_CHECKING:

    class Composed(Univariate, Discrete, Continuous):
        """Its methods, and its parameters' names, are known only at run time. A checker is told of all of them."""

        def __getattr__(self, name: str) -> Any: ...

else:
    Composed = Distribution


def with_methods(kind: type[_Kind], support: Support) -> type[_Kind]:
    """Its instances must pickle through their own `__reduce__`, since the class has no importable name."""
    return cast(type[_Kind], _subclass(kind, not support.ndim, support.discrete))  # type: ignore[arg-type]


@cache
def _subclass(kind: type, univariate: bool, discrete: bool) -> type:
    """It has the name of `kind`, on which the streams of a sweep depend."""
    bases = kind, Univariate if univariate else Multivariate, Discrete if discrete else Continuous
    return type(kind.__name__, bases, {"__module__": kind.__module__, "__doc__": kind.__doc__})
