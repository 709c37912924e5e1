cimport cython
from libc.stdint cimport uint64_t

from _likecore.base.interrupt cimport Interrupt
from _likecore.model.interface cimport Column, Family, Scratch, Workspace
from _likecore.numerics.variates cimport bitgen_t


cdef struct Sfc64:
    uint64_t a, b, c, counter


cdef struct Alias:
    uint64_t threshold
    double choices[2]


@cython.final
cdef class Sampler:
    cdef readonly Family family
    cdef readonly Py_ssize_t table_size  # 0 when the family draws each variate itself
    cdef Workspace workspace
    cdef list arrays
    cdef int n_arguments
    cdef Scratch* own_scratch  # for building the table
    cdef Column* arguments
    cdef double* values
    cdef double* mass
    cdef double* mass_from  # of this value and all above it
    cdef Alias* aliases
    cdef int shift  # leaves the top bits of a random word, which choose its alias

    cdef int tabulate(self, Py_ssize_t limit) except -1
    cdef int build_aliases(self) except -1
    cdef bint fill(
        self, bitgen_t* bits, Py_ssize_t rows, Scratch* scratch, Interrupt interrupt, double* out
    ) noexcept nogil
    cdef void fill_table(self, bitgen_t* bits, double nobs, double* counts) noexcept nogil


cdef bitgen_t* bits_of(generator) except NULL
cdef void fill_counts(Sampler sampler, Sfc64* state, Py_ssize_t rows, double* out) noexcept nogil
