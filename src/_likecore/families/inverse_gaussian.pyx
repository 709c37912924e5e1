"""With s = 1 / sqrt(dispersion * x), a = (x / mu - 1) * s and b = a + 2 * s, the density is phi(a) * s / x.

The lower tail is phi(a) * (M(-a) + M(b)) and the upper phi(a) * (M(a) - M(b)), where M is Mills' ratio.
"""

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, M_SQRT1_2, erfc, exp, fabs, hypot, log, sqrt

from _likecore.data.centre cimport Centre, find_centre
from _likecore.families.vectorised cimport Vectorised
from _likecore.model.interface cimport (
    BLOCK, DEGENERATE_SAMPLE, FREE, IN_STEPS, LAST_START, Column, CompleteHints, Pair, Parameters, Peaks, Sample,
    Scratch, Shortcut, Start, Terms, Workspace, at, complement_terms, log_of_nothing, no_maximum, put_pair, set_if_free,
    without_slopes,
)
from _likecore.numerics cimport simd
from _likecore.numerics.special cimport LOG_SQRT_2PI
from _likecore.numerics.variates cimport bitgen_t, draw_normal


cdef enum:
    MU
    DISPERSION


cdef enum:
    TAYLOR_TERMS = 20


cdef struct Statistics:
    Centre centre
    double deviance  # the mean of (x - mean)**2 / (mean**2 * x)
    double mean_log


cdef void expand_mills(double z, int count, double* terms) noexcept nogil:
    """The first coefficients of M(z - t) in powers of t. They are positive, and recur stably only backwards."""
    cdef double ratio = 0
    if z < 2:
        terms[0] = erfc(z * M_SQRT1_2) * exp(0.5 * z * z + LOG_SQRT_2PI) / 2
        terms[1] = 1 - z * terms[0]
        for n in range(2, count):
            terms[n] = (terms[n - 2] - z * terms[n - 1]) / n
        return
    for n in range(count + 10 + <int>(500 / (z * z)), -1, -1):
        ratio = 1 / (z + (n + 1) * ratio)
        if n < count:
            terms[n] = ratio
    for n in range(1, count):
        terms[n] *= terms[n - 1]


cdef inline double mills(double z) noexcept nogil:
    cdef double terms[2]
    expand_mills(z, 2, terms)
    return terms[0]


cdef double mills_difference(double a, double s) noexcept nogil:
    """M(a) - M(a + 2 * s), by a series about the middle where they would cancel."""
    cdef double terms[TAYLOR_TERMS]
    cdef double total = 0
    if s > 0.125 * max(a + s, 2):
        return mills(a) - mills(a + 2 * s)
    expand_mills(a + s, TAYLOR_TERMS, terms)
    for n in range(TAYLOR_TERMS - 1, 0, -2):
        total = terms[n] + s * (s * total)
    return 2 * s * total


