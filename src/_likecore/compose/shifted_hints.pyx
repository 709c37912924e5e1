"""Starts for a shifted family, from a scan of the shift's profile.

The likelihood is unbounded where the shift meets the least value, and tends to that of a limiting family as the shift
falls. What is wanted is a peak between the two, so the scan covers all scales of the gap that is left below the data.
"""

from libc.math cimport INFINITY, fabs, log, pow

from _likecore.data.centre cimport find_centre
from _likecore.model.interface cimport (
    FIXED, FREE, GUESS, HELD, LAST_START, MORE_STARTS, NO_MAXIMUM, NO_MORE_STARTS, NO_PEAK, NO_SHORTCUT, NOTHING_FOUND,
    ON_EDGE, SPIKE, Column, Family, Hints, Parameters, Reason, Sample, Scratch, Start, Terms, Workspace,
    advance_columns, gives_no_start, new_parameters, no_maximum, share_columns,
)
from _likecore.numerics cimport simd


cdef enum:
    MOST_GAPS = 48


# The scan runs from this share of the distance between the two least values to this many times the data's spread.
cdef double NEAREST = 1.0 / 256, FARTHEST = 1024


cdef struct Statistics:
    Sample moved  # less the shift
    double* y
    Parameters trial  # of the inner family
    Scratch* scratch
    double* terms
    double first_step, spread
    int count  # of the gaps at which to start, of which the first `peaks` are peaks of the profile
    int peaks
    double gaps[MOST_GAPS]
    bint has_maximum


