cimport cython

from _likecore.memory cimport Arena
from _likecore.optimize.objective cimport Objective


@cython.final
cdef class NelderMead:
    cdef Objective objective
    cdef Arena arena
    cdef int size, vertices
    cdef int iterations
    cdef double* spread  # the first simplex's step in each coordinate, set by the owner
    cdef double* simplex  # each vertex is a step from the anchor, followed by its value
    cdef double* centroid
    cdef double* reflected
    cdef double* candidate
    cdef double* moved

    cdef bint minimize(self, double* point, double tolerance) noexcept nogil
    cdef bint collapse(self, const double* anchor, double tolerance) noexcept nogil
    cdef double* vertex(self, int index) noexcept nogil
    cdef double visit(self, const double* anchor, double* vertex) noexcept nogil
    cdef double along(self, const double* anchor, double factor, double* out) noexcept nogil
    cdef void insert(self, const double* vertex, int index) noexcept nogil
    cdef bint is_within(self, double tolerance) noexcept nogil
