from libc.math cimport INFINITY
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


cdef inline double count_events(const Sample* sample) noexcept nogil:
    return sample.nobs if sample.event == NULL else simd.kernels.dot(sample.event, sample.weight, sample.rows)


cdef inline double sum_over_events(const Sample* sample, const double* values) noexcept nogil:
    if sample.event == NULL or sample.weight == NULL:
        return simd.kernels.dot(values, sample.weight if sample.event == NULL else sample.event, sample.rows)
    return simd.kernels.triple_dot(values, sample.event, sample.weight, sample.rows)


cdef inline bint split_lifetimes(Sample* sample, double* times, double* events) noexcept nogil:
    """Turns intervals into times and events. False, with the sample unchanged, unless they are a plain life test.

    That has only exact and right-censored times, all positive, and an event before the last time.
    """
    cdef simd.IntervalScan intervals
    cdef simd.Scan scan
    simd.kernels.scan_intervals(sample.x, sample.rows, &intervals)
    if intervals.first_end < INFINITY:
        return False
    simd.kernels.split_intervals(sample.x, sample.rows, times, events)
    simd.kernels.scan(times, sample.weight, sample.rows, &scan)
    if not (scan.low > 0 and intervals.low < scan.high):
        return False
    sample.x, sample.event, sample.low, sample.high, sample.sum = times, events, scan.low, scan.high, scan.sum
    return True


cdef inline void to_doubles(const int64_t* x, Py_ssize_t rows, double* out) noexcept nogil:
    if not simd.kernels.convert_counts(x, rows, out):
        for row in range(rows):
            # 2**53 + 1 must not round down to a legal count.
            out[row] = MAX_COUNT + 2 if x[row] == (<int64_t>1 << 53) + 1 else <double>x[row]
