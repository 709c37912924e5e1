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
    cdef int per_pair  # its points for each pair of steps
    cdef const double* spacing  # for each step
    cdef const double* values  # of the function, at the stencil's points
    cdef double* step
    cdef double* neighbours  # the rises one and two spacings along each step

    cdef int offset(self, const double* point, int index, double* spacing) noexcept nogil
    cdef int lay_stencil(self, const double* point, double* points) noexcept nogil


cdef class Inquirer:
    cdef DifferencedTarget target
    cdef int most_points  # that one inquiry asks for at once

    cdef int allocate(self, Py_ssize_t count) except -1
    cdef bint is_wanted(self, Py_ssize_t sample) noexcept nogil
    cdef bint concludes(self, Py_ssize_t index, Py_ssize_t sample, const double* values, int count) noexcept nogil
    cdef int proceed(
        self, Py_ssize_t index, Py_ssize_t sample, const double* record, const double* values, double* points
    ) noexcept nogil


@cython.final
cdef class LinearTarget(Target):
    cdef const double* factors
