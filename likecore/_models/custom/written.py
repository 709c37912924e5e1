"""The models of a family that a user wrote as a log-density."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from likecore._base.turns import in_turn
from likecore._base.types import Data, Doubles, Seed, Shape, UserFunction, Value
from likecore._data.inputs import as_doubles, require_counts
from likecore._models.custom.declaration import Defined, Definition
from likecore._models.univariate import draw_by_inversion
from likecore._tracing.traced import unsupported


@dataclass(frozen=True, eq=False, repr=False)
class Formulas(Definition):
    log_density: UserFunction
    rvs: UserFunction | None


class Written(Defined):
    _definition: Formulas

    def _require_drawable(self) -> None:
        if self._definition.rvs is None and self.specification.opaque:
            raise ValueError(f"{self.specification.name} cannot be sampled: give lc.family a sampler, as rvs=")
        super()._require_drawable()

    def _draw_in_python(self, rng: Seed, shape: Shape) -> Doubles:
        if self._definition.rvs is None:
            return self._draw_by_inversion(rng, shape)
        drawn = as_doubles(self._definition.rvs(np.random.default_rng(rng), shape, **self._values), "the result of rvs")
        if drawn.shape != shape:
            name = self.specification.name
            raise ValueError(f"the sampler of {name} was asked for shape {shape}, but gave {drawn.shape}")
        if self.specification.support.discrete:
            require_counts(drawn, "the result of rvs")
        return drawn

    def _draw_by_inversion(self, rng: Seed, shape: Shape) -> Doubles:
        cure = f"{self.specification.name} cannot be sampled by inversion, so give lc.family a sampler, as rvs="
        try:
            drawn = draw_by_inversion(self, rng, shape)
        except ValueError as error:
            raise ValueError(f"{cure}: {error}") from None
        if np.isnan(drawn).any():
            raise ValueError(f"{cure}: some of its quantiles cannot be computed")
        return drawn

    def _is_outside(self, x: Value) -> Value:
        """Of the declared support, for numbers or a traced value."""
        if self.specification.support.discrete:
            return (x < 0) | (np.floor(x) < x)
        return (x < self.specification.support.domain.low) | (x > self.specification.support.domain.high)

    def _traced_log_density(self, x: Value) -> Value:
        if self.specification.opaque:
            raise unsupported(f"the log-density of {self.specification.name}")
        self._require_values()
        return np.where(self._is_outside(x), -math.inf, self._definition.log_density(x, **self._values))

    def _terms(self, x: Data, order: int) -> Doubles:
        if not self.specification.opaque:
            return super()._terms(x, order)
        self._require_values()
        points, definition = as_doubles(x, "x"), self._definition
        with np.errstate(all="ignore"):
            values = in_turn(definition.log_density, np.atleast_1d(points).copy(), **self._values)
        values = as_doubles(values, "the log-density")
        if values.size < points.size:
            raise ValueError(f"{self.specification.name} gives only the log-likelihood of a whole sample")
        if values.size == points.size:
            values = values.reshape(points.shape)
        impossible = self._is_outside(points) | (np.isnan(values) & ~np.isnan(points))
        return np.where(impossible, -math.inf, values)[None]

    def _simplest(self) -> Self:
        if self.specification.opaque:
            name = self.specification.name
            raise ValueError(f"{name} was declared with trace=False, so it has a likelihood and nothing more")
        return self
