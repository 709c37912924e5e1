"""Percentile intervals."""

import math
import warnings
from collections import Counter

import numpy as np

from likecore._base.parallel import Stop
from likecore._base.status import FIRST_FAILURE, STATUSES, FitWarning, Status, describe_counts
from likecore._base.types import (
    Doubles,
    Indices,
)
from likecore._engine.records import Records, status_codes
from likecore._inference.bootstrap.refits import Design, Resampler
from likecore._inference.bootstrap.resampling import Resampling
from likecore._inference.significance.result import ApproximationWarning

_MOST_ESTIMATES = 50_000_000
_CALLER = 5  # the stack level of the code that called confint, from a function that this module calls


def percentile_ends(
    records: Records, slots: Indices, sides: tuple[int, ...], level: float, resampling: Resampling
) -> dict[int, Doubles]:
    """Order statistics, without interpolation, so that an interval is the same on every scale."""
    if records.rows.ndim > 1:
        raise ValueError("the bootstrap is for one fit, not a batch: use fits[i].confint(method='bootstrap')")
    design, tail = Design(records), (1 - level) / len(sides) * (1 + 1e-9)
    if tail * (resampling.size + 1) < 1:
        raise ValueError(f"at level {level}, n_resamples must be at least {math.ceil(1 / tail) - 1:,}")
    if resampling.size * len(slots) > _MOST_ESTIMATES:
        raise ValueError(
            f"percentiles need every estimate, so n_resamples must be at most {_MOST_ESTIMATES // len(slots):,}"
        )
    estimates, statuses = _estimates(design, slots, resampling)
    estimates.sort(axis=0)  # NaN goes last
    found = np.count_nonzero(~np.isnan(estimates), axis=0)
    _warn(design.fit, statuses, int(found.min(initial=resampling.size)))
    rank, columns = np.floor(tail * (found + 1)).astype(np.intp), np.arange(len(slots))
    places = {-1: rank - 1, 1: found - np.maximum(rank, 1)}
    return {sign: np.where(rank > 0, estimates[places[sign], columns], np.nan) for sign in sides}


def _estimates(design: Design, slots: Indices, resampling: Resampling) -> tuple[Doubles, list[int]]:
    """A row for each resample, and how many have each status."""
    resampler, estimates = Resampler(design), np.empty((resampling.size, len(slots)))
    statuses: Counter[float] = Counter()

    def simulate(rng: np.random.Generator, count: int, stop: Stop) -> Doubles:
        refits = design.refit(resampler.draw(rng, count, stop), stop)
        return np.column_stack([status_codes(refits.rows), refits.estimates[:, slots]])

    def receive(rows: Doubles) -> None:
        first = statuses.total()
        estimates[first : first + len(rows)] = rows[:, 1:]
        statuses.update(rows[:, 0].tolist())

    resampling.run(simulate, resampler.chunk_size, receive)
    return estimates, [statuses[code] for code in range(len(STATUSES))]


def _warn(fit: Records, statuses: list[int], fewest: int) -> None:
    total, failed = sum(statuses), sum(statuses[FIRST_FAILURE:])
    if fewest < total:
        causes = [describe_counts(statuses, FIRST_FAILURE)] if failed else []
        if unidentified := total - fewest - failed:
            causes.append(f"{unidentified:,} on an edge where it is unidentified")
        text = f"{total - fewest:,} of {total:,} resamples lack an estimate and are left out: {', '.join(causes)}"
        warnings.warn(text, FitWarning, stacklevel=_CALLER)
    if fit.status == Status.BOUNDARY:
        text = "the maximum is on an edge, where a bootstrap interval can be far too short; prefer method='profile'"
        warnings.warn(text, ApproximationWarning, stacklevel=_CALLER)
