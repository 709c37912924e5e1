cimport cython

from _likecore.memory cimport Arena
from _likecore.optimize.objective cimport Expansion, Objective


@cython.final
cdef class Newton:
    cdef Objective objective
    cdef Arena arena
    cdef int size
    cdef int iterations
    cdef Expansion here, there, beyond
    cdef double* inverse  # of the Hessian at a confirmed minimum, over the coordinates not held
    cdef bint* held
    cdef bint definite
    cdef double* step
    cdef double* scaled_step
    cdef double* trial
    cdef double* further
    cdef double* matrix

    cdef bint minimize(self, double* point, double goal, double allowance) noexcept nogil
    cdef void plan(self, const double* point) noexcept nogil
    cdef void solve(self) noexcept nogil
    cdef void solve_indefinite(self) noexcept nogil
    cdef double distance(self, const double* point) noexcept nogil
    cdef void probe(self, const double* point, double length, double* trial, Expansion* out) noexcept nogil
    cdef bint advance(self, double* point) noexcept nogil
