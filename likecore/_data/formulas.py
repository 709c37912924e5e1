"""Formulas, evaluated by formulaic on the columns that they name."""

import ast
import pickle
import re
import threading
import warnings
from dataclasses import dataclass
from functools import lru_cache
from operator import length_hint
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from likecore._base.checks import import_extra, show
from likecore._base.frozen import read_only
from likecore._base.types import Doubles, Frame, Label, Mask
from likecore._data.frames import plain_dtype, select
from likecore._data.inputs import as_doubles, column, column_names
from likecore._data.rows import Rows, in_every_sample

if TYPE_CHECKING:
    import pandas as pd

_Formula: TypeAlias = Any  # formulaic's Formula or ModelSpec, which have no types here

MOST_COLUMNS = 1000
_MOST_REMEMBERED_ROWS = 1000
# The warning filters are shared by all threads, and a sweep's estimands run on several.
# pandas changes them too, whenever it converts a dtype.
_FILTERS = threading.RLock()
_QUOTED = re.compile(r"""`(.+?)`|\bQ\(['"](.+?)['"]\)""")


@dataclass(frozen=True, eq=False)
class FittedFormula:
    """A formula with the levels and transforms that it learnt from the data of a fit."""

    parameter: str
    spec: _Formula
    variables: tuple[str, ...]
    categorical: tuple[str, ...]

    def apply(self, data: Frame) -> Doubles:
        _require_data(self.parameter, data)
        if not self.variables:
            return self._apply(data)
        columns = {name: column(name, data, "a variable") for name in self.variables}
        if length_hint(columns[self.variables[0]]) > _MOST_REMEMBERED_ROWS:
            return self._apply(columns)
        return _remembered(self, pickle.dumps(columns))

    def _apply(self, data: Frame) -> Doubles:
        with _FILTERS:
            frame, kept = _clean_frame(self.parameter, select(data, self.variables), None, omit_missing=False)
            # Or formulaic would take a level that is written as a number for a quantity.
            frame = frame.astype({name: object for name in self.categorical if frame[name].dtype.kind != "O"})
        return _evaluate(self.parameter, self.spec, frame, kept)[1]


def fit_formula(parameter: str, formula: str, data: Frame, rows: Rows | None) -> tuple[FittedFormula, Doubles]:
    """Only `usable` rows decide the levels. Others, and those with a missing variable, are NaN."""
    usable, omit_missing = (None, False) if rows is None else (~in_every_sample(rows.ignored), rows.omit_missing)
    parsed = _parse(parameter, formula)
    _require_data(parameter, data)
    variables = _variables(parsed, column_names(data))
    with _FILTERS:
        frame, kept = _clean_frame(parameter, select(data, variables), usable, omit_missing)
    spec, design = _evaluate(parameter, parsed, frame, kept)
    categorical = tuple(name for name in variables if frame[name].dtype.kind == "O")
    return FittedFormula(parameter, spec, variables, categorical), design


@lru_cache(maxsize=16)
def _remembered(formula: FittedFormula, columns: bytes) -> Doubles:
    """A profile interval asks for the same few rows thousands of times, and formulaic takes milliseconds."""
    return read_only(formula._apply(pickle.loads(columns)))


def _require_data(parameter: str, data: Frame) -> None:
    if data is None:
        raise ValueError(f"the formula of {parameter} needs data=")


def _parse(parameter: str, formula: str) -> _Formula:
    formulaic = import_extra("formulaic", "formula")
    try:
        parsed = formulaic.Formula(formula)
    except (formulaic.errors.FormulaicError, SyntaxError) as error:
        cause = str(error).partition("\n")[0]  # the rest is coloured for a terminal
        raise ValueError(f"the formula of {parameter}, {formula!r}, cannot be read: {cause}") from error
    if hasattr(parsed, "lhs"):
        raise ValueError(f"the formula of {parameter} must have nothing left of ~, but is {formula!r}")
    if not isinstance(parsed, formulaic.SimpleFormula):
        raise ValueError(f"the formula of {parameter} must have one part, with no |, but is {formula!r}")
    return parsed


