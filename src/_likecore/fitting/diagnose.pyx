"""Step 2 of a fit: says where a climb ended. Theory comes first, and probes only where the family has none.

Towards a supremum at infinity the score and the information vanish together. So a stationary point, which
passes Newton's test, may still be no maximum. The numbers are in base/tolerances.pxd.
"""

from libc.math cimport INFINITY, fabs, sqrt

from _likecore.base.tolerances cimport (
    FLAT_CURVATURE, FLAT_SLOPE, LEAST_GAIN, NEAR_PEAK, PROBE_LENGTH, RUNAWAY_FACTOR, STALLED_RUNAWAY_FACTOR,
)
from _likecore.fitting.decide cimport is_limit, is_maximum
from _likecore.fitting.kinks cimport follows_end_of_support, settle_on_kinks
from _likecore.fitting.limit cimport find_limit, peaks_along_ridge
from _likecore.fitting.probes cimport (
    finish_on_edge, has_predictor_run_away, has_run_away, is_level, is_peak, leave_infinity, probe_edges,
    rides_into_spike,
)
from _likecore.fitting.ridges cimport extrapolate_limit, find_settling, has_hidden_peak
from _likecore.model.interface cimport (
    ALL_FIXED, COUNTS, DEPENDENT, FIXED, FLAT_RIDGE, HIDDEN_BY_ROUNDING, IMPOSSIBLE, INTERIOR_PEAK, INTERVALS, MOVED,
    NO_PEAK, NOT_FINITE, NOTHING_FOUND, ON_EDGE, PEAK_ON_EDGE, RAN_OFF, SPIKE, STALLED, STILL_RISING, SUPERSEDED,
    UNBOUNDED, UNIDENTIFIED, UNIDENTIFIED_PARAMETER, State,
)
from _likecore.optimize.objective cimport noise_in


cdef Reason diagnose(Climber climber, Limit* limit, bint height_only) noexcept nogil:
    """MOVED and STILL_RISING ask for another climb. With `height_only`, a supremum is as good as a maximum."""
    cdef Reason reason = diagnose_end(climber, limit, height_only)
    if height_only:
        return diagnose_height(climber) if is_limit(reason) else reason
    if reason in (NO_PEAK, UNBOUNDED, STALLED, STILL_RISING) and extrapolate_limit(climber, limit):
        reason = RAN_OFF
    cdef bint is_coarse = reason == STALLED and climber.coarseness() > PROBE_LENGTH
    if (is_coarse or reason in (NO_PEAK, UNBOUNDED)) and has_hidden_peak(climber, limit):
        return HIDDEN_BY_ROUNDING
    if reason == RAN_OFF and not climber.likelihood.hints.is_self_concordant:  # whose ridges are straight
        find_settling(climber, limit)
    return reason


cdef Reason diagnose_end(Climber climber, Limit* limit, bint height_only) noexcept nogil:
    cdef Reason reason = climber.likelihood.hints.review(
        &climber.likelihood.sample, climber.parameters, climber.stationary
    )
    if reason != NOTHING_FOUND:
        return reason
    if not fabs(climber.newton.here.value) < INFINITY:
        return diagnose_not_finite(climber)
    if climber.likelihood.hints.has_maximum(&climber.likelihood.sample) and not climber.expects_limit:
        return kind_of_maximum(climber) if climber.stationary else STALLED
    if rides_into_spike(climber):
        return SPIKE
    if not climber.stationary and climber.newton.has_crept:
        return diagnose_creeping(climber, limit, height_only)
    if not climber.stationary:
        return diagnose_unfinished(climber, limit, height_only)
    if height_only:
        return MOVED if leave_infinity(climber) else diagnose_height(climber)
    if not is_peak(climber):
        return diagnose_level(climber, limit, True)
    reason = MOVED if leave_infinity(climber) else probe_edges(climber)
    if reason == FLAT_RIDGE:
        return diagnose_level(climber, limit, False)  # it is no peak, however it curves with the edge held
    return kind_of_maximum(climber) if reason == NOTHING_FOUND else reason


cdef Reason diagnose_creeping(Climber climber, Limit* limit, bint height_only) noexcept nogil:
    """The steps have all but stopped gaining. Unless that is at a limit, the climb goes on regardless."""
    if not height_only and finish_on_edge(climber):
        return MOVED
    if find_limit(climber, limit) == RAN_OFF and not limit.falls_beyond:
        return RAN_OFF
    return MOVED


