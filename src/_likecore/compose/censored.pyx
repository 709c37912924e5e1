from libc.math cimport INFINITY, NAN, ceil, fabs, floor, isnan

from _likecore.compose.wrapper cimport Wrapper, WrapperHints
from _likecore.data.centre cimport find_centre
from _likecore.data.lifetimes cimport split_lifetimes
from _likecore.distribution.atoms cimport open_end
from _likecore.distribution.ranges cimport Gathered, new_gathered, range_rows
from _likecore.model.interface cimport (
    COUNTS, DEGENERATE_SAMPLE, FREE, INTERVALS, MONOTONE_LIKELIHOOD, NO_MAXIMUM, NO_SHORTCUT, NOTHING_FOUND, Column,
    Ends, Family, Parameters, Sample, Shortcut, Start, Terms, Workspace, check_value, for_inner, no_maximum,
)
from _likecore.numerics cimport simd


cdef inline bint holds(const double* ends, double count) noexcept nogil:
    return count < INFINITY and (ends[0] < count <= ends[1] or ends[0] == count == ends[1])


cdef inline bint is_life_test(const Sample* sample) noexcept nogil:
    return (<Sample*>sample.statistics).event != NULL


cdef Ends innermost_ends(const Sample* sample) noexcept nogil:
    """The last start and the first end. If they are in order, the points between them touch every interval."""
    cdef Ends ends = Ends(-INFINITY, INFINITY)
    for row in range(sample.rows):
        ends = Ends(max(ends.least, sample.x[2 * row]), min(ends.greatest, sample.x[2 * row + 1]))
    return ends


cdef double common_value(const Sample* sample) noexcept nogil:
    """An exact value that touches every interval, or NaN. A density can pile up there, as on a constant sample."""
    cdef Ends ends = innermost_ends(sample)
    return ends.least if ends.least == ends.greatest and has_exact_value(sample) else NAN


cdef bint has_exact_value(const Sample* sample) noexcept nogil:
    for row in range(sample.rows):
        if sample.x[2 * row] == sample.x[2 * row + 1]:
            return True
    return False


cdef class Censored(Wrapper):
    """An observation is two ends, with lower < X <= upper. Equal ends are an exact value."""

    def __init__(self, Family inner not None):
        self.wrap(inner, INTERVALS, (), ())
        self.hints = CensoredHints(inner)

    cdef void* allocate(self, Workspace workspace) except? NULL:
        return new_gathered(self.inner, self.block, workspace)

    def lacks_information(self):
        return "a censored sample"

    cdef bint admits(self, const double* x, const Column* known, Py_ssize_t row) noexcept nogil:
        if x[0] == x[1]:
            return check_value(self.inner, x[0], known, row) == NOTHING_FOUND
        if self.inner.support == COUNTS:
            return max(floor(x[0]) + 1, self.least(known, row)) <= min(x[1], self.greatest(known, row))
        return max(x[0], open_end(self.inner, self.least(known, row))) < min(x[1], self.greatest(known, row))

    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        """Censored rows are only ever added up, so these are `summands`."""
        cdef Gathered* gathered = <Gathered*>out.scratch.own
        range_rows(self.inner, gathered, Column(x, 2), Column(x + 1, 2), True, rows, arguments, order, for_inner(out))


