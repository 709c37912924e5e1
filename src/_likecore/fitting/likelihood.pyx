from libc.math cimport INFINITY, NAN, fabs, sqrt
from libc.string cimport memcpy, memset

from _likecore.base.tolerances cimport LINK_REACH, OPAQUE_NOISE
from _likecore.distribution.probabilities cimport information_of, interval_terms
from _likecore.model.interface cimport (
    COUNTS, FIXED, FREE, IN_PARAMETERS, IN_STEPS, NO_SHORTCUT, REAL, Column, Parameters, Range, Terms, advance_columns,
    at, is_closed, load_row, lower, share_columns, term_count, unchain, weight_of,
)
from _likecore.numerics cimport simd
from _likecore.optimize.objective cimport Expansion
from _likecore.regression.regression cimport information_of_sample


cdef inline void unpack(int size, const double* triangle, double sign, double* matrix) noexcept nogil:
    for i in range(size):
        for j in range(i + 1):
            matrix[i * size + j] = matrix[j * size + i] = sign * triangle[j]
        triangle += i + 1


cdef bint is_mean_of_counts(Family family, int index) noexcept nogil:
    """Of the family inside all the wrappers."""
    if family.inner is None:
        return family.support == COUNTS and index == family.mean_index
    return not (family.has_covariates or family.has_shares) and is_mean_of_counts(family.inner, index)


cdef inline bint is_position(Family family, int index) noexcept nogil:
    """Whether a parameter is a point on the data's axis, and so has their unit. A shape or a share has none."""
    return index == family.location_index or index == family.start_index or index == family.end_index


