"""Models of one variable, each backed by a family of the core."""

import math
import operator
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from _likecore.drivers import evaluate
from _likecore.drivers.draw import draw
from _likecore.family import Family
from likecore.inputs import MAX_COUNT, Doubles, Numbers, as_numbers, require_all
from likecore.model import Model

Shape = tuple[int, ...]
Seed = int | np.random.Generator | np.random.SeedSequence | np.random.BitGenerator | None


class Univariate(Model):
    _family: ClassVar[Family]
    _no_mle: ClassVar[str] = "the likelihood has no maximum"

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

    def rvs(self, size: int | Sequence[int] | None = None, *, rng: Seed = None) -> Any:
        """Draw random variates.

        Parameters
        ----------
        size : int or tuple of int, optional
            The result's shape, to which the parameters must broadcast. By default, their own.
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
        shape = self._shape()
        if size is not None:
            wanted = tuple(map(operator.index, size if isinstance(size, Sequence | np.ndarray) else [size]))
            if np.broadcast_shapes(shape, wanted) != wanted:
                raise ValueError(f"parameters of shape {shape} do not broadcast to size {wanted}")
            shape = wanted
        self._require_drawable()
        bits = np.random.default_rng(rng).bit_generator
        return self._as_variates(draw(self._family, self._arguments(shape), math.prod(shape), bits).reshape(shape))[()]

    def _as_variates(self, drawn: Doubles) -> Numbers:
        return drawn

    def _require_drawable(self) -> None:
        for name in self._constants:
            values = np.asarray(self._values[name])
            require_all(~np.isnan(values), values, name, "known")

    def _shape(self, *others: Shape) -> Shape:
        self._require_values(self._values)
        shapes = {value.shape for value in self._values.values() if isinstance(value, np.ndarray)}.union(others)
        return np.broadcast_shapes(*shapes) if len(shapes) != 1 else shapes.pop()

    def _arguments(self, shape: Shape) -> list[Doubles]:
        """As the core takes them: parameters, then constants, each with one value or one per element of `shape`."""
        arrays = [np.asarray(self._values[name], dtype=np.float64) for name in (*self._parameters, *self._constants)]
        return [array.ravel() if array.size == 1 else flatten_to(array, shape) for array in arrays]

    def _given(self) -> list[float]:
        """The fixed parameters, with NaN for the free ones."""
        given = [self._values[name] for name in self._parameters]
        for name, value in zip(self._parameters, given, strict=True):
            if isinstance(value, np.ndarray):
                raise ValueError(f"a fixed {name} must be one number, but has shape {value.shape}")
        return [math.nan if value is None else value for value in given]

    def _terms(self, x: ArrayLike, order: int) -> Doubles:
        """Along a new first axis: the log-density, then at order 2 the score and the Hessian's lower triangle."""
        points = as_numbers(x, "x")
        shape = self._shape(points.shape)
        terms = evaluate.log_density(self._family, flatten_to(points, shape), self._arguments(shape), order)
        return terms.reshape((len(terms), *shape))

    def _moments(self) -> Doubles:
        shape = self._shape()
        return evaluate.moments(self._family, self._arguments(shape), math.prod(shape)).reshape((*shape, 2))

    def _expected_information(self) -> Doubles:
        """Of one observation, over all parameters, on the last two axes."""
        shape, size = self._shape(), len(self._parameters)
        triangles = evaluate.expected_information(self._family, self._arguments(shape), math.prod(shape))
        return symmetric(triangles, size).reshape((*shape, size, size))


class Discrete(Univariate):
    def logpmf(self, x: ArrayLike) -> Any:
        """The log-probability: ``-inf`` outside the support, and NaN for a missing `x`.

        Examples
        --------
        >>> lc.Poisson(mu=2).logpmf([0, 0.5])
        array([ -2., -inf])
        """
        counts = as_numbers(x, "x")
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


class Continuous(Univariate):
    def logpdf(self, x: ArrayLike) -> Any:
        """The log-density: ``-inf`` outside the support, and at its edge the limit from inside.

        Examples
        --------
        >>> lc.Gamma(shape=1, scale=1).logpdf([-1, 0, 2])
        array([-inf,   0.,  -2.])
        """
        return self._terms(x, 0)[0]

    def pdf(self, x: ArrayLike) -> Any:
        """The density.

        Examples
        --------
        >>> round(float(lc.Normal(mu=0, sigma=1).pdf(0)), 6)
        0.398942
        """
        return np.exp(self.logpdf(x))


def flatten_to(array: Numbers, shape: Shape) -> Numbers:
    return (array if array.shape == shape else np.broadcast_to(array, shape)).ravel()


def symmetric(triangles: Doubles, size: int) -> Doubles:
    """Unpacks lower triangles on the last axis."""
    rows, columns = np.tril_indices(size)
    matrices = np.empty((*triangles.shape[:-1], size, size))
    matrices[..., rows, columns] = matrices[..., columns, rows] = triangles
    return matrices
