"""Resampled tests of fit for a batch. Each sample's resamples are a native batch of their own."""

import numpy as np

from likecore._base.checks import warn
from likecore._base.display import plural
from likecore._base.status import FitWarning
from likecore._base.types import Doubles, Seed
from likecore._engine.records import Records
from likecore._inference.bootstrap.distances import DISTANCES, distance_test
from likecore._inference.bootstrap.pvalues import bootstrap_test_of_fit
from likecore._inference.bootstrap.resampling import resampling_for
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
    for origin, part in records.blocks():
        part.samples.require_unchanged(0, len(part.rows))
        for index in np.flatnonzero(part.has_estimates).tolist():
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
    if refusals:
        place, cause = next(iter(refusals.items()))
        if len(refusals) == np.count_nonzero(records.has_estimates):
            raise ValueError(cause)
        note = f"{plural(len(refusals), 'sample')} could not be tested; in sample {place}, {cause}"
        warn(note, FitWarning)
    name = f"{(STATISTICS | DISTANCES)[statistic]} test of fit"
    return TestResult(name, statistics, df, pvalues, "bootstrap", reliable, note)
