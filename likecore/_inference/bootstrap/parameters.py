"""Likelihood-ratio tests of a fit's parameters, against resamples from the restricted fit."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from likecore._base.checks import warn
from likecore._base.display import plural
from likecore._base.parallel import Stop
from likecore._base.status import FitWarning
from likecore._base.types import Doubles, Value
from likecore._engine.records import Records
from likecore._inference.bootstrap.pvalues import Exceedances, count_exceedances, reference_name
from likecore._inference.bootstrap.refits import Design, Resampler
from likecore._inference.bootstrap.resampling import Resampling
from likecore._inference.sample_likelihood import SampleLikelihood
from likecore._inference.significance.parameters import null_point, run_test
from likecore._inference.significance.result import TestResult

_ROUNDING = 1e-6  # of a statistic or its root


def bootstrap_test(
    records: Records, null_values: Mapping[str, ArrayLike], alternative: str, resampling: Resampling
) -> TestResult[Value]:
    """In a batch each sample has resamples of its own, and NaN if it has no restricted maximum to draw them from."""
    plain, null = run_test(records, "lr", null_values, alternative=alternative), null_point(records, null_values)
    observed = _evidence(plain, alternative)
    if records.rows.ndim == 1:
        counts = _count(records, null, list(null_values), alternative, float(observed), resampling)
        if counts is None:
            raise ValueError("the restricted fit has no maximum, so there is no distribution to draw resamples from")
        return counts.result(plain.name, float(plain.statistic), int(plain.df))
    nulls = np.broadcast_to(null, records.point.shape)
    pvalues, reliable, failures = np.full(observed.size, np.nan), np.zeros(observed.size, bool), 0
    for origin, part in records.blocks():
        for index in np.flatnonzero(part.has_supremum).tolist():
            place, fit = origin + index, part.one(index)._replace(threads=records.threads)
            own = resampling._replace(seed=resampling.seed + place)
            counts = _count(fit, nulls[place], list(null_values), alternative, observed.flat[place], own)
            if counts is not None:
                pvalues[place], reliable[place] = counts.pvalue, counts.is_reliable
            failures += not reliable[place]
    note = f"In {plural(failures, 'sample')}, the restricted fit or many of the resamples' fits failed." * (
        failures > 0
    )
    if note and resampling.stop is None:
        warn(note, FitWarning)
    reference, shape = reference_name("bootstrap", resampling.size), observed.shape
    return replace(
        plain, pvalue=pvalues.reshape(shape), reference=reference, reliable=reliable.reshape(shape), note=note
    )


def _evidence(test: TestResult[Value], alternative: str) -> Doubles:
    """The statistic, or its signed root towards the alternative."""
    from scipy.special import ndtri

    return np.asarray(test.statistic if alternative == "two-sided" else -ndtri(test.pvalue))


def _count(
    fit: Records, null: Doubles, names: list[str], alternative: str, observed: float, resampling: Resampling
) -> Exceedances | None:
    if np.isnan(observed):
        return None
    if np.isinf(observed):  # no resample would reach it, or all would
        return Exceedances(observed, reached=resampling.size if observed < 0 else 0, total=resampling.size)
    givens, slots = np.where(np.isnan(null), fit.layout.given, null), np.flatnonzero(~np.isnan(null)).tolist()
    restricted, _ = SampleLikelihood.of(fit).maximize(givens, slots)
    if not restricted.has_estimates:
        return None
    resampler = Resampler(Design(restricted, "use method='lr'"))
    null_values = {name: null[fit.layout.find(name)] for name in names}

    def simulate(rng: np.random.Generator, count: int, stop: Stop) -> Doubles:
        refits = resampler.refits(rng, count, stop)
        return _evidence(run_test(refits, "lr", null_values, alternative=alternative), alternative)

    return count_exceedances(observed, simulate, resampler.chunk_size, resampling, _ROUNDING)
