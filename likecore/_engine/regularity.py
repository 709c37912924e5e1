"""Warns of estimates at which the usual large-sample theory does not hold."""

import numpy as np

from likecore._base.checks import warn
from likecore._base.status import FitWarning
from likecore._base.types import Doubles
from likecore._engine.records import Records
from likecore._models.covariates.parts import offset_label
from likecore._models.covariates.regression import family_of, varying_parts
from likecore._models.specification import Parameter


def warn_if_irregular(records: Records) -> None:
    """For intervals and tests that rest on the normal limit. A sweep warns once, of its truths, instead."""
    for each in family_of(records.model).specification.parameters:
        if each.regular_above is None or records.in_simulation:
            continue
        is_below = records.has_estimates & (_least_value(records, each.name) < each.regular_above)
        if is_below.any():
            where = f" in {is_below.sum():,} of {is_below.size:,} fits" if is_below.ndim else ""
            warn(f"{irregularity(each, where)}; check their coverage with lc.sweep", FitWarning)


def irregularity(parameter: Parameter, where: str) -> str:
    theory = "the theory of standard errors, intervals and tests"
    return f"{parameter.name} is below {parameter.regular_above:g}{where}, where {theory} does not hold"


def _least_value(records: Records, name: str) -> Doubles:
    """Of a real parameter, over each sample's rows."""
    part = varying_parts(records.model).get(name)
    if part is None or part.terms is None:
        return records.point[..., records.layout.slots[name]]
    coefficients = records.point[..., records.layout.slots_of(part.coefficients(name))]
    least = np.full(records.rows.shape[:-1], np.nan)
    for index in np.flatnonzero(records.has_estimates).tolist():
        sample = records.samples.one(index) if least.ndim else records.samples
        known = sample.known_by_row()
        used = sample.used()
        values = part.design(name, known).over(used).times(np.atleast_2d(coefficients)[index].tolist())
        least.flat[index] = np.min(values + np.broadcast_to(known.get(offset_label(name), 0), sample.rows)[used])
    return np.exp(least) if part.link == "log" else least
