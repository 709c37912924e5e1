"""Covariates and exposure on any scalar parameter of any family."""

from _likecore.model.specification import Slot, inherited

from libc.math cimport INFINITY, NAN, copysign, exp, fabs
from libc.string cimport memcpy, memset

from _likecore.base.tolerances cimport COLLINEAR_SHARE
from _likecore.compose.links cimport Linked, invert_link, link_of, new_linked
from _likecore.compose.wrapper cimport is_degenerate
from _likecore.distribution.probabilities cimport information_of
from _likecore.model.candidates cimport guess_plainly
from _likecore.model.interface cimport (
    COLLINEAR_DESIGN, COUNTS, FIXED, FREE, GUESS, IN_STEPS, LAST_START, MONOTONE_LIKELIHOOD, MORE_STARTS, ON_EDGE,
    OTHER, Column, Family, Hints, Parameters, Sample, Scratch, Shortcut, Start, State, Terms, Workspace,
    advance_columns, at, bend, gives_no_start, lower, new_columns, new_parameters, no_maximum, set_if_free,
    share_columns, stretch, term_count,
)
from _likecore.numerics cimport simd
from _likecore.numerics.extended cimport Extended, plus, times


cdef double FAR = 300  # beyond this predictor derivatives overflow, and a count's log-probability is linear in it


cdef struct Part:
    # How one inner parameter is made. The columns are indices among the known constants, or -1.
    int first, count  # its own parameters: `count` coefficients, or with count 0 the parameter itself
    int design, offset, exposure


cdef struct Buffers:
    # The inner family's arguments and terms, over a block of rows.
    Column* columns
    Linked* linked
    double* terms
    double* weights  # scratch for the sums over rows
    double* products
    double* mirrored  # the counts of the rarer outcome
    # For one row.
    double* arguments
    Column* known


cdef struct Statistics:
    bint prepared, deficient
    State* states  # for which `basis` was made
    double* basis
    double* squares  # of each orthogonal column
    double* columns  # design @ basis, one after another
    double* residual
    Parameters start  # of the inner family
    Sample plain  # as the inner family sees it


cdef inline const double* multiply(const double* a, const double* b, Py_ssize_t rows, double* out) noexcept nogil:
    """NULL for `b` stands for ones, and then the product is `a` itself."""
    if b == NULL:
        return a
    for row in range(rows):
        out[row] = a[row] * b[row]
    return out


cdef inline void mirror(const double* x, Column trials, Py_ssize_t rows, double* signs) noexcept nogil:
    """Replaces each sign by the successes where it is 1, and by the failures where it is -1."""
    for row in range(rows):
        signs[row] = x[row] if signs[row] > 0 else at(trials, row) - x[row]


cdef inline void put_own_steps(const Parameters* parameters, Part part, Py_ssize_t rows, Linked out) noexcept nogil:
    """The derivatives of a parameter without coefficients, along its own step. With exposure, after `link`."""
    cdef double stretching = stretch(parameters, parameters.value, part.first)
    cdef double bending = bend(parameters, parameters.value, part.first)
    for row in range(rows):
        out.slope[row] = stretching * out.slope[row] if part.exposure >= 0 else stretching
        out.curvature[row] = out.slope[row] * bending


