"""Covariates and exposure on any scalar parameter of any family."""

from _likecore.model.specification import Slot, inherited

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, NAN, copysign, exp, fabs, sqrt
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from _likecore.base.tolerances cimport COLLINEAR_SHARE, LINK_REACH
from _likecore.compose.design cimport (
    Design, Part, allocate_design, fill_residuals, fit_few_rows, fit_one_row, prepare_design, project, take_step,
)
from _likecore.compose.links cimport Linked, invert_link, link_of, new_linked
from _likecore.compose.wrapper cimport is_degenerate
from _likecore.distribution.probabilities cimport information_of
from _likecore.model.interface cimport (
    COLLINEAR_DESIGN, COUNTS, DEGENERATE_SAMPLE, FREE, GUESS, HELD, IN_STEPS, LAST_START, MORE_STARTS, NO_MAXIMUM,
    NO_MORE_STARTS, ON_EDGE, OTHER, UNINFORMATIVE_SAMPLE, UNIT, Column, Family, Hints, Parameters, Reason, Sample,
    Scratch, Shortcut, Start, State, Terms, Workspace, advance_columns, at, bend, is_closed, lower, new_columns,
    new_parameters, no_maximum, set_if_free, share_columns, stretch, term_count,
)
from _likecore.numerics cimport simd
from _likecore.numerics.choices cimport next_below
from _likecore.numerics.extended cimport Extended, plus, times


cdef double FAR = 300  # beyond this predictor derivatives overflow, and a count's log-probability is linear in it


