"""Fits a model to samples, on this process's threads or on an executor."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from _likecore.drivers.fit import fit_samples
from _likecore.fitting.climb import Optimizer
from likecore._base.checks import require_choice
from likecore._base.frozen import read_only, refrozen
from likecore._base.parallel import Pool, Stop, Threads, require_executor, run_in_order, thread_count
from likecore._base.types import Doubles, Numbers
from likecore._engine.normalization import require_distribution
from likecore._engine.records import Records
from likecore._engine.samples import Samples
from likecore._engine.scheduling import chunks_of, run_batch
from likecore._models.covariates.regression import with_columns
from likecore._models.layout import Layout
from likecore._models.model import Model, place_values, without_constants

Start: TypeAlias = Mapping[str, ArrayLike] | Callable[[Numbers], Mapping[str, ArrayLike]] | None

_OPTIMIZERS = {"auto": Optimizer.NEWTON} | {member.name.lower().replace("_", "-"): member for member in Optimizer}
_SLOWER_THAN_AUTO = 50


def record_fit(model: Model, sample: Samples, optimizer: str = "auto", start: Start = None) -> Records:
    records, _ = record_fits(model, sample, optimizer, start)
    return Records(model, records.layout, sample, records.rows[0], records.threads)


def record_fits(
    model: Model,
    samples: Samples,
    optimizer: str = "auto",
    start: Start = None,
    *,
    threads: Threads = 1,
    lasting: bool = False,
    starts: list[float] | Doubles | None = None,  # flat ones, in place of `start`
) -> tuple[Records, list[int]]:
    """The records, and how many have each status.

    `lasting` ones go to the user, so they note their samples' checksums, and leave out what can be rebuilt.
    """
    layout, batch = samples.layout(model), samples.native()
    if layout.family.has_formula:
        require_distribution(model, samples)
    method = _choose_optimizer(model, layout, optimizer)
    starts = _starts(model, layout, samples, batch.size, start) if starts is None else starts
    left_out = len(layout.given) ** 2 if lasting and model.specification.covariance_from_errors else 0
    rows = np.empty((batch.size, layout.record_width - left_out))
    checksums = np.empty(batch.size, np.int64) if lasting else None
    given = samples.given(layout)
    task = partial(fit_samples, layout.family, given, starts, method, samples.omit_missing, batch, rows, checksums)
    if lasting:
        samples = samples._replace(checksums=checksums)
    effort = 1 if optimizer == "auto" else _SLOWER_THAN_AUTO
    counts = _totals(run_batch(task, model, samples, batch.size, effort, threads))
    return Records(model, layout, samples, read_only(rows), threads), counts


def record_batch(
    model: Model, samples: Samples, optimizer: str, start: Start, threads: int | None, executor: Pool | None
) -> tuple[Records, list[int]]:
    """For `fit_many`. Samples that are not in memory are fitted a block at a time."""
    if samples.source is None:
        if executor is None:
            return record_fits(model, samples, optimizer, start, threads=threads, lasting=True)
        return _record_remotely(model, samples, optimizer, start, thread_count(threads), executor)
    parts = []
    for _, block in samples.blocks(threads):
        records, counts = record_batch(model, block, optimizer, start, threads, executor)
        parts.append((records.rows, records.samples.checksums, counts))
        del block, records  # before the next is read
    rows, checksums, totals = zip(*parts, strict=True)
    samples = samples._replace(checksums=np.concatenate(checksums))
    return Records(model, samples.layout(model), samples, read_only(np.concatenate(rows)), threads), _totals([*totals])


def _record_remotely(
    model: Model, samples: Samples, optimizer: str, start: Start, threads: int, executor: Pool
) -> tuple[Records, list[int]]:
    """As `record_fits`, sending each worker only the samples that it needs."""
    require_executor(executor)
    size = samples.size
    if size == 0:
        return record_fits(model, samples, optimizer, start, threads=threads)
    # One sample is fitted here, so that a bad option is reported before any is sent.
    records, counts = record_fits(model, samples.between(0, 1), optimizer, start, threads=threads, lasting=True)
    # A task is eight chunks' work, to repay its journey, but at most a few megabytes.
    ranges = chunks_of(samples, size, max(model.specification.row_cost // 8, 3 * math.prod(samples.event_shape)))
    # The samples bring their own known constants and fixed values, so no task carries the whole batch's.
    record = partial(_record_part, with_columns(without_constants(samples.model_of(model, 0)), {}), optimizer, start)
    batch = samples._replace(dropped=None)
    tasks = (partial(record, batch.between(max(first, 1), last)) for first, last in ranges if last > 1)
    parts = [(records.rows, counts)]
    run_in_order(tasks, threads, parts.append, executor)
    rows = read_only(np.concatenate([rows for rows, _ in parts]))
    samples = samples._replace(checksums=samples.native().checksums(0, size))
    return records._replace(samples=samples, rows=rows), _totals([counts for _, counts in parts])


def require_information(layout: Layout, purpose: str) -> None:
    if lacking := layout.family.lacks_information():
        raise ValueError(f"{purpose} needs the expected information, which {lacking} lacks")


def _totals(counts: list[list[int]]) -> list[int]:
    return counts[0] if len(counts) == 1 else list(map(sum, zip(*counts, strict=True)))


def _record_part(model: Model, optimizer: str, start: Start, samples: Samples, stop: Stop) -> tuple[Doubles, list[int]]:
    aligned = refrozen(samples)  # Dask's get_executor() can misalign arrays
    records, counts = record_fits(model, aligned, optimizer, start, threads=stop, lasting=True)
    return records.rows, counts


def _choose_optimizer(model: Model, layout: Layout, optimizer: str) -> Optimizer:
    require_choice(optimizer, _OPTIMIZERS, "optimizer")
    if optimizer == "brent" and layout.dimension > 1:
        raise ValueError(f"Brent's method is for one free parameter, but {model!r} has {layout.dimension}")
    if optimizer == "scoring":
        require_information(layout, "Fisher scoring")
    return _OPTIMIZERS[optimizer]


def _starts(model: Model, layout: Layout, samples: Samples, size: int, start: Start) -> list[float] | Doubles | None:
    """One flat point, or a row for each sample."""
    chosen: Start = model.specification.start if start is None else start
    if chosen is None:
        return None

    def place(values: object) -> Doubles:
        if not isinstance(values, Mapping):
            raise TypeError(f"start must map parameter names to values, but is a {type(values).__name__}")
        if start is None:  # a family's default also names parameters that this model fixes
            values = {name: value for name, value in values.items() if name in layout.free or name not in layout.slots}
        return place_values(model, layout, values, "the start of ")

    if not callable(chosen):
        return list(place(chosen))
    starts = np.full((size, len(layout.given)), np.nan)
    for index in range(size):
        x = _finite_values(samples.one(index))
        try:
            with np.errstate(all="ignore"):
                starts[index] = place(chosen(x)) if len(x) else np.nan
        except ValueError:  # one odd sample must not stop a batch: without a start, the core searches for one
            if size == 1:
                raise
    return starts


def _finite_values(sample: Samples) -> Numbers:
    """What a user's function for the start is given. A censored value is represented by a finite end."""
    x = sample.x if sample.weights is None else sample.x[sample.weights > 0]
    if sample.censored:
        x = np.where(np.isfinite(x[:, 0]), x[:, 0], x[:, 1])
    return x[np.isfinite(x).all(axis=tuple(range(1, x.ndim)))]
