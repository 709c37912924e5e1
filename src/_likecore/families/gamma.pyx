from libc.float cimport DBL_EPSILON, DBL_MIN
from libc.math cimport INFINITY, NAN, exp, fabs, fma, log, log1p, sqrt

from _likecore.data.centre cimport Centre, find_centre
from _likecore.families.scaled cimport log_at_zero, log_ratios
from _likecore.families.summands cimport gamma_summands
from _likecore.families.vectorised cimport Vectorised
from _likecore.model.interface cimport (
    BLOCK, DEGENERATE_SAMPLE, FREE, IN_STEPS, LAST_START, SOLVED, Column, CompleteHints, Pair, Parameters, Sample,
    Scratch, Shortcut, Start, Terms, Workspace, at, complement_terms, log_of_nothing, no_maximum, put_pair, set_if_free,
    share_columns, without_slopes,
)
from _likecore.numerics cimport simd
from _likecore.numerics.special cimport (
    LOG_SQRT_2PI, Curve, LogGap, deviance, log_gamma, log_gamma_curve, log_gap, log_ratio, stirling_remainder,
    stirling_slopes,
)
from _likecore.numerics.tails cimport Tails, gamma_tails
from _likecore.numerics.variates cimport bitgen_t, draw_gamma


cdef enum:
    SHAPE
    SCALE


cdef double LARGEST_SERIES_SHAPE = 1e3  # beyond this the series is long, and its derivatives cancel
cdef double FARTHEST_LOG_TAIL = 1e9  # and beyond this, differences of log tails do


cdef struct Statistics:
    double mean, residual  # as in Centre
    double gap  # log(mean) - mean(log x)


cdef double solve_shape(double gap) noexcept nogil:
    """Solves log(k) - digamma(k) = gap, which is nearly linear in 1 / k (Minka 2002)."""
    cdef double inverse = 12 * gap / (3 - gap + sqrt(9 + gap * (18 + gap)))
    cdef Curve slopes
    for _ in range(6):
        slopes = stirling_slopes(1 / inverse)
        step = (gap - inverse * (0.5 - slopes.slope)) / (0.5 + slopes.curvature)
        inverse += step
        if fabs(step) < 3e-5 * inverse:
            break
    return 1 / inverse


