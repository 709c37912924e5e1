"""Design matrices, from formulas or from the user. The first axis runs over the arrays of a design's blocks."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from likecore._base import display
from likecore._base.types import Data, Doubles, Frame
from likecore._data.alignment import is_data_array, is_dataset, is_pandas
from likecore._data.blocks import Block
from likecore._data.formulas.fitted import FittedFormula, fit_formula
from likecore._data.formulas.transforms import MOST_COLUMNS
from likecore._data.frames import count_rows
from likecore._data.inputs import as_doubles, frame_columns, visible_names
from likecore._data.provenance import other_columns
from likecore._data.rows import Rows, blank_invalid

_ENTRIES_PER_PIECE = 2**15


@dataclass(frozen=True)
class Terms:
    """How one parameter's design is made, which also serves for new data."""

    names: tuple[str, ...]
    formula: str | None = None  # None for a matrix
    fitted: FittedFormula | None = None  # an intercept alone needs none, nor formulaic
    labelled: bool = False  # whether a matrix came as a frame
    adds_intercept: bool = False  # before a matrix's own columns

    @property
    def blocks(self) -> tuple[Block, ...]:
        return self.fitted.blocks if self.fitted and self.fitted.runs else (Block(len(self.names)),)

    def outermost(self) -> dict[str, list[int]]:
        """The places of the columns of each term that no other contains. In a matrix, each column is a term."""
        if self.fitted is None:
            return {} if self.formula else {name: [place] for place, name in enumerate(self.names)}
        places = self.fitted.spec.term_indices
        factors = {term: {each.expr for each in term.factors if each.eval_method.value != "literal"} for term in places}
        return {
            ":".join(each.expr for each in term.factors): list(places[term])
            for term, own in factors.items()
            if own and not any(own < other for other in factors.values())
        }

    def apply(self, parameter: str, data: Frame, matrix: Data) -> Doubles:
        if self.adds_intercept:
            return _after_ones(Terms(self.names[1:], labelled=self.labelled).apply(parameter, data, matrix))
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
        if self.labelled and _is_series(matrix) and set(self.names) <= set(map(str, matrix.index)):
            matrix = matrix.rename(str)[list(self.names)].to_frame().T  # one row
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


def as_new_data(data: Frame) -> Frame:
    """One row, as a series or a record, becomes columns. In a mapping, a single value stands for every row."""
    if _is_series(data):
        data = dict(data.items())
    elif isinstance(data, np.void) or hasattr(type(data), "_fields"):
        data = dict(zip(data.dtype.names or () if isinstance(data, np.void) else data._fields, data, strict=True))
    elif is_dataset(data):
        data = {name: data[name] for name in visible_names(data)}
    if not isinstance(data, Mapping):
        return data
    singles = {name: each for name, each in data.items() if _is_single(each)}
    rows = next((len(each) for name, each in data.items() if name not in singles), 1)
    return {**data, **{name: [_plain(each)] * rows for name, each in singles.items()}}


def _is_series(values: Data) -> bool:
    return is_pandas(values) and values.ndim == 1


def _is_single(value: Data) -> bool:
    return (
        isinstance(value, str | bytes)
        or hasattr(value, "as_py")
        or not hasattr(value, "__len__")
        or getattr(value, "ndim", 1) == 0
    )


def _plain(value: Data) -> Data:
    if hasattr(value, "as_py"):  # a scalar of Arrow's
        return value.as_py()
    return np.asarray(value)[()] if isinstance(value, np.ndarray) or is_data_array(value) else value


def from_matrix(
    parameter: str, matrix: Data, rows: Rows | None = None, keeps_intercept: bool = False
) -> tuple[Terms, Doubles]:
    """With `keeps_intercept`, the first column is all 1: the matrix's own, or else one that is added."""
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
    adds_intercept = keeps_intercept and bool((abs(values[..., 0] - 1) > 0).any())  # NaN is no evidence
    names = ("Intercept", *names) if adds_intercept else names
    if len(set(names)) < len(names):
        raise ValueError(f"{name} has two columns with one name")
    columns = _after_ones(_by_column(values)) if adds_intercept else _by_column(values)
    return Terms(names, labelled=labels is not None, adds_intercept=adds_intercept), columns


def _after_ones(columns: Doubles) -> Doubles:
    return np.concatenate([np.ones_like(columns[:1]), columns])


def _by_column(matrix: Doubles) -> Doubles:
    """A copy with the last axis first. It goes by pieces that stay in the cache."""
    step = _ENTRIES_PER_PIECE // matrix.shape[-1]
    if matrix.ndim > 2 or len(matrix) <= step:
        return np.moveaxis(matrix, -1, 0).copy()
    columns = np.empty(matrix.shape[::-1])
    for first in range(0, len(matrix), step):
        columns[:, first : first + step] = matrix[first : first + step].T
    return columns


def from_formula(
    parameter: str, formula: str, data: Frame, rows: Rows | None, arguments: Iterable[Data]
) -> tuple[Terms, Doubles]:
    """A dot stands for the columns that the fit's other `arguments` leave."""
    if (right := formula.strip().removeprefix("~").strip()) in ("", "1"):
        return Terms(("Intercept",), "1"), np.ones((1, 1 if rows is None else rows.count))
    fitted, design = fit_formula(parameter, right, data, rows, lambda: other_columns(data, arguments))
    return Terms(tuple(fitted.spec.column_names), right, fitted), design
