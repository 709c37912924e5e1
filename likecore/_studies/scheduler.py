"""Hands a sweep's chunks to workers, and adds up what comes back."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from likecore._base.parallel import Pool, Stop, run_in_order, worker_count
from likecore._studies.progress import progress_bar
from likecore._studies.replicates.jobs import ChunkSums, Job
from likecore._studies.replicates.totals import Totals
from likecore._studies.stopping import NEVER, Until

if TYPE_CHECKING:
    import pandas as pd

CHUNKS_PER_BLOCK = 8  # in a file of kept replicates, and in the least task for an executor
_ENOUGH_TASKS = 24  # for each worker; beyond this many, tasks grow, since each costs a cluster about 15 ms
_MOST_BLOCKS_PER_TASK = 32

_Done = tuple[int, list[ChunkSums]]


class Workers(NamedTuple):
    threads: int
    executor: Pool | None
    progress: bool | Callable[[int], object] | None  # whether to show a bar, or what advances one that is there


class Archive:
    """Where results go: here, to memory. Scenarios are known by their number, and blocks by their first replicate."""

    def __init__(self) -> None:
        self._blocks: dict[int, list[pd.DataFrame]] = {}

    def resume(self, scenario: int, start: Totals) -> Totals:
        """The most work that need not be done again."""
        return start

    def add_totals(self, scenario: int, totals: Totals) -> None:
        """The study itself holds the last of them."""

    def has_block(self, scenario: int, first: int, last: int) -> bool:
        return False

    def add_block(self, scenario: int, first: int, rows: "pd.DataFrame") -> None:
        self._blocks.setdefault(scenario, []).append(rows)

    def blocks(self, scenario: int, reps: int) -> list["pd.DataFrame"]:
        return self._blocks[scenario]


def run_jobs(
    jobs: list[Job], reps: int, keep: bool, archive: Archive, workers: Workers, until: Until = NEVER
) -> list[Totals]:
    threads, executor, progress = workers
    totals = [archive.resume(index, job.start) for index, job in enumerate(jobs)]
    ends = [each.reps if until.is_met(each) else reps for each in totals]
    kept: list[ChunkSums] = []
    chunks_left = sum((reps - each.reps) // job.source.chunk_size for job, each in zip(jobs, totals, strict=True))
    enough = _ENOUGH_TASKS * max(threads, worker_count(executor))
    most_blocks = 1 if keep or until.targets else _MOST_BLOCKS_PER_TASK
    blocks_per_task = min(chunks_left // CHUNKS_PER_BLOCK // enough + 1, most_blocks)

    def tasks() -> Iterator[Callable[[Stop], _Done]]:
        """Lazily, so that a scenario that has ended early gets no more."""
        for index, job in enumerate(jobs):
            # Stored sums are in the units of the true values that were stored with them.
            done, job = totals[index].reps, replace(job, start=totals[index])
            size = job.source.chunk_size
            step = blocks_per_task * CHUNKS_PER_BLOCK * size
            for first in range(0 if keep else done - done % step, reps, step):
                if first >= ends[index]:
                    break
                last = min(first + step, ends[index])
                lacks_rows = keep and not archive.has_block(index, first, last)
                if lacks_rows or done < last:
                    numbers = range((first if lacks_rows else max(first, done)) // size, -(-last // size))
                    for part in [numbers] if executor is not None else (range(each, each + 1) for each in numbers):
                        if part.start * size < ends[index]:
                            yield partial(_simulate, index, job, part, reps, lacks_rows)

    def receive(done: _Done) -> None:
        index, chunks = done
        for chunk in chunks:
            if chunk.first >= ends[index]:
                return
            if chunk.first == totals[index].reps:
                totals[index] = until.marked(totals[index].plus(chunk.count, chunk.sums))
                archive.add_totals(index, totals[index])
                if until.is_met(totals[index]):
                    ends[index] = totals[index].reps
                advance(chunk.count + reps - ends[index])
            if chunk.results:
                kept.append(chunk)
                if len(kept) == CHUNKS_PER_BLOCK or chunk.first + chunk.count == ends[index]:
                    archive.add_block(index, kept[0].first, _rows(kept))
                    kept.clear()

    finished = sum(each.reps + reps - end for each, end in zip(totals, ends, strict=True))
    with nullcontext(progress) if callable(progress) else progress_bar(reps * len(jobs), finished, progress) as advance:
        run_in_order(tasks(), threads, receive, executor)
    return totals


def _simulate(index: int, job: Job, numbers: range, reps: int, keep: bool, stop: Stop) -> _Done:
    return index, job.simulate(numbers, reps, keep, stop)


def _rows(chunks: list[ChunkSums]) -> "pd.DataFrame":
    """One for each replicate and model, in that order."""
    import pandas as pd

    frames = [
        pd.DataFrame({"rep": chunk.first + np.arange(chunk.count), "model": model, **found.columns()})
        for chunk in chunks
        for model, found in chunk.results.items()
    ]
    rows = pd.concat(frames).sort_values("rep", kind="stable", ignore_index=True)
    return rows[[*rows.columns.drop("status"), "status"]]
