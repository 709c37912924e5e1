"""Makes a `Regression` from a model and the options of a fit."""

import math
from collections.abc import Mapping

import numpy as np

from likecore._base.checks import suggestion
from likecore._base.frozen import read_only
from likecore._base.types import Data, Doubles, Frame, Mask
from likecore._data.designs import from_formula, from_matrix
from likecore._models.covariates.parts import EXPOSURE, Part, column_label, offset_label, read_exposure, read_offset
from likecore._models.covariates.regression import Regression
from likecore._models.distribution import Distribution
from likecore._models.model import Model, event_shape_of
from likecore._models.specification import Role, Specification

_MULTIPLIED = Role.MEAN, Role.LOCATION, Role.SCALE


def with_covariates(
    model: Model,
    predictors: Mapping[str, Data] | None,
    offset: Data,
    exposure: Data,
    data: Frame,
    rows: int = 1,
    usable: Mask | None = None,
    omit_missing: bool = False,
) -> Regression:
    """`rows` and `usable` describe the response, where there is one."""
    designs = by_parameter(predictors)
    family = _as_row_family(model)
    offsets = _offsets(model, offset, designs)
    for name in (*designs, *offsets):
        if name not in model.free:
            raise ValueError(
                f"{model!r} has no free parameter {name!r} to take covariates; {suggestion(name, model.free)}"
            )
    columns = {offset_label(name): read_offset(values, data) for name, values in offsets.items()}
    scaled = None
    if exposure is not None:
        scaled, columns[EXPOSURE] = _scaled_parameter(model), read_exposure(exposure, data)
    for label, values in columns.items():
        if omit_missing and usable is not None and values.shape == usable.shape:
            usable = usable & ~np.isnan(values)
        if values.ndim == 0:
            columns[label] = np.full(rows, values)
    parts = {}
    for name in model.specification.domains:
        design, terms = designs.get(name, "1" if name in offsets else None), None
        matrix: Doubles = np.empty(0)
        if isinstance(design, str):
            terms, matrix = from_formula(name, design, data, rows, usable, omit_missing)
        elif design is not None:
            terms, matrix = from_matrix(name, design)
        parts[name] = Part(terms, _source(offsets.get(name)), _source(exposure) if name == scaled else None)
        columns |= zip(map(column_label, parts[name].coefficients(name)), read_only(matrix), strict=True)
    ordered = {label: columns[label] for name, part in parts.items() for label in part.columns(name)}
    return Regression(family, parts, ordered, {})


def by_parameter(predictors: Data) -> dict[str, Data]:
    if predictors is not None and not isinstance(predictors, Mapping):
        raise TypeError("predictors must map a parameter to its formula or design, as in {'mu': '~ age'}")
    return dict(predictors or {})


def _as_row_family(model: Model) -> Distribution:
    if model.specification.opaque:
        raise ValueError("a family with trace=False cannot take covariates")
    if isinstance(model, Distribution) and (shape := event_shape_of(model)) is not None:
        layout = model.specification.layout(shape)
        if not layout.groups and all(isinstance(slot, int) for slot in layout.slots.values()):
            return model
    raise ValueError(f"covariates go on scalar parameters, so {model!r} cannot take them")


def _offsets(model: Model, offset: Data, designs: Mapping[str, Data]) -> dict[str, Data]:
    if offset is None or isinstance(offset, Mapping):
        return dict(offset or {})
    if len(designs) == 1:
        return dict.fromkeys(designs, offset)
    specification = model.specification
    names = specification.leading_parameters or tuple(specification.domains)
    if len(names) > 1 or specification.roles.get(names[0]) is Role.RATE:
        raise ValueError(f"name the parameter of {model!r} that has the offset, as in offset={{'name': values}}")
    return {names[0]: offset}


def _scaled_parameter(model: Model) -> str:
    specification = model.specification
    if EXPOSURE in specification.constant_names:
        raise ValueError(f"{model!r} has a constant named {EXPOSURE}, so it cannot also take exposure=; rename it")
    match specification.leading_parameters:
        case [name] if specification.roles[name] in _MULTIPLIED and specification.domains[name].high == math.inf:
            return name
    cure = "use offset= on a link scale"
    if not _is_declared_by_user(specification):
        raise ValueError(f"exposure multiplies a mean, and no parameter of {model!r} scales it; {cure}")
    raise ValueError(
        f"exposure multiplies a mean, and no single parameter of {model!r} was found to scale it; "
        f"declare one, as in roles={{'name': 'mean'}}, or {cure}"
    )


def _is_declared_by_user(specification: Specification) -> bool:
    return specification.identity is not None or any(map(_is_declared_by_user, specification.parts))


def _source(values: Data) -> str | bool | None:
    return values if values is None or isinstance(values, str) else True
