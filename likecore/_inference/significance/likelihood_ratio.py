"""The likelihood ratio of two fits to one sample, and the check that their models are nested."""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from likecore._base.status import STATUSES, Status
from likecore._base.types import Doubles, Mask, Shape
from likecore._data.blocks import BlockMatrix
from likecore._engine.records import Records, status_codes
from likecore._engine.regularity import warn_if_irregular
from likecore._engine.samples import Samples
from likecore._inference.sample_likelihood import SampleLikelihood
from likecore._inference.significance.same_data import have_same_trials, one_sums_the_other, require_same_data
from likecore._models.categorical import has_free_cuts, levels_of
from likecore._models.composed.mixture import components_of, weights_of
from likecore._models.covariates.links import Link, LinkName
from likecore._models.covariates.parts import CLUSTER, EXPOSURE, Part, offset_label
from likecore._models.covariates.random_intercept import random_intercept_of
from likecore._models.covariates.rank import condensed, independent_columns, spans
from likecore._models.covariates.regression import family_of, varying_parts
from likecore._models.model import Model, without_constants
from likecore._models.nesting import (
    case_within,
    count_components,
    has_constants_of_case,
    hold_tied,
    in_one_family,
    renamed,
    restrictions,
)
from likecore._models.penalties import under_penalty

Spans: TypeAlias = Callable[[BlockMatrix, BlockMatrix], bool]  # whether the first has the second in its span

_LIMIT_ACCURACY = 1e-4  # of a supremum, which is only approached


class LikelihoodRatio(NamedTuple):
    name: str
    statistic: float
    df: int
    edges: int  # how many of the restrictions are on regular edges
    rounding: float  # of a log-likelihood


def likelihood_ratio(null_fit: SampleLikelihood, fit: SampleLikelihood, *, resampled: bool) -> LikelihoodRatio:
    constant, df, edges = compare_models(null_fit, fit, resampled=resampled)
    gain = fit.maximum - null_fit.maximum - constant
    statistic = float(twice_the_gain(np.array(gain), fit.records))
    if math.isnan(statistic):
        raise ValueError(
            f"the larger model's log-likelihood is {-gain:.4g} below the null's, so its fit is only a local maximum; "
            "fit it again with start= near the null's estimates"
        )
    if not resampled:
        warn_if_irregular(fit.records)
    name = f"Likelihood-ratio test of {null_fit.model!r} within {fit.model!r}{under_penalty(fit.sample.penalty)}"
    return LikelihoodRatio(name, statistic, df, edges, float(_rounding(fit.records)))


def compare_models(null_fit: SampleLikelihood, fit: SampleLikelihood, *, resampled: bool) -> tuple[float, int, int]:
    """The constant by which the log-likelihoods differ, the degrees of freedom, and how many are on regular edges.

    A `resampled` test needs no chi-squared reference, so it accepts more pairs of models.
    """
    constant = 0.0
    if one_sums_the_other(null_fit, fit) and not any(components_of(each.model) for each in (null_fit, fit)):
        constant = fit.log_constant - null_fit.log_constant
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
    if not resampled and (ends := _support_ends(fit) - null_fit.layout.estimands.keys()):
        raise ValueError(f"{min(ends)} is at an end of the support, where no chi-squared reference holds")
    return constant, df, edges


def has_nested_predictors(null_fit: SampleLikelihood, fit: SampleLikelihood, spans: Spans) -> bool:
    """For the pooled rows of several samples, of which `spans` judges each on its own."""
    try:
        return _fit_restrictions(null_fit, fit, spans=spans) is not None
    except ValueError:
        return False


def twice_the_gain(gain: Doubles, larger: Records) -> Doubles:
    """NaN where the larger model's fit is the lower."""
    rounding = _rounding(larger)
    # On an edge the reference has an atom at 0, so rounding alone would halve the p-value.
    negligible = np.where(status_codes(larger.rows) == STATUSES.index(Status.BOUNDARY), rounding, 0)
    return np.where(gain >= -rounding, np.where(gain <= negligible, 0.0, 2 * gain), np.nan)


