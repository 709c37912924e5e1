"""Maximises a sum of kinked lines and of the terms in pieces.pxd, exactly.

The coordinates are changed, by pivots, so that each form that is held at its kink is one of them. Newton's steps move
the others, and pass as many kinks as still gain. A form is let go if the function rises on either side of its kink.
When none does, and the free coordinates have no slope, the point meets the Karush-Kuhn-Tucker conditions, which for a
concave function prove the maximum. With lines alone, this is Barrodale and Roberts's (1973) simplex method.
"""

cimport cython
from libc.math cimport INFINITY, fabs, sqrt
from libc.string cimport memcpy, memset

from _likecore.base.workspace cimport Workspace
from _likecore.numerics.choices cimport next_below
from _likecore.numerics.linalg cimport cholesky, solve_transposed, whiten
from _likecore.optimize.pieces cimport expand, has_two_forms


# Ties would let pivots cycle. So a form that is 0 by chance is given a random level, far below any rounding.
cdef double HAIR = 1e-100
cdef double CANCELLED = 1e-11  # a difference that is this share of its parts is 0
cdef double RIDGE = 1e-10  # of a column's square. It makes Newton's step long, but finite, where nothing curves
cdef double LEVEL = 1e-7  # of a column's square: less curvature than this is none
cdef double NEAR = 1e-9  # after Newton's step from this decrement, its square is left
cdef double FAR = 1e6  # levels are updated, so a longer way would cost them too many digits
cdef double REMOTE = 1e4  # and so would a logarithm's form that changed by a larger factor
cdef double ROOM = 0.1  # inside the domain, for a start


cdef inline void sift(Crossing* heap, Py_ssize_t count, Py_ssize_t parent) noexcept nogil:
    cdef Crossing moved = heap[parent]
    cdef Py_ssize_t child = 2 * parent + 1
    while child < count:
        child += heap[child + (child + 1 < count)].step < heap[child].step
        if moved.step <= heap[child].step:
            break
        heap[parent], parent, child = heap[child], child, 2 * child + 1
    heap[parent] = moved


cdef Slopes new_slopes(Workspace workspace, Py_ssize_t count) except *:
    return Slopes(workspace.doubles(count), workspace.doubles(count), workspace.doubles(count))


cdef bint hold_midway(ActiveSet problem) noexcept nogil:
    """Between the kinks on either side, along the step. False if one side has none.

    Neither end is visited, since one may be a pole, and at the other rounding would decide between tied forms.
    """
    cdef Crossing ahead = problem.next_kink(1), behind = problem.next_kink(-1)
    if ahead.form < 0 or behind.form < 0:
        return False
    if behind.step > ahead.step:
        for place in range(problem.n_face):
            problem.step[place] = -problem.step[place]
        problem.find_rates()
    problem.move(fabs(ahead.step - behind.step) / 2, -1)
    problem.pivot(ahead.form)
    return True


cdef Outcome hold_level_lines(ActiveSet problem) noexcept nogil:
    """Those that the point is within."""
    cdef int place = 0
    while place < problem.n_face:
        if problem.is_level(place, 1):
            if not hold_midway(problem):
                return NOT_ISOLATED
            if problem.is_remote:
                return WENT_FAR
            place = -1
            problem.survey()
            problem.factorize()
        place += 1
    return OPTIMAL


