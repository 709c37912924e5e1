cimport cython

from _likecore.fitting.likelihood cimport Likelihood
from _likecore.fitting.maximizer cimport Maximizer
from _likecore.fitting.parameter_map cimport ParameterMap
from _likecore.model.interface cimport Reason


cpdef enum Method:
    SCORE
    PROFILE


cpdef enum Remark:
    # Bits that an interval or a test sets.
    HIGHER_MAXIMUM = 1
    IN_PIECES = 2
    UNRESOLVED = 4
    IRREGULAR = 8


@cython.final
cdef class Profiler:
    cdef Maximizer maximizer
    cdef Likelihood likelihood
    cdef ParameterMap parameters
    cdef int size
    cdef int remarks
    cdef double inward  # the scoring step in the parameter that `statistic` last tested, or 0
    cdef bint is_criterion
    cdef bint must_confirm  # a maximum that is followed may be overtaken by another
    cdef double accepted_drop  # by the interval that is being sought, or else 0
    cdef bint is_only_bound  # the last restricted fit was unfinished, but high enough for that interval
    cdef const double* fit  # the record of the unrestricted fit
    cdef double* restricted  # and of the last restricted one
    cdef double* other  # and of another with the same restriction
    cdef double* unrestricted  # what the model itself fixes
    cdef double* goal
    cdef double* waypoint
    cdef double* branch  # where the maximum was at the last value inside an interval
    cdef bint* tested
    cdef double* slope
    cdef double* matrix
    cdef double* inverse

    cdef void attach(self, const double* record) noexcept nogil
    cdef void keep_branch(self) noexcept nogil
    cdef double statistic(self, const double* record, const double* null_values, Method method) noexcept nogil
    cdef void record_restricted(self) noexcept nogil
    cdef Reason restrict(self) noexcept nogil
    cdef Reason restrict_thoroughly(self) noexcept nogil
    cdef Reason follow_way_off(self, Reason reason) noexcept nogil
    cdef double bound_root(self, int index) noexcept nogil
    cdef Reason follow_branch(self) noexcept nogil
    cdef inline bint follows_on(self, Reason reason, const double* record, double drop) noexcept nogil
    cdef Reason search_afresh(self, Reason reason, bint any_labels=*) noexcept nogil
    cdef bint keeps_labels(self) noexcept nogil
    cdef Reason note_height(self, Reason reason) noexcept nogil
    cdef bint has_left_range(self) noexcept nogil
    cdef bint has_cancelled(self) noexcept nogil
    cdef bint is_end_of_support(self, int index) noexcept nogil
    cdef bint expand_restricted(self, bint expected) noexcept nogil
    cdef double score_statistic(self, Reason reason, double* inward) noexcept nogil
    cdef inline double unit_information(self, int index) noexcept nogil
    cdef double drop_of(self, Reason reason) noexcept nogil
