"""Families whose parameters are ends of the support. The likelihood is greatest where those touch the data."""

from _likecore.families.standard import PiecewiseLaw

from libc.math cimport INFINITY, NAN, exp

from _likecore.families.standard cimport Standard, StandardHints, summary_of
from _likecore.model.interface cimport (
    DEGENERATE_SAMPLE, FREE, GUESS, LAST_START, MORE_STARTS, NO_MORE_STARTS, ON_EDGE, Parameters, Sample, Scratch,
    Start, no_maximum, set_if_free, weight_of,
)
from _likecore.numerics.special cimport log_ratio


cdef enum:
    SHAPE
    SCALE

cdef enum:
    LOW
    HIGH


cdef class BoundedHints(StandardHints):
    """A wrapper or a regression starts clear of the data. If its rows' supports still miss them, it must search."""

    cdef Start start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        summary_of(sample).has_found &= attempt > 0
        if attempt > 0:
            return NO_MORE_STARTS if summary_of(sample).has_found else GUESS
        if not self.estimate(sample, parameters, 1 / (1 + sample.nobs) if parameters.is_wrapped else 0):
            return no_maximum(parameters, DEGENERATE_SAMPLE)
        return MORE_STARTS if parameters.is_wrapped else LAST_START

    cdef bint estimate(self, const Sample* sample, Parameters* parameters, double margin) noexcept nogil:
        """With each free end this share of the spread beyond the data. False if the support can shrink onto them."""
        return False


cdef class Pareto(Standard):
    def __cinit__(self):
        self.use_law("Pareto")
        self.hints, self.may_have_kinks = ParetoHints(), True
        self.piecewise_law = PiecewiseLaw("exponential", (SCALE,), SHAPE, logged=True, has_rate=True)

    cdef int declare(self, declaration) except -1:
        Standard.declare(self, declaration)
        self.has_moving_support, self.start_index = True, SCALE
        return 0

    cdef bint moments(self, const double* arguments, double* mean, double* variance, Scratch* scratch) noexcept nogil:
        cdef double shape = arguments[SHAPE], excess = arguments[SCALE] / (shape - 1)
        mean[0] = arguments[SCALE] + excess if shape > 1 else INFINITY
        variance[0] = excess * (shape / (shape - 2)) * excess if shape > 2 else INFINITY
        return True

    cdef bint expected_information(self, const double* arguments, double* triangle, Scratch* scratch) noexcept nogil:
        triangle[0], triangle[1], triangle[2] = 1 / arguments[SHAPE] / arguments[SHAPE], NAN, NAN
        return True


cdef class ParetoHints(BoundedHints):
    def __cinit__(self):
        self.takes_events = True

    cdef bint estimate(self, const Sample* sample, Parameters* parameters, double margin) noexcept nogil:
        """A time that is censored below the scale says nothing."""
        cdef double least = INFINITY, events = 0, exposure = 0
        for row in range(sample.rows):
            if sample.event == NULL or sample.event[row] != 0:
                least, events = min(least, sample.x[row]), events + weight_of(sample, row)
        cdef bint is_scale_free = parameters.state[SCALE] == FREE
        set_if_free(parameters, SCALE, ON_EDGE, least)
        if parameters.state[SHAPE] == FREE:
            for row in range(sample.rows):
                exposure += weight_of(sample, row) * max(log_ratio(sample.x[row], parameters.value[SCALE]), 0)
            if exposure == 0 and least == parameters.value[SCALE]:
                return False
        set_if_free(parameters, SHAPE, FREE, events / exposure if exposure > 0 else 1)
        if is_scale_free:
            parameters.value[SCALE] *= exp(-min(margin / parameters.value[SHAPE], 1))
        return True


cdef class Uniform(Standard):
    def __cinit__(self):
        self.use_law("Uniform")
        self.hints, self.may_have_kinks = UniformHints(), True
        self.piecewise_law = PiecewiseLaw("uniform", (LOW, HIGH))

    cdef bint moments(self, const double* arguments, double* mean, double* variance, Scratch* scratch) noexcept nogil:
        cdef double width = arguments[HIGH] - arguments[LOW]
        mean[0], variance[0] = arguments[LOW] / 2 + arguments[HIGH] / 2, width / 12 * width
        return True

    cdef bint expected_information(self, const double* arguments, double* triangle, Scratch* scratch) noexcept nogil:
        triangle[0] = triangle[1] = triangle[2] = NAN
        return True


cdef class UniformHints(BoundedHints):
    cdef bint estimate(self, const Sample* sample, Parameters* parameters, double margin) noexcept nogil:
        cdef double low = sample.low if parameters.state[LOW] == FREE else parameters.value[LOW]
        cdef double high = sample.high if parameters.state[HIGH] == FREE else parameters.value[HIGH]
        if low == high == sample.low == sample.high:
            return False
        set_if_free(parameters, LOW, ON_EDGE, low - margin * (high - low))
        set_if_free(parameters, HIGH, ON_EDGE, high + margin * (high - low))
        parameters.unit[LOW] = parameters.unit[HIGH] = high - low if high > low else 1
        return True
