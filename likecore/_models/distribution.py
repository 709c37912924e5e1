"""Evaluating and sampling a model whose parameters are all given."""

import math
import operator
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from _likecore.drivers import draw as native_sampler
from _likecore.drivers import evaluate
from _likecore.model.family import Family
from likecore._base.checks import require_all
from likecore._base.types import Data, Doubles, Numbers, Seed, Shape, Value, Values
from likecore._data.alignment import axes_of, require_aligned, require_one_order
from likecore._data.inputs import MAX_COUNT, as_numbers, flatten_to
from likecore._data.levels import labels_at
from likecore._models.cells import as_row
from likecore._models.layout import Slots
from likecore._models.model import Model, constants_of, event_shape_of, has_gaps, is_traced, known_columns
from likecore._models.specification import Role
from likecore._tracing.graph import Node
from likecore._tracing.traced import Traced, unsupported


class Arguments(NamedTuple):
    """A distribution as the core takes it: parameters, then known constants, which broadcast together."""

    family: Family
    columns: list[Doubles]
    event_shape: Shape

    def shape(self, *others: Shape) -> Shape:
        shapes = {column.shape for column in self.columns}.union(others) - {()}
        if len(shapes) > 1:
            return np.broadcast_shapes(*shapes)
        return shapes.pop() if shapes else ()

    def flat(self, shape: Shape) -> list[Doubles]:
        return [column.ravel() if column.size == 1 else flatten_to(column, shape) for column in self.columns]


class Distribution(Model):
    def rvs(self, size: int | Sequence[int] | None = None, *, rng: Seed = None) -> Value:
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
        arguments = arguments_of(self)
        shape = arguments.shape()
        if size is not None:
            wanted = tuple(map(operator.index, size if isinstance(size, Sequence | np.ndarray) else [size]))
            if np.broadcast_shapes(shape, wanted) != wanted:
                raise ValueError(f"parameters of shape {shape} do not broadcast to size {wanted}")
            shape = wanted
        self._require_drawable()
        return as_variates(self, self._draw(rng, shape, arguments))[()]

    def _draw(self, rng: Seed, shape: Shape, arguments: Arguments) -> Doubles:
        if not self.specification.draws_natively or self._is_array_of_mixtures(arguments):
            return self._draw_in_python(rng, shape)
        bits = np.random.default_rng(rng).bit_generator
        drawn = native_sampler.draw(arguments.family, arguments.flat(shape), math.prod(shape), bits)
        return drawn.reshape(shape + arguments.event_shape)

    def _draw_in_python(self, rng: Seed, shape: Shape) -> Doubles:
        raise NotImplementedError

    def _is_array_of_mixtures(self, arguments: Arguments) -> bool:
        """A mixture's kernel takes the rows of a block to share their parameters."""
        parameters = arguments.columns[: arguments.family.n_parameters]
        return self.specification.has_mixture and any(column.size > 1 for column in parameters)

    def _require_drawable(self) -> None:
        for name, value in self._values.items():
            if isinstance(value, np.ndarray):
                require_all(~np.isnan(value), value, name, "known")
        if self.specification.check_draws is not None:
            self.specification.check_draws(**self._values)

    def _simplest(self) -> "Distribution":
        """The same distribution, in the form that has its moments and tails."""
        return self

    def _require_aligned(self, **arguments: Data) -> None:
        """Refuses pandas objects, among these and the model's values, that position would pair wrongly."""
        values = *self._values.items(), *arguments.items()
        labelled = {name: each for name, each in values if type(each) is not float and axes_of(each)}
        if len(labelled) < 2:
            return
        # The totals of rows of counts run along the other values' first axis.
        totals = self.specification.constant_names if self.specification.support.ndim else ()
        require_aligned({name: each for name, each in labelled.items() if name not in totals})
        axes = {name: axes_of(each) for name, each in labelled.items()}
        require_one_order({name: each[0] for name, each in axes.items() if name in totals or len(each) > 1})

    def _arguments(self, x: Numbers | None) -> Arguments:
        self._require_aligned()
        constants = constants_of(self)
        self._require_values(self.specification.domains)
        self._require_values([name for name, value in constants.items() if x is None or value is not None])
        event_shape = event_shape_of(self) or ()
        if x is not None and x.shape[x.ndim - len(event_shape) :] != event_shape:
            raise ValueError(f"an observation of {self!r} has shape {event_shape}, but x has shape {x.shape}")
        layout = self.specification.layout(event_shape)
        ordered = [*parameter_columns(self._values, layout.slots), *known_columns(self, constants, x).values()]
        return Arguments(layout.family, [np.asarray(column, dtype=np.float64) for column in ordered], event_shape)

    def _traced_log_density(self, x: Value) -> Value:
        """Inside a user's family."""
        self._require_values()
        specification, named = self.specification, self._values
        if specification.support.ndim or not specification.is_built_in:
            raise unsupported(f"the log-density of {specification.name}")
        if isinstance(x, Node) and x.parameters:
            return self._traced_at_moving_x(x)
        values = [named[name] for name in specification.names]
        graph = next(each for each in (x, *values) if isinstance(each, Node)).graph
        density: Value = graph.call(specification.layout().family, x, values)
        for name in specification.columns_with(Role.TRIALS, named):
            if isinstance(trials := named[name], Traced):  # a user's known constant, which no check has seen as a count
                density = np.where((np.floor(trials) == trials) & (trials <= MAX_COUNT), density, -np.inf)
        return density

    def _traced_at_moving_x(self, x: Value) -> Value:
        """The core has no derivatives in x, so a family that can moves x into its parameters."""
        raise TypeError(f"the x of a traced {self.specification.name} cannot depend on the parameters")

    def _terms(self, x: Data, order: int) -> Doubles:
        points = as_numbers(x, "x")
        arguments = self._arguments(points)
        shape = arguments.shape(points.shape[: points.ndim - self.specification.support.ndim])
        flat = flatten_to(points, shape + arguments.event_shape)
        singly = self._is_array_of_mixtures(arguments)
        terms = evaluate.log_density(arguments.family, flat, arguments.flat(shape), order, singly)
        terms = terms.reshape((len(terms), *shape))
        return np.where(np.isnan(arguments.columns[0]), np.nan, terms) if has_gaps(self) else terms


