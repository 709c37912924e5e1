"""Continuous distributions. None has a hidden location parameter."""

import math

import numpy as np
from numpy.typing import ArrayLike

from _likecore.families import beta, exponential, gamma, gompertz, log_normal, normal, student_t, weibull
from likecore._base.types import Doubles, Value
from likecore._data.inputs import as_doubles
from likecore._models.distribution import Continuous
from likecore._models.domains import DEGREES_OF_FREEDOM, NONNEGATIVE, OPEN_UNIT, POSITIVE, REAL
from likecore._models.families import scipy_twins
from likecore._models.specification import Parameter, Role, SpecialCase, Specification, Statistics, Support
from likecore._models.univariate import Univariate
from likecore._tracing.graph import Node

EQUAL_VALUES = "all values are equal, so the likelihood grows without bound as "
SHAPE_AND_SCALE = Parameter("shape", POSITIVE, Role.SHAPE), Parameter("scale", POSITIVE, Role.SCALE)


def _normal_constants(x: Doubles, known: Doubles) -> Doubles:
    return np.full(len(x), -math.log(2 * math.pi) / 2)


def _sums(weights: Doubles, **terms: Doubles | None) -> Statistics:
    """None marks a term that the fixed parameters make needless."""
    return {"nobs": weights.sum()} | {name: weights @ term for name, term in terms.items() if term is not None}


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

    specification = Specification(
        name="Normal",
        parameters=(Parameter("mu", REAL, Role.LOCATION), Parameter("sigma", POSITIVE, Role.SCALE)),
        support=Support(REAL),
        normal_errors=("mu", "sigma"),
        kernel=normal.Normal,
        no_mle=EQUAL_VALUES + "sigma goes to 0",
        log_constants=_normal_constants,
        sufficient_statistics=lambda x, weights, known, mu, sigma: _sums(
            weights, sum=x, sum_of_squares=x**2 if sigma is None else None
        ),
        scipy_twin=lambda stats, mu, sigma: stats.norm(mu, sigma),
    )
    mu: Value
    sigma: Value

    def __init__(self, mu: ArrayLike | None = None, sigma: ArrayLike | None = None) -> None:
        super().__init__(mu=mu, sigma=sigma)

    def zscore(self, x: ArrayLike) -> Value:
        """How many standard deviations `x` is above the mean.

        Examples
        --------
        >>> lc.Normal(mu=100, sigma=15).zscore([85, 130])
        array([-1.,  2.])
        """
        self._require_values()
        return (as_doubles(x, "x") - self.mu) / self.sigma

    @staticmethod
    def coverage(z: ArrayLike) -> Value:
        """The probability of falling within `z` standard deviations of the mean. `interval` is its inverse.

        Examples
        --------
        >>> lc.Normal.coverage([1, 2, 3]).round(4)
        array([0.6827, 0.9545, 0.9973])
        """
        from scipy.special import erf

        return erf(NONNEGATIVE.check(z, "z") / math.sqrt(2))

    def _traced_log_density(self, x: Value) -> Value:
        self._require_values()
        return -0.5 * ((x - self.mu) / self.sigma) ** 2 - (np.log(self.sigma) + math.log(2 * math.pi) / 2)

    def _traced_log_tail(self, x: Value, upper: bool) -> Value:
        z = (self.mu - x if upper else x - self.mu) / self.sigma
        assert isinstance(z, Node)
        return z.apply("log_ndtr", z)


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

    specification = Specification(
        name="Exponential",
        parameters=(Parameter("scale", POSITIVE, Role.SCALE),),
        support=Support(NONNEGATIVE),
        jumps_at_ends=True,
        kernel=exponential.Exponential,
        no_mle="every value is 0, so the likelihood grows without bound as the scale shrinks",
        sufficient_statistics=lambda x, weights, known, scale: _sums(weights, sum=x),
        scipy_twin=lambda stats, scale: stats.expon(scale=scale),
    )
    scale: Value

    def __init__(self, scale: ArrayLike | None = None) -> None:
        super().__init__(scale=scale)

    def _traced_at_moving_x(self, x: Value) -> Value:
        return np.where(x >= 0, -np.log(self.scale) - x / self.scale, -np.inf)


class ShapeAndScale(Univariate, Continuous):
    shape: Value
    scale: Value

    def __init__(self, shape: ArrayLike | None = None, scale: ArrayLike | None = None) -> None:
        super().__init__(shape=shape, scale=scale)

    def _traced_at_moving_x(self, x: Value) -> Value:
        return self.fix(scale=self.scale / x).logpdf(1) - np.log(x)


class Gamma(ShapeAndScale):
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

    specification = Specification(
        name="Gamma",
        parameters=SHAPE_AND_SCALE,
        support=Support(POSITIVE),
        kernel=gamma.Gamma,
        no_mle=EQUAL_VALUES + "the shape increases",
        special_cases=(SpecialCase(Exponential.specification, {"shape": 1}),),
        sufficient_statistics=lambda x, weights, known, shape, scale: _sums(
            weights, sum=x, sum_of_logs=np.log(x) if shape is None else None
        ),
        scipy_twin=scipy_twins.gamma,
    )


