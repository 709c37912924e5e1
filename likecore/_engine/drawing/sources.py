"""Where a scenario's samples come from, and their random streams.

Any change to what these draw needs a new stream version, or a store would mix old replicates with new.
"""

import hashlib
import math
import numbers
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from _likecore.drivers.sweep import Design
from likecore._base.parallel import Stop
from likecore._base.types import Data, Doubles, Numbers, UserFunction
from likecore._data.censored import Censored
from likecore._engine.drawing.stacks import Stack, chosen, frame_of, read_generated
from likecore._engine.samples import Samples
from likecore._models.distribution import Distribution, arguments_of, as_variates, draw, require_drawable
from likecore._models.identity import describe, digest
from likecore._models.model import event_shape_of

if TYPE_CHECKING:
    import pandas as pd

STREAM_VERSION = 1
GROUPED_STREAM_VERSION = 2  # of a study whose design may be drawn as tables; all else is drawn as in version 1
MOST_VALUES = 10_000_000  # in a sample that is drawn one by one
WORK_PER_CHUNK = 2**20  # about 15 ms
_DOUBLES_PER_CHUNK = 2**22
ROWS_PER_FIT = 32  # not shared with fitting, whose chunks are free to change
_SLOWER_WITH_DESIGN = 32  # how much longer a fit takes with covariates or censoring


class Source(ABC):
    """Draws one scenario's replicates, a chunk at a time. It must pickle."""

    key: tuple[int, ...]  # picks the scenario's streams, however the grid spelled it
    chunk_size: int  # it shapes the streams, so it depends on the scenario alone

    @abstractmethod
    def draw(self, rng: np.random.Generator, count: int, stop: Stop) -> Samples | Stack:
        """The chunk's first `count` samples, which must not depend on `count`. Each model adds its own constants."""

    def typed(self, x: Numbers) -> Numbers | Censored:
        """Drawn values, with the type that users expect."""
        return x

    def typed_stack(self, stack: Stack) -> Stack:
        return stack

    def dataset(self, stack: Stack, position: int) -> "Numbers | Censored | pd.DataFrame":
        return chosen(stack.y, position) if stack.columns is None else frame_of(stack, position)


class ModelSource(Source):
    """A model's sampler. `table_rows` is 0 unless samples are drawn as frequency tables."""

    def __init__(self, truth: Distribution, nobs: int, table_rows: int = 0) -> None:
        self.truth, self.nobs, self.event_shape = truth, nobs, event_shape_of(truth) or ()
        arguments, width = arguments_of(truth), math.prod(self.event_shape)
        if not table_rows and nobs > MOST_VALUES // width:
            raise ValueError(f"n must be at most {MOST_VALUES // width:,} for {truth!r}, not {nobs:,}")
        values = np.concatenate([np.array([nobs]), *arguments.flat((nobs,))])
        self.key = key_from(values.astype("<f8").tobytes() + type(truth).__name__.encode())
        by_time = WORK_PER_CHUNK // truth.specification.row_cost // ((8 * table_rows or nobs) + ROWS_PER_FIT)
        by_memory = _DOUBLES_PER_CHUNK // ((table_rows or nobs) * width + arguments.family.n_parameters**2)
        self.chunk_size = max(min(by_time, by_memory), 1)

    def draw(self, rng: np.random.Generator, count: int, stop: Stop) -> Samples:
        return bare_samples(draw(self.truth, rng, (self.chunk_size, self.nobs))[:count])

    def typed(self, x: Numbers) -> Numbers:
        return as_variates(self.truth, x)


class NativeSource(ModelSource):
    """The core's sampler."""

    def draw(self, rng: np.random.Generator, count: int, stop: Stop) -> Samples:
        design = _design(self.truth, self.nobs)
        drawn = design.draw(rng.bit_generator, count, stop)
        stop.check()
        if (values := design.values) is not None:
            return bare_samples(values)._replace(weights=drawn)
        return bare_samples(drawn.reshape(count, self.nobs, *self.event_shape))

    def fit(self, rng: np.random.Generator, rows: Doubles, given: Sequence[float], stop: Stop) -> None:
        """Fills `rows` with the records of the truth's own family, fitted to what `draw` would draw."""
        _design(self.truth, self.nobs).fit(rng.bit_generator, rows, given, stop)
        stop.check()


