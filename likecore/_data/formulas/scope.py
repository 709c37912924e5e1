"""The names that a formula can use: the columns of the data, its caller's variables, and the transforms."""

import builtins
import inspect
from collections import ChainMap
from types import FrameType

import numpy as np

from likecore._base.checks import suggestion
from likecore._base.types import Data, Frame, UserFunction
from likecore._data.formulas.transforms import transforms
from likecore._data.inputs import column, visible_names

_TYPES = {each.__name__: each for each in (bool, int, float, str)}  # id, max and the like would hide a missing column
_CURES = {  # for what R's formulas have
    "factor": "write C(...) for a factor",
    "relevel": "write C(name, contr.treatment(base=level)) to choose the reference level",
    "ifelse": "write np.where(...)",
    "offset": "an offset must be a term of its own, added with +",
}


class Scope:
    """`variables` collects what has a value for each of the `rows`, if their number is known."""

    def __init__(self, data: Frame, rows: int | None) -> None:
        self.data, self.rows = data, rows
        self.columns = [] if data is None else visible_names(data)
        self.variables: dict[str, Data] = {}
        self._caller = _names_of_caller()

    def use_column(self, name: str) -> None:
        self.variables[name] = column(name, self.data, "a variable")

    def value(self, name: str) -> Data:
        """Of a name that is no column."""
        for names in (self._caller, transforms(), _TYPES):
            if name in names:
                return names[name]
        if self.data is None:
            raise ValueError(f"it needs data= with the column {name!r}")
        raise ValueError(f"data has no column {name!r}; {suggestion(name, self.columns)}")

    def function(self, name: str) -> UserFunction:
        """The transforms come first, so that ``from math import log`` does not break ``log(x)``."""
        own, standard = self._caller.get(name), transforms().get(name)
        if standard and inspect.isfunction(own) and own.__module__ == self._caller.get("__name__"):
            raise ValueError(f"{name} is both a transform of formulas and a function of yours; rename yours")
        for function in (standard, own, getattr(builtins, name, None)):
            if callable(function):
                return function  # type: ignore[no-any-return]
        raise ValueError(f"there is no function {name!r}; {_CURES.get(name) or suggestion(name, transforms())}")

    def borrow(self, name: str, value: Data) -> bool:
        """Takes a value of the caller's for a variable, if it has an entry for each row."""
        is_array = isinstance(value, list | tuple | range) or hasattr(value, "__array__")
        if not is_array or isinstance(value, type) or getattr(value, "ndim", 1) == 0:
            return False
        if self.rows is not None and len(value) != self.rows:
            return False
        if np.ndim(value) > 1:
            raise ValueError(f"{name} has several columns; name them one by one, or give it as a design matrix")
        self.variables[name] = value
        return True


def _names_of_caller() -> ChainMap[str, Data]:
    """Those of the nearest frame outside likecore, and of the running functions in whose text it stands."""
    stack: list[FrameType] = []
    frame = inspect.currentframe()
    while frame is not None:
        if stack:
            if any(constant is stack[-1].f_code for constant in frame.f_code.co_consts):
                stack.append(frame)
        elif frame.f_globals.get("__name__", "").partition(".")[0] != "likecore":
            stack.append(frame)
        frame = frame.f_back
    return ChainMap(*(each.f_locals for each in stack), *(each.f_globals for each in stack[:1]))
