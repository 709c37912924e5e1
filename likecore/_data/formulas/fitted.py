"""A formula's design, for the rows of a fit and for new ones."""

import math
import pickle
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product
from operator import length_hint
from typing import NamedTuple

import numpy as np

from likecore._base.checks import show
from likecore._base.frozen import read_only
from likecore._base.types import Data, Doubles, Frame, Indices, Mask
from likecore._data.alignment import require_one_order, row_indexes
from likecore._data.formulas.expressions import bind
from likecore._data.formulas.factors import Factor, Quantities, Values, evaluating, fit_factor
from likecore._data.formulas.parsing import Formulaic, parse
from likecore._data.formulas.scope import Scope
from likecore._data.formulas.transforms import require_few_columns
from likecore._data.formulas.variables import Table
from likecore._data.frames import count_rows
from likecore._data.inputs import column
from likecore._data.rows import Rows, in_every_sample

_MOST_REMEMBERED_ROWS = 1000
# The warning filters are shared by all threads, and a sweep's estimands run on several.
# pandas changes them whenever it converts a dtype.
_FILTERS = threading.RLock()


class Term(NamedTuple):
    """The labels of what a column of the design is the product of."""

    factors: frozenset[str]
    numeric: frozenset[str]


@dataclass(frozen=True, eq=False)
class FittedFormula:
    """A formula with the levels, transforms and dtypes that it learnt from the data of a fit."""

    parameter: str
    spec: Formulaic
    factors: tuple[Factor, ...]
    dtypes: Mapping[str, Data]  # of its variables

    def terms(self) -> list[Term]:
        """Of each column."""
        factors = frozenset(each.label for each in self.factors if each.has_cells)
        numeric = frozenset(each.label for each in self.factors) - factors
        used = [{each.expr for each in term.factors} for term, _, columns in self.spec.structure for _ in columns]
        return [Term(factors & labels, numeric & labels) for labels in used]

    def apply(self, data: Frame) -> Doubles:
        if data is None:
            raise ValueError(f"the formula of {self.parameter} needs data=")
        columns = {name: column(name, data, "a variable") for name in self.dtypes}
        rows = length_hint(next(iter(columns.values()))) if columns else count_rows(data)
        if rows > _MOST_REMEMBERED_ROWS:
            return self._apply(columns, rows)
        return _remembered(self, pickle.dumps(columns), rows)

    def _apply(self, columns: Mapping[str, Data], rows: int) -> Doubles:
        with _working_on(self.parameter):
            table = Table.of(columns, rows)
            return self.design_of(table, table.complete_rows(True), strict=True)

    def design_of(self, table: Table, rows: Mask, strict: bool) -> Doubles:
        """Of these rows of a table. Unless `strict`, one with a new level or no finite value is NaN."""
        if not rows.any():
            raise ValueError("data has no rows")
        clean = table.cleaned(rows).conformed(self.dtypes)
        values = [factor.values_in(clean) for factor in self.factors]
        return self.encode(values, clean.rows, np.flatnonzero(rows) if strict else None)[1]

    def encode(self, values: list[Values], rows: int, positions: Indices | None) -> tuple[Formulaic, Doubles]:
        """formulaic's spec, and the design. Given the rows' `positions`, it refuses those that would be NaN."""
        import pandas as pd

        context, known = {}, np.ones(rows, dtype=bool)
        for factor, each in zip(self.factors, values, strict=True):
            context[factor.label], has_level = factor.coded(each, positions)
            known &= has_level
        with evaluating("it"):
            blank = pd.DataFrame(index=range(rows))
            matrix = self.spec.get_model_matrix(blank, context=context, na_action="ignore", output="numpy")
        spec, design = matrix.model_spec, np.asarray(matrix, dtype=np.float64)
        if positions is None:
            design[~(known & np.isfinite(design).all(axis=1))] = np.nan
        elif not np.isfinite(design).all():
            row, place = np.argwhere(~np.isfinite(design))[0]
            raise ValueError(f"{spec.column_names[place]} is {show(design[row, place])} at position {positions[row]}")
        return spec, design.T

    def __reduce__(self) -> tuple[object, ...]:
        import cloudpickle  # the caller's functions may be local ones

        return _unpickled, (cloudpickle.dumps((self.parameter, self.spec, self.factors, self.dtypes)),)