cdef class CensoredHints(WrapperHints):
    """The statistics are a sample with one typical value for each interval, from which the inner family starts.

    If its hints take events, then for a plain life test that sample is the data themselves, and they do the whole fit.
    """

    def __init__(self, Family inner not None):
        super().__init__(inner)
        self.glm = inner.hints.glm if inner.support != COUNTS else None

    cdef void* allocate(self, Workspace workspace, Py_ssize_t rows) except? NULL:
        cdef Sample* typical = <Sample*>workspace.take(1, sizeof(Sample))
        typical.x, typical.statistics = workspace.doubles(2 * rows), self.inner.hints.allocate(workspace, rows)
        return typical

    cdef double typical_value(self, const Sample* sample, Py_ssize_t row, double reach) noexcept nogil:
        """The middle of an interval, where an open one is taken to end `reach` on."""
        cdef double low = sample.x[2 * row], high = sample.x[2 * row + 1]
        if low == high:
            return low
        low = max(floor(low) + 1 if self.inner.support == COUNTS else low, self.inner.least(sample.known, row))
        high = min(high, self.inner.greatest(sample.known, row))
        if high == INFINITY:
            low = low if low > -INFINITY else 0
            high = low + reach
        elif low == -INFINITY:
            low = high - reach
        return min(ceil(low / 2 + high / 2), floor(high)) if self.inner.support == COUNTS else low / 2 + high / 2

    cdef void reduce(self, Sample* sample) noexcept nogil:
        cdef Sample* typical = self.typical(sample)
        cdef double* values = <double*>typical.x
        cdef void* statistics = typical.statistics
        cdef double reach = 0
        cdef simd.Scan scan
        typical[0] = sample[0]
        typical.statistics = statistics
        if self.inner.hints.takes_events and split_lifetimes(typical, values, values + sample.rows, 0):
            self.inner.hints.reduce(typical)
            return
        cdef bint all_least = self.inner.support == COUNTS, all_greatest = all_least
        cdef double common = NAN if self.inner.is_discrete or self.inner.may_have_atoms else common_value(sample)
        typical.x = values
        for row in range(sample.rows):  # then an edge makes every interval certain, which middles would hide
            all_least &= holds(sample.x + 2 * row, self.inner.least(sample.known, row))
            all_greatest &= holds(sample.x + 2 * row, self.inner.greatest(sample.known, row))
        simd.kernels.scan(sample.x, NULL, 2 * sample.rows, &scan)
        for _ in range(1 if scan.high - scan.low < INFINITY else 2):  # open intervals need the spread from a first pass
            for row in range(sample.rows):
                if not isnan(common):
                    values[row] = common
                elif all_least and not all_greatest:
                    values[row] = self.inner.least(sample.known, row)
                elif all_greatest and not all_least:
                    values[row] = self.inner.greatest(sample.known, row)
                else:
                    values[row] = self.typical_value(sample, row, reach)
            simd.kernels.scan(values, sample.weight, sample.rows, &scan)
            typical.low, typical.high, typical.sum = scan.low, scan.high, scan.sum
            reach = find_centre(typical).spread if scan.low < scan.high else fabs(scan.low) + (scan.low == 0)
        self.inner.hints.reduce(typical)

    cdef Sample* typical(self, Sample* sample) noexcept nogil:
        return <Sample*>sample.statistics

    cdef Shortcut total(self, Sample* sample, const Parameters* parameters, int order, Terms out) noexcept nogil:
        if not is_life_test(sample):
            return NO_SHORTCUT
        return self.inner.hints.total(self.typical(sample), parameters, order, for_inner(out))

    cdef bint has_maximum(self, const Sample* sample) noexcept nogil:
        """If no point touches every interval, then no point mass has any likelihood."""
        if is_life_test(sample) or not self.inner.hints.has_only_point_limits:
            return is_life_test(sample)
        cdef Ends ends = innermost_ends(sample)
        return ends.greatest < ends.least

    def shape_moves_scale(self):
        return self.inner.hints.shape_moves_scale()

    def reviews_each_step(self):
        return self.inner.hints.reviews_each_step()

    cdef bint has_no_event(self, const Sample* sample, const Parameters* parameters) noexcept nogil:
        """Whether every time is right-censored, and nothing that is fixed keeps the mass from moving out."""
        for index in range(self.inner.n_parameters):
            if parameters.state[index] != FREE:
                return False
        for row in range(sample.rows):
            if sample.x[2 * row + 1] < INFINITY:
                return False
        return self.inner.support != COUNTS

    cdef Start start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        if is_life_test(sample):
            return self.inner.hints.start(self.typical(sample), attempt, parameters)
        if self.has_sure_starts and self.has_no_event(sample, parameters):
            return no_maximum(parameters, MONOTONE_LIKELIHOOD)
        cdef Start start = self.start_inner(self.typical(sample), attempt, parameters)
        if start == NO_MAXIMUM and parameters.proof == DEGENERATE_SAMPLE and not has_exact_value(sample):
            return no_maximum(parameters, MONOTONE_LIKELIHOOD)  # probabilities, unlike densities, are bounded
        return start
