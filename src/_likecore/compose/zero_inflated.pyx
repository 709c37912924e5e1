from libc.math cimport INFINITY, exp, expm1, log, log1p
from libc.string cimport memcpy

from _likecore.compose.wrapper cimport Wrapper
from _likecore.distribution cimport interval_terms, moments_of
from _likecore.family cimport (
    COUNTS, FREE, GUESS, MORE_STARTS, NONNEGATIVE, NO_START, ON_EDGE, ONLY_START, UNIDENTIFIED, UNIT, Column, Family,
    Parameters, Sample, Terms, Terrain, Verdict, at, lower, settle, weight_of,
)
from _likecore.numerics.tails cimport log_sum
from _likecore.numerics.variates cimport bitgen_t


cdef class ZeroInflated(Wrapper):
    """The last parameter is the probability of an extra zero."""

    def __cinit__(self, Family inner not None):
        self.recipe = (inner,)
        self.wrap(
            inner, COUNTS, [UNIT], 0, <size_t>inner.n_terms * inner.block + 2 * (inner.n_parameters + inner.n_known)
        )

    cdef double least(self, const Column* known, Py_ssize_t row) noexcept nogil:
        return 0

    cdef void inflate(
        self, const double* own, Py_ssize_t stride, double zero, bint holds_zero, int order,
        double* out, Py_ssize_t step,
    ) noexcept nogil:
        """From the inner terms of a count or an interval to this family's."""
        cdef int k = self.inner.n_parameters, i, j
        cdef double value = own[0] + log1p(-zero), share = 1, slope = -1 / (1 - zero), cross = 0, score
        if holds_zero:
            value = log1p((1 - zero) * expm1(own[0])) if own[0] > -0.5 or zero > 0.5 else log_sum(value, log(zero))
            share = (1 - zero) * exp(own[0] - value)
            slope, cross = -expm1(own[0]) * exp(-value), -exp(own[0] - 2 * value)
        out[0] = value
        if order == 0:
            return
        out[(1 + k) * step], out[(2 + k + lower(k, k)) * step] = slope, -slope * slope
        for i in range(k):
            score = own[(1 + i) * stride] if own[0] > -INFINITY else 0
            out[(1 + i) * step], out[(2 + k + lower(k, i)) * step] = share * score, cross * score
            for j in range(i + 1):
                out[(2 + k + lower(i, j)) * step] = 0 if share == 0 else share * (
                    own[(1 + k + lower(i, j)) * stride] + (1 - share) * score * own[(1 + j) * stride]
                )

    cdef inline Column* inner_columns(self, const Column* arguments, double* scratch) noexcept nogil:
        cdef int k = self.inner.n_parameters
        cdef Column* columns = <Column*>(scratch + self.own_scratch)
        memcpy(columns, arguments, k * sizeof(Column))
        memcpy(columns + k, arguments + k + 1, self.n_known * sizeof(Column))
        return columns

    cdef inline double* inner_values(self, const double* arguments, double* scratch) noexcept nogil:
        cdef int k = self.inner.n_parameters
        cdef double* values = scratch + self.own_scratch
        memcpy(values, arguments, k * sizeof(double))
        memcpy(values + k, arguments + k + 1, self.n_known * sizeof(double))
        return values

    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        cdef int k = self.inner.n_parameters
        cdef Column* columns = self.inner_columns(arguments, out.scratch)
        cdef double* own = <double*>(columns + k + self.n_known)
        cdef Py_ssize_t row
        self.inner.log_density(x, rows, columns, order, Terms(own, rows, out.scratch))
        for row in range(rows):
            self.inflate(own + row, rows, at(arguments[k], row), x[row] == 0, order, out.data + row, out.stride)

    cdef Verdict start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        """From each of the inner family's starts: with no extra zeros, then with most zeros extra."""
        cdef int k = self.inner.n_parameters, index
        cdef double zeros = 0
        cdef Py_ssize_t row
        if sample.high == 0 and parameters.role[k] == FREE:
            settle(parameters, k, ON_EDGE, 1)
        if parameters.role[k] != FREE and parameters.value[k] == 1:
            for index in range(k):
                settle(parameters, index, UNIDENTIFIED, max(self.low[index], min(0.5, self.high[index])))
            return ONLY_START
        cdef Verdict verdict = self.start_inner(sample, attempt // 2, parameters)
        if verdict == GUESS or verdict >= NO_START:
            return verdict
        for row in range(sample.rows):
            zeros += weight_of(sample, row) if sample.x[row] == 0 else 0
        zeros /= sample.nobs
        cdef bint mostly_extra = attempt % 2 or self.inner.least(sample.known, 0) > 0
        settle(parameters, k, FREE if zeros > 0 else ON_EDGE, 0.9 * zeros if mostly_extra else 0)
        if attempt % 2 and self.ranges[0] >= NONNEGATIVE and zeros < 1:  # the mean of what is left
            settle(parameters, 0, FREE, min(parameters.value[0] / (1 - 0.9 * zeros), 0.98 * self.high[0]))
        return verdict if attempt % 2 else MORE_STARTS

    cdef bint moments(self, const double* arguments, double* mean, double* variance, double* scratch) noexcept nogil:
        cdef double zero = arguments[self.inner.n_parameters]
        moments_of(self.inner, self.inner_values(arguments, scratch), mean, variance, scratch)
        variance[0] = (1 - zero) * (variance[0] + zero * mean[0] * mean[0])
        mean[0] *= 1 - zero
        return True

    cdef Terrain terrain(self, const double* arguments, double x, double* scratch) noexcept nogil:
        return self.inner.terrain(self.inner_values(arguments, scratch), x, scratch)

    cdef bint range_terms(
        self, double above, double through, const double* arguments, int order, Terms out
    ) noexcept nogil:
        cdef double* values = self.inner_values(arguments, out.scratch)
        cdef double* own = values + self.inner.n_parameters + self.n_known
        interval_terms(self.inner, values, above, through, order, Terms(own, 1, out.scratch))
        self.inflate(own, 1, arguments[self.inner.n_parameters], above < 0, order, out.data, out.stride)
        return True

    cdef bint draw(
        self, bitgen_t* bits, Py_ssize_t rows, const Column* arguments, double* out, double* scratch
    ) noexcept nogil:
        cdef Py_ssize_t row
        if not self.inner.draw(bits, rows, self.inner_columns(arguments, scratch), out, scratch):
            return False
        for row in range(rows):
            if bits.next_double(bits.state) < at(arguments[self.inner.n_parameters], row):
                out[row] = 0
        return True
