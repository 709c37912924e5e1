"""One factor of a formula: its values in the rows of a fit, and in new rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from likecore._base.checks import show
from likecore._base.types import Array, Data, Doubles, Indices, Label, Mask
from likecore._data.alignment import axes_of, require_one_order
from likecore._data.formulas.expressions import Expression
from likecore._data.formulas.parsing import Formulaic
from likecore._data.formulas.transforms import MOST_COLUMNS, Labels
from likecore._data.formulas.variables import Table
from likecore._data.labels import positions_among, require_distinct, require_no_numbers

_LONE = ""  # the name of a factor's only column


class Quantities(NamedTuple):
    columns: dict[Label, Doubles]
    metadata: Formulaic  # how to name those of a basis

    def part(self, rows: slice) -> "Quantities":
        return self._replace(columns={name: values[rows] for name, values in self.columns.items()})

    def as_array(self) -> Array:
        return np.array(list(self.columns.values()))

    def is_indicator(self) -> bool:
        values = self.columns.get(_LONE)
        return values is not None and bool(values.any() and not values.all() and (values == (values != 0)).all())


class Categories(NamedTuple):
    codes: Indices  # -1 for a missing label
    labels: list[Label]  # in the order of levels
    coding: Labels  # the options of C

    def part(self, rows: slice) -> "Categories":
        return self._replace(codes=self.codes[rows])

    def as_array(self) -> Array:
        return np.asarray(np.fromiter([*self.labels, None], dtype=object)[None, self.codes])


Values = Quantities | Categories


@dataclass(frozen=True)
class Factor:
    label: str
    expression: Expression
    levels: list[Label] | None
    seen: tuple[Table, Array] | None  # the fit's variables and values, unless it is surely row-wise
    has_cells: bool  # whether it sorts the rows into classes: by its levels, or as one column of 0 and 1

    def values_in(self, new: Table) -> Values:
        """If a function may look across rows, the new ones are put around the fit's, which must not change."""
        import pandas as pd

        if self.seen is None:
            return _evaluate(self.label, self.expression, new, as_labels=self.levels is not None)
        (old, fitted), count = self.seen, new.rows
        columns = {
            name: pd.concat([new.columns[name], values, new.columns[name]], ignore_index=True)
            for name, values in old.columns.items()
        }
        table = Table(columns, old.rows + 2 * count)
        joined = _evaluate(self.label, self.expression, table, as_labels=self.levels is not None)
        first, middle, last = np.split(joined.as_array(), [count, -count], axis=1)
        if not (_agree(middle, fitted, fitted) and _agree(first, last, fitted)):
            raise ValueError(
                f"{self.label} depends on other rows than its own, or has changed since the fit, so it has no value "
                "for new rows; use center, scale, poly or bs, or compute it beforehand as a column"
            )
        return joined.part(slice(count))

    def coded(self, values: Values, positions: Indices | None) -> tuple[Formulaic, Mask | bool]:
        """For formulaic, and which rows have a known level. Given their `positions`, it refuses the others."""
        import pandas as pd
        from formulaic import FactorValues
        from formulaic.transforms import C

        if isinstance(values, Quantities):
            return FactorValues(values.columns.get(_LONE, values.columns), metadata=values.metadata), True
        codes, coding = self.codes_of(values, positions), values.coding
        column = pd.Categorical.from_codes(np.maximum(codes, 0), dtype=pd.CategoricalDtype(self.levels))
        return C(column, coding.contrasts, spans_intercept=coding.spans_intercept), codes >= 0

    def codes_of(self, values: Categories, positions: Indices | None) -> Indices:
        """Each row's place among the levels, or -1. Given the rows' `positions`, it refuses those that have none."""
        if self.levels is None:
            raise ValueError(f"{self.label} gives labels, but gave numbers in the fit")
        codes = positions_among(values.labels, self.levels)[values.codes]
        if positions is not None and (codes < 0).any():
            row = int(np.argmin(codes))
            label = values.as_array()[0, row]
            cause = "no level" if label is None else f"a level that the fit never saw, {show(label)},"
            raise ValueError(
                f"{self.label} has {cause} at position {positions[row]}; its levels are {show(self.levels)}"
            )
        return codes


