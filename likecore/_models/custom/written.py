"""The models of a user's log-density."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from likecore._data.inputs import Doubles, Shape, are_counts, as_doubles, require_all
from likecore._models.custom.declaration import Defined, Function
from likecore._models.distribution import Seed
from likecore._models.domains import Domain
from likecore._models.model import check_known
from likecore._tracing.traced import unsupported


class Formulas(NamedTuple):
    log_density: Function
    traced: bool
    support: Domain
    rvs: Function | None
    has_logcdf: bool


class Written(Defined):
    _extras: Formulas

    @property
    def _python_sampler(self) -> Function | None:
        return None if self._extras.rvs is None else self._draw

    def _check(self, name: str, value: Any) -> Any:
        return check_known(value, name) if name in self._constants else super()._check(name, value)

    def _draws_natively(self) -> bool:
        return False

    def _require_drawable(self) -> None:
        if self._extras.rvs is None:
            raise ValueError(f"{self._name} cannot be sampled: give lc.family a sampler, as rvs=")
        super()._require_drawable()

    def _require_tails(self, purpose: str) -> None:
        if not self._extras.traced or not (self._extras.has_logcdf or self._definition.discrete):
            raise ValueError(
                f"{purpose} needs the distribution function of {self._name}: give lc.family logcdf=, with trace=True"
            )

    def _draw(self, rng: Seed, size: Shape) -> Doubles:
        assert self._extras.rvs is not None
        drawn = as_doubles(self._extras.rvs(np.random.default_rng(rng), size, **self._values), "the result of rvs")
        if drawn.shape != size:
            raise ValueError(f"the sampler of {self._name} was asked for shape {size}, but gave {drawn.shape}")
        if self._definition.discrete:
            require_all(are_counts(drawn), drawn, "the result of rvs", "a whole number from 0 to 2**53")
        return drawn

    def _is_outside(self, x: Any) -> Any:
        """Of the declared support, for numbers or a traced value."""
        if self._definition.discrete:
            return (x < 0) | (np.floor(x) < x)
        return (x < self._extras.support.low) | (x > self._extras.support.high)

    def _traced_log_density(self, x: Any) -> Any:
        if not self._extras.traced:
            raise unsupported(f"the log-density of {self._name}")
        self._require_values(self._values)
        return np.where(self._is_outside(x), -math.inf, self._extras.log_density(x, **self._values))

    def _terms(self, x: ArrayLike, order: int) -> Doubles:
        if self._extras.traced:
            return super()._terms(x, order)
        self._require_values(self._values)
        points = as_doubles(x, "x")
        with np.errstate(all="ignore"):
            values = self._extras.log_density(np.atleast_1d(points).copy(), **self._values)
        values = as_doubles(values, "the log-density")
        if values.size < points.size:
            raise ValueError(f"{self._name} gives only the log-likelihood of a whole sample")
        if values.size == points.size:
            values = values.reshape(points.shape)
        impossible = self._is_outside(points) | (np.isnan(values) & ~np.isnan(points))
        return np.where(impossible, -math.inf, values)[None]

    def _moments(self) -> Doubles:
        self._require_traced()
        return super()._moments()  # type: ignore[misc, no-any-return]

    def _map(self, *args: Any, **options: Any) -> Any:
        self._require_traced()
        return super()._map(*args, **options)  # type: ignore[misc]

    def _require_traced(self) -> None:
        if not self._extras.traced:
            raise ValueError(f"{self._name} was declared with trace=False, so it has a likelihood and nothing more")
