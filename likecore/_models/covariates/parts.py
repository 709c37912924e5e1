"""What varies in one parameter, and the known columns that it needs."""

import math
from dataclasses import dataclass

import numpy as np

from likecore._base.checks import require_all
from likecore._base.frozen import read_only
from likecore._base.types import Data, Doubles, Frame
from likecore._data.designs import Terms
from likecore._data.inputs import as_doubles, column

EXPOSURE = "exposure"  # the label of its column


@dataclass(frozen=True)
class Part:
    """`offset` and `exposure` are each a column name, True for numbers, or None."""

    terms: Terms | None = None
    offset: str | bool | None = None
    exposure: str | bool | None = None

    def coefficients(self, name: str) -> list[str]:
        return [f"{name}.{term}" for term in self.terms.names] if self.terms else []

    def columns(self, name: str) -> list[str]:
        """The labels of its known constants, in the core's order."""
        labels = [column_label(each) for each in self.coefficients(name)]
        if self.offset is not None:
            labels.append(offset_label(name))
        if self.exposure is not None:
            labels.append(EXPOSURE)
        return labels


def column_label(coefficient: str) -> str:
    return f"the column {coefficient}"


def offset_label(parameter: str) -> str:
    return f"the offset of {parameter}"


def read_offset(values: Data, data: Frame) -> Doubles:
    offset = _read(values, data, "offset")
    require_all(~np.isinf(offset), offset, "offset", "finite")
    return offset


def read_exposure(values: Data, data: Frame) -> Doubles:
    exposure = _read(values, data, EXPOSURE)
    require_all(~((exposure <= 0) | (exposure == math.inf)), exposure, EXPOSURE, "positive and finite")
    return exposure


def _read(values: Data, data: Frame, name: str) -> Doubles:
    label = f"column {values!r}" if isinstance(values, str) else name
    return read_only(as_doubles(column(values, data, name), label).copy())
