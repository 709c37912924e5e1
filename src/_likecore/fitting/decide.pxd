from libc.math cimport NAN, fabs

from _likecore.base.tolerances cimport CLEAR_LOSS
from _likecore.model.interface cimport FLAT_RIDGE, NOTHING_FOUND, RAN_OFF, Hints, Reason


cdef enum Status:
    CONVERGED
    BOUNDARY
    NO_MLE
    NOT_CONVERGED
    INVALID_DATA
    STATUSES


cdef struct Decision:
    Reason reason  # of the end that leads, or NOTHING_FOUND
    double loglik  # there
    Reason set_aside  # the first reason for no maximum among the ends that could not lead


cdef Status status_of(Reason reason) noexcept nogil
cdef bint takes_lead(
    Decision* decision, Hints hints, Reason reason, double loglik, double noise, bint wins_ties
) noexcept nogil
cdef Reason decide(const Decision* decision, Hints hints) noexcept nogil


cdef inline Decision new_decision() noexcept nogil:
    return Decision(NOTHING_FOUND, NAN, NOTHING_FOUND)


cdef inline bint is_limit(Reason reason) noexcept nogil:
    """Whether there is no single maximum, but a finite supremum."""
    return reason == RAN_OFF or reason == FLAT_RIDGE


cdef inline bint is_certain(double loglik) noexcept nogil:
    """Whether the data have probability 1, which nothing can beat. A density can be higher."""
    return fabs(loglik) < CLEAR_LOSS


cdef inline bint is_maximum(Reason reason) noexcept nogil:
    return status_of(reason) <= BOUNDARY