cdef class ShiftedHints(Hints):
    cdef Family inner

    def __init__(self, Family inner not None):
        self.inner, self.has_spikes = inner, True

    cdef void* allocate(self, Workspace workspace, Py_ssize_t rows) except? NULL:
        cdef Statistics* summary = <Statistics*>workspace.take(1, sizeof(Statistics))
        summary.y, summary.moved.statistics = workspace.doubles(rows), self.inner.hints.allocate(workspace, rows)
        summary.trial, summary.scratch = new_parameters(workspace, self.inner), self.inner.new_scratch(workspace)
        summary.terms = workspace.doubles(max(self.inner.block, self.inner.n_terms))
        return summary

    cdef void reduce(self, Sample* sample) noexcept nogil:
        cdef Statistics* summary = <Statistics*>sample.statistics
        cdef double second = sample.high
        for row in range(sample.rows):
            second = min(second, sample.x[row] if sample.x[row] > sample.low else INFINITY)
        summary.first_step, summary.spread = second - sample.low, find_centre(sample).spread
        if sample.low == sample.high:
            summary.first_step = summary.spread = fabs(sample.low) + (sample.low == 0)

    cdef Start start_at(self, Sample* sample, double gap, const Parameters* parameters) noexcept nogil:
        """The inner family's first start for this gap, left in `trial`. Values at or below the shift are moved in."""
        cdef Statistics* summary = <Statistics*>sample.statistics
        cdef Sample* moved = &summary.moved
        cdef void* statistics = moved.statistics
        cdef double least = gap if gap > 0 else 1e-17 * summary.first_step if gap == 0 else summary.first_step
        cdef simd.Scan scan
        for row in range(sample.rows):
            summary.y[row] = max(sample.x[row] - sample.low + gap, least)
        simd.kernels.scan(summary.y, sample.weight, sample.rows, &scan)
        moved[0] = sample[0]
        moved.x, moved.statistics = summary.y, statistics
        moved.low, moved.high, moved.sum = scan.low, scan.high, scan.sum
        self.inner.hints.reduce(moved)
        for index in range(self.inner.n_parameters):
            summary.trial.state[index] = FIXED if parameters.state[index] == FIXED else FREE
            summary.trial.value[index], summary.trial.partner[index] = parameters.value[index], -1
        return self.inner.hints.start(moved, 0, &summary.trial)

    cdef double height(self, Statistics* summary) noexcept nogil:
        """The log-likelihood at the `trial`."""
        cdef Sample* moved = &summary.moved
        cdef Column* columns = summary.scratch.arguments
        cdef Terms terms = Terms(summary.terms, 1, summary.scratch)
        cdef Py_ssize_t first = 0
        cdef double total = 0
        if self.inner.hints.total(moved, &summary.trial, 0, terms) != NO_SHORTCUT:
            return summary.terms[0]
        share_columns(summary.trial.value, self.inner.n_parameters, columns)
        while first < moved.rows:
            rows = terms.stride = min(moved.rows - first, self.inner.block)
            advance_columns(moved.known, self.inner.n_known, first, columns + self.inner.n_parameters)
            self.inner.summands(moved.x + first, rows, columns, 0, terms)
            total += simd.kernels.dot(summary.terms, moved.weight + first if moved.weight != NULL else NULL, rows)
            first += rows
        return total

    cdef double log_at_end(self, Sample* sample, const double* values) noexcept nogil:
        """The inner log-density at 0."""
        cdef Statistics* summary = <Statistics*>sample.statistics
        cdef Column* columns = summary.scratch.arguments
        cdef double zero = 0
        share_columns(values, self.inner.n_parameters, columns)
        advance_columns(sample.known, self.inner.n_known, 0, columns + self.inner.n_parameters)
        self.inner.log_density(&zero, 1, columns, 0, Terms(summary.terms, 1, summary.scratch))
        return summary.terms[0]

    cdef void scan(self, Sample* sample, const Parameters* parameters) noexcept nogil:
        """Lists each peak of the profile. The level stretch and the ordinary gap that follow serve if none is real."""
        cdef Statistics* summary = <Statistics*>sample.statistics
        cdef double heights[MOST_GAPS]
        cdef double nearest = max(NEAREST * summary.first_step, 1e-14 * fabs(sample.low))
        cdef double span = max(FARTHEST * summary.spread / nearest, 16), least_change = INFINITY
        cdef int count = <int>min(log(span) / log(2.5) + 2, MOST_GAPS)
        cdef double ratio = pow(span, 1.0 / (count - 1)), level = summary.spread
        summary.peaks = 0
        for node in range(count):
            start = self.start_at(sample, nearest * pow(ratio, node), parameters)
            heights[node] = -INFINITY if gives_no_start(start) or start == GUESS else self.height(summary)
        if self.start_at(sample, 0, parameters) != GUESS and not parameters.is_wrapped and heights[0] >= heights[1]:
            if fabs(self.log_at_end(sample, summary.trial.value)) < INFINITY:  # as the exponential's is
                summary.gaps[0], summary.peaks = 0, 1
        for node in range(1, count - 1):
            rise, fall = heights[node] - heights[node - 1], heights[node] - heights[node + 1]
            if 0 < rise < INFINITY and 0 <= fall < INFINITY:
                summary.gaps[summary.peaks] = nearest * pow(ratio, node + 0.5 * (rise - fall) / (rise + fall))
                summary.peaks += 1
            if node > 1 and fabs(rise) < min(fabs(fall), fabs(heights[node - 1] - heights[node - 2]), least_change):
                least_change, level = fabs(rise), nearest * pow(ratio, node - 0.5)
        summary.gaps[summary.peaks], summary.gaps[summary.peaks + 1] = level, summary.spread / 16
        summary.count = summary.peaks + 2

    cdef Start start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        cdef Statistics* summary = <Statistics*>sample.statistics
        cdef int k = self.inner.n_parameters
        cdef bint is_free = parameters.state[k] == FREE
        if attempt == 0:
            summary.has_maximum, summary.count, summary.peaks = False, 1, 1
            summary.gaps[0] = sample.low - parameters.value[k]
            if is_free:
                self.scan(sample, parameters)
        if attempt >= (max(summary.peaks, 1) if summary.has_maximum else summary.count):
            return NO_MORE_STARTS
        cdef double gap = summary.gaps[attempt]
        cdef Start start = self.start_at(sample, gap, parameters)
        if start == NO_MAXIMUM and gap >= 0:
            return no_maximum(parameters, summary.trial.proof)
        if start == GUESS or gives_no_start(start):
            return GUESS
        for index in range(k):
            if parameters.state[index] == FREE:
                parameters.value[index] = summary.trial.value[index]
        if is_free:
            parameters.value[k], parameters.state[k] = sample.low - gap, HELD if gap > 0 else ON_EDGE
            parameters.unit[k] = gap if gap > 0 else summary.first_step
        return MORE_STARTS if attempt + 1 < summary.count else LAST_START

    cdef Reason review(self, Sample* sample, Parameters* parameters, bint stationary) noexcept nogil:
        cdef Statistics* summary = <Statistics*>sample.statistics
        cdef int k = self.inner.n_parameters
        cdef double gap = sample.low - parameters.value[k]
        if parameters.state[k] == FIXED:
            return NOTHING_FOUND
        # The limit out there is no supremum. A real peak so far off is reached at once, from the scan's start.
        if gap > FARTHEST * summary.spread * (2 if stationary else 1.0 / 16):
            return NO_PEAK
        if stationary:
            return NOTHING_FOUND
        if 0 <= gap < NEAREST * summary.first_step and not fabs(self.log_at_end(sample, parameters.value)) < INFINITY:
            return SPIKE
        return NOTHING_FOUND

    cdef bint has_maximum(self, const Sample* sample) noexcept nogil:
        """Only the shift can run off, which `review` watches. Probes would take a far, shallow peak for a ridge."""
        return self.inner.hints.proves_existence

    cdef void note_maximum(self, Sample* sample) noexcept nogil:
        (<Statistics*>sample.statistics).has_maximum = True
