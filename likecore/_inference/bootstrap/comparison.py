"""The likelihood-ratio test, with both models refitted to resamples from the smaller."""

from typing import Any

import numpy as np

from likecore._api.results import Fit
from likecore._base.parallel import Stop
from likecore._data.inputs import Doubles, Shape
from likecore._engine.records import LOGLIK
from likecore._inference.bootstrap.pvalues import count_exceedances
from likecore._inference.bootstrap.refits import Design, Resampler
from likecore._inference.bootstrap.resampling import Resampling
from likecore._inference.significance.result import TestResult
from likecore._inference.significance.same_data import have_same_trials
from likecore._models.composed.mixture import Mixture
from likecore._models.nesting import count_components, restrictions


def bootstrap_lr_test(
    name: str, statistic: float, df: int, null_fit: Fit, fit: Fit, rounding: float, resampling: Resampling
) -> TestResult:
    """`rounding` is that of a log-likelihood."""
    null, larger = Design(null_fit), Design(fit)
    reshaped = (null.nobs, null.event_shape) != (larger.nobs, larger.event_shape)
    if (reshaped or (null.rows_differ and larger.rows_differ)) and not np.array_equal(
        null.values().ravel(), larger.values().ravel()
    ):
        raise ValueError(
            "the bootstrap fits both models to each resample, so give both the same rows in the same order"
        )
    resampler = Resampler(null, as_rows=larger.rows_differ and not null.rows_differ)

    def simulate(rng: np.random.Generator, count: int, stop: Stop) -> Doubles:
        samples = resampler.draw(rng, count, stop)
        restricted = null.refit(samples, stop).rows[:, LOGLIK]
        if reshaped:
            shape = larger.event_shape
            samples = samples._replace(x=samples.x.reshape(count, larger.nobs, *shape), event_shape=shape)
        gains = larger.refit(samples, stop).rows[:, LOGLIK] - restricted
        # Below the null's, a maximum is only a local one.
        return np.where(gains >= -rounding, 2 * np.maximum(gains, 0), np.nan)

    slowdown = max(fit.model._row_cost // null_fit.model._row_cost, 1)
    counts = count_exceedances(statistic, simulate, max(resampler.chunk_size // slowdown, 1), resampling, 2 * rounding)
    return counts.result(name, statistic, df, stacklevel=3)


def added_by_components(null_fit: Fit, fit: Fit) -> int | None:
    """How many parameters `fit` gains by having more components. None if it has as many."""
    null, model = null_fit.model, fit.model
    if count_components(null) == count_components(model):
        return None
    if count_components(null) > count_components(model):
        raise ValueError(f"the fits are swapped: {model!r} has fewer components than {null!r}, so it must come first")
    parts, shape = null.components if isinstance(null, Mixture) else [null], fit._records.layout.event_shape
    if model.weights is None:  # the other components can have no weight
        from scipy.optimize import linear_sum_assignment

        fits_in = np.array([[_within(part, place, shape) for place in model.components] for part in parts])
        nested = bool(fits_in[linear_sum_assignment(fits_in, maximize=True)].sum() == len(parts))
    else:  # they must all coincide
        nested = len(parts) == 1 and all(_within(parts[0], place, shape) for place in model.components)
    if not nested or not have_same_trials(null_fit, fit):
        raise ValueError(f"the models are not nested: {model!r} does not contain {null!r}; use compare for AIC and BIC")
    return fit.n_params - null_fit.n_params


def _within(part: Any, place: Any, shape: Shape) -> bool:
    same = part.fix(**dict.fromkeys(part._constants)) == place.fix(**dict.fromkeys(place._constants))
    return same or restrictions(part, place, shape) is not None
