cimport cython
from libc.stdint cimport uint64_t

from _likecore.optimize.active_set cimport ActiveSet


cdef enum:
    MOST_VERTICES = 2048


cdef class VertexWalk:
    cdef ActiveSet problem
    cdef Py_ssize_t n_walls  # the first forms after the variables
    cdef int count
    cdef uint64_t* seen  # a key for each vertex
    cdef double depth  # below the best, beyond which it goes no farther
    cdef double best

    cdef double arrive(self) noexcept nogil
    cdef void walk(self) noexcept nogil
    cdef bint is_new(self, uint64_t key) noexcept nogil
    cdef Py_ssize_t next_wall(self, int column) noexcept nogil
    cdef void visit(self, uint64_t key, int entry) noexcept nogil


@cython.final
cdef class HighestVertex(VertexWalk):
    cdef double* levels  # these two are the best vertex's
    cdef Py_ssize_t* holders

    cdef void search(self) noexcept nogil
    cdef void keep(self, double value) noexcept nogil
    cdef bint is_peak(self) noexcept nogil
