cimport cython

from _likecore.family cimport Family, Parameters, Range
from _likecore.memory cimport Arena


@cython.final
cdef class ParameterMap:
    cdef Arena arena
    cdef int size, n_free
    cdef const Range* ranges
    cdef double* given  # NaN where a parameter is free
    cdef int* free
    cdef Parameters state

    cdef void reset(self) noexcept nogil
    cdef bint contains(self, const double* point) noexcept nogil
    cdef void move(self, const double* point, const double* step, double* out) noexcept nogil
    cdef void chain(self, const double* point, double* terms) noexcept nogil
    cdef void report_spread(
        self, const double* point, const double* inverse, double* errors, double* covariance
    ) noexcept nogil
