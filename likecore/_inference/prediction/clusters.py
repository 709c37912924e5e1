"""What one fit says of its clusters: their effects, and predictions given those or averaged over them."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from _likecore.criteria.clustered import find_modes
from likecore._base.types import Doubles, Value
from likecore._engine.messages import require_supremum
from likecore._engine.records import Records
from likecore._models.covariates.parts import CLUSTER
from likecore._models.covariates.random_intercept import RandomIntercept, random_intercept_of, with_effects
from likecore._models.covariates.regression import columns_of, family_of, link_of
from likecore._models.model import Model
from likecore._models.specification import Role

if TYPE_CHECKING:
    import pandas as pd

_BULK = 8  # of a standard normal
_SPACING = 0.6  # of the trapezoid rule, in standard deviations and in link units, for 12 digits
_GREATEST_AVERAGED = 30  # standard deviation, in link units


def random_effects(records: Records) -> "pd.DataFrame":
    import pandas as pd

    grouping = _require_intercept(records, "random_effects").grouping
    codes, modes, errors = _modes(records)
    return pd.DataFrame({"mode": modes, "se": errors}, index=grouping.labels[codes.astype(np.intp)])


def given_effects(records: Records, model: Model) -> Model:
    """`model` has the fit's coefficients, and any rows. Those of a known cluster get its effect, and the rest 0."""
    if (intercept := random_intercept_of(model)) is None:
        return model
    places, effects = columns_of(model)[CLUSTER].astype(np.intp), np.zeros(len(intercept.grouping.labels) + 1)
    if (places >= 0).any():
        codes, modes, _ = _modes(records)
        effects[codes.astype(np.intp)] = modes
    return with_effects(model, effects[places])


def require_interval(model: Model, interval: str | None) -> None:
    """Refuses one that would leave out the doubt about a row's effect."""
    if interval is None or (intercept := random_intercept_of(model)) is None:
        return
    is_known, name = columns_of(model)[CLUSTER] >= 0, intercept.grouping.name
    if interval == "confidence" and is_known.any():
        raise ValueError(f"a confidence interval is for an effect of 0, so give new data that have no column {name}")
    if interval == "prediction" and not is_known.all():
        raise ValueError(f"a prediction interval is given a cluster's effect, so each row must name a fitted {name}")


def average(records: Records, model: Model, predict: Callable[[Records, Model], Value]) -> Value:
    """A prediction over the effect's distribution. A log link moves the integrand's bulk by its variance."""
    intercept = _require_intercept(records, "marginal=True")
    deviation = float(records.estimates[records.layout.slots[intercept.deviation]])
    is_linear = _is_linear(model, intercept.parameter)
    if not (math.isfinite(deviation) if is_linear else deviation <= _GREATEST_AVERAGED):
        raise ValueError(f"{intercept.deviation} is {deviation:g}, which is too large to average over")
    tilt = 0 if is_linear else deviation
    spacing = _SPACING / max(tilt, 1)
    count = math.ceil((_BULK + tilt) / spacing)
    nodes = spacing * np.arange(-count, count + 1)
    weights = spacing * np.exp(-(nodes**2) / 2) / math.sqrt(2 * math.pi)
    means = (predict(records, with_effects(model, deviation * node)) for node in nodes.tolist())
    return sum(weight * mean for weight, mean in zip(weights.tolist(), means, strict=True))


def _is_linear(model: Model, name: str) -> bool:
    """Whether the effect is in the data's own unit."""
    specification = family_of(model).specification
    is_location = specification.roles.get(name) in (Role.LOCATION, Role.INTERCEPT, Role.MEAN)
    return is_location and link_of(model, name).name == "identity"


def _modes(records: Records) -> Doubles:
    require_supremum(records, "random effects")
    sample = records.samples
    return find_modes(records.layout.family, sample.omit_missing, sample.native(), np.array(records.point))


def _require_intercept(records: Records, purpose: str) -> RandomIntercept:
    if (intercept := random_intercept_of(records.model)) is None:
        raise ValueError(f"{purpose} is for a fit with a random intercept, as in 'y ~ x + (1 | cluster)'")
    return intercept
