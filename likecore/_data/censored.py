"""Observations that are known only to lie in intervals."""

import math
from functools import partial
from typing import Self, cast

import numpy as np
from numpy.typing import ArrayLike

from _likecore.data.ends import pair_ends, pair_with_open_ends
from likecore._base import display
from likecore._base.checks import require_all, show, where
from likecore._base.frozen import Frozen, read_only
from likecore._base.types import Data, Doubles
from likecore._data.alignment import keep_axes, require_aligned
from likecore._data.inputs import as_doubles, frame_columns


class Censored(Frozen):
    """Values that are known only to satisfy ``lower < X <= upper``.

    Equal ends are an exact value, and an infinite end is open. NaN is a missing value.

    Parameters
    ----------
    lower, upper : array_like
        They broadcast, to the shape of one argument. With more than one axis they are a batch for `fit_many`.
        A frame of one column is that column.
    counts : array_like, optional
        How many observations each interval stands for, as with binned data.
    entry : array_like, optional
        Delayed entry: each observation was seen only because it exceeds this. A left-censored one lies between the two.

    Attributes
    ----------
    lower, upper, counts, entry : ndarray or None

    Examples
    --------
    >>> binned = lc.Censored([0, 1, 2], [1, 2, np.inf], counts=[50, 25, 25])
    >>> round(lc.fit(lc.Exponential(), binned).params["scale"], 6)
    1.442695
    """

    lower: Doubles
    upper: Doubles
    counts: Doubles | None
    entry: Doubles | None
    _ends: Doubles

    def __init__(
        self, lower: ArrayLike, upper: ArrayLike, counts: ArrayLike | None = None, *, entry: ArrayLike | None = None
    ) -> None:
        arrays = _broadcast(lower=lower, upper=upper, counts=counts, entry=entry)
        low, high = arrays["lower"], arrays["upper"]
        ends = pair_ends(low.ravel(), high.ravel())
        if ends is None:
            if (low > high).any() and high.size > 1 and np.isin(high, (0, 1)).all():
                raise ValueError("Censored takes the two ends; for times and events, write Censored.right(time, event)")
            _require_order(low, high, "lower", "upper")
            require_all(~(np.isinf(low) & (low == high)), low, "an exact value", "finite")
        self._keep(cast(Doubles, ends), arrays)

    @classmethod
    def _with_open_ends(cls, open_end: float, arrays: dict[str, Doubles]) -> Self:
        """`arrays` begins with the known ends, and the flags that say which are exact."""
        (name, known), (flag_name, exact), *_ = arrays.items()
        ends = pair_with_open_ends(known.ravel(), exact.ravel(), open_end)
        if ends is None:
            rule = "true or false, 1 or 0" + (" (for codes 1 and 2, write status == 2)" if exact.max() == 2 else "")
            require_all((exact == 0) | (exact == 1) | np.isnan(exact), exact, flag_name, rule)
            require_all(~np.isinf(known), known, name, "finite")
        censored = cls.__new__(cls)
        censored._keep(cast(Doubles, ends), arrays)
        return censored

    def _keep(self, ends: Doubles, arrays: dict[str, Doubles]) -> None:
        ends = read_only(ends).reshape(*next(iter(arrays.values())).shape, 2)
        low, high = ends[..., 0], ends[..., 1]
        if (counts := arrays.get("counts")) is not None:
            require_all(~((counts < 0) | np.isinf(counts)), counts, "each of counts", "finite and at least 0")
        if (entry := arrays.get("entry")) is not None:
            is_open = low == -np.inf
            _require_order(np.where(is_open, low, entry), low, "entry", "lower")
            require_all(~(is_open & (entry >= high)), entry, "the entry of a left-censored value", "below its upper")
        owned = {name: read_only(arrays[name].copy()) for name in ("counts", "entry") if name in arrays}
        self.__dict__.update(counts=None, entry=None, _ends=ends)
        for name, values in (owned | {"lower": low, "upper": high}).items():
            self.__dict__[name] = keep_axes(values, *arrays.values())

    @classmethod
    def right(
        cls, time: ArrayLike, event: ArrayLike, *, counts: ArrayLike | None = None, entry: ArrayLike | None = None
    ) -> Self:
        """Times at which the event happened, where `event` is true or 1; or after which it did, where it is 0.

        Examples
        --------
        >>> lifetimes = lc.Censored.right([2, 3, 5], event=[1, 1, 0])
        >>> round(lc.fit(lc.Exponential(), lifetimes).params["scale"], 6)
        5.0
        """
        return cls._with_open_ends(np.inf, _broadcast(time=time, event=event, counts=counts, entry=entry))

    @classmethod
    def left(cls, value: ArrayLike, observed: ArrayLike, *, counts: ArrayLike | None = None) -> Self:
        """Values that are exact where `observed` is true or 1, and otherwise are upper limits.

        Examples
        --------
        >>> lc.Censored.left([0.5, 2], observed=[False, True])
        Censored(lower=[-inf, 2], upper=[0.5, 2])
        """
        return cls._with_open_ends(-np.inf, _broadcast(value=value, observed=observed, counts=counts))

    def __reduce__(self) -> tuple[object, ...]:
        return partial(type(self), entry=self.entry), (self.lower, self.upper, self.counts)

    def __len__(self) -> int:
        return len(self.lower)

    def __str__(self) -> str:
        below, above = self.lower == -np.inf, self.upper == np.inf
        kinds = {
            "exact": self.lower == self.upper,
            "right-censored": above & (self.lower > -np.inf),
            "left-censored": below & (self.upper < np.inf),
            "in intervals": (self.lower < self.upper) & (below == above),
            "missing": np.isnan(self.lower) | np.isnan(self.upper),
        }
        totals = {kind: np.nansum(rows if self.counts is None else self.counts[rows]) for kind, rows in kinds.items()}
        counts = ", ".join(f"{display.count(total)} {kind}" for kind, total in totals.items() if total)
        entry = "" if self.entry is None else ", with delayed entry"
        return f"Censored values of shape {self.lower.shape}{entry}: {counts or 'none'}"

    def __repr__(self) -> str:
        names = [name for name in ("lower", "upper", "counts", "entry") if getattr(self, name) is not None]
        return f"Censored({', '.join(f'{name}={display.brief(getattr(self, name))}' for name in names)})"


