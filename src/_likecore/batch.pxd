cimport cython
from libc.stdint cimport int64_t

from _likecore.arrays cimport View
from _likecore.family cimport Column, Family
from _likecore.memory cimport Arena
from _likecore.table cimport RawRows


@cython.final
cdef class Batch:
    cdef readonly Py_ssize_t size
    cdef object arrays
    cdef Arena arena
    cdef View x, weights
    cdef View* known
    cdef int n_known, width
    cdef Py_ssize_t rows_each
    cdef const int64_t* offsets
    cdef bint open_ended

    cdef Py_ssize_t capacity(self, Family family, Py_ssize_t first, Py_ssize_t last) except -1
    cdef RawRows rows(self, Py_ssize_t sample, Column* known) noexcept nogil
