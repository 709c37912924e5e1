"""What every test returns."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, ClassVar, Generic, Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from likecore._base import display
from likecore._base.frozen import read_only
from likecore._base.types import Array, Doubles, Integers, Mask, Value
from likecore._data.labelling import Labelling

if TYPE_CHECKING:  # the default lets users write a bare `TestResult`, but Python 3.11's TypeVar takes none
    import pandas as pd
    import typing_extensions
    import xarray as xr

    _Number = typing_extensions.TypeVar("_Number", covariant=True, default=Value)
else:
    _Number = TypeVar("_Number")

Statistic = Literal["pearson", "g"]

STATISTICS = {"pearson": "Pearson", "g": "G"}
SMALL_EXPECTED_RULE = "an expected count is below 1, or more than a fifth of them are below 5"
_LONGEST_LINE = 110
_NUMBERS = ("statistic", "df", "pvalue", "reliable")


class ApproximationWarning(UserWarning):
    """Issued when a result rests on an approximation whose usual rule of validity fails.

    Examples
    --------
    >>> issubclass(lc.ApproximationWarning, UserWarning)
    True
    """


@dataclass(frozen=True, repr=False, eq=False)
class TestResult(Generic[_Number]):
    """The result of a hypothesis test. For a batch or a stack, the numbers are read-only arrays.

    Attributes
    ----------
    name : str
    statistic, df, pvalue : number or ndarray
    reference : str
        The distribution that the p-value comes from.
    reliable : bool or ndarray
        False where that distribution is known to be a poor approximation.
    note : str
        Why, or else empty.

    Examples
    --------
    >>> lc.TestResult("Example test", 3.0, 2, 0.2231)
    Example test: statistic 3, df 2, p-value 0.2231 (chi-squared)
    """

    __test__: ClassVar[bool] = False  # not for pytest to collect

    name: str
    statistic: _Number
    df: int | Integers
    pvalue: _Number
    reference: str = "chi-squared"
    reliable: bool | Mask = True
    note: str = ""
    _labelling: Labelling | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        for name in _NUMBERS:
            values = np.asarray(getattr(self, name))
            object.__setattr__(self, name, read_only(values) if values.ndim else values.item())

    def to_frame(self) -> "pd.DataFrame":
        """Tabulate ``statistic``, ``df``, ``pvalue`` and ``reliable``, with a batch's rows as in `Fits.to_frame`.

        Examples
        --------
        >>> lc.fit_many(lc.Poisson(), {"north": [1, 3], "south": [5, 7]}).test(mu=2).to_frame().round(3)
               statistic  df  pvalue  reliable
        north      0.000   1   1.000      True
        south     10.367   1   0.001      True
        """
        return self._labels().frame(self._columns())

    def to_xarray(self) -> "xr.Dataset":
        """The columns of `to_frame` as variables, over the dimensions and coordinates that the samples had.

        Examples
        --------
        >>> import xarray as xr
        >>> storms = xr.DataArray([[1, 5], [3, 7]], dims=["year", "site"], coords={"site": ["dry", "wet"]})
        >>> tests = lc.fit_many(lc.Poisson(), storms, dim="year").test(mu=2).to_xarray()
        >>> round(float(tests["pvalue"].sel(site="wet")), 4)
        0.0013
        """
        return self._labels().dataset(self._columns())

    def _labels(self) -> Labelling:
        return self._labelling or Labelling(own_shape=np.shape(self._columns()["pvalue"]))

    def _columns(self) -> dict[str, Array]:
        return dict(zip(_NUMBERS, np.broadcast_arrays(*(getattr(self, name) for name in _NUMBERS)), strict=True))

    def __repr__(self) -> str:
        if isinstance(self.statistic, np.ndarray):
            numbers = f"{self.statistic.size:,} results, p-values {display.rough(np.asarray(self.pvalue))}"
        else:
            degrees = f" df {self.df}," if self.df or self.reference == "chi-squared" else ""
            numbers = f"statistic {self.statistic:.6g},{degrees} p-value {self.pvalue:.4g}"
        outcome = f"{numbers} ({self.reference})"
        gap = " " if len(self.name) + len(outcome) < _LONGEST_LINE else "\n"
        return f"{self.name}:{gap}{outcome}" + (f"\n{self.note}" if self.note else "")


def labelled(result: TestResult[Value], labelling: Labelling) -> TestResult[Value]:
    """With the axes and the labels that the samples had."""
    arrays = {name: getattr(result, name) for name in _NUMBERS if np.ndim(getattr(result, name))}
    shaped = {name: values.reshape(labelling.shape) for name, values in arrays.items()}
    return replace(result, **shaped, _labelling=labelling)


def chi_squared_tail(statistic: ArrayLike, df: ArrayLike) -> Doubles:
    """The chance of a statistic at least this large. With 0 degrees of freedom, the statistic is always 0."""
    from scipy.special import chdtrc, erfc

    values, degrees = np.asarray(statistic, dtype=float), np.asarray(df, dtype=float)
    if degrees.ndim == 0 and degrees == 1:  # many times quicker, which a sweep of Wald tests notices
        return np.asarray(erfc(np.sqrt(np.maximum(values, 0) / 2)))
    return np.where(degrees > 0, chdtrc(degrees, values), np.where(np.isnan(values), np.nan, values <= 0))
