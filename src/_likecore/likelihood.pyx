from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, NAN, fabs

from _likecore.family cimport BLOCK, FREE, NONNEGATIVE, POSITIVE, UNIT, Parameters, Terms, advance_columns, term_count
from _likecore.optimize.objective cimport Expansion


cdef class Likelihood(Objective):
    """The negative log-likelihood of `sample`, which the owner fills with up to `capacity` rows."""

    def __init__(self, Family family, given, Py_ssize_t capacity, Interrupt interrupt):
        cdef int index
        self.allocate(family.n_parameters)
        self.family = family
        self.parameters = ParameterMap(family, given)
        self.interrupt = interrupt
        self.sample.statistics = self.arena.take(family.statistics_size(capacity))
        self.arguments = <Column*>self.arena.take((family.n_parameters + family.n_known) * sizeof(Column))
        self.block = self.arena.doubles((BLOCK + 1) * family.n_terms)
        self.terms = self.block + BLOCK * family.n_terms
        for index in range(self.size):
            if family.ranges[index] == POSITIVE:
                self.reach[index] = 4
            if family.ranges[index] == NONNEGATIVE or family.ranges[index] == UNIT:
                self.low[index] = 0
            if family.ranges[index] == UNIT:
                self.high[index] = 1

    cdef void adopt_roles(self) noexcept nogil:
        cdef int index
        self.magnitude = self.sample.nobs
        for index in range(self.size):
            self.locked[index] = self.parameters.state.role[index] != FREE

    cdef void sum_rows(self, const double* point, int order) noexcept nogil:
        cdef Sample* sample = &self.sample
        cdef Py_ssize_t first = 0, rows, row
        cdef int index, count = term_count(self.size, order)
        cdef const double* term
        cdef double subtotal
        for index in range(self.size):
            self.arguments[index] = Column(point + index, 0)
        for index in range(count):
            self.terms[index] = 0
        while first < sample.rows:
            if self.interrupt.requested:
                self.terms[0] = NAN
                return
            rows = min(sample.rows - first, BLOCK)
            advance_columns(sample.known, self.family.n_known, first, self.arguments + self.size)
            self.family.log_density(sample.x + first, rows, self.arguments, order, Terms(self.block, BLOCK))
            for index in range(count):
                term, subtotal = self.block + index * BLOCK, 0
                for row in range(rows):
                    subtotal += term[row] if sample.weight == NULL else term[row] * sample.weight[first + row]
                self.terms[index] += subtotal
            first += rows

    cdef void evaluate(self, const double* point, int order, Expansion* out) noexcept nogil:
        cdef Parameters state = self.parameters.state
        cdef const double* triangle = self.terms + 1 + self.size
        cdef int i, j
        if not self.parameters.contains(point):
            out.value = INFINITY
            return
        state.value = <double*>point
        if not self.family.total(&self.sample, &state, order, Terms(self.terms, 1)):
            self.sum_rows(point, order)
            if order > 0:
                self.parameters.chain(point, self.terms)
        out.value = -self.terms[0]
        if order > 0:
            for i in range(self.size):
                out.gradient[i] = -self.terms[1 + i]
                for j in range(i + 1):
                    out.hessian[i * self.size + j] = out.hessian[j * self.size + i] = -triangle[j]
                triangle += i + 1

    cdef void move(self, const double* point, const double* step, double* out) noexcept nogil:
        self.parameters.move(point, step, out)

    cdef double resolution(self, const double* point, int index) noexcept nogil:
        if self.family.ranges[index] == POSITIVE:
            return 4 * DBL_EPSILON
        if self.family.ranges[index] == UNIT:  # near 1, a few ulp can be many standard errors
            return min(4 * DBL_EPSILON * point[index], DBL_EPSILON / 2)
        return 2 * DBL_EPSILON * fabs(point[index]) / self.parameters.state.unit[index]
