"""Arithmetic on columns that gives what it would on paper, whatever their dtype.

Integers are not simply made floats, since they also serve as labels, indices and keys above 2**53.
"""

import operator
from collections.abc import Mapping
from functools import partial
from typing import TypeGuard

import numpy as np

from likecore._base.types import Array, Data, UserFunction
from likecore._data.inputs import MAX_COUNT


def operate(name: str, *operands: Data) -> Data:
    """`name` is that of a function of the module `operator`."""
    if name in ("xor", "invert"):
        if not all(_kind(each) == "b" for each in operands):
            cure = "for a power, write x**2" if name == "xor" else "for a column of 0 and 1, write 1 - x"
            raise ValueError(f"{'^' if name == 'xor' else '~'} is only for true and false; {cure}")
        return getattr(operator, name)(*operands)
    counted = tuple(each.astype(np.int64) if _kind(each) == "b" else each for each in operands)
    return call_exactly(getattr(operator, name), counted, {})


def call_exactly(function: UserFunction, arguments: tuple[Data, ...], options: Mapping[str, Data]) -> Data:
    """With integers and booleans as they are, unless floats show that they wrapped round or were not added."""
    if isinstance(function, np.ufunc):
        return _call_checked(function, arguments, options, "iub")
    result = _call_checked(function, arguments, options, "iu")  # a boolean may be a mask
    if _kind(result) != "b" or not any(_kind(each) == "b" for each in (*arguments, *options.values())):
        return result
    counted = _call_checked(function, arguments, options, "b")
    return counted if _kind(counted) == "f" else result


def _call_checked(function: UserFunction, arguments: tuple[Data, ...], options: Mapping[str, Data], kinds: str) -> Data:
    integers = [each for each in (*arguments, *options.values()) if _kind(each) in kinds]
    if not integers:
        return function(*arguments, **options)

    widened = partial(as_floats, kinds=kinds)
    try:
        wide = function(*map(widened, arguments), **{name: widened(each) for name, each in options.items()})
    except (TypeError, ValueError, LookupError, AttributeError):  # it cannot take floats
        return function(*arguments, **options)
    try:
        exact = function(*arguments, **options)
    except (TypeError, ValueError, OverflowError):  # as for a negative power
        return wide
    return wide if _has_wrapped(exact, wide, integers) else exact


def as_floats(value: Data, kinds: str = "iub") -> Data:
    return value.astype(np.float64) if _kind(value) in kinds else value


def _has_wrapped(exact: Data, wide: Data, integers: list[Array]) -> bool:
    if isinstance(exact, dict) and isinstance(wide, dict):
        return any(_has_wrapped(exact[key], wide.get(key), integers) for key in exact)
    if not (_is_numeric(exact) and _is_numeric(wide)):
        return False
    if exact.shape == wide.shape and np.allclose(exact, wide, rtol=1e-13, atol=0, equal_nan=True):
        return False
    floats_are_exact = all(np.all(abs(each.astype(np.float64)) < MAX_COUNT) for each in integers)
    return floats_are_exact or bool(np.any(abs(np.asarray(wide, np.float64)) >= 2.0**62))


def _is_numeric(value: Data) -> TypeGuard[Array]:
    return _kind(value) in "biuf" or (hasattr(value, "columns") and np.asarray(value).dtype.kind in "biuf")


def _kind(value: Data) -> str:
    dtype = getattr(value, "dtype", None)
    return dtype.kind if isinstance(dtype, np.dtype) else "O"
