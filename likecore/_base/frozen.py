"""What keeps models and results immutable."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

import numpy as np
from numpy.typing import NDArray

_Value = TypeVar("_Value")


class Frozen:
    """Refuses assignment. Subclasses set their attributes through ``self.__dict__``."""

    def __setattr__(self, name: str, value: object = None) -> NoReturn:
        raise AttributeError(f"a {type(self).__name__} is immutable")

    __delattr__ = __setattr__

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Pickling drops an array's read-only flag, and Dask's can leave it misaligned.
        self.__dict__.update({name: refrozen(value) for name, value in state.items()})


class computed_once(cached_property[_Value]):
    """`cached_property` without Python 3.11's lock, which all instances share and a fork can leave held."""

    if not TYPE_CHECKING:  # which keeps the base class's types

        def __get__(self, instance: Any, owner: type | None = None) -> Any:
            return self if instance is None else instance.__dict__.setdefault(self.attrname, self.func(instance))


class FrozenDict(dict[str, _Value]):
    """A real dict, so that pandas and json accept it."""

    def _refuse(self, *args: object, **kwargs: object) -> NoReturn:
        raise TypeError("this mapping is read-only; dict(mapping) makes a copy")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self),)


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array


def refrozen(value: Any) -> Any:
    """With its arrays aligned and read-only."""
    if isinstance(value, FrozenDict):
        return FrozenDict({name: refrozen(each) for name, each in value.items()})
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return type(value)(*map(refrozen, value))
    if type(value) is dict:
        return {name: refrozen(each) for name, each in value.items()}
    # A view, since copy.copy hands over the very array that fit_many borrowed from its caller.
    return read_only(np.require(value, requirements="A").view()) if isinstance(value, np.ndarray) else value
