"""The Kolmogorov-Smirnov, Anderson-Darling and Cramér-von Mises statistics.

Each value is put through its own row's fitted distribution function, and the results are compared with the uniform.
Arrays have a row for each sample.
"""

from typing import Literal, NamedTuple

import numpy as np

from likecore._base.checks import require_choice
from likecore._base.types import Doubles
from likecore._inference.bootstrap.censoring import shares_at_risk
from likecore._inference.checking.observations import just_below
from likecore._inference.significance.blocks import Block
from likecore._inference.significance.classes import Binning
from likecore._inference.significance.result import STATISTICS
from likecore._models.covariates.regression import family_of

Distance = Literal["ks", "ad", "cvm"]

DISTANCES = {"ks": "Kolmogorov-Smirnov", "ad": "Anderson-Darling", "cvm": "Cramér-von Mises"}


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


def require_defined(block: Block, statistic: str) -> None:
    records = block.records
    support = records.model.specification.support
    if support.ndim:
        raise ValueError(
            f"the {DISTANCES[statistic]} test of fit is for one variable, but {records.model!r} describes several"
        )
    if not (support.discrete or support.atoms):
        return
    cause = f"values of {family_of(records.model)!r} can have a probability of their own"
    if records.samples.censored:
        raise ValueError(f"with censoring, this test needs a continuous distribution, but {cause}; see fit.residuals()")
    if block.rows_differ:
        raise ValueError(
            f"where rows differ in distribution, this test needs continuous ones, but {cause}; "
            "use statistic='pearson' with method='bootstrap', or see fit.residuals()"
        )
    if statistic != "ks":
        raise ValueError(
            f"the {DISTANCES[statistic]} test needs a continuous distribution, but {cause}; use statistic='ks'"
        )


def distances_in(block: Block, statistic: str, mirrored: bool) -> Doubles:
    """`mirrored` samples are censored on the left, which is on the right once they are reflected."""
    support = block.records.model.specification.support
    if support.discrete or support.atoms:
        return _largest_gap_with_atoms(block)
    levels, log_below, log_above, nobs = _steps(block, mirrored)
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


def _steps(block: Block, mirrored: bool) -> _Steps:
    """With censoring these are Kaplan and Meier's, and end at the last value unless that is exact."""
    is_censored, fitted = block.records.samples.censored, block.fitted(block.known)
    x = block.x[..., int(mirrored)] if is_censored else block.x  # the value, or the limit at which it is censored
    exact = block.x[..., 0] == block.x[..., 1] if is_censored else np.ones(x.shape, bool)
    below, above = (fitted.logsf(x), fitted.logcdf(x)) if mirrored else (fitted.logcdf(x), fitted.logsf(x))
    order = np.lexsort([~exact, below - above]) if is_censored else np.argsort(below - above)
    below, above, weights = (np.take_along_axis(each, order, 1) for each in (below, above, block.weights))
    exact = np.take_along_axis(exact, order, 1)
    levels = 1 - np.cumprod(1 - exact * shares_at_risk(weights), axis=1)
    is_complete = exact[:, -1:]
    return _Steps(
        np.column_stack([np.zeros(len(x)), levels]),
        np.column_stack([np.full(len(x), -np.inf), below, np.where(is_complete, 0, below[:, -1:])]),
        np.column_stack([np.zeros(len(x)), above, np.where(is_complete, -np.inf, above[:, -1:])]),
        weights.sum(axis=1),
    )


def _largest_gap_with_atoms(block: Block) -> Doubles:
    """For rows of one distribution. The gap is greatest at a value, or just below one."""
    order, fitted = np.argsort(block.x), block.fitted()
    x, weights = np.take_along_axis(block.x, order, 1), np.take_along_axis(block.weights, order, 1)
    shares = weights / weights.sum(axis=1, keepdims=True)
    levels = np.cumsum(shares, axis=1)
    before = np.exp(fitted.logcdf(just_below(x, block.records.model.specification.support)))
    after = np.where(x < block.open_from, np.exp(fitted.logcdf(x)), 1)
    return np.asarray(np.maximum(levels - after, before - (levels - shares)).max(axis=1))
