"""Multinomial coefficients and log-probabilities, for whole counts >= 0 that add up to `total`."""

from libc.math cimport fma, log, log1p

from _likecore.numerics.special cimport LOG_FACTORIAL, TABULATED, deviance, factorial_remainder


cdef double log_coefficient(const double* counts, Py_ssize_t cells, double total) noexcept nogil:
    if total < TABULATED:
        value = LOG_FACTORIAL[<int>total]
        for cell in range(cells):
            value -= LOG_FACTORIAL[<int>counts[cell]]
        if 32 * value >= LOG_FACTORIAL[<int>total]:  # otherwise one cell holds nearly all, and they cancel
            return value
    value = factorial_remainder(total)
    for cell in range(cells):
        count = counts[cell]
        if count > 0:
            value += count * (
                log(total / count) if 2 * count < total else log1p((total - count) / count)
            ) - factorial_remainder(count)
    return value


cdef double multinomial_logpmf(const double* counts, const double* p, Py_ssize_t cells, double total) noexcept nogil:
    cdef double remainders = factorial_remainder(total), deviances = 0
    for cell in range(cells):
        remainders -= factorial_remainder(counts[cell])
        deviances += deviance(counts[cell], total * p[cell], fma(-total, p[cell], counts[cell]))
    return remainders - deviances
