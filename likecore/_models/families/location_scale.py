"""Symmetric laws of the real line, beside the normal and the t."""

import math

import numpy as np
from numpy.typing import ArrayLike

from _likecore.families import bounded, logistic
from likecore._base.types import Value
from likecore._models.distribution import Continuous
from likecore._models.domains import POSITIVE, REAL
from likecore._models.families.continuous import EQUAL_VALUES
from likecore._models.model import is_traced
from likecore._models.specification import Parameter, Role, Specification, Support
from likecore._models.univariate import Univariate

LOCATION_AND_SCALE = Parameter("mu", REAL, Role.LOCATION), Parameter("sigma", POSITIVE, Role.SCALE)


class LocationAndScale(Univariate, Continuous):
    mu: Value
    sigma: Value

    def __init__(self, mu: ArrayLike | None = None, sigma: ArrayLike | None = None) -> None:
        super().__init__(mu=mu, sigma=sigma)

    def _traced_at_moving_x(self, x: Value) -> Value:
        return self.fix(mu=self.mu - x).logpdf(0)


class Logistic(LocationAndScale):
    """The logistic distribution, with ``cdf = 1 / (1 + exp(-(x - mu) / sigma))``.

    Parameters
    ----------
    mu, sigma : array_like, optional
        The mean and the scale. The standard deviation is ``sigma * pi / sqrt(3)``.

    Examples
    --------
    >>> round(float(lc.Logistic(mu=0, sigma=1).cdf(np.log(3))), 12)
    0.75
    """

    specification = Specification(
        name="Logistic",
        parameters=LOCATION_AND_SCALE,
        support=Support(REAL),
        kernel=logistic.Logistic,
        row_cost=32,
        no_mle=EQUAL_VALUES + "sigma goes to 0",
        scipy_twin=lambda stats, mu, sigma: stats.logistic(mu, sigma),
    )


class Laplace(LocationAndScale):
    """The Laplace, or double exponential, distribution.

    The estimate of `mu` is the median, or the midpoint where that is not unique. The likelihood has a kink there, so
    the status is ``boundary``, and `mu` has a profile interval but no standard error.

    Parameters
    ----------
    mu, sigma : array_like, optional
        The median, and the mean distance from it.

    Examples
    --------
    >>> lc.fit(lc.Laplace(), [1, 2, 4, 9]).params
    {'mu': 3.0, 'sigma': 2.5}
    """

    specification = Specification(
        name="Laplace",
        parameters=LOCATION_AND_SCALE,
        support=Support(REAL),
        kernel=logistic.Laplace,
        row_cost=32,
        no_mle=EQUAL_VALUES + "sigma goes to 0",
        scipy_twin=lambda stats, mu, sigma: stats.laplace(mu, sigma),
    )

    def _traced_log_density(self, x: Value) -> Value:
        """Written out, so that the formula's kink is seen."""
        self._require_values()
        return -abs(x - self.mu) / self.sigma - np.log(2 * self.sigma)


class Uniform(Univariate, Continuous):
    """The uniform distribution.

    The estimates are the least and the greatest value. The status is then ``boundary``, and since no chi-squared law
    holds for an end of the support, its tests and intervals are refused.

    Parameters
    ----------
    low, high : array_like, optional
        The ends, with ``low < high``.

    Examples
    --------
    >>> lc.fit(lc.Uniform(low=0), [1, 7, 4]).params
    {'high': 7.0}
    """

    specification = Specification(
        name="Uniform",
        parameters=(Parameter("low", REAL, Role.LOWER_END), Parameter("high", REAL, Role.UPPER_END)),
        support=Support(REAL, lower=("low",), upper=("high",)),
        is_flat=True,
        jumps_at_ends=True,
        kernel=bounded.Uniform,
        no_mle=EQUAL_VALUES + "the ends close in on them",
        scipy_twin=lambda stats, low, high: stats.uniform(low, high - low),
    )
    low: Value
    high: Value

    def __init__(self, low: ArrayLike | None = None, high: ArrayLike | None = None) -> None:
        super().__init__(low=low, high=high)
        if not (self.free or is_traced(self)) and np.any(np.asarray(self.low) >= np.asarray(self.high)):
            raise ValueError("low must be below high")

    def std(self) -> Value:
        """The standard deviation, even where its square is out of range.

        Examples
        --------
        >>> round(float(lc.Uniform(low=0, high=1).std()), 4)
        0.2887
        """
        self._require_values()
        return (self.ppf(1) / 2 - self.ppf(0) / 2) / math.sqrt(3)

    def _traced_log_density(self, x: Value) -> Value:
        """Written out, so that the formula's ends are seen."""
        self._require_values()
        return np.where((x >= self.low) & (x <= self.high), -np.log(self.high - self.low), -np.inf)
