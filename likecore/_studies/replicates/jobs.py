"""A job is all that a worker needs to simulate any chunk of one scenario."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from likecore._base.checks import suggestion
from likecore._base.parallel import Stop
from likecore._base.types import Numbers
from likecore._data.censored import Censored, ends_of
from likecore._engine.drawing.group_tables import Tables
from likecore._engine.drawing.sources import NativeSource, stream
from likecore._engine.drawing.stacks import Stack
from likecore._studies.plan.fits import Analysis
from likecore._studies.plan.options import NULL_TESTS, TABLE, TABLE_TESTS, Options
from likecore._studies.plan.scenarios import AnySource, Scenario
from likecore._studies.replicates.analyses import FittedModel
from likecore._studies.replicates.estimators import UserEstimator
from likecore._studies.replicates.readers import Drawn
from likecore._studies.replicates.results import Chunk, Procedure, Results
from likecore._studies.replicates.table_tests import TableTests
from likecore._studies.replicates.totals import SIGNED_TRIAL, TRIAL, TRUTH, Sums, Totals, tally_chunk
from likecore._studies.replicates.truths import truths_of

_TRIAL_REPS = 4
_CHUNK_BYTES = 2**24  # about all that a chunk's arrays hold at once


@dataclass(frozen=True)
class ChunkSums:
    """What is left of a chunk. `results` is empty unless replicates are kept."""

    first: int
    count: int
    sums: Sums
    results: dict[str, Results]


@dataclass(frozen=True)
class Job:
    source: AnySource
    analyses: dict[str, Procedure]
    seed: int
    level: float
    start: Totals  # of no replicates: the true values, and a fingerprint of the trial

    def _analyser(self, stop: Stop) -> Callable[[int, int], dict[str, Results]]:
        """From a chunk's number and a count to each analysis's results for that many of its replicates."""

        def apart(number: int, count: int) -> dict[str, Results]:
            chunk = draw_chunk(self.source, self.seed, number, count, stop)
            return {name: analysis.run(chunk) for name, analysis in self.analyses.items()}

        source, ((name, only), *others) = self.source, self.analyses.items()
        if others or not (isinstance(source, NativeSource) and isinstance(only, FittedModel) and only.can_fuse):
            return apart
        # Chunks share this, because a Dask worker's allocator would fetch fresh pages for each.
        rows = np.empty((source.chunk_size, only.layout.record_width))

        def fused(number: int, count: int) -> dict[str, Results]:
            found = only.run_fused(source, stream(self.seed, *source.key, number), rows[:count], stop)
            return {name: found} if found else apart(number, count)

        return fused

    def trial(self) -> Totals:
        """Of the first few replicates, which show what will be measured."""
        [chunk] = self.simulate(range(1), _TRIAL_REPS, False, Stop())
        return self.start.plus(chunk.count, chunk.sums)

    def simulate(self, numbers: range, reps: int, keep: bool, stop: Stop) -> list[ChunkSums]:
        """The chunks with these numbers, of a scenario that ends after `reps` replicates."""
        truths, size, tallied = self.start.truths(), self.source.chunk_size, []
        _keep_freed_pages()
        analyse = self._analyser(stop)
        for number in numbers:
            count = min(size, reps - number * size)
            with np.errstate(all="ignore"):  # a result that is not finite is counted, not warned about
                results = analyse(number, count)
            sums = tally_chunk(results, truths, self.level, number * size)
            tallied.append(ChunkSums(number * size, count, sums, results if keep else {}))
        return tallied


@cache
def _keep_freed_pages() -> None:
    """glibc keeps only twice the largest block that it has freed (mallopt(3)). Fresh pages would slow each chunk."""
    np.empty(_CHUNK_BYTES, np.uint8)


def draw_chunk(source: AnySource, seed: int, number: int, count: int, stop: Stop) -> Chunk:
    samples = source.draw(stream(seed, *source.key, number), count, stop)

    def draw(wanted: int) -> Drawn:
        size = min(wanted, source.chunk_size)
        return samples if size == count else source.draw(stream(seed, *source.key, number), size, stop)

    return Chunk(samples, count, partial(stream, seed, *source.key, number, 1), stop, draw)


def plan(scenario: Scenario, options: Options, seed: int, stop: Stop) -> Job:
    """Tries everything on the first few replicates, which finds faults early and shows what will be measured."""
    source = scenario.source
    trial = draw_chunk(source, seed, 0, min(_TRIAL_REPS, source.chunk_size), stop)
    sums: Sums = {}
    with np.errstate(all="ignore"):
        analyses: dict[str, Procedure] = {}
        fitted: dict[str, FittedModel] = {}
        for name, each in options.fit.items():
            if isinstance(each, Analysis):
                analyses[name] = fitted[name] = FittedModel(each, scenario, options, trial)
            else:
                analyses[name] = UserEstimator(name, each, scenario, options)
        if tests := options.tests_among(TABLE_TESTS):
            analyses[TABLE] = TableTests(tests)
        results = {name: analysis.run(trial) for name, analysis in analyses.items()}
        _require_tested(options, results)
        _require_used(options, results, scenario)
        for name, found in results.items():
            truths = truths_of(found, fitted.get(name), scenario, options.estimands, stop)
            sums |= {(name, estimand, TRUTH, ""): tuple(truth) for estimand, truth in truths.items()}
        seen = [_values_in(trial.samples), *(each for found in results.values() for each in found.numbers().values())]
        finite = [each[np.isfinite(each)] for each in seen]
        sums[TRIAL] = source.chunk_size, *(float(abs(each).sum(dtype=float)) for each in finite)
        sums[SIGNED_TRIAL] = source.chunk_size, *(float(each.sum(dtype=float)) for each in finite)
    return Job(source, analyses, seed, options.level, Totals(0, sums))


def _values_in(drawn: Drawn) -> Numbers:
    if isinstance(drawn, Stack):
        return ends_of(drawn.y) if isinstance(drawn.y, Censored) else drawn.y
    return drawn.cells["x"] if isinstance(drawn, Tables) else drawn.x


def _require_tested(options: Options, results: dict[str, Results]) -> None:
    tested = {name for found in results.values() for name, test in found.pvalues if test in NULL_TESTS}
    for name in options.null.keys() - tested - {label.partition("[")[0] for label in tested}:
        names = dict.fromkeys(label for found in results.values() for label in found.estimates)
        cure = "an estimator of your own needs a standard error and tests=('wald',)" if name in names else None
        raise ValueError(f"null has {name!r}, which no fit can test; {cure or suggestion(name, names)}")


def _require_used(options: Options, results: dict[str, Results], scenario: Scenario) -> None:
    """Refuses what was asked for and would appear nowhere in the results."""
    methods = {method for found in results.values() for _, method in found.intervals}
    for method in set(options.intervals) - methods - {"wald"}:  # the default, which may apply to nothing
        raise ValueError(
            f"nothing here has {method} intervals, which need a model with a free parameter in fit=; "
            "an estimator of your own returns its ends, as 'mu_low' and 'mu_high'"
        )
    tests = {test for found in results.values() for _, test in found.pvalues}
    for test in options.tests.keys() - tests:
        raise ValueError(
            f"nothing here has the test {test!r}, which needs a model in fit= that estimates a name in null; "
            "an estimator of your own has only 'wald', or returns its 'mu_pvalue'"
        )
    # All that an estimand gives a user's estimator is its value on the generating distribution.
    takers = [name for name, each in options.fit.items() if isinstance(each, Analysis) or scenario.truth is not None]
    for name in options.estimands.keys() - {label for each in takers for label in results[each].estimands}:
        raise ValueError(
            f"nothing uses the estimand {name!r}: it needs a model with a free parameter in fit=, "
            "or else a model as the generator and an estimator that returns that name"
        )
