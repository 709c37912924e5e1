from libc.float cimport DBL_EPSILON
from libc.math cimport exp, expm1, fabs, fma, log, log1p

from _likecore.data.centre cimport find_centre
from _likecore.families.incomplete_beta cimport (
    LARGEST_SHAPE, contracted_fraction, log_beta_fraction_terms, log_beta_series,
)
from _likecore.families.scaled cimport log_at_zero
from _likecore.families.summands cimport beta_summands
from _likecore.families.vectorised cimport Vectorised
from _likecore.model.interface cimport (
    DEGENERATE_SAMPLE, FREE, IN_STEPS, LAST_START, Column, CompleteHints, Pair, Parameters, Sample, Scratch, Shortcut,
    Start, Terms, Workspace, at, complement_terms, log_of_nothing, no_maximum, put_pair, set_if_free, without_slopes,
)
from _likecore.numerics cimport simd
from _likecore.numerics.special cimport LOG_SQRT_2PI, Curve, deviance, log_ratio, stirling_remainder, stirling_slopes
from _likecore.numerics.variates cimport bitgen_t, draw_beta


cdef struct Side:
    double mean
    double gap  # log(mean) - mean(log)


cdef struct Statistics:
    Side low, high  # of x, and of 1 - x
    double* complements  # the values of 1 - x
    double basis[4]


cdef struct Shapes:
    # What the log-density needs of a and b alone.
    double a, b, normaliser
    Curve of_a, of_b, of_sum  # z (log z - digamma) as the slope, and z**2 (trigamma - 1 / z) as the curvature


cdef inline Curve digamma_gaps(double z) noexcept nogil:
    cdef Curve slopes = stirling_slopes(z)
    return Curve(0, 0.5 - slopes.slope, 0.5 + slopes.curvature)


cdef Shapes shapes_of(double a, double b, int order) noexcept nogil:
    cdef Shapes shapes
    shapes.a, shapes.b = a, b
    shapes.normaliser = (
        0.5 * (log(min(a, b)) - log1p(min(a, b) / max(a, b))) - LOG_SQRT_2PI
        + stirling_remainder(a + b) - stirling_remainder(a) - stirling_remainder(b)
    )
    if order > 0:
        shapes.of_a, shapes.of_b, shapes.of_sum = digamma_gaps(a), digamma_gaps(b), digamma_gaps(a + b)
    return shapes


cdef inline double shortfall_at(double a, double b, double x) noexcept nogil:
    """a - (a + b) x, with every product and difference exact."""
    cdef double first = a * x, second = b * x, rest = a - first
    return (rest - second) + (((a - rest) - first) - fma(a, x, -first) - fma(b, x, -second))


cdef inline double side_loss(double shape, double total, double share, double shortfall) noexcept nogil:
    """The deviance of one shape from its expected part of the total, plus log(share)."""
    if total * share > 1e-3 * shape:
        return deviance(shape, total * share, shortfall) + log(share)
    return (1 - shape) * log(share) + shape * log_ratio(shape, total) - shortfall


cdef inline double log_of_share(double shape, double total, double share, double shortfall) noexcept nogil:
    """log(total * share / shape)."""
    return log1p(-shortfall / shape) if fabs(shortfall) < shape / 2 else log(share) - log_ratio(shape, total)


cdef Pair terms_at(const Shapes* shapes, double x, int order) noexcept nogil:
    cdef double a = shapes.a, b = shapes.b, total = a + b, shortfall = shortfall_at(a, b, x)
    cdef Pair terms
    terms.value = shapes.normaliser - side_loss(a, total, x, shortfall) - side_loss(b, total, 1 - x, -shortfall)
    if order > 0:
        terms.d0 = log_of_share(a, total, x, shortfall) + shapes.of_a.slope / a - shapes.of_sum.slope / total
        terms.d1 = log_of_share(b, total, 1 - x, -shortfall) + shapes.of_b.slope / b - shapes.of_sum.slope / total
        terms.d01 = (1 + shapes.of_sum.curvature / total) / total
        terms.d00 = shapes.of_sum.curvature / total / total - (b / total + shapes.of_a.curvature / a) / a
        terms.d11 = shapes.of_sum.curvature / total / total - (a / total + shapes.of_b.curvature / b) / b
    return terms