cdef Reason diagnose_unfinished(Climber climber, Limit* limit, bint height_only) noexcept nogil:
    cdef bint has_stopped = climber.gain < LEAST_GAIN + noise_in(climber.likelihood, climber.newton.here.value)
    cdef bint has_escaped = has_run_away(climber, STALLED_RUNAWAY_FACTOR if has_stopped else RUNAWAY_FACTOR)
    cdef bint is_rough = climber.likelihood.family.may_have_kinks  # beside a wall, every coordinate can look level
    cdef bint is_kinked = is_rough and not climber.likelihood.family.has_formula  # no formula, so nothing cancels
    if has_stopped and not (height_only or is_kinked):
        if climber.newton.distance(climber.parameters.value) < NEAR_PEAK and is_peak(climber):
            return HIDDEN_BY_ROUNDING
    cdef bint has_ended = has_escaped or (has_stopped and is_level(climber))
    if has_ended and height_only and not is_rough:
        return diagnose_height(climber)
    has_ended |= has_stopped and not height_only and has_predictor_run_away(climber, RUNAWAY_FACTOR)
    cdef Reason level = NOTHING_FOUND, kinked = NOTHING_FOUND
    if has_ended or (not has_stopped and climber.gain < FLAT_CURVATURE):
        level = diagnose_level(climber, limit, False)  # first, since a formula that underflows looks kinked
        if level in (RAN_OFF, MOVED):
            return level
        climber.likelihood.adopt_states()
    if climber.gain < INFINITY and not has_escaped:
        kinked = settle_on_kinks(climber, limit.last_point)
        if kinked == NOTHING_FOUND and not has_stopped and follows_end_of_support(climber):
            return SPIKE
    if kinked != NOTHING_FOUND:
        return kinked
    return level if has_ended else STALLED if has_stopped else STILL_RISING


cdef Reason diagnose_height(Climber climber) noexcept nogil:
    """The climb has levelled out or run away, and only its height is wanted. That of a spike does not count."""
    if climber.likelihood.hints.has_spikes and has_predictor_run_away(climber, STALLED_RUNAWAY_FACTOR):
        if not is_level(climber) or climber.coarseness() > PROBE_LENGTH:
            return UNBOUNDED
    return kind_of_maximum(climber)


cdef Reason diagnose_level(Climber climber, Limit* limit, bint may_peak) noexcept nogil:
    """The climb has levelled out or run away, but not to a peak that a straight probe could confirm."""
    if finish_on_edge(climber):
        return MOVED
    cdef Reason reason = find_limit(climber, limit)
    cdef bint is_on_ridge = limit.dimension == 1 if is_limit(reason) else limit.dimension == 0 and reason != MOVED
    if may_peak and is_on_ridge and peaks_along_ridge(climber, limit):
        return kind_of_maximum(climber)
    if reason != NOTHING_FOUND:
        return reason
    return UNBOUNDED if has_density(climber) and has_predictor_run_away(climber, STALLED_RUNAWAY_FACTOR) else NO_PEAK


cdef bint has_density(Climber climber) noexcept nogil:
    """Without one, the likelihood is a probability, and so is bounded."""
    cdef const double* x = climber.likelihood.sample.x
    if climber.likelihood.family.support != INTERVALS:
        return climber.likelihood.family.support != COUNTS
    for row in range(climber.likelihood.sample.rows):
        if x[2 * row] == x[2 * row + 1]:
            return not climber.likelihood.family.is_discrete
    return False


cdef Reason diagnose_not_finite(Climber climber) noexcept nogil:
    """A start that theory gave has a density that is not 0, so only overflow or a moving support can be the cause."""
    cdef bint can_vanish = climber.likelihood.family.support == COUNTS or not climber.likelihood.hints.proves_existence
    can_vanish |= climber.likelihood.family.has_moving_support
    cdef bint in_range = climber.likelihood.parameters.contains(climber.parameters.value)
    if climber.newton.here.value == -INFINITY and climber.likelihood.family.may_have_kinks:
        return SPIKE
    return IMPOSSIBLE if climber.newton.here.value == INFINITY and can_vanish and in_range else NOT_FINITE


cdef Reason diagnose_closed_form(Climber climber) noexcept nogil:
    return kind_of_maximum(climber) if fabs(climber.newton.here.value) < INFINITY else diagnose_not_finite(climber)


cdef Reason accept_if_level(Climber climber, Reason reason) noexcept nogil:
    """For a profile that follows one maximum: any end that has levelled out has the right height, but for a spike."""
    cdef bint is_near
    if is_maximum(reason) or reason == SPIKE:
        return reason
    if reason in (UNBOUNDED, SUPERSEDED, MOVED) or not fabs(climber.newton.here.value) < INFINITY:
        return STALLED
    if climber.likelihood.family.may_have_kinks and not climber.likelihood.hints.swaps_labels:
        climber.newton.plan(climber.parameters.value, 0)  # the probes have used its step as room
        is_near = climber.newton.distance(climber.parameters.value) < sqrt(FLAT_SLOPE)
        return kind_of_maximum(climber) if is_near else STALLED
    return kind_of_maximum(climber) if is_level(climber) else STALLED


cdef Reason kind_of_maximum(Climber climber) noexcept nogil:
    cdef const State* state = climber.parameters.state
    cdef Reason reason = ALL_FIXED
    for index in range(climber.likelihood.size):
        if state[index] == ON_EDGE or (state[index] == DEPENDENT and not climber.likelihood.family.has_shares):
            return PEAK_ON_EDGE
        if state[index] == UNIDENTIFIED:
            reason = UNIDENTIFIED_PARAMETER
        elif state[index] != FIXED and reason == ALL_FIXED:
            reason = INTERIOR_PEAK
    return reason
