"""How a fit can end."""

from collections.abc import Sequence
from enum import StrEnum, auto


class Status(StrEnum):
    """How a fit ended. Each member equals its string.

    Attributes
    ----------
    CONVERGED
        An interior maximum, confirmed independently of the optimiser.
    BOUNDARY
        The maximum is on an edge that is itself a distribution, at a kink, or at an end of the support.
        This is a valid result.
    NO_MLE
        The likelihood is unbounded, or has no single maximum. If it levels out, the fit holds that limit:
        its log-likelihood, and estimates of whatever does not run off. Otherwise estimates are NaN.
    NOT_CONVERGED
        None of those could be established. Estimates are NaN, except that a maximum too flat to locate keeps
        its log-likelihood and the estimates that rounding does not hide.
    INVALID_DATA
        In batches only: the sample is empty or has an impossible value. Estimates are NaN.

    Examples
    --------
    >>> lc.fit(lc.Poisson(), [0, 0, 0]).status == "boundary"
    True
    """

    CONVERGED = "converged"
    BOUNDARY = "boundary"
    NO_MLE = "no_mle"
    NOT_CONVERGED = "not_converged"
    INVALID_DATA = "invalid_data"


STATUSES = tuple(Status)  # in the order of the core's codes
FIRST_FAILURE = STATUSES.index(Status.NO_MLE)  # from this code on, a fit has no maximum


class Reason(StrEnum):
    """How a fit's status was decided. Each member equals its name in lower case: see docs/reference/fits.md.

    Examples
    --------
    >>> lc.fit(lc.Poisson(), [0, 0, 0]).reason == "peak_on_edge"
    True
    """

    # converged
    INTERIOR_PEAK = auto()
    ALL_FIXED = auto()
    # boundary
    PEAK_ON_EDGE = auto()
    UNIDENTIFIED_PARAMETER = auto()
    # no_mle, by a proof from the data
    DEGENERATE_SAMPLE = auto()
    MONOTONE_LIKELIHOOD = auto()
    UNINFORMATIVE_SAMPLE = auto()
    COLLINEAR_DESIGN = auto()
    # no_mle, from where the climbs ended
    RAN_OFF = auto()
    FLAT_RIDGE = auto()
    UNBOUNDED = auto()
    NO_PEAK = auto()
    SPIKE = auto()
    REDUNDANT_COMPONENT = auto()
    # not_converged
    STALLED = auto()
    STILL_RISING = auto()
    HIDDEN_BY_ROUNDING = auto()
    NOT_FINITE = auto()
    # invalid_data
    EMPTY = auto()
    MISSING = auto()
    INFINITE = auto()
    NEGATIVE = auto()
    FRACTIONAL = auto()
    TOO_LARGE = auto()
    NOT_POSITIVE = auto()
    OUTSIDE_SUPPORT = auto()
    INADMISSIBLE = auto()
    BAD_WEIGHT = auto()
    EXTREME_UNITS = auto()
    IMPOSSIBLE = auto()


REASONS = tuple(Reason)  # in the order of the core's codes


class FitWarning(UserWarning):
    """Issued when a fit, or some of a batch, has no maximum that could be found, or an interval or test is in doubt.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings(action="ignore", category=lc.FitWarning):
    ...     print(lc.fit(lc.Normal(), [2.0, 2.0]).status)
    no_mle
    """


def describe_counts(counts: Sequence[int], first: int = 0) -> str:
    """For the statuses from number `first` on."""
    pairs = zip(STATUSES[first:], counts[first:], strict=True)
    return ", ".join(f"{count:,} {status}" for status, count in pairs if count)
