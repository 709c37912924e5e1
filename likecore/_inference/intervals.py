"""Confidence intervals, by each method, for the records of one fit or many."""

import numbers
from collections.abc import Sequence
from statistics import NormalDist
from typing import Literal, TypeAlias

import numpy as np

from _likecore.drivers.inference import Fitted
from _likecore.inference.profiler import Method, Remark
from likecore._base.checks import require_choice
from likecore._base.types import Doubles, Indices, Mask, Seed
from likecore._engine.fitting import require_information
from likecore._engine.records import Records, report
from likecore._engine.regularity import warn_if_irregular
from likecore._inference.bootstrap.intervals import percentile_ends
from likecore._inference.bootstrap.resampling import resampling_for
from likecore._inference.rstar import require_modifiable, warn_of_plain_ends
from likecore._inference.sandwich import choose_method
from likecore._models.covariates.regression import family_of

IntervalMethod: TypeAlias = Literal["profile", "rstar", "score", "wald"]
Interval: TypeAlias = tuple[Doubles, Doubles]
Ends: TypeAlias = dict[int, Doubles]  # by side: -1 is the lower, and 1 the upper

# The methods that draw nothing, with their names in a report.
METHODS = {"profile": "profile-likelihood", "rstar": "r*", "score": "score", "wald": "Wald"}
SIDES = {"two-sided": (-1, 1), "less": (1,), "greater": (-1,)}
_FITS_PER_SCORE_END, _FITS_PER_MODIFIED_END = 50, 20  # in time


def critical_value(level: float, alternative: str = "two-sided") -> float:
    """The z for which the standard normal has probability `level` within -z and z, or below z."""
    require_choice(alternative, SIDES, "alternative")
    least = 0 if alternative == "two-sided" else 0.5
    if not isinstance(level, numbers.Real) or not least < level < 1:
        raise ValueError(f"level must be a probability strictly between {least} and 1, not {level!r}")
    return -NormalDist().inv_cdf((1 - float(level)) / len(SIDES[alternative]))


def confint(
    records: Records,
    names: tuple[str, ...],
    level: float,
    method: str | None,
    alternative: str = "two-sided",
    link: bool = False,
    n_resamples: int | None = None,
    rng: Seed = None,
    resample: str | None = None,
) -> dict[str, Interval]:
    """For free parameters or their entries, by name. A side that is not asked for is the edge of the range."""
    if method != "bootstrap":
        method = choose_method(records, method, "profile")
    require_choice(method, [*METHODS, "bootstrap"], "method")
    critical, sides = critical_value(level, alternative), SIDES[alternative]
    resampling = resampling_for(method, n_resamples, rng, resample)
    if link and method != "wald":
        raise ValueError(f"link= is for Wald intervals: a {method} interval is the same on every scale")
    layout = records.layout
    wanted = {name: layout.find(name) for name in names or layout.free}
    if not wanted:
        return {}
    slots = np.array(sorted({slot for each in wanted.values() for slot in np.ravel(each)}))
    warn_if_irregular(records)
    if resampling:
        ends = percentile_ends(records, slots, sides, level, resampling)
        ends = refuse(ends, at_ends_of_support(records)[slots])  # every resample's end is inside the fit's
    elif method == "wald":
        edges = (layout.edges(-1)[slots], layout.edges(1)[slots]) if link else None
        ends = wald_ends(records.estimates[..., slots], records.errors[..., slots], critical, sides, edges)
    elif method == "rstar":
        ends = _modified_ends(records, slots, critical, sides)
    else:
        ends = invert_test(records, method, slots, critical, sides)
    for sign in {-1, 1} - ends.keys():
        ends[sign] = np.where(records.has_supremum[..., None], layout.edges(sign)[slots], np.nan)
    columns = {name: slots.searchsorted(each) for name, each in wanted.items()}
    return {name: (ends[-1][..., at].copy(), ends[1][..., at].copy()) for name, at in columns.items()}


