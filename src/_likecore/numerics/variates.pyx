"""Single random variates.

NumPy supplies the continuous ones. Its Poisson and binomial samplers subtract large log-gammas and
drift at large means, so those are Hormann's (1993) transformed rejection on our own log-probabilities.
"""

from libc.math cimport INFINITY, exp, fabs, floor, fma, log, log1p, sqrt

from _likecore.numerics.counts cimport binomial_logpmf, poisson_logpmf


cdef extern from "numpy/random/distributions.h" nogil:
    double random_standard_normal(bitgen_t*)
    double random_standard_exponential(bitgen_t*)
    double random_standard_gamma(bitgen_t*, double)


cdef inline double uniform(bitgen_t* bits) noexcept nogil:
    return bits.next_double(bits.state)


cdef double draw_normal(bitgen_t* bits) noexcept nogil:
    return random_standard_normal(bits)


cdef double draw_exponential(bitgen_t* bits) noexcept nogil:
    return random_standard_exponential(bits)


cdef double draw_gamma(bitgen_t* bits, double shape) noexcept nogil:
    if shape < 1e10:
        return random_standard_gamma(bits, shape)
    # NumPy's rejection test errs by shape * 1e-16; the Wilson-Hilferty cube errs by under 1 / shape.
    cdef double t = draw_normal(bits) / (3 * sqrt(shape)) - 1 / (9 * shape)
    return shape + shape * (t * (3 + t * (3 + t)))


cdef double draw_log_gamma(bitgen_t* bits, double shape) noexcept nogil:
    cdef double lifted = log(draw_gamma(bits, shape + 1))
    return lifted - draw_exponential(bits) / shape


cdef double draw_beta(bitgen_t* bits, double a, double b, double* complement) noexcept nogil:
    """Also gives 1 minus the variate, which a subtraction would lose near 1."""
    cdef double first, second
    if a > 1 and b > 1:
        first = 0.5 * draw_gamma(bits, a)  # halves, whose sum cannot overflow
        second = 0.5 * draw_gamma(bits, b)
    else:  # gamma variates of a small shape underflow
        first = draw_log_gamma(bits, a)
        second = draw_log_gamma(bits, b)
        if first == second == -INFINITY:  # in the limit, the variate is 1 with probability a / (a + b)
            first, second = (0.0, second) if uniform(bits) * (1 + b / a) < 1 else (first, 0.0)
        first, second = (1.0, exp(second - first)) if first > second else (exp(first - second), 1.0)
    complement[0] = second / (first + second)
    return first / (first + second)


cdef inline double search_up(
    bitgen_t* bits, double at_zero, double growth, double decline, double last
) noexcept nogil:
    """Inversion, where P(k + 1) / P(k) = (growth - k * decline) / (k + 1)."""
    cdef double count
    while True:
        count, mass, left = 0, at_zero, uniform(bits)
        while left >= mass and count < last:
            left -= mass
            mass *= (growth - count * decline) / (count + 1)
            count += 1
        if left < mass:  # otherwise rounding has left the uniform beyond the whole mass
            return count


cdef double draw_poisson(bitgen_t* bits, double mean) noexcept nogil:
    if not mean < INFINITY:  # rejection would never end
        return mean
    if mean < 10:
        return search_up(bits, exp(-mean), mean, 0, 100)
    cdef double b = 0.931 + 2.53 * sqrt(mean), a = -0.059 + 0.02483 * b
    cdef double squeeze = 0.9277 - 3.6224 / (b - 2), height = 1.1239 + 1.1328 / (b - 3.4)
    cdef double whole = floor(mean)
    while True:
        u = uniform(bits) - 0.5
        v = uniform(bits)
        margin = 0.5 - fabs(u)
        if margin < 0.013 and v >= margin:
            continue
        # The whole part is added last, since a large mean would absorb the fraction.
        count = whole + floor((2 * a / margin + b) * u + (mean - whole) + 0.43)
        if margin >= 0.07 and v <= squeeze:
            return count
        if count >= 0 and log(v * height / (a / (margin * margin) + b)) <= poisson_logpmf(count, mean):
            return count


cdef double draw_binomial(bitgen_t* bits, double trials, double p) noexcept nogil:
    if not trials * p < INFINITY:
        return trials * p
    if p > 0.5:
        return trials - draw_binomial(bits, trials, 1 - p)
    cdef double odds = p / (1 - p)
    if trials * p < 10:
        return search_up(bits, exp(trials * log1p(-p)), trials * odds, odds, min(trials, 100))
    cdef double spread = sqrt(trials * p * (1 - p))
    cdef double b = 1.15 + 2.53 * spread, a = -0.0873 + 0.0248 * b + 0.01 * p
    cdef double squeeze = 0.92 - 4.2 / b, height = (2.83 + 5.1 / b) * spread
    cdef double whole = floor(trials * p), fraction = fma(trials, p, -whole)
    while True:
        u = uniform(bits) - 0.5
        v = uniform(bits)
        margin = 0.5 - fabs(u)
        count = whole + floor((2 * a / margin + b) * u + fraction + 0.5)
        if not 0 <= count <= trials:
            continue
        if margin >= 0.07 and v <= squeeze:
            return count
        if log(v * height / (a / (margin * margin) + b)) <= (
            binomial_logpmf(count, trials, p) - binomial_logpmf(floor((trials + 1) * p), trials, p)
        ):
            return count