class UserSource(Source):
    """A user's ``generate(rng, reps, **values)``."""

    def __init__(self, generate: UserFunction, values: dict[str, Data]) -> None:
        self.generate, self.values = generate, values
        self.key = key_from(digest(describe(values)).encode())
        nobs = values.get("n")
        rows = int(float(nobs)) if isinstance(nobs, numbers.Real) and 1 <= float(nobs) < math.inf else 1000
        self.chunk_size = max(WORK_PER_CHUNK // 4 // (rows + ROWS_PER_FIT), 1)

    def draw(self, rng: np.random.Generator, count: int, stop: Stop) -> Samples | Stack:
        stack = read_generated(self.generate(rng, self.chunk_size, **self.values), self.chunk_size).between(0, count)
        return bare_samples(stack.y) if stack.columns is None and not isinstance(stack.y, Censored) else stack


class DesignedSource(Source):
    """Draws another source's samples row by row, and may censor them: at `times`, fixed or drawn, or by `events`."""

    def __init__(self, responses: Source, times: Doubles | Source | None, events: int | None, identity: object) -> None:
        self.responses, self.times, self.events = responses, times, events
        self.is_censored = times is not None or events is not None
        self.key = key_from(digest(describe(identity)).encode())
        self.chunk_size = max(responses.chunk_size // _SLOWER_WITH_DESIGN, 1)
        for source in (responses, times):
            if isinstance(source, Source):
                source.chunk_size = self.chunk_size

    def draw(self, rng: np.random.Generator, count: int, stop: Stop) -> Samples | Stack:
        # Of the stream's children, the second is the estimators', so only the first is ours to split.
        shuffler, time_rng, time_shuffler = rng.spawn(1)[0].spawn(3)
        drawn = self.responses.draw(rng, count, stop)
        if not self.is_censored:
            return drawn if isinstance(drawn, Stack) else bare_samples(spelled_out(drawn, shuffler))
        x = spelled_out(drawn, shuffler)
        times: Numbers | Source | None = self.times
        if isinstance(times, Source):
            times = spelled_out(times.draw(time_rng, count, stop), time_shuffler)
        return bare_samples(censored_ends(x, times, self.events))._replace(censored=True)

    def typed(self, x: Numbers) -> Numbers | Censored:
        return Censored(x[..., 0], x[..., 1]) if self.is_censored else self.responses.typed(x)


def censored_ends(x: Numbers, times: Numbers | None, events: int | None) -> Doubles:
    """On a new last axis. A sample stops at the time of its last event, and any that tie with that are seen too."""
    if x.ndim != 2:
        raise ValueError(f"censoring is for one variable, but an observation has shape {x.shape[2:]}")
    limits = np.array(np.inf) if times is None else times
    if events is not None:
        if events > x.shape[1]:
            raise ValueError(f"events must be at most n, which is {x.shape[1]:,}, not {events:,}")
        ordered = np.partition(np.where(x > limits, np.inf, x), events - 1, axis=1)
        limits = np.minimum(limits, ordered[:, events - 1, None])
    return np.stack([np.minimum(x, limits), np.where(x > limits, np.inf, x)], axis=-1)


def require_uncensored(y: Numbers | Censored) -> Numbers:
    if isinstance(y, Censored):
        raise ValueError("the generator returns censored values, so the sweep cannot take censoring= or events= too")
    return y


def stream(seed: int, *key: int) -> np.random.Generator:
    return np.random.Generator(np.random.SFC64(np.random.SeedSequence(seed, spawn_key=key)))


def source_of(truth: Distribution, nobs: int) -> ModelSource:
    require_drawable(truth)
    if not truth.specification.draws_natively:
        return ModelSource(truth, nobs)
    design = _design(truth, nobs)
    return NativeSource(truth, nobs, design.rows if design.tabulated else 0)


def observations(samples: Samples, rng: np.random.Generator) -> Iterator[Numbers]:
    """The chunk as arrays with a row per sample. A table is spelled out in random order, a few samples at a time."""
    if samples.weights is None:
        yield samples.x
        return
    counts = samples.weights.astype(np.int64)
    nobs = int(counts[0].sum())
    step = samples_at_once(nobs)
    for part in np.split(counts, range(step, len(counts), step)):
        yield rng.permuted(np.repeat(np.tile(samples.x, len(part)), part.ravel()).reshape(-1, nobs), axis=1)


def samples_at_once(nobs: int) -> int:
    """How many tables of this size to spell out together."""
    if nobs > MOST_VALUES:
        raise ValueError(
            f"n must be at most {MOST_VALUES:,} for an estimator of your own, or whatever else needs a sample's rows "
            f"one by one, not {nobs:,}"
        )
    return max(WORK_PER_CHUNK // nobs, 1)


def spelled_out(samples: Samples | Stack, rng: np.random.Generator) -> Numbers:
    if isinstance(samples, Stack):
        return require_uncensored(samples.y)
    return np.concatenate(list(observations(samples, rng)))


@lru_cache(maxsize=8)
def _design(truth: Distribution, nobs: int) -> Design:
    """Made where it is used, since it does not pickle, and its tables are too large to keep for every scenario."""
    arguments = arguments_of(truth)
    return Design(arguments.family, arguments.flat((nobs,)), nobs)


def bare_samples(x: Numbers) -> Samples:
    x.flags.writeable = False  # every analysis must see the same data
    return Samples(x, None, {}, False, "the sample", x.shape[2:])


def key_from(identity: bytes) -> tuple[int, ...]:
    return tuple(np.frombuffer(hashlib.blake2b(identity, digest_size=16).digest(), "<u4").tolist())
