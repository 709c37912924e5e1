"""A positive variable y = x - shift.

Families have no derivatives in y. But a change of y's unit is the same as one of the parameters, so those follow from
the derivatives that they do have.
"""

from _likecore.compose.shifted_hints import ShiftedHints
from _likecore.families.exponential import Exponential
from _likecore.families.gamma import Gamma
from _likecore.families.standard import PiecewiseLaw
from _likecore.families.weibull import Weibull
from _likecore.model.specification import Declaration, Slot, inherited

from libc.math cimport INFINITY, NAN, exp
from libc.string cimport memcpy

from _likecore.distribution.probabilities cimport information_of, interval_terms, moments_of, tails_of
from _likecore.distribution.quadrature cimport INFORMATION, Quadrature, add_support, new_quadrature
from _likecore.distribution.quantiles cimport quantile_of
from _likecore.distribution.ranges cimport Gathered, inner_ranges, new_gathered
from _likecore.model.interface cimport (
    BLOCK, REAL_LINE, SUPPORT_START, Column, Family, Peaks, Scratch, Terms, Workspace, at, lower, new_columns,
    share_columns, term_count,
)
from _likecore.numerics cimport simd
from _likecore.numerics.tails cimport Tails
from _likecore.numerics.variates cimport bitgen_t


PIECEWISE_LAWS = {
    Exponential: PiecewiseLaw("exponential", (1,), 0),
    **dict.fromkeys([Gamma, Weibull], PiecewiseLaw("exponential", (2,), 1, shape=0, at=1)),
}


cdef struct Buffers:
    # The inner family's.
    Column* columns
    double* arguments
    double* terms
    Gathered* gathered
    # This family's.
    Column* shared
    double* unshifted
    double* end_terms  # of the density at an end of each range