def may_be_support_ends(records: Records) -> Mask:
    """For each slot, whether it has no standard error though it is inside its range."""
    low, high = records.layout.edges(-1), records.layout.edges(1)
    return np.isnan(records.errors) & (low < records.estimates) & (records.estimates < high)


def _rounding(records: Records) -> Doubles:
    return 1e-9 + 1e-12 * abs(records.loglik) + np.where(records.has_estimates, 0, _LIMIT_ACCURACY)


def _support_ends(fit: SampleLikelihood) -> set[str]:
    """The estimates that the data bound, so that a tiny move makes them impossible."""
    records, labels = fit.records, set()
    suspects = may_be_support_ends(records)
    for label, slot in fit.layout.estimands.items():
        if suspects[slot]:
            points = np.tile(records.point, (2, 1))
            points[:, slot] += np.array([-1e-8, 1e-8]) * (abs(records.point[slot]) or 1)
            if not np.isfinite(fit.loglik(points)).all():
                labels.add(label)
    return labels


def _require_nested(null_fit: SampleLikelihood, fit: SampleLikelihood, resampled: bool) -> tuple[int, int]:
    null, model = null_fit.model, fit.model
    if not (have_same_trials(null_fit, fit) and has_constants_of_case(null, model)):
        constants = " or ".join(model.specification.constant_names)
        raise ValueError(f"the models are not nested: they give the same values different {constants}")
    if (one := levels_of(null)) and (other := levels_of(model)) and one != other:
        raise ValueError(f"a test needs the same levels in the same order, not {list(one)} and {list(other)}")
    if found := _fit_restrictions(null_fit, fit, resampled):
        return found
    if _fit_restrictions(fit, null_fit):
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


class _Predictor(NamedTuple):
    """The values that a parameter can take on its link scale: `shift`, plus any combination of `columns`."""

    shift: Doubles
    columns: BlockMatrix
    exposure: float | Doubles = 1  # where it cannot be moved onto the link scale


def _fit_restrictions(
    null_fit: SampleLikelihood, fit: SampleLikelihood, resampled: bool = False, spans: Spans = spans
) -> tuple[int, int] | None:
    """As `restrictions`, for fits to the same data. A `resampled` test needs no chi-squared reference."""
    shape = fit.layout.event_shape
    if not (varying_parts(null_fit.model) or varying_parts(fit.model)):
        return restrictions(null_fit.model, fit.model, shape)
    rows = _count_shared_rows(null_fit, fit)
    inner, outer = family_of(null_fit.model), family_of(fit.model)
    is_constant = all(
        part.terms and part.terms.formula == "1" and not part.offset for part in varying_parts(null_fit.model).values()
    )
    if is_constant and has_free_cuts(inner) and has_free_cuts(outer):  # they fit any shares, under every link
        inner = outer.fix(mu=0)
    case, held = case_within(inner, outer), hold_tied(inner, outer)
    null, model = next(in_one_family(held or inner, outer), (None, None))
    if null is None or model is None:
        return None
    varying = dict.fromkeys(
        renamed(each.model, model).get(name, (name,))[0]
        for each in (null_fit, fit)
        for name in varying_parts(each.model)
    )
    if not varying.keys() <= model.parameters.keys():  # a special case may rename
        return None
    df = -1 if held else 0
    for name in varying:
        link = varying_parts(fit.model).get(name, varying_parts(null_fit.model).get(name, Part())).link
        small, large = _predictor(null_fit, null, name, rows, link), _predictor(fit, model, name, rows, link)
        if small is None or large is None or np.isnan(small.shift).any():
            return None
        if has_free_cuts(model):  # which take up any constant
            small, large = _with_constant(small), _with_constant(large)
        if not np.isfinite(small.shift).all() and large.columns.size:
            if not resampled:
                raise ValueError(
                    f"with {name} on its edge, its coefficients are unidentified, so no chi-squared reference holds; "
                    "use method='bootstrap', or compare for AIC and BIC"
                )
        elif not _contains(large, small, spans):
            return None
        is_shifted = case and case.tied and name in dict(case.renames).values()
        if is_shifted and not _contains(large, small._replace(shift=small.shift + 1), spans):
            return None
        df += large.columns.size - small.columns.size
    if (added := _added_intercepts(null_fit, fit, model)) is None:
        return None
    null, model = null.fix(**varying), model.fix(**varying)  # freed in both, so as not to count twice
    if null == model:
        return (df + added, added) if df + added else None
    others = restrictions(null, model, shape)
    return others and (others[0] + df + added, others[1] + added)