def ends_of(censored: Censored) -> Doubles:
    """Read-only, with a last axis for the lower and the upper."""
    return censored._ends


def _broadcast(**values: ArrayLike | None) -> dict[str, Doubles]:
    """Views of one shape, which keep the labels of any pandas argument."""
    given: dict[str, Data] = {name: value for name, value in values.items() if value is not None}
    if named := [name for name, value in given.items() if isinstance(value, str)]:
        cure = "to name columns, give the fit a string such as 'Surv(time, event)'"
        raise ValueError(f"{named[0]} must hold real numbers, but is the string {given[named[0]]!r}; {cure}")
    arrays = {name: as_doubles(value, name) for name, value in given.items()}
    matrices = [name for name, array in arrays.items() if array.ndim == 2]
    if all(len(frame_columns(given[name]) or ()) == 1 for name in matrices):
        for name in matrices:
            arrays[name] = arrays[name][:, 0]
            given[name] = given[name].iloc[:, 0] if hasattr(given[name], "iloc") else None
    require_aligned(given)
    shapes = ", ".join(f"{name} has shape {array.shape}" for name, array in arrays.items())
    try:
        shape = np.broadcast_shapes((1,), *(array.shape for array in arrays.values()))
    except ValueError:
        raise ValueError(f"the lengths differ: {shapes}") from None
    if math.prod(shape) > max(array.size for array in arrays.values()):
        raise ValueError(
            f"{shapes}, which would pair every row with every column; for one sample give each argument one axis, "
            f"and for a batch give one of them the whole shape {shape}"
        )
    return {name: keep_axes(np.broadcast_to(array, shape), *given.values()) for name, array in arrays.items()}


def _require_order(low: Doubles, high: Doubles, low_name: str, high_name: str) -> None:
    if (low > high).any():
        row = int(np.argmax(low > high))
        raise ValueError(
            f"{low_name} is {show(low.flat[row])}{where(row, low.shape)}, "
            f"above its {high_name} of {show(high.flat[row])}"
        )