cdef class Regression(Family):
    """`parts` has (count, has_offset, has_exposure) for each inner parameter.

    The known constants are the inner family's, then for each part its design, offset and exposure.
    """

    cdef Part* parts
    cdef int k

    def __init__(self, Family inner not None, parts):
        cdef int known = inner.n_known, j
        if len(parts) != inner.n_parameters or inner.has_shares or inner.is_opaque:
            raise ValueError("this family cannot take covariates")
        slots, places, inner_slots = [], [], inherited(inner.declaration.slots)
        for j, (count, has_offset, has_exposure) in enumerate(parts):
            offset = known + count if has_offset else -1
            exposure = known + count + has_offset if has_exposure else -1
            places.append(Part(len(slots), count, known, offset, exposure))
            slots += [Slot(-INFINITY, INFINITY, False)] * count if count else [inner_slots[j]]
            known += count + has_offset + has_exposure
        constants = inner.declaration.constants + (OTHER,) * (known - inner.n_known)
        self.build_on(inner, inner.declaration._replace(slots=tuple(slots), constants=constants))
        self.recipe, self.k, self.block, self.needs_moderate_units = (inner, parts), len(parts), inner.block, True
        self.parts = <Part*>self.memory.take(self.k, sizeof(Part))
        for j in range(self.k):
            self.parts[j] = places[j]
        self.hints = RegressionHints(self)

    cdef void* allocate(self, Workspace workspace) except? NULL:
        cdef Buffers* own = <Buffers*>workspace.take(1, sizeof(Buffers))
        cdef int block = self.block, n_arguments = self.k + self.inner.n_known
        own.columns, own.arguments = new_columns(workspace, n_arguments), workspace.doubles(n_arguments)
        own.linked, own.known = <Linked*>workspace.take(self.k, sizeof(Linked)), new_columns(workspace, self.n_known)
        for j in range(self.k):
            own.linked[j] = new_linked(workspace, block)
        own.terms, own.mirrored = workspace.doubles(<size_t>self.inner.n_terms * block), workspace.doubles(block)
        own.weights, own.products = workspace.doubles(block), workspace.doubles(block)
        return own

    cdef Column link(
        self, int j, const double* point, const Column* known, Py_ssize_t first, Py_ssize_t rows, Linked* out,
        bint may_hold, double* signs,
    ) noexcept nogil:
        """Inner parameter j for a block of rows. Without coefficients, its derivatives are in the parameter itself."""
        cdef Part part = self.parts[j]
        cdef Column column
        cdef double factor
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
        out.is_held = may_hold and self.support == COUNTS and part.count > 0 and self.inner.low[j] > -INFINITY
        out.is_held = out.is_held and simd.kernels.dot(out.value, out.value, rows) > FAR * FAR
        if out.is_held:
            for row in range(rows):
                factor = copysign(FAR, out.value[row]) if fabs(out.value[row]) > FAR else out.value[row]
                out.beyond[row], out.value[row] = out.value[row] - factor, factor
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

    cdef bint expected_information(self, const double* arguments, double* triangle, Scratch* scratch) noexcept nogil:
        cdef Buffers* own = <Buffers*>scratch.own
        cdef const double* design = arguments + self.n_parameters
        share_columns(design, self.n_known, own.known)
        memcpy(own.arguments + self.k, design, self.inner.n_known * sizeof(double))
        for j in range(self.k):
            own.arguments[j] = self.link(j, arguments, own.known, 0, 1, own.linked + j, False, NULL).data[0]
        if not information_of(self.inner, own.arguments, INFINITY, own.terms, scratch.inner):
            return False
        for j in range(self.k):
            for m in range(j + 1):
                for a in range(max(self.parts[j].count, 1)):
                    for b in range(max(self.parts[m].count, 1)):
                        triangle[lower(self.parts[j].first + a, self.parts[m].first + b)] = (
                            own.terms[lower(j, m)] * own.linked[j].slope[0] * own.linked[m].slope[0]
                            * (design[self.parts[j].design + a] if self.parts[j].count else 1)
                            * (design[self.parts[m].design + b] if self.parts[m].count else 1)
                        )
        return True


