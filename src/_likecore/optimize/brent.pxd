cimport cython

from _likecore.optimize.monitor cimport Monitor
from _likecore.optimize.objective cimport Objective


cdef struct Visit:
    double step  # from the best point
    double value


@cython.final
cdef class Brent:
    cdef Objective objective
    cdef Monitor monitor  # optional
    cdef int index  # of the coordinate that moves
    cdef int iterations
    cdef bint halted
    cdef double* spread  # the first step in each coordinate, set by the owner
    cdef double* step
    cdef double* trial
    cdef double lowest
    cdef Visit second, third  # the runners-up, through which the parabola goes
    cdef double left, right  # the ends of the bracket, as steps from the best point

    cdef bint minimize(self, double* point, double tolerance) noexcept nogil
    cdef void bracket(self, double* point) noexcept nogil
    cdef void narrow(self, double* point, double tolerance) noexcept nogil
    cdef double vertex(self) noexcept nogil
    cdef bint visit(self, double* point, double step) noexcept nogil
    cdef void report(self, const double* point) noexcept nogil
