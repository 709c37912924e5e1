"""Fits a batch on an executor, sending each worker only the samples that it needs."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from likecore.inputs import Doubles
from likecore.parallel import Stop, require_executor, run_in_order
from likecore.records import Records
from likecore.samples import Samples

Recorder = Callable[..., tuple[Records, list[int]]]  # takes samples and `threads`, as `record_fits` does

_CHUNKS_PER_TASK = 8  # enough to repay the journey


def record_remotely(
    record: Recorder, samples: Samples, row_cost: int, threads: int, executor: Any
) -> tuple[Records, list[int]]:
    require_executor(executor)
    size = samples.native().size
    if size == 0:
        return record(samples, threads=threads)
    # One sample is fitted here, so that a bad option is reported before any is sent.
    records, counts = record(samples.between(0, 1), threads=threads)
    bounds = sorted({1, size, *[first for first, _ in samples.chunks(size, row_cost)][::_CHUNKS_PER_TASK]} - {0})
    parts = [(records.rows, counts)]
    tasks = (partial(_record_part, record, samples.between(first, last)) for first, last in pairwise(bounds))
    run_in_order(tasks, threads, parts.append, executor)
    rows = np.concatenate([part[0] for part in parts])
    rows.flags.writeable = False
    return records._replace(samples=samples, rows=rows), np.sum([part[1] for part in parts], axis=0).tolist()


def _record_part(record: Recorder, samples: Samples, stop: Stop) -> tuple[Doubles, list[int]]:
    records, counts = record(samples, threads=stop)
    return records.rows, counts
