"""Poses the likelihood of a Laplace, exponential or uniform law, with any covariates and censoring, for an ActiveSet.

The first two are concave in coefficients / scale and 1 / scale, since their densities are log-concave (Pratt 1981).
So is a uniform without covariates, and any peak in its ends is therefore the highest.
"""

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, exp, fabs, log
from libc.string cimport memcpy, memset

from _likecore.base.tolerances cimport FEW_ROWS_EACH
from _likecore.model.interface cimport FREE, HELD, Column, Sample, Workspace, at, weight_of
from _likecore.optimize.active_set cimport INFEASIBLE, OPTIMAL, UNFINISHED, WENT_FAR, add_form, add_term
from _likecore.optimize.pieces cimport (
    EXPONENTIAL_HEAD, EXPONENTIAL_RANGE, LAPLACE_RANGE, LAPLACE_TAIL, PLAIN, UNIFORM_RANGE, UNIFORM_TAIL,
)
from _likecore.regression.blocks cimport entry_of
from _likecore.regression.predictors cimport varies
from _likecore.regression.regression cimport predictors_of


cdef enum:
    MOST_POSES = 24

cdef enum:
    LOW
    HIGH


cdef double LEAST_LOG = -800  # stands for log(0), as it is below that of any double
cdef double[4] TILTS = [1, 0.3, 0.1, 3]  # of the support's width
cdef double COLLAPSED = 0.01  # a scale of which rounding is this share has no digits of its own
cdef double DOUBTFUL = 1e-7  # of the way travelled: a form that is nearer its kink could be on either side


cdef Part part_of(Family family, int index) except *:
    """How that parameter of the innermost family is made."""
    cdef Part part
    if family.has_covariates:
        return predictors_of(family).parts[index]
    memset(&part, 0, sizeof(Part))
    part.first, part.offset, part.exposure = index, -1, -1
    return part


