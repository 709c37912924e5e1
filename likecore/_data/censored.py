"""Observations that are known only to lie in intervals."""

import math
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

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
        They broadcast, to the shape of one argument. With two axes they are a batch for `fit_many`, one sample
        per row. A frame of one column is that column.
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

    def __init__(
        self, lower: ArrayLike, upper: ArrayLike, counts: ArrayLike | None = None, *, entry: ArrayLike | None = None
    ) -> None:
        arrays = _broadcast(lower=lower, upper=upper, counts=counts, entry=entry)
        low, high = arrays["lower"], arrays["upper"]
        if low.ndim > 2:
            raise ValueError(f"censored data have one axis, or two for a batch, but these have shape {low.shape}")
        _require_order(low, high, "lower", "upper")
        require_all(~(np.isinf(low) & (low == high)), low, "an exact value", "finite")
        if counts is not None:
            weights = arrays["counts"]
            require_all(~((weights < 0) | np.isinf(weights)), weights, "each of counts", "finite and at least 0")
        if entry is not None:
            entered, is_open = arrays["entry"], low == -np.inf
            _require_order(np.where(is_open, low, entered), low, "entry", "lower")
            require_all(
                ~(is_open & (entered >= high)), entered, "the entry of a left-censored value", "below its upper"
            )
        owned = {name: keep_axes(read_only(values.copy()), values) for name, values in arrays.items()}
        self.__dict__.update({"counts": None, "entry": None} | owned)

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
        arrays = _broadcast(time=time, event=event, counts=counts, entry=entry)
        beyond = _other_end(arrays, "time", "event", np.inf)
        return cls(arrays["time"], beyond, arrays.get("counts"), entry=arrays.get("entry"))

    @classmethod
    def left(cls, value: ArrayLike, observed: ArrayLike, *, counts: ArrayLike | None = None) -> Self:
        """Values that are exact where `observed` is true or 1, and otherwise are upper limits.

        Examples
        --------
        >>> lc.Censored.left([0.5, 2], observed=[False, True])
        Censored(lower=[-inf, 2], upper=[0.5, 2])
        """
        arrays = _broadcast(value=value, observed=observed, counts=counts)
        return cls(_other_end(arrays, "value", "observed", -np.inf), arrays["value"], arrays.get("counts"))

    def __len__(self) -> int:
        return len(self.lower)

    def __repr__(self) -> str:
        names = [name for name in ("lower", "upper", "counts", "entry") if getattr(self, name) is not None]
        return f"Censored({', '.join(f'{name}={display.brief(getattr(self, name))}' for name in names)})"


def _broadcast(**values: ArrayLike | None) -> dict[str, Doubles]:
    """Views of one shape, which keep the labels of any pandas argument."""
    given: dict[str, Data] = {name: value for name, value in values.items() if value is not None}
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


def _other_end(arrays: dict[str, Doubles], name: str, flag_name: str, open_end: float) -> Doubles:
    known, exact = arrays[name], arrays[flag_name]
    require_all((exact == 0) | (exact == 1) | np.isnan(exact), exact, flag_name, "true or false, 1 or 0")
    require_all(~np.isinf(known), known, name, "finite")
    return np.where(exact == 1, known, np.where(exact == 0, open_end, np.nan))
