from _likecore.fitting.climb cimport Climber
from _likecore.model.interface cimport Reason
from _likecore.optimize.monitor cimport Monitor


cdef class Theory(Monitor):
    cdef Reason maximize(self, Climber climber, bint height_only) noexcept nogil
    cdef bint has_run_off(self) noexcept nogil
    cdef Reason judge(self, Climber climber, Reason reason, bint height_only) noexcept nogil
    cdef bint must_approach_limits(self) noexcept nogil
    cdef Reason approach_limit(self, Climber climber, double sign, double leader, bint height_only) noexcept nogil


cdef Theory theory_for(Climber climber, Py_ssize_t capacity)
