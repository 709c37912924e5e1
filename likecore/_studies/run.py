"""Runs a sweep."""

import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import numpy as np

from likecore._base.checks import require_whole
from likecore._base.parallel import Pool, require_executor, thread_count
from likecore._base.types import Data, Frame, UserFunction, Value
from likecore._models.model import Model
from likecore._studies.designs import read_design
from likecore._studies.files import require_pyarrow
from likecore._studies.manifest import stored_seed
from likecore._studies.options import (
    FitOption,
    ModelOrFunction,
    TestsOption,
    name_of,
    read_options,
    require_model_or_function,
)
from likecore._studies.protocol import Protocol
from likecore._studies.resuming import StoredRun, stored_design
from likecore._studies.scenarios import expand
from likecore._studies.scheduler import Archive, run_jobs
from likecore._studies.study import Study


def sweep(
    model: ModelOrFunction,
    grid: Frame,
    *,
    reps: int,
    seed: int | None = None,
    fit: FitOption = None,
    predictors: Mapping[str, Data] | None = None,
    data: Frame = None,
    offset: Data = None,
    exposure: Data = None,
    censoring: Data = None,
    estimands: Mapping[str, UserFunction] | None = None,
    intervals: Sequence[str] = ("wald",),
    null: Mapping[str, Value] | None = None,
    tests: TestsOption = (),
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
        ``model(rng, reps, **scenario)``, and returns an array with one sample per row.
    grid : dict or data frame
        Values for those parameters, and for ``n``, the sample size. A dict is crossed; a data frame
        has one scenario per row.
    reps : int
        Replicates per scenario.
    seed : int, optional
        By default the store's, or else a fresh one, which the result keeps.
    fit : Model, callable or dict of them, optional
        What to fit to every sample; by default, `model`. A function takes an array with one sample per row,
        and returns a dict of vectors: ``"mu"``, and any of ``"mu_se"``, ``"mu_low"``, ``"mu_high"``, ``"mu_pvalue"``.
    predictors, data, offset, exposure
        A fixed design, written as for `fit`, whose rows are repeated to each ``n``. Its coefficients, such as
        ``"mu.arm"``, take their parameter's place in the grid, in `null` and in the results.
    censoring : number, array_like, str or Model, optional
        Values beyond this are right-censored: one time, one for each row of the design, or a distribution
        from which each observation's time is drawn.
    estimands : dict, optional
        Functions of the distribution to estimate as well, such as ``{"median": lambda d: d.ppf(0.5)}``.
    intervals : sequence of {"wald", "score", "profile"}
        The intervals whose coverage to measure.
    null : dict, optional
        Values to test, each on its own. By default, by the likelihood ratio.
    tests : sequence of str, or dict from them to their options
        For `null`: "lr", "score", "wald". Of each fit: "gof", with the options ``bins`` and ``min_expected``.
        Of each sample as a table: "independence" and "homogeneity", with ``shape`` and ``correction``.
        The last three use Pearson's statistic, or G with the suffix "_g".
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
    options = read_options(generator, fit, estimands, intervals, null, tests, level)
    reps = require_whole(reps, "reps", 1)
    require_executor(executor)
    for name, switch in (("keep", keep), ("assume_unchanged", assume_unchanged)):
        if not isinstance(switch, bool | np.bool_):
            raise ValueError(f"{name} must be True or False, not {switch!r}")
    if assume_unchanged and store is None:
        raise ValueError("assume_unchanged is about the functions of a stored study, so it needs store=")
    if not isinstance(progress, bool | np.bool_ | None):
        raise ValueError(f"progress must be True, False or None, not {progress!r}")
    folder = None if store is None else Path(store).expanduser().absolute()
    if folder is not None:
        require_pyarrow()
        seed = stored_seed(folder) if seed is None else seed
    chosen_seed = require_whole(np.random.SeedSequence().entropy if seed is None else seed, "seed", 0)
    models = [each for each in (generator, *options.fit.values()) if isinstance(each, Model)]
    if threads is None and any(each.specification.opaque for each in models):
        threads = 1  # a generator or an estimator, which takes no lock, may share the family's solver
    workers = thread_count(threads)
    design = read_design(models, predictors, data, offset, exposure, censoring)
    if folder is not None and design is not None:
        design = stored_design(folder, design)
    protocol, scenarios = Protocol(generator, options, design, chosen_seed), expand(generator, grid, design)
    stored = None if folder is None else StoredRun(folder, protocol, scenarios, bool(assume_unchanged))
    jobs, run = protocol.jobs(scenarios), partial(run_jobs, threads=workers, executor=executor, progress=progress)
    with nullcontext(Archive()) if stored is None else stored.writing(jobs, reps, run) as archive:
        totals = run(jobs, reps, bool(keep), archive)
    results = [(scenario.values, each) for scenario, each in zip(scenarios, totals, strict=True)]
    sources = [scenario.source for scenario in scenarios]
    return Study(generator, name_of(generator), chosen_seed, options.level, results, archive if keep else None, sources)
