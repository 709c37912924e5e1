"""A model at the rows that it was fitted to."""

from collections.abc import Mapping

import numpy as np

from likecore._base.types import Doubles, Mask
from likecore._models.covariates.random_intercept import require_independent_rows
from likecore._models.covariates.regression import (
    columns_of,
    rows_of,
    with_columns,
)
from likecore._models.kinds import Composed
from likecore._models.model import Model, with_known


def complete_rows(model: Model, columns: Mapping[str, Doubles]) -> Mask:
    return np.asarray(~np.isnan(sum(columns[label] for label in columns_of(model))))


def with_fitted_rows(model: Model, columns: Mapping[str, Doubles]) -> Model:
    """At these known columns. Rows with a missing covariate have no distribution, and are left out."""
    own, complete = columns_of(model), complete_rows(model, columns)
    if not complete.all():
        columns = {label: values[complete] if values.ndim else values for label, values in columns.items()}
    constants = {label: values for label, values in columns.items() if label not in own}
    return with_columns(with_known(model, constants), {label: columns[label] for label in own})


def distribution_given(model: Model, columns: Mapping[str, Doubles]) -> Composed:
    require_independent_rows(model, "this", "see the distribution and the residuals of one fit")
    return rows_of(with_fitted_rows(model, columns))
