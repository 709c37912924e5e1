"""A formula's design, for the rows of a fit and for new ones."""

import math
import pickle
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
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
from likecore._data.blocks import Block, BlockMatrix
from likecore._data.formulas.cells import Probe, Run, blocks_of, has_sound_values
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
    runs: tuple[Run, ...] = ()  # if any of its columns are coded

    @property
    def blocks(self) -> tuple[Block, ...]:
        return blocks_of(self.runs)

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
        with working_on(self.parameter):
            table = Table.of(columns, rows)
            return self.design_of(table, table.complete_rows(True), strict=True)

    def design_of(self, table: Table, rows: Mask, strict: bool) -> Doubles:
        """Of these rows of a table. Unless `strict`, one with a new level or no finite value is NaN."""
        if not rows.any():
            raise ValueError("data has no rows")
        clean = table.cleaned(rows).conformed(self.dtypes)
        values = [factor.values_in(clean) for factor in self.factors]
        positions = np.flatnonzero(rows) if strict else None
        if self.runs:
            return self.tabulate(values, clean.rows, positions)
        return self.encode(values, clean.rows, positions)[1]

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
        spec, design = matrix.model_spec, np.asarray(matrix, dtype=np.float64).T
        return spec, _checked(design, spec.column_names, known, positions)

    def tabulate(self, values: list[Values], rows: int, positions: Indices | None) -> Doubles:
        """As `encode`, but the arrays of its `blocks`."""
        codes, numbers, known = {}, {}, np.ones(rows, dtype=bool)
        for factor, each in zip(self.factors, values, strict=True):
            if isinstance(each, Quantities):
                numbers[factor.label] = each
            else:
                places = factor.codes_of(each, positions)
                codes[factor.label], known = np.maximum(places, 0), known & (places >= 0)
        arrays, names = np.empty((sum(run.block.n_arrays for run in self.runs), rows)), self.spec.column_names
        labels: list[str] = []
        for run in self.runs:
            own, names = names[: run.block.size], names[run.block.size :]
            for label, array in zip(own, run.arrays(codes, numbers, rows), strict=False):
                arrays[len(labels)] = array
                labels.append(own[0] if run.block.is_coded else label)
        return _checked(arrays, labels, known, positions)

    def learn(self, values: list[Values], positions: Indices, may_code: bool) -> "tuple[FittedFormula, Doubles]":
        """Settles the columns, and gives the arrays of the fit's rows. A large design keeps its factors as codes."""
        if may_code and (probe := Probe(self.spec, self.factors, values)).pays(len(positions)):
            spec, cells = self.encode(probe.values(), probe.rows, np.arange(probe.rows))
            for may_code_numbers in (True, False):
                fitted = replace(self, spec=spec, runs=probe.runs(spec, cells, may_code_numbers))
                if not fitted.runs:
                    break
                arrays = fitted.tabulate(values, len(positions), positions)
                if has_sound_values(BlockMatrix(fitted.blocks, list(arrays))):
                    return fitted, arrays
        spec, design = self.encode(values, len(positions), positions)
        return replace(self, spec=spec), design

    def __reduce__(self) -> tuple[object, ...]:
        import cloudpickle  # the caller's functions may be local ones

        return _unpickled, (cloudpickle.dumps((self.parameter, self.spec, self.factors, self.dtypes, self.runs)),)


def fit_formula(
    parameter: str, formula: str, data: Frame, rows: Rows | None, other_columns: Callable[[], list[str]]
) -> tuple[FittedFormula, Doubles]:
    """It learns only from the rows that count. Of the others, those that it cannot evaluate are NaN."""
    with working_on(parameter):
        parsed = parse(formula, other_columns)
        count = None if rows is None else rows.count
        if count is None and data is not None:
            count = count_rows(data)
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
        # A sweep has no response. Its store keeps the design, and compares it column by column.
        fitted, values = fitted.learn([each for _, each in pairs], np.flatnonzero(counted), may_code=rows is not None)
        if not len(values):
            raise ValueError("it gives no column")
        require_few_columns(len(fitted.spec.column_names))
        if counted.all():
            return fitted, np.ascontiguousarray(values)
        design = np.full((len(values), table.rows), np.nan)
        design[:, counted] = values
        with suppress(ValueError):  # rows of weight 0 are predicted if they can be
            design[:, spare] = fitted.design_of(table, spare, strict=False)
    return fitted, design


def _checked(design: Doubles, names: Sequence[str], known: Mask, positions: Indices | None) -> Doubles:
    if positions is None:
        design[:, ~(known & np.isfinite(design).all(axis=0))] = np.nan
    elif not np.isfinite(design).all():
        row, place = np.argwhere(~np.isfinite(design.T))[0]
        raise ValueError(f"{names[place]} is {show(design[place, row])} at position {positions[row]}")
    return design


@contextmanager
def working_on(parameter: str) -> Iterator[None]:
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
    cure = "" if rows is None else "; nan_policy='omit' drops such rows"
    if rows is None:
        rows = Rows(np.zeros(table.rows, dtype=bool), np.zeros(table.rows, dtype=bool), False, {})
    if rows.count != table.rows:
        raise ValueError(f"the lengths differ: the response has {rows.count} values, but data has {table.rows} rows")
    counts = ~in_every_sample(rows.ignored)
    complete = table.complete_rows(counts & (not rows.omit_missing), cure)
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
