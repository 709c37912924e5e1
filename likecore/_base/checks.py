"""Errors that name the bad argument or the missing package, and warnings that name the user's line."""

import difflib
import importlib
import inspect
import math
import numbers
import operator
import reprlib
import warnings
from collections.abc import Collection, Iterable, Mapping
from types import ModuleType

import numpy as np

from likecore._base.types import Array, Mask, Shape


def require_all(valid: Mask, values: Array, name: str, rule: str) -> None:
    if not valid.all():
        index = int(np.argmin(valid))
        raise ValueError(f"{name} must be {rule}, but is {show(values.flat[index])}{where(index, values.shape)}")


def require_choice(value: object, choices: Collection[str], name: str) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def require_whole(value: object, name: str, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or value % 1 != 0 or value < least:
        raise ValueError(f"{name} must be a whole number, at least {least}, not {show(value)}")
    return operator.index(math.floor(value))


def require_one_length(lengths: Mapping[str, int]) -> None:
    if len(set(lengths.values())) > 1:
        raise ValueError("the lengths differ: " + ", ".join(f"{name} has {size}" for name, size in lengths.items()))


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        package = module.partition(".")[0]
        raise ImportError(
            f'this needs {package}, which is likecore\'s extra "{extra}": '
            f'run pip install {package}, or pip install ".[{extra}]" in the clone'
        ) from error


def warn(text: str, category: type[Warning] = UserWarning) -> None:
    """Points at the nearest caller outside likecore."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").partition(".")[0] == "likecore":
        frame, level = frame.f_back, level + 1
    warnings.warn(text, category, stacklevel=level)


def suggestion(name: object, names: Iterable[object]) -> str:
    texts = [str(each) for each in names]
    near = [text for text in texts if text.startswith(f"{name}[")] or difflib.get_close_matches(str(name), texts, n=1)
    return f"did you mean {near[0]!r}?" if near else f"the choices are {reprlib.repr(texts)}"


def show(value: object) -> str:
    return reprlib.repr(value.item() if isinstance(value, np.generic) else value)


def where(flat_index: int, shape: Shape) -> str:
    if not shape:
        return ""
    position = tuple(int(i) for i in np.unravel_index(flat_index, shape))
    return f" at position {position[0] if len(shape) == 1 else position}"
