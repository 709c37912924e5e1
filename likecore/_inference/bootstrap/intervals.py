"""Percentile intervals."""

import math

import numpy as np

from likecore._base.checks import warn
from likecore._base.status import FIRST_FAILURE, STATUSES, FitWarning, Status, describe_counts
from likecore._base.types import Doubles, Indices
from likecore._engine.records import Records, count_statuses
from likecore._inference.bootstrap.cases import CaseResampler
from likecore._inference.bootstrap.clusters import ClusterResampler
from likecore._inference.bootstrap.refits import Design, Resampler
from likecore._inference.bootstrap.resampling import Resampling
from likecore._inference.sandwich import require_plain
from likecore._inference.significance.result import ApproximationWarning
from likecore._models.covariates.random_intercept import random_intercept_of

_MOST_ESTIMATES = 50_000_000


def percentile_ends(
    records: Records, slots: Indices, sides: tuple[int, ...], level: float, resampling: Resampling
) -> dict[int, Doubles]:
    """Order statistics, without interpolation, so that an interval is the same on every scale."""
    if records.rows.ndim > 1:
        raise ValueError("the bootstrap is for one fit, not a batch: use fits[i].confint(method='bootstrap')")
    if not resampling.of_cases:
        require_plain(records, "the parametric bootstrap", "give resample='cases'")
    of_cases = ClusterResampler if random_intercept_of(records.model) else CaseResampler
    resampler = of_cases(records) if resampling.of_cases else Resampler(Design(records, "give resample='cases'"))
    tail = (1 - level) / len(sides) * (1 + 1e-9)
    if tail * (resampling.size + 1) < 1:
        raise ValueError(f"at level {level}, n_resamples must be at least {math.ceil(1 / tail) - 1:,}")
    if resampling.size * len(slots) > _MOST_ESTIMATES:
        raise ValueError(
            f"percentiles need every estimate, so n_resamples must be at most {_MOST_ESTIMATES // len(slots):,}"
        )
    estimates, statuses = _estimates(resampler, slots, resampling)
    estimates.sort(axis=0)  # NaN goes last
    found = np.count_nonzero(~np.isnan(estimates), axis=0)
    _warn(records, statuses, int(found.min(initial=resampling.size)))
    rank, columns = np.floor(tail * (found + 1)).astype(np.intp), np.arange(len(slots))
    places = {-1: rank - 1, 1: found - np.maximum(rank, 1)}
    return {sign: np.where(rank > 0, estimates[places[sign], columns], np.nan) for sign in sides}


def _estimates(
    resampler: Resampler | CaseResampler | ClusterResampler, slots: Indices, resampling: Resampling
) -> tuple[Doubles, list[int]]:
    """A row for each resample, and how many have each status."""
    estimates = np.empty((resampling.size, len(slots)))
    statuses = np.zeros(len(STATUSES), dtype=np.int64)

    def receive(refits: Records) -> None:
        first = statuses.sum()
        estimates[first : first + len(refits.rows)] = refits.estimates[:, slots]
        statuses[:] += count_statuses(refits.rows)

    resampling.run(resampler.refits, resampler.chunk_size, receive)
    return estimates, statuses.tolist()


def _warn(fit: Records, statuses: list[int], fewest: int) -> None:
    total, failed = sum(statuses), sum(statuses[FIRST_FAILURE:])
    if fewest < total:
        causes = [describe_counts(statuses, FIRST_FAILURE)] if failed else []
        if (unidentified := total - fewest - failed) > 0:
            causes.append(f"{unidentified:,} where it is unidentified, on an edge or for want of a level")
        text = f"{total - fewest:,} of {total:,} resamples lack an estimate and are left out: {', '.join(causes)}"
        warn(text, FitWarning)
    if fit.status == Status.BOUNDARY:
        text = "the maximum is on an edge, where a bootstrap interval can be far too short; prefer method='profile'"
        warn(text, ApproximationWarning)
