"""What varies in one parameter, and the known columns that it needs."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from likecore._base.types import Data, Doubles, Frame
from likecore._data.blocks import Block, BlockMatrix
from likecore._data.designs import Terms
from likecore._data.formulas.groupings import Grouping
from likecore._data.inputs import as_doubles, column, visible_names
from likecore._data.provenance import column_behind, name_of
from likecore._data.rows import blank_invalid
from likecore._models.covariates.links import LinkName
from likecore._models.domains import NONNEGATIVE

EXPOSURE = "exposure"  # the label of its column
CLUSTER = "the cluster"  # that of the codes of a random intercept's clusters, which is the last
_CODED = "code", "multiplier"


@dataclass(frozen=True)
class Source:
    """Where an offset or an exposure came from, which says where new rows get theirs."""

    column: str | None = None
    series: str | None = None  # the name of one that was no column of the data
    formula: Terms | None = None  # whose one column it is

    @classmethod
    def of(cls, values: Data, data: Frame) -> Self:
        name = values if isinstance(values, str) else column_behind(values, data)
        return cls(series=name_of(values)) if name is None else cls(column=name)

    @property
    def variables(self) -> list[str]:
        """Of its formula."""
        return list(self.formula.fitted.dtypes) if self.formula and self.formula.fitted else []

    def again(self, values: Data, data: Frame, has_rows: bool, option: str, neutral: int) -> Data:
        """What was given now, or else the column that the fit used. With no rows at all, no adjustment."""
        if values is not None:
            return values
        if not has_rows:
            return neutral
        if self.formula is not None:
            return self.formula.apply(option, data, None)[0]
        if self.column is None:
            given = "an array" if self.series is None else f"the series {self.series!r}"
            cause = f"{given}, and no column of its data"
        elif data is None or self.column not in visible_names(data):
            cause = f"the column {self.column!r}, and the new data has no column of that name"
        else:
            return self.column
        raise ValueError(
            f"the fit's {option} was {cause}; give {option}= for the new rows, "
            f"or {option}={neutral} to predict per unit"
        )


@dataclass(frozen=True)
class Part:
    terms: Terms | None = None
    offset: Source | None = None
    exposure: Source | None = None
    link: LinkName | None = None  # unless it is the parameter's own
    grouping: Grouping | None = None  # of a random intercept

    @property
    def blocks(self) -> tuple[Block, ...]:
        return self.terms.blocks if self.terms else ()

    def coefficients(self, name: str) -> list[str]:
        return [f"{name}.{term}" for term in self.terms.names] if self.terms else []

    def deviation(self, name: str) -> str | None:
        """The name of a random intercept's standard deviation."""
        return f"{name}.sd({self.grouping.name})" if self.grouping else None

    def formula(self, name: str) -> str:
        left = f"{self.link}({name})" if self.link else name
        return f"{left} ~ {self.terms}" + (f" + (1 | {self.grouping.name})" if self.grouping else "")

    def design(self, name: str, columns: Mapping[str, Doubles]) -> BlockMatrix:
        """From among these known constants."""
        return BlockMatrix(self.blocks, [columns[label] for label in self.design_labels(name)])

    def design_labels(self, name: str) -> list[str]:
        terms, labels = self.terms.names if self.terms else (), []
        for block in self.blocks:
            own, terms = terms[: block.size], terms[block.size :]
            if block.is_coded:
                labels += [f"the {each} of {name}.{own[0]} to {name}.{own[-1]}" for each in _CODED[: block.n_arrays]]
            else:
                labels += [f"the column {name}.{term}" for term in own]
        return labels

    def columns(self, name: str) -> list[str]:
        """The labels of its known constants, in the core's order."""
        labels = self.design_labels(name)
        if self.offset is not None:
            labels.append(offset_label(name))
        if self.exposure is not None:
            labels.append(EXPOSURE)
        return labels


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
