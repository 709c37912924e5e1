from libc.math cimport INFINITY, NAN, ceil, fabs, floor

from _likecore.compose.wrapper cimport Wrapper, WrapperHints
from _likecore.distribution.atoms cimport open_end
from _likecore.distribution.probabilities cimport interval_terms
from _likecore.distribution.quantiles cimport quantile_of
from _likecore.distribution.ranges cimport Gathered, are_shared, new_gathered, range_rows
from _likecore.model.interface cimport (
    BLOCK, COUNTS, FREE, GUESS, HELD, MONOTONE_LIKELIHOOD, MORE_STARTS, NONNEGATIVE, POSITIVE, SUPPORT_END,
    SUPPORT_START, Column, Family, Parameters, Peaks, Sample, Scratch, Start, Terms, Workspace, at, for_inner,
    gives_no_start, load_row, log_of_nothing, new_columns, no_maximum, share_columns, term_count,
)
from _likecore.numerics.variates cimport bitgen_t


cdef double FARTHEST_CUT = 1e10  # a log-probability of this size is rounded to 1e-6


cdef struct Buffers:
    double* arguments  # of one row
    double* visible  # the terms of the range's log-probability, for a row or a block
    double* drawn_arguments  # apart, since a draw may evaluate the density
    Column* columns
    Gathered* gathered


cdef inline double unless_lost(double value, double visible) noexcept nogil:
    """Far beyond a cut, the density and the visible mass cancel. A climb would mistake their rounding for a rise."""
    return NAN if -visible > FARTHEST_CUT * max(fabs(value), 1) else value


