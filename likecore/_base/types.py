"""The types that every layer shares."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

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

# A float for a scalar parameter or argument, and an array otherwise. Only the model or the argument tells which, so
# a union with Doubles would make users narrow every estimate. With Any in its place, a checker treats it as a float.
Value: TypeAlias = float | Any
Values: TypeAlias = Mapping[str, Value]  # by parameter

# What users hand over. The data layer finds out what each is, and nothing above it looks inside.
Data: TypeAlias = Any  # a list, an array, a Series or the like, from any library
Frame: TypeAlias = Any  # a data frame from any library, or a mapping of columns
Label: TypeAlias = Any  # of a group, a category, a row or a column
UserFunction: TypeAlias = Callable[..., Any]  # its arguments are named after a model's parameters, and may be traced
