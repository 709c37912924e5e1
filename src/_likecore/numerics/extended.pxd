"""Numbers held as the sum of two doubles, for about 32 digits."""

from libc.math cimport fma, rint


cdef struct Extended:
    double high, low


cdef inline Extended exact_sum(double a, double b) noexcept nogil:
    cdef double total = a + b, taken = total - a
    return Extended(total, (a - (total - taken)) + (b - taken))


cdef inline Extended exact_product(double a, double b) noexcept nogil:
    return Extended(a * b, fma(a, b, -(a * b)))


cdef inline Extended plus(Extended a, Extended b) noexcept nogil:
    cdef Extended total = exact_sum(a.high, b.high)
    return exact_sum(total.high, total.low + (a.low + b.low))


cdef inline Extended times(Extended a, Extended b) noexcept nogil:
    cdef double product = a.high * b.high
    return Extended(product, fma(a.high, b.high, -product) + (a.high * b.low + a.low * b.high))


cdef inline Extended extended_exp(double x, int* exponent) noexcept nogil:
    """exp(x) / 2**exponent, for |x| < 1000, by Taylor's series."""
    cdef double octaves = rint(x * 1.4426950408889634)
    cdef Extended log_of_2 = Extended(0.6931471805599453, 2.3190468138462996e-17), total = Extended(1, 0)
    cdef Extended rest = plus(Extended(x, 0), times(Extended(-octaves, 0), log_of_2))
    for k in range(22, 0, -1):
        total = times(total, rest)
        quotient = total.high / k
        total = plus(Extended(1, 0), Extended(quotient, (fma(-quotient, k, total.high) + total.low) / k))
    exponent[0] = <int>octaves
    return total
