"""Runs a sweep."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from _likecore.drivers import tally
from _likecore.interrupt import Interrupt
from likecore.inference.intervals import METHODS, critical_value, require_information
from likecore.inputs import Doubles, require_choice, require_whole
from likecore.model import Model, require_model
from likecore.parallel import run_in_order, thread_count
from likecore.simulation.measures import Totals
from likecore.simulation.scenarios import Scenario, expand, stream
from likecore.simulation.study import Study

_Chunk = tuple[Totals, Doubles, Doubles, Doubles]


def sweep(
    model: Model,
    grid: Any,
    *,
    reps: int,
    seed: int | None = None,
    intervals: Sequence[str] = ("wald",),
    level: float = 0.95,
    threads: int | None = None,
    progress: bool | None = None,
) -> Study:
    """Run a simulation study: draw samples, fit them and summarise the estimates.

    Memory does not grow with `reps`. No replicate is ever redrawn. Replicate r of a scenario depends
    only on the seed, that scenario's values and r, so on one machine results are identical to the bit
    for any number of threads and whatever else is in the grid.

    Parameters
    ----------
    model : Model
        Generates the data, and is fitted to them. What it leaves out comes from the grid and is estimated.
    grid : dict or data frame
        Values for those parameters, and for ``n``, the sample size. A dict is crossed; a data frame
        has one scenario per row.
    reps : int
        Replicates per scenario.
    seed : int, optional
        By default a fresh one, which the result keeps.
    intervals : sequence of {"wald", "score", "profile"}
        The intervals whose coverage to measure.
    level : float
        Their nominal coverage.
    threads : int, optional
        By default, the cores that this process may use.
    progress : bool, optional
        Whether to show a progress bar. By default, only on a terminal.

    Returns
    -------
    Study

    Examples
    --------
    >>> study = lc.sweep(lc.Poisson(), {"mu": [2.0], "n": [10, 40]}, reps=100_000, seed=1)
    >>> study.summary()[["n", "variance", "cramer_rao"]].round(2)
        n  variance  cramer_rao
    0  10      0.20        0.20
    1  40      0.05        0.05
    """
    from tqdm.auto import tqdm

    generator = require_model(model)
    if not model.free:
        raise ValueError(f"{model!r} leaves nothing to estimate: put the true values in the grid instead")
    reps = require_whole(reps, "reps", 1)
    seed = require_whole(np.random.SeedSequence().entropy if seed is None else seed, "seed", 0)
    methods = (intervals,) if isinstance(intervals, str) else tuple(dict.fromkeys(intervals or ()))
    for method in methods:
        require_choice(method, METHODS, "each of intervals")
    critical, workers = critical_value(level), thread_count(threads)
    scenarios = expand(generator, grid)
    if "score" in methods:
        require_information(scenarios[0].layout(model), "a score interval")
    totals: list[Totals] = []

    def chunks() -> Iterator[Callable[[Interrupt], _Chunk]]:
        for scenario in scenarios:
            totals.append(Totals.for_scenario(scenario, model, len(methods)))
            yield from _chunks_of(scenario, model, totals[-1], reps, seed, methods, critical)

    hidden = None if progress is None else not progress
    with tqdm(total=reps * len(scenarios), unit="fit", unit_scale=True, disable=hidden) as bar:

        def receive(chunk: _Chunk) -> None:
            total, statuses, moments, counts = chunk
            total.add(statuses, moments, counts)
            bar.update(statuses.sum())

        run_in_order(chunks(), workers, receive)
    return Study(generator, scenarios, totals, reps, seed, methods, level)


def _chunks_of(
    scenario: Scenario, model: Model, total: Totals, reps: int, seed: int, methods: tuple[str, ...], critical: float
) -> Iterator[Callable[[Interrupt], _Chunk]]:
    design, key, layout = scenario.design(), scenario.key(), scenario.layout(model)
    slots, codes = (
        np.array(list(layout.estimands.values()), float),
        np.array([METHODS[each] for each in methods], float),
    )

    def simulate(bits: np.random.BitGenerator, count: int, interrupt: Interrupt) -> _Chunk:
        statuses, results = design.simulate(bits, count, layout.family, layout.given, slots, codes, critical, interrupt)
        return total, statuses, *tally.summarize(results, total.truths, total.units)

    size = scenario.chunk_size(design)
    for chunk, first in enumerate(range(0, reps, size)):
        yield partial(simulate, stream(seed, key, chunk), min(size, reps - first))
