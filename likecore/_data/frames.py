"""Columns of pandas, Polars and Arrow frames, with their labels and categories."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from likecore._base.checks import require_one_length
from likecore._base.types import Data, Frame, Indices, Label
from likecore._data.inputs import MAX_COUNT, are_names, as_arrow, as_list, column, is_arrow_dictionary, visible_names

if TYPE_CHECKING:
    import pandas as pd


def as_series(values: Data, name: str) -> "pd.Series":
    """With a default index. Declared categories keep their order."""
    import narwhals as nw
    import pandas as pd

    if (levels := as_categorical(values)) is not None:
        return pd.Series(levels, name=name)
    if isinstance(values, pd.Series):
        return values.reset_index(drop=True).rename(name)
    series = nw.from_native(values, series_only=True, pass_through=True)
    if not isinstance(series, nw.Series):
        if np.ndim(values) != 1:
            raise ValueError(f"{name} must be one column, but has shape {np.shape(values)}")
        return _unrounded(pd.Series(plain_labels(values)).infer_objects(), values).rename(name)
    if series.dtype.is_numeric() and not series.null_count():
        return pd.Series(series.to_numpy(), name=name)
    return _unrounded(pd.Series(listed := series.to_list()), listed).convert_dtypes().rename(name)


def _unrounded(series: "pd.Series", values: Data) -> "pd.Series":
    """pandas makes doubles of integers beside a missing value or a fraction, which would merge large keys."""
    import pandas as pd

    if series.dtype != np.float64 or not (series.abs() >= MAX_COUNT).any():
        return series
    exact = pd.Series(values.tolist() if isinstance(values, np.ndarray) else as_list(values), dtype=object)
    present = exact.dropna()
    if (whole := present.infer_objects()).dtype.kind in "iu":
        return whole.convert_dtypes().reindex(exact.index)
    return series if pd.api.types.infer_dtype(present) == "floating" else exact


def plain_labels(values: Data) -> Data:
    """In the byte order that pandas needs, and with None for a masked entry of a list."""
    if isinstance(values, np.ndarray):
        if values.dtype.kind == "T":  # text of any length, which pandas does not take
            return values.astype(object)
        return values.astype(values.dtype.newbyteorder("="), copy=False)
    return [None if each is np.ma.masked else each for each in values] if isinstance(values, list | tuple) else values


def as_categorical(values: Data) -> "pd.Categorical[Label] | None":
    """None unless the column is a pandas categorical, a Polars enum or an Arrow dictionary."""
    import narwhals as nw
    import pandas as pd

    dtype: object = getattr(values, "dtype", None)
    if isinstance(dtype, pd.CategoricalDtype):
        return pd.Categorical(values)
    if is_arrow_dictionary(arrow := as_arrow(values)):
        return _from_dictionary(arrow)
    series = nw.from_native(values, series_only=True, pass_through=True)
    if isinstance(series, nw.Series) and isinstance(series.dtype, nw.Enum):
        return pd.Categorical(series.to_list(), categories=list(series.dtype.categories))
    return None


def _from_dictionary(values: Data) -> "pd.Categorical[Label]":
    """narwhals hides the levels, and pandas refuses a null among them."""
    import pyarrow as pa
    import pyarrow.compute as pc

    whole = values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
    levels = whole.dictionary.drop_null().unique()
    if not whole.type.ordered:  # they then stand in the order of first appearance
        levels = levels.sort()
    codes = pc.index_in(whole.dictionary, levels).take(whole.indices)
    found: pd.Categorical[Label] = (
        pa.DictionaryArray.from_arrays(codes, levels, ordered=whole.type.ordered).to_pandas().array
    )
    return found


def select(data: Frame, names: Sequence[str]) -> "pd.DataFrame":
    import pandas as pd

    columns = {name: as_series(column(name, data, "a variable"), name) for name in names}
    require_one_length({name: len(values) for name, values in columns.items()})
    return pd.DataFrame(columns, index=None if columns else range(count_rows(data)))


def count_rows(data: Frame) -> int:
    return len(data[visible_names(data)[0]]) if isinstance(data, Mapping) else len(data)


def plain_dtype(values: "pd.Series") -> "pd.Series":
    """A complete column in the dtype that a clean frame would have. Levels with no rows are dropped."""
    import pandas as pd

    if isinstance(values.dtype, pd.CategoricalDtype):
        counts = np.bincount(values.cat.codes.to_numpy(np.intp) + 1, minlength=len(values.cat.categories) + 1)[1:]
        return values if counts.all() else values.cat.remove_unused_categories()  # which sorts the rows
    if wide := {"b": "bool", "i": "int64", "u": "int64", "f": "float64"}.get(values.dtype.kind):
        fits = values.dtype.kind != "u" or values.max() < 2**63
        return values.astype(np.dtype(wide if fits else "uint64"))  # the square of a narrow integer would wrap round
    objects = values.astype(object)
    kind = pd.api.types.infer_dtype(objects)
    if kind == "decimal":
        return objects.astype(np.float64)
    if kind == "date":
        return pd.to_datetime(objects)
    return objects if kind == "string" else objects.infer_objects()


def index_levels(index: "pd.Index") -> "Sequence[pd.Index]":
    """One for each column that made the keys."""
    return getattr(index, "levels", [index])


def text_labels(labels: "pd.Index") -> list[Label]:
    """All of them if they may be text, and otherwise none."""
    return labels.tolist() if labels.dtype.kind == "O" else []


def group_codes(by: Data, data: Frame, name: str = "by") -> tuple[Indices, "pd.Index"]:
    """Each row's group, or -1 if a key is missing; and the groups' keys, in sorted order."""
    import pandas as pd

    names = [by] if isinstance(by, str) else by
    if data is not None and are_names(names):
        keys = select(data, names)
    else:
        keys = pd.DataFrame({"group": as_series(column(by, data, name), "group")})
    groups = keys.groupby(list(keys.columns), observed=True)
    return np.asarray(groups.ngroup().fillna(-1), dtype=np.intp), groups.size().index