cdef class Gamma(Vectorised):
    def __cinit__(self):
        self.use_law("Gamma")
        self.quick_summands = gamma_summands
        self.hints = GammaHints()

    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        cdef double logs[BLOCK]
        cdef double shape = NAN, scale = NAN, log_scale = 0, normaliser = 0, peak = 0
        cdef double digamma_gap = 0
        cdef Curve slopes = Curve(0, 0, 0)
        cdef Pair terms
        log_ratios(x, rows, arguments[SCALE], logs)
        for row in range(rows):
            if at(arguments[SHAPE], row) != shape:
                shape = at(arguments[SHAPE], row)
                normaliser = log_gamma(shape)
                peak = 0.5 * log(shape) - LOG_SQRT_2PI - stirling_remainder(shape) if shape > 16 else 0
                if order > 0:
                    slopes, digamma_gap = log_gamma_curve(shape), (0.5 - stirling_slopes(shape).slope) / shape
            if at(arguments[SCALE], row) != scale:
                scale = at(arguments[SCALE], row)
                log_scale = log(scale)
            if not 0 < x[row] < INFINITY:
                terms = without_slopes(log_at_zero(shape, scale) if x[row] == 0 else log_of_nothing(x[row]))
                put_pair(out, row, order, terms)
                continue
            ratio = x[row] / scale
            shortfall = shape - ratio
            if shape > 16 and 1e-3 * shape < ratio < INFINITY:
                shortfall -= fma(-ratio, scale, x[row]) / scale
                terms.value = peak - deviance(shape, ratio, shortfall) - log(x[row])
            else:
                terms.value = (shape - 1) * logs[row] - ratio - normaliser - log_scale
            if order > 0:
                terms.d0, terms.d1 = logs[row] - slopes.slope, -shortfall / scale
                if fabs(shortfall) < shape / 2:  # that difference cancels at large shapes
                    terms.d0 = log1p(-shortfall / shape) + digamma_gap
                terms.d00, terms.d01, terms.d11 = -slopes.curvature, -1 / scale, (shortfall - ratio) / scale / scale
            put_pair(out, row, order, terms)

    cdef bint moments(self, const double* arguments, double* mean, double* variance, Scratch* scratch) noexcept nogil:
        mean[0] = arguments[SHAPE] * arguments[SCALE]
        variance[0] = mean[0] * arguments[SCALE]
        return True

    cdef bint expected_information(self, const double* arguments, double* triangle, Scratch* scratch) noexcept nogil:
        triangle[0] = log_gamma_curve(arguments[SHAPE]).curvature
        triangle[1] = 1 / arguments[SCALE]
        triangle[2] = arguments[SHAPE] / arguments[SCALE] / arguments[SCALE]
        return True

    cdef bint log_tails(self, double x, const double* arguments, Tails* out, Scratch* scratch) noexcept nogil:
        cdef double shape = arguments[SHAPE], scale = arguments[SCALE], ratio = x / scale
        out[0] = gamma_tails(shape, ratio, log_ratio(x, scale), shape - ratio - fma(-ratio, scale, x) / scale)
        return True

    cdef bint tail_terms(self, double x, bint upper, const double* arguments, int order, Terms out) noexcept nogil:
        """Up to the mean, where a quadrature would be slow beside the pole of a small shape.

        The lower tail is a series, and the logarithm of its term n has the slope -sum(1 / (shape + k)) in the shape.
        """
        cdef double shape = arguments[SHAPE], scale = arguments[SCALE], ratio = x / scale
        cdef double term = 1, total = 1, next_shape = shape, harmonic = 0, squares = 0, first = 0, second = 0
        cdef Tails tails
        if shape >= LARGEST_SERIES_SHAPE:
            return self.tail_by_differences(x, upper, arguments, order, out)
        if not ratio < shape + 1:
            return False
        while term > DBL_EPSILON * total:
            next_shape += 1
            term, harmonic = term * ratio / next_shape, harmonic + 1 / next_shape
            squares += 1 / (next_shape * next_shape)
            total, first = total + term, first + term * harmonic
            second += term * (harmonic * harmonic + squares)
        self.log_tails(x, arguments, &tails, out.scratch)
        cdef Curve slopes = log_gamma_curve(shape + 1)
        cdef double hazard = shape / total, mean = first / total  # the former along log(x)
        put_pair(out, 0, order, Pair(
            tails.lower, log_ratio(x, scale) - slopes.slope - mean, -hazard / scale,
            second / total - mean * mean - slopes.curvature, -(1 + shape * mean) / total / scale,
            hazard * (shape + 1 - ratio - hazard) / scale / scale,
        ))
        if upper:
            complement_terms(2, order, out.data)
        return True

    cdef bint tail_by_differences(
        self, double x, bint upper, const double* arguments, int order, Terms out
    ) noexcept nogil:
        """At a large shape, differences along a constant mean give the slopes to 1e-10.

        That is the one direction in which they do not grow with the shape, so any other would lose it to rounding.
        """
        cdef double shape = arguments[SHAPE], scale = arguments[SCALE], ratio = x / scale, step = 1.0 / 256
        cdef double shortfall = shape - ratio - fma(-ratio, scale, x) / scale, logarithm = log_ratio(x, scale)
        cdef bint is_upper = ratio > shape
        cdef double tail[5]
        cdef double density[6]
        cdef Column columns[2]
        for index in range(5):
            factor = 1 + (index - 2) * step
            tails = gamma_tails(factor * shape, factor * ratio, logarithm + log(factor), factor * shortfall)
            tail[index] = tails.upper if is_upper else tails.lower
        share_columns(arguments, 2, columns)
        self.log_density(&x, 1, columns, 2, Terms(&density[0], 1, out.scratch))
        cdef double slope = (8 * (tail[3] - tail[1]) - (tail[4] - tail[0])) / (12 * step)
        cdef double bend = (16 * (tail[3] + tail[1] - 2 * tail[2]) - (tail[4] + tail[0] - 2 * tail[2])) / (12 * step**2)
        # The derivatives in each parameter, times that parameter.
        cdef double d1 = exp(density[0] - tail[2]) * x * (1 if is_upper else -1), d0 = slope + d1
        cdef double d01 = d1 * (shape * density[1 + SHAPE] - d0), d11 = d1 * (-shortfall - 1 - d1)
        put_pair(out, 0, order, Pair(
            tail[2], d0 / shape, d1 / scale, (bend + 2 * d01 - d11 - 2 * d1) / shape / shape, d01 / shape / scale,
            d11 / scale / scale,
        ))
        if upper != is_upper:
            complement_terms(2, order, out.data)
        return tail[2] > -FARTHEST_LOG_TAIL or upper != is_upper

    cdef bint draw(
        self, bitgen_t* bits, Py_ssize_t rows, const Column* arguments, double* out, Scratch* scratch
    ) noexcept nogil:
        for row in range(rows):
            out[row] = at(arguments[SCALE], row) * draw_gamma(bits, at(arguments[SHAPE], row))
        return True


