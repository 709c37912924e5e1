"""What each estimate is judged against: its true value and the Cramer-Rao bound."""

import math
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from likecore._base.parallel import Stop
from likecore._base.types import Doubles, UserFunction
from likecore._inference.derived.delta import delta_method
from likecore._models.composed.mixture import as_fitted, components_of
from likecore._models.covariates.regression import family_of
from likecore._models.model import Model, layout_of
from likecore._models.nesting import names_agree, rewritten
from likecore._studies.estimands import Estimand, value_of
from likecore._studies.fitted import FittedModel
from likecore._studies.information import sample_information
from likecore._studies.results import Results
from likecore._studies.scenarios import Scenario

_INSIDE = 2.0**-20  # the standard errors by which a true value leaves its edge, so that it has two sides


class Truth(NamedTuple):
    value: float
    cramer_rao: float
    unit: float  # errors are summed in this power of 2, so that fourth powers stay in range

    @property
    def centre(self) -> float:
        return self.value if math.isfinite(self.value) else 0.0


def truths_of(
    trial: Results, fitted: FittedModel | None, scenario: Scenario, functions: Mapping[str, UserFunction], stop: Stop
) -> dict[str, Truth]:
    """For the analysis that found `trial`, which is `fitted` if it fits a model."""
    truth, bounds = scenario.truth, {}
    if truth is None:
        values = _numbers(scenario.values)
    else:
        if fitted and len(components_of(fitted.model)) == len(components_of(truth)):
            truth = as_fitted(fitted.model, truth)
        values = _parameters_as_in(fitted.model, truth) if fitted else _parameters(truth)
        values |= {name: np.array(value_of(name, function, truth)) for name, function in functions.items()}
        if fitted and _contains(fitted, truth):
            bounds = _bounds(fitted.model, truth, scenario, functions, stop)
        elif scenario.generator and truth == scenario.truth:  # or else it numbers the components differently
            bounds = _bounds(scenario.generator, truth, scenario, functions, stop)
    slots = fitted.layout.slots if fitted else {}
    numbers = {
        name + (f"[{','.join(map(str, index))}]" if index else ""): float(value)
        for name, each in values.items()
        if np.shape(slots.get(name, each)) == each.shape  # a vector of another length is another parameter
        for index, value in np.ndenumerate(each)
    }
    truths = {}
    for name in trial.estimands:
        value, bound = numbers.get(name, math.nan), bounds.get(name, math.nan) if name in numbers else math.nan
        seen = abs(trial.estimates.get(name, np.zeros(0)))
        sizes = [math.sqrt(max(bound, 0)), abs(value), *np.sort(seen)[::-1], *map(abs, numbers.values()), 1]
        size = next(each for each in sizes if 1e-300 < each < 1e300)
        truths[name] = Truth(value, bound, math.ldexp(1, math.frexp(size)[1]))
    return truths


def _parameters(truth: Model) -> dict[str, Doubles]:
    layout = layout_of(truth)
    return {name: np.array(layout.given)[slots] for name, slots in layout.slots.items()}


def _parameters_as_in(model: Model, truth: Model) -> dict[str, Doubles]:
    """The true values of the fitted model's parameters, where they have any."""
    values = _parameters(truth) if names_agree(model, truth) else {}
    family = family_of(truth)
    special_case = None if components_of(family) else rewritten(family, family_of(model))
    if special_case is None or special_case is family:
        return values
    return values | {name: np.array(value) for name, value in special_case.parameters.items() if value is not None}


def _numbers(values: Mapping[str, object]) -> dict[str, Doubles]:
    """The grid's values that can be true values."""
    arrays = {name: np.array(value, dtype=object) for name, value in values.items()}
    numeric = (int, float, np.number)
    return {name: each.astype(float) for name, each in arrays.items() if all(isinstance(x, numeric) for x in each.flat)}


def _contains(fitted: FittedModel, truth: Model) -> bool:
    given = np.array(fitted.layout.given)
    return fitted.has_family_of(truth) and bool(np.all(np.isnan(given) | (given == layout_of(truth).given)))


def _bounds(
    model: Model, truth: Model, scenario: Scenario, functions: Mapping[str, UserFunction], stop: Stop
) -> dict[str, float]:
    """With the parameters that `model` leaves free. NaN where the information is not known."""
    own = layout_of(truth)
    layout, point = layout_of(model, own.event_shape), np.array(own.given)
    if not layout.free:
        return {}
    information = sample_information(truth, scenario.nobs, scenario.design.censoring if scenario.design else None)
    covariance = layout.covariance_bound(information, point)
    bounds = {label: float(covariance[slot, slot]) for label, slot in layout.estimands.items()}
    if np.isfinite(covariance).all():
        errors, inwards = np.sqrt(np.diag(covariance)), 1 * (point == layout.edges(-1)) - (point == layout.edges(1))
        arrays = (point + _INSIDE * inwards * errors)[None], errors[None], covariance[None]
        for name, function in functions.items():
            at = partial(Estimand(name, function, truth, layout).at, stop=stop)
            [error] = delta_method(at, layout, *arrays, np.zeros((1, len(point)), dtype=bool), thorough=True)[1]
            if error > 0 and math.isfinite(at(point[None])[0]):
                bounds[name] = float(error**2)
    return bounds
