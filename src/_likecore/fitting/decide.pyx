"""Step 3 of a fit: chooses among the diagnosed ends of its climbs. The chosen reason gives the status.

    Reason                  Status         Found by
    INTERIOR_PEAK           converged      diagnose.pyx
    ALL_FIXED               converged      diagnose.pyx
    PEAK_ON_EDGE            boundary       diagnose.pyx
    UNIDENTIFIED_PARAMETER  boundary       diagnose.pyx
    DEGENERATE_SAMPLE       no_mle         the family's `start`, as a proof that needs no climb
    MONOTONE_LIKELIHOOD     no_mle         the same
    UNINFORMATIVE_SAMPLE    no_mle         the same
    COLLINEAR_DESIGN        no_mle         the same
    RAN_OFF                 no_mle         diagnose.pyx
    FLAT_RIDGE              no_mle         diagnose.pyx
    SPIKE                   no_mle         compose/mixture_review.pyx, or the `review` of Student's t
    REDUNDANT_COMPONENT     no_mle         compose/mixture_review.pyx
    ESCAPED_COMPONENT       no_mle         compose/mixture_review.pyx
    STALLED                 not_converged  diagnose.pyx
    STILL_RISING            not_converged  diagnose.pyx
    HIDDEN_BY_ROUNDING      not_converged  diagnose.pyx
    NOT_FINITE              not_converged  diagnose.pyx
    any other               invalid_data   tabulator.pyx; IMPOSSIBLE is from diagnose.pyx
"""

from libc.math cimport isnan

from _likecore.model.interface cimport (
    ALL_FIXED, COLLINEAR_DESIGN, DEGENERATE_SAMPLE, ESCAPED_COMPONENT, FLAT_RIDGE, HIDDEN_BY_ROUNDING, INTERIOR_PEAK,
    MONOTONE_LIKELIHOOD, MOVED, NOT_FINITE, PEAK_ON_EDGE, RAN_OFF, REDUNDANT_COMPONENT, SPIKE, STALLED, STILL_RISING,
    SUPERSEDED, UNIDENTIFIED_PARAMETER, UNINFORMATIVE_SAMPLE,
)


cdef Status status_of(Reason reason) noexcept nogil:
    if reason in (INTERIOR_PEAK, ALL_FIXED):
        return CONVERGED
    if reason in (PEAK_ON_EDGE, UNIDENTIFIED_PARAMETER):
        return BOUNDARY
    if reason in (DEGENERATE_SAMPLE, MONOTONE_LIKELIHOOD, UNINFORMATIVE_SAMPLE, COLLINEAR_DESIGN):
        return NO_MLE
    if reason in (RAN_OFF, FLAT_RIDGE, SPIKE, REDUNDANT_COMPONENT, ESCAPED_COMPONENT):
        return NO_MLE
    if reason in (STALLED, STILL_RISING, HIDDEN_BY_ROUNDING, NOT_FINITE):
        return NOT_CONVERGED
    return INVALID_DATA


cdef inline bint can_lead(Hints hints, Reason reason) noexcept nogil:
    if reason in (SPIKE, REDUNDANT_COMPONENT, SUPERSEDED, MOVED):
        return False
    # Where there are spikes, a climb that confirms nothing may be on its way up one.
    return is_maximum(reason) or not hints.has_spikes


cdef bint takes_lead(Decision* decision, Hints hints, Reason reason, double loglik, double noise) noexcept nogil:
    """The highest end leads. Within `noise`, a maximum beats any other end, and otherwise the earlier stands."""
    if not can_lead(hints, reason):
        if decision.set_aside == NOTHING_FOUND and status_of(reason) == NO_MLE:
            decision.set_aside = reason
        return False
    if not isnan(decision.loglik):
        if is_maximum(reason) and not is_maximum(decision.reason):
            noise = -noise
        if not loglik > decision.loglik + noise:
            return False
    decision.reason, decision.loglik = reason, loglik
    return True


cdef Reason decide(const Decision* decision, Hints hints) noexcept nogil:
    if decision.reason != NOTHING_FOUND:
        return decision.reason
    if hints.has_spikes and decision.set_aside in (NOTHING_FOUND, REDUNDANT_COMPONENT):
        return SPIKE  # all that is higher than a smaller mixture
    return FLAT_RIDGE if decision.set_aside == NOTHING_FOUND else decision.set_aside
