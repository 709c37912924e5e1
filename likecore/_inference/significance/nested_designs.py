"""Whether one fit is a special case of another, where either may have covariates."""

from typing import NamedTuple

import numpy as np

from likecore._base.types import Doubles
from likecore._inference.sample_likelihood import SampleLikelihood
from likecore._models.covariates.parts import EXPOSURE, Part, column_label, offset_label
from likecore._models.covariates.rank import spans
from likecore._models.covariates.regression import family_of, varying_parts
from likecore._models.domains import Link
from likecore._models.model import Model
from likecore._models.nesting import in_one_family, restrictions


class _Predictor(NamedTuple):
    """The values that a parameter can take on its link scale: `shift`, plus any combination of `columns`."""

    shift: Doubles
    columns: Doubles
    exposure: float | Doubles = 1  # where it cannot be moved onto the link scale


def fit_restrictions(
    null_fit: SampleLikelihood, fit: SampleLikelihood, resampled: bool = False
) -> tuple[int, int] | None:
    """As `restrictions`, for fits to the same data. A `resampled` test needs no chi-squared reference."""
    shape = fit.layout.event_shape
    varying = dict.fromkeys([*varying_parts(null_fit.model), *varying_parts(fit.model)])
    if not varying:
        return restrictions(null_fit.model, fit.model, shape)
    rows = _count_shared_rows(null_fit, fit)
    null, model = next(in_one_family(family_of(null_fit.model), family_of(fit.model)), (None, None))
    if null is None or model is None or not varying.keys() <= model.parameters.keys():  # a special case may rename
        return None
    df = 0
    for name in varying:
        small, large = _predictor(null_fit, null, name, rows), _predictor(fit, model, name, rows)
        if not np.isfinite(small.shift).all() and len(large.columns):
            if not resampled:
                raise ValueError(
                    f"with {name} on its edge, its coefficients are unidentified, so no chi-squared reference holds; "
                    "use method='bootstrap', or compare for AIC and BIC"
                )
        elif not _contains(large, small):
            return None
        df += len(large.columns) - len(small.columns)
    null, model = null.fix(**varying), model.fix(**varying)  # freed in both, so as not to count twice
    if null == model:
        return (df, 0) if df else None
    others = restrictions(null, model, shape)
    return others and (others[0] + df, others[1])


def _count_shared_rows(*fits: SampleLikelihood) -> int:
    first, *others = (fit.rows for fit in fits if varying_parts(fit.model))
    for other in others:
        if not (np.array_equal(first.x, other.x) and np.array_equal(first.weights, other.weights)):
            raise ValueError("two fits with covariates can be tested only if they have their rows in the same order")
    return len(first.x)


def _predictor(fit: SampleLikelihood, family: Model, name: str, rows: int) -> _Predictor:
    """`family` is the fit's own, or the same distributions written in another."""
    part, value = varying_parts(fit.model).get(name, Part()), family.parameters[name]
    parameter = family.specification.parameter(name)
    known, shift, columns = fit.known, np.zeros(rows), []
    if part.terms is None and value is None:
        columns.append(np.ones(rows))
    elif part.terms is None:
        shift += parameter.domain.to_link_scale(value)
    for coefficient in part.coefficients(name):
        if (fixed := fit.model.parameters[coefficient]) is None:
            columns.append(known[column_label(coefficient)])
        else:
            shift += fixed * known[column_label(coefficient)]
    shift += known.get(offset_label(name), 0)
    design, exposure = np.reshape(columns, (-1, rows)), 1 if part.exposure is None else known[EXPOSURE]
    if parameter.link is Link.IDENTITY:
        return _Predictor(shift * exposure, design * exposure)
    if parameter.domain.low == 0:
        return _Predictor(shift + np.log(exposure), design)
    return _Predictor(shift, design, exposure)


def _contains(large: _Predictor, small: _Predictor) -> bool:
    differs, gap = ~np.isclose(small.shift, large.shift, 1e-14, 1e-14), np.zeros(len(small.shift))
    gap[differs] = small.shift[differs] - large.shift[differs]
    if not (np.all(large.exposure == small.exposure) and np.isfinite(gap).all()):
        return False
    return spans(large.columns, np.vstack([small.columns, gap]))
