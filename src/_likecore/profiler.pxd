cimport cython

from _likecore.likelihood cimport Likelihood
from _likecore.maximizer cimport Maximizer
from _likecore.outcome cimport Outcome
from _likecore.parameter_map cimport ParameterMap
from _likecore.ray cimport Ray


cpdef enum Method:
    WALD
    SCORE
    PROFILE


cpdef enum Remark:
    # Bits that an interval or a test sets.
    HIGHER_MAXIMUM = 1
    IN_PIECES = 2
    UNRESOLVED = 4
    DATA_CHANGED = 8


@cython.final
cdef class Profiler:
    cdef Maximizer maximizer
    cdef Likelihood likelihood
    cdef ParameterMap parameters
    cdef int size
    cdef int remarks
    cdef const double* fit  # the record of the unrestricted fit
    cdef double* restricted  # and of the last restricted one
    cdef double* branch  # where the maximum was at the last value inside an interval
    cdef double* slope
    cdef double* matrix
    cdef double* inverse

    cdef bint recognises(self, const double* record) noexcept nogil
    cdef void attach(self, const double* record) noexcept nogil
    cdef void keep_branch(self) noexcept nogil
    cdef double statistic(self, const double* record, const double* null_values, Method method) noexcept nogil
    cdef Outcome restrict(self) noexcept nogil
    cdef bint expand_restricted(self, bint expected) noexcept nogil
    cdef double score_statistic(self, Outcome outcome, const bint* tested, double* inward) noexcept nogil
    cdef double drop_of(self, Outcome outcome) noexcept nogil
    cdef double root_at(self, int index, Method method, const Ray* ray, double value) noexcept nogil
    cdef double end(self, const double* record, int index, Method method, double sign, double critical) noexcept nogil
    cdef bint is_sole_share(self, int index) noexcept nogil
    cdef bint has_several_starts(self) noexcept nogil
    cdef double span_pieces(self, int index, const Ray* ray, double end, double first, double critical) noexcept nogil
    cdef double end_past_failure(
        self, int index, Method method, const Ray* ray, double inside, double critical
    ) noexcept nogil
    cdef double solve(
        self, int index, Method method, const Ray* ray, double inside, double distance, double critical
    ) noexcept nogil
