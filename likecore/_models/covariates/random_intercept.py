"""A regression's random intercept, which ties the rows of each cluster."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from likecore._base.types import Doubles, Value
from likecore._data.formulas.groupings import Grouping
from likecore._models.covariates.links import Link
from likecore._models.covariates.parts import CLUSTER, Part, offset_label
from likecore._models.covariates.regression import (
    Regression,
    all_parts,
    columns_of,
    varying_parts,
)
from likecore._models.distribution import Distribution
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


def require_room_for_effects(family: Distribution, name: str, part: Part) -> None:
    specification = family.specification
    if specification.support.ndim:
        raise ValueError(f"a random intercept is for models of one variable, not {family!r}")
    if Link(specification.domains[name], part.link).has_walls:
        raise ValueError(
            f"under the {part.link} link a normal effect would take {name} out of its range; use a link that covers it"
        )
    if name in specification.support.lower + specification.support.upper:
        raise ValueError(f"{name} is an end of the support, where the density jumps, so it takes no random intercept")
    if specification.jumps_at_ends:
        for end in sorted({*specification.support.lower, *specification.support.upper}.intersection(family.free)):
            raise ValueError(
                f"{end} is an end of the support, where the density jumps, so beside a random intercept it must be "
                "fixed; its estimate is the observation at that end"
            )


def require_shared_effects(family: Distribution, parts: Mapping[str, Part], name: str, codes: Doubles) -> None:
    """The sum of a normal effect and a normal error is one normal error."""
    if family.specification.normal_errors is None:
        return
    mean, deviation = family.specification.normal_errors
    if name != mean or deviation not in family.free:
        return
    is_plain = parts[deviation].terms is None and parts[name].link in (None, "identity")
    if is_plain and np.bincount(codes[codes >= 0].astype(np.intp), minlength=1).max() == 1:
        raise ValueError(
            f"each cluster has one row, so the random intercept cannot be told from {deviation}; "
            f"leave it out, or fix {deviation}"
        )
