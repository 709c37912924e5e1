"""Turns ``"y ~ x"`` into the observations and the predictors that it stands for."""

from collections.abc import Mapping

import numpy as np

from likecore._base.checks import require_all
from likecore._base.types import Data, Frame
from likecore._data.formulas.parsing import sides_of
from likecore._data.formulas.response import Response, is_call, read_response
from likecore._data.inputs import are_names, as_doubles, column, visible_names
from likecore._engine.arguments import Arguments
from likecore._engine.shorthands import explained, spelt_out
from likecore._models.covariates.building import by_parameter
from likecore._models.covariates.regression import require_family
from likecore._models.model import Model, require_model, values_of
from likecore._models.specification import Role


def with_response(model: Model, given: Arguments) -> tuple[Model, Arguments]:
    """With formulas and links by parameter. The model changes if the response gives its trials."""
    if isinstance(given.predictors, str) or isinstance(given.links, str):
        predictors, links = spelt_out(given.predictors, [model], "predictors"), spelt_out(given.links, [model], "links")
        given = given._replace(predictors=predictors, links=links)
    text, data = given.x, given.data
    if not isinstance(text, str) or (data is not None and text in visible_names(data)):
        return model, given
    if (sides := sides_of(text)) is None:
        return _with_left_side(require_model(model), given, text) if is_call(text) else (model, given)
    require_family(require_model(model))
    left, right = sides
    if not (left and right):
        raise ValueError(f"{text!r} needs a response left of ~ and terms right of it, as in 'y ~ x' or 'y ~ 1'")
    predictors, names = by_parameter(given.predictors), explained(model)
    for name in names:
        if predictors.get(name) is not None:
            raise ValueError(f"{text!r} is the formula of {name}, so predictors cannot give it another")
    offset = given.offset
    if offset is not None and len(names) == 1 and not isinstance(offset, Mapping):
        offset = {names[0]: offset}
    predictors |= dict.fromkeys(names, right)
    return _with_left_side(model, given._replace(predictors=predictors, offset=offset), left)


def _with_left_side(model: Model, given: Arguments, text: str) -> tuple[Model, Arguments]:
    response = read_response(text, given.data, given.freq_weights)
    model, x = _observations(model, response, given.data)
    return model, given._replace(x=x, taken=response.variables, called=f"the response {text!r}")


def _observations(model: Model, response: Response, data: Frame) -> tuple[Model, Data]:
    values, labels = response.values, response.labels
    if len(values) == 1:
        return model, values[0]
    specification = model.specification
    if specification.support.ndim and are_names(values):
        return model, values
    trials = specification.constants_with(Role.TRIALS)
    are_outcomes = len(values) == 2 and len(trials) == 1 and values_of(model)[trials[0]] is None
    if not (specification.support.ndim or are_outcomes):
        cure = f"for their sum, write I({' + '.join(labels)})" if response.is_sum else "give one"
        if trials:
            cure += f"; for successes and failures, give two and leave out {trials[0]}"
        raise ValueError(f"{model!r} takes one response, but the formula has {len(values)} columns; {cure}")
    columns = [as_doubles(column(each, data, label), label) for each, label in zip(values, labels, strict=True)]
    if specification.support.ndim:
        import pandas as pd

        return model, pd.DataFrame(
            np.column_stack(columns), data.index if hasattr(type(data), "iloc") else None, labels
        )
    for each, label in zip(columns, labels, strict=True):
        require_all(~(each < 0), each, label, "at least 0")
    return model.fix(**{trials[0]: columns[0] + columns[1]}), values[0]
