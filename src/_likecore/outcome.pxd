"""How a fit ends, and the row of doubles that records it."""


cpdef enum Outcome:
    CONVERGED
    BOUNDARY
    NO_MLE
    NOT_CONVERGED
    # The rest are kinds of invalid data.
    EMPTY
    MISSING
    INFINITE
    NEGATIVE
    FRACTIONAL
    TOO_LARGE
    NOT_POSITIVE
    OUTSIDE_SUPPORT
    INADMISSIBLE
    BAD_WEIGHT
    EXTREME_UNITS
    IMPOSSIBLE  # under the fixed parameters


cdef enum:
    STATUSES = 5


cpdef enum Field:
    OUTCOME
    LOGLIK
    NOBS
    ITERATIONS
    FAULT_ROW
    # For k parameters: k estimates, k standard errors, the last point, and the k x k covariance.
    ESTIMATES


cdef inline Py_ssize_t record_width(Py_ssize_t size) noexcept nogil:
    return ESTIMATES + size * (3 + size)


cdef inline double* point_in(const double* record, Py_ssize_t size) noexcept nogil:
    return <double*>record + <int>ESTIMATES + 2 * size


cdef inline int status_of(const double* record) noexcept nogil:
    return min(<int>record[<int>OUTCOME], STATUSES - 1)
