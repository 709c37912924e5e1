"""Evaluating and sampling a model whose parameters are all given."""

import math
import operator
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from _likecore.drivers import evaluate
from _likecore.drivers.draw import draw
from _likecore.family import Family
from likecore._data.inputs import MAX_COUNT, Doubles, Numbers, Shape, as_numbers, flatten_to, require_all
from likecore._models.layout import Slots, symmetric_slots
from likecore._models.model import Model
from likecore._tracing.traced import Traced, unsupported

Seed = int | np.random.Generator | np.random.SeedSequence | np.random.BitGenerator | None


class Arguments(NamedTuple):
    """A distribution as the core takes it: parameters, then known constants, which broadcast together."""

    family: Family
    columns: list[Doubles]
    event_shape: Shape

    def shape(self, *others: Shape) -> Shape:
        shapes = {column.shape for column in self.columns}.union(others) - {()}
        return np.broadcast_shapes(*shapes) if len(shapes) > 1 else shapes.pop() if shapes else ()

    def flat(self, shape: Shape) -> list[Doubles]:
        return [column.ravel() if column.size == 1 else flatten_to(column, shape) for column in self.columns]


class Distribution(Model):
    _python_sampler: Any = None  # (rng, size) -> draws, for a family that the core cannot sample

    def rvs(self, size: int | Sequence[int] | None = None, *, rng: Seed = None) -> Any:
        """Draw random variates.

        Parameters
        ----------
        size : int or tuple of int, optional
            The number of observations, or their shape, to which the parameters must broadcast. By default, their own.
        rng : int or numpy.random.Generator, optional
            Anything that ``numpy.random.default_rng`` accepts.

        Returns
        -------
        ndarray or scalar
            int64 for counts, and float64 otherwise.

        Examples
        --------
        >>> lc.Poisson(mu=[1, 100]).rvs((3, 2), rng=1).shape
        (3, 2)
        """
        arguments = self._arguments()
        shape = arguments.shape()
        if size is not None:
            wanted = tuple(map(operator.index, size if isinstance(size, Sequence | np.ndarray) else [size]))
            if np.broadcast_shapes(shape, wanted) != wanted:
                raise ValueError(f"parameters of shape {shape} do not broadcast to size {wanted}")
            shape = wanted
        self._require_drawable()
        if self._python_sampler is not None:
            return self._as_variates(self._python_sampler(rng, shape))[()]
        bits = np.random.default_rng(rng).bit_generator
        drawn = draw(arguments.family, arguments.flat(shape), math.prod(shape), bits)
        return self._as_variates(drawn.reshape(shape + arguments.event_shape))[()]

    def _as_variates(self, drawn: Doubles) -> Numbers:
        return drawn

    def _require_drawable(self) -> None:
        for name in self._constants:
            values = np.asarray(self._values[name])
            require_all(~np.isnan(values), values, name, "known")

    def _arguments(self, x: Numbers | None = None) -> Arguments:
        self._require_values(self._parameters)
        self._require_values([name for name in self._constants if x is None or self._values[name] is not None])
        event_shape = self._event_shape() or ()
        if x is not None and x.shape[x.ndim - len(event_shape) :] != event_shape:
            raise ValueError(f"an observation of {self!r} has shape {event_shape}, but x has shape {x.shape}")
        family, slots, _ = self._structure(event_shape)
        known = self._known_columns({name: self._values[name] for name in self._constants}, x)
        ordered = [*self._parameter_columns(slots), *known.values()]
        return Arguments(family, [np.asarray(column, dtype=np.float64) for column in ordered], event_shape)

    def _parameter_columns(self, slots: Mapping[str, Slots]) -> list[Doubles]:
        columns: dict[int, Doubles] = {}
        for name, places in slots.items():
            values = np.asarray(self._values[name])
            columns |= {int(place): values[(..., *index)] for index, place in np.ndenumerate(places)}
        return [columns[place] for place in range(len(columns))]

    def _draws_natively(self) -> bool:
        return True

    def _can_draw(self) -> bool:
        try:
            self._require_drawable()
        except ValueError:
            return False
        return True

    def _traced_log_density(self, x: Any) -> Any:
        """Inside a user's family."""
        self._require_values(self._values)
        if self._event_ndim or self._family is None:
            raise unsupported(f"the log-density of {self._name}")
        values = [self._values[name] for name in (*self._parameters, *self._constants)]
        if getattr(x, "parameters", 0):
            return self._traced_at_moving_x(x)
        return next(each for each in (x, *values) if isinstance(each, Traced)).graph.call(self._family, x, values)

    def _traced_at_moving_x(self, x: Any) -> Any:
        """The core has no derivatives in x, so a family that can moves x into its parameters."""
        raise TypeError(f"the x of a traced {self._name} cannot depend on the parameters")

    def _terms(self, x: ArrayLike, order: int) -> Doubles:
        """Along a new first axis: the log-density, then at order 2 the score and the Hessian's lower triangle."""
        points = as_numbers(x, "x")
        arguments = self._arguments(points)
        shape = arguments.shape(points.shape[: points.ndim - self._event_ndim])
        flat = flatten_to(points, shape + arguments.event_shape)
        terms = evaluate.log_density(arguments.family, flat, arguments.flat(shape), order)
        return terms.reshape((len(terms), *shape))

    def _expected_information(self) -> Doubles:
        """Of one observation, over all the core's parameters, on the last two axes."""
        arguments = self._arguments()
        shape, size = arguments.shape(), arguments.family.n_parameters
        triangles = evaluate.expected_information(arguments.family, arguments.flat(shape), math.prod(shape))
        return triangles[:, symmetric_slots(size)].reshape((*shape, size, size))


