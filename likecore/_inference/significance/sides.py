"""One-sided tests, from the signed root of a statistic with one degree of freedom."""

from dataclasses import replace
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from likecore._base.checks import require_choice
from likecore._base.types import Doubles, Value
from likecore._inference.significance.result import TestResult

Alternative: TypeAlias = Literal["two-sided", "less", "greater"]

_SIGNS = {"two-sided": 0, "less": -1, "greater": 1}


def side_of(alternative: str) -> int:
    """Where the alternative lies from the null value: -1, 1, or 0 for either."""
    require_choice(alternative, _SIGNS, "alternative")
    return _SIGNS[alternative]


def normal_tail(roots: ArrayLike, alternative: str) -> Doubles:
    """The one-sided p-value of a standard normal statistic."""
    from scipy.special import ndtr

    return np.asarray(ndtr(-side_of(alternative) * np.asarray(roots, dtype=float)))


def one_sided(
    result: TestResult[Value], alternative: str, directions: Doubles, on_edge: ArrayLike
) -> TestResult[Value]:
    """From the two-sided test. `directions` are positive where the data point above the null value.

    A null value on an edge has only one side, which the two-sided test is already about.
    """
    side = side_of(alternative)
    if not side:
        return result
    statistic = np.asarray(result.statistic)
    roots = np.copysign(np.sqrt(statistic), np.nan_to_num(directions))
    from_edge = np.where((side * directions > 0) | np.isnan(statistic), result.pvalue, 1)
    pvalue = np.where(on_edge, from_edge, normal_tail(roots, alternative))
    reference = result.reference if np.all(on_edge) else "one tail of the signed root, standard normal"
    if np.any(on_edge) and not np.all(on_edge):
        reference += " unless the null is on an edge"
    return replace(result, name=f"{result.name}, against {alternative}", pvalue=pvalue, reference=reference)
