"""Says in words why data are invalid, and where."""

import contextlib

import numpy as np

from _likecore.drivers.surface import Surface
from likecore._base.checks import show, where
from likecore._base.display import listing
from likecore._base.status import REASONS, Reason
from likecore._base.types import Numbers
from likecore._data.inputs import are_counts
from likecore._engine.records import FAULT_ROW, Records
from likecore._engine.samples import DATA_CHANGED, Samples
from likecore._models.covariates.walls import walled_parameters
from likecore._models.distribution import log_density_terms
from likecore._models.model import Model
from likecore._models.specification import Composition, Role

_FAULTS = {
    Reason.INFINITE: "is not finite",
    Reason.NEGATIVE: "is negative, so it is not a count",
    Reason.FRACTIONAL: "is not a whole number",
    Reason.TOO_LARGE: "is above 2**53, the largest count",
    Reason.NOT_POSITIVE: "is not positive",
}


def explain_invalid(records: Records) -> str:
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
        items = ((label, _item(values, row)) for label, values in columns.items() if values is not None)
        name = next(label for label, item in items if np.isnan(item).any())
        cure = "nan_policy='omit' drops such rows"
        if sample.censored and np.isnan(x[row]).sum() == 1:
            cure = f"an open end is inf or -inf. If the row is really missing, {cure}"
        return f"{name} has a missing value (NaN) at position {row}; {cure}"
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
            f"no coefficients keep {listing(walled, 'and')} within range in every row and make the data possible; "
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
