"""Functions of the distribution, evaluated for a whole chunk at once."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from likecore._base.parallel import Stop
from likecore._base.types import Doubles, UserFunction
from likecore._engine.records import Records
from likecore._inference.derived.delta import estimate_function
from likecore._inference.derived.function import PointFunction, as_values
from likecore._models.layout import Layout
from likecore._models.model import Model, model_at
from likecore._models.specification import Composition


def _one_number(function: UserFunction, model: Model) -> Doubles:
    """``d.given`` has an axis of rows, even if there is only one."""
    values = as_values(function(model))
    return values.reshape(()) if values.shape == (1,) else values


def value_of(name: str, function: UserFunction, model: Model) -> float:
    """For the checks that come before any work."""
    try:
        value = _one_number(function, model)
    except Exception as error:
        text = f"the estimand {name!r} fails on {model!r}: {error!r}"
        if model.specification.composition is Composition.REGRESSION:
            text += "; with covariates or exposure, take a distribution from d.given(...)"
        raise ValueError(text) from error
    if value.ndim:
        raise ValueError(f"the estimand {name!r} must be one number, but has shape {value.shape} on {model!r}")
    return float(value)


@dataclass(frozen=True)
class Estimand:
    """A user's function, applied to one model. Points are rows of the core's flat vectors."""

    name: str
    function: UserFunction
    model: Model
    layout: Layout

    def require_working(self, point: Doubles) -> None:
        try:
            value_of(self.name, self.function, model_at(self.model, self.layout, point))
        except ValueError as error:
            if not isinstance(error.__cause__, ArithmeticError):  # which a fit on an edge may well cause
                raise

    def at_points(self, stop: Stop) -> PointFunction:
        return PointFunction(partial(_one_number, self.function), partial(model_at, self.model, self.layout), stop=stop)

    def estimate(self, records: Records, stop: Stop) -> tuple[Doubles, Doubles]:
        estimates, errors, *_ = estimate_function(records, self.at_points(stop))
        errors[errors == 0] = np.nan  # a step function has none, however far the fit is from its next step
        return estimates, errors

    def require_slope(self, records: Records, stop: Stop) -> None:
        """Without one, each replicate's profile interval would take a search of seconds."""
        estimates, errors = self.estimate(records, stop)
        is_regular = np.isfinite(estimates) & ~np.isnan(records.errors).any(axis=1)
        if is_regular.any() and np.isnan(errors[is_regular]).all():
            raise ValueError(
                f"a sweep has profile intervals for a step function only if it is monotone in one scalar parameter, "
                f"and {self.name!r} is not for {self.model!r}; use intervals=('wald',), or a smooth estimand"
            )
