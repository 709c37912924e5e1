"""Step 2 of a fit: says where a climb ended. Theory comes first, and probes only where the family has none.

Towards a supremum at infinity the score and the information vanish together. So a stationary point, which
passes Newton's test, may still be no maximum. The numbers are in base/tolerances.pxd.
"""

from libc.math cimport INFINITY, fabs

from _likecore.base.tolerances cimport LEAST_GAIN, NEAR_PEAK, RUNAWAY_FACTOR, STALLED_RUNAWAY_FACTOR
from _likecore.fitting.decide cimport is_maximum
from _likecore.fitting.probes cimport finish_on_edge, has_run_away, is_level, is_peak, leads_outwards, probe_edges
from _likecore.model.interface cimport (
    ALL_FIXED, COUNTS, FIXED, FLAT_RIDGE, HIDDEN_BY_ROUNDING, IMPOSSIBLE, INTERIOR_PEAK, MOVED, NOT_FINITE,
    NOTHING_FOUND, ON_EDGE, PEAK_ON_EDGE, RAN_OFF, SPIKE, STALLED, STILL_RISING, SUPERSEDED, UNIDENTIFIED,
    UNIDENTIFIED_PARAMETER, State,
)
from _likecore.optimize.objective cimport noise_in


cdef Reason diagnose(Climber climber, bint height_only) noexcept nogil:
    """MOVED and STILL_RISING ask for another climb. With `height_only`, a supremum is as good as a maximum."""
    cdef Reason reason = climber.likelihood.hints.review(
        &climber.likelihood.sample, climber.parameters, climber.stationary
    )
    if reason != NOTHING_FOUND:
        return reason
    if not fabs(climber.newton.here.value) < INFINITY:
        return diagnose_not_finite(climber)
    if climber.likelihood.hints.has_maximum(&climber.likelihood.sample):
        return kind_of_maximum(climber) if climber.stationary else STALLED
    if not climber.stationary:
        return diagnose_unfinished(climber, height_only)
    return kind_of_maximum(climber) if height_only else diagnose_stationary(climber)


cdef Reason diagnose_stationary(Climber climber) noexcept nogil:
    if not is_peak(climber):
        return MOVED if finish_on_edge(climber) else kind_of_supremum(climber)
    cdef Reason reason = probe_edges(climber)
    return kind_of_maximum(climber) if reason == NOTHING_FOUND else reason


cdef Reason diagnose_unfinished(Climber climber, bint height_only) noexcept nogil:
    if climber.gain < LEAST_GAIN + noise_in(climber.likelihood, climber.newton.here.value):
        if not height_only and climber.newton.distance(climber.parameters.value) < NEAR_PEAK and is_peak(climber):
            return HIDDEN_BY_ROUNDING
        if not (is_level(climber) or has_run_away(climber, STALLED_RUNAWAY_FACTOR)):
            return STALLED
    elif not has_run_away(climber, RUNAWAY_FACTOR):
        return STILL_RISING
    return kind_of_maximum(climber) if height_only else kind_of_supremum(climber)


cdef Reason kind_of_supremum(Climber climber) noexcept nogil:
    """The climb has levelled out or run away, so there is no single maximum."""
    return RAN_OFF if has_run_away(climber, STALLED_RUNAWAY_FACTOR) or leads_outwards(climber) else FLAT_RIDGE


cdef Reason diagnose_not_finite(Climber climber) noexcept nogil:
    """A start that theory gave has a density that is not 0, so there only overflow can be the cause."""
    cdef bint can_vanish = climber.likelihood.family.support == COUNTS or not climber.likelihood.hints.proves_existence
    cdef bint in_range = climber.likelihood.parameters.contains(climber.parameters.value)
    return IMPOSSIBLE if climber.newton.here.value == INFINITY and can_vanish and in_range else NOT_FINITE


cdef Reason diagnose_closed_form(Climber climber) noexcept nogil:
    return kind_of_maximum(climber) if fabs(climber.newton.here.value) < INFINITY else diagnose_not_finite(climber)


cdef Reason accept_if_level(Climber climber, Reason reason) noexcept nogil:
    """For a profile that follows one maximum: any end that has levelled out has the right height, but for a spike."""
    if is_maximum(reason):
        return reason
    if reason in (SPIKE, SUPERSEDED, MOVED) or not fabs(climber.newton.here.value) < INFINITY:
        return STALLED
    return kind_of_maximum(climber) if is_level(climber) else STALLED


cdef Reason kind_of_maximum(Climber climber) noexcept nogil:
    cdef const State* state = climber.parameters.state
    cdef Reason reason = ALL_FIXED
    for index in range(climber.likelihood.size):
        if state[index] == ON_EDGE:
            return PEAK_ON_EDGE
        if state[index] == UNIDENTIFIED:
            reason = UNIDENTIFIED_PARAMETER
        elif state[index] != FIXED and reason == ALL_FIXED:
            reason = INTERIOR_PEAK
    return reason