cdef class Shifted(Family):
    """The last parameter is the shift. As log(y) grows, parameter i must follow at powers[i] * value + steps[i]."""

    cdef double* powers
    cdef double* steps
    cdef readonly object piecewise_law  # or None

    def __init__(self, tuple powers, tuple steps, Family inner not None):
        if inner.is_opaque or inner.may_have_atoms or inner.has_moving_support:
            raise ValueError("Shifted needs a traced density that starts at 0, and does not branch on x")
        slots = inherited(inner.declaration.slots) + (Slot(-INFINITY, INFINITY, False, role=SUPPORT_START),)
        self.build_on(inner, Declaration(REAL_LINE, 1, slots, inner.declaration.constants))
        self.recipe, self.hints = (powers, steps, inner), ShiftedHints(inner)
        self.has_moving_support = self.may_have_kinks = self.needs_moderate_units = True
        self.piecewise_law = PIECEWISE_LAWS.get(type(inner))
        self.powers, self.steps = self.memory.doubles(len(powers)), self.memory.doubles(len(steps))
        for index in range(inner.n_parameters):
            self.powers[index], self.steps[index] = powers[index], steps[index]

    cdef void* allocate(self, Workspace workspace) except? NULL:
        cdef Buffers* own = <Buffers*>workspace.take(1, sizeof(Buffers))
        cdef int count = self.n_parameters + self.n_known
        own.columns, own.shared = new_columns(workspace, count), new_columns(workspace, count)
        own.arguments, own.unshifted = workspace.doubles(count), workspace.doubles(count)
        own.terms = workspace.doubles(<size_t>self.inner.n_terms * self.block)
        own.end_terms = workspace.doubles(<size_t>self.n_terms * self.block)
        own.gathered = new_gathered(self.inner, self.block, workspace)
        return own

    cdef double least(self, const Column* known, Py_ssize_t row) noexcept nogil:
        return -INFINITY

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

    cdef inline const double* less_shift(
        self, const double* x, Py_ssize_t rows, const Column* arguments, double* room
    ) noexcept nogil:
        cdef Column shift = arguments[self.inner.n_parameters]
        if x == NULL:
            return NULL
        for row in range(rows):
            room[row] = x[row] - at(shift, row)
        return room

    cdef void copy_terms(self, const double* own, Py_ssize_t rows, int order, Terms out) noexcept nogil:
        """All but the derivatives in the shift."""
        cdef int k = self.inner.n_parameters
        for term in range(term_count(k, order)):
            memcpy(out.data + (term + (term > k)) * out.stride, own + term * rows, rows * sizeof(double))

    cdef void add_shift_slopes(
        self, const double* y, Py_ssize_t rows, const Column* arguments, Terms out
    ) noexcept nogil:
        """Of a log-density. log(y * density) stays the same as log(y) and the parameters move together."""
        cdef int k = self.inner.n_parameters
        cdef double* slopes = out.data + (1 + k) * out.stride
        cdef double* hessian = out.data + (2 + k) * out.stride
        cdef double* curvatures = hessian + lower(k, k) * out.stride
        cdef double inverses[BLOCK]
        for row in range(rows):
            slopes[row], curvatures[row], inverses[row] = 1, 0, 1 / y[row] if y[row] > 0 else 0
        for j in range(k):
            score, cross = out.data + (1 + j) * out.stride, hessian + lower(k, j) * out.stride
            for row in range(rows):
                cross[row] = self.powers[j] * score[row]
            for i in range(k):
                power, step, entry = self.powers[i], self.steps[i], hessian + lower(i, j) * out.stride
                if power != 0 or step != 0:
                    for row in range(rows):
                        cross[row] += (power * at(arguments[i], row) + step) * entry[row]
            power, step = self.powers[j], self.steps[j]
            for row in range(rows):
                pace = power * at(arguments[j], row) + step
                slopes[row] += pace * score[row]
                curvatures[row] += pace * cross[row]
                cross[row] *= inverses[row]
        for row in range(rows):
            curvatures[row] = (curvatures[row] + slopes[row]) * inverses[row] * inverses[row]
            slopes[row] *= inverses[row]

    cdef void put_rows(
        self, const double* y, Py_ssize_t rows, const Column* arguments, int order, Terms out, bint is_summed
    ) noexcept nogil:
        cdef Column* columns = self.inner_columns(arguments, out.scratch)
        cdef Terms own = Terms((<Buffers*>out.scratch.own).terms, rows, out.scratch.inner)
        cdef double inside[BLOCK]
        cdef simd.Scan scan
        simd.kernels.scan(y, NULL, rows, &scan)
        if is_summed and scan.low > 0:
            self.inner.summands(y, rows, columns, order, own)
        elif order > 0 and scan.low == 0:  # a density may have a value at its end, but has slopes only beside it
            for row in range(rows):
                inside[row] = max(y[row], 1e-200)
            self.inner.log_density(inside, rows, columns, order, own)
            self.inner.log_density(y, rows, columns, 0, own)
        else:
            self.inner.log_density(y, rows, columns, order, own)
        self.copy_terms(own.data, rows, order, out)
        if order > 0:
            self.add_shift_slopes(y, rows, arguments, out)

    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        cdef double y[BLOCK]
        self.put_rows(self.less_shift(x, rows, arguments, y), rows, arguments, order, out, False)

    cdef void summands(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        cdef double y[BLOCK]
        self.put_rows(self.less_shift(x, rows, arguments, y), rows, arguments, order, out, True)

    cdef void add_end(
        self, const double* y, double sign, Py_ssize_t rows, const Column* arguments, Terms out
    ) noexcept nogil:
        """The shift moves a range's probability by the density at its ends. Adds one's part, relative to it."""
        cdef int k = self.inner.n_parameters
        cdef Terms end = Terms((<Buffers*>out.scratch.own).end_terms, rows, out.scratch)
        cdef double inside[BLOCK]
        cdef double ratios[BLOCK]
        for row in range(rows):
            inside[row] = y[row] if 0 < y[row] < INFINITY else 1
        self.put_rows(inside, rows, arguments, 2, end, True)
        for row in range(rows):
            ratios[row] = sign * exp(end.data[row] - out.data[row]) if inside[row] == y[row] else 0
            out.data[(1 + k) * out.stride + row] += ratios[row]
        for j in range(k + 1):
            entry, score = out.data + (2 + k + lower(k, j)) * out.stride, end.data + (1 + j) * rows
            for row in range(rows):
                entry[row] += ratios[row] * score[row] if ratios[row] != 0 else 0

    cdef void put_ranges(
        self, const double* above, const double* through, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        """From the inner family's terms for these ranges of y."""
        cdef int k = self.inner.n_parameters
        cdef double* slopes = out.data + (1 + k) * out.stride
        cdef double* last = out.data + (2 + k + lower(k, 0)) * out.stride
        self.copy_terms((<Buffers*>out.scratch.own).terms, rows, order, out)
        if order == 0:
            return
        for row in range(rows):
            slopes[row] = 0
            for j in range(k + 1):
                last[j * out.stride + row] = 0
        if above != NULL:
            self.add_end(above, 1, rows, arguments, out)
        if through != NULL:
            self.add_end(through, -1, rows, arguments, out)
        for j in range(k + 1):
            for row in range(rows):
                last[j * out.stride + row] -= slopes[row] * out.data[(1 + j) * out.stride + row]

    cdef bint block_ranges(
        self, const double* above, const double* through, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        cdef Buffers* own = <Buffers*>out.scratch.own
        cdef double room[2][BLOCK]
        above = self.less_shift(above, rows, arguments, room[0])
        through = self.less_shift(through, rows, arguments, room[1])
        inner_ranges(
            self.inner, own.gathered, above, through, rows, self.inner_columns(arguments, out.scratch), order,
            Terms(own.terms, rows, out.scratch.inner),
        )
        self.put_ranges(above, through, rows, arguments, order, out)
        return True

    cdef bint range_terms(
        self, double above, double through, const double* arguments, int order, Terms out
    ) noexcept nogil:
        cdef Buffers* own = <Buffers*>out.scratch.own
        above, through = above - arguments[self.inner.n_parameters], through - arguments[self.inner.n_parameters]
        interval_terms(
            self.inner, self.inner_values(arguments, out.scratch), above, through, order,
            Terms(own.terms, 1, out.scratch.inner),
        )
        share_columns(arguments, self.n_parameters + self.n_known, own.shared)
        self.put_ranges(&above, &through, 1, own.shared, order, out)
        return True

    cdef bint log_tails(self, double x, const double* arguments, Tails* out, Scratch* scratch) noexcept nogil:
        x -= arguments[self.inner.n_parameters]
        out[0] = tails_of(self.inner, self.inner_values(arguments, scratch), x, scratch.inner)
        return True

    cdef bint block_quantiles(
        self, const double* mass, Py_ssize_t rows, bint upper, const Column* arguments, double* out
    ) noexcept nogil:
        if self.n_known > 0 or not self.inner.block_quantiles(mass, rows, upper, arguments, out):
            return False
        for row in range(rows):
            out[row] += at(arguments[self.inner.n_parameters], row)
        return True

    cdef bint moments(self, const double* arguments, double* mean, double* variance, Scratch* scratch) noexcept nogil:
        moments_of(self.inner, self.inner_values(arguments, scratch), mean, variance, scratch.inner)
        mean[0] += arguments[self.inner.n_parameters]
        return True

    cdef Peaks peaks(self, const double* arguments, double x, Scratch* scratch) noexcept nogil:
        """A density that starts like a power is smooth only over its distance from the end."""
        cdef double shift = arguments[self.inner.n_parameters]
        cdef Peaks own = self.inner.peaks(self.inner_values(arguments, scratch), x - shift, scratch.inner)
        return Peaks(min(own.span, (x - shift) / 2) if x > shift else own.span, own.first + shift, own.last + shift)

    cdef bint expected_information(self, const double* arguments, double* triangle, Scratch* scratch) noexcept nogil:
        """That of the shift exists only if the density starts flatter than y does (Smith 1985)."""
        cdef Buffers* own = <Buffers*>scratch.own
        cdef int k = self.inner.n_parameters
        memcpy(own.unshifted, arguments, (self.n_parameters + self.n_known) * sizeof(double))
        own.unshifted[k] = 0  # where y keeps its digits
        cdef double y = 1e-30 * quantile_of(self, own.unshifted, 0.5, False, scratch)
        cdef Quadrature rule = new_quadrature(self, own.unshifted, INFORMATION, scratch)
        self.log_density(&y, 1, scratch.columns, 2, Terms(own.end_terms, 1, scratch))
        if -y * own.end_terms[1 + k] < 1 + 1e-9 and own.end_terms[0] > -INFINITY:
            information_of(self.inner, self.inner_values(arguments, scratch), INFINITY, triangle, scratch.inner)
            for j in range(k + 1):
                triangle[lower(k, j)] = NAN
            return True
        add_support(self, &rule, rule.greatest)
        for entry in range(lower(k + 1, 0)):
            triangle[entry] = exp(rule.scale) * rule.sums[2 + k + entry]
        return True

    cdef bint draw(
        self, bitgen_t* bits, Py_ssize_t rows, const Column* arguments, double* out, Scratch* scratch
    ) noexcept nogil:
        if not self.inner.draw(bits, rows, self.inner_columns(arguments, scratch), out, scratch.inner):
            return False
        for row in range(rows):
            out[row] += at(arguments[self.inner.n_parameters], row)
        return True
