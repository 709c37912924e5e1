"""Extra zeros beside a density, which gives none of its own. So the likelihood is a binomial's times the density's."""

from libc.math cimport INFINITY, NAN, log, log1p
from libc.string cimport memset

from _likecore.compose.wrapper cimport WrapperHints
from _likecore.compose.zero_inflated cimport Buffers, ZeroInflated, leave_unidentified, put_rows_above_zero
from _likecore.distribution.probabilities cimport information_of
from _likecore.model.interface cimport (
    BLOCK, EXACT, FREE, HALF_LINE, LAST_START, NO_SHORTCUT, NOTHING_FOUND, ON_EDGE, REAL_LINE, SOLVED, Column, Family,
    Parameters, Reason, Sample, Scratch, Shortcut, Start, Terms, Workspace, at, check_value, log_of_nothing, lower,
    new_columns, set_if_free, term_count, weight_of,
)
from _likecore.numerics cimport simd


cdef struct Statistics:
    Sample rest  # the values that are not 0
    double zeros  # their weight
    bint is_usable  # there are other values, and the density can give them all
    double* x
    double* weight
    double* known
    Column* columns


cdef class ZeroAtom(ZeroInflated):
    def __init__(self, Family inner not None):
        if inner.may_have_atoms:
            raise ValueError(
                "ZeroInflated needs a plain density, but this model has, or may have, an atom of its own. "
                "A formula may if it branches on x: declare its support instead"
            )
        self.add_zero(inner, REAL_LINE if inner.support == REAL_LINE else HALF_LINE)
        self.hints, self.may_have_atoms = ZeroAtomHints(inner), True

    cdef void put_rows(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out, bint is_summed
    ) noexcept nogil:
        """The density is given another row's value in place of each zero, so that its block stays whole."""
        cdef int k = self.inner.n_parameters, n_zeros = 0
        cdef Column* columns = self.inner_columns(arguments, out.scratch)
        cdef Column zero = arguments[k]
        cdef Terms own = Terms((<Buffers*>out.scratch.own).terms, rows, out.scratch.inner)
        cdef double values[BLOCK]
        cdef double logs[BLOCK]
        cdef int zeros[BLOCK]
        cdef double other = 0.5
        cdef simd.Scan scan
        for row in range(rows):
            zeros[n_zeros], values[row] = row, x[row]
            n_zeros += x[row] == 0
            other = other if x[row] == 0 else x[row]
        for index in range(n_zeros):
            values[zeros[index]] = other
        if is_summed and self.inner.inner is None and not self.inner.has_formula:
            simd.kernels.scan(values, NULL, rows, &scan)
            is_summed = self.n_limits == 0 and check_value(self.inner, scan.high, columns + k, 0) == NOTHING_FOUND
        else:
            is_summed = False
        if is_summed:
            self.inner.summands(values, rows, columns, order, own)
        else:
            self.inner.log_density(values, rows, columns, order, own)
            for row in range(rows):
                if check_value(self.inner, values[row], columns + k, row) != NOTHING_FOUND:
                    own.data[row] = log_of_nothing(values[row])
        put_rows_above_zero(k, own.data, zero, rows, order, out)
        simd.kernels.log_ratios(zero.data, rows if zero.stride else 1, 1, logs)
        for term in range(1, term_count(k + 1, order)):
            for index in range(n_zeros):
                out.data[term * out.stride + zeros[index]] = 0
        for index in range(n_zeros):
            row = zeros[index]
            out.data[row] = logs[row * zero.stride] if at(zero, row) > 0 else -INFINITY
            if order > 0:
                slope = 1 / at(zero, row)
                out.data[(1 + k) * out.stride + row] = slope
                out.data[(self.n_terms - 1) * out.stride + row] = -slope * slope

    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        self.put_rows(x, rows, arguments, order, out, False)

    cdef void summands(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        self.put_rows(x, rows, arguments, order, out, True)

    cdef bint expected_information(self, const double* arguments, double* triangle, Scratch* scratch) noexcept nogil:
        cdef int k = self.inner.n_parameters
        cdef double zero = arguments[k]
        if not information_of(self.inner, self.inner_values(arguments, scratch), INFINITY, triangle, scratch.inner):
            return False
        for entry in range(lower(k, 0)):
            triangle[entry] *= 1 - zero
        memset(triangle + lower(k, 0), 0, k * sizeof(double))
        triangle[lower(k, k)] = 1 / (zero * (1 - zero))
        return True

    cdef bint block_quantiles(
        self, const double* mass, Py_ssize_t rows, bint upper, const Column* arguments, double* out
    ) noexcept nogil:
        """From the density's own, of what the atom leaves of each mass. That has no digits just beside the atom."""
        cdef double shares[BLOCK]
        cdef Column zero = arguments[self.inner.n_parameters]
        if rows < 1 or self.support == REAL_LINE or self.n_known > 0:
            return False
        for row in range(rows):
            shares[row] = (mass[row] - (0 if upper else at(zero, row))) / (1 - at(zero, row))
        if not self.inner.block_quantiles(shares, rows, upper, arguments, out):
            return False
        for row in range(rows):
            above_atom = 1 - shares[row] if upper else shares[row]
            if not (0 < mass[row] < 1 and (above_atom > 1e-6 or above_atom <= 0)):
                out[row] = NAN
            elif above_atom <= 0:
                out[row] = 0
        return True


cdef class ZeroAtomHints(WrapperHints):
    """The inner family's hints do their part on the values that are not 0, so all their proofs hold."""

    def __init__(self, Family inner not None):
        super().__init__(inner)
        self.spikes_at_zero, self.may_split = inner.hints.spikes_at_zero, inner.hints.may_split

    cdef void* allocate(self, Workspace workspace, Py_ssize_t rows) except? NULL:
        cdef Statistics* summary = <Statistics*>workspace.take(1, sizeof(Statistics))
        summary.x, summary.weight = workspace.doubles(rows), workspace.doubles(rows)
        summary.known = workspace.doubles(self.inner.n_known * rows)
        summary.columns = new_columns(workspace, self.inner.n_known)
        summary.rest.statistics = self.inner.hints.allocate(workspace, rows)
        return summary

    cdef void keep_rest(self, const Sample* sample, Statistics* summary) noexcept nogil:
        cdef Py_ssize_t kept = 0
        cdef void* statistics = summary.rest.statistics
        summary.zeros = 0
        for row in range(sample.rows):
            summary.x[kept], summary.weight[kept] = sample.x[row], weight_of(sample, row)
            for index in range(self.inner.n_known):
                summary.known[index * sample.rows + kept] = at(sample.known[index], row)
            summary.zeros += weight_of(sample, row) * (sample.x[row] == 0)
            kept += sample.x[row] != 0
        for index in range(self.inner.n_known):
            summary.columns[index] = Column(summary.known + index * sample.rows, sample.known[index].stride)
        summary.rest = sample[0]
        summary.rest.rows, summary.rest.x, summary.rest.known = kept, summary.x, summary.columns
        summary.rest.weight = summary.weight if sample.weight != NULL else NULL
        summary.rest.statistics, summary.rest.has_shared_known = statistics, False

    cdef void reduce(self, Sample* sample) noexcept nogil:
        cdef Statistics* summary = <Statistics*>sample.statistics
        cdef Sample* rest = &summary.rest
        cdef simd.Scan scan
        self.keep_rest(sample, summary)
        summary.is_usable = False
        if rest.rows == 0:
            return
        simd.kernels.scan(rest.x, rest.weight, rest.rows, &scan)
        rest.low, rest.high, rest.sum, rest.nobs, rest.size = scan.low, scan.high, scan.sum, scan.weight, scan.weight
        for row in range(rest.rows if self.inner.n_limits > 0 else 1):
            value = rest.x[row] if self.inner.n_limits > 0 else rest.high
            if check_value(self.inner, value, rest.known, row) != NOTHING_FOUND:
                return
        summary.is_usable = rest.nobs > 0
        if summary.is_usable:
            self.inner.hints.reduce(rest)

    cdef Shortcut total(self, Sample* sample, const Parameters* parameters, int order, Terms out) noexcept nogil:
        cdef Statistics* summary = <Statistics*>sample.statistics
        cdef int k = self.inner.n_parameters
        cdef Terms own = Terms((<Buffers*>out.scratch.own).terms, 1, out.scratch.inner)
        cdef double zero = parameters.value[k], nothing = 0
        if not (summary.is_usable and zero < 1 and (zero > 0 or summary.zeros == 0)):
            return NO_SHORTCUT
        cdef Shortcut shortcut = self.inner.hints.total(&summary.rest, parameters, order, own)
        if shortcut == NO_SHORTCUT:
            return shortcut
        cdef double share = zero if summary.zeros > 0 else 1  # without zeros, their terms vanish
        cdef double up = summary.zeros / share, down = summary.rest.nobs / (1 - zero)
        put_rows_above_zero(k, own.data, Column(&nothing, 0), 1, order, out)
        out.data[0] += summary.zeros * log(share) + summary.rest.nobs * log1p(-zero)
        if order > 0:
            out.data[(1 + k) * out.stride] = up - down
            out.data[(2 + k + lower(k, k)) * out.stride] = -up / share - down / (1 - zero)
        return shortcut

    cdef Start start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        cdef Statistics* summary = <Statistics*>sample.statistics
        cdef double share = summary.zeros / sample.nobs if summary.rest.rows > 0 else 1
        set_if_free(parameters, self.inner.n_parameters, FREE if 0 < share < 1 else ON_EDGE, share)
        if not summary.is_usable:
            leave_unidentified(self.inner, parameters)
            return LAST_START
        cdef Start start = self.inner.hints.start(&summary.rest, attempt, parameters)
        return LAST_START if start == EXACT or start == SOLVED else start

    cdef Reason review(self, Sample* sample, Parameters* parameters, bint stationary) noexcept nogil:
        cdef Statistics* summary = <Statistics*>sample.statistics
        if not summary.is_usable or (parameters.is_wrapped and self.inner.hints.proves_existence):
            return NOTHING_FOUND
        return self.inner.hints.review(&summary.rest, parameters, stationary)

    cdef bint has_maximum(self, const Sample* sample) noexcept nogil:
        cdef Statistics* summary = <Statistics*>sample.statistics
        return summary.is_usable and self.inner.hints.has_maximum(&summary.rest)

    cdef void note_maximum(self, Sample* sample) noexcept nogil:
        if (<Statistics*>sample.statistics).is_usable:
            self.inner.hints.note_maximum(&(<Statistics*>sample.statistics).rest)
