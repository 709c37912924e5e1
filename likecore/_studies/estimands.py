"""Functions of the distribution, evaluated for a whole chunk at once."""

import math
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

from likecore._base.parallel import Stop
from likecore._base.types import Doubles, UserFunction
from likecore._data.inputs import as_doubles
from likecore._engine.records import Records
from likecore._inference.derived.delta import estimate_function
from likecore._models.layout import Layout
from likecore._models.model import Model, model_at
from likecore._models.specification import Composition


def value_of(name: str, function: UserFunction, model: Model) -> float:
    """For the checks that come before any work."""
    try:
        value = as_doubles(function(model), "its result")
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

    def estimate(self, records: Records, stop: Stop) -> tuple[Doubles, Doubles]:
        estimates, errors = estimate_function(records, partial(self.at, stop=stop))
        errors[errors == 0] = np.nan  # a step function has none, however far the fit is from its next step
        return estimates, errors

    def at(self, points: Doubles, stop: Stop) -> Doubles:
        """In one call where the function broadcasts, which ``d.p[0]`` does not, and otherwise one by one."""
        # With more points than slots, a vector of parameters cannot pass for the answer.
        if len(points) > points.shape[1]:
            with suppress(Exception):  # a real fault comes up again below
                values = as_doubles(self.function(model_at(self.model, self.layout, points)), self.name)
                ends = np.array([self._at_one(points[0]), self._at_one(points[-1])])
                agree = np.isclose(values[[0, -1]], ends, 1e-9, 0) | np.isnan(ends)
                if values.shape == (len(points),) and agree.all():
                    return values
        values = np.empty(len(points))
        for row, point in enumerate(points):
            stop.check()
            values[row] = self._at_one(point)
        return values

    def _at_one(self, point: Doubles) -> float:
        try:
            return float(self.function(model_at(self.model, self.layout, point)))
        except (ArithmeticError, ValueError):
            return math.nan
