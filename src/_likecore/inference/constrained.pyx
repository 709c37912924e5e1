"""Newton's method for an end of a profile interval (Venzon and Moolgavkar 1988).

The end is the target's extreme over the points whose log-likelihood is down by `critical` squared over 2. Each step
goes to the restricted maximum of the quadratic model, and then along the ridge of such maxima to that height.
So it arrives only at a restricted maximum, where the profile is falling outwards. That maximum may be a local one.

For a test, the path goes along the same ridge, but stops where the target has its null value.
"""

cimport cython
from libc.math cimport INFINITY, NAN, copysign, isnan, log
from libc.string cimport memcpy, memset

from _likecore.base.tolerances cimport CLEAR_LOSS, LINK_REACH, STEEP_DROP
from _likecore.fitting.decide cimport BOUNDARY, CONVERGED
from _likecore.fitting.record cimport ESTIMATES, LOGLIK, errors_in, point_in, status_in
from _likecore.model.interface cimport DEPENDENT, FIXED, is_moving
from _likecore.numerics cimport simd
from _likecore.numerics.wide_cholesky cimport WIDE, wide_cholesky, wide_solve_transposed, wide_whiten
from _likecore.optimize.objective cimport is_blocked, is_held, new_expansion


cdef enum:
    MOST_STEPS = 25
    MOST_DAMPING = 16


cdef double LAST_STEP = 5e-4  # standard errors. The end is then out by about its cube
cdef double LAST_REACH = 0.01  # of a coordinate's reach. On a plateau, a long step is short in standard errors
cdef double SPACING = 2.0 ** -9  # standard errors. An error in the gradient enters an end only as its square
cdef double GREATEST_HEIGHT = 1e8  # beyond it, a difference of log-likelihoods has too few digits


