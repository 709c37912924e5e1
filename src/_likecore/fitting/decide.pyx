"""Step 3 of a fit: chooses among the diagnosed ends of its climbs. The chosen reason gives the status.

To learn why a fit is no_mle, look up `fit.reason` here. Names in capitals are in base/tolerances.pxd.

Proofs from the data, which need no climb. The `start` of the family's hints gives them.

    degenerate_sample     The density can shrink onto the data: equal values, or points on a line or plane.
    monotone_likelihood   Every value is at an extreme, such as the open class, so moving outwards always gains.
                          A climb follows, and if that reaches the limit, the reason is ran_off.
    uninformative_sample  There are no trials, or too few classes to tell the parameters apart.
    collinear_design      Less than COLLINEAR_SHARE of a covariate is left once the earlier ones are taken out.

Limits: the climb levelled out without reaching a peak (limit.pyx). Along some directions less than FLAT_CURVATURE is
left, and with those held the rest have a peak. At a peak, a step of PROBE_LENGTH loses what the information predicts.

    ran_off     The climb went far along those directions, or would lose much by going back. Separation ends so.
                Where doubles overflow before it is level, the limit is extrapolated (ridges.pyx).
    flat_ridge  It did not, so the parameters cannot be told apart.

A verdict is withdrawn where rounding may be its cause (report.pyx): a limit of a regression of categories that is
really a plateau, or any verdict on values or heights that doubles are too coarse for.

Climbs that reached neither a peak nor a limit (diagnose.pyx).

    unbounded   A parameter moved by a factor of STALLED_RUNAWAY_FACTOR, and the likelihood did not level out.
    no_peak     It is level, but no direction is flat and the probes find no peak; or no climb came to any end.

Climbs that theory rules out (the `review` of a mixture or of Student's t), or that met an end of the support.

    spike                A component is SPIKE_NARROWNESS times narrower than the data, or THIN_SPIKE_NARROWNESS
                         times narrower than the others and on no more rows than chance may crowd; or a t's scale
                         collapses onto one value; or the density is infinite where an end of the support meets the
                         data (kinks.pyx).
                         Starts that are already spikes are dropped, so this is also the reason when none is left,
                         and when every climb has a redundant component.
    redundant_component  A component is empty, or coincides with another.
"""

from libc.math cimport isnan

from _likecore.base.tolerances cimport TIE_FACTOR
from _likecore.model.interface cimport (
    ALL_FIXED, COLLINEAR_DESIGN, DEGENERATE_SAMPLE, HIDDEN_BY_ROUNDING, IMPOSSIBLE, INTERIOR_PEAK, MONOTONE_LIKELIHOOD,
    MOVED, NO_PEAK, NOT_FINITE, PEAK_ON_EDGE, REDUNDANT_COMPONENT, SPIKE, STALLED, STILL_RISING, SUPERSEDED, UNBOUNDED,
    UNIDENTIFIED_PARAMETER, UNINFORMATIVE_SAMPLE,
)


cdef Status status_of(Reason reason) noexcept nogil:
    if reason in (INTERIOR_PEAK, ALL_FIXED):
        return CONVERGED
    if reason in (PEAK_ON_EDGE, UNIDENTIFIED_PARAMETER):
        return BOUNDARY
    if reason in (DEGENERATE_SAMPLE, MONOTONE_LIKELIHOOD, UNINFORMATIVE_SAMPLE, COLLINEAR_DESIGN):
        return NO_MLE
    if reason in (RAN_OFF, FLAT_RIDGE, UNBOUNDED, NO_PEAK, SPIKE, REDUNDANT_COMPONENT):
        return NO_MLE
    if reason in (STALLED, STILL_RISING, HIDDEN_BY_ROUNDING, NOT_FINITE):
        return NOT_CONVERGED
    return INVALID_DATA


cdef inline bint is_last_resort(Hints hints, Reason reason) noexcept nogil:
    """A mixture's stalled climb that is no spike so far. It yields to any maximum or limit, however low."""
    return hints.has_spikes and hints.swaps_labels and reason in (STALLED, HIDDEN_BY_ROUNDING)


cdef inline bint can_lead(const Decision* decision, Hints hints, Reason reason) noexcept nogil:
    if reason in (SPIKE, REDUNDANT_COMPONENT, SUPERSEDED, MOVED):
        return False
    if reason == STILL_RISING and hints.swaps_labels:
        return True  # a mixture's spike is steep, and would have shown long before
    if reason == HIDDEN_BY_ROUNDING:
        return True  # it is a peak, and so no spike
    if reason == IMPOSSIBLE and hints.proves_existence:
        return True  # they would have found a possible start
    # Where there are spikes, a climb that confirms nothing may be on its way up one.
    cdef bint has_spikes = hints.has_spikes or decision.set_aside == SPIKE
    if reason == IMPOSSIBLE and not hints.swaps_labels:
        return True  # until any other end is found
    return is_maximum(reason) or is_limit(reason) or not has_spikes or is_last_resort(hints, reason)


cdef inline int certainty(Reason reason) noexcept nogil:
    return 2 if is_maximum(reason) else is_limit(reason)


cdef bint takes_lead(
    Decision* decision, Hints hints, Reason reason, double loglik, double noise, bint wins_ties
) noexcept nogil:
    """The highest end leads. In a tie, a maximum beats a limit, which beats the rest; otherwise the earlier stands."""
    if not can_lead(decision, hints, reason):
        if decision.set_aside == NOTHING_FOUND and status_of(reason) == NO_MLE:
            decision.set_aside = reason
        return False
    if not isnan(decision.loglik) and is_last_resort(hints, reason) != is_last_resort(hints, decision.reason):
        if is_last_resort(hints, reason):
            return False
    elif not isnan(decision.loglik):
        margin = -CLEAR_LOSS if wins_ties else 0.0
        margin += TIE_FACTOR * (-noise if certainty(reason) > certainty(decision.reason) else noise)
        if not loglik > decision.loglik + margin:
            return False
    decision.reason, decision.loglik = reason, loglik
    return True


cdef Reason decide(const Decision* decision, Hints hints) noexcept nogil:
    """The reason of the end that leads. If none could, that of the first no_mle end that was set aside."""
    if decision.reason != NOTHING_FOUND and not (decision.reason == IMPOSSIBLE and decision.set_aside == SPIKE):
        return decision.reason
    if hints.has_spikes and decision.set_aside in (NOTHING_FOUND, REDUNDANT_COMPONENT):
        return SPIKE  # all that is higher than a smaller mixture
    return NO_PEAK if decision.set_aside == NOTHING_FOUND else decision.set_aside
