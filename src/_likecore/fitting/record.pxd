"""The row of doubles that records a fit."""

from _likecore.fitting.decide cimport Status


cpdef enum Field:
    STATUS
    REASON
    LOGLIK
    NOBS
    ITERATIONS
    FAULT_ROW
    # For k parameters: k estimates, k standard errors, the last point, the way that it ran off, and the covariance.
    ESTIMATES


cdef inline Py_ssize_t record_width(Py_ssize_t size) noexcept nogil:
    return ESTIMATES + size * (4 + size)


cdef inline Py_ssize_t kept_width(Py_ssize_t width, Py_ssize_t size) except -1:
    """Checks the width of a batch's records, which may leave out their covariance."""
    if width != record_width(size) and width != record_width(size) - size * size:
        raise ValueError("the records do not match the family")
    return width


cdef inline double* errors_in(const double* record, Py_ssize_t size) noexcept nogil:
    return <double*>record + <int>ESTIMATES + size


cdef inline double* point_in(const double* record, Py_ssize_t size) noexcept nogil:
    return errors_in(record, size) + size


cdef inline double* direction_in(const double* record, Py_ssize_t size) noexcept nogil:
    return point_in(record, size) + size


cdef inline double* covariance_in(const double* record, Py_ssize_t size) noexcept nogil:
    return direction_in(record, size) + size


cdef inline Status status_in(const double* record) noexcept nogil:
    return <Status><int>record[<int>STATUS]


cdef inline bint has_supremum(const double* record) noexcept nogil:
    """Whether the fit has a maximum or a finite supremum."""
    return record[<int>LOGLIK] == record[<int>LOGLIK]
