"""Resampled tests of fit for a batch. Samples that share a design have their resamples drawn and fitted together."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from _likecore.drivers.draw import draw_from_each
from likecore._base.checks import warn
from likecore._base.display import plural
from likecore._base.parallel import Stop, run_in_order, thread_count
from likecore._base.status import FitWarning
from likecore._base.types import Doubles, Indices, Integers, Seed
from likecore._engine.records import Records
from likecore._engine.sources import bare_samples, stream
from likecore._inference.bootstrap.distances import DISTANCES, distance_test, distances_of
from likecore._inference.bootstrap.pvalues import HARMLESS_FAILURES, bootstrap_test_of_fit, least_tie
from likecore._inference.bootstrap.refits import Design, Resampler
from likecore._inference.bootstrap.resampling import Resampling, resampling_for
from likecore._inference.sample_likelihood import SampleLikelihood
from likecore._inference.significance.classes import Binning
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
        left = part.has_estimates
        if statistic in DISTANCES and left.any() and _share_a_design(part):
            values = distances_of(part, statistic, False)
            chosen, left = np.flatnonzero(np.isfinite(values)), np.isinf(values)
            resampling = resampling_for("bootstrap", n_resamples, rng)
            assert resampling is not None
            is_alike = not isinstance(rng, np.random.Generator | np.random.BitGenerator | None)
            reached, failed = _count_together(part, chosen, statistic, values, resampling, is_alike)
            places, size = origin + chosen, resampling.size
            statistics[places], reliable[places] = values[chosen], failed <= HARMLESS_FAILURES * size
            pvalues[places] = np.where(failed < size, (1 + reached) / (1 + size - failed), np.nan)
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


def _share_a_design(records: Records) -> bool:
    """Whether the samples are alike but for their values, which are exact and from one continuous distribution."""
    samples, specification = records.samples, records.model.specification
    support = specification.support
    is_continuous = not (support.discrete or support.atoms or support.ndim)
    is_plain = samples.offsets is None and samples.weights is None and not samples.censored
    has_one_model = not (records.layout.varying or records.layout.groups or any(map(np.ndim, samples.known.values())))
    return specification.draws_natively and is_continuous and is_plain and has_one_model and bool(samples.used().all())


def _count_together(
    records: Records, chosen: Indices, statistic: str, values: Doubles, resampling: Resampling, is_alike: bool
) -> Integers:
    """Of each chosen sample's resamples, those that reach its value and those that fail.

    If they are seeded alike, each has the streams that it would have alone.
    """
    design = Design(records.one(int(records.has_estimates.argmax())))
    chunk_size, counts = Resampler(design).chunk_size, np.zeros((2, len(chosen)), np.int64)
    known = np.array(list(design.known.values()))

    def count(group: slice, first: int, stop: Stop) -> tuple[slice, Integers]:
        points, size = records.point[chosen[group]], min(chunk_size, resampling.size - first)
        arguments = np.column_stack([points, np.tile(known, (len(points), 1))])
        bits = stream(resampling.seed, first // chunk_size, *([] if is_alike else [group.start])).bit_generator
        drawn = draw_from_each(records.layout.family, arguments, size, design.nobs, bits, is_alike, stop)
        stop.check()
        with np.errstate(all="ignore"):
            refits = design.refit(bare_samples(drawn), stop)
            found = distances_of(refits, statistic, False, stop).reshape(len(points), size)
        return group, np.sum([found >= least_tie(values[chosen[group], None]), np.isnan(found)], axis=2)

    def chunks() -> Iterator[partial[tuple[slice, Integers]]]:
        together = max(chunk_size // resampling.size, 1)
        for start in range(0, len(chosen), together):
            for first in range(0, resampling.size, chunk_size):
                yield partial(count, slice(start, start + together), first)

    def receive(result: tuple[slice, Integers]) -> None:
        counts[:, result[0]] += result[1]

    run_in_order(chunks(), thread_count(None), receive)
    return counts
