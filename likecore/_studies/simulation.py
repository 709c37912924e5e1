"""Takes rows of a grid through their checks, any store, and the workers."""

import os
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from likecore._base.checks import require_whole
from likecore._base.parallel import Pool, require_executor, thread_count
from likecore._models.model import Model
from likecore._studies.measures import measures
from likecore._studies.plan.design_options import DesignOptions
from likecore._studies.plan.grids import GridValues
from likecore._studies.plan.options import ModelOrFunction, Options
from likecore._studies.plan.scenarios import Scenario
from likecore._studies.recognition.user_code import UserCode
from likecore._studies.replicates.totals import Totals
from likecore._studies.replicates.truths import warn_of_irregular_truths
from likecore._studies.scheduler import Archive, Workers, run_jobs
from likecore._studies.stopping import NEVER, Until
from likecore._studies.storage.files import require_pyarrow
from likecore._studies.storage.manifest import stored_seed
from likecore._studies.storage.protocol import Protocol
from likecore._studies.storage.resuming import StoredRun, stored_design


@dataclass(frozen=True)
class Execution:
    """The options that decide where the work is done and kept, and none of its numbers."""

    threads: int | None
    executor: Pool | None
    store: "str | os.PathLike[str] | None"
    assume_unchanged: bool
    keep: bool
    progress: bool | None

    def __post_init__(self) -> None:
        require_executor(self.executor)
        for name in ("keep", "assume_unchanged"):
            if not isinstance(switch := getattr(self, name), bool | np.bool_):
                raise ValueError(f"{name} must be True or False, not {switch!r}")
        if self.assume_unchanged and self.store is None:
            raise ValueError("assume_unchanged is about the functions of a stored study, so it needs store=")
        if not isinstance(self.progress, bool | np.bool_ | None):
            raise ValueError(f"progress must be True, False or None, not {self.progress!r}")


class Outcome(NamedTuple):
    scenarios: list[Scenario]
    totals: list[Totals]
    archive: Archive


class Simulation:
    """`rows` are the grid's. It may then run them, or others with the same columns and functions."""

    def __init__(
        self,
        generator: ModelOrFunction,
        rows: list[GridValues],
        seed: int | None,
        options: Options,
        design: DesignOptions,
        execution: Execution,
    ) -> None:
        self._execution, self._store = execution, None
        if execution.store is not None:
            require_pyarrow()
            self._store = Path(execution.store).expanduser().absolute(), UserCode(generator, options, design, rows)
            seed = stored_seed(self._store[0]) if seed is None else seed
        chosen_seed = require_whole(np.random.SeedSequence().entropy if seed is None else seed, "seed", 0)
        threads, models = execution.threads, [generator, *(each.model for each in options.analyses)]
        if threads is None and any(isinstance(each, Model) and each.specification.opaque for each in models):
            threads = 1  # a generator or an estimator, which takes no lock, may share the family's solver
        self._workers = Workers(thread_count(threads), execution.executor, execution.progress)
        self.protocol = Protocol.of(generator, options, design, chosen_seed, rows[0])
        if self._store is not None and self.protocol.design is not None:
            self.protocol = replace(self.protocol, design=stored_design(self._store[0], self.protocol.design))

    def run(
        self,
        rows: list[GridValues],
        reps: int,
        until: Until = NEVER,
        first: int = 0,
        advance: Callable[[int], object] | None = None,
        keep: bool = False,
    ) -> Outcome:
        """Messages count the scenarios from `first`. `advance` takes the place of a progress bar.

        `keep` keeps this run's replicates, even if the execution keeps none.
        """
        protocol, execution = self.protocol, self._execution
        scenarios = protocol.scenarios(rows, first)
        if self._store is not None:
            self._store[1].add(protocol.formula_values(scenarios[0]))
        jobs = protocol.jobs(scenarios, first)
        if first == 0 and (protocol.options.intervals or protocol.options.tests):
            warn_of_irregular_truths(scenarios)
        if until.targets:
            until.require_among(measures([job.trial() for job in jobs], False))
        run = partial(run_jobs, workers=self._workers._replace(progress=advance or execution.progress))
        stored = self._store and StoredRun(*self._store, protocol, scenarios, bool(execution.assume_unchanged))
        with stored.writing(jobs, reps, until, run) if stored else nullcontext(Archive()) as archive:
            return Outcome(scenarios, run(jobs, reps, keep or bool(execution.keep), archive, until=until), archive)
