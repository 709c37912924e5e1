"""Inference on any function of a fitted distribution."""

from functools import partial
from typing import Literal

import numpy as np

from likecore._api import reports
from likecore._api.estimates import as_value
from likecore._base import display
from likecore._base.display import Document
from likecore._base.frozen import read_only
from likecore._base.types import Doubles, Shape, UserFunction, Value
from likecore._data.inputs import as_doubles
from likecore._engine.messages import require_estimates
from likecore._engine.records import Records
from likecore._inference.derived.delta import Function, estimate_function
from likecore._inference.intervals import Alternative, function_interval


class Derived(reports.Reported):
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

    estimate: Value
    se: Value
    _records: Records
    _function: Function  # of the core's flat vectors

    def __init__(self, records: Records, function: UserFunction) -> None:
        if not callable(function):
            raise TypeError(f"derive takes a function, such as lambda d: d.mean(), not {display.brief(function)}")
        require_estimates(records, "distribution")
        shape = _as_values(function(records.model_at(records.point))).shape
        at_points = partial(_evaluate, function, records, shape)
        estimate, se = (as_value(read_only(each)) for each in estimate_function(records, at_points))
        self.__dict__.update(estimate=estimate, se=se, _records=records, _function=at_points)

    def confint(
        self,
        level: float = 0.95,
        *,
        method: Literal["profile", "wald"] = "profile",
        alternative: Alternative = "two-sided",
    ) -> tuple[Value, Value]:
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
        estimate, se = np.asarray(self.estimate), np.asarray(self.se)
        ends = function_interval(self._records, self._function, estimate, se, level, method, alternative)
        low, high = (as_value(read_only(np.asarray(end))) for end in ends)
        return low, high

    def _report(self) -> Document:
        return reports.derived_report(self._records, self.estimate, self.se)


def _evaluate(function: UserFunction, records: Records, shape: Shape, points: Doubles) -> Doubles:
    values = np.full((*shape, len(points)), np.nan)
    for index, point in enumerate(points):
        try:
            result = function(records.model_at(point))
        except (ArithmeticError, ValueError):
            continue
        if (value := _as_values(result)).shape != shape:
            raise ValueError(f"the function's result has shape {shape} at the fit, but {value.shape} near it")
        values[..., index] = value
    return values


def _as_values(result: object) -> Doubles:
    if result is None or callable(result):
        advice = "it returned None" if result is None else "call the method, as in lambda d: d.mean()"
        raise TypeError(f"the function must return numbers: {advice}")
    return as_doubles(result, "the function's result")
