"""Runs chunks of work on threads or an executor, and hands back their results in order."""

import concurrent.futures.process  # noqa: F401 (joblib needs it, and it cannot be loaded once the main thread has ended)
import pickle
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from functools import partial
from queue import SimpleQueue
from typing import Protocol, TypeAlias, TypeGuard, TypeVar, cast

from _likecore.base.interrupt import Interrupt
from likecore._base.checks import require_whole
from likecore._base.turns import new_run, with_turns

_Result = TypeVar("_Result")

_MOST_THREADS = 1024
_TASKS_PER_WORKER = 4
_RECOUNT = 2  # seconds between counts of an executor's workers, since a cluster may grow
_PATIENCE = 0.5  # seconds to wait for a chunk that was asked to stop, since a user's function never hears that


class Stop(Interrupt):
    """An interrupt that Python loops can notice too. A copy in another process is never requested."""

    _requested = False

    def request(self) -> None:
        self._requested = True
        super().request()

    def check(self) -> None:
        if self._requested:
            raise CancelledError

    def __reduce__(self) -> tuple[type["Stop"], tuple[()]]:
        return Stop, ()


class DaskClient(Protocol):
    def nthreads(self) -> dict[str, int]: ...
    def submit(self, function: Callable[[bytes], object], chunk: bytes, /, *, pure: bool) -> object: ...


Pool: TypeAlias = Executor | DaskClient
Threads: TypeAlias = int | Stop | None  # a Stop is that of the chunk that is running, whose thread does the work


class _Workers:
    """A pool of daemon threads. Python's own blocks the exit, and refuses work once the main thread has ended."""

    def __init__(self, most: int) -> None:
        self._most, self._join_run = most, new_run()
        self._threads: list[threading.Thread] = []
        self._tasks: SimpleQueue[Callable[[], None] | None] = SimpleQueue()

    def submit(self, chunk: Callable[[Stop], _Result], stop: Stop) -> Future[_Result]:
        future: Future[_Result] = Future()
        self._tasks.put(partial(_settle, future, partial(chunk, stop)))
        if len(self._threads) < self._most:
            thread = threading.Thread(target=self._work, name="likecore", daemon=True)
            thread.start()
            self._threads.append(thread)
        return future

    def close(self) -> None:
        for _ in range(len(self._threads) + 1):  # Ctrl-C may have come between a thread's start and its listing
            self._tasks.put(None)
        deadline = time.monotonic() + _PATIENCE
        for thread in self._threads:
            thread.join(deadline - time.monotonic())

    def _work(self) -> None:
        self._join_run()
        for task in iter(self._tasks.get, None):
            task()


def _settle(future: Future[_Result], compute: Callable[[], _Result]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(compute())
        except BaseException as error:
            future.set_exception(error)


def check_threads(threads: int | None) -> int | None:
    return None if threads is None else min(require_whole(threads, "threads", 1), _MOST_THREADS)


def thread_count(threads: int | None) -> int:
    """By default the cores that affinity and a container's quota allow."""
    if asked := check_threads(threads):
        return asked
    import joblib

    return int(joblib.cpu_count())


def require_executor(executor: object) -> None:
    if executor is not None and not isinstance(executor, Executor) and not _is_dask(executor):
        raise TypeError(
            f"executor must be a concurrent.futures executor or a dask.distributed.Client, not {executor!r}; "
            'for Dask, run pip install distributed, or pip install ".[dask]" in the clone'
        )


def run_in_order(
    chunks: Iterable[Callable[[Stop], _Result]],
    threads: int,
    receive: Callable[[_Result], object],
    executor: Pool | None = None,
) -> None:
    """Even one thread is a worker, so that the caller stays free to notice Ctrl-C.

    Without an executor, a pool lasts for one call, so nothing is left to break a fork.
    """
    stop = Stop()
    pending: deque[Future[_Result]] = deque()
    own_pool = _Workers(threads)  # it starts no thread until it is used
    pool = own_pool if executor is None else executor
    workers, counted = threads, -float("inf")

    def receive_oldest() -> None:
        receive(pending[0].result())
        pending.popleft()

    try:
        for chunk in map(with_turns, chunks) if isinstance(pool, ThreadPoolExecutor) else chunks:
            if isinstance(pool, Executor | _Workers):
                pending.append(pool.submit(chunk, stop))
            else:
                pending.append(_submit_to_dask(pool, chunk))
            if time.monotonic() > counted + _RECOUNT:
                workers, counted = max(threads, worker_count(executor)), time.monotonic()
            while len(pending) > _TASKS_PER_WORKER * workers:
                receive_oldest()
        while pending:
            receive_oldest()
    finally:
        stop.request()
        for future in pending:
            future.cancel()
        own_pool.close()


def _is_dask(executor: object) -> TypeGuard[DaskClient]:
    return hasattr(executor, "nthreads") and hasattr(executor, "submit")


def _submit_to_dask(client: DaskClient, chunk: Callable[[Stop], _Result]) -> Future[_Result]:
    """Dask's own transport can misalign arrays, which the core refuses. Pickle's protocol 4 copies them."""
    import cloudpickle  # comes with Dask

    return cast("Future[_Result]", client.submit(_run_pickled, cloudpickle.dumps(chunk, protocol=4), pure=False))


def _run_pickled(chunk: bytes) -> object:
    return pickle.loads(chunk)(Stop())


def worker_count(executor: Pool | None) -> int:
    """0 for an executor that does not tell."""
    return sum(executor.nthreads().values()) if _is_dask(executor) else getattr(executor, "_max_workers", 0)
