cimport cython

from _likecore.numerics.simd cimport Addend
from _likecore.optimize.active_set cimport ActiveSet
from _likecore.optimize.vertices cimport VertexWalk


@cython.final
cdef class VertexStarts(VertexWalk):
    cdef ActiveSet function  # the walk's own `problem` has only walls
    cdef Addend* addends
    cdef double* heights  # of each vertex
    cdef double* variables  # the function's, at each
    cdef int n_taken

    cdef void search(self, double standoff) noexcept nogil
    cdef void raise_walls(self, double standoff) noexcept nogil
    cdef const double* next_start(self) noexcept nogil
