"""Moments, tails and quantiles of one variable."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from _likecore.drivers import evaluate
from _likecore.model.family import Family
from _likecore.tape.log_tails import LogTail
from likecore._base.types import Doubles, Mask, Seed, Shape, Value
from likecore._data.inputs import as_doubles, flatten_to
from likecore._models.distribution import Arguments, Continuous, Discrete, Distribution, arguments_of, simplest_form
from likecore._models.domains import UNIT
from likecore._models.model import Model, is_traced, values_of
from likecore._models.specification import Role, Specification
from likecore._tracing.graph import Node
from likecore._tracing.traced import Traced, unsupported

_OfOneTail = Callable[[Family, Doubles, list[Doubles], bool], Doubles]


class Univariate(Distribution):
    def mean(self) -> Value:
        """The mean.

        Examples
        --------
        >>> lc.Gamma(shape=[1, 2], scale=3).mean()
        array([3., 6.])
        """
        return self._moment(0)

    def var(self) -> Value:
        """The variance.

        Examples
        --------
        >>> float(lc.NegativeBinomial(mu=4, dispersion=0.5).var())
        12.0
        """
        return self._moment(1)

    def std(self) -> Value:
        """The standard deviation. For a family with a scale, even where its square is out of range.

        Examples
        --------
        >>> float(lc.Poisson(mu=9).std())
        3.0
        """
        for name, _, role, *_ in self.specification.parameters:
            if role is Role.SCALE and self.specification.is_built_in:
                self._require_values()
                return self._values[name] * np.sqrt(self.fix(**{name: 1.0}).var())
        variance, arguments = self.var(), arguments_of(simplest_form(self))
        if arguments.family.has_formula and np.any((variance < 1e-300) | (variance == math.inf)):
            shape = arguments.shape()
            return evaluate.deviation(arguments.family, arguments.flat(shape), math.prod(shape)).reshape(shape)[()]
        return np.sqrt(variance)

    def cdf(self, x: ArrayLike) -> Value:
        """P(X <= x).

        Examples
        --------
        >>> lc.Binomial(trials=2, p=0.5).cdf([0, 1, 2])
        array([0.25, 0.75, 1.  ])
        """
        return _probability(self.logcdf(x))

    def sf(self, x: ArrayLike) -> Value:
        """P(X > x), without subtracting from 1.

        Examples
        --------
        >>> f"{lc.Normal(mu=0, sigma=1).sf(10):.4g}"
        '7.62e-24'
        """
        return _probability(self.logsf(x))

    def logcdf(self, x: ArrayLike) -> Value:
        """The logarithm of `cdf`, accurate where that underflows.

        Examples
        --------
        >>> round(float(lc.Poisson(mu=900).logcdf(2)), 6)
        -887.086135
        """
        return self._map(evaluate.log_tail, x, "x", upper=False)

    def logsf(self, x: ArrayLike) -> Value:
        """The logarithm of `sf`, accurate where that underflows.

        Examples
        --------
        >>> round(float(lc.Poisson(mu=2).logsf(299)), 6)
        -1208.955029
        """
        return self._map(evaluate.log_tail, x, "x", upper=True)

    def ppf(self, q: ArrayLike) -> Value:
        """The least x with ``cdf(x) >= q``. As in SciPy, it is NaN outside [0, 1], and -1 for counts at 0.

        Examples
        --------
        >>> lc.Poisson(mu=4).ppf([0.1, 0.5, 0.9])
        array([2., 4., 7.])
        """
        return self._map(evaluate.quantile, q, "q", upper=False)

    def isf(self, q: ArrayLike) -> Value:
        """The least x with ``sf(x) <= q``.

        Examples
        --------
        >>> round(float(lc.Normal(mu=0, sigma=1).isf(1e-20)), 4)
        9.2623
        """
        return self._map(evaluate.quantile, q, "q", upper=True)

    def median(self) -> Value:
        """The median.

        Examples
        --------
        >>> float(lc.Poisson(mu=4).median())
        4.0
        """
        return self.ppf(0.5)

    def support(self) -> tuple[Value, Value]:
        """The least and the greatest value, or the limits that values approach.

        Examples
        --------
        >>> np.array(lc.Binomial(trials=5, p=0.5).support())
        array([0., 5.])
        """
        return self.ppf(0) + self.specification.support.discrete, self.ppf(1)

    def hazard(self, x: ArrayLike) -> Value:
        """The density or the probability of `x`, over P(X >= x). It is NaN where that is 0.

        Examples
        --------
        >>> lc.Weibull(shape=2, scale=1).hazard([0.5, 30]).round(9)
        array([ 1., 60.])
        """
        assert isinstance(self, Discrete | Continuous)
        support, beyond = self.specification.support, self.logsf(x)
        here = self.logpmf(x) if isinstance(self, Discrete) else self.logpdf(x)
        has_mass = support.discrete or np.isin(as_doubles(x, "x"), support.atoms)
        with np.errstate(invalid="ignore", over="ignore"):
            return np.exp(here - np.where(has_mass, np.logaddexp(here, beyond), beyond))

    def interval(self, confidence: ArrayLike) -> tuple[Value, Value]:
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

        Where SciPy lacks the family, or would be inaccurate at these values, likecore computes its methods.

        Examples
        --------
        >>> lc.NegativeBinomial(mu=3, dispersion=0.5).to_scipy().args
        (2.0, 0.4)
        """
        from scipy import stats

        from likecore._models.scipy_adapters import adapt  # which loads scipy.stats

        self._require_values()
        self._require_aligned()
        source = as_univariate(simplest_form(self))
        twin = source.specification.scipy_twin
        return (twin and twin(stats, **values_of(source))) or adapt(source)

    def _traced_log_tail(self, x: Value, upper: bool) -> Value:
        """Inside a user's family."""
        self._require_values()
        specification = self.specification
        if not specification.is_built_in:
            raise unsupported(f"the distribution function of {specification.name}")
        if isinstance(x, Node) and x.parameters:
            return self._traced_tail_at_moving_x(x, upper)
        values = [self._values[name] for name in specification.names]
        graph = next(each for each in (x, *values) if isinstance(each, Node)).graph
        return graph.call(_log_tail_of(specification, upper), x, values)

    def _traced_tail_at_moving_x(self, x: Value, upper: bool) -> Value:
        """The core has no derivatives in x, so x is moved into the location, or else into the unit."""
        specification, values = self.specification, self._values
        for name, role in specification.roles.items():
            if role is Role.LOCATION:
                return self.fix(**{name: values[name] - x})._traced_log_tail(0, upper)
        change = specification.change_of_unit()
        if change is None or specification.constants:
            raise TypeError(f"the x of a traced {specification.name} cannot depend on the parameters")
        moves = zip(specification.domains, *change, strict=True)
        rescaled = self.fix(**{name: values[name] * x**-power - step * np.log(x) for name, power, step in moves})
        return np.where(x <= 0, 0 if upper else -np.inf, rescaled._traced_log_tail(1, upper))

    def _moment(self, index: int) -> Value:
        arguments = arguments_of(simplest_form(self))
        shape = arguments.shape()
        moments = evaluate.moments(arguments.family, arguments.flat(shape), math.prod(shape)).reshape((*shape, 2))
        if arguments.family.has_formula:  # a mean that does not exist is NaN too, but has an infinite variance
            is_lost = np.asarray(np.isnan(moments[..., index:]).all(axis=-1))
            self._require_found(arguments, is_lost, ("mean", "variance")[index])
        return moments[..., index][()]

    def _require_found(self, arguments: Arguments, is_lost: Mask, what: str) -> None:
        """Refuses if a formula gave no result at all. Among others, one that it did not give stays NaN."""
        if not (is_lost.size and is_lost.all()) or any(np.isnan(each).all() for each in arguments.columns):
            return
        first = [each[~np.isnan(each)].ravel()[:1] for each in arguments.columns]
        mass = evaluate.mass(arguments.family, first, 1).item()
        if abs(mass - 1) < 1e-6 or math.isnan(mass):
            cause = "its integral does not settle, as when a tail is very heavy or the formula loses its digits"
        else:
            cause = (
                f"its total mass is {mass:.7g}, not 1. Include every term of the density, and declare its support; "
                "a value with a probability of its own, beside a density, cannot be integrated"
            )
        raise ValueError(f"the {what} of {self!r} cannot be computed: {cause}")

    def _map(self, function: _OfOneTail, values: ArrayLike, name: str, *, upper: bool) -> Value:
        source = as_univariate(simplest_form(self))
        if isinstance(values, Traced) or is_traced(source):
            if function is not evaluate.log_tail:
                raise unsupported("a quantile")
            return source._traced_log_tail(values, upper)
        self._require_aligned(**{name: values})
        points, arguments = as_doubles(values, name), arguments_of(source)
        shape = arguments.shape(points.shape)
        results = function(arguments.family, flatten_to(points, shape), arguments.flat(shape), upper).reshape(shape)
        if arguments.family.has_formula:
            is_tail = function is evaluate.log_tail
            asked = np.broadcast_to(np.isfinite(points) if is_tail else (points > 0) & (points < 1), shape)
            lost = np.isnan(results[asked & ~np.isinf(results) & ((results != 0) | (not is_tail))])
            self._require_found(arguments, lost, "distribution function" if is_tail else "quantiles")
        return results[()]


def _probability(log_tail: Value) -> Value:
    """It may overwrite its argument."""
    if isinstance(log_tail, Traced):
        return np.exp(log_tail)
    values = np.ravel(log_tail)
    evaluate.exponentiate(values)
    return values.reshape(np.shape(log_tail))[()]


@cache
def _log_tail_of(family: Specification, upper: bool) -> LogTail:
    return LogTail(family.layout().family, upper)


def draw_by_inversion(model: Model, rng: Seed, shape: Shape) -> Doubles:
    return np.asarray(as_univariate(model).ppf(np.maximum(np.random.default_rng(rng).random(shape), 5e-17)))


def as_univariate(model: Model) -> Univariate:
    if not isinstance(model, Univariate):
        raise TypeError(f"{model!r} is not a distribution of one variable")
    return model
