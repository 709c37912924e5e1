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
    ABOVE_SUPPORT
    BAD_WEIGHT
    IMPOSSIBLE  # under the fixed parameters


cdef enum:
    STATUSES = 5


cpdef enum Field:
    OUTCOME
    LOGLIK
    NOBS
    ITERATIONS
    FAULT_ROW
    # For k free parameters: k estimates, k standard errors, the last point, and the k x k covariance.
    ESTIMATES


cdef inline Py_ssize_t record_width(Py_ssize_t n_free) noexcept nogil:
    return ESTIMATES + n_free * (3 + n_free)


cdef inline int status_of(const double* record) noexcept nogil:
    return min(<int>record[<int>OUTCOME], STATUSES - 1)
