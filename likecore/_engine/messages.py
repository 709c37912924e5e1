"""Says in words how a fit ended."""

import contextlib

import numpy as np

from _likecore.drivers.surface import Surface
from likecore._base.checks import show, where
from likecore._base.status import REASONS, Reason, Status
from likecore._base.types import Numbers
from likecore._data.inputs import are_counts
from likecore._engine.records import FAULT_ROW, Records
from likecore._engine.samples import DATA_CHANGED, Samples
from likecore._models.categorical import cuts_of, levels_of
from likecore._models.covariates.regression import family_of, link_of, varying_parts
from likecore._models.covariates.walls import walled_parameters
from likecore._models.distribution import log_density_terms
from likecore._models.model import Model
from likecore._models.specification import Composition, Role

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
    Reason.HIDDEN_BY_ROUNDING: "no maximum could be confirmed: there is one, but rounding hides just where",
    Reason.NOT_FINITE: "no maximum could be confirmed: the log-likelihood is not finite",
}
_PROOFS = Reason.DEGENERATE_SAMPLE, Reason.MONOTONE_LIKELIHOOD, Reason.UNINFORMATIVE_SAMPLE
_FAULTS = {
    Reason.INFINITE: "is not finite",
    Reason.NEGATIVE: "is negative, so it is not a count",
    Reason.FRACTIONAL: "is not a whole number",
    Reason.TOO_LARGE: "is above 2**53, the largest count",
    Reason.NOT_POSITIVE: "is not positive",
}


def require_estimates(records: Records, what: str) -> None:
    if not records.has_estimates:
        raise ValueError(f"this fit has no {what}: {describe(records)}")


def require_height(records: Records, what: str) -> None:
    """A finite supremum will do."""
    if not records.has_height:
        raise ValueError(f"this fit has no {what}: {describe(records)}")


def describe(records: Records) -> str:
    """For one fit."""
    if records.status == Status.INVALID_DATA:
        return _explain_invalid(records)
    if records.status == Status.CONVERGED:
        return "every parameter is fixed" if records.reason == Reason.ALL_FIXED else "the maximum is interior"
    if records.status == Status.BOUNDARY:
        return _describe_edges(records)
    cause, own_proof = _CAUSES[records.reason], records.model.specification.no_mle
    if records.reason in _PROOFS and own_proof and not records.samples.censored:
        return own_proof
    if records.reason == Reason.UNBOUNDED and varying_parts(records.model):
        return f"{cause}, as when some combination of the covariates fits the data exactly"
    if _is_on_plateau(records):
        return _describe_plateau(records)
    if records.has_height:
        return f"{cause}{_describe_limit(records)}"
    last = ", ".join(f"{label} = {float(records.point[slot])!r}" for label, slot in records.layout.estimands.items())
    return f"{cause}; the last point was {last}" if last and records.status == Status.NOT_CONVERGED else cause


def is_of_categories(records: Records) -> bool:
    """Whether it is a binomial, ordinal or multinomial regression."""
    family = family_of(records.model)
    has_trials = any(each.role is Role.TRIALS for each in family.specification.constants)
    has_categories = levels_of(records.model) or (has_trials and len(family.free) == 1)
    return bool(has_categories and varying_parts(records.model)) and not records.samples.censored


def _is_on_plateau(records: Records) -> bool:
    """With independent columns these likelihoods are strictly concave, and so have no true ridge."""
    return records.reason == Reason.FLAT_RIDGE and is_of_categories(records) and not records.count_redundant()


def _describe_plateau(records: Records) -> str:
    hidden = [label for label, slot in records.layout.estimands.items() if np.isnan(records.estimates[slot])]
    return (
        "the covariates all but separate the data, so the maximum is too flat to locate: "
        f"rounding hides {_list(hidden, 'and')}; the log-likelihood, profile intervals and likelihood-ratio tests hold"
    )


def _describe_limit(records: Records) -> str:
    labels, estimates = records.layout.estimands, records.estimates
    unknown = [label for label, slot in labels.items() if np.isnan(estimates[slot])]
    running = [
        f"{label} runs off to {estimates[slot]:g}"
        for label, slot in labels.items()
        if records.direction[slot] != 0 and label not in unknown
    ]
    parts = [_list(running, "and")] if running else []
    if unknown:
        parts.append(f"these data cannot identify {_list(unknown, 'or')}")
    if running and varying_parts(records.model):
        parts.append("this happens when some combination of the covariates separates the data")
    elif running and records.samples.censored:
        parts.append("this happens when there are too few events")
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
        parts.append(f"the maximum is on the edge {_list(values, 'and')}")
    if (cuts := cuts_of(records.model)) in records.layout.free:
        inner, gaps = (levels_of(records.model) or ())[1:-1], np.diff(point[records.layout.slots[cuts]])
        if empty := [show(level) for level, gap in zip(inner, gaps, strict=True) if gap == 0]:
            parts.append(f"no row has the level {_list(empty, 'or')}, so the cuts on its two sides coincide")
    if unknown:
        parts.append(f"these data cannot identify {_list(unknown, 'or')}")
    return "; ".join(parts)