cdef enum:
    MOST_DISPLACED = 4  # directions in one parameter's coefficients, each of which is tried both ways
    ROBUST_STARTS = 8
    FEW_ROWS = 30  # with fewer, a handful can hold a maximum of their own, so there are more starts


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
    Design design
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
            has_link = inner.low[j] > -INFINITY or inner.high[j] < INFINITY
            places.append(Part(len(slots), count, known, offset, exposure, has_link))
            slots += [Slot(-INFINITY, INFINITY, False, is_coefficient=True)] * count if count else [inner_slots[j]]
            known += count + has_offset + has_exposure
        constants = inner.declaration.constants + (OTHER,) * (known - inner.n_known)
        self.build_on(inner, inner.declaration._replace(slots=tuple(slots), constants=constants))
        self.recipe, self.k, self.block, self.needs_moderate_units = (inner, parts), len(parts), inner.block, True
        self.parts = <Part*>self.memory.take(self.k, sizeof(Part))
        for j in range(self.k):
            self.parts[j] = places[j]
        self.has_covariates, self.hints = True, RegressionHints(self)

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
            for m in range(self.k if fabs(own.linked[j].slope[0]) < DBL_EPSILON else 0):
                if not fabs(own.terms[lower(j, m)]) < INFINITY:  # the link has rounded onto an edge, and is flat there
                    own.terms[lower(j, m)] = 0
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
    """Steps run along the orthogonal columns of the `Design`."""

    cdef Regression family
    cdef Family inner
    cdef const Part* parts
    cdef int k, n_parameters

    def __init__(self, Regression family not None):
        self.family, self.inner, self.parts = family, family.inner, family.parts
        self.k, self.n_parameters, self.has_spikes = family.k, family.n_parameters, family.inner.hints.has_spikes
        self.has_one_peak = self.inner.hints.has_sure_starts and not self.has_spikes
        for j in range(self.k):
            has_rival_edge = is_closed(self.inner.ranges[j]) and j != self.inner.mean_index
            self.has_one_peak &= not (has_rival_edge or self.displacements(j))

    cdef void* allocate(self, Workspace workspace, Py_ssize_t rows) except? NULL:
        cdef Statistics* summary = <Statistics*>workspace.take(1, sizeof(Statistics))
        allocate_design(&summary.design, workspace, self.n_parameters, rows)
        summary.start = new_parameters(workspace, self.inner)
        summary.plain.statistics = self.inner.hints.allocate(workspace, rows)
        return summary

    cdef void reduce(self, Sample* sample) noexcept nogil:
        cdef Statistics* summary = <Statistics*>sample.statistics
        cdef void* inner_statistics = summary.plain.statistics
        summary.design.is_prepared, summary.plain = False, sample[0]
        summary.plain.statistics = inner_statistics
        self.inner.hints.reduce(&summary.plain)
        sample.size = summary.plain.size

    cdef Sample* typical(self, Sample* sample) noexcept nogil:
        return self.inner.hints.typical(&(<Statistics*>sample.statistics).plain)

    cdef void prepare(self, Sample* sample, Parameters* parameters) noexcept nogil:
        prepare_design(&(<Statistics*>sample.statistics).design, sample, self.parts, self.k, parameters)

    cdef inline const double* step_column(
        self, const Sample* sample, const Parameters* parameters, int j, int a, Py_ssize_t first
    ) noexcept nogil:
        """How each row's predictor moves along step a. NULL stands for ones."""
        if self.parts[j].count == 0:
            return NULL
        if parameters.basis == NULL:
            return sample.known[self.parts[j].design + a - self.parts[j].first].data + first
        return (<Statistics*>sample.statistics).design.columns + a * sample.rows + first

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

    cdef bint place_part(self, Sample* sample, int j, double value, State state, Parameters* parameters) noexcept nogil:
        """Gives each row a parameter j as near to `value` as can be. True if that is the value itself."""
        cdef Design* design = &(<Statistics*>sample.statistics).design
        cdef Part part = self.parts[j]
        if part.exposure >= 0:
            value /= simd.kernels.dot(sample.known[part.exposure].data, sample.weight, sample.rows) / sample.nobs
        if part.count == 0:
            set_if_free(parameters, part.first, state, value)
            return part.exposure < 0
        for a in range(part.first, part.first + part.count):
            set_if_free(parameters, a, FREE, 0)
        cdef double target = link_of(self.inner.low[j], self.inner.high[j], value)
        fill_residuals(design, sample, part, NULL, target, parameters.value)
        cdef double left = project(design, sample, part, parameters)
        return part.exposure < 0 and left <= COLLINEAR_SHARE * sample.rows * target * target

    cdef void place(self, Sample* sample, const double* values, Parameters* parameters) noexcept nogil:
        self.prepare(sample, parameters)
        for j in range(self.k):
            self.place_part(sample, j, values[j], FREE, parameters)

    cdef Start start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        """From the inner family's own start on the response alone."""
        cdef Statistics* summary = <Statistics*>sample.statistics
        cdef Parameters* marginal = &summary.start
        cdef Part part
        self.prepare(sample, parameters)
        for j in range(self.k):
            part = self.parts[j]
            marginal.state[j] = parameters.state[part.first] if part.count == 0 else FREE
            marginal.value[j], marginal.ranges[j] = parameters.value[part.first], self.inner.ranges[j]
        if summary.design.is_collinear:
            return no_maximum(parameters, COLLINEAR_DESIGN)
        cdef Start start = self.inner.hints.start(&summary.plain, attempt, marginal)
        if start == NO_MAXIMUM:
            return no_maximum(parameters, marginal.proof) if self.inherits_proof(sample, parameters) else GUESS
        if start == GUESS or start == NO_MORE_STARTS:
            return start
        # With the data all at one end, a mean without coefficients is on its edge. Any other edge is only a start.
        cdef bint degenerate = is_degenerate(self.inner, marginal) and self.parts[self.inner.mean_index].count == 0
        for j in range(self.k):
            state = marginal.state[j] if degenerate or marginal.value[j] == INFINITY else FREE
            self.place_part(sample, j, marginal.value[j], state, parameters)
            if self.parts[j].count == 0:
                parameters.ranges[self.parts[j].first] = marginal.ranges[j]
        return MORE_STARTS if start == MORE_STARTS else LAST_START

    cdef bint inherits_proof(self, Sample* sample, Parameters* parameters) noexcept nogil:
        """A likelihood that is unbounded without covariates stays so if all the rows can share their parameters."""
        cdef Reason proof = (<Statistics*>sample.statistics).start.proof
        cdef bint can_share = proof == DEGENERATE_SAMPLE
        for j in range(self.k):
            can_share &= self.place_part(sample, j, 0.25, FREE, parameters)
        return can_share or proof == UNINFORMATIVE_SAMPLE

    cdef int displacements(self, int j) noexcept nogil:
        """A mean alone has one maximum. Beside it, a scale or a share that varies can settle in several ways."""
        cdef int centre = max(self.inner.mean_index, self.inner.location_index), varying = 0
        for m in range(self.k):
            varying += self.parts[m].count > 0
        if j == centre or not self.parts[j].has_link or (centre < 0 and varying < 2):
            return 0
        return 2 * min(self.parts[j].count, MOST_DISPLACED)

    cdef void displace(self, Sample* sample, int j, int number, Parameters* parameters) noexcept nogil:
        """Holds the coefficients of parameter j far out along one column, or of many columns along a blend."""
        cdef const Design* design = &(<Statistics*>sample.statistics).design
        cdef Part part = self.parts[j]
        cdef uint64_t state = number // 2
        cdef double units = (2 if number % 2 else -2) * (2 if is_closed(self.inner.ranges[j]) else 1)
        for a in range(part.first, part.first + part.count):
            share = 1.0 if a - part.first == number // 2 else 0.0
            if part.count > MOST_DISPLACED:
                share = (2 * next_below(&state, 2) - 1) / sqrt(part.count)
            if share != 0 and parameters.state[a] == FREE and design.squares[a] > 0:
                take_step(design, part, a, units * share * sqrt(sample.rows / design.squares[a]), parameters)
                parameters.state[a] = HELD

    cdef int steps(self, int j) noexcept nogil:
        """A share, as of extra zeros, can jump from 0 to 1 at an end of a covariate, to fit the last rows exactly."""
        return self.displacements(j) if self.inner.ranges[j] == UNIT and self.inner.support == COUNTS else 0

    cdef void start_at_step(self, Sample* sample, int j, int number, Parameters* parameters) noexcept nogil:
        """Holds the share at 1 beyond the last count above 0, and at 0 short of it."""
        cdef Design* design = &(<Statistics*>sample.statistics).design
        cdef Part part = self.parts[j]
        cdef const double* column = sample.known[part.design + part.count - 1 - number // 2].data
        cdef Py_ssize_t last_row = 0
        cdef double sign = 1 if number % 2 else -1, last = -INFINITY, beyond = INFINITY
        for row in range(sample.rows):
            if sample.x[row] > 0 and sign * column[row] > last:
                last, last_row = sign * column[row], row
        for row in range(sample.rows):
            beyond = min(beyond, sign * column[row]) if sign * column[row] > last else beyond
        if last == -INFINITY:
            return
        if beyond == INFINITY:  # there is no step to be had, but a steep slope that is fixed must still start here
            beyond = last + sqrt(design.squares[part.first + part.count - 1 - number // 2] / sample.rows)
        for row in range(sample.rows):
            design.residual[row] = 2 * LINK_REACH * ((sign * column[row] - last) / (beyond - last) - 0.5)
        fill_residuals(design, sample, part, design.residual, 0, parameters.value)
        project(design, sample, part, parameters)
        fit_one_row(design, sample, part, last_row, parameters)  # with a coefficient fixed, the step is still there
        for a in range(part.first, part.first + part.count):
            set_if_free(parameters, a, HELD, parameters.value[a])

    cdef bint start_robustly(self, Sample* sample, int number, Parameters* parameters) noexcept nogil:
        """With heavy tails, any subset of the rows can have a maximum of its own."""
        cdef Design* design = &(<Statistics*>sample.statistics).design
        cdef bint may_have_heavy_tails = self.has_spikes or not self.inner.hints.has_sure_starts
        cdef int starts = ROBUST_STARTS * (4 if sample.rows < FEW_ROWS else 1)
        if self.inner.location_index < 0 or not may_have_heavy_tails or number >= starts:
            return False
        cdef Part part = self.parts[self.inner.location_index]
        if part.count == 0:
            return False
        fill_residuals(design, sample, part, self.typical(sample).x, 0, parameters.value)
        fit_few_rows(design, sample, part, number, 1 << (number % ROBUST_STARTS), parameters)
        for index in range(self.n_parameters):
            if part.first <= index < part.first + part.count:
                set_if_free(parameters, index, HELD, parameters.value[index])
            elif parameters.state[index] == ON_EDGE and parameters.value[index] == INFINITY:
                parameters.state[index], parameters.value[index] = HELD, 1.0 / (1 + number % 3)
        return True

    cdef bint rival(self, Sample* sample, int number, Parameters* parameters) noexcept nogil:
        for j in range(self.k):
            count = self.displacements(j)
            if not self.inner.hints.has_sure_starts and self.parts[j].has_link and sample.rows < FEW_ROWS:
                count = 2 * min(self.parts[j].count, MOST_DISPLACED)  # a formula's mean can have several maxima too
            if number < count:
                self.displace(sample, j, number, parameters)
                return True
            number -= count
            if number < self.steps(j):
                self.start_at_step(sample, j, number, parameters)
                return True
            number -= self.steps(j)
        return self.start_robustly(sample, number, parameters)
