from libc.math cimport INFINITY, NAN, ceil, fabs, floor

from _likecore.centre cimport find_centre
from _likecore.compose.wrapper cimport Wrapper
from _likecore.distribution cimport interval_terms
from _likecore.family cimport (
    COUNTS, INTERVALS, Column, Family, Parameters, Sample, Terms, Verdict, load_row, term_count,
)
from _likecore.numerics cimport simd
from _likecore.outcome cimport CONVERGED
from _likecore.table cimport judge


cdef inline Sample* stand_in(const Sample* sample) noexcept nogil:
    """Holds one typical value for each interval. Those values, then the inner statistics, follow it in memory."""
    return <Sample*>sample.statistics


cdef inline bint holds(const double* ends, double count) noexcept nogil:
    return count < INFINITY and (ends[0] < count <= ends[1] or ends[0] == count == ends[1])


cdef class Censored(Wrapper):
    """An observation is two ends, with lower < X <= upper. Equal ends are an exact value."""

    def __cinit__(self, Family inner not None):
        self.recipe = (inner,)
        self.wrap(inner, INTERVALS, [], 0, inner.n_parameters + inner.n_known + inner.n_terms + inner.block)
        self.width = 2

    def lacks_information(self):
        return "a censored sample"

    cdef bint admits(self, const double* x, const Column* known, Py_ssize_t row) noexcept nogil:
        if x[0] == x[1]:
            return judge(self.inner, x[0], known, row) == CONVERGED
        if self.inner.support == COUNTS:
            return max(floor(x[0]) + 1, self.least(known, row)) <= min(x[1], self.greatest(known, row))
        return max(x[0], self.least(known, row)) < min(x[1], self.greatest(known, row))

    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        cdef int count = self.n_parameters + self.n_known, index
        cdef double* values = out.scratch + self.own_scratch
        cdef double* terms = values + count
        cdef double* exact = terms + self.n_terms
        cdef double above = NAN, through = NAN
        cdef Py_ssize_t row
        for row in range(rows):
            exact[row] = x[2 * row] if x[2 * row] == x[2 * row + 1] else 1
        self.inner.log_density(exact, rows, arguments, order, out)
        for row in range(rows):
            if load_row(arguments, count, row, values):
                above = NAN
            if x[2 * row] != x[2 * row + 1]:
                if above != x[2 * row] or through != x[2 * row + 1]:  # one time often ends many observations
                    above, through = x[2 * row], x[2 * row + 1]
                    interval_terms(self.inner, values, above, through, order, Terms(terms, 1, out.scratch))
                for index in range(term_count(self.n_parameters, order)):
                    out.data[index * out.stride + row] = terms[index]

    cdef size_t statistics_size(self, Py_ssize_t rows) noexcept nogil:
        return sizeof(Sample) + rows * sizeof(double) + self.inner.statistics_size(rows)

    cdef double typical_value(self, const Sample* sample, Py_ssize_t row, double reach) noexcept nogil:
        """The middle of an interval, where an open one is taken to end `reach` on."""
        cdef double low = sample.x[2 * row], high = sample.x[2 * row + 1]
        if low == high:
            return low
        low = max(floor(low) + 1 if self.inner.support == COUNTS else low, self.least(sample.known, row))
        high = min(high, self.greatest(sample.known, row))
        if high == INFINITY:
            low = low if low > -INFINITY else 0
            high = low + reach
        elif low == -INFINITY:
            low = high - reach
        return min(ceil(low / 2 + high / 2), floor(high)) if self.inner.support == COUNTS else low / 2 + high / 2

    cdef void reduce(self, Sample* sample) noexcept nogil:
        cdef Sample* typical = stand_in(sample)
        cdef double* values = <double*>(typical + 1)
        cdef double reach = 0
        cdef simd.Scan scan
        cdef Py_ssize_t row
        typical[0] = sample[0]
        cdef bint all_least = self.inner.support == COUNTS, all_greatest = all_least
        typical.x, typical.statistics = values, values + sample.rows
        for row in range(sample.rows):  # then an edge makes every interval certain, which middles would hide
            all_least &= holds(sample.x + 2 * row, self.least(sample.known, row))
            all_greatest &= holds(sample.x + 2 * row, self.greatest(sample.known, row))
        for _ in range(2):  # the first pass finds the spread
            for row in range(sample.rows):
                values[row] = (
                    self.least(sample.known, row) if all_least and not all_greatest
                    else self.greatest(sample.known, row) if all_greatest and not all_least
                    else self.typical_value(sample, row, reach)
                )
            simd.kernels.scan(values, sample.weight, sample.rows, &scan)
            typical.low, typical.high, typical.sum = scan.low, scan.high, scan.sum
            reach = find_centre(typical).spread if scan.low < scan.high else fabs(scan.low) + (scan.low == 0)
        self.inner.reduce(typical)

    cdef Sample* typical(self, Sample* sample) noexcept nogil:
        return stand_in(sample)

    cdef Verdict start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        return self.start_inner(stand_in(sample), attempt, parameters)
