from libc.math cimport INFINITY, NAN
from libc.string cimport memcpy

from _likecore.distribution cimport information_of, interval_terms, moments_of
from _likecore.family cimport (
    FIXED, IN_PARAMETERS, IN_STEPS, NO_SHORTCUT, Column, Family, Parameters, Role, Sample, Shortcut, Terms, Terrain, at,
    is_inside, lower, room_for, share_columns,
)
from _likecore.numerics.variates cimport bitgen_t
from _likecore.parameter_map cimport unchain
from _likecore.tape.declared cimport Declared
from _likecore.tape.tape cimport Frame, Tape, output_of


cdef struct Inner:
    Frame frame
    Column* columns
    double* values  # the inner family's arguments, a block for each
    double* terms
    bint valid


cdef class Mapped(Declared):
    """A family whose parameters are functions of others.

    The tape's outputs are the values of the m inner parameters, then for each the rest of its terms.
    """

    cdef Tape tape
    cdef int m

    def __cinit__(self, Family inner not None, ranges, Tape tape not None):
        self.recipe = inner, ranges, tape
        self.declare_ranges(inner.support, ranges, inner.n_known)
        self.inner, self.tape, self.m, self.width = inner, tape, inner.n_parameters, inner.width
        self.block, self.roughness = min(self.block, inner.block, tape.block), inner.roughness
        if tape.n_inputs != self.n_parameters or tape.n_outputs != self.m * self.n_terms:
            raise ValueError("the tape does not match the family")
        self.scratch_size = room_for(inner) + tape.scratch_size + 2 * self.n_parameters + (
            (self.m + self.n_known) * (6 + self.block) + <size_t>inner.n_terms * self.block
        )

    cdef Inner translate(
        self, const Column* arguments, const Column* known, Py_ssize_t rows, int order, double* scratch
    ) noexcept nogil:
        """Values out of range are replaced by harmless ones; `is_valid` tells which rows had none."""
        cdef Inner mapped
        cdef Column column
        cdef Py_ssize_t row
        cdef int a
        scratch += room_for(self.inner)
        mapped.valid = True
        mapped.frame = self.tape.run_all(arguments, self.n_parameters, NULL, rows, order, scratch)
        mapped.columns = <Column*>(scratch + self.tape.scratch_size + 2 * self.n_parameters)
        mapped.values = <double*>(mapped.columns + self.m + self.n_known) + 4 * (self.m + self.n_known)
        mapped.terms = mapped.values + (self.m + self.n_known) * self.block
        for a in range(self.m):
            column = output_of(self.tape, mapped.frame, a)
            mapped.columns[a] = Column(mapped.values + a * rows, column.stride)
            for row in range(rows if column.stride else 1):
                mapped.values[a * rows + row] = at(column, row) if is_inside(self.inner, a, at(column, row)) else 0.5
        if known != NULL:
            memcpy(mapped.columns + self.m, known, self.n_known * sizeof(Column))
        return mapped

    cdef bint is_valid(self, const Inner* mapped, Py_ssize_t row) noexcept nogil:
        cdef int a
        for a in range(self.m):
            if not is_inside(self.inner, a, at(output_of(self.tape, mapped.frame, a), row)):
                return False
        return True

    cdef Inner translate_point(self, const double* point, int n_known, int order, double* scratch) noexcept nogil:
        """`values` is then the inner arguments, with the first `n_known` constants."""
        cdef Column* columns = <Column*>(scratch + room_for(self.inner) + self.tape.scratch_size)
        share_columns(point, self.n_parameters, columns)
        cdef Inner mapped = self.translate(columns, NULL, 1, order, scratch)
        memcpy(mapped.values + self.m, point + self.n_parameters, n_known * sizeof(double))
        mapped.valid = self.is_valid(&mapped, 0)
        return mapped

    cdef inline double slope(self, const Inner* mapped, int a, int term, Py_ssize_t row) noexcept nogil:
        return at(output_of(self.tape, mapped.frame, self.m + a * (self.n_terms - 1) + term), row)

    cdef double sandwich(
        self, const Inner* mapped, const double* triangle, Py_ssize_t stride, int i, int j, Py_ssize_t row
    ) noexcept nogil:
        """Entry i, j of D' @ matrix @ D. An inner parameter that does not move may have infinite terms."""
        cdef double total = 0, left, right
        cdef int a, b
        for a in range(self.m):
            left = self.slope(mapped, a, i, row)
            for b in range(self.m if left != 0 else 0):
                right = self.slope(mapped, b, j, row) if triangle[lower(a, b) * stride] != 0 else 0
                total += left * triangle[lower(a, b) * stride] * right if right != 0 else 0
        return total

    cdef void chain(self, const Inner* mapped, Py_ssize_t stride, Py_ssize_t row, int order, Terms out) noexcept nogil:
        cdef const double* own = mapped.terms + row
        cdef int size = self.n_parameters, term, a, i, j
        cdef double total, slope
        out.data[row] = own[0] if self.is_valid(mapped, row) else -INFINITY
        for term in range(self.n_terms - 1 if order > 0 else 0):
            total = 0
            for a in range(self.m):
                slope = self.slope(mapped, a, term, row)
                total += own[(1 + a) * stride] * slope if slope != 0 else 0
            out.data[(1 + term) * out.stride + row] = total
        for i in range(size if order > 0 else 0):
            for j in range(i + 1):
                out.data[(1 + size + lower(i, j)) * out.stride + row] += self.sandwich(
                    mapped, own + (1 + self.m) * stride, stride, i, j, row
                )

    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        cdef Inner mapped = self.translate(arguments, arguments + self.n_parameters, rows, order, out.scratch)
        cdef Py_ssize_t row
        self.inner.log_density(x, rows, mapped.columns, order, Terms(mapped.terms, rows, out.scratch))
        for row in range(rows):
            self.chain(&mapped, rows, row, order, out)

    cdef size_t statistics_size(self, Py_ssize_t rows) noexcept nogil:
        return self.inner.statistics_size(rows)

    cdef void reduce(self, Sample* sample) noexcept nogil:
        self.inner.reduce(sample)

    cdef Shortcut total(self, Sample* sample, const Parameters* parameters, int order, Terms out) noexcept nogil:
        cdef Inner mapped = self.translate_point(parameters.value, 0, order, out.scratch)
        cdef double* memory = <double*>(mapped.columns + self.m + self.n_known)
        cdef Parameters state = Parameters(
            mapped.values, <Role*>memory, self.inner.ranges, self.inner.low, self.inner.high, memory + self.m, NULL,
            <int*>(memory + 2 * self.m),
        )
        cdef int a
        if not mapped.valid:
            out.data[0] = -INFINITY
            return IN_PARAMETERS
        for a in range(self.m):
            state.role[a], state.unit[a], state.partner[a] = FIXED, 1, -1
        cdef Shortcut shortcut = self.inner.total(sample, &state, order, Terms(mapped.terms, 1, out.scratch))
        if shortcut == NO_SHORTCUT:
            return NO_SHORTCUT
        if shortcut == IN_STEPS and order > 0:
            unchain(&state, self.m, mapped.values, mapped.terms)
        self.chain(&mapped, 1, 0, order, out)
        return IN_PARAMETERS

    cdef bint moments(self, const double* arguments, double* mean, double* variance, double* scratch) noexcept nogil:
        cdef Inner mapped = self.translate_point(arguments, self.n_known, 0, scratch)
        return moments_of(self.inner, mapped.values, mean, variance, scratch)

    cdef Terrain terrain(self, const double* arguments, double x, double* scratch) noexcept nogil:
        return self.inner.terrain(self.translate_point(arguments, self.n_known, 0, scratch).values, x, scratch)

    cdef bint expected_information(self, const double* arguments, double* triangle, double* scratch) noexcept nogil:
        cdef Inner mapped = self.translate_point(arguments, self.n_known, 2, scratch)
        cdef int i, j
        if not information_of(self.inner, mapped.values, INFINITY, mapped.terms, scratch):
            return False
        for i in range(self.n_parameters):
            for j in range(i + 1):
                triangle[lower(i, j)] = self.sandwich(&mapped, mapped.terms, 1, i, j, 0) if mapped.valid else NAN
        return True

    cdef bint range_terms(
        self, double above, double through, const double* arguments, int order, Terms out
    ) noexcept nogil:
        cdef Inner mapped = self.translate_point(arguments, self.n_known, order, out.scratch)
        interval_terms(self.inner, mapped.values, above, through, order, Terms(mapped.terms, 1, out.scratch))
        self.chain(&mapped, 1, 0, order, out)
        return True

    cdef bint draw(
        self, bitgen_t* bits, Py_ssize_t rows, const Column* arguments, double* out, double* scratch
    ) noexcept nogil:
        cdef Inner mapped = self.translate(arguments, arguments + self.n_parameters, rows, 0, scratch)
        return self.inner.draw(bits, rows, mapped.columns, out, scratch)
