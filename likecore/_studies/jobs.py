"""A job is all that a worker needs to simulate any chunk of one scenario."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np

from likecore._base.parallel import Stop
from likecore._data.inputs import suggestion
from likecore._engine.sources import NativeSource, Source, stream
from likecore._models.model import Model
from likecore._studies.estimators import UserEstimator
from likecore._studies.findings import Analysis, Chunk, Findings
from likecore._studies.fitted import FittedModel
from likecore._studies.options import TABLE, TABLE_TESTS, Options
from likecore._studies.scenarios import Scenario
from likecore._studies.tables import TableTests
from likecore._studies.targets import targets_of
from likecore._studies.totals import TRIAL, Sums, Totals, tally_findings

_TRIAL_REPS = 4


class Tallied(NamedTuple):
    """What is left of a chunk. `findings` is empty unless replicates are kept."""

    first: int
    count: int  # type: ignore[assignment]
    sums: Sums
    findings: dict[str, Findings]


@dataclass(frozen=True)
class Job:
    source: Source
    analyses: dict[str, Analysis]
    seed: int
    level: float
    start: Totals  # of no replicates: the targets, and a fingerprint of the trial

    def _analyser(self, stop: Stop) -> Callable[[int, int], dict[str, Findings]]:
        """From a chunk's number and a count to each analysis's findings for that many of its replicates."""

        def apart(number: int, count: int) -> dict[str, Findings]:
            chunk = draw_chunk(self.source, self.seed, number, count, stop)
            return {name: analysis.run(chunk) for name, analysis in self.analyses.items()}

        (name, only), *others = self.analyses.items()
        if others or not (isinstance(only, FittedModel) and only.can_fuse):
            return apart
        # Chunks share this, because a Dask worker's allocator would fetch fresh pages for each.
        source, rows = cast(NativeSource, self.source), np.empty((self.source.chunk_size, only.layout.record_width))
        return lambda number, count: {
            name: only.run_fused(source, stream(self.seed, *source.key, number), rows[:count], stop)
        }

    def simulate(self, numbers: range, reps: int, keep: bool, stop: Stop) -> list[Tallied]:
        """The chunks with these numbers, of a scenario that ends after `reps` replicates."""
        targets, size, tallied = self.start.targets(), self.source.chunk_size, []
        analyse = self._analyser(stop)
        for number in numbers:
            count = min(size, reps - number * size)
            with np.errstate(all="ignore"):  # a result that is not finite is counted, not warned about
                findings = analyse(number, count)
            sums: Sums = {}
            for name, found in findings.items():
                if found.estimands != [estimand for model, estimand in targets if model == name]:
                    raise ValueError(f"the estimator {name!r} must return the same names every time")
                sums |= tally_findings(name, found, targets, self.level)
            tallied.append(Tallied(number * size, count, sums, findings if keep else {}))
        return tallied


def draw_chunk(source: Source, seed: int, number: int, count: int, stop: Stop) -> Chunk:
    samples = source.draw(stream(seed, *source.key, number), count, stop)
    return Chunk(samples, count, partial(stream, seed, *source.key, number, 1), stop)


def plan(generator: Any, scenario: Scenario, options: Options, seed: int, stop: Stop) -> Job:
    """Tries everything on the first few replicates, which finds faults early and shows what will be measured."""
    source = scenario.source
    trial = draw_chunk(source, seed, 0, min(_TRIAL_REPS, source.chunk_size), stop)
    sums: Sums = {}
    generator = scenario.adapt(generator) if isinstance(generator, Model) else generator
    with np.errstate(all="ignore"):
        analyses: dict[str, Any] = {
            name: FittedModel(each, scenario, options, trial)
            if isinstance(each, Model)
            else UserEstimator(name, each, scenario, options)
            for name, each in options.fit.items()
        }
        if tests := options.tests_among(TABLE_TESTS):
            if trial.samples.censored:
                raise ValueError("censored samples are not tables, so they have no test of a table")
            analyses[TABLE] = TableTests(tests)
        findings = {name: analysis.run(trial) for name, analysis in analyses.items()}
        _require_tested(options, findings)
        for name, found in findings.items():
            layout, model = getattr(analyses[name], "layout", None), getattr(analyses[name], "model", None)
            targets = targets_of(found, layout, model, scenario, generator, options.estimands, stop)
            sums |= {(name, estimand, "target", ""): tuple(target) for estimand, target in targets.items()}
        seen = [trial.samples.x, *(values for found in findings.values() for values in found.numbers().values())]
        sums[TRIAL] = source.chunk_size, *(float(abs(each[np.isfinite(each)]).sum(dtype=float)) for each in seen)
    return Job(source, analyses, seed, options.level, Totals(0, sums))


def _require_tested(options: Options, findings: dict[str, Findings]) -> None:
    tested = {name for found in findings.values() for name, test in found.pvalues if test in options.tests}
    for name in options.null.keys() - tested - {label.partition("[")[0] for label in tested}:
        names = dict.fromkeys(label for found in findings.values() for label in found.estimates)
        cure = "an estimator of your own needs a standard error and tests=('wald',)" if name in names else None
        raise ValueError(f"null has {name!r}, which no fit can test; {cure or suggestion(name, names)}")
