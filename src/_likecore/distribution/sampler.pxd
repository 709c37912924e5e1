cimport cython
from libc.stdint cimport int64_t, uint64_t

from _likecore.base.interrupt cimport Interrupt
from _likecore.model.interface cimport Column, Family, Scratch, Workspace
from _likecore.numerics.variates cimport bitgen_t


cdef struct Sfc64:
    uint64_t a, b, c, counter


cdef struct Alias:
    uint64_t threshold
    int64_t choices[2]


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


cdef inline uint64_t next_word(Sfc64* state) noexcept nogil:
    """NumPy's SFC64, inlined so that its state can stay in registers."""
    cdef uint64_t a = state.a, b = state.b, c = state.c, word = a + b + state.counter
    state[0] = Sfc64(b ^ (b >> 11), c + (c << 3), ((c << 24) | (c >> 40)) + word, state.counter + 1)
    return word


cdef inline bint is_worth_tabulating(Py_ssize_t table_size, Py_ssize_t nobs) noexcept nogil:
    """Whether to draw a sample as a frequency table. The streams depend on it."""
    return 0 < 6 * table_size < nobs


cdef bitgen_t* bits_of(generator) except NULL
cdef void fill_counts(Sampler sampler, Sfc64* state, Py_ssize_t rows, int64_t* out) noexcept nogil
