from _likecore.compose.wrapper cimport Wrapper
from _likecore.distribution.ranges cimport Gathered
from _likecore.model.interface cimport Column, Family, Parameters, Scratch, Support, Terms


cdef struct Buffers:
    # The inner family's.
    Column* columns
    double* arguments
    double* terms
    Gathered* gathered


cdef class ZeroInflated(Wrapper):
    cdef int add_zero(self, Family inner, Support support) except -1
    cdef void inflate(
        self, const double* own, Py_ssize_t stride, double zero, bint holds_zero, int order,
        double* out, Py_ssize_t step,
    ) noexcept nogil
    cdef Column* inner_columns(self, const Column* arguments, Scratch* scratch) noexcept nogil
    cdef double* inner_values(self, const double* arguments, Scratch* scratch) noexcept nogil
    cdef void inflate_block(
        self, const double* x, Py_ssize_t rows, const Column* columns, Column zero, int order, Terms out
    ) noexcept nogil
    cdef void inflate_rows(
        self, const double* own, Column zero, const int* zeros, int n_zeros, Py_ssize_t rows, int order, Terms out
    ) noexcept nogil


cdef void put_rows_above_zero(
    int k, const double* own, Column zero, Py_ssize_t rows, int order, Terms out
) noexcept nogil
cdef void leave_unidentified(Family inner, Parameters* parameters) noexcept nogil
