"""What an interval is for. A target may have several entries, each a scalar function of the parameters.

Its arrays have the records' axis, if any, and then its own. If it has `slots`, it can `inherit` an end from theirs.
"""

from collections.abc import Mapping
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from likecore._base.types import Doubles
from likecore._engine.records import Records
from likecore._inference.derived.delta import Function, delta_method
from likecore._inference.derived.monotone import MonotoneMap
from likecore._models.layout import Slots


class Parameter(NamedTuple):
    """A free parameter, or an entry of one."""

    estimate: Doubles
    se: Doubles
    slots: Slots

    @classmethod
    def of(cls, records: Records, slots: Slots) -> Self:
        return cls(records.estimates[..., slots].copy(), records.errors[..., slots].copy(), slots)

    def inherit(self, ends: Mapping[int, Doubles], sign: int) -> Doubles:
        return ends[sign][..., self.slots].copy()


class Quantity(NamedTuple):
    """A user's function of the parameters."""

    estimate: Doubles
    se: Doubles
    function: Function
    monotone: MonotoneMap | None = None  # where it is taken to be one

    @classmethod
    def of(cls, records: Records, function: Function, monotone: MonotoneMap | None = None) -> Self:
        fitted = records.has_estimates
        usable = records._replace(rows=records.rows[fitted])  # always with an axis of records
        arrays = usable.point, usable.errors, usable.covariance(), np.isnan(usable.estimates)
        with np.errstate(all="ignore"):
            found = np.array(delta_method(function, records.layout, *arrays, thorough=records.rows.ndim == 1))
        results = np.full((2, *np.shape(fitted), *found.shape[1:-1]), np.nan)
        results[:, fitted] = np.moveaxis(found, -1, 1)
        return cls(results[0, ...], results[1, ...], function, monotone)

    @property
    def slots(self) -> int | None:
        return self.monotone.slot if self.monotone else None

    def inherit(self, ends: Mapping[int, Doubles], sign: int) -> Doubles:
        assert self.monotone
        return self.monotone.image(self.function, ends[sign * self.monotone.direction][..., self.monotone.slot])


Target: TypeAlias = Parameter | Quantity
