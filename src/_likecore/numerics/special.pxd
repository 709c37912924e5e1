"""Log-gamma and logarithm, in forms that leave nothing large to subtract (Loader 2000)."""

from libc.math cimport fabs, log, log1p


cdef extern from *:
    """
    #define LIKECORE_LOG_SQRT_2PI 0.91893853320467274178
    #define LIKECORE_MAX_COUNT 9007199254740992.0
    """
    const double LOG_SQRT_2PI "LIKECORE_LOG_SQRT_2PI"
    const double MAX_COUNT "LIKECORE_MAX_COUNT"  # 2**53: doubles skip whole numbers beyond it


cdef enum:
    TABULATED = 1024


cdef double LOG_FACTORIAL[TABULATED]
cdef double FACTORIAL_REMAINDER[TABULATED]


cdef struct Curve:
    double value, slope, curvature


cdef struct LogGap:
    double ratio, ratio_slope  # log1p(u) / u, and its derivative
    double relative  # (u - log1p(u)) / u
    double scaled  # (u - log1p(u)) / u**2
    double slope  # the derivative of `scaled`


cdef double log_gamma(double z) noexcept nogil
cdef double stirling_remainder(double z) noexcept nogil
cdef Curve stirling_slopes(double z) noexcept nogil
cdef Curve remainder_by_inverse(double z, int order) noexcept nogil
cdef Curve rising_from(Curve near, double count, double base, double step, int order) noexcept nogil
cdef Curve log_gamma_curve(double z) noexcept nogil


cdef inline Curve rising_remainder(double count, double base, double step, int order) noexcept nogil:
    """What log_gamma(z + count) - log_gamma(z) adds to its z log(z) - z terms, at z = base / step.

    The derivatives are with respect to step / base, and stay accurate as that goes to 0.
    """
    if count == 0:
        return Curve(0, 0, 0)
    return rising_from(remainder_by_inverse(base / step, order), count, base, step, order)


cdef inline bint is_count(double x) noexcept nogil:
    # From 2**52 on every double is whole, and below it the cast is safe.
    return x >= 0 and (x == <long long>x if x < 4503599627370496.0 else x - x == 0)


cdef inline double log_ratio(double top, double bottom) noexcept nogil:
    """log(top / bottom), also where the ratio is close to 1 or out of range."""
    cdef double ratio = top / bottom
    if 0.5 < ratio < 2:
        return log1p((top - bottom) / bottom)
    return log(ratio) if 1e-300 < ratio < 1e300 else log(top) - log(bottom)


cdef inline double factorial_remainder(double count) noexcept nogil:
    """log(count!) - count * log(count) + count."""
    if count < TABULATED:
        return FACTORIAL_REMAINDER[<int>count]
    return LOG_SQRT_2PI + 0.5 * log(count) + (1.0 / 12 - 1 / (360 * count * count)) / count


cdef inline double atanh_excess(double square) noexcept nogil:
    """(atanh(v) - v - v**3 / 3) / v**5 from v**2, for |v| <= 0.2."""
    cdef double fourth = square * square
    return (
        1.0 / 5 + fourth * (1.0 / 9 + fourth * (1.0 / 13 + fourth * (1.0 / 17 + fourth * (1.0 / 21 + fourth / 25))))
        + square * (1.0 / 7 + fourth * (1.0 / 11 + fourth * (1.0 / 15 + fourth * (1.0 / 19 + fourth * (1.0 / 23)))))
    )


cdef inline double deviance(double x, double mean, double difference) noexcept nogil:
    """x * log(x / mean) - (x - mean). The caller forms x - mean without cancellation."""
    if x == 0:
        return mean
    cdef double v = 0.5 * difference / (0.5 * x + 0.5 * mean), square = v * v
    if fabs(v) < 0.2:
        return v * (difference + x * (2 * square * (1.0 / 3 + square * atanh_excess(square))))
    v = x / mean
    return x * (log(v) if 1e-300 < v < 1e300 else log(x) - log(mean)) - difference


cdef inline LogGap log_gap(double u, double top, double bottom) noexcept nogil:
    """The gap between u and log1p(u). 1 + u comes as top / bottom, since u may be almost -1."""
    cdef LogGap gap
    if -0.33 < u < 0.5:
        half = 1 / (2 + u)
        v = u * half
        excess = atanh_excess(v * v)
        cubic = 1.0 / 3 + v * v * excess
        gap.scaled = half * (1 - 2 * v * half * cubic)
        gap.relative = u * gap.scaled
        gap.slope = half * (4 * half * half * cubic - 1 / (1 + u))
        gap.ratio, gap.ratio_slope = 1 - gap.relative, -gap.scaled - u * gap.slope
    else:
        gap.ratio = log_ratio(top, bottom) / u
        gap.ratio_slope, gap.relative = (bottom / top - gap.ratio) / u, 1 - gap.ratio
        gap.scaled = gap.relative / u
        gap.slope = (bottom / top - 2 * gap.scaled) / u
    return gap
