"""Design matrices, from formulas or from the user."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from likecore.frames import select
from likecore.inputs import Doubles, as_doubles, require_all, show

MOST_COLUMNS = 1000


@dataclass(frozen=True)
class Terms:
    """How one parameter's design is made, which also serves for new data."""

    names: tuple[str, ...]
    spec: Any = None  # formulaic's, with the levels and transforms that it learnt; None for a matrix

    def apply(self, parameter: str, data: Any, matrix: Any) -> Doubles:
        if self.spec is None:
            if matrix is None:
                raise ValueError(f"{parameter} was fitted with a design matrix, so give a new one in predictors=")
            terms, design = from_matrix(
                parameter,
                matrix[list(self.names)]
                if hasattr(matrix, "columns") and set(self.names) <= set(matrix.columns)
                else matrix,
            )
            if len(terms.names) != len(self.names):
                raise ValueError(
                    f"the design of {parameter} has {len(terms.names)} columns, but was fitted with {len(self.names)}"
                )
            return design
        return _materialise(parameter, self.spec, data, None, omit_missing=False)[1]


def from_matrix(parameter: str, matrix: Any) -> tuple[Terms, Doubles]:
    """The design has a first axis over its columns."""
    name = f"the design of {parameter}"
    values = as_doubles(matrix, name)
    values = values[:, None] if values.ndim == 1 else values
    if values.ndim not in (2, 3) or not 0 < values.shape[-1] <= MOST_COLUMNS:
        raise ValueError(
            f"{name} needs a row for each observation and 1 to {MOST_COLUMNS:,} columns, but has shape {values.shape}"
        )
    require_all(~np.isinf(values), values, name, "finite")
    labels = getattr(matrix, "column_names", None) or getattr(matrix, "columns", range(values.shape[-1]))
    if len(names := tuple(dict.fromkeys(map(str, labels)))) < values.shape[-1]:
        raise ValueError(f"{name} has two columns with one name")
    return Terms(names), np.moveaxis(values, -1, 0).copy()


def from_formula(
    parameter: str, formula: str, data: Any, rows: int | None, usable: NDArray[np.bool_] | None, omit_missing: bool
) -> tuple[Terms, Doubles]:
    """Only `usable` rows decide the levels. Others, and those with a missing variable, are NaN."""
    if formula.replace("~", "").strip() == "1" and rows is not None:
        return Terms(("Intercept",), "1"), np.ones((1, rows))
    try:
        import formulaic
    except ImportError as error:
        raise ImportError('formulas need formulaic: run pip install ".[formula]" in the clone') from error
    if formula.partition("~")[0].strip() and "~" in formula:
        raise ValueError(f"the formula of {parameter} must have nothing left of ~, but is {formula!r}")
    try:
        parsed = formulaic.Formula(formula)
    except formulaic.errors.FormulaicError as error:
        raise ValueError(f"the formula of {parameter} cannot be read: {error}") from error
    spec, design = _materialise(parameter, parsed, data, usable, omit_missing)
    return Terms(tuple(spec.column_names), spec), design


def _materialise(
    parameter: str, formula: Any, data: Any, usable: NDArray[np.bool_] | None, omit_missing: bool
) -> tuple[Any, Doubles]:
    if isinstance(formula, str):
        return formula, np.ones((1, 1 if data is None else len(data[next(iter(getattr(data, "columns", data)))])))
    import pandas as pd
    from formulaic.errors import DataMismatchWarning, FormulaicError

    if data is None:
        raise ValueError(f"the formula of {parameter} needs data=")
    frame = select(
        data,
        sorted(
            {name.split(".")[0] if name not in _names(data) else name for name in formula.required_variables} - {"np"}
        ),
    )
    missing = frame.isna()
    if usable is not None and len(usable) != len(frame):
        raise ValueError(f"the lengths differ: the response has {len(usable)} values, but data has {len(frame)} rows")
    if not omit_missing and missing.any(axis=None):
        row = int(np.argmax(missing.any(axis=1)))
        raise ValueError(
            f"column {missing.iloc[row].idxmax()!r} has a missing value at position {row}; "
            "nan_policy='omit' drops such rows"
        )
    kept = ~missing.any(axis=1).to_numpy() & (True if usable is None else usable)
    plain = pd.DataFrame({name: _plain(values[kept]) for name, values in frame.items()}).reset_index(drop=True)
    _require_few_levels(plain)
    try:
        with warnings.catch_warnings(action="error", category=DataMismatchWarning), np.errstate(all="ignore"):
            matrix = formula.get_model_matrix(plain, context={"np": np}, na_action="ignore", output="numpy")
    except DataMismatchWarning as error:
        raise ValueError(
            f"the data for {parameter} have a level that the fit never saw. {error}".partition(" They are being")[0]
        ) from None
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
    design = np.full((values.shape[1], len(frame)), np.nan)
    design[:, kept] = values.T
    return spec, design


def _names(data: Any) -> Any:
    return getattr(data, "column_names", None) or getattr(data, "columns", data)


def _plain(values: Any) -> Any:
    """A complete column in the dtype that a clean frame would have. Levels with no rows get no coefficient."""
    import pandas as pd

    if isinstance(values.dtype, pd.CategoricalDtype):
        return values.cat.remove_unused_categories()
    if pd.api.types.is_numeric_dtype(values.dtype):
        return values.astype(getattr(values.dtype, "numpy_dtype", values.dtype))
    objects = values.astype(object)
    return objects if objects.map(type).eq(str).any() else objects.infer_objects()


def _require_few_levels(frame: Any) -> None:
    """An identifier or a column of numbers as text would otherwise build a huge matrix."""
    for name, values in frame.items():
        if values.dtype.kind == "O" and (levels := values.nunique()) > MOST_COLUMNS:
            raise ValueError(
                f"column {name!r} is text with {levels:,} different values; a formula takes at most {MOST_COLUMNS:,}"
            )


def require_full_rank(labels: list[str], design: Doubles) -> None:
    """Names the first column that is a combination of earlier ones. `design` has a row for each column."""
    sizes = np.linalg.norm(design, axis=1)
    triangle: Any = np.linalg.qr((design / np.where(sizes > 0, sizes, 1)[:, None]).T, mode="r")
    for place, label in enumerate(labels):
        if place >= len(triangle):
            raise ValueError(f"{len(labels)} coefficients cannot be estimated from {design.shape[1]} rows")
        if abs(triangle[place, place]) <= 2e-12:
            shares = np.linalg.solve(triangle[:place, :place], triangle[:place, place])
            others = [labels[index] for index in np.flatnonzero(abs(shares) > 1e-7)]
            cause = f"a linear combination of {', '.join(others)}" if others else "0 in every row"
            raise ValueError(f"the design's columns are collinear: {label} is {cause}")
