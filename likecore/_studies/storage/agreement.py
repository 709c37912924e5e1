"""Whether stored totals are those that a run finds now. To a tolerance, since machines round differently."""

import numpy as np

from likecore._base.status import STATUSES, Status
from likecore._studies.replicates.totals import ADDED_IN_FORMAT_3, SIGNED_TRIAL, TRIAL, Totals

UNFINISHED = Status.NO_MLE, Status.NOT_CONVERGED  # format 1 has no results for these fits, and their limits now count


def outdated_models(stored: Totals) -> set[str]:
    """Those whose sums leave out replicates that now count. Only sums of format 1 lack a signed trial."""
    counts = {key[0]: each for key, each in stored.sums.items() if key[2] == "status"}
    unfinished = {model for model in counts if any(counts[model][STATUSES.index(each)] for each in UNFINISHED)}
    return set() if SIGNED_TRIAL in stored.sums else unfinished


def same_trial(stored: Totals, fresh: Totals, has_estimands: bool) -> bool:
    """The true values, and the first few replicates."""
    if not _same_truths(stored, fresh) or len(stored.sums[TRIAL]) != len(fresh.sums[TRIAL]):
        return False
    # Format 1 may hold estimands' standard errors from a single difference, which has as few as four digits.
    tolerance = 1e-3 if has_estimands and SIGNED_TRIAL not in stored.sums else 1e-5
    sizes = np.array(fresh.sums[TRIAL])
    keys = [key for key in (TRIAL, SIGNED_TRIAL) if key in stored.sums]
    return all(np.isclose(stored.sums[key], fresh.sums[key], rtol=0, atol=tolerance * sizes).all() for key in keys)


def same_sums(stored: Totals, fresh: Totals) -> bool:
    """Every measure and bound of format 1, as closely as two climbs to one maximum agree."""
    keys = {key for key in fresh.sums if key[2] not in ADDED_IN_FORMAT_3}
    return stored.sums.keys() == keys - {SIGNED_TRIAL} and all(
        len(values) == len(fresh.sums[key])
        and np.allclose(values, fresh.sums[key], rtol=1e-7, atol=1e-12 * (key[2] != "target"), equal_nan=True)
        for key, values in stored.sums.items()
    )


def same_estimates(stored: Totals, fresh: Totals, ignored: set[str]) -> bool:
    """Their count, mean and spread, whatever their standard errors and units, for all but the `ignored` models."""
    if not _same_truths(stored, fresh):
        return False
    old, new = (_moments(each) for each in (stored, fresh))
    return old.keys() == new.keys() and all(
        np.allclose(old[key], new[key], rtol=1e-6, atol=1e-6 * new[key][-1]) for key in new if key[0] not in ignored
    )


def _same_truths(stored: Totals, fresh: Totals) -> bool:
    old, new = ({names: truth.value for names, truth in each.truths().items()} for each in (stored, fresh))
    return list(old) == list(new) and np.allclose([*old.values()], [*new.values()], rtol=1e-5, atol=0, equal_nan=True)


def _moments(totals: Totals) -> dict[tuple[str, str], tuple[float, float, float]]:
    moments = {}
    for names, truth in totals.truths().items():
        if (key := (*names, "error", "")) in totals.sums:
            count, mean, squares, *_ = totals.sums[key]
            moments[names] = count, mean * truth.unit, (squares / max(count, 1)) ** 0.5 * truth.unit
    return moments