class Weibull(ShapeAndScale):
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

    specification = Specification(
        name="Weibull",
        parameters=SHAPE_AND_SCALE,
        support=Support(POSITIVE),
        kernel=weibull.Weibull,
        no_mle=EQUAL_VALUES + "the shape increases",
        special_cases=(SpecialCase(Exponential.specification, {"shape": 1}),),
        sufficient_statistics=lambda x, weights, known, shape, scale: (
            None if shape is None else _sums(weights, sum_of_powers=x**shape)
        ),
        scipy_twin=scipy_twins.weibull,
    )


class Gompertz(Univariate, Continuous):
    """Lifetimes whose hazard is ``rate * exp(shape * x)``.

    Parameters
    ----------
    shape : array_like, optional
        How fast the hazard grows, at least 0. 0 is the exponential, and is a ``boundary`` result of a fit.
    rate : array_like, optional
        The hazard at 0.

    Examples
    --------
    >>> lc.Gompertz(shape=[0, 1], rate=1).logsf(1).round(4)
    array([-1.    , -1.7183])
    """

    specification = Specification(
        name="Gompertz",
        parameters=(Parameter("shape", NONNEGATIVE, Role.SHAPE, regular_edges=(0,)), Parameter("rate", POSITIVE)),
        support=Support(NONNEGATIVE),
        unit_powers=(-1, -1),
        kernel=gompertz.Gompertz,
        row_cost=32,
        no_mle=EQUAL_VALUES + "the density shrinks onto them",
        special_cases=(SpecialCase(Exponential.specification, {"shape": 0}, reciprocals=(("scale", "rate"),)),),
    )
    shape: Value
    rate: Value

    def __init__(self, shape: ArrayLike | None = None, rate: ArrayLike | None = None) -> None:
        super().__init__(shape=shape, rate=rate)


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

    specification = Specification(
        name="LogNormal",
        parameters=(Parameter("mu", REAL, Role.LOG_LOCATION), Parameter("sigma", POSITIVE, Role.SHAPE)),
        support=Support(POSITIVE),
        normal_errors=("mu", "sigma"),
        kernel=log_normal.LogNormal,
        no_mle=EQUAL_VALUES + "sigma goes to 0",
        log_constants=_normal_constants,
        sufficient_statistics=lambda x, weights, known, mu, sigma: _sums(
            weights, sum_of_logs=np.log(x), sum_of_squares_of_logs=np.log(x) ** 2 if sigma is None else None
        ),
        scipy_twin=scipy_twins.log_normal,
    )
    mu: Value
    sigma: Value

    def __init__(self, mu: ArrayLike | None = None, sigma: ArrayLike | None = None) -> None:
        super().__init__(mu=mu, sigma=sigma)

    def std(self) -> Value:
        """The standard deviation, even where its square is out of range.

        Examples
        --------
        >>> print(f"{lc.LogNormal(mu=400, sigma=1).std():.4g}")
        1.128e+174
        """
        self._require_values()
        with np.errstate(over="ignore"):
            square = np.square(self.sigma)
            return np.exp(self.mu + square) * np.where(square < 1e-16, self.sigma, np.sqrt(-np.expm1(-square)))

    def _traced_at_moving_x(self, x: Value) -> Value:
        return Normal(self.mu, self.sigma).logpdf(np.log(x)) - np.log(x)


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

    specification = Specification(
        name="Beta",
        parameters=(Parameter("a", POSITIVE, Role.SHAPE), Parameter("b", POSITIVE, Role.SHAPE)),
        support=Support(OPEN_UNIT),
        kernel=beta.Beta,
        no_mle=EQUAL_VALUES + "a and b increase",
        sufficient_statistics=lambda x, weights, known, a, b: _sums(
            weights, sum_of_logs=np.log(x), sum_of_log_complements=np.log1p(-x)
        ),
        scipy_twin=scipy_twins.beta,
    )
    a: Value
    b: Value

    def __init__(self, a: ArrayLike | None = None, b: ArrayLike | None = None) -> None:
        super().__init__(a=a, b=b)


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

    specification = Specification(
        name="StudentT",
        parameters=(
            Parameter("df", DEGREES_OF_FREEDOM, Role.SHAPE, regular_edges=(math.inf,)),
            Parameter("mu", REAL, Role.LOCATION),
            Parameter("sigma", POSITIVE, Role.SCALE),
        ),
        support=Support(REAL),
        kernel=student_t.StudentT,
        row_cost=256,
        no_mle="the likelihood has only spikes, where sigma collapses onto equal values",
        special_cases=(SpecialCase(Normal.specification, {"df": math.inf}),),
        scipy_twin=scipy_twins.student_t,
    )
    df: Value
    mu: Value
    sigma: Value

    def __init__(
        self, df: ArrayLike | None = None, mu: ArrayLike | None = None, sigma: ArrayLike | None = None
    ) -> None:
        super().__init__(df=df, mu=mu, sigma=sigma)

    def _traced_at_moving_x(self, x: Value) -> Value:
        return self.fix(mu=self.mu - x).logpdf(0)
