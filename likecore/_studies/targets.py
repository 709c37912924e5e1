"""What each estimate is judged against: its true value and the Cramer-Rao bound."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from likecore._base.parallel import Stop
from likecore._models.composed.mixture import Mixture
from likecore._models.covariates.regression import family_of
from likecore._models.layout import Layout, invert_information
from likecore._models.model import Model
from likecore._models.nesting import names_agree, rewritten
from likecore._studies.estimands import Estimand, value_of
from likecore._studies.findings import Findings
from likecore._studies.information import sample_information
from likecore._studies.scenarios import Scenario


class Target(NamedTuple):
    truth: float
    cramer_rao: float
    unit: float  # errors are summed in this power of 2, so that fourth powers stay in range

    @property
    def centre(self) -> float:
        return self.truth if math.isfinite(self.truth) else 0.0


def targets_of(
    trial: Findings, fitted: Layout | None, model: Any, scenario: Scenario, generator: Any, functions: Any, stop: Stop
) -> dict[str, Target]:
    """For the analysis that found `trial`, by fitting `model` with the layout `fitted` or in some other way."""
    truth, bounds = scenario.truth, {}
    if truth is None:
        values = _numbers(scenario.values)
    else:
        if fitted is not None and _components(model) == _components(truth):
            truth = model._as_fitted(truth)
        own = truth._layout(truth._event_shape() or ())
        values = _parameters(truth) if fitted is None else _parameters_as_in(model, truth)
        values |= {name: np.array(value_of(name, function, truth)) for name, function in functions.items()}
        if fitted is not None and _contains(model, fitted, truth, own):
            bounds = _bounds(model, truth, scenario, functions, stop)
        elif truth == scenario.truth:  # or else the generator numbers the components differently
            bounds = _bounds(generator, truth, scenario, functions, stop)
    if fitted is not None:  # a vector of another length is another parameter
        values = {name: each for name, each in values.items() if np.shape(fitted.slots.get(name, each)) == each.shape}
    truths = {
        name + (f"[{','.join(map(str, index))}]" if index else ""): float(value)
        for name, each in values.items()
        for index, value in np.ndenumerate(each)
    }
    targets = {}
    for name in trial.estimands:
        value, bound = truths.get(name, math.nan), bounds.get(name, math.nan) if name in truths else math.nan
        seen = abs(trial.estimates.get(name, np.zeros(0)))
        sizes = [math.sqrt(max(bound, 0)), abs(value), *np.sort(seen)[::-1], *map(abs, truths.values()), 1]
        size = next(each for each in sizes if 1e-300 < each < 1e300)
        targets[name] = Target(value, bound, math.ldexp(1, math.frexp(size)[1]))
    return targets


def same_family(model: Model, truth: Model) -> bool:
    """Whether they differ only in their parameters, and not in their known constants."""
    return model.fix(**dict.fromkeys(model._parameters)) == truth.fix(**dict.fromkeys(truth._parameters))


def _parameters(truth: Model) -> dict[str, Any]:
    layout = truth._layout(truth._event_shape() or ())
    return {name: np.array(layout.given)[slots] for name, slots in layout.slots.items()}


def _parameters_as_in(model: Model, truth: Model) -> dict[str, Any]:
    """The true values of the fitted model's parameters, where they have any."""
    values = _parameters(truth) if names_agree(model, truth) else {}
    family = family_of(truth)
    special_case = None if isinstance(family, Mixture) else rewritten(family, family_of(model))
    if special_case is None or special_case is family:
        return values
    implied = {name: special_case._values[name] for name in special_case._parameters}
    return values | {name: np.array(value) for name, value in implied.items() if value is not None}


def _numbers(values: dict[str, Any]) -> dict[str, Any]:
    """The grid's values that can be true values."""
    arrays = {name: np.array(value, dtype=object) for name, value in values.items()}
    numeric = (int, float, np.number)
    return {name: each.astype(float) for name, each in arrays.items() if all(isinstance(x, numeric) for x in each.flat)}


def _components(model: Model) -> int:
    return len(getattr(model, "components", ()))


def _contains(model: Model, fitted: Layout, truth: Model, own: Layout) -> bool:
    given = np.array(fitted.given)
    return same_family(model, truth) and bool(np.all(np.isnan(given) | (given == own.given)))


def _bounds(model: Any, truth: Any, scenario: Scenario, functions: Any, stop: Stop) -> dict[str, float]:
    """With the parameters that `model` leaves free. NaN where the information is not known."""
    shape = truth._event_shape() or ()
    layout, point = model._layout(shape), np.array(truth._layout(shape).given)
    if not layout.free:
        return {}
    information = sample_information(truth, scenario.nobs, scenario.design.censoring if scenario.design else None)
    bounds = dict(zip(layout.estimands, layout.variance_bounds(information, point).tolist(), strict=True))
    if functions:
        spread = layout.constrain(np.eye(len(point)), -1)
        covariance = spread @ invert_information(layout.constrain(layout.constrain(information, 0), 1)) @ spread.T
        errors, identified = np.sqrt(np.diag(covariance))[None], np.zeros((1, len(point)), dtype=bool)
        whole = replace(layout, free=tuple(layout.slots))
        for name, function in functions.items():
            estimand = Estimand(name, function, truth, whole)
            error = estimand.delta_method(point[None], identified, errors, covariance[None], stop)[1][0]
            bounds[name] = float(error**2) if np.isfinite(covariance).all() else math.nan
    return bounds
