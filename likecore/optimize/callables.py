"""Puts a user's functions into the forms that the core calls."""

import copy
import inspect
from collections.abc import Callable, Mapping
from types import FunctionType
from typing import TYPE_CHECKING, TypeAlias

from likecore._base.types import Data, Doubles, UserFunction, Value

if TYPE_CHECKING:
    from scipy import LowLevelCallable
    from scipy.optimize import OptimizeResult

Function: TypeAlias = "UserFunction | LowLevelCallable"


def for_core(function: Data, name: str) -> object:
    """A Python callable as it is; a compiled one as a capsule, which is valid while `function` lives."""
    if isinstance(function, FunctionType):
        return function
    from scipy import LowLevelCallable

    if hasattr(function, "native_name") and hasattr(function, "ctypes"):  # a Numba cfunc
        function = function.ctypes
    if hasattr(function, "argtypes"):  # a ctypes function
        function = LowLevelCallable(function, None)
    if isinstance(function, LowLevelCallable):
        return tuple.__getitem__(function, 0)  # where SciPy's own C code reads it
    if not callable(function):
        raise TypeError(f"{name} must be a callable, a LowLevelCallable or a Numba cfunc, not {function!r}")
    return function


class ValueAndGradient:
    """Splits a function that returns both, calling it once for each point."""

    def __init__(self, function: Function) -> None:
        converted = for_core(function, "fun")
        if not callable(converted):
            raise TypeError("jac=True needs a Python fun: give a compiled gradient as jac")
        self._function = converted
        self._point = b""
        self._pair: tuple[object, object] = (None, None)

    def value(self, x: Doubles, *args: object) -> object:
        if (point := x.tobytes()) != self._point:
            pair = self._function(x, *args)
            if not isinstance(pair, tuple | list) or len(pair) != 2:
                raise TypeError(f"with jac=True, fun must return (value, gradient), not {pair!r}")
            self._point, self._pair = point, (pair[0], copy.deepcopy(pair[1]))
        return self._pair[0]

    def gradient(self, x: Doubles, *args: object) -> object:
        self.value(x, *args)
        return self._pair[1]


def callback_for_core(callback: Callable[..., object]) -> Callable[[Value, float], object]:
    """SciPy's two conventions are told apart by the parameter's name."""
    try:
        names = list(inspect.signature(callback).parameters)
    except ValueError:  # some built-ins have no signature
        names = []
    if names == ["intermediate_result"]:
        return lambda x, value: callback(intermediate_result=as_result({"x": x, "fun": value}))
    return lambda x, value: callback(x)


def as_result(fields: Mapping[str, object]) -> "OptimizeResult":
    import scipy.optimize

    return scipy.optimize.OptimizeResult(fields)  # type: ignore[call-arg]  # it is a dict, though its stub is not
