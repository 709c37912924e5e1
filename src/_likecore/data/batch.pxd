cimport cython
from libc.stdint cimport int64_t, uint64_t

from _likecore.base.arrays cimport View
from _likecore.base.columns cimport Column
from _likecore.base.workspace cimport Workspace
from _likecore.data.sample cimport RawRows


@cython.final
cdef class Batch:
    cdef readonly Py_ssize_t size
    cdef object arrays
    cdef Workspace workspace
    cdef View x, weights
    cdef View* known
    cdef int n_known, width
    cdef Py_ssize_t rows_each
    cdef const int64_t* offsets
    cdef bint open_ended
    cdef bint shares_known  # every sample has the same known columns

    cdef uint64_t checksum(self, const RawRows* raw, uint64_t* of_known) noexcept nogil
    cdef Py_ssize_t capacity(self, int width, int n_known, Py_ssize_t first, Py_ssize_t last) except -1
    cdef RawRows rows(self, Py_ssize_t sample, Column* known) noexcept nogil
