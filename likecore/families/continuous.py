"""Continuous distributions. None has a hidden location parameter."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from _likecore.families import gamma, normal, weibull
from likecore.domains import NONNEGATIVE, POSITIVE, REAL
from likecore.families.base import Continuous
from likecore.families.univariate import Univariate
from likecore.frozen import FrozenDict
from likecore.inputs import Doubles, as_doubles

_EQUAL_VALUES = "all values are equal, so the likelihood grows without bound as "


class Normal(Univariate, Continuous):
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

    def zscore(self, x: ArrayLike) -> Any:
        """How many standard deviations `x` is above the mean.

        Examples
        --------
        >>> lc.Normal(mu=100, sigma=15).zscore([85, 130])
        array([-1.,  2.])
        """
        self._require_values(self._values)
        return (as_doubles(x, "x") - self.mu) / self.sigma

    @staticmethod
    def coverage(z: ArrayLike) -> Any:
        """The probability of falling within `z` standard deviations of the mean. `interval` is its inverse.

        Examples
        --------
        >>> lc.Normal.coverage([1, 2, 3]).round(4)
        array([0.6827, 0.9545, 0.9973])
        """
        from scipy.special import erf

        return erf(NONNEGATIVE.check(z, "z") / math.sqrt(2))

    def std(self) -> Any:
        """The standard deviation, even where its square is out of range.

        Examples
        --------
        >>> float(lc.Normal(mu=0, sigma=1e200).std())
        1e+200
        """
        return self.sigma + np.zeros_like(self.mean())

    def _as_scipy(self, stats: Any) -> Any:
        return stats.norm(self.mu, self.sigma)

    def _traced_log_density(self, x: Any) -> Any:
        self._require_values(self._values)
        return -0.5 * ((x - self.mu) / self.sigma) ** 2 - (np.log(self.sigma) + math.log(2 * math.pi) / 2)

    def _traced_log_tail(self, x: Any, upper: bool) -> Any:
        z = (self.mu - x if upper else x - self.mu) / self.sigma
        return z.graph.apply("log_ndtr", z)

    def _log_constants(self, x: Doubles, known: Doubles) -> Doubles:
        return np.full(len(x), -math.log(2 * math.pi) / 2)

    def _sufficient_statistics(self, x: Doubles, weights: Doubles, known: Doubles) -> dict[str, Any]:
        squares = {"sum_of_squares": weights @ x**2} if self.sigma is None else {}
        return {"nobs": weights.sum(), "sum": weights @ x, **squares}


class _ShapeAndScale(Univariate, Continuous):
    _parameters = FrozenDict(shape=POSITIVE, scale=POSITIVE)
    _no_mle = _EQUAL_VALUES + "the shape increases"
    shape: Any
    scale: Any

    def _traced_at_moving_x(self, x: Any) -> Any:
        return self.fix(scale=self.scale / x).logpdf(1) - np.log(x)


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

    def __init__(self, shape: ArrayLike | None = None, scale: ArrayLike | None = None) -> None:
        super().__init__(shape=shape, scale=scale)

    def _as_scipy(self, stats: Any) -> Any:
        return stats.gamma(self.shape, scale=self.scale)

    def _sufficient_statistics(self, x: Doubles, weights: Doubles, known: Doubles) -> dict[str, Any]:
        logs = {"sum_of_logs": weights @ np.log(x)} if self.shape is None else {}
        return {"nobs": weights.sum(), "sum": weights @ x, **logs}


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

    def __init__(self, shape: ArrayLike | None = None, scale: ArrayLike | None = None) -> None:
        super().__init__(shape=shape, scale=scale)

    def _as_scipy(self, stats: Any) -> Any:
        return stats.weibull_min(self.shape, scale=self.scale)

    def _sufficient_statistics(self, x: Doubles, weights: Doubles, known: Doubles) -> dict[str, Any] | None:
        return None if self.shape is None else {"nobs": weights.sum(), "sum_of_powers": weights @ x**self.shape}
