cimport cython

from _likecore.optimize.monitor cimport Monitor
from _likecore.optimize.objective cimport Objective


@cython.final
cdef class NelderMead:
    cdef Objective objective
    cdef Monitor monitor  # optional
    cdef int size, vertices
    cdef int iterations
    cdef bint halted  # by the monitor
    cdef const double* anchor
    cdef double* spread  # the first simplex's step in each coordinate, set by the owner
    cdef double* simplex  # each vertex is a step from the anchor, followed by its value
    cdef double* centroid
    cdef double* reflected
    cdef double* candidate
    cdef double* moved

    cdef bint minimize(self, double* point, double tolerance) noexcept nogil
    cdef bint collapse(self, double tolerance) noexcept nogil
    cdef bint may_proceed(self) noexcept nogil
    cdef void locate(self, int index, double* out) noexcept nogil
    cdef double* vertex(self, int index) noexcept nogil
    cdef double visit(self, double* vertex) noexcept nogil
    cdef double along(self, double factor, double* out) noexcept nogil
    cdef void insert(self, const double* vertex, int index) noexcept nogil
    cdef bint is_within(self, double tolerance) noexcept nogil
