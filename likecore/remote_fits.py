"""Fits a batch on an executor, sending each worker only the samples that it needs."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from likecore.inputs import Doubles
from likecore.parallel import Stop, require_executor, run_in_order
from likecore.records import Records
from likecore.samples import Samples

Recorder = Callable[..., tuple[Records, list[int]]]  # takes samples and `threads`, as `record_fits` does


def record_remotely(
    record: Recorder, samples: Samples, row_cost: int, threads: int, executor: Any
) -> tuple[Records, list[int]]:
    require_executor(executor)
    size = samples.native().size
    if size == 0:
        return record(samples, threads=threads)
    # One sample is fitted here, so that a bad option is reported before any is sent.
    records, counts = record(samples.between(0, 1), threads=threads)
    # A task is eight chunks' work, to repay its journey, but at most a few megabytes.
    ranges = samples.chunks(size, max(row_cost // 8, 3 * math.prod(samples.event_shape)))
    parts = [(records.rows, counts)]
    tasks = (partial(_record_part, record, samples.between(max(first, 1), last)) for first, last in ranges if last > 1)
    run_in_order(tasks, threads, parts.append, executor)
    rows = np.concatenate([part[0] for part in parts])
    rows.flags.writeable = False
    return records._replace(samples=samples, rows=rows), np.sum([part[1] for part in parts], axis=0).tolist()


def _record_part(record: Recorder, samples: Samples, stop: Stop) -> tuple[Doubles, list[int]]:
    records, counts = record(samples, threads=stop)
    return records.rows, counts
