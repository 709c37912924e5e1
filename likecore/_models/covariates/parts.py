"""What varies in one parameter, and the known columns that it needs."""

import math
from dataclasses import dataclass
from typing import Self

from likecore._base.types import Data, Doubles, Frame
from likecore._data.designs import Terms
from likecore._data.inputs import as_doubles, column, column_names
from likecore._data.provenance import column_behind, column_like, name_of
from likecore._data.rows import blank_invalid
from likecore._models.domains import NONNEGATIVE

EXPOSURE = "exposure"  # the label of its column


@dataclass(frozen=True)
class Source:
    """Where an offset or an exposure came from, which says where new rows get theirs."""

    column: str | None = None
    series: str | None = None  # the name of one that was no column of the data
    lookalike: str | None = None  # the column that an array equals, or is the logarithm of

    @classmethod
    def of(cls, values: Data, data: Frame) -> Self:
        name = values if isinstance(values, str) else column_behind(values, data)
        if name is not None:
            return cls(column=name)
        return cls(series=series) if (series := name_of(values)) else cls(lookalike=column_like(values, data))

    def again(self, values: Data, data: Frame, has_rows: bool, option: str, neutral: int) -> Data:
        """What was given now, or else the column that the fit used, or else no adjustment."""
        if values is not None:
            return values
        is_present = self.lookalike is not None and data is not None and self.lookalike in column_names(data)
        if is_present and (read_column(self.lookalike, data, option) != 1).any():
            raise ValueError(
                f"the fit's {option} was an array that matches the column {self.lookalike!r}, which the new data "
                f"also have; give {option}= for the new rows, or {option}={neutral} to predict per unit"
            )
        if not has_rows or (self.column is None and self.series is None):
            return neutral
        if self.column is not None and data is not None and self.column in column_names(data):
            return self.column
        cause = f"the series {self.series!r}, which was no column of its data"
        if self.column is not None:
            cause = f"the column {self.column!r}, and the new data has no column of that name"
        raise ValueError(f"the fit's {option} was {cause}; give {option}= for the new rows, or {option}={neutral}")


@dataclass(frozen=True)
class Part:
    terms: Terms | None = None
    offset: Source | None = None
    exposure: Source | None = None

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
