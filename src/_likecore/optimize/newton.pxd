cimport cython

from _likecore.optimize.line_search cimport LineSearch
from _likecore.optimize.monitor cimport Monitor
from _likecore.optimize.objective cimport Expansion, Objective


@cython.final
cdef class Newton:
    cdef Objective objective
    cdef Monitor monitor  # optional
    cdef const volatile bint* interrupted  # optional; a large matrix takes minutes
    cdef int size
    cdef int iterations
    cdef Expansion here
    cdef LineSearch line
    cdef double* inverse  # of the Hessian at a confirmed minimum, over the coordinates not held
    cdef bint* held
    cdef bint definite
    cdef double radius  # how far the quadratic model is believed in any one coordinate
    cdef double creep  # it gives up after a few steps that each gain less than this
    cdef bint has_crept
    cdef double* step
    cdef double* scratch
    cdef double* matrix

    cdef bint minimize(self, double* point, double goal, double allowance) noexcept nogil
    cdef void plan(self, const double* point, double damping) noexcept nogil
    cdef void solve(self, double damping) noexcept nogil
    cdef void solve_indefinite(self) noexcept nogil
    cdef double distance(self, const double* point) noexcept nogil
    cdef bint advance(self, double* point) noexcept nogil
