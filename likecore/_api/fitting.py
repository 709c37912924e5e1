"""One fit, and many."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Literal, Never, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from _likecore.drivers.fit import fit_vector
from likecore._api.batches import Fits
from likecore._api.results import Fit
from likecore._base.checks import suggestion, warn
from likecore._base.parallel import Pool, check_threads
from likecore._base.status import FIRST_FAILURE, FitWarning, Status, describe_counts
from likecore._base.types import Data, Frame
from likecore._data.inputs import as_numbers
from likecore._engine.arguments import Arguments
from likecore._engine.fitting import Start, record_batch, record_fit
from likecore._engine.joining import read_batch, read_groups, read_sample
from likecore._engine.messages import describe
from likecore._engine.reading import NanPolicy, require_full_rank
from likecore._engine.records import STATUS, Records
from likecore._engine.response import with_response
from likecore._engine.samples import Samples
from likecore._engine.scheduling import BRIEF_WORK
from likecore._models.covariates.links import LinkName, Links
from likecore._models.model import Model, shared_layout
from likecore._models.penalties import Penalty

_Model = TypeVar("_Model", bound=Model)
Optimizer = Literal["auto", "newton", "scoring", "bfgs", "nelder-mead", "brent"]

_PLAIN_SAMPLE = Samples(np.empty(0), None, {}, False, "x")[1:]  # every field but the values
_SWEEP_OPTIONS = "grid", "reps", "until", "seed", "censoring", "estimands", "intervals", "null", "tests", "store"


def fit(
    model: _Model,
    x: Data,
    *,
    data: Frame = None,
    freq_weights: ArrayLike | None = None,
    predictors: Mapping[str, Data] | str | None = None,
    links: Links | LinkName = None,
    offset: Data = None,
    exposure: Data = None,
    penalty: Penalty | None = None,
    nan_policy: NanPolicy = "raise",
    optimizer: Optimizer = "auto",
    start: Start = None,
    **misplaced: Never,
) -> Fit[_Model]:
    """Estimate a model's free parameters by maximum likelihood.

    Parameters
    ----------
    model : Model
        The parameters that it leaves out are estimated.
    x : array_like, FrequencyTable, Censored or str
        One sample, with a row for each observation of a multivariate model; or names of columns of `data`;
        or a formula such as ``"y ~ age + region"``, for the model's mean or location, or else its scale. Its left
        side may be an expression, ``Surv(time, event)``, a call of `Censored`, or ``cbind(successes, failures)``;
        the last three may also stand alone.
    data : data frame or mapping, optional
        Where `x`, `freq_weights` and ``trials`` are looked up when they are strings. An xarray ``Dataset``
        offers its coordinates too. If `x` is a ``DataArray``, formulas also see its own.
    freq_weights : array_like or str, optional
        How often each value was seen; fractions are allowed. A row of weight 0 is ignored, whatever it holds.
    predictors : str or mapping, optional
        A formula such as ``"~ age + region"``, for the same parameter as in `x`. Or a mapping from scalar parameters
        to formulas, or to design matrices, which get no added intercept. A formula also sees the caller's functions
        and variables, and ``.`` stands for the other columns.
    links : str or mapping, optional
        "identity", "log", "logit", "probit" or "cloglog": for that parameter, or by name. By default, whichever of the
        first three covers the parameter's range. A link that can leave the range is fitted over the coefficients that
        keep every row within it, and a maximum on that edge has the status ``boundary``.
    offset : array_like, str or mapping, optional
        Added on the link scale: to the one parameter with predictors, or else to the mean, or by name.
    exposure : array_like or str, optional
        Multiplies the mean, so that ``mu`` or ``scale`` is per unit. A count of 0 at exposure 0 is ignored.
    penalty : {"firth", "cox-reid"}, optional
        Firth's adds half the log-determinant of the expected information, which keeps estimates finite under
        separation. Cox and Reid's adjusts a scale or dispersion for the fitted mean, as REML does. Estimates,
        `loglik`, profile intervals and tests are then of the penalised likelihood.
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
        If the status is ``no_mle`` or ``not_converged``. A ``no_mle`` fit whose likelihood levels out, as
        under separation, still has that limit's log-likelihood, estimates, intervals and tests.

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
    if misplaced:
        _refuse_options(fit, misplaced)
    plain_data = data is None and freq_weights is None and nan_policy == "raise"
    plain_model = predictors is None and links is None and offset is None and exposure is None
    plain_search = start is None and optimizer == "auto" and penalty is None
    records = _fit_plainly(model, x) if plain_data and plain_model and plain_search else None
    if records is None:
        given = Arguments(x, data, freq_weights, predictors, offset, exposure, nan_policy, links=links)
        attached, sample = read_sample(*with_response(model, given))
        records = record_fit(attached, sample._replace(penalty=penalty), optimizer, start)
    if records.rows.item(STATUS) >= FIRST_FAILURE:
        if records.status == Status.INVALID_DATA:
            raise ValueError(describe(records))
        require_full_rank(records.model, records.samples)
        warn(f"{records.status}: {describe(records)}", FitWarning)
    return Fit(records)


