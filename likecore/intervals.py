"""Confidence levels."""

import numbers
from statistics import NormalDist

METHODS = ("wald",)


def critical_value(level: float) -> float:
    """The z for which the standard normal has probability `level` within -z and z."""
    if not isinstance(level, numbers.Real) or not 0 < level < 1:
        raise ValueError(f"level must be a probability strictly between 0 and 1, not {level!r}")
    return -NormalDist().inv_cdf((1 - float(level)) / 2)
