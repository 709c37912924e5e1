"""The types that every layer shares."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Doubles: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]
Numbers: TypeAlias = NDArray[np.float64 | np.int64]  # observations, of which counts keep every digit as integers
Array: TypeAlias = NDArray[Any]  # of a dtype that the user chose, such as labels
Shape: TypeAlias = tuple[int, ...]

# In quotes, since NumPy loads its random module on first use.
Seed: TypeAlias = (
    "int | np.integer | Sequence[int] | np.random.SeedSequence | np.random.BitGenerator | np.random.Generator | None"
)

if TYPE_CHECKING:

    class FloatOrArray(float, Doubles):  # type: ignore[misc]
        """Only the model or the argument tells which. A union would make users narrow every result before use."""

        def __add__(self, other: object) -> "Value": ...  # type: ignore[override]
        def __neg__(self) -> "Value": ...
        def __lt__(self, other: object) -> Any: ...  # a bool or a Mask

        __sub__ = __mul__ = __truediv__ = __pow__ = __add__  # type: ignore[assignment]
        __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __add__  # type: ignore[assignment]
        __abs__ = __neg__
        __le__ = __gt__ = __ge__ = __lt__

else:
    FloatOrArray = float | np.ndarray

Value: TypeAlias = FloatOrArray | Any  # Any, so that a plain float or array can be given as one
Values: TypeAlias = Mapping[str, Value]  # by parameter

# What users hand over. The data layer finds out what each is, and nothing above it looks inside.
Data: TypeAlias = Any  # a list, an array, a Series or the like, from any library
Frame: TypeAlias = Any  # a data frame from any library, or a mapping of columns
Label: TypeAlias = Any  # of a group, a category, a row or a column
UserFunction: TypeAlias = Callable[..., Any]  # its arguments are named after a model's parameters, and may be traced