class Discrete(Distribution):
    def logpmf(self, x: ArrayLike) -> Any:
        """The log-probability: ``-inf`` outside the support, and NaN for a missing `x`.

        Examples
        --------
        >>> lc.Poisson(mu=2).logpmf([0, 0.5])
        array([ -2., -inf])
        """
        if isinstance(x, Traced) or self._is_traced():
            return self._traced_log_density(x)
        counts = as_numbers(self._as_row(x), "x")
        if counts.dtype.kind == "i" and counts.size and counts.max() > MAX_COUNT:
            require_all(counts <= MAX_COUNT, counts, "x", "at most 2**53")
        return self._terms(counts, 0)[0]

    def pmf(self, x: ArrayLike) -> Any:
        """The probability.

        Examples
        --------
        >>> lc.Binomial(trials=2, p=0.5).pmf([0, 1, 2])
        array([0.25, 0.5 , 0.25])
        """
        return np.exp(self.logpmf(x))

    def _as_variates(self, drawn: Doubles) -> Numbers:
        return drawn.astype(np.int64)


class Continuous(Distribution):
    def logpdf(self, x: ArrayLike) -> Any:
        """The log-density: ``-inf`` outside the support, and at its edge the limit from inside.

        Examples
        --------
        >>> lc.Gamma(shape=1, scale=1).logpdf([-1, 0, 2])
        array([-inf,   0.,  -2.])
        """
        if isinstance(x, Traced) or self._is_traced():
            return self._traced_log_density(x)
        return self._terms(x, 0)[0]

    def pdf(self, x: ArrayLike) -> Any:
        """The density.

        Examples
        --------
        >>> round(float(lc.Normal(mu=0, sigma=1).pdf(0)), 6)
        0.398942
        """
        return np.exp(self.logpdf(x))


class Multivariate(Distribution):
    _event_ndim = 1

    def cov(self) -> Doubles:
        """The covariance matrix, on the last two axes.

        Examples
        --------
        >>> lc.Multinomial(trials=4, p=[0.5, 0.5]).cov()
        array([[ 1., -1.],
               [-1.,  1.]])
        """
        self._require_values(self._values)
        return self._covariance()

    def corr(self) -> Doubles:
        """The correlation matrix. It is NaN for a coordinate that does not vary.

        Examples
        --------
        >>> lc.MultivariateNormal(mu=[0, 0], cov=[[4, 1], [1, 1]]).corr()
        array([[1. , 0.5],
               [0.5, 1. ]])
        """
        cov = self.cov()
        spread = np.sqrt(np.diagonal(cov, axis1=-2, axis2=-1))
        with np.errstate(invalid="ignore"):
            return np.clip(cov / spread[..., :, None] / spread[..., None, :], -1, 1)

    def mean(self) -> Doubles:
        """The mean, shaped like an observation.

        Examples
        --------
        >>> lc.Multinomial(trials=8, p=[0.25, 0.75]).mean()
        array([2., 6.])
        """
        self._require_values(self._values)
        return np.array(np.broadcast_to(self._mean(), self._full_shape()))

    def var(self) -> Doubles:
        """Each coordinate's variance.

        Examples
        --------
        >>> lc.Multinomial(trials=8, p=[0.25, 0.75]).var()
        array([1.5, 1.5])
        """
        variances = np.diagonal(self.cov(), axis1=-2, axis2=-1)
        variances = variances.reshape(variances.shape[:-1] + (self._event_shape() or ()))
        return np.array(np.broadcast_to(variances, self._full_shape()))

    def std(self) -> Doubles:
        """Each coordinate's standard deviation.

        Examples
        --------
        >>> lc.BivariateNormal(mu1=0, mu2=0, sigma1=1, sigma2=2, rho=0.5).std()
        array([1., 2.])
        """
        return np.sqrt(self.var())

    def _full_shape(self) -> Shape:
        arguments = self._arguments()
        return arguments.shape() + arguments.event_shape

    def _mean(self) -> Doubles:
        raise NotImplementedError

    def _covariance(self) -> Doubles:
        raise NotImplementedError


def require_index(index: int, size: int, name: str) -> int:
    if not -size <= operator.index(index) < size:
        raise IndexError(f"there is no {name} {index} among {size}")
    return index % size
