from libc.math cimport INFINITY, NAN, log, log1p

from _likecore.centre cimport find_centre
from _likecore.distribution cimport complement_terms
from _likecore.family cimport (
    FREE, HALF_LINE, IN_STEPS, NO_MAXIMUM, ONLY_START, POSITIVE, Column, Family, Parameters, Sample, Shortcut, Terms,
    Verdict, at, log_of_nothing, put_single, settle,
)
from _likecore.numerics.variates cimport bitgen_t, draw_exponential


cdef class Exponential(Family):
    def __cinit__(self):
        self.declare(HALF_LINE, (POSITIVE,), 0)
        self.scale_index = 0

    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        cdef Py_ssize_t row
        cdef double scale = NAN, log_scale = 0, z
        for row in range(rows):
            if at(arguments[0], row) != scale:
                scale = at(arguments[0], row)
                log_scale = log(scale)
            z = x[row] / scale
            if 0 <= x[row]:
                put_single(out, row, order, 0 - log_scale - z, (z - 1) / scale, (1 - 2 * z) / scale / scale)
            else:
                put_single(out, row, order, log_of_nothing(x[row]), NAN, NAN)

    cdef size_t statistics_size(self, Py_ssize_t rows) noexcept nogil:
        return sizeof(double)

    cdef void reduce(self, Sample* sample) noexcept nogil:
        (<double*>sample.statistics)[0] = (
            sample.sum / sample.nobs if sample.sum < INFINITY else find_centre(sample).mean
        )

    cdef Shortcut total(self, Sample* sample, const Parameters* parameters, int order, Terms out) noexcept nogil:
        cdef double scale = parameters.value[0], z = (<double*>sample.statistics)[0] / scale, n = sample.nobs
        put_single(out, 0, order, -n * (log(scale) + z), n * (z - 1), -n * z)
        return IN_STEPS

    cdef Verdict start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        if parameters.role[0] == FREE and sample.high == 0:
            return NO_MAXIMUM
        settle(parameters, 0, FREE, (<double*>sample.statistics)[0])
        return ONLY_START

    cdef bint moments(self, const double* arguments, double* mean, double* variance, double* scratch) noexcept nogil:
        mean[0], variance[0] = arguments[0], arguments[0] * arguments[0]
        return True

    cdef bint expected_information(self, const double* arguments, double* triangle, double* scratch) noexcept nogil:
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
        self, bitgen_t* bits, Py_ssize_t rows, const Column* arguments, double* out, double* scratch
    ) noexcept nogil:
        cdef Py_ssize_t row
        for row in range(rows):
            out[row] = at(arguments[0], row) * draw_exponential(bits)
        return True