def fit_formula(
    parameter: str, formula: str, data: Frame, rows: Rows | None, other_columns: Callable[[], list[str]]
) -> tuple[FittedFormula, Doubles]:
    """It learns only from the rows that count. Of the others, those that it cannot evaluate are NaN."""
    with _working_on(parameter):
        parsed = parse(formula, other_columns)
        count = rows.count if rows is not None else None if data is None else count_rows(data)
        scope, expressions = Scope(data, count), {}
        for label, code in parsed.code.items():
            with evaluating(label):
                expressions[label] = bind(code, parsed.aliases, scope)
        require_one_order({**(rows.indexes if rows else {}), **row_indexes({"data": data, **scope.variables})})
        table = Table.of(scope.variables, count or 1)
        counted, spare = _rows_to_use(table, rows)
        clean = table.cleaned(counted)
        pairs = [fit_factor(label, expression, clean) for label, expression in expressions.items()]
        _require_few_columns(parsed.formula, pairs)
        dtypes = {name: values.dtype for name, values in clean.columns.items()}
        fitted = FittedFormula(parameter, parsed.formula, tuple(factor for factor, _ in pairs), dtypes)
        spec, values = fitted.encode([each for _, each in pairs], clean.rows, np.flatnonzero(counted))
        if not len(values):
            raise ValueError("it gives no column")
        require_few_columns(len(values))
        fitted, design = replace(fitted, spec=spec), np.full((len(values), table.rows), np.nan)
        design[:, slice(None) if counted.all() else counted] = values
        with suppress(ValueError):  # rows of weight 0 are predicted if they can be
            design[:, spare] = fitted.design_of(table, spare, strict=False)
    return fitted, design


@contextmanager
def _working_on(parameter: str) -> Iterator[None]:
    try:
        with _FILTERS, np.errstate(all="ignore"):
            yield
    except ValueError as error:
        raise ValueError(f"in the formula of {parameter}, {error}") from error.__cause__


@lru_cache(maxsize=16)
def _remembered(formula: FittedFormula, columns: bytes, rows: int) -> Doubles:
    """A profile interval asks for the same few rows thousands of times, and formulaic takes milliseconds."""
    return read_only(formula._apply(pickle.loads(columns), rows))


def _unpickled(fields: bytes) -> FittedFormula:
    return FittedFormula(*pickle.loads(fields))


def _rows_to_use(table: Table, rows: Rows | None) -> tuple[Mask, Mask]:
    """The complete rows that count, and those of weight 0."""
    if rows is None:
        rows = Rows(np.zeros(table.rows, dtype=bool), np.zeros(table.rows, dtype=bool), False, {})
    if rows.count != table.rows:
        raise ValueError(f"the lengths differ: the response has {rows.count} values, but data has {table.rows} rows")
    counts = ~in_every_sample(rows.ignored)
    complete = table.complete_rows(counts & (not rows.omit_missing), "; nan_policy='omit' drops such rows")
    if not (complete & counts).any():
        raise ValueError("data has no complete row with a weight above 0")
    return complete & counts, complete & ~counts & ~in_every_sample(rows.omitted)


def _require_few_columns(formula: Formulaic, factors: list[tuple[Factor, Values]]) -> None:
    """Counts them before any is built. A term spans the contrasts of each subset of its categorical factors."""
    widths = {factor.label: len(values.columns) for factor, values in factors if isinstance(values, Quantities)}
    contrasts = {factor.label: len(factor.levels) - 1 for factor, _ in factors if factor.levels is not None}
    spanned: dict[frozenset[str], int] = {}
    for term in formula:
        numeric = [each.expr for each in term.factors if each.expr in widths]
        categorical = [each.expr for each in term.factors if contrasts.get(each.expr)]
        width = math.prod(widths[label] for label in numeric)
        require_few_columns(width * math.prod(contrasts[label] + 1 for label in categorical))
        for choice in product((False, True), repeat=len(categorical)):
            subset = [label for label, chosen in zip(categorical, choice, strict=True) if chosen]
            spanned[frozenset(numeric + subset)] = width * math.prod(contrasts[label] for label in subset)
    require_few_columns(sum(spanned.values()))
