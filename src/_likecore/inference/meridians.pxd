cimport cython

from _likecore.fitting.likelihood cimport Likelihood
from _likecore.inference.constrained cimport ConstrainedNewton, Path


@cython.final
cdef class Meridians:
    cdef ConstrainedNewton newton
    cdef Likelihood likelihood
    cdef int size
    cdef int most_points
    cdef double* factor
    cdef double* mirror
    cdef double* tangent
    cdef double* direction
    cdef double* step
    cdef double* before

    cdef int lay(self, const Path* low, const Path* high, double* points) noexcept nogil
    cdef int reflect(self, const Path* low, const Path* high) noexcept nogil
    cdef bint reach_boundary(self, double* point) noexcept nogil
    cdef void move(self, const double* direction, double length, double* point) noexcept nogil


cdef bint rises_throughout(const double* values, int count) noexcept nogil
