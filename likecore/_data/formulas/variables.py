"""The variables of a formula, in the dtypes that a clean frame would have."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from likecore._base.checks import require_one_length
from likecore._base.types import Data, Mask
from likecore._data.frames import as_series, plain_dtype
from likecore._data.inputs import as_doubles
from likecore._data.labels import positions_among

if TYPE_CHECKING:
    import pandas as pd


class Table(NamedTuple):
    """Columns that are indexed by position. A data frame would double the time of a small fit."""

    columns: "dict[str, pd.Series]"
    rows: int

    @classmethod
    def of(cls, variables: Mapping[str, Data], rows: int) -> Self:
        """`rows` is for a formula with no variables."""
        columns = {name: _as_column(values, name) for name, values in variables.items()}
        lengths = {name: len(values) for name, values in columns.items()}
        require_one_length(lengths)
        return cls(columns, next(iter(lengths.values()), rows))

    def complete_rows(self, required: Mask | bool, cure: str = "") -> Mask:
        complete = np.ones(self.rows, dtype=bool)
        for name, values in self.columns.items():
            missing = np.asarray(values.array.isna())
            if (refused := missing & required).any():
                raise ValueError(f"column {name!r} has a missing value at position {np.argmax(refused)}{cure}")
            complete &= ~missing
        return complete

    def cleaned(self, rows: Mask) -> Self:
        """These complete rows."""
        columns = {name: _cleaned(values, rows, name) for name, values in self.columns.items()}
        return type(self)(columns, int(rows.sum()))

    def conformed(self, dtypes: Mapping[str, Data]) -> Self:
        """In the dtypes of a fit wherever that changes no value, since 1, 1.0 and True behave differently."""
        columns = {name: _conformed(self.columns[name], dtype, name) for name, dtype in dtypes.items()}
        return type(self)(columns, self.rows)


def _as_column(values: Data, name: str) -> "pd.Series":
    import narwhals as nw

    column, series = as_series(values, name), nw.from_native(values, series_only=True, pass_through=True)
    if column.dtype.kind == "O" and isinstance(series, nw.Series) and series.dtype == nw.Categorical:
        # Those of Polars are declared, but in no order.
        return column if column.dtype == "category" else column.astype(object).astype("category")
    return column


def _cleaned(values: "pd.Series", rows: Mask, name: str) -> "pd.Series":
    import pandas as pd

    clean = plain_dtype(values if rows.all() else values[rows].reset_index(drop=True))
    if clean.dtype.kind in "mM":
        raise ValueError(f"column {name!r} holds dates or durations; turn it into numbers, in the unit that you mean")
    if pd.api.types.infer_dtype(clean).startswith("mixed"):  # any text among the numbers is named
        return pd.Series(as_doubles(values.where(rows), f"column {name!r}")[rows])
    return clean


def _conformed(values: "pd.Series", dtype: Data, name: str) -> "pd.Series":
    import pandas as pd

    if isinstance(dtype, pd.CategoricalDtype):
        codes, labels = values.factorize()
        codes = positions_among(labels.tolist(), dtype.categories.tolist())[codes]
        return values.astype(object) if (codes < 0).any() else pd.Series(pd.Categorical.from_codes(codes, dtype=dtype))
    are_large_keys = dtype.kind == "u" and values.dtype.kind == "i" and values.min() >= 0
    if dtype.kind == "O" or values.dtype == dtype or are_large_keys:
        return values.astype(dtype)
    numbers = as_doubles(values, f"column {name!r}")
    return pd.Series(cast if np.array_equal(cast := numbers.astype(dtype), numbers) else numbers)
