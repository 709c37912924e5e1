"""What a scenario keeps of its replicates, in constant memory. A store holds exactly these sums."""

import math
import operator
from collections.abc import Mapping
from itertools import combinations
from typing import NamedTuple, TypeAlias

import numpy as np

from _likecore.drivers import cover_curves, tally
from likecore._base.status import STATUSES
from likecore._base.types import Mask
from likecore._studies.replicates.results import Results
from likecore._studies.replicates.truths import Truth

Key: TypeAlias = tuple[str, str, str, str]  # the model, the estimand, the quantity, and its method or other estimand
Sums: TypeAlias = dict[Key, tuple[float, ...]]

TRIAL: Key = ("", "", "trial", "")
SIGNED_TRIAL: Key = ("", "", "trial", "signed")
TRUTH = "target"  # as a store names the quantity
UNTIL = "until"
RAISED = "raised"  # its text is the first error's, and its numbers are the count and that replicate
ADDED_IN_FORMAT_3 = "error_and_se", "cover_curve", "pair", "both", RAISED, UNTIL
MOST_PAIRED = 50  # estimands of one model, whose pairs grow with the square
MOST_COMPARED = 16  # models, likewise


def _add(total: tuple[float, ...], part: tuple[float, ...]) -> tuple[float, ...]:
    return tuple(map(operator.add, total, part))


_MERGES = {
    **dict.fromkeys(("error", "squared_se", "width"), tally.merge_moments),
    **dict.fromkeys(("status", "coverage", "rejection", "both"), _add),
    **dict.fromkeys(("error_and_se", "pair"), tally.merge_joint_moments),
    "product": tally.merge_products,
}


class Totals(NamedTuple):
    """The sums over a scenario's first `reps` replicates."""

    reps: int
    sums: Sums

    def plus(self, reps: int, part: Sums) -> "Totals":
        """Rounding depends on the order, so chunks are always added one by one, from the first.

        A quantity that an earlier format did not keep stays absent, since it would lack the first replicates.
        """
        sums = dict(self.sums)
        for key, each in part.items():
            if key[2] == RAISED:
                first = next((other for other in sums if other[:3] == key[:3]), None)
                sums |= {key: each} if first is None else {first: _add(sums[first], (each[0], 0))}
            elif self.reps == 0:
                sums[key] = each
            elif key in sums and key[2] == "cover_curve":  # it follows the errors, which are thus merged already
                sums[key] = cover_curves.merge_curves(sums[key], each, sums[*key[:2], "error", ""])
            elif key in sums:
                sums[key] = _MERGES[key[2]](sums[key], each)
        return Totals(self.reps + reps, sums)

    def resumed_as(self, start: "Totals") -> "Totals":
        """With a new run's bounds and trial, on which no sum depends. The true values and units must stay."""
        bounds = {names: truth.cramer_rao for names, truth in start.truths().items()}
        truths = {names: truth._replace(cramer_rao=bounds[names]) for names, truth in self.truths().items()}
        targets = {(*names, TRUTH, ""): tuple(truth) for names, truth in truths.items()}
        return Totals(self.reps, self.sums | start.sums | targets)

    def truths(self) -> dict[tuple[str, str], Truth]:
        """By model and estimand, in the order of the summary's rows."""
        return {key[:2]: Truth(*values) for key, values in self.sums.items() if key[2] == TRUTH}


def tally_chunk(results: Mapping[str, Results], truths: dict[tuple[str, str], Truth], level: float, first: int) -> Sums:
    """Of each analysis, and of each pair of them. `first` is the number of the chunk's first replicate."""
    sums: Sums = {}
    size = math.nextafter(round(1 - level, 15), 1)  # an exact p-value may equal it
    own = {name: {estimand: each for (model, estimand), each in truths.items() if model == name} for name in results}
    for name, found in results.items():
        sums |= _tally_analysis(name, found, own[name], size)
        if found.raised:
            sums[name, "", RAISED, found.raised.text] = float(found.raised.reps), float(first + found.raised.first)
    if 1 < len(results) <= MOST_COMPARED:
        events = {name: _events(found, own[name], size) for name, found in results.items()}
        for one, other in combinations(results, 2):
            for name in [each for each in results[one].estimates if each in results[other].estimates]:
                scaled = [(results[k].estimates[name], own[k][name].centre, own[k][name].unit) for k in (one, other)]
                sums[one, name, "pair", other] = tally.joint_moments(*scaled[0], *scaled[1], False)
            for name, rate in [each for each in events[one] if each in events[other]]:
                both = np.count_nonzero(events[one][name, rate] & events[other][name, rate])
                sums[one, name, "both", f"{rate} {other}"] = (float(both),)
    return sums


def _events(found: Results, truths: dict[str, Truth], size: float) -> dict[tuple[str, str], Mask]:
    """Which replicates count towards each rate, by its estimand and its name in the summary."""
    events = {}
    for (name, method), (low, high) in found.intervals.items():
        events[name, f"coverage_{method}"] = (low <= truths[name].value) & (truths[name].value <= high)
    return events | {(name, f"rejection_{test}"): each <= size for (name, test), each in found.pvalues.items()}


def _tally_analysis(model: str, found: Results, truths: dict[str, Truth], size: float) -> Sums:
    sums: Sums = {(model, "", "status", ""): tuple(map(float, np.bincount(found.statuses, minlength=len(STATUSES))))}
    scaled = {name: (each, truths[name].centre, truths[name].unit) for name, each in found.estimates.items()}
    for name, arguments in scaled.items():
        sums[model, name, "error", ""] = tally.moments(*arguments)
    for name, errors in found.errors.items():
        sums[model, name, "squared_se", ""] = tally.squared_moments(errors, truths[name].unit)
        sums[model, name, "error_and_se", ""] = tally.joint_moments(*scaled[name], errors, 0, truths[name].unit, True)
    for first, second in combinations(scaled if len(scaled) <= MOST_PAIRED else (), 2):
        sums[model, first, "product", second] = tally.products(*scaled[first], *scaled[second])
    for (name, method), (low, high) in found.intervals.items():
        sums[model, name, "coverage", method] = tally.coverage(low, high, truths[name].value)
        sums[model, name, "width", method] = tally.width_moments(low, high, truths[name].unit)
        if name in scaled:
            curve = cover_curves.curve_of(low, high, *scaled[name][1:], sums[model, name, "error", ""])
            sums[model, name, "cover_curve", method] = curve
    for (name, test), pvalues in found.pvalues.items():
        counts = np.count_nonzero(pvalues <= size), np.count_nonzero(np.isnan(pvalues))
        sums[model, name, "rejection", test] = tuple(map(float, counts))
    return sums
