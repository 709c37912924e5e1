"""Arithmetic on counts that several families and samplers share."""

from libc.math cimport INFINITY, fma, log, log1p, sqrt

from _likecore.numerics.special cimport deviance, factorial_remainder


cdef enum:
    SMALL_COUNTS = 64  # below this, a difference of log-factorials errs by less than 1e-13


cdef inline double poisson_logpmf(double count, double mean) noexcept nogil:
    """For a whole count >= 0."""
    return 0 - deviance(count, mean, count - mean) - factorial_remainder(count)


cdef inline double choice_remainder(double count, double trials) noexcept nogil:
    """What log(trials choose count) adds to its x log(x) terms."""
    return factorial_remainder(trials) - factorial_remainder(count) - factorial_remainder(trials - count)


cdef inline double binomial_logpmf(double count, double trials, double p) noexcept nogil:
    """For a whole count in [0, trials]."""
    if count == 0:
        return trials * log1p(-p) + 0.0 if trials > 0 else 0
    if count == trials:
        return trials * log(p)
    if p == 0 or p == 1:
        return -INFINITY
    cdef double difference = fma(-trials, p, count)
    return (
        choice_remainder(count, trials)
        - deviance(count, trials * p, difference)
        - deviance(trials - count, trials * (1 - p), -difference)
    )


cdef inline double proportion(double successes, double failures) noexcept nogil:
    """Kept below 1 by any failure, however many the successes."""
    return min(successes / (successes + failures), 1 - 1.1102230246251565e-16) if failures > 0 else 1


cdef inline double overdispersion(double squares, double expected, Py_ssize_t rows) noexcept nogil:
    """squares - expected, or 0 where that is negative or only the rounding of sums over `rows`."""
    return squares - expected if squares - expected > 2.2e-16 * (8 + sqrt(rows)) * expected else 0


cdef inline void accumulate_tails(double* mass, Py_ssize_t length) noexcept nogil:
    """Turns mass[j], the weight of the count j + 1, into the weight of all counts above j."""
    cdef double above = 0
    for j in range(length - 1, -1, -1):
        above += mass[j]
        mass[j] = above
