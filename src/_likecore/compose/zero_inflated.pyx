from _likecore.model.specification import Slot

from libc.math cimport INFINITY, exp, expm1, log, log1p
from libc.string cimport memcpy

from _likecore.compose.wrapper cimport Wrapper, WrapperHints
from _likecore.distribution.probabilities cimport interval_terms, moments_of
from _likecore.distribution.ranges cimport Gathered, inner_ranges, new_gathered
from _likecore.model.interface cimport (
    COUNTS, FREE, GUESS, LAST_START, MORE_STARTS, ON_EDGE, UNIDENTIFIED, Column, Ends, Family, Parameters, Peaks,
    Sample, Scratch, Start, Terms, Workspace, at, gives_no_start, is_closed, lower, new_columns, set_if_free, weight_of,
)
from _likecore.numerics.tails cimport log_sum
from _likecore.numerics.variates cimport bitgen_t


cdef struct Buffers:
    # The inner family's.
    Column* columns
    double* arguments
    double* terms
    Gathered* gathered


cdef class ZeroInflated(Wrapper):
    """The last parameter is the probability of an extra zero."""

    def __init__(self, Family inner not None):
        self.wrap(inner, COUNTS, (Slot(0.0, 1.0, True),), ())
        self.hints = ZeroInflatedHints(inner)

    cdef void* allocate(self, Workspace workspace) except? NULL:
        cdef Buffers* own = <Buffers*>workspace.take(1, sizeof(Buffers))
        own.columns = new_columns(workspace, self.inner.n_parameters + self.n_known)
        own.arguments = workspace.doubles(self.inner.n_parameters + self.n_known)
        own.terms = workspace.doubles(<size_t>self.inner.n_terms * self.block)
        own.gathered = new_gathered(self.inner, self.block, workspace)
        return own

    cdef double least(self, const Column* known, Py_ssize_t row) noexcept nogil:
        return 0

    cdef Ends moving_ends(self, const double* arguments, Scratch* scratch) noexcept nogil:
        return Ends(0, self.inner.moving_ends(self.inner_values(arguments, scratch), scratch.inner).greatest)

    cdef void inflate(
        self, const double* own, Py_ssize_t stride, double zero, bint holds_zero, int order,
        double* out, Py_ssize_t step,
    ) noexcept nogil:
        """From the inner terms of a count or an interval to this family's."""
        cdef int k = self.inner.n_parameters
        cdef double value = own[0] + log1p(-zero), share = 1, slope = -1 / (1 - zero), cross = 0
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

    cdef inline Column* inner_columns(self, const Column* arguments, Scratch* scratch) noexcept nogil:
        cdef int k = self.inner.n_parameters
        cdef Column* columns = (<Buffers*>scratch.own).columns
        memcpy(columns, arguments, k * sizeof(Column))
        memcpy(columns + k, arguments + k + 1, self.n_known * sizeof(Column))
        return columns

    cdef inline double* inner_values(self, const double* arguments, Scratch* scratch) noexcept nogil:
        cdef int k = self.inner.n_parameters
        cdef double* values = (<Buffers*>scratch.own).arguments
        memcpy(values, arguments, k * sizeof(double))
        memcpy(values + k, arguments + k + 1, self.n_known * sizeof(double))
        return values

    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        cdef int k = self.inner.n_parameters
        cdef Column* columns = self.inner_columns(arguments, out.scratch)
        cdef double* own = (<Buffers*>out.scratch.own).terms
        self.inner.log_density(x, rows, columns, order, Terms(own, rows, out.scratch.inner))
        for row in range(rows):
            self.inflate(own + row, rows, at(arguments[k], row), x[row] == 0, order, out.data + row, out.stride)

    cdef bint moments(self, const double* arguments, double* mean, double* variance, Scratch* scratch) noexcept nogil:
        cdef double zero = arguments[self.inner.n_parameters]
        moments_of(self.inner, self.inner_values(arguments, scratch), mean, variance, scratch.inner)
        variance[0] = (1 - zero) * (variance[0] + zero * mean[0] * mean[0])
        mean[0] *= 1 - zero
        return True

    cdef Peaks peaks(self, const double* arguments, double x, Scratch* scratch) noexcept nogil:
        return self.inner.peaks(self.inner_values(arguments, scratch), x, scratch.inner)

    cdef bint range_terms(
        self, double above, double through, const double* arguments, int order, Terms out
    ) noexcept nogil:
        cdef double* values = self.inner_values(arguments, out.scratch)
        cdef double* own = (<Buffers*>out.scratch.own).terms
        interval_terms(self.inner, values, above, through, order, Terms(own, 1, out.scratch.inner))
        self.inflate(own, 1, arguments[self.inner.n_parameters], above < 0, order, out.data, out.stride)
        return True

    cdef bint block_ranges(
        self, const double* above, const double* through, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        cdef Buffers* own = <Buffers*>out.scratch.own
        cdef Column* columns = self.inner_columns(arguments, out.scratch)
        cdef Column zero = arguments[self.inner.n_parameters]
        inner_ranges(
            self.inner, own.gathered, above, through, rows, columns, order, Terms(own.terms, rows, out.scratch.inner)
        )
        for row in range(rows):
            self.inflate(own.terms + row, rows, at(zero, row), above == NULL, order, out.data + row, out.stride)
        return True

    cdef bint draw(
        self, bitgen_t* bits, Py_ssize_t rows, const Column* arguments, double* out, Scratch* scratch
    ) noexcept nogil:
        if not self.inner.draw(bits, rows, self.inner_columns(arguments, scratch), out, scratch.inner):
            return False
        for row in range(rows):
            if bits.next_double(bits.state) < at(arguments[self.inner.n_parameters], row):
                out[row] = 0
        return True


cdef class ZeroInflatedHints(WrapperHints):
    cdef Start start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        """From each of the inner family's starts: with no extra zeros, then with most zeros extra."""
        cdef int k = self.inner.n_parameters, mean = self.inner.mean_index
        cdef double zeros = 0
        if sample.high == 0 and parameters.state[k] == FREE:
            set_if_free(parameters, k, ON_EDGE, 1)
        if parameters.state[k] != FREE and parameters.value[k] == 1:
            for index in range(k):
                arbitrary = max(self.inner.low[index], min(0.5, self.inner.high[index]))
                set_if_free(parameters, index, UNIDENTIFIED, arbitrary)
            return LAST_START
        cdef Start start = self.start_inner(sample, attempt // 2, parameters)
        if start == GUESS or gives_no_start(start):
            return start
        for row in range(sample.rows):
            zeros += weight_of(sample, row) if sample.x[row] == 0 else 0
        zeros /= sample.nobs
        cdef bint mostly_extra = attempt % 2 or self.inner.least(sample.known, 0) > 0
        set_if_free(parameters, k, FREE if zeros > 0 else ON_EDGE, 0.9 * zeros if mostly_extra else 0)
        if attempt % 2 and mean >= 0 and is_closed(self.inner.ranges[mean]) and zeros < 1:
            rest = parameters.value[mean] / (1 - 0.9 * zeros)  # the mean of what is left
            set_if_free(parameters, mean, FREE, min(rest, 0.98 * self.inner.high[mean]))
        return start if attempt % 2 else MORE_STARTS
