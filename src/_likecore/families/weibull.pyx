from _likecore.families.glms import WeibullGlm

from libc.math cimport INFINITY, M_PI, NAN, exp, expm1, fabs, fma, log, log1p, pow, sqrt

from _likecore.data.lifetimes cimport count_events, sum_over_events
from _likecore.families.scaled cimport log_at_zero, log_ratios
from _likecore.families.summands cimport weibull_summands
from _likecore.families.vectorised cimport Vectorised
from _likecore.model.interface cimport (
    BLOCK, DEGENERATE_SAMPLE, FREE, IN_STEPS, LAST_START, Column, CompleteHints, Pair, Parameters, Sample, Scratch,
    Shortcut, Start, Terms, Workspace, at, log_of_nothing, no_maximum, put_pair, without_slopes,
)
from _likecore.numerics cimport simd
from _likecore.numerics.bracket cimport Bracket, narrow
from _likecore.numerics.special cimport Curve, log_gamma, log_gamma_curve, log_ratio
from _likecore.numerics.tails cimport Tails, log_complement
from _likecore.numerics.variates cimport bitgen_t, draw_exponential


cdef enum:
    SHAPE
    SCALE


cdef struct Statistics:
    double* logs  # y = log(x / high), so that exp(shape * y) cannot overflow
    double events  # the weight of the exact values
    double mean  # of their y
    double variance  # of all the y
    # The last pass over y: the sums of y**j * exp(anchor * y), which give nearby shapes by Taylor's series.
    double anchor
    double sums[6]
    # The last estimates, and log(scale / high) before the scale was rounded.
    double shape, scale, offset


cdef inline Curve expand(const Statistics* summary, double shape) noexcept nogil:
    """The sum of exp(shape * y), and two derivatives."""
    cdef const double* s = &summary.sums[0]
    cdef double h = shape - summary.anchor, h2 = 0.5 * h, h3 = h * (1.0 / 3), h4 = 0.25 * h
    return Curve(
        s[0] + h * (s[1] + h2 * (s[2] + h3 * (s[3] + h4 * (s[4] + 0.2 * h * s[5])))),
        s[1] + h * (s[2] + h2 * (s[3] + h3 * (s[4] + h4 * s[5]))),
        s[2] + h * (s[3] + h2 * (s[4] + h3 * s[5])),
    )


cdef inline bint expands_exactly(const Statistics* summary, double shape) noexcept nogil:
    cdef double h = shape - summary.anchor
    return fabs(h) <= 1e-3 * shape and h * h * h * h * summary.sums[4] <= 1e-12 * summary.sums[0]


cdef inline Curve power_sums(const Sample* sample, double shape) noexcept nogil:
    cdef Statistics* summary = <Statistics*>sample.statistics
    if not expands_exactly(summary, shape):
        summary.anchor = shape
        simd.kernels.tilted_sums(summary.logs, sample.weight, sample.rows, shape, summary.sums)
    return expand(summary, shape)


cdef inline double profile_step(const Statistics* summary, Curve sums, double shape, double* score) noexcept nogil:
    """Newton's step on the profile score of the shape."""
    cdef double reciprocal = 1 / sums.value, inverse = 1 / shape, tilted = sums.slope * reciprocal
    score[0] = inverse + summary.mean - tilted
    return score[0] / (inverse * inverse + sums.curvature * reciprocal - tilted * tilted)


cdef double solve_shape(const Sample* sample) noexcept nogil:
    """Each pass over the data is followed by steps on its Taylor series, so two passes are usual."""
    cdef Statistics* summary = <Statistics*>sample.statistics
    cdef Bracket bracket = Bracket(-1 / summary.mean, INFINITY)
    cdef double shape = max(bracket.low, min(M_PI / sqrt(6 * summary.variance), 40 * bracket.low))
    cdef double score, unused
    for _ in range(30):
        step = profile_step(summary, power_sums(sample, shape), shape, &score)
        proposal = shape + step
        for _ in range(2):
            if not 1e-7 * shape < fabs(step) < 0.3 * shape:
                break
            step = profile_step(summary, expand(summary, proposal), proposal, &unused)
            proposal += step
        if expands_exactly(summary, proposal):
            return proposal
        if (proposal - shape) * score < 0:
            proposal = NAN
        shape = narrow(&bracket, shape, score, proposal)
    return shape


