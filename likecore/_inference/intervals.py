"""Confidence intervals, by each method, for the records of one fit or many."""

import numbers
from collections.abc import Callable, Sequence
from statistics import NormalDist
from typing import Literal, NamedTuple, Self, TypeAlias

import numpy as np

from _likecore.drivers.inference import Fitted
from _likecore.inference import profiler
from likecore._base.checks import require_choice, warn
from likecore._base.status import FitWarning
from likecore._base.types import Doubles, Indices, Seed
from likecore._engine.fitting import require_information
from likecore._engine.records import Records, report
from likecore._inference.bootstrap.intervals import percentile_ends
from likecore._inference.bootstrap.resampling import Resampling, resampling_for
from likecore._inference.derived.extremes import extremes
from likecore._inference.derived.region import Region
from likecore._inference.derived.targets import Parameter, Quantity, Target

IntervalMethod: TypeAlias = Literal["profile", "score", "wald"]
Alternative: TypeAlias = Literal["two-sided", "less", "greater"]
Interval: TypeAlias = tuple[Doubles, Doubles]
Ends: TypeAlias = dict[int, Doubles]  # by side: -1 is the lower, and 1 the upper

_SIDES = {"two-sided": (-1, 1), "less": (1,), "greater": (-1,)}
_FITS_PER_SCORE_END = 50  # in time


class Request(NamedTuple):
    """The options of `Fit.confint`, checked."""

    level: float
    critical: float
    sides: tuple[int, ...]
    link: bool = False
    resampling: Resampling | None = None

    @classmethod
    def of(cls, level: float, alternative: str = "two-sided") -> Self:
        return cls(level, critical_value(level, alternative), _SIDES[alternative])


class Method(NamedTuple):
    """A way to find intervals. It needs one of the two functions, and `of_slots` serves wherever it can."""

    title: str
    # For a method that is the same on every scale, so that a monotone function inherits its parameter's ends.
    of_slots: Callable[[Records, Indices, Request], Ends] | None = None
    of_target: Callable[[Records, Target, Request], Ends] | None = None
    resamples: bool = False


def critical_value(level: float, alternative: str = "two-sided") -> float:
    """The z for which the standard normal has probability `level` within -z and z, or below z."""
    require_choice(alternative, _SIDES, "alternative")
    least = 0 if alternative == "two-sided" else 0.5
    if not isinstance(level, numbers.Real) or not least < level < 1:
        raise ValueError(f"level must be a probability strictly between {least} and 1, not {level!r}")
    return -NormalDist().inv_cdf((1 - float(level)) / len(_SIDES[alternative]))


def confint(
    records: Records,
    names: tuple[str, ...],
    level: float,
    method: str,
    alternative: str = "two-sided",
    link: bool = False,
    n_resamples: int | None = None,
    rng: Seed = None,
) -> dict[str, Interval]:
    """For free parameters or their entries, by name."""
    require_choice(method, METHODS, "method")
    request = Request.of(level, alternative)._replace(link=link, resampling=resampling_for(method, n_resamples, rng))
    if link and METHODS[method].of_slots:
        raise ValueError(f"link= is for Wald intervals: a {method} interval is the same on every scale")
    names = names or records.layout.free
    targets = [Parameter.of(records, records.layout.find(name)) for name in names]
    return dict(zip(names, find_intervals(records, targets, method, request), strict=True))


def find_intervals(records: Records, targets: Sequence[Target], method: str, request: Request) -> list[Interval]:
    """One for each target. A side that is not asked for is the edge of the target's range."""
    chosen = METHODS[method]
    by_slot = _solve_slots(records, targets, chosen, request)

    def interval(target: Target) -> Interval:
        if by_slot and target.slots is not None:
            ends = {sign: target.inherit(by_slot, sign) for sign in request.sides}
        elif chosen.of_target:
            ends = chosen.of_target(records, target, request)
        else:
            raise ValueError(f"a {method} interval is only for a parameter, or a monotone function of one")
        for sign in {-1, 1} - ends.keys():
            ends[sign] = np.full(target.estimate.shape, _edge(records, target, sign))
            ends[sign][~records.has_estimates] = np.nan
        return ends[-1], ends[1]

    return [interval(target) for target in targets]


def _solve_slots(records: Records, targets: Sequence[Target], method: Method, request: Request) -> Ends:
    """The ends that the targets inherit, each found once, with every slot on the last axis."""
    inheriting = [target for target in targets if target.slots is not None]
    if method.of_slots is None or not inheriting:
        return {}
    wanted = np.zeros(len(records.layout.given), dtype=bool)
    for target in inheriting:
        wanted[target.slots] = True
    # A falling function takes each end from the other side.
    sides = request.sides if all(isinstance(target, Parameter) for target in inheriting) else (-1, 1)
    by_slot = {sign: np.full(records.estimates.shape, np.nan) for sign in sides}
    for sign, ends in method.of_slots(records, np.flatnonzero(wanted), request._replace(sides=sides)).items():
        by_slot[sign][..., wanted] = ends
    return by_slot


