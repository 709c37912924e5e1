"""Runs a sweep."""

import os
from collections.abc import Mapping, Sequence

from likecore._base.checks import require_whole
from likecore._base.parallel import Pool
from likecore._base.types import Data, Frame, UserFunction, Value
from likecore._inference.significance.sides import Alternative
from likecore._models.covariates.links import LinkName, Links
from likecore._studies.plan.design_options import DesignOptions
from likecore._studies.plan.grids import read_grid
from likecore._studies.plan.options import (
    FitOption,
    ModelOrFunction,
    TestsOption,
    name_of,
    read_options,
    require_model_or_function,
)
from likecore._studies.simulation import Execution, Simulation
from likecore._studies.stopping import Until
from likecore._studies.study import Study


def sweep(
    model: ModelOrFunction,
    grid: Frame,
    *,
    reps: int = 10_000,
    until: Mapping[str, float] | None = None,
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
    intervals: Sequence[str] = ("wald",),
    null: Mapping[str, Value | str] | None = None,
    tests: TestsOption = (),
    alternative: Alternative = "two-sided",
    level: float = 0.95,
    threads: int | None = None,
    executor: Pool | None = None,
    store: "str | os.PathLike[str] | None" = None,
    assume_unchanged: bool = False,
    keep: bool = False,
    progress: bool | None = None,
) -> Study:
    """Run a simulation study: draw samples, analyse them and summarise the results.

    Without `keep`, memory does not grow with `reps`. No replicate is ever redrawn. Replicate r of a scenario
    depends only on the seed, that scenario's values and r, so on one machine results are identical to the bit
    for any workers, after any interruption, and whatever else is in the grid.

    Parameters
    ----------
    model : Model or callable
        Generates the data. What a model leaves out comes from the grid. A function is called as
        ``model(rng, reps, **scenario)``, and returns an array with one sample per row: or a `Censored`,
        or a dict of such arrays whose response is ``"y"``.
    grid : dict or data frame
        Values for those parameters, and for ``n``, the sample size. A dict is crossed; a data frame
        has one scenario per row.
    reps : int
        Replicates per scenario; with `until`, the most.
    until : dict, optional
        Monte Carlo errors to reach, such as ``{"rejection_lr_mcse": 0.001}``. Each scenario stops once it has all.
    seed : int, optional
        By default the store's, or else a fresh one, which the result keeps.
    fit : Model, Analysis, callable or dict of them, optional
        What to fit to every sample; by default, `model`. A function takes an array with one sample per row,
        and returns a dict of vectors: ``"mu"``, and any of ``"mu_se"``, ``"mu_low"``, ``"mu_high"``, ``"mu_pvalue"``.
    predictors, links, data, offset, exposure
        A design, written as for `fit`, whose rows are repeated to each ``n``. Its coefficients, such as
        ``"mu.arm"``, take their parameter's place in the grid, in `null` and in the results.
        A distribution, as a column of `data` or as `exposure`, is drawn for each row of each replicate. `data` may be
        ``function(rng, reps, n, ...)``, which gets the grid's values that it names, and returns a dict of
        ``(reps, n)`` arrays. `exposure` may name a column of the grid.
    censoring : number, array_like, str, Model or callable, optional
        Values beyond this are right-censored: one time, one for each row of the design, or a distribution
        from which each observation's time is drawn. It may name a column of `data` or of the grid, or be a function of
        the grid's values.
    events : int or str, optional
        Each sample stops at so many events, and the rest are censored then. It may name a column of the grid.
    cluster_size : int or str, optional
        So many consecutive rows form a cluster, which is the column that ``(1 | name)`` names. ``n`` still counts rows.
        It may name a column of the grid.
    per_cluster : sequence of str
        The columns of `data` that have one value for each cluster, in place of each row.
    estimands : dict, optional
        Functions of the distribution to estimate as well, such as ``{"median": lambda d: d.ppf(0.5)}``.
    intervals : sequence of {"wald", "score", "profile", "rstar"}
        The intervals whose coverage to measure.
    null : dict, optional
        Values to test, each on its own, or the grid's columns that have them. By default, by the likelihood ratio.
    tests : sequence of str, or dict from them to their options
        For `null`: "lr", "score", "wald", "rstar", and "bootstrap", with the option ``n_resamples``.
        Of each fit: "gof", with the options ``bins`` and ``min_expected``.
        Of each sample as a table: "independence" and "homogeneity", with ``shape`` and ``correction``.
        The last three use Pearson's statistic, or G with the suffix "_g".
    alternative : {"two-sided", "less", "greater"}
        Of the tests of `null`. Intervals are always two-sided.
    level : float
        The intervals' nominal coverage. Tests have the size ``1 - level``.
    threads : int, optional
        By default, the cores that this process may use.
    executor : concurrent.futures.Executor or dask.distributed.Client, optional
        Where to do the work instead. It must be able to send your functions to its workers.
    store : path, optional
        A folder in which work is saved as it is done. Running again resumes or extends the study.
    assume_unchanged : bool
        Your word that your functions give the results in `store`, although they were edited or cannot be examined.
    keep : bool
        Whether to keep every fit, for `Study.replicates`.
    progress : bool, optional
        Whether to show a progress bar. By default, only on a terminal.

    Returns
    -------
    Study

    Raises
    ------
    ValueError
        Before any work starts, for a fault in any scenario, or a store that holds another study,
        as it does once a function of yours has been edited.

    Examples
    --------
    >>> study = lc.sweep(lc.Poisson(), {"mu": [2.0], "n": [10, 40]}, reps=100_000, seed=1)
    >>> study.summary()[["n", "variance", "cramer_rao"]].round(2)
        n  variance  cramer_rao
    0  10      0.20        0.20
    1  40      0.05        0.05
    """
    generator = require_model_or_function(model)
    options = read_options(generator, fit, estimands, intervals, null, tests, level, alternative)
    formulas = options.shared(generator, predictors, links)
    design = DesignOptions(*formulas, data, offset, exposure, censoring, events, cluster_size, per_cluster)
    execution = Execution(threads, executor, store, assume_unchanged, keep, progress)
    reps, targets, rows = require_whole(reps, "reps", 1), Until.read(until), read_grid(grid)
    simulation = Simulation(generator, rows, seed, options, design, execution)
    scenarios, totals, archive = simulation.run(rows, reps, targets)
    results, sources = list(zip(rows, totals, strict=True)), [scenario.source for scenario in scenarios]
    title, seed = name_of(generator), simulation.protocol.seed
    return Study(generator, title, seed, options.level, results, archive if keep else None, sources)
