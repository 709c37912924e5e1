"""The continued fraction F in I_x(a, b) = x**a (1 - x)**b / (a B(a, b) F), for x below (a + 1) / (a + b + 2).

Derivatives in a and b are carried through the recurrence itself.
"""

from libc.math cimport fabs, log, log1p, sqrt

from _likecore.numerics.special cimport stirling_remainder, stirling_slopes


cdef inline double numerator(double a, double b, double x, int n) noexcept nogil:
    cdef int m = n // 2
    return (-(a + m) * (a + b + m) if n % 2 else m * (b - m)) * x / ((a + (n - 1)) * (a + n))


cdef int converge(double a, double b, double x, double* value) noexcept nogil:
    """Lentz's method. Returns the number of terms."""
    cdef double c = 1, d = 0
    cdef int settled = 0
    value[0] = 1
    for n in range(1, 1000):
        term = numerator(a, b, x, n)
        d, c = 1 / (1 + term * d), 1 + term / c
        value[0] *= c * d
        settled = settled + 1 if fabs(c * d - 1) < 3e-16 else 0
        if settled == 2:
            break
    return n


cdef double beta_fraction(double a, double b, double x) noexcept nogil:
    cdef double value
    converge(a, b, x, &value)
    return value


cdef double contracted_fraction(double a, double b, double x, double complement, double shortfall) noexcept nogil:
    """a F, two terms at a time (DiDonato and Morris 1992). From a - (a + b) x, it does not cancel near x = 1."""
    cdef double value = a * (shortfall + 1) / (a + 1), c = value, d = 0
    for m in range(1, 1000):
        k = a + (2 * m - 1)
        even = m * ((b - m) * x / k)
        top = (a + (m - 1)) / k * ((a + b + (m - 1)) * x) * even
        bottom = m + even + (a + m) / (k + 2) * (shortfall + 1 + m * (1 + complement))
        d, c = 1 / (bottom + top * d), bottom + top / c
        value *= c * d
        if fabs(c * d - 1) < 3e-16:
            break
    return value


cdef double log_rising(double z, double a, double x) noexcept nogil:
    """log(x**a Gamma(z + a) / Gamma(z)) for z >= 1 > a, with an error in proportion to a. x and z may offset."""
    cdef double far = z + 10, log_product = log(x * (far + a)) if x > 1e-300 else log(x) + log(far + a)
    cdef double total = (far - 0.5) * log1p(a / far) + a * (log_product - 1)
    for j in range(10):
        total -= log1p(a / (z + j))
    if a > 0.01:
        return total + (stirling_remainder(far + a) - stirling_remainder(far))
    for j in range(-1, 2, 2):  # that difference as an integral, by Gauss's rule
        node = far + a * (0.5 + j * sqrt(1.0 / 12))
        total += 0.5 * a * stirling_slopes(node).slope / node
    return total


cdef double log_beta_series(double a, double b, double x) noexcept nogil:
    """log I for a < 1. Every term is of the order of a, so that 1 - I keeps its digits."""
    cdef double term = 1, series = 0
    for k in range(1, 200):
        term *= (k - b) * x / k
        series += term / (a + k)
        if fabs(term) <= 1e-17 * fabs(series):
            break
    return log_rising(1 + b, a, x) - log_rising(1, a, 1) - log1p(a / b) + log1p(a * series)


cdef inline Pair linear(double value, double slope_a, double slope_b) noexcept nogil:
    return Pair(value, slope_a, slope_b, 0, 0, 0)


cdef inline Pair product(Pair p, Pair q) noexcept nogil:
    return Pair(
        p.value * q.value, p.d0 * q.value + p.value * q.d0, p.d1 * q.value + p.value * q.d1,
        p.d00 * q.value + 2 * p.d0 * q.d0 + p.value * q.d00,
        p.d01 * q.value + p.d0 * q.d1 + p.d1 * q.d0 + p.value * q.d01,
        p.d11 * q.value + 2 * p.d1 * q.d1 + p.value * q.d11,
    )


cdef inline Pair composed(Pair p, double value, double slope, double curvature) noexcept nogil:
    return Pair(
        value, slope * p.d0, slope * p.d1, slope * p.d00 + curvature * p.d0 * p.d0,
        slope * p.d01 + curvature * p.d0 * p.d1, slope * p.d11 + curvature * p.d1 * p.d1,
    )


cdef Pair log_beta_fraction_terms(double a, double b, double x) noexcept nogil:
    cdef double unused
    # A whole b ends the fraction early, but not its derivative.
    cdef int terms = max(converge(a, b, x, &unused), converge(a, b + 0.37, x, &unused)) + 8
    cdef Pair rest = linear(1, 0, 0), top
    for n in range(terms, 0, -1):
        m = n // 2
        top = product(
            linear(-x * (a + m), -x, 0), linear(a + b + m, 1, 1)
        ) if n % 2 else linear(x * m * (b - m), 0, x * m)
        rest = product(product(linear(a + (n - 1), 1, 0), linear(a + n, 1, 0)), rest)
        inverse = 1 / rest.value
        rest = product(top, composed(rest, inverse, -inverse * inverse, 2 * inverse * inverse * inverse))
        rest.value += 1
    return composed(rest, log(rest.value), 1 / rest.value, -1 / (rest.value * rest.value))
