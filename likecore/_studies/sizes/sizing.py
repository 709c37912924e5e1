"""Finds the sample size at which a test has a given power."""

import math
import numbers
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from likecore._base.checks import require_whole, warn
from likecore._base.parallel import Pool
from likecore._base.types import Data, Doubles, Frame, UserFunction, Value
from likecore._inference.significance.sides import Alternative
from likecore._models.covariates.links import LinkName, Links
from likecore._studies.plan.design_options import DesignOptions
from likecore._studies.plan.grids import GridValues, in_scenario, read_grid
from likecore._studies.plan.options import (
    FitOption,
    ModelOrFunction,
    TestsOption,
    read_options,
    require_model_or_function,
)
from likecore._studies.progress import progress_bar
from likecore._studies.replicates.results import pvalue_column
from likecore._studies.replicates.totals import RAISED, Key, Totals
from likecore._studies.simulation import Execution, Outcome, Simulation
from likecore._studies.sizes.size_search import Answer, SizeSearch

if TYPE_CHECKING:
    import pandas as pd

_A_SIZE = 120  # for the checks that come before any is chosen
_SWEEPS_EXPECTED = 4  # in a search, for the progress bar


def sample_size(
    model: ModelOrFunction,
    grid: Frame,
    *,
    power: float = 0.9,
    reps: int = 10_000,
    max_n: int = 100_000,
    multiple: int = 1,
    seed: int | None = None,
    fit: FitOption = None,
    predictors: Mapping[str, Data] | str | None = None,
    links: Links | LinkName = None,
    data: Frame = None,
    offset: Data = None,
    exposure: Data = None,
    censoring: Data = None,
    events: int | str | None = None,
    cluster_size: int | str | None = None,
    per_cluster: Sequence[str] = (),
    estimands: Mapping[str, UserFunction] | None = None,
    null: Mapping[str, Value | str] | None = None,
    tests: TestsOption = (),
    alternative: Alternative = "two-sided",
    level: float = 0.95,
    threads: int | None = None,
    executor: Pool | None = None,
    store: "str | os.PathLike[str] | None" = None,
    assume_unchanged: bool = False,
    progress: bool | None = None,
) -> "pd.DataFrame":
    """Find, by simulation, the sample size at which a test has a given power.

    It seeks the least multiple of the design's rows that has the power. The answer's own simulated power is at least
    `power`. The power of a discrete test is saw-toothed, so a slightly larger sample may have less.

    Parameters
    ----------
    model, grid
        As for `sweep`, but the grid has no ``n``.
    power : float
    reps : int
        The replicates at the answer. Sizes that are far from it get fewer.
    max_n : int
        The largest size to try.
    multiple : int
        Of which ``n`` must be a multiple too, as a function of your own may need.
    seed, fit, predictors, links, data, offset, exposure, censoring, events, cluster_size, per_cluster
        As for `sweep`.
    estimands, null, tests, alternative, level
        As for `sweep`. They must make one test, of one fit.
    threads, executor, store, assume_unchanged, progress
        As for `sweep`.

    Returns
    -------
    pandas.DataFrame
        ``scenario`` and the grid's columns; ``n``; ``n_low`` and ``n_high``, a 95% Monte Carlo interval for the least
        size; ``power`` and ``power_mcse``. Where `max_n` is too few, the sizes are NaN, the power is that of the
        largest size, and there is a warning. The seed is in ``attrs["seed"]``.

    Examples
    --------
    >>> design = {"predictors": "~ arm", "data": {"arm": [0, 1]}, "null": {"mu.arm": 0}}
    >>> lc.sample_size(lc.Normal(sigma=1), {"mu.Intercept": 0, "mu.arm": 1.5}, power=0.8, seed=1, **design)["n_high"]
    0    16
    Name: n_high, dtype: int64
    """
    import pandas as pd

    generator = require_model_or_function(model)
    options = read_options(generator, fit, estimands, (), null, tests, level, alternative)
    formulas = options.shared(generator, predictors, links)
    design = DesignOptions(*formulas, data, offset, exposure, censoring, events, cluster_size, per_cluster)
    execution = Execution(threads, executor, store, assume_unchanged, False, progress)
    reps, max_n, rows = require_whole(reps, "reps", 1), require_whole(max_n, "max_n", 1), read_grid(grid)
    if not isinstance(power, numbers.Real) or not 1 - options.level < power < 1:
        size = f"{1 - options.level:.3g} (which is 1 - level)"
        raise ValueError(f"power must be a probability above the test's size, {size}, not {power!r}")
    if "n" in rows[0]:
        raise ValueError("the grid has 'n', which is what sample_size finds; for the power at a given n, use sweep")
    multiple = require_whole(multiple, "multiple", 1)
    sized = [row | {"n": math.lcm(_A_SIZE, multiple)} for row in rows]
    simulation, searches = Simulation(generator, sized, seed, options, design, execution), []
    for index, row in enumerate(sized):
        with in_scenario(index):
            sizes = _sizes(*simulation.protocol.sizes(row), multiple, max_n)
        searches.append(SizeSearch(float(power), options.critical, reps, sizes.step, sizes[0], sizes[-1]))
    found, failures = [], []
    with progress_bar(_SWEEPS_EXPECTED * reps * len(rows), 0, progress) as advance:
        for index, (row, search) in enumerate(zip(rows, searches, strict=True)):
            allowance = _Allowance(_SWEEPS_EXPECTED * reps, advance)
            sweeps = _Sweeps(simulation, index, row, allowance.spend)
            found.append(search.run(sweeps.power, sweeps.pvalues))
            failures.append(sweeps.failures(found[-1]))
            allowance.spend(allowance.left)
    if failed := [each for each in failures if each]:
        warn(failed[0] + (f" (and likewise in {len(failed) - 1} more)" if len(failed) > 1 else ""))
    if short := [index for index, each in enumerate(found) if not each.is_reached]:
        which = f"scenario {short[0]}" + (f" and {len(short) - 1} more" if len(short) > 1 else "")
        warn(
            f"the power {power:g} cannot be reached in {which}: it is {found[short[0]].power:.3g} at "
            f"n = {searches[short[0]].most:,}; check the effect, the null and the alternative, or raise max_n"
        )
    columns = pd.DataFrame(found)
    labels = pd.DataFrame([{"scenario": index, **row} for index, row in enumerate(rows)])
    table = labels.rename(columns={name: f"{name}_grid" for name in columns}).join(columns)
    table.attrs["seed"] = simulation.protocol.seed
    return table


