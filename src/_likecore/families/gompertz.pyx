"""The hazard is rate * exp(shape * x). With u = shape * x, the cumulative hazard is rate * x * exprel(u)."""

from libc.math cimport INFINITY, NAN, exp, expm1, fabs, isnan, log, log1p

from _likecore.data.centre cimport find_centre
from _likecore.distribution.probabilities cimport moments_of
from _likecore.families.summands cimport Curves, gompertz_summands, put_exprels
from _likecore.families.vectorised cimport Vectorised
from _likecore.model.interface cimport (
    BLOCK, DEGENERATE_SAMPLE, FREE, IN_STEPS, LAST_START, MORE_STARTS, NO_SHORTCUT, ON_EDGE, UNIDENTIFIED, Column,
    CompleteHints, Pair, Parameters, Peaks, Sample, Scratch, Shortcut, Start, Terms, Workspace, at, complement_terms,
    log_of_nothing, no_maximum, put_pair, set_if_free, weight_of, without_slopes,
)
from _likecore.numerics.bracket cimport Bracket, narrow
from _likecore.numerics.special cimport Curve, log_ratio
from _likecore.numerics.variates cimport bitgen_t, draw_exponential


cdef enum:
    SHAPE
    RATE


cdef Curve damped_exprel(double u) noexcept nogil:
    """expm1(u) / u and two derivatives, each times exp(-u), so that none overflows."""
    cdef double term = 1, total = 1
    if u > 2:
        total = -expm1(-u) / u
        term = (1 - total) / u
        return Curve(total, term, (1 - 2 * term) / u)
    # There that recurrence cancels, but run backwards from a series it does not.
    for k in range(4, 26):
        term *= -u / k
        total += term
        if fabs(term) < 1e-17:
            break
    cdef double curvature = total / 3, slope = (1 - u * curvature) / 2
    return Curve(1 - u * slope, slope, curvature)


cdef inline double scaled_exp(double scale, double factor, double u) noexcept nogil:
    """scale * factor * exp(u), also where a part of it is out of range."""
    if fabs(u) < 700 and 1e-300 < scale * factor < 1e300:
        return scale * factor * exp(u)
    return exp(log(scale) + log(factor) + u) if u < INFINITY else INFINITY


cdef Pair survival_terms(double x, double shape, double rate) noexcept nogil:
    """Those of the log of the upper tail, which is minus the cumulative hazard."""
    cdef Curve damped = damped_exprel(shape * x)
    cdef double hazard = scaled_exp(rate, x * damped.value, shape * x), first = x * damped.slope / damped.value
    cdef double second = x * (x * damped.curvature / damped.value)
    return Pair(-hazard, -hazard * first, -hazard / rate, -hazard * second, -hazard * first / rate, 0)


cdef inline double time_at(double hazard, double shape, double rate) noexcept nogil:
    """The x that has this cumulative hazard."""
    cdef double exponential = hazard / rate, growth = shape * exponential
    if shape == 0 or growth < 1e-17:
        return exponential
    return (log1p(growth) if growth < INFINITY else log(shape) + log(hazard) - log(rate)) / shape


cdef class Gompertz(Vectorised):
    def __cinit__(self):
        self.use_law("Gompertz")
        self.quick_summands = gompertz_summands
        self.hints, self.needs_moderate_units = GompertzHints(), True

    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        cdef Pair terms
        for row in range(rows):
            shape, rate = at(arguments[SHAPE], row), at(arguments[RATE], row)
            if 0 <= x[row] < INFINITY and shape * x[row] < INFINITY:
                terms = survival_terms(x[row], shape, rate)
                terms.value += log(rate) + shape * x[row]
                terms.d0, terms.d1, terms.d11 = terms.d0 + x[row], terms.d1 + 1 / rate, -1 / rate / rate
            else:
                terms = without_slopes(log_of_nothing(x[row]))
            put_pair(out, row, order, terms)

    cdef bint moments(self, const double* arguments, double* mean, double* variance, Scratch* scratch) noexcept nogil:
        """They are integrated, but in a unit in which their powers stay in range."""
        cdef double pace = arguments[SHAPE] + arguments[RATE]
        cdef double[2] rescaled = [arguments[SHAPE] / pace, arguments[RATE] / pace]
        if 1e-30 < pace < 1e30 or rescaled[<int>RATE] == 0:
            return False
        moments_of(self, rescaled, mean, variance, scratch)
        mean[0], variance[0] = mean[0] / pace, variance[0] / pace / pace
        return True

    cdef Peaks peaks(self, const double* arguments, double x, Scratch* scratch) noexcept nogil:
        cdef double shape = arguments[SHAPE], rate = arguments[RATE], median = time_at(log(2), shape, rate)
        return Peaks(max(1 / (shape + rate), fabs(x - median) / 4), median, median)

    cdef bint tail_terms(self, double x, bint upper, const double* arguments, int order, Terms out) noexcept nogil:
        cdef double shape = arguments[SHAPE], rate = arguments[RATE]
        cdef Pair terms = survival_terms(x, shape, rate)
        put_pair(out, 0, order, terms)
        if not upper:
            complement_terms(2, order, out.data)
        if not upper and terms.value > -1e-100:  # the tail is the cumulative hazard, which may have underflowed
            out.data[0] = log(rate) + log(x) + shape * x + log(damped_exprel(shape * x).value)
        return True

    cdef bint quantile(self, double mass, bint upper, const double* arguments, double* out) noexcept nogil:
        out[0] = time_at(-log(mass) if upper else -log1p(-mass), arguments[SHAPE], arguments[RATE])
        return True

    cdef bint draw(
        self, bitgen_t* bits, Py_ssize_t rows, const Column* arguments, double* out, Scratch* scratch
    ) noexcept nogil:
        for row in range(rows):
            out[row] = time_at(draw_exponential(bits), at(arguments[SHAPE], row), at(arguments[RATE], row))
        return True


