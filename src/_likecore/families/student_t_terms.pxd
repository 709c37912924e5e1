"""Student's log-density and log tail. Derivatives are formed in tau = 1 / df, where nothing cancels near the normal."""

from libc.math cimport INFINITY, exp, fabs, log, log1p

from _likecore.families.incomplete_beta cimport log_beta_fraction_terms
from _likecore.model.interface cimport BLOCK, Column, Pair, Terms, at
from _likecore.numerics cimport simd
from _likecore.numerics.special cimport LOG_SQRT_2PI, Curve, LogGap, log_gap, rising_remainder
from _likecore.numerics.tails cimport normal_tails


cdef inline Curve log_ratio_curve(double u) noexcept nogil:
    """log1p(u) / u, and two derivatives."""
    cdef LogGap gap = log_gap(u, 1 + u, 1)
    if u < 1e-3:
        return Curve(gap.ratio, gap.ratio_slope, 2.0 / 3 - u * (1.5 - u * (2.4 - u * (10.0 / 3))))
    return Curve(gap.ratio, gap.ratio_slope, -(1 / ((1 + u) * (1 + u)) + 2 * gap.ratio_slope) / u)


cdef inline Curve normaliser_of(double tau, int order) noexcept nogil:
    cdef Curve rising = rising_remainder(0.5, 1, 2 * tau, order), ratio = log_ratio_curve(tau)
    return Curve(
        rising.value + 0.5 * (log1p(tau) + ratio.value - 1) - LOG_SQRT_2PI,
        2 * rising.slope + 0.5 * (1 / (1 + tau) + ratio.slope),
        4 * rising.curvature + 0.5 * (ratio.curvature - 1 / ((1 + tau) * (1 + tau))),
    )


cdef inline double fall_at(double z, double tau) noexcept nogil:
    """How far the log-density is below its peak."""
    cdef double u = tau * z * z
    if u < 1e-16 or tau == 0:
        return 0.5 * z * z * (1 + tau)
    return 0.5 * (1 + tau) / tau * (log1p(u) if u < INFINITY else log(tau) + 2 * log(fabs(z)))


cdef inline void put_slopes(
    Terms out, Py_ssize_t row, double z, double tau, double sigma, Curve normaliser
) noexcept nogil:
    cdef double square = z * z, shrink = 1 / (1 + tau * square), pull = (1 + tau) * shrink
    cdef Curve ratio = log_ratio_curve(tau * square)
    cdef double slope = normaliser.slope - 0.5 * square * (ratio.value + (1 + tau) * square * ratio.slope)
    cdef double curvature = normaliser.curvature - square * square * (
        ratio.slope + 0.5 * (1 + tau) * square * ratio.curvature
    )
    cdef double cross = -tau * tau * (1 - square) * shrink * shrink * z / sigma
    cdef double[9] terms = [
        -tau * tau * slope, pull * z / sigma, (pull * square - 1) / sigma,
        tau * tau * tau * (2 * slope + tau * curvature),
        cross, pull * (1 - 2 * shrink) / sigma / sigma,
        cross * z, -2 * pull * shrink * z / sigma / sigma, (1 - pull * square * (1 + 2 * shrink)) / sigma / sigma,
    ]
    for index in range(9):
        out.data[(1 + index) * out.stride + row] = terms[index]


