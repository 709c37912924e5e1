"""Confidence intervals for the parameters of one fit or many."""

import numbers
from statistics import NormalDist
from typing import Any, Literal

import numpy as np

from _likecore.drivers.inference import Fitted
from _likecore.profiler import Method, Remark
from likecore._base.frozen import FrozenDict
from likecore._data.inputs import Doubles, require_choice
from likecore._engine.records import ERRORS, ESTIMATES, LOGLIK, Records
from likecore._inference.bootstrap.resampling import resampling_for
from likecore._models.distribution import Seed
from likecore._models.layout import Layout

IntervalMethod = Literal["profile", "score", "wald"]
Alternative = Literal["two-sided", "less", "greater"]

METHODS = {"profile": Method.PROFILE, "score": Method.SCORE, "wald": Method.WALD}
SIDES = {"two-sided": (-1, 1), "less": (1,), "greater": (-1,)}


def critical_value(level: float, alternative: str = "two-sided") -> float:
    """The z for which the standard normal has probability `level` within -z and z, or below z."""
    require_choice(alternative, SIDES, "alternative")
    least = 0 if alternative == "two-sided" else 0.5
    if not isinstance(level, numbers.Real) or not least < level < 1:
        raise ValueError(f"level must be a probability strictly between {least} and 1, not {level!r}")
    return -NormalDist().inv_cdf((1 - float(level)) / len(SIDES[alternative]))


def require_information(layout: Layout, purpose: str) -> None:
    if lacking := layout.family.lacks_information():
        raise ValueError(f"{purpose} needs the expected information, which {lacking} lacks")


def confint(
    records: Records,
    names: tuple[str, ...],
    level: float,
    method: str,
    alternative: str,
    link: bool,
    n_resamples: int | None = None,
    rng: Seed = None,
) -> FrozenDict[tuple[Any, Any]]:
    require_choice(method, (*METHODS, "bootstrap"), "method")
    resampling = resampling_for(method, n_resamples, rng)
    if link and method != "wald":
        raise ValueError(f"link= is for Wald intervals: a {method} interval is the same on every scale")
    if method == "score":
        require_information(records.layout, "a score interval")
    critical, layout = critical_value(level, alternative), records.layout
    wanted = {name: layout.find(name) for name in names or layout.free}
    slots = np.unique([slot for places in wanted.values() for slot in np.ravel(places)]).astype(np.intp)
    sides = SIDES[alternative]
    if resampling:
        from likecore._inference.bootstrap.intervals import percentile_ends  # it fits, and fitting imports this module

        found = percentile_ends(records, slots, sides, level, resampling)
    elif method == "wald":
        found = _wald(records, slots, sides, critical, link)
    else:
        found = _solve(records, slots, sides, critical, method)
    missing = np.where(np.isnan(records.rows[..., [LOGLIK]]), np.nan, 0)
    ends = [found.get(sign, np.array(layout.family.edges(sign))[slots] + missing) for sign in (-1, 1)]
    return FrozenDict(
        {
            name: (_plain(ends[0][..., index]), _plain(ends[1][..., index]))
            for name, places in wanted.items()
            for index in [np.searchsorted(slots, places)]
        }
    )


def _wald(records: Records, slots: Any, sides: tuple[int, ...], critical: float, link: bool) -> dict[int, Doubles]:
    estimate, margin = records.block(ESTIMATES)[..., slots], critical * records.block(ERRORS)[..., slots]
    if not link:
        return {sign: estimate + sign * margin for sign in sides}
    low, high = (np.array(records.layout.family.edges(sign))[slots] for sign in (-1, 1))
    # The link is log(estimate - low) - log(high - estimate), less any infinite part: log, logit or atanh.
    with np.errstate(all="ignore"):
        above, below = estimate - low, high - estimate
        ends = {}
        for sign in sides:
            growth = np.exp(sign * margin * (1 / above + 1 / below))
            bounded = low + np.where(np.isfinite(high), (high - low) / (1 + below / (above * growth)), above * growth)
            ends[sign] = np.where(np.isfinite(low) & (margin != 0), bounded, estimate + sign * margin)
    return ends


def quiet_profile_ends(records: Records, slots: Any, critical: float) -> tuple[dict[int, Doubles], bool]:
    """For intervals that the user did not ask for: the ends by sign, and whether they needed no warning.

    Catching the warnings instead would change the filters of every thread.
    """
    remarks: list[int] = []
    return _solve(records, slots, (-1, 1), critical, "profile", remarks), not any(remarks)


def _solve(
    records: Records, slots: Any, sides: tuple[int, ...], critical: float, method: str, remarks: list[int] | None = None
) -> dict[int, Doubles]:
    """Given `remarks`, it adds to them in place of a warning."""
    each_slot, each_sign = np.tile(slots, len(sides)).astype(float), np.repeat(sides, len(slots)).astype(float)
    ends = np.empty((*records.rows.shape[:-1], len(each_slot)))

    def solve(fitted: Fitted) -> int:
        remark = fitted.intervals(METHODS[method], each_slot, each_sign, critical, ends)
        if remarks is None:
            return remark
        remarks.append(remark)
        return remark & Remark.DATA_CHANGED

    if ends.size:
        records.revisit(solve, len(each_slot) * (1 if method == "profile" else 50))
    return dict(zip(sides, np.split(ends, len(sides), axis=-1), strict=True))


def _plain(values: Doubles) -> Any:
    return values if values.ndim else float(values)
