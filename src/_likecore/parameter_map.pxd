cimport cython

from _likecore.family cimport CORRELATION, Family, Parameters, is_logarithmic
from _likecore.memory cimport Arena


@cython.final
cdef class ParameterMap:
    cdef Arena arena
    cdef Family family
    cdef int size
    cdef double* given  # NaN where a parameter is free
    cdef Parameters state
    cdef double* spare

    cdef void reset(self) noexcept nogil
    cdef void adopt(self, const double* point) noexcept nogil
    cdef void choose_dependents(self) noexcept nogil
    cdef bint contains(self, const double* point) noexcept nogil
    cdef void move(self, const double* point, const double* step, double* out) noexcept nogil
    cdef double resolution(self, const double* point, int index) noexcept nogil
    cdef void chain(self, const double* point, double* gradient, double* hessian) noexcept nogil
    cdef void report_spread(
        self, const double* point, double* inverse, double* errors, double* covariance
    ) noexcept nogil


cdef void unchain(const Parameters* state, int size, const double* point, double* terms) noexcept nogil


cdef inline double stretch(const Parameters* state, const double* point, int index) noexcept nogil:
    """The derivative of a parameter along its own step."""
    if is_logarithmic(state.ranges[index]):
        return point[index]
    return (1 - point[index]) * (1 + point[index]) if state.ranges[index] == CORRELATION else state.unit[index]


cdef inline double bend(const Parameters* state, const double* point, int index) noexcept nogil:
    """The derivative of log(stretch) along that step."""
    return -2 * point[index] if state.ranges[index] == CORRELATION else is_logarithmic(state.ranges[index])
