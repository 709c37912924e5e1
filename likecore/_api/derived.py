"""Inference on any function of a fitted distribution."""

from functools import partial
from typing import Literal

import numpy as np

from likecore._api import reports
from likecore._base import display
from likecore._base.checks import require_choice
from likecore._base.frozen import Frozen, read_only
from likecore._base.types import Doubles, Shape, UserFunction, Value
from likecore._data.inputs import as_doubles
from likecore._engine.messages import require_estimates
from likecore._engine.records import Records
from likecore._inference.derived.targets import Quantity
from likecore._inference.intervals import METHODS, Alternative, Request, find_intervals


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

    estimate: Value
    se: Value
    _records: Records
    _target: Quantity

    def __init__(self, records: Records, function: UserFunction) -> None:
        if not callable(function):
            raise TypeError(f"derive takes a function, such as lambda d: d.mean(), not {display.brief(function)}")
        require_estimates(records, "distribution")
        shape = _as_values(function(records.model_at(records.point))).shape
        target = Quantity.of(records, partial(_evaluate, function, records, shape))
        self.__dict__.update(estimate=_public(target.estimate), se=_public(target.se), _records=records, _target=target)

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
        require_choice(method, [name for name, each in METHODS.items() if each.of_target], "method")
        [(low, high)] = find_intervals(self._records, [self._target], method, Request.of(level, alternative))
        return _public(low), _public(high)

    def _repr_html_(self) -> str:
        return reports.derived_report(self._records, self.estimate, self.se).html()

    def __repr__(self) -> str:
        return reports.derived_report(self._records, self.estimate, self.se).text()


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


def _public(values: Doubles) -> Value:
    return read_only(values) if values.ndim else float(values)


def _as_values(result: object) -> Doubles:
    if result is None or callable(result):
        advice = "it returned None" if result is None else "call the method, as in lambda d: d.mean()"
        raise TypeError(f"the function must return numbers: {advice}")
    return as_doubles(result, "the function's result")