cdef class InverseGaussian(Vectorised):
    def __cinit__(self):
        self.use_law("InverseGaussian")
        self.hints, self.needs_moderate_units = InverseGaussianHints(), True

    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        self.summands(x, rows, arguments, order, out)
        for row in range(rows):
            if not 0 < x[row] < INFINITY:
                put_pair(out, row, order, without_slopes(log_of_nothing(x[row])))

    cdef void summands(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        cdef double logs[BLOCK]
        cdef double log_dispersions[BLOCK]
        cdef Column mus = arguments[MU], dispersions = arguments[DISPERSION]
        simd.kernels.log_ratios(x, rows, 1, logs)
        simd.kernels.log_ratios(dispersions.data, rows if dispersions.stride else 1, 1, log_dispersions)
        for row in range(rows):
            by_mu, by_dispersion = 1 / at(mus, row), 1 / at(dispersions, row)
            excess = (x[row] - at(mus, row)) * by_mu
            square, curvature = excess * (by_dispersion / x[row]) * excess, by_dispersion * by_mu * by_mu
            put_pair(out, row, order, Pair(
                -LOG_SQRT_2PI - 0.5 * (log_dispersions[row * dispersions.stride] + 3 * logs[row] + square),
                excess * curvature, 0.5 * (square - 1) * by_dispersion, -(3 * excess + 1) * curvature * by_mu,
                -excess * curvature * by_dispersion, (0.5 - square) * by_dispersion * by_dispersion,
            ))

    cdef bint moments(self, const double* arguments, double* mean, double* variance, Scratch* scratch) noexcept nogil:
        mean[0], variance[0] = arguments[MU], arguments[DISPERSION] * arguments[MU] * arguments[MU] * arguments[MU]
        return True

    cdef Peaks peaks(self, const double* arguments, double x, Scratch* scratch) noexcept nogil:
        cdef double square = arguments[DISPERSION] * arguments[MU]  # of the coefficient of variation
        cdef double mode = arguments[MU] / (hypot(1, 1.5 * square) + 1.5 * square)
        return Peaks(max(mode * min(sqrt(square), 2), fabs(x - mode) / 4), mode, mode)

    cdef bint expected_information(self, const double* arguments, double* triangle, Scratch* scratch) noexcept nogil:
        cdef double mu = arguments[MU], dispersion = arguments[DISPERSION]
        triangle[0], triangle[1], triangle[2] = 1 / (dispersion * mu) / mu / mu, 0, 0.5 / dispersion / dispersion
        return True

    cdef bint tail_terms(self, double x, bint upper, const double* arguments, int order, Terms out) noexcept nogil:
        cdef double mu = arguments[MU], dispersion = arguments[DISPERSION], k = 1 / (mu * dispersion)
        cdef double s = 1 / sqrt(dispersion) / sqrt(x), a = (x - mu) / mu * s, b = a + 2 * s
        cdef bint is_upper = a > -0.3
        cdef double mirrored[2]  # M(b), and 1 - b * M(b)
        expand_mills(b, 2, mirrored)
        cdef double tail = mills_difference(a, s) if is_upper else mills(-a) + mirrored[0]
        # The lower tail's derivatives in the logarithms of the parameters, over phi(a).
        cdef double d0 = -2 * k * mirrored[0], d1 = s * (mirrored[1] - a * mirrored[0])
        cdef double d01 = k * ((2 - a * a) * mirrored[0] - b * mirrored[1])
        cdef double d00 = d01 - k * a, d11 = d01 + 0.5 * s * (a * a - 1), factor = (-1 if is_upper else 1) / tail
        d0, d1 = factor * d0, factor * d1
        put_pair(out, 0, order, Pair(
            log(tail) - 0.5 * a * a - LOG_SQRT_2PI if fabs(a) < INFINITY else -INFINITY, d0 / mu, d1 / dispersion,
            (factor * d00 - d0 * (1 + d0)) / mu / mu, (factor * d01 - d0 * d1) * k,
            (factor * d11 - d1 * (1 + d1)) / dispersion / dispersion,
        ))
        if upper != is_upper:
            complement_terms(2, order, out.data)
        return True

    cdef bint draw(
        self, bitgen_t* bits, Py_ssize_t rows, const Column* arguments, double* out, Scratch* scratch
    ) noexcept nogil:
        """Michael, Schucany and Haas (1976), from the larger root, which does not cancel."""
        for row in range(rows):
            mu, z = at(arguments[MU], row), draw_normal(bits)
            w = 0.5 * z * z * (at(arguments[DISPERSION], row) * mu)
            root = 1 + w + sqrt(w) * sqrt(w + 2)
            out[row] = mu * root if bits.next_double(bits.state) * (1 + root) < 1 else mu / root
        return True


cdef inline double mean_excess(const Statistics* summary, const Parameters* parameters) noexcept nogil:
    """mean / mu - 1. An estimate of mu stands for the exact mean."""
    cdef double excess = (summary.centre.mean - parameters.value[MU] + summary.centre.residual) / parameters.value[MU]
    return 0 if parameters.state[MU] == FREE and fabs(excess) <= DBL_EPSILON else excess


cdef class InverseGaussianHints(CompleteHints):
    cdef void* allocate(self, Workspace workspace, Py_ssize_t rows) except? NULL:
        return workspace.take(1, sizeof(Statistics))

    cdef void reduce(self, Sample* sample) noexcept nogil:
        cdef Centre centre = find_centre(sample)
        cdef double room[BLOCK]
        cdef double deviance = 0, logs = 0, unit = 1 / centre.mean
        cdef Py_ssize_t first = 0
        while first < sample.rows:
            rows, x = min(sample.rows - first, BLOCK), sample.x + first
            weights = sample.weight + first if sample.weight != NULL else NULL
            for row in range(rows):
                excess = (x[row] - centre.mean - centre.residual) * unit
                room[row] = excess * excess / x[row]
            deviance += simd.kernels.dot(room, weights, rows)
            simd.kernels.log_ratios(x, rows, 1, room)
            logs += simd.kernels.dot(room, weights, rows)
            first += rows
        (<Statistics*>sample.statistics)[0] = Statistics(centre, deviance / sample.nobs, logs / sample.nobs)

    cdef Shortcut total(self, Sample* sample, const Parameters* parameters, int order, Terms out) noexcept nogil:
        cdef Statistics* summary = <Statistics*>sample.statistics
        cdef double dispersion = parameters.value[DISPERSION], n = sample.nobs
        cdef double excess = mean_excess(summary, parameters), curvature = n / (dispersion * parameters.value[MU])
        cdef double square = (summary.deviance + excess * excess / summary.centre.mean) / dispersion
        put_pair(out, 0, order, Pair(
            -n * (LOG_SQRT_2PI + 0.5 * (log(dispersion) + 3 * summary.mean_log + square)), excess * curvature,
            0.5 * n * (square - 1), -(2 * excess + 1) * curvature, -excess * curvature, -0.5 * n * square,
        ))
        return IN_STEPS

    cdef Start start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        cdef Statistics* summary = <Statistics*>sample.statistics
        set_if_free(parameters, MU, FREE, summary.centre.mean)
        cdef double excess = mean_excess(summary, parameters)
        if parameters.state[DISPERSION] == FREE and sample.low == sample.high and excess == 0:
            return no_maximum(parameters, DEGENERATE_SAMPLE)
        set_if_free(parameters, DISPERSION, FREE, summary.deviance + excess * excess / summary.centre.mean)
        return LAST_START
