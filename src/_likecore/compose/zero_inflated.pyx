from _likecore.model.specification import Slot

from libc.math cimport INFINITY, exp, expm1, log, log1p
from libc.string cimport memcpy, memset

from _likecore.compose.wrapper cimport WrapperHints
from _likecore.distribution.probabilities cimport interval_terms, moments_of
from _likecore.distribution.ranges cimport inner_ranges, new_gathered
from _likecore.model.interface cimport (
    BLOCK, COUNTS, FREE, GUESS, LAST_START, MORE_STARTS, ON_EDGE, UNIDENTIFIED, Ends, Peaks, Sample, Start, Workspace,
    at, gives_no_start, lower, new_columns, set_if_free, weight_of,
)
from _likecore.numerics cimport simd
from _likecore.numerics.tails cimport log_sum
from _likecore.numerics.variates cimport bitgen_t


cdef double EXTRA_SHARE = 0.8  # of the zeros, at a start


cdef inline void put_slopes(
    int k, const double* own, Py_ssize_t stride, double share, double slope, double cross, double* out, Py_ssize_t step
) noexcept nogil:
    """Of one row. The inner family has this `share` of its probability; `slope` is along that of an extra zero."""
    out[(1 + k) * step], out[(2 + k + lower(k, k)) * step] = slope, -slope * slope
    for i in range(k):
        score = own[(1 + i) * stride] if own[0] > -INFINITY else 0
        out[(1 + i) * step], out[(2 + k + lower(k, i)) * step] = share * score, cross * score
        for j in range(i + 1):
            out[(2 + k + lower(i, j)) * step] = 0 if share == 0 else share * (
                own[(1 + k + lower(i, j)) * stride] + (1 - share) * score * own[(1 + j) * stride]
            )


cdef void put_rows_above_zero(
    int k, const double* own, Column zero, Py_ssize_t rows, int order, Terms out
) noexcept nogil:
    """There the inner terms stand, and only the probability of no extra zero is added."""
    cdef double* slopes = out.data + (1 + k) * out.stride
    cdef double* curvatures = out.data + (2 + k + lower(k, k)) * out.stride
    cdef double log_rest = 0, slope = 0
    for row in range(rows):
        if row == 0 or zero.stride:
            log_rest, slope = log1p(-at(zero, row)), -1 / (1 - at(zero, row))
        out.data[row] = own[row] + log_rest
        if order > 0:
            slopes[row], curvatures[row] = slope, -slope * slope
    if order > 0:
        for i in range(k):
            memcpy(out.data + (1 + i) * out.stride, own + (1 + i) * rows, rows * sizeof(double))
            memset(out.data + (2 + k + lower(k, i)) * out.stride, 0, rows * sizeof(double))
        for entry in range(lower(k, 0)):
            memcpy(out.data + (2 + k + entry) * out.stride, own + (1 + k + entry) * rows, rows * sizeof(double))


cdef void leave_unidentified(Family inner, Parameters* parameters) noexcept nogil:
    for index in range(inner.n_parameters):
        set_if_free(parameters, index, UNIDENTIFIED, max(inner.low[index], min(0.5, inner.high[index])))


