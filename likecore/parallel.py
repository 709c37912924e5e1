"""Runs chunks of work on threads, and hands back their results in order."""

import os
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from _likecore.interrupt import Interrupt
from likecore.inputs import require_whole
from likecore.samples import Samples

_Result = TypeVar("_Result")

_MOST_THREADS = 1024


def thread_count(threads: int | None) -> int:
    if threads is not None:
        return min(require_whole(threads, "threads", 1), _MOST_THREADS)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_in_order(
    chunks: Iterable[Callable[[Interrupt], _Result]], threads: int, receive: Callable[[_Result], object]
) -> None:
    """Even one thread is a worker, so that the caller stays free to notice Ctrl-C.

    The pool lasts for one call, so nothing is left to break a fork.
    """
    interrupt = Interrupt()
    pending: deque[Future[_Result]] = deque()
    pool = ThreadPoolExecutor(threads, thread_name_prefix="likecore")
    try:
        for chunk in chunks:
            pending.append(pool.submit(chunk, interrupt))
            if len(pending) > 4 * threads:
                receive(pending.popleft().result())
        while pending:
            receive(pending.popleft().result())
    finally:
        interrupt.request()
        pool.shutdown(cancel_futures=True)


def run_batch(
    task: Callable[[int, int, Interrupt], _Result], samples: Samples, size: int, row_cost: int, threads: int | None
) -> list[_Result]:
    """Calls ``task(first, last, interrupt)`` on ranges that cover the batch."""
    if samples.is_brief(size, row_cost):
        return [task(0, size, Interrupt())]
    results: list[_Result] = []
    chunks = (partial(task, first, last) for first, last in samples.chunks(size, row_cost))
    run_in_order(chunks, thread_count(threads), results.append)
    return results
