"""Positive variables whose logarithm has a location and a scale, beside the Weibull and the log-normal."""

import numpy as np
from numpy.typing import ArrayLike

from _likecore.families import bounded, generalized_gamma, logistic
from likecore._base.types import Value, Values
from likecore._models.distribution import Continuous
from likecore._models.domains import POSITIVE, REAL
from likecore._models.families import scipy_twins
from likecore._models.families.continuous import (
    EQUAL_VALUES,
    SHAPE_AND_SCALE,
    Exponential,
    Gamma,
    LogNormal,
    ShapeAndScale,
    Weibull,
)
from likecore._models.specification import Parameter, Role, SpecialCase, Specification, Support
from likecore._models.univariate import Univariate

_SCALE_AS_MU = (("scale", "mu"),)


class LogLogistic(ShapeAndScale):
    """The log-logistic, or Fisk, distribution, with ``sf = 1 / (1 + (x / scale)**shape)``.

    Parameters
    ----------
    shape : array_like, optional
        Positive. Only moments of a lower order are finite.
    scale : array_like, optional
        The median.

    Examples
    --------
    >>> lc.LogLogistic(shape=2, scale=1).sf([1, 3]).round(12)
    array([0.5, 0.1])
    """

    specification = Specification(
        name="LogLogistic",
        parameters=SHAPE_AND_SCALE,
        support=Support(POSITIVE),
        kernel=logistic.LogLogistic,
        row_cost=32,
        no_mle=EQUAL_VALUES + "the shape increases",
        scipy_twin=scipy_twins.log_logistic,
    )


class Pareto(ShapeAndScale):
    """The Pareto distribution, with ``sf = (scale / x)**shape`` from ``x = scale`` on.

    The estimate of the scale is the least value. The status is then ``boundary``, and since no chi-squared law holds
    for an end of the support, the scale's tests and intervals are refused.

    Parameters
    ----------
    shape, scale : array_like, optional
        Positive. Only moments of a lower order than the shape are finite.

    Examples
    --------
    >>> round(lc.fit(lc.Pareto(scale=1), np.exp([0.25, 0.75])).params["shape"], 12)
    2.0
    """

    specification = Specification(
        name="Pareto",
        parameters=SHAPE_AND_SCALE,
        support=Support(POSITIVE, lower=("scale",)),
        jumps_at_ends=True,
        kernel=bounded.Pareto,
        row_cost=32,
        no_mle=EQUAL_VALUES + "the shape increases",
        scipy_twin=lambda stats, shape, scale: stats.pareto(shape, scale=scale) if np.all(shape > 2) else None,
    )

    def _traced_log_density(self, x: Value) -> Value:
        """Written out, so that the formula's end is seen."""
        self._require_values()
        return np.where(x >= self.scale, np.log(self.shape / x) - self.shape * np.log(x / self.scale), -np.inf)


def _from_gamma(shape: Value, scale: Value) -> Values:
    return {"scale": None if scale is None else shape * scale, "sigma": shape**-0.5, "q": shape**-0.5}


class GeneralizedGamma(Univariate, Continuous):
    """The generalised gamma distribution, in the parameters of Prentice (1974).

    With ``w = (log(x) - mu) / sigma``, ``exp(q * w) / q**2`` has the gamma distribution of shape ``1 / q**2``.

    Parameters
    ----------
    mu, sigma : array_like, optional
        The location and scale of the logarithm.
    q : array_like, optional
        The shape, of either sign: 0 is the log-normal, 1 the Weibull, and `sigma` the gamma.

    Examples
    --------
    >>> lc.GeneralizedGamma(mu=0, sigma=0.5, q=[0, 1]).logsf(1).round(4)
    array([-0.6931, -1.    ])
    """

    specification = Specification(
        name="GeneralizedGamma",
        parameters=(
            Parameter("mu", REAL, Role.LOG_LOCATION),
            Parameter("sigma", POSITIVE, Role.SHAPE),
            Parameter("q", REAL, Role.SHAPE),
        ),
        support=Support(POSITIVE),
        kernel=generalized_gamma.GeneralizedGamma,
        row_cost=128,
        no_mle="the likelihood has no maximum: it is greatest as q runs off, or the values are equal and sigma shrinks",
        special_cases=(
            SpecialCase(LogNormal.specification, {"q": 0}),
            SpecialCase(Weibull.specification, {"q": 1}, reciprocals=(("shape", "sigma"),), renames=_SCALE_AS_MU),
            SpecialCase(Exponential.specification, {"sigma": 1, "q": 1}, renames=_SCALE_AS_MU),
            SpecialCase(Gamma.specification, {}, _from_gamma, renames=_SCALE_AS_MU, tied="shape"),
        ),
    )
    mu: Value
    sigma: Value
    q: Value

    def __init__(self, mu: ArrayLike | None = None, sigma: ArrayLike | None = None, q: ArrayLike | None = None) -> None:
        super().__init__(mu=mu, sigma=sigma, q=q)

    def _traced_at_moving_x(self, x: Value) -> Value:
        return self.fix(mu=self.mu - np.log(x)).logpdf(1) - np.log(x)
