cimport cython
from libc.stdint cimport uint64_t

from _likecore.optimize.objective cimport Objective


@cython.final
cdef class Evolution:
    cdef Objective objective
    cdef int size, count
    cdef uint64_t chance
    cdef const bint* interrupted  # set by the owner
    cdef const double* anchor
    cdef double* members  # each is a step from the anchor
    cdef double* values
    cdef double* candidate
    cdef double* moved

    cdef void minimize(self, double* point, const double* spread) noexcept nogil
    cdef void scatter(self, int index, const double* spread) noexcept nogil
    cdef void challenge(self, int index) noexcept nogil
    cdef double* member(self, int index) noexcept nogil
    cdef int find_best(self) noexcept nogil
    cdef bint has_converged(self) noexcept nogil
    cdef double between(self, double low, double high) noexcept nogil
