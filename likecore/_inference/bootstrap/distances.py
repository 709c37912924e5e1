"""The Kolmogorov-Smirnov, Anderson-Darling and Cramér-von Mises tests, with every resample refitted.

Each value is put through its own row's fitted distribution function, and the results are compared with the uniform.
Arrays have a row for each sample.
"""

from typing import Literal, NamedTuple

import numpy as np

from _likecore.drivers import evaluate
from likecore._base.checks import require_choice
from likecore._base.parallel import Stop
from likecore._base.types import Array, Doubles, Indices, Mask, Numbers
from likecore._data.inputs import flatten_to
from likecore._engine.messages import require_estimates
from likecore._engine.records import Records
from likecore._engine.samples import Samples
from likecore._inference.bootstrap.censoring import shares_at_risk
from likecore._inference.bootstrap.pvalues import count_exceedances
from likecore._inference.bootstrap.refits import Design, Resampler
from likecore._inference.bootstrap.resampling import Resampling
from likecore._inference.checking.observations import Observations, just_below, used_rows
from likecore._inference.significance.classes import Binning
from likecore._inference.significance.result import STATISTICS, TestResult
from likecore._models.covariates.regression import family_of

Distance = Literal["ks", "ad", "cvm"]

DISTANCES = {"ks": "Kolmogorov-Smirnov", "ad": "Anderson-Darling", "cvm": "Cramér-von Mises"}
_VALUES_AT_ONCE = 2**16  # so that the dozen arrays of a statistic stay in the cache


class _Steps(NamedTuple):
    """The empirical distribution function, as level stretches. Each runs from one sorted value to the next."""

    levels: Doubles
    log_below: Doubles  # the fitted tails at the ends of the stretches
    log_above: Doubles
    nobs: Doubles


def choose_reference(statistic: str, method: str | None, binning: Binning) -> str:
    """Checks the options of a test of fit, and gives its method."""
    require_choice(statistic, STATISTICS | DISTANCES, "statistic")
    if method is not None:
        require_choice(method, ("chi2", "bootstrap"), "method")
    if statistic not in DISTANCES:
        return method or "chi2"
    if method == "chi2":
        raise ValueError(f"the {DISTANCES[statistic]} statistic has no chi-squared reference; leave out method=")
    if any(option is not None for option in binning):
        raise ValueError(f"the {DISTANCES[statistic]} test has no classes, so it takes no bins= or min_expected=")
    return "bootstrap"


def distance_test(records: Records, statistic: str, resampling: Resampling) -> TestResult[float]:
    """For one fit."""
    name = f"{DISTANCES[statistic]} test of fit"
    require_estimates(records, "distribution to test")
    rows = Observations.of(records, f"the {name}")
    require_defined(records, rows.rows_differ, statistic)
    design = Design(records, "see fit.residuals() and lc.plot.survival, or compare with a larger model by lr_test")
    mirrored = design.censoring is not None and design.censoring.sign < 0

    sample = used_rows(records.samples)._replace(open_ended=records.samples.has_open_class)
    one = records._replace(samples=sample._replace(x=sample.x[None]), rows=records.rows[None])
    value = float(_distances(one, statistic, mirrored)[0])
    if value == np.inf:
        raise ValueError(
            f"the {DISTANCES[statistic]} statistic is infinite, since a value lies at an end of the fitted support; "
            "use statistic='ks' or 'cvm'"
        )
    resampler = Resampler(design)

    def simulate(rng: np.random.Generator, count: int, stop: Stop) -> Doubles:
        return distances_of(resampler.refits(rng, count, stop), statistic, mirrored, stop)

    return count_exceedances(value, simulate, resampler.chunk_size, resampling).result(name, value, 0)


