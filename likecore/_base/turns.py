"""Calls users' plain Python from one thread at a time, since a solver is seldom reentrant and families may share one.

A call that has the turn hands out turns of its own, so whatever it starts, such as a sweep, need not wait for it.
"""

import os
import threading
from collections.abc import Callable
from contextvars import ContextVar, copy_context
from functools import partial

from likecore._base.checks import warn
from likecore._base.types import Data, UserFunction

_PATIENCE = 30.0  # seconds


class _Turns:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.current: _Turns | None = None  # those that the call which has the lock hands out


_of_process = _Turns()
_inner: ContextVar[_Turns | None] = ContextVar("turns", default=None)


def in_turn(function: UserFunction, /, *arguments: Data, **named: Data) -> Data:
    turns, own, inside = _inner.get() or _of_process, _Turns(), copy_context()
    inside.run(_inner.set, own)
    if turns.lock.locked():
        _warn_if_stuck(turns)
    with turns.lock:
        turns.current = own
        return inside.run(function, *arguments, **named)


def new_run() -> Callable[[], object]:
    """What each of its threads calls first."""
    return partial(_inner.set, _inner.get())


def _warn_if_stuck(turns: _Turns) -> None:
    """A slow call cannot be told from one that will never end, so this is no error."""
    before = turns.current
    if turns.lock.acquire(timeout=_PATIENCE):
        turns.lock.release()
    elif turns.current is before:
        warn(
            f"families with trace=False take turns, and one call has had the turn for {_PATIENCE:g} seconds; if it "
            "is waiting for this thread, it must run the thread's work in contextvars.copy_context()"
        )


def _forget_turns() -> None:
    """The threads that have them do not survive a fork."""
    _of_process.lock = threading.Lock()
    _inner.set(None)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_turns)
