from libc.math cimport INFINITY, NAN, ceil, floor

from _likecore.compose.wrapper cimport Wrapper
from _likecore.distribution cimport interval_terms
from _likecore.family cimport (
    COUNTS, FREE, GUESS, MORE_STARTS, NO_MAXIMUM, NONNEGATIVE, NO_START, POSITIVE, Column, Family, Parameters, Sample,
    Terms, Terrain, Verdict, at, load_row, log_of_nothing, share_columns, term_count,
)
from _likecore.numerics.variates cimport bitgen_t
from _likecore.quantiles cimport quantile_of


cdef class Truncated(Wrapper):
    """The last two known constants are the least and the greatest value that can be seen."""

    cdef int count  # of the inner arguments

    def __cinit__(self, Family inner not None):
        self.recipe, self.count = (inner,), inner.n_parameters + inner.n_known
        self.wrap(inner, inner.support, [], 2, 4 * (self.count + 2) + 2 * inner.n_terms)

    cdef double least(self, const Column* known, Py_ssize_t row) noexcept nogil:
        cdef double low = at(known[self.inner.n_known], row)
        return max(self.inner.least(known, row), ceil(low) if self.support == COUNTS else low)

    cdef double greatest(self, const Column* known, Py_ssize_t row) noexcept nogil:
        cdef double high = at(known[self.inner.n_known + 1], row)
        return min(self.inner.greatest(known, row), floor(high) if self.support == COUNTS else high)

    cdef inline double below(self, const double* arguments) noexcept nogil:
        """The open lower end of the range."""
        return ceil(arguments[self.count]) - 1 if self.support == COUNTS else arguments[self.count]

    cdef inline double* visible_terms(self, const double* arguments, int order, double* scratch) noexcept nogil:
        cdef double* terms = scratch + self.own_scratch + 4 * (self.count + 2)
        interval_terms(
            self.inner, arguments, self.below(arguments), arguments[self.count + 1], order, Terms(terms, 1, scratch)
        )
        return terms

    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        cdef double* values = out.scratch + self.own_scratch
        cdef const double* visible = NULL
        cdef int index, count = term_count(self.n_parameters, order)
        cdef Py_ssize_t row
        self.inner.log_density(x, rows, arguments, order, out)
        for row in range(rows):
            if load_row(arguments, self.count + 2, row, values):
                visible = self.visible_terms(values, order, out.scratch)
            for index in range(count):
                out.data[index * out.stride + row] -= visible[index]
            if not (values[self.count] <= x[row] <= values[self.count + 1] and visible[0] > -INFINITY):
                out.data[row] = log_of_nothing(x[row])

    cdef Verdict start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        """Each start is tried again on the log scale, where a ridge towards a limiting family is straight."""
        cdef int index, variants = 1
        for index in range(1, self.n_parameters):
            variants = 2 if self.ranges[index] == NONNEGATIVE and not self.multimodal else variants
        cdef Verdict verdict = self.start_inner(sample, attempt // variants, parameters)
        if verdict == GUESS or verdict >= NO_START or self.multimodal:
            return verdict
        if self.support == COUNTS and parameters.role[0] == FREE and sample.low == sample.high and (
            self.inner.least(sample.known, 0) < sample.low == self.least(sample.known, 0)
            or self.inner.greatest(sample.known, 0) > sample.high == self.greatest(sample.known, 0)
        ):
            return NO_MAXIMUM  # the hidden part of the distribution can always grow
        for index in range(self.n_parameters):
            if self.ranges[index] == NONNEGATIVE and parameters.role[index] == FREE and (
                index == 0 or attempt % variants
            ):
                parameters.ranges[index], parameters.value[index] = POSITIVE, parameters.value[index] + (index > 0)
        return verdict if attempt % variants == variants - 1 else MORE_STARTS

    cdef Terrain terrain(self, const double* arguments, double x, double* scratch) noexcept nogil:
        cdef Terrain whole = self.inner.terrain(arguments, x, scratch)
        cdef double low = arguments[self.count], high = arguments[self.count + 1]
        return Terrain(
            min(whole.span, high - low) if high > low else whole.span,
            min(max(whole.first_mean, low), high), min(max(whole.last_mean, low), high),
        )

    cdef bint range_terms(
        self, double above, double through, const double* arguments, int order, Terms out
    ) noexcept nogil:
        cdef const double* visible = self.visible_terms(arguments, order, out.scratch)
        cdef int index
        above, through = max(above, self.below(arguments)), min(through, arguments[self.count + 1])
        interval_terms(self.inner, arguments, above, through, order, out)
        for index in range(term_count(self.n_parameters, order)):
            out.data[index * out.stride] -= visible[index]
        return True

    cdef bint draw(
        self, bitgen_t* bits, Py_ssize_t rows, const Column* arguments, double* out, double* scratch
    ) noexcept nogil:
        """By rejection, or by inversion where little of the distribution is visible."""
        cdef double* values = scratch + self.own_scratch + self.count + 2
        cdef Column* columns = <Column*>(values + self.count + 2)
        cdef bint rejects = True
        cdef Py_ssize_t row
        share_columns(values, self.count, columns)
        for row in range(rows):
            if load_row(arguments, self.count + 2, row, values):
                rejects = self.visible_terms(values, 0, scratch)[0] > -4
            out[row] = NAN
            while rejects and not values[self.count] <= out[row] <= values[self.count + 1]:
                if not self.inner.draw(bits, 1, columns, out + row, scratch):
                    return False
            if not rejects:
                out[row] = quantile_of(self, values, max(bits.next_double(bits.state), 5e-17), False, scratch)
        return True
