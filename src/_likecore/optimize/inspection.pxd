cimport cython

from _likecore.optimize.differences cimport Differenced
from _likecore.optimize.ending cimport Ending
from _likecore.optimize.objective cimport Expansion


@cython.final
cdef class Inspection:
    cdef Differenced objective
    cdef int size
    cdef double tolerance
    cdef const double* start
    cdef double start_value
    cdef const double* point
    cdef double value
    cdef double* lower  # a better point, if the verdict was UNDECIDED
    cdef double* zoom  # how much finer than its size each coordinate has to be resolved
    cdef double* width  # how far each coordinate goes before the value clearly rises
    cdef double risen_at  # the multiple of the direction at which the last walk rose; 0 if it met a bound
    cdef double risen_by
    cdef double* balance  # the scales that give the Hessian a diagonal of about 1
    cdef double* curvature  # along each row of `vectors`; 0 for a soft one
    cdef double* offset
    cdef double* direction
    cdef double* step
    cdef double* trial
    cdef double* previous
    cdef double* vectors
    cdef double* matrix
    cdef Expansion here

    cdef Ending judge(self, const double* point, double value) noexcept nogil
    cdef bint is_on_kink(self) noexcept nogil
    cdef Ending along_axis(self, int index) noexcept nogil
    cdef Ending along_route(self) noexcept nogil
    cdef Ending along_eigenvectors(self, bint inner_only) noexcept nogil
    cdef Ending follow_floor(self, double length) noexcept nogil
    cdef double slide(self, double rise) noexcept nogil
    cdef Ending both_ways(self) noexcept nogil
    cdef Ending walk(self, double length) noexcept nogil
    cdef double pace(self) noexcept nogil
    cdef double normalize(self, double* direction) noexcept nogil
    cdef void aim(self, int index, double length) noexcept nogil
    cdef double rise(self, double length) noexcept nogil
    cdef double rise_aside(self, int eigenvector, double length) noexcept nogil
    cdef bint is_near_bound(self, int index) noexcept nogil
