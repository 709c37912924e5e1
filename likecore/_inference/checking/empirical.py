"""The distribution of a sample, estimated with no model: the empirical one, Kaplan and Meier's, or Turnbull's."""

from typing import NamedTuple

import numpy as np

from likecore._base.types import Doubles, Indices
from likecore._inference.checking.observations import Observations

_MOST_ITERATIONS = 20_000
_TOLERANCE = 1e-8  # of a step in the survival function
_NEXT_TO_NOTHING = 0.01  # of one observation


class Empirical(NamedTuple):
    """The survival function falls within each cell, ``lower < X <= upper``, and is level between them."""

    name: str
    lower: Doubles
    upper: Doubles
    survival: Doubles  # after each cell
    sizes: Doubles | None  # of a complete sample that would be as precise there. Turnbull's estimate has none

    @property
    def masses(self) -> Doubles:
        return -np.diff(self.survival, prepend=1)

    @property
    def positions(self) -> Doubles:
        """The middle of each step of the distribution function: Hazen's plotting positions, (i - 1/2) / n."""
        return 1 - self.survival - self.masses / 2


def empirical_distribution(rows: Observations) -> Empirical:
    """The nonparametric maximum-likelihood estimate. With delayed entry, it is conditional on the earliest."""
    lower = np.where(rows.lower == rows.upper, np.nextafter(rows.upper, -np.inf), rows.lower)
    starts, ends = _innermost(lower, np.concatenate([rows.upper, rows.entry]))
    first, last, entered = (ends.searchsorted(each, "right") for each in (lower, rows.upper, rows.entry))

    def total(places: Indices, weights: Doubles) -> Doubles:
        return np.asarray(np.bincount(places, weights, len(ends) + 1), np.float64)

    def beyond(counts: Doubles) -> Doubles:
        """For each cell, the sum over the later places."""
        return np.cumsum(counts[:0:-1])[::-1]

    survives = rows.upper == np.inf
    placed, spread = ~survives & (last - first == 1), ~survives & (last - first > 1)
    sure_events = total(first[placed], rows.weights[placed])[:-1]
    others_at_risk = beyond(total(first[survives], rows.weights[survives]) - total(entered, rows.weights))
    first, last, weights = first[spread], last[spread], rows.weights[spread]

    # Each row that spans several cells is shared among them by their masses. With none, this is Kaplan-Meier.
    survival = np.linspace(1, 0, len(ends) + 2)[:-1]
    for _ in range(_MOST_ITERATIONS):
        chances = survival[first] - survival[last]
        pulls = np.divide(weights, chances, out=np.zeros(len(weights)), where=chances > 0)
        events = sure_events - np.diff(survival) * np.cumsum(total(first, pulls) - total(last, pulls))[:-1]
        at_risk = np.maximum(others_at_risk + np.cumsum(events[::-1])[::-1], events)
        hazards = np.divide(events, at_risk, out=np.zeros(len(ends)), where=events > 0)
        before, survival = survival, np.cumprod(np.append(1, 1 - hazards))
        if abs(survival - before).max() < _TOLERANCE:
            break

    # EM takes for ever to empty a cell that has no mass, so those that it has all but emptied are left out.
    falls = (np.diff(survival) < 0) & (events > _NEXT_TO_NOTHING * rows.weights.min())
    starts, ends, survival, events, at_risk = (each[falls] for each in (starts, ends, survival[1:], events, at_risk))
    if not (rows.exact | survives).all():
        return Empirical("Turnbull", starts, ends, survival, None)
    leaves_early = (rows.lower[survives] < ends.max(initial=-np.inf)).any()
    name = "Kaplan-Meier" if leaves_early or rows.is_delayed else "empirical"
    return Empirical(name, starts, ends, survival, _effective_sizes(survival, events, at_risk))


def _innermost(lower: Doubles, upper: Doubles) -> tuple[Doubles, Doubles]:
    """The finite ranges from a lower end to an upper one with no other end between. Only they can hold mass."""
    starts, ends = np.unique(lower), np.unique(upper)
    ends = ends[(starts[0] < ends) & (ends < np.inf)]
    starts, first = np.unique(starts[starts.searchsorted(ends) - 1], return_index=True)
    return starts, ends[first]


def _effective_sizes(survival: Doubles, events: Doubles, at_risk: Doubles) -> Doubles:
    """The binomial variance over Greenwood's. Where the estimate reaches 0, the size before stands."""
    with np.errstate(divide="ignore", invalid="ignore"):
        sizes = (1 - survival) / (survival * np.cumsum(events / at_risk / (at_risk - events)))
    return np.where(survival > 0, sizes, np.concatenate([at_risk[:1], sizes[:-1]]))