cdef Side measure_side(const Sample* side) noexcept nogil:
    cdef double mean = find_centre(side).mean
    cdef double sums[2]
    simd.kernels.log_gap_sums(side.x, side.weight, side.rows, mean, sums)
    return Side(mean, (sums[1] - 0.5 * sums[0] * sums[0] / side.nobs) / side.nobs)


cdef class Beta(Vectorised):
    def __cinit__(self):
        self.use_law("Beta")
        self.quick_summands = beta_summands
        self.hints = BetaHints()

    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        cdef Shapes shapes
        for row in range(rows):
            a, b = at(arguments[0], row), at(arguments[1], row)
            if row == 0 or a != shapes.a or b != shapes.b:
                shapes = shapes_of(a, b, order)
            if 0 < x[row] < 1:
                put_pair(out, row, order, terms_at(&shapes, x[row], order))
            elif x[row] == 0 or x[row] == 1:
                put_pair(
                    out, row, order, without_slopes(log_at_zero(a, 1 / b) if x[row] == 0 else log_at_zero(b, 1 / a))
                )
            else:
                put_pair(out, row, order, without_slopes(log_of_nothing(x[row])))

    cdef bint moments(self, const double* arguments, double* mean, double* variance, Scratch* scratch) noexcept nogil:
        cdef double total = arguments[0] + arguments[1]
        mean[0] = arguments[0] / total
        variance[0] = mean[0] * (arguments[1] / total) / (total + 1)
        return True

    cdef bint expected_information(self, const double* arguments, double* triangle, Scratch* scratch) noexcept nogil:
        cdef Shapes shapes = shapes_of(arguments[0], arguments[1], 2)
        cdef Pair terms = terms_at(&shapes, 0.5, 2)
        triangle[0], triangle[1], triangle[2] = -terms.d00, -terms.d01, -terms.d11
        return True

    cdef bint tail_terms(self, double x, bint upper, const double* arguments, int order, Terms out) noexcept nogil:
        cdef double a = arguments[0], b = arguments[1]
        cdef bint flipped = x * (a + b + 2) > a + 1
        cdef double nearness = (a + b) * ((1 - x) / (b + 1) if flipped else x / (a + 1))  # 1 at the mean
        if (b if flipped else a) > LARGEST_SHAPE and nearness > 1 - 1.0 / LARGEST_SHAPE:
            return False
        cdef Shapes shapes = shapes_of(a, b, order)
        cdef Pair terms = terms_at(&shapes, x, order), fraction
        if flipped:
            a, b, terms = b, a, swapped(terms)
        if order > 0:
            fraction = log_beta_fraction_terms(a, b, 1 - x if flipped else x)
            terms.d0, terms.d1 = terms.d0 - fraction.d0 - 1 / a, terms.d1 - fraction.d1
            terms.d00, terms.d01 = terms.d00 - fraction.d00 + 1 / (a * a), terms.d01 - fraction.d01
            terms.d11 -= fraction.d11
        cdef double near = 1 - x if flipped else x
        if a < 1 and b > 1e-300:
            terms.value = min(log_beta_series(a, b, near), 0)
        else:
            terms.value += log(x) + log1p(-x) - log(contracted_fraction(
                a, b, near, x if flipped else 1 - x, (-1 if flipped else 1) * shortfall_at(shapes.a, shapes.b, x)
            ))
        put_pair(out, 0, order, swapped(terms) if flipped else terms)
        if upper != flipped:
            complement_terms(2, order, out.data)
        return True

    cdef bint draw(
        self, bitgen_t* bits, Py_ssize_t rows, const Column* arguments, double* out, Scratch* scratch
    ) noexcept nogil:
        cdef double complement
        for row in range(rows):
            out[row] = draw_beta(bits, at(arguments[0], row), at(arguments[1], row), &complement)
        return True


cdef inline Pair swapped(Pair terms) noexcept nogil:
    return Pair(terms.value, terms.d1, terms.d0, terms.d11, terms.d01, terms.d00)


