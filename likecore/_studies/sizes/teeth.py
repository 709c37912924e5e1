"""How far the power of a discrete test strays from a smooth curve, from one sample size to the next.

As the size changes, the possible values of the statistic slide past the critical value. So the teeth of the power are
as high as the steps in the statistic's distribution there, which the p-values at one size show.
"""

import numpy as np

from likecore._base.types import Doubles

_TIED = 1e-10  # relative, since a fit's rounding depends on the order of its rows
_WINDOW = 0.5  # in probits of power, either side of the target


def are_discrete(pvalues: Doubles) -> bool:
    inner = np.sort(pvalues[(pvalues > 1e-100) & (pvalues < 0.999)])  # rounding ties the others
    return bool((np.diff(inner) <= _TIED * inner[1:]).any())


def tooth_height(pvalues: Doubles, target: float) -> float:
    """In probits: the range of their distribution function about its chord, where that is near `target`."""
    from scipy.special import ndtri

    values, counts = np.unique(np.nan_to_num(pvalues, nan=1).clip(1e-300, 1), return_counts=True)
    edges = ndtri((np.append(0, counts.cumsum()) + 0.5) / (len(pvalues) + 1))
    near = (edges[1:] >= ndtri(target) - _WINDOW) & (edges[:-1] <= ndtri(target) + _WINDOW)
    statistics, feet, tops = ndtri(values[near] / 2), edges[:-1][near], edges[1:][near]
    if not near.any():  # too few replicates to have a quantile there
        return 0.0
    # Halving gives a two-sided statistic, and is near enough to a line for a one-sided one.
    chord = np.interp(statistics, statistics[[0, -1]], (feet + tops)[[0, -1]] / 2)
    return float((tops - chord).max() - (feet - chord).min())
