from libc.math cimport fabs

from _likecore.optimize.objective cimport Objective


cdef struct Stencil:
    # Five points along one coordinate.
    double step  # signed; one and two steps are both within the bounds
    double near, far  # the rise in value after one step and after two
    double slope, curvature
    double rounding, truncation  # their relative errors


cdef class Differenced(Objective):
    cdef bint exact_gradient, exact_hessian  # which derivatives the subclass supplies
    cdef double* unit  # the size of a coordinate that is near 0
    cdef double* shifted
    cdef double* near_gradient
    cdef double* far_gradient
    cdef Stencil* stencils

    cdef int prepare(self, const double* start, int size) except -1
    cdef double value_at(self, const double* point) noexcept nogil
    cdef void derivative_at(self, const double* point, int order, double* out) noexcept nogil
    cdef void survey(self, const double* point, double value) noexcept nogil


cdef inline double size_of(Differenced objective, const double* point, int index) noexcept nogil:
    """What a change in a coordinate is relative to."""
    return min(max(fabs(point[index]), objective.unit[index]), objective.high[index] - objective.low[index])
