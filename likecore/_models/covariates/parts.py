"""What varies in one parameter, and the known columns that it needs."""

import math
from dataclasses import dataclass

from likecore._base.types import Data, Doubles, Frame
from likecore._data.designs import Terms
from likecore._data.inputs import as_doubles, column
from likecore._data.rows import blank_invalid
from likecore._models.domains import NONNEGATIVE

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
    """Of new rows, where -inf is the logarithm of no exposure."""
    offset = read_column(values, data, "offset")
    return blank_invalid(offset, offset < math.inf, None, "offset", "finite")


def read_exposure(values: Data, data: Frame) -> Doubles:
    """Of new rows."""
    exposure = read_column(values, data, EXPOSURE)
    return blank_invalid(exposure, NONNEGATIVE.contains(exposure), None, EXPOSURE, NONNEGATIVE.rule)


def read_column(values: Data, data: Frame, name: str) -> Doubles:
    label = f"column {values!r}" if isinstance(values, str) else name
    return as_doubles(column(values, data, name), label).copy()
