from libc.math cimport ceil, lgamma, log, log1p, tgamma


cdef enum:
    ASYMPTOTIC = 10  # from here, eight terms of Stirling's series reach double precision
    TERMS = 8


# B(2k) / (2k (2k - 1)), the coefficient of z**(1 - 2k).
cdef double[TERMS] SERIES = [
    1.0 / 12, -1.0 / 360, 1.0 / 1260, -1.0 / 1680, 1.0 / 1188, -691.0 / 360360, 1.0 / 156, -3617.0 / 122400,
]


cdef inline Curve stirling_series(double inverse) noexcept nogil:
    """The Stirling remainder of 1 / inverse, and its derivatives with respect to `inverse`."""
    cdef double square = inverse * inverse, value = 0, slope = 0, curvature = 0
    for k in range(TERMS - 1, 0, -1):
        value = value * square + SERIES[k]
        slope = slope * square + SERIES[k] * (2 * k + 1)
        curvature = curvature * square + SERIES[k] * (2 * k + 1) * (2 * k)
    return Curve(inverse * (SERIES[0] + square * value), SERIES[0] + square * slope, inverse * curvature)


cdef double log_gamma(double z) noexcept nogil:
    """For z > 0. C's lgamma writes a global, so threads cannot share it."""
    if z < 1:
        return log(tgamma(z + 1)) - log(z)
    if z < ASYMPTOTIC:
        return log(tgamma(z))
    return (z - 0.5) * log(z) - z + LOG_SQRT_2PI + stirling_series(1 / z).value


cdef double stirling_remainder(double z) noexcept nogil:
    """log_gamma(z) - (z - 1/2) log(z) + z - log(sqrt(2 pi)), for z in (0, inf]."""
    if z >= ASYMPTOTIC:
        return stirling_series(1 / z).value
    cdef int shift = <int>ceil(ASYMPTOTIC - z)
    cdef double shifted = z + shift, powers = 1, product = 1
    for j in range(1, shift):
        powers *= shifted
        product *= z + j
    return (z + 0.5) * log_ratio(shifted, z) + log(powers / product) - shift + stirling_series(1 / shifted).value


cdef Curve stirling_slopes(double z) noexcept nogil:
    """z and z**2 times the first two derivatives of the Stirling remainder. `value` is not set."""
    cdef int shift = <int>ceil(ASYMPTOTIC - z) if z < ASYMPTOTIC else 0
    cdef double inverse = 1 / (z + shift)
    cdef Curve far = stirling_series(inverse)
    cdef double slope = -inverse * far.slope, curvature = inverse * (2 * far.slope + inverse * far.curvature)
    if shift == 0:
        return Curve(0, slope, curvature)
    # Sums of 1 / (z + j) and of its square follow from the derivatives of one product.
    cdef double product = 1, first = 0, second = 0
    for j in range(1, shift):
        second = second * (z + j) + 2 * first
        first = first * (z + j) + product
        product *= z + j
    first /= product
    second = first * first - second / product
    return Curve(
        0,
        z * (inverse * (slope - 0.5) + log_ratio(z + shift, z) - first) - 0.5,
        z * (z * (inverse * (1 + inverse * (curvature + 0.5)) + second) - 1) + 0.5,
    )


cdef Curve log_gamma_curve(double z) noexcept nogil:
    """Log-gamma, digamma and trigamma."""
    cdef Curve slopes = stirling_slopes(z)
    return Curve(log_gamma(z), log(z) + (slopes.slope - 0.5) / z, (1 + (slopes.curvature + 0.5) / z) / z)


cdef Curve remainder_by_inverse(double z, int order) noexcept nogil:
    """The Stirling remainder, and its derivatives with respect to 1 / z."""
    if z >= ASYMPTOTIC:
        return stirling_series(1 / z)
    if order == 0:
        return Curve(stirling_remainder(z), 0, 0)
    cdef Curve slopes = stirling_slopes(z)
    return Curve(stirling_remainder(z), -z * slopes.slope, z * z * (2 * slopes.slope + slopes.curvature))


cdef Curve rising_from(Curve near, double count, double base, double step, int order) noexcept nogil:
    """`rising_remainder`, given `remainder_by_inverse` at z, which many counts can share."""
    if count == 0:
        return Curve(0, 0, 0)
    cdef double z = base / step, top = base + count * step, shrink = base / top, square = shrink * shrink
    cdef Curve far = remainder_by_inverse(z + count, order)
    cdef double growth = log1p(count / z) if count < z else log_ratio(top, base)
    return Curve(
        far.value - near.value - 0.5 * growth,
        far.slope * square - near.slope - 0.5 * count * shrink,
        square * (square * far.curvature + count * (0.5 * count - 2 * shrink * far.slope)) - near.curvature,
    )


cdef void fill_tables() noexcept:
    for count in range(1, TABULATED):
        LOG_FACTORIAL[count] = lgamma(count + 1)  # safe here: imports hold a lock
        FACTORIAL_REMAINDER[count] = LOG_SQRT_2PI + 0.5 * log(count) + stirling_remainder(count)


fill_tables()
