cimport cython
from libc.stdint cimport int64_t

from _likecore.fitting.grouper cimport Grouper
from _likecore.model.interface cimport Column, Family, RawRows, Reason, Sample
from _likecore.numerics cimport simd


@cython.final
cdef class Tabulator:
    cdef Family family
    cdef Grouper grouper  # None unless these are counts with covariates
    cdef bint omit_missing
    cdef bint shares_known  # its owner says that every sample has the same known columns
    cdef bint are_known_whole  # and they have been found to have no missing value
    cdef double largest  # finite magnitude in a univariate sample
    cdef Py_ssize_t capacity, bins
    cdef Py_ssize_t fault_row
    cdef double* x
    cdef double* weight
    cdef double* known_values
    cdef Column* known
    cdef double* table_x
    cdef double* table_weight
    cdef int64_t* tally

    cdef Reason read(self, const RawRows* raw, Sample* sample) noexcept nogil
    cdef double magnify_weights(self, Sample* sample) noexcept nogil
    cdef inline Reason check(self, const RawRows* raw, Sample* sample) noexcept nogil
    cdef bint summarize(self, Sample* sample) noexcept nogil
    cdef inline bint accepts(self, const simd.Scan* scan, Sample* sample) noexcept nogil
    cdef bint accepts_intervals(self, Sample* sample) noexcept nogil
    cdef bint has_whole_covariates(self, const Sample* sample) noexcept nogil
    cdef inline Py_ssize_t most_bins(self, const Sample* sample) noexcept nogil
    cdef inline bint fits_table(self, const Sample* sample) noexcept nogil
    cdef Reason check_row(self, const Sample* sample, Py_ssize_t row) noexcept nogil
    cdef Reason sift(self, Sample* sample) noexcept nogil
    cdef void tabulate(self, Sample* sample, const int64_t* integers) noexcept nogil
