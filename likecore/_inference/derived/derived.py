"""Inference on any function of a fitted distribution."""

import math
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from _likecore.profiler import Remark
from likecore._api import reports
from likecore._base import display
from likecore._base.frozen import Frozen, read_only
from likecore._base.status import FitWarning
from likecore._data.inputs import Doubles, as_doubles, require_choice
from likecore._engine.records import report
from likecore._inference.derived.delta import delta_method
from likecore._inference.derived.extremes import Ascent, scout
from likecore._inference.derived.region import Region
from likecore._inference.intervals import SIDES, Alternative, critical_value

if TYPE_CHECKING:
    from likecore._api.results import Fit


class Derived(Frozen):
    """The result of `Fit.derive`. Immutable.

    Attributes
    ----------
    estimate : float or ndarray
        The function's value at the fit. NaN if it depends on a parameter that the data cannot identify.
    se : float or ndarray
        By the delta method, with parameters on an edge held fixed. NaN for a function of those alone, and for a
        step function.

    Examples
    --------
    >>> lc.fit(lc.Normal(), lc.datasets.bottles()).derive(lambda d: d.var())
    Derived from Normal() fitted to 3 observations
    <BLANKLINE>
           estimate  std. error
    value  0.526667    0.430022
    """

    estimate: Any
    se: Any
    _fit: "Fit"
    _function: Callable[[Any], ArrayLike]
    _shape: tuple[int, ...]

    def __init__(self, fit: "Fit", function: Callable[[Any], ArrayLike]) -> None:
        if not callable(function):
            raise TypeError(f"derive takes a function, such as lambda d: d.mean(), not {display.brief(function)}")
        fit._require_estimates("distribution")
        value = _as_values(function(fit._estimated))
        self.__dict__.update(_fit=fit, _function=function, _shape=value.shape)
        with np.errstate(all="ignore"):
            estimate, se = delta_method(fit._records, self._at, value.ravel())
        self.__dict__.update(estimate=self._shaped(estimate), se=self._shaped(se))

    def confint(
        self,
        level: float = 0.95,
        *,
        method: Literal["profile", "wald"] = "profile",
        alternative: Alternative = "two-sided",
    ) -> tuple[Any, Any]:
        """A confidence interval, for each entry separately.

        Parameters
        ----------
        level : float
            The coverage.
        method : {"profile", "wald"}
            The least and greatest values over the parameters that the likelihood-ratio test, with one degree of
            freedom, accepts and that are connected to the fit; or the estimate plus and minus z standard errors.
        alternative : {"two-sided", "less", "greater"}
            "less" gives an upper bound, and "greater" a lower one. The other end is infinite.

        Returns
        -------
        low, high : float or ndarray

        Warns
        -----
        FitWarning
            If an end cannot be established, and so is NaN, or if the search meets a higher maximum.

        Examples
        --------
        >>> variance = lc.fit(lc.Normal(), lc.datasets.bottles()).derive(lambda d: d.var())
        >>> np.round(variance.confint(), 4)
        array([0.1485, 4.5935])
        """
        require_choice(method, ("profile", "wald"), "method")
        critical, sides = critical_value(level, alternative), SIDES[alternative]
        estimate = np.ravel(self.estimate)
        if method == "wald":
            ends = {sign: estimate + sign * critical * np.ravel(self.se) for sign in sides}
        elif not self._fit.n_params:
            ends = dict.fromkeys(sides, estimate)
        else:
            with np.errstate(all="ignore"):
                region = Region(self._fit, critical)
                ends = self._extremes(region, sides)
            report(Remark.HIGHER_MAXIMUM * region.met_higher_maximum, stacklevel=3)
            if any(np.isnan(end).any() for end in ends.values()):
                warnings.warn(
                    "an end of the interval could not be established, and is NaN: the function is undefined or too "
                    "rough, or the likelihood is irregular, somewhere in the confidence region",
                    FitWarning,
                    stacklevel=2,
                )
        low, high = (self._shaped(ends.get(sign, np.full(estimate.size, sign * math.inf))) for sign in (-1, 1))
        return low, high

    def _extremes(self, region: Region, sides: tuple[int, ...]) -> dict[int, Doubles]:
        def at(place: Doubles) -> Doubles:
            return self._at(region.points(place))

        places = scout(region)
        values = np.array([at(place) for place in places])
        # On an edge, 0 / 0 is harmless: the limit is approached from inside.
        defined = ~np.isnan(values[~region.on_edge(places)]).any(axis=0)

        def end(sign: int, entry: int) -> float:
            ascent = Ascent(region, lambda place: sign * at(place)[entry], places, sign * values[:, entry])
            return sign * ascent.greatest() if defined[entry] else math.nan

        return {sign: np.array([end(sign, entry) for entry in range(len(defined))]) for sign in sides}

    def _at(self, point: Doubles) -> Doubles:
        """The function's entries at a flat vector of the core's. NaN where it has no value."""
        try:
            result = self._function(self._fit._records.model_at(point))
        except (ArithmeticError, ValueError):
            return np.full(math.prod(self._shape), np.nan)
        values = _as_values(result)
        if values.shape != self._shape:
            raise ValueError(f"the function's result has shape {self._shape} at the fit, but {values.shape} near it")
        return values.ravel()

    def _shaped(self, values: Doubles) -> Any:
        return read_only(values.reshape(self._shape)) if self._shape else float(values[0])

    def _repr_html_(self) -> str:
        return reports.derived_report(self._fit, self.estimate, self.se).html()

    def __repr__(self) -> str:
        return reports.derived_report(self._fit, self.estimate, self.se).text()


def _as_values(result: object) -> Doubles:
    if result is None or callable(result):
        advice = "it returned None" if result is None else "call the method, as in lambda d: d.mean()"
        raise TypeError(f"the function must return numbers: {advice}")
    return np.array(as_doubles(result, "the function's result"))