def _explain_invalid(records: Records) -> str:
    """Checks the sample again first, since a batch does not own its arrays."""
    sample, reason, row = records.samples, records.reason, int(records.rows[FAULT_ROW])
    surface = Surface(records.layout.family, sample.omit_missing, sample.native())
    if reason == Reason.IMPOSSIBLE and surface.fault is None:
        return _describe_impossible(records)
    if surface.fault is None or (REASONS[surface.fault], surface.fault_row) != (reason, row):
        position = f" at position {row}" if row >= 0 else ""
        return f"{sample.name} was invalid{position}, but {DATA_CHANGED}"
    return describe_fault(records.model, sample, reason, row)


def describe_fault(model: Model, sample: Samples, reason: Reason, row: int) -> str:
    name, x = sample.name, sample.x
    if reason == Reason.EMPTY:
        return f"{name} is empty" if x.size == 0 else f"every row of {name} is missing or has weight 0"
    if reason == Reason.EXTREME_UNITS:
        return f"{name} has a variable whose largest magnitude is not between 1e-70 and 1e70; change its units"
    if reason == Reason.INADMISSIBLE and sample.censored:
        low, high = x[row].tolist()
        what = f"the exact value {low!r}" if low == high else f"the interval from {low!r} to {high!r}"
        return f"{name} has {what} at position {row}, which is outside the model's support"
    if reason in (Reason.OUTSIDE_SUPPORT, Reason.INADMISSIBLE):
        return f"{name} has {_at(x, row)}, {_why_outside(model, sample, reason, row)}"
    if reason == Reason.MISSING:
        columns = {name: x, "freq_weights": sample.weights, **sample.known}
        name = next(
            label for label, values in columns.items() if values is not None and np.isnan(_item(values, row)).any()
        )
        return f"{name} has a missing value (NaN) at position {row}; nan_policy='omit' drops such rows"
    if reason == Reason.BAD_WEIGHT and sample.weights is not None:
        return f"freq_weights has {_at(sample.weights, row)}, which is not between 0 and 2**53"
    if not sample.event_shape:
        return f"{name} has {_at(x, row)}, which {_FAULTS[reason]}"
    cell = int(np.argmin(np.isfinite(x[row]) if reason == Reason.INFINITE else are_counts(x[row])))
    position = where(row * x[row].size + cell, x.shape if len(x) > 1 else x.shape[1:])
    return f"{name} has {show(x[row].flat[cell])}{position}, which {_FAULTS[reason]}"


def _why_outside(model: Model, sample: Samples, reason: Reason, row: int) -> str:
    value = sample.x[row]
    lows, highs, trials = (
        [_item(sample.known[label], row) for label in model.specification.columns_with(role, sample.known)]
        for role in (Role.LOWER_BOUND, Role.UPPER_BOUND, Role.TRIALS)
    )
    wanted = ", ".join(f"{each:.0f}" for each in trials)
    if reason == Reason.INADMISSIBLE:
        totals = ", ".join(f"{total:.0f}" for total in np.ravel(value.sum(axis=-1, dtype=float)))
        return f"whose total of {totals} " + ("is above 2**53" if totals == wanted else f"should be {wanted}")
    if lows and not lows[0] <= value <= highs[0]:
        return f"which is outside the truncation range from {lows[0]:g} to {highs[0]:g}"
    if trials and value > trials[0]:
        return f"which is more successes than its {wanted} trials"
    return "which is outside the model's support"


def _describe_impossible(records: Records) -> str:
    model, layout, sample, point = records.model, records.layout, records.samples, records.point
    if walled := walled_parameters(model):
        return (
            f"no coefficients keep {_list(walled, 'and')} within range in every row and make the data possible; "
            "add an intercept, or use a link that covers the range"
        )
    culprit = "the data have"
    with contextlib.suppress(ValueError):  # some models cannot be evaluated row by row, or at this point
        impossible = ~(log_density_terms(records.distribution(sample.constants()), sample.x, 0)[0] > -np.inf)
        impossible &= True if sample.weights is None else sample.weights > 0
        if impossible.any() and impossible.shape == (sample.rows,):
            culprit = f"{sample.name} has {_at(sample.x, int(np.argmax(impossible)))}, which has"
    if not layout.free or model.specification.is_built_in or model.specification.composition is Composition.MIXTURE:
        return f"{culprit} probability 0 under {model!r}"
    start = ", ".join(f"{label} = {point[slot]:g}" for label, slot in layout.estimands.items())
    return f"{culprit} a log-density that is not finite at the start {start}; check the data, or give another start="


def _item(values: Numbers, row: int) -> Numbers:
    return values[row, ...] if values.ndim else values


def _at(values: Numbers, row: int) -> str:
    return f"{show(_item(values, row).tolist())} at position {row}"


def _list(items: list[str], joiner: str) -> str:
    return f" {joiner} ".join(items if len(items) <= 6 else [*items[:5], f"{len(items) - 5} more"])
