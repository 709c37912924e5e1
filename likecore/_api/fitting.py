"""One fit, and many."""

import contextlib
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from _likecore import maximizer
from _likecore.drivers.fit import fit_samples, fit_vector
from likecore._api.batch_results import Fits
from likecore._api.results import Fit
from likecore._base.parallel import Threads, run_batch, thread_count
from likecore._base.status import FIRST_FAILURE, FitWarning, describe_counts
from likecore._data.inputs import require_choice
from likecore._engine.attaching import attach, split
from likecore._engine.reading import many_samples, one_sample
from likecore._engine.records import Records
from likecore._engine.remote_fits import record_remotely
from likecore._engine.samples import BRIEF_WORK, Samples
from likecore._inference.intervals import require_information
from likecore._models.layout import Layout
from likecore._models.model import Model, require_model
from likecore._models.placement import place_values

NanPolicy = Literal["raise", "omit"]
Optimizer = Literal["auto", "newton", "scoring", "bfgs", "nelder-mead", "brent"]

Start = Mapping[str, ArrayLike] | Callable[[Any], Mapping[str, ArrayLike]] | None

_OPTIMIZERS = {"auto": maximizer.Optimizer.NEWTON} | {
    member.name.lower().replace("_", "-"): member for member in maximizer.Optimizer
}


def fit(
    model: Model,
    x: Any,
    *,
    data: Any = None,
    freq_weights: ArrayLike | None = None,
    predictors: Mapping[str, Any] | None = None,
    offset: Any = None,
    exposure: Any = None,
    nan_policy: NanPolicy = "raise",
    optimizer: Optimizer = "auto",
    start: Start = None,
) -> Fit:
    """Estimate a model's free parameters by maximum likelihood.

    Parameters
    ----------
    model : Model
        The parameters that it leaves out are estimated.
    x : array_like, FrequencyTable, Censored or str
        One sample, with a row for each observation of a multivariate model; or names of columns of `data`.
    data : data frame or mapping, optional
        Where `x`, `freq_weights` and ``trials`` are looked up when they are strings.
    freq_weights : array_like or str, optional
        How often each value was seen; fractions are allowed. A row of weight 0 is ignored.
    predictors : mapping, optional
        From a scalar parameter to a formula such as ``"~ age + region"``, or to a design matrix, which
        gets no added intercept. The link follows from the parameter's range: identity, log or logit.
    offset : array_like, str or mapping, optional
        Added on the link scale: to the one parameter with predictors, or else to the mean, or by name.
    exposure : array_like or str, optional
        Multiplies the mean, so that ``mu`` or ``scale`` is per unit.
    nan_policy : {"raise", "omit"}
        Whether a row with a missing value is an error, or is dropped.
    optimizer : {"auto", "newton", "scoring", "bfgs", "nelder-mead", "brent"}
        "auto" is Newton-Raphson, which only has to confirm a closed form. "brent" is for one free
        parameter. Newton steps finish the others' work, so the precision does not depend on this choice.
    start : mapping or callable, optional
        Values to climb from, or a function from the sample to them. A built-in family tries its own
        start as well, and the higher end is kept. A traced family searches for its own if this one leads nowhere.

    Returns
    -------
    Fit

    Raises
    ------
    ValueError
        For invalid data, naming the value and its position.

    Warns
    -----
    FitWarning
        If the status is ``no_mle`` or ``not_converged``.

    Examples
    --------
    >>> lc.fit(lc.Poisson(), lc.datasets.horse_kicks())
    Poisson() fitted to 200 observations: converged
    <BLANKLINE>
        estimate  std. error
    mu      0.61   0.0552268
    <BLANKLINE>
    log-likelihood -206.107, AIC 414.213, BIC 417.512
    """
    plain = data is None and freq_weights is None and predictors is None and offset is None and exposure is None
    if plain and start is None and nan_policy == "raise" and optimizer == "auto" and (result := _fit_plainly(model, x)):
        return result
    sample = one_sample(require_model(model), x, data, freq_weights, nan_policy)
    model, sample = attach(model, sample, predictors, offset, exposure, data)
    records, counts = record_fits(model, sample, optimizer, start, single=True)
    result = Fit(records)
    if counts[-1]:
        raise ValueError(result.message)
    if counts[FIRST_FAILURE] or counts[FIRST_FAILURE + 1]:
        model._explain_failure(sample)
        warnings.warn(f"{result.status}: {result.message}", FitWarning, stacklevel=2)
    return result