class _Allowance:
    """One scenario's part of the progress bar, whose work is not known beforehand."""

    def __init__(self, total: int, advance: Callable[[int], object]) -> None:
        self.left, self._advance = total, advance

    def spend(self, count: int) -> None:
        self._advance(count := min(count, self.left))
        self.left -= count


def _sizes(period: int, least: int, multiple: int, max_n: int) -> range:
    step = math.lcm(period, multiple)
    if not (sizes := range(math.ceil(least / step) * step, max_n + 1, step)):
        raise ValueError(f"max_n is {max_n:,}, but the design needs an n of at least {sizes.start:,}")
    return sizes


@dataclass
class _Sweeps:
    """Of one scenario, at the sizes that its search chooses."""

    simulation: Simulation
    index: int
    row: GridValues
    advance: Callable[[int], object]
    _totals: dict[int, Totals] = field(default_factory=dict)  # by size

    def power(self, n: int, reps: int) -> float:
        [totals] = self._run(n, reps, keep=False).totals
        self._totals[n] = totals
        return totals.sums[_only_test(totals)][0] / reps

    def pvalues(self, n: int, reps: int) -> Doubles:
        _, [totals], archive = self._run(n, reps, keep=True)
        model, name, _, test = _only_test(totals)
        column = pvalue_column(name, test)
        return np.concatenate([each[column].to_numpy()[each["model"] == model] for each in archive.blocks(0, reps)])

    def failures(self, answer: Answer) -> str | None:
        """What to say of replicates with no p-value, if they lower the power by more than its Monte Carlo error."""
        n = int(answer.n) if answer.is_reached else max(self._totals)
        totals = self._totals[n]
        if (share := totals.sums[_only_test(totals)][1] / totals.reps) <= answer.power_mcse:
            return None
        errors = "".join(f"; the estimator raised {key[3]}" for key in totals.sums if key[2] == RAISED)
        return (
            f"in scenario {self.index}, {share:.1%} of the replicates at n = {n:,} have no p-value, "
            f"and count as not rejecting{errors}"
        )

    def _run(self, n: int, reps: int, keep: bool) -> Outcome:
        return self.simulation.run([self.row | {"n": n}], reps, first=self.index, advance=self.advance, keep=keep)


def _only_test(totals: Totals) -> Key:
    # The entries of a vector each report its one joint test.
    keys = {
        (key[0], key[1].partition("[")[0], key[3], each[0]): key
        for key, each in totals.sums.items()
        if key[2] == "rejection"
    }
    if len(keys) != 1:
        tests = "; ".join(sorted(f"{key[3]} of {key[1]} by {key[0]}" for key in keys.values())) or "none"
        raise ValueError(f"sample_size needs one test, but has {tests}; give one fit, one name in null, and one test")
    return keys.popitem()[1]
