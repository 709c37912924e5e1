"""A regression's random intercept, which ties the rows of each cluster."""

from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from likecore._base.types import Value
from likecore._data.formulas.groupings import Grouping
from likecore._models.covariates.parts import CLUSTER, offset_label
from likecore._models.covariates.regression import (
    Regression,
    all_parts,
    columns_of,
    varying_parts,
)
from likecore._models.model import Model, values_of

_Model = TypeVar("_Model", bound=Model)


class RandomIntercept(NamedTuple):
    parameter: str  # of each row's model
    deviation: str  # the name of its standard deviation
    grouping: Grouping


def random_intercept_of(model: Model) -> RandomIntercept | None:
    for name, part in varying_parts(model).items():
        if part.grouping is not None:
            return RandomIntercept(name, str(part.deviation(name)), part.grouping)
    return None


def with_effects(model: _Model, effects: Value) -> _Model:
    """The model without its random intercept, whose rows have these values of it in their offset."""
    if not (isinstance(model, Regression) and (intercept := random_intercept_of(model))):
        return model
    name = intercept.parameter
    columns = {label: each for label, each in columns_of(model).items() if label != CLUSTER}
    columns[offset_label(name)] = columns.get(offset_label(name), 0) + np.asarray(effects, dtype=np.float64)
    parts = dict(all_parts(model))
    parts[name] = replace(parts[name], grouping=None)
    return type(model)(model.model, parts, columns, values_of(model))


def require_independent_rows(model: Model, purpose: str, cure: str) -> None:
    if intercept := random_intercept_of(model):
        raise ValueError(f"{purpose} needs independent rows, but (1 | {intercept.grouping.name}) ties them; {cure}")
