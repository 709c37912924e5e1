"""What keeps models and results immutable."""

from functools import cached_property
from typing import TYPE_CHECKING, NoReturn, Self, TypeVar, cast

import numpy as np

from likecore._base.types import Array

_Value = TypeVar("_Value")
_Array = TypeVar("_Array", bound=Array)


class Frozen:
    """Refuses assignment. Subclasses set their attributes through ``self.__dict__``."""

    def __setattr__(self, name: str, value: object = None) -> NoReturn:
        raise AttributeError(f"a {type(self).__name__} is immutable")

    __delattr__ = __setattr__

    def __setstate__(self, state: dict[str, object]) -> None:
        # Pickling drops an array's read-only flag, and Dask's can leave it misaligned.
        self.__dict__.update({name: refrozen(value) for name, value in state.items()})


class computed_once(cached_property[_Value]):
    """`cached_property` without Python 3.11's lock, which all instances share and a fork can leave held."""

    if not TYPE_CHECKING:  # which keeps the base class's types

        def __get__(self, instance, owner=None):
            return self if instance is None else instance.__dict__.setdefault(self.attrname, self.func(instance))


class FrozenDict(dict[str, _Value]):
    """A real dict, so that pandas and json accept it."""

    def _refuse(self, *args: object, **kwargs: object) -> NoReturn:
        raise TypeError("this mapping is read-only; dict(mapping) makes a copy")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[type[Self], tuple[dict[str, _Value]]]:
        return type(self), (dict(self),)


def read_only(array: _Array) -> _Array:
    array.flags.writeable = False
    return array


def refrozen(value: _Value) -> _Value:
    """With its arrays aligned and read-only."""
    if isinstance(value, np.ndarray):
        # A view, since copy.copy hands over the very array that fit_many borrowed from its caller.
        return cast(_Value, read_only(np.require(value, requirements="A").view()))
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return type(value)(*map(refrozen, value))
    if isinstance(value, dict) and type(value) in (dict, FrozenDict):
        return type(value)({name: refrozen(each) for name, each in value.items()})
    return value
