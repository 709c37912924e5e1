"""Says in words how a fit ended."""

import numpy as np

from _likecore.outcome import Outcome
from likecore.families.univariate import Univariate
from likecore.inputs import Numbers, show
from likecore.samples import Samples

_FAULTS = {
    Outcome.INFINITE: "is not finite",
    Outcome.NEGATIVE: "is negative, so it is not a count",
    Outcome.FRACTIONAL: "is not a whole number",
    Outcome.TOO_LARGE: "is above 2**53, the largest count",
    Outcome.NOT_POSITIVE: "is not positive",
}


def describe_result(
    model: Univariate, outcome: int, estimates: dict[str, float], errors: dict[str, float], point: dict[str, float]
) -> str:
    if outcome == Outcome.CONVERGED:
        return "the maximum is interior" if point else "every parameter is fixed"
    if outcome == Outcome.NO_MLE:
        return model._no_mle
    if outcome == Outcome.NOT_CONVERGED:
        last = ", ".join(f"{name} = {value!r}" for name, value in point.items())
        return f"no maximum could be confirmed; the last point was {last}" if point else "the likelihood is not finite"
    unknown = [name for name, value in estimates.items() if np.isnan(value)]
    edges = [f"{name} = {point[name]:g}" for name in point if np.isnan(errors[name]) and name not in unknown]
    parts = [f"the maximum is on the edge {' and '.join(edges)}"] if edges else []
    if unknown:
        parts.append(f"these data cannot identify {' or '.join(unknown)}")
    return "; ".join(parts)


def describe_fault(model: Univariate, outcome: int, sample: Samples, row: int, point: dict[str, float]) -> str:
    if outcome == Outcome.EMPTY:
        return (
            f"{sample.name} is empty"
            if sample.x.size == 0
            else f"every row of {sample.name} is missing or has weight 0"
        )
    if outcome == Outcome.IMPOSSIBLE:
        impossible = model.fix(**point, **sample.known)._terms(sample.x, 0)[0] == -np.inf
        row = int(np.argmax(impossible if sample.weights is None else impossible & (sample.weights > 0)))
        return f"{sample.name} has {_at(sample.x, row)}, which has probability 0 under {model!r}"
    if outcome == Outcome.MISSING:
        columns = {sample.name: sample.x, "freq_weights": sample.weights, **sample.known}
        name = next(name for name, values in columns.items() if values is not None and np.isnan(_item(values, row)))
        return f"{name} has a missing value (NaN) at position {row}; nan_policy='omit' drops such rows"
    if outcome == Outcome.BAD_WEIGHT and sample.weights is not None:
        return f"freq_weights has {_at(sample.weights, row)}, which is not between 0 and 2**53"
    if outcome == Outcome.ABOVE_SUPPORT:
        trials = _item(sample.known["trials"], row)
        return f"{sample.name} has {_at(sample.x, row)}, which is more successes than its {trials:.0f} trials"
    return f"{sample.name} has {_at(sample.x, row)}, which {_FAULTS[Outcome(outcome)]}"


def _item(values: Numbers, row: int) -> float:
    return values.flat[row if values.size > 1 else 0]  # type: ignore[no-any-return]


def _at(values: Numbers, row: int) -> str:
    return f"{show(_item(values, row))} at position {row}"