def _edge(records: Records, target: Target, sign: int) -> Doubles:
    return np.asarray(records.layout.edges(sign)[target.slots] if isinstance(target, Parameter) else sign * np.inf)


def wald_end(estimate: Doubles, se: Doubles, z: float) -> Doubles:
    return estimate + z * se


def _wald(records: Records, target: Target, request: Request) -> Ends:
    estimate, se = target.estimate, target.se
    with np.errstate(all="ignore"):
        ends = {sign: wald_end(estimate, se, sign * request.critical) for sign in request.sides}
        if not request.link:
            return ends
        # The link is log(estimate - low) - log(high - estimate), less any infinite part: log, logit or atanh.
        low, high = (_edge(records, target, sign) for sign in (-1, 1))
        above, below = estimate - low, high - estimate
        for sign in request.sides:
            growth = np.exp(sign * request.critical * se * (1 / above + 1 / below))
            bounded = low + np.where(np.isfinite(high), (high - low) / (1 + below / (above * growth)), above * growth)
            ends[sign] = np.where(np.isfinite(low) & (se != 0), bounded, ends[sign])
    return ends


def _profile(records: Records, slots: Indices, request: Request) -> Ends:
    return _invert(records, profiler.Method.PROFILE, slots, request)


def _score(records: Records, slots: Indices, request: Request) -> Ends:
    require_information(records.layout, "a score interval")
    return _invert(records, profiler.Method.SCORE, slots, request)


def quiet_profile_ends(records: Records, slots: Sequence[int], critical: float) -> tuple[Ends, bool]:
    """For intervals that the user did not ask for: the ends, and whether they needed no warning.

    Catching the warnings instead would change the filters of every thread.
    """
    remarks: list[int] = []
    request = Request(2 * NormalDist().cdf(critical) - 1, critical, (-1, 1))
    return _invert(records, profiler.Method.PROFILE, np.array(slots), request, remarks), not any(remarks)


def _invert(
    records: Records, test: profiler.Method, slots: Indices, request: Request, remarks: list[int] | None = None
) -> Ends:
    """Where the core's test starts to reject. Given `remarks`, it adds to them in place of a warning."""
    sides = request.sides
    each_slot, each_sign = np.tile(slots, len(sides)).astype(float), np.repeat(sides, len(slots)).astype(float)
    ends = np.empty((*records.rows.shape[:-1], len(each_slot)))

    def solve(fitted: Fitted) -> int:
        remark = fitted.intervals(test, each_slot, each_sign, request.critical, ends)
        if remarks is None:
            return remark
        remarks.append(remark)
        return remark & profiler.Remark.DATA_CHANGED

    if ends.size:
        records.revisit(solve, len(each_slot) * (1 if test == profiler.Method.PROFILE else _FITS_PER_SCORE_END))
    return dict(zip(sides, np.split(ends, len(sides), axis=-1), strict=True))


def _search(records: Records, target: Target, request: Request) -> Ends:
    """The least and greatest values of any function over one fit's likelihood region."""
    assert isinstance(target, Quantity)
    if not records.layout.dimension:
        return dict.fromkeys(request.sides, target.estimate)
    with np.errstate(all="ignore"):
        slots = list(records.layout.estimands.values())
        region = Region(records, request.critical, *quiet_profile_ends(records, slots, request.critical))
        ends = extremes(region, target.function, request.sides)
    if region.met_higher_maximum:
        report(profiler.Remark.HIGHER_MAXIMUM)
    if any(np.isnan(end).any() for end in ends.values()):
        warn(
            "an end of the interval could not be established, and is NaN: the function is undefined or too "
            "rough, or the likelihood is irregular, somewhere in the confidence region",
            FitWarning,
        )
    return ends


def _percentiles(records: Records, slots: Indices, request: Request) -> Ends:
    assert request.resampling is not None
    return percentile_ends(records, slots, request.sides, request.level, request.resampling)


METHODS = {
    "profile": Method("profile-likelihood", of_slots=_profile, of_target=_search),
    "score": Method("score", of_slots=_score),
    "wald": Method("Wald", of_target=_wald),
    "bootstrap": Method("percentile", of_slots=_percentiles, resamples=True),
}
ANALYTIC_METHODS = [name for name, method in METHODS.items() if not method.resamples]
