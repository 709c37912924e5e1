"""Inference on any function of a fitted distribution."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import ArrayLike

from likecore._api import reports
from likecore._api.estimates import as_value
from likecore._base import display
from likecore._base.checks import require_choice
from likecore._base.display import Document
from likecore._base.frozen import read_only
from likecore._base.types import Data, Doubles, Indices, UserFunction, Value
from likecore._data.grids import broadcasts
from likecore._data.inputs import as_doubles
from likecore._data.labelling import Labelling
from likecore._engine.messages import require_estimates
from likecore._engine.records import Records
from likecore._engine.regularity import warn_if_irregular
from likecore._inference.derived.delta import Estimate, estimate_function
from likecore._inference.derived.ends import profile_ends
from likecore._inference.derived.function import PointFunction, as_values
from likecore._inference.derived.monotone import MonotoneMap, find_monotone_map
from likecore._inference.derived.rstar import modified_ends
from likecore._inference.derived.significance import FunctionMethod, function_test
from likecore._inference.intervals import SIDES, critical_value, refuse, wald_ends
from likecore._inference.sandwich import choose_method
from likecore._inference.significance.result import TestResult, labelled
from likecore._inference.significance.sides import Alternative
from likecore._models.covariates.regression import varying_parts
from likecore._models.layout import Layout
from likecore._models.model import Model, model_at, values_of, with_known, without_constants

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

FunctionInterval = Literal["profile", "rstar", "wald"]


class Derived(reports.Reported):
    """The result of `Fit.derive`, or of `Fits.derive`, whose arrays have the samples on their first axes. Immutable.

    Attributes
    ----------
    estimate : float or ndarray
        The function's value at the fit, or its limit where parameters run off. NaN if it depends on a parameter that
        the data cannot identify, or on the way to the limit.
    se : float or ndarray
        By the delta method, with parameters on an edge held fixed. NaN for a function of those alone, for a step
        function, and for one that depends on a kink, or more than negligibly on an end of the support.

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
    _function: PointFunction
    _found: Estimate
    _labelling: Labelling

    def __init__(
        self,
        records: Records,
        function: UserFunction,
        labels: ArrayLike | None = None,
        each: Mapping[str, Data] | None = None,
    ) -> None:
        if not callable(function):
            raise TypeError(f"derive takes a function, such as lambda d: d.mean(), not {display.brief(function)}")
        own = {name: _over_samples(records, name, values) for name, values in (each or {}).items()}
        models: Callable[[Doubles], Model]
        if records.rows.ndim == 1:
            if not records.ran_off:
                require_estimates(records, "distribution")
            models, numbered, point = records.model_at, False, records.point
        else:
            (models, numbered), first = _models_of_batch(records), _first_usable(records)
            if own and not numbered:
                models, numbered = partial(_without_number, models), True
            point = np.append(records.point[first], first) if numbered else records.point[first].ravel()
        labelling = records.labelling()
        if point.size:
            result = PointFunction(function, models, each=own).result_at(point)
            labelling = labelling.with_entries(as_values(result).shape, labels)
        elif labels is not None:  # no sample can show the function's shape
            labelling = labelling.with_entries(np.shape(labels), labels)
        at_points = PointFunction(function, models, labelling.own_shape, numbered=numbered, each=own)
        found = estimate_function(records, at_points)
        estimate, se = (as_value(read_only(records.shaped(each))) for each in (found.values, found.se))
        self.__dict__.update(estimate=estimate, se=se, _records=records, _function=at_points, _found=found)
        self.__dict__["_labelling"] = labelling

    def confint(
        self,
        level: float = 0.95,
        *,
        method: FunctionInterval | None = None,
        alternative: Alternative = "two-sided",
    ) -> tuple[Value, Value]:
        """A confidence interval, for each entry separately.

        Parameters
        ----------
        level : float
            The coverage.
        method : {"profile", "rstar", "wald"}, optional
            By default "profile", or for a robust fit "wald".
            The least and greatest values over the parameters that the likelihood-ratio test, with one degree of
            freedom, accepts and that are connected to the fit; those ends corrected by r*; or the estimate plus and
            minus z standard errors.
        alternative : {"two-sided", "less", "greater"}
            "less" gives an upper bound, and "greater" a lower one. The other end is infinite.

        Returns
        -------
        low, high : float or ndarray

        Warns
        -----
        FitWarning
            If an end cannot be established, and so is NaN, or if the search meets a higher maximum.
        ApproximationWarning
            Where an end of the profile interval stands in for r*'s, or r* breaks off short of its end.

        Examples
        --------
        >>> variance = lc.fit(lc.Normal(), lc.datasets.bottles()).derive(lambda d: d.var())
        >>> np.round(variance.confint(), 4)
        array([0.1485, 4.5935])
        """
        chosen = choose_method(self._records, method, "profile")
        require_choice(chosen, ("profile", "rstar", "wald"), "method")
        critical, sides, estimate = critical_value(level, alternative), SIDES[alternative], np.asarray(self.estimate)
        warn_if_irregular(self._records)
        is_irregular = self._records.shaped(self._found.rests_on_end)
        if chosen == "wald" or is_irregular.all():
            ends = wald_ends(estimate, np.asarray(self.se), critical, sides)
        elif self._records.layout.dimension:
            monotone, has_steps = self._monotone_map(), self._found.has_steps
            ends = profile_ends(self._records, self._function, critical, sides, monotone, has_steps=has_steps)
            if chosen == "rstar":
                ends = modified_ends(self._records, self._function, critical, ends)
            ends = {sign: self._records.shaped(each) for sign, each in ends.items()}
        else:
            ends = dict.fromkeys(sides, estimate)
        ends = refuse(ends, is_irregular)
        for sign in {-1, 1} - ends.keys():
            has_supremum = np.broadcast_to(self._records.shaped(self._records.has_supremum).T, estimate.T.shape).T
            ends[sign] = np.where(has_supremum, sign * np.inf, np.nan)
        return as_value(read_only(np.array(ends[-1]))), as_value(read_only(np.array(ends[1])))

    def test(
        self, value: ArrayLike, *, method: FunctionMethod | None = None, alternative: Alternative = "two-sided"
    ) -> TestResult[Value]:
        """Test that the function has this value, for each entry separately.

        Parameters
        ----------
        value : array_like
            It broadcasts to the shape of `estimate`.
        method : {"lr", "rstar", "wald"}, optional
            By default "lr", or for a robust fit "wald". Each rejects the values outside its interval from `confint`.
        alternative : {"two-sided", "less", "greater"}
            Where the function's true value lies if `value` is wrong.

        Returns
        -------
        TestResult

        Examples
        --------
        >>> variance = lc.fit(lc.Normal(), lc.datasets.bottles()).derive(lambda d: d.var())
        >>> variance.test(0.1)
        Likelihood-ratio test of value = 0.1: statistic 7.81581, df 1, p-value 0.005179 (chi-squared)
        """
        found, shape, null = self._found, np.shape(self.estimate), as_doubles(value, "the null value")
        if not broadcasts(null.shape, shape):
            raise ValueError(f"the null value has shape {null.shape}, which does not broadcast to {shape}")
        null = np.broadcast_to(null, shape).reshape(found.values.shape) if null.ndim else null
        estimates = refuse({0: found.values}, found.rests_on_end)[0]
        chosen = choose_method(self._records, method, "lr")
        monotone = self._monotone_map() if chosen != "wald" and self._records.layout.dimension else None
        result = function_test(self._records, self._function, estimates, found.se, null, chosen, alternative, monotone)
        return labelled(result, self._labelling)

    def summary(self, *, level: float = 0.95, method: FunctionInterval | None = None) -> reports.Summary:
        """Report each estimate with its standard error and interval, or for a batch the quantiles of the estimates.

        Parameters
        ----------
        level, method
            As for `confint`.

        Examples
        --------
        >>> lc.fit(lc.Normal(), lc.datasets.bottles()).derive(lambda d: d.var()).summary()
        Derived from Normal() fitted to 3 observations
        <BLANKLINE>
               estimate  std. error  95% low  95% high
        value     0.527       0.430    0.149     4.594
        <BLANKLINE>
        95% profile-likelihood intervals; standard errors by the delta method
        """
        if self._records.rows.ndim > 1:
            if level != 0.95 or method is not None:
                raise ValueError("the summary of a batch has no intervals; give level and method to to_frame()")
            return reports.summarize_derived_batch(self._records, self._labelling, self._found.values)
        chosen = choose_method(self._records, method, "profile")
        return reports.summarize_derived(self._records, self._labelling, self._columns(level, method), level, chosen)

    def to_frame(self, level: float = 0.95, *, method: FunctionInterval | None = None) -> "pd.DataFrame":
        """Tabulate ``estimate`` and ``se``, with the ends of `confint` as ``low`` and ``high``.

        A batch's rows are labelled as in `Fits.to_frame`. The entries of an array add a level, which has any ``labels``
        that `derive` was given.

        Examples
        --------
        >>> waits = lc.fit_many(lc.Exponential(), {"north": [1, 3, 8], "south": [10, 30]})
        >>> waits.derive(lambda d: d.median()).to_frame().round(1)
               estimate   se  low  high
        north       2.8  1.6  1.1  11.1
        south      13.9  9.8  4.5  83.4
        """
        return self._labelling.frame(self._columns(level, method))

    def to_xarray(self, level: float = 0.95, *, method: FunctionInterval | None = None) -> "xr.Dataset":
        """The columns of `to_frame` as variables, over the dimensions and coordinates that the samples had.

        Examples
        --------
        >>> import xarray as xr
        >>> rain = xr.DataArray([[1, 10], [3, 30]], dims=["year", "site"], coords={"site": ["dry", "wet"]})
        >>> fits, periods = lc.fit_many(lc.Exponential(), rain, dim="year"), xr.DataArray([10, 100], dims="period")
        >>> levels = fits.derive(lambda d: d.isf(1 / periods), labels=periods).to_xarray()
        >>> round(float(levels["estimate"].sel(site="wet", period=100)))
        92
        """
        return self._labelling.dataset(self._columns(level, method))

    def _columns(self, level: float, method: FunctionInterval | None) -> dict[str, Doubles]:
        columns = self.estimate, self.se, *self.confint(level, method=method)
        names = "estimate", "se", "low", "high"
        return {name: np.reshape(each, self._found.values.shape) for name, each in zip(names, columns, strict=True)}

    def _monotone_map(self) -> MonotoneMap | None:
        is_shared = not (self._function.numbered or self._records.layout.varying)  # by all the samples
        has_maximum = self._records.has_estimates.any()  # or else nothing has shown which parameters count
        labels = self._found.parameters if has_maximum else list(self._records.layout.estimands)
        if (len(labels) == 1 or not has_maximum) and is_shared and not self._function.shape:
            with suppress(Exception):  # the probes go far from the fit, where the function need not work
                return find_monotone_map(self._function, self._records.layout, labels)
        return None

    def _report(self) -> Document:
        return reports.derived_report(self._records, self._labelling, self.estimate, self.se)