cdef class GammaHints(CompleteHints):
    def shape_moves_scale(self):
        return True

    cdef void* allocate(self, Workspace workspace, Py_ssize_t rows) except? NULL:
        return workspace.take(1, sizeof(Statistics))

    cdef void reduce(self, Sample* sample) noexcept nogil:
        cdef Statistics* summary = <Statistics*>sample.statistics
        if sample.weight == NULL and sample.low >= DBL_MIN and sample.sum < INFINITY:
            summary.mean, summary.residual = sample.sum / sample.nobs, 0
            summary.gap = -simd.kernels.log_product(sample.x, sample.rows, summary.mean) / sample.nobs
            if summary.gap > 1e-3:  # its error is absolute, near 1e-16
                return
        cdef Centre centre = find_centre(sample)
        cdef double sums[2]
        simd.kernels.log_gap_sums(sample.x, sample.weight, sample.rows, centre.mean, sums)
        cdef double drift = sums[0] / sample.nobs
        summary[0] = Statistics(centre.mean, centre.residual, sums[1] / sample.nobs - 0.5 * drift * drift)

    cdef Shortcut total(self, Sample* sample, const Parameters* parameters, int order, Terms out) noexcept nogil:
        cdef Statistics* summary = <Statistics*>sample.statistics
        cdef double shape = parameters.value[SHAPE], scale = parameters.value[SCALE], n = sample.nobs
        cdef double fitted = shape * scale, excess = (summary.mean - fitted) / fitted
        cdef LogGap gap = LogGap(1, 0, 0, 0, 0)
        if fabs(excess) <= 4 * DBL_EPSILON and (parameters.state[SHAPE] == FREE or parameters.state[SCALE] == FREE):
            excess = 0  # the estimates stand for ones whose product is the exact mean
        else:
            excess = (fma(-shape, scale, summary.mean) + summary.residual) / fitted
            gap = log_gap(excess, summary.mean, fitted)
        # A partnered step of the shape holds the mean, which keeps it uncorrelated with the scale's.
        cdef bint held = parameters.partner[SHAPE] == SCALE
        cdef double loss = shape * excess * gap.relative
        cdef Pair terms
        terms.value = n * (
            log(sqrt(shape) / summary.mean) if 1e-100 < summary.mean < 1e100 else log_ratio(sqrt(shape), summary.mean)
        ) - n * (LOG_SQRT_2PI + stirling_remainder(shape) + loss + (shape - 1) * summary.gap)
        if order > 0:
            slopes = stirling_slopes(shape)
            terms.d0 = n * (0.5 - slopes.slope - shape * summary.gap + (-loss if held else shape * excess * gap.ratio))
            terms.d00 = terms.d0 - n * (0.5 + slopes.curvature + (0 if held else shape))
            terms.d1 = n * shape * excess
            terms.d01 = terms.d1 if held else -n * shape
            terms.d11 = -n * shape * (summary.mean / fitted)
        put_pair(out, 0, order, terms)
        return IN_STEPS

    cdef Start start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        cdef Statistics* summary = <Statistics*>sample.statistics
        if parameters.state[SHAPE] == FREE and parameters.state[SCALE] == FREE:
            if sample.low == sample.high:
                return no_maximum(parameters, DEGENERATE_SAMPLE)
            parameters.value[SHAPE] = solve_shape(summary.gap)
            parameters.partner[SHAPE] = SCALE
        elif parameters.state[SHAPE] == FREE:
            digamma = log_ratio(summary.mean, parameters.value[SCALE]) - summary.gap
            parameters.value[SHAPE] = exp(digamma) + 0.5 if digamma > -2.22 else -1 / (digamma + 0.5772156649)
        set_if_free(parameters, SCALE, FREE, summary.mean / parameters.value[SHAPE])
        # That shape has 10 digits, which is all that so few rows need; and the scale's variance must be in range.
        cdef bint is_moderate = sample.nobs <= 1e4 and 1e-100 < parameters.value[SCALE] < 1e100
        return SOLVED if parameters.partner[SHAPE] == SCALE and is_moderate else LAST_START

    cdef void covariance(self, const Sample* sample, const Parameters* parameters, double* out) noexcept nogil:
        """The logarithms of the shape and of the mean are uncorrelated."""
        cdef double shape = parameters.value[SHAPE], scale = parameters.value[SCALE]
        cdef double of_log_shape = 1 / (sample.nobs * (0.5 + stirling_slopes(shape).curvature))
        out[0], out[2] = shape * shape * of_log_shape, -shape * scale * of_log_shape
        out[3] = scale * scale * (of_log_shape + 1 / (sample.nobs * shape))
