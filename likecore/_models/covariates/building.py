"""Makes a `Regression` from a model and the options of a fit."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from likecore._base.frozen import read_only
from likecore._data.designs import from_formula, from_matrix
from likecore._data.inputs import Doubles, suggestion
from likecore._models.covariates.parts import EXPOSURE, Part, column_label, offset_label, read_exposure, read_offset
from likecore._models.covariates.regression import Regression
from likecore._models.distribution import Distribution


def with_covariates(
    model: Any,
    predictors: Mapping[str, Any] | None,
    offset: Any,
    exposure: Any,
    data: Any,
    rows: int = 1,
    usable: NDArray[np.bool_] | None = None,
    omit_missing: bool = False,
) -> Regression:
    """`rows` and `usable` describe the response, where there is one."""
    designs = by_parameter(predictors)
    _require_scalar_parameters(model)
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
    for name in model._parameters:
        design, terms = designs.get(name, "1" if name in offsets else None), None
        matrix: Doubles = np.empty(0)
        if isinstance(design, str):
            terms, matrix = from_formula(name, design, data, rows, usable, omit_missing)
        elif design is not None:
            terms, matrix = from_matrix(name, design)
        parts[name] = Part(terms, _source(offsets.get(name)), _source(exposure) if name == scaled else None)
        columns |= zip(map(column_label, parts[name].coefficients(name)), read_only(matrix), strict=True)
    ordered = {label: columns[label] for name, part in parts.items() for label in part.columns(name)}
    return Regression(model, parts, ordered, {})


def by_parameter(predictors: Any) -> dict[str, Any]:
    if predictors is not None and not isinstance(predictors, Mapping):
        raise TypeError("predictors must map a parameter to its formula or design, as in {'mu': '~ age'}")
    return dict(predictors or {})


def _require_scalar_parameters(model: Any) -> None:
    if isinstance(model, Distribution) and (shape := model._event_shape()) is not None:
        _, slots, groups = model._structure(shape)
        if not groups and not any(map(np.ndim, slots.values())):
            return
    raise ValueError(f"covariates go on scalar parameters, so {model!r} cannot take them")


def _offsets(model: Any, offset: Any, designs: Mapping[str, Any]) -> dict[str, Any]:
    if offset is None or isinstance(offset, Mapping):
        return dict(offset or {})
    name = next(iter(designs)) if len(designs) == 1 else model._mean_parameter()
    if name is None:
        raise ValueError(f"name the parameter of {model!r} that has the offset, as in offset={{'name': values}}")
    return {name: offset}


def _scaled_parameter(model: Any) -> str:
    name = model._mean_parameter()
    if name is None or model._parameters[name].high < math.inf:
        raise ValueError(
            f"exposure multiplies a mean, and no parameter of {model!r} scales it; use offset= on a link scale"
        )
    return str(name)


def _source(values: Any) -> str | bool | None:
    return values if values is None or isinstance(values, str) else True
