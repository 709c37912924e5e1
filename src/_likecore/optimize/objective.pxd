from libc.math cimport fabs

from _likecore.memory cimport Arena


cdef struct Expansion:
    double value
    double* gradient
    double* hessian  # size x size


cdef class Objective:
    cdef Arena arena
    cdef int size
    cdef double* low  # closed bounds; a bounded coordinate moves by exactly its step
    cdef double* high
    cdef double* reach  # the longest step worth a first try
    cdef bint* locked  # coordinates that must not move
    cdef double magnitude  # of the terms that the value adds up

    cdef int allocate(self, int size) except -1
    cdef void evaluate(self, const double* point, int order, Expansion* out) noexcept nogil
    cdef void move(self, const double* point, const double* step, double* out) noexcept nogil
    cdef double resolution(self, const double* point, int index) noexcept nogil


cdef inline double noise_in(Objective objective, double value) noexcept nogil:
    """Differences of value below this may be rounding."""
    return 1e-12 * (fabs(value) + objective.magnitude)