def fit_many(
    model: _Model,
    rows: Data,
    *,
    data: Frame = None,
    by: Data = None,
    axis: int | None = None,
    dim: Hashable = None,
    freq_weights: Data = None,
    predictors: Mapping[str, Data] | str | None = None,
    links: Links | LinkName = None,
    offset: Data = None,
    exposure: Data = None,
    penalty: Penalty | None = None,
    nan_policy: NanPolicy = "raise",
    optimizer: Optimizer = "auto",
    start: Start = None,
    threads: int | None = None,
    executor: Pool | None = None,
    **misplaced: Never,
) -> Fits[_Model]:
    """Fit one model to each of many samples.

    A bad sample does not stop the others: it gets the status ``invalid_data``.

    Parameters
    ----------
    model : Model
        Its ``trials`` broadcast against `rows`, or are ragged like them. A fixed parameter may have a value for
        each sample, and broadcasts likewise: for a 2-D array, a list or groups, it has shape ``(samples, 1)``.
    rows : array_like, FrequencyTable, sequence or mapping
        An array, frame or sparse matrix with one sample per row, a table with 2-D counts, or a list or dict of
        samples or tables of any lengths. A multivariate model takes a stack of samples. A contiguous
        float64 or int64 array is not copied, so leave it unchanged if you will ask for intervals or tests.
        A sparse matrix or a Dask array is read a block at a time. With `by`, a column or a formula, as for `fit`.
    by : str, list of str or array_like, optional
        Makes `rows` one long column, with a sample for each distinct key, in sorted order.
    axis : int, optional
        That of the observations; by default the last, or the last before those of one multivariate observation.
        The results have the shape of the other axes.
    dim : str, optional
        The same by name, for an xarray ``DataArray``. Other arguments that have dimensions are matched by name.
        Formulas see the coordinates along it.
    data, freq_weights, predictors, links, offset, exposure, penalty, nan_policy, optimizer, start
        As for `fit`. Weights, offsets and exposure are shaped like ``trials``. All rows share a design.
    threads : int, optional
        By default, the cores that this process may use, or 1 for a family with ``trace=False``.
        Results do not depend on it.
    executor : concurrent.futures.Executor or dask.distributed.Client, optional
        Where to fit, with the same results. Intervals and tests still run on this process's threads.

    Returns
    -------
    Fits

    Warns
    -----
    FitWarning
        Once, with the counts and one cause, if any sample is ``no_mle``, ``not_converged`` or ``invalid_data``.

    Examples
    --------
    >>> fits = lc.fit_many(lc.Poisson(), [[1, 2, 3], [0, 0], [5]])
    >>> fits.params["mu"]
    array([2., 0., 5.])
    >>> fits.status == "boundary"
    array([False,  True, False])
    """
    if misplaced:
        _refuse_options(fit_many, misplaced)
    given = Arguments(rows, data, freq_weights, predictors, offset, exposure, nan_policy, by, links)
    if by is not None and not (axis is None and dim is None):
        raise ValueError("by= splits one long column, so it takes no axis= or dim=")
    plain, given = with_response(model, given)
    attached, samples = read_batch(plain, given, axis, dim) if by is None else read_groups(plain, given)
    samples = samples._replace(penalty=penalty)
    records, counts = record_batch(attached, samples, optimizer, start, check_threads(threads), executor)
    if failures := sum(counts[FIRST_FAILURE:]):
        if failures == sum(counts):
            require_full_rank(attached, samples)
        warn(
            f"{failures:,} of {sum(counts):,} samples gave no maximum that could be located: "
            f"{describe_counts(counts, FIRST_FAILURE)}. {_first_cause(records)}. Each has its own fits[i].message",
            FitWarning,
        )
    return Fits(records)


def _refuse_options(call: Callable[..., object], names: Iterable[str]) -> Never:
    """Says where an option belongs. Declared as `Never`, it is still an error to a type checker."""
    name = next(iter(names))
    if name in (fit_many.__kwdefaults__ or ()):
        cure = "it is for lc.fit_many, which fits many samples"
    elif name in _SWEEP_OPTIONS:
        cure = "it is for lc.sweep, which simulates its samples"
    else:
        cure = suggestion(name, call.__kwdefaults__ or ())
    raise TypeError(f"{call.__name__}() got an unexpected keyword argument {name!r}; {cure}")


def _first_cause(records: Records) -> str:
    """Of the gravest status, since invalid data are what the caller can mend."""
    first = int(records.rows[:, STATUS].argmax())
    return f"In fits[{first}], {describe(records.one(first))}"


def _fit_plainly(model: Model, x: Data) -> Records | None:
    """The commonest call, with as little Python as can be. None leaves the rest to the general way."""
    if not isinstance(model, Model) or (layout := shared_layout(model)) is None:
        return None
    most_rows = BRIEF_WORK // model.specification.row_cost
    if type(x) is list and len(x) <= most_rows:
        x = as_numbers(x, "x")
    fitted = fit_vector(layout.family, layout.given, x, most_rows)
    if fitted is None:
        return None
    # The constructors of these named tuples would take a tenth of the fit's time.
    sample = tuple.__new__(Samples, (fitted[0], *_PLAIN_SAMPLE))
    return tuple.__new__(Records, (model, layout, sample, fitted[1], 1, None))
