cimport cython

from _likecore.optimize.line_search cimport LineSearch
from _likecore.optimize.monitor cimport Monitor
from _likecore.optimize.objective cimport Expansion, Objective


@cython.final
cdef class Bfgs:
    cdef Objective objective
    cdef Monitor monitor  # optional
    cdef int size
    cdef int iterations
    cdef double* spread  # the first guess at 1 / sqrt(curvature) in each coordinate, set by the owner
    cdef Expansion here
    cdef LineSearch line
    cdef double* inverse  # the estimate of the inverse Hessian
    cdef double* reduced  # the same, with coordinates held on their bounds
    cdef double* step
    cdef double* change  # of the gradient
    cdef double* image  # of that change under the inverse

    cdef bint minimize(self, double* point, double tolerance) noexcept nogil
    cdef void forget(self) noexcept nogil
    cdef double plan(self, const double* point) noexcept nogil
    cdef void hold(self, int index) noexcept nogil
    cdef void learn(self) noexcept nogil
