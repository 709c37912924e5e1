"""Resampled tests of fit for a batch. Samples of one kind have their resamples drawn and fitted together."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from likecore._base.checks import warn
from likecore._base.display import plural
from likecore._base.parallel import Stop, run_in_order, thread_count
from likecore._base.status import FitWarning
from likecore._base.types import Doubles, Indices, Integers, Seed
from likecore._engine.drawing.sources import stream
from likecore._engine.records import Records
from likecore._inference.bootstrap.distances import DISTANCES, distance_test, distances_of, require_defined
from likecore._inference.bootstrap.pvalues import HARMLESS_FAILURES, bootstrap_test_of_fit, least_tie
from likecore._inference.bootstrap.resampling import Resampling, resampling_for
from likecore._inference.bootstrap.together import Kind, kinds_to_resample
from likecore._inference.sample_likelihood import SampleLikelihood
from likecore._inference.significance.classes import Binning
from likecore._inference.significance.goodness import fit_statistics, require_test_of_fit
from likecore._inference.significance.result import STATISTICS, TestResult


def bootstrap_tests_of_fit(
    records: Records, statistic: str, binning: Binning, n_resamples: int | None, rng: Seed
) -> TestResult[Doubles]:
    """A sample that has no such test gets NaN, unless none has one."""
    statistics, pvalues = np.full((2, len(records.rows)), np.nan)
    df, reliable = np.zeros(len(records.rows), np.int64), np.zeros(len(records.rows), bool)
    refusals: dict[int, str] = {}
    failures = 0
    for origin, part in records.blocks():
        part.samples.require_unchanged(0, len(part.rows))
        left, resampling = part.has_estimates, resampling_for("bootstrap", n_resamples, rng)
        assert resampling is not None
        is_alike = not isinstance(rng, np.random.Generator | np.random.BitGenerator | None)
        for positions, kind in kinds_to_resample(part):
            try:
                values, degrees, (reached, failed) = _test_together(
                    kind, statistic, binning, resampling, None if is_alike else int(positions[0])
                )
            except ValueError:  # taken one by one, only the samples at fault are refused
                continue
            is_tested, size = np.isfinite(values), resampling.size
            places, reached, failed = origin + positions[is_tested], reached[is_tested], failed[is_tested]
            left[positions[is_tested]], statistics[places], df[places] = False, values[is_tested], degrees[is_tested]
            pvalues[places] = np.where(failed < size, (1 + reached) / (1 + size - failed), np.nan)
            reliable[places] = failed <= HARMLESS_FAILURES * size
            failures += int(failed.sum())
        for index in np.flatnonzero(left).tolist():
            fit, place, resampling = part.one(index), origin + index, resampling_for("bootstrap", n_resamples, rng)
            assert resampling is not None
            try:
                if statistic in DISTANCES:
                    test = distance_test(fit, statistic, resampling)
                else:
                    test = bootstrap_test_of_fit(SampleLikelihood.of(fit), statistic, binning, resampling)
            except ValueError as error:
                refusals[place] = str(error)
                continue
            statistics[place], pvalues[place] = test.statistic, test.pvalue
            df[place], reliable[place] = test.df, test.reliable
    note = ""
    if failures:
        note = f"{plural(failures, 'resample')} could not be fitted, and the p-values leave those out"
        warn(note, FitWarning)
    if refusals:
        place, cause = next(iter(refusals.items()))
        if len(refusals) == np.count_nonzero(records.has_estimates):
            raise ValueError(cause)
        note = f"{plural(len(refusals), 'sample')} could not be tested; in sample {place}, {cause}"
        warn(note, FitWarning)
    name = f"{(STATISTICS | DISTANCES)[statistic]} test of fit"
    return TestResult(name, statistics, df, pvalues, "bootstrap", reliable, note)


def _test_together(
    kind: Kind, statistic: str, binning: Binning, resampling: Resampling, key: int | None
) -> tuple[Doubles, Doubles, Integers]:
    """The statistics, not finite where there is no test; their df; and the resamples that reach them, and that fail.

    Without a `key` for the streams, each sample has those that it would have alone.
    """

    def measure(records: Records, stop: Stop) -> tuple[Doubles, Doubles]:
        if statistic in DISTANCES:
            return distances_of(records, statistic, kind.side < 0, stop), np.zeros(len(records.rows))
        return fit_statistics(records, statistic, binning, stop)

    if statistic in DISTANCES:
        require_defined(kind.fits, kind.rows_differ, statistic)
    else:
        require_test_of_fit(kind.fits.model)
    values, degrees = measure(kind.fits, Stop())
    values[(degrees < 1) & (statistic not in DISTANCES)] = np.nan
    chosen, counts = np.flatnonzero(np.isfinite(values)), np.zeros((2, len(values)), np.int64)
    chunk_size = kind.chunk_size

    def count(group: Indices, first: int, stop: Stop) -> tuple[Indices, Integers]:
        rng = stream(resampling.seed, first // chunk_size, *([] if key is None else [key, int(group[0])]))
        with np.errstate(all="ignore"):
            refits = kind.refits(group, min(chunk_size, resampling.size - first), rng, key is None, stop)
            found = measure(refits, stop)[0].reshape(len(group), -1)
        return group, np.sum([found >= least_tie(values[group, None]), np.isnan(found)], axis=2)

    def chunks() -> Iterator[partial[tuple[Indices, Integers]]]:
        together = max(chunk_size // resampling.size // kind.own_columns, 1)
        for start in range(0, len(chosen), together):
            for first in range(0, resampling.size, chunk_size):
                yield partial(count, chosen[start : start + together], first)

    def receive(result: tuple[Indices, Integers]) -> None:
        counts[:, result[0]] += result[1]

    run_in_order(chunks(), thread_count(None), receive)
    return values, degrees, counts