def fit_many(
    model: Model,
    rows: Any,
    *,
    data: Any = None,
    by: Any = None,
    freq_weights: Any = None,
    predictors: Mapping[str, Any] | None = None,
    offset: Any = None,
    exposure: Any = None,
    nan_policy: NanPolicy = "raise",
    optimizer: Optimizer = "auto",
    start: Start = None,
    threads: int | None = None,
    executor: Any = None,
) -> Fits:
    """Fit one model to each of many samples.

    A bad sample does not stop the others: it gets the status ``invalid_data``.

    Parameters
    ----------
    model : Model
        Its ``trials`` broadcast against `rows`, or are ragged like them.
    rows : array_like, FrequencyTable, sequence or mapping
        A 2-D array or frame with one sample per row, a table with 2-D counts, or a list or dict of
        samples or tables of any lengths. A multivariate model takes a stack of samples. A contiguous
        float64 or int64 array is not copied, so leave it unchanged if you will ask for intervals or tests.
    by : str, list of str or array_like, optional
        Makes `rows` one long column, with a sample for each distinct key, in sorted order.
    data, freq_weights, predictors, offset, exposure, nan_policy, optimizer, start
        As for `fit`. Weights, offsets and exposure are shaped like ``trials``. All rows share a design.
    threads : int, optional
        By default, the cores that this process may use. Results do not depend on it.
    executor : concurrent.futures.Executor or dask.distributed.Client, optional
        Where to fit, with the same results. Intervals and tests still run on this process's threads.

    Returns
    -------
    Fits

    Warns
    -----
    FitWarning
        Once, with the counts, if any sample has no estimates.

    Examples
    --------
    >>> fits = lc.fit_many(lc.Poisson(), [[1, 2, 3], [0, 0], [5]])
    >>> fits.params["mu"]
    array([2., 0., 5.])
    >>> fits.status == "boundary"
    array([False,  True, False])
    """
    samples = (many_samples if by is None else one_sample)(require_model(model), rows, data, freq_weights, nan_policy)
    model, samples = attach(model, samples, predictors, offset, exposure, data)
    samples = samples if by is None else split(samples, by, data)
    record, threads = partial(record_fits, model, optimizer=optimizer, start=start), thread_count(threads)
    if executor is None:
        records, counts = record(samples, threads=threads)
    else:
        records, counts = record_remotely(record, samples, model._row_cost, threads, executor)
    if failures := sum(counts[FIRST_FAILURE:]):
        if failures == sum(counts):
            model._explain_failure(samples)
        warnings.warn(
            f"{failures:,} of {sum(counts):,} samples have no estimates: {describe_counts(counts, FIRST_FAILURE)}. "
            "For the cause, see fits[i].message",
            FitWarning,
            stacklevel=2,
        )
    return Fits(records)


def _fit_plainly(model: Model, x: Any) -> Fit | None:
    """The commonest call, with as little Python as can be. None leaves the rest to the general way."""
    if not isinstance(model, Model) or model._family is None or model._constants or model._event_ndim:
        return None
    layout = model._layout()
    fitted = fit_vector(layout.family, layout.given, x, BRIEF_WORK // model._row_cost)
    return fitted and Fit(Records(model, layout, Samples(fitted[0], None, {}, False, "x"), fitted[1], 1))


def record_fits(
    model: Model,
    samples: Samples,
    optimizer: str = "auto",
    start: Start = None,
    *,
    single: bool = False,
    threads: Threads = 1,
) -> tuple[Records, list[int]]:
    """The records, and how many have each status."""
    layout, batch = samples.layout(model), samples.native()
    if optimizer != "auto":
        _require_optimizer(model, layout, optimizer)
    chosen = start is not None or model._default_start is not None
    starts = _starts(model, layout, samples, batch.size, start) if chosen else None
    rows = np.empty(layout.record_width if single else (batch.size, layout.record_width))
    task = partial(
        fit_samples, layout.family, layout.given, starts, _OPTIMIZERS[optimizer], samples.omit_missing, batch, rows
    )
    tallies = run_batch(task, samples, batch.size, model._row_cost * (1 if optimizer == "auto" else 50), threads)
    counts = tallies[0] if len(tallies) == 1 else np.sum(tallies, axis=0).tolist()
    rows.setflags(write=False)
    return Records(model, layout, samples, rows, threads), counts


def _require_optimizer(model: Model, layout: Layout, optimizer: str) -> None:
    require_choice(optimizer, _OPTIMIZERS, "optimizer")
    if optimizer == "brent" and layout.dimension > 1:
        raise ValueError(f"Brent's method is for one free parameter, but {model!r} has {layout.dimension}")
    if optimizer == "scoring":
        require_information(layout, "Fisher scoring")


def _starts(model: Model, layout: Layout, samples: Samples, size: int, start: Start) -> Any:
    """One flat point, or a row for each sample."""
    chosen = model._default_start if start is None else start

    def place(values: Any) -> Any:
        if not isinstance(values, Mapping):
            raise TypeError(f"start must map parameter names to values, but is a {type(values).__name__}")
        if start is None:  # a family's default also names parameters that this model fixes
            values = {name: value for name, value in values.items() if name in layout.free or name not in layout.slots}
        return place_values(model, layout, values, "the start of ")

    if not callable(chosen):
        return place(chosen).tolist()
    starts = np.full((size, len(layout.given)), np.nan)
    for index in range(size):
        sample = samples.one(index)
        x = sample.x if sample.weights is None else sample.x[sample.weights > 0]
        x = np.where(np.isfinite(x[:, 0]), x[:, 0], x[:, 1]) if sample.censored else x
        x = x[np.isfinite(x).all(axis=tuple(range(1, x.ndim)))]
        # One odd sample must not stop a batch. Without a start, the core searches for one.
        with contextlib.suppress(*[ValueError] * (size > 1)), np.errstate(all="ignore"):
            starts[index] = place(chosen(x)) if len(x) else np.nan
    return starts
