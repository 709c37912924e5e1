"""The fitted distributions of a batch, as the core takes them."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from _likecore.drivers import evaluate
from likecore._base.types import Doubles
from likecore._data.inputs import flatten_to
from likecore._engine.records import Records
from likecore._models.covariates.regression import varying_parts
from likecore._models.distribution import Arguments, arguments_of


def fitted_arguments(fits: Records, known: Mapping[str, Doubles]) -> Arguments:
    """For rows with these known columns. The parameters have an axis for the samples, and then one for the rows."""
    if varying_parts(fits.model):
        return arguments_of(fits.distribution(known))
    shape = () if fits.samples.censored else fits.samples.event_shape
    return Arguments(fits.model.specification.layout(shape).family, [*fits.point.T[..., None], *known.values()], shape)


class Laws(NamedTuple):
    """An array of distributions of one variable. A mixture cannot hold one, but its kernel takes a point for each x."""

    arguments: Arguments

    def logpmf(self, x: ArrayLike) -> Doubles:
        return self._map(partial(evaluate.log_density, singly=True), x, 0)

    def cdf(self, x: ArrayLike) -> Doubles:
        return np.exp(self.logcdf(x))

    def logcdf(self, x: ArrayLike) -> Doubles:
        return self._map(evaluate.log_tail, x, False)

    def logsf(self, x: ArrayLike) -> Doubles:
        return self._map(evaluate.log_tail, x, True)

    def ppf(self, q: ArrayLike) -> Doubles:
        return self._map(evaluate.quantile, q, False)

    def _map(self, function: Callable[..., Doubles], values: ArrayLike, option: int) -> Doubles:
        points, arguments = np.asarray(values, np.float64), self.arguments
        shape = arguments.shape(points.shape)
        return function(arguments.family, flatten_to(points, shape), arguments.flat(shape), option).reshape(shape)