cdef class RegressionHints(Hints):
    """Steps run along orthogonalised columns, so that badly scaled or nearly collinear ones do no harm."""

    cdef Regression family
    cdef Family inner
    cdef const Part* parts
    cdef int k, n_parameters

    def __init__(self, Regression family not None):
        self.family, self.inner, self.parts = family, family.inner, family.parts
        self.k, self.n_parameters, self.has_spikes = family.k, family.n_parameters, family.inner.hints.has_spikes

    cdef void* allocate(self, Workspace workspace, Py_ssize_t rows) except? NULL:
        cdef Statistics* summary = <Statistics*>workspace.take(1, sizeof(Statistics))
        cdef size_t size = self.n_parameters
        summary.states, summary.basis = <State*>workspace.take(size, sizeof(State)), workspace.doubles(size * size)
        summary.squares, summary.columns = workspace.doubles(size), workspace.doubles(size * rows)
        summary.residual, summary.start = workspace.doubles(rows), new_parameters(workspace, self.inner)
        summary.plain.statistics = self.inner.hints.allocate(workspace, rows)
        return summary

    cdef void reduce(self, Sample* sample) noexcept nogil:
        cdef Statistics* summary = <Statistics*>sample.statistics
        cdef void* inner_statistics = summary.plain.statistics
        summary.prepared, summary.plain = False, sample[0]
        summary.plain.statistics = inner_statistics
        self.inner.hints.reduce(&summary.plain)
        sample.size = summary.plain.size

    cdef void orthogonalise(self, const Sample* sample, Part part) noexcept nogil:
        """Gram-Schmidt, with the fixed coefficients last, so that no free step moves them."""
        cdef Statistics* summary = <Statistics*>sample.statistics
        cdef Py_ssize_t rows = sample.rows
        cdef int size = self.n_parameters
        cdef double* column
        for turn in range(2 * part.count):
            a = part.first + turn % part.count
            if (summary.states[a] == FIXED) != (turn >= part.count) or sample.interrupted[0]:
                continue
            column = summary.columns + a * rows
            for row in range(rows):
                column[row] = at(sample.known[part.design + a - part.first], row)
            before = simd.kernels.dot(column, column, rows)
            for earlier in range(turn):
                b = part.first + earlier % part.count
                if (summary.states[b] == FIXED) == (earlier >= part.count) and summary.squares[b] > 0:
                    overlap = simd.kernels.dot(column, summary.columns + b * rows, rows) / summary.squares[b]
                    simd.kernels.add_multiple(summary.columns + b * rows, rows, 0, -overlap, column)
                    for i in range(part.first, part.first + part.count):
                        summary.basis[i * size + a] -= overlap * summary.basis[i * size + b]
            summary.squares[a] = simd.kernels.dot(column, column, rows)
            if not summary.squares[a] > COLLINEAR_SHARE * before:
                summary.squares[a], summary.deficient = 0, summary.deficient or summary.states[a] != FIXED

    cdef void prepare(self, Sample* sample, Parameters* parameters) noexcept nogil:
        cdef Statistics* summary = <Statistics*>sample.statistics
        cdef int size = self.n_parameters
        parameters.basis = summary.basis
        for j in range(size):
            summary.prepared = summary.prepared and (summary.states[j] == FIXED) == (parameters.state[j] == FIXED)
        if summary.prepared:
            return
        summary.prepared, summary.deficient = True, False
        memcpy(summary.states, parameters.state, size * sizeof(State))
        memset(summary.basis, 0, <size_t>size * size * sizeof(double))
        for j in range(size):
            summary.basis[j * size + j] = 1
        for j in range(self.k):
            self.orthogonalise(sample, self.parts[j])

    cdef inline const double* step_column(
        self, const Sample* sample, const Parameters* parameters, int j, int a, Py_ssize_t first
    ) noexcept nogil:
        """How each row's predictor moves along step a. NULL stands for ones."""
        if self.parts[j].count == 0:
            return NULL
        if parameters.basis == NULL:
            return sample.known[self.parts[j].design + a - self.parts[j].first].data + first
        return (<Statistics*>sample.statistics).columns + a * sample.rows + first

    cdef void add_slopes(
        self, const Sample* sample, const Parameters* parameters, Py_ssize_t first, Py_ssize_t rows,
        const Buffers* own, double* out,
    ) noexcept nogil:
        cdef int block = self.family.block
        cdef double* weights = own.weights
        cdef double* products = own.products
        cdef const double* weight = sample.weight + first if sample.weight != NULL else NULL
        cdef const double* slope
        cdef const double* curvature
        cdef const double* score
        cdef const double* second
        cdef const double* other
        cdef const double* column
        for j in range(self.k):
            slope, curvature, score = own.linked[j].slope, own.linked[j].curvature, own.terms + (1 + j) * block
            multiply(multiply(score, weight, rows, products), slope, rows, weights)
            for a in range(self.parts[j].first, self.parts[j].first + max(self.parts[j].count, 1)):
                out[1 + a] += simd.kernels.dot(weights, self.step_column(sample, parameters, j, a, first), rows)
            for m in range(j + 1):
                second, other = own.terms + (1 + self.k + lower(j, m)) * block, own.linked[m].slope
                if m < j:
                    for row in range(rows):
                        weights[row] = second[row] * slope[row] * other[row]
                else:
                    for row in range(rows):
                        weights[row] = second[row] * slope[row] * slope[row] + score[row] * curvature[row]
                multiply(weights, weight, rows, weights)
                for a in range(self.parts[j].first, self.parts[j].first + max(self.parts[j].count, 1)):
                    column = multiply(weights, self.step_column(sample, parameters, j, a, first), rows, products)
                    for b in range(self.parts[m].first, min(self.parts[m].first + max(self.parts[m].count, 1), a + 1)):
                        out[1 + self.n_parameters + lower(a, b)] += simd.kernels.dot(
                            column, self.step_column(sample, parameters, m, b, first), rows
                        )

    cdef void put_row_terms(
        self, const Sample* sample, const Parameters* parameters, Py_ssize_t first, Py_ssize_t rows, int order,
        Scratch* scratch,
    ) noexcept nogil:
        """Fills the buffers' `linked` and `terms`, for a block of rows."""
        cdef Buffers* own = <Buffers*>scratch.own
        cdef const double* x = sample.x + first * self.inner.width
        cdef int block = self.family.block, inner_order = order
        cdef int mirrored = self.inner.mean_index if self.inner.is_symmetric else -1
        cdef Linked* each
        cdef Part part
        for j in range(self.k):
            each, part = own.linked + j, self.parts[j]
            if part.count > 0 or part.exposure >= 0:
                own.columns[j] = self.family.link(
                    j, parameters.value, sample.known, first, rows, each, True, own.mirrored if j == mirrored else NULL
                )
            else:
                own.columns[j], each.is_held = Column(parameters.value + part.first, 0), False
            if part.count == 0 and order > 0:
                put_own_steps(parameters, part, rows, each[0])
            if each.is_held:
                inner_order = 2
        advance_columns(sample.known, self.inner.n_known, first, own.columns + self.k)
        if mirrored >= 0 and self.parts[mirrored].count > 0:
            mirror(x, own.columns[self.k + self.inner.trials_index], rows, own.mirrored)
            x = own.mirrored
        self.inner.summands(x, rows, own.columns, inner_order, Terms(own.terms, block, scratch.inner))
        for j in range(self.k):
            each = own.linked + j
            if each.is_held:
                for row in range(rows):
                    slope = own.terms[(1 + j) * block + row] * each.slope[row]
                    if each.beyond[row] != 0 and not fabs(slope) < exp(-FAR / 2):  # or it is on its way to 0
                        own.terms[row] += each.beyond[row] * slope

    cdef Shortcut total(self, Sample* sample, const Parameters* parameters, int order, Terms out) noexcept nogil:
        cdef Buffers* own = <Buffers*>out.scratch.own
        cdef Py_ssize_t first = 0
        memset(out.data, 0, term_count(self.n_parameters, order) * sizeof(double))
        while first < sample.rows:
            rows = min(sample.rows - first, self.family.block)
            self.put_row_terms(sample, parameters, first, rows, order, out.scratch)
            out.data[0] += simd.kernels.dot(own.terms, sample.weight + first if sample.weight != NULL else NULL, rows)
            if sample.interrupted[0]:
                out.data[0] = NAN
                break
            if order > 0:
                self.add_slopes(sample, parameters, first, rows, own, out.data)
            first += rows
        return IN_STEPS

    cdef void project(self, const Sample* sample, Parameters* parameters, int j, double marginal) noexcept nogil:
        """Coefficients whose predictor is closest to the marginal estimate's."""
        cdef Statistics* summary = <Statistics*>sample.statistics
        cdef Part part = self.parts[j]
        cdef Py_ssize_t rows = sample.rows
        cdef double target = link_of(self.inner.low[j], self.inner.high[j], marginal)
        for row in range(rows):
            summary.residual[row] = target - (at(sample.known[part.offset], row) if part.offset >= 0 else 0)
        for a in range(part.first, part.first + part.count):
            set_if_free(parameters, a, FREE, 0)
            for row in range(rows if parameters.value[a] != 0 else 0):
                summary.residual[row] -= parameters.value[a] * at(sample.known[part.design + a - part.first], row)
        for a in range(part.first, part.first + part.count):
            if parameters.state[a] == FREE:
                step = simd.kernels.dot(summary.residual, summary.columns + a * rows, rows) / summary.squares[a]
                for i in range(part.first, part.first + part.count):
                    parameters.value[i] += step * summary.basis[i * self.n_parameters + a]

    cdef Start start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        """From the inner family's own start on the response alone."""
        cdef Statistics* summary = <Statistics*>sample.statistics
        cdef Parameters* marginal = &summary.start
        cdef Part part
        self.prepare(sample, parameters)
        for j in range(self.k):
            part = self.parts[j]
            marginal.state[j] = parameters.state[part.first] if part.count == 0 else FREE
            marginal.value[j] = parameters.value[part.first]
        if summary.deficient:
            return no_maximum(parameters, COLLINEAR_DESIGN)
        cdef Start start = self.inner.hints.start(&summary.plain, attempt, marginal)
        if gives_no_start(start):
            parameters.proof = marginal.proof
            return start
        if start == GUESS:
            guess_plainly(self.inner, &summary.plain, marginal)
        # With the data all at one end, only a mean without coefficients can reach its edge.
        cdef bint degenerate = is_degenerate(self.inner, marginal)
        if degenerate and self.parts[self.inner.mean_index].count > 0:
            return no_maximum(parameters, MONOTONE_LIKELIHOOD)
        for j in range(self.k):
            part, value = self.parts[j], marginal.value[j]
            if part.exposure >= 0:
                value /= simd.kernels.dot(sample.known[part.exposure].data, sample.weight, sample.rows) / sample.nobs
            if part.count > 0:
                self.project(sample, parameters, j, value)
            elif marginal.state[j] == ON_EDGE and not degenerate and value < INFINITY:
                set_if_free(parameters, part.first, FREE, value)
            else:
                set_if_free(parameters, part.first, marginal.state[j], value)
        return MORE_STARTS if start == MORE_STARTS else LAST_START
