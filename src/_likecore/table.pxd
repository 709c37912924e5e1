cimport cython
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int64_t

from _likecore.family cimport COUNTS, HALF_LINE, INTERVALS, POSITIVE_LINE, UNIT_LINE, Column, Family, Sample
from _likecore.memory cimport Arena
from _likecore.numerics cimport simd
from _likecore.numerics.special cimport MAX_COUNT, is_count
from _likecore.outcome cimport (
    CONVERGED, FRACTIONAL, INFINITE, NEGATIVE, NOT_POSITIVE, OUTSIDE_SUPPORT, TOO_LARGE, Outcome,
)


cdef struct RawRows:
    # One sample as the user holds it.
    Py_ssize_t rows
    const void* x
    bint integers  # int64 rather than double
    const double* weight  # or NULL
    const Column* known
    bint open_ended  # the last row stands for its count or more


@cython.final
cdef class Tabulator:
    cdef Family family
    cdef Arena arena
    cdef bint omit_missing
    cdef Py_ssize_t capacity, bins
    cdef Py_ssize_t fault_row
    cdef double* x
    cdef double* weight
    cdef double* known_values
    cdef Column* known
    cdef double* table_x
    cdef double* table_weight
    cdef int64_t* tally

    cdef Outcome read(self, const RawRows* raw, Sample* sample) noexcept nogil
    cdef bint summarize(self, Sample* sample) noexcept nogil
    cdef bint accepts(self, const simd.Scan* scan, Sample* sample) noexcept nogil
    cdef bint has_whole_covariates(self, const Sample* sample) noexcept nogil
    cdef bint fits_table(self, const Sample* sample) noexcept nogil
    cdef Outcome judge_row(self, const Sample* sample, Py_ssize_t row) noexcept nogil
    cdef Outcome sift(self, Sample* sample) noexcept nogil
    cdef void tabulate(self, Sample* sample, const int64_t* integers) noexcept nogil


cdef inline void to_doubles(const int64_t* x, Py_ssize_t rows, double* out) noexcept nogil:
    cdef Py_ssize_t row
    if not simd.kernels.convert_counts(x, rows, out):
        for row in range(rows):
            # 2**53 + 1 must not round down to a legal count.
            out[row] = MAX_COUNT + 2 if x[row] == (<int64_t>1 << 53) + 1 else <double>x[row]


cdef inline Outcome judge(Family family, double x, const Column* known, Py_ssize_t row) noexcept nogil:
    if family.support == INTERVALS:
        return CONVERGED
    if fabs(x) == INFINITY:
        return INFINITE
    if family.support == POSITIVE_LINE and x <= 0:
        return NOT_POSITIVE
    if family.support == COUNTS:
        if x < 0:
            return NEGATIVE
        if x > MAX_COUNT:
            return TOO_LARGE
        if not is_count(x):
            return FRACTIONAL
    if family.support == UNIT_LINE and not 0 < x < 1:
        return OUTSIDE_SUPPORT
    if family.n_limits == 0 and family.inner is None:  # the usual case, without two calls
        return OUTSIDE_SUPPORT if family.support == HALF_LINE and x < 0 else CONVERGED
    return CONVERGED if family.least(known, row) <= x <= family.greatest(known, row) else OUTSIDE_SUPPORT
