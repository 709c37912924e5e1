"""Profile likelihoods."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from likecore._base.frozen import FrozenDict
from likecore._base.types import Doubles


@dataclass(frozen=True, eq=False)
class Profile:
    """The log-likelihood over a grid of one parameter or a pair, with the others re-estimated at each point.

    Attributes
    ----------
    name : str or pair of str
    values : ndarray or pair of ndarray
        The grid. A pair is crossed, so that ``loglik[i, j]`` is at ``values[0][i], values[1][j]``.
    loglik, log_relative : ndarray
        With all constants, and relative to the maximum. ``-inf`` where the data are impossible.
    params : mapping
        Every free parameter at each point, the nuisance estimates included.
    status : ndarray
        How each restricted fit ended.

    Examples
    --------
    >>> profile = lc.Likelihood(lc.Normal(), [1, 3]).profile("mu", [2, 3])
    >>> profile.params["sigma"]
    array([1.        , 1.41421356])
    """

    name: str | tuple[str, ...]
    values: Doubles | tuple[Doubles, ...]
    loglik: Doubles
    log_relative: Doubles
    params: FrozenDict[Doubles]
    status: NDArray[np.str_]
