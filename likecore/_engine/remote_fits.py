"""Fits a batch on an executor, sending each worker only the samples that it needs."""

import math
from functools import partial
from typing import Any

import numpy as np

from likecore._base.frozen import refrozen
from likecore._base.parallel import Stop, require_executor, run_in_order
from likecore._data.inputs import Doubles
from likecore._engine.records import Records
from likecore._engine.samples import Samples
from likecore._models.covariates.regression import Regression
from likecore._models.model import Model

Recorder = partial[tuple[Records, list[int]]]  # `record_fits` with its model and options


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
    # The samples bring their own rows of the known constants, so no task carries the whole batch's.
    remote = partial(record.func, _without_rows(records.model), **record.keywords)
    batch = samples._replace(dropped=None)
    tasks = (partial(_record_part, remote, batch.between(max(first, 1), last)) for first, last in ranges if last > 1)
    run_in_order(tasks, threads, parts.append, executor)
    rows = np.concatenate([part[0] for part in parts])
    rows.flags.writeable = False
    return records._replace(samples=samples, rows=rows), np.sum([part[1] for part in parts], axis=0).tolist()


def _without_rows(model: Model) -> Model:
    bare = model.fix(**dict.fromkeys(model._constants))
    return bare._with_columns({}) if isinstance(bare, Regression) else bare


def _record_part(record: Recorder, samples: Samples, stop: Stop) -> tuple[Doubles, list[int]]:
    records, counts = record(refrozen(samples), threads=stop)  # Dask's get_executor() can misalign arrays
    return records.rows, counts
