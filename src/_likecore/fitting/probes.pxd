from libc.math cimport fabs

from _likecore.base.tolerances cimport CLEAR_LOSS
from _likecore.fitting.climb cimport Climber
from _likecore.fitting.likelihood cimport Likelihood
from _likecore.model.interface cimport Reason


cdef bint is_peak(Climber climber) noexcept nogil
cdef bint is_level(Climber climber) noexcept nogil
cdef bint has_run_away(Climber climber, double factor) noexcept nogil
cdef bint has_predictor_run_away(Climber climber, double factor) noexcept nogil
cdef bint finish_on_edge(Climber climber) noexcept nogil
cdef bint leave_infinity(Climber climber) noexcept nogil
cdef Reason probe_edges(Climber climber) noexcept nogil


cdef inline double clear_loss(Likelihood likelihood) noexcept nogil:
    """Weights that sum to less than 1 shrink every change in the log-likelihood."""
    return CLEAR_LOSS * min(likelihood.sample.size, 1)


cdef inline bint is_certain(Likelihood likelihood, double loglik) noexcept nogil:
    """Whether the data have probability 1, which nothing can beat. A density can be higher."""
    return fabs(loglik) < clear_loss(likelihood)