cdef inline double large_power(double x, double scale, double shape, double exponent) noexcept nogil:
    """(x / scale)**shape, where exp(exponent) would magnify the exponent's rounding."""
    cdef double ratio = x / scale, correction = shape * (fma(-ratio, scale, x) / x)
    return pow(ratio, shape) * exp(correction) if fabs(correction) < 1 else exp(exponent)


cdef class Weibull(Vectorised):
    def __cinit__(self):
        self.use_law("Weibull")
        self.quick_summands = weibull_summands
        self.hints = WeibullHints()

    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        cdef double logs[BLOCK]
        cdef double powers[BLOCK]
        cdef double shape = NAN, scale = NAN, constant = 0
        cdef Pair terms
        log_ratios(x, rows, arguments[SCALE], logs)
        for row in range(rows):
            powers[row] = at(arguments[SHAPE], row) * logs[row]
        simd.kernels.exponentials(powers, rows, 1, 1, powers)
        for row in range(rows):
            if at(arguments[SHAPE], row) != shape or at(arguments[SCALE], row) != scale:
                shape, scale = at(arguments[SHAPE], row), at(arguments[SCALE], row)
                constant = log_ratio(shape, scale)
            if not 0 < x[row] < INFINITY:
                terms = without_slopes(log_at_zero(shape, scale) if x[row] == 0 else log_of_nothing(x[row]))
                put_pair(out, row, order, terms)
                continue
            z = shape * logs[row]
            power = powers[row] if z < 30 else large_power(x[row], scale, shape, z)
            terms.value = constant + (shape - 1) * logs[row] - power if power < INFINITY else -INFINITY
            if order > 0:
                terms.d0 = 1 / shape + logs[row] * (1 - power)
                terms.d1 = shape * (power - 1) / scale
                terms.d00 = -1 / (shape * shape) - logs[row] * logs[row] * power
                terms.d01 = (power - 1 + z * power) / scale
                terms.d11 = -shape * (power - 1 + shape * power) / scale / scale
            put_pair(out, row, order, terms)

    cdef bint moments(self, const double* arguments, double* mean, double* variance, Scratch* scratch) noexcept nogil:
        cdef double h = 1 / arguments[SHAPE], log_mean = log_gamma(1 + h)
        if h > 0.01:
            log_excess = log_gamma(1 + 2 * h) - 2 * log_mean
        else:  # that second difference cancels: it is an average of trigamma, here by Gauss's rule
            log_excess = h * h / 24 * (
                14 * log_gamma_curve(1 + h).curvature
                + 5 * log_gamma_curve(1 + h * (1 - sqrt(0.4))).curvature
                + 5 * log_gamma_curve(1 + h * (1 + sqrt(0.4))).curvature
            )
        mean[0] = arguments[SCALE] * exp(log_mean / 2) * exp(log_mean / 2)  # in halves, which do not overflow
        variance[0] = mean[0] * expm1(log_excess) * mean[0]
        return True

    cdef bint expected_information(self, const double* arguments, double* triangle, Scratch* scratch) noexcept nogil:
        cdef double shape = arguments[SHAPE], scale = arguments[SCALE], digamma_of_2 = 0.42278433509846713
        triangle[0] = (M_PI * M_PI / 6 + digamma_of_2 * digamma_of_2) / (shape * shape)
        triangle[1] = -digamma_of_2 / scale
        triangle[2] = (shape / scale) * (shape / scale)
        return True

    cdef bint log_tails(self, double x, const double* arguments, Tails* out, Scratch* scratch) noexcept nogil:
        cdef double z = arguments[SHAPE] * log_ratio(x, arguments[SCALE])
        cdef double power = exp(z) if z < 3 else large_power(x, arguments[SCALE], arguments[SHAPE], z)
        out[0] = Tails(log_complement(-power) if z > -40 else z, -power)
        return True

    cdef bint tail_terms(self, double x, bint upper, const double* arguments, int order, Terms out) noexcept nogil:
        cdef double shape = arguments[SHAPE], scale = arguments[SCALE], logs = log_ratio(x, scale), z = shape * logs
        cdef double power = exp(z), value = -power, slope = -power, curvature = -power  # in z
        if not upper:
            value = log_complement(-power) if z > -40 else z
            slope = power / expm1(power) if -40 < z < 6.5 else z < 0
            curvature = slope * (1 - slope - power) if -10 < z < 6.5 else -power / 2 * (1 - power / 3) if z < 0 else 0
        put_pair(out, 0, order, Pair(
            value, slope * logs, -slope * shape / scale, curvature * logs * logs, -(curvature * z + slope) / scale,
            shape * (curvature * shape + slope) / scale / scale,
        ))
        return True

    cdef bint quantile(self, double mass, bint upper, const double* arguments, double* out) noexcept nogil:
        out[0] = arguments[SCALE] * pow(-log(mass) if upper else -log1p(-mass), 1 / arguments[SHAPE])
        return True

    cdef bint draw(
        self, bitgen_t* bits, Py_ssize_t rows, const Column* arguments, double* out, Scratch* scratch
    ) noexcept nogil:
        cdef Column shape = arguments[SHAPE], scale = arguments[SCALE]
        for row in range(rows):
            out[row] = draw_exponential(bits)
        if shape.stride == 0 and scale.stride == 0 and shape.data[0] > 0.1:  # the kernel's range then suffices
            simd.kernels.log_ratios(out, rows, 1, out)
            simd.kernels.exponentials(out, rows, 1 / shape.data[0], scale.data[0], out)
        else:
            for row in range(rows):
                out[row] = at(scale, row) * pow(out[row], 1 / at(shape, row))
        return True


