"""Decides where a batch's work runs, and in what chunks."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import TypeVar

import numpy as np

from _likecore.base.interrupt import Interrupt
from likecore._base.parallel import Stop, Threads, run_in_order, thread_count
from likecore._engine.samples import Samples
from likecore._models.model import Model

_Result = TypeVar("_Result")

BRIEF_WORK = 2**17  # too short to need a thread that Ctrl-C can stop

_WORK_PER_CHUNK = 2**19

_CHUNKS_PER_THREAD = 64  # beyond the first. They only balance the load, since the core itself hears Ctrl-C

ROWS_PER_FIT = 32  # a fit's fixed cost, in rows

_PAIRS_PER_ROW = 256  # so many terms of a Hessian take as long as the rest of a row


def run_batch(
    task: Callable[[int, int, Interrupt], _Result],
    model: Model,
    samples: Samples,
    size: int,
    effort: int,
    threads: Threads,
) -> list[_Result]:
    """Calls ``task(first, last, interrupt)`` on ranges that cover the batch. A sample takes `effort` fits' time."""
    if isinstance(threads, Stop):
        result = task(0, size, threads)
        threads.check()
        return [result]
    if runs_here(model, samples, size, effort):
        return [task(0, size, Interrupt())]
    results: list[_Result] = []
    workers = thread_count(threads)
    starts = [first for first, _ in chunks_of(samples, size, _row_cost(model, samples) * effort)]
    bounds = [*starts[:: math.ceil(len(starts) / (1 + _CHUNKS_PER_THREAD * (workers - 1)))], size]
    chunks = [partial(task, first, last) for first, last in pairwise(bounds)]
    run_in_order(chunks, min(workers, len(chunks)), results.append)
    return results


def chunks_of(samples: Samples, size: int, row_cost: int) -> Iterator[tuple[int, int]]:
    """Ranges of samples, each a few milliseconds of work."""
    rows_per_chunk = max(_WORK_PER_CHUNK // row_cost, 1)
    if samples.offsets is None:
        bounds = list(range(0, size, max(rows_per_chunk // (samples.rows + ROWS_PER_FIT), 1)))
    else:
        rows_before = samples.offsets[:-1] + ROWS_PER_FIT * np.arange(size)
        bounds = np.unique(rows_before // rows_per_chunk, return_index=True)[1].tolist()
    return pairwise([*bounds, size])


def runs_here(model: Model, samples: Samples, size: int, effort: int) -> bool:
    """Whether the work stays on the caller's thread, where the core is deaf to Ctrl-C."""
    if model.specification.opaque:  # threads would only take turns, and Python hears Ctrl-C
        return True
    rows = samples.rows * (size if samples.offsets is None else 1)
    return rows * _row_cost(model, samples) * effort + ROWS_PER_FIT * size <= BRIEF_WORK


def _row_cost(model: Model, samples: Samples) -> int:
    """A wide design or observation adds a term of the Hessian for each pair of its columns."""
    columns = max(len(samples.known), len(model.specification.parameters)) + math.prod(samples.event_shape)
    return model.specification.row_cost * (1 + columns**2 // _PAIRS_PER_ROW)
