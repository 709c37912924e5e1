"""One fit, and many."""

import math
import warnings
from collections.abc import Mapping
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from _likecore.drivers.fit import fit_samples
from _likecore.outcome import width_of_record
from likecore.families.univariate import Univariate
from likecore.inputs import require_choice
from likecore.model import Model
from likecore.parallel import run_in_order, thread_count
from likecore.results import Fit, Fits
from likecore.samples import many_samples, one_sample
from likecore.status import STATUSES, FitWarning, Status, describe_counts

NanPolicy = Literal["raise", "omit"]
Optimizer = Literal["auto", "newton", "nelder-mead"]

_FIRST_FAILURE = STATUSES.index(Status.NO_MLE)


def fit(
    model: Model,
    x: Any,
    *,
    data: Any = None,
    freq_weights: ArrayLike | None = None,
    nan_policy: NanPolicy = "raise",
    optimizer: Optimizer = "auto",
    start: Mapping[str, float] | None = None,
) -> Fit:
    """Estimate a model's free parameters by maximum likelihood.

    Parameters
    ----------
    model : Model
        The parameters that it leaves out are estimated.
    x : array_like, FrequencyTable or str
        One sample, or the name of a column of `data`.
    data : data frame or mapping, optional
        Where `x`, `freq_weights` and ``trials`` are looked up when they are strings.
    freq_weights : array_like or str, optional
        How often each value was seen; fractions are allowed. A row of weight 0 is ignored.
    nan_policy : {"raise", "omit"}
        Whether a row with a missing value is an error, or is dropped.
    optimizer : {"auto", "newton", "nelder-mead"}
        "auto" is Newton-Raphson, which only has to confirm a closed form. Newton steps
        also finish the simplex's work, so the precision does not depend on this choice.
    start : mapping, optional
        Values to climb from first. The family's own start is tried as well, and the higher end is kept.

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
    model = require_fittable(model)
    task = _task(model, nan_policy, optimizer, start)
    sample = one_sample(model, x, data, freq_weights)
    record = np.empty(width_of_record(len(model.free)))
    counts = fit_samples(*task, sample.native(), 0, 1, record)
    result = Fit(model, sample, record)
    if counts[-1]:
        raise ValueError(result.message)
    if counts[_FIRST_FAILURE] or counts[_FIRST_FAILURE + 1]:
        warnings.warn(f"{result.status}: {result.message}", FitWarning, stacklevel=2)
    return result


def fit_many(
    model: Model,
    rows: Any,
    *,
    data: Any = None,
    freq_weights: Any = None,
    nan_policy: NanPolicy = "raise",
    optimizer: Optimizer = "auto",
    start: Mapping[str, float] | None = None,
    threads: int | None = None,
) -> Fits:
    """Fit one model to each of many samples.

    A bad sample does not stop the others: it gets the status ``invalid_data``.

    Parameters
    ----------
    model : Model
        Its ``trials`` broadcast against `rows`, or are ragged like them.
    rows : array_like, FrequencyTable, sequence or mapping
        A 2-D array or frame with one sample per row, a table with 2-D counts, or a list or dict of
        samples or tables of any lengths. A contiguous float64 or int64 array is not copied.
    data, freq_weights, nan_policy, optimizer, start
        As for `fit`. `freq_weights` are shaped like ``trials``.
    threads : int, optional
        By default, the cores that this process may use. Results do not depend on it.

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
    model = require_fittable(model)
    task = _task(model, nan_policy, optimizer, start)
    workers = thread_count(threads)
    samples = many_samples(model, rows, data, freq_weights)
    batch = samples.native()
    records = np.empty((batch.size, width_of_record(len(model.free))))
    chunks = [partial(fit_samples, *task, batch, first, last, records) for first, last in samples.chunks(batch.size)]
    tallies: list[list[int]] = []
    if len(chunks) == 1:
        tallies.append(chunks[0]())
    else:
        run_in_order(chunks, workers, tallies.append)
    counts = [sum(tally[code] for tally in tallies) for code in range(len(STATUSES))]
    if failures := sum(counts[_FIRST_FAILURE:]):
        warnings.warn(
            f"{failures:,} of {batch.size:,} samples have no estimates: {describe_counts(counts, _FIRST_FAILURE)}. "
            "For the cause, see fits[i].message",
            FitWarning,
            stacklevel=2,
        )
    return Fits(model, samples, records)


def require_fittable(model: object) -> Univariate:
    if isinstance(model, Univariate):
        return model
    if isinstance(model, type) and issubclass(model, Model):
        raise TypeError(f"model must be an instance: write {model.__name__}(), with parentheses")
    raise TypeError(f"model must be one of likecore's univariate models, not {type(model).__name__}")


def _task(
    model: Univariate, nan_policy: str, optimizer: str, start: Mapping[str, float] | None
) -> tuple[Any, list[float], list[float] | None, bool, bool]:
    """The leading arguments of `fit_samples`."""
    require_choice(nan_policy, ("raise", "omit"), "nan_policy")
    require_choice(optimizer, ("auto", "newton", "nelder-mead"), "optimizer")
    starts = None if start is None else _starts(model, start)
    return model._family, model._given(), starts, optimizer == "nelder-mead", nan_policy == "omit"


def _starts(model: Univariate, start: Mapping[str, float]) -> list[float]:
    if not isinstance(start, Mapping):
        raise TypeError(f"start must map parameter names to values, but is a {type(start).__name__}")
    values = dict.fromkeys(model._parameters, math.nan)
    for name, value in start.items():
        model._require_name(name, model.free, "free parameter")
        checked = model._parameters[name].check(value, f"the start of {name}")
        if not isinstance(checked, float):
            raise ValueError(f"the start of {name} must be one number, but has shape {checked.shape}")
        values[name] = checked
    return list(values.values())