def _variables(formula: _Formula, columns: list[Label]) -> tuple[str, ...]:
    """formulaic's own list cuts ``Sepal.Length`` at the dot, and misses the age of ``center(age)``."""
    from formulaic.transforms import TRANSFORMS

    names = set()
    for factor in (factor for term in formula for factor in term.factors):
        if factor.eval_method.value == "lookup":
            names.add(factor.expr)
        elif factor.eval_method.value == "python":
            names |= {"".join(groups) for groups in _QUOTED.findall(factor.expr)}
            used = _values_in(_QUOTED.sub("(0)", factor.expr))
            names |= {name for name in used if name in columns or name not in {*TRANSFORMS, "int", "float", "str"}}
    return tuple(sorted(names))


def _values_in(expression: str) -> set[str]:
    """The names that it reads and does not call."""
    nodes = list(ast.walk(ast.parse(expression.strip())))
    called = {node.func for node in nodes if isinstance(node, ast.Call)}
    return {node.id for node in nodes if isinstance(node, ast.Name) and node not in called}


def _clean_frame(
    parameter: str, frame: "pd.DataFrame", usable: Mask | None, omit_missing: bool
) -> tuple["pd.DataFrame", Mask]:
    """The rows to keep in plain dtypes, and which they were."""
    if usable is not None and len(usable) != len(frame):
        raise ValueError(f"the lengths differ: the response has {len(usable)} values, but data has {len(frame)} rows")
    missing = frame.isna().to_numpy(dtype=bool) & (True if usable is None else usable[:, None])
    if missing.any() and not omit_missing:
        row, place = np.argwhere(missing)[0]
        raise ValueError(
            f"column {frame.columns[place]!r} has a missing value at position {row}; nan_policy='omit' drops such rows"
        )
    kept: Mask = np.asarray(~missing.any(axis=1) & (True if usable is None else usable))
    if not kept.any():
        raise ValueError(f"the formula of {parameter} has no complete row of data")
    clean = frame[kept].reset_index(drop=True)
    for name in frame.columns:
        clean[name] = plain_dtype(clean[name])
        _require_usable(name, clean[name], frame[name])
    return clean, kept


def _require_usable(name: str, values: "pd.Series", original: "pd.Series") -> None:
    from pandas.api.types import infer_dtype

    if values.dtype.kind in "mM":
        raise ValueError(f"column {name!r} holds dates or durations; turn it into numbers, in the unit that you mean")
    if infer_dtype(values).startswith("mixed"):
        as_doubles(original, f"column {name!r}")  # names the first text among the numbers
    # An identifier, or a column of numbers as text, would otherwise build a huge matrix.
    if values.dtype.kind == "O" and (levels := values.nunique()) > MOST_COLUMNS:
        raise ValueError(
            f"column {name!r} is text with {levels:,} different values; a formula takes at most {MOST_COLUMNS:,}"
        )


def _evaluate(parameter: str, formula: _Formula, frame: "pd.DataFrame", kept: Mask) -> tuple[_Formula, Doubles]:
    """formulaic's spec, and the design over all rows."""
    from formulaic.errors import DataMismatchWarning, FormulaicError

    try:
        with _FILTERS, warnings.catch_warnings(action="error", category=DataMismatchWarning), np.errstate(all="ignore"):
            matrix = formula.get_model_matrix(frame, context={}, na_action="ignore", output="numpy")
    except DataMismatchWarning as error:
        cause = str(error).partition(" They are being")[0]
        raise ValueError(f"the data for {parameter} have a level that the fit never saw. {cause}") from None
    except FormulaicError as error:
        raise ValueError(f"the formula of {parameter} cannot be evaluated: {error}") from error
    values, spec = np.asarray(matrix, dtype=np.float64), matrix.model_spec
    if not 0 < values.shape[1] <= MOST_COLUMNS:
        raise ValueError(f"the formula of {parameter} must give 1 to {MOST_COLUMNS:,} columns, not {values.shape[1]:,}")
    if not np.isfinite(values).all():
        row, place = np.argwhere(~np.isfinite(values))[0]
        raise ValueError(
            f"{spec.column_names[place]} is {show(values[row, place])} at position {np.flatnonzero(kept)[row]}"
        )
    design = np.full((values.shape[1], len(kept)), np.nan)
    design[:, kept] = values.T
    return spec, design
