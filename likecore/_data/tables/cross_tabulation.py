"""Counts observations into the cells of a two-way table."""

import math
from collections.abc import Hashable
from typing import TYPE_CHECKING

import numpy as np

from likecore._base.checks import require_all, require_choice, require_whole, show, where
from likecore._base.types import Data, Label, Mask, Numbers, Shape
from likecore._data.alignment import axes_of, require_aligned, require_one_order
from likecore._data.frames import as_categorical, plain_labels, text_labels
from likecore._data.inputs import as_list, as_numbers
from likecore._data.labels import require_distinct

if TYPE_CHECKING:
    import pandas as pd

MOST_CELLS = 10**7


def count_labels(first: Data, second: Data, nan_policy: str) -> tuple[Numbers, list[Hashable], list[Hashable]]:
    """The counts, with the labels of their rows and columns."""
    (rows, rows_declared), (columns, columns_declared) = _categorical(first, "rows"), _categorical(second, "columns")
    require_aligned({"rows": first, "columns": second})
    for name, labels in (("rows", rows.categories), ("columns", columns.categories)):
        require_distinct(text_labels(labels), name)
    keep = _complete({"rows": rows.codes < 0, "columns": columns.codes < 0}, nan_policy)
    if not keep.all():
        rows = rows[keep] if rows_declared else rows[keep].remove_unused_categories()
        columns = columns[keep] if columns_declared else columns[keep].remove_unused_categories()
    height, width = len(rows.categories), len(columns.categories)
    if not height or not width:
        raise ValueError("there is no complete pair of labels to count")
    _require_size((height, width))
    counts = np.bincount(rows.codes.astype(np.intp) * width + columns.codes, minlength=height * width)
    return counts.reshape(height, width), list(rows.categories), list(columns.categories)


def count_indicators(indicators: dict[str, Data], nan_policy: str) -> Numbers:
    """The counts have an axis for each matrix, along which its columns run."""
    matrices = {name: as_numbers(values, name) for name, values in indicators.items()}
    for name, matrix in matrices.items():
        if matrix.ndim != 2 or matrix.shape[1] == 0:
            raise ValueError(f"{name} must have one row of indicators per observation, but has shape {matrix.shape}")
    require_one_order({name: axes[0] for name, values in indicators.items() if (axes := axes_of(values))})
    keep = _complete({name: np.isnan(matrix) for name, matrix in matrices.items()}, nan_policy)
    for name, matrix in matrices.items():
        require_all((matrix == 0) | (matrix == 1) | np.isnan(matrix), matrix, f"each indicator of {name}", "0 or 1")
        sums = matrix.sum(axis=1)
        require_all((sums == 1) | ~keep, sums, f"the sum of each row of {name}", "1")
    shape = tuple(matrix.shape[1] for matrix in matrices.values())
    _require_size(shape)
    cells = np.ravel_multi_index([matrix.argmax(axis=1)[keep] for matrix in matrices.values()], shape)
    return np.bincount(cells, minlength=math.prod(shape)).reshape(shape)


def count_cell_indicators(indicators: Data, shape: Shape, nan_policy: str) -> Numbers:
    """From the indicators of each observation's cell, with the cells numbered along the rows."""
    if np.shape(shape) != (2,):
        raise ValueError(f"shape must be the table's numbers of rows and columns, not {show(shape)}")
    height, width = (require_whole(size, "each of shape", 1) for size in shape)
    counts = count_indicators({"x": indicators}, nan_policy)
    if counts.size != height * width:
        raise ValueError(f"x has {counts.size} columns, but a {height} x {width} table has {height * width} cells")
    return counts.reshape(height, width)


def _require_size(shape: Shape) -> None:
    if math.prod(shape) > MOST_CELLS:
        sizes = " by ".join(f"{size:,}" for size in shape)
        raise ValueError(
            f"the table would have {sizes} cells, and the limit is {MOST_CELLS:,}; "
            "if the labels are measurements, put them in classes first, as pandas.cut does"
        )


def _categorical(labels: Data, name: str) -> tuple["pd.Categorical[Label]", bool]:
    """Also says whether the categories were declared, rather than found in the data."""
    import pandas as pd

    if isinstance(labels, set | frozenset | dict) or not hasattr(labels, "__iter__") or getattr(labels, "ndim", 1) != 1:
        raise ValueError(f"{name} must be a one-dimensional sequence of labels, not {show(labels)}")
    if (declared := as_categorical(labels)) is not None:
        return declared, True
    dtype = getattr(labels, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype == np.float16:  # pandas has no index of that type
        labels = labels.astype(np.float32)
    if type(labels) is not np.ndarray and not isinstance(labels, pd.Series):
        # NumPy would turn whole numbers into floats beside a missing value, and into strings beside a string.
        labels = pd.Series(plain_labels(as_list(labels)), dtype=object)
    try:
        return pd.Categorical(plain_labels(labels)), False
    except TypeError as error:
        raise ValueError(f"{name} must hold one hashable label per observation ({error})") from None


def _complete(missing: dict[str, Mask], nan_policy: str) -> Mask:
    """Which observations have nothing missing."""
    require_choice(nan_policy, ("raise", "omit"), "nan_policy")
    lengths = {name: len(flags) for name, flags in missing.items()}
    if len(set(lengths.values())) > 1:
        sizes = " and ".join(f"{name} has {length}" for name, length in lengths.items())
        raise ValueError(f"the numbers of observations differ: {sizes}")
    keep = np.ones(max(lengths.values()), dtype=bool)
    for name, flags in missing.items():
        if nan_policy == "raise" and flags.any():
            position = where(int(np.argmax(flags)), flags.shape)
            raise ValueError(f"{name} has a missing value{position}; nan_policy='omit' drops such observations")
        keep &= ~(flags if flags.ndim == 1 else flags.any(axis=1))
    return keep
