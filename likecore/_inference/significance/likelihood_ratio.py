"""The likelihood ratio of two nested models, fitted to one sample."""

from typing import NamedTuple

import numpy as np

from likecore._base.status import Status
from likecore._base.types import Shape
from likecore._inference.sample_likelihood import SampleLikelihood
from likecore._inference.significance.nested_designs import fit_restrictions
from likecore._inference.significance.same_data import have_same_trials, one_sums_the_other, require_same_data
from likecore._models.composed.mixture import components_of, weights_of
from likecore._models.model import Model, without_constants
from likecore._models.nesting import count_components, restrictions


class LikelihoodRatio(NamedTuple):
    name: str
    statistic: float
    df: int
    edges: int  # how many of the restrictions are on regular edges
    rounding: float  # of a log-likelihood


def likelihood_ratio(null_fit: SampleLikelihood, fit: SampleLikelihood, *, resampled: bool) -> LikelihoodRatio:
    """A `resampled` test needs no chi-squared reference, so it accepts more pairs of models."""
    gain = fit.maximum - null_fit.maximum
    if one_sums_the_other(null_fit, fit) and not any(components_of(each.model) for each in (null_fit, fit)):
        gain -= fit.log_constant - null_fit.log_constant
    else:
        require_same_data(null_fit, fit, "null_fit and fit")
    if count_components(null_fit.model) == count_components(fit.model):
        df, edges = _require_nested(null_fit, fit, resampled)
    elif resampled:
        df, edges = _added_by_components(null_fit, fit), 0
    else:
        raise ValueError(
            "the number of mixture components has no chi-squared test: with one fewer, a weight is on its edge "
            "and that component's parameters are unidentified; use method='bootstrap', or compare for AIC and BIC"
        )
    rounding = 1e-9 + 1e-12 * abs(fit.maximum)
    if gain < -rounding:
        raise ValueError(
            f"the larger model's log-likelihood is {-gain:.4g} below the null's, so its fit is only a local maximum; "
            "fit it again with start= near the null's estimates"
        )
    # On an edge the reference has an atom at 0, so rounding alone would halve the p-value.
    negligible = rounding if fit.records.status == Status.BOUNDARY else 0
    name = f"Likelihood-ratio test of {null_fit.model!r} within {fit.model!r}"
    return LikelihoodRatio(name, 0.0 if gain <= negligible else 2 * gain, df, edges, rounding)


def _require_nested(null_fit: SampleLikelihood, fit: SampleLikelihood, resampled: bool) -> tuple[int, int]:
    null, model = null_fit.model, fit.model
    if not have_same_trials(null_fit, fit):
        constants = " or ".join(model.specification.constant_names)
        raise ValueError(f"the models are not nested: they give the same values different {constants}")
    if found := fit_restrictions(null_fit, fit, resampled):
        return found
    if fit_restrictions(fit, null_fit):
        raise ValueError(f"the fits are swapped: {model!r} is a special case of {null!r}, so it must come first")
    raise ValueError(
        f"the models are not nested: {null!r} is not {model!r} with more parameters fixed; use compare for AIC and BIC"
    )


def _added_by_components(null_fit: SampleLikelihood, fit: SampleLikelihood) -> int:
    """How many parameters `fit` gains by having more components."""
    null, model = null_fit.model, fit.model
    if count_components(null) > count_components(model):
        raise ValueError(f"the fits are swapped: {model!r} has fewer components than {null!r}, so it must come first")
    parts, shape = components_of(null) or [null], fit.layout.event_shape
    if weights_of(model) is None:  # the other components can have no weight
        from scipy.optimize import linear_sum_assignment

        fits_in = np.array([[_within(part, place, shape) for place in components_of(model)] for part in parts])
        nested = bool(fits_in[linear_sum_assignment(fits_in, maximize=True)].sum() == len(parts))
    else:  # they must all coincide
        nested = len(parts) == 1 and all(_within(parts[0], place, shape) for place in components_of(model))
    if not nested or not have_same_trials(null_fit, fit):
        raise ValueError(f"the models are not nested: {model!r} does not contain {null!r}; use compare for AIC and BIC")
    return fit.layout.dimension - null_fit.layout.dimension


def _within(part: Model, place: Model, shape: Shape) -> bool:
    return without_constants(part) == without_constants(place) or restrictions(part, place, shape) is not None