cdef inline double unit_of(const Sample* sample) noexcept nogil:
    """Of time. The sums below are in y = x / unit and growth = shape * unit, which are free of it."""
    return sample.high if sample.high > 0 else 1


cdef Curve moderate_exposure(const Sample* sample, double growth) noexcept nogil:
    """By the block, without the damping that a large growth needs in each row."""
    cdef Curve total = Curve(0, 0, 0)
    cdef Curves exprels
    cdef double u[BLOCK]
    cdef double pace = 1 / unit_of(sample), damping = exp(-growth)
    cdef Py_ssize_t first = 0
    while first < sample.rows:
        rows = min(sample.rows - first, BLOCK)
        for row in range(rows):
            u[row] = growth * (pace * sample.x[first + row])
        put_exprels(u, rows, &exprels)
        for row in range(rows):
            y = pace * sample.x[first + row]
            weight = weight_of(sample, first + row) * y
            total.value += weight * exprels.value[row]
            total.slope += weight * y * exprels.slope[row]
            total.curvature += weight * y * y * exprels.curvature[row]
        first += rows
    return Curve(damping * total.value, damping * total.slope, damping * total.curvature)


cdef Curve exposure_at(const Sample* sample, double growth) noexcept nogil:
    """The sum of y * exprel(growth * y), and two derivatives in the growth, each times exp(-growth)."""
    cdef Curve total = Curve(0, 0, 0), each
    if growth < 20:
        return moderate_exposure(sample, growth)
    for row in range(sample.rows):
        y = sample.x[row] / unit_of(sample)
        each, weight = damped_exprel(growth * y), weight_of(sample, row) * y * exp(growth * (y - 1))
        total.value += weight * each.value
        total.slope += weight * y * each.slope
        total.curvature += weight * y * y * each.curvature
    return total


cdef double solve_growth(const Sample* sample, double rate) noexcept nogil:
    """The root of the shape's score, which falls, or 0 if that starts below 0. A `rate` of NaN is profiled out."""
    cdef Bracket bracket = Bracket(0, INFINITY)
    cdef double growth = 0, total = (<double*>sample.statistics)[0]
    cdef Curve exposure
    for _ in range(100):
        exposure = exposure_at(sample, growth)
        if isnan(rate):
            centre = exposure.slope / exposure.value
            score = total / sample.nobs - centre
            step = score / (exposure.curvature / exposure.value - centre * centre)
        else:  # in logarithms, where it is nearly linear
            score = log_ratio(total, exposure.slope) - log_ratio(rate, 1 / sample.high) - growth
            step = score * exposure.slope / exposure.curvature
        if growth == 0 and not score > 0:
            return 0
        if fabs(step) < 1e-9 * growth:
            return growth + step
        growth = step if growth == 0 else narrow(&bracket, growth, score, growth + step)
    return growth


cdef class GompertzHints(CompleteHints):
    """The log-likelihood is concave in the shape and the log of the rate, so the score at shape 0 decides the edge."""

    def __cinit__(self):
        self.has_only_point_limits = True

    cdef void* allocate(self, Workspace workspace, Py_ssize_t rows) except? NULL:
        return workspace.doubles(1)  # the sum of y

    cdef void reduce(self, Sample* sample) noexcept nogil:
        (<double*>sample.statistics)[0] = sample.nobs * (find_centre(sample).mean / unit_of(sample))

    cdef Shortcut total(self, Sample* sample, const Parameters* parameters, int order, Terms out) noexcept nogil:
        cdef double unit = unit_of(sample), total = (<double*>sample.statistics)[0], rate = parameters.value[RATE]
        cdef double growth = parameters.value[SHAPE] * unit
        if sample.high == 0 or growth == INFINITY:
            return NO_SHORTCUT
        cdef Curve exposure = exposure_at(sample, growth)
        cdef double hazard = scaled_exp(rate, unit * exposure.value, growth)
        cdef double slope = hazard * (exposure.slope / exposure.value)
        put_pair(out, 0, order, Pair(
            sample.nobs * log(rate) + growth * total - hazard, unit * (total - slope), sample.nobs - hazard,
            -unit * unit * hazard * (exposure.curvature / exposure.value), -unit * slope, -hazard,
        ))
        return IN_STEPS

    cdef Start start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        cdef bint shape_free = parameters.state[SHAPE] == FREE, rate_free = parameters.state[RATE] == FREE
        cdef double unit = unit_of(sample), growth = parameters.value[SHAPE] * unit
        if rate_free and (sample.high == 0 or (shape_free and sample.low == sample.high)):
            return no_maximum(parameters, DEGENERATE_SAMPLE)
        if sample.high == 0:  # the density at 0 is the rate, whatever the shape
            set_if_free(parameters, SHAPE, UNIDENTIFIED, 0)
        elif shape_free:
            growth = solve_growth(sample, NAN if rate_free else parameters.value[RATE])
            growth = growth if attempt == 0 else min(growth, 50)
            set_if_free(parameters, SHAPE, FREE if growth > 0 else ON_EDGE, growth / unit)
        if rate_free:
            parameters.value[RATE] = scaled_exp(sample.nobs / exposure_at(sample, growth).value, 1 / unit, -growth)
        # At such a rate a wrapper's derivatives overflow, and its own maximum may be far less extreme.
        return MORE_STARTS if attempt == 0 and shape_free and parameters.value[RATE] < 1e-140 else LAST_START