class Discrete(Distribution):
    def logpmf(self, x: ArrayLike) -> Value:
        """The log-probability: ``-inf`` outside the support, and NaN for a missing `x`.

        Examples
        --------
        >>> lc.Poisson(mu=2).logpmf([0, 0.5])
        array([ -2., -inf])
        """
        if isinstance(x, Traced) or is_traced(self):
            return self._traced_log_density(x)
        self._require_aligned(x=x)
        counts = as_numbers(as_row(self.specification, x), "x")
        if counts.dtype.kind == "i" and counts.size and counts.max() > MAX_COUNT:
            require_all(counts <= MAX_COUNT, counts, "x", "at most 2**53")
        return self._terms(counts, 0)[0]

    def pmf(self, x: ArrayLike) -> Value:
        """The probability.

        Examples
        --------
        >>> lc.Binomial(trials=2, p=0.5).pmf([0, 1, 2])
        array([0.25, 0.5 , 0.25])
        """
        return np.exp(self.logpmf(x))


class Continuous(Distribution):
    def logpdf(self, x: ArrayLike) -> Value:
        """The log-density: ``-inf`` outside the support, and at its edge the limit from inside.

        Examples
        --------
        >>> lc.Gamma(shape=1, scale=1).logpdf([-1, 0, 2])
        array([-inf,   0.,  -2.])
        """
        if isinstance(x, Traced) or is_traced(self):
            return self._traced_log_density(x)
        self._require_aligned(x=x)
        return self._terms(x, 0)[0]

    def pdf(self, x: ArrayLike) -> Value:
        """The density.

        Examples
        --------
        >>> round(float(lc.Normal(mu=0, sigma=1).pdf(0)), 6)
        0.398942
        """
        return np.exp(self.logpdf(x))


class Multivariate(Distribution):
    def cov(self) -> Doubles:
        """The covariance matrix, on the last two axes.

        Examples
        --------
        >>> lc.Multinomial(trials=4, p=[0.5, 0.5]).cov()
        array([[ 1., -1.],
               [-1.,  1.]])
        """
        self._require_values()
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
        self._require_values()
        return np.array(np.broadcast_to(self._mean(), self._full_shape()))

    def var(self) -> Doubles:
        """Each coordinate's variance.

        Examples
        --------
        >>> lc.Multinomial(trials=8, p=[0.25, 0.75]).var()
        array([1.5, 1.5])
        """
        self._require_values()
        return np.array(np.broadcast_to(self._variances(), self._full_shape()))

    def std(self) -> Doubles:
        """Each coordinate's standard deviation.

        Examples
        --------
        >>> lc.BivariateNormal(mu1=0, mu2=0, sigma1=1, sigma2=2, rho=0.5).std()
        array([1., 2.])
        """
        return np.sqrt(self.var())

    def _full_shape(self) -> Shape:
        arguments = arguments_of(self)
        return arguments.shape() + arguments.event_shape

    def _mean(self) -> Doubles:
        raise NotImplementedError

    def _variances(self) -> Doubles:
        variances = np.diagonal(self._covariance(), axis1=-2, axis2=-1)
        return variances.reshape(variances.shape[:-1] + (event_shape_of(self) or ()))

    def _covariance(self) -> Doubles:
        raise NotImplementedError


def as_distribution(model: Model) -> Distribution:
    if not isinstance(model, Distribution):
        raise TypeError(f"{model!r} has covariates, so it is not one distribution")
    return model


def simplest_form(distribution: Distribution) -> Distribution:
    return distribution._simplest()


def arguments_of(distribution: Distribution, x: Numbers | None = None) -> Arguments:
    """Given the observations `x`, totals that the model leaves out are theirs."""
    return distribution._arguments(x)


def parameter_columns(values: Values, slots: Mapping[str, Slots]) -> list[Doubles]:
    """The values of each slot."""
    columns: dict[int, Doubles] = {}
    for name, places in slots.items():
        array = np.asarray(values[name])
        if isinstance(places, int):
            columns[places] = array
        else:
            columns |= {int(place): array[(..., *index)] for index, place in np.ndenumerate(places)}
    return [columns[place] for place in range(len(columns))]


def log_density_terms(distribution: Distribution, x: Data, order: int) -> Doubles:
    """Along a new first axis: the log-density, then at order 2 the score and the Hessian's lower triangle."""
    return distribution._terms(x, order)


def require_drawable(distribution: Distribution) -> None:
    distribution._require_drawable()


def can_draw(distribution: Distribution) -> bool:
    try:
        distribution._require_drawable()
    except ValueError:
        return False
    return True


def draw(distribution: Distribution, rng: Seed, shape: Shape) -> Doubles:
    """For a caller that has checked with `require_drawable`."""
    return distribution._draw(rng, shape, arguments_of(distribution))


def as_variates(model: Model, drawn: Numbers) -> Numbers:
    """With the type that users expect."""
    if model.specification.has_levels and not model.specification.support.ndim:
        return labels_at(drawn, model.specification.support.labels)
    return drawn.astype(np.int64) if model.specification.support.discrete else drawn


def require_index(index: int, size: int, name: str) -> int:
    if not -size <= operator.index(index) < size:
        raise IndexError(f"there is no {name} {index} among {size}")
    return index % size
