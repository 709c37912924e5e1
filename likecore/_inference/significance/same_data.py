"""Whether two fits saw the same observations, in whatever order or container."""

from collections import Counter

import numpy as np

from likecore._base import display
from likecore._base.checks import show
from likecore._base.types import Doubles, Label, Mask
from likecore._data.inputs import are_counts
from likecore._engine.samples import ENTRY
from likecore._inference.sample_likelihood import Rows, SampleLikelihood
from likecore._models.categorical import levels_of
from likecore._models.model import constants_of


def require_same_data(first: SampleLikelihood, second: SampleLikelihood, names: str) -> None:
    """Requires log-likelihoods that can be subtracted. `names` says which two fits these are."""
    if first.model.specification.support.discrete != second.model.specification.support.discrete:
        raise ValueError(f"{names} cannot be compared: one likelihood is a probability, and the other a density")
    if cause := _difference(first, second):
        raise ValueError(f"{names} are fits to different data: {cause}")


def have_same_trials(first: SampleLikelihood, second: SampleLikelihood) -> bool:
    """And other constants, for fits to the same data. A multinomial's trials are its totals, so cannot differ."""
    if first.model.specification.support.counts_trials:
        return True
    shared = constants_of(first.model).keys() & constants_of(second.model).keys()
    return not any(_mismatch(_beside(first, name), _beside(second, name)) for name in shared)


def one_sums_the_other(first: SampleLikelihood, second: SampleLikelihood) -> bool:
    """Whether one multinomial sample is a single row, which holds the cell totals of the other's several."""
    if not _count_trials(first, second):
        return False
    rows = [fit.rows for fit in (first, second)]
    one, other = (np.tensordot(each.weights, each.x, 1) for each in rows)
    return sum(each.weights.tolist() == [1] for each in rows) == 1 and np.array_equal(one, other)


def _count_trials(*fits: SampleLikelihood) -> bool:
    return all(fit.model.specification.support.counts_trials for fit in fits)


def _beside(fit: SampleLikelihood, label: str) -> Rows:
    """Each observation with its value of one known column."""
    return fit.rows._replace(x=np.column_stack([fit.rows.x.reshape(len(fit.rows.x), -1), fit.known[label]]))


def _difference(first: SampleLikelihood, second: SampleLikelihood) -> str:
    if first.sample.censored != second.sample.censored:
        return "one is censored, and the other is not"
    one, other = first.rows, second.rows
    if (labels := _labels(first)) is not None and (others := _labels(second)) is not None:
        return _unlike_labels(labels, others)
    if _count_trials(first, second) and one.x.ndim != other.x.ndim:
        one, other = _as_rows(one), _as_rows(other)
    if one.x.shape[1:] != other.x.shape[1:]:
        return f"an observation has shape {one.x.shape[1:]} in one, and {other.x.shape[1:]} in the other"
    if not agree(first.records.nobs, second.records.nobs):
        sizes = (display.count(float(fit.records.nobs)) for fit in (first, second))
        return f"they have {' and '.join(sizes)} observations"
    if cause := _mismatch(one, other):
        summed = "one has the cell totals of the other's rows, so their log-likelihoods differ by a constant"
        return summed if one_sums_the_other(first, second) else cause
    delayed = [ENTRY[0] in fit.sample.known for fit in (first, second)]
    if any(delayed) and (not all(delayed) or _mismatch(_beside(first, ENTRY[0]), _beside(second, ENTRY[0]))):
        return "their times of entry differ"
    if first.sample.has_open_class != second.sample.has_open_class and (first.open_weight or second.open_weight):
        return f"the top class is open ({one.x.max():.0f} or more) in one, and exact in the other"
    return ""


def _labels(fit: SampleLikelihood) -> Counter[Label] | None:
    """How often each was seen, if each row is one label. Models of levels code those in their own ways."""
    (x, weights, _), levels = fit.rows, levels_of(fit.model)
    if levels is None or (x.ndim > 1 and (x.sum(axis=1) > 1).any()):
        return None
    counts = weights @ x if x.ndim > 1 else np.bincount(x.astype(np.intp), weights, len(levels))
    return Counter(dict(zip(levels, counts.tolist(), strict=True)))


def _unlike_labels(one: Counter[Label], other: Counter[Label]) -> str:
    for label in one | other:
        if not agree(np.array(one[label]), np.array(other[label])):
            here, there = display.count(one[label]), display.count(other[label])
            return f"the label {show(label)} has frequency {here} in one, and {there} in the other"
    return ""


def _as_rows(sample: Rows) -> Rows:
    """Each row of each table as an observation of its own."""
    rows = sample.x.reshape(-1, sample.x.shape[-1])
    return sample._replace(x=rows, weights=np.repeat(sample.weights, len(rows) // len(sample.x)))


def _mismatch(one: Rows, other: Rows) -> str:
    """Names a value that the samples hold unequally often, if there is one."""
    if np.array_equal(one.x, other.x) and np.array_equal(one.weights, other.weights):
        return ""
    values, places = np.unique(np.concatenate([one.x, other.x]), axis=0, return_inverse=True)
    halves = np.split(places.ravel(), [len(one.x)])
    counts = np.array(
        [np.bincount(half, each.weights, len(values)) for half, each in zip(halves, (one, other), strict=True)]
    )
    is_equal = agree(counts[0], counts[1])
    if is_equal.all():
        return ""
    index = int(np.argmin(is_equal))
    here, there = map(display.count, counts[:, index])
    return f"the value {show(values[index].tolist())} has frequency {here} in one, and {there} in the other"


def agree(one: Doubles, other: Doubles) -> Mask:
    """Sums of fractional weights depend on their order; those of whole ones do not."""
    tolerance = np.where(are_counts(one) & are_counts(other), 0, 1e-11)
    return np.asarray(abs(one - other) <= tolerance * one)