cdef class ZeroInflated(Wrapper):
    """The last parameter is the probability of an extra zero."""

    def __init__(self, Family inner not None):
        self.add_zero(inner, COUNTS)
        self.hints = ZeroInflatedHints(inner)

    cdef int add_zero(self, Family inner, Support support) except -1:
        return self.wrap(inner, support, (Slot(0.0, 1.0, True),), ())

    cdef void* allocate(self, Workspace workspace) except? NULL:
        cdef Buffers* own = <Buffers*>workspace.take(1, sizeof(Buffers))
        own.columns = new_columns(workspace, self.inner.n_parameters + self.n_known)
        own.arguments = workspace.doubles(self.inner.n_parameters + self.n_known)
        own.terms = workspace.doubles(<size_t>self.inner.n_terms * self.block)
        own.gathered = new_gathered(self.inner, self.block, workspace)
        return own

    cdef double least(self, const Column* known, Py_ssize_t row) noexcept nogil:
        return min(self.inner.least(known, row), 0)

    cdef double greatest(self, const Column* known, Py_ssize_t row) noexcept nogil:
        return max(self.inner.greatest(known, row), 0)

    cdef Ends moving_ends(self, const double* arguments, Scratch* scratch) noexcept nogil:
        cdef Ends ends = self.inner.moving_ends(self.inner_values(arguments, scratch), scratch.inner)
        return Ends(min(ends.least, 0), max(ends.greatest, 0))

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
        if order > 0:
            put_slopes(k, own, stride, share, slope, cross, out, step)

    cdef Column* inner_columns(self, const Column* arguments, Scratch* scratch) noexcept nogil:
        cdef int k = self.inner.n_parameters
        cdef Column* columns = (<Buffers*>scratch.own).columns
        memcpy(columns, arguments, k * sizeof(Column))
        memcpy(columns + k, arguments + k + 1, self.n_known * sizeof(Column))
        return columns

    cdef double* inner_values(self, const double* arguments, Scratch* scratch) noexcept nogil:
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

    cdef void inflate_rows(
        self, const double* own, Column zero, const int* zeros, int n_zeros, Py_ssize_t rows, int order, Terms out
    ) noexcept nogil:
        """As `inflate`, for rows that will only be added up. `zeros` lists those that hold a zero."""
        cdef int k = self.inner.n_parameters
        cdef double room[3][BLOCK]
        cdef double* own_zeros = room[0]  # the inner family's probability
        cdef double* masses = room[1]
        cdef double* logs = room[2]
        put_rows_above_zero(k, own, zero, rows, order, out)
        for index in range(n_zeros):
            own_zeros[index] = own[zeros[index]]
        simd.kernels.exponentials(own_zeros, n_zeros, 1, 1, own_zeros)
        for index in range(n_zeros):
            masses[index] = own_zeros[index] + at(zero, zeros[index]) * (1 - own_zeros[index])
        simd.kernels.log_ratios(masses, n_zeros, 1, logs)
        for index in range(n_zeros):
            row = zeros[index]
            if not -200 < own[row] < -1e-3 or at(zero, row) == 1:
                self.inflate(own + row, rows, at(zero, row), True, order, out.data + row, out.stride)
                continue
            out.data[row] = logs[index]
            if order > 0:
                inverse = 1 / masses[index]
                ratio = own_zeros[index] * inverse
                put_slopes(
                    k, own + row, rows, (1 - at(zero, row)) * ratio, inverse - ratio, -ratio * inverse, out.data + row,
                    out.stride,
                )

    cdef void summands(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        cdef Column* columns = self.inner_columns(arguments, out.scratch)
        cdef Column zero = arguments[self.inner.n_parameters]
        cdef int mean = self.inner.mean_index
        cdef double inside = 1 - 1e-9
        if order > 0 and mean >= 0 and columns[mean].stride == 0 and at(columns[mean], 0) == self.inner.high[mean] == 1:
            # A zero that a probability of 1 cannot give still pulls it inwards, so the slopes are from just inside.
            columns[mean].data = &inside
            self.inflate_block(x, rows, columns, zero, order, out)
            columns[mean], order = arguments[mean], 0
        self.inflate_block(x, rows, columns, zero, order, out)

    cdef void inflate_block(
        self, const double* x, Py_ssize_t rows, const Column* columns, Column zero, int order, Terms out
    ) noexcept nogil:
        cdef Terms own = Terms((<Buffers*>out.scratch.own).terms, rows, out.scratch.inner)
        cdef int zeros[BLOCK]
        cdef int n_zeros = 0
        if self.inner.inner is None and not self.inner.has_formula:
            self.inner.summands(x, rows, columns, order, own)
        else:  # 0 may be outside its support
            self.inner.log_density(x, rows, columns, order, own)
        for row in range(rows):
            zeros[n_zeros] = row
            n_zeros += x[row] == 0
        self.inflate_rows(own.data, zero, zeros, n_zeros, rows, order, out)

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
        self.inflate(own, 1, arguments[self.inner.n_parameters], above < 0 <= through, order, out.data, out.stride)
        return True

    cdef bint block_ranges(
        self, const double* above, const double* through, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        cdef Buffers* own = <Buffers*>out.scratch.own
        cdef Column* columns = self.inner_columns(arguments, out.scratch)
        cdef Column zero = arguments[self.inner.n_parameters]
        cdef int zeros[BLOCK]
        cdef int n_zeros = 0
        inner_ranges(
            self.inner, own.gathered, above, through, rows, columns, order, Terms(own.terms, rows, out.scratch.inner)
        )
        for row in range(rows):
            zeros[n_zeros] = row
            n_zeros += (above == NULL or above[row] < 0) and (through == NULL or through[row] >= 0)
        self.inflate_rows(own.terms, zero, zeros, n_zeros, rows, order, out)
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
    """The statistics are the sample with most of its zeros taken out, from which the inner family starts."""

    def __init__(self, Family inner not None):
        super().__init__(inner)
        self.has_rival_edges = not self.swaps_labels

    cdef void* allocate(self, Workspace workspace, Py_ssize_t rows) except? NULL:
        cdef Sample* thinned = <Sample*>workspace.take(1, sizeof(Sample))
        thinned.weight, thinned.statistics = workspace.doubles(rows), self.inner.hints.allocate(workspace, rows)
        return thinned

    cdef Sample* typical(self, Sample* sample) noexcept nogil:
        return <Sample*>sample.statistics

    cdef void reduce(self, Sample* sample) noexcept nogil:
        cdef Sample* thinned = self.typical(sample)
        cdef double* weights = <double*>thinned.weight
        cdef void* statistics = thinned.statistics
        cdef double[2] kept = [1, 1 if self.swaps_labels else 1 - EXTRA_SHARE]  # a component may take the zeros
        for row in range(sample.rows):
            weights[row] = weight_of(sample, row) * kept[<int>(sample.x[row] == 0)]
        thinned[0] = sample[0]
        thinned.weight, thinned.statistics = weights, statistics
        thinned.nobs = thinned.size = simd.kernels.dot(weights, NULL, sample.rows)
        self.inner.hints.reduce(thinned)

    cdef Start start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        """From each of the inner family's starts, with most zeros extra. A mixture also starts with none."""
        cdef int k = self.inner.n_parameters, turns = 1 + self.swaps_labels
        cdef double zeros = 0
        if sample.high == 0 and parameters.state[k] == FREE:
            set_if_free(parameters, k, ON_EDGE, 1)
        if parameters.state[k] != FREE and parameters.value[k] == 1:
            leave_unidentified(self.inner, parameters)
            return LAST_START
        cdef Start start = self.start_inner(self.typical(sample), attempt // turns, parameters)
        if start == GUESS or gives_no_start(start):
            return start
        for row in range(sample.rows):
            zeros += weight_of(sample, row) * (sample.x[row] == 0)
        cdef bint is_last_turn = attempt % turns == turns - 1
        cdef bint needs_extra = is_last_turn or self.inner.least(sample.known, 0) > 0
        set_if_free(parameters, k, FREE if zeros > 0 else ON_EDGE, needs_extra * EXTRA_SHARE * zeros / sample.nobs)
        return start if is_last_turn else MORE_STARTS
