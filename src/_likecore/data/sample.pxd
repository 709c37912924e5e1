from libc.stdint cimport int64_t

from _likecore.base.columns cimport Column
from _likecore.numerics cimport simd
from _likecore.numerics.special cimport MAX_COUNT


cdef struct RawRows:
    # One sample as the user holds it.
    Py_ssize_t rows
    const void* x
    bint integers  # int64 rather than double
    const double* weight  # or NULL
    const Column* known
    bint open_ended  # the last row stands for its count or more


cdef struct Sample:
    # Valid rows with positive weights.
    Py_ssize_t rows
    const double* x
    const double* weight  # NULL when all are 1
    const double* event  # NULL, or 0 where x is right-censored and 1 elsewhere. Only for hints that take events
    const Column* known
    bint has_shared_known  # those columns are the same for every sample of the batch
    double nobs  # the sum of the weights
    double size  # what a fit reports: `nobs`, unless `reduce` counts otherwise
    double low, high, sum  # of a univariate sample
    double open_from  # counts from here up form one class; infinite if none do
    double open_weight  # if positive, the last row is that class
    const volatile bint* interrupted  # for long searches to check
    void* interrupt  # the Interrupt that holds that flag
    void* statistics  # from the hints' `allocate`, for their `reduce` to fill


cdef inline double weight_of(const Sample* sample, Py_ssize_t row) noexcept nogil:
    return sample.weight[row] if sample.weight != NULL else 1


cdef inline void to_doubles(const int64_t* x, Py_ssize_t rows, double* out) noexcept nogil:
    if not simd.kernels.convert_counts(x, rows, out):
        for row in range(rows):
            # 2**53 + 1 must not round down to a legal count.
            out[row] = MAX_COUNT + 2 if x[row] == (<int64_t>1 << 53) + 1 else <double>x[row]
