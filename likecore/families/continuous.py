"""Continuous distributions. None has a hidden location parameter."""

from typing import Any

from numpy.typing import ArrayLike

from _likecore.families import gamma, normal, weibull
from likecore.domains import POSITIVE, REAL
from likecore.families.univariate import Continuous
from likecore.frozen import FrozenDict

_EQUAL_VALUES = "all values are equal, so the likelihood grows without bound as "


class Normal(Continuous):
    """The normal distribution.

    Parameters
    ----------
    mu : array_like, optional
        The mean.
    sigma : array_like, optional
        The standard deviation. Its estimate divides by n, not n - 1.

    Examples
    --------
    >>> lc.fit(lc.Normal(), [1, 3]).params
    {'mu': 2.0, 'sigma': 1.0}
    """

    _family = normal.Normal()
    _parameters = FrozenDict(mu=REAL, sigma=POSITIVE)
    _no_mle = _EQUAL_VALUES + "sigma goes to 0"
    mu: Any
    sigma: Any

    def __init__(self, mu: ArrayLike | None = None, sigma: ArrayLike | None = None) -> None:
        super().__init__(mu=mu, sigma=sigma)


class _ShapeAndScale(Continuous):
    _parameters = FrozenDict(shape=POSITIVE, scale=POSITIVE)
    _no_mle = _EQUAL_VALUES + "the shape increases"
    shape: Any
    scale: Any

    def __init__(self, shape: ArrayLike | None = None, scale: ArrayLike | None = None) -> None:
        super().__init__(shape=shape, scale=scale)


class Gamma(_ShapeAndScale):
    """The gamma distribution, with mean ``shape * scale``. Data to fit must be positive.

    Parameters
    ----------
    shape, scale : array_like, optional
        Positive. The rate is ``1 / scale``.

    Examples
    --------
    >>> lc.fit(lc.Gamma(shape=2), [1.0, 2.5, 5.5]).params
    {'scale': 1.5}
    """

    _family = gamma.Gamma()


class Weibull(_ShapeAndScale):
    """The Weibull distribution, with survival ``exp(-(x / scale)**shape)``. Data to fit must be positive.

    Parameters
    ----------
    shape, scale : array_like, optional
        Positive.

    Examples
    --------
    >>> fit = lc.fit(lc.Weibull(), [0.02, 0.11, 0.35, 0.9, 2.4, 7.5])
    >>> round(fit.params["shape"], 6)
    0.594331
    """

    _family = weibull.Weibull()
