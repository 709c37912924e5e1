"""Reads the known columns of rows that were not fitted."""

from collections.abc import Mapping

import numpy as np

from likecore._base.checks import require_all, require_one_length
from likecore._base.types import Data, Doubles, Frame
from likecore._data.alignment import require_one_order, row_indexes
from likecore._data.inputs import Ragged, column
from likecore._models.categorical import spread_designs
from likecore._models.covariates.parts import CLUSTER, Part, read_exposure, read_offset
from likecore._models.model import Model, constants_of
from likecore._models.specification import Role


def new_columns(
    family: Model,
    parts: Mapping[str, Part],
    data: Frame,
    predictors: Mapping[str, Data] | None,
    offset: Data,
    exposure: Data,
) -> dict[str, Doubles]:
    """The covariates, offsets, exposure and clusters that these parts need, by label."""
    matrices = spread_designs(family, predictors or {})
    offsets = _by_parameter(offset, parts)
    has_rows = data is not None or exposure is not None or bool(matrices or offsets)
    require_one_order(row_indexes({"data": data, "predictors": matrices, "offset": offset, "exposure": exposure}))
    for name in matrices:
        if name not in parts or parts[name].terms is None:
            raise ValueError(f"{name} was fitted without predictors")
    if exposure is not None and all(part.exposure is None for part in parts.values()):
        raise ValueError("the model was fitted without exposure")
    columns: dict[str, Doubles] = {}
    for name, part in parts.items():
        arrays = list(part.terms.apply(name, data, matrices.get(name))) if part.terms else []
        if part.offset is not None:
            arrays.append(read_offset(part.offset.again(offsets.get(name), data, has_rows, "offset", 0), data))
        if part.exposure is not None:
            arrays.append(read_exposure(part.exposure.again(exposure, data, has_rows, "exposure", 1), data))
        columns |= zip(part.columns(name), arrays, strict=True)
        if part.grouping is not None:
            columns[CLUSTER] = part.grouping.codes_in(data)
    _require_complete(columns)
    return columns


def new_constants(model: Model, data: Frame) -> dict[str, Data]:
    """The model's known constants, such as trials, each a number or a column of `data`."""
    constants = constants_of(model)
    trials = model.specification.columns_with(Role.TRIALS, constants)
    for name, value in constants.items():
        if isinstance(value, Ragged) or np.ndim(value):
            raise ValueError(
                f"{name} has a value for each fitted row, and none for new rows; "
                f"fit with {name} as the name of a column, which the new data also have"
                + (", or give predict trials=, as 1 for a probability" if name in trials else "")
            )
    return {name: column(value, data, name) for name, value in constants.items()}


def _by_parameter(offset: Data, parts: Mapping[str, Part]) -> dict[str, Data]:
    if offset is None:
        return {}
    shifted = [name for name, part in parts.items() if part.offset is not None]
    if not isinstance(offset, Mapping):
        if len(shifted) != 1:
            raise ValueError(f"the model was fitted with {len(shifted)} offsets, so it cannot take one unnamed")
        return {shifted[0]: offset}
    for name in offset.keys() - shifted:
        raise ValueError(f"{name} was fitted without an offset")
    return dict(offset)


def _require_complete(columns: Mapping[str, Doubles]) -> None:
    require_one_length({label: values.shape[-1] for label, values in columns.items() if values.size > 1})
    for label, values in columns.items():
        require_all(~np.isnan(values), values, label, "known")
