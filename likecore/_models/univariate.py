"""Moments, tails and quantiles of one variable."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from _likecore.drivers import evaluate
from likecore._data.inputs import Doubles, as_doubles, flatten_to
from likecore._models.distribution import Discrete, Distribution
from likecore._models.domains import UNIT
from likecore._tracing.traced import Traced, unsupported


class Univariate(Distribution):
    def mean(self) -> Any:
        """The mean.

        Examples
        --------
        >>> lc.Gamma(shape=[1, 2], scale=3).mean()
        array([3., 6.])
        """
        return self._moments()[..., 0][()]

    def var(self) -> Any:
        """The variance.

        Examples
        --------
        >>> float(lc.NegativeBinomial(mu=4, dispersion=0.5).var())
        12.0
        """
        return self._moments()[..., 1][()]

    def std(self) -> Any:
        """The standard deviation.

        Examples
        --------
        >>> float(lc.Poisson(mu=9).std())
        3.0
        """
        return np.sqrt(self.var())

    def cdf(self, x: ArrayLike) -> Any:
        """P(X <= x).

        Examples
        --------
        >>> lc.Binomial(trials=2, p=0.5).cdf([0, 1, 2])
        array([0.25, 0.75, 1.  ])
        """
        return np.exp(self.logcdf(x))

    def sf(self, x: ArrayLike) -> Any:
        """P(X > x), without subtracting from 1.

        Examples
        --------
        >>> f"{lc.Normal(mu=0, sigma=1).sf(10):.4g}"
        '7.62e-24'
        """
        return np.exp(self.logsf(x))

    def logcdf(self, x: ArrayLike) -> Any:
        """The logarithm of `cdf`, accurate where that underflows.

        Examples
        --------
        >>> round(float(lc.Poisson(mu=900).logcdf(2)), 6)
        -887.086135
        """
        return self._map(evaluate.log_tail, x, "x", upper=False)

    def logsf(self, x: ArrayLike) -> Any:
        """The logarithm of `sf`, accurate where that underflows.

        Examples
        --------
        >>> round(float(lc.Poisson(mu=2).logsf(299)), 6)
        -1208.955029
        """
        return self._map(evaluate.log_tail, x, "x", upper=True)

    def ppf(self, q: ArrayLike) -> Any:
        """The least x with ``cdf(x) >= q``. As in SciPy, it is NaN outside [0, 1], and -1 for counts at 0.

        Examples
        --------
        >>> lc.Poisson(mu=4).ppf([0.1, 0.5, 0.9])
        array([2., 4., 7.])
        """
        return self._map(evaluate.quantile, q, "q", upper=False)

    def isf(self, q: ArrayLike) -> Any:
        """The least x with ``sf(x) <= q``.

        Examples
        --------
        >>> round(float(lc.Normal(mu=0, sigma=1).isf(1e-20)), 4)
        9.2623
        """
        return self._map(evaluate.quantile, q, "q", upper=True)

    def median(self) -> Any:
        """The median.

        Examples
        --------
        >>> float(lc.Poisson(mu=4).median())
        4.0
        """
        return self.ppf(0.5)

    def interval(self, confidence: ArrayLike) -> tuple[Any, Any]:
        """The ends of the central range with this probability, or for counts at least this.

        Examples
        --------
        >>> np.round(lc.Normal(mu=0, sigma=1).interval(0.95), 4)
        array([-1.96,  1.96])
        """
        outside = (1 - UNIT.check(confidence, "confidence")) / 2
        return self.ppf(outside), self.isf(outside)

    def to_scipy(self) -> Any:
        """The same distribution as a frozen one of ``scipy.stats``.

        Examples
        --------
        >>> lc.NegativeBinomial(mu=3, dispersion=0.5).to_scipy().args
        (2.0, 0.4)
        """
        from scipy import stats

        self._require_values(self._values)
        return self._as_scipy(stats)

    def _as_scipy(self, stats: Any) -> Any:
        from likecore._models.scipy_adapters import Counts, Reals

        counts = isinstance(self, Discrete)
        return (Counts if counts else Reals)(a=self.ppf(0) + counts, b=self.ppf(1), name=self._name, source=self)()

    def _traced_log_tail(self, x: Any, upper: bool) -> Any:
        raise unsupported(f"the distribution function of {self._name}")

    def _moments(self) -> Doubles:
        arguments = self._arguments()
        shape = arguments.shape()
        return evaluate.moments(arguments.family, arguments.flat(shape), math.prod(shape)).reshape((*shape, 2))

    def _map(self, function: Any, values: ArrayLike, name: str, *, upper: bool) -> Any:
        if isinstance(values, Traced) or self._is_traced():
            if function is not evaluate.log_tail:
                raise unsupported("a quantile")
            return self._traced_log_tail(values, upper)
        points, arguments = as_doubles(values, name), self._arguments()
        shape = arguments.shape(points.shape)
        return function(arguments.family, flatten_to(points, shape), arguments.flat(shape), upper).reshape(shape)[()]
