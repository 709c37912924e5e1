"""The specification of a regression, made from that of its rows' model."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from _likecore.criteria.clustered import Clustered
from _likecore.model.family import Family
from _likecore.regression import regression
from likecore._base.types import Shape
from likecore._data.blocks import Block
from likecore._models.covariates.links import LinkName
from likecore._models.covariates.parts import Part
from likecore._models.domains import NONNEGATIVE, REAL
from likecore._models.layout import Arrangement
from likecore._models.model import Model, event_shape_of
from likecore._models.specification import Composition, Parameter, Specification

_NODES = 16  # as many as a cluster usually takes


class _Predictor(NamedTuple):
    """All that the specification needs of one parameter's `Part`. It can key a cache, which a part cannot."""

    coefficients: tuple[str, ...]
    blocks: tuple[Block, ...]
    has_offset: bool
    has_exposure: bool
    link: LinkName | None
    deviation: str | None


def specify(model: Model, parts: Mapping[str, Part]) -> Specification:
    predictors = tuple(
        _Predictor(
            tuple(part.coefficients(name)),
            part.blocks,
            part.offset is not None,
            part.exposure is not None,
            part.link,
            part.deviation(name),
        )
        for name, part in parts.items()
    )
    return _specify(model.specification, event_shape_of(model), predictors)


@lru_cache(maxsize=64)
def _specify(inner: Specification, shape: Shape | None, predictors: tuple[_Predictor, ...]) -> Specification:
    parameters: list[Parameter] = []
    constant = list(inner.constant_names)
    for parameter, each in zip(inner.parameters, predictors, strict=True):
        parameters += [Parameter(name, REAL) for name in each.coefficients] or [parameter]
        if not (each.coefficients or each.has_offset or each.has_exposure):
            constant.append(parameter.name)
    parameters += [Parameter(each.deviation, NONNEGATIVE, regular_edges=(0,)) for each in predictors if each.deviation]

    # The core has a slot for each number, and the cuts are several numbers.
    designs: list[tuple[tuple[Block, ...], bool, bool]] = []
    links: dict[int, LinkName] = {}
    random_slots: list[int] = []
    for each, slots in zip(predictors, inner.layout(shape or ()).slots.values(), strict=True):
        if each.link:
            links[len(designs)] = each.link
        if each.deviation:
            random_slots.append(len(designs))
        designs += [(each.blocks, each.has_offset, each.has_exposure)] * np.size(slots)

    def kernel(family: Family) -> Family:
        fixed = regression.Regression(family, designs, links)
        return Clustered(fixed, *random_slots) if random_slots else fixed

    enclosed = inner.enclosed(Composition.REGRESSION)
    return replace(
        enclosed,
        name="Regression",
        parameters=tuple(parameters),
        support=inner.support.bounded_only_by(constant)._replace(shape=shape),
        kernel=kernel,
        row_cost=enclosed.row_cost * (_NODES if random_slots else 1),
        arrange=partial(_arrange, inner, parameters) if inner.has_levels and inner.arrange else None,
        no_mle=inner.no_mle if inner.has_levels else None,
        find_roles=None,
    )


def _arrange(inner: Specification, parameters: list[Parameter]) -> Arrangement:
    """The inner family's one vector comes first, and keeps its slots."""
    first, *others = (each.name for each in parameters)
    vector = inner.layout().slots[first]
    return Arrangement({first: vector, **{name: slot for slot, name in enumerate(others, np.size(vector))}})
