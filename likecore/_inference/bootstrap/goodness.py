"""Resampled tests of fit. Samples of one kind have their resamples drawn and fitted together."""

from dataclasses import dataclass, field

import numpy as np

from likecore._base.checks import warn
from likecore._base.display import plural
from likecore._base.kinds import kinds_of
from likecore._base.parallel import Stop
from likecore._base.status import FitWarning
from likecore._base.types import Doubles, Indices, Integers
from likecore._engine.messages import require_estimates
from likecore._engine.records import Records
from likecore._inference.bootstrap.distances import DISTANCES, distances_in, require_defined
from likecore._inference.bootstrap.pvalues import HARMLESS_FAILURES, Exceedances, least_tie
from likecore._inference.bootstrap.refits import Design
from likecore._inference.bootstrap.resampling import Resampling
from likecore._inference.bootstrap.together import Kind, sides_of, traits_of
from likecore._inference.significance.blocks import Block, UnsuitedSample, blocks
from likecore._inference.significance.classes import Binning, frequencies_in, has_whole_numbers, listed_counts
from likecore._inference.significance.goodness import discrepancy, statistics_in
from likecore._inference.significance.result import STATISTICS, TestResult
from likecore._models.covariates.regression import varying_parts

_CURE = "see fit.residuals() and lc.plot.survival, or compare with a larger model by lr_test"


def bootstrap_test_of_fit(fit: Records, statistic: str, binning: Binning, resampling: Resampling) -> TestResult[float]:
    """For one fit, which is a batch of one."""
    require_estimates(fit, "distribution to test" if statistic in DISTANCES else "expected counts")
    tests = _Tests(fit._replace(rows=fit.rows[None]), statistic, binning, resampling._replace(is_repeatable=True))
    if tests.refusals:
        raise ValueError(tests.refusals[0][1])
    value = float(tests.statistics[0])
    counts = Exceedances(least_tie(value), int(tests.reached[0]), int(tests.failed[0]), resampling.size)
    return counts.result(tests.name, value, int(tests.df[0]))


def bootstrap_tests_of_fit(
    records: Records, statistic: str, binning: Binning, resampling: Resampling
) -> TestResult[Doubles]:
    """A sample that has no such test gets NaN, unless none has one."""
    tests, size, note = _Tests(records, statistic, binning, resampling), resampling.size, ""
    is_tested = ~np.isnan(tests.statistics)
    if failures := int(tests.failed.sum()):
        note = f"{plural(failures, 'resample')} could not be fitted, and the p-values leave those out"
        warn(note, FitWarning)
    if tests.refusals:
        place, cause = min(tests.refusals)
        if not is_tested.any():
            raise ValueError(cause)
        refused = int(np.count_nonzero(records.has_estimates & ~is_tested))
        note = f"{plural(refused, 'sample')} could not be tested; in sample {place}, {cause}"
        warn(note, FitWarning)
    pvalues = np.where(is_tested & (tests.failed < size), (1 + tests.reached) / (1 + size - tests.failed), np.nan)
    reliable = is_tested & (tests.failed <= HARMLESS_FAILURES * size)
    return TestResult(tests.name, tests.statistics, tests.df, pvalues, "bootstrap", reliable, note)


@dataclass
class _Tests:
    """Runs the test of each sample. Each resample is refitted, and sorted into classes of its own."""

    records: Records
    statistic: str
    binning: Binning
    resampling: Resampling
    refusals: list[tuple[int, str]] = field(default_factory=list)  # the first of some samples, and the cause

    def __post_init__(self) -> None:
        self.name = f"{(STATISTICS | DISTANCES)[self.statistic]} test of fit"
        self.statistics = np.full(len(self.records.rows), np.nan)
        self.df, self.reached, self.failed = np.zeros((3, len(self.records.rows)), np.int64)
        for positions, block in blocks(self.records):
            traits = [*traits_of(block), self._chosen_classes(block)]
            for places in kinds_of(np.arange(len(positions)), traits):
                self._try(positions[places], block.among(places))

    def _try(self, positions: Indices, block: Block) -> None:
        """Refuses only the samples that are at fault."""
        try:
            self._run(positions, block)
        except ValueError as error:
            if isinstance(error, UnsuitedSample) and len(positions) > 1:
                for half in np.array_split(np.arange(len(positions)), 2):
                    self._try(positions[half], block.among(half))
            else:
                self.refusals.append((int(positions[0]), str(error)))

    def _run(self, positions: Indices, block: Block) -> None:
        mirrored = bool(sides_of(block)[0] < 0)
        values, df, cause = self._observe(block, mirrored)
        design = Design(self.records.one(int(positions[0])), _CURE)  # what refuses one of a kind refuses them all
        if (is_refused := np.isnan(values)).any():
            self.refusals.append((int(positions[is_refused][0]), cause))
            if is_refused.all():
                return
            kept = np.flatnonzero(~is_refused)
            positions, block, values, df = positions[kept], block.among(kept), values[kept], df[kept]
        binning, (low, high) = self.binning, self._chosen_classes(block)[0]
        if high >= 0:
            binning = binning._replace(bins=np.arange(low, high) + 1)
        counts = np.zeros((2, len(values)), np.int64)

        def count(refits: Records, owners: Indices, stop: Stop) -> Integers:
            found = self._measure(refits, binning, mirrored, stop)
            masks = found >= least_tie(values[owners]), np.isnan(found)
            return np.array([np.bincount(owners[each], minlength=len(values)) for each in masks])

        keys = np.zeros_like(positions) if self.resampling.is_repeatable else positions + 1
        Kind(block, design).run(self.resampling, keys, count, counts.__iadd__)
        self.statistics[positions], self.df[positions] = values, df
        self.reached[positions], self.failed[positions] = counts

    def _observe(self, block: Block, mirrored: bool) -> tuple[Doubles, Indices, str]:
        """The statistics and their df, and why any statistic is NaN."""
        if self.statistic not in DISTANCES:
            return statistics_in(block, self.statistic, self.binning)
        require_defined(block, self.statistic)
        values = distances_in(block, self.statistic, mirrored)
        cause = (
            f"the {DISTANCES[self.statistic]} statistic is infinite, since a value lies at an end of the fitted "
            "support; use statistic='ks' or 'cvm'"
        )
        return np.where(values < np.inf, values, np.nan), np.zeros(len(values), np.intp), cause

    def _measure(self, refits: Records, binning: Binning, mirrored: bool, stop: Stop) -> Doubles:
        """NaN for a resample with no maximum."""
        found = np.full(len(refits.rows), np.nan)
        for positions, block in blocks(refits):
            stop.check()
            if self.statistic in DISTANCES:
                found[positions] = distances_in(block, self.statistic, mirrored)
                continue
            for places, counts in frequencies_in(block, binning):
                found[positions[places]] = discrepancy(counts, self.statistic)
        return found

    def _chosen_classes(self, block: Block) -> Doubles:
        """The first and last of each table whose resamples keep its classes, or else -1.

        An open or empty end class shows that the classes were chosen, and did not follow from the counts.
        """
        samples = block.records.samples
        has_classes = self.statistic not in DISTANCES and has_whole_numbers(block, self.binning)
        if not (has_classes and samples.from_table) or varying_parts(block.records.model):
            return np.full((len(block.x), 2), -1.0)
        ends = np.column_stack([block.x.argmin(axis=1), block.x.argmax(axis=1)])
        is_chosen = samples.open_ended | ~np.take_along_axis(block.weights, ends, 1).all(axis=1, keepdims=True)
        return np.where(is_chosen, np.hstack(listed_counts(block)), -1.0)
