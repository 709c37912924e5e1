"""A response of labels, in any container, as positions among its levels."""

from collections.abc import Iterable, Mapping, Set
from numbers import Real
from typing import NamedTuple

import numpy as np

from likecore._base.checks import show, where
from likecore._base.types import Array, Data, Indices, Label, Mask, Numbers
from likecore._data.alignment import is_pandas
from likecore._data.frames import as_categorical, as_series
from likecore._data.inputs import as_list, frame_columns
from likecore._data.labels import positions_among, require_distinct

MOST_LEVELS = 100

Levels = tuple[Label, ...]


class Coded(NamedTuple):
    """Each value as its place among the distinct `labels`, or -1 where it is missing."""

    codes: Indices
    labels: list[Label]
    is_ordered: bool = False  # whether the container ranks them

    def require_order(self, levels: Levels, name: str) -> None:
        """`unique()` lists even ranked labels as they first appear."""
        places = [place for place in positions_among(self.labels, levels).tolist() if place >= 0]
        if self.is_ordered and places != sorted(places):
            raise ValueError(
                f"{name} is ordered as {show(self.labels)}, but the levels are {show(list(levels))}; list them in "
                "its order, as .cat.categories does, or make it unordered"
            )

    def positions(self, levels: Levels, name: str, ignored: Mask | bool = False) -> Numbers:
        """NaN for a missing label. One that is no level is refused, unless it is `ignored`."""
        places = positions_among(self.labels, levels)
        positions = places[self.codes]
        if positions.min(initial=0) >= 0:
            return np.asarray(positions, dtype=np.int64)
        is_unknown = (positions < 0) & (self.codes >= 0) & ~np.asarray(ignored)
        if is_unknown.any():
            index = int(np.argmax(is_unknown))
            raise ValueError(
                f"{name} has the label {show(self.labels[self.codes.flat[index]])}{where(index, positions.shape)}, "
                f"which is not one of the levels {show(list(levels))}"
            )
        return np.where(positions < 0, np.nan, positions)


def as_levels(levels: Iterable[Label]) -> Levels:
    """Checked, and as Python's own values."""
    if isinstance(levels, str | bytes | Set | Mapping) or not np.iterable(levels):
        raise TypeError(f"levels must list the labels in order, as in ['low', 'high'], but is {show(levels)}")
    plain = tuple(map(_native, as_list(levels)))
    if len(plain) > MOST_LEVELS:
        raise ValueError(f"there are {len(plain):,} levels, and a response takes at most {MOST_LEVELS}")
    for index, level in enumerate(plain):
        if not isinstance(level, str | Real) or level != level:
            raise ValueError(f"a level must be text, a number or a boolean, not {show(level)}")
        if any(level == other or str(level) == str(other) for other in plain[:index]):
            raise ValueError(f"the levels have {show(level)} twice")
    require_distinct(plain, "the list of levels")
    return plain


def code_labels(values: Data, name: str) -> Coded:
    """Of any shape. The labels are sorted, unless the container declares their order."""
    import pandas as pd

    if not isinstance(values, np.ndarray | list | tuple) and (declared := as_categorical(values)) is not None:
        used = declared.remove_unused_categories()
        return Coded(
            np.asarray(used.codes, dtype=np.intp), list(map(_plain, used.categories.tolist())), bool(used.ordered)
        )
    array = _as_array(values, name)
    flat = array.ravel()
    codes, labels = pd.factorize(flat if array.dtype.kind in "biu" else as_series(flat, name), sort=True)
    return Coded(codes.reshape(array.shape), list(map(_plain, labels.tolist())))


def labels_at(positions: Numbers, levels: Levels) -> Array:
    """In the levels' own dtype, if they have one. A missing position gives None."""
    is_missing = np.isnan(positions)
    if len(set(map(type, levels))) == 1 and not is_missing.any():
        table = np.array(levels)
    else:
        table = np.array([*levels, None], dtype=object)
    return np.asarray(table[np.where(is_missing, -1, positions).astype(np.intp)], dtype=table.dtype)


def _as_array(values: Data, name: str) -> Array:
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.array(None), values.data.astype(object))
    if isinstance(values, np.ndarray):
        return values
    if (columns := frame_columns(values)) is not None and not is_pandas(values):
        return np.column_stack([np.array(as_list(values[each]), dtype=object) for each in columns])
    if hasattr(values, "to_pylist") or hasattr(values, "null_count"):  # NumPy would turn their nulls into numbers
        return as_series(values, name).to_numpy()
    if hasattr(values, "toarray"):
        return np.asarray(values.toarray())
    if isinstance(values, Mapping | Set):
        raise ValueError(f"{name} must be a sequence of labels, not a {type(values).__name__}; counts are freq_weights")
    if not isinstance(values, list | tuple):
        return np.asarray(values)
    objects = np.array(values, dtype=object)  # or one text would turn its neighbours into text
    if objects.ndim == 1 and any(map(np.ndim, objects[:1])):
        raise ValueError(f"{name} must be an array of labels, but its rows differ in length")
    return np.where(np.frompyfunc(lambda each: each is np.ma.masked, 1, 1)(objects), np.array(None), objects)


def _native(label: Label) -> Label:
    """A class of ``pd.cut`` goes by its text."""
    if type(label).__name__ == "Interval":
        return str(label)
    return label.item() if isinstance(label, np.generic) else label


def _plain(label: Label) -> Label:
    """A column of whole numbers is read as doubles if it has a gap."""
    label = _native(label)
    return int(label) if isinstance(label, float) and label.is_integer() else label
