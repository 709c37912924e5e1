"""Calls users' plain Python from one thread at a time, since a solver is seldom reentrant and families may share one.

A call that has the turn hands out turns of its own, so whatever it starts, such as a sweep, need not wait for it.
"""

import os
import sys
import threading
from collections.abc import Callable
from contextvars import ContextVar, copy_context
from functools import partial
from typing import TypeVar

from likecore._base.checks import warn
from likecore._base.types import Data, UserFunction

_Result = TypeVar("_Result")

_PATIENCE = 30.0  # seconds
_WAITING_ROOMS = {"threading", "joblib.parallel"}  # the modules in which a thread waits for others


class _Turns:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.current: _Turns | None = None  # those that the call which has the lock hands out
        self.thread = 0  # of that call


_of_process = _Turns()
_inner: ContextVar[_Turns | None] = ContextVar("turns", default=None)


def in_turn(function: UserFunction, /, *arguments: Data, **named: Data) -> Data:
    turns, own, inside = _inner.get() or _of_process, _Turns(), copy_context()
    inside.run(_inner.set, own)
    if turns.lock.locked():
        _wait(turns)
    with turns.lock:
        turns.current, turns.thread = own, threading.get_ident()
        return inside.run(function, *arguments, **named)


def new_run() -> Callable[[], object]:
    """What each of its threads calls first."""
    return partial(_inner.set, _inner.get())


def with_turns(work: Callable[..., _Result]) -> Callable[..., _Result]:
    """For a thread that is only borrowed, and must be left as it was."""
    join_run = new_run()

    def run(*arguments: object) -> _Result:
        inside = copy_context()
        inside.run(join_run)
        return inside.run(work, *arguments)

    return run


def _wait(turns: _Turns) -> None:
    """A call that is still computing may only be slow, so that is no error."""
    before, reported = turns.current, None
    while not turns.lock.acquire(timeout=_PATIENCE):
        if turns.current is not before:
            before = turns.current
            continue
        stuck = f"families with trace=False take turns, and one call has had the turn for {_PATIENCE:g} seconds"
        frame = sys._current_frames().get(turns.thread)
        if frame is not None and frame.f_globals.get("__name__") in _WAITING_ROOMS:
            raise RuntimeError(
                f"{stuck} and is waiting for other threads; if this is one of them, it must run the thread's work "
                "in contextvars.copy_context(), and otherwise use processes in place of threads"
            )
        if reported is not before:
            warn(f"{stuck}; a call on another thread goes on after Ctrl-C, so restart Python if it will never end")
            reported = before
    turns.lock.release()


def _forget_turns() -> None:
    """The threads that have them do not survive a fork."""
    _of_process.lock = threading.Lock()
    _inner.set(None)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_turns)