@cython.final
cdef class ConstrainedNewton:
    """Steps along a `Path`, for the likelihood's current sample."""

    def __init__(self, Likelihood likelihood, double critical):
        cdef Workspace workspace = likelihood.workspace
        cdef int size = likelihood.size
        self.likelihood, self.size, self.critical, self.null_value = likelihood, size, critical, NAN
        self.peak, self.elsewhere = new_expansion(workspace, size), new_expansion(workspace, size)
        self.target, self.factor = new_expansion(workspace, size), workspace.doubles(size * (size + 1) // 2)
        self.held, self.others = <bint*>workspace.take(size, sizeof(bint)), <int*>workspace.take(size, sizeof(int))
        self.ratios, self.coupling = workspace.doubles(size), workspace.doubles(size)
        self.solution, self.ridge = workspace.doubles(size), workspace.doubles(size)
        self.planned, self.rows = workspace.doubles(size), <double**>workspace.take(size, sizeof(double*))

    cdef bint attach(self, const double* record) noexcept nogil:
        """Frees the parameters, in steps that depend only on the record. False unless it is a regular maximum."""
        cdef const double* point = point_in(record, self.size)
        if status_in(record) not in (CONVERGED, BOUNDARY) or fabs(record[<int>LOGLIK]) > GREATEST_HEIGHT:
            return False
        self.likelihood.parameters.reset()
        self.likelihood.parameters.adopt(point)
        self.likelihood.adopt_states()
        for i in range(self.size):
            state = self.likelihood.parameters.current.state[i]
            if isnan(record[ESTIMATES + i]) or not (state == FIXED or is_moving(state)):
                return False
            if state == DEPENDENT and not self.likelihood.family.has_shares:  # a tie, which the target may pull apart
                return False
            if isnan(errors_in(record, self.size)[i]) and not self.is_on_bound(point, i):  # it is at a kink
                return False
        if record != self.fit:
            self.fit = record
            self.likelihood.evaluate(point, 2, &self.peak)
        return fabs(self.peak.value) < INFINITY

    cdef void begin(self, Path* path, double sign) noexcept nogil:
        path.sign, path.progress, path.steps = sign, UNDER_WAY, 0
        memcpy(path.point, point_in(self.fit, self.size), self.size * sizeof(double))
        memset(path.travel, 0, self.size * sizeof(double))

    cdef void advance(self, Target target, Path* path) noexcept nogil:
        """Takes one step. From a point that has none to offer, it goes half way back."""
        cdef int size = self.size
        cdef Progress progress = LOST
        self.here = &self.peak
        if path.steps > 0:
            self.here = &self.elsewhere
            self.likelihood.evaluate(path.point, 2, &self.elsewhere)
        cdef double drop = self.here.value - self.peak.value
        if drop < self.critical * self.critical / 2 + STEEP_DROP:
            if drop < -CLEAR_LOSS or not target.expand(path.point, &self.target):
                path.progress = LOST
                return
            for i in range(size):
                self.target.gradient[i] *= path.sign
            if target.has_curvature:
                for i in range(size * size):
                    self.target.hessian[i] *= path.sign
            self.gap = path.sign * (self.null_value - self.target.value)
            progress = self.plan(path.point, drop, target.has_curvature)
        if progress != LOST:
            if not self.take(path, self.planned):
                progress = UNDER_WAY
        elif path.steps > 0:
            for i in range(size):
                if self.likelihood.family.has_moving_support:  # half steps would only creep along its end
                    path.step[i] = path.travel[i]
                path.step[i] /= 2
                path.travel[i] -= path.step[i]
                self.planned[i] = -path.step[i]
            self.likelihood.move(path.point, self.planned, self.solution)
            memcpy(path.point, self.solution, size * sizeof(double))
            progress = UNDER_WAY
        path.steps += 1
        path.progress = LOST if progress == UNDER_WAY and path.steps == MOST_STEPS else progress

    cdef void choose_spacing(self, double* spacing) noexcept nogil:
        """For a stencil, from the last expansion. Where that was not finite, the one before stands."""
        if self.here.value < INFINITY:
            for i in range(self.size):
                spacing[i] = SPACING * min(
                    1 / stiffness(self.here, self.size, i),
                    self.likelihood.reach[i] / LINK_REACH,
                    self.likelihood.high[i] - self.likelihood.low[i],
                )

    cdef double log_curvature(self, bint has_curvature) noexcept nogil:
        """At a restricted maximum, once the pivot is chosen: the log-determinant of the curvature of the level set."""
        cdef double bending = self.here.gradient[self.pivot] / self.target.gradient[self.pivot] if has_curvature else 0
        cdef double total = 0
        cdef int count = self.span_level_set(bending)
        if not self.factor_model(count, bending, 0):
            return NAN
        for a in range(count):
            total += 2 * log(self.factor[a * (a + 3) // 2])
        return total

    cdef Progress plan(self, const double* point, double drop, bint has_curvature) noexcept nogil:
        """Fills `planned`, holding each coordinate that is pressed against a bound. ARRIVED for the last step."""
        cdef const double* slope = self.here.gradient
        cdef const double* pull = self.target.gradient
        cdef bint again, is_solved
        for i in range(self.size):
            self.held[i] = self.likelihood.locked[i] or self.is_on_bound(point, i)
        is_solved = self.choose_pivot() and self.solve_model(drop, has_curvature)
        again = self.release(point, is_solved) or self.pivot < 0
        while again:
            if not self.choose_pivot():  # only the bounds keep the target from going further
                memset(self.planned, 0, self.size * sizeof(double))
                for i in range(self.size):
                    if pull[i] != 0 and not is_held(self.likelihood, point, i, -pull[i]):
                        return LOST
                if not 2 * drop <= self.critical * self.critical:
                    return LOST
                return self.plan_at_end(point) if self.is_thorough else ARRIVED
            is_solved, again = self.solve_model(drop, has_curvature), False
            if is_solved:
                for i in range(self.size):
                    if is_blocked(self.likelihood, point, i, self.planned[i]):
                        self.held[i] = again = True
        if not is_solved:
            return LOST
        cdef bint is_last = self.remaining < LAST_STEP * min(self.critical, 1)
        for i in range(self.size):
            is_last &= fabs(self.planned[i]) < LAST_REACH * self.likelihood.reach[i]
            if self.held[i]:
                is_last &= is_held(self.likelihood, point, i, slope[i] - self.multiplier * pull[i])
        return ARRIVED if is_last else UNDER_WAY

    cdef Progress plan_at_end(self, const double* point) noexcept nogil:
        """A plain Newton step, in the coordinates that do not move the target."""
        cdef int count = 0
        for i in range(self.size):
            if not self.held[i] and not is_held(self.likelihood, point, i, self.here.gradient[i]):
                self.others[count], self.ratios[count], self.coupling[count] = i, 0, 0
                count += 1
        if not self.factor_model(count, 0, 0):
            return LOST
        for a in range(count):
            self.solution[a] = -self.here.gradient[self.others[a]]
        cdef double square = wide_whiten(count, self.factor, self.solution)
        wide_solve_transposed(count, self.factor, self.solution)
        for a in range(count):
            self.planned[self.others[a]] = self.solution[a]
        return ARRIVED if sqrt(square) < LAST_STEP else UNDER_WAY

    cdef inline bint is_on_bound(self, const double* point, int index) noexcept nogil:
        return point[index] == self.likelihood.low[index] or point[index] == self.likelihood.high[index]

    cdef bint release(self, const double* point, bint has_multiplier) noexcept nogil:
        """Frees each coordinate that is drawn off its bound, or without a multiplier may be. True if any is."""
        cdef bint any_freed = False
        for i in range(self.size):
            slope, pull = self.here.gradient[i], self.target.gradient[i]
            if has_multiplier:
                slope = pull = slope - self.multiplier * pull
            else:
                pull = -pull
            if self.held[i] and not (
                is_held(self.likelihood, point, i, slope) and is_held(self.likelihood, point, i, pull)
            ):
                self.held[i], any_freed = False, True
        return any_freed

    cdef bint solve_model(self, double drop, bint has_curvature) noexcept nogil:
        """The target's curvature counts by the multiplier, which is first guessed from the pivot."""
        if not has_curvature:
            return self.solve(drop, 0)
        cdef double guess = max(self.here.gradient[self.pivot] / self.target.gradient[self.pivot], 0)
        return self.solve(drop, guess) and self.solve(drop, self.multiplier)

    cdef bint choose_pivot(self) noexcept nogil:
        cdef double largest = 0
        self.pivot = -1
        for i in range(self.size):
            if not self.held[i] and self.target.gradient[i] != 0:
                effect = fabs(self.target.gradient[i]) / stiffness(self.here, self.size, i)
                if self.pivot < 0 or effect > largest:
                    self.pivot, largest = i, effect
        return self.pivot >= 0

    cdef inline double lagrangian(self, int i, int j, double bending) noexcept nogil:
        cdef double entry = self.here.hessian[i * self.size + j]
        return entry - bending * self.target.hessian[i * self.size + j] if bending != 0 else entry

    cdef bint solve(self, double drop, double bending) noexcept nogil:
        """With `bending` as the multiplier of the target's curvature. False unless the model has an end.

        The pivot makes up for what the other coordinates do to the target, so that they move along its level set.
        """
        cdef const double* slope = self.here.gradient
        cdef const double* hessian = self.here.hessian
        cdef int* others = self.others
        cdef double* ratios = self.ratios
        cdef double* coupling = self.coupling
        cdef int size = self.size, pivot = self.pivot, count = self.span_level_set(bending)
        cdef double pull = self.target.gradient[pivot], corner = self.lagrangian(pivot, pivot, bending)
        cdef double lack = self.critical * self.critical / 2 - drop, rate = 0, bend = 0, damping = 0
        for i in range(size):
            self.planned[i] = self.ridge[i] = 0
        while not self.factor_model(count, bending, damping):
            damping = max(4 * damping, 0.25)
            if damping > MOST_DAMPING:
                return False

        for a in range(count):
            self.solution[a] = ratios[a] * slope[pivot] - slope[others[a]]
        cdef double square = wide_whiten(count, self.factor, self.solution)
        self.add_tangent(count, self.planned)
        self.ridge[pivot] = copysign(1, pull)
        for a in range(count):
            self.solution[a] = self.ridge[pivot] * (ratios[a] * corner / 2 - coupling[a])
        wide_whiten(count, self.factor, self.solution)
        self.add_tangent(count, self.ridge)

        # The profile along the ridge is a parabola, of slope `rate` and curvature `bend`.
        for i in range(size):
            if self.held[i]:
                continue
            towards, along = self.times(hessian + i * size, self.planned), self.times(hessian + i * size, self.ridge)
            lack -= self.planned[i] * (slope[i] + towards / 2)
            rate += self.ridge[i] * (slope[i] + towards)
            bend += self.ridge[i] * along
        cdef double final_rate = sqrt(max(rate * rate + 2 * bend * lack, 0)), length = 2 * lack / (rate + final_rate)
        if final_rate == 0 and bend > 0:  # the parabola stays outside, so its top is the best that it offers
            length = -rate / bend
        cdef bint meets_null = self.gap / fabs(pull) <= (length if final_rate > 0 or bend > 0 else INFINITY)
        if meets_null:
            length = self.gap / fabs(pull)
            final_rate = rate + bend * length
        for i in range(size):
            self.planned[i] += length * self.ridge[i]
        self.multiplier = final_rate / fabs(pull)
        self.remaining = sqrt(square) + fabs(length) * max(
            fabs(rate) / self.critical, fabs(bend / rate) * self.critical
        )
        if meets_null:
            self.remaining = sqrt(square) + fabs(length) * sqrt(fabs(bend) + rate * rate)
        if damping > 0 or (final_rate == 0 and not meets_null):
            self.remaining = INFINITY
        return (rate > 0 or bend > 0 or meets_null) and fabs(length) < INFINITY

    cdef int span_level_set(self, double bending) noexcept nogil:
        """Fills `others`, with their `ratios` and `coupling`, and returns their number."""
        cdef int pivot = self.pivot, count = 0
        cdef double corner = self.lagrangian(pivot, pivot, bending)
        for i in range(self.size):
            if not self.held[i] and i != pivot:
                self.others[count], self.ratios[count] = i, self.target.gradient[i] / self.target.gradient[pivot]
                self.coupling[count] = self.lagrangian(pivot, i, bending) - self.ratios[count] * corner / 2
                count += 1
        return count

    cdef bint factor_model(self, int count, double bending, double damping) noexcept nogil:
        """The curvature along the target's level set. `damping` adds to its diagonal, as Marquardt's does."""
        cdef const double* ratios = self.ratios
        cdef const double* coupling = self.coupling
        cdef const int* others = self.others
        cdef const double* row
        cdef double* entry = self.factor
        cdef int size = self.size
        for a in range(count):
            row = self.here.hessian + others[a] * size
            for b in range(a + 1):
                entry[b] = row[others[b]] - (ratios[a] * coupling[b] + ratios[b] * coupling[a])
            if bending != 0:
                for b in range(a + 1):
                    entry[b] -= bending * self.target.hessian[others[a] * size + others[b]]
            if damping > 0:
                entry[a] += damping * (fabs(entry[a]) + fabs(row[others[a]]))
            entry += a + 1
        return wide_cholesky(count, self.factor, self.rows, self.solution, self.likelihood.sample.interrupted)

    cdef inline double times(self, const double* row, const double* step) noexcept nogil:
        cdef double total = simd.kernels.dot(row, step, self.size) if self.size >= WIDE else NAN
        if isnan(total):  # a held coordinate's terms may be infinite
            total = 0
            for i in range(self.size):
                total += row[i] * step[i] if not self.held[i] else 0
        return total

    cdef void add_tangent(self, int count, double* step) noexcept nogil:
        """Completes the whitened `solution`, and adds it as a step that leaves the target as it is."""
        wide_solve_transposed(count, self.factor, self.solution)
        for a in range(count):
            step[self.others[a]] += self.solution[a]
            step[self.pivot] -= self.ratios[a] * self.solution[a]

    cdef bint take(self, Path* path, const double* step) noexcept nogil:
        """As far as the bounds and the coordinates' reach allow. True if that is the whole step."""
        cdef double share = 1
        for i in range(self.size):
            if step[i] != 0:
                bound = self.likelihood.high[i] if step[i] > 0 else self.likelihood.low[i]
                room = (bound - path.point[i]) / step[i] * (1 + 1e-15)  # so that the move is clipped to the bound
                share = min(share, room, self.likelihood.reach[i] / fabs(step[i]))
        for i in range(self.size):
            path.step[i] = share * step[i]
            path.travel[i] += path.step[i]
        self.likelihood.move(path.point, path.step, self.solution)
        memcpy(path.point, self.solution, self.size * sizeof(double))
        return share == 1
