cimport cython
from libc.stdint cimport int64_t


@cython.final
cdef class Sandwich:
    cdef object workspace
    cdef int size, waiting
    cdef double* bread  # with 0 for a parameter that is held
    cdef double* influence
    cdef double* influences  # those of the `waiting` units, by parameter
    cdef double* weights
    cdef double* out
    cdef const int64_t* codes  # of each row's cluster, or NULL
    cdef Py_ssize_t clusters  # that this sample has shown so far
    cdef Py_ssize_t* places  # among those, by code; or -1
    cdef Py_ssize_t* owners  # the code at each place
    cdef double* totals

    cdef void start(self, const double* bread, double* out) noexcept nogil
    cdef void add_row(self, Py_ssize_t row, const double* score, Py_ssize_t stride, double weight) noexcept nogil
    cdef void finish(self) noexcept nogil
    cdef void add_unit(self, const double* score, Py_ssize_t stride, double weight) noexcept nogil
    cdef void flush(self) noexcept nogil