def fit_factor(label: str, expression: Expression, table: Table) -> tuple[Factor, Values]:
    variables = Table({name: table.columns[name] for name in expression.variables.values()}, table.rows)
    for name in sorted(variables.columns if expression.is_lookup else expression.quantities):
        column = table.columns[name]
        if column.dtype.kind == "O" and not getattr(column.dtype, "ordered", False):  # an order is never mere storage
            require_no_numbers(column.value_counts(sort=False).to_dict(), name, column.dtype == "category")
    for name in sorted(expression.compared):
        if table.columns[name].dtype.kind == "O":
            require_distinct(table.columns[name].unique(), f"column {name!r}")
    values, levels = _evaluate(label, expression, table, learning=True), None
    if isinstance(values, Categories):
        levels = values.labels if values.coding.levels is None else values.coding.levels
        if len(levels) > MOST_COLUMNS:
            raise ValueError(f"{label} has {len(levels):,} levels, and a factor takes at most {MOST_COLUMNS:,}")
        require_distinct(values.labels, label)
    seen = None if expression.is_row_wise else (variables, values.as_array())
    return Factor(label, expression, levels, seen, isinstance(values, Categories) or values.is_indicator()), values


@contextmanager
def evaluating(label: str) -> Iterator[None]:
    """A user's expression can raise anything."""
    try:
        yield
    except Exception as error:
        kind = "" if type(error) is ValueError else f"{type(error).__name__}: "
        raise ValueError(f"{label} cannot be evaluated: {kind}{error}") from error


def _evaluate(
    label: str, expression: Expression, table: Table, learning: bool = False, as_labels: bool = False
) -> Values:
    with evaluating(label):
        result = expression.evaluate(table, learning)
        return _as_values(Labels(result) if as_labels and not isinstance(result, Labels) else result, table.rows)


def _as_values(result: Data, rows: int) -> Values:
    import pandas as pd
    from formulaic.utils.cast import as_columns

    if isinstance(result, Labels):
        codes, labels = pd.factorize(_as_column(result.values, rows), sort=True)
        return Categories(codes, labels.tolist(), result)
    parts = as_columns(result)
    named = parts if isinstance(parts, dict) else {_LONE: parts}
    columns = {name: _as_column(values, rows) for name, values in named.items()}
    if _LONE in columns and columns[_LONE].dtype.kind in "OUS":
        return _as_values(Labels(columns[_LONE]), rows)
    if not all(values.dtype.kind in "biuf" for values in columns.values()):
        raise ValueError("it must give real numbers, or one column of labels")
    numbers = {name: np.asarray(values, dtype=np.float64) for name, values in columns.items()}
    return Quantities(numbers, getattr(parts, "__formulaic_metadata__", None))


def _as_column(values: Data, rows: int) -> Data:
    """A series or an array, with numbers in a dtype of numbers."""
    import pandas as pd

    values = getattr(values, "__wrapped__", values)
    if np.shape(values) != (rows,):
        raise ValueError(f"it must have a value for each of the {rows} rows, but has shape {np.shape(values)}")
    if axes := axes_of(values):
        require_one_order({"the data": pd.RangeIndex(rows), "its result": axes[0]})
    elif not isinstance(values, np.ndarray) or values.dtype == object:
        values = pd.Series(values)
    is_loose = values.dtype == object and pd.api.types.infer_dtype(values) != "string"
    return values.infer_objects() if is_loose else values


def _agree(one: Array, other: Array, fitted: Array) -> bool:
    """Numbers may differ by their rounding, on the scale of the fit's."""
    if one.shape != other.shape or not one.dtype == other.dtype == fitted.dtype == np.float64:
        return np.array_equal(one, other)
    return bool(np.isclose(one, other, 1e-12, 1e-12 * abs(fitted).max(axis=1, keepdims=True), equal_nan=True).all())
