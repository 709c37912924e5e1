"""Tail probabilities as logarithms, accurate where the probabilities themselves underflow.

SciPy's incomplete gamma function stops its series early at large shapes, and has no logarithm.
"""

from numpy.polynomial.legendre import leggauss

from libc.math cimport INFINITY, M_SQRT1_2, erfc, exp, expm1, fabs, log, log1p, sqrt

from _likecore.numerics.special cimport LOG_SQRT_2PI, deviance, log_gamma, log_gap, stirling_remainder


cdef enum:
    NODES = 32
    MOST_TERMS = 4096


cdef double[NODES] GAUSS_NODES = (1 + leggauss(NODES)[0]) / 2
cdef double[NODES] GAUSS_WEIGHTS = leggauss(NODES)[1] / 2
# Euler's constant, then zeta(k) / k: the series of log_gamma(1 + z), with alternating signs.
cdef double[8] LOG_GAMMA_SERIES = [
    0.5772156649015329, 0.8224670334241132, 0.40068563438653143, 0.27058080842778454,
    0.20738555102867398, 0.1695571769974082, 0.1440498967688461, 0.12550966952474304,
]


cdef inline double log_normal_tail(double z) noexcept nogil:
    if z < 37:
        return log(0.5 * erfc(z * M_SQRT1_2))
    cdef double u = 1 / (z * z)
    return -0.5 * z * z - log(z) - LOG_SQRT_2PI + log1p(u * (-1 + u * (3 + u * (-15 + u * (105 - 945 * u)))))


cdef Tails normal_tails(double z) noexcept nogil:
    return from_one_tail(log_normal_tail(fabs(z)), z > 0)


cdef double normal_upper_quantile(double mass) noexcept nogil:
    """For a mass in (0, 1/2]: Hastings' approximation, then Halley's method on the log tail."""
    if mass == 0.5:
        return 0
    cdef double target = log(mass), t = sqrt(-2 * target)
    cdef double z = t - (2.515517 + t * (0.802853 + t * 0.010328)) / (
        1 + t * (1.432788 + t * (0.189269 + t * 0.001308))
    )
    for _ in range(2):
        tail = log_normal_tail(z)
        hazard = exp(-0.5 * z * z - LOG_SQRT_2PI - tail)
        step = (tail - target) / hazard
        z += step / (1 + 0.5 * step * (hazard - z))
    return z


cdef double log_lower_gamma_near_zero(double shape, double x, double log_x) noexcept nogil:
    """Every term is of the order of the shape, so the upper tail keeps its digits at tiny shapes."""
    cdef double normaliser = 0, term = 1, series = 0
    if shape < 0.01:
        for k in range(7, -1, -1):
            normaliser = -shape * (LOG_GAMMA_SERIES[k] + normaliser)
    else:
        normaliser = log_gamma(1 + shape)
    for k in range(1, 20):
        term *= -x / k
        series += term / (shape + k)
    return shape * log_x - normaliser + log1p(shape * series)


cdef double gamma_quadrature(double x, double distance, double sign) noexcept nogil:
    """The tail away from the mean, over the log of its variable. A series would need sqrt(shape) terms."""
    cdef double reach = 110 / (distance + sqrt(x) * sqrt(distance * (distance / x) + 110)), total = 0
    for node in range(NODES):
        t = reach * GAUSS_NODES[node]
        growth = expm1(sign * t)
        total += GAUSS_WEIGHTS[node] * exp(-distance * t - x * growth * log_gap(growth, 1 + growth, 1).relative)
    return reach * total


cdef double gamma_series(double shape, double x) noexcept nogil:
    cdef double term = 1, total = 1, k = 1
    while term > 1e-17 * total:
        term *= x / (shape + k)
        total += term
        k += 1
    return total / shape


cdef double gamma_fraction(double shape, double x) noexcept nogil:
    """Legendre's continued fraction, by Lentz's method."""
    cdef double b = x + 1 - shape, c = INFINITY, d = 1 / b, value = d
    for k in range(1, 500):
        a, b = k * (shape - k), b + 2
        d, c = 1 / (b + a * d), b + a / c
        value *= c * d
        if fabs(c * d - 1) < 2e-16:
            break
    return value


cdef Tails gamma_tails(double shape, double x, double log_x, double shortfall) noexcept nogil:
    """At unit scale. x may have underflowed; `shortfall` is shape - x, formed without cancellation."""
    if x == INFINITY:
        return Tails(0, -INFINITY)
    if shape < 1 and x < 1:
        return from_one_tail(log_lower_gamma_near_zero(shape, x, log_x), False)
    cdef bint upper = shortfall < 0
    if shape > 16 and x > 1e-3 * shape:
        front = 0.5 * log(shape) - LOG_SQRT_2PI - stirling_remainder(shape) - deviance(shape, x, shortfall)
    else:
        front = shape * log_x - x - log_gamma(shape)
    if shape >= 100 and fabs(shortfall) < 0.5 * shape:
        rest = gamma_quadrature(x, fabs(shortfall), 1 if upper else -1)
    else:
        rest = gamma_fraction(shape, x) if upper else gamma_series(shape, x)
    return from_one_tail(front + log(rest), upper)


cdef inline double growth_at(Recurrence ratio, double j) noexcept nogil:
    if ratio.last == INFINITY:
        return (ratio.base + j * ratio.step) * ratio.factor / (j + 1)
    return (ratio.base + j * ratio.step) * (ratio.last - j) / (
        (j + 1) * (ratio.factor + (ratio.last - 1 - j) * ratio.step)
    )


cdef double relative_tail(double count, double log_mass, Recurrence ratio, bint upper) noexcept nogil:
    """The tail over P(count); 0 if it needs too many terms."""
    # Terms that have died away can rise again towards the end of a U shape.
    cdef bint may_rise = ratio.last < INFINITY and ratio.step > (ratio.factor if upper else ratio.base)
    cdef double term = 1, total = 0 if upper else 1, recent = 0
    for steps in range(1, MOST_TERMS):
        if count == (ratio.last if upper else 0) or (term <= 1e-19 * (total + recent) and not may_rise):
            return total + recent
        term = term * growth_at(ratio, count) if upper else term / growth_at(ratio, count - 1)
        count += 1 if upper else -1
        if steps % 64 == 0 and log_mass > -1000:  # the ratio's rounding is the same at each step, so it builds up
            term, total, recent = exp(ratio.log_mass(count, ratio.arguments) - log_mass), total + recent, 0
        recent += term
    return 0


cdef bint recurrent_tails(double count, double mean, Recurrence ratio, Tails* out) noexcept nogil:
    """False where the tail is too long, or out of range."""
    cdef bint upper = count + 0.5 > mean
    cdef double log_mass = ratio.log_mass(count, ratio.arguments)
    for _ in range(2):
        relative = relative_tail(count, log_mass, ratio, upper) if log_mass > -INFINITY else 0
        if not 1e-300 < relative < INFINITY:
            return False
        out[0] = from_one_tail(log_mass + log(relative), upper)
        if min(out.lower, out.upper) == (out.upper if upper else out.lower) or min(out.lower, out.upper) > -1:
            return True
        upper = not upper  # the other tail is the small one after all
    return True