@cython.final
cdef class Piecewise:
    """`form` is the `PiecewiseLaw` of `inner`, the family within any censoring and regression."""

    def __init__(self, Likelihood likelihood, Family inner, form, Py_ssize_t capacity):
        cdef Workspace workspace = likelihood.workspace
        cdef Family family = likelihood.family
        cdef Py_ssize_t forms = (3 if form.law == "uniform" else 2) * capacity + 1
        self.likelihood, self.law = likelihood, <Law><int>("laplace", "exponential", "uniform").index(form.law)
        if family.has_covariates:
            self.predictors = predictors_of(family)
            self.buffers = self.predictors.allocate(workspace)
        self.sign, self.offset, self.is_logarithmic, self.has_rate = form.sign, form.offset, form.logged, form.has_rate
        self.origin, self.n_sides, self.scale_index = form.origin, len(form.sides), form.scale
        self.shape_slot, self.shape = part_of(family, form.shape).first if form.shape >= 0 else -1, form.at
        self.scale = part_of(family, max(form.scale, 0))
        for j, index in enumerate(form.sides):
            self.sides[j].index, self.sides[j].part = index, part_of(family, index)
            self.sides[j].is_logged = inner.low[<int>index] == 0 and self.sides[j].part.count == 0
            self.sides[j].predictor = workspace.doubles(capacity)
        self.problem = ActiveSet(workspace, likelihood.size, forms, 2 * capacity + 1)
        self.problem.interrupted = likelihood.sample.interrupted
        if self.law == UNIFORM and self.sides[LOW].part.count + self.sides[HIGH].part.count > 0:
            self.walk = HighestVertex(workspace, self.problem, likelihood.size)
            self.vertices = VertexStarts(workspace, self.problem, likelihood.size)
            self.anchor, self.vertex = workspace.doubles(likelihood.size), workspace.doubles(likelihood.size)
        self.sources = <Source*>workspace.take(forms + likelihood.size, sizeof(Source))
        self.slots, self.precisions = <int*>workspace.take(likelihood.size, sizeof(int)), workspace.doubles(capacity)
        self.start, self.inside = workspace.doubles(likelihood.size), workspace.doubles(likelihood.size)

    cdef bint is_free(self, int slot) noexcept nogil:
        return self.likelihood.parameters.current.state[slot] in (FREE, HELD)

    cdef Outcome maximize(self, double* point) noexcept nogil:
        """Over the free parameters of the sides, and a scale that all rows share. From any `point`, which it moves."""
        cdef Outcome outcome = UNFINISHED
        cdef int iterations = 0
        cdef double stretch = 1
        self.has_collapsed = False
        for turn in range(MOST_POSES):
            self.pose(point)
            if self.misses_a_row or not self.problem.find_interior():
                return INFEASIBLE
            self.read(self.inside)
            outcome = self.problem.maximize()
            self.read(point)
            iterations = self.problem.iterations = iterations + self.problem.iterations
            stretch = self.problem.levels[self.problem.n_forms - 1] if self.is_stretched else 1
            if outcome == UNFINISHED and self.law == UNIFORM:  # a support shrinks into a range ever more slowly
                self.has_collapsed = self.is_collapsed(point)
                break
            if outcome != WENT_FAR and not (outcome == OPTIMAL and turn < 2 and self.has_lost_digits()):
                self.has_collapsed = turn > 0 and not stretch * self.rounding(point) < COLLAPSED
                break
            self.has_collapsed = turn == MOST_POSES - 1 or self.is_collapsed(point)
            if self.has_collapsed:
                break
        if self.has_collapsed:
            return UNFINISHED
        if outcome == OPTIMAL and self.walk is not None:
            self.seek_other_peaks(point)
        return UNFINISHED if stretch == 0 else outcome

    cdef void seek_other_peaks(self, double* point) noexcept nogil:
        """Of a uniform with covariates. Censored, it is neither concave nor convex, so other starts are tried."""
        if self.problem.terms[0].weight < 0:
            self.walk.search()
            self.read(point)
            return
        self.highest = self.log_likelihood()
        self.climb_from_vertices(point)
        self.climb_from_tilts(point)

    cdef void climb_from_vertices(self, double* point) noexcept nogil:
        """An end rests on as many rows as it has coefficients, and those share the pull of all the widths."""
        cdef int n_ends = self.sides[LOW].is_free + self.sides[HIGH].is_free, size = self.likelihood.size
        memcpy(self.anchor, point, size * sizeof(double))
        self.pose(self.anchor)
        self.vertices.search(<double>self.count / (n_ends * self.likelihood.sample.rows))
        cdef const double* changes = self.vertices.next_start()
        while changes != NULL:
            memcpy(self.vertex, self.anchor, size * sizeof(double))
            for variable in range(self.count):
                self.vertex[self.slots[variable]] += changes[variable]
            self.pose(self.vertex)
            self.climb_to_rival(point)
            changes = self.vertices.next_start()

    cdef void climb_from_tilts(self, double* point) noexcept nogil:
        """For the peaks that rest on the far ends of ranges, which are kinks but not walls."""
        cdef bint is_small = self.likelihood.sample.rows < FEW_ROWS_EACH * self.count  # and so has more peaks
        cdef int ways = 2 * (self.count - 1)
        for turn in range(ways * (4 if is_small else 1)):
            self.pose(self.anchor)
            self.problem.displace(1 + turn % ways // 2, (1 if turn % 2 else -1) * TILTS[turn // ways])
            self.climb_to_rival(point)

    cdef void climb_to_rival(self, double* point) noexcept nogil:
        """Moves the point there, if that is the highest peak yet."""
        if self.problem.find_interior() and self.problem.maximize() == OPTIMAL:
            height = self.log_likelihood()
            if height > self.highest + 1e-9:
                self.highest = height
                self.read(point)

    cdef double rounding(self, const double* point) noexcept nogil:
        """The most that it can move a row's sides, on that row's scale."""
        cdef const Sample* sample = &self.likelihood.sample
        cdef const Part* part
        cdef double most = 0, magnitude
        for row in range(sample.rows):
            magnitude = self.is_logarithmic
            for j in range(self.n_sides):
                part = &self.sides[j].part
                magnitude += fabs(self.sides[j].predictor[row])
                for slot in range(part.first, part.first + part.count):
                    magnitude += fabs(point[slot] * entry_of(part, sample.known, slot, row))
            most = max(most, magnitude * self.precisions[row])
        return DBL_EPSILON * most

    cdef bint is_collapsed(self, const double* point) noexcept nogil:
        """Whether the scale or a row's support has shrunk to what rounding leaves, or the support into its range."""
        cdef const Sample* sample = &self.likelihood.sample
        cdef const double* widths = self.problem.levels + self.problem.n_forms - 1
        self.predict(point)
        if self.law == UNIFORM and self.likelihood.family.width == 2:
            for row in range(sample.rows):
                width = widths[row + 1 - sample.rows if self.walk is not None else 0]
                if width < 0.1 and (sample.x[2 * row + 1] - sample.x[2 * row]) * self.precisions[row] > 10:
                    return True
        return not self.rounding(point) < COLLAPSED

    cdef bint has_lost_digits(self) noexcept nogil:
        """As from a start that an outlier has pulled far away."""
        cdef double least = DOUBTFUL * self.problem.travel / self.problem.n_forms
        cdef Py_ssize_t near = 0
        for form in range(self.problem.size, self.problem.n_forms):
            near += 1e-7 * least < fabs(self.problem.levels[form]) < least
        return 4 * near > self.problem.n_forms

    cdef void predict(self, const double* point) noexcept nogil:
        """Each row's sides and precision."""
        cdef const Sample* sample = &self.likelihood.sample
        cdef Py_ssize_t first = 0, rows
        cdef bint scale_varies = self.scale_index >= 0 and varies(self.scale)
        cdef const Column* known = sample.known
        cdef Side side
        while self.predictors is not None and first < sample.rows:
            rows = min(sample.rows - first, self.likelihood.family.block)
            for j in range(self.n_sides):
                side = self.sides[j]
                self.predictors.predict(side.part, point, known, first, rows, self.buffers, side.predictor + first)
            if scale_varies:
                scales = self.predictors.link(self.scale_index, point, known, first, rows, self.buffers, False, NULL)
                for row in range(rows):
                    self.precisions[first + row] = at(scales, row) if self.has_rate else 1 / at(scales, row)
            first += rows
        for j in range(self.n_sides):
            side = self.sides[j]
            value = log(point[side.part.first]) if side.is_logged else point[side.part.first]
            if side.part.count == 0:
                for row in range(sample.rows):
                    side.predictor[row] = value
        if self.law == UNIFORM:
            for row in range(sample.rows):
                self.precisions[row] = 1 / fabs(self.sides[HIGH].predictor[row] - self.sides[LOW].predictor[row])
        elif not scale_varies:
            value = 1 if self.scale_index < 0 else point[self.scale.first]
            for row in range(sample.rows):
                self.precisions[row] = value if self.has_rate else 1 / value

    cdef void pose(self, const double* point) noexcept nogil:
        """The variables are changes from `point`. Lines come first, then concave terms, and then convex ones."""
        cdef const Sample* sample = &self.likelihood.sample
        cdef int width = self.likelihood.family.width
        cdef double share = sample.rows / sample.nobs
        memcpy(self.start, point, self.likelihood.size * sizeof(double))
        self.predict(point)
        if self.law == UNIFORM:  # a start may have an empty support
            for row in range(sample.rows):
                self.precisions[row] = self.precisions[row] if self.precisions[row] < INFINITY else 1
        self.count, self.events, self.misses_a_row = 0, 0, False
        for j in range(self.n_sides):
            part, self.sides[j].is_free = self.sides[j].part, False
            for slot in range(part.first, part.first + max(part.count, 1)):
                if self.is_free(slot):
                    self.slots[self.count], self.sides[j].is_free = slot, True
                    self.count += 1
        self.is_stretched = self.scale_index >= 0 and not varies(self.scale) and self.is_free(self.scale.first)
        self.problem.clear(self.count + self.is_stretched)
        for row in range(sample.rows):
            low, high = sample.x[width * row], sample.x[width * row + width - 1]
            self.add_lines(row, low, high, share * weight_of(sample, row))
        if width == 2:
            for row in range(sample.rows):
                if sample.x[2 * row] < sample.x[2 * row + 1]:
                    self.add_curve(row, sample.x[2 * row], sample.x[2 * row + 1], share * weight_of(sample, row))
        if self.is_stretched:
            self.sources[self.problem.n_forms] = Source(0, 0, 0, 0)
            if self.events > 0:
                add_term(self.problem, PLAIN, self.events)
            add_form(self.problem, 1, 0 if self.events > 0 else INFINITY, 0, 0, 0)
        if self.law == UNIFORM and self.sides[LOW].part.count == self.sides[HIGH].part.count == 0:
            self.add_width(0, sample.rows)
        elif self.law == UNIFORM:
            for row in range(sample.rows):
                self.add_width(row, share * weight_of(sample, row))
        self.fill_tableau()

    cdef double on_axis(self, double x, Py_ssize_t row) noexcept nogil:
        if self.origin >= 0:
            x -= at(self.likelihood.sample.known[self.origin], row)
        return x if not self.is_logarithmic else log(x) if x > 0 else -INFINITY

    cdef double standardize(self, Py_ssize_t row, double x, double sign) noexcept nogil:
        """The level of the next form, which is sign * (x - location) / scale + offset."""
        cdef double factor = sign * self.precisions[row]
        self.sources[self.problem.n_forms] = Source(row, x, -factor, 0)
        return factor * (x - self.sides[0].predictor[row]) + self.offset

    cdef double distance(self, Py_ssize_t row, double x, int side) noexcept nogil:
        """The level of the next form, which is how far x is inside that end of a uniform."""
        cdef double factor = self.precisions[row] if side == HIGH else -self.precisions[row]
        self.sources[self.problem.n_forms] = Source(row, x, factor * (side == LOW), factor * (side == HIGH))
        return factor * (self.sides[side].predictor[row] - x)

    cdef void add_lines(self, Py_ssize_t row, double low, double high, double weight) noexcept nogil:
        """For an exact value."""
        if low < high:
            return
        self.events += weight
        if self.law == UNIFORM:
            for side in range(2):
                if self.sides[side].is_free:
                    add_form(self.problem, self.distance(row, low, side), INFINITY, 0, 0)
                elif self.distance(row, low, side) < 0:
                    self.misses_a_row = True
            return
        cdef double x = max(self.on_axis(low, row), LEAST_LOG) if self.is_logarithmic else low
        if self.law == LAPLACE:
            add_form(self.problem, self.standardize(row, x, 1), weight, -weight)
        else:
            add_form(self.problem, self.standardize(row, x, self.sign), INFINITY, -weight, 0)

    cdef void add_curve(self, Py_ssize_t row, double low, double high, double weight) noexcept nogil:
        """For a censored value."""
        if self.law == UNIFORM:
            self.add_uniform(row, low, high, weight)
            return
        low, high = self.on_axis(low, row), self.on_axis(high, row)
        cdef double sign = self.sign, first = low if sign > 0 else high, last = high if sign > 0 else low
        cdef bint has_first = fabs(first) < INFINITY, has_last = fabs(last) < INFINITY
        cdef double floor = 0 if self.law == EXPONENTIAL else -INFINITY
        if has_first and has_last:
            add_term(self.problem, LAPLACE_RANGE if self.law == LAPLACE else EXPONENTIAL_RANGE, weight)
            add_form(self.problem, self.standardize(row, first, sign), 0, 0, -INFINITY, 0)
            add_form(self.problem, self.standardize(row, last, sign), 0, 0, floor, 0)
        elif self.law == LAPLACE and (has_first or has_last):
            add_term(self.problem, LAPLACE_TAIL, weight)
            level = self.standardize(row, low, 1) if has_first else self.standardize(row, high, -1)
            add_form(self.problem, level, 0, 0, floor, 0)
        elif has_first:
            add_form(self.problem, self.standardize(row, first, sign), 0, -weight)
        elif has_last:
            add_term(self.problem, EXPONENTIAL_HEAD, weight)
            add_form(self.problem, self.standardize(row, last, sign), 0, 0, floor, 0)

    cdef void add_uniform(self, Py_ssize_t row, double low, double high, double weight) noexcept nogil:
        """The length of the range that lies in the support."""
        cdef double length = (high - low) * self.precisions[row]
        if length < INFINITY:
            add_term(self.problem, UNIFORM_RANGE, weight, length)
            for side in range(2):
                level = self.distance(row, high if side == HIGH else low, side)
                add_form(self.problem, level, 0, 0, -length if self.sides[side].is_free else -INFINITY, 0)
        elif low > -INFINITY or high < INFINITY:
            x, side = (low, HIGH) if low > -INFINITY else (high, LOW)
            add_term(self.problem, UNIFORM_TAIL, weight)
            add_form(self.problem, self.distance(row, x, 1 - side), 0, 0, -INFINITY, 0)
            add_form(self.problem, self.distance(row, x, side), 0, 0, 0 if self.sides[side].is_free else -INFINITY, 0)
        else:
            self.add_width(row, -weight)

    cdef void add_width(self, Py_ssize_t row, double weight) noexcept nogil:
        """Which divides each row's density or length."""
        cdef double precision = self.precisions[row]
        cdef double width = self.sides[HIGH].predictor[row] - self.sides[LOW].predictor[row]
        self.sources[self.problem.n_forms] = Source(row, 0, -precision, precision)
        add_term(self.problem, PLAIN, -weight)
        add_form(self.problem, width * precision, 0, 0, 0, 0)

    cdef void fill_tableau(self) noexcept nogil:
        cdef const Source* sources = self.sources
        cdef double* column = self.problem.tableau
        cdef Part part
        cdef bint is_high
        for variable in range(self.count):
            slot = self.slots[variable]
            is_high = self.n_sides == 2 and slot >= self.sides[HIGH].part.first
            part = self.sides[<int>is_high].part
            for form in range(self.problem.size, self.problem.n_forms):
                column[form] = sources[form].high if is_high else sources[form].low
            if part.count > 0:
                for form in range(self.problem.size, self.problem.n_forms):
                    column[form] *= entry_of(&part, self.likelihood.sample.known, slot, sources[form].row)
            column += self.problem.stride
        if self.is_stretched:
            for form in range(self.problem.size, self.problem.n_forms - 1):
                column[form] = self.problem.levels[form] - self.offset
            column[self.problem.n_forms - 1] = 1
        self.problem.orthogonalize(self.count)

    cdef void read(self, double* point) noexcept nogil:
        """The parameters where the problem now stands. One that is at an observation is that, to the last digit."""
        cdef double stretch = self.problem.levels[self.problem.n_forms - 1] if self.is_stretched else 1
        memcpy(point, self.start, self.likelihood.size * sizeof(double))
        if self.is_stretched:
            point[self.scale.first] *= stretch if self.has_rate else 1 / stretch
        for variable in range(self.count):
            slot, change = self.slots[variable], self.problem.levels[variable] / stretch
            point[slot] = point[slot] * exp(change) if self.sides[0].is_logged else point[slot] + change
        self.sides[LOW].rests, self.sides[HIGH].rests = self.law == LAPLACE and self.events > 0, False
        for column in range(self.problem.size):
            form = self.problem.holders[column]
            if form < 0:
                continue
            side = &self.sides[<int>(self.sources[form].high != 0)]
            side.rests = True
            if self.problem.levels[form] != 0:  # in the middle of a level top, along which both sides may move
                self.sides[LOW].rests = self.sides[HIGH].rests = True
            if side.part.count == 0 and self.problem.levels[form] == self.offset == 0 and not self.is_logarithmic:
                point[side.part.first] = self.sources[form].x

    cdef double log_likelihood(self) noexcept nogil:
        """Where the problem now stands, for a law that has no `origin`."""
        cdef const Sample* sample = &self.likelihood.sample
        cdef int width = self.likelihood.family.width
        cdef double total = self.problem.value * sample.nobs / sample.rows
        for row in range(sample.rows):
            x = sample.x[width * row]
            if x == sample.x[width * row + width - 1]:
                total += weight_of(sample, row) * log(self.precisions[row] / (x if self.is_logarithmic else 1))
        return total
