"""Says in words how a fit ended."""

import contextlib

import numpy as np

from _likecore.drivers.surface import Surface
from _likecore.outcome import Outcome
from likecore._base.checks import show, where
from likecore._base.types import Numbers
from likecore._data.inputs import are_counts
from likecore._engine.records import DATA_CHANGED, FAULT_ROW, OUTCOME, Records
from likecore._engine.samples import Samples
from likecore._models.covariates.regression import varying_parts
from likecore._models.distribution import log_density_terms
from likecore._models.model import Model
from likecore._models.specification import Role

_FAULTS = {
    Outcome.INFINITE: "is not finite",
    Outcome.NEGATIVE: "is negative, so it is not a count",
    Outcome.FRACTIONAL: "is not a whole number",
    Outcome.TOO_LARGE: "is above 2**53, the largest count",
    Outcome.NOT_POSITIVE: "is not positive",
}


def describe(records: Records) -> str:
    """For one fit."""
    outcome = int(records.rows[OUTCOME])
    return describe_result(records) if outcome <= Outcome.NOT_CONVERGED else _explain_invalid(records, outcome)


def require_estimates(records: Records, what: str) -> None:
    if records.rows[OUTCOME] > Outcome.BOUNDARY:
        raise ValueError(f"this fit has no {what}: {describe(records)}")


def describe_result(records: Records) -> str:
    model, sample, outcome = records.model, records.samples, records.rows[OUTCOME]
    labels, estimates, errors, point = records.layout.estimands, records.estimates, records.errors, records.point
    if outcome == Outcome.CONVERGED:
        return "the maximum is interior" if labels else "every parameter is fixed"
    if outcome == Outcome.NO_MLE:
        censoring = "the likelihood has no single maximum: the data have too few events, or too few distinct intervals"
        return censoring if sample.censored and not varying_parts(model) else model.specification.no_mle
    if outcome == Outcome.NOT_CONVERGED:
        last = ", ".join(f"{label} = {float(point[slot])!r}" for label, slot in labels.items())
        return f"no maximum could be confirmed; the last point was {last}" if last else "the likelihood is not finite"
    unknown = [label for label, slot in labels.items() if np.isnan(estimates[slot])]
    edges = [
        f"{label} = {point[slot]:g}"
        for label, slot in labels.items()
        if np.isnan(errors[slot]) and label not in unknown
    ]
    parts = [f"the maximum is on the edge {_list(edges, 'and')}"] if edges else []
    if unknown:
        parts.append(f"these data cannot identify {_list(unknown, 'or')}")
    return "; ".join(parts)


def _explain_invalid(records: Records, outcome: int) -> str:
    """Checks the sample again first, since a batch does not own its arrays."""
    sample, row = records.samples, int(records.rows[FAULT_ROW])
    surface = Surface(records.layout.family, sample.omit_missing, sample.native())
    if outcome == Outcome.IMPOSSIBLE and surface.outcome == Outcome.CONVERGED:
        return _describe_impossible(records)
    if (surface.outcome, surface.fault_row) != (outcome, row):
        position = f" at position {row}" if row >= 0 else ""
        return f"{sample.name} was invalid{position}, but {DATA_CHANGED}"
    return describe_fault(records.model, sample, outcome, row)


def describe_fault(model: Model, sample: Samples, outcome: int, row: int) -> str:
    name, x = sample.name, sample.x
    if outcome == Outcome.EMPTY:
        return f"{name} is empty" if x.size == 0 else f"every row of {name} is missing or has weight 0"
    if outcome == Outcome.EXTREME_UNITS:
        return f"{name} has a variable whose largest magnitude is not between 1e-70 and 1e70; change its units"
    if outcome == Outcome.INADMISSIBLE and sample.censored:
        low, high = x[row].tolist()
        what = f"the exact value {low!r}" if low == high else f"the interval from {low!r} to {high!r}"
        return f"{name} has {what} at position {row}, which is outside the model's support"
    if outcome in (Outcome.OUTSIDE_SUPPORT, Outcome.INADMISSIBLE):
        return f"{name} has {_at(x, row)}, {_why_outside(model, sample, outcome, row)}"
    if outcome == Outcome.MISSING:
        columns = {name: x, "freq_weights": sample.weights, **sample.known}
        name = next(
            label for label, values in columns.items() if values is not None and np.isnan(_item(values, row)).any()
        )
        return f"{name} has a missing value (NaN) at position {row}; nan_policy='omit' drops such rows"
    if outcome == Outcome.BAD_WEIGHT and sample.weights is not None:
        return f"freq_weights has {_at(sample.weights, row)}, which is not between 0 and 2**53"
    if not sample.event_shape:
        return f"{name} has {_at(x, row)}, which {_FAULTS[Outcome(outcome)]}"
    cell = int(np.argmin(np.isfinite(x[row]) if outcome == Outcome.INFINITE else are_counts(x[row])))
    position = where(row * x[row].size + cell, x.shape if len(x) > 1 else x.shape[1:])
    return f"{name} has {show(x[row].flat[cell])}{position}, which {_FAULTS[Outcome(outcome)]}"


def _why_outside(model: Model, sample: Samples, outcome: int, row: int) -> str:
    value = sample.x[row]
    lows, highs, trials = (
        [_item(sample.known[label], row) for label in model.specification.columns_with(role, sample.known)]
        for role in (Role.LOWER_BOUND, Role.UPPER_BOUND, Role.TRIALS)
    )
    wanted = ", ".join(f"{each:.0f}" for each in trials)
    if outcome == Outcome.INADMISSIBLE:
        totals = ", ".join(f"{total:.0f}" for total in np.ravel(value.sum(axis=-1, dtype=float)))
        return f"whose total of {totals} " + ("is above 2**53" if totals == wanted else f"should be {wanted}")
    if lows and not lows[0] <= value <= highs[0]:
        return f"which is outside the truncation range from {lows[0]:g} to {highs[0]:g}"
    if trials and value > trials[0]:
        return f"which is more successes than its {wanted} trials"
    return "which is outside the model's support"


def _describe_impossible(records: Records) -> str:
    model, layout, sample, point = records.model, records.layout, records.samples, records.point
    culprit = "the data have"
    with contextlib.suppress(ValueError):  # some models cannot be evaluated row by row, or at this point
        impossible = ~(log_density_terms(records.distribution(sample.constants()), sample.x, 0)[0] > -np.inf)
        impossible &= True if sample.weights is None else sample.weights > 0
        if impossible.any() and impossible.shape == (sample.rows,):
            culprit = f"{sample.name} has {_at(sample.x, int(np.argmax(impossible)))}, which has"
    if not (layout.free and layout.family.tentative):
        return f"{culprit} probability 0 under {model!r}"
    start = ", ".join(f"{label} = {point[slot]:g}" for label, slot in layout.estimands.items())
    return f"{culprit} a log-density that is not finite at the start {start}; check the data, or give another start="


def _item(values: Numbers, row: int) -> Numbers:
    return values[row, ...] if values.ndim else values


def _at(values: Numbers, row: int) -> str:
    return f"{show(_item(values, row).tolist())} at position {row}"


def _list(items: list[str], joiner: str) -> str:
    return f" {joiner} ".join(items if len(items) <= 6 else [*items[:5], f"{len(items) - 5} more"])
