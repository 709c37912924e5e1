"""The stand-in for a number while a function is traced: Python's operators and NumPy's protocols."""

import numbers
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, NoReturn, TypeAlias, cast

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from likecore._base.types import Array
from likecore._tracing.functions import BITWISE, FUNCTIONS, Operand

_Argument: TypeAlias = Operand | Array | None


class Traced(NDArrayOperatorsMixin):
    __slots__ = ()

    def apply(self, operation: str, *values: Operand) -> "Traced":
        """Records one of the tape's operations in this value's graph."""
        raise NotImplementedError

    def require_truth(self, value: Operand) -> None:
        """Refuses an operand of ``&``, ``|``, ``^`` or ``~`` that may be other than 0 or 1."""
        raise NotImplementedError

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *inputs: _Argument, out: Sequence[object] = (None,), **options: object
    ) -> _Argument:
        if method != "__call__":
            raise unsupported(f"{ufunc.__name__}.{method}")
        if options:
            raise unsupported(f"{ufunc.__name__} with {', '.join(options)}=")
        result = self._call(ufunc.__name__, *inputs)
        target = out[0]
        if not isinstance(target, np.ndarray):  # on a number, `+=` only rebinds the name
            return result
        if target.dtype != object:
            raise TypeError("an array of numbers cannot hold traced values; write a = a + b, not a += b or out=")
        target[...] = result
        return target

    def __array_function__(
        self, function: Callable[..., object], types: object, args: Sequence[_Argument], kwargs: Mapping[str, _Argument]
    ) -> _Argument:
        name = function.__name__
        if name in ("sum", "mean", "std", "var", "median", "max", "min", "size"):
            raise TypeError(
                f"np.{name} cannot be traced: the function is of one observation, and likecore does the sum"
            )
        if name in ("zeros_like", "ones_like"):
            return float(name == "ones_like")
        if kwargs and name != "clip":
            raise unsupported(f"{name} with {', '.join(kwargs)}=")
        return self._call(name, *args, **kwargs)

    def _call(self, name: str, *inputs: _Argument, **options: _Argument) -> _Argument:
        if name not in FUNCTIONS:
            raise unsupported(name)

        def scalar(*values: object) -> Operand:
            for value in values:
                if not (value is None or isinstance(value, Traced | numbers.Real | np.bool_)):
                    raise TypeError(f"{name} got {value!r}, but a traced function computes with real numbers")
                if name in BITWISE:
                    self.require_truth(cast(Operand, value))
            return FUNCTIONS[name](self.apply, *values, **options)

        if all(isinstance(each, NDArrayOperatorsMixin) or each is None or np.ndim(each) == 0 for each in inputs):
            return scalar(*(each[()] if isinstance(each, np.ndarray) else each for each in inputs))
        boxed = [
            np.array([each], dtype=object) if isinstance(each, Traced) else np.array(each, dtype=object)
            for each in inputs
        ]
        results: Array = np.frompyfunc(scalar, len(boxed), 1)(*boxed)
        return results

    if not TYPE_CHECKING:  # or any misspelt attribute would pass

        def __getattr__(self, name):
            """NumPy applies a function to an array of objects through their methods."""
            if name not in FUNCTIONS:
                raise AttributeError(f"a traced value is one number, and has no attribute {name!r}")
            return lambda *others: self._call(name, self, *others)

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "a traced value cannot decide a Python branch (if, and, or, min, max), which would be frozen; "
            "use np.where, &, |, np.minimum or np.maximum"
        )

    def __float__(self) -> NoReturn:
        raise TypeError("a traced value is not a Python number; use NumPy's functions, not those of math")

    __int__ = __index__ = __float__

    def __hash__(self) -> int:
        return id(self)

    def __repr__(self) -> str:
        return "<traced value>"


def unsupported(name: str) -> TypeError:
    return TypeError(
        f"{name} cannot be traced; rewrite it with supported functions, or declare the family with trace=False"
    )
