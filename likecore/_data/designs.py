"""Design matrices, from formulas or from the user. A design's first axis runs over its columns."""

from dataclasses import dataclass

import numpy as np

from likecore._base import display
from likecore._base.types import Data, Doubles, Frame
from likecore._data.formulas import MOST_COLUMNS, FittedFormula, fit_formula
from likecore._data.frames import count_rows
from likecore._data.inputs import as_doubles, frame_columns
from likecore._data.rows import Rows, blank_invalid


@dataclass(frozen=True)
class Terms:
    """How one parameter's design is made, which also serves for new data."""

    names: tuple[str, ...]
    formula: str | None = None  # None for a matrix
    fitted: FittedFormula | None = None  # an intercept alone needs none, nor formulaic
    labelled: bool = False  # whether a matrix came as a frame

    def apply(self, parameter: str, data: Frame, matrix: Data) -> Doubles:
        if self.formula is None:
            return self._match(parameter, matrix)
        if matrix is not None:
            raise ValueError(f"{parameter} was fitted with a formula, so give its variables in data=")
        if self.fitted is None:
            return np.ones((1, 1 if data is None else count_rows(data)))
        return self.fitted.apply(data)

    def _match(self, parameter: str, matrix: Data) -> Doubles:
        if matrix is None:
            raise ValueError(f"{parameter} was fitted with a design matrix, so give a new one in predictors=")
        terms, design = from_matrix(parameter, matrix)
        if self.labelled and terms.labelled:
            if absent := [name for name in self.names if name not in terms.names]:
                raise ValueError(f"the design of {parameter} lacks the column {absent[0]!r}, which it was fitted with")
            return design[[terms.names.index(name) for name in self.names]]
        if len(terms.names) != len(self.names):
            raise ValueError(
                f"the design of {parameter} has {len(terms.names)} columns, but was fitted with {len(self.names)}"
            )
        return design

    def __str__(self) -> str:
        return self.formula or display.plural(len(self.names), "term")


def from_matrix(parameter: str, matrix: Data, rows: Rows | None = None) -> tuple[Terms, Doubles]:
    name = f"the design of {parameter}"
    values = as_doubles(matrix, name)
    values = values[:, None] if values.ndim == 1 else values
    if values.ndim not in (2, 3) or not 0 < values.shape[-1] <= MOST_COLUMNS:
        raise ValueError(
            f"{name} needs a row for each observation and 1 to {MOST_COLUMNS:,} columns, but has shape {values.shape}"
        )
    values = blank_invalid(
        values, np.isfinite(values), None if rows is None else rows.ignored[..., None], name, "finite"
    )
    labels = frame_columns(matrix)
    names = tuple(map(str, labels or range(values.shape[-1])))
    if len(set(names)) < len(names):
        raise ValueError(f"{name} has two columns with one name")
    return Terms(names, labelled=labels is not None), np.moveaxis(values, -1, 0).copy()


def from_formula(parameter: str, formula: str, data: Frame, rows: Rows | None) -> tuple[Terms, Doubles]:
    if (right := formula.strip().removeprefix("~").strip()) in ("", "1"):
        return Terms(("Intercept",), "1"), np.ones((1, 1 if rows is None else rows.count))
    fitted, design = fit_formula(parameter, right, data, rows)
    return Terms(tuple(fitted.spec.column_names), right, fitted), design
