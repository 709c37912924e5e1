"""Samples whose rows are exact or right-censored."""

from _likecore.data.sample cimport Sample
from _likecore.numerics cimport simd


cdef inline double count_events(const Sample* sample) noexcept nogil:
    return sample.nobs if sample.event == NULL else simd.kernels.dot(sample.event, sample.weight, sample.rows)


cdef inline double sum_over_events(const Sample* sample, const double* values) noexcept nogil:
    if sample.event == NULL or sample.weight == NULL:
        return simd.kernels.dot(values, sample.weight if sample.event == NULL else sample.event, sample.rows)
    return simd.kernels.triple_dot(values, sample.event, sample.weight, sample.rows)


cdef inline bint split_lifetimes(Sample* sample, double* times, double* events, double least) noexcept nogil:
    """Turns intervals into times and events. False, with the sample unchanged, unless they are a plain life test.

    That has only exact and right-censored times, all above `least`, and an event before the last time.
    """
    cdef simd.Scan scan
    cdef double first_event = simd.kernels.split_lifetimes(sample.x, sample.rows, times, events)
    simd.kernels.scan(times, sample.weight, sample.rows, &scan)
    if not (scan.low > least and first_event < scan.high):
        return False
    sample.x, sample.event, sample.low, sample.high, sample.sum = times, events, scan.low, scan.high, scan.sum
    return True
