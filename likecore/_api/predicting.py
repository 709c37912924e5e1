"""The rows that `Fit.predict` is asked about, and its tables of intervals."""

import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal, TypeAlias, get_args

import numpy as np

from likecore._base.checks import require_choice
from likecore._base.types import Data, Frame, Indices, Value
from likecore._data.designs import as_new_data
from likecore._data.inputs import column
from likecore._engine.messages import require_supremum
from likecore._engine.records import Records
from likecore._inference.prediction.bands import central_range, level_intervals, mean_interval
from likecore._inference.prediction.levels import predict_levels
from likecore._inference.prediction.means import predict_mean
from likecore._models.categorical import levels_of
from likecore._models.covariates.fitted_rows import complete_rows, with_fitted_rows
from likecore._models.covariates.regression import with_new_rows
from likecore._models.covariates.walls import require_within_walls
from likecore._models.model import Model
from likecore._models.specification import Role

if TYPE_CHECKING:
    import pandas as pd

IntervalKind: TypeAlias = Literal["confidence", "prediction"]
RowLabels: TypeAlias = "pd.Index | Indices | None"


def rows_to_predict(
    records: Records, data: Frame, predictors: Mapping[str, Data] | None, offset: Data, exposure: Data, trials: Data
) -> Model:
    """The fit's model at its last point, with the columns of the new rows, or with none given of its own."""
    require_supremum(records, "distribution")
    model = records.model_at(records.point)
    names = model.specification.constants_with(Role.TRIALS)
    if trials is not None and not names:
        raise ValueError(f"{records.model!r} has no trials")
    replaced = {} if trials is None else {names[0]: column(trials, as_new_data(data), "trials")}
    if data is None and predictors is None and offset is None and exposure is None:
        return with_fitted_rows(model, records.samples.constants()).fix(**replaced)
    model = with_new_rows(model.fix(**dict.fromkeys(replaced, 1)), data, predictors, offset, exposure)
    require_within_walls(model)
    return model.fix(**replaced)


def row_labels(records: Records, data: Frame, *others: Data) -> RowLabels:
    """Those of a new frame. With nothing new, the fitted rows' own or their positions, so that none is shifted."""
    if data is None and all(each is None for each in others):
        complete = complete_rows(records.model, records.samples.constants())
        index = None if records.samples.origin is None else records.samples.origin.index
        if index is not None and index.shape == complete.shape:
            return index[complete]
        return None if complete.all() else np.flatnonzero(complete)
    pandas = sys.modules.get("pandas")
    return data.index if pandas and isinstance(data, pandas.DataFrame) else None


def interval_table(records: Records, model: Model, index: RowLabels, interval: str, level: float) -> "pd.DataFrame":
    import pandas as pd

    require_choice(interval, get_args(IntervalKind), "interval")
    if levels_of(model):
        if interval == "prediction":
            raise ValueError("a new observation is a level, whose probabilities predict() gives without interval=")
        estimates = level_table(records, model, index)
        low, high = level_intervals(records, model, level, estimates.shape)
        columns = {"estimate": estimates.to_numpy().ravel(), "low": low.ravel(), "high": high.ravel()}
        return pd.DataFrame(columns, pd.MultiIndex.from_product([estimates.index.to_flat_index(), estimates.columns]))
    if model.specification.support.ndim:
        raise ValueError(f"interval= is for a response of one number, not {records.model!r}; use fit.derive")
    means = np.atleast_1d(predict_mean(records, model))
    if interval == "confidence":
        low, high = mean_interval(records, model, level, means.shape)
    else:
        low, high = central_range(records, model, level)
    columns = dict(zip(("estimate", "low", "high"), np.broadcast_arrays(means, low, high), strict=True))
    return pd.DataFrame(columns, _matching(index, len(means)))


def mean_table(records: Records, model: Model, index: RowLabels) -> "Value | pd.DataFrame":
    return level_table(records, model, index) if levels_of(model) else predict_mean(records, model)


def level_table(records: Records, model: Model, index: RowLabels) -> "pd.DataFrame":
    """The probabilities, with a column for each level."""
    import pandas as pd

    probabilities = predict_levels(records, model)
    return pd.DataFrame(
        probabilities, _matching(index, len(probabilities)), pd.Index(levels_of(model) or (), name="level")
    )


def _matching(index: RowLabels, rows: int) -> RowLabels:
    return index if index is not None and len(index) == rows else None