@cython.final
cdef class ActiveSet:
    """For up to `size` variables, which start at 0. Forms should be of about unit size, and so should weights."""

    def __init__(self, Workspace workspace, int size, Py_ssize_t forms, Py_ssize_t terms):
        forms += size
        self.stride, self.tableau = forms, workspace.doubles(forms * size)
        self.levels, self.trial = workspace.doubles(forms), workspace.doubles(forms)
        self.floors, self.straight = workspace.doubles(forms), workspace.doubles(forms)
        self.metric = workspace.doubles(forms)
        self.slopes, self.hinges = new_slopes(workspace, forms), new_slopes(workspace, forms)
        self.slope, self.rates = workspace.doubles(forms), workspace.doubles(forms)
        self.crossings = <Crossing*>workspace.take(forms, sizeof(Crossing))
        self.terms = <Term*>workspace.take(terms, sizeof(Term))
        self.masses, self.weights = workspace.doubles(2 * terms), workspace.doubles(terms)
        self.pulls = workspace.doubles(terms * size)
        self.pulling = <Py_ssize_t*>workspace.take(terms, sizeof(Py_ssize_t))
        self.columns = <const double**>workspace.take(size, sizeof(double*))
        self.holders = <Py_ssize_t*>workspace.take(size, sizeof(Py_ssize_t))
        self.face = <int*>workspace.take(size, sizeof(int))
        self.gradient, self.squares = workspace.doubles(size), workspace.doubles(size)
        self.step = workspace.doubles(size)
        self.factor, self.concave = workspace.doubles(size * size), workspace.doubles(size * size)

    cdef void clear(self, int size) noexcept nogil:
        self.size, self.n_forms, self.n_terms, self.iterations, self.chance, self.travel = size, 0, 0, 0, 0, 0
        self.n_plain = 0
        for j in range(size):
            self.holders[j] = -1
            add_form(self, 0, 0, 0)
            for i in range(size):
                self.tableau[j * self.stride + i] = i == j

    cdef void orthogonalize(self, int count) noexcept nogil:
        """The first `count` columns, so that covariates may have any origin. Completes a problem."""
        cdef int size = self.size
        cdef Py_ssize_t rows = self.n_forms - size
        for j in range(size):
            column = self.tableau + j * self.stride
            if j < count:
                for i in range(j):
                    earlier = self.tableau + i * self.stride
                    overlap = simd.kernels.dot(column + size, earlier + size, rows)
                    if overlap != 0:
                        simd.kernels.add_multiple(earlier, self.n_forms, 0, -overlap / self.squares[i], column)
            self.squares[j] = simd.kernels.dot(column + size, column + size, rows)
        self.break_ties(self.levels, NULL)

    cdef void break_ties(self, double* levels, const double* before) noexcept nogil:
        """Of the forms that were not held `before`. Rounding may also have put one just beyond a wall."""
        cdef const double* below = self.slopes.below
        for form in range(self.size, self.n_forms):
            level = levels[form] if below[form] == INFINITY else fabs(levels[form])
            if level <= 0:
                if before[form] != 0 if before != NULL else level == 0:
                    levels[form] = HAIR * (1 + next_below(&self.chance, 1 << 30) * 2.0 ** -30)

    cdef bint is_inside(self, double margin) noexcept nogil:
        cdef bint is_inside = True
        for form in range(self.size, self.n_forms):
            is_inside &= self.levels[form] - self.floors[form] > margin
        return is_inside

    cdef bint find_interior(self) noexcept nogil:
        """Moves well into the domain, by the same method: the function is then the sum of the shortfalls."""
        cdef Py_ssize_t n_terms = self.n_terms
        cdef double margin = ROOM
        cdef bint is_bounded
        if self.is_inside(ROOM * ROOM):
            return True
        self.slopes, self.hinges, self.n_terms = self.hinges, self.slopes, 0
        while margin > CANCELLED:
            for form in range(self.n_forms):
                is_bounded = self.floors[form] > -INFINITY
                self.slopes.below[form], self.slopes.above[form], self.slopes.bend[form] = is_bounded, 0, 0
                self.levels[form] -= self.floors[form] + margin if is_bounded else 0
            self.break_ties(self.levels, NULL)
            self.climb()
            for form in range(self.n_forms):
                self.levels[form] += self.floors[form] + margin if self.floors[form] > -INFINITY else 0
            for j in range(self.size):
                self.holders[j] = -1
            margin = 0 if self.is_inside(margin * ROOM * ROOM) else margin * ROOM * ROOM
        self.slopes, self.hinges, self.n_terms = self.hinges, self.slopes, n_terms
        self.break_ties(self.levels, NULL)
        return self.is_inside(0)

    cdef Outcome maximize(self) noexcept nogil:
        """From inside the domain. Where the top is level, it ends midway between the kinks that bound it."""
        cdef Outcome outcome = self.climb()
        return self.centre(RIDGE * sqrt(self.n_forms)) if outcome == OPTIMAL else outcome

    cdef Outcome climb(self) noexcept nogil:
        cdef double decrement, last = INFINITY, most, side = 0
        cdef bint is_settled
        cdef int best
        self.value = self.evaluate(self.levels)
        for _ in range(500 + 100 * self.size):
            if self.interrupted[0] or not self.value > -INFINITY:
                break
            if self.is_remote or self.travel > FAR * sqrt(self.n_forms):
                return WENT_FAR
            self.survey()
            decrement = self.plan()
            is_settled = decrement < NEAR * NEAR or max(decrement, last) < NEAR
            best, most = -1, RIDGE * sqrt(self.n_forms) + (10 * sqrt(decrement) if is_settled else 0)
            for j in range(self.size):
                for sign in range(-1, 2 if self.holders[j] >= 0 else -1, 2):
                    if self.excess(j, sign) > most:
                        best, most, side = j, self.excess(j, sign), sign
            if best < 0 and is_settled:
                return OPTIMAL
            last = decrement
            if best >= 0 and (is_settled or decrement < most * most * self.squares[best]):
                if is_settled:
                    for place in range(self.n_face):
                        self.gradient[self.face[place]] = 0
                self.release(best, side)
                decrement = self.plan()
                if side * self.step[self.n_face - 1] > 0:
                    self.holders[best], last = -1, INFINITY
                else:  # the others must settle first
                    self.levels[self.holders[best]] = self.slope[self.holders[best]] = 0
                    self.n_face -= 1
                    decrement = self.plan()
            if not decrement < INFINITY:
                break
            end = self.search_line(decrement)
            if self.move(end.step, end.form) and end.form >= 0:
                last = INFINITY
            self.iterations += 1
        return UNFINISHED

    cdef Outcome centre(self, double tolerance) noexcept nogil:
        cdef Outcome outcome = hold_level_lines(self)
        for j in range(self.size):  # each again, now that the lines run along the top's own sides
            if outcome == OPTIMAL and self.holders[j] >= 0 and self.levels[self.holders[j]] != 0:
                self.holders[j] = -1
                self.survey()
                self.factorize()
                outcome = hold_level_lines(self)
        if outcome != OPTIMAL:
            return outcome
        for j in range(self.size):  # the level lines that the point is at an end of
            for side in range(-1, 2 if self.holders[j] >= 0 else -1, 2):
                if self.levels[self.holders[j]] != 0 or self.excess(j, side) < -100 * tolerance:
                    continue
                self.release(j, side)
                if self.factorize() and self.is_level(self.n_face - 1, side):
                    end = self.next_kink(1)
                    if end.form < 0:
                        return NOT_ISOLATED
                    self.move(end.step / 2, -1)
                else:
                    self.levels[self.holders[j]] = self.slope[self.holders[j]] = 0
                self.n_face -= 1
        return OPTIMAL

    cdef double evaluate(self, const double* levels) noexcept nogil:
        """Also leaves each form's `slope`, which for one that is held is 0."""
        cdef Py_ssize_t count = self.n_terms, curved = count - self.n_plain if count > 0 else 0
        cdef double* logs = self.masses + count
        cdef double total = 0
        self.is_remote = False
        for index in range(curved):
            mass = expand(self.terms[index], levels, self.slopes)
            if not mass.factor > 0:
                return -INFINITY
            self.masses[index], total = mass.factor, total + self.weights[index] * mass.exponent
        if curved < count:
            total += self.expand_plain(levels)
        if count == 0:
            return simd.kernels.slope_forms(self.forms_at(levels), NULL, self.slope)
        if fabs(total) == INFINITY:
            return total
        simd.kernels.log_ratios(self.masses, count, 1, logs)
        total += simd.kernels.dot(logs, self.weights, count)
        return total + simd.kernels.slope_forms(self.forms_at(levels), self.straight, self.slope)

    cdef double expand_plain(self, const double* levels) noexcept nogil:
        """Their masses and slopes. Returns infinity at a pole, minus that outside the domain, and otherwise 0."""
        cdef Py_ssize_t count = self.n_plain, first = self.n_terms - count, form = self.terms[first].form
        cdef simd.Scan masses
        simd.kernels.scan(levels + form, NULL, count, &masses)
        self.is_remote = not (1 / REMOTE < masses.low and masses.high < REMOTE)
        if masses.low < CANCELLED and self.weights[first] < 0:
            return INFINITY
        if masses.has_nan or not masses.low > 0:
            return -INFINITY
        memcpy(self.masses + first, levels + form, count * sizeof(double))
        simd.kernels.log_slopes(
            levels + form, self.weights + first, count, self.slopes.below + form, self.slopes.bend + form
        )
        memcpy(self.slopes.above + form, self.slopes.below + form, count * sizeof(double))
        return 0

    cdef inline simd.Forms forms_at(self, const double* levels) noexcept nogil:
        return simd.Forms(self.n_forms, levels, self.slopes.below, self.slopes.above)

    cdef void survey(self) noexcept nogil:
        """The gradient, and the face of the free coordinates."""
        cdef double* metric = self.metric
        self.n_face = 0
        simd.kernels.weigh_forms(self.levels, self.n_forms, metric)
        memset(metric, 0, self.size * sizeof(double))
        for j in range(self.size):
            column = self.tableau + j * self.stride
            self.gradient[j] = simd.kernels.dot(column, self.slope, self.n_forms)
            self.squares[j] = simd.kernels.triple_dot(column, column, metric, self.n_forms)
            if self.holders[j] < 0:
                self.face[self.n_face] = j
                self.n_face += 1

    cdef double excess(self, int column, double side) noexcept nogil:
        """How steeply the function rises as a held form leaves its kink on this side."""
        cdef Py_ssize_t form = self.holders[column]
        cdef double own = self.slopes.above[form] if side > 0 else self.slopes.below[form]
        return side * (self.gradient[column] + own) / sqrt(self.squares[column])

    cdef void release(self, int column, double side) noexcept nogil:
        """Puts a held coordinate last in the face."""
        cdef Py_ssize_t form = self.holders[column]
        self.levels[form] = side * HAIR * HAIR
        self.slope[form] = self.slopes.above[form] if side > 0 else self.slopes.below[form]
        self.slopes.bend[form] *= side > 0
        self.gradient[column] += self.slope[form]
        self.face[self.n_face] = column
        self.n_face += 1

    cdef void add_bends(self, double* triangle, bint with_convex) noexcept nogil:
        """Over the face, of either the concave terms or the convex ones, which come last."""
        cdef Py_ssize_t split = self.n_terms, pairs = 0, first, last
        cdef const Term* term
        cdef simd.Span span = simd.Span(0, self.n_face)
        if split > 0 and self.weights[split - 1] < 0:
            split -= self.n_plain
        first = last = self.terms[split].form if split < self.n_terms else self.n_forms
        if with_convex:
            last = self.n_forms
        elif split > 0:
            first = self.terms[0].form
        for a in range(self.n_face):
            self.columns[a] = self.tableau + self.face[a] * self.stride + first
        simd.kernels.add_products(self.columns, span, span, self.slopes.bend + first, last - first, triangle)
        for index in range(0 if with_convex else split):  # without branches, which could not be predicted
            term, self.pulling[pairs] = self.terms + index, index
            pairs += has_two_forms(term.curve) and (self.slope[term.form] != 0) | (self.slope[term.form + 1] != 0)
        for pair in range(pairs):
            term = self.terms + self.pulling[pair]
            for a in range(self.n_face):
                column = self.tableau + self.face[a] * self.stride + term.form
                self.pulls[a * pairs + pair] = self.slope[term.form] * column[0] + self.slope[term.form + 1] * column[1]
            self.masses[pair] = 1 / term.weight
        for a in range(self.n_face):
            self.columns[a] = self.pulls + a * pairs
        if pairs > 0:
            simd.kernels.add_products(self.columns, span, span, self.masses, pairs, triangle)

    cdef bint factorize(self) noexcept nogil:
        """The curvature of the face. Where that is not concave, convex terms are taken as their tangents."""
        cdef int count = self.n_face
        cdef size_t length = count * (count + 1) // 2 * sizeof(double)
        cdef double ridge = RIDGE
        memset(self.concave, 0, length)
        self.add_bends(self.concave, False)
        cdef bint has_convex = self.n_terms > 0 and self.weights[self.n_terms - 1] < 0
        while ridge < 1 / RIDGE:
            memcpy(self.factor, self.concave, length)
            if has_convex:
                self.add_bends(self.factor, True)
            for a in range(count):
                self.factor[a * (a + 3) // 2] += ridge * self.squares[self.face[a]]
            if cholesky(count, self.factor):
                return True
            ridge, has_convex = ridge if has_convex else 1000 * ridge, False  # then only rounding is to blame
        return False

    cdef void solve(self) noexcept nogil:
        whiten(self.n_face, self.factor, self.step)
        solve_transposed(self.n_face, self.factor, self.step)

    cdef double plan(self) noexcept nogil:
        """Newton's step over the face. Returns the slope along it."""
        if self.n_face == 0:
            return 0
        if not self.factorize():
            return INFINITY
        for a in range(self.n_face):
            self.step[a] = self.gradient[self.face[a]]
        cdef double decrement = whiten(self.n_face, self.factor, self.step)
        solve_transposed(self.n_face, self.factor, self.step)
        return decrement

    cdef void find_rates(self) noexcept nogil:
        """Of the forms along the step, and their norm."""
        memset(self.rates, 0, self.n_forms * sizeof(double))
        for a in range(self.n_face):
            column = self.tableau + self.face[a] * self.stride
            simd.kernels.add_multiple(column, self.n_forms, 0, self.step[a], self.rates)
        self.pace = sqrt(simd.kernels.triple_dot(self.rates, self.rates, self.metric, self.n_forms))

    cdef Crossing search_line(self, double slope) noexcept nogil:
        """Where the slope runs out, if it falls evenly to 0 over Newton's step, and drops at each kink."""
        cdef Crossing* heap = self.crossings
        cdef Crossing end = Crossing(1, 0, -1)
        cdef double* steps = self.trial
        cdef double left = 1
        cdef Py_ssize_t kept = 0, form
        self.find_rates()
        form = simd.kernels.cross_forms(self.forms_at(self.levels), self.rates, slope, CANCELLED * self.pace, steps)
        if form >= 0:
            end = Crossing(-self.levels[form] / self.rates[form], 0, form)
        for form in range(self.size, self.n_forms):  # without branches, which could not be predicted
            heap[kept].form = form
            kept += steps[form] < end.step
        for index in range(kept):
            form = heap[index].form
            jump = (self.slopes.below[form] - self.slopes.above[form]) * fabs(self.rates[form])
            heap[index] = Crossing(steps[form], jump, form)
        for index in range(kept // 2 - 1, -1, -1):
            sift(heap, kept, index)
        while kept > 0 and heap[0].step < min(end.step, left):
            left -= heap[0].jump / slope
            if left <= heap[0].step + CANCELLED:
                return heap[0]
            kept -= 1
            heap[0] = heap[kept]
            sift(heap, kept, 0)
        return end if end.step <= left else Crossing(left, 0, -1)

    cdef bint is_level(self, int place, double side) noexcept nogil:
        """Whether that coordinate of the face can move, with others, and nothing curves. The step is then that way."""
        cdef double square = self.squares[self.face[place]]
        memset(self.step, 0, self.n_face * sizeof(double))
        self.step[place] = side * square
        self.solve()
        if side * self.step[place] * LEVEL < 1:
            return False
        for a in range(self.n_face):  # a second inverse iteration leaves nothing of the curved directions
            self.step[a] *= RIDGE * RIDGE * self.squares[self.face[a]]
        self.solve()
        return True

    cdef Crossing next_kink(self, double side) noexcept nogil:
        """Along a level line. That also ends where a term's form is 0, since a Laplace tail begins to curve there."""
        cdef Crossing end = Crossing(INFINITY, 0, -1)
        cdef bint can_bend
        self.find_rates()
        for form in range(self.size, self.n_forms):
            can_bend = self.slopes.below[form] > self.slopes.above[form] or self.straight[form] == 0
            if fabs(self.rates[form]) > LEVEL * self.pace and can_bend:
                step = -side * self.levels[form] / self.rates[form]
                if 0 < step < end.step:
                    end = Crossing(step, 0, form)
        return end

    cdef bint move(self, double step, Py_ssize_t form) noexcept nogil:
        """Along the rates, and holds that form, if any. False if the function fell, and a shorter step was taken."""
        cdef double least = self.value - 1e-13 * (self.n_forms + fabs(self.value))
        cdef bint is_whole = True
        while True:
            self.slide(self.rates, step, form if is_whole else -1)
            self.value = self.evaluate(self.trial)
            if self.value >= least or step == 0 or self.interrupted[0]:
                break
            if not self.value > -INFINITY:  # the slopes of a term with no mass would pass for a wall's
                self.evaluate(self.levels)
            step, is_whole = step / 2 if step > HAIR else 0, False
        self.levels, self.trial, self.travel = self.trial, self.levels, self.travel + step * self.pace
        if form >= 0 and is_whole:
            self.pivot(form)
        return is_whole

    cdef void slide(self, const double* rates, double step, Py_ssize_t held) noexcept nogil:
        """Fills `trial`."""
        if simd.kernels.slide_forms(self.forms_at(self.levels), rates, step, held, self.trial):
            self.break_ties(self.trial, self.levels)
            if held >= 0:
                self.trial[held] = 0

    cdef void exchange(self, int column, Py_ssize_t form) noexcept nogil:
        """Moves along a held coordinate to where the form is 0, and holds that instead."""
        cdef const double* rates = self.tableau + column * self.stride
        self.slide(rates, -self.levels[form] / rates[form], form)
        self.levels, self.trial = self.trial, self.levels
        self.face[0], self.n_face = column, 1
        self.pivot(form)

    cdef void displace(self, int column, double distance) noexcept nogil:
        """Before a climb, by so much in a typical form."""
        distance *= sqrt(self.n_forms / self.squares[column])
        simd.kernels.add_multiple(self.tableau + column * self.stride, self.n_forms, 0, distance, self.levels)

    cdef void pivot(self, Py_ssize_t form) noexcept nogil:
        """Makes the form a coordinate, in place of the free one along which it moves fastest."""
        cdef double most = 0
        cdef Py_ssize_t count = self.n_forms
        cdef int chosen = self.face[0]
        for a in range(self.n_face):
            j = self.face[a]
            rate = self.tableau[j * self.stride + form]
            if rate * rate > most * self.squares[j]:
                most, chosen = rate * rate / self.squares[j], j
        cdef double* own = self.tableau + chosen * self.stride
        cdef double inverse = 1 / own[form]
        for k in range(count):
            own[k] *= inverse
        own[form], self.holders[chosen] = 1, form
        for j in range(self.size):
            column = self.tableau + j * self.stride
            factor = column[form]
            if j != chosen and factor != 0:
                simd.kernels.eliminate(own, count, factor, CANCELLED, column)
