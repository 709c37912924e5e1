"""Says in words how a fit ended."""

import numpy as np

from likecore._base.checks import show
from likecore._base.display import listing
from likecore._base.status import Reason, Status
from likecore._engine.faults import explain_invalid
from likecore._engine.records import Records
from likecore._models.categorical import cuts_of, levels_of
from likecore._models.covariates.regression import family_of, link_of, varying_parts
from likecore._models.specification import Role

# Why there is no maximum. _likecore/fitting/decide.pyx says where each reason is found.
_CAUSES = {
    Reason.DEGENERATE_SAMPLE: "the density can shrink onto these data, so the likelihood grows without bound",
    Reason.MONOTONE_LIKELIHOOD: "the likelihood has no maximum: these data are all at an extreme, or have too few "
    "events, so it rises for ever towards a limit of the parameters",
    Reason.UNINFORMATIVE_SAMPLE: "the data have no trials, or too few classes, to single out a maximum",
    Reason.COLLINEAR_DESIGN: "the likelihood has no single maximum: the design's columns are collinear in these rows",
    Reason.RAN_OFF: "the likelihood has no maximum, but rises for ever towards a limit",
    Reason.FLAT_RIDGE: "the likelihood has no single maximum, but is flat along a ridge",
    Reason.UNBOUNDED: "the likelihood has no maximum: it rises for ever as parameters run off, and does not level out",
    Reason.NO_PEAK: "the likelihood has no maximum that could be found: it is level, but has no peak there",
    Reason.SPIKE: "no start led to a regular maximum, only to spikes, where a density collapses onto data points",
    Reason.REDUNDANT_COMPONENT: "a component is empty or the same as another, so these data cannot tell them apart",
    Reason.STALLED: "no maximum could be confirmed: no step gains, though the likelihood is not level",
    Reason.STILL_RISING: "no maximum could be confirmed: the likelihood was still rising at the limit of iterations",
    Reason.HIDDEN_BY_ROUNDING: "no maximum could be confirmed: there may be one, but rounding hides just where",
    Reason.NOT_FINITE: "no maximum could be confirmed: the log-likelihood is not finite",
}
_PROOFS = Reason.DEGENERATE_SAMPLE, Reason.MONOTONE_LIKELIHOOD, Reason.UNINFORMATIVE_SAMPLE


def require_estimates(records: Records, what: str) -> None:
    if not records.has_estimates:
        raise ValueError(f"this fit has no {what}: {describe(records)}")


def require_supremum(records: Records, what: str) -> None:
    """A finite supremum will do."""
    if not records.has_supremum:
        raise ValueError(f"this fit has no {what}: {describe(records)}")


def describe(records: Records) -> str:
    """For one fit."""
    if records.status == Status.INVALID_DATA:
        return explain_invalid(records)
    if records.status == Status.CONVERGED:
        return "every parameter is fixed" if records.reason == Reason.ALL_FIXED else "the maximum is interior"
    if records.status == Status.BOUNDARY:
        return _describe_edges(records)
    cause, own_proof = _CAUSES[records.reason], records.model.specification.no_mle
    if records.reason in _PROOFS and own_proof and not records.samples.censored:
        return own_proof
    if records.reason == Reason.UNBOUNDED and varying_parts(records.model):
        return f"{cause}, as when some combination of the covariates fits the data exactly"
    if records.reason == Reason.HIDDEN_BY_ROUNDING and records.has_supremum:
        return _describe_plateau(records)
    if records.has_supremum:
        return f"{cause}{_describe_limit(records)}"
    last = ", ".join(f"{label} = {float(records.point[slot])!r}" for label, slot in records.layout.estimands.items())
    return f"{cause}; the last point was {last}" if last and records.status == Status.NOT_CONVERGED else cause


def is_of_categories(records: Records) -> bool:
    """Whether it is a binomial, ordinal or multinomial regression."""
    family = family_of(records.model)
    has_trials = bool(family.specification.constants_with(Role.TRIALS))
    has_categories = levels_of(records.model) or (has_trials and len(family.free) == 1)
    return bool(has_categories and varying_parts(records.model)) and not records.samples.censored


def _describe_plateau(records: Records) -> str:
    hidden = [label for label, slot in records.layout.estimands.items() if np.isnan(records.estimates[slot])]
    return (
        "the covariates all but separate the data, so the maximum is too flat to locate: rounding hides "
        f"{listing(hidden, 'and')}; the log-likelihood, profile intervals and likelihood-ratio tests hold"
    )


def _describe_limit(records: Records) -> str:
    labels, estimates = records.layout.estimands, records.estimates
    unknown = [label for label, slot in labels.items() if np.isnan(estimates[slot])]
    running = [
        f"{label} runs off to {estimates[slot]:g}"
        for label, slot in labels.items()
        if records.direction[slot] != 0 and label not in unknown
    ]
    parts = [listing(running, "and")] if running else []
    if unknown:
        parts.append(f"these data cannot identify {listing(unknown, 'or')}")
    slots = records.layout.family.declaration.slots
    if running and any(slots[slot].is_coefficient and records.direction[slot] != 0 for slot in labels.values()):
        parts.append("this happens when some combination of the covariates separates the data")
    elif running and records.samples.censored:
        parts.append("too few events can cause this")
    return ": " + "; ".join(parts)


def _describe_edges(records: Records) -> str:
    labels, estimates, errors, point = records.layout.estimands, records.estimates, records.errors, records.point
    unknown = [label for label, slot in labels.items() if np.isnan(estimates[slot])]
    edges = {label: slot for label, slot in labels.items() if np.isnan(errors[slot]) and label not in unknown}
    parts = []
    for name, part in varying_parts(records.model).items():
        if (link := link_of(records.model, name)).has_walls and edges.keys() & part.coefficients(name):
            edges = {label: slot for label, slot in edges.items() if label not in part.coefficients(name)}
            parts.append(
                f"the maximum is on the edge of what the {link.name} link allows: "
                f"in some rows {name} is at an end of its range"
            )
    if values := [f"{label} = {point[slot]:g}" for label, slot in edges.items()]:
        parts.append(f"the maximum is on the edge {listing(values, 'and')}")
    if (cuts := cuts_of(records.model)) in records.layout.free:
        inner, gaps = (levels_of(records.model) or ())[1:-1], np.diff(point[records.layout.slots[cuts]])
        if empty := [show(level) for level, gap in zip(inner, gaps, strict=True) if gap == 0]:
            parts.append(f"no row has the level {listing(empty, 'or')}, so the cuts on its two sides coincide")
    if unknown:
        parts.append(f"these data cannot identify {listing(unknown, 'or')}")
    return "; ".join(parts)