cdef Pair slopes_in_steps(
    const Shapes* shapes, Side low, Side high, double shortfall, double n, bint together, double value
) noexcept nogil:
    """In log(a) and log(b). If `together`, the first step scales both, which keeps the two steps uncorrelated."""
    cdef double a = shapes.a, b = shapes.b, total = a + b, p = a / total, q = b / total
    cdef double own_a = shapes.of_a.slope - p * shapes.of_sum.slope - a * low.gap
    cdef double own_b = shapes.of_b.slope - q * shapes.of_sum.slope - b * high.gap
    cdef double first = own_a + a * log_of_share(a, total, low.mean, shortfall)
    cdef double second = own_b + b * log_of_share(b, total, high.mean, -shortfall)
    cdef double joint = shapes.of_sum.curvature, last = second - a * q - shapes.of_b.curvature + q * q * joint
    if not together:
        return Pair(
            value, n * first, n * second, n * (first - a * q - shapes.of_a.curvature + p * p * joint),
            n * (a * q + p * q * joint), n * last,
        )
    first = own_a + own_b - deviance(a, total * low.mean, shortfall) - deviance(b, total * high.mean, -shortfall)
    return Pair(
        value, n * first, n * second, n * (first - shapes.of_a.curvature - shapes.of_b.curvature + joint),
        n * (second - shapes.of_b.curvature + q * joint), n * last,
    )


cdef class BetaHints(CompleteHints):
    cdef void* allocate(self, Workspace workspace, Py_ssize_t rows) except? NULL:
        cdef Statistics* summary = <Statistics*>workspace.take(1, sizeof(Statistics))
        summary.complements = workspace.doubles(rows)
        return summary

    cdef void reduce(self, Sample* sample) noexcept nogil:
        cdef Statistics* summary = <Statistics*>sample.statistics
        cdef double* complements = summary.complements
        cdef Sample mirrored = sample[0]
        for row in range(sample.rows):
            complements[row] = 1 - sample.x[row]
        mirrored.x, mirrored.low, mirrored.high = complements, 1 - sample.high, 1 - sample.low
        mirrored.sum = simd.kernels.dot(complements, sample.weight, sample.rows)
        summary.low, summary.high = measure_side(sample), measure_side(&mirrored)
        if sample.high < 0.5 and sample.high - sample.low < 1e-8:  # the complements' rounding would hide it
            summary.high.gap = 0.5 * (find_centre(sample).spread / summary.high.mean) ** 2
        summary.basis[0], summary.basis[1], summary.basis[2], summary.basis[3] = 1, 0, 1, 1

    cdef Shortcut total(self, Sample* sample, const Parameters* parameters, int order, Terms out) noexcept nogil:
        cdef const Statistics* summary = <Statistics*>sample.statistics
        cdef Side low = summary.low, high = summary.high
        cdef double a = parameters.value[0], b = parameters.value[1], total = a + b, n = sample.nobs
        cdef double shortfall = shortfall_at(a, b, low.mean) if low.mean < 0.5 else -shortfall_at(b, a, high.mean)
        cdef bint estimated = parameters.state[0] == FREE or parameters.state[1] == FREE
        if estimated and fabs(shortfall) <= 8 * DBL_EPSILON * min(a, b):
            shortfall = 0  # the estimates stand for ones whose ratio is exact
        cdef Shapes shapes = shapes_of(a, b, order)
        cdef double losses = side_loss(a, total, low.mean, shortfall) + side_loss(b, total, high.mean, -shortfall)
        cdef Pair terms
        terms.value = n * (shapes.normaliser - losses - (a - 1) * low.gap - (b - 1) * high.gap)
        if order > 0:
            terms = slopes_in_steps(&shapes, low, high, shortfall, n, parameters.basis != NULL, terms.value)
        put_pair(out, 0, order, terms)
        return IN_STEPS

    cdef Start start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        cdef Statistics* summary = <Statistics*>sample.statistics
        cdef double first = summary.low.mean * exp(-summary.low.gap)
        cdef double second = summary.high.mean * exp(-summary.high.gap)
        cdef double slack = -summary.low.mean * expm1(-summary.low.gap) - summary.high.mean * expm1(-summary.high.gap)
        if parameters.state[0] == FREE and parameters.state[1] == FREE:
            if sample.low == sample.high:
                return no_maximum(parameters, DEGENERATE_SAMPLE)
            # From digamma(z) = log(z - 1/2), nearly.
            parameters.value[0], parameters.value[1] = 0.5 + 0.5 * first / slack, 0.5 + 0.5 * second / slack
            parameters.basis = summary.basis
        else:
            set_if_free(parameters, 0, FREE, 0.1 + parameters.value[1] * first / summary.high.mean)
            set_if_free(parameters, 1, FREE, 0.1 + parameters.value[0] * second / summary.low.mean)
        return LAST_START
