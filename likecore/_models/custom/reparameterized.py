"""The models whose parameters reach another model's through a tape."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from _likecore.drivers import evaluate
from likecore._base.frozen import read_only
from likecore._base.types import Data, Doubles, Seed, Shape, Values
from likecore._models.cells import as_row
from likecore._models.custom.declaration import SUM_TOLERANCE, Defined, Definition
from likecore._models.distribution import (
    Arguments,
    Distribution,
    draw,
    log_density_terms,
    parameter_columns,
    require_drawable,
    simplest_form,
)
from likecore._models.domains import WithGaps
from likecore._models.kinds import Composed
from likecore._models.layout import Layout
from likecore._models.model import constants_of, has_gaps, is_traced
from likecore._tracing.traced import unsupported


@dataclass(frozen=True, eq=False, repr=False)
class Reparameterization(Definition):
    base: Distribution  # with its parameters free
    layout: Layout  # the base's
    held: Mapping[int, float]  # by slot, the fixed entries of parameters that are otherwise free


class Reparameterized(Defined):
    _definition: Reparameterization
    _base: Composed

    def __init__(self, definition: Reparameterization, values: Values) -> None:
        self.__dict__["_inner"] = (definition.base,)
        super().__init__(definition, values)
        if not self.free and not is_traced(self):
            self.__dict__["_base"] = self._original()  # which refuses values that map out of range

    @property
    def base(self) -> Composed:
        """The same distribution in the original parameters."""
        return self._base

    def _original(self) -> Distribution:
        layout, tape = self._definition.layout, self.specification.mapping
        assert tape is not None
        columns = parameter_columns(self._values, self.specification.layout().slots)
        arguments = Arguments(layout.family, columns, ())
        shape = arguments.shape()
        points = evaluate.run_tape(tape, arguments.flat(shape), len(layout.given), math.prod(shape))
        points = points.T.reshape(*shape, -1)
        for group in layout.groups:  # only rounding is normalised away
            totals = points[..., group].sum(axis=-1, keepdims=True)
            points[..., group] /= np.where(abs(totals - 1) < 100 * SUM_TOLERANCE, totals, 1)
        originals = {name: points[..., slots] for name, slots in layout.slots.items()}
        if has_gaps(self):
            points[np.broadcast_to(np.isnan(columns[0]), shape)] = np.nan
            originals = {name: read_only(points[..., slots].view(WithGaps)) for name, slots in layout.slots.items()}
        return self._definition.base.fix(**originals, **constants_of(self))

    def _complete_base(self) -> Distribution:
        self._require_values(self.specification.domains)
        if is_traced(self):
            raise unsupported(self.specification.name)
        return self.base

    def _given(self, layout: Layout) -> list[float]:
        given, held = super()._given(layout), self._definition.held
        return [held.get(slot, value) if math.isnan(value) else value for slot, value in enumerate(given)]

    def _terms(self, x: Data, order: int) -> Doubles:
        x = as_row(self.specification, x) if self.specification.support.counts_trials else x
        return super()._terms(x, order) if order else log_density_terms(self._complete_base(), x, 0)

    def _simplest(self) -> Distribution:
        return simplest_form(self._complete_base())

    def _require_drawable(self) -> None:
        require_drawable(self.base)

    def _draw_in_python(self, rng: Seed, shape: Shape) -> Doubles:
        return draw(self.base, rng, shape)

    def _mean(self) -> Doubles:
        return np.asarray(self.base.mean())

    def _covariance(self) -> Doubles:
        return np.asarray(self.base.cov())

    def __getattr__(self, name: str) -> Any:
        """The original parameters, and methods such as ``marginal``, are the base's."""
        if "_base" not in self.__dict__:
            raise AttributeError(f"{self.specification.name} has no attribute {name!r} until its parameters are given")
        if name.startswith("_"):
            raise AttributeError(f"{self.specification.name} has no attribute {name!r}")
        return getattr(self.base, name)


class Labelled(Reparameterized):
    """One whose cells have labels. It differs only in its name, on which the streams of a sweep depend."""
