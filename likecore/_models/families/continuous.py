"""Continuous distributions. None has a hidden location parameter."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from _likecore.families import beta, exponential, gamma, log_normal, normal, student_t, weibull
from likecore._base.frozen import FrozenDict
from likecore._data.inputs import Doubles, as_doubles
from likecore._models.distribution import Continuous
from likecore._models.domains import DEGREES_OF_FREEDOM, NONNEGATIVE, POSITIVE, REAL
from likecore._models.univariate import Univariate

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

    def std(self) -> Any:
        """The standard deviation, even where its square is out of range.

        Examples
        --------
        >>> float(lc.Gamma(shape=4, scale=1e200).std())
        2e+200
        """
        self._require_values(self._values)
        return np.sqrt(self.shape) * self.scale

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


class Exponential(Univariate, Continuous):
    """The exponential distribution.

    Parameters
    ----------
    scale : array_like, optional
        The mean. The rate is ``1 / scale``.

    Examples
    --------
    >>> lc.fit(lc.Exponential(), [0, 1, 5]).params
    {'scale': 2.0}
    """

    _family = exponential.Exponential()
    _parameters = FrozenDict(scale=POSITIVE)
    _no_mle = "every value is 0, so the likelihood grows without bound as the scale shrinks"
    scale: Any

    def __init__(self, scale: ArrayLike | None = None) -> None:
        super().__init__(scale=scale)

    def std(self) -> Any:
        """The standard deviation, even where its square is out of range.

        Examples
        --------
        >>> float(lc.Exponential(scale=1e200).std())
        1e+200
        """
        return self.mean()

    def _as_scipy(self, stats: Any) -> Any:
        return stats.expon(scale=self.scale)

    def _traced_at_moving_x(self, x: Any) -> Any:
        return np.where(x >= 0, -np.log(self.scale) - x / self.scale, -np.inf)

    def _sufficient_statistics(self, x: Doubles, weights: Doubles, known: Doubles) -> dict[str, Any]:
        return {"nobs": weights.sum(), "sum": weights @ x}


class LogNormal(Univariate, Continuous):
    """The distribution of a positive variable whose logarithm is normal.

    Parameters
    ----------
    mu, sigma : array_like, optional
        The mean and standard deviation of the logarithm.

    Examples
    --------
    >>> float(lc.LogNormal(mu=0, sigma=2).median())
    1.0
    """

    _family = log_normal.LogNormal()
    _parameters = FrozenDict(mu=REAL, sigma=POSITIVE)
    _no_mle = Normal._no_mle
    mu: Any
    sigma: Any

    def __init__(self, mu: ArrayLike | None = None, sigma: ArrayLike | None = None) -> None:
        super().__init__(mu=mu, sigma=sigma)

    def std(self) -> Any:
        """The standard deviation, even where its square is out of range.

        Examples
        --------
        >>> print(f"{lc.LogNormal(mu=400, sigma=1).std():.4g}")
        1.128e+174
        """
        self._require_values(self._values)
        with np.errstate(over="ignore"):
            square = np.square(self.sigma)
            return np.exp(self.mu + square) * np.where(square < 1e-16, self.sigma, np.sqrt(-np.expm1(-square)))

    def _as_scipy(self, stats: Any) -> Any:
        return stats.lognorm(self.sigma, scale=np.exp(self.mu))

    def _mean_parameter(self) -> None:
        return None  # mu shifts the logarithm

    def _traced_at_moving_x(self, x: Any) -> Any:
        return Normal(self.mu, self.sigma).logpdf(np.log(x)) - np.log(x)

    def _log_constants(self, x: Doubles, known: Doubles) -> Doubles:
        return Normal()._log_constants(x, known)

    def _sufficient_statistics(self, x: Doubles, weights: Doubles, known: Doubles) -> dict[str, Any]:
        sums = Normal(sigma=self.sigma)._sufficient_statistics(np.log(x), weights, known)
        return {name if name == "nobs" else f"{name}_of_logs": value for name, value in sums.items()}


class Beta(Univariate, Continuous):
    """The beta distribution, with mean ``a / (a + b)``. Data to fit must be strictly between 0 and 1.

    Parameters
    ----------
    a, b : array_like, optional
        Positive.

    Examples
    --------
    >>> lc.Beta(a=2, b=1).cdf([0.5, 1]).round(12)
    array([0.25, 1.  ])
    """

    _family = beta.Beta()
    _parameters = FrozenDict(a=POSITIVE, b=POSITIVE)
    _no_mle = _EQUAL_VALUES + "a and b increase"
    a: Any
    b: Any

    def __init__(self, a: ArrayLike | None = None, b: ArrayLike | None = None) -> None:
        super().__init__(a=a, b=b)

    def _as_scipy(self, stats: Any) -> Any:
        return stats.beta(self.a, self.b)

    def _sufficient_statistics(self, x: Doubles, weights: Doubles, known: Doubles) -> dict[str, Any]:
        return {
            "nobs": weights.sum(),
            "sum_of_logs": weights @ np.log(x),
            "sum_of_log_complements": weights @ np.log1p(-x),
        }


class StudentT(Univariate, Continuous):
    """Student's t, with a location and a scale.

    The likelihood has spikes where sigma collapses onto data points. They are ignored if a regular maximum exists.

    Parameters
    ----------
    df : array_like, optional
        The degrees of freedom. ``inf`` is the normal, and is a ``boundary`` result of a fit.
    mu, sigma : array_like, optional
        The location and scale.

    Examples
    --------
    >>> fit = lc.fit(lc.StudentT(), [1, 2, 3, 4, 5])
    >>> print(fit.status, fit.params["df"])
    boundary inf
    """

    _family = student_t.StudentT()
    _parameters = FrozenDict(df=DEGREES_OF_FREEDOM, mu=REAL, sigma=POSITIVE)
    _row_cost = 256
    _no_mle = "the likelihood has only spikes, where sigma collapses onto equal values"
    df: Any
    mu: Any
    sigma: Any

    def __init__(
        self, df: ArrayLike | None = None, mu: ArrayLike | None = None, sigma: ArrayLike | None = None
    ) -> None:
        super().__init__(df=df, mu=mu, sigma=sigma)

    def std(self) -> Any:
        """The standard deviation, even where its square is out of range.

        Examples
        --------
        >>> float(lc.StudentT(df=np.inf, mu=0, sigma=1e200).std())
        1e+200
        """
        self._require_values(self._values)
        return self.sigma * np.sqrt(self.fix(sigma=1).var())

    def _as_scipy(self, stats: Any) -> Any:
        return stats.t(self.df, self.mu, self.sigma)

    def _has_regular_edge(self, name: str, value: float) -> bool:
        return True

    def _traced_at_moving_x(self, x: Any) -> Any:
        return self.fix(mu=self.mu - x).logpdf(0)
