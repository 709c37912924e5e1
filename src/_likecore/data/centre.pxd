"""A sample's mean and spread, whatever its units and offset."""

from libc.math cimport INFINITY, fabs, ilogb, ldexp, sqrt

from _likecore.data.sample cimport Sample
from _likecore.numerics cimport simd


cdef struct Centre:
    double mean
    double residual  # the exact mean minus `mean`
    double spread  # the root mean square about the exact mean


cdef inline Centre find_centre(const Sample* sample) noexcept nogil:
    if sample.low == sample.high:
        return Centre(sample.low, 0, 0)
    cdef double largest = max(fabs(sample.low), fabs(sample.high)), factor = 1
    if not 1e-100 < largest < 1e100:  # squares would leave the range of a double
        factor = ldexp(1, min(-ilogb(largest), 1000))
    cdef double guess = sample.sum / sample.nobs if fabs(sample.sum) < INFINITY else 0
    cdef double mean = 0, drift = 0, variance = 0, residual = 0
    cdef double sums[2]
    for _ in range(4):
        simd.kernels.deviation_sums(sample.x, sample.weight, sample.rows, guess, factor, sums)
        drift = sums[0] / sample.nobs
        variance = sums[1] / sample.nobs - drift * drift
        mean = guess + drift / factor
        residual = (guess - mean) + drift / factor
        if drift * drift <= 1e-6 * variance or mean == guess:
            break
        guess = mean
    return Centre(mean, residual, sqrt(variance) / factor)