def at_ends_of_support(records: Records) -> Mask:
    """For each slot, whether it is an end that the family declares, and that the data hold where it is."""
    support, layout = family_of(records.model).specification.support, records.layout
    is_end = np.zeros(len(layout.given), bool)
    for label, slot in layout.estimands.items():
        is_end[slot] = label.partition(".")[0] in (*support.lower, *support.upper)
    return is_end & np.isnan(records.errors) & np.isfinite(records.estimates)


def refuse(ends: Ends, is_irregular: Mask) -> Ends:
    """NaN, with a warning, for what rests on an end of the support."""
    if not is_irregular.any():
        return ends
    report(Remark.IRREGULAR)
    return {sign: np.where(is_irregular, np.nan, each) for sign, each in ends.items()}


def wald_ends(
    estimate: Doubles, se: Doubles, critical: float, sides: tuple[int, ...] = (-1, 1), edges: Interval | None = None
) -> Ends:
    """Given the `edges` of the range, they are found on the scale of its link, and mapped back."""
    with np.errstate(all="ignore"):
        ends = {sign: estimate + sign * critical * se for sign in sides}
        if edges is None:
            return ends
        # The link is log(estimate - low) - log(high - estimate), less any infinite part: log, logit or atanh.
        low, high = edges
        above, below = estimate - low, high - estimate
        for sign in sides:
            growth = np.exp(sign * critical * se * (1 / above + 1 / below))
            between = low + (high - low) / (1 + below / (above * growth))
            ends[sign] = np.select(
                [se == 0, np.isfinite(low) & np.isfinite(high), np.isfinite(low), np.isfinite(high)],
                [estimate, between, low + above * growth, high - below / growth],
                ends[sign],
            )
    return ends


def invert_test(
    records: Records,
    name: str,
    slots: Indices,
    critical: float | Doubles,  # or one for each sample
    sides: Sequence[int],
    *,
    warns: bool = True,
) -> Ends:
    """Where the profile or the score test starts to reject.

    Where the user did not ask for it, it never `warns`. To catch warnings would change the filters of every thread.
    """
    if name == "score":
        require_information(records.layout, "a score interval")
    test, fits_per_end = (Method.SCORE, _FITS_PER_SCORE_END) if name == "score" else (Method.PROFILE, 1)
    each_slot, each_sign = _each_end(slots, sides)
    ends = np.empty((*records.rows.shape[:-1], len(each_slot)))

    def solve(fitted: Fitted) -> int:
        remarks = fitted.intervals(test, each_slot, each_sign, np.array(critical, dtype=float), ends)
        return remarks if warns else 0

    if ends.size:
        records.revisit(solve, len(each_slot) * fits_per_end)
    return dict(zip(sides, np.split(ends, len(sides), axis=-1), strict=True))


def _modified_ends(records: Records, slots: Indices, critical: float, sides: Sequence[int]) -> Ends:
    """Where the r* test starts to reject. The search starts from the profile's ends, which stand if it fails."""
    require_modifiable(records)
    ends = np.concatenate(list(invert_test(records, "profile", slots, critical, sides).values()), axis=-1)
    (each_slot, each_sign), forms = _each_end(slots, sides), np.full(ends.shape, np.nan)
    if ends.size:
        effort = len(each_slot) * _FITS_PER_MODIFIED_END
        records.revisit(lambda fitted: fitted.modify_ends(each_slot, each_sign, critical, ends, forms), effort)
    warn_of_plain_ends(records, np.where(np.isnan(ends), np.nan, forms))
    return dict(zip(sides, np.split(ends, len(sides), axis=-1), strict=True))


def _each_end(slots: Indices, sides: Sequence[int]) -> tuple[Doubles, Doubles]:
    """Its slot and its side, as the core takes them."""
    return np.tile(slots, len(sides)).astype(float), np.repeat(sides, len(slots)).astype(float)