cdef class Likelihood(Objective):
    """What a climb minimises: the negative log-likelihood of `sample`, which has up to `capacity` rows."""

    def __init__(self, Family family, given, Py_ssize_t capacity, Interrupt interrupt):
        self.allocate(family.n_parameters)
        self.family, self.hints, self.interrupt, self.is_sum = family, family.hints, interrupt, True
        self.parameters = ParameterMap(self.workspace, family, given)
        self.sample.interrupted, self.sample.interrupt = &interrupt.requested, <void*>interrupt
        self.sample.statistics = self.hints.allocate(self.workspace, capacity)
        self.scratch = family.new_scratch(self.workspace)
        self.arguments = self.workspace.doubles(family.n_parameters + family.n_known)
        self.inside, self.terms = self.workspace.doubles(self.size), self.workspace.doubles(family.n_terms)
        self.block = self.workspace.doubles(<size_t>family.block * family.n_terms)

    cdef void reduce(self) noexcept nogil:
        """Gets ready for a new sample."""
        self.hints.reduce(&self.sample)

    cdef double rounding_at(self, const double* point) noexcept nogil:
        """A bound on the error of the log-likelihood that comes of a user's formula."""
        cdef Scratch* innermost = self.scratch
        if not (self.family.has_formula and self.is_sum):
            return 0
        while innermost.inner != NULL:
            innermost = innermost.inner
        innermost.wants_rounding, innermost.rounding = True, 0
        self.sum_rows(point, 0)
        innermost.wants_rounding = False
        return innermost.rounding * self.sample.nobs / self.sample.rows

    cdef void reset_noise(self) noexcept nogil:
        self.magnitude = self.sample.size * (OPAQUE_NOISE if self.family.is_opaque else 1)

    cdef void adopt_states(self) noexcept nogil:
        """Gets ready to move the parameters that are now free."""
        cdef Range kind
        self.hints.prepare(&self.sample, &self.parameters.current)
        if self.family.has_shares:
            self.parameters.choose_dependents()
        self.reset_noise()
        for index in range(self.size):
            kind = self.parameters.current.ranges[index]
            self.locked[index] = self.parameters.current.state[index] != FREE
            self.reach[index] = INFINITY if kind == REAL or is_closed(kind) else LINK_REACH
            if kind == REAL and self.parameters.current.reach != NULL:
                self.reach[index] = self.parameters.current.reach[index]
            self.low[index] = self.family.low[index] if is_closed(kind) else -INFINITY
            self.high[index] = self.family.high[index] if is_closed(kind) else INFINITY

    cdef bint rival(self, int number, const double* peak) noexcept nogil:
        """Moves the first start towards another maximum than `peak`, which may be NULL. False if there are no more."""
        return self.hints.rival(&self.sample, number, &self.parameters.current)

    cdef Shortcut sum_terms(self, const double* point, int order) noexcept nogil:
        """Fills `terms`, and says what their derivatives are in."""
        cdef Parameters current = self.parameters.current
        cdef Shortcut shortcut = NO_SHORTCUT
        current.value = <double*>point
        if self.sample.open_weight == 0 and not self.interrupt.requested:
            shortcut = self.hints.total(&self.sample, &current, order, Terms(self.terms, 1, self.scratch))
        if shortcut != NO_SHORTCUT:
            return shortcut
        self.sum_rows(point, order)
        return IN_PARAMETERS

    cdef void sum_rows(self, const double* point, int order) noexcept nogil:
        cdef Sample* sample = &self.sample
        cdef Py_ssize_t first = 0, exact = sample.rows - (sample.open_weight > 0)
        cdef int count = term_count(self.size, order), block = self.family.block
        cdef const double* weight = NULL
        cdef Column* columns = self.scratch.arguments
        memset(self.terms, 0, count * sizeof(double))
        share_columns(point, self.size, columns)
        while first < exact:
            if self.interrupt.requested:
                self.terms[0] = NAN
                return
            rows = min(exact - first, block)
            if sample.weight != NULL:
                weight = sample.weight + first
            advance_columns(sample.known, self.family.n_known, first, columns + self.size)
            self.family.summands(
                sample.x + first * self.family.width, rows, columns, order, Terms(self.block, block, self.scratch)
            )
            for index in range(count):
                self.terms[index] += simd.kernels.dot(self.block + index * block, weight, rows)
            first += rows
        if sample.open_weight > 0:
            self.load_arguments(point, 0)
            interval_terms(
                self.family, self.arguments, sample.open_from - 1, INFINITY, order, Terms(self.block, 1, self.scratch)
            )
            for index in range(count):
                self.terms[index] += sample.open_weight * self.block[index]

    cdef void score_products(self, const double* point, double* matrix) noexcept nogil:
        """The sum of each row's score times itself, in steps. Like an information, it is never indefinite."""
        cdef Sample* sample = &self.sample
        cdef Py_ssize_t first = 0
        cdef int size = self.size, block = self.family.block
        cdef Column* columns = self.scratch.arguments
        memset(matrix, 0, size * size * sizeof(double))
        share_columns(point, size, columns)
        while first < sample.rows and not self.interrupt.requested:
            rows = min(sample.rows - first, block)
            advance_columns(sample.known, self.family.n_known, first, columns + size)
            self.family.summands(
                sample.x + first * self.family.width, rows, columns, 2, Terms(self.block, block, self.scratch)
            )
            for i in range(size):
                for row in range(rows):  # the values' place is free
                    self.block[row] = weight_of(sample, first + row) * self.block[(1 + i) * block + row]
                for j in range(size):
                    matrix[i * size + j] += simd.kernels.dot(self.block, self.block + (1 + j) * block, rows)
            first += rows
        self.parameters.chain(point, NULL, matrix)

    cdef void load_arguments(self, const double* point, Py_ssize_t row) noexcept nogil:
        memcpy(self.arguments, point, self.size * sizeof(double))
        for index in range(self.family.n_known):
            self.arguments[self.size + index] = at(self.sample.known[index], row)

    cdef bint sum_information(self, const double* point) noexcept nogil:
        """Fills `terms` with the lower triangle of the sample's expected information. False if there is none."""
        cdef Py_ssize_t rows = 1
        cdef int entries = lower(self.size, 0)
        if self.family.has_covariates:
            return information_of_sample(self.family, &self.sample, point, self.terms, self.scratch)
        for index in range(self.family.n_known):
            rows = self.sample.rows if self.sample.known[index].stride != 0 else rows
        memset(self.terms, 0, entries * sizeof(double))
        for row in range(rows):
            if load_row(self.sample.known, self.family.n_known, row, self.arguments + self.size):
                memcpy(self.arguments, point, self.size * sizeof(double))
                if self.interrupt.requested or not information_of(
                    self.family, self.arguments, self.sample.open_from, self.block, self.scratch
                ):
                    return False
            weight = weight_of(&self.sample, row) if rows > 1 else self.sample.nobs
            for index in range(entries):
                self.terms[index] += weight * self.block[index]
        return True

    cdef bint step_inside(self, const double* point) noexcept nogil:
        """A formula can have a limit on an edge while its derivatives there are 0 / 0. Then `inside` stands in.

        So it does where a wrapper adds up counts of probability 0, whose slopes no logarithm can carry.
        """
        cdef double total = 0
        cdef bint moved = False, loses_slopes = False, is_on_edge
        for index in range(self.size):
            self.inside[index] = point[index]
            if not self.locked[index]:
                total += self.terms[1 + index] + self.terms[1 + self.size + lower(index, index)]
            is_on_edge = point[index] == self.low[index] or point[index] == self.high[index]
            if is_on_edge and point[index] < INFINITY:
                total += self.terms[1 + index]
                self.inside[index] += (1e-9 if point[index] == self.low[index] else -1e-9) * min(
                    max(fabs(point[index]), 1), self.high[index] - self.low[index]
                )
                moved = True
                loses_slopes |= self.family.inner is not None and is_mean_of_counts(self.family, index)
        return loses_slopes or (moved and total != total)

    cdef void evaluate(self, const double* point, int order, Expansion* out) noexcept nogil:
        if not self.parameters.contains(point):
            out.value = INFINITY
            return
        cdef Shortcut basis = self.sum_terms(point, order)
        out.value = -self.terms[0]
        if order == 0:
            return
        if not self.hints.proves_existence and fabs(out.value) < INFINITY and self.step_inside(point):
            basis = self.sum_terms(self.inside, order)
        for index in range(self.size):
            out.gradient[index] = -self.terms[1 + index]
        unpack(self.size, self.terms + 1 + self.size, -1, out.hessian)
        if basis == IN_PARAMETERS:
            self.parameters.chain(point, out.gradient, out.hessian)
        if self.scoring:
            self.information_in_steps(point, out.hessian)

    cdef void information_in_steps(self, const double* point, double* matrix) noexcept nogil:
        """It does not depend on the data's unit, so it is taken at scale 1, where nothing overflows."""
        cdef int size = self.size, scale_index = self.family.scale_index
        cdef double* unit = self.parameters.current.unit
        cdef double scale = point[scale_index] if scale_index >= 0 else 1
        memcpy(self.inside, point, size * sizeof(double))
        self.inside[max(scale_index, 0)] /= scale
        if not self.sum_information(self.inside):
            self.terms[0] = NAN
        unpack(size, self.terms, 1, matrix)
        for i in range(size):
            unit[i] /= scale if is_position(self.family, i) else 1
        self.parameters.chain(self.inside, NULL, matrix)
        for i in range(size):
            unit[i] *= scale if is_position(self.family, i) else 1

    cdef void amend_covariance(self, const bint* held, double* inverse) noexcept nogil:
        """For a criterion whose estimates have another covariance than the `inverse` of its Hessian at the maximum."""

    cdef void move(self, const double* point, const double* step, double* out) noexcept nogil:
        self.parameters.move(point, step, out)

    cdef double resolution(self, const double* point, int index) noexcept nogil:
        return self.parameters.resolution(point, index)

    cdef void natural_terms(self, const double* point, int order) noexcept nogil:
        """Fills `terms`, with derivatives in the parameters themselves and every value meant exactly."""
        self.parameters.reset()
        for index in range(self.size):
            self.parameters.current.state[index] = FIXED
        if self.sum_terms(point, order) == IN_STEPS and order > 0:
            unchain(&self.parameters.current, self.size, point, self.terms)

    cdef double height_at(self, const double* point, int order) noexcept nogil:
        """The same for any point. Returns the first term, which is NaN out of range; the rest need it to be finite."""
        self.parameters.reset()
        self.terms[0] = NAN
        if self.parameters.contains(point):
            self.natural_terms(point, order)
        if not fabs(self.terms[0]) < INFINITY:
            for index in range(1, term_count(self.size, order)):
                self.terms[index] = NAN
        return self.terms[0]

    cdef double refine_rise(self, const double* origin, const double* point, double height, double rise) noexcept nogil:
        """A small `rise` between huge log-likelihoods has few digits, but the integral of the score has them all."""
        cdef double noise = 1e-15 * fabs(height), precise = 0
        if not (noise > 1e-7 and fabs(rise) < 100 + 100 * noise):
            return rise
        for node in range(-1, 2):  # Gauss's three-point rule
            for index in range(self.size):
                self.inside[index] = origin[index]
                if point[index] != origin[index]:
                    self.inside[index] += (point[index] - origin[index]) * (0.5 + node * sqrt(0.15))
            self.natural_terms(self.inside, 2)
            for index in range(self.size):
                if point[index] != origin[index]:
                    precise += (5.0 if node else 8.0) / 18 * self.terms[1 + index] * (point[index] - origin[index])
        return precise if fabs(precise - rise) < 100 * noise else rise
