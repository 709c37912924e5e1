"""Which rows of a fit count. Those that do not may hold anything."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from likecore._base.checks import require_all
from likecore._base.types import Doubles, Mask

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Rows:
    """Each mask has the shape of the observations, so that of a batch has an axis for its samples."""

    weightless: Mask
    omitted: Mask  # for a missing value
    omit_missing: bool
    indexes: "Mapping[str, pd.Index]"  # the labels that pandas arguments give the rows

    @property
    def count(self) -> int:
        return int(self.omitted.shape[-1])

    @property
    def ignored(self) -> Mask:
        return self.weightless | self.omitted


def in_every_sample(rows: Mask) -> Mask:
    return np.asarray(np.atleast_2d(rows).all(axis=0))


def blank_invalid(values: Doubles, valid: Mask, ignored: Mask | None, name: str, rule: str) -> Doubles:
    """Refuses an invalid value, unless only `ignored` rows have it. It is then missing."""
    if valid.all() or (valid := valid | np.isnan(values)).all():
        return values
    excused = np.zeros(values.shape, dtype=bool)
    if ignored is not None:
        with suppress(ValueError):  # values of the wrong shape have no excuse
            places, idle = np.broadcast_arrays(np.arange(values.size).reshape(values.shape), ignored)
            excused = np.bincount(places[~idle], minlength=values.size).reshape(values.shape) == 0
    require_all(valid | excused, values, name, rule)
    return np.where(valid, values, np.nan)