def _added_intercepts(null_fit: SampleLikelihood, fit: SampleLikelihood, family: Model) -> int | None:
    """How many random intercepts `fit` adds, or None if it lacks the null's. Both are written in `family`."""
    small, large = random_intercept_of(null_fit.model), random_intercept_of(fit.model)
    if small is None or large is None:
        return None if small else int(large is not None)
    name = renamed(null_fit.model, family).get(small.parameter, (small.parameter,))[0]
    codes = np.array([null_fit.given_rows.known[CLUSTER], fit.given_rows.known[CLUSTER]])
    is_one_partition = np.unique(codes, axis=1).shape[1] == len(np.unique(codes[0])) == len(np.unique(codes[1]))
    return 0 if name == large.parameter and is_one_partition else None


def _weights(rows: Samples) -> Doubles:
    return np.ones(len(rows.x)) if rows.weights is None else rows.weights


def _count_shared_rows(*fits: SampleLikelihood) -> int:
    first, *others = (fit.given_rows for fit in fits if varying_parts(fit.model))
    for other in others:
        if not (np.array_equal(first.x, other.x) and np.array_equal(_weights(first), _weights(other))):
            raise ValueError("two fits with covariates can be tested only if they have their rows in the same order")
    return len(first.x)


def _predictor(
    fit: SampleLikelihood, family: Model, name: str, rows: int, chosen: LinkName | None
) -> _Predictor | None:
    """`family` is the fit's own, or the same distributions written in another. None if it needs another link."""
    for own, (other, sign) in renamed(fit.model, family).items():
        if other == name:
            found = None if chosen else _predictor(fit, family_of(fit.model), own, rows, None)
            return found and found._replace(shift=sign * found.shift)
    part, value = varying_parts(fit.model).get(name, Part()), family.parameters[name]
    link, known, shift = Link(family.specification.domains[name], chosen), fit.given_rows.known, np.zeros(rows)
    if part.terms and part.link != chosen:  # only a constant is the same under every link
        if part.terms.formula != "1" or part.offset:
            return None
        intercept = fit.model.parameters[part.coefficients(name)[0]]
        value = None if intercept is None else link._replace(chosen=part.link).inverse(intercept)
        part = Part(exposure=part.exposure)
    if part.terms is None:
        design = BlockMatrix.dense([np.ones(rows)] if value is None else [])
        shift += 0 if value is None else link.predictor(value)
    else:
        design, values = part.design(name, known), fit.model.parameters
        fixed = [values[each] for each in part.coefficients(name)]
        shift += design.times([0 if each is None else each for each in fixed])
        design = design.only([each is None for each in fixed])
    shift += known.get(offset_label(name), 0)
    design = design.only(independent_columns(condensed(design)))  # an empty cell adds no degree of freedom
    exposure = 1 if part.exposure is None else known[EXPOSURE]
    if link.name == "identity":
        return _Predictor(shift * exposure, design if part.exposure is None else design.scaled(known[EXPOSURE]))
    if link.name == "log" and link.image.low == 0:
        return _Predictor(shift + np.log(exposure), design)
    return _Predictor(shift, design, exposure)


def _with_constant(predictor: _Predictor) -> _Predictor:
    design = BlockMatrix.joined([BlockMatrix.dense([np.ones(len(predictor.shift))]), predictor.columns])
    return predictor._replace(columns=design.only(independent_columns(condensed(design))))


def _contains(large: _Predictor, small: _Predictor, spans: Spans) -> bool:
    differs, gap = ~np.isclose(small.shift, large.shift, 1e-14, 1e-14), np.zeros(len(small.shift))
    gap[differs] = small.shift[differs] - large.shift[differs]
    if not (np.all(large.exposure == small.exposure) and np.isfinite(gap).all()):
        return False
    return spans(large.columns, BlockMatrix.joined([small.columns, BlockMatrix.dense([gap])]))
