"""Calls a user's plain Python from one thread at a time, since a solver is seldom reentrant.

One lock for the whole process would not do: a call that Ctrl-C left hanging would stop every other family, and so
would one that waits for threads of its own. Instead each family has a lock, and so do the threads of each run,
whose families may share a solver.
"""

import inspect
import os
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar, copy_context
from functools import partial
from typing import NamedTuple

from likecore._base.types import Data, UserFunction


class _Standing(NamedTuple):
    run: AbstractContextManager[object] | None = None  # the lock of the run that this thread works for
    held: frozenset[object] = frozenset()  # the keys of the calls that this thread is inside, or works for


_OUTSIDE = _Standing()
_standing = ContextVar("standing", default=_OUTSIDE)
_locks: dict[object, AbstractContextManager[object]] = {}  # kept here, so that a family holds none, and pickles


def in_turn(key: object, function: UserFunction, /, *arguments: Data, **named: Data) -> Data:
    """Calls it under the lock of the family with this key."""
    run, held = _standing.get()
    inside = copy_context()
    inside.run(_standing.set, _Standing(None, held | {key}))  # a run that it starts must not wait for it
    with run or nullcontext(), nullcontext() if key in held else _locks.setdefault(key, threading.Lock()):
        return inside.run(function, *arguments, **named)


def new_run() -> Callable[[], object]:
    """What each of its threads calls first."""
    run, held = _standing.get()
    return partial(_standing.set, _Standing(run or threading.Lock(), held))


def key_of(function: UserFunction) -> object:
    """That of a log-density is its code, since an estimator may declare the same family afresh in each call."""
    inner = inspect.unwrap(function.func if isinstance(function, partial) else function)
    return getattr(inner, "__code__", type(inner))


def _forget_locks() -> None:
    """The threads that hold them do not survive a fork."""
    _locks.clear()
    _standing.set(_OUTSIDE)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_locks)
