from _likecore.model.specification import inherited

from libc.math cimport INFINITY, NAN
from libc.string cimport memcpy

from _likecore.distribution.probabilities cimport information_of, interval_terms, moments_of, tails_of
from _likecore.distribution.ranges cimport Gathered, inner_ranges, new_gathered
from _likecore.model.interface cimport (
    IN_PARAMETERS, IN_STEPS, MEAN, NO_SHORTCUT, Column, Ends, Family, Hints, Parameters, Peaks, Sample, Scratch,
    Shortcut, Terms, Workspace, at, is_inside, lower, new_columns, new_parameters, share_columns, unchain,
)
from _likecore.numerics.tails cimport Tails
from _likecore.numerics.variates cimport bitgen_t
from _likecore.tape.tape cimport Frame, Tape, output_of


cdef struct Inner:
    # The inner family's arguments and terms.
    Frame frame
    Column* columns
    double* values  # a block for each argument
    double* terms
    Column* point  # the outer parameters, when all rows share them
    Parameters fixed  # `values`, as the inner hints take them
    bint valid
    Gathered* gathered


cdef class Reparameterized(Family):
    """A family whose parameters are functions of others.

    The tape's outputs are the values of the m inner parameters, then for each the rest of its terms.
    """

    cdef Tape tape
    cdef int m

    def __init__(self, Family inner not None, tuple slots, Tape tape not None):
        self.build_on(inner, inner.declaration._replace(slots=inherited(slots, MEAN)))
        self.recipe, self.tape, self.m = (inner, slots, tape), tape, inner.n_parameters
        self.block, self.hints = min(self.block, tape.block), ReparameterizedHints(self)
        self.may_have_kinks = True
        if tape.n_inputs != self.n_parameters or tape.n_outputs != self.m * self.n_terms:
            raise ValueError("the tape does not match the family")

    cdef void* allocate(self, Workspace workspace) except? NULL:
        cdef Inner* mapped = <Inner*>workspace.take(1, sizeof(Inner))
        mapped.frame, mapped.columns = self.tape.new_frame(workspace), new_columns(workspace, self.m + self.n_known)
        mapped.values = workspace.doubles((self.m + self.n_known) * self.block)
        mapped.terms = workspace.doubles(<size_t>self.inner.n_terms * self.block)
        mapped.point, mapped.fixed = new_columns(workspace, self.n_parameters), new_parameters(workspace, self.inner)
        mapped.fixed.value = mapped.values
        mapped.gathered = new_gathered(self.inner, self.block, workspace) if self.width == 1 else NULL
        return mapped

    cdef Inner* translate(
        self, const Column* arguments, const Column* known, Py_ssize_t rows, int order, Scratch* scratch
    ) noexcept nogil:
        """Values out of range are replaced by harmless ones; `is_valid` tells which rows had none."""
        cdef Inner* mapped = <Inner*>scratch.own
        cdef Column column
        self.tape.run_all(mapped.frame, arguments, self.n_parameters, NULL, rows, order)
        for a in range(self.m):
            column = output_of(self.tape, mapped.frame, a)
            mapped.columns[a] = Column(mapped.values + a * rows, column.stride)
            for row in range(rows if column.stride else 1):
                mapped.values[a * rows + row] = at(column, row) if is_inside(self.inner, a, at(column, row)) else 0.5
        if known != NULL:
            memcpy(mapped.columns + self.m, known, self.n_known * sizeof(Column))
        return mapped

    cdef bint is_valid(self, const Inner* mapped, Py_ssize_t row) noexcept nogil:
        for a in range(self.m):
            if not is_inside(self.inner, a, at(output_of(self.tape, mapped.frame, a), row)):
                return False
        return True

    cdef Inner* translate_point(self, const double* point, int n_known, int order, Scratch* scratch) noexcept nogil:
        """`values` is then the inner arguments, with the first `n_known` constants."""
        cdef Column* columns = (<Inner*>scratch.own).point
        share_columns(point, self.n_parameters, columns)
        cdef Inner* mapped = self.translate(columns, NULL, 1, order, scratch)
        memcpy(mapped.values + self.m, point + self.n_parameters, n_known * sizeof(double))
        mapped.valid = self.is_valid(mapped, 0)
        return mapped

    cdef inline double slope(self, const Inner* mapped, int a, int term, Py_ssize_t row) noexcept nogil:
        return at(output_of(self.tape, mapped.frame, self.m + a * (self.n_terms - 1) + term), row)

    cdef double sandwich(
        self, const Inner* mapped, const double* triangle, Py_ssize_t stride, int i, int j, Py_ssize_t row
    ) noexcept nogil:
        """Entry i, j of D' @ matrix @ D. An inner parameter that does not move may have infinite terms."""
        cdef double total = 0
        for a in range(self.m):
            left = self.slope(mapped, a, i, row)
            if left != 0:
                for b in range(self.m):
                    right = self.slope(mapped, b, j, row) if triangle[lower(a, b) * stride] != 0 else 0
                    total += left * triangle[lower(a, b) * stride] * right if right != 0 else 0
        return total

    cdef void chain(self, const Inner* mapped, Py_ssize_t stride, Py_ssize_t row, int order, Terms out) noexcept nogil:
        cdef const double* own = mapped.terms + row
        cdef int size = self.n_parameters
        out.data[row] = own[0] if self.is_valid(mapped, row) else -INFINITY
        if order <= 0:
            return
        for term in range(self.n_terms - 1):
            total = 0
            for a in range(self.m):
                slope = self.slope(mapped, a, term, row)
                total += own[(1 + a) * stride] * slope if slope != 0 else 0
            out.data[(1 + term) * out.stride + row] = total
        for i in range(size):
            for j in range(i + 1):
                out.data[(1 + size + lower(i, j)) * out.stride + row] += self.sandwich(
                    mapped, own + (1 + self.m) * stride, stride, i, j, row
                )

    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        cdef Inner* mapped = self.translate(arguments, arguments + self.n_parameters, rows, order, out.scratch)
        self.inner.log_density(x, rows, mapped.columns, order, Terms(mapped.terms, rows, out.scratch.inner))
        for row in range(rows):
            self.chain(mapped, rows, row, order, out)

    cdef Ends moving_ends(self, const double* arguments, Scratch* scratch) noexcept nogil:
        return self.inner.moving_ends(self.translate_point(arguments, self.n_known, 0, scratch).values, scratch.inner)

    cdef bint moments(self, const double* arguments, double* mean, double* variance, Scratch* scratch) noexcept nogil:
        cdef Inner* mapped = self.translate_point(arguments, self.n_known, 0, scratch)
        return moments_of(self.inner, mapped.values, mean, variance, scratch.inner)

    cdef Peaks peaks(self, const double* arguments, double x, Scratch* scratch) noexcept nogil:
        return self.inner.peaks(self.translate_point(arguments, self.n_known, 0, scratch).values, x, scratch.inner)

    cdef bint expected_information(self, const double* arguments, double* triangle, Scratch* scratch) noexcept nogil:
        cdef Inner* mapped = self.translate_point(arguments, self.n_known, 2, scratch)
        if not information_of(self.inner, mapped.values, INFINITY, mapped.terms, scratch.inner):
            return False
        for i in range(self.n_parameters):
            for j in range(i + 1):
                triangle[lower(i, j)] = self.sandwich(mapped, mapped.terms, 1, i, j, 0) if mapped.valid else NAN
        return True

    cdef bint log_tails(self, double x, const double* arguments, Tails* out, Scratch* scratch) noexcept nogil:
        cdef Inner* mapped = self.translate_point(arguments, self.n_known, 0, scratch)
        out[0] = tails_of(self.inner, mapped.values, x, scratch.inner)
        return True

    cdef bint range_terms(
        self, double above, double through, const double* arguments, int order, Terms out
    ) noexcept nogil:
        cdef Inner* mapped = self.translate_point(arguments, self.n_known, order, out.scratch)
        interval_terms(self.inner, mapped.values, above, through, order, Terms(mapped.terms, 1, out.scratch.inner))
        self.chain(mapped, 1, 0, order, out)
        return True

    cdef bint block_ranges(
        self, const double* above, const double* through, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        cdef Inner* mapped = self.translate(arguments, arguments + self.n_parameters, rows, order, out.scratch)
        cdef Terms terms = Terms(mapped.terms, rows, out.scratch.inner)
        inner_ranges(self.inner, mapped.gathered, above, through, rows, mapped.columns, order, terms)
        for row in range(rows):
            self.chain(mapped, rows, row, order, out)
        return True

    cdef bint draw(
        self, bitgen_t* bits, Py_ssize_t rows, const Column* arguments, double* out, Scratch* scratch
    ) noexcept nogil:
        cdef Inner* mapped = self.translate(arguments, arguments + self.n_parameters, rows, 0, scratch)
        return self.inner.draw(bits, rows, mapped.columns, out, scratch.inner)


cdef class ReparameterizedHints(Hints):
    """The inner family's sums still serve, but not its starts or its proofs."""

    cdef Reparameterized family
    cdef Hints inner

    def __init__(self, Reparameterized family not None):
        self.family, self.inner = family, family.inner.hints

    cdef void* allocate(self, Workspace workspace, Py_ssize_t rows) except? NULL:
        return self.inner.allocate(workspace, rows)

    cdef void reduce(self, Sample* sample) noexcept nogil:
        self.inner.reduce(sample)

    cdef Shortcut total(self, Sample* sample, const Parameters* parameters, int order, Terms out) noexcept nogil:
        cdef Inner* mapped = self.family.translate_point(parameters.value, 0, order, out.scratch)
        if not mapped.valid:
            out.data[0] = -INFINITY
            return IN_PARAMETERS
        cdef Terms terms = Terms(mapped.terms, 1, out.scratch.inner)
        cdef Shortcut shortcut = self.inner.total(sample, &mapped.fixed, order, terms)
        if shortcut == NO_SHORTCUT:
            return NO_SHORTCUT
        if shortcut == IN_STEPS and order > 0:
            unchain(&mapped.fixed, self.family.m, mapped.values, mapped.terms)
        self.family.chain(mapped, 1, 0, order, out)
        return IN_PARAMETERS
