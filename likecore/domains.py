"""The ranges of parameters."""

import math
from dataclasses import dataclass

from likecore.frozen import read_only
from likecore.inputs import Doubles, as_doubles, require_all


@dataclass(frozen=True)
class Domain:
    """An interval of finite numbers."""

    low: float
    high: float
    closed: bool
    rule: str

    def check(self, value: object, name: str) -> float | Doubles:
        """A float, or a read-only copy of an array."""
        if type(value) is float and self.low < value < self.high:
            return value
        array = as_doubles(value, name)
        inside = (self.low < array) & (array < self.high)
        if self.closed:
            inside |= ((array == self.low) | (array == self.high)) & (abs(array) < math.inf)
        require_all(inside, array, name, self.rule)
        # Adding 0 copies, and turns -0.0 into 0.0.
        return float(array) + 0.0 if array.ndim == 0 else read_only(array + 0.0)


REAL = Domain(-math.inf, math.inf, False, "finite")
POSITIVE = Domain(0, math.inf, False, "positive and finite")
NONNEGATIVE = Domain(0, math.inf, True, "finite and at least 0")
UNIT = Domain(0, 1, True, "between 0 and 1")
