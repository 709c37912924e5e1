"""Runs resamples a chunk at a time, on the streams and threads of a sweep."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np

from likecore._base.checks import require_choice, require_whole
from likecore._base.parallel import Stop, run_in_order, thread_count
from likecore._base.types import Seed
from likecore._engine.drawing.sources import stream

_Results = TypeVar("_Results")
Simulate: TypeAlias = Callable[[np.random.Generator, int, Stop], _Results]  # those of so many resamples

_DEFAULT_RESAMPLES = 9999
_METHODS = ("bootstrap", "permutation")


class Resampling(NamedTuple):
    size: int
    seed: int
    of_cases: bool = False
    stop: Stop | None = None  # of the sweep's thread on which it is to stay
    is_repeatable: bool = True  # whether it came from a seed, which gives each sample of a batch the same streams

    def run(self, simulate: Simulate[_Results], chunk_size: int, receive: Callable[[_Results], object]) -> None:
        """Each chunk has its own stream, so the results do not depend on the threads."""

        def chunk(first: int, stop: Stop) -> _Results:
            with np.errstate(all="ignore"):  # a result that is not finite is counted, not warned about
                return simulate(stream(self.seed, first // chunk_size), min(chunk_size, self.size - first), stop)

        chunks = (partial(chunk, first) for first in range(0, self.size, chunk_size))
        if self.stop is None:
            run_in_order(chunks, thread_count(None), receive)
            return
        for each in chunks:
            receive(each(self.stop))


def resampling_for(method: str, n_resamples: int | None, rng: Seed, resample: str | None = None) -> Resampling | None:
    """None for a method that draws nothing."""
    if method not in _METHODS:
        if n_resamples is not None or rng is not None:
            raise ValueError(f"n_resamples= and rng= are for method='bootstrap', but the method is {method!r}")
        if resample is not None:
            raise ValueError(f"resample= is for method='bootstrap', but the method is {method!r}")
        return None
    if resample is not None:
        require_choice(resample, ("parametric", "cases"), "resample")
    size = _DEFAULT_RESAMPLES if n_resamples is None else require_whole(n_resamples, "n_resamples", 1)
    seed = int.from_bytes(generator_from(rng).bytes(16), "little")
    is_repeatable = not isinstance(rng, np.random.Generator | np.random.BitGenerator | None)
    return Resampling(size, seed, resample == "cases", is_repeatable=is_repeatable)


def generator_from(rng: Seed) -> np.random.Generator:
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        raise type(error)(f"rng must be a whole number from 0 up, or a NumPy Generator, not {rng!r}") from None