def _first_usable(records: Records) -> Indices:
    """The first sample that has a maximum, or failing that a limit. Empty if there is neither."""
    return np.concatenate([np.flatnonzero(records.has_estimates), np.flatnonzero(records.ran_off)])[:1]


def _models_of_batch(records: Records) -> tuple[Callable[[Doubles], Model], bool]:
    """From points to distributions; and whether the points must be numbered, as samples differ in known constants."""
    model, samples, layout = records.model, records.samples, records.layout
    if not (samples.known and len(records.rows)) or varying_parts(model):
        return partial(model_at, model, layout), False
    bare, first = without_constants(model), samples.one(0).constants()
    shared, own = {}, {}
    for label, values in samples.constants().items():
        if values.ndim == 0 or (samples.offsets is None and (values == first[label]).all()):
            shared[label] = first[label]
        elif (each := samples.one_value_each(values)) is not None:
            own[label] = each
        elif values_of(bare).get(label) is not None:  # its default would pass unnoticed
            raise ValueError(f"{label} differs both within and between the samples, so use fits[i].derive")
    if model.specification.support.counts_trials and len(shared) + len(own) < len(first):  # its totals go together
        return partial(model_at, bare, layout), False
    if not own:
        return partial(model_at, with_known(bare, shared), layout), False
    return partial(_numbered_model, bare, layout, shared, own), True


def _over_samples(records: Records, name: str, values: Data) -> Doubles:
    grid = records.labelling().as_grid()
    return np.array(grid.flatten(grid.line_up(as_doubles(values, name), values, name)))


def _without_number(models: Callable[[Doubles], Model], points: Doubles) -> Model:
    return models(points[..., :-1])


def _numbered_model(
    model: Model, layout: Layout, shared: dict[str, Doubles], own: dict[str, Doubles], points: Doubles
) -> Model:
    samples = points[..., -1].astype(np.intp)
    known = shared | {label: values[samples] for label, values in own.items()}
    return with_known(model_at(model, layout, points[..., :-1]), known)