cdef inline void put_heavy_rows(
    const double* x, Py_ssize_t rows, Column mu, double tau, double sigma, int order, Terms out, char* unusual
) noexcept nogil:
    """The textbook form, in loops that vectorise. It loses as many digits as df has, and overflows where `unusual`."""
    cdef double z[BLOCK]
    cdef double logs[BLOCK]
    cdef double shrinks[BLOCK]
    cdef simd.Operand operand = simd.Operand(&logs[0], -1)
    cdef Curve normaliser = normaliser_of(tau, order)
    cdef double peak = normaliser.value - log(sigma), power = 0.5 * (1 + tau) / tau, inverse = 1 / sigma
    cdef double slope = -tau * tau * normaliser.slope
    cdef double curvature = tau * tau * tau * (2 * normaliser.slope + tau * normaliser.curvature)
    cdef double* value = out.data
    cdef Py_ssize_t stride = out.stride
    for row in range(rows):
        z[row] = (x[row] - at(mu, row)) * inverse
        logs[row] = tau * z[row] * z[row]
        shrinks[row] = 1 / (1 + logs[row])
    for row in range(rows):
        unusual[row] = not fabs(z[row]) < 1e48
    for row in range(rows, (rows + 7) // 8 * 8):
        logs[row] = 0
    simd.kernels.apply(simd.LOG1P, operand, operand, operand, rows, logs)
    for row in range(rows):
        value[row] = peak - (power * logs[row] if tau > 0 else 0.5 * z[row] * z[row])
    if order == 0:
        return
    for row in range(rows):
        share, pull = tau * z[row] * z[row] * shrinks[row], (1 + tau) * shrinks[row]
        value[stride + row] = slope + 0.5 * ((1 + tau) * share - logs[row])
        value[4 * stride + row] = curvature + 0.5 * tau * share * (share - tau * (1 + shrinks[row]))
        value[9 * stride + row] = (1 - pull * z[row] * z[row] * (1 + 2 * shrinks[row])) * inverse * inverse
    for row in range(rows):
        pull = (1 + tau) * shrinks[row] * inverse
        value[2 * stride + row] = pull * z[row]
        value[3 * stride + row] = pull * z[row] * z[row] - inverse
        value[6 * stride + row] = pull * (1 - 2 * shrinks[row]) * inverse
    for row in range(rows):
        cross = -tau * tau * inverse * (1 - z[row] * z[row]) * shrinks[row] * shrinks[row] * z[row]
        value[5 * stride + row], value[7 * stride + row] = cross, cross * z[row]
        value[8 * stride + row] = -2 * (1 + tau) * inverse * inverse * shrinks[row] * shrinks[row] * z[row]


cdef inline Curve tail_near_normal(double z, double tau) noexcept nogil:
    """log P(T > z) and its derivatives in df, by Fisher's (1925) series in tau, for a small tau z**4."""
    cdef double s = z * z, normal = normal_tails(z).upper, front = z * exp(-s / 2 - LOG_SQRT_2PI - normal)
    cdef double c1 = (s + 1) / 4, c2 = (((3 * s - 7) * s - 5) * s - 3) / 96
    cdef double c3 = (((((s - 11) * s + 14) * s + 6) * s - 3) * s - 15) / 384
    cdef double c4 = (((((((15 * s - 375) * s + 2225) * s - 2141) * s - 939) * s - 213) * s + 915) * s + 945) / 92160
    cdef double excess = front * tau * (c1 + tau * (c2 + tau * (c3 + tau * c4)))
    cdef double slope = front * (c1 + tau * (2 * c2 + tau * (3 * c3 + 4 * tau * c4))) / (1 + excess)
    cdef double curvature = front * (2 * c2 + tau * (6 * c3 + 12 * tau * c4)) / (1 + excess) - slope * slope
    return Curve(normal + log1p(excess), -tau * tau * slope, tau * tau * tau * (2 * slope + tau * curvature))


cdef inline Curve tail_by_fraction(double z, double tau, Curve normaliser) noexcept nogil:
    """log P(T > z) for z >= 0, and its derivatives in df with z / sqrt(df) held fixed."""
    cdef double u = tau * z * z, front = normaliser.value - fall_at(z, tau) + log(z)
    cdef double slope = -tau * tau * normaliser.slope - 0.5 * log1p(u)
    cdef double curvature = tau * tau * tau * (2 * normaliser.slope + tau * normaliser.curvature)
    cdef Pair fraction
    if u * (1 / tau + 2) >= 3:
        fraction = log_beta_fraction_terms(0.5 / tau, 0.5, 1 / (1 + u))
        return Curve(
            front + log(tau) - fraction.value, slope - (tau + fraction.d0) / 2,
            curvature + tau * tau / 2 - fraction.d00 / 4,
        )
    fraction = log_beta_fraction_terms(0.5, 0.5 / tau, u / (1 + u))
    cdef double central = exp(front - fraction.value)
    slope, curvature = slope + (tau - fraction.d1) / 2, curvature - tau * tau / 2 - fraction.d11 / 4
    odds = central / (0.5 - central)
    return Curve(log(0.5 - central), -odds * slope, -odds * (curvature + (1 + odds) * slope * slope))
