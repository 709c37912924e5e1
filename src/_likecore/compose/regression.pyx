"""Covariates and exposure on any scalar parameter of any family."""

from libc.math cimport INFINITY, NAN, copysign, fabs
from libc.string cimport memcpy, memset

from _likecore.compose.links cimport Linked, invert_link, link_of
from _likecore.distribution cimport information_of
from _likecore.family cimport (
    COUNTS, FIXED, FREE, GUESS, IN_STEPS, MORE_STARTS, NO_MAXIMUM, NO_START, ON_EDGE, ONLY_START, REAL, Column, Family,
    Parameters, Range, Role, Sample, Shortcut, Terms, Verdict, advance_columns, at, lower, room_for, settle,
    share_columns, term_count,
)
from _likecore.memory cimport Arena, aligned, carve
from _likecore.numerics cimport simd
from _likecore.numerics.extended cimport Extended, plus, times
from _likecore.parameter_map cimport bend, stretch
from _likecore.starts cimport guess_plainly


cdef double FAR = 300  # beyond this predictor derivatives overflow, and a count's log-probability is linear in it


cdef struct Part:
    # How one inner parameter is made. The columns are indices among the known constants, or -1.
    int first, count  # its own parameters: `count` coefficients, or with count 0 the parameter itself
    int design, offset, exposure


cdef struct Work:
    # Followed in memory by the arrays.
    bint prepared, deficient
    Role* roles  # for which `basis` was made
    double* basis
    double* squares  # of each orthogonal column
    double* columns  # design @ basis, one after another
    double* residual
    Parameters start  # of the inner family
    Sample plain  # as the inner family sees it


cdef inline const double* multiply(const double* a, const double* b, Py_ssize_t rows, double* out) noexcept nogil:
    """NULL for `b` stands for ones, and then the product is `a` itself."""
    cdef Py_ssize_t row
    if b == NULL:
        return a
    for row in range(rows):
        out[row] = a[row] * b[row]
    return out


cdef inline void put_own_steps(const Parameters* parameters, Part part, Py_ssize_t rows, Linked out) noexcept nogil:
    """The derivatives of a parameter without coefficients, along its own step. With exposure, after `link`."""
    cdef double stretching = stretch(parameters, parameters.value, part.first)
    cdef double bending = bend(parameters, parameters.value, part.first)
    cdef Py_ssize_t row
    for row in range(rows):
        out.slope[row] = stretching * out.slope[row] if part.exposure >= 0 else stretching
        out.curvature[row] = out.slope[row] * bending


