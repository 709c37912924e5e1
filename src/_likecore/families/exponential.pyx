from _likecore.families.glms import ExponentialGlm

from libc.math cimport INFINITY, NAN, log, log1p

from _likecore.data.centre cimport find_centre
from _likecore.data.lifetimes cimport count_events
from _likecore.families.summands cimport exponential_summands
from _likecore.families.vectorised cimport Vectorised
from _likecore.model.interface cimport (
    DEGENERATE_SAMPLE, FREE, IN_STEPS, LAST_START, Column, CompleteHints, Parameters, Sample, Scratch, Shortcut, Start,
    Terms, Workspace, at, complement_terms, log_of_nothing, no_maximum, put_single, set_if_free,
)
from _likecore.numerics.variates cimport bitgen_t, draw_exponential


cdef struct Statistics:
    double events, time_per_event


cdef class Exponential(Vectorised):
    def __cinit__(self):
        self.use_law("Exponential")
        self.quick_summands = exponential_summands
        self.hints = ExponentialHints()

    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        cdef double scale = NAN, log_scale = 0
        for row in range(rows):
            if at(arguments[0], row) != scale:
                scale = at(arguments[0], row)
                log_scale = log(scale)
            z = x[row] / scale
            if 0 <= x[row]:
                put_single(out, row, order, 0 - log_scale - z, (z - 1) / scale, (1 - 2 * z) / scale / scale)
            else:
                put_single(out, row, order, log_of_nothing(x[row]), NAN, NAN)

    cdef bint moments(self, const double* arguments, double* mean, double* variance, Scratch* scratch) noexcept nogil:
        mean[0], variance[0] = arguments[0], arguments[0] * arguments[0]
        return True

    cdef bint expected_information(self, const double* arguments, double* triangle, Scratch* scratch) noexcept nogil:
        triangle[0] = 1 / arguments[0] / arguments[0]
        return True

    cdef bint tail_terms(self, double x, bint upper, const double* arguments, int order, Terms out) noexcept nogil:
        cdef double scale = arguments[0], z = x / scale
        put_single(out, 0, order, -z, z / scale, -2 * z / scale / scale)
        if not upper and z < 1e-100:  # the tail is z itself, which may have underflowed
            put_single(out, 0, order, log(x) - log(scale), -1 / scale, 1 / scale / scale)
        elif not upper:
            complement_terms(1, order, out.data)
        return True

    cdef bint quantile(self, double mass, bint upper, const double* arguments, double* out) noexcept nogil:
        out[0] = -arguments[0] * (log(mass) if upper else log1p(-mass))
        return True

    cdef bint draw(
        self, bitgen_t* bits, Py_ssize_t rows, const Column* arguments, double* out, Scratch* scratch
    ) noexcept nogil:
        for row in range(rows):
            out[row] = at(arguments[0], row) * draw_exponential(bits)
        return True


cdef class ExponentialHints(CompleteHints):
    def __cinit__(self):
        self.glm, self.takes_events = ExponentialGlm(), True

    cdef void* allocate(self, Workspace workspace, Py_ssize_t rows) except? NULL:
        return workspace.take(1, sizeof(Statistics))

    cdef void reduce(self, Sample* sample) noexcept nogil:
        cdef double events = count_events(sample)
        cdef double mean = sample.sum / events if sample.sum < INFINITY else find_centre(sample).mean
        (<Statistics*>sample.statistics)[0] = Statistics(events, mean)

    cdef Shortcut total(self, Sample* sample, const Parameters* parameters, int order, Terms out) noexcept nogil:
        cdef Statistics* summary = <Statistics*>sample.statistics
        cdef double scale = parameters.value[0], z = summary.time_per_event / scale, n = summary.events
        put_single(out, 0, order, -n * (log(scale) + z), n * (z - 1), -n * z)
        return IN_STEPS

    cdef Start start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        if parameters.state[0] == FREE and sample.high == 0:
            return no_maximum(parameters, DEGENERATE_SAMPLE)
        set_if_free(parameters, 0, FREE, (<Statistics*>sample.statistics).time_per_event)
        return LAST_START
