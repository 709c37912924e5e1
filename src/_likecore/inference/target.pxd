cimport cython

from _likecore.fitting.likelihood cimport Likelihood
from _likecore.optimize.objective cimport Expansion


cdef class Target:
    cdef Likelihood likelihood
    cdef int size
    cdef bint has_curvature  # or else its level sets count as planes, and `expand` leaves the Hessian alone

    cdef bint expand(self, const double* point, Expansion* out) noexcept nogil


@cython.final
cdef class ParameterTarget(Target):
    cdef int index


@cython.final
cdef class DifferencedTarget(Target):
    cdef int most_points  # of a stencil
    cdef const double* spacing  # for each step
    cdef const double* values  # of the function, at the stencil's points
    cdef double* step
    cdef double* neighbours

    cdef int offset(self, const double* point, int index, double* spacing) noexcept nogil
    cdef int lay_stencil(self, const double* point, double* points) noexcept nogil