cdef class Regression(Family):
    """`parts` has (count, has_offset, has_exposure) for each inner parameter.

    The known constants are the inner family's, then for each part its design, offset and exposure.
    Steps run along orthogonalised columns, so that badly scaled or nearly collinear ones do no harm.
    """

    cdef Arena arena
    cdef Part* parts
    cdef int k

    def __cinit__(self, Family inner not None, parts):
        cdef int size = 0, known = inner.n_known, j
        if len(parts) != inner.n_parameters or inner.has_shares or inner.roughness > 1:
            raise ValueError("this family cannot take covariates")
        self.recipe, self.inner, self.k, self.arena = (inner, parts), inner, inner.n_parameters, Arena()
        self.parts = <Part*>self.arena.take(self.k * sizeof(Part))
        for j, (count, has_offset, has_exposure) in enumerate(parts):
            self.parts[j] = Part(
                size, count, known, known + count if has_offset else -1,
                known + count + has_offset if has_exposure else -1,
            )
            size, known = size + max(count, 1), known + count + has_offset + has_exposure
        self.declare(inner.support, [REAL] * size, known)
        for j in range(self.k):
            if self.parts[j].count == 0:
                self.inherit(self.parts[j].first, inner, j)
        self.width, self.block, self.unbounded = inner.width, inner.block, inner.unbounded
        self.n_limits = inner.n_limits
        self.multimodal = self.tentative = self.needs_moderate_units = True
        self.scratch_size = room_for(inner) + 8 + 2 * (self.k + inner.n_known) + <size_t>inner.block * (
            inner.n_terms + 3 * self.k + 4
        )

    cdef size_t statistics_size(self, Py_ssize_t rows) noexcept nogil:
        cdef size_t size = self.n_parameters
        return sizeof(Work) + sizeof(double) * (size * (size + 2 + rows) + rows + 5 * self.k) + (
            self.inner.statistics_size(rows)
        )

    cdef void reduce(self, Sample* sample) noexcept nogil:
        cdef Work* work = <Work*>sample.statistics
        cdef double* memory = <double*>(work + 1)
        cdef size_t size = self.n_parameters
        work.prepared = False
        work.roles = <Role*>carve(&memory, size)
        work.basis = carve(&memory, size * size)
        work.squares = carve(&memory, size)
        work.columns = carve(&memory, size * sample.rows)
        work.residual = carve(&memory, sample.rows)
        work.start.value = carve(&memory, self.k)
        work.start.role = <Role*>carve(&memory, self.k)
        work.start.ranges = <Range*>carve(&memory, self.k)
        work.start.unit = carve(&memory, self.k)
        work.start.partner = <int*>carve(&memory, self.k)
        work.start.low, work.start.high = self.inner.low, self.inner.high
        work.plain = sample[0]
        work.plain.statistics = memory
        self.inner.reduce(&work.plain)
        sample.size = work.plain.size

    cdef void orthogonalise(self, const Sample* sample, Part part) noexcept nogil:
        """Gram-Schmidt, with the fixed coefficients last, so that no free step moves them."""
        cdef Work* work = <Work*>sample.statistics
        cdef Py_ssize_t rows = sample.rows, row
        cdef int size = self.n_parameters, turn, earlier, a, b, i
        cdef double* column
        cdef double before, overlap
        for turn in range(2 * part.count):
            a = part.first + turn % part.count
            if (work.roles[a] == FIXED) != (turn >= part.count):
                continue
            column = work.columns + a * rows
            for row in range(rows):
                column[row] = at(sample.known[part.design + a - part.first], row)
            before = simd.kernels.dot(column, column, rows)
            for earlier in range(turn):
                b = part.first + earlier % part.count
                if (work.roles[b] == FIXED) == (earlier >= part.count) and work.squares[b] > 0:
                    overlap = simd.kernels.dot(column, work.columns + b * rows, rows) / work.squares[b]
                    simd.kernels.add_multiple(work.columns + b * rows, rows, 0, -overlap, column)
                    for i in range(part.first, part.first + part.count):
                        work.basis[i * size + a] -= overlap * work.basis[i * size + b]
            work.squares[a] = simd.kernels.dot(column, column, rows)
            if not work.squares[a] > 1e-24 * before:
                work.squares[a], work.deficient = 0, work.deficient or work.roles[a] != FIXED

    cdef void prepare(self, Sample* sample, Parameters* parameters) noexcept nogil:
        cdef Work* work = <Work*>sample.statistics
        cdef int size = self.n_parameters, j
        parameters.basis = work.basis
        for j in range(size):
            work.prepared = work.prepared and (work.roles[j] == FIXED) == (parameters.role[j] == FIXED)
        if work.prepared:
            return
        work.prepared, work.deficient = True, False
        memcpy(work.roles, parameters.role, size * sizeof(Role))
        memset(work.basis, 0, <size_t>size * size * sizeof(double))
        for j in range(size):
            work.basis[j * size + j] = 1
        for j in range(self.k):
            self.orthogonalise(sample, self.parts[j])

    cdef Column link(
        self, int j, const double* point, const Column* known, Py_ssize_t first, Py_ssize_t rows, Linked* out,
        double* signs,
    ) noexcept nogil:
        """Inner parameter j for a block of rows. Without coefficients, its derivatives are in the parameter itself."""
        cdef Part part = self.parts[j]
        cdef Py_ssize_t row
        cdef Column column
        cdef double factor, centre
        cdef Extended constant = Extended(point[part.first] if part.count == 0 else 0, 0)
        cdef int a
        memset(out.value, 0, rows * sizeof(double))
        for a in range(-(part.offset >= 0), part.count):
            column, factor = known[part.offset if a < 0 else part.design + a], 1 if a < 0 else point[part.first + a]
            # A column far from its origin cancels against the intercept, so their large parts are added exactly.
            centre = at(column, first)
            if fabs(at(column, first + rows - 1) - centre) < 1e-3 * fabs(centre):
                constant = plus(constant, times(Extended(factor, 0), Extended(centre, 0)))
            else:
                centre = 0
            if column.stride:
                simd.kernels.add_multiple(column.data + first, rows, centre, factor, out.value)
        for row in range(rows):
            out.value[row] += constant.high
        if self.support == COUNTS and part.count > 0 and self.inner.low[j] > -INFINITY and out.beyond != NULL and (
            simd.kernels.dot(out.value, out.value, rows) > FAR * FAR
        ):
            for row in range(rows):
                factor = copysign(FAR, out.value[row]) if fabs(out.value[row]) > FAR else out.value[row]
                out.beyond[row], out.value[row] = out.value[row] - factor, factor
        else:
            out.beyond = NULL
        if part.count > 0:
            invert_link(self.inner.low[j], self.inner.high[j], rows, out[0], signs)
        else:
            invert_link(-INFINITY, INFINITY, rows, out[0], NULL)
        for row in range(rows if part.exposure >= 0 else 0):
            factor = at(known[part.exposure], first + row)
            out.value[row] *= factor
            out.slope[row] *= factor
            out.curvature[row] *= factor
        return Column(out.value, part.count > 0 or part.exposure >= 0)

    cdef inline const double* step_column(
        self, const Sample* sample, const Parameters* parameters, int j, int a, Py_ssize_t first
    ) noexcept nogil:
        """How each row's predictor moves along step a. NULL stands for ones."""
        if self.parts[j].count == 0:
            return NULL
        if parameters.basis == NULL:
            return sample.known[self.parts[j].design + a - self.parts[j].first].data + first
        return (<Work*>sample.statistics).columns + a * sample.rows + first

    cdef void add_slopes(
        self, const Sample* sample, const Parameters* parameters, Py_ssize_t first, Py_ssize_t rows,
        const double* terms, const double* linked, double* weights, double* out,
    ) noexcept nogil:
        cdef int block = self.block, j, m, a, b
        cdef double* products = weights + block
        cdef const double* weight = sample.weight + first if sample.weight != NULL else NULL
        cdef const double* slope
        cdef const double* score
        cdef const double* second
        cdef const double* other
        cdef const double* column
        cdef Py_ssize_t row
        for j in range(self.k):
            slope, score = linked + (3 * j + 1) * block, terms + (1 + j) * block
            multiply(multiply(score, weight, rows, products), slope, rows, weights)
            for a in range(self.parts[j].first, self.parts[j].first + max(self.parts[j].count, 1)):
                out[1 + a] += simd.kernels.dot(weights, self.step_column(sample, parameters, j, a, first), rows)
            for m in range(j + 1):
                second, other = terms + (1 + self.k + lower(j, m)) * block, linked + (3 * m + 1) * block
                if m < j:
                    for row in range(rows):
                        weights[row] = second[row] * slope[row] * other[row]
                else:
                    for row in range(rows):
                        weights[row] = second[row] * slope[row] * slope[row] + score[row] * slope[block + row]
                multiply(weights, weight, rows, weights)
                for a in range(self.parts[j].first, self.parts[j].first + max(self.parts[j].count, 1)):
                    column = multiply(weights, self.step_column(sample, parameters, j, a, first), rows, products)
                    for b in range(self.parts[m].first, min(self.parts[m].first + max(self.parts[m].count, 1), a + 1)):
                        out[1 + self.n_parameters + lower(a, b)] += simd.kernels.dot(
                            column, self.step_column(sample, parameters, m, b, first), rows
                        )

    cdef Shortcut total(self, Sample* sample, const Parameters* parameters, int order, Terms out) noexcept nogil:
        cdef int block = self.block, j
        cdef Column* columns = <Column*>(out.scratch + room_for(self.inner))
        cdef double* terms = aligned(<double*>(columns + self.k + self.inner.n_known))
        cdef double* linked = terms + self.inner.n_terms * block
        cdef double* spare = linked + 3 * self.k * block
        cdef double* mirrored = spare + 2 * block if self.inner.mirrors and self.parts[0].count > 0 else NULL
        cdef const double* x
        cdef double* beyond = NULL
        cdef double* own
        cdef Py_ssize_t first = 0, rows, row
        cdef Linked each
        cdef Part part
        memset(out.data, 0, term_count(self.n_parameters, order) * sizeof(double))
        while first < sample.rows:
            rows, x = min(sample.rows - first, block), sample.x + first * self.width
            for j in range(self.k):
                own = linked + 3 * j * block
                each = Linked(own, own + block, own + 2 * block, NULL)
                if j == 0:
                    each.beyond = spare + 3 * block
                part = self.parts[j]
                if part.count > 0 or part.exposure >= 0:
                    columns[j] = self.link(
                        j, parameters.value, sample.known, first, rows, &each, mirrored if j == 0 else NULL
                    )
                    beyond = each.beyond if j == 0 else beyond
                else:
                    columns[j] = Column(parameters.value + part.first, 0)
                if part.count == 0 and order > 0:
                    put_own_steps(parameters, part, rows, each)
            advance_columns(sample.known, self.inner.n_known, first, columns + self.k)
            for row in range(rows if mirrored != NULL else 0):
                mirrored[row] = x[row] if mirrored[row] > 0 else at(columns[self.k], row) - x[row]
            self.inner.summands(
                x if mirrored == NULL else mirrored, rows, columns, order if beyond == NULL else 2,
                Terms(terms, block, out.scratch),
            )
            for row in range(rows if beyond != NULL else 0):
                terms[row] += beyond[row] * (terms[block + row] * linked[block + row]) if beyond[row] != 0 else 0
            out.data[0] += simd.kernels.dot(terms, sample.weight + first if sample.weight != NULL else NULL, rows)
            if sample.interrupted[0]:
                out.data[0] = NAN
                break
            if order > 0:
                self.add_slopes(sample, parameters, first, rows, terms, linked, spare, out.data)
            first += rows
        return IN_STEPS

    cdef void project(self, const Sample* sample, Parameters* parameters, int j, double marginal) noexcept nogil:
        """Coefficients whose predictor is closest to the marginal estimate's."""
        cdef Work* work = <Work*>sample.statistics
        cdef Part part = self.parts[j]
        cdef Py_ssize_t rows = sample.rows, row
        cdef double target = link_of(self.inner.low[j], self.inner.high[j], marginal), step
        cdef int a, i
        for row in range(rows):
            work.residual[row] = target - (at(sample.known[part.offset], row) if part.offset >= 0 else 0)
        for a in range(part.first, part.first + part.count):
            settle(parameters, a, FREE, 0)
            for row in range(rows if parameters.value[a] != 0 else 0):
                work.residual[row] -= parameters.value[a] * at(sample.known[part.design + a - part.first], row)
        for a in range(part.first, part.first + part.count):
            if parameters.role[a] == FREE:
                step = simd.kernels.dot(work.residual, work.columns + a * rows, rows) / work.squares[a]
                for i in range(part.first, part.first + part.count):
                    parameters.value[i] += step * work.basis[i * self.n_parameters + a]

    cdef Verdict start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        """From the inner family's own start on the response alone."""
        cdef Work* work = <Work*>sample.statistics
        cdef Parameters* marginal = &work.start
        cdef Part part
        cdef int j
        cdef double value
        self.prepare(sample, parameters)
        for j in range(self.k):
            part = self.parts[j]
            marginal.role[j] = parameters.role[part.first] if part.count == 0 else FREE
            marginal.value[j] = parameters.value[part.first]
        cdef Verdict verdict = self.inner.start(&work.plain, attempt, marginal)
        if work.deficient or verdict >= NO_START:
            return NO_MAXIMUM if work.deficient else verdict
        if verdict == GUESS:
            guess_plainly(self.inner, &work.plain, marginal)
        # With the data all at one end, only a mean without coefficients can reach its edge.
        cdef bint degenerate = marginal.role[0] == ON_EDGE and marginal.value[0] < INFINITY
        if degenerate and self.parts[0].count > 0:
            return NO_MAXIMUM
        for j in range(self.k):
            part, value = self.parts[j], marginal.value[j]
            if part.exposure >= 0:
                value /= simd.kernels.dot(sample.known[part.exposure].data, sample.weight, sample.rows) / sample.nobs
            if part.count > 0:
                self.project(sample, parameters, j, value)
            elif marginal.role[j] == ON_EDGE and not degenerate and value < INFINITY:
                settle(parameters, part.first, FREE, value)
            else:
                settle(parameters, part.first, marginal.role[j], value)
        return MORE_STARTS if verdict == MORE_STARTS else ONLY_START

    cdef bint expected_information(self, const double* arguments, double* triangle, double* scratch) noexcept nogil:
        cdef int count = self.k + self.inner.n_known, j, m, a, b
        cdef double* values = scratch + room_for(self.inner)
        cdef double* slopes = values + count
        cdef double* own = slopes + self.k
        cdef Column* known = <Column*>(scratch + self.scratch_size)
        cdef const double* design = arguments + self.n_parameters
        cdef double unused
        cdef Linked each
        share_columns(design, self.n_known, known)
        memcpy(values + self.k, design, self.inner.n_known * sizeof(double))
        for j in range(self.k):
            each = Linked(values + j, slopes + j, &unused, NULL)
            self.link(j, arguments, known, 0, 1, &each, NULL)
        if not information_of(self.inner, values, INFINITY, own, scratch):
            return False
        for j in range(self.k):
            for m in range(j + 1):
                for a in range(max(self.parts[j].count, 1)):
                    for b in range(max(self.parts[m].count, 1)):
                        triangle[lower(self.parts[j].first + a, self.parts[m].first + b)] = (
                            own[lower(j, m)] * slopes[j] * slopes[m]
                            * (design[self.parts[j].design + a] if self.parts[j].count else 1)
                            * (design[self.parts[m].design + b] if self.parts[m].count else 1)
                        )
        return True
