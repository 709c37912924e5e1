"""What a scenario keeps of its replicates, in constant memory. A store holds exactly these sums."""

import math
import operator
from itertools import combinations
from typing import NamedTuple, TypeAlias

import numpy as np

from _likecore.drivers import tally
from likecore._base.status import STATUSES
from likecore._studies.analyses import Results
from likecore._studies.truths import Truth

Key: TypeAlias = tuple[str, str, str, str]  # the model, the estimand, the quantity, and its method or other estimand
Sums: TypeAlias = dict[Key, tuple[float, ...]]

TRIAL: Key = ("", "", "trial", "")
SIGNED_TRIAL: Key = ("", "", "trial", "signed")
TRUTH = "target"  # as a store names the quantity
MOST_PAIRED = 50  # estimands of one model, whose pairs grow with the square


def _add(total: tuple[float, ...], part: tuple[float, ...]) -> tuple[float, ...]:
    return tuple(map(operator.add, total, part))


_MERGES = {
    **dict.fromkeys(("error", "squared_se", "width"), tally.merge_moments),
    **dict.fromkeys(("status", "coverage", "rejection"), _add),
    "product": tally.merge_products,
}


class Totals(NamedTuple):
    """The sums over a scenario's first `reps` replicates."""

    reps: int
    sums: Sums

    def plus(self, reps: int, part: Sums) -> "Totals":
        """Rounding depends on the order, so chunks are always added one by one, from the first."""
        sums = self.sums
        merged = {key: _MERGES[key[2]](sums[key], each) if key in sums else each for key, each in part.items()}
        return Totals(self.reps + reps, sums | merged)

    def resumed_as(self, start: "Totals") -> "Totals":
        """With a new run's bounds and trial, on which no sum depends. The true values and units must stay."""
        bounds = {names: truth.cramer_rao for names, truth in start.truths().items()}
        truths = {names: truth._replace(cramer_rao=bounds[names]) for names, truth in self.truths().items()}
        targets = {(*names, TRUTH, ""): tuple(truth) for names, truth in truths.items()}
        return Totals(self.reps, self.sums | start.sums | targets)

    def truths(self) -> dict[tuple[str, str], Truth]:
        """By model and estimand, in the order of the summary's rows."""
        return {key[:2]: Truth(*values) for key, values in self.sums.items() if key[2] == TRUTH}


def tally_results(model: str, found: Results, truths: dict[str, Truth], level: float) -> Sums:
    sums: Sums = {(model, "", "status", ""): tuple(map(float, np.bincount(found.statuses, minlength=len(STATUSES))))}
    scaled = {name: (each, truths[name].centre, truths[name].unit) for name, each in found.estimates.items()}
    for name, arguments in scaled.items():
        sums[model, name, "error", ""] = tally.moments(*arguments)
    for name, errors in found.errors.items():
        sums[model, name, "squared_se", ""] = tally.squared_moments(errors, truths[name].unit)
    for first, second in combinations(scaled if len(scaled) <= MOST_PAIRED else (), 2):
        sums[model, first, "product", second] = tally.products(*scaled[first], *scaled[second])
    for (name, method), (low, high) in found.intervals.items():
        sums[model, name, "coverage", method] = tally.coverage(low, high, truths[name].value)
        sums[model, name, "width", method] = tally.width_moments(low, high, truths[name].unit)
    size = math.nextafter(round(1 - level, 15), 1)  # an exact p-value may equal it
    for (name, test), pvalues in found.pvalues.items():
        counts = np.count_nonzero(pvalues <= size), np.count_nonzero(np.isnan(pvalues))
        sums[model, name, "rejection", test] = tuple(map(float, counts))
    return sums