cdef class WeibullHints(CompleteHints):
    def __cinit__(self):
        self.glm, self.takes_events = WeibullGlm(), True

    cdef void* allocate(self, Workspace workspace, Py_ssize_t rows) except? NULL:
        cdef Statistics* summary = <Statistics*>workspace.take(1, sizeof(Statistics))
        summary.logs = workspace.doubles(rows)
        return summary

    cdef void reduce(self, Sample* sample) noexcept nogil:
        cdef Statistics* summary = <Statistics*>sample.statistics
        cdef double sums[2]
        simd.kernels.log_ratios(sample.x, sample.rows, sample.high, summary.logs)
        simd.kernels.deviation_sums(summary.logs, sample.weight, sample.rows, 0, 1, sums)
        summary.events, summary.mean = count_events(sample), sums[0] / sample.nobs
        summary.variance = max(sums[1] / sample.nobs - summary.mean * summary.mean, 0)
        if sample.event != NULL:
            summary.mean = sum_over_events(sample, summary.logs) / summary.events
        summary.anchor = summary.shape = summary.scale = NAN

    cdef Shortcut total(self, Sample* sample, const Parameters* parameters, int order, Terms out) noexcept nogil:
        cdef Statistics* summary = <Statistics*>sample.statistics
        cdef double shape = parameters.value[SHAPE], scale = parameters.value[SCALE], n = summary.events
        cdef Curve sums = power_sums(sample, shape)
        cdef double offset = summary.offset, powers = n
        if not (parameters.state[SCALE] == FREE and shape == summary.shape and scale == summary.scale):
            offset = log_ratio(scale, sample.high)
            powers = sums.value * exp(-shape * offset)
        # With z = shape * (y - offset): the sums of z, z exp(z) and z**2 exp(z).
        cdef double tilted = sums.slope / sums.value, linear = n * shape * (summary.mean - offset)
        cdef double first = powers * shape * (tilted - offset)
        cdef double second = powers * shape * shape * (sums.curvature / sums.value + offset * (offset - 2 * tilted))
        put_pair(out, 0, order, Pair(
            n * (log_ratio(shape, sample.high) - summary.mean) + linear - powers,
            n + linear - first,
            shape * (powers - n),
            linear - first - second,
            shape * (powers - n + first),
            -shape * shape * powers,
        ))
        return IN_STEPS

    cdef Start start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        cdef Statistics* summary = <Statistics*>sample.statistics
        if parameters.state[SCALE] == FREE:
            if parameters.state[SHAPE] == FREE:
                if sample.low == sample.high:
                    return no_maximum(parameters, DEGENERATE_SAMPLE)
                parameters.value[SHAPE] = solve_shape(sample)
            summary.shape = parameters.value[SHAPE]
            summary.offset = log_ratio(power_sums(sample, summary.shape).value, summary.events) / summary.shape
            if summary.offset > -700:
                summary.scale = sample.high * exp(summary.offset)
            else:
                half = exp(summary.offset / 2)
                summary.scale = sample.high * half * half
            parameters.value[SCALE] = summary.scale
        elif parameters.state[SHAPE] == FREE:
            if sample.low == sample.high == parameters.value[SCALE]:
                return no_maximum(parameters, DEGENERATE_SAMPLE)
            offset = log_ratio(parameters.value[SCALE], sample.high)
            spread = sqrt(summary.variance + (summary.mean - offset) * (summary.mean - offset))
            parameters.value[SHAPE] = 1 / max(0.75 * spread, -offset / 2)  # the second bounds the largest power
        return LAST_START