def distances_of(records: Records, statistic: str, mirrored: bool, stop: Stop | None = None) -> Doubles:
    """For a batch of one length, with no missing values. NaN for a sample with no maximum."""
    values, fitted = np.full(len(records.rows), np.nan), np.flatnonzero(records.has_estimates)
    step = max(_VALUES_AT_ONCE // records.samples.rows, 1)
    for first in range(0, len(fitted), step):
        if stop is not None:
            stop.check()
        chosen = fitted[first : first + step]
        values[chosen] = _distances(_among(records, chosen), statistic, mirrored)
    return values


def require_defined(records: Records, rows_differ: bool, statistic: str) -> None:
    support = records.model.specification.support
    if not (support.discrete or support.atoms):
        return
    cause = f"values of {family_of(records.model)!r} can have a probability of their own"
    if records.samples.censored:
        raise ValueError(f"with censoring, this test needs a continuous distribution, but {cause}; see fit.residuals()")
    if rows_differ:
        raise ValueError(
            f"where rows differ in distribution, this test needs continuous ones, but {cause}; "
            "use statistic='pearson' with method='bootstrap', or see fit.residuals()"
        )
    if statistic != "ks":
        raise ValueError(
            f"the {DISTANCES[statistic]} test needs a continuous distribution, but {cause}; use statistic='ks'"
        )


def _among(records: Records, chosen: Indices) -> Records:
    def part(array: Array, event_ndim: int = 0) -> Array:
        return array[chosen] if array.ndim == 2 + event_ndim else array

    return records._replace(rows=records.rows[chosen], samples=records.samples.select(part))


def _distances(records: Records, statistic: str, mirrored: bool) -> Doubles:
    """`mirrored` samples are censored on the left, which is on the right once they are reflected."""
    support = records.model.specification.support
    if support.discrete or support.atoms:
        return _largest_gap_with_atoms(records)
    levels, log_below, log_above, nobs = _steps(records, mirrored)
    probabilities = np.exp(log_below)
    starts, ends = probabilities[:, :-1] - levels, probabilities[:, 1:] - levels
    if statistic == "ks":
        return np.asarray(np.maximum(abs(starts), abs(ends)).max(axis=1))
    if statistic == "cvm":
        terms = (ends - starts) * (ends**2 + ends * starts + starts**2) / 3
    else:  # the integral of (level - u)**2 / (u (1 - u)) over each stretch
        with np.errstate(invalid="ignore"):
            rises, falls = np.diff(log_below), -np.diff(log_above)  # NaN between two values at an end of the support
            terms = np.where((levels > 0) & (rises > 0), levels**2 * rises, 0) - (ends - starts)
            terms += np.where((levels < 1) & (falls > 0), (1 - levels) ** 2 * falls, 0)
    return np.asarray(nobs * terms.sum(axis=1))


def _steps(records: Records, mirrored: bool) -> _Steps:
    """With censoring these are Kaplan and Meier's, and end at the last value unless that is exact."""
    samples = records.samples
    x, exact = _values(samples, mirrored)
    below, above = (_log_tail(records, x, upper != mirrored) for upper in (False, True))
    order = np.lexsort([~exact, below - above]) if samples.censored else np.argsort(below - above)
    weights = np.broadcast_to(1.0 if samples.weights is None else samples.weights, order.shape)
    below, above, weights = (np.take_along_axis(each, order, 1) for each in (below, above, weights))
    exact = np.take_along_axis(exact, order, 1)
    levels = 1 - np.cumprod(1 - exact * shares_at_risk(weights), axis=1)
    is_complete = exact[:, -1:]
    return _Steps(
        np.column_stack([np.zeros(len(x)), levels]),
        np.column_stack([np.full(len(x), -np.inf), below, np.where(is_complete, 0, below[:, -1:])]),
        np.column_stack([np.zeros(len(x)), above, np.where(is_complete, -np.inf, above[:, -1:])]),
        weights.sum(axis=1),
    )


def _values(samples: Samples, mirrored: bool) -> tuple[Numbers, Mask]:
    """Each row's value or the limit at which it is censored, and whether it is exact."""
    if not samples.censored:
        return samples.x, np.ones(samples.x.shape, bool)
    return samples.x[..., int(mirrored)], samples.x[..., 0] == samples.x[..., 1]


def _largest_gap_with_atoms(records: Records) -> Doubles:
    """For rows of one distribution. The gap is greatest at a value, or just below one."""
    samples, support = records.samples, records.model.specification.support
    x, weights = np.broadcast_arrays(samples.x, 1.0 if samples.weights is None else samples.weights)
    order = np.argsort(x)
    x, weights = np.take_along_axis(x, order, 1), np.take_along_axis(weights, order, 1)
    shares = weights / weights.sum(axis=1, keepdims=True)
    levels = np.cumsum(shares, axis=1)
    before, after = (np.exp(_log_tail(records, each, False)) for each in (just_below(x, support), x))
    if samples.open_ended:
        after[:, -1] = 1
    return np.asarray(np.maximum(levels - after, before - (levels - shares)).max(axis=1))


def _log_tail(records: Records, x: Numbers, upper: bool) -> Doubles:
    """Of each sample's fitted distribution, at its own row of `x`."""
    known = records.samples.known
    if not any(np.ndim(slots) for slots in records.layout.slots.values()):
        fitted = records.distribution(known)
        return np.asarray(fitted.logsf(x) if upper else fitted.logcdf(x))
    # A mixture cannot hold arrays of distributions, but its kernel takes a point for each value.
    family = records.model.specification.layout().family
    columns = [flatten_to(each, x.shape) for each in (*records.point.T[..., None], *known.values())]
    return evaluate.log_tail(family, flatten_to(np.asarray(x, np.float64), x.shape), columns, upper).reshape(x.shape)
