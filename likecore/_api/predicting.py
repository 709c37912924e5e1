"""The rows that `Fit.predict` is asked about, and its tables of intervals."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal, TypeAlias, get_args

import numpy as np

from likecore._base.checks import require_choice
from likecore._base.types import Data, Frame
from likecore._data.designs import as_new_data
from likecore._data.inputs import column
from likecore._engine.messages import require_height
from likecore._engine.records import Records
from likecore._inference.bands import central_range, mean_interval
from likecore._inference.prediction import predict_mean
from likecore._models.categorical import levels_of
from likecore._models.covariates.regression import require_within_walls, with_fitted_rows, with_new_rows
from likecore._models.model import Model
from likecore._models.specification import Role

if TYPE_CHECKING:
    import pandas as pd

IntervalKind: TypeAlias = Literal["confidence", "prediction"]


def rows_to_predict(
    records: Records, data: Frame, predictors: Mapping[str, Data] | None, offset: Data, exposure: Data, trials: Data
) -> Model:
    """The fit's model at its last point, with the columns of the new rows, or with none given of its own."""
    require_height(records, "distribution")
    model = records.model_at(records.point)
    names = [each.name for each in model.specification.constants if each.role is Role.TRIALS]
    if trials is not None and not names:
        raise ValueError(f"{records.model!r} has no trials")
    replaced = {} if trials is None else {names[0]: column(trials, as_new_data(data), "trials")}
    if data is None and predictors is None and offset is None and exposure is None:
        return with_fitted_rows(model, records.samples.constants()).fix(**replaced)
    model = with_new_rows(model.fix(**dict.fromkeys(replaced, 1)), data, predictors, offset, exposure)
    require_within_walls(model)
    return model.fix(**replaced)


def interval_table(records: Records, model: Model, data: Frame, interval: str, level: float) -> "pd.DataFrame":
    import pandas as pd

    require_choice(interval, get_args(IntervalKind), "interval")
    if model.specification.support.ndim or levels_of(model):
        raise ValueError(f"interval= is for a response of one number, not {records.model!r}; use fit.derive")
    means = np.atleast_1d(predict_mean(records, model))
    if interval == "confidence":
        low, high = mean_interval(records, model, level, means.shape)
    else:
        low, high = central_range(records, model, level)
    index = data.index if isinstance(data, pd.DataFrame) and len(data) == len(means) else None
    columns = np.broadcast_arrays(means, low, high)
    return pd.DataFrame(dict(zip(("estimate", "low", "high"), columns, strict=True)), index=index)