cdef class Truncated(Wrapper):
    """The last two known constants are the least and the greatest value that can be seen."""

    cdef int count  # of the inner arguments

    def __init__(self, Family inner not None):
        self.wrap(inner, inner.support, (), (SUPPORT_START, SUPPORT_END))
        self.count, self.hints = inner.n_parameters + inner.n_known, TruncatedHints(self)

    cdef void* allocate(self, Workspace workspace) except? NULL:
        cdef Buffers* own = <Buffers*>workspace.take(1, sizeof(Buffers))
        own.arguments, own.drawn_arguments = workspace.doubles(self.count + 2), workspace.doubles(self.count + 2)
        own.columns, own.visible = new_columns(workspace, self.count), workspace.doubles(self.n_terms * self.block)
        own.gathered = new_gathered(self.inner, self.block, workspace)
        return own

    cdef double least(self, const Column* known, Py_ssize_t row) noexcept nogil:
        cdef double low = at(known[self.inner.n_known], row)
        return max(self.inner.least(known, row), ceil(low) if self.support == COUNTS else low)

    cdef double greatest(self, const Column* known, Py_ssize_t row) noexcept nogil:
        cdef double high = at(known[self.inner.n_known + 1], row)
        return min(self.inner.greatest(known, row), floor(high) if self.support == COUNTS else high)

    cdef inline double below(self, double low) noexcept nogil:
        """The open lower end of the range."""
        return ceil(low) - 1 if self.support == COUNTS else open_end(self.inner, low)

    cdef inline double* visible_terms(self, const double* arguments, int order, Scratch* scratch) noexcept nogil:
        cdef double* terms = (<Buffers*>scratch.own).visible
        cdef double above = self.below(arguments[self.count]), high = arguments[self.count + 1]
        interval_terms(self.inner, arguments, above, high, order, Terms(terms, 1, scratch.inner))
        return terms

    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        cdef double* values = (<Buffers*>out.scratch.own).arguments
        cdef const double* visible = NULL
        cdef int count = term_count(self.n_parameters, order)
        self.inner.log_density(x, rows, arguments, order, for_inner(out))
        for row in range(rows):
            if load_row(arguments, self.count + 2, row, values):
                visible = self.visible_terms(values, order, out.scratch)
            for index in range(count):
                out.data[index * out.stride + row] -= visible[index]
            out.data[row] = unless_lost(out.data[row], visible[0])
            if not (values[self.count] <= x[row] <= values[self.count + 1] and visible[0] > -INFINITY):
                out.data[row] = log_of_nothing(x[row])

    cdef void summands(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        self.inner.summands(x, rows, arguments, order, for_inner(out))
        self.divide_by_visible(rows, arguments, order, out)

    cdef bint block_ranges(
        self, const double* above, const double* through, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        cdef double lows[BLOCK]
        cdef double highs[BLOCK]
        for row in range(rows):
            lows[row] = max(self.below(at(arguments[self.count], row)), above[row] if above != NULL else -INFINITY)
            highs[row] = min(at(arguments[self.count + 1], row), through[row] if through != NULL else INFINITY)
        range_rows(
            self.inner, (<Buffers*>out.scratch.own).gathered, Column(&lows[0], 1), Column(&highs[0], 1), False, rows,
            arguments, order, for_inner(out),
        )
        self.divide_by_visible(rows, arguments, order, out)
        return True

    cdef void divide_by_visible(self, Py_ssize_t rows, const Column* arguments, int order, Terms out) noexcept nogil:
        cdef Buffers* own = <Buffers*>out.scratch.own
        cdef double lows[BLOCK]
        cdef Py_ssize_t stride = not are_shared(arguments, self.count + 2), distinct = rows if stride else 1
        cdef Column low = arguments[self.count], visible
        cdef bint is_far = False
        for row in range(rows if low.stride else 1):
            lows[row] = self.below(at(low, row))
        range_rows(
            self.inner, own.gathered, Column(&lows[0], low.stride), arguments[self.count + 1], False, distinct,
            arguments, order, Terms(own.visible, distinct, out.scratch.inner),
        )
        for row in range(distinct):
            if not own.visible[row] > -INFINITY:  # then nothing is possible
                own.visible[row] = INFINITY
            is_far |= own.visible[row] < -FARTHEST_CUT
        for term in range(term_count(self.n_parameters, order)):
            visible = Column(own.visible + term * distinct, stride)
            for row in range(rows):
                out.data[term * out.stride + row] -= at(visible, row)
        if is_far:
            for row in range(rows):
                out.data[row] = unless_lost(out.data[row], own.visible[row * stride])

    cdef Peaks peaks(self, const double* arguments, double x, Scratch* scratch) noexcept nogil:
        cdef Peaks whole = self.inner.peaks(arguments, x, scratch.inner)
        cdef double low = arguments[self.count], high = arguments[self.count + 1]
        return Peaks(
            min(whole.span, high - low) if high > low else whole.span,
            min(max(whole.first, low), high), min(max(whole.last, low), high),
        )

    cdef bint range_terms(
        self, double above, double through, const double* arguments, int order, Terms out
    ) noexcept nogil:
        cdef const double* visible = self.visible_terms(arguments, order, out.scratch)
        above, through = max(above, self.below(arguments[self.count])), min(through, arguments[self.count + 1])
        interval_terms(self.inner, arguments, above, through, order, for_inner(out))
        for index in range(term_count(self.n_parameters, order)):
            out.data[index * out.stride] -= visible[index]
        out.data[0] = unless_lost(out.data[0], visible[0])
        return True

    cdef bint draw(
        self, bitgen_t* bits, Py_ssize_t rows, const Column* arguments, double* out, Scratch* scratch
    ) noexcept nogil:
        """By rejection, or by inversion where little of the distribution is visible."""
        cdef double* values = (<Buffers*>scratch.own).drawn_arguments
        cdef Column* columns = (<Buffers*>scratch.own).columns
        cdef bint rejects = True
        share_columns(values, self.count, columns)
        for row in range(rows):
            if load_row(arguments, self.count + 2, row, values):
                rejects = self.visible_terms(values, 0, scratch)[0] > -4
            out[row] = NAN
            while rejects and not values[self.count] <= out[row] <= values[self.count + 1]:
                if not self.inner.draw(bits, 1, columns, out + row, scratch.inner):
                    return False
            if not rejects:
                out[row] = quantile_of(self, values, max(bits.next_double(bits.state), 5e-17), False, scratch)
        return True


cdef class TruncatedHints(WrapperHints):
    cdef Family truncated
    cdef int variants  # of each start
    cdef bint has_end  # of the support, among the parameters

    def __init__(self, Family truncated not None):
        super().__init__(truncated.inner)
        self.has_end = self.inner.start_index >= 0 or self.inner.end_index >= 0
        self.truncated, self.variants = truncated, 1 + self.has_end
        for index in range(truncated.n_parameters):
            if truncated.ranges[index] == NONNEGATIVE and index != truncated.mean_index >= 0:
                self.variants = 2

    cdef bint is_at_cut(self, const Sample* sample) noexcept nogil:
        """Whether all the counts are at an end of the range that hides part of the support."""
        cdef double least = self.truncated.least(sample.known, 0), greatest = self.truncated.greatest(sample.known, 0)
        cdef bint at_low = self.inner.least(sample.known, 0) < least == sample.low
        cdef bint at_high = self.inner.greatest(sample.known, 0) > greatest == sample.high
        return self.inner.support == COUNTS and sample.low == sample.high and (at_low or at_high)

    cdef void hold_end_at_data(self, const Sample* sample, bint is_upper, Parameters* parameters) noexcept nogil:
        """At the data, if there is a cut on that side. Beyond it the likelihood may be level, and lead nowhere."""
        cdef int index = self.inner.end_index if is_upper else self.inner.start_index
        cdef double last = sample.high if is_upper else sample.low, sign = 1 if is_upper else -1
        if index < 0 or parameters.state[index] not in (FREE, HELD):
            return
        for row in range(sample.rows):
            if sign * last <= sign * at(sample.known[self.inner.n_known + is_upper], row) < INFINITY:
                parameters.value[index], parameters.state[index] = last, HELD

    cdef Start start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        """Each is tried again: with any end at the data, and on the log scale, where a ridge is straight."""
        cdef int mean = self.inner.mean_index, variant = attempt % self.variants
        cdef Start start = self.start_inner(sample, attempt // self.variants, parameters)
        if start == GUESS or gives_no_start(start):
            return start
        if variant > 0:
            self.hold_end_at_data(sample, False, parameters)
            self.hold_end_at_data(sample, True, parameters)
        if mean >= 0 and parameters.state[mean] == FREE and self.is_at_cut(sample):
            return no_maximum(parameters, MONOTONE_LIKELIHOOD)  # the hidden part of the distribution can always grow
        if mean >= 0:
            for index in range(self.inner.n_parameters):
                if self.inner.ranges[index] != NONNEGATIVE or parameters.state[index] != FREE:
                    continue
                if index == mean or variant > 0:
                    parameters.ranges[index] = POSITIVE
                    parameters.value[index] += index != mean
        return start if variant == self.variants - 1 else MORE_STARTS
