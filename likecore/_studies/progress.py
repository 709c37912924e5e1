"""A progress bar that leaves the process as it found it."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(total: int, done: int, shown: bool | None) -> Iterator[Callable[[int], object]]:
    """Gives the function that advances it. By default it shows on a terminal."""
    if not _can_show(shown):
        yield lambda count: None
        return
    from tqdm.auto import tqdm

    class Bar(tqdm):  # type: ignore[type-arg]
        monitor_interval = 0  # tqdm's monitor is a thread that never ends

    Bar.set_lock(threading.RLock())  # tqdm's own lock would choose multiprocessing's start method
    with Bar(total=total, initial=done, unit="fit", unit_scale=True, miniters=1) as bar:
        yield bar.update


def _can_show(shown: bool | None) -> bool:
    stream = sys.stderr  # None in a windowed program, and often a mere object with a `write`
    if stream is None or getattr(stream, "closed", False):
        return False
    return hasattr(stream, "isatty") and stream.isatty() if shown is None else shown
